"""The fitted card: its coefficients, points, rows and columns."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from support import loans, smooth_book, tiny_config, with_defaults

import riskrules
from riskrules.model.schema import encode
from riskrules.model.wording import condition_words


def rows_of(card, column):
    """A column's rows on the card, by their printed condition."""
    content = card.content
    (item,) = (item for item in content.characteristics if item.column == column)
    return {str(condition_words(row.condition, content.column[column])): row for row in item.bins}


def test_the_coefficients_and_points_agree_with_statsmodels(run):
    frame = loans(8000)
    card = run(frame, split={"test": 0}).scorecard
    content = card.content
    items = content.characteristics
    bins = [hits.rule for hits in content.hits(encode(content.columns, frame), len(frame))]
    woe = [np.array([row.woe for row in item.bins])[indices] for item, indices in zip(items, bins, strict=True)]
    peer = sm.Logit(frame["y"].to_numpy(), sm.add_constant(np.column_stack(woe))).fit(disp=0)
    assert [content.intercept, *(item.coefficient for item in items)] == pytest.approx(peer.params, rel=1e-4)
    assert [content.intercept_error, *(item.standard_error for item in items)] == pytest.approx(peer.bse, rel=1e-4)

    scores = card.score(frame)
    assert (scores["score"] == scores.select(pl.sum_horizontal("^points_.*$")).to_series()).all()
    # Rounding moves each column by at most half a point.
    unrounded = 487.122876 - 28.853901 * peer.fittedvalues
    assert np.abs(scores["score"] - unrounded).max() <= len(items) / 2


def test_woe_and_score_bands_count_the_training_rows(run):
    frame = loans(8000)
    card = run(frame, split={"test": 0}).scorecard
    *ranges, _blank = rows_of(card, "debt").values()
    y = frame["y"]
    lowest_debts = y.filter(frame["debt"] <= ranges[0].condition.high)
    good_share = (1 - lowest_debts).sum() / (1 - y).sum()
    bad_share = lowest_debts.sum() / y.sum()
    assert ranges[0].woe == pytest.approx(np.log(good_share / bad_share))
    assert (np.diff([row.points for row in ranges]) <= 0).all()

    bands = np.searchsorted(card.content.band_edges, card.score(frame)["score"])
    assert tuple(np.bincount(bands)) == card.content.band_rows


def test_blanks_and_special_codes_have_their_own_rows(run):
    x = [None] * 100 + [-999] * 50 + [0] * 50 + list(range(-200, 0)) + list(range(1, 201))
    y = [1] * 40 + [0] * 60 + [1] * 50 + [1] * 25 + [0] * 25 + ([1] + [0] * 19) * 20
    frame = pl.DataFrame({"x": x, "y": y})
    card = run(frame, tiny_config(frame, columns={"x": {"special": [-999, 0]}})).scorecard
    rows = rows_of(card, "x")
    ordinary, *apart = rows
    assert apart == ["x is code -999", "x is code 0", "x is missing"]
    assert np.isfinite(rows["x is code -999"].woe)
    scores = card.score(pl.DataFrame({"x": [-999, 0, None, 7]}))["score"]
    assert scores.to_list() == [rows[words].points for words in (*apart, ordinary)]


def test_a_reversed_or_duplicate_column_is_dropped_and_listed(run):
    rng = np.random.default_rng(0)
    a, extra = rng.normal(size=(2, 20_000))
    y = rng.random(20_000) < 1 / (1 + np.exp(2 - a + 0.5 * extra))
    frame = pl.DataFrame({"a": a, "near": a + 0.7 * extra, "copy": 2 * a, "y": y})
    dropped = run(frame).summary["scorecard"]["dropped"]
    assert "run against its bad rates" in dropped["near"]
    assert any(f"correlates {figure}" in dropped["copy"] for figure in ("0.98", "0.99", "1.00"))


def test_a_full_card_keeps_the_strongest_columns(run):
    result = run(loans(8000), scorecard={"max_columns": 2})
    assert [item.column for item in result.scorecard.content.characteristics] == ["debt", "late"]
    assert result.summary["scorecard"]["dropped"]["job"] == "the card already has 2 stronger columns"


def test_bins_by_hand(run):
    card = run(loans(), scorecard={"bins": {"DEBT": [30.5, 50], "job": [["self", "Other"]]}}).scorecard
    assert list(rows_of(card, "debt"))[:3] == ["debt <= 30.5", "30.5 < debt <= 50", "debt > 50"]
    assert list(rows_of(card, "job"))[:2] == ['job is "Other" or Self', "job is Office or Sales"]


def test_words_are_no_cuts(run):
    with pytest.raises(riskrules.InputError, match="list of cuts"):
        run(loans(2000), scorecard={"bins": {"debt": ["high"]}})


@pytest.mark.parametrize(("model", "method"), [("scorecard", "woe"), ("scorecard", "guided"), ("flags", "woe")])
def test_weights_on_sampled_good_loans_cost_no_evidence(model, method):
    book = with_defaults(smooth_book(2000, seed=1), extra=0.5)
    new = smooth_book(5000, seed=2)
    config = {"target": {"column": "y"}, "scorecard": {"method": method}, "data": {"weight": "w"}}

    def agreement_with_the_truth(weight_of_goods):
        weighted = book.with_columns(w=pl.when(pl.col("y") == 0).then(weight_of_goods).otherwise(1))
        scores = riskrules.fit(weighted, config, model=model).score(new)["score"]
        return -np.corrcoef(scores, new["risk"])[0, 1]

    assert agreement_with_the_truth(1) > 0.9
    assert agreement_with_the_truth(20) > agreement_with_the_truth(1) - 0.05
