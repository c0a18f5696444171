"""Cross-validation inside the training rows: the size of the tree, and how far its PDs shrink."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.metrics import better_sign
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import HeldOut, Training
from riskrules.learn.tree import pruning
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.estimates import estimates, lead_over_chance, predicts_amounts, score

SHRINKAGES = (1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0, 2000.0, 5000.0)
_WHILE_SIZING = 10.0
# Folds share their training rows and the best of many sizes is tested, so 1.645 would pass noise too often.
_SIGNIFICANT_Z = 2.6
_MAX_CANDIDATES = 200


@dataclass(frozen=True)
class Grown:
    """A sapling with real counts, and the coded rows that its column numbers refer to."""

    binned_tree: BinnedTree
    training: Training
    held: HeldOut


def held_out_stats(trees: Sequence[Grown], outcome: TargetStatistics) -> list[Array]:
    """Per tree, the statistics of its held-out rows at every node."""
    if any(tree.training is not trees[0].training for tree in trees):
        return [held_out_stats([tree], outcome)[0] for tree in trees]
    layout, binned_trees = trees[0].training.bins.layout, [(tree.binned_tree, tree.held) for tree in trees]

    def count(block: BinnedRows) -> tuple[Array, ...]:
        return tuple(
            binned_tree.count(block, held.rows(block, held=True), layout, outcome) for binned_tree, held in binned_trees
        )

    return list(trees[0].training.blocks.reduce(count, add))


@dataclass(frozen=True)
class Fold:
    """A tree, and the statistics that it is judged on."""

    grown: Grown
    judged: Array
    outcome: TargetStatistics
    max_leaves: int | None

    @cached_property
    def alphas(self) -> Array:
        return pruning.collapse_alphas(self.grown.binned_tree, self.outcome)

    @cached_property
    def path(self) -> Array:
        return pruning.alpha_path(self.grown.binned_tree, self.alphas, self.max_leaves)

    @cached_property
    def sizing_estimates(self) -> Array:
        return estimates(self.grown.binned_tree, self.outcome, _WHILE_SIZING)

    def split_at(self, alpha: float) -> Array:
        return pruning.stays_split(self.alphas, max(alpha, self.path[0]))

    def at(
        self, alpha: float, shrinkage: float | None = None, judged: Array | None = None
    ) -> tuple[Array, Array, TargetStatistics]:
        """The leaves at this alpha: their estimates, and the statistics to judge them on."""
        binned_tree, split = self.grown.binned_tree, self.split_at(alpha)
        leaves = ~split & (split[binned_tree.parent] | (binned_tree.depth == 0))
        predicted = self.sizing_estimates if shrinkage is None else estimates(binned_tree, self.outcome, shrinkage)
        return predicted[leaves], (self.judged if judged is None else judged)[leaves], self.outcome


@dataclass(frozen=True)
class Size:
    """One row of the pruning table."""

    alpha: float
    tried_at: float
    leaves: int
    impurity: float
    train: float
    cv: float = np.nan
    error: float = np.nan
    z: float = 0.0


def mean_and_error(scores: Sequence[float]) -> tuple[float, float]:
    known = np.array([value for value in scores if not np.isnan(value)])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(known.mean()), float(known.std(ddof=1) / np.sqrt(len(known)))


def sizes(main: Fold, folds: Sequence[Fold], metric: str, is_default: bool) -> list[Size]:
    """The candidates, largest first. Each is tried at the geometric mean of its alpha and the next."""
    binned_tree, path = main.grown.binned_tree, main.path
    between = np.append(np.sqrt(path[:-1] * path[1:]), np.finfo(float).max / 2)
    impurity = main.outcome.impurity(binned_tree.stats[:1])[0]
    thinned = len(path) - np.unique(np.geomspace(1, len(path), 4 * _MAX_CANDIDATES).round()).astype(int)[::-1]
    table, repeats = [], main.grown.training.rows_per_customer if folds else 1
    for k in range(len(path)) if len(path) <= _MAX_CANDIDATES else thinned:
        split = main.split_at(path[k])
        left = max(impurity - binned_tree.gain[split].sum(), 0) / main.outcome.steered_weight(binned_tree.stats[0])
        known = (path[k], between[k], pruning.leaf_count(binned_tree, split), left, score(metric, *main.at(path[k])))
        if not folds:
            table.append(Size(*known))
            continue
        leaves = [fold.at(between[k]) for fold in folds]
        lead, variance = np.sum([lead_over_chance(*part) for part in leaves], axis=0) if is_default else (1e9, 1)
        z = lead / np.sqrt(variance * repeats) if variance > 0 else 0.0
        table.append(Size(*known, *mean_and_error([score(metric, *part) for part in leaves]), z))
    return table


def choose(table: list[Size], metric: str, rule: str) -> tuple[Size, bool]:
    """The chosen size, and whether any candidate beat chance. Ties go to the smaller tree."""
    if max(size.z for size in table) < _SIGNIFICANT_Z:
        return table[-1], False
    sign = better_sign(metric)
    best = max(reversed(table), key=lambda size: sign * size.cv)
    margin = (np.nan_to_num(best.error) if rule == "one_se" else 0) + 1e-12 * abs(best.cv)
    return next(size for size in reversed(table) if sign * size.cv >= sign * best.cv - margin), True


def choose_shrinkage(folds: Sequence[Fold], alpha: float) -> float:
    if not folds or predicts_amounts(folds[0].outcome):
        return SHRINKAGES[0]
    brier = [mean_and_error([score("brier", *fold.at(alpha, value)) for fold in folds])[0] for value in SHRINKAGES]
    return SHRINKAGES[int(np.argmin(np.round(brier, 14)))]
