"""From saplings in bin codes to immutable models in real names and values."""

from dataclasses import replace

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Binned, Bins, used_columns
from riskrules.learn.target_statistics import uses_medians
from riskrules.learn.tree.binned_tree import BinnedTree, branch_by_code
from riskrules.learn.tree.estimates import estimates
from riskrules.learn.tree.fitting import FittedTree
from riskrules.model.condition import Condition
from riskrules.model.metadata import Metadata
from riskrules.model.nodes import Node, Tree
from riskrules.model.scaling import Scaling, published_pd
from riskrules.model.tree import TreeModel


def branch_conditions(binned: Binned, cut: int, routes: Array) -> list[Condition]:
    branch = branch_by_code(cut, routes, binned.listed, binned.width)
    return [binned.condition(branch == k) for k in range(branch.max() + 1)]


def shaped_tree(binned_tree: BinnedTree, bins: Bins, nodes: list[Node]) -> Tree:
    """Give the nodes, which hold their values, the sapling's shape and conditions."""
    for node in np.flatnonzero(binned_tree.branches).tolist():
        binned, children = bins.binned[binned_tree.column[node]], tuple(binned_tree.children(node))
        unseen = binned.condition(np.pad(binned_tree.unseen[node, : binned.listed], (0, binned.width - binned.listed)))
        nodes[node] = replace(nodes[node], children=children, unseen=None if unseen.is_empty else unseen)
        for child, condition in zip(
            children, branch_conditions(binned, binned_tree.cut[node], binned_tree.routes[node]), strict=True
        ):
            nodes[child] = replace(nodes[child], condition=condition)
    return Tree(tuple(nodes))


def _tidy(value: float) -> float:
    # Twelve digits survive every SQL parser.
    return float(f"{value:.12g}")


def tree_model(fitted: FittedTree, metadata: Metadata, algorithm: str, scaling: Scaling) -> TreeModel:
    binned_tree, outcome, kind = fitted.binned_tree, fitted.outcome, metadata.spec.target.kind
    predicted = estimates(binned_tree, outcome, fitted.shrinkage)
    if kind == "default":
        values = [published_pd(pd) for pd in predicted[:, 1]]
    elif kind == "class":
        values = outcome.class_weights(binned_tree.stats).argmax(axis=1).astype(float).tolist()
    else:
        values = [_tidy(v) for v in (_medians(fitted) if uses_medians(outcome) else predicted + outcome.centre)]
    gains = binned_tree.gain * (binned_tree.branches > 0) / outcome.steered_weight(binned_tree.stats[0])
    nodes = [
        Node(
            values[node],
            round(float(outcome.rows(stats))),
            _tidy(float(outcome.weight(stats))),
            shares=tuple(round(share, 9) for share in predicted[node].tolist()) if kind == "class" else (),
            gain=float(f"{gains[node]:.9g}"),
        )
        for node, stats in enumerate(binned_tree.stats)
    ]
    bins = fitted.training.bins
    columns = used_columns(bins, binned_tree.column[binned_tree.branches > 0])
    return TreeModel(metadata, columns, shaped_tree(binned_tree, bins, nodes), algorithm, scaling)


def _medians(fitted: FittedTree) -> list[float]:
    """True weighted medians: the grouped amounts served only to find the splits."""
    binned_tree, block = fitted.binned_tree, fitted.training.block
    order = np.argsort(block.y, kind="stable").astype(np.int32)
    at, y, weights = (
        binned_tree.leaves(block.codes, order, fitted.training.bins.layout),
        block.y[order],
        block.weights[order],
    )
    medians = [0.0] * len(binned_tree)
    for level in [*reversed(binned_tree.levels), slice(0, 1)]:
        for node in range(level.start, level.stop):
            members = np.flatnonzero(at == node)
            below = np.cumsum(weights[members])
            middles = [min(np.searchsorted(below, below[-1] / 2, side), len(members) - 1) for side in ("left", "right")]
            medians[node] = float(y[members[middles]].mean())
        at = np.where(at >= level.start, binned_tree.parent[at], at)
    return medians
