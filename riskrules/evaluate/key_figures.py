"""The figures of page one, and whether they show that the rules help."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import jeffreys_interval, ratio
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.judged_loans import JudgedLoans
from riskrules.evaluate.performance import ranking_metrics, sample_metrics

Verdict = Literal["helps", "may_be_chance", "no_gain", "stops_none", "stops_all", "one_outcome"]

_APPROVAL_STEP = 0.025
_LOWEST_APPROVAL_SHOWN = 0.5  # unless the cut-off lies near it, or below
_MARGIN_BELOW_CUTOFF = 0.1


@dataclass(frozen=True, kw_only=True)
class KeyFigures:
    """Rates and shares follow the weights. What does not apply, or cannot be measured, is NaN."""

    sample: str
    verdict: Verdict = "no_gain"
    n: int
    bad: float = math.nan
    rate: float = math.nan  # of defaults, or the mean amount
    # With decisions:
    approved_n: float = math.nan
    approved_bad: float = math.nan
    approval_rate: float = math.nan
    referral_rate: float = math.nan
    decline_rate: float = math.nan
    approved_rate: float = math.nan
    approved_low: float = math.nan
    approved_high: float = math.nan
    stopped_rate: float = math.nan
    stopped_bad_share: float = math.nan
    # With a PD, a score or a predicted amount:
    riskiest_rate: float = math.nan  # in the riskiest fifth
    safest_rate: float = math.nan
    gini: float = math.nan
    gini_low: float = math.nan
    gini_high: float = math.nan
    r2: float = math.nan
    # For classes:
    accuracy: float = math.nan
    accuracy_by_guessing: float = math.nan  # the class that is most common in training

    @property
    def has_decisions(self) -> bool:
        return not math.isnan(self.approval_rate)


def model_figures(evaluation: Evaluation, sample: int, limits: Thresholds) -> KeyFigures:
    if evaluation.target_kind == "class":
        return _class_figures(evaluation, sample)
    loans = JudgedLoans.of_model(evaluation, sample)
    if evaluation.target_kind == "amount":
        return _amount_figures(loans, sample=SAMPLES[sample], r2=sample_metrics(evaluation, sample)["r2"])
    return default_figures(loans, sample=SAMPLES[sample], limits=limits)


def default_figures(loans: JudgedLoans, *, sample: str, limits: Thresholds) -> KeyFigures:
    """With decisions, the verdict is on those; else it is on the ranking."""
    total = loans.total
    figures = KeyFigures(sample=sample, n=total.n.item(), bad=total.bad.item(), rate=total.rate.item())
    if loans.risks is not None:
        figures = _with_ranking(figures, loans)
    if loans.decisions is not None:
        figures = _with_decisions(figures, loans, limits)
    return figures if 0 < figures.bad < figures.n else replace(figures, verdict="one_outcome")


def _verdict(*, is_better: bool, is_clear: bool) -> Verdict:
    if not is_better:
        return "no_gain"
    return "helps" if is_clear else "may_be_chance"


def _with_ranking(figures: KeyFigures, loans: JudgedLoans) -> KeyFigures:
    levels, _ = loans.risk_levels
    metrics = ranking_metrics(loans.by_risk, levels)
    safest, *_, riskiest = loans.fifths.rate.tolist()
    return replace(
        figures,
        verdict=_verdict(is_better=metrics["auc"] > 0.5 and riskiest > safest, is_clear=metrics["auc_low"] > 0.5),
        riskiest_rate=riskiest,
        safest_rate=safest,
        gini=metrics["gini"],
        gini_low=2 * metrics["auc_low"] - 1,
        gini_high=2 * metrics["auc_high"] - 1,
    )


def _with_decisions(figures: KeyFigures, loans: JudgedLoans, limits: Thresholds) -> KeyFigures:
    total = loans.total
    approved = loans.given("approve")
    stopped = loans.given("refer", "decline")
    rates = {key: values.item() for key, values in approved.rates().items()}
    verdict: Verdict
    if not stopped.n.item():
        verdict = "stops_none"
    elif not approved.n.item():
        verdict = "stops_all"
    else:
        one_sided_p = stopped.same_rate_p(approved).item() / 2
        verdict = _verdict(is_better=stopped.rate.item() > rates["rate"], is_clear=one_sided_p < limits.significance)
    return replace(
        figures,
        verdict=verdict,
        approved_n=rates["n"],
        approved_bad=rates["bad"],
        approval_rate=ratio(approved.weight, total.weight).item(),
        referral_rate=ratio(loans.given("refer").weight, total.weight).item(),
        decline_rate=ratio(loans.given("decline").weight, total.weight).item(),
        approved_rate=rates["rate"],
        approved_low=rates["low"],
        approved_high=rates["high"],
        stopped_rate=stopped.rate.item(),
        stopped_bad_share=ratio(stopped.weighted_outcome, total.weighted_outcome).item(),
    )


def _amount_figures(loans: JudgedLoans, *, sample: str, r2: float) -> KeyFigures:
    fifths = loans.fifths.means()
    levels, _ = loans.risk_levels
    lowest, *_, highest = fifths["mean"].tolist()
    is_better = len(levels) > 1 and r2 > 0 and highest > lowest
    verdict = _verdict(is_better=is_better, is_clear=fifths["low"][-1] > fifths["high"][0])
    return KeyFigures(
        sample=sample,
        verdict="one_outcome" if math.isnan(r2) else verdict,
        n=loans.total.n.item(),
        rate=loans.total.rate.item(),
        riskiest_rate=highest,
        safest_rate=lowest,
        r2=r2,
    )


def most_common_class(evaluation: Evaluation) -> int:
    """Its position among the classes, by the training rows."""
    return int(evaluation.class_weights(TRAIN).sum(axis=0).argmax())


def _class_figures(evaluation: Evaluation, sample: int) -> KeyFigures:
    total = evaluation.by_segment(sample).total
    accuracy = float(sample_metrics(evaluation, sample)["accuracy"])
    by_class = evaluation.class_weights(sample).sum(axis=0)
    by_guessing = float(by_class[most_common_class(evaluation)] / by_class.sum())
    low, _ = jeffreys_interval(accuracy * total.effective_n, total.effective_n)
    return KeyFigures(
        sample=SAMPLES[sample],
        verdict=_verdict(is_better=round(accuracy - by_guessing, 12) > 0, is_clear=low.item() > by_guessing),
        n=total.n.item(),
        accuracy=accuracy,
        accuracy_by_guessing=by_guessing,
    )


def approval_curves(by_model: Mapping[str, JudgedLoans], figures: KeyFigures) -> pl.DataFrame:
    """The default rate of each model's approved loans, at common approval rates. `figures` are the first model's."""
    chosen = [figures.approval_rate] if figures.approval_rate > 0 else []
    lowest = min([_LOWEST_APPROVAL_SHOWN, *(math.floor((rate - _MARGIN_BELOW_CUTOFF) * 10) / 10 for rate in chosen)])
    steps = np.arange(max(round(lowest / _APPROVAL_STEP), 1), round(1 / _APPROVAL_STEP) + 1)
    rates = np.union1d((steps * _APPROVAL_STEP).round(3), chosen)
    approved = {name: loans.approving(rates) for name, loans in by_model.items()}
    own_name, own_loans = next(iter(by_model.items()))
    return keyed_frame(
        {
            "approval_rate": rates,
            "chosen": np.isin(rates, chosen),
            "avoided_share": 1 - ratio(approved[own_name].weighted_outcome, own_loans.total.weighted_outcome),
            **{f"{name}_rate": counts.rate for name, counts in approved.items()},
        }
    )
