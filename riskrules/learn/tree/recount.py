"""Counting all training rows into a tree that grew on only some of them, or on fractions of rows."""

from dataclasses import replace

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import NOTHING, Training
from riskrules.learn.tree.binned_tree import BinnedTree, monotone_direction


def recount(binned_tree: BinnedTree, training: Training, outcome: TargetStatistics, *, min_leaf: int) -> BinnedTree:
    """The tree with the stats of all training rows, changed where those would break what growing ensured.

    Unseen values follow the default branch, no leaf is under `min_leaf`, and monotone columns hold.
    """
    binned_tree = _with_training_stats(binned_tree, training, outcome)
    # Rerouting moves rows, which can change the default branches below; so it goes one depth at a time.
    for depth in range(binned_tree.depth.max()):
        binned_tree = _with_training_stats(_rerouted(binned_tree, outcome, depth), training, outcome)
    stays_split = binned_tree.is_split
    is_too_small = outcome.rows(binned_tree.stats) < min_leaf
    stays_split[binned_tree.parent[is_too_small]] = False
    return binned_tree.pruned(
        _monotone_splits(binned_tree, stays_split, layout=training.bins.layout, rates=outcome.rate(binned_tree.stats))
    )


def _with_training_stats(binned_tree: BinnedTree, training: Training, outcome: TargetStatistics) -> BinnedTree:
    # `count` may be sent to other processes, so it must not refer to the training rows.
    layout = training.bins.layout

    def count(block: BinnedRows) -> Array:
        return binned_tree.count(block, rows=NOTHING.rows(block), layout=layout, outcome=outcome)

    return replace(binned_tree, stats=training.blocks.reduce(count, add))


def _rerouted(binned_tree: BinnedTree, outcome: TargetStatistics, depth: int) -> BinnedTree:
    """Send the unseen codes of each split at this depth down its default branch."""
    routes = binned_tree.routes.copy()
    for node in np.flatnonzero(binned_tree.is_split & (binned_tree.depth == depth)).tolist():
        child_stats = binned_tree.stats[binned_tree.children(node)]
        routes[node, np.flatnonzero(binned_tree.unseen[node])] = outcome.default_branch(child_stats)
    return replace(binned_tree, routes=routes)


def _monotone_splits(binned_tree: BinnedTree, is_split: Array, *, layout: Layout, rates: Array) -> Array:
    """`is_split`, less each monotone split with a leaf on its safer side that is riskier than one on the other."""
    direction = monotone_direction(layout, binned_tree.column, binned_tree.cut)
    stays_split = is_split.copy()
    # The extreme rates among the leaves that remain at or below each node.
    lowest = rates.copy()
    highest = rates.copy()
    holds_forced = binned_tree.holds_forced_split

    def is_in_order(node: int) -> bool:
        safest_first = list(binned_tree.children(node))[:: direction[node]]
        return bool((highest[safest_first[:-1]] <= lowest[safest_first[1:]]).all())

    for node in binned_tree.splits_bottom_up():
        children = binned_tree.children(node)
        if direction[node] != 0 and holds_forced[node] and not is_in_order(node):
            # The fitted splits below give way to the analyst's.
            fitted = [child for child in children if not holds_forced[child]]
            stays_split[fitted] = False
            lowest[fitted] = rates[fitted]
            highest[fitted] = rates[fitted]
        if direction[node] != 0 and not is_in_order(node):
            stays_split[node] = False
        if stays_split[node]:
            lowest[node] = lowest[children].min()
            highest[node] = highest[children].max()
    return stays_split
