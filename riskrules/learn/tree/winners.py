"""Choosing each node's best candidate, and writing it into the tree. Boosting does so thousands of times."""

from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Layout
from riskrules.learn.compiled import hot, inlined
from riskrules.learn.tree.binned_tree import SEVERAL_CUTS, BinnedTree
from riskrules.learn.tree.candidates import NO_SPLIT, Candidates, Nodes
from riskrules.learn.tree.kernels import branch_of


class _Written(NamedTuple):
    """The arrays of a `BinnedTree` that describe its splits."""

    column: Array
    cut: Array
    routes: Array
    branches: Array
    gain: Array


def split_by_winners(candidates: Candidates, *, nodes: Nodes, layout: Layout, into: BinnedTree) -> tuple[Array, Array]:
    """Returns each node's best j, or -1 where it cannot be split, and the children's stats, [child, channel]."""
    written = _Written(column=into.column, cut=into.cut, routes=into.routes, branches=into.branches, gain=into.gain)
    winners = np.empty(len(nodes.positions), np.int64)
    children = _write_winners(candidates, nodes, written, winners)
    child_stats = np.zeros((children, nodes.stats.shape[1]), np.int64)
    _sum_children(nodes, layout, written, winners, child_stats)
    return winners, child_stats


@hot
def _write_winners(candidates: Candidates, nodes: Nodes, written: _Written, winners: Array) -> int:
    """Returns the number of children."""
    children = 0
    for node in range(len(winners)):
        j = _winner(candidates.merit[node], nodes.tolerance[node])
        winners[node] = j
        if j < 0:
            continue
        position = nodes.positions[node]
        routes = written.routes[position]
        # An override has written the routes of several cuts already.
        if candidates.cut[node, j] != SEVERAL_CUTS:
            for code in range(candidates.routes.shape[2]):
                routes[code] = candidates.routes[node, j, code]
        branches = 2
        for branch in routes:
            branches = max(branches, branch + 1)
        written.column[position] = nodes.columns[node, j]
        written.cut[position] = candidates.cut[node, j]
        written.gain[position] = candidates.gain[node, j]
        written.branches[position] = branches
        children += branches
    return children


@inlined
def _winner(merits: Array, tolerance: float) -> int:
    """A tie goes to the earlier column."""
    best_merit = NO_SPLIT
    for merit in merits:
        best_merit = max(best_merit, merit)
    for j in range(len(merits)):
        if merits[j] > NO_SPLIT and merits[j] >= best_merit - tolerance:
            return j
    return -1


@hot
def _sum_children(nodes: Nodes, layout: Layout, written: _Written, winners: Array, child_stats: Array) -> None:
    """Add each bin of a winner's histogram to the child that takes it."""
    first_child = 0
    for node in range(len(winners)):
        if winners[node] < 0:
            continue
        position = nodes.positions[node]
        histogram = nodes.pool[nodes.slots[node], winners[node]]
        column = written.column[position]
        cut = written.cut[position]
        listed = layout.widths[column] if cut == SEVERAL_CUTS else layout.listed[column]
        for code in range(layout.widths[column]):
            child = first_child + branch_of(code, listed, cut, written.routes, position)
            for channel in range(child_stats.shape[1]):
                child_stats[child, channel] += histogram[code, channel]
        first_child += written.branches[position]
