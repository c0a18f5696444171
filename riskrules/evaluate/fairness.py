"""Outcomes by protected group."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import normal_tail, ratio
from riskrules.core.text import T, Technical, Words, sentences, visible
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import STATUSES, Check, Finding, Status, level_of
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.scopes import ALL_ROWS, Scope

FAIRNESS = Check(
    "fairness",
    T("Fairness"),
    T("Have compliance review the gap, its business need, and less discriminatory alternatives."),
)

_REFERENCE_SHARE = 0.05  # a smaller group's luck must not set the bar for all


@dataclass(frozen=True, kw_only=True)
class Impact:
    """Per group. Those too small to assess have NaN."""

    approval_rate: Array
    reference: int  # unless it is given, the most approved of the large groups
    ratio: Array  # of the approval rate to the reference's
    p: Array  # Fisher's, that the two rates are one

    @staticmethod
    def of(whole: Counts, approved: Counts, limits: Thresholds, reference: int | None = None) -> "Impact":
        approval_rate = np.where(whole.n >= limits.min_group, ratio(approved.weight, whole.weight), np.nan)
        is_large = whole.n >= min(_REFERENCE_SHARE * whole.n.sum(), whole.n.max())
        if reference is None:
            reference = int(np.where(is_large, np.nan_to_num(approval_rate, nan=-1), -1).argmax())

        approvals = replace(whole, weighted_outcome=approved.weight)
        p = approvals.same_rate_p(approvals[[reference] * len(approval_rate)])
        p[np.isnan(approval_rate)] = np.nan
        p[reference] = np.nan
        return Impact(
            approval_rate=approval_rate, reference=reference, ratio=ratio(approval_rate, approval_rate[reference]), p=p
        )

    @staticmethod
    def in_cube(cube: Cube, is_approved: Array, *, groups: Groups, limits: Thresholds) -> "Impact":
        whole = cube.by("group", size=len(groups))
        approved = cube.filter(is_approved).by("group", size=len(groups))
        # The elderly may be favoured, so they are always set against the others.
        return Impact.of(whole, approved, limits, reference=None if groups.is_protected else 0)

    @property
    def is_assessed(self) -> Array:
        return ~np.isnan(self.approval_rate)


class GroupOutcomes:
    """How the groups of one column fare among the loans of a scope."""

    def __init__(self, evaluation: Evaluation, groups: Groups, scope: Scope, limits: Thresholds) -> None:
        self.evaluation = evaluation
        self.groups = groups
        self.scope = scope
        self.limits = limits
        self.cube = scope.of(evaluation.by_group[groups.column])
        self.counts = self.cube.by("group", size=len(groups))
        self.impact = Impact.in_cube(self.cube, evaluation.is_approved(self.cube), groups=groups, limits=limits)
        self.mean_pd = np.where(self.impact.is_assessed, self.counts.mean_pd, np.nan)
        deviation = _pd_deviation(self.cube) if evaluation.has_pd else np.nan
        self.pd_gap = ratio(self.mean_pd - self.mean_pd[self.impact.reference], deviation)
        # A blank age is no group that the law knows.
        self.is_judged = self.impact.is_assessed & (groups.is_protected | (np.arange(len(groups)) < 2))

    def frame(self) -> pl.DataFrame:
        """The AUC is on held-out loans where there are any. Empty groups have no row."""
        evaluation = self.evaluation
        impact = self.impact
        judged = self.cube.only(evaluation.held_out or evaluation.samples)
        frame = keyed_frame(
            {
                "protected": [self.groups.column] * len(self.groups),
                "group": self.groups.names,
                "n": self.counts.n,
                "approval_rate": impact.approval_rate,
                "impact_ratio": impact.ratio,
                "p": impact.p,
                "mean_pd": self.mean_pd,
                "pd_gap": self.pd_gap,
                "auc": np.where(impact.is_assessed, _aucs(judged, self.groups), np.nan),
                "note": [_note(impact, group) for group in range(len(self.groups))],
            }
        )
        return frame.filter(pl.col("n") > 0)

    @property
    def is_assessed(self) -> bool:
        return bool(self.is_judged.sum() >= 2 and self.impact.approval_rate[self.impact.reference] > 0)

    @cached_property
    def statuses(self) -> list[Status]:
        """By group. The reference was picked as the best, so the level is shared out over all pairs of groups."""
        limits = self.limits
        impact = self.impact
        judged = int(self.is_judged.sum())
        pairs = max(judged * (judged - 1) / 2, 1)
        n = self.counts.effective_n
        gap = np.abs(self.pd_gap) if self.groups.is_protected else self.pd_gap
        gap_z = ratio(gap, np.sqrt(ratio(1, n) + ratio(1, n[impact.reference])))
        level = level_of(limits) / pairs
        # The four-fifths rule comes with its own customary level.
        is_grave = (impact.ratio < limits.impact_act) & (impact.p < limits.significance / pairs)
        has_low_ratio = (impact.ratio < limits.impact_review) & (impact.p < level)
        has_gap = (gap >= limits.mean_difference) & np.array([2 * normal_tail(z) < level for z in gap_z])
        statuses = np.select([~self.is_judged, is_grave, has_low_ratio | has_gap], ["pass", "act", "review"], "pass")
        return statuses.tolist()

    @cached_property
    def worst_group(self) -> int:
        others = [group for group in np.flatnonzero(self.is_judged).tolist() if group != self.impact.reference]
        return min(others, key=lambda group: (STATUSES.index(self.statuses[group]), self.impact.ratio[group]))

    @property
    def words(self) -> Words:
        impact = self.impact
        worst = self.worst_group
        approvals = T(
            "By {column}, in {place}: {rate:.1%} of group {group} are approved, and {other:.1%} of group {reference}.",
            column=visible(self.groups.column),
            group=self.groups.names[worst],
            rate=impact.approval_rate[worst],
            place=self.scope.words,
            reference=self.groups.names[impact.reference],
            other=impact.approval_rate[impact.reference],
        )
        measures = T("The adverse impact ratio is {ratio:.3f}.", ratio=impact.ratio[worst])
        if self.evaluation.has_pd:
            measures = T(
                "The adverse impact ratio is {ratio:.3f}, and the standardised PD gap {gap:z.2f}.",
                ratio=impact.ratio[worst],
                gap=float(np.nan_to_num(self.pd_gap[worst])),
            )
        # Where approvals are alike, the alert would make no sense without its cause.
        has_gap = abs(self.pd_gap[worst]) >= self.limits.mean_difference
        risks = T(
            "Their mean predicted default rates are {pd:.1%} and {reference:.1%}.",
            pd=self.mean_pd[worst],
            reference=self.mean_pd[impact.reference],
        )
        assumed = None
        if not self.evaluation.model.has_decisions:
            assumed = T("No cut-off is set, so this assumes the one that best parts good loans from bad.")
        return sentences(approvals, assumed, Technical(exact=measures, plain=risks if has_gap else None))


def fairness_finding(by_scope: Sequence[GroupOutcomes], cause: Callable[[GroupOutcomes], Words | None]) -> Finding:
    """For one column. The first scope holds all loans, and `cause` words what lies behind a gap."""
    whole = by_scope[0]
    columns = [whole.groups.column]
    if not whole.is_assessed:
        reason = T("{column} has no two groups that are large enough and approved", column=visible(columns[0]))
        return FAIRNESS.skipped(reason, columns=columns)
    assessed = [outcomes for outcomes in by_scope if outcomes.is_assessed]
    worst = min(assessed, key=lambda outcomes: STATUSES.index(outcomes.statuses[outcomes.worst_group]))
    status = worst.statuses[worst.worst_group]
    if status != "pass":
        return FAIRNESS.found(status, sentences(worst.words, cause(worst)), columns=columns)
    if whole.impact.ratio[whole.worst_group] < whole.limits.impact_review:
        doubt = T("The groups are too small to tell this gap from chance.")
        return FAIRNESS.found("not_assessed", sentences(doubt, whole.words), columns=columns)
    return FAIRNESS.found("pass", whole.words, columns=columns)


def lowest_ratios_by_period(evaluation: Evaluation, all_groups: Sequence[Groups], limits: Thresholds) -> pl.DataFrame:
    """For each column and period, the group that fares worst; no row where the groups are too small."""
    records = []
    for groups in all_groups:
        for period, cube in evaluation.by_group[groups.column].by_period().items():
            outcomes = GroupOutcomes(replace(evaluation, by_group={groups.column: cube}), groups, ALL_ROWS, limits)
            if outcomes.is_assessed:
                worst = outcomes.worst_group
                record = {
                    "protected": groups.column,
                    "period": period,
                    "group": groups.names[worst],
                    "approval_rate": outcomes.impact.approval_rate[worst],
                    "impact_ratio": outcomes.impact.ratio[worst],
                    "p": outcomes.impact.p[worst],
                }
                records.append(record)
    return frame_of_records(records, keys=["protected", "period", "group", "approval_rate", "impact_ratio", "p"])


def rule_behind(outcomes: GroupOutcomes) -> Words | None:
    """The segment that stops the most more of the worst group than of the reference."""
    evaluation = outcomes.evaluation
    cube = outcomes.cube.filter(~evaluation.is_approved(outcomes.cube))
    shape = (len(outcomes.groups), len(evaluation.model.segments))
    stopped = cube.crossed(cube.key("group"), cube.key("segment"), shape).weight
    shares = ratio(stopped, outcomes.counts.weight[:, np.newaxis])
    excess = shares[outcomes.worst_group] - shares[outcomes.impact.reference]
    if not excess.max() > 0:
        return None
    return T("The largest part of the gap arises in {segment}.", segment=evaluation.segment_words(int(excess.argmax())))


def _pd_deviation(cube: Cube) -> float:
    pds = cube.key("pd")
    return (
        math.sqrt(np.cov(pds, aweights=cube.cells.weight, ddof=0))
        if len(np.unique(pds)) > 1 and cube.cells.weight.any()
        else 0
    )


def _aucs(cube: Cube, groups: Groups) -> Array:
    """An incumbent may rank by a `risk` that is no PD, and a strategy may not rank at all."""
    risk = next((key for key in ("risk", "pd") if key in cube.keys), None)
    if not risk:
        return np.full(len(groups), np.nan)
    by_group = (cube.filter(cube.key("group") == group) for group in range(len(groups)))
    return np.array([own.cells.ranking(own.key(risk)).auc for own in by_group])


def _note(impact: Impact, group: int) -> str | None:
    if not impact.is_assessed[group]:
        return "too_small"
    return "reference" if group == impact.reference else None
