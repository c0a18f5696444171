"""Would other loans have given the same model, and the same decisions? Models are refitted on bootstrap draws."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from riskrules.config.schema import PruneSettings
from riskrules.core import parallel
from riskrules.core.errors import InputError
from riskrules.core.metrics import crosstab
from riskrules.core.samples import TRAIN
from riskrules.core.tallies import tally
from riskrules.core.text import NotAssessed, T, Words, listed, sentences
from riskrules.core.types import Array
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import ONE_RULE, TOO_FEW_ROWS, Check, Finding
from riskrules.evaluate.fit_result import FitResult, FittedStrategy, Refit
from riskrules.evaluate.flag_details import NO_FLAGS
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.learn.ensemble.fitting import DISTINCT_SHARE, bootstrapped
from riskrules.learn.rules.binned_rules import FoundKnockouts, any_holds
from riskrules.learn.rules.knockout_search import find_knockouts
from riskrules.learn.strategy import rows_for_knockouts
from riskrules.learn.training import Training
from riskrules.learn.tree.fitting import ALGORITHMS
from riskrules.model.base import BaseModel
from riskrules.model.tree import TreeModel

STABILITY = Check(
    "stability",
    T("Stability"),
    T("Fit a smaller model, try tree.algorithm: guided, or add data."),
)

_REFIT_ROWS = 50_000
_FEWEST_CUSTOMERS = 50
_SLOW_REFITS = 10  # for a card, and for algorithms that do much more than CART for one tree
_NEAR = 0.05  # two cuts are alike if at most this share of rows lies between them
_CLOSE_OVERLAP = 0.8
_POINTS_REFIT_ROWS = 20_000
_SEARCH_REFITS = 5
_KNOCKOUT_REFITS = 3
_COMPARED_ROWS = 20_000
_STABLE_KAPPA = 0.2  # Cohen's, of the decisions
_STABLE_OVERLAP = 0.3  # for amounts and classes, which have none

Model = TypeVar("Model")


@dataclass(frozen=True, kw_only=True)
class Stability:
    refits: int
    fitted_rows: int  # from which the draws were made
    columns: pl.DataFrame
    spread: pl.DataFrame | None  # None without held-out rows
    finding: Finding
    # These two are a tree's.
    rules: pl.DataFrame | None = None
    cuts: pl.DataFrame | None = None


def tree_stability(fit: FitResult, evaluation: Evaluation) -> Stability:
    """The refits have the tree's size."""
    if len(fit.tree.leaves) < 2:
        raise NotAssessed(ONE_RULE)
    config = fit.config
    if config.hand_tree:
        raise NotAssessed(T("the config spells out the tree, so no refit changes it"))
    training = fit.training.sample(_REFIT_ROWS)
    # A draw holds fewer distinct rows, so its leaves may be smaller in proportion.
    min_leaf = max(1, round(fit.fitted_tree.min_leaf * training.rows / fit.training.rows * DISTINCT_SHARE))
    tree_settings = config.tree.model_copy(update={"max_leaves": len(fit.tree.leaves), "min_samples_leaf": min_leaf})
    same_size = config.model_copy(
        update={"tree": tree_settings, "prune": PruneSettings(method="none"), "overrides": (), "decisions": None}
    )

    def refit(drawn: Training) -> TreeModel | None:
        try:
            return fit.refit(drawn, same_size, with_folds=False)
        except InputError:
            return None

    count = config.report.bootstraps
    if ALGORITHMS[config.tree.algorithm].is_slow:
        count = min(count, _SLOW_REFITS)
    refits = _refits(training, refit, count)
    overlaps = _overlaps(fit, refits)
    rules = {
        "rule_id": fit.tree.segments.names,
        "mean_overlap": overlaps.mean(axis=0),
        "found_again": (overlaps >= _CLOSE_OVERLAP).mean(axis=0),
    }
    spread = None
    if fit.has_held_out_rows:
        spread = _spread(config.metric, [fit.holdout_rows.metric(tree, config.metric) for tree in [fit.tree, *refits]])

    mean = float(np.average(overlaps.mean(axis=0), weights=fit.tree.segments.training_rows))
    by_overlap = T("Refits find a loan's rule again with a mean overlap of {mean:.0%}.", mean=mean)
    finding = STABILITY.alert_if(mean < _STABLE_OVERLAP, by_overlap)
    if evaluation.has_pd:
        finding = _same_decisions(fit, evaluation, refits)
    return Stability(
        refits=len(refits),
        fitted_rows=training.rows,
        columns=_recurring_columns(fit.tree, refits),
        spread=spread,
        finding=finding,
        rules=keyed_frame(rules),
        cuts=_recurring_cuts(fit, refits),
    )


def card_stability(fit: FitResult, evaluation: Evaluation) -> Stability:
    """Bins, columns and points are all chosen afresh."""
    return _points_stability(fit, evaluation, refit=fit.refit_card, most_refits=_SLOW_REFITS)


def flags_stability(fit: FitResult, evaluation: Evaluation) -> Stability:
    """The refits have as many flags."""
    count = len(evaluation.model.tables[0].rules)
    if not count:
        raise NotAssessed(NO_FLAGS)
    return _points_stability(fit, evaluation, refit=partial(fit.refit_flags, count=count), most_refits=_SEARCH_REFITS)


def knockouts_stability(fit: FitResult, fitted: FittedStrategy) -> Finding:
    """Do knock-outs that are mined on other draws decline the same loans?"""
    if not fitted.knockouts or not fitted.knockouts.rules:
        raise NotAssessed(T("the strategy has no knock-outs"))
    if fitted.settings.rules is not None:
        raise NotAssessed(T("the config lists the knock-outs, so no refit changes them"))
    training = rows_for_knockouts(fit.training.sample(_POINTS_REFIT_ROWS), fit.config)
    block = training.block

    def declines(found: FoundKnockouts) -> Array:
        return any_holds(found.rules, block)

    def refit(drawn: Training) -> FoundKnockouts | None:
        try:
            return find_knockouts(drawn, fitted.settings)[0]
        except InputError:
            return None

    refits = _refits(training, refit, min(fit.config.report.bootstraps, _KNOCKOUT_REFITS))
    is_stable, message = _agreement(declines(fitted.knockouts), map(declines, refits), weights=block.weights)
    return STABILITY.alert_if(not is_stable, T("For the knock-outs alone: {message}", message=message))


def _points_stability(fit: FitResult, evaluation: Evaluation, *, refit: Refit, most_refits: int) -> Stability:
    training = fit.training.sample(_POINTS_REFIT_ROWS)
    refits = _refits(training, refit, min(fit.config.report.bootstraps, most_refits))
    spread = None
    if fit.has_held_out_rows:
        spread = _spread("auc", [fit.holdout_rows.auc(card) for card in [evaluation.model, *refits]])
    return Stability(
        refits=len(refits),
        fitted_rows=training.rows,
        columns=_recurring_columns(evaluation.model, refits),
        spread=spread,
        finding=_same_decisions(fit, evaluation, refits),
    )


def _refits(training: Training, refit: Callable[[Training], Model | None], count: int) -> list[Model]:
    if training.customers < _FEWEST_CUSTOMERS:
        raise NotAssessed(TOO_FEW_ROWS)

    def on_draw(number: int) -> Model | None:
        drawn = bootstrapped(training, number)
        model = refit(drawn.with_block(drawn.block.take(np.flatnonzero(drawn.block.weights))))
        progress.done += 1
        return model

    with tally("refits", count) as progress:
        refits = [model for model in parallel.each(on_draw, range(count)) if model]
    if not refits:
        raise NotAssessed(T("no refit was made"))
    return refits


def _same_decisions(fit: FitResult, evaluation: Evaluation, refits: Sequence[BaseModel]) -> Finding:
    """Other cuts do no harm if they stop the same loans. Each refit approves as nearly the same share as it can."""
    rows = fit.training_rows.thinned(_COMPARED_ROWS)
    # By the PD alone, since a refit has neither overrides nor required inputs.
    cutoff = rows.cutoff_for(evaluation.model, evaluation.approval_rate(TRAIN))
    is_approved = rows.pds(evaluation.model) <= cutoff
    share = rows.mean(is_approved)
    if is_approved.all():
        return STABILITY.skipped(T("the model stops next to no loan"))

    again = (rows.pds(model) <= rows.cutoff_for(model, share) for model in refits)
    is_stable, message = _agreement(is_approved, again, weights=rows.roles.weights)
    if is_stable:
        return STABILITY.found("pass", message)
    uses = {column.name: np.mean([column.name in own.column for own in refits]) for column in evaluation.model.features}
    rarest = sorted(uses, key=lambda name: uses[name])[:3]
    shown = listed(f"{fit.titles[name]} ({uses[name]:.0%})" for name in rarest)
    cause = T("The inputs that recur least: {columns}.", columns=shown)
    return STABILITY.found("review", sentences(message, cause), columns=rarest)


def _agreement(decisions: Array, of_refits: Iterable[Array], *, weights: Array) -> tuple[bool, Words]:
    """Whether the refits decide alike by clearly more than chance, and the figures. A decision is true or false."""
    share = np.average(decisions, weights=weights)
    changed = []
    by_chance = []
    for again in of_refits:
        share_again = np.average(again, weights=weights)
        changed.append(np.average(decisions != again, weights=weights))
        by_chance.append(share * (1 - share_again) + (1 - share) * share_again)
    kappa = 1 - np.mean(changed) / np.mean(by_chance)
    message = T(
        "Refits on other draws of the loans change {changed:.1%} of the decisions; deciding at random would change "
        "{by_chance:.1%}.",
        changed=np.mean(changed),
        by_chance=np.mean(by_chance),
    )
    return bool(kappa >= _STABLE_KAPPA), message


def _overlaps(fit: FitResult, refits: list[TreeModel]) -> Array:
    """[refit, rule]: the largest Jaccard overlap of the rule's rows with those of a refitted rule."""
    rows = fit.training_rows
    own_index = rows.rule_index(fit.tree)

    def best_overlaps(refit: TreeModel) -> Array:
        in_both = crosstab(own_index, rows.rule_index(refit), len(fit.tree.leaves))
        in_either = in_both.sum(axis=1, keepdims=True) + in_both.sum(axis=0) - in_both
        return (in_both / np.maximum(in_either, 1)).max(axis=1)

    return np.array(parallel.each(best_overlaps, refits))


def _recurring_columns(model: BaseModel, refits: Sequence[BaseModel]) -> pl.DataFrame:
    uses = Counter(column.name for refit in refits for column in refit.features)
    uses.update(dict.fromkeys((column.name for column in model.features), 0))
    return frame_of_records(
        [
            {"column": name, f"in_{model.type_name}": name in model.column, "share_of_refits": count / len(refits)}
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


def _spread(metric: str, values: Sequence[float]) -> pl.DataFrame:
    """`values` are the model's and then the refits', on held-out rows."""
    own, *others = values
    low, median, high = np.quantile(others, (0.05, 0.5, 0.95))
    return frame_of_records([{"metric": metric, "value": own, "p05": low, "median": median, "p95": high}])
