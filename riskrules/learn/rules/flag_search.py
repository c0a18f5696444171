"""Flags: short rules that overlap, each of which costs whole points."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from riskrules.config.model_settings import FlagsSettings
from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.rules.additive import AdditiveFit
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.binned_rules import BinnedRule, FoundFlags
from riskrules.learn.rules.calibration import calibrating_points
from riskrules.learn.rules.grid import GridRule
from riskrules.learn.rules.guided_search import guided_search, hasty_search
from riskrules.learn.rules.lesson import lesson_of
from riskrules.learn.rules.sample import outcomes_of, sorted_sample
from riskrules.learn.rules.stepwise import Limits, Stepwise
from riskrules.learn.training import Training
from riskrules.model.scaling import Scaling

MIN_SHARE = 0.01  # of the training rows, in each flag
MAX_OVERLAP = 0.8  # of two flags: the rows with both ÷ the rows with either


def find_flags(training: Training, settings: FlagsSettings, scaling: Scaling) -> FoundFlags:
    """As many flags as help, within the settings; none on noise."""
    return _find(training, settings, scaling, is_hasty=False)


def refind_flags(training: Training, settings: FlagsSettings, scaling: Scaling, *, count: int) -> FoundFlags:
    """A much quicker search for up to `count` flags, to see how far other rows would change them."""
    return _find(training, settings.model_copy(update={"max_rules": count}), scaling, is_hasty=True)


def _find(training: Training, settings: FlagsSettings, scaling: Scaling, *, is_hasty: bool) -> FoundFlags:
    block = sorted_sample(training)
    outcomes = outcomes_of(block)
    rows = len(block.y)
    costs: dict[BinnedRule, int] = {}
    if outcomes.has_both and settings.max_rules:
        lesson = lesson_of(training, block, outcomes, is_hasty=is_hasty)
        limits = _limits(settings, rows=rows, training_rows=training.rows)
        found = (hasty_search if is_hasty else guided_search)(lesson, limits)
        fit = _without_free_flags(found.search, found.fit, scaling)
        for index in fit.strongest_first():
            costs[lesson.grid.binned_rule(fit.rules[index])] = round(scaling.factor * fit.coefficients[1 + index])
    if costs and rows < training.rows:
        counts = training.blocks.reduce(partial(_row_counts, rules=list(costs)), add)
        costs = {
            rule: costs[rule] for rule, count in zip(costs, counts, strict=True) if count >= MIN_SHARE * training.rows
        }
    base = calibrating_points(training, partial(_scores_from_zero, costs=costs), scaling)
    return FoundFlags(rules=tuple(costs), costs=tuple(costs.values()), base=base, searched_rows=rows)


def _limits(settings: FlagsSettings, *, rows: int, training_rows: int) -> Limits:
    def admits(beam: Beam, rule: GridRule, others: Sequence[GridRule]) -> bool:
        return beam.largest_overlap(rule, others, among=rows) <= MAX_OVERLAP

    # A sample can flatter a flag's share, so there it must be three standard errors over the least.
    least = MIN_SHARE * rows
    margin = 3 * math.sqrt(least * (1 - rows / training_rows))
    return Limits(
        max_rules=settings.max_rules,
        max_conditions=settings.max_conditions,
        min_rows=max(math.ceil(least + margin), min(RARE_ROWS, rows // 4), 1),
        admits=admits,
    )


def _without_free_flags(search: Stepwise, fit: AdditiveFit, scaling: Scaling) -> AdditiveFit:
    """Drop the flags that would cost no whole point, the cheapest first."""
    while fit.rules and round(scaling.factor * fit.coefficients[1:].min()) < 1:
        fit = search.without(fit, int(fit.coefficients[1:].argmin()))
    return fit


def _row_counts(block: BinnedRows, *, rules: Sequence[BinnedRule]) -> Array:
    return np.array([np.count_nonzero(rule.holds(block)) for rule in rules])


def _scores_from_zero(block: BinnedRows, *, costs: Mapping[BinnedRule, int]) -> Array:
    scores = np.zeros(len(block.y), int)
    for rule, cost in costs.items():
        scores -= cost * rule.holds(block)
    return scores
