"""Results too good to be true: single columns that all but give the outcome away."""

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import PruneSettings, TreeSettings
from riskrules.core.metrics import Ranking
from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics, uses_medians
from riskrules.learn.training import Training
from riskrules.learn.tree.estimates import score
from riskrules.learn.tree.fitting import FittedTree, fit_tree

_SAMPLE_ROWS = 50_000


def strength(fitted: FittedTree) -> float:
    """Cross-validated AUC, or R² for amounts; NaN without folds."""
    if not fitted.folds:
        return np.nan
    if fitted.training.target.kind == "default":
        return float(np.nanmean([score("auc", *fold.at(fitted.alpha)) for fold in fitted.folds] + [np.nan]))
    root = np.mean([score("", *fold.at(np.finfo(float).max / 2)) for fold in fitted.folds])
    return float(1 - fitted.cv / root) if root > 0 else 0.0


def cross_validated_strength(training: Training, config: Config) -> float:
    """The strength of a plain tree of the default size."""
    plain = config.model_copy(update={"tree": TreeSettings(), "prune": PruneSettings(method="none"), "overrides": ()})
    return strength(fit_tree(training, plain, with_folds=True))


def tree_strength(fitted: FittedTree, training: Training, config: Config, limit: float) -> float:
    """Cross-validated, unless the tree stays under `limit` even on its own training rows."""
    kind, binned_tree = training.target.kind, fitted.binned_tree
    if uses_medians(fitted.outcome):
        return cross_validated_strength(training.sample(_SAMPLE_ROWS), config)
    if in_sample_strength(binned_tree.stats[binned_tree.branches == 0], fitted.outcome, kind) < limit:
        return np.nan
    return strength(fitted) if fitted.folds else cross_validated_strength(training.sample(_SAMPLE_ROWS), config)


def in_sample_strength(stats: Array, outcome: TargetStatistics, kind: str) -> float:
    """The strength of giving each group its own training rate, which flatters."""
    stats = stats[stats[:, 0] > 0]
    if kind == "default":
        return Ranking.of(outcome.rate(stats), *outcome.class_weights(stats).T).auc
    total = outcome.impurity(stats.sum(axis=0, keepdims=True))[0]
    return float(1 - outcome.impurity(stats).sum() / total) if total > 0 else 0.0


def telling_columns(
    training: Training, histograms: Array, outcome: TargetStatistics, config: Config
) -> dict[str, float]:
    """The columns that reach the leak threshold alone, strongest first."""
    kind, thresholds = training.target.kind, config.report.thresholds
    limit = thresholds.leak_r2 if kind == "amount" else thresholds.leak_column_auc
    suspects = [j for j, stats in enumerate(histograms) if in_sample_strength(stats, outcome, kind) >= limit]
    sample = training.sample(_SAMPLE_ROWS) if suspects else training
    found = {
        training.bins.binned[j].column.name: cross_validated_strength(sample.with_columns([j]), config)
        for j in suspects
    }
    return {name: found[name] for name in sorted(found, key=lambda name: -found[name]) if found[name] >= limit}
