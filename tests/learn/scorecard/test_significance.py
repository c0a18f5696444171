"""Columns whose coefficient cannot be told from zero, and the errors that decide it, against statsmodels."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from support import loans

import riskrules


def card_of(frame, sections=None, **scorecard):
    config = {"target": {"column": "y"}, "scorecard": scorecard} | (sections or {})
    return riskrules.fit(frame, config, model="scorecard")


def peer_fit(card, frame, **options):
    woe = sm.add_constant(card.transform(frame).to_numpy())
    weights = frame["w"].to_numpy() if "w" in frame.columns else None
    return sm.GLM(frame["y"].to_numpy(), woe, sm.families.Binomial(), var_weights=weights).fit(**options)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("data", [{"weight": "w"}, {"customer": "who"}, {"weight": "w", "customer": "who"}], ids=str)
def test_errors_allow_for_weights_and_repeated_customers(data):
    book = loans(2000, odds=3).with_columns(who=pl.int_range(pl.len()), w=1.0 + 4 * (pl.col("noise") > 0.5))
    if "customer" in data:
        book = pl.concat([book, book.head(1200), book.head(500)])
    frame = book.select(*loans(1).columns, *data.values())
    card = card_of(frame, {"data": data})
    options = {"cov_type": "HC0"}
    if "customer" in data:
        options = {"cov_type": "cluster", "cov_kwds": {"groups": frame["who"].to_numpy(), "use_correction": False}}
    items = card.content.characteristics
    peer = peer_fit(card, frame, **options)
    assert [item.coefficient for item in items] == pytest.approx(peer.params[1:], rel=1e-4)
    assert [item.standard_error for item in items] == pytest.approx(peer.bse[1:], rel=1e-4)


def with_echo(rows=3000):
    """`echo` is strong alone, but says nothing that `a` does not."""
    rng = np.random.default_rng(3)
    a = rng.integers(0, 4, rows)
    y = rng.random(rows) < 1 / (1 + np.exp(3 - 0.8 * a))
    return pl.DataFrame({"a": a, "echo": (a + rng.normal(0, 1.2, rows)).round(1), "y": y.astype(int)})


def test_a_column_goes_exactly_where_statsmodels_p_value_exceeds_the_level():
    frame = with_echo()
    p = peer_fit(card_of(frame, keep=["echo"]), frame).pvalues[2]
    assert 0.05 < p < 0.9

    def inputs_at(level):
        return set(card_of(frame, {"report": {"thresholds": {"significance": level}}}).inputs)

    assert inputs_at(p * 0.99) == inputs_at(0.05) == {"a"}
    assert inputs_at(p * 1.01) == {"a", "echo"}


@pytest.mark.parametrize("method", ["woe", "guided"])
def test_bins_by_hand_do_not_keep_a_column(method):
    assert set(card_of(with_echo(), method=method, bins={"echo": [0, 1.5, 3]}).inputs) == {"a"}


def test_noise_stays_about_as_often_as_the_level_allows():
    stayed = 0
    for seed in range(4):
        noise = pl.DataFrame(np.random.default_rng([seed, 1]).normal(size=(2000, 40)).round(2))
        card = card_of(loans(2000, seed, odds=2).hstack(noise))
        assert {"debt", "late"} <= set(card.inputs)
        stayed += len(set(card.inputs) & set(noise.columns))
    assert stayed / 160 < 0.1


def test_a_column_that_separates_the_outcomes_is_not_taken_for_noise():
    frame = pl.DataFrame({"x": np.arange(400) // 20, "y": np.arange(400) >= 300})
    assert list(card_of(frame).inputs) == ["x"]
