"""Outcomes by protected group."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import ratio
from riskrules.core.text import T, visible
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Check, Finding, Status
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.groups import Groups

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
    reference: int  # the most approved of the large groups
    ratio: Array  # of the approval rate to the reference's
    p: Array  # Fisher's, that the two rates are one

    @staticmethod
    def of(whole: Counts, approved: Counts, limits: Thresholds) -> "Impact":
        approval_rate = np.where(whole.n >= limits.min_group, ratio(approved.weight, whole.weight), np.nan)
        is_large = whole.n >= min(_REFERENCE_SHARE * whole.n.sum(), whole.n.max())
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
        return Impact.of(whole, approved, limits)

    @property
    def is_assessed(self) -> Array:
        return ~np.isnan(self.approval_rate)


def outcomes_by_group(evaluation: Evaluation, groups: Groups, limits: Thresholds) -> tuple[pl.DataFrame, Finding]:
    """Over all samples, but the AUC on held-out loans where there are any. Empty groups have no row."""
    cube = evaluation.by_group[groups.column].only(evaluation.samples)
    counts = cube.by("group", size=len(groups))
    impact = Impact.in_cube(cube, evaluation.is_approved(cube), groups=groups, limits=limits)
    mean_pd = np.where(impact.is_assessed, counts.mean_pd, np.nan)
    pd_gap = ratio(mean_pd - mean_pd[impact.reference], _pd_deviation(cube))
    aucs = _aucs(cube.only(evaluation.held_out or evaluation.samples), groups)

    frame = keyed_frame(
        {
            "protected": [groups.column] * len(groups),
            "group": groups.names,
            "n": counts.n,
            "approval_rate": impact.approval_rate,
            "impact_ratio": impact.ratio,
            "p": impact.p,
            "mean_pd": mean_pd,
            "pd_gap": pd_gap,
            "auc": np.where(impact.is_assessed, aucs, np.nan),
            "note": [_note(impact, group) for group in range(len(groups))],
        }
    )
    return frame.filter(pl.col("n") > 0), _finding(groups, impact, pd_gap=pd_gap, limits=limits)


def _pd_deviation(cube: Cube) -> float:
    pds = cube.key("pd")
    return math.sqrt(np.cov(pds, aweights=cube.cells.weight, ddof=0)) if np.ptp(pds) else 0


def _aucs(cube: Cube, groups: Groups) -> Array:
    by_group = (cube.filter(cube.key("group") == group) for group in range(len(groups)))
    return np.array([own.cells.ranking(own.key("pd")).auc for own in by_group])


def _note(impact: Impact, group: int) -> str | None:
    if not impact.is_assessed[group]:
        return "too_small"
    return "reference" if group == impact.reference else None


def _finding(groups: Groups, impact: Impact, *, pd_gap: Array, limits: Thresholds) -> Finding:
    name = visible(groups.column)
    if impact.is_assessed.sum() < 2 or not impact.approval_rate[impact.reference]:
        reason = T("{column} has no two groups that are large enough and approved", column=name)
        return FAIRNESS.skipped(reason, columns=[groups.column])

    worst = int(np.nanargmin(impact.ratio))
    widest_gap = float(np.nan_to_num(np.abs(pd_gap)).max())
    status: Status = "pass"
    if ((impact.ratio < limits.impact_act) & (impact.p < limits.significance)).any():
        status = "act"
    elif impact.ratio[worst] < limits.impact_review or widest_gap >= limits.mean_difference:
        status = "review"
    message = T(
        "{column}: the lowest adverse impact ratio is {ratio:.3f} (group {group} against {reference}); "
        "the widest standardised PD gap is {gap:.2f}.",
        column=name,
        ratio=impact.ratio[worst],
        group=groups.names[worst],
        reference=groups.names[impact.reference],
        gap=widest_gap,
    )
    return FAIRNESS.found(status, message, columns=[groups.column])
