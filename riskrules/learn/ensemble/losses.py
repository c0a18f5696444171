"""What boosting minimises, and its gradients as channels for the grower.

Scores are [row]: log odds, or amounts in standard deviations from their mean.
"""

import math

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import hot
from riskrules.learn.target_statistics import TargetStatistics, step_for
from riskrules.learn.tree.criteria import NEWTON, RIDGE, ROWS, WEIGHT, WEIGHTED_SUM, mean_measure
from riskrules.model.scaling import logistic


class LogLoss:
    """For good-or-bad outcomes `y` whose default rate is `mean`."""

    is_log_odds = True
    scale = 1.0  # of a score, in the model's units

    def __init__(self, y: Array, mean: float) -> None:
        self.y = y
        self.first_score = math.log(max(mean, 1e-6) / max(1 - mean, 1e-6))
        self.model_start = self.first_score

    def predict(self, scores: Array, out: Array) -> None:
        logistic(scores, out=out)

    def row_losses(self, residuals: Array) -> Array:
        return -np.log(np.maximum(1 - np.abs(residuals), 1e-15))

    def largest_residual(self, residuals: Array) -> float:
        return 1.0


class SquaredLoss:
    """For amounts `y` with this `mean`. They are standardised, so that their unit does not change the trees."""

    is_log_odds = False
    first_score = 0.0

    def __init__(self, y: Array, mean: float) -> None:
        self.scale = float(y.std()) or 1.0
        self.y = (y - mean) / self.scale
        self.model_start = mean

    def predict(self, scores: Array, out: Array) -> None:
        out[:] = scores

    def row_losses(self, residuals: Array) -> Array:
        return residuals**2

    def largest_residual(self, residuals: Array) -> float:
        return float(np.abs(residuals).max())


def newton_statistics(rows: int, largest_gradient: float) -> TargetStatistics:
    """Channels in steps that fit the sums over this many rows, whose weights must average 1."""
    units = np.zeros(4)  # the last channel is padding
    units[ROWS] = 1.0
    units[WEIGHT] = step_for(rows)
    units[WEIGHTED_SUM] = step_for(rows * largest_gradient)
    return TargetStatistics(measure=mean_measure(NEWTON, units), units=units)


@hot
def fill_gradients(
    predicted: Array, residuals: Array, weight: Array, is_log_odds: bool, units: Array, out: Array
) -> None:
    """Write each row's channels to `out`, [row, channel]."""
    # The units are powers of two, so these are exact.
    steps_per_hessian = 1 / units[WEIGHT]
    steps_per_gradient = 1 / units[WEIGHTED_SUM]
    for row in range(len(out)):
        hessian = weight[row] * predicted[row] * (1 - predicted[row]) if is_log_odds else weight[row]
        out[row, ROWS] = 1
        out[row, WEIGHT] = np.rint(hessian * steps_per_hessian)
        out[row, WEIGHTED_SUM] = np.rint(weight[row] * residuals[row] * steps_per_gradient)


@hot
def add_values(values: Array, leaves: Array, scores: Array) -> None:
    """Add to each row's score the value of its leaf."""
    for row in range(len(scores)):
        scores[row] += values[np.uint32(leaves[row])]


def newton_steps(stats: Array, outcome: TargetStatistics, learning_rate: float) -> Array:
    """[node]: what each node of a tree adds to the score."""
    sums = stats * outcome.units
    return learning_rate * sums[:, WEIGHTED_SUM] / (sums[:, WEIGHT] + RIDGE)
