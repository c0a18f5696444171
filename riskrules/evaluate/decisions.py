"""What a model's decisions do, and the whole trade-off behind them."""

import numpy as np
import polars as pl

from riskrules.config.schema import ProfitSettings
from riskrules.core.metrics import ratio
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import keyed_frame
from riskrules.model.decisions import DECISIONS

_MAX_CUTOFFS = 40


def outcomes_by_decision(evaluation: Evaluation, profit: ProfitSettings | None) -> pl.DataFrame:
    """A row for each sample and each decision that any loan got."""
    decision_of_cell = evaluation.cube.key("decision")
    decisions = [decision for decision in DECISIONS if decision in decision_of_cell]
    frames = []
    for sample in evaluation.samples:
        cube = evaluation.cube.only(sample)
        counts = cube.where(cube.key("decision") == decision for decision in decisions)
        figures = _volumes(counts, whole=cube.cells.total, profit=profit)
        frames.append(keyed_frame({"sample": [SAMPLES[sample]] * len(decisions), "decision": decisions, **figures}))
    return pl.concat(frames)


def trade_off(evaluation: Evaluation, sample: int, profit: ProfitSettings | None) -> pl.DataFrame:
    """Each row approves all loans up to one PD. `chosen` marks the row that the model's decisions equal."""
    levels = evaluation.pd_levels
    spread_evenly = np.linspace(0, len(levels) - 1, _MAX_CUTOFFS).round().astype(int)
    cutoffs = levels[np.unique(spread_evenly)]
    approves = levels <= cutoffs[:, np.newaxis]  # [cut-off, level]

    counts = evaluation.by_pd(sample)
    return keyed_frame(
        {
            "sample": [SAMPLES[sample]] * len(cutoffs),
            "up_to_pd": cutoffs,
            "train_mean_pd": evaluation.by_pd(TRAIN).merged(approves).mean_pd,
            **_volumes(counts.merged(approves), whole=counts.total, profit=profit),
            "chosen": [_is_the_cutoff(evaluation, cutoff) for cutoff in cutoffs],
        }
    )


def _is_the_cutoff(evaluation: Evaluation, cutoff: float) -> bool:
    cube = evaluation.cube
    return evaluation.model.has_decisions and np.array_equal(cube.key("pd") <= cutoff, evaluation.is_approved(cube))


def _volumes(counts: Counts, *, whole: Counts, profit: ProfitSettings | None) -> dict[str, Array]:
    figures = {"share": ratio(counts.weight, whole.weight), **counts.rates()}
    if counts.exposure is not None and whole.exposure is not None:
        figures |= {"exposure_share": ratio(counts.exposure, whole.exposure), **counts.amount_rate()}
    if profit:
        figures["profit"] = _profit(counts, profit)
    return figures


def _profit(counts: Counts, settings: ProfitSettings) -> Array:
    if counts.exposure is not None and counts.bad_exposure is not None:
        lent = counts.exposure
        defaulted = counts.bad_exposure
    else:
        lent = counts.weight * (settings.exposure or 1)
        defaulted = counts.weighted_outcome * (settings.exposure or 1)
    return settings.margin * (lent - defaulted) - settings.loss_given_default * defaulted
