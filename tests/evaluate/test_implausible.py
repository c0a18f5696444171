import numpy as np
import pytest

from riskrules.evaluate.implausible import count_doubted, doubted_words, doubts_about

RNG = np.random.default_rng(0)
ROWS = 20_000
AMOUNTS = RNG.lognormal(10, 1, ROWS).round()
FRACTIONS = RNG.beta(1, 2, ROWS) * 1.5
COUNTS = RNG.poisson(0.5, ROWS).astype(float)
AGES = RNG.integers(18, 100, ROWS).astype(float)


def found(name, usual, odd=()):
    """The sample misses the last odd value."""
    values = np.concatenate([usual, odd])
    doubts = doubts_about(name, values[:-1])
    words = doubted_words(doubts, count_doubted(doubts, values))
    return words and str(words)


@pytest.mark.parametrize(
    ("name", "usual", "odd", "expected"),
    [
        ("age", AGES, [0, 144], "2 with an age that no applicant has"),
        ("age", AGES, [0] * 6000, "6,000 with an age that no applicant has"),
        ("周岁", AGES, [144], "1 with an age that no applicant has"),
        ("DAYS_BIRTH", -365 * AGES, [-365 * 144], "1 with an age that no applicant has"),
        ("年收入", AMOUNTS, [-5], "1 negative"),
        ("MonthlyIncome", AMOUNTS, [-5, np.inf], "1 infinite; 1 negative"),
        ("revol_util", FRACTIONS, np.linspace(40, 50_000, 900), "900 above 10"),
        ("Utilisation", 100 * FRACTIONS, [400, 50_000], "1 above 1000"),
        ("x7", COUNTS, [98] * 30 + [96], "31 like a code, such as 98"),
        ("x8", np.linspace(-1, 1, ROWS), [-1e9, 1e9], "1 above 100; 1 under -100"),
    ],
)
def test_odd_values_are_counted(name, usual, odd, expected):
    assert found(name, usual, odd) == expected
    assert found(name, usual) is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("account_age", COUNTS),
        ("income_change", RNG.normal(2, 1, ROWS)),
        ("income", RNG.normal(0, 1, ROWS)),
        ("balance", AMOUNTS - 2000),
        ("NumTradesWHighUtilization", RNG.geometric(0.4, ROWS).astype(float)),
        ("utilization", np.where(RNG.random(ROWS) < 0.6, 2, 100) * RNG.random(ROWS)),
        ("heavy_tail", RNG.lognormal(0, 1.8, ROWS)),
        ("mostly_zero", np.where(RNG.random(ROWS) < 0.995, 0, AMOUNTS)),
        ("constant", np.ones(ROWS)),
        ("empty", np.empty(0)),
    ],
)
def test_usual_columns_raise_no_doubt(name, values):
    assert found(name, values) is None
