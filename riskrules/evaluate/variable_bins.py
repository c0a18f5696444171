"""Each input against the outcome, on the training rows: its bins, its IV and its direction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
from scipy.special import chdtri

from riskrules.core.metrics import ratio, rising_fit
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.findings import level_of
from riskrules.evaluate.fit_result import BinnedLoans
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import ColumnBins
from riskrules.learn.binning.distributions import distributions
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.scorecard.fitting import column_grouper, in_card_bins
from riskrules.learn.target_statistics import TargetStatistics, plain_statistics
from riskrules.learn.tree.criteria import SUM_OF_SQUARES
from riskrules.learn.tree.histograms import root_histograms
from riskrules.model.condition import Condition
from riskrules.model.scorecard import Scorecard

_TREND_RANGES = 10
_FEWEST_ROWS_AT_AN_END = 30
# Of the spread between the ranges. On very many rows, any wobble against the trend is beyond chance.
_NEGLIGIBLE_WOBBLE = 0.1


@dataclass(frozen=True, kw_only=True)
class InputOutcomes:
    conditions: list[Condition]  # of the bins that hold loans
    figures: dict[str, Array]  # by key, [bin]
    iv: float | None  # of a good-or-bad outcome
    direction: str | None  # rising, falling or neither, where both the input and the outcome have an order


@dataclass(frozen=True, kw_only=True)
class _Binning:
    conditions: Sequence[Condition]
    woe: Array | None = None  # [bin]
    iv: float | None = None


def input_outcomes(fit: BinnedLoans, card: Scorecard | None) -> dict[str, InputOutcomes]:
    """By the input's name."""
    fit = _in_card_bins(fit)
    statistics = plain_statistics(fit.training)
    by_code = _counts_by_code(fit, statistics)
    target = fit.training.target
    binnings = _card_binnings(fit, card) if target.kind == "default" else _even_binnings(fit)
    found = {}
    for position, (binned, binning) in enumerate(zip(fit.training.bins.binned, binnings, strict=True)):
        members = np.array([binned.codes_in(condition) for condition in binning.conditions])
        own = by_code.mapped(itemgetter((position, slice(binned.width))))
        counts = own.merged(members)
        figures = {"share": counts.weight / counts.weight.sum(), **counts.outcomes(target.kind)}
        if target.kind == "amount":
            centre = np.where(_too_few_for_a_mean(counts.n), np.nan, statistics.centre)
            figures |= {key: figures[key] + centre for key in ("mean", "low", "high")}
        if target.kind == "class":
            weights = members @ statistics.class_weights(fit.histograms[position, : binned.width])
            figures |= {f"share_{name}": ratio(weights[:, i], counts.weight) for i, name in enumerate(target.classes)}
        if binning.woe is not None:
            figures["woe"] = binning.woe
        filled = np.flatnonzero(counts.n).tolist()
        found[binned.column.name] = InputOutcomes(
            conditions=[binning.conditions[index] for index in filled],
            figures={key: values[filled] for key, values in figures.items()},
            iv=binning.iv,
            direction=_direction(fit, binned, own) if binned.has_ranges and target.kind != "class" else None,
        )
    return found


def _too_few_for_a_mean(rows: Array) -> Array:
    """The mean of a few loans would give their amounts away. So would the other means, unless enough are hidden."""
    is_hidden = rows < RARE_ROWS
    if 0 < rows[is_hidden].sum() < RARE_ROWS:
        is_hidden[np.where(is_hidden, np.inf, rows).argmin()] = True
    return is_hidden


def _in_card_bins(fit: BinnedLoans) -> BinnedLoans:
    config = fit.config
    if not config.scorecard.enabled:
        # Bins for a card that is switched off have not been checked, and must not stop the run.
        config = config.model_copy(update={"scorecard": config.scorecard.model_copy(update={"bins": {}})})
    training, histograms = in_card_bins(fit.training, fit.histograms, config)
    return replace(fit, loans=replace(fit.loans, config=config), training=training, histograms=histograms)


def _card_binnings(fit: BinnedLoans, card: Scorecard | None) -> list[_Binning]:
    """A column has the bins that it has on the card, or else those in which it is offered to one."""
    group = column_grouper(fit.training, fit.histograms, plain_statistics(fit.training), fit.config)
    on_card = {item.column: item for item in card.characteristics} if card else {}
    binnings = []
    for position, binned in enumerate(fit.training.bins.binned):
        if item := on_card.get(binned.column.name):
            woe = np.array([own.woe for own in item.bins])
            binnings.append(_Binning(conditions=[own.condition for own in item.bins], woe=woe, iv=item.iv))
            continue
        grouping = group(position, None)
        group_of_code = grouping.group_of_code
        conditions = [binned.condition(group_of_code == index) for index in range(len(grouping.groups))]
        binnings.append(_Binning(conditions=conditions, woe=grouping.woe, iv=grouping.iv))
    return binnings


def _even_binnings(fit: BinnedLoans) -> list[_Binning]:
    """The bins in which drift is measured, with the blanks last as on a card."""
    bins = fit.training.bins
    references = distributions(bins, fit.histograms, list(bins.column.values()))
    return [_Binning(conditions=sorted(own.bins, key=_place)) for own in references]


def _place(condition: Condition) -> tuple[bool, bool]:
    return condition.missing, not (condition.is_bounded or condition.listed)


def _counts_by_code(fit: BinnedLoans, statistics: TargetStatistics) -> Counts:
    """Each sum is [column, code]. An amount counts from `statistics.centre`."""
    training = fit.training

    def histograms_with(weight_of: Callable[[BinnedRows], Array]) -> Array:
        if training.max_weight is None:
            return fit.histograms
        blocks = training.blocks.map(lambda block: replace(block, weight=weight_of(block)))
        return root_histograms(replace(training, blocks=blocks), statistics)

    def outcome_sums(histograms: Array) -> Array:
        return (histograms * statistics.measure.outcome_units).sum(axis=-1)

    unweighted = histograms_with(lambda block: np.ones(len(block.y)))
    squared = histograms_with(lambda block: block.weights**2)
    outcome_squares = outcome_sums(fit.histograms)
    if statistics.uses_means:
        outcome_squares = fit.histograms[..., SUM_OF_SQUARES] * statistics.units[SUM_OF_SQUARES]
    return Counts(
        rows=statistics.rows(fit.histograms),
        outcome=outcome_sums(unweighted),
        weight=statistics.weight(fit.histograms),
        weighted_outcome=outcome_sums(fit.histograms),
        weighted_outcome_square=outcome_squares,
        square_weight=statistics.weight(squared),
        square_weighted_outcome=outcome_sums(squared),
    )


def _direction(fit: BinnedLoans, binned: ColumnBins, by_code: Counts) -> str:
    """Judged on even ranges, since bins that were merged by their outcomes show a trend even in noise."""
    fine = by_code[np.arange(binned.listed, binned.width)]
    edges = np.array(binned.coarse_edges(fine.rows, _TREND_RANGES), int)
    below = np.cumsum(fine.rows)[edges]
    edges = edges[np.minimum(below, fine.rows.sum() - below) >= _FEWEST_ROWS_AT_AN_END]
    if not len(edges):
        return "neither"
    ranges = fine.mapped(lambda sums: np.add.reduceat(sums, [0, *(edges + 1)]))
    total = ranges.total
    variance = (total.weighted_outcome_square / total.weight - total.rate**2).item()
    if variance <= 0:
        return "neither"

    # How many independent, unweighted loans would tell as much.
    evidence = ranges.effective_n
    if fit.training.target.kind == "default":
        evidence = ranges.weight / by_code.weight.sum() * fit.training.rows * fit.training.evidence_per_row
    precision = evidence / fit.training.rows_per_customer / variance
    return trend_of(ranges.rate, precision, level=level_of(fit.limits))


def trend_of(means: Array, precision: Array, *, level: float) -> str:
    """Rising or falling if means in order, each with 1 ÷ its variance, have a trend and do not clearly turn."""
    deviations = means - np.average(means, weights=precision)
    ranks = np.cumsum(precision) - precision / 2 - precision.sum() / 2
    # Cochran and Armitage's test, on mid-ranks.
    z = np.sum(precision * ranks * deviations) / np.sqrt(np.sum(precision * ranks**2))
    if z**2 <= chdtri(1, level):
        return "neither"
    monotone = np.sign(z) * rising_fit(np.sign(z) * deviations, weights=precision)
    wobble = np.sum(precision * (deviations - monotone) ** 2)
    spread = np.sum(precision * deviations**2)
    if wobble > max(chdtri(len(means) - 1, level), _NEGLIGIBLE_WOBBLE * spread):
        return "neither"
    return "rising" if z > 0 else "falling"
