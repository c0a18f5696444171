"""Checks on what the decisions do: whom they stop, whether that lasts, and whether they meet their target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskrules.config.schema import DecisionsSettings, Thresholds
from riskrules.core.metrics import binomial_p, fisher_p
from riskrules.core.samples import TRAIN
from riskrules.core.text import T, Words, listed, sentences
from riskrules.evaluate.calibration import MATERIAL_FACTOR
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import (
    MODEL_NOUNS,
    NO_DECISIONS,
    NONE_HELD_OUT,
    Alert,
    Check,
    Finding,
    Status,
    about,
    level_of,
)
from riskrules.evaluate.lifts import Lift
from riskrules.evaluate.performance_checks import Causes
from riskrules.evaluate.scopes import Scope, latest_months
from riskrules.evaluate.shifts import Mix
from riskrules.model.base import BaseModel
from riskrules.model.decisions import DECISIONS

DECISIONS_CHECK = Check(
    "decisions",
    T("Decisions"),
    T("Check the feed of the inputs that moved. If the applicants changed, refit on recent loans."),
)
TARGET = Check("target", T("Target"), T("Use a model that meets the target, allow more rules, or change the target."))

_CHANGE_THE_STRATEGY = T("Change the steps of the strategy, or the target.")
_TARGET_MARGIN = 0.02
# A share of the loans has moved enough for this status if by so many points, or by this factor and half a point.
_MOVES: dict[Status, tuple[float, float]] = {"act": (0.10, 2.0), "review": (0.05, 1.5)}
_SMALLEST_MOVE = 0.005
# A rule that stopped so many of the loans has collapsed if its share has fallen by this factor.
_MATERIAL_RULE = 0.02
_COLLAPSE = 4


@dataclass(frozen=True, kw_only=True)
class DecisionShares:
    shares: Mapping[str, float]  # by decision
    n: float  # the effective number of loans

    @staticmethod
    def of(cube: Cube) -> "DecisionShares":
        counts = cube.where(cube.key("decision") == decision for decision in DECISIONS)
        shares = counts.weight / (counts.weight.sum() or 1)
        return DecisionShares(
            shares=dict(zip(DECISIONS, shares.tolist(), strict=True)), n=counts.total.effective_n.item()
        )

    @property
    def stopped(self) -> float:
        return self.shares["refer"] + self.shares["decline"]


def _move_status(before: float, after: float) -> Status:
    move = abs(after - before)
    for status, (points, factor) in _MOVES.items():
        if move >= points or (move >= _SMALLEST_MOVE and max(before, after) >= factor * min(before, after)):
            return status
    return "pass"


def share_alert(
    evaluation: Evaluation, scope: Scope, *, reference: DecisionShares, limits: Thresholds, causes: Causes
) -> Alert | None:
    """Has the share that is declined, or that is not approved, moved from the reference? Has a rule collapsed?"""
    cube = scope.of(evaluation.cube)
    now = DecisionShares.of(cube)
    moves = [(reference.stopped, now.stopped), (reference.shares["decline"], now.shares["decline"])]
    statuses = [
        _move_status(before, after)
        for before, after in moves
        if fisher_p(before * reference.n, reference.n, after * now.n, now.n) < level_of(limits) / len(moves)
    ]
    rules, has_collapsed = _moved_rules(evaluation, cube, limits)
    has_moved = bool(set(statuses) & set(_MOVES))
    if not has_moved and not has_collapsed:
        return None

    what = T(
        "Declines went from {declined_before:.1%} to {declined:.1%} in {place}, and approvals from "
        "{approved_before:.1%} to {approved:.1%}.",
        place=scope.words,
        declined_before=reference.shares["decline"],
        declined=now.shares["decline"],
        approved_before=reference.shares["approve"],
        approved=now.shares["approve"],
    )
    cause, columns = causes(scope)
    parts = [what, _incomplete_words(evaluation, cube), rules]
    if not has_moved:
        parts = [
            T("A rule that declines or refers has all but stopped hitting in {place}.", place=scope.words),
            rules,
            what,
        ]
    message = sentences(*parts, cause)
    return Alert(message=message, status="act" if "act" in statuses else "review", columns=columns)


def _incomplete_words(evaluation: Evaluation, cube: Cube) -> Words | None:
    share = cube.cells.weight[~evaluation.is_complete(cube)].sum() / cube.cells.weight.sum()
    return T("{share:.1%} lack a required input.", share=share) if share >= 0.01 else None


def _adverse_rules(model: BaseModel) -> Sequence[int]:
    """The positions of the segments that are rules which decline or refer."""
    for table in model.tables:
        if table.id_output == model.segments.output:
            decisions = [rule.values.get("decision", "approve") for rule in table.rules]
            return [position for position, decision in enumerate(decisions) if decision != "approve"]
    return range(model.segments.stopping_rules)


def _moved_rules(evaluation: Evaluation, cube: Cube, limits: Thresholds) -> tuple[Words | None, bool]:
    """A sentence on the rules that do not approve and whose hits clearly moved, and whether one of them collapsed."""
    adverse = _adverse_rules(evaluation.model)
    if not adverse:
        return None, False
    mix = Mix.of_segments(evaluation, cube)
    before = mix.shares_then
    after = mix.shares_now
    moved = [
        position
        for position in adverse
        if _move_status(before[position], after[position]) != "pass"
        and fisher_p(mix.then[position], mix.then.sum(), mix.now[position], mix.now.sum())
        < level_of(limits) / len(adverse)
    ]
    moved.sort(key=lambda position: -abs(after[position] - before[position]))
    shown = [
        T(
            "{segment} ({a:.1%} to {b:.1%})",
            segment=evaluation.segment_words(position),
            a=before[position],
            b=after[position],
        )
        for position in moved
    ]
    has_collapsed = any(before[position] >= max(_COLLAPSE * after[position], _MATERIAL_RULE) for position in moved)
    return T("The hits of these rules moved: {rules}.", rules=listed(shown, limit=4)) if moved else None, has_collapsed


def _lift(evaluation: Evaluation, sample: int) -> Lift:
    """Of the loans that their rule or score stops, over the approved ones."""
    cube = evaluation.cube.only(sample)
    is_approved = evaluation.is_approved(cube)
    return Lift.of(cube.where([~is_approved & evaluation.is_complete(cube), is_approved]))


def _lift_alert(evaluation: Evaluation, sample: int, limits: Thresholds) -> Alert | None:
    before = _lift(evaluation, TRAIN)
    after = _lift(evaluation, sample)
    if not before.has_halved(after, level=level_of(limits)):
        return None
    stopped, approved = after.rates
    message = T(
        "The loans that are stopped are no longer much riskier in {place}: {stopped:.1%} default, against "
        "{approved:.1%} of the approved. In training it was {stopped_before:.1%} against {approved_before:.1%}. "
        "Stopped are {segments}.",
        place=Scope.sample(sample).words,
        stopped=stopped,
        approved=approved,
        stopped_before=before.rates[0],
        approved_before=before.rates[1],
        segments=listed(map(evaluation.segment_words, np.flatnonzero(evaluation.stopped_segments).tolist()), limit=6),
    )
    return Alert(message=message, status="act" if stopped < MATERIAL_FACTOR * approved else "review")


def decisions_finding(evaluation: Evaluation, limits: Thresholds, causes: Causes) -> Finding:
    if not evaluation.model.has_decisions:
        return DECISIONS_CHECK.skipped(NO_DECISIONS)
    reference = DecisionShares.of(evaluation.cube.only(TRAIN))
    if not reference.shares["approve"]:
        finding = DECISIONS_CHECK.found("act", T("No training row is approved: every PD lies above the cut-off."))
        return replace(finding, advice=T("Set a looser cut-off under decisions."))
    if not reference.stopped:
        return DECISIONS_CHECK.skipped(T("the model stops next to no loan"))
    scopes = [*map(Scope.sample, reversed(evaluation.held_out)), *latest_months(evaluation.cube, evaluation.samples)]
    if not scopes:
        return DECISIONS_CHECK.skipped(NONE_HELD_OUT)
    alerts = [share_alert(evaluation, scope, reference=reference, limits=limits, causes=causes) for scope in scopes]
    alerts += [_lift_alert(evaluation, sample, limits) for sample in evaluation.held_out]
    shares = [
        T("{share:.1%} in {place}", share=DecisionShares.of(scope.of(evaluation.cube)).stopped, place=scope.words)
        for scope in [Scope.sample(TRAIN), *scopes]
    ]
    lift = T("Their lift has not clearly halved.") if evaluation.held_out else None
    evidence = sentences(T("Declined or referred are {shares}.", shares=listed(shares)), lift)
    return DECISIONS_CHECK.worst_of(alerts, otherwise=evidence)


def target_findings(
    evaluations: Sequence[Evaluation], settings: DecisionsSettings | None, limits: Thresholds
) -> list[Finding]:
    """One for each model; none without a target."""
    if not settings or (settings.target_approval_rate is None and settings.target_bad_rate is None):
        return []
    results = [_against_target(evaluation, settings, limits) for evaluation in evaluations]
    meeting = [
        T("The {model} meets it.", model=MODEL_NOUNS[evaluation.model.type_name])
        for evaluation, (is_missed, _) in zip(evaluations, results, strict=True)
        if not is_missed
    ]
    instead = meeting[0] if meeting else T("No model of this run meets it.")
    findings = []
    for evaluation, (is_missed, message) in zip(evaluations, results, strict=True):
        finding = TARGET.found("act", sentences(message, instead)) if is_missed else TARGET.found("pass", message)
        if is_missed and (cause := _rules_miss_target(evaluation, settings)):
            finding = replace(TARGET.found("act", sentences(message, cause)), advice=_CHANGE_THE_STRATEGY)
        findings += about(evaluation.model, [finding])
    return findings


def _rules_miss_target(evaluation: Evaluation, settings: DecisionsSettings) -> Words | None:
    """Why no cut-off could make a strategy meet the target, if none could."""
    if not evaluation.has_pd:
        return T("The strategy ends in no model, so it has no cut-off for the decisions section to set.")
    cube = evaluation.cube.only(TRAIN)
    share = cube.cells.weight[evaluation.reaches_cutoff(cube)].sum() / cube.cells.weight.sum()
    if evaluation.model.segments.stopping_rules and share < (settings.target_approval_rate or 0):
        return T("Only {share:.1%} pass the strategy's rules and are complete.", share=share)
    return None


def _against_target(evaluation: Evaluation, settings: DecisionsSettings, limits: Thresholds) -> tuple[bool, Words]:
    """Whether the target is missed, and the figures."""
    if settings.target_approval_rate is not None:
        # The rules are decided whole on the training volumes, so this miss is exact and needs no test.
        rate = evaluation.approval_rate(TRAIN)
        target = settings.target_approval_rate
        message = T(
            "{rate:.1%} of the training rows are approved, where {target:.1%} was asked.", rate=rate, target=target
        )
        return round(abs(rate - target), 9) > _TARGET_MARGIN, message

    assert settings.target_bad_rate is not None
    by_sample = [
        _against_bad_rate(evaluation, sample, target=settings.target_bad_rate, limits=limits)
        for sample in evaluation.held_out or evaluation.samples
    ]
    missed = [message for is_missed, message in by_sample if is_missed]
    return bool(missed), sentences(*(missed or [message for _, message in by_sample]))


def _against_bad_rate(evaluation: Evaluation, sample: int, *, target: float, limits: Thresholds) -> tuple[bool, Words]:
    cube = evaluation.cube.only(sample)
    cube = cube.filter(evaluation.is_approved(cube))
    approved = cube.cells.total
    rate = float(np.nan_to_num(approved.rate.item()))
    message: Words = T(
        "{rate:.2%} of the approved loans default in {place}, where at most {target:.2%} was asked.",
        rate=rate,
        place=Scope.sample(sample).words,
        target=target,
    )
    if evaluation.shift and len(cube):
        target = min(target * (evaluation.unshifted(cube).cells.total.mean_pd / approved.mean_pd).item(), 1)
        message = sentences(message, T("Before the shift of the PDs, that target is {target:.2%}.", target=target))
    is_material = rate > target + _TARGET_MARGIN or rate >= MATERIAL_FACTOR * target
    p = binomial_p(approved.effective_bad, approved.effective_n, target).item()
    return is_material and p < level_of(limits), message
