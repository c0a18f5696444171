"""The splitter against brute force over every way to divide a column."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXACT, tiny

from riskrules.learn.binning.cuts import round_edges


def cost(y, w, criterion):
    if criterion == "squared_error":
        return float(np.sum(w * (y - np.average(y, weights=w)) ** 2))
    shares = np.bincount(y.astype(int), w) / w.sum()
    return w.sum() * (1 - np.sum(shares**2) if criterion == "gini" else -sum(p * math.log2(p) for p in shares if p))


def best_gain(x, y, w, criterion, min_leaf, special):
    loose = [v for v in set(x) if v is None or isinstance(v, str) or v in special]
    ordered = sorted(set(x) - set(loose))
    best = 0.0
    for cut, size in itertools.product(range(len(ordered) + 1), range(len(loose) + 1)):
        for chosen in itertools.combinations(loose, size):
            left = np.array([v in chosen or v in ordered[:cut] for v in x])
            if min(left.sum(), (~left).sum()) >= min_leaf:
                best = max(best, cost(y, w, criterion) - sum(cost(y[s], w[s], criterion) for s in (left, ~left)))
    return best / w.sum()


@given(
    seed=st.integers(0, 10**6),
    is_category=st.booleans(),
    problem=st.sampled_from(
        [("default", "gini"), ("default", "entropy"), ("class", "entropy"), ("amount", "squared_error")]
    ),
    min_leaf=st.sampled_from([1, 5, 25]),
    is_weighted=st.booleans(),
)
@settings(max_examples=80)
def test_the_root_split_is_the_best_of_all(seed, is_category, problem, min_leaf, is_weighted):
    rng = np.random.default_rng(seed)
    kind, criterion = problem
    pool = ["a", "b", "c", "d", "e", None] if is_category else [-2.5, 0.1, 1.0, 3.0, 7.0, -999.0, 2.0, None]
    at = np.repeat(np.arange(len(pool)), rng.integers(10, 20, len(pool)))
    x = [pool[i] for i in at]
    signal = rng.random(len(pool))[at]
    if kind == "amount":
        y = signal + rng.normal(size=len(x))
    else:
        y = rng.binomial(1 if kind == "default" else 2, signal).astype(float)
    w = rng.uniform(0.5, 3, len(x)) if is_weighted else np.ones(len(x))
    special = [] if is_category else [-999.0, 2.0]
    model = tiny(
        {"x": x, "y": y, "w": w},
        tree=EXACT | {"max_depth": 1, "criterion": criterion, "min_samples_leaf": min_leaf},
        columns={"x": {"special": special}},
        target={"kind": kind},
        data={"weight": "w" if is_weighted else None},
    )
    rules = model.score(pl.DataFrame({"x": x}))["rule_id"].to_numpy()
    achieved = cost(y, w, criterion) - sum(cost(y[rules == r], w[rules == r], criterion) for r in set(rules))
    assert achieved / w.sum() == pytest.approx(best_gain(x, y, w, criterion, min_leaf, special), abs=1e-9)
    assert model.content.tree.nodes[0].gain == pytest.approx(achieved / w.sum(), rel=1e-7)


def test_ordering_many_categories_by_rate_finds_the_best_subset():
    rng = np.random.default_rng(0)
    x = [f"c{i}" for i in np.repeat(np.arange(12), 12)]
    y = rng.binomial(1, rng.random(12).repeat(12)) * 1.0
    model = tiny({"x": x, "y": y}, tree=EXACT | {"max_depth": 1})
    assert model.content.tree.nodes[0].gain == pytest.approx(
        best_gain(x, y, np.ones(len(y)), "entropy", 1, []), rel=1e-7
    )


def test_many_categories_do_not_win_by_chance():
    rng = np.random.default_rng(1)
    real = rng.integers(0, 2, 3000)
    table = {
        "state": [f"s{i}" for i in rng.integers(0, 50, 3000)],
        "real": real,
        "y": rng.binomial(1, 0.2 + 0.075 * real),
    }
    assert tiny(table, tree={"max_depth": 1, "category_penalty": 0}).inputs == ["state"]
    assert tiny(table, tree={"max_depth": 1}).inputs == ["real"]


@pytest.mark.parametrize(
    ("values", "cut"),
    [
        ([0.45, 0.46], 0.45),
        ([0.46, 0.47], 0.465),
        ([6, 7], 6),
        ([0.2, 0.4], 0.25),
        ([-3, 4], 0),
        ([43.99281120300293, 44.7], 44),
        ([1200, 1900], 1500),
        ([0.5, 0.51], 0.5),
    ],
)
def test_cuts_are_round(values, cut):
    assert round_edges(np.array(values, float), np.ones(2, int), 255)[0].tolist() == [cut]


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 1, 2, 3, 12]),
    st.sampled_from([1e-2, 1, 1e4]),
    st.sampled_from([2, 16, 255, None]),
)
def test_no_cut_lets_float32_storage_move_a_value(seed, decimals, scale, max_bins):
    values, counts = np.unique(
        np.round(np.random.default_rng(seed).normal(size=600) * scale, decimals), return_counts=True
    )
    edges, _ = round_edges(values, counts, max_bins)
    assert (np.diff(edges) > 0).all() and len(edges) < (max_bins or math.inf)
    assert decimals or (edges % 1 == 0).all()
    if decimals < 12 and scale < 1e4:
        assert (np.searchsorted(edges, values) == np.searchsorted(edges, values.astype(np.float32).astype(float))).all()
