"""Random formulas on awkward rows, against DuckDB."""

import datetime
import random

import polars as pl
import pytest
from support import in_duckdb, opened_loans

ROWS = 400
DAYS = ["1969-12-31", "1970-01-01", "2011-03-31", "2011-04-01", "2011-12-31", "2012-01-01", "2012-02-29", "2012-03-01"]
CELLS = {
    "i": [0, 0, 1, 3, 7, -2, 10, 35, -9, -999, None],
    "j": [0, 1, 2, 3, 20, 30, 100, None],
    "x": [0.0, 0.1, 0.3, 0.5, 3.5, -1.5, 1e9, float("nan"), None],
    "home": ["RENT", "rent", "OWN", "", "?", None],
    "flag": [True, False, None],
    "start": [*map(datetime.date.fromisoformat, DAYS), None],
    "stop": [*map(datetime.date.fromisoformat, DAYS), None],
    "y": [0, 1],
}
SETTINGS = {"data": {"missing": [-999, "?"]}, "features": {"columns": {"i": {"special": [-9]}}}}


def awkward_rows():
    rng = random.Random(0)
    return pl.DataFrame({name: rng.choices(cells, k=ROWS) for name, cells in CELLS.items()})


class Formulas:
    """Each method gives a formula, and SQL that spells out what it means in `derive`."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def filled(self, shapes, depth):
        formula, guarded, *kinds = self.rng.choice(shapes)
        parts = [kind(depth - 1) for kind in kinds]
        return formula.format(*(own for own, _ in parts)), (guarded or formula).format(*(own for _, own in parts))

    def number(self, depth):
        if depth <= 0:
            literal = self.rng.choice(["0", "1", "3", "0.1", "0.35", "2.50", "1e-1", "100"])
            leaves = [("i", "nullif(i, -9)::DOUBLE"), ("j", "j::DOUBLE"), ("x", "x"), (literal, f"'{literal}'::DOUBLE")]
            return self.rng.choice(leaves)
        n = self.number
        unit = self.rng.choice(["day", "month", "quarter", "year"])
        extreme = self.rng.choice(["least", "greatest"])
        shapes = [
            ("{}", None, lambda _: n(0)),
            ("({} + {})", None, n, n),
            ("({} - {})", None, n, n),
            ("({} * {})", None, n, n),
            ("({} / {})", "({} / nullif({}, 0))", n, n),
            ("({} / j)", "({} / nullif(j, 0))", n),
            ("(-j)", "(-j::DOUBLE)"),
            ("abs({})", None, n),
            ("coalesce({}, {})", None, n, n),
            (extreme + "({}, {})", "CASE WHEN {0} + {1} IS NOT NULL THEN " + extreme + "({0}, {1}) END", n, n),
            ("CASE WHEN {} THEN {} ELSE {} END", None, self.test, n, n),
            ("CASE j WHEN 0 THEN {} WHEN 3 THEN {} END", None, n, n),
            (f"date_diff('{unit}', start, stop)", f"date_diff('{unit}', start, stop)::DOUBLE"),
        ]
        return self.filled(shapes, depth)

    def test(self, depth):
        n = self.number
        sign = self.rng.choice(["=", "<>", "<", "<=", ">", ">="])
        shapes = [
            *[("({} " + sign + " {})", None, n, n)] * 8,
            ("({} BETWEEN {} AND 3)", None, n, n),
            ("({} IN (0, 0.3, 3))", None, n),
            ("({} NOT IN (1, NULL))", None, n),
            ("({} IS NULL)", None, n),
            ("({} IS NOT NULL)", None, n),
            ("(home <> 'RENT')", "(known_home <> 'RENT')"),
            ("(home IS NULL)", "(known_home IS NULL)"),
            ("(coalesce(home, 'OWN') IN ('OWN', '?'))", "(coalesce(known_home, 'OWN') = 'OWN')"),
            ("flag", None),
            ("(flag = 0)", None),
            (f"(start {sign} '2011-12-31')", None),
            (f"(stop {sign} coalesce(start, DATE '2012-01-01'))", None),
        ]
        if depth > 1:
            t = self.test
            shapes += [("({} AND {})", None, t, t), ("({} OR {})", None, t, t), ("(NOT {})", None, t)] * 2
        return self.filled(shapes, depth)

    def reading_a_column(self, kind, count):
        found = (kind(self.rng.choice([2, 3])) for _ in range(10 * count))
        return [pair for pair in found if any(name in pair[0] for name in ("j", "x", "home", "start"))][:count]


def expected(frame, formulas):
    cleaned = frame.with_columns(
        pl.col("x").fill_nan(None), pl.col("i").replace(-999, None), known_home=pl.col("home").replace(["", "?"], None)
    )
    columns = ", ".join(f"{formula} AS c{position}" for position, formula in enumerate(formulas))
    return in_duckdb(f"SELECT {columns} FROM applications", cleaned)


def worked_out(loans, names):
    return loans.table.frames(names).whole()


@pytest.mark.parametrize("seed", range(2))
def test_derived_columns_equal_guarded_sql(seed):
    make = Formulas(seed)
    pairs = make.reading_a_column(make.number, 100) + make.reading_a_column(make.test, 50)
    derive = {f"c{position}": formula for position, (formula, _) in enumerate(pairs)}
    # A policy rule keeps the words for a blank in `home`, which must not change what `derive` gives.
    policy = {"policy": [{"name": "a", "when": "home <> 'OWN'"}], "strategy": ["policy"]} if seed else {}
    frame = awkward_rows()
    with opened_loans(frame, derive=derive, **SETTINGS, **policy) as loans:
        found = worked_out(loans, list(derive))
    wanted = expected(frame, [guarded for _, guarded in pairs])
    for name, formula in derive.items():
        assert found[name].to_list() == wanted[name].to_list(), formula


def test_policy_tests_hit_what_duckdb_hits():
    make = Formulas(2)
    rules = [formula for formula, _ in make.reading_a_column(make.test, 16)]
    rules += [
        "i / j > 0.5",
        "NOT (i / j <= 0.5 OR flag)",
        "(i / j > 0.5) IS NULL",
        "i > 0.35 * j",
        "j * 0.1 = 0.3",
        "i / j - x / i < 1",
        "1 / (i / j) = 0",
        "least(i / j, 3, x) >= 3",
        "coalesce(i / j, 5) > 4",
        "abs(i / j) * x > 0",
        "i / j IS NULL",
        "i = -9",
        "NOT j",
        "true",
        "stop - start > 1",
        "greatest(start, stop) > '2012-01-01'",
    ]
    policy = [{"name": str(position), "when": rule} for position, rule in enumerate(rules)]
    frame = awkward_rows()
    with opened_loans(frame, policy=policy, strategy=["policy"], **SETTINGS) as loans:
        found = worked_out(loans, [column.name for column in loans.policy_tests])
    for rule, own, wanted in zip(rules, found, expected(frame, rules), strict=True):
        assert own.fill_null(False).to_list() == wanted.fill_null(False).to_list(), rule


@pytest.mark.parametrize(
    "formula, values",
    [
        ("i / 2", [3.5, None, None]),
        ("i = -9", [False, True, None]),
        ("(i > 0) + flag", [2, None, None]),
        ("CASE WHEN flag = 'no' THEN 'n' WHEN code = '2' THEN 'two' END", ["two", "n", None]),
        ('"Credit.Line" + credit.line', [2, 4, 6]),
        ("date_diff('months', day_code, '2012-01-01')", [1, 0, None]),
        ("day < DATE '2011-01-01'", [False, None, True]),
    ],
)
def test_what_a_user_expects_of_codes_flags_and_names(formula, values):
    columns = {
        "i": [7, -9, -999],
        "flag": [True, False, None],
        "code": [2, 2, 3],
        "Credit.Line": [1, 2, 3],
        "day_code": [20111231, 20120101, None],
        "day": ["2011-05-01", "1900-01-01", "2010-05-01"],
        "y": [0, 1, 0],
    }
    settings = SETTINGS | {"data": {"missing": [-999, "1900-01-01"]}}
    with opened_loans(pl.DataFrame(columns), derive={"own": formula}, **settings) as loans:
        assert worked_out(loans, ["own"]).to_series().to_list() == values
        # A database still holds the placeholder date.
        held = loans.table.stored(["i", "flag", "code", "Credit.Line", "day_code"]).whole()
        held = held.with_columns(day=pl.Series(columns["day"]).str.to_date())
        assert loans.derivations.added_to(held)["own"].to_list() == values
