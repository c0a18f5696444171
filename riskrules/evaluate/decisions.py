"""What a model's decisions do, and the whole trade-off behind them."""

import numpy as np
import polars as pl

from riskrules.config.schema import ProfitSettings
from riskrules.core.metrics import ratio
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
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
        figures["lift"] = ratio(counts.rate, cube.cells.total.rate)
        frames.append(keyed_frame({"sample": [SAMPLES[sample]] * len(decisions), "decision": decisions, **figures}))
    return pl.concat(frames)


def decisions_by_period(evaluation: Evaluation) -> pl.DataFrame:
    """Over all samples: the share of each decision, and how the loans that are not approved did."""
    cube = evaluation.cube.only(evaluation.samples)
    names, period = cube.periods()
    everyone = cube.grouped(period, size=len(names))
    is_stopped = ~evaluation.is_approved(cube)
    stopped = cube.filter(is_stopped).grouped(period[is_stopped], size=len(names))
    return keyed_frame(
        {
            "period": names,
            "rows": everyone.n,
            **decision_rates(cube, period, size=len(names)),
            **stopped.rates(),
            "lift": ratio(stopped.rate, everyone.rate),
        }
    )


def decision_rates(cube: Cube, group: Array, size: int) -> dict[str, Array]:
    """The share of each decision in `size` groups, given the group of each cell."""
    weights = cube.crossed(group, cube.frame["decision"].to_physical().to_numpy(), shape=(size, len(DECISIONS))).weight
    shares = ratio(weights, weights.sum(axis=1, keepdims=True))
    return dict(zip(("approval_rate", "referral_rate", "decline_rate"), shares.T, strict=True))


def trade_off(evaluation: Evaluation, sample: int, profit: ProfitSettings | None) -> pl.DataFrame:
    """Each row approves all complete applications up to one PD. `chosen` marks the one that the decisions equal."""
    levels = evaluation.pd_levels
    chosen = chosen_cutoff(evaluation)
    spread_evenly = np.linspace(0, len(levels) - 1, _MAX_CUTOFFS).round().astype(int)
    cutoffs = np.union1d(levels[spread_evenly], [] if chosen is None else [chosen])

    def approved_in(sample: int) -> Counts:
        cube = evaluation.cube.only(sample)
        cube = cube.filter(evaluation.reaches_cutoff(cube))
        first_cutoff = np.searchsorted(cutoffs, cube.key("pd"))
        return cube.grouped(first_cutoff, size=len(cutoffs)).mapped(np.cumsum)

    return keyed_frame(
        {
            "sample": [SAMPLES[sample]] * len(cutoffs),
            "up_to_pd": cutoffs,
            "train_mean_pd": approved_in(TRAIN).mean_pd,
            **_volumes(approved_in(sample), whole=evaluation.cube.only(sample).cells.total, profit=profit),
            "chosen": [cutoff == chosen for cutoff in cutoffs.tolist()],
        }
    )


def chosen_cutoff(evaluation: Evaluation) -> float | None:
    """The highest PD that is approved, if every lower one is too."""
    if not evaluation.model.has_decisions:
        return None
    cube = evaluation.cube.only(evaluation.samples)
    cube = cube.filter(evaluation.reaches_cutoff(cube))
    pds = cube.key("pd")
    is_approved = evaluation.is_approved(cube)
    if not is_approved.any() or (pds[~is_approved] <= pds[is_approved].max()).any():
        return None
    return float(pds[is_approved].max())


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
