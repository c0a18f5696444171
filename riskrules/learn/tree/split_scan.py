"""The inner loop of CART: try every way to divide one column's codes between two branches, and keep the best.

Left is branch 0 and right is branch 1. `splitter` says what ordered, free and rare codes are.
"""

import math
from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.cuts import BANNED, KEPT_GAIN, ROUND
from riskrules.learn.compiled import inlined
from riskrules.learn.tree.criteria import ENTROPY, GINI, ROWS, Measure, cost, is_pair, pair_cost, rate

_LOG_2 = math.log(2)
_BOUND_MARGIN = 0.999  # so that rounding in the bound on entropy cannot rule out a winner
_NO_CUT = -1


class NodeColumn(NamedTuple):
    """One column at one node. `Nodes` and `Layout` describe the fields."""

    histogram: Array  # [code, channel]
    total: Array  # [channel]
    min_leaf: int
    min_rate: float
    max_rate: float
    tolerance: float
    listed: int
    width: int
    has_ranges: bool
    monotone: int
    roundness: Array  # [code]


class SortedCodes(NamedTuple):
    free: Array
    ordered: Array
    rare_stats: Array  # [channel]: of all rare codes together


class Division(NamedTuple):
    """One way to divide `SortedCodes`."""

    gain: float  # -inf where no division is allowed
    free_left: int  # bit i is set if free[i] goes left; the bit after those stands for the rare codes
    ordered_left: int  # how many of the ordered codes go left
    default_branch: int


class _Parent(NamedTuple):
    """What the gains of all divisions of one node share."""

    cost: float
    is_pair: bool
    # The rest serves only pairs.
    a_unit: float
    b_unit: float
    gini: float
    entropy_per_gini: float  # a gain in entropy is at most this many times the gain in Gini; 0 for other criteria


@inlined
def chosen_division(
    column: NodeColumn, codes: SortedCodes, measure: Measure, margin: float, left: Array, right: Array
) -> Division:
    """Of the allowed divisions whose gain is within `margin` of the highest, the best of those with the roundest cut.

    `left` and `right`, each [channel], are working memory.
    """
    parent = _parent(column.total, measure)
    chosen = Division(gain=-np.inf, free_left=0, ordered_left=0, default_branch=0)
    min_gain = -np.inf
    min_roundness = BANNED
    # The first search is among all cuts, and each further one among those that are rounder than the last one's.
    while min_roundness <= ROUND:
        found = _best_division(column, codes, measure, parent, min_gain, min_roundness, left, right)
        if found.gain == min_gain:
            break
        chosen = found
        if margin == 0 or found.gain <= column.tolerance:
            break
        min_gain = max(min_gain, found.gain - margin, KEPT_GAIN * found.gain)
        min_roundness = _roundness(column, codes, found.ordered_left) + 1
    return chosen


@inlined
def _best_division(
    column: NodeColumn,
    codes: SortedCodes,
    measure: Measure,
    parent: _Parent,
    min_gain: float,
    min_roundness: int,
    left: Array,
    right: Array,
) -> Division:
    """The allowed division of highest gain that is round enough. Its gain is `min_gain` if none exceeds that."""
    ordered_count = len(codes.ordered)
    has_rare = codes.rare_stats[ROWS] > 0
    bits = len(codes.free) + (1 if has_rare else 0)
    best = Division(gain=min_gain, free_left=0, ordered_left=0, default_branch=0)
    for free_left in range(1 << bits):
        # To skip mirror images, the first ordered code always goes left, or else the first free one.
        if ordered_count == 0 and branch_in(free_left, 0) == 1:
            continue
        _sum_free_codes(column, codes, free_left, left)
        for ordered_left in range(min(1, ordered_count), ordered_count + 1):
            if ordered_left > 0:
                for channel in range(len(left)):
                    left[channel] += column.histogram[codes.ordered[ordered_left - 1], channel]
            if left[ROWS] < column.min_leaf:
                continue
            if column.total[ROWS] - left[ROWS] < column.min_leaf:
                break
            if min_roundness > BANNED and _roundness(column, codes, ordered_left) < min_roundness:
                continue
            if parent.is_pair:
                gain = _pair_gain(column, parent, measure.criterion, left, best.gain)
            else:
                _subtract(column.total, left, right)
                gain = parent.cost - cost(measure, left) - cost(measure, right)
            if not _beats(gain, ordered_left, best, column.tolerance):
                continue

            if parent.is_pair:
                _subtract(column.total, left, right)
            left_rate = rate(measure, left)
            right_rate = rate(measure, right)
            default_branch = _default_branch(measure, left, right, left_rate, right_rate)
            if has_rare and branch_in(free_left, len(codes.free)) != default_branch:
                continue
            if _is_allowed(column, codes, ordered_left, left_rate, right_rate):
                best = Division(gain, free_left, ordered_left, default_branch)
    return best


@inlined
def branch_in(free_left: int, item: int) -> int:
    """The branch of a free code, by its position among them."""
    return 0 if free_left >> item & 1 else 1


@inlined
def roundest_cut(column: NodeColumn, codes: SortedCodes, ordered_left: int) -> int:
    """Any edge between two ranges that hold rows makes the same split at this node, so take the roundest."""
    best = codes.ordered[ordered_left - 1]
    for code in range(best + 1, codes.ordered[ordered_left]):
        if column.roundness[code] > column.roundness[best]:
            best = code
    return _NO_CUT if column.roundness[best] == BANNED else best


@inlined
def _roundness(column: NodeColumn, codes: SortedCodes, ordered_left: int) -> int:
    """Of a division's cut. One that needs no cut is as round as can be."""
    if not column.has_ranges or ordered_left == len(codes.ordered):
        return ROUND
    code = roundest_cut(column, codes, ordered_left)
    return BANNED if code == _NO_CUT else column.roundness[code]


@inlined
def _parent(total: Array, measure: Measure) -> _Parent:
    a_unit = measure.criterion_units[1]
    b_unit = measure.criterion_units[2]
    a = total[1] * a_unit
    b = total[2] * b_unit
    entropy_per_gini = 0.0
    if is_pair(measure) and measure.criterion == ENTROPY:
        # The gain in entropy never exceeds Pearson's chi-square, which is a multiple of the gain in Gini.
        entropy_per_gini = (a + b) ** 2 / (2 * a * b * _LOG_2)
    return _Parent(
        cost=cost(measure, total),
        is_pair=is_pair(measure),
        a_unit=a_unit,
        b_unit=b_unit,
        gini=pair_cost(GINI, a, b),
        entropy_per_gini=entropy_per_gini,
    )


@inlined
def _sum_free_codes(column: NodeColumn, codes: SortedCodes, free_left: int, out: Array) -> None:
    """Set `out` to the stats of the free and rare codes that go left."""
    # Multiplying by a code's bit avoids a jump that the processor cannot predict.
    for channel in range(len(out)):
        total = codes.rare_stats[channel] * (free_left >> len(codes.free) & 1)
        for item in range(len(codes.free)):
            total += column.histogram[codes.free[item], channel] * (free_left >> item & 1)
        out[channel] = total


@inlined
def _subtract(total: Array, part: Array, out: Array) -> None:
    for channel in range(len(total)):
        out[channel] = total[channel] - part[channel]


@inlined
def _pair_gain(column: NodeColumn, parent: _Parent, criterion: int, left: Array, best_gain: float) -> float:
    """The gain from two channels; or -inf if a bound that needs no logarithm shows it to be under `best_gain`."""
    left_a = left[1] * parent.a_unit
    left_b = left[2] * parent.b_unit
    right_a = (column.total[1] - left[1]) * parent.a_unit
    right_b = (column.total[2] - left[2]) * parent.b_unit
    if parent.entropy_per_gini != 0:
        gini_gain = parent.gini - pair_cost(GINI, left_a, left_b) - pair_cost(GINI, right_a, right_b)
        if gini_gain * parent.entropy_per_gini < best_gain * _BOUND_MARGIN - column.tolerance:
            return -np.inf
    return parent.cost - pair_cost(criterion, left_a, left_b) - pair_cost(criterion, right_a, right_b)


@inlined
def _beats(gain: float, ordered_left: int, best: Division, tolerance: float) -> bool:
    """A tie goes to the lower cut."""
    if gain < best.gain - tolerance:
        return False
    return gain > best.gain + tolerance or ordered_left < best.ordered_left


@inlined
def _default_branch(measure: Measure, left: Array, right: Array, left_rate: float, right_rate: float) -> int:
    """As `TargetStatistics.default_branch`, for two branches."""
    if measure.default_is_larger or left_rate == right_rate:
        return 1 if right[ROWS] >= left[ROWS] else 0
    return 1 if right_rate > left_rate else 0


@inlined
def _is_allowed(column: NodeColumn, codes: SortedCodes, ordered_left: int, left_rate: float, right_rate: float) -> bool:
    """Whether the rates obey every monotone column, and there is an edge to cut at."""
    if min(left_rate, right_rate) < column.min_rate or max(left_rate, right_rate) > column.max_rate:
        return False
    divides_ranges = column.has_ranges and ordered_left < len(codes.ordered)
    if not divides_ranges:
        return True
    if (right_rate - left_rate) * column.monotone < 0:
        return False
    return roundest_cut(column, codes, ordered_left) != _NO_CUT
