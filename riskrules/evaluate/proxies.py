"""The inputs and rules that stand in for a protected group."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.hashing import shuffled_order
from riskrules.core.metrics import cramers_v, crosstab, effective_size, ratio
from riskrules.core.samples import TRAIN
from riskrules.core.text import T, Technical, Words, listed, sentences, visible
from riskrules.core.types import Array
from riskrules.data.sample.protected import is_postcode
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fairness import GroupOutcomes, Impact, rule_behind
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.fit_result import FitResult, Refit
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.row_samples import RowSample
from riskrules.model.base import BaseModel
from riskrules.model.condition import bin_index
from riskrules.model.schema import OTHER, Values

PROXIES = Check("proxies", T("Proxies"), T("Justify these inputs on their own merit, or add them to features.exclude."))

_ATTRIBUTION_ROWS = 20_000
_INPUTS_SHOWN = 5
_SEGMENTS_SHOWN = 3


def input_ties(model: BaseModel, rows: RowSample, all_groups: Sequence[Groups]) -> pl.DataFrame:
    """Cramér's V of each input with each protected column; for each of those, the strongest first."""
    input_bins = {
        item.column: bin_index(item.bins, model.column[item.column], rows.values[item.column])
        for item in model.metadata.distributions
    }
    # A policy rule has no distribution, and is true, false or unknown.
    input_bins |= {own.name: rows.values[own.name] - OTHER for own in model.features if own.name not in input_bins}
    weights = rows.roles.weight
    if weights is not None:
        weights = weights * effective_size(weights) / weights.sum()
    records = []
    for groups in all_groups:
        group_index = groups.index(rows.batch.frame)
        if len(np.unique(group_index)) < 2:
            continue
        others = [name for name in input_bins if name != groups.column]
        ties = [(cramers_v(crosstab(input_bins[name], group_index, weights=weights)), name) for name in others]
        for value, name in sorted(ties, reverse=True):
            records.append({"protected": groups.column, "column": name, "cramers_v": value})
    frame = frame_of_records(records, keys=["protected", "column", "cramers_v"])
    return frame.cast({"protected": pl.String, "column": pl.String, "cramers_v": pl.Float64})


def strongest_ties(ties: pl.DataFrame, count: int = _INPUTS_SHOWN) -> pl.DataFrame:
    return ties.group_by("protected", maintain_order=True).head(count)


def proxy_finding(model: BaseModel, ties: pl.DataFrame, limits: Thresholds) -> Finding:
    """Inputs that are tied to a protected column, and postcodes, which stand in for groups that no column names."""
    strong = ties.filter(pl.col("cramers_v") >= limits.proxy).rows()
    postcodes = [column for column in model.sources if is_postcode(column.name)]
    shown = [
        T("{input} for {column} ({value:.2f})", input=model.column[name].title, column=visible(protected), value=value)
        for protected, name, value in strong
    ]
    by_ties = Technical(
        exact=T(
            "Inputs tied to a protected column by a Cramér's V of {limit:.2f} or more: {inputs}.",
            limit=limits.proxy,
            inputs=listed(shown),
        ),
        plain=T(
            "Inputs that can stand in for a protected column (1 is a perfect tie): {inputs}.", inputs=listed(shown)
        ),
    )
    by_place = T(
        "A postcode can stand in for race or origin, and the model uses {columns}.",
        columns=listed(column.title for column in postcodes),
    )
    columns = [column for protected, name, _ in strong for column in (name, protected)]
    if postcodes:
        message = sentences(by_place, by_ties if strong else None)
        return PROXIES.found("review", message, columns=[*(column.name for column in postcodes), *columns])
    if ties.is_empty():
        return PROXIES.skipped(T("it takes an input, and a protected column with two groups"))
    return PROXIES.alert_if(strong, by_ties, columns=columns)


def inputs_behind(outcomes: GroupOutcomes, rows: RowSample) -> Words | None:
    """The inputs that make the gap in risk between the worst group and the reference: shuffling one narrows it."""
    if TRAIN not in (outcomes.scope.row_statuses or ()) or outcomes.scope.months:
        return rule_behind(outcomes)  # the training `rows` say nothing of later loans
    model = outcomes.evaluation.model
    rows = rows.thinned(_ATTRIBUTION_ROWS)
    group = outcomes.groups.index(rows.batch.frame)
    sides = [rows.roles.weights * (group == own) for own in (outcomes.worst_group, outcomes.impact.reference)]
    if not all(side.any() for side in sides):
        return None
    order = shuffled_order(len(rows), salt=0)

    def gap(changed: Values) -> float:
        risks = outcomes.evaluation.risks({**rows.values, **changed}, len(rows))
        return float(np.average(risks, weights=sides[0]) - np.average(risks, weights=sides[1]))

    whole = gap({})
    if not whole:
        return None
    parts = {column.title: 1 - gap({column.name: rows.values[column.name][order]}) / whole for column in model.features}
    largest = [title for title in sorted(parts, key=lambda title: -parts[title])[:3] if parts[title] >= 0.1]
    return T("The gap comes most from {columns}.", columns=listed(largest)) if largest else None


def skewed_segments(evaluation: Evaluation, all_groups: Sequence[Groups], limits: Thresholds) -> pl.DataFrame:
    """For each protected column, the segments in which one of its groups is most over-represented."""
    segments = evaluation.model.segments
    records = []
    for groups in all_groups:
        cube = evaluation.by_group[groups.column].only(evaluation.samples)
        loans = cube.crossed(cube.key("segment"), cube.key("group"), shape=(len(segments), len(groups)))
        share_inside = ratio(loans.weight, loans.weight.sum(axis=1, keepdims=True))
        share_overall = loans.weight.sum(axis=0) / loans.weight.sum()
        excess = np.where(loans.n >= limits.min_group, share_inside - share_overall, 0)
        for segment in np.argsort(-excess.max(axis=1), kind="stable")[:_SEGMENTS_SHOWN]:
            group = excess[segment].argmax()
            if excess[segment, group] > 0:
                record = {
                    "protected": groups.column,
                    segments.key: segments.names[segment],
                    "group": groups.names[group],
                    "share_inside": share_inside[segment, group],
                    "share_overall": share_overall[group],
                }
                records.append(record)
    return frame_of_records(records, keys=["protected", segments.key, "group", "share_inside", "share_overall"])


def without_strongest_proxy(
    fit: FitResult, evaluation: Evaluation, *, refit: Refit, all_groups: Sequence[Groups], ties: pl.DataFrame
) -> pl.DataFrame:
    """For each protected column, the model beside a refit that lacks the input in `without`; on held-out rows."""
    groups_of = {groups.column: groups for groups in all_groups}
    refit_without = cache(partial(_refit_without, fit, refit))
    records = []
    for protected, proxy, _ in strongest_ties(ties, count=1).rows():
        other = refit_without(proxy)
        if other is None:
            continue
        rows = fit.holdout_rows
        groups = groups_of[protected]
        is_approved, _ = evaluation.approves(rows.values, len(rows))
        cutoff = fit.training_rows.cutoff_for(other, evaluation.approval_rate(TRAIN))
        as_fitted = _measures(fit, groups, model=evaluation.model, is_approved=is_approved)
        refitted = _measures(fit, groups, model=other, is_approved=rows.pds(other) <= cutoff)
        records += [{"protected": protected, **as_fitted}, {"protected": protected, "without": proxy, **refitted}]
    return frame_of_records(records, keys=["protected", "without", "auc", "approval_rate", "lowest_impact_ratio"])


def _refit_without(fit: FitResult, refit: Refit, proxy: str) -> BaseModel | None:
    others = [position for name, position in fit.training.bins.position.items() if name != proxy]
    if not others or not fit.has_held_out_rows:
        return None
    return refit(fit.training.with_columns(others))


def _measures(fit: FitResult, groups: Groups, *, model: BaseModel, is_approved: Array) -> dict[str, float]:
    rows = fit.holdout_rows
    cube = Cube.of({"group": groups.index(rows.batch.frame), "is_approved": is_approved}, rows.roles)
    impact = Impact.in_cube(cube, cube.key("is_approved"), groups=groups, limits=fit.limits)
    return {
        "auc": rows.auc(model),
        "approval_rate": rows.mean(is_approved),
        "lowest_impact_ratio": float(np.fmin.reduce(impact.ratio)),
    }
