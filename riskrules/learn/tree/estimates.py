"""What each node predicts, and how well that holds on other rows, from node stats alone."""

from typing import NamedTuple

import numpy as np

from riskrules.core.metrics import Ranking, class_score
from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import BinnedTree


def estimates(binned_tree: BinnedTree, outcome: TargetStatistics, shrinkage: float) -> Array:
    """For amounts [node]: the mean less the centre, or the median group's amount. Otherwise [node, class]: shares.

    The shares are shrunk hierarchically: the step from a parent with n rows to its child counts n / (n + shrinkage).
    """
    if outcome.uses_means:
        return outcome.rate(binned_tree.stats)
    weights = outcome.class_weights(binned_tree.stats)
    totals = weights.sum(axis=1, keepdims=True)
    if outcome.uses_medians:
        reaches_half = weights.cumsum(axis=1) >= totals / 2
        return outcome.group_amounts[reaches_half.argmax(axis=1)]
    shares = weights / np.where(totals > 0, totals, 1)
    rows = outcome.rows(binned_tree.stats)[:, np.newaxis]
    shrunk = shares.copy()
    for level in binned_tree.levels:
        parent = binned_tree.parent[level]
        step = np.where(totals[level] > 0, shares[level] - shares[parent], 0)
        shrunk[level] = shrunk[parent] + step * rows[parent] / (rows[parent] + shrinkage)
    return shrunk


class Predictions(NamedTuple):
    """What some nodes predict, beside the stats of the rows to test that on."""

    predicted: Array  # as `estimates` returns it
    stats: Array  # [node, channel]
    outcome: TargetStatistics

    def score(self, metric: str) -> float:
        """The metric over all the nodes, which must not overlap. Amounts are always scored by their criterion."""
        if not self.outcome.predicts_amounts:
            return class_score(metric, self.predicted, self.outcome.class_weights(self.stats))
        weight = self.outcome.weight(self.stats).sum()
        return float(self.losses(metric).sum() / weight) if weight else np.nan

    def losses(self, metric: str) -> Array:
        """[node]: the total loss of its rows. AUC does not add up over nodes, so Brier's loss stands in."""
        if self.outcome.uses_means:
            _, w, wy, wyy = (self.stats * self.outcome.units).T
            return wyy - 2 * self.predicted * wy + self.predicted**2 * w
        weights = self.outcome.class_weights(self.stats)
        if self.outcome.uses_medians:
            distances = np.abs(self.outcome.group_amounts - self.predicted[:, np.newaxis])
            return (weights * distances).sum(axis=1)
        if metric == "auc":
            metric = "brier"
        scores = np.nan_to_num(
            [class_score(metric, self.predicted[[node]], weights[[node]]) for node in range(len(weights))]
        )
        mean_losses = 1 - scores if metric == "accuracy" else scores
        return weights.sum(axis=1) * mean_losses

    def lead_over_chance(self) -> tuple[float, float]:
        """AUC less one half, and the variance that it would have if the nodes ranked at random."""
        good, bad = self.outcome.class_weights(self.stats).T
        ranking = Ranking.of(self.predicted[:, 1], good, bad)
        if not ranking.has_both:
            return 0.0, 0.0
        rows = self.outcome.rows(self.stats).sum()
        total = good.sum() + bad.sum()
        # The variance of Mann and Whitney's statistic.
        tie_correction = 1 - np.sum(((ranking.good + ranking.bad) / total) ** 3)
        variance = tie_correction * total**2 / (12 * good.sum() * bad.sum() * max(rows - 1, 1))
        return ranking.auc - 0.5, float(variance)
