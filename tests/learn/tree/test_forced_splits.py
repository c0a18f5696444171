"""Forced splits with several cuts and a side for blanks, against counts from the rows."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import xlogy
from support import in_duckdb, loans, tiny_config
from training_rows import training_rows

import riskrules
from riskrules.core.blocks import LocalBlocks
from riskrules.learn.tree.fitting import fit_tree

BOOK = loans(1500, odds=3)
FRAME = BOOK.with_columns(
    w=1.0 + pl.int_range(pl.len()) % 3,
    grade=np.array(["B2", "B5", "B10", "C1", "D1"])[np.searchsorted([25, 35, 45, 55], BOOK["debt"])],
)
SMALL = {"min_samples_leaf": 20, "max_depth": 3}
ROOT = {"node": "root", "split": "months", "at": [60, 150], "blanks": "last"}


def fitted(overrides, frame=FRAME, tree=None, **settings):
    return riskrules.fit(frame, tiny_config(frame, SMALL | (tree or {}), overrides=overrides, **settings))


def nodes_of(model):
    tree = model.content.tree
    return {tree.address(trail): tree.nodes[trail[-1]] for trail in tree.walk()}


def first_branches(model, frame):
    """The branch of the root that each row takes."""
    content = model.content
    branch = {leaf.id: int(content.tree.address(leaf.trail).split(".")[0]) for leaf in content.leaves}
    return [branch[rule] for rule in model.score(frame)["rule_id"]]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"prune": {"method": "cost_complexity", "folds": 2}, "tree": {"max_leaves": 4}},
        {"prune": {"method": "reduced_error", "early_stopping": True}},
        {"prune": {"method": "pessimistic"}, "data": {"weight": "w"}},
        {"tree": {"max_features": 1, "max_bins": None}},
        {"tree": {"algorithm": "guided"}, "prune": {"method": "reduced_error"}},
        {"tree": {"algorithm": "oblique"}},
        {"target": {"kind": "amount"}},
        {"target": {"kind": "amount"}, "tree": {"criterion": "absolute_error"}},
        {"target": {"kind": "class"}},
    ],
    ids=str,
)
def test_each_range_has_a_node_that_later_overrides_can_name(settings):
    model = fitted([ROOT, {"node": "3", "split": "job", "categories": ["Self"]}], **settings)
    months = pl.col("months").fill_null(1000)
    expected = {
        "1": months <= 60,
        "2": (months > 60) & (months <= 150),
        "3": months > 150,
        "3.1": (months > 150) & (pl.col("job") == "Self"),
    }
    nodes = nodes_of(model)
    assert {name: nodes[name].rows for name in expected} == FRAME.select(**expected).sum().row(0, named=True)
    scores = model.score(FRAME)
    counted = dict(scores["rule_id"].value_counts().rows())
    assert counted == {leaf.id: leaf.node.rows for leaf in model.content.leaves}


def test_the_tree_below_each_range_is_the_one_that_its_rows_alone_would_grow():
    exact = {"max_bins": None, "max_leaves": None}
    nodes = nodes_of(fitted([ROOT], tree=exact))
    alone = nodes_of(fitted([], FRAME.filter(pl.col("months").is_between(61, 150)), exact | {"max_depth": 2}))
    below = {name[2:]: node.rows for name, node in nodes.items() if name.startswith("2.")}
    assert below == {name: node.rows for name, node in alone.items() if name != "root"}


def test_rows_in_several_blocks_give_the_same_tree():
    training, config = training_rows(FRAME, tree=SMALL, overrides=[ROOT])

    class Scattered(LocalBlocks):
        def whole(self):
            return None

    parts = [training.block.take(rows) for rows in np.array_split(np.arange(training.rows), 3)]
    scattered = replace(training, blocks=Scattered(lambda: parts))
    whole = fit_tree(training, config, with_folds=False).binned_tree
    assert (fit_tree(scattered, config, with_folds=False).binned_tree.stats == whole.stats).all()


def test_the_order_and_spelling_of_cuts_do_not_matter():
    assert nodes_of(fitted([ROOT | {"at": ["150.0", 60, " 60"], "blanks": "Last"}])) == nodes_of(fitted([ROOT]))


@pytest.mark.parametrize("prune", ["none", "reduced_error"])
@pytest.mark.parametrize(("side", "expected"), [("first", [1, 1, 1, 1, 1]), ("last", [3, 2, 2, 2, 2])])
def test_blanks_take_their_side_although_training_has_none(side, expected, prune):
    splits = [
        {"split": "debt", "at": [30, 50]},
        {"split": "debt", "at": 50},
        {"split": "debt"},
        {"split": "job", "categories": ["Self"]},
        {"split": "job"},
    ]
    blank = FRAME.head(1).clear(1)
    models = [fitted([{"node": "root", "blanks": side} | split], prune={"method": prune}) for split in splits]
    assert [first_branches(model, blank)[0] for model in models] == expected
    assert not any(unseen.missing for model in models if (unseen := nodes_of(model)["root"].unseen))


@pytest.mark.parametrize("side", ["first", "last"])
@pytest.mark.parametrize("seed", range(3))
def test_without_a_cut_the_best_one_for_that_side_is_found(side, seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(400) < 0.2, np.nan, rng.integers(0, 12, 400))
    y = (rng.random(400) < np.where(np.isnan(x), 0.1 + 0.4 * seed, 0.1 + 0.04 * x)).astype(int)
    filled = np.nan_to_num(x, nan=-1 if side == "first" else 12)

    def entropy(is_first):
        counts = [np.bincount(y[rows], minlength=2) for rows in (is_first, ~is_first)]
        return -sum(xlogy(own, own / own.sum()).sum() for own in counts)

    options = [filled <= cut for cut in range(-1, 12) if 20 <= (filled <= cut).sum() <= 380]
    frame = pl.DataFrame({"x": x, "y": y}).fill_nan(None)
    model = fitted([{"node": "root", "split": "x", "blanks": side}], frame, {"max_depth": 1})
    assert first_branches(model, frame) == (2 - min(options, key=entropy)).tolist()


def test_a_special_code_joins_the_nearest_rate_and_a_rare_one_the_riskiest():
    x = np.repeat([1, 2, 3, -9, -8], [100, 100, 100, 50, 3])
    y = np.concatenate([np.arange(100) < 10, np.arange(100) < 60, np.arange(100) < 30, np.arange(50) < 14, [0] * 3])
    frame = pl.DataFrame({"x": x, "y": y})
    overrides = [{"node": "root", "split": "x", "at": [1, 2], "blanks": "first"}]
    model = fitted(overrides, frame, columns={"x": {"special": [-9, -8]}})
    new = pl.DataFrame({"x": [-9.0, -8, None, 1, 1.5, 2, 2.5]})
    assert first_branches(model, new) == [3, 2, 1, 1, 2, 2, 3]
    assert in_duckdb(model.export("sql"), new)["rule_id"].to_list() == model.score(new)["rule_id"].to_list()


def test_an_ordered_column_is_cut_at_levels():
    model = fitted([{"node": "root", "split": "grade", "at": ["c1", "B5"]}], columns={"grade": {"order": "natural"}})
    branch = {"B2": 1, "B5": 1, "B10": 2, "C1": 2, "D1": 3}
    assert first_branches(model, FRAME) == [branch[grade] for grade in FRAME["grade"]]


@pytest.mark.parametrize("prune", ["none", "reduced_error"])
def test_monotone_holds_across_all_branches(prune):
    frame = FRAME.drop("grade")
    model = fitted(
        [{"node": "root", "split": "debt", "at": [48, 56]}],
        frame,
        columns={"debt": {"monotone": "increasing"}},
        prune={"method": prune},
    )
    leaves = {name: node for name, node in nodes_of(model).items() if not node.children}
    scored = frame.with_columns(rule=model.score(frame)["rule_id"], branch=pl.Series(first_branches(model, frame)))
    rates = scored.group_by("branch", "rule").agg(pl.col("y").mean())
    ranges = rates.group_by("branch").agg(low=pl.col("y").min(), high=pl.col("y").max()).sort("branch")
    assert len(leaves) > 3 or prune != "none"
    assert all(lower <= upper for lower, upper in zip(ranges["high"][:-1], ranges["low"][1:], strict=True))


def test_a_forced_split_is_never_lost_silently_when_held_out_rows_are_counted_in():
    # The rates fall a little, but may rise in the rows that the tree grows on.
    frame = pl.DataFrame({"x": np.repeat([0, 1], 150), "y": np.concatenate([np.arange(150) < 46, np.arange(150) < 45])})
    settings = {"columns": {"x": {"monotone": "increasing"}}, "prune": {"method": "reduced_error"}}
    errors = []
    for seed in range(8):
        with pytest.raises(riskrules.InputError, match="monotone") as raised:
            fitted([{"node": "root", "split": "x", "at": 0}], frame, split={"test": 0, "seed": seed}, **settings)
        errors.append(str(raised.value))
    assert any("on all training rows" in error for error in errors)


def test_categories_that_do_not_earn_their_penalty_can_still_be_forced():
    row = np.arange(600)
    frame = pl.DataFrame({"x": np.array(list("abcdef"))[row % 6], "y": row < 123})
    assert list(nodes_of(fitted([], frame))) == ["root"]
    assert {"1", "2"} <= set(nodes_of(fitted([{"node": "root", "split": "x"}], frame)))


@pytest.mark.parametrize(
    ("defaults", "reason"), [((5, 60, 70), "too high"), ((70, 60, 5), "too low"), ((5, 60, 5), "riskier range")]
)
def test_the_reason_of_an_inner_range_points_to_the_safer_ones(defaults, reason):
    y = list(itertools.chain.from_iterable([1] * bad + [0] * (100 - bad) for bad in defaults))
    frame = pl.DataFrame({"x": np.repeat([1, 2, 3], 100), "y": y})
    model = fitted([{"node": "root", "split": "x", "at": [1, 2]}], frame, decisions={"decline_above": 0.5})
    assert model.score(pl.DataFrame({"x": [2]}))["reason_1"].item().endswith(reason)


@pytest.mark.parametrize(
    ("overrides", "settings", "cause"),
    [
        ([ROOT | {"at": [60, 900]}], {}, "none of its training rows lies above 900.*within 0 to 240"),
        ([ROOT | {"at": [60.2, 60.7]}], {}, "lies above 60.2 and up to 60.7"),
        ([{"node": "1", "split": "months", "at": 100}, ROOT], {}, "node 1 cannot.*lies above 100"),
        ([{"node": "3", "merge": True}, ROOT | {"at": [60, 61]}], {}, f"rows: {(FRAME['months'] <= 60).sum()}; "),
        ([ROOT | {"at": list(range(60))}], {}, "up to 50 cuts"),
        ([ROOT | {"at": "60, 150"}], {}, "overrides.0.at.*is no number"),
        ([ROOT], {"tree": {"max_leaves": 2}}, "alone make 3 leaves"),
        ([ROOT], {"columns": {"months": {"monotone": "decreasing"}}}, "monotone decreasing"),
        ([ROOT, ROOT | {"at": 10}], {}, "split twice"),
        ([{"node": "root", "merge": True, "blanks": "last"}], {}, "blanks goes with split"),
        ([ROOT | {"split": "grade", "at": "D1"}], {"columns": {"grade": {"order": "natural"}}}, "from B2 to D1"),
        ([ROOT | {"split": "grade", "at": "B6"}], {"columns": {"grade": {"order": "natural"}}}, "'B6' is unknown"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused_with_the_cause(overrides, settings, cause):
    with pytest.raises(riskrules.InputError, match=cause):
        fitted(overrides, **settings)
