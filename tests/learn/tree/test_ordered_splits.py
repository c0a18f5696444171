"""Splits on ordered categories against brute force, and every other learner on them."""

import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXACT, in_duckdb, tiny

import riskrules

LEVELS = ["B2", "B10", "C1", "C3", "D1", "D2", "E9"]  # not the alphabet's order


def gini_cost(y, w):
    rate = np.average(y, weights=w)
    return w.sum() * 2 * rate * (1 - rate)


def best_gain(x, y, w, *, min_leaf, direction):
    held = [level for level in LEVELS if level in x]
    best = 0.0
    for cut, takes_blanks in itertools.product(range(1, len(held) + 1), (True, False)):
        left = np.array([takes_blanks if level is None else level in held[:cut] for level in x])
        if min(left.sum(), (~left).sum()) < min_leaf:
            continue
        rise = np.average(y[~left], weights=w[~left]) - np.average(y[left], weights=w[left])
        if cut == len(held) or rise * direction >= 0:
            best = max(best, gini_cost(y, w) - gini_cost(y[left], w[left]) - gini_cost(y[~left], w[~left]))
    return best


@given(
    seed=st.integers(0, 10**6),
    order=st.sampled_from(["natural", LEVELS]),
    direction=st.sampled_from([0, 1, -1]),
    min_leaf=st.sampled_from([1, 5, 25]),
    is_weighted=st.booleans(),
)
@settings(max_examples=40)
def test_the_root_split_is_the_best_cut_of_the_order(seed, order, direction, min_leaf, is_weighted):
    rng = np.random.default_rng(seed)
    # Some levels are rare or absent. Blanks are absent, or else enough to be judged.
    rows = [*rng.choice([0, 1, 3, 15, 30], len(LEVELS) - 2), 20, 20, rng.choice([0, 12, 25])]
    at = np.repeat(np.arange(len(rows)), [*rng.permutation(rows[:-1]), rows[-1]])
    x = [[*LEVELS, None][position] for position in at]
    y = rng.binomial(1, rng.uniform(0.1, 0.9, len(rows))[at]).astype(float)
    w = rng.uniform(0.5, 3, len(x)) if is_weighted else np.ones(len(x))
    model = tiny(
        {"x": x, "y": y, "w": w},
        tree=EXACT | {"max_depth": 1, "criterion": "gini", "min_samples_leaf": min_leaf},
        columns={"x": {"order": order, "monotone": direction or None}},
        data={"weight": "w" if is_weighted else None},
    )
    rules = model.score(pl.DataFrame({"x": x}))["rule_id"].to_numpy()
    achieved = gini_cost(y, w) - sum(gini_cost(y[rules == rule], w[rules == rule]) for rule in set(rules))
    assert achieved == pytest.approx(best_gain(x, y, w, min_leaf=min_leaf, direction=direction), abs=1e-9)


@pytest.fixture(scope="module")
def graded():
    """Risk jumps at D1. C1 is risky out of turn, which no range can pick out along with the late grades."""
    rng = np.random.default_rng(0)
    at = rng.integers(0, len(LEVELS), 3000)
    pds = np.array([0.03, 0.04, 0.3, 0.05, 0.4, 0.5, 0.7])[at]
    frame = pl.DataFrame({"grade": np.array(LEVELS)[at], "y": rng.binomial(1, pds)})
    blanked = pl.when(pl.int_range(pl.len()) % 25 > 0).then("grade")
    return frame.with_columns(blanked, a=rng.normal(size=3000).round(2), b=rng.normal(size=3000).round(2))


EVERY_VALUE = pl.DataFrame({"grade": [*LEVELS, "A1", None], "a": 0.0, "b": 0.0})


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "oblique", "guided"])
def test_every_algorithm_cuts_the_order_and_its_sql_agrees(graded, algorithm):
    config = {
        "target": {"column": "y"},
        "features": {"include": ["grade", "a", "b"] if algorithm == "oblique" else ["grade"]},
        "tree": {"algorithm": algorithm, "max_depth": 1},
        "prune": {"method": "none"},
    }
    config["features"]["columns"] = {"grade": {"order": "natural"}}
    model = riskrules.fit(graded.head(600), config)
    risky, safe = (rule["rule"] for rule in model.rules)
    assert risky.startswith("grade >= D1 or an unknown level")
    assert safe.startswith("grade <= C3")
    scored = model.score(EVERY_VALUE)["rule_id"].to_list()
    assert scored[:-1] == [2, 2, 2, 2, 1, 1, 1, 1]
    assert in_duckdb(model.export(), EVERY_VALUE)["rule_id"].to_list() == scored


@pytest.mark.parametrize("kind", ["tree", "flags", "strategy"])
def test_monotone_holds_and_reasons_tell_the_side(graded, kind):
    grade = {"order": "natural", "monotone": "increasing", "reason": {"high": "Weak grade", "low": "Strong grade"}}
    config = {
        "target": {"column": "y"},
        "features": {"include": ["grade"], "columns": {"grade": grade}},
        "decisions": {"decline_above": 0.35},
    }
    if kind == "strategy":
        config |= {"knockouts": {"max_decline": 0.3}, "strategy": ["knockouts", "tree"]}
    scored = riskrules.fit(graded, config, model=kind).score(EVERY_VALUE.head(len(LEVELS)))
    assert scored["pd"].is_sorted()
    assert scored["decision"].to_list() == ["approve"] * 4 + ["decline"] * 3
    assert scored["reason_1"].to_list() == [None] * 4 + ["Weak grade"] * 3
