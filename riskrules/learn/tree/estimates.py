"""What each node predicts, and how well that holds on other rows, from node statistics alone."""

import numpy as np

from riskrules.core.metrics import Ranking, class_score
from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics, uses_medians
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.criteria import SQUARED_ERROR


def predicts_amounts(outcome: TargetStatistics) -> bool:
    return outcome.measure.criterion == SQUARED_ERROR or uses_medians(outcome)


def estimates(binned_tree: BinnedTree, outcome: TargetStatistics, shrinkage: float) -> Array:
    """Per node: the mean or median, or a row of class shares shrunk toward the node's ancestors."""
    if outcome.measure.criterion == SQUARED_ERROR:
        return outcome.rate(binned_tree.stats)
    weights = outcome.class_weights(binned_tree.stats)
    totals = weights.sum(axis=1, keepdims=True)
    if uses_medians(outcome):
        return outcome.measure.points[1 + (weights.cumsum(axis=1) >= totals / 2).argmax(axis=1)]
    raw = weights / np.where(totals > 0, totals, 1)
    shrunk, rows = raw.copy(), outcome.rows(binned_tree.stats)[:, None]
    for level in binned_tree.levels:
        parent = binned_tree.parent[level]
        step = np.where(totals[level] > 0, raw[level] - raw[parent], 0)
        shrunk[level] = shrunk[parent] + step * rows[parent] / (rows[parent] + shrinkage)
    return shrunk


def node_losses(metric: str, predicted: Array, stats: Array, outcome: TargetStatistics) -> Array:
    """The total loss of each node's rows. AUC does not add up over nodes, so Brier's loss stands in."""
    if outcome.measure.criterion == SQUARED_ERROR:
        _, w, wy, wyy = (stats * outcome.units).T
        return wyy - 2 * predicted * wy + predicted**2 * w
    weights = outcome.class_weights(stats)
    if uses_medians(outcome):
        points = outcome.measure.points[1 : 1 + outcome.measure.classes]
        return (weights * np.abs(points - predicted[:, None])).sum(axis=1)
    metric = "brier" if metric == "auc" else metric
    scores = np.nan_to_num([class_score(metric, p[None], w[None]) for p, w in zip(predicted, weights, strict=True)])
    return weights.sum(axis=1) * (1 - scores if metric == "accuracy" else scores)


def score(metric: str, predicted: Array, stats: Array, outcome: TargetStatistics) -> float:
    """The metric over some leaves."""
    if not predicts_amounts(outcome):
        return class_score(metric, predicted, outcome.class_weights(stats))
    weight = outcome.weight(stats).sum()
    return float(node_losses(metric, predicted, stats, outcome).sum() / weight) if weight else np.nan


def lead_over_chance(predicted: Array, stats: Array, outcome: TargetStatistics) -> tuple[float, float]:
    """AUC less one half, and the variance that it would have if the leaves ranked at random."""
    good, bad = outcome.class_weights(stats).T
    ranking = Ranking.of(predicted[:, 1], good, bad)
    if not ranking.has_both:
        return 0.0, 0.0
    rows, total = outcome.rows(stats).sum(), good.sum() + bad.sum()
    untied = 1 - np.sum(((ranking.good + ranking.bad) / total) ** 3)
    return ranking.auc - 0.5, float(untied * total**2 / (12 * good.sum() * bad.sum() * max(rows - 1, 1)))
