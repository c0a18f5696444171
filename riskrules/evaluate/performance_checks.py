"""Checks on a model as a whole: validation, over- and underfitting, leaks, calibration and the sample out of time."""

import math
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import normal_tail, psi, psi_critical
from riskrules.core.samples import OOT, SAMPLES, TEST, TRAIN
from riskrules.core.text import T, Words, listed, sentences
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import (
    METRIC_WORDS,
    NO_SUCH_SAMPLE,
    NONE_HELD_OUT,
    ONE_HELD_OUT_OUTCOME,
    SAMPLE_WORDS,
    Check,
    Finding,
)
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.performance import sample_metrics

VALIDATION = Check(
    "validation", T("Validation"), T("Hold rows out with split.test or split.out_of_time_from before signing.")
)
OVERFITTING = Check(
    "overfitting", T("Overfitting"), T("Fit a smaller tree: lower tree.max_leaves or raise tree.min_samples_leaf.")
)
SCORECARD = Check("scorecard", T("Scorecard"), T("Use fewer bins or columns (scorecard.max_bins, scorecard.min_iv)."))
UNDERFITTING = Check(
    "underfitting", T("Underfitting"), T("Look for stronger inputs or more loans, or compare with the scorecard.")
)
LEAK = Check(
    "leak", T("Suspected leak"), T("Confirm that each input is known, as it is, on the day of the application.")
)
CALIBRATION = Check(
    "calibration", T("Calibration"), T("Recalibrate the PDs before using them for pricing or provisions.")
)
OUT_OF_TIME = Check(
    "out_of_time",
    T("Ranking and mix out of time"),
    T("Find out what changed in the applicants or the process, and refit."),
)

# By the kind of outcome, the measure that the checks go by.
_MAIN_METRICS = {"default": "auc", "class": "accuracy", "amount": "r2"}


def _main_metric(evaluation: Evaluation, sample: int) -> float:
    return sample_metrics(evaluation, sample)[_MAIN_METRICS[evaluation.target_kind]]


def _main_metric_words(evaluation: Evaluation) -> Words:
    return METRIC_WORDS[_MAIN_METRICS[evaluation.target_kind]]


def tree_findings(fit: FitResult, evaluation: Evaluation) -> list[Finding]:
    """`evaluation` is that of the fit's tree."""
    findings = [overfitting(OVERFITTING, evaluation, fit.limits), validation(evaluation)]
    findings += _underfitting(fit, evaluation)
    if evaluation.target_kind != "class":
        findings.append(_leak(fit, evaluation))
    if evaluation.target_kind == "default":
        findings += [calibration_finding(evaluation, fit.limits), out_of_time(evaluation, fit.limits)]
    return findings


def validation(evaluation: Evaluation) -> Finding:
    if not evaluation.held_out:
        message = T("The rules are not validated: no rows were held out, so every rate here flatters.")
        return VALIDATION.found("act", message)
    rows = evaluation.cube.only(evaluation.held_out).cells.n.sum()
    message = T("{rows:,} held-out rows played no part in bins, cuts, pruning, PDs or cut-offs.", rows=rows)
    return VALIDATION.found("pass", message)


def overfitting(check: Check, evaluation: Evaluation, limits: Thresholds) -> Finding:
    if not evaluation.held_out:
        return check.skipped(NONE_HELD_OUT)
    on_training = _main_metric(evaluation, TRAIN)
    on_holdout = _main_metric(evaluation, evaluation.holdout)
    if np.isnan(on_holdout):
        return check.skipped(ONE_HELD_OUT_OUTCOME)
    if np.isnan(on_training):
        return check.skipped(T("the training rows have only one outcome"))
    message = T(
        "{measure} is {train:z.3f} on training rows and {held:z.3f} on held-out rows.",
        measure=_main_metric_words(evaluation),
        train=on_training,
        held=on_holdout,
    )
    return check.alert_if(on_training - on_holdout > limits.overfit_gap, message)


def _underfitting(fit: FitResult, evaluation: Evaluation) -> list[Finding]:
    """Nothing, where there is no AUC to judge by."""
    if len(fit.tree.leaves) == 1:
        message = T("No tree ranked loans significantly better than chance, so one rule covers every loan.")
        if fit.fitted_tree.beats_chance:
            message = T("No split survived the limits and the pruning, so one rule covers every loan.")
        return [UNDERFITTING.found("act", message)]
    auc = sample_metrics(evaluation, evaluation.holdout).get("auc", np.nan)
    if np.isnan(auc):
        return []
    message = T("AUC is {auc:.3f}; under {limit:.2f} counts as weak.", auc=auc, limit=fit.limits.weak_auc)
    return [UNDERFITTING.alert_if(auc < fit.limits.weak_auc, message)]


def _leak(fit: FitResult, evaluation: Evaluation) -> Finding:
    measure = _main_metric_words(evaluation)
    telling = fit.leak_screen.telling_columns
    if telling:
        message = T(
            "These columns alone reach a cross-validated {measure} too good to be true: {columns}.",
            measure=measure,
            columns=listed(f"{fit.titles[name]} ({value:.3f})" for name, value in telling.items()),
        )
        return LEAK.found("act", message, columns=telling)

    limit = fit.limits.leak_auc if evaluation.target_kind == "default" else fit.limits.leak_r2
    best = np.fmax(_main_metric(evaluation, evaluation.holdout), fit.leak_screen.tree_strength)
    if best >= limit:
        message = T(
            "The tree reaches {measure} {value:.3f}, which is rare without a leak.", measure=measure, value=best
        )
        return LEAK.found("act", message, columns=[column.name for column in fit.tree.inputs])
    message = T("Neither one column nor the tree is too good to be true. A weaker leak would not show here.")
    return LEAK.found("pass", message)


@dataclass(frozen=True, kw_only=True)
class LevelTest:
    """The default rate of a sample against its mean PD."""

    actual: float
    expected: float
    p: float  # two-sided

    @staticmethod
    def of(counts: Counts, *, pds: Array, fitted_on: Array) -> "LevelTest":
        """All are by segment. The PDs' own error, from the `fitted_on` rows behind each, counts too."""
        is_filled = counts.weight > 0
        counts = counts[is_filled]
        pds = pds[is_filled]
        fitted_on = np.maximum(fitted_on[is_filled], 1)

        share = counts.weight / counts.weight.sum()
        actual = counts.total.rate.item()
        expected = float(share @ pds)
        variance = np.sum(share**2 * pds * (1 - pds) * (1 / counts.effective_n + 1 / fitted_on))
        z = (actual - expected) / math.sqrt(variance)
        return LevelTest(actual=actual, expected=expected, p=2 * normal_tail(abs(z)))


def calibration_finding(evaluation: Evaluation, limits: Thresholds) -> Finding:
    if not evaluation.held_out:
        return CALIBRATION.skipped(NONE_HELD_OUT)
    fitted_on = evaluation.by_segment(TRAIN).effective_n
    tests = {
        sample: LevelTest.of(evaluation.by_segment(sample), pds=evaluation.segment_pds(sample), fitted_on=fitted_on)
        for sample in evaluation.held_out
    }
    parts = [
        T(
            "{sample}: {actual:.2%} defaulted against {expected:.2%} expected.",
            sample=SAMPLE_WORDS[SAMPLES[sample]],
            actual=test.actual,
            expected=test.expected,
        )
        for sample, test in tests.items()
    ]
    is_off = any(test.p * len(tests) < limits.significance for test in tests.values())
    return CALIBRATION.alert_if(is_off, sentences(*parts))


def out_of_time(evaluation: Evaluation, limits: Thresholds) -> Finding:
    """Has the AUC dropped, or the mix of the segments moved?"""
    if OOT not in evaluation.samples:
        return OUT_OF_TIME.skipped(NO_SUCH_SAMPLE)
    before = sample_metrics(evaluation, TEST if TEST in evaluation.samples else TRAIN)
    after = sample_metrics(evaluation, OOT)
    drop = before["auc"] - after["auc"]
    error = math.sqrt(before["auc_variance"] + after["auc_variance"])
    has_dropped = error > 0 and normal_tail(drop / error) < limits.significance

    mix_before = evaluation.by_segment(TRAIN).n
    mix_after = evaluation.by_segment(OOT).n
    shift = psi(mix_before, mix_after)
    by_chance = psi_critical(len(mix_before), mix_before.sum(), mix_after.sum())
    has_shifted = shift > by_chance and shift >= limits.psi_review
    if math.isnan(drop) and not has_shifted:
        return OUT_OF_TIME.skipped(ONE_HELD_OUT_OUTCOME)

    ranking = T("AUC {before:.3f} became {after:.3f}.", before=before["auc"], after=after["auc"])
    mix = T(
        "The mix of the rules moved by a PSI of {psi:.3f} (review from {limit:.2f}).",
        psi=shift,
        limit=limits.psi_review,
    )
    return OUT_OF_TIME.alert_if(
        has_shifted or has_dropped,
        sentences(None if math.isnan(drop) else ranking, mix),
        status="act" if has_shifted and shift >= limits.psi_act else "review",
    )
