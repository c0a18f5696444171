"""The grower, against a plain recursive one and against its own limits."""

from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest
from support import EXACT, loans
from training_rows import training_rows

from riskrules.core.blocks import LocalBlocks
from riskrules.learn.target_statistics import target_statistics_for
from riskrules.learn.training import NOTHING, folds_of
from riskrules.learn.tree import histogram_pool
from riskrules.learn.tree.binned_tree import BinnedTree, address_key
from riskrules.learn.tree.grower import Grower, GrowerSettings
from riskrules.learn.tree.histograms import ScatteredSource, source_for
from riskrules.learn.tree.overrides import NodeOverrides
from riskrules.learn.tree.splitter import CartSplitter


def grow(training, *, criterion="gini", held=(NOTHING,), shares=None, overrides=(), source=source_for, **settings):
    outcome = target_statistics_for(training, criterion)
    grower = Grower(
        layout=training.bins.layout,
        splitter=CartSplitter(category_penalty=0),
        settings=GrowerSettings(**{"max_depth": None, "min_leaf": 1} | settings),
        channel_count=outcome.channel_count,
        overrides=NodeOverrides(overrides, training.bins),
    )
    return grower.grow(source(training, outcome, held), outcome, shares=shares or [1.0] * len(held))


def leaves_of(tree, training):
    return tree.leaves_of(training.block.codes, NOTHING.rows(training.block), training.bins.layout)


def assert_same_tree(first, second):
    for field in fields(BinnedTree):
        assert getattr(first, field.name).tolist() == getattr(second, field.name).tolist(), field.name


@pytest.fixture(scope="module")
def training():
    return training_rows(loans(2000, odds=4))[0].with_fold_positions()


def cost(y, w, criterion):
    if criterion == "squared_error":
        return np.sum(w * (y - np.average(y, weights=w)) ** 2)
    shares = np.bincount(y.astype(int), w) / w.sum()
    shares = shares[shares > 0]
    impurity = 1 - np.sum(shares**2) if criterion == "gini" else -np.sum(shares * np.log2(shares))
    return w.sum() * impurity


def plain_tree(x, y, w, *, criterion, max_depth=None, min_leaf=1, min_split=2, min_gain=0.0):
    """Nested (column, left, right), with a list of rows for a leaf. Every cut of every column is tried."""

    def cost_of(rows):
        return cost(y[rows], w[rows], criterion)

    def subtree(rows, depth):
        if depth == max_depth or len(rows) < min_split or len(set(y[rows])) == 1:
            return rows.tolist()
        best = None
        best_gain = min_gain * w.sum() - 2e-9
        for column in range(x.shape[1]):
            for cut in np.unique(x[rows, column])[:-1]:
                left = rows[x[rows, column] <= cut]
                right = rows[x[rows, column] > cut]
                gain = cost_of(rows) - cost_of(left) - cost_of(right)
                if min(len(left), len(right)) >= min_leaf and gain > best_gain + 1e-9:
                    best = (column, left, right)
                    best_gain = gain
        if best is None:
            return rows.tolist()
        column, left, right = best
        return column, subtree(left, depth + 1), subtree(right, depth + 1)

    return subtree(np.arange(len(y)), 0)


def nested(tree, leaves, node=0):
    if tree.is_leaf[node]:
        return np.flatnonzero(leaves == node).tolist()
    return tree.column[node], *(nested(tree, leaves, child) for child in tree.children(node))


@pytest.mark.parametrize(
    ("kind", "criterion"),
    [("default", "gini"), ("default", "entropy"), ("class", "entropy"), ("amount", "squared_error")],
)
@pytest.mark.parametrize("limits", [{}, {"max_depth": 3}, {"min_leaf": 9}, {"min_split": 30}, {"min_gain": 0.01}])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_tree_is_that_of_a_plain_recursive_grower(kind, criterion, limits, is_weighted):
    rng = np.random.default_rng(len(criterion) + len(str(limits)))
    x = rng.integers(0, 7, (150, 3))
    signal = (x[:, 0] > 2) + (x[:, 1] - 3) * (x[:, 2] - 3) / 6 + rng.normal(0, 0.7, 150)
    y = {"default": np.digitize(signal, [0.7]), "class": np.digitize(signal, [0, 1]), "amount": signal}[kind]
    w = rng.uniform(0.5, 2, 150) if is_weighted else np.ones(150)
    frame = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": y, "w": w})
    training, _ = training_rows(frame, tree=EXACT, target={"kind": kind}, data={"weight": "w" if is_weighted else None})
    (tree,) = grow(training, criterion=criterion, **limits)
    assert tree.leaf_count > 2
    assert nested(tree, leaves_of(tree, training)) == plain_tree(x, y, w, criterion=criterion, **limits)


def test_each_node_holds_the_counts_of_its_rows_and_each_split_its_gain(training):
    (tree,) = grow(training, min_leaf=15)
    leaves = leaves_of(tree, training)
    y = training.block.y

    def rows_at(node):
        if tree.is_leaf[node]:
            return np.flatnonzero(leaves == node)
        return np.concatenate([rows_at(child) for child in tree.children(node)])

    def cost_at(node):
        rows = rows_at(node)
        return cost(y[rows], np.ones(len(rows)), "gini")

    for node in range(len(tree)):
        own = y[rows_at(node)]
        assert tree.stats[node].tolist() == [len(own), (own == 0).sum(), (own == 1).sum(), 0]
        if tree.is_split[node]:
            assert tree.gain[node] == pytest.approx(cost_at(node) - sum(map(cost_at, tree.children(node))), abs=1e-9)


def test_the_limits_hold_with_blanks_and_categories(training):
    (tree,) = grow(training, max_depth=5, min_leaf=25, min_split=120, min_gain=0.0005)
    rows = tree.stats[:, 0]
    assert tree.depth.max() == 5
    assert rows.min() >= 25
    assert rows[tree.is_split].min() >= 120
    assert tree.gain[tree.is_split].min() >= 0.0005 * training.rows


@pytest.mark.parametrize("limits", [{"min_leaf": 1001}, {"min_split": 2001}, {"min_gain": 1}])
def test_a_root_that_cannot_be_split_still_has_its_counts(training, limits):
    (tree,) = grow(training, **limits)
    bad = training.block.y.sum()
    assert tree.stats.tolist() == [[2000, 2000 - bad, bad, 0]]


def test_a_share_scales_the_minimum_sizes(training):
    (scaled,) = grow(training, min_leaf=80, min_split=400, shares=[0.5])
    (plain,) = grow(training, min_leaf=40, min_split=200)
    assert_same_tree(scaled, plain)


@pytest.mark.parametrize("columns_per_node", [None, 2])
def test_trees_grown_together_equal_each_grown_alone(training, columns_per_node):
    settings = {"min_leaf": 10, "min_gain": 0.0003, "columns_per_node": columns_per_node}
    held = [NOTHING, *folds_of(3)]
    shares = [part.kept_share for part in held]
    together = grow(training, held=held, shares=shares, **settings)
    for tree, part, share in zip(together, held, shares, strict=True):
        assert_same_tree(tree, grow(training, held=[part], shares=[share], **settings)[0])


@pytest.mark.parametrize("budget", [0, 400_000], ids=["never subtracts", "runs out of slots"])
def test_the_size_of_the_pool_changes_nothing(training, monkeypatch, budget):
    roomy = grow(training, held=folds_of(3), min_leaf=10)
    monkeypatch.setattr(histogram_pool, "_BYTES_TO_SUBTRACT", budget)
    for tree, expected in zip(grow(training, held=folds_of(3), min_leaf=10), roomy, strict=True):
        assert_same_tree(tree, expected)


def test_rows_in_several_blocks_give_the_same_tree(training):
    parts = [training.block.take(rows) for rows in np.array_split(np.arange(training.rows), 3)]
    scattered = replace(training, blocks=LocalBlocks.of(*parts))
    assert_same_tree(grow(scattered, source=ScatteredSource, min_leaf=10)[0], grow(training, min_leaf=10)[0])


def test_counting_only_the_drawn_columns_gives_the_tree_of_counting_all(training):
    # Only a shallow limit makes the grower count all columns, and this tree reaches neither limit.
    (shallow,) = grow(training, columns_per_node=2, min_leaf=150, max_depth=8)
    (deep,) = grow(training, columns_per_node=2, min_leaf=150, max_depth=20)
    assert_same_tree(shallow, deep)


def test_the_seed_decides_the_drawn_columns(training):
    roots = {grow(training, columns_per_node=1, max_depth=1, seed=seed)[0].column[0] for seed in range(30)}
    assert roots == set(range(len(training.bins.binned)))


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
@pytest.mark.parametrize("seed", range(3))
def test_a_monotone_column_holds_across_all_leaves(direction, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 12, (1500, 2))
    y = rng.binomial(1, 0.5 + 0.4 * np.sin(x[:, 0] / 1.5 + x[:, 1] / 2))
    frame = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y})

    def steps_along_a(columns):
        """The change in the leaf's rate from each value of a to the next, for each value of b."""
        training, _ = training_rows(frame, columns=columns)
        (tree,) = grow(training, min_leaf=5)
        rates = np.full((12, 12), np.nan)
        rates[x[:, 0], x[:, 1]] = (tree.stats[:, 2] / tree.stats[:, 0])[leaves_of(tree, training)]
        return np.diff(rates, axis=0) if direction == "increasing" else -np.diff(rates, axis=0)

    steps = steps_along_a({"a": {"monotone": direction}})
    assert np.nanmin(steps) == 0
    assert np.nanmax(steps) > 0
    assert np.nanmin(steps_along_a({})) < 0


def test_forced_splits_and_bans_hold_in_every_tree():
    frame = loans(2000, odds=4)
    overrides = [
        {"node": "root", "split": "noise", "at": 0.25},
        {"node": "2", "split": "job", "categories": ["Sales"]},
        {"node": "1", "ban": ["debt"]},
    ]
    training, config = training_rows(frame, overrides=overrides)
    training = training.with_fold_positions()
    debt = training.bins.position["debt"]
    held = [NOTHING, *folds_of(2)]
    for tree, part in zip(grow(training, held=held, overrides=config.overrides, min_leaf=20), held, strict=True):
        seen = frame[part.rows(training.block)]
        rows = dict(zip(tree.key.tolist(), tree.stats[:, 0], strict=True))
        assert rows[address_key("1")] == (seen["noise"] <= 0.25).sum()
        assert rows[address_key("2.1")] == ((seen["noise"] > 0.25) & (seen["job"] == "Sales")).sum()
        assert tree.key[tree.forced].tolist() == [address_key("root"), address_key("2")]
        debt_splits_below = tree.subtree_sums((tree.is_split & (tree.column == debt)).astype(int))
        first, second = tree.children(0)
        assert debt_splits_below[first] == 0
        assert debt_splits_below[second] > 0


def test_a_forced_split_that_breaks_a_limit_is_not_made():
    training, config = training_rows(loans(2000), overrides=[{"node": "root", "split": "noise", "at": 2.5}])
    (tree,) = grow(training, overrides=config.overrides, min_leaf=100)
    assert not tree.forced.any()
    assert tree.stats[:, 0].min() >= 100
