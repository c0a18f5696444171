"""The outcome as sums of integers. Integer sums are exact, so no order of adding can change a model.

A group of rows is described by its `stats`: an int64 for each channel. Channel 0 counts the rows, and
`learn.tree.criteria` says what the others hold. Each channel counts in steps, whose real size is its unit.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.training import Training
from riskrules.learn.tree.criteria import (
    ABSOLUTE_ERROR,
    CRITERIA,
    NEWTON,
    ROWS,
    SQUARED_ERROR,
    SUM_OF_SQUARES,
    WEIGHT,
    Measure,
    costs,
    mean_measure,
)

_AMOUNT_GROUPS = 63
_MAX_EXACT_AMOUNTS = 5000
_TOLERANCE = 1e-12


class RowChannels(NamedTuple):
    """What each row adds to its group's stats: table[lines[row]]. Without weights, a class shares one line."""

    lines: Array  # [row], int32
    table: Array  # [line, channel], int64


def step_for(largest_sum: float) -> float:
    """The finest power of two in which sums up to this size still fit an int64."""
    return 2.0 ** (math.ceil(math.log2(max(largest_sum, 1e-290))) - 61)


def fixed_point_channels(units: Array, *values: Array) -> RowChannels:
    """A line for each row. `values` holds the real numbers of channel 1, channel 2 and so on, each [row]."""
    table = np.zeros((len(values[0]), len(units)), np.int64)
    table[:, ROWS] = round(1 / units[ROWS])
    for channel, real in enumerate(values, start=1):
        table[:, channel] = np.rint(real / units[channel])
    return RowChannels(lines=np.arange(len(table), dtype=np.int32), table=table)


@dataclass(frozen=True, kw_only=True)
class TargetStatistics:
    """Turns outcomes into channels, and reads their sums. `stats` is [..., channel] unless a method says otherwise."""

    measure: Measure
    units: Array  # [channel]: the real size of one integer step
    centre: float = 0.0  # squared error: subtracted from the amounts
    group_limits: Array | None = None  # absolute error: the largest amount of each group

    @property
    def channel_count(self) -> int:
        return len(self.units)

    @property
    def one_row(self) -> int:
        """The steps that one row adds to channel 0: 1, unless rows can be cut into fractions."""
        return round(1 / self.units[ROWS])

    @property
    def uses_means(self) -> bool:
        return self.measure.criterion == SQUARED_ERROR

    @property
    def uses_medians(self) -> bool:
        return self.measure.criterion == ABSOLUTE_ERROR

    @property
    def predicts_amounts(self) -> bool:
        return self.uses_means or self.uses_medians

    @property
    def group_amounts(self) -> Array:
        """Absolute error: the amount that each group stands for."""
        return self.measure.values[1 : 1 + self.measure.classes]

    def channels(self, block: BinnedRows) -> RowChannels:
        if self.uses_means:
            weight = block.weights
            y = block.y - self.centre
            return fixed_point_channels(self.units, weight, weight * y, weight * y * y)
        classes = block.y if self.group_limits is None else np.searchsorted(self.group_limits, block.y)
        classes = classes.astype(np.int32)
        if block.weight is None:
            every_class = np.arange(self.measure.classes)
            return RowChannels(lines=classes, table=self._class_table(every_class, weight=1.0))
        return RowChannels(
            lines=np.arange(len(classes), dtype=np.int32), table=self._class_table(classes, weight=block.weight)
        )

    def _class_table(self, classes: Array, weight: Array | float) -> Array:
        """[line, channel]: each line is one row, with its weight in the channel of its class."""
        table = np.zeros((len(classes), self.channel_count), np.int64)
        table[:, ROWS] = self.one_row
        table[np.arange(len(classes)), 1 + classes] = np.rint(weight / self.units[1])
        return table

    def rows(self, stats: Array) -> Array:
        return stats[..., ROWS] * self.units[ROWS]

    def weight(self, stats: Array) -> Array:
        return (stats * self.measure.weight_units).sum(axis=-1)

    def rate(self, stats: Array) -> Array:
        """The default rate, or the mean less `centre`."""
        weight = self.weight(stats)
        return (stats * self.measure.outcome_units).sum(axis=-1) / np.where(weight > 0, weight, 1)

    def class_weights(self, stats: Array) -> Array:
        """[..., class]: the real weights."""
        return (stats * self.units)[..., 1 : 1 + self.measure.classes]

    def criterion_class_weights(self, stats: Array) -> Array:
        """[..., class]: the weights that the criterion sees, which tree.class_weight may have balanced."""
        return (stats * self.measure.criterion_units)[..., 1 : 1 + self.measure.classes]

    def criterion_weight(self, stats: Array) -> Array:
        """The total weight that the criterion sees."""
        if self.measure.criterion in (SQUARED_ERROR, NEWTON):
            return stats[..., WEIGHT] * self.measure.criterion_units[WEIGHT]
        return self.criterion_class_weights(stats).sum(axis=-1)

    def impurity(self, stats: Array) -> Array:
        """Weight times impurity, for `stats` of shape [node, channel]."""
        cost = costs(self.measure, np.ascontiguousarray(stats))
        if self.uses_means:
            return cost + stats[:, SUM_OF_SQUARES] * self.units[SUM_OF_SQUARES]
        return cost

    def pooled_impurity(self, stats: Array) -> float:
        """The impurity of the nodes in `stats`, [node, channel], taken as one."""
        return self.impurity(stats.sum(axis=0, keepdims=True))[0]

    def tolerance(self, stats: Array) -> Array:
        """For `stats` of shape [node, channel]: at each node, gains that differ by less than this are equal."""
        if self.uses_means:
            return _TOLERANCE * stats[:, SUM_OF_SQUARES] * self.units[SUM_OF_SQUARES]
        spread = np.ptp(self.group_amounts) if self.uses_medians else 1
        return _TOLERANCE * self.criterion_weight(stats) * spread

    def default_branch(self, stats: Array) -> int:
        """Of sibling nodes, [branch, channel], the one that unseen values follow: the riskier, or else the larger."""
        rates = np.zeros(len(stats)) if self.measure.default_is_larger else self.rate(stats)
        return max(range(len(stats)), key=lambda branch: (rates[branch], stats[branch, ROWS], branch))


def target_statistics_for(
    training: Training, criterion: str, *, balanced: bool = False, exact: bool = False
) -> TargetStatistics:
    """The channels that a criterion needs, in steps as fine as the training rows allow.

    `balanced` gives each class the same total weight in the criterion. `exact` keeps every distinct amount apart
    under absolute error.
    """
    largest_weight = training.rows * (training.max_weight or 1)
    weight_step = 1.0 if training.max_weight is None else step_for(largest_weight)
    if criterion == "squared_error":
        low, high = training.y_range
        reach = high / 2 - low / 2  # halved first, so that nothing overflows
        units = np.array([1.0, weight_step, step_for(largest_weight * reach), step_for(largest_weight * reach**2)])
        return TargetStatistics(measure=mean_measure(SQUARED_ERROR, units), units=units, centre=low / 2 + high / 2)
    outcome = _class_statistics(training, criterion, weight_step=weight_step, exact=exact)
    return _balanced(outcome, training) if balanced else outcome


def _class_statistics(training: Training, criterion: str, *, weight_step: float, exact: bool) -> TargetStatistics:
    """A channel for each class, or for each group of amounts."""
    is_default = training.target.kind == "default"
    group_limits = None
    if criterion == "absolute_error":
        group_limits, class_values = _amount_groups(training.block.y, exact)
    else:
        class_values = np.arange(2 if is_default else len(training.target.classes), dtype=float)
    classes = len(class_values)
    # The row count comes first, and kernels add four channels at a time.
    padding = (1, -(classes + 1) % 4)
    weight_units = np.pad(np.full(classes, weight_step), padding)
    values = np.pad(class_values, padding)
    units = weight_units.copy()
    units[ROWS] = 1.0
    measure = Measure(
        criterion=CRITERIA[criterion],
        classes=classes,
        criterion_units=units,
        weight_units=weight_units,
        outcome_units=weight_units * values,
        values=values,
        default_is_larger=not is_default,
    )
    return TargetStatistics(measure=measure, units=units, group_limits=group_limits)


def _balanced(outcome: TargetStatistics, training: Training) -> TargetStatistics:
    def block_stats(block: BinnedRows) -> Array:
        lines, table = outcome.channels(block)
        return np.bincount(lines, minlength=len(table)) @ table

    weights = outcome.class_weights(training.blocks.reduce(block_stats, add))
    factors = np.ones(outcome.channel_count)
    class_channels = slice(1, 1 + len(weights))  # channel 0 counts rows
    factors[class_channels] = weights.sum() / len(weights) / np.where(weights > 0, weights, 1)
    return replace(outcome, measure=outcome.measure._replace(criterion_units=outcome.units * factors))


def _amount_groups(y: Array, exact: bool) -> tuple[Array, Array]:
    """Each group's largest amount, and its mean. Sums cannot give a median, but counts of grouped amounts can."""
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
    last_of_group = np.arange(1, _AMOUNT_GROUPS + 1) * len(y) // _AMOUNT_GROUPS - 1
    limits = np.unique(ordered[last_of_group])
    groups = np.split(ordered, np.searchsorted(ordered, limits[:-1], side="right"))
    return limits, np.array([group.mean() for group in groups])


def plain_statistics(training: Training) -> TargetStatistics:
    """Counts and sums of the outcome, whatever steers the tree's splits."""
    return target_statistics_for(training, "squared_error" if training.target.kind == "amount" else "entropy")
