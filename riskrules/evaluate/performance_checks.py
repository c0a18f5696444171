"""Checks on a model as a whole: validation, over- and underfitting, and the sample out of time."""

import math
from collections.abc import Callable

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import better_sign, normal_tail
from riskrules.core.samples import OOT, TEST, TRAIN
from riskrules.core.text import T, Technical, Words, sentences
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import (
    NO_SUCH_SAMPLE,
    NONE_HELD_OUT,
    ONE_HELD_OUT_OUTCOME,
    Check,
    Finding,
    level_of,
)
from riskrules.evaluate.measures import (
    MAIN_METRICS,
    measure_is,
    measure_name,
    measure_value,
    weakness_words,
)
from riskrules.evaluate.performance import Metrics, sample_metrics
from riskrules.evaluate.scopes import Scope
from riskrules.evaluate.shifts import Mix, Shift
from riskrules.learn.tree.fitting import FittedTree

VALIDATION = Check(
    "validation", T("Validation"), T("Hold rows out with split.test or split.out_of_time_from before signing.")
)
OVERFITTING = Check(
    "overfitting",
    Technical(exact=T("Overfitting"), plain=T("Worse on new loans")),
    T("Fit a smaller model: lower tree.max_leaves, or scorecard.max_bins and scorecard.max_columns."),
)
UNDERFITTING = Check(
    "underfitting",
    Technical(exact=T("Underfitting"), plain=T("Weak rules")),
    T("Look for stronger inputs or more loans."),
)
OUT_OF_TIME = Check(
    "out_of_time",
    Technical(exact=T("Ranking and mix out of time"), plain=T("Later loans differ")),
    T("Find out what changed in the applicants or the process, and refit."),
)

# A sentence on the inputs that moved in some loans, if any did, and their names.
Causes = Callable[[Scope], tuple[Words | None, list[str]]]

_MATERIAL_AUC_DROP = 0.025  # 0.05 in Gini


def main_metric(evaluation: Evaluation, sample: int) -> float:
    return sample_metrics(evaluation, sample)[MAIN_METRICS[evaluation.target_kind]]


def _main_variance(evaluation: Evaluation, sample: int) -> float:
    metrics = sample_metrics(evaluation, sample)
    if evaluation.target_kind == "default":
        return float(np.nan_to_num(metrics["auc_variance"]))
    if evaluation.target_kind == "class":
        return metrics["accuracy"] * (1 - metrics["accuracy"]) / metrics["n"]
    # The usual large-sample variance of R².
    r2 = max(metrics["r2"], 0)
    return 4 * r2 * (1 - r2) ** 2 / metrics["n"]


def validation(evaluation: Evaluation) -> Finding:
    if not evaluation.held_out:
        message = T("The rules are not validated: no rows were held out, so every rate here flatters.")
        return VALIDATION.found("act", message)
    rows = evaluation.cube.only(evaluation.held_out).cells.n.sum()
    message = T("{rows:,} held-out rows played no part in bins, cuts, pruning, PDs or cut-offs.", rows=rows)
    return VALIDATION.found("pass", message)


def better_size(fitted: FittedTree, metric: str) -> int | None:
    """The leaves of a smaller tree that clearly did better in cross-validation, if one did."""
    sign = better_sign(metric)
    smaller = [size for size in fitted.sizes if size.leaves < fitted.leaf_count and not math.isnan(size.cv)]
    best = max(smaller, key=lambda size: sign * size.cv, default=None)
    return best.leaves if best and sign * (best.cv - fitted.cv) > fitted.cv_error else None


def overfitting(evaluation: Evaluation, limits: Thresholds, better_leaves: int | None = None) -> Finding:
    """Every model does a little better on its training rows. So the gap must exceed the limit beyond chance, unless a
    smaller tree, of `better_leaves`, is known to do better."""
    if not evaluation.held_out:
        return OVERFITTING.skipped(NONE_HELD_OUT)
    on_training = main_metric(evaluation, TRAIN)
    on_holdout = main_metric(evaluation, evaluation.holdout)
    if np.isnan(on_holdout):
        return OVERFITTING.skipped(ONE_HELD_OUT_OUTCOME)
    if np.isnan(on_training):
        return OVERFITTING.skipped(T("the training rows have only one outcome"))
    error = math.sqrt(_main_variance(evaluation, TRAIN) + _main_variance(evaluation, evaluation.holdout))
    excess = on_training - on_holdout - limits.overfit_gap
    metric = MAIN_METRICS[evaluation.target_kind]
    message = T(
        "{figure} on held-out rows, against {train} on training rows.",
        figure=measure_is(metric, on_holdout),
        train=measure_value(metric, on_training),
    )
    if excess <= 0:
        return OVERFITTING.found("pass", message)
    if better_leaves:
        smaller = Technical(
            exact=T("In cross-validation, a tree of {count} rules does better.", count=better_leaves),
            plain=T("A tree of {count} rules does better on loans that it has not seen.", count=better_leaves),
        )
        return OVERFITTING.found("review", sentences(message, smaller))
    is_clear = not error or normal_tail(excess / error) < level_of(limits)
    # A model that has learnt noise shows it in every held-out sample, and not just in an unlucky one.
    gaps = [on_training - main_metric(evaluation, sample) for sample in evaluation.held_out]
    if is_clear and np.nanmin(gaps) > limits.overfit_gap:
        return OVERFITTING.found("review", message)
    doubt = T("Too few rows are held out to tell whether the gap exceeds {limit:g}.", limit=limits.overfit_gap)
    return OVERFITTING.found("not_assessed", sentences(doubt, message))


def one_rule_finding(fitted: FittedTree) -> Finding:
    """For a tree that is only its root."""
    message = T("No tree ranked loans significantly better than chance, so one rule covers every loan.")
    if fitted.hand_nodes:
        message = T("The tree by hand has no split, so one rule covers every loan.")
    elif fitted.beats_chance:
        message = T("No split survived the limits, the pruning and any overrides, so one rule covers every loan.")
    return UNDERFITTING.found("act", message)


def underfitting(evaluation: Evaluation, limits: Thresholds) -> Finding:
    auc = main_metric(evaluation, evaluation.holdout)
    if np.isnan(auc):
        return UNDERFITTING.skipped(ONE_HELD_OUT_OUTCOME)
    message = weakness_words(auc, limit=limits.weak_auc)
    error = math.sqrt(_main_variance(evaluation, evaluation.holdout))
    if auc < limits.weak_auc and error and normal_tail((limits.weak_auc - auc) / error) >= limits.significance:
        doubt = T("Too few rows are held out to tell whether the model is weak.")
        return UNDERFITTING.found("not_assessed", sentences(doubt, message))
    return UNDERFITTING.alert_if(auc < limits.weak_auc, message)


def has_auc_dropped(before: Metrics, after: Metrics, limits: Thresholds) -> bool:
    """Materially, and clearly by more than half of that, allowing for the error of both."""
    drop = before["auc"] - after["auc"]
    error = math.sqrt(before["auc_variance"] + after["auc_variance"])
    is_clear = error > 0 and normal_tail((drop - _MATERIAL_AUC_DROP / 2) / error) < level_of(limits)
    return drop >= _MATERIAL_AUC_DROP and is_clear


def out_of_time(evaluation: Evaluation, limits: Thresholds, causes: Causes) -> Finding:
    """Has the AUC dropped, or the mix of the segments moved?"""
    if OOT not in evaluation.samples:
        return OUT_OF_TIME.skipped(NO_SUCH_SAMPLE)
    no_auc = {"auc": math.nan}
    earlier = TEST if TEST in evaluation.samples else TRAIN
    before = no_auc | sample_metrics(evaluation, earlier)
    after = no_auc | sample_metrics(evaluation, OOT)
    has_auc = not math.isnan(before["auc"] + after["auc"])
    shift = Shift.of(Mix.of_segments(evaluation, evaluation.cube.only(OOT)), evaluation.model, limits)
    ranking = None
    if has_auc:
        ranking = T(
            "{measure} is {after}, against {before} in {earlier}.",
            measure=measure_name("auc"),
            before=measure_value("auc", before["auc"]),
            after=measure_value("auc", after["auc"]),
            earlier=Scope.sample(earlier).words,
        )
    mix = Technical(
        exact=T(
            "The mix of the rules or bands moved by a PSI of {psi:.3f} (review from {limit:.2f}).",
            psi=shift.psi,
            limit=limits.psi_review,
        ),
        plain=None if shift.status == "pass" else T("The mix of the later loans is not that of the training loans."),
    )
    if shift.status != "pass":
        cause, columns = causes(Scope.sample(OOT))
        return OUT_OF_TIME.found(shift.status, sentences(mix, cause, ranking), columns=columns)
    if evaluation.has_pd and not has_auc:
        return OUT_OF_TIME.skipped(ONE_HELD_OUT_OUTCOME)
    if has_auc and has_auc_dropped(before, after, limits):
        cause, columns = causes(Scope.sample(OOT))
        return OUT_OF_TIME.found("review", sentences(ranking, cause, mix), columns=columns)
    return OUT_OF_TIME.found("pass", sentences(ranking, mix))
