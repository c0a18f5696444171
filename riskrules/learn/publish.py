"""From saplings in bin codes to immutable models in real names and values."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from riskrules.learn.bins import Binned, Bins
from riskrules.learn.ensembles import Committee
from riskrules.learn.estimates import estimates
from riskrules.learn.outcome import uses_medians
from riskrules.learn.sapling import Sapling, branch_by_code
from riskrules.learn.trees import Fitted
from riskrules.model.base import About, Distribution, Scaling, published_pd
from riskrules.model.condition import Condition
from riskrules.model.ensemble import Ensemble
from riskrules.model.schema import Array, Column
from riskrules.model.tree import Node, Tree, TreeModel

_REFERENCE_RANGES = 10


def branch_conditions(binned: Binned, cut: int, routes: Array) -> list[Condition]:
    branch = branch_by_code(cut, routes, binned.listed, binned.width)
    return [binned.condition(branch == k) for k in range(branch.max() + 1)]


def _tree(sapling: Sapling, bins: Bins, nodes: list[Node]) -> Tree:
    """Give the nodes, which hold their values, the sapling's shape and conditions."""
    for node in np.flatnonzero(sapling.branches).tolist():
        binned, children = bins.binned[sapling.column[node]], tuple(sapling.children(node))
        unseen = binned.condition(np.pad(sapling.unseen[node, : binned.listed], (0, binned.width - binned.listed)))
        nodes[node] = replace(nodes[node], children=children, unseen=None if unseen.is_empty else unseen)
        for child, condition in zip(
            children, branch_conditions(binned, sapling.cut[node], sapling.routes[node]), strict=True
        ):
            nodes[child] = replace(nodes[child], condition=condition)
    return Tree(tuple(nodes))


def used_columns(bins: Bins, positions: Iterable[int]) -> tuple[Column, ...]:
    used = [bins.binned[j].column for j in positions]
    names = {column.name for column in used} | {term.column for column in used for term in column.terms}
    return tuple(item.column for item in bins.binned if item.column.name in names)


def _tidy(value: float) -> float:
    # Twelve digits survive every SQL parser.
    return float(f"{value:.12g}")


def tree_model(fitted: Fitted, about: About, algorithm: str, scaling: Scaling) -> TreeModel:
    sapling, outcome, kind = fitted.sapling, fitted.outcome, about.spec.target.kind
    predicted = estimates(sapling, outcome, fitted.shrinkage)
    if kind == "default":
        values = [published_pd(pd) for pd in predicted[:, 1]]
    elif kind == "class":
        values = outcome.class_weights(sapling.stats).argmax(axis=1).astype(float).tolist()
    else:
        values = [_tidy(v) for v in (_medians(fitted) if uses_medians(outcome) else predicted + outcome.centre)]
    gains = sapling.gain * (sapling.branches > 0) / outcome.steered_weight(sapling.stats[0])
    nodes = [
        Node(
            values[node],
            round(float(outcome.rows(stats))),
            _tidy(float(outcome.weight(stats))),
            shares=tuple(round(share, 9) for share in predicted[node].tolist()) if kind == "class" else (),
            gain=float(f"{gains[node]:.9g}"),
        )
        for node, stats in enumerate(sapling.stats)
    ]
    bins = fitted.training.bins
    columns = used_columns(bins, sapling.column[sapling.branches > 0])
    return TreeModel(about, columns, _tree(sapling, bins, nodes), algorithm, scaling)


def _medians(fitted: Fitted) -> list[float]:
    """True weighted medians: the grouped amounts served only to find the splits."""
    sapling, block = fitted.sapling, fitted.training.block
    order = np.argsort(block.y, kind="stable").astype(np.int32)
    at, y, weights = (
        sapling.leaves(block.codes, order, fitted.training.bins.layout),
        block.y[order],
        block.weights[order],
    )
    medians = [0.0] * len(sapling)
    for level in [*reversed(sapling.levels), slice(0, 1)]:
        for node in range(level.start, level.stop):
            members = np.flatnonzero(at == node)
            below = np.cumsum(weights[members])
            middles = [min(np.searchsorted(below, below[-1] / 2, side), len(members) - 1) for side in ("left", "right")]
            medians[node] = float(y[members[middles]].mean())
        at = np.where(at >= level.start, sapling.parent[at], at)
    return medians


def ensemble_model(committee: Committee, about: About) -> Ensemble:
    trees = tuple(
        _tree(sapling, committee.bins, [Node(value) for value in values.tolist()])
        for sapling, values in zip(committee.saplings, committee.values, strict=True)
    )
    used = {j for sapling in committee.saplings for j in sapling.column[sapling.branches > 0].tolist()}
    return Ensemble(about, used_columns(committee.bins, used), trees, committee.start, committee.log_odds)


def coarse_groups(binned: Binned, rows: Array) -> Array:
    """Each code's bin in a reference distribution: unordered codes alone, and about ten ranges."""
    groups = np.arange(binned.width)
    ranges = rows[binned.listed : binned.width]
    edges = np.array(binned.coarse_edges(ranges, _REFERENCE_RANGES) if len(ranges) else [], int)
    below = np.cumsum(ranges)[edges]
    # A sliver at either end would make the PSI jumpy.
    edges = edges[np.minimum(below, ranges.sum() - below) >= 0.02 * ranges.sum()]
    groups[binned.listed :] = binned.listed + np.searchsorted(edges, np.arange(len(ranges)))
    return groups


def distributions(bins: Bins, histograms: Array, columns: Sequence[Column]) -> tuple[Distribution, ...]:
    found = []
    for j in (bins.position[column.name] for column in columns if not column.terms):
        binned = bins.binned[j]
        rows = histograms[j, : binned.width, 0]
        groups = coarse_groups(binned, rows)
        conditions = tuple(binned.condition(groups == group) for group in range(groups.max() + 1))
        found.append(Distribution(conditions, tuple(np.bincount(groups, rows).astype(int).tolist())))
    return tuple(found)
