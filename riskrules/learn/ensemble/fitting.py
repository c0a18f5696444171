"""The challengers: a random forest and gradient boosting, on the same grower as every tree."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riskrules.config.schema import BoostingSettings, ForestSettings
from riskrules.core import parallel
from riskrules.core.hashing import mix, uniform
from riskrules.core.tallies import counted, tally
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows, bin_values
from riskrules.learn.binning.bins import Bins
from riskrules.learn.ensemble import losses
from riskrules.learn.target_statistics import RowChannels, target_statistics_for
from riskrules.learn.training import Training
from riskrules.learn.tree import sweeps
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.column_sampler import columns_per_node
from riskrules.learn.tree.grower import Grower, GrowerSettings
from riskrules.learn.tree.histograms import MemorySource, Source
from riskrules.learn.tree.splitter import CartSplitter
from riskrules.model.scaling import logistic
from riskrules.model.schema import Values

DISTINCT_SHARE = 1 - math.exp(-1)  # of the rows, in a bootstrap sample
_MAX_DRAWS = 12  # of one row, in a bootstrap sample
_POISSON_CDF = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(_MAX_DRAWS)])
_BOOTSTRAP_SALT = 100
_CHANNELS = 4  # for two classes, means and gradients alike
_VALIDATION_PARTS = 5
_ROWS_GROWN_TOGETHER = 150_000  # trees on few rows share the work between their levels
# For one row, in rough nanoseconds.
_COST_PER_GRADIENT = 3
_COST_PER_SCORE = 10


class ValuedTree(NamedTuple):
    binned_tree: BinnedTree
    values: Array  # [node]: what a row that ends there adds to the ensemble's sum


@dataclass(frozen=True, kw_only=True)
class BinnedEnsemble:
    """Trees whose leaf values add up, from `start`, to a mean or to log odds."""

    bins: Bins
    binned_trees: list[BinnedTree]
    node_values: list[Array]  # for each tree, [node]
    start: float
    log_odds: bool

    @property
    def tree_count(self) -> int:
        return len(self.binned_trees)

    def predict(self, codes: Array) -> Array:
        """The PD or amount of each row of `codes`, [row, column]."""
        total = np.full(len(codes), self.start)
        rows = np.arange(len(codes), dtype=np.int32)
        for binned_tree, values in zip(self.binned_trees, self.node_values, strict=True):
            total += values.take(binned_tree.leaves_of(codes, rows, self.bins.layout))
        return logistic(total) if self.log_odds else total

    def predict_values(self, values: Values, rows: int) -> Array:
        """The same for rows that are not binned yet. `values` must hold every column that training was offered."""
        codes, _ = bin_values(values.__getitem__, rows, self.bins.binned, self.bins.dtype)
        return self.predict(codes)


def bootstrapped(training: Training, number: int) -> Training:
    """The Poisson bootstrap sample of this number, as weights. A customer's rows are drawn together."""
    block = training.block
    assert block.draw is not None
    draws = np.searchsorted(_POISSON_CDF, uniform(mix(block.draw, _BOOTSTRAP_SALT + number)))
    resampled = training.with_block(replace(block, weight=block.weights * draws))
    return replace(resampled, max_weight=(training.max_weight or 1) * _MAX_DRAWS)


def fit_forest(training: Training, settings: ForestSettings) -> BinnedEnsemble:
    """The mean of trees on bootstrap samples. `training` needs its fold positions."""
    bins = _without_monotone(training.bins)
    criterion = "squared_error" if training.target.kind == "amount" else "gini"
    grower_settings = GrowerSettings(
        max_depth=settings.max_depth,
        min_leaf=settings.min_samples_leaf or max(3, round(training.rows * 0.0005)),
        columns_per_node=columns_per_node(settings.max_features, len(bins.binned)),
        seed=training.seed,
    )

    def grow_together(grower: Grower, numbers: range) -> list[ValuedTree]:
        samples = [bootstrapped(training, number) for number in numbers]
        drawn = [sample.block.take(np.flatnonzero(sample.block.weights)) for sample in samples]
        # A row weighs differently in each tree, so each tree gets a copy of its rows.
        block = BinnedRows.join(drawn)
        ends = np.cumsum([len(own.y) for own in drawn])
        rows = np.split(np.arange(ends[-1], dtype=np.int32), ends[:-1])
        outcome = target_statistics_for(samples[0], criterion)
        source = MemorySource(block.codes, layout=bins.layout, channels=outcome.channels(block), rows=rows)
        binned_trees = grower.grow(source, outcome, shares=[1.0] * len(numbers), salts=numbers)
        progress.done += len(numbers)
        return [ValuedTree(own, (outcome.rate(own.stats) + outcome.centre) / settings.trees) for own in binned_trees]

    def grow_trees(start: int, stop: int) -> list[ValuedTree]:
        grower = _grower(bins, grower_settings)  # one for each thread
        together = max(1, _ROWS_GROWN_TOGETHER // training.rows)
        groups = [range(first, min(first + together, stop)) for first in range(start, stop, together)]
        return [tree for numbers in groups for tree in grow_together(grower, numbers)]

    with tally("trees of the forest", settings.trees) as progress:
        parts = parallel.in_ranges(grow_trees, settings.trees, cost=1e9)  # always worth all threads
    trees = [tree for part in parts for tree in part]
    return BinnedEnsemble(
        bins=bins,
        binned_trees=[tree.binned_tree for tree in trees],
        node_values=[tree.values for tree in trees],
        start=0.0,
        log_odds=False,
    )


def fit_boosting(training: Training, settings: BoostingSettings, fold: int = 0) -> BinnedEnsemble:
    """Newton boosting, cut back to the round that is best on one fifth of the rows: the `fold`th, from 0 to 4.

    `training` needs its fold positions.
    """
    booster = _Booster(training, settings, fold)
    trees: list[ValuedTree] = []
    best_count = 0
    best_loss = booster.validation_loss()
    for number in counted(range(settings.rounds), unit="rounds of boosting, at most", total=settings.rounds):
        if len(trees) - best_count >= settings.patience:
            break
        trees.append(booster.add_tree(number))
        loss = booster.validation_loss()
        if loss < best_loss:
            best_count = len(trees)
            best_loss = loss
    return BinnedEnsemble(
        bins=booster.bins,
        binned_trees=[tree.binned_tree for tree in trees[:best_count]],
        node_values=[tree.values * booster.loss.scale for tree in trees[:best_count]],
        start=booster.loss.model_start,
        log_odds=booster.loss.is_log_odds,
    )


class _Booster:
    """Keeps the score of every training row as trees are added. The rows that trees are fitted on come first."""

    def __init__(self, training: Training, settings: BoostingSettings, fold: int) -> None:
        self.bins = _without_monotone(training.bins)
        self.learning_rate = settings.learning_rate
        columns = len(self.bins.binned)
        drawn = columns_per_node(settings.max_features, columns) or columns
        self.sweeps = drawn < columns and sweeps.is_faster(self.bins, drawn=drawn, depth=settings.max_depth)
        grower_settings = GrowerSettings(
            max_depth=settings.max_depth,
            min_leaf=settings.min_samples_leaf,
            columns_per_node=drawn,
            counts_only_drawn=self.sweeps,
            seed=training.seed + fold,
        )
        self.grower = _grower(self.bins, grower_settings)

        is_validation = _validation_part(training, fold)
        block = training.block.take(np.argsort(is_validation, kind="stable"))
        self.codes = block.codes
        self.all_rows = np.arange(training.rows, dtype=np.int32)
        self.fitted = training.rows - int(is_validation.sum())
        self.weight = block.weights / training.block.weights.mean()
        self.max_weight = float(self.weight.max())

        mean = float(np.average(block.y[: self.fitted], weights=self.weight[: self.fitted]))
        self.loss: losses.SquaredLoss | losses.LogLoss
        if training.target.kind == "amount":
            self.loss = losses.SquaredLoss(block.y, mean)
        else:
            self.loss = losses.LogLoss(block.y, mean)
        self.channels = RowChannels(lines=self.all_rows, table=np.zeros((self.fitted, _CHANNELS), np.int64))
        self.scores = np.full(training.rows, self.loss.first_score)
        # Each round writes to the same memory, since getting new memory costs more than filling it.
        self.predicted = np.empty(training.rows)
        self.residuals = np.empty(training.rows)
        self._predict(slice(None))

    def validation_loss(self) -> float:
        rows = slice(self.fitted, None)
        return float(np.sum(self.loss.row_losses(self.residuals[rows]) * self.weight[rows]))

    def add_tree(self, number: int) -> ValuedTree:
        """Grow a tree on the gradients, and add its values to the scores."""
        largest_gradient = self.max_weight * self.loss.largest_residual(self.residuals)
        outcome = losses.newton_statistics(len(self.all_rows), largest_gradient)

        def fill_gradients(start: int, stop: int) -> None:
            losses.fill_gradients(
                predicted=self.predicted[start:stop],
                residuals=self.residuals[start:stop],
                weight=self.weight[start:stop],
                is_log_odds=self.loss.is_log_odds,
                units=outcome.units,
                out=self.channels.table[start:stop],
            )

        parallel.in_ranges(fill_gradients, self.fitted, cost=_COST_PER_GRADIENT * self.fitted)
        (binned_tree,) = self.grower.grow(self._source(), outcome, salts=[number])
        values = losses.newton_steps(binned_tree.stats, outcome, self.learning_rate)

        def add_to_scores(start: int, stop: int) -> None:
            rows = slice(start, stop)
            leaves = binned_tree.leaves_of(self.codes, self.all_rows[rows], self.bins.layout)
            losses.add_values(values, leaves, self.scores[rows])
            self._predict(rows)

        parallel.in_ranges(add_to_scores, len(self.scores), cost=_COST_PER_SCORE * len(self.scores))
        return ValuedTree(binned_tree, values)

    def _source(self) -> Source:
        layout = self.bins.layout
        if self.sweeps:
            codes = self.codes[: self.fitted]
            return sweeps.SweptSource(codes, channels=self.channels.table, route_width=int(layout.listed.max()))
        return MemorySource(self.codes, layout=layout, channels=self.channels, rows=[self.all_rows[: self.fitted]])

    def _predict(self, rows: slice) -> None:
        self.loss.predict(self.scores[rows], out=self.predicted[rows])
        np.subtract(self.loss.y[rows], self.predicted[rows], out=self.residuals[rows])


def _validation_part(training: Training, fold: int) -> Array:
    """[row]: every fifth row or customer. Stratified like the folds, but cutting across them."""
    block = training.block
    assert block.place is not None
    if training.target.kind == "amount" or block.customer is not None:
        strata = [np.ones(len(block.y), bool)]
    else:
        strata = [block.y == 0, block.y == 1]
    is_validation = np.zeros(len(block.y), bool)
    for in_stratum in strata:
        _, ranks = np.unique(block.place[in_stratum], return_inverse=True)
        is_validation[in_stratum] = ranks % _VALIDATION_PARTS == fold
    return is_validation


def _without_monotone(bins: Bins) -> Bins:
    return Bins(bins.binned, {})


def _grower(bins: Bins, settings: GrowerSettings) -> Grower:
    splitter = CartSplitter(category_penalty=1)
    return Grower(layout=bins.layout, splitter=splitter, settings=settings, channel_count=_CHANNELS)
