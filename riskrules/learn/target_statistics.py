"""The outcome as integer lanes. Integer sums are exact, so no order of adding can change a model."""

import math
from dataclasses import dataclass, replace

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.training import Training
from riskrules.learn.tree.criteria import ABSOLUTE_ERROR, CRITERIA, NEWTON, SQUARED_ERROR, Measure, costs

_AMOUNT_GROUPS = 63
_MAX_EXACT_AMOUNTS = 5000
_TOLERANCE = 1e-12

# Per row, its line in a table of lanes. Unweighted classes need only a line each.
Lanes = tuple[Array, Array]


def step_for(largest_sum: float) -> float:
    """The finest power of two in which sums up to this size still fit an int64."""
    return 2.0 ** (math.ceil(math.log2(max(largest_sum, 1e-290))) - 61)


def fixed_channels(units: Array, *columns: Array) -> Lanes:
    table = np.zeros((len(columns[0]), len(units)), np.int64)
    table[:, 0] = round(1 / units[0])
    for channel, column in enumerate(columns, 1):
        table[:, channel] = np.rint(column / units[channel])
    return np.arange(len(table), dtype=np.int32), table


@dataclass(frozen=True)
class TargetStatistics:
    measure: Measure
    units: Array  # per lane: the real size of one integer step
    centre: float = 0.0  # subtracted from amounts
    limits: Array | None = None  # absolute error: the largest amount in each lane

    def channels(self, y: Array, weight: Array | None) -> Lanes:
        if self.measure.criterion == SQUARED_ERROR:
            w, y = np.ones(len(y)) if weight is None else weight, y - self.centre
            return fixed_channels(self.units, w, w * y, w * y * y)
        group = (y if self.limits is None else np.searchsorted(self.limits, y)).astype(np.int32)
        lines = np.arange(self.measure.classes if weight is None else len(y), dtype=np.int32)
        table = np.zeros((len(lines), len(self.units)), np.int64)
        table[:, 0] = round(1 / self.units[0])
        table[lines, 1 + (lines if weight is None else group)] = np.rint(
            (1 if weight is None else weight) / self.units[1]
        )
        return group if weight is None else lines, table

    def rows(self, stats: Array) -> Array:
        return stats[..., 0] * self.units[0]

    def weight(self, stats: Array) -> Array:
        return (stats * self.measure.mass).sum(axis=-1)

    def rate(self, stats: Array) -> Array:
        """The default rate, or the mean less `centre`."""
        weight = self.weight(stats)
        return (stats * self.measure.risk).sum(axis=-1) / np.where(weight > 0, weight, 1)

    def class_weights(self, stats: Array, steered: bool = False) -> Array:
        return (stats * (self.measure.steer if steered else self.units))[..., 1 : 1 + self.measure.classes]

    def steered_weight(self, stats: Array) -> Array:
        if self.measure.criterion in (SQUARED_ERROR, NEWTON):
            return stats[..., 1] * self.measure.steer[1]
        return self.class_weights(stats, steered=True).sum(axis=-1)

    def impurity(self, stats: Array) -> Array:
        """Weight times impurity."""
        cost = costs(self.measure, np.ascontiguousarray(stats))
        return cost + stats[:, 3] * self.units[3] if self.measure.criterion == SQUARED_ERROR else cost

    def tolerance(self, stats: Array) -> Array:
        """Gains that differ by less are equal."""
        if self.measure.criterion == SQUARED_ERROR:
            return _TOLERANCE * stats[:, 3] * self.units[3]
        spread = np.ptp(self.measure.points[1 : 1 + self.measure.classes]) if self.limits is not None else 1
        return _TOLERANCE * self.steered_weight(stats) * spread

    def default_branch(self, stats: Array) -> int:
        """Of sibling nodes, the one that unseen values follow: the riskier, or else the larger."""
        rates = np.zeros(len(stats)) if self.measure.by_size else self.rate(stats)
        return max(range(len(stats)), key=lambda branch: (rates[branch], stats[branch, 0], branch))


def target_statistics_for(
    training: Training, criterion: str, balanced: bool = False, exact: bool = False
) -> TargetStatistics:
    heaviest = training.rows * (training.max_weight or 1)
    step = 1.0 if training.max_weight is None else step_for(heaviest)
    if criterion == "squared_error":
        low, high = training.y_range
        reach = high / 2 - low / 2
        units = np.array([1.0, step, step_for(heaviest * reach), step_for(heaviest * reach**2)])
        channel = np.eye(4) * units
        return TargetStatistics(
            Measure(SQUARED_ERROR, 2, units, channel[1], channel[2], np.zeros(4), True), units, low / 2 + high / 2
        )
    limits = None
    if criterion == "absolute_error":
        limits, points = _amount_groups(training.block.y, exact)
    else:
        points = np.arange(2.0 if training.target.kind == "default" else len(training.target.classes))
    used, padding = len(points), (1, -(len(points) + 1) % 4)
    mass, points = np.pad(np.full(used, step), padding), np.pad(points, padding)
    units = np.concatenate([[1.0], mass[1:]])
    measure = Measure(CRITERIA[criterion], used, units, mass, mass * points, points, training.target.kind != "default")
    outcome = TargetStatistics(measure, units, limits=limits)
    if not balanced:
        return outcome

    def totals(channels: Lanes) -> Array:
        return np.bincount(channels[0], minlength=len(channels[1])) @ channels[1]

    weights = outcome.class_weights(training.blocks.reduce(lambda b: totals(outcome.channels(b.y, b.weight)), add))
    balance = np.pad(weights.sum() / used / np.where(weights > 0, weights, 1), padding, constant_values=1)
    return replace(outcome, measure=measure._replace(steer=units * balance))


def _amount_groups(y: Array, exact: bool) -> tuple[Array, Array]:
    """Absolute error needs medians, which sums cannot give; so amounts are grouped, and groups are counted."""
    distinct = np.unique(y)
    if exact and len(distinct) > _MAX_EXACT_AMOUNTS:
        raise SettingError(
            "tree.max_bins",
            f"null with absolute_error takes at most {_MAX_EXACT_AMOUNTS:,} distinct amounts, and there are "
            f"{len(distinct):,}. Use 255.",
        )
    if exact or len(distinct) <= _AMOUNT_GROUPS:
        return distinct, distinct
    ordered = np.sort(y)
    limits = np.unique(ordered[(np.arange(1, _AMOUNT_GROUPS + 1) * len(y)) // _AMOUNT_GROUPS - 1])
    groups = np.split(ordered, np.searchsorted(ordered, limits[:-1], side="right"))
    return limits, np.array([group.mean() for group in groups])


def uses_medians(outcome: TargetStatistics) -> bool:
    return outcome.measure.criterion == ABSOLUTE_ERROR
