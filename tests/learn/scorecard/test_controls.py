"""What an analyst can tell the card: columns to keep or exclude, and where blanks, codes and levels belong."""

import numpy as np
import polars as pl
import pytest
from support import finding, in_duckdb, loans

import riskrules
from riskrules.model.wording import bin_words

METHODS = ["woe", "guided"]
LEVELS = ["B2", "B5", "B10", "C1", "D1"]
BOOK = loans(3000, odds=2)
FRAME = BOOK.with_columns(
    grade=np.array(LEVELS)[np.searchsorted([25, 35, 50, 55], BOOK["debt"])],
    noise=((pl.int_range(pl.len()).over("y") * 37 % 100) - 49.5) / 50,
    job=pl.when(pl.int_range(pl.len()) % 9 > 0).then("job"),
    late=pl.when(pl.int_range(pl.len()) % 7 > 0).then("late").otherwise(-9),
)


def card_of(frame=FRAME, columns=None, sections=None, **scorecard):
    columns = {"late": {"special": [-9]}, "grade": {"order": "natural"}} | (columns or {})
    features = {"columns": {name: settings for name, settings in columns.items() if name in frame.columns}}
    config = {"target": {"column": "y"}, "features": features, "scorecard": scorecard} | (sections or {})
    return riskrules.fit(frame, config, model="scorecard")


def bins_of(card, name):
    (item,) = (item for item in card.content.characteristics if item.column == name)
    return {str(bin_words(row.condition, card.content.column[name])): row for row in item.bins}


def woe_of(is_inside):
    y = FRAME["y"]
    inside = FRAME.filter(is_inside)["y"]
    return pytest.approx(np.log((1 - inside).sum() / (1 - y).sum() / (inside.sum() / y.sum())))


@pytest.mark.parametrize("method", METHODS)
def test_kept_columns_stay_whatever_their_iv_correlation_or_rank(method):
    frame = FRAME.with_columns(twin=pl.col("debt") + pl.col("noise"))
    assert "noise" not in card_of(frame, method=method).inputs
    card = card_of(frame, method=method, keep=["NOISE", "twin", "debt"], max_columns=4, min_iv=0.05)
    assert set(card.inputs) == {"noise", "twin", "debt", "late"}


@pytest.mark.parametrize("method", METHODS)
def test_an_excluded_column_has_no_say_in_the_card(method):
    card = card_of(FRAME.drop("grade"), method=method, exclude=["debt"])
    assert set(card.inputs) == {"late", "job", "months"}


@pytest.mark.parametrize("method", METHODS)
def test_a_kept_column_with_the_wrong_sign_or_one_bin_moves_no_score_and_says_so(run, method):
    rng = np.random.default_rng(0)
    a, extra = rng.normal(size=(2, 3000))
    y = rng.random(3000) < 1 / (1 + np.exp(1.5 - 1.5 * a + 0.8 * extra))
    frame = pl.DataFrame({"a": a, "near": a + 0.7 * extra, "flat": rng.normal(size=3000), "y": y})
    scorecard = {"method": method, "keep": ["near", "flat"], "bins": {"flat": []}}
    result = run(frame, scorecard=scorecard, decisions={"decline_above": 0.3})
    kept = result.table("scorecard_kept")
    assert kept.select("column", "points_spread").rows() == [("near", 0), ("flat", 0)]
    assert "against its bad rates" in kept["neutral"][0]
    assert "one bin" in kept["neutral"][1]
    assert finding(result, "kept_columns")["status"] == "review"
    scores = result.scorecard.score(frame)
    assert set(scores["reason_1"].drop_nulls()) == {"a is too high"}
    assert scores["reason_2"].is_null().all()
    assert scores["pd"].mean() == pytest.approx(y.mean(), abs=0.015)


@pytest.mark.parametrize("method", METHODS)
def test_blanks_and_codes_join_the_bins_that_are_named(method):
    bins = {
        "months": {"cuts": [60, 150], "blanks": "Last"},
        "late": {"cuts": [0, 1], "codes": {-9.0: 1}, "blanks": "first"},
        "job": [["Self"], ["Sales", None]],
        "debt": {"blanks": 45},
    }
    card = card_of(FRAME.drop("grade"), method=method, bins=bins, keep=list(bins))
    months = bins_of(card, "months")
    assert list(months) == ["months <= 60", "60 < months <= 150", "months > 150 or missing"]
    assert months["months > 150 or missing"].woe == woe_of(pl.col("months").fill_null(999) > 150)
    assert bins_of(card, "late")["0 < late <= 1 or code -9"].woe == woe_of(pl.col("late").is_in([1, -9]))
    assert bins_of(card, "job")["job is Sales or missing"].woe == woe_of(pl.col("job").fill_null("Sales") == "Sales")

    new = pl.DataFrame(
        {"months": [None, 200] * 2, "late": [-9, 1, None, 0], "job": [None, "Sales"] * 2, "debt": [None, 45] * 2}
    )
    scores = card.score(new)["score"].to_list()
    assert scores[0] == scores[1] < scores[2] == scores[3]
    assert in_duckdb(card.export("sql"), new)["score"].to_list() == scores


def test_ways_of_writing_the_same_bins_give_the_same_card():
    def bins(name, setting):
        return bins_of(card_of(FRAME.drop("debt"), bins={name: setting}, keep=[name]), name)

    assert bins("job", [["Self", "Missing"]]) == bins("job", {"groups": [["Self"]], "blanks": "self"})
    assert bins("months", {"cuts": [60, "30.0", 60]}) == bins("months", [30, 60])
    by_cuts = bins("grade", ["C1", "B10"])
    assert by_cuts == bins("grade", [["B2", "B5", "B10"], ["C1"]]) == bins("grade", [["C1"]])
    assert next(iter(by_cuts.values())).woe == woe_of(pl.col("debt") <= 50)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("monotone", [None, "increasing"])
def test_an_ordered_column_merges_only_neighbours(method, monotone):
    level = np.arange(3000) % 5
    y = np.random.default_rng(0).random(3000) < np.array([0.05, 0.4, 0.05, 0.4, 0.6])[level]
    frame = pl.DataFrame({"grade": np.array(LEVELS)[level], "y": y})
    card = card_of(frame, {"grade": {"order": "natural", "monotone": monotone}}, method=method)
    rows = [row for row in bins_of(card, "grade").values() if row.condition.listed]
    assert [level for row in rows for level in row.condition.listed] == [0, 1, 2, 3, 4]
    assert len(rows) > 2
    assert not monotone or (np.diff([row.points for row in rows]) <= 0).all()


@pytest.mark.parametrize(
    ("bins", "cause"),
    [
        ({"months": {"cuts": [60], "blanks": "middle"}}, "months.blanks.*no place"),
        ({"late": {"codes": {-8: "first"}}}, "no special code of the column, which has: .?-9"),
        ({"job": {"groups": [["Self", None]], "blanks": "Sales"}}, "blanks in two bins"),
        ({"job": {"blanks": "last"}}, "no first or last"),
        ({"job": {"cuts": ["Self"], "groups": [["Self"]]}}, "not both"),
        ({"months": {"cut": [60]}}, "unknown key.*cuts"),
        ({"grade": [["B2", "B10"]]}, "skips B5"),
        ({"grade": ["D1"]}, "one side of D1"),
        ({"months": {"cuts": [900], "blanks": "last"}}, "one side of 900"),
        ({"months": {"cuts": [60], "blanks": "first"}}, "with the blanks or codes that join them"),
    ],
)
def test_bins_that_cannot_be_made_are_refused_with_the_cause(bins, cause):
    with pytest.raises(riskrules.InputError, match=cause):
        card_of(columns={"months": {"monotone": "increasing"}}, bins=bins)


@pytest.mark.parametrize("names", [["debt", "late", "noise"], ["noise"]], ids=["card", "no card"])
def test_a_column_with_bins_by_hand_shows_them_although_it_is_dropped(run, names):
    scorecard = {"bins": {"noise": [0]}} if len(names) == 1 else {"bins": {"noise": [0], "debt": 50}, "exclude": "debt"}
    result = run(FRAME.select(*names, "y"), scorecard=scorecard, split={"test": 0})
    bins = result.table("bins")
    low = bins.filter(column="noise", bin=1).row(0, named=True)
    outcomes = FRAME.filter(pl.col("noise") <= 0)["y"]
    assert (low["train_n"], low["train_bad"], low["points"]) == (len(outcomes), outcomes.sum(), None)
    assert low["dropped"].startswith("IV")
    if len(names) > 1:
        high = bins.filter(column="debt", bin=2).row(0, named=True)
        assert (high["dropped"], high["woe"]) == ("it is listed in scorecard.exclude", woe_of(pl.col("debt") > 50))
        assert bins.filter(column="late")["dropped"].is_null().all()
    assert "Left off the card: IV" in (result.folder / "report.html").read_text()
