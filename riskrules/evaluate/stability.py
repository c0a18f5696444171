"""Would other loans have given the same rules? Trees of the same size are refitted on bootstrap draws."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.config.schema import PruneSettings
from riskrules.core import parallel
from riskrules.core.errors import InputError
from riskrules.core.metrics import crosstab
from riskrules.core.text import NotAssessed, T
from riskrules.core.types import Array
from riskrules.evaluate.findings import ONE_RULE, TOO_FEW_ROWS, Check, Finding
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.learn.ensemble.fitting import DISTINCT_SHARE, bootstrapped
from riskrules.learn.training import Training
from riskrules.learn.tree.fitting import ALGORITHMS
from riskrules.model.tree import TreeModel

STABILITY = Check(
    "stability",
    T("Stability"),
    T("Sign the segments, not their exact cuts; or fit a smaller tree, or try tree.algorithm: guided."),
)

_REFIT_ROWS = 50_000
_FEWEST_CUSTOMERS = 50
_SLOW_REFITS = 10  # for algorithms that do much more than CART for one tree
_NEAR = 0.05  # two cuts are alike if at most this share of rows lies between them
_CLOSE_OVERLAP = 0.8
_STABLE_OVERLAP = 0.5


@dataclass(frozen=True, kw_only=True)
class Stability:
    refits: int
    fitted_rows: int  # from which the draws were made
    rules: pl.DataFrame
    columns: pl.DataFrame
    cuts: pl.DataFrame
    spread: pl.DataFrame | None  # None without held-out rows
    finding: Finding


def bootstrap_stability(fit: FitResult) -> Stability:
    if len(fit.tree.leaves) < 2:
        raise NotAssessed(ONE_RULE)
    training = fit.training.sample(_REFIT_ROWS)
    if training.customers < _FEWEST_CUSTOMERS:
        raise NotAssessed(TOO_FEW_ROWS)
    refits = _refits(fit, training)
    if not refits:
        raise NotAssessed(T("no refit was made"))

    overlaps = _overlaps(fit, refits)
    segments = fit.tree.segments
    rules = {
        "rule_id": segments.names,
        "mean_overlap": overlaps.mean(axis=0),
        "found_again": (overlaps >= _CLOSE_OVERLAP).mean(axis=0),
    }
    mean = float(np.average(overlaps.mean(axis=0), weights=segments.training_rows))
    message = T("Refits find a loan's rule again with a mean overlap of {mean:.0%}.", mean=mean)
    return Stability(
        refits=len(refits),
        fitted_rows=training.rows,
        rules=keyed_frame(rules),
        columns=_recurring_columns(fit.tree, refits),
        cuts=_recurring_cuts(fit, refits),
        spread=_spread(fit, refits) if fit.has_held_out_rows else None,
        finding=STABILITY.alert_if(mean < _STABLE_OVERLAP, message),
    )


def _refits(fit: FitResult, training: Training) -> list[TreeModel]:
    config = fit.config
    # A draw holds fewer distinct rows, so its leaves may be smaller in proportion.
    min_leaf = max(1, round(fit.fitted_tree.min_leaf * training.rows / fit.training.rows * DISTINCT_SHARE))
    tree_settings = config.tree.model_copy(update={"max_leaves": len(fit.tree.leaves), "min_samples_leaf": min_leaf})
    same_size = config.model_copy(
        update={"tree": tree_settings, "prune": PruneSettings(method="none"), "overrides": (), "decisions": None}
    )

    def refit(number: int) -> TreeModel | None:
        drawn = bootstrapped(training, number)
        distinct_rows = drawn.block.take(np.flatnonzero(drawn.block.weights))
        try:
            return fit.refit(drawn.with_block(distinct_rows), same_size, with_folds=False)
        except InputError:
            return None

    count = config.report.bootstraps
    if ALGORITHMS[config.tree.algorithm].is_slow:
        count = min(count, _SLOW_REFITS)
    return [tree for tree in parallel.each(refit, range(count)) if tree]


def _overlaps(fit: FitResult, refits: list[TreeModel]) -> Array:
    """[refit, rule]: the largest Jaccard overlap of the rule's rows with those of a refitted rule."""
    rows = fit.training_rows
    own_index = rows.rule_index(fit.tree)

    def best_overlaps(refit: TreeModel) -> Array:
        in_both = crosstab(own_index, rows.rule_index(refit), len(fit.tree.leaves))
        in_either = in_both.sum(axis=1, keepdims=True) + in_both.sum(axis=0) - in_both
        return (in_both / np.maximum(in_either, 1)).max(axis=1)

    return np.array(parallel.each(best_overlaps, refits))


def _recurring_columns(tree: TreeModel, refits: list[TreeModel]) -> pl.DataFrame:
    uses = Counter(column.name for refit in refits for column in refit.inputs)
    uses.update(dict.fromkeys((column.name for column in tree.inputs), 0))
    return frame_of_records(
        [
            {"column": name, "in_tree": name in tree.column, "share_of_refits": count / len(refits)}
            for name, count in uses.most_common()
        ]
    )


def _cuts(tree: TreeModel) -> set[tuple[str, float]]:
    """Each cut on an input, with the input's name."""
    conditions = [node.condition for node in tree.tree.nodes if node.condition]
    return {
        (condition.column, condition.high)
        for condition in conditions
        if condition.high is not None and not tree.column[condition.column].terms
    }


def _recurring_cuts(fit: FitResult, refits: list[TreeModel]) -> pl.DataFrame:
    cuts_by_refit = [_cuts(refit) for refit in refits]
    records = []
    for name, cut in sorted(_cuts(fit.tree)):
        ordered = np.sort(fit.training_rows.values[name])
        rows_below = np.searchsorted(ordered, cut, side="right")
        has_near_cut = []
        for cuts in cuts_by_refit:
            others_below = np.searchsorted(ordered, [other for column, other in cuts if column == name], side="right")
            has_near_cut.append((np.abs(others_below - rows_below) <= _NEAR * len(ordered)).any())
        has_same_cut = [(name, cut) in cuts for cuts in cuts_by_refit]
        records.append({"column": name, "at": cut, "exactly": np.mean(has_same_cut), "nearly": np.mean(has_near_cut)})
    return frame_of_records(records, keys=["column", "at", "exactly", "nearly"]).cast({"at": pl.Float64})


def _spread(fit: FitResult, refits: list[TreeModel]) -> pl.DataFrame:
    metric = fit.config.metric
    rows = fit.holdout_rows
    low, median, high = np.quantile([rows.metric(refit, metric) for refit in refits], (0.05, 0.5, 0.95))
    record = {"metric": metric, "value": rows.metric(fit.tree, metric), "p05": low, "median": median, "p95": high}
    return frame_of_records([record])
