"""The guided card: an ordinary card, whose cuts and points come from the search for rules."""

import numpy as np
import polars as pl
import pytest
from rule_books import SMOOTH, book, mask
from sklearn.metrics import roc_auc_score

import riskrules


def guided(frame, columns=None, **settings):
    config = {"target": {"column": "y"}, "features": {"columns": columns or {}}}
    return riskrules.fit(frame, config | {"scorecard": {"method": "guided"} | settings}, model="scorecard")


def bins_of(card, column):
    (item,) = (item for item in card.content.characteristics if item.column == column)
    return item.bins


def ranges_of(card, column):
    return [row for row in bins_of(card, column) if row.condition.rest]


def test_the_card_ranks_nearly_as_the_truth_does_and_is_calibrated():
    frame = book(5000, SMOOTH)
    card = guided(frame)
    new = book(20_000, SMOOTH, seed=1)
    assert roc_auc_score(new["y"], card.score(new)["pd"]) > roc_auc_score(new["y"], mask(new, SMOOTH)) - 0.01
    assert card.score(frame)["pd"].mean() == pytest.approx(frame["y"].mean(), rel=0.018)

    highest = ranges_of(card, "dti")[-1]
    y = frame["y"].filter(frame["dti"] > highest.condition.low)
    assert highest.woe == pytest.approx(np.log((1 - y).sum() / (1 - frame["y"]).sum() / (y.sum() / frame["y"].sum())))


def test_the_limits_on_columns_and_bins_hold():
    frame = book(5000, SMOOTH)
    card = guided(frame, max_columns=2, max_bins=4, min_bin_share=0.15)
    assert [item.column for item in card.content.characteristics] == ["dti", "bureau"]
    for column in ("dti", "bureau"):
        cuts = [row.condition.high for row in ranges_of(card, column)[:-1]]
        assert 2 <= len(cuts) <= 3
        assert np.bincount(np.searchsorted(cuts, frame[column])).min() >= 0.15 * 5000


def test_a_risky_tail_under_the_smallest_share_is_widened_and_not_lost():
    card = guided(book(20_000, -3 + 4 * (pl.col("bureau") <= 545)))
    lowest, *_, highest = ranges_of(card, "bureau")
    assert 555 <= lowest.condition.high <= 570
    assert highest.points - lowest.points > 50


def test_bins_by_hand_are_kept_and_each_gets_its_points():
    frame = book(6000, SMOOTH + 0.8 * (pl.col("job") < "C"))
    card = guided(frame, bins={"dti": [12.5, 33, 47], "job": [["A", "B"], ["C"]]})
    ranges = ranges_of(card, "dti")
    assert [row.condition.high for row in ranges] == [12.5, 33, 47, None]
    assert (np.diff([row.points for row in ranges]) < 0).all()
    groups = bins_of(card, "job")[:3]
    assert [row.condition.listed for row in groups] == [(0, 1), (2,), (3, 4, 5)]
    assert groups[2].points - groups[0].points == pytest.approx(0.8 * card.content.scaling.factor, abs=6)


@pytest.mark.parametrize("bins", [{}, {"dti": [30, 45]}])
def test_points_follow_a_monotone_setting(bins):
    frame = book(6000, -3 + 0.06 * (pl.col("dti") - 20).abs())
    assert (np.diff([row.points for row in ranges_of(guided(frame), "dti")]) > 0).any()
    points = [row.points for row in ranges_of(guided(frame, {"dti": {"monotone": "increasing"}}, bins=bins), "dti")]
    assert points == sorted(points, reverse=True)
    assert points[0] > points[-1]


def test_a_rare_value_gets_the_fewest_points_and_a_thin_one_no_reward():
    row = pl.int_range(pl.len())
    frame = book(5000, SMOOTH - 9 * (row < 45))
    frame = frame.with_columns(dti=pl.when(row < 40).then(-7).when(row >= 45).then("dti"))
    card = guided(frame, {"dti": {"special": [-7]}})
    *ranges, code, blank = bins_of(card, "dti")
    assert blank.unseen
    assert blank.points == min(row.points for row in ranges)
    assert code.thin
    assert code.points == pytest.approx(card.score(frame)["points_dti"].mean(), abs=1)


def test_noise_gives_no_card():
    with pytest.raises(riskrules.InputError, match="no column carries enough information"):
        guided(book(2000, -1.5))


def test_the_report_shows_no_regression_and_refits_the_card(run):
    settings = {"scorecard": {"method": "guided"}, "challengers": {"enabled": False}, "report": {"bootstraps": 2}}
    result = run(book(2000, SMOOTH), settings, quick=False)
    assert "scorecard_regression" not in result.tables
    spreads = dict(result.table("scorecard_columns").select("column", "points_spread").rows())
    points = [row.points for row in bins_of(result.scorecard, "dti")]
    assert spreads["dti"] == max(points) - min(points)
    assert sorted([*spreads, *result.summary["scorecard"]["dropped"]]) == sorted(book(1, 0).columns[:-1])
