"""Flags: short rules that overlap, each of which costs whole points."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq

from riskrules.config.model_settings import FlagsSettings
from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.rules.additive import AdditiveFit
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.binned_rules import BinnedRule, FoundFlags
from riskrules.learn.rules.grid import GridRule
from riskrules.learn.rules.guided_search import guided_search, hasty_search
from riskrules.learn.rules.lesson import lesson_of
from riskrules.learn.rules.sample import outcomes_of, sorted_sample
from riskrules.learn.rules.stepwise import Limits, Stepwise
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.training import Training
from riskrules.learn.tree.kernels import sum_by_leaf
from riskrules.model.scaling import Scaling, logistic

MIN_SHARE = 0.01  # of the training rows, in each flag
MAX_OVERLAP = 0.8  # of two flags: the rows with both ÷ the rows with either


def find_flags(training: Training, settings: FlagsSettings, scaling: Scaling) -> FoundFlags:
    """As many flags as help, within the settings; none on noise."""
    return _find(training, settings, scaling, is_hasty=False)


def refind_flags(training: Training, settings: FlagsSettings, scaling: Scaling, *, count: int) -> FoundFlags:
    """A much quicker search for `count` flags, to see how far other rows would change them."""
    return _find(training, settings.model_copy(update={"max_rules": count}), scaling, is_hasty=True)


def _find(training: Training, settings: FlagsSettings, scaling: Scaling, *, is_hasty: bool) -> FoundFlags:
    block = sorted_sample(training)
    outcomes = outcomes_of(block)
    rows = len(block.y)
    rules: list[BinnedRule] = []
    costs: list[int] = []
    if outcomes.has_both and settings.max_rules:
        lesson = lesson_of(training, block, outcomes, with_synthetic=not is_hasty, is_hasty=is_hasty)
        limits = _limits(settings, rows=rows, training_rows=training.rows)
        search, fit = (hasty_search if is_hasty else guided_search)(lesson, limits)
        fit = _without_free_flags(search, fit, scaling)
        for index in fit.strongest_first():
            rules.append(lesson.grid.binned_rule(fit.rules[index]))
            costs.append(round(scaling.factor * fit.coefficients[1 + index]))
    return _calibrated(training, rules, costs, scaling, searched_rows=rows)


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


def _calibrated(
    training: Training, rules: Sequence[BinnedRule], costs: Sequence[int], scaling: Scaling, *, searched_rows: int
) -> FoundFlags:
    """The flags that hold their share of all training rows, with the base at which those rows' PDs add up."""
    statistics = plain_statistics(training)

    def count(block: BinnedRows) -> tuple[Array, dict[int, Array]]:
        """Each flag's rows, and the stats of the rows that lose each number of points."""
        hits = np.zeros(len(rules), int)
        lost = np.zeros(len(block.y), int)
        for index, rule in enumerate(rules):
            holds = rule.holds(block.codes)
            hits[index] = np.count_nonzero(holds)
            lost += costs[index] * holds
        losses, position = np.unique(lost, return_inverse=True)
        stats = np.zeros((len(losses), statistics.channel_count), np.int64)
        rows = np.arange(len(lost), dtype=np.int32)
        sum_by_leaf(position.astype(np.int32), rows, statistics.channels(block), stats)
        return hits, dict(zip(losses.tolist(), stats, strict=True))

    hits, stats_by_loss = training.blocks.reduce(count, add)
    kept = np.flatnonzero(hits >= round(MIN_SHARE * training.rows, 9)).tolist()
    if len(kept) < len(rules):
        kept_rules = [rules[index] for index in kept]
        return _calibrated(training, kept_rules, [costs[index] for index in kept], scaling, searched_rows=searched_rows)
    losses = sorted(stats_by_loss)
    weights = statistics.class_weights(np.array([stats_by_loss[loss] for loss in losses]))
    base = calibrated_shift(-np.array(losses), weights, scaling)
    return FoundFlags(rules=tuple(rules), costs=tuple(costs), base=base, searched_rows=searched_rows)


def calibrated_shift(scores: Array, weights: Array, scaling: Scaling) -> int:
    """The points to add to all scores, such that the PDs add up to the defaults. `weights` is [score, (good, bad)]."""
    volumes = weights.sum(axis=1)
    rate = np.clip(weights[:, 1].sum() / volumes.sum(), 1e-9, 1 - 1e-9)
    log_odds = (scaling.offset - scores) / scaling.factor

    def excess(shift: float) -> float:
        return float(np.average(logistic(log_odds - shift), weights=volumes) - rate)

    return round(scaling.factor * brentq(excess, log_odds.min() - 25, log_odds.max() + 25))
