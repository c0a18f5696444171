"""Results too good to be true: columns or trees that all but give the outcome away.

Strength is the AUC, or R² for amounts.
"""

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import PruneSettings, TreeSettings
from riskrules.core.metrics import Ranking
from riskrules.core.types import Array
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import Training
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.fitting import FittedTree, fit_tree
from riskrules.learn.tree.pruning import ROOT_ALPHA

_SAMPLE_ROWS = 50_000
# A column such as an amount recovered is ordinary for most loans, and so has no telling AUC. But where it is not, it
# is certain.
_PURE_RATE = 0.98
_PURE_ROWS = 30
_PURE_SHARE = 0.15  # of all defaults


def telling_columns(
    training: Training, histograms: Array, outcome: TargetStatistics, config: Config
) -> dict[str, float]:
    """The columns that reach the leak threshold alone, with their cross-validated strength, strongest first.

    `histograms` is [column, code, channel], over all training rows.
    """
    thresholds = config.report.thresholds
    limit = thresholds.leak_r2 if training.target.kind == "amount" else thresholds.leak_column_auc
    suspects = [column for column, stats in enumerate(histograms) if _training_strength(stats, outcome) >= limit]
    if not suspects:
        return {}
    sample = training.sample(_SAMPLE_ROWS)
    telling = {}
    for column in suspects:
        strength = _plain_tree_strength(sample.with_columns([column]), config)
        if strength >= limit:
            telling[training.bins.binned[column].column.name] = strength
    return {name: telling[name] for name in sorted(telling, key=lambda name: -telling[name])}


def pure_columns(training: Training, histograms: Array, outcome: TargetStatistics) -> dict[str, float]:
    """The columns in which values that nearly always default hold many of the defaults, each with that share."""
    pure = {}
    for binned, stats in zip(training.bins.binned, histograms, strict=True):
        good, bad = outcome.class_weights(stats[: binned.width]).T
        counts = np.column_stack([stats[: binned.width, ROWS], good, bad])
        listed = counts[: binned.listed]
        ranges = counts[binned.listed :]
        is_pure = listed[:, 2] >= _PURE_RATE * listed[:, 1:].sum(axis=1)
        # The pure ones among the blanks, codes and categories together; then the ranges up to and from each cut.
        candidates = [listed[is_pure & (listed[:, 0] >= RARE_ROWS)].sum(axis=0), *ranges.cumsum(axis=0)]
        rows, good_inside, bad_inside = np.array([*candidates, *ranges[::-1].cumsum(axis=0)]).T
        counts_as_pure = (rows >= _PURE_ROWS) & (bad_inside >= _PURE_RATE * (good_inside + bad_inside))
        share = bad_inside[counts_as_pure].max(initial=0) / bad.sum()
        if share >= _PURE_SHARE and bad.sum() <= good.sum():
            pure[binned.column.name] = float(share)
    return pure


def tree_strength(fitted: FittedTree, training: Training, config: Config, limit: float) -> float:
    """The cross-validated strength, or NaN if the tree stays under `limit` even on its own training rows."""
    # Absolute error gives no R², so a plain tree stands in for such a tree, as for one without folds.
    if not fitted.outcome.uses_medians:
        leaf_stats = fitted.binned_tree.stats[fitted.binned_tree.is_leaf]
        if _training_strength(leaf_stats, fitted.outcome) < limit:
            return np.nan
        if fitted.folds:
            return _fold_strength(fitted)
    return _plain_tree_strength(training.sample(_SAMPLE_ROWS), config)


def _training_strength(stats: Array, outcome: TargetStatistics) -> float:
    """The strength of giving each group in `stats`, [group, channel], its own training rate. This flatters."""
    stats = stats[stats[:, ROWS] > 0]
    if not outcome.predicts_amounts:
        good, bad = outcome.class_weights(stats).T
        return Ranking.of(outcome.rate(stats), good, bad).auc
    total = outcome.pooled_impurity(stats)
    return float(1 - outcome.impurity(stats).sum() / total) if total > 0 else 0.0


def _plain_tree_strength(training: Training, config: Config) -> float:
    """The cross-validated strength of a CART tree with the default settings."""
    plain = config.model_copy(update={"tree": TreeSettings(), "prune": PruneSettings(method="none"), "overrides": ()})
    return _fold_strength(fit_tree(training, plain, with_folds=True))


def _fold_strength(fitted: FittedTree) -> float:
    """The strength on the tree's held-out folds; NaN without folds."""
    if not fitted.folds:
        return np.nan
    if not fitted.outcome.predicts_amounts:
        return float(np.nanmean([fold.at(fitted.alpha).score("auc") for fold in fitted.folds]))
    root_error = np.mean([fold.at(ROOT_ALPHA).score("squared_error") for fold in fitted.folds])
    return float(1 - fitted.cv / root_error) if root_error > 0 else 0.0
