"""The challengers: a random forest and gradient boosting, on the same grower as every tree."""

import math
from dataclasses import dataclass, replace

import numpy as np

from riskrules.config.schema import BoostingSettings, ForestSettings
from riskrules.core import parallel
from riskrules.core.hashing import mix, uniform
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Bins
from riskrules.learn.compiled import hot
from riskrules.learn.target_statistics import TargetStatistics, step_for, target_statistics_for
from riskrules.learn.training import Training
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.cart import columns_per_node
from riskrules.learn.tree.criteria import NEWTON, RIDGE, Measure
from riskrules.learn.tree.grower import Grower, Limits
from riskrules.learn.tree.histograms import MemorySource
from riskrules.learn.tree.splitter import Cart
from riskrules.model.scaling import logistic

DISTINCT_SHARE = 1 - math.exp(-1)  # of the rows, in a bootstrap sample
_MAX_DRAWS = 12
_POISSON = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(_MAX_DRAWS)])


@dataclass(frozen=True)
class BinnedEnsemble:
    """Trees whose leaf values add up, from `start`, to a mean or to log odds."""

    bins: Bins
    binned_trees: list[BinnedTree]
    values: list[Array]
    start: float
    log_odds: bool

    def predict(self, codes: Array) -> Array:
        total, rows = np.full(len(codes), self.start), np.arange(len(codes), dtype=np.int32)
        for binned_tree, values in zip(self.binned_trees, self.values, strict=True):
            total += values.take(binned_tree.leaves(codes, rows, self.bins.layout))
        return logistic(total) if self.log_odds else total


def bootstrapped(training: Training, number: int) -> Training:
    """A Poisson bootstrap, as weights. A customer's rows are drawn together."""
    block = training.block
    assert block.draw is not None
    counts = np.searchsorted(_POISSON, uniform(mix(block.draw, 100 + number)))
    resampled = training.with_block(replace(block, weight=block.weights * counts))
    return replace(resampled, max_weight=(training.max_weight or 1) * _MAX_DRAWS)


def _unconstrained(bins: Bins) -> Bins:
    return Bins(bins.binned, {})


def fit_forest(training: Training, settings: ForestSettings) -> BinnedEnsemble:
    bins, is_amount = _unconstrained(training.bins), training.target.kind == "amount"
    limits = Limits(
        settings.max_depth,
        settings.min_samples_leaf or max(3, round(training.rows * 0.0005)),
        columns_per_node=columns_per_node(settings.max_features, len(bins.binned)),
        seed=training.seed,
    )

    def grow(start: int, stop: int) -> list[tuple[BinnedTree, Array]]:
        grower, trees = Grower(bins.layout, Cart(1), limits, 4), []
        for number in range(start, stop):
            resampled = bootstrapped(training, number)
            block, outcome = resampled.block, target_statistics_for(resampled, "squared_error" if is_amount else "gini")
            rows = np.flatnonzero(block.weights).astype(np.int32)
            source = MemorySource(block.codes, bins.layout, outcome.channels(block.y, block.weight), [rows])
            (binned_tree,) = grower.grow(source, outcome, salt=number)
            trees.append((binned_tree, (outcome.rate(binned_tree.stats) + outcome.centre) / settings.trees))
        return trees

    trees = [tree for part in parallel.in_ranges(grow, settings.trees, 1e9) for tree in part]
    return BinnedEnsemble(bins, [binned_tree for binned_tree, _ in trees], [values for _, values in trees], 0.0, False)


def fit_boosting(training: Training, settings: BoostingSettings, fold: int = 0) -> BinnedEnsemble:
    """Stops early on one fifth of the rows, the `fold`th."""
    bins, block, is_amount = _unconstrained(training.bins), training.block, training.target.kind == "amount"
    validating = _every_fifth(block, fold, not is_amount)
    fitted, everyone = np.flatnonzero(~validating).astype(np.int32), np.arange(training.rows, dtype=np.int32)
    weight = block.weights / block.weights.mean()
    mean = float(np.average(block.y[fitted], weights=weight[fitted]))
    spread = float(block.y.std()) or 1.0 if is_amount else 1.0
    y = (block.y - mean) / spread if is_amount else block.y
    start = 0.0 if is_amount else math.log(max(mean, 1e-6) / max(1 - mean, 1e-6))
    per_node = columns_per_node(settings.max_features, len(bins.binned))
    limits = Limits(settings.max_depth, settings.min_samples_leaf, columns_per_node=per_node, seed=training.seed + fold)
    grower = Grower(bins.layout, Cart(1), limits, 4)
    scores, values, losses = np.full(training.rows, start), [], []
    binned_trees: list[BinnedTree] = []
    check, heaviest, table = np.flatnonzero(validating), float(weight.max()), np.zeros((training.rows, 4), np.int64)
    while True:
        predicted = scores if is_amount else logistic(scores)
        residual = y - predicted
        errors = residual[check] ** 2 if is_amount else -np.log(np.maximum(1 - np.abs(residual[check]), 1e-15))
        losses.append(float(np.sum(errors * weight[check])))
        best = int(np.argmin(losses))
        if len(binned_trees) == settings.rounds or len(binned_trees) - best >= settings.patience:
            break
        steepest = heaviest * (float(np.abs(residual).max()) if is_amount else 1)
        outcome = _newton(step_for(training.rows), step_for(training.rows * steepest))
        _fill_gradients(predicted, residual, weight, is_amount, outcome.units, table)
        source = MemorySource(block.codes, bins.layout, (everyone, table), [fitted])
        (binned_tree,) = grower.grow(source, outcome, salt=len(binned_trees))
        _, h, g, _ = (binned_tree.stats * outcome.units).T
        binned_trees.append(binned_tree)
        values.append(settings.learning_rate * g / (h + RIDGE))
        scores += values[-1].take(binned_tree.leaves(block.codes, everyone, bins.layout))
    return BinnedEnsemble(
        bins, binned_trees[:best], [v * spread for v in values[:best]], mean if is_amount else start, not is_amount
    )


@hot
def _fill_gradients(
    predicted: Array, residual: Array, weight: Array, is_amount: bool, units: Array, table: Array
) -> None:
    per_hessian, per_gradient = 1 / units[1], 1 / units[2]  # powers of two, so exact
    for row in range(len(table)):
        hessian = weight[row] if is_amount else weight[row] * predicted[row] * (1 - predicted[row])
        table[row, 0] = 1
        table[row, 1] = np.rint(hessian * per_hessian)
        table[row, 2] = np.rint(weight[row] * residual[row] * per_gradient)


def _every_fifth(block: BinnedRows, fold: int, by_class: bool) -> Array:
    """Stratified and by customer, like the folds, but cutting across them."""
    assert block.place is not None
    validating = np.zeros(len(block.y), bool)
    for rows in (block.y == k for k in (0, 1)) if by_class and block.customer is None else (slice(None),):
        validating[rows] = np.unique(block.place[rows], return_inverse=True)[1] % 5 == fold
    return validating


def _newton(hessian_step: float, gradient_step: float) -> TargetStatistics:
    units = np.array([1.0, hessian_step, gradient_step, 0.0])
    channel = np.eye(4) * units
    return TargetStatistics(Measure(NEWTON, 2, units, channel[1], channel[2], np.zeros(4), False), units)
