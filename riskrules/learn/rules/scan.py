"""The loops of the search: the best condition on each column from its histogram, and the rows that meet a condition.

A histogram is [grid code, channel], in integers. For flags, WEIGHT holds hessians and WEIGHTED_SUM gradients. For
knock-outs they hold weights and expected defaults, and SPENT holds what the rows take from the budget.
"""

from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.cuts import KEPT_GAIN, ROUND
from riskrules.learn.compiled import hot, inlined
from riskrules.learn.rules.grid import RARE_CODE
from riskrules.learn.tree.criteria import ROWS, WEIGHT, WEIGHTED_SUM

SPENT = 3
CHANNELS = 4
NO_CONDITION = -np.inf
_NO_CUT_BONUS = 0.02  # the share of its score by which a condition without a cut is preferred

# The sums of some rows, in the order of the channels.
Sums = tuple[float, float, float, float]


class Goal(NamedTuple):
    """What makes a condition good, and which conditions may be taken. Sums are in the steps of their channels.

    The excess of some rows is their WEIGHTED_SUM less `price` times their WEIGHT. A linear goal scores that excess,
    and any other its chi-square among rows of `total_weight`.
    """

    is_linear: bool
    takes_rare: bool  # every condition takes the values that are too rare to judge, or else none does
    min_rows: float
    price: float = 0.0
    total_weight: float = np.inf
    ridge: float = 0.0
    max_rows: float = np.inf
    max_spent: float = np.inf
    min_value_rows: float = 0.0  # an unordered value with fewer rows is left out
    margin: float = 0.0  # the chi-square that a rounder cut may lose, times the variance of the excess per WEIGHT
    min_rate: float = 0.0  # of the rows that a rounder cut adds under a linear goal


@inlined
def _plus(sums: Sums, histogram: Array, code: int) -> Sums:
    line = histogram[code]
    return sums[0] + line[0], sums[1] + line[1], sums[2] + line[2], sums[3] + line[3]


@inlined
def _score(sums: Sums, goal: Goal, max_rows: float) -> float:
    if not goal.min_rows <= sums[ROWS] <= max_rows or sums[SPENT] > goal.max_spent:
        return NO_CONDITION
    weight = sums[WEIGHT]
    excess = sums[WEIGHTED_SUM] - goal.price * weight
    if goal.is_linear:
        return excess
    if excess <= 0:
        return NO_CONDITION
    return excess * excess / (weight * (1 - weight / goal.total_weight) + goal.ridge)


@inlined
def _sort_riskiest_first(histogram: Array, listed: int, min_rows: float, order: Array, risks: Array) -> int:
    """Write the unordered codes that may be taken to `order`, and return how many there are."""
    count = 0
    for code in range(RARE_CODE + 1, listed):
        if histogram[code, WEIGHT] > 0 and histogram[code, ROWS] >= min_rows:
            risk = histogram[code, WEIGHTED_SUM] / histogram[code, WEIGHT]
            place = count
            while place > 0 and risks[place - 1] < risk:
                order[place] = order[place - 1]
                risks[place] = risks[place - 1]
                place -= 1
            order[place] = code
            risks[place] = risk
            count += 1
    return count


@inlined
def _is_within_noise(score: float, best_score: float, added_weight: float, goal: Goal) -> bool:
    """Whether a cut is about as good as the best. It takes `added_weight` more, which is negative if it takes less."""
    loss = best_score - score
    if loss > (1 - KEPT_GAIN) * abs(best_score):
        return False
    if not goal.is_linear:
        return loss <= goal.margin
    if added_weight > 0 and goal.price - loss / added_weight < goal.min_rate:
        return False
    # The loss is the excess of the rows between the two cuts, so this tests whether their rate differs from the price.
    return loss * abs(loss) <= goal.margin * abs(added_weight)


@inlined
def _rounder_ranges(
    histogram: Array, listed: int, roundness: Array, goal: Goal, max_rows: float, values: Sums, start: int, stop: int
) -> tuple[int, int, float]:
    """The best condition takes `values` and the ranges from `start` to `stop`. Move its cut within noise.

    Returns the start, stop and score of the best of the roundest cuts on the same side.
    """
    width = len(roundness)
    is_above = start > listed
    best_sums = values
    for code in range(start, stop):
        best_sums = _plus(best_sums, histogram, code)
    best_score = _score(best_sums, goal, max_rows)
    best_roundness = min(roundness[start - 1 if is_above else stop - 1], ROUND)

    chosen = (start, stop, best_score)
    chosen_roundness = best_roundness
    sums = values
    for step in range(width - listed - 1):
        code = width - 1 - step if is_above else listed + step
        sums = _plus(sums, histogram, code)
        own_roundness = min(roundness[code - 1 if is_above else code], ROUND)
        if own_roundness <= best_roundness or own_roundness < chosen_roundness:
            continue
        score = _score(sums, goal, max_rows)
        is_better = own_roundness > chosen_roundness or score > chosen[2]
        if is_better and _is_within_noise(score, best_score, sums[WEIGHT] - best_sums[WEIGHT], goal):
            chosen = (code, width, score) if is_above else (listed, code + 1, score)
            chosen_roundness = own_roundness
    return chosen


@hot
def best_condition(
    histogram: Array, listed: int, monotone: int, roundness: Array, goal: Goal, order: Array, risks: Array, taken: Array
) -> float:
    """Set the mask `taken` [code] to the best condition on one column, and return its score.

    A condition takes the riskiest few unordered values, or any one of them, and the ranges above or below a cut, or
    none. `roundness` [code] is that of the cut above a range. `order` and `risks` are scratch.
    """
    width = len(taken)
    all_rows = 0
    for code in range(width):
        all_rows += histogram[code, ROWS]
    max_rows = min(goal.max_rows, all_rows - 1)  # a condition that takes every row says nothing
    rare = (0.0, 0.0, 0.0, 0.0)
    if goal.takes_rare:
        rare = _plus(rare, histogram, RARE_CODE)
    count = _sort_riskiest_first(histogram, listed, goal.min_value_rows, order, risks)

    best_score = best_merit = NO_CONDITION
    best = (0, 0, 0, 0)  # start and stop in `order`, then start and stop among the codes of ranges
    values = best_values = rare
    for stop in range(count + 1):
        if stop > 0:
            values = _plus(values, histogram, order[stop - 1])
            for start, sums in ((0, values), (stop - 1, _plus(rare, histogram, order[stop - 1]))):
                score = _score(sums, goal, max_rows)
                merit = score + abs(score) * _NO_CUT_BONUS
                if score > NO_CONDITION and merit > best_merit:
                    best_score = score
                    best_merit = merit
                    best = (start, stop, 0, 0)
        for side in (1, -1):  # the ranges above a cut, then those below one
            if side == -monotone:
                continue
            sums = values
            for step in range(width - listed):
                code = width - 1 - step if side == 1 else listed + step
                sums = _plus(sums, histogram, code)
                score = _score(sums, goal, max_rows)
                if score == NO_CONDITION:
                    continue
                takes_all_ranges = step == width - listed - 1
                merit = score + abs(score) * _NO_CUT_BONUS * takes_all_ranges
                if merit > best_merit:
                    best_score = score
                    best_merit = merit
                    best = (0, stop, code, width) if side == 1 else (0, stop, listed, code + 1)
                    best_values = values

    has_cut = 0 < best[3] - best[2] < width - listed
    if has_cut and goal.margin > 0:
        start, stop, best_score = _rounder_ranges(
            histogram, listed, roundness, goal, max_rows, best_values, best[2], best[3]
        )
        best = (best[0], best[1], start, stop)

    for code in range(width):
        taken[code] = best[2] <= code < best[3]
    for place in range(best[0], best[1]):
        taken[order[place]] = True
    taken[RARE_CODE] = goal.takes_rare
    return best_score


@hot
def best_conditions(
    histograms: Array,
    columns: Array,
    widths: Array,
    listed: Array,
    monotone: Array,
    roundness: Array,
    goal: Goal,
    order: Array,
    risks: Array,
    taken: Array,
    scores: Array,
) -> None:
    """Set taken[j] and scores[j] to the best condition on columns[j], whose histogram is histograms[j]."""
    for j in range(len(columns)):
        column = columns[j]
        own_taken = taken[j, : widths[column]]
        own_roundness = roundness[column, : widths[column]]
        scores[j] = best_condition(
            histograms[j], listed[column], monotone[column], own_roundness, goal, order, risks, own_taken
        )


@hot
def keep_rows(rows: Array, codes: Array, taken: Array, out: Array) -> int:
    """Write the `rows` whose code in one column is in the mask `taken` to `out`, and return how many there are."""
    count = np.uint64(0)
    for row in rows:
        # Always writing, and advancing or not, avoids a jump that the processor cannot predict.
        out[count] = row
        count += np.uint64(taken[codes[np.uint32(row)]])
    return int(count)
