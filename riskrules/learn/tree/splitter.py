"""CART's best two-way split of each node on each column.

A column's codes are sorted into three kinds, which `split_scan` then divides between the branches:

    ordered   the ranges of a number column, levels in their order, or categories sorted by rate: cut at one place
    free      blanks, special codes and, where the search is exhaustive, categories: each tried on both sides
    rare      too few rows to judge: moved as one pool, which must land on the default branch
"""

import math
from typing import NamedTuple

import numpy as np

from riskrules.core import parallel
from riskrules.core.types import Array
from riskrules.learn import rare
from riskrules.learn.binning.bins import OTHER_CODE, Layout
from riskrules.learn.compiled import inlined, kernel
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.candidates import Candidates, Nodes
from riskrules.learn.tree.criteria import ABSOLUTE_ERROR, ENTROPY, NEWTON, ROWS, Measure, dot
from riskrules.learn.tree.split_scan import Division, NodeColumn, SortedCodes, branch_in, chosen_division, roundest_cut

_MAX_EXHAUSTIVE_CATEGORIES = 10
_SMOOTHING_ROWS = 10  # before sorting, a category's rate is drawn toward the node's as if by this many rows
_COST_PER_BIN = 10  # in rough nanoseconds

_is_rare = inlined(rare.is_rare)


class CartSplitter:
    """`category_penalty` is the chi-square that a split is charged for each category beyond two.

    `cut_margin` is the chi-square that it may give up for a rounder cut.
    """

    is_binary = True

    def __init__(self, category_penalty: float, *, cut_margin: float = 0.0) -> None:
        self.category_penalty = float(category_penalty)
        self.cut_margin = float(cut_margin)

    def search(self, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        candidates = Candidates.none(nodes, layout)
        search = _Search(
            nodes=nodes,
            layout=layout,
            measure=outcome.measure,
            category_penalty=self.category_penalty,
            cut_margin=self.cut_margin,
            gain_per_chi_square=_gain_per_chi_square(nodes.stats, outcome),
            candidates=candidates,
        )
        tasks = nodes.columns.size
        cost = tasks * nodes.pool.shape[2] * _COST_PER_BIN
        parallel.in_ranges(lambda start, stop: _search_range(search, start, stop), tasks, cost=cost)
        return candidates


def _gain_per_chi_square(stats: Array, outcome: TargetStatistics) -> Array:
    """[node]: the gain that one degree of freedom brings by chance."""
    if outcome.measure.criterion == NEWTON:
        return np.ones(len(stats))
    rows = np.maximum(stats[:, ROWS], 1)
    if outcome.measure.criterion == ENTROPY:
        return outcome.criterion_weight(stats) / rows / (2 * math.log(2))
    return outcome.impurity(stats) / rows


class _Search(NamedTuple):
    """What all threads share. They write to `candidates`."""

    nodes: Nodes
    layout: Layout
    measure: Measure
    category_penalty: float
    cut_margin: float
    gain_per_chi_square: Array  # [node]
    candidates: Candidates


class _Buffers(NamedTuple):
    """One thread's working memory."""

    free: Array  # [code]
    ordered: Array  # [code]
    rates: Array  # [code]
    rare_stats: Array  # [channel]
    left: Array  # [channel]
    right: Array  # [channel]


@kernel
def _search_range(search: _Search, start: int, stop: int) -> None:
    """Do the tasks from `start` to `stop`. There is one for each node and column."""
    width, channel_count = search.nodes.pool.shape[2:]
    buffers = _Buffers(
        free=np.empty(width, np.int64),
        ordered=np.empty(width, np.int64),
        rates=np.empty(width),
        rare_stats=np.empty(channel_count, np.int64),
        left=np.empty(channel_count, np.int64),
        right=np.empty(channel_count, np.int64),
    )
    _do_tasks(search, start, stop, buffers)


@inlined
def _do_tasks(search: _Search, start: int, stop: int, buffers: _Buffers) -> None:
    """Apart from the allocations, since code that allocates would count references to every array at every task."""
    for task in range(start, stop):
        node, j = divmod(task, search.nodes.columns.shape[1])
        if search.nodes.searched[node, j]:
            _search_column(search, node, j, buffers)


@inlined
def _search_column(search: _Search, node: int, j: int, buffers: _Buffers) -> None:
    """Find the node's best split on its column j, and write it to the candidates."""
    column = _node_column(search, node, j)
    codes = _sort_codes(column, buffers)
    charge = 0.0
    if not column.has_ranges:
        categories = len(codes.free) + (1 if codes.rare_stats[ROWS] > 0 else 0)
        charge = search.category_penalty * search.gain_per_chi_square[node] * max(categories - 2, 0)
        # With two classes or a mean, sorting by rate is as good as trying every subset, and it can be smoothed.
        prefers_sorting = search.category_penalty > 0 and not _has_many_classes(search.measure)
        if prefers_sorting or len(codes.free) > _MAX_EXHAUSTIVE_CATEGORIES:
            codes = _ordered_by_rate(search, column, codes, buffers)

    margin = search.cut_margin * search.gain_per_chi_square[node]
    best = chosen_division(column, codes, search.measure, margin, buffers.left, buffers.right)
    if best.gain == -np.inf or (charge > 0 and best.gain <= charge):
        return
    candidates = search.candidates
    candidates.merit[node, j] = best.gain - charge
    candidates.gain[node, j] = best.gain if best.gain > column.tolerance else 0.0
    _write_routes(column, codes, best, candidates.routes[node, j])
    if column.has_ranges:
        candidates.cut[node, j] = _cut(column, codes, best)


@inlined
def _node_column(search: _Search, node: int, j: int) -> NodeColumn:
    nodes = search.nodes
    layout = search.layout
    column = nodes.columns[node, j]
    return NodeColumn(
        histogram=nodes.pool[nodes.slots[node], j],
        total=nodes.stats[node],
        min_leaf=nodes.min_leaf[node],
        min_rate=nodes.min_rate[node],
        max_rate=nodes.max_rate[node],
        tolerance=nodes.tolerance[node],
        listed=layout.listed[column],
        width=layout.widths[column],
        has_ranges=layout.widths[column] > layout.listed[column],
        monotone=layout.monotone[column],
        roundness=layout.roundness[column],
    )


@inlined
def _sort_codes(column: NodeColumn, buffers: _Buffers) -> SortedCodes:
    """The ranges that hold rows are ordered, and every other code is free or rare."""
    histogram = column.histogram
    free_count = 0
    buffers.rare_stats[:] = 0
    for code in range(column.listed):
        is_other = code == OTHER_CODE and not column.has_ranges  # among levels it is empty, and so rare anyway
        if _is_rare(histogram[code, ROWS], column.min_leaf, is_other, 1):  # CART counts whole rows
            for channel in range(len(buffers.rare_stats)):
                buffers.rare_stats[channel] += histogram[code, channel]
        else:
            buffers.free[free_count] = code
            free_count += 1
    ordered_count = 0
    for code in range(column.listed, column.width):
        # The next code overwrites an empty one, which avoids a jump that the processor cannot predict.
        buffers.ordered[ordered_count] = code
        ordered_count += histogram[code, ROWS] > 0
    return SortedCodes(
        free=buffers.free[:free_count], ordered=buffers.ordered[:ordered_count], rare_stats=buffers.rare_stats
    )


@inlined
def _has_many_classes(measure: Measure) -> bool:
    return measure.classes > 2 and measure.criterion != ABSOLUTE_ERROR


@inlined
def _ordered_by_rate(search: _Search, column: NodeColumn, codes: SortedCodes, buffers: _Buffers) -> SortedCodes:
    """Make the free categories ordered, by their smoothed rate; with many classes, by the share of the largest."""
    measure = search.measure
    total = column.total
    largest_class = 1
    for channel in range(2, measure.classes + 1):
        if total[channel] > total[largest_class]:
            largest_class = channel
    prior = _SMOOTHING_ROWS * min(search.category_penalty, 1.0) / total[ROWS]
    rates = buffers.rates
    ordered = buffers.ordered
    for count in range(len(codes.free)):
        stats = column.histogram[codes.free[count]]
        if _has_many_classes(measure):
            events = (stats[largest_class] + prior * total[largest_class]) * measure.weight_units[largest_class]
        else:
            events = dot(measure.outcome_units, stats) + prior * dot(measure.outcome_units, total)
        weight = dot(measure.weight_units, stats) + prior * dot(measure.weight_units, total)
        rate = events / max(weight, 1e-300)
        # An insertion sort, which is stable and allocates nothing.
        place = count
        while place > 0 and rates[place - 1] > rate:
            rates[place] = rates[place - 1]
            ordered[place] = ordered[place - 1]
            place -= 1
        rates[place] = rate
        ordered[place] = codes.free[count]
    return SortedCodes(free=codes.free[:0], ordered=ordered[: len(codes.free)], rare_stats=codes.rare_stats)


@inlined
def _write_routes(column: NodeColumn, codes: SortedCodes, best: Division, routes: Array) -> None:
    routes[: column.listed] = best.default_branch
    for item in range(len(codes.free)):
        routes[codes.free[item]] = branch_in(best.free_left, item)
    if not column.has_ranges:
        for item in range(len(codes.ordered)):
            routes[codes.ordered[item]] = 0 if item < best.ordered_left else 1


@inlined
def _cut(column: NodeColumn, codes: SortedCodes, best: Division) -> int:
    """The last range that goes left."""
    if best.ordered_left < len(codes.ordered):
        return roundest_cut(column, codes, best.ordered_left)
    # The split only sets blanks or special codes apart. If no range holds a row, all follow the default branch.
    if len(codes.ordered) == 0 and best.default_branch == 1:
        return column.listed - 1
    return column.width - 1
