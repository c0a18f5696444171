"""What a group of rows costs under each criterion. A split's gain is the fall in cost.

A group's `stats` are int64 sums, one for each channel. Channel 0 counts the rows. With w the weight and y the outcome,
the channels from 1 on hold:

    entropy, gini     the weight of each class
    absolute error    the weight of each group of amounts
    squared error     the sums of w, wy and wy²
    Newton            the sums of the hessian and the negative gradient, for boosting
"""

import math
from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import hot, inlined, kernel

ENTROPY, GINI, SQUARED_ERROR, ABSOLUTE_ERROR, NEWTON = range(5)
CRITERIA = {"entropy": ENTROPY, "gini": GINI, "squared_error": SQUARED_ERROR, "absolute_error": ABSOLUTE_ERROR}
RIDGE = 1.0  # boosting's L2 penalty on leaf values

ROWS = 0
# The other channels of squared error. Newton's hessian is the WEIGHT, and its negative gradient the WEIGHTED_SUM.
WEIGHT = 1
WEIGHTED_SUM = 2
SUM_OF_SQUARES = 3


class Measure(NamedTuple):
    """How kernels read stats. Each array is [channel]."""

    criterion: int
    classes: int  # how many channels after the first the criterion reads; 2 for squared error and Newton
    criterion_units: Array  # what one integer step weighs in the criterion
    weight_units: Array  # what it adds to the group's real weight
    outcome_units: Array  # and to the group's weight times its rate or mean
    values: Array  # the class or amount that the channel stands for
    default_is_larger: bool  # unseen values follow the larger branch, not the riskier


def mean_measure(criterion: int, units: Array) -> Measure:
    """The measure of squared error or Newton, under which a group's rate is its WEIGHTED_SUM over its WEIGHT."""
    one_channel = np.diag(units)
    return Measure(
        criterion=criterion,
        classes=2,
        criterion_units=units,
        weight_units=one_channel[WEIGHT],
        outcome_units=one_channel[WEIGHTED_SUM],
        values=np.zeros(len(units)),
        default_is_larger=criterion == SQUARED_ERROR,
    )


@inlined
def is_pair(measure: Measure) -> bool:
    """Whether `pair_cost` applies."""
    return measure.classes == 2 and measure.criterion != ABSOLUTE_ERROR


@inlined
def pair_cost(criterion: int, a: float, b: float) -> float:
    """The cost from channels 1 and 2 in criterion units, which is all that the most used criteria need."""
    if criterion == NEWTON:
        return -b * b / (a + RIDGE)
    if criterion == SQUARED_ERROR:
        return -b * b / a if a > 0 else 0.0
    if a <= 0 or b <= 0:
        return 0.0
    if criterion == GINI:
        return 2 * a * b / (a + b)
    return (a * math.log((a + b) / a) + b * math.log((a + b) / b)) / math.log(2)


@hot
def cost(measure: Measure, stats: Array) -> float:
    """One group's weight times its impurity. Squared error leaves out the sum of wy², which no split changes."""
    units = measure.criterion_units
    if is_pair(measure):
        # The two channels after the rows: the weights of two classes, or else a weight and a weighted sum.
        return pair_cost(measure.criterion, stats[1] * units[1], stats[2] * units[2])
    total = 0.0
    for channel in range(1, measure.classes + 1):
        total += stats[channel] * units[channel]
    result = 0.0
    if measure.criterion == ABSOLUTE_ERROR:
        # On the way to the median, the lighter side crosses each gap between two amounts.
        below = 0.0
        for channel in range(1, measure.classes):
            below += stats[channel] * units[channel]
            result += min(below, total - below) * (measure.values[channel + 1] - measure.values[channel])
        return result
    for channel in range(1, measure.classes + 1):
        weight = stats[channel] * units[channel]
        if weight > 0:
            impurity = 1 - weight / total if measure.criterion == GINI else math.log2(total / weight)
            result += weight * impurity
    return result


@kernel
def costs(measure: Measure, stats: Array) -> Array:
    """The cost of each group in `stats`, [group, channel]."""
    result = np.empty(len(stats))
    for group in range(len(stats)):
        result[group] = cost(measure, stats[group])
    return result


@inlined
def dot(units: Array, stats: Array) -> float:
    total = 0.0
    for channel in range(len(units)):
        total += units[channel] * stats[channel]
    return total


@inlined
def rate(measure: Measure, stats: Array) -> float:
    """One group's default rate or mean; 0 without weight."""
    weight = dot(measure.weight_units, stats)
    return dot(measure.outcome_units, stats) / weight if weight > 0 else 0.0
