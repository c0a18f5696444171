"""The inputs and rules that stand in for a protected group."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.errors import InputError
from riskrules.core.metrics import cramers_v, crosstab
from riskrules.core.samples import TRAIN
from riskrules.core.text import T, listed, visible
from riskrules.core.types import Array
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fairness import Impact
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.row_samples import RowSample
from riskrules.model.base import BaseModel
from riskrules.model.condition import bin_index
from riskrules.model.tree import TreeModel

PROXIES = Check("proxies", T("Proxies"), T("Justify these inputs on their own merit, or add them to features.exclude."))

_INPUTS_SHOWN = 5
_SEGMENTS_SHOWN = 3


def input_ties(model: BaseModel, rows: RowSample, all_groups: Sequence[Groups]) -> pl.DataFrame:
    """Cramér's V of each input with each protected column; for each of those, the strongest first."""
    input_bins = {
        item.column: bin_index(item.bins, model.column[item.column], rows.values[item.column])
        for item in model.metadata.distributions
    }
    records = []
    for groups in all_groups:
        group_index = groups.index(rows.batch.frame)
        others = [name for name in input_bins if name != groups.column]
        ties = [(cramers_v(crosstab(input_bins[name], group_index)), name) for name in others]
        for value, name in sorted(ties, reverse=True):
            records.append({"protected": groups.column, "column": name, "cramers_v": value})
    frame = frame_of_records(records, keys=["protected", "column", "cramers_v"])
    return frame.cast({"protected": pl.String, "column": pl.String, "cramers_v": pl.Float64})


def strongest_ties(ties: pl.DataFrame, count: int = _INPUTS_SHOWN) -> pl.DataFrame:
    return ties.group_by("protected", maintain_order=True).head(count)


def proxy_finding(model: BaseModel, ties: pl.DataFrame, limits: Thresholds) -> Finding:
    strong = strongest_ties(ties).filter(pl.col("cramers_v") >= limits.proxy).rows()
    shown = [
        T("{input} for {column} ({value:.2f})", input=model.column[name].title, column=visible(protected), value=value)
        for protected, name, value in strong
    ]
    message = T(
        "Inputs tied to a protected column by a Cramér's V of {limit:.2f} or more: {inputs}.",
        limit=limits.proxy,
        inputs=listed(shown),
    )
    columns = [column for protected, name, _ in strong for column in (name, protected)]
    return PROXIES.alert_if(strong, message, columns=columns)


def skewed_segments(evaluation: Evaluation, all_groups: Sequence[Groups], limits: Thresholds) -> pl.DataFrame:
    """For each protected column, the segments in which one of its groups is most over-represented."""
    segments = evaluation.model.segments
    records = []
    for groups in all_groups:
        cube = evaluation.by_group[groups.column].only(evaluation.samples)
        loans = cube.crossed(cube.key("segment"), cube.key("group"), shape=(len(segments), len(groups))).n
        share_inside = loans / np.maximum(loans.sum(axis=1, keepdims=True), 1)
        share_overall = loans.sum(axis=0) / loans.sum()
        excess = np.where(loans >= limits.min_group, share_inside - share_overall, 0)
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
    fit: FitResult, evaluation: Evaluation, *, all_groups: Sequence[Groups], ties: pl.DataFrame
) -> pl.DataFrame:
    """For each protected column, the tree beside a refit that lacks the input in `without`; on held-out rows."""
    groups_of = {groups.column: groups for groups in all_groups}
    training = evaluation.cube.only(TRAIN)
    approved = training.filter(evaluation.is_approved(training)).by("segment", size=len(fit.tree.leaves))
    approved_share = approved.weight.sum() / training.cells.weight.sum()

    records = []
    for protected, proxy, _ in strongest_ties(ties, count=1).rows():
        refit = _refit_without(fit, proxy)
        if refit is None:
            continue
        groups = groups_of[protected]
        as_fitted = _measures(fit, groups, tree=fit.tree, approves=approved.n > 0)
        refitted = _measures(fit, groups, tree=refit, approves=_nearest_approval(refit, share=approved_share))
        records += [{"protected": protected, **as_fitted}, {"protected": protected, "without": proxy, **refitted}]
    return frame_of_records(records, keys=["protected", "without", "auc", "approval_rate", "lowest_impact_ratio"])


def _refit_without(fit: FitResult, proxy: str) -> TreeModel | None:
    others = [position for name, position in fit.training.bins.position.items() if name != proxy]
    if not others or not fit.has_held_out_rows:
        return None
    config = fit.config.model_copy(update={"overrides": (), "decisions": None})
    try:
        return fit.refit(fit.training.with_columns(others), config)
    except InputError:
        return None


def _nearest_approval(tree: TreeModel, share: float) -> Array:
    """The safest rules whose share of the training weight comes nearest to this one."""
    pds = np.array(tree.segments.predictions)
    weights = np.array([leaf.node.weight for leaf in tree.leaves])
    options = pds <= pds[:, np.newaxis]  # [cut-off, rule]
    return options[np.abs(options @ weights / weights.sum() - share).argmin()]


def _measures(fit: FitResult, groups: Groups, *, tree: TreeModel, approves: Array) -> dict[str, float]:
    """`approves` is by rule."""
    rows = fit.holdout_rows
    keys = {"group": groups.index(rows.batch.frame), "is_approved": approves.take(rows.rule_index(tree))}
    cube = Cube.of(keys, rows.roles)
    is_approved = cube.key("is_approved")
    impact = Impact.in_cube(cube, is_approved, groups=groups, limits=fit.limits)
    return {
        "auc": rows.metric(tree, "auc"),
        "approval_rate": cube.cells.weight[is_approved].sum() / cube.cells.weight.sum(),
        "lowest_impact_ratio": float(np.fmin.reduce(impact.ratio)),
    }
