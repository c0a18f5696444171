"""Thin evidence earns no reward, and bins by hand must fit the data."""

import numpy as np
import polars as pl
import pytest
from support import smooth_book, with_defaults

import riskrules


def card_of(frame, **sections):
    return riskrules.fit(frame, {"target": {"column": "y"}} | sections, model="scorecard")


def with_group(rows, defaults, value):
    """A book in which so many loans with so many defaults have this `dti`."""
    frame = with_defaults(smooth_book(8000), 1.0)
    group = frame.head(rows).with_columns(
        dti=pl.lit(value, pl.Float64), y=(pl.int_range(rows) < defaults).cast(pl.Int64)
    )
    return pl.concat([group, frame[rows:]])


def woe_of(card, value):
    return card.transform(pl.DataFrame({"dti": [value], "bureau": [700]}, {"dti": pl.Float64, "bureau": pl.Int64}))[
        "dti"
    ][0]


@pytest.mark.parametrize("value", [None, -9.0])
@pytest.mark.parametrize(("rows", "defaults"), [(22, 2), (22, 0), (90, 1), (120, 26)])
def test_a_thin_bin_that_looks_safe_gets_neutral_points(value, rows, defaults):
    frame = with_group(rows, defaults, value)
    assert defaults / rows < frame["y"].mean()
    assert woe_of(card_of(frame, features={"columns": {"dti": {"special": [-9]}}}), value) == 0


@pytest.mark.parametrize(("rows", "defaults"), [(400, 20), (22, 18)])
def test_a_proven_bin_and_a_risky_one_keep_their_own_woe(rows, defaults):
    frame = with_group(rows, defaults, None)
    bad = frame["y"].sum()
    expected = np.log((rows - defaults) / (len(frame) - bad) / (defaults / bad))
    assert woe_of(card_of(frame), None) == pytest.approx(expected)


def test_a_thin_range_by_hand_gets_neutral_points_and_the_report_says_so(run):
    frame = with_group(22, 0, -5.0)
    result = run(frame, split={"test": 0}, scorecard={"bins": {"dti": [-1, 30]}})
    first = result.table("bins").filter(column="dti").row(0, named=True)
    assert (first["train_n"], first["woe"], first["thin"]) == (22, 0, True)
    assert "given neutral points: bin 1" in (result.folder / "report.html").read_text()


def test_no_merged_range_is_called_safe_on_under_five_expected_defaults(run):
    for seed in range(5):
        frame = with_defaults(smooth_book(2000, seed), -1.2, seed)
        bins = run(frame, split={"test": 0}).table("bins").filter(pl.col("woe") > 0)
        assert (bins["train_n"] * frame["y"].mean() >= 5).all()


def test_an_age_that_is_only_noise_stays_off_the_card():
    used = []
    for seed in range(20):
        frame = smooth_book(2000, seed).with_columns(age=np.random.default_rng([seed, 5]).integers(20, 85, 2000))
        used.append("age" in card_of(with_defaults(frame, seed=seed)).inputs)
    assert sum(used) <= 1
    assert "age" in card_of(with_defaults(frame, (50 - pl.col("age")) / 30)).inputs


def test_cuts_outside_the_data_are_refused_with_the_columns_range():
    frame = with_defaults(smooth_book(3000)).with_columns(pl.col("dti") / 60)
    with pytest.raises(
        riskrules.InputError, match="scorecard.bins.dti: .*30, 60: its training values lie within 0 to 1"
    ):
        card_of(frame, scorecard={"bins": {"dti": [0.5, 30, 60]}})


def test_bins_against_monotone_are_refused_with_their_rates():
    frame = with_defaults(smooth_book(3000))
    low = frame.filter(pl.col("dti") <= 30)
    settings = {"scorecard": {"bins": {"dti": [30]}}}
    with pytest.raises(riskrules.InputError, match=f"decreasing.*up to 30: {low['y'].mean():.1%} of {len(low):,}"):
        card_of(frame, features={"columns": {"dti": {"monotone": "decreasing"}}}, **settings)
    assert "dti" in card_of(frame, features={"columns": {"dti": {"monotone": "increasing"}}}, **settings).inputs


def test_a_thin_bin_that_breaks_the_order_is_named_as_the_cause():
    dti = np.repeat([0, 10, 30], [20, 3000, 3000])
    y = np.concatenate([np.zeros(20), np.arange(3000) % 50 == 0, np.arange(3000) % 5 == 0])
    settings = {"scorecard": {"bins": {"dti": [5, 20]}}, "features": {"columns": {"dti": {"monotone": "increasing"}}}}
    with pytest.raises(riskrules.InputError, match="too thin"):
        card_of(pl.DataFrame({"dti": dti, "y": y.astype(int)}), **settings)
