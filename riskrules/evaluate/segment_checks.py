"""Checks on the single segments of a default-risk model, which must come riskiest first."""

from collections.abc import Sequence

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import concentration, holm
from riskrules.core.samples import OOT, TEST, TRAIN
from riskrules.core.text import T, listed
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NO_SUCH_SAMPLE, NONE_HELD_OUT, ONE_RULE, Check, Finding

THIN = Check(
    "thin_leaves", T("Thin rules"), T("Rely on the upper bound in the Rates table, or raise tree.min_samples_leaf.")
)
ORDER = Check("rank_order", T("Rank order"), T("Merge these rules, or fit a smaller tree (prune.rule: one_se)."))
DISTINCT = Check("distinct_leaves", T("Distinct rules"), T("Treat these rules as one grade, or fit a smaller tree."))
TRAIN_TEST = Check(
    "train_vs_test", T("Training against test"), T("Trust the test rates for these rules, and fit a smaller tree.")
)
OUT_OF_TIME_RATES = Check(
    "out_of_time_rates",
    T("Rates out of time"),
    T("Find out what changed, and recalibrate before relying on these PDs."),
)
CONCENTRATION = Check(
    "concentration", T("Concentration"), T("Look for inputs that divide the largest rule, or use the scorecard.")
)

_NEIGHBOURS = 16  # a segment's rate is set against this many of the next safer ones

# The positions of two segments.
Pair = tuple[int, int]


def segment_findings(evaluation: Evaluation, limits: Thresholds, siblings: Sequence[Pair]) -> list[Finding]:
    """`siblings` are the pairs that one split made, and that should therefore differ."""
    findings = [
        _thin(evaluation, limits),
        _concentration(evaluation, limits),
        _moved_rates(TRAIN_TEST, evaluation, sample=TEST, limits=limits),
        _moved_rates(OUT_OF_TIME_RATES, evaluation, sample=OOT, limits=limits),
    ]
    if len(evaluation.model.segments) < 2:
        return [*findings, ORDER.skipped(ONE_RULE), DISTINCT.skipped(ONE_RULE)]
    if not evaluation.held_out:
        return [*findings, ORDER.skipped(NONE_HELD_OUT), DISTINCT.skipped(NONE_HELD_OUT)]
    return [*findings, _rank_order(evaluation, limits), _distinct(evaluation, limits, siblings)]


def _thin(evaluation: Evaluation, limits: Thresholds) -> Finding:
    thin = evaluation.model.segments.names_where(evaluation.by_segment(TRAIN).bad < limits.thin_defaults)
    message = T(
        "Rules with fewer than {count} training defaults: {rules}.", count=limits.thin_defaults, rules=listed(thin)
    )
    return THIN.alert_if(thin, message)


def _concentration(evaluation: Evaluation, limits: Thresholds) -> Finding:
    volumes = evaluation.by_segment(TRAIN).weight
    index = concentration(volumes)
    message = T(
        "The index is {index:.2f} (limit {limit:.2f}); rule {rule} holds {share:.0%} of the loans.",
        index=index,
        limit=limits.concentration,
        rule=evaluation.model.segments.names[int(volumes.argmax())],
        share=volumes.max() / volumes.sum(),
    )
    return CONCENTRATION.alert_if(index > limits.concentration, message)


def _moved_rates(check: Check, evaluation: Evaluation, *, sample: int, limits: Thresholds) -> Finding:
    if sample not in evaluation.samples:
        return check.skipped(NO_SUCH_SAMPLE)
    names = evaluation.model.segments.names
    before = evaluation.by_segment(TRAIN)
    after = evaluation.by_segment(sample)
    has_moved = holm(before.same_rate_p(after)) < limits.significance
    moved = [
        T("rule {rule} ({a:.1%} to {b:.1%})", rule=names[position], a=before.rate[position], b=after.rate[position])
        for position in np.flatnonzero(has_moved).tolist()
    ]
    message = T("Rates that differ from training beyond chance (Fisher, Holm): {rules}.", rules=listed(moved, limit=6))
    return check.alert_if(moved, message)


def _rank_order(evaluation: Evaluation, limits: Thresholds) -> Finding:
    names = evaluation.model.segments.names
    counts = evaluation.by_segment(evaluation.holdout)
    rate = counts.rate
    inverted = [
        (riskier, safer)
        for riskier in range(len(names))
        for safer in range(riskier + 1, min(riskier + 1 + _NEIGHBOURS, len(names)))
        if rate[riskier] < rate[safer]
    ]
    # One-sided, with the level shared out over the steps from each segment to the next.
    is_clear = _same_rate_p(counts, inverted) / 2 * (len(names) - 1) < limits.significance
    clear = [
        f"{names[first]} < {names[second]}" for (first, second), flag in zip(inverted, is_clear, strict=True) if flag
    ]
    message = T("Rules whose held-out rates clearly reverse their PDs: {pairs}.", pairs=listed(clear))
    return ORDER.alert_if(clear, message)


def _distinct(evaluation: Evaluation, limits: Thresholds, siblings: Sequence[Pair]) -> Finding:
    """Close rates in distant branches are no fault, but a split whose own leaves look alike earns nothing."""
    names = evaluation.model.segments.names
    differs = _same_rate_p(evaluation.by_segment(evaluation.holdout), siblings) < limits.significance
    alike = [
        f"{names[first]} ≈ {names[second]}" for (first, second), flag in zip(siblings, differs, strict=True) if not flag
    ]
    message = T("Leaves of one split that held-out rows cannot tell apart: {pairs}.", pairs=listed(alike))
    return DISTINCT.alert_if(alike, message)


def _same_rate_p(counts: Counts, pairs: Sequence[Pair]) -> Array:
    firsts = [first for first, _ in pairs]
    seconds = [second for _, second in pairs]
    return counts[firsts].same_rate_p(counts[seconds])
