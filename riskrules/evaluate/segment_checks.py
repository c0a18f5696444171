"""Checks on the single segments of a default-risk model, which must come riskiest first.

A segment's rate is uncertain in many ways that change nothing. These checks alert where a decision is at stake.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import holm, normal_tail
from riskrules.core.samples import OOT, TEST, TRAIN
from riskrules.core.text import T, Technical, Text, listed
from riskrules.core.types import Array
from riskrules.evaluate.calibration import MATERIAL_FACTOR, misses_by
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NO_SUCH_SAMPLE, NONE_HELD_OUT, ONE_RULE, Alert, Check, Finding, level_of
from riskrules.evaluate.scopes import Scope

THIN = Check("thin_leaves", T("Thin rules"), T("Refer these loans, raise tree.min_samples_leaf, or add data."))
ORDER = Check("rank_order", T("Rank order"), T("Merge these rules, or fit a smaller model (prune.rule: one_se)."))
DISTINCT = Check("distinct_leaves", T("Distinct rules"), T("Give these loans one decision, or fit a smaller model."))
TRAIN_TEST = Check(
    "train_vs_test", T("Training against test"), T("Trust the test rates for these loans, and fit a smaller model.")
)
OUT_OF_TIME_RATES = Check(
    "out_of_time_rates",
    Technical(exact=T("Rates out of time"), plain=T("Rates in the later loans")),
    T("Find out what changed, and recalibrate before relying on these PDs."),
)

_NEIGHBOURS = 16  # a segment's rate is set against this many of the next ones
_MATERIAL_SHARE = 0.05  # of the loans
_FAR_BEYOND = 2.0  # the cut-off, as a factor
_SEGMENTS_NAMED = 6

# The positions of two segments, the riskier first.
Pair = tuple[int, int]


def segment_findings(evaluation: Evaluation, limits: Thresholds, siblings: Sequence[Pair] | None) -> list[Finding]:
    """`siblings` are the pairs that one split made, and that should therefore differ. By default, all neighbours."""
    findings = [
        _thin(evaluation, limits),
        _moved_rates(TRAIN_TEST, evaluation, sample=TEST, limits=limits),
        _moved_rates(OUT_OF_TIME_RATES, evaluation, sample=OOT, limits=limits),
    ]
    count = len(evaluation.model.segments)
    if count < 2:
        return [*findings, ORDER.skipped(ONE_RULE), DISTINCT.skipped(ONE_RULE)]
    if not evaluation.held_out:
        return [*findings, ORDER.skipped(NONE_HELD_OUT), DISTINCT.skipped(NONE_HELD_OUT)]
    in_order = T("No rule or band clearly defaults more than one with a higher PD.")
    findings.append(
        ORDER.worst_of((_reversals(evaluation, own, limits) for own in evaluation.held_out), otherwise=in_order)
    )
    pairs = list(pairwise(range(count))) if siblings is None else siblings
    return [*findings, _distinct(evaluation, limits, pairs)]


def _is_on_wrong_side(evaluation: Evaluation, *, if_approved: Array, if_stopped: Array) -> Array:
    """By segment: whether such a rate would have earned it the other decision."""
    is_stopped = evaluation.stopped_segments
    pds = evaluation.expected_rates(TRAIN)
    lowest_stopped = np.nanmin(pds[is_stopped], initial=np.inf)
    highest_approved = np.nanmax(pds[~is_stopped], initial=-np.inf)
    return np.where(is_stopped, if_stopped <= highest_approved, if_approved >= lowest_stopped)


def _thin(evaluation: Evaluation, limits: Thresholds) -> Finding:
    training = evaluation.by_segment(TRAIN)
    pooled = evaluation.cube.only(evaluation.samples).by("segment", size=len(evaluation.model.segments)).rates()
    is_thin = training.bad < limits.thin_defaults
    is_doubtful = is_thin & _is_on_wrong_side(
        evaluation, if_approved=pooled["high"] / _FAR_BEYOND, if_stopped=pooled["low"] * _FAR_BEYOND
    )
    share = training.weight[is_doubtful].sum() / training.weight.sum()
    message = T(
        "{share:.1%} of the loans are decided on fewer than {count} training defaults, and could lie far on the other "
        "side of the cut-off: {segments}.",
        share=share,
        count=limits.thin_defaults,
        segments=listed(map(evaluation.segment_words, np.flatnonzero(is_doubtful).tolist()), _SEGMENTS_NAMED),
    )
    return THIN.alert_if(share >= _MATERIAL_SHARE, message)


def _moved_rates(check: Check, evaluation: Evaluation, *, sample: int, limits: Thresholds) -> Finding:
    if sample not in evaluation.samples:
        return check.skipped(NO_SUCH_SAMPLE)
    before = evaluation.by_segment(TRAIN)
    after = evaluation.by_segment(sample)
    has_moved = (holm(before.same_rate_p(after)) < level_of(limits)) & misses_by(
        after.rate, before.rate, MATERIAL_FACTOR
    )
    has_crossed = has_moved & _is_on_wrong_side(evaluation, if_approved=after.rate, if_stopped=after.rate)
    crossed = [
        T(
            "{segment} ({a:.1%} to {b:.1%})",
            segment=evaluation.segment_words(position),
            a=before.rate[position],
            b=after.rate[position],
        )
        for position in np.flatnonzero(has_crossed).tolist()
    ]
    message = T(
        "Default rates that clearly moved from training to the other side of the cut-off: {segments}.",
        segments=listed(crossed, _SEGMENTS_NAMED),
    )
    return check.alert_if(crossed, message)


def _reversals(evaluation: Evaluation, sample: int, limits: Thresholds) -> Alert | None:
    counts = evaluation.by_segment(sample)
    count = len(evaluation.model.segments)
    shown = reversals_in_words(evaluation, counts, pairs=near_pairs(range(count)), level=level_of(limits) / (count - 1))
    message = T(
        "Default rates in {place} clearly reverse the PDs: {pairs}.",
        place=Scope.sample(sample).words,
        pairs=listed(shown, limit=3),
    )
    return Alert(message=message) if shown else None


def near_pairs(segments: Sequence[int]) -> list[tuple[int, int]]:
    """Each segment, paired with each of those that closely follow it."""
    return [
        (first, second) for place, first in enumerate(segments, 1) for second in segments[place : place + _NEIGHBOURS]
    ]


def reversals_in_words(evaluation: Evaluation, counts: Counts, *, pairs: Sequence[Pair], level: float) -> list[Text]:
    return [
        T(
            "{safer} ({a:.1%}) above {riskier} ({b:.1%})",
            safer=evaluation.segment_words(safer),
            riskier=evaluation.segment_words(riskier),
            a=counts.rate[safer],
            b=counts.rate[riskier],
        )
        for riskier, safer in clearly_reversed(counts, pairs, level=level)
    ]


def clearly_reversed(counts: Counts, pairs: Sequence[Pair], *, level: float) -> list[Pair]:
    """The pairs in which the group that should be safer defaults materially and significantly more."""
    rate = counts.rate.tolist()
    reversed_pairs = [(riskier, safer) for riskier, safer in pairs if rate[safer] > MATERIAL_FACTOR * rate[riskier]]
    riskier = [first for first, _ in reversed_pairs]
    safer = [second for _, second in reversed_pairs]
    one_sided_p = counts[riskier].same_rate_p(counts[safer]) / 2
    return [pair for pair, p in zip(reversed_pairs, one_sided_p, strict=True) if p < level]


def _distinct(evaluation: Evaluation, limits: Thresholds, siblings: Sequence[Pair]) -> Finding:
    """Where one of two siblings is stopped and the other approved, does the gap between them last?"""
    is_stopped = evaluation.stopped_segments
    parted = [(first, second) for first, second in siblings if is_stopped[first] and not is_stopped[second]]
    if not parted:
        return DISTINCT.skipped(T("no cut-off parts two leaves of one split"))
    sides = np.zeros((2, len(is_stopped)))  # [(stopped, approved), segment]
    for side, positions in enumerate(zip(*parted, strict=True)):
        sides[side, list(positions)] = 1
    before = evaluation.by_segment(TRAIN).merged(sides)
    after = evaluation.by_segment(evaluation.holdout).merged(sides)
    if not after.n.all():
        return DISTINCT.skipped(T("too few rows are held out"))

    gap_before = -np.diff(before.rate).item()
    gap_after = -np.diff(after.rate).item()
    # Each variance is taken at the rate of training and held-out rows together, which is never 0 by luck.
    rates = (before.effective_bad + after.effective_bad + 0.5) / (before.effective_n + after.effective_n + 1)
    error = np.sqrt(np.sum(rates * (1 - rates) * (1 / (4 * before.effective_n) + 1 / after.effective_n)))
    # A split was chosen for its gap, so some of it is always lost. Clearly more than half is too much.
    has_closed = normal_tail((gap_before / 2 - gap_after) / error) < level_of(limits)
    names = [
        f"{evaluation.model.segments.names[first]} / {evaluation.model.segments.names[second]}"
        for first, second in parted
    ]
    message = T(
        "Between neighbours that get different decisions ({pairs}), the gap in default rate is {after:z.1%} on "
        "held-out rows, against {before:z.1%} in training.",
        pairs=listed(names, _SEGMENTS_NAMED),
        after=gap_after,
        before=gap_before,
    )
    return DISTINCT.alert_if(has_closed, message)
