"""What a group of rows costs under each criterion. A split's gain is the fall in cost.

Statistics are int64 sums in lanes. Lane 0 counts rows. The others hold the weight of each class
(entropy, gini), of each amount (absolute error), the sums of w, wy and wy² (squared error), or the
hessian and the gradient (boosting).
"""

import math
from typing import NamedTuple

import numpy as np

from riskrules.learn.compiled import hot, kernel

Array = np.ndarray

ENTROPY, GINI, SQUARED_ERROR, ABSOLUTE_ERROR, NEWTON = range(5)
CRITERIA = {"entropy": ENTROPY, "gini": GINI, "squared_error": SQUARED_ERROR, "absolute_error": ABSOLUTE_ERROR}
RIDGE = 1.0  # boosting's L2 penalty on leaf values


class Measure(NamedTuple):
    criterion: int
    classes: int  # the lanes after the first that the criterion reads
    steer: Array  # per lane: what one integer step weighs in the criterion
    mass: Array  # the lanes' share in a group's real weight
    risk: Array  # and in its weight times its rate or mean
    points: Array  # absolute error: the amount that each lane stands for
    by_size: bool  # unseen values follow the larger branch, not the riskier


@hot
def pair_cost(criterion: int, a: float, b: float) -> float:
    """The cost from two lanes, which is all that the busiest criteria need."""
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
    """Squared error leaves out the sum of wy², which no split changes."""
    steer, channels = measure.steer, range(1, measure.classes + 1)
    if measure.classes == 2 and measure.criterion != ABSOLUTE_ERROR:
        return pair_cost(measure.criterion, stats[1] * steer[1], stats[2] * steer[2])
    total, result = 0.0, 0.0
    for channel in channels:
        total += stats[channel] * steer[channel]
    if measure.criterion == ABSOLUTE_ERROR:
        below = 0.0
        for channel in range(1, measure.classes):
            below += stats[channel] * steer[channel]
            result += min(below, total - below) * (measure.points[channel + 1] - measure.points[channel])
        return result
    for channel in channels:
        weight = stats[channel] * steer[channel]
        if weight > 0:
            result += weight * (1 - weight / total if measure.criterion == GINI else math.log2(total / weight))
    return result


@hot
def weigh(channels: Array, stats: Array) -> float:
    total = 0.0
    for channel in range(len(channels)):
        total += channels[channel] * stats[channel]
    return total


@hot
def rate(measure: Measure, stats: Array) -> float:
    mass = weigh(measure.mass, stats)
    return weigh(measure.risk, stats) / mass if mass > 0 else 0.0


@kernel
def costs(measure: Measure, stats: Array) -> Array:
    result = np.empty(len(stats))
    for node in range(len(stats)):
        result[node] = cost(measure, stats[node])
    return result
