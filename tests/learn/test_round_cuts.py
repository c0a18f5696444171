"""Rounder cuts within noise, in every model that a bank signs, against brute force over the cuts."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency
from support import tiny_config

import riskrules

MARGIN = 3.84
MODELS = {
    "cart": ("tree", {}),
    "woe": ("scorecard", {}),
    "guided card": ("scorecard", {"scorecard": {"method": "guided"}}),
    "flags": ("flags", {}),
    "knock-outs": ("strategy", {"knockouts": {"max_decline": 0.5}}),
}


def with_outcomes(x, true_pd, seed=0):
    return pl.DataFrame({"x": x, "y": np.random.default_rng([seed, 1]).binomial(1, true_pd)})


def smooth_book(seed, rows=1500):
    x = np.random.default_rng(seed).integers(101, 330, rows)
    return with_outcomes(x, 0.05 + 0.4 * (x - 100) / 230, seed)


def cuts_of(frame, model="cart", tree=None, **sections):
    kind, settings = MODELS[model]
    config = tiny_config(frame, {"max_depth": 1, "min_samples_leaf": 30} | (tree or {}), **settings | sections)
    tables = riskrules.fit(frame, config, model=kind).content.tables
    conditions = [own for table in tables for rule in table.rules for own in rule.conditions]
    return sorted({cut for own in conditions for cut in (own.low, own.high) if cut is not None})


def length(cut):
    """In significant digits, of which a last 5 after others counts half."""
    digits = Decimal(repr(float(cut))).normalize().as_tuple().digits
    return len(digits) - 0.5 * (len(digits) > 1 and digits[-1] == 5)


def chi_square(frame, cuts):
    """The likelihood ratio of the ranges between the cuts."""
    table = np.zeros((len(cuts) + 1, 2))
    np.add.at(table, (np.searchsorted(cuts, frame["x"]), frame["y"].to_numpy()), 1)
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic


@pytest.mark.parametrize("min_leaf", [30, 700])
def test_a_tree_takes_the_best_of_the_roundest_cuts_within_the_margin(min_leaf):
    moved = 0
    for seed in range(5):
        frame = smooth_book(seed)
        x = frame["x"].to_numpy()
        allowed = [cut for cut in range(100, 330) if min_leaf <= (x <= cut).sum() <= len(x) - min_leaf]
        gains = {cut: chi_square(frame, [cut]) for cut in allowed}
        best = max(gains, key=gains.get)
        near = [cut for cut in allowed if gains[cut] >= gains[best] - MARGIN]
        expected = min(near, key=lambda cut: (length(cut), -gains[cut]))
        tree = {"min_samples_leaf": min_leaf}
        assert cuts_of(frame, tree=tree) == [expected]
        assert cuts_of(frame, tree=tree | {"cut_margin": 0}) == [best]
        assert cuts_of(frame, tree=tree | {"max_bins": None}) == [best]
        assert cuts_of(frame, tree=tree | {"max_bins": None, "cut_margin": MARGIN}) == [expected]
        moved += expected != best
    assert moved >= 3


@pytest.mark.parametrize("model", MODELS)
def test_a_sharp_threshold_stays_unround(model):
    x = np.random.default_rng(0).integers(20, 52, 8000)
    assert 37 in cuts_of(with_outcomes(x, np.where(x > 37, 0.6, 0.05)), model)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_rounder_cuts_than_without_the_margin(model):
    def mean_length(tree):
        return np.mean([length(cut) for seed in range(4) for cut in cuts_of(smooth_book(seed), model, tree)])

    assert mean_length({}) < mean_length({"cut_margin": 0})


@pytest.mark.parametrize("model", MODELS)
def test_a_term_is_cut_at_36(model):
    x = np.random.default_rng(0).choice([36, 60], 2000, p=[0.7, 0.3])
    assert cuts_of(with_outcomes(x, np.where(x == 60, 0.4, 0.1)), model) == [36]


def test_a_deep_node_is_cut_on_a_value_that_it_holds():
    x = np.repeat([12, 60, 36, 50], 200)
    frame = with_outcomes(x, np.repeat([0.02, 0.3, 0.9, 0.9], 200)).with_columns(kind=pl.col("x").is_in([36, 50]))
    assert cuts_of(frame, tree={"max_depth": 2, "min_gain": 0.01}) == [12]


def test_a_cards_rounder_cuts_lose_little_and_keep_its_limits():
    settings = {"columns": {"x": {"monotone": "increasing"}}, "scorecard": {"min_bin_share": 0.12}}
    for seed in range(8):
        frame = smooth_book(seed)
        plain = cuts_of(frame, "woe", {"cut_margin": 0}, **settings)
        rounder = cuts_of(frame, "woe", **settings)
        assert len(rounder) == len(plain)
        for moved in range(len(plain)):
            before = chi_square(frame, rounder[:moved] + plain[moved:])
            assert before - chi_square(frame, rounder[: moved + 1] + plain[moved + 1 :]) <= MARGIN
        ranges = np.searchsorted(rounder, frame["x"])
        assert np.bincount(ranges).min() >= 0.12 * len(frame)
        assert (np.diff(np.bincount(ranges, frame["y"]) / np.bincount(ranges)) > 0).all()


def test_cuts_by_hand_stay():
    frame = smooth_book(0)
    assert cuts_of(frame, overrides=[{"node": "root", "split": "x", "at": 201}]) == [201]
    assert cuts_of(frame, "woe", scorecard={"bins": {"x": [149, 251]}}) == [149, 251]
