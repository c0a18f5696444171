"""CART's best two-way split of each node and column.

Ranges, and categories sorted by rate, are cut at one place. Blanks, special codes and (where the search is
exhaustive) categories are tried on both sides. Whatever is too rare to judge moves as one pool, and a split
counts only if that pool lands on the side that unseen values will take.
"""

import math
from typing import NamedTuple

import numpy as np

from riskrules.core import parallel
from riskrules.learn.binning.bins import OTHER_CODE, Layout
from riskrules.learn.binning.cuts import BANNED
from riskrules.learn.compiled import hot, kernel
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.criteria import ABSOLUTE_ERROR, ENTROPY, GINI, NEWTON, Measure, cost, pair_cost, rate, weigh

Array = np.ndarray

_EXHAUSTIVE_LEVELS = 10
_SMOOTHING_ROWS = 10
_LOG_2 = math.log(2)


class Nodes(NamedTuple):
    """The nodes whose histograms are ready."""

    slots: Array
    columns: Array  # [node, j]
    stats: Array
    min_leaf: Array
    bounds: Array  # [node, 2]: the rates that monotone ancestors allow
    tolerance: Array
    searched: Array  # [node, j]


class Candidates(NamedTuple):
    """Each is [node, j]. The highest merit wins; -inf means that the column cannot split the node."""

    merit: Array
    gain: Array
    cut: Array
    routes: Array

    @staticmethod
    def none(shape: tuple[int, ...], layout: Layout) -> "Candidates":
        routes = np.zeros((*shape, layout.listed.max()), np.int32)
        return Candidates(np.full(shape, -np.inf), np.zeros(shape), np.zeros(shape, np.int64), routes)


class Cart:
    is_binary = True

    def __init__(self, penalty: float) -> None:
        self.penalty = float(penalty)

    def __call__(self, pool: Array, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        found, criterion = Candidates.none(nodes.columns.shape, layout), outcome.measure.criterion
        rows = np.maximum(nodes.stats[:, 0], 1)
        # The gain that one unit of chi-square is worth at each node.
        if criterion == NEWTON:
            chance = np.ones(len(rows))
        elif criterion == ENTROPY:
            chance = outcome.steered_weight(nodes.stats) / rows / (2 * _LOG_2)
        else:
            chance = outcome.impurity(nodes.stats) / rows
        size = nodes.columns.size
        arguments = (pool, nodes, layout, outcome.measure, self.penalty, chance, found)
        parallel.in_ranges(lambda start, stop: _search(*arguments, start, stop), size, size * pool.shape[2] * 10)
        return found


@kernel
def _search(
    pool: Array,
    nodes: Nodes,
    layout: Layout,
    measure: Measure,
    penalty: float,
    chance: Array,
    found: Candidates,
    start: int,
    stop: int,
) -> None:
    width, channels = pool.shape[2:]
    ordered, free, keys = np.empty(width, np.int64), np.empty(width, np.int64), np.empty(width)
    work = np.empty((3, channels), np.int64)
    several_classes = measure.classes > 2 and measure.criterion != ABSOLUTE_ERROR
    for task in range(start, stop):
        node, j = divmod(task, nodes.columns.shape[1])
        if not nodes.searched[node, j]:
            continue
        column = nodes.columns[node, j]
        histogram, total = pool[nodes.slots[node], j], nodes.stats[node]
        listed, is_number = layout.listed[column], layout.widths[column] > layout.listed[column]
        n_free, n_ordered = _sort_out(
            histogram, listed, layout.widths[column], nodes.min_leaf[node], free, ordered, work[2]
        )
        charge = 0.0
        if not is_number:
            charge = penalty * chance[node] * max(n_free + (work[2, 0] > 0) - 2, 0)
            if n_free > _EXHAUSTIVE_LEVELS or (penalty > 0 and not several_classes):
                _order_by_rate(histogram, total, measure, several_classes, penalty, free[:n_free], ordered, keys)
                n_free, n_ordered = 0, n_free
        gain, mask, position, fallback = _scan(
            histogram, nodes, node, measure, layout, column, free[:n_free], ordered[:n_ordered], work
        )
        if mask < 0 or (charge > 0 and gain <= charge):
            continue
        found.gain[node, j] = gain if gain > nodes.tolerance[node] else 0.0
        found.merit[node, j] = gain - charge
        routes = found.routes[node, j]
        routes[:listed] = fallback
        for item in range(n_free):
            routes[free[item]] = 1 - (mask >> item & 1)
        if not is_number:
            for item in range(n_ordered):
                routes[ordered[item]] = item >= position
        elif position < n_ordered:
            found.cut[node, j] = _roundest(layout.roundness[column], ordered[position - 1], ordered[position])
        else:
            found.cut[node, j] = layout.widths[column] - 1 if n_ordered or not fallback else listed - 1


@hot
def _sort_out(
    histogram: Array, listed: int, width: int, min_leaf: int, free: Array, ordered: Array, rare: Array
) -> tuple[int, int]:
    n_free = n_ordered = 0
    rare[:] = 0
    for code in range(listed):
        if histogram[code, 0] >= min(min_leaf, RARE_ROWS) and (width > listed or code != OTHER_CODE):
            free[n_free] = code
            n_free += 1
        else:
            for channel in range(len(rare)):
                rare[channel] += histogram[code, channel]
    for code in range(listed, width):
        ordered[n_ordered] = code
        n_ordered += histogram[code, 0] > 0
    return n_free, n_ordered


@hot
def _order_by_rate(
    histogram: Array,
    total: Array,
    measure: Measure,
    several_classes: bool,
    penalty: float,
    codes: Array,
    ordered: Array,
    keys: Array,
) -> None:
    majority = 1
    for channel in range(2, measure.classes + 1):
        majority = channel if total[channel] > total[majority] else majority
    prior = _SMOOTHING_ROWS * min(penalty, 1.0) / total[0]
    for item in range(len(codes)):
        stats = histogram[codes[item]]
        if several_classes:
            top = (stats[majority] + prior * total[majority]) * measure.mass[majority]
        else:
            top = weigh(measure.risk, stats) + prior * weigh(measure.risk, total)
        key, at = top / max(weigh(measure.mass, stats) + prior * weigh(measure.mass, total), 1e-300), item
        while at and keys[at - 1] > key:
            keys[at], ordered[at] = keys[at - 1], ordered[at - 1]
            at -= 1
        keys[at], ordered[at] = key, codes[item]


@hot
def _roundest(roundness: Array, low: int, high: int) -> int:
    """Any edge between two filled ranges makes the same split here, so take the roundest; -1 if all are banned."""
    best = low
    for code in range(low + 1, high):
        best = code if roundness[code] > roundness[best] else best
    return -1 if roundness[best] == BANNED else best


@hot
def _scan(
    histogram: Array,
    nodes: Nodes,
    node: int,
    measure: Measure,
    layout: Layout,
    column: int,
    free: Array,
    ordered: Array,
    work: Array,
) -> tuple[float, int, int, int]:
    """The gain, the free items sent left (as bits), how many ordered ones go left, and the side for unseen values."""
    total, min_leaf, tolerance = nodes.stats[node], nodes.min_leaf[node], nodes.tolerance[node]
    left, right, rare = work[0], work[1], work[2]
    criterion, steer_a, steer_b = measure.criterion, measure.steer[1], measure.steer[2]
    is_pair = measure.classes == 2 and criterion != ABSOLUTE_ERROR
    is_number = layout.widths[column] > layout.listed[column]
    parent, all_a, all_b = cost(measure, total), total[1] * steer_a, total[2] * steer_b
    # Entropy gain never exceeds Pearson's chi-square, which needs no logarithm.
    chi_square = (all_a + all_b) ** 2 / (2 * all_a * all_b * _LOG_2) if is_pair and criterion == ENTROPY else 0.0
    gini = pair_cost(GINI, all_a, all_b)
    best, best_mask, best_position, best_fallback = -np.inf, -1, 0, 0
    for mask in range(1 << (len(free) + (rare[0] > 0))):
        if not len(ordered) and not mask & 1:
            continue  # the mirror image of another
        for channel in range(len(left)):
            left[channel] = rare[channel] * (mask >> len(free) & 1)
            for item in range(len(free)):
                left[channel] += histogram[free[item], channel] * (mask >> item & 1)
        for position in range(min(1, len(ordered)), len(ordered) + 1):
            if position:
                for channel in range(len(left)):
                    left[channel] += histogram[ordered[position - 1], channel]
            if left[0] < min_leaf:
                continue
            if total[0] - left[0] < min_leaf:
                break
            if is_pair:
                a, b = left[1] * steer_a, left[2] * steer_b
                c, d = (total[1] - left[1]) * steer_a, (total[2] - left[2]) * steer_b
                if (
                    chi_square
                    and (gini - pair_cost(GINI, a, b) - pair_cost(GINI, c, d)) * chi_square < best * 0.999 - tolerance
                ):
                    continue
                gain = parent - pair_cost(criterion, a, b) - pair_cost(criterion, c, d)
                if gain < best - tolerance:
                    continue
            for channel in range(len(left)):
                right[channel] = total[channel] - left[channel]
            if not is_pair:
                gain = parent - cost(measure, left) - cost(measure, right)
            if gain <= best + tolerance and (gain < best - tolerance or position >= best_position):
                continue
            rate_left, rate_right = rate(measure, left), rate(measure, right)
            by_size = measure.by_size or rate_left == rate_right
            fallback = np.int64(right[0] >= left[0] if by_size else rate_right > rate_left)
            if rare[0] > 0 and fallback == (mask >> len(free) & 1):
                continue
            if min(rate_left, rate_right) < nodes.bounds[node, 0] or max(rate_left, rate_right) > nodes.bounds[node, 1]:
                continue
            if is_number and position < len(ordered):
                against = (rate_right - rate_left) * layout.monotone[column] < 0
                if against or _roundest(layout.roundness[column], ordered[position - 1], ordered[position]) < 0:
                    continue
            best, best_mask, best_position, best_fallback = gain, mask, position, int(fallback)
    return best, best_mask, best_position, best_fallback
