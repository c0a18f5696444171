"""From a tree in bin codes to an immutable model in real names and values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Bins, ColumnBins, used_columns
from riskrules.learn.tree.binned_tree import BinnedTree, branch_by_code
from riskrules.learn.tree.estimates import estimates
from riskrules.learn.tree.fitting import FittedTree
from riskrules.model.condition import Condition
from riskrules.model.metadata import Metadata
from riskrules.model.nodes import Node, Tree
from riskrules.model.scaling import Scaling, published_pd
from riskrules.model.tree import TreeModel


def tree_model(fitted: FittedTree, metadata: Metadata, algorithm: str, scaling: Scaling) -> TreeModel:
    binned_tree = fitted.binned_tree
    bins = fitted.training.bins
    tree = shaped_tree(binned_tree, bins, _nodes(fitted))
    columns = used_columns(bins, binned_tree.column[binned_tree.is_split])
    return TreeModel(metadata, columns, tree, algorithm, scaling)


def shaped_tree(binned_tree: BinnedTree, bins: Bins, nodes: Sequence[Node]) -> Tree:
    """Give the nodes, which hold their values, the binned tree's children and conditions."""
    shaped = list(nodes)
    for node in np.flatnonzero(binned_tree.is_split).tolist():
        binned = bins.binned[binned_tree.column[node]]
        children = tuple(binned_tree.children(node))
        unseen = _unseen_condition(binned, binned_tree.unseen[node])
        shaped[node] = replace(shaped[node], children=children, unseen=unseen)
        conditions = branch_conditions(binned, binned_tree.cut[node], binned_tree.routes[node])
        for child, condition in zip(children, conditions, strict=True):
            shaped[child] = replace(shaped[child], condition=condition)
    return Tree(tuple(shaped))


def branch_conditions(binned: ColumnBins, cut: int, routes: Array) -> list[Condition]:
    """The condition of each branch of a split on this column."""
    branches = branch_by_code(cut, routes, listed=binned.listed, width=binned.width)
    return [binned.condition(branches == branch) for branch in range(branches.max() + 1)]


def _unseen_condition(binned: ColumnBins, unseen: Array) -> Condition | None:
    is_taken = np.zeros(binned.width, bool)
    is_taken[: binned.listed] = unseen[: binned.listed]
    return binned.condition(is_taken) if is_taken.any() else None


def _nodes(fitted: FittedTree) -> list[Node]:
    """Each node's figures, rounded as the model stores them."""
    binned_tree = fitted.binned_tree
    outcome = fitted.outcome
    has_classes = fitted.training.target.kind == "class"
    predicted = estimates(binned_tree, outcome, fitted.shrinkage)
    values = _values(fitted, predicted)
    gains = np.where(binned_tree.is_split, binned_tree.gain, 0) / outcome.criterion_weight(binned_tree.stats[0])
    return [
        Node(
            value=values[node],
            rows=round(float(outcome.rows(stats))),
            weight=_twelve_digits(float(outcome.weight(stats))),
            shares=tuple(round(share, 9) for share in predicted[node].tolist()) if has_classes else (),
            gain=float(f"{gains[node]:.9g}"),
        )
        for node, stats in enumerate(binned_tree.stats)
    ]


def _values(fitted: FittedTree, predicted: Array) -> list[float]:
    """Each node's PD, the index of its largest class, or its amount."""
    kind = fitted.training.target.kind
    outcome = fitted.outcome
    if kind == "default":
        return [published_pd(pd) for pd in predicted[:, 1]]
    if kind == "class":
        return outcome.class_weights(fitted.binned_tree.stats).argmax(axis=1).astype(float).tolist()
    amounts = _medians(fitted) if outcome.uses_medians else predicted + outcome.centre
    return [_twelve_digits(amount) for amount in amounts]


def _twelve_digits(value: float) -> float:
    # Twelve digits survive every SQL parser.
    return float(f"{value:.12g}")


def _medians(fitted: FittedTree) -> Array:
    """[node]: true weighted medians. The grouped amounts served only to find the splits."""
    binned_tree = fitted.binned_tree
    block = fitted.training.block
    by_amount = np.argsort(block.y, kind="stable").astype(np.int32)
    amounts = block.y[by_amount]
    weights = block.weights[by_amount]
    # Rows start in their leaves, and move up to the parents once their level is done.
    row_nodes = binned_tree.leaves_of(block.codes, by_amount, fitted.training.bins.layout)
    medians = np.zeros(len(binned_tree))
    for depth in reversed(range(fitted.depth + 1)):
        level = np.flatnonzero(binned_tree.depth == depth)
        for node in level:
            members = np.flatnonzero(row_nodes == node)
            medians[node] = _weighted_median(amounts[members], weights[members])
        row_nodes = np.where(row_nodes >= level[0], binned_tree.parent[row_nodes], row_nodes)
    return medians


def _weighted_median(sorted_values: Array, weights: Array) -> float:
    """Where the weight divides exactly between two values, their mean."""
    cumulative = np.cumsum(weights)
    half = cumulative[-1] / 2
    middles = [np.searchsorted(cumulative, half, side="left"), np.searchsorted(cumulative, half, side="right")]
    return float(sorted_values[np.minimum(middles, len(weights) - 1)].mean())
