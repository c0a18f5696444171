"""Cross-validation inside the training rows: the size of the tree, and how far its PDs shrink."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.metrics import better_sign
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree import pruning
from riskrules.learn.tree.estimates import Predictions, estimates
from riskrules.learn.tree.job import GrownTree

SHRINKAGES = (1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0, 2000.0, 5000.0)
_SHRINKAGE_WHILE_SIZING = 10.0
# Folds share their training rows and the best of many sizes is tested, so 1.645 would pass noise too often.
_SIGNIFICANT_Z = 2.6
_LONGEST_FULL_PATH = 200
_THINNED_PATH_POINTS = 800  # many of which fall on the same step


def held_out_stats(trees: Sequence[GrownTree], outcome: TargetStatistics) -> list[Array]:
    """For each tree, [node, channel]: the stats of its held-out rows. Trees on the same rows share one scan."""
    if not trees:
        return []
    training = trees[0].training
    if any(tree.training is not training for tree in trees):
        return [held_out_stats([tree], outcome)[0] for tree in trees]
    # `count` may be sent to other processes, so it must not refer to the training rows.
    layout = training.bins.layout
    trees_and_held = [(tree.binned_tree, tree.held) for tree in trees]

    def count(block: BinnedRows) -> tuple[Array, ...]:
        return tuple(
            binned_tree.count(block, rows=held.rows(block, held=True), layout=layout, outcome=outcome)
            for binned_tree, held in trees_and_held
        )

    return list(training.blocks.reduce(count, add))


@dataclass(frozen=True, kw_only=True)
class PrunableTree:
    """A grown tree that can be pruned at any alpha, and scored there."""

    grown: GrownTree
    scored_on: Array  # [node, channel]: the stats of a fold's held-out rows, or of the main tree's own
    outcome: TargetStatistics
    max_leaves: int | None

    @cached_property
    def path(self) -> Array:
        """The alphas at which the tree changes, rising."""
        return pruning.alpha_path(self.grown.binned_tree, self._collapse_alphas, self.max_leaves)

    @cached_property
    def _collapse_alphas(self) -> Array:
        return pruning.collapse_alphas(self.grown.binned_tree, self.outcome)

    @cached_property
    def _sizing_estimates(self) -> Array:
        return estimates(self.grown.binned_tree, self.outcome, _SHRINKAGE_WHILE_SIZING)

    def stays_split(self, alpha: float) -> Array:
        """[node]: at this alpha, or at the higher one that `max_leaves` needs."""
        return pruning.by_alpha(self._collapse_alphas, max(alpha, self.path[0]))

    def leaf_count(self, alpha: float) -> int:
        return 1 + int((self.grown.binned_tree.branches[self.stays_split(alpha)] - 1).sum())

    def at(self, alpha: float, *, shrinkage: float | None = None, scored_on: Array | None = None) -> Predictions:
        """What the leaves at this alpha predict. `scored_on` takes the place of the tree's own."""
        binned_tree = self.grown.binned_tree
        is_split = self.stays_split(alpha)
        # No node outlasts its parent's split, so the parent alone says whether a node remains.
        remains = is_split[binned_tree.parent] | (binned_tree.depth == 0)
        is_leaf = remains & ~is_split
        predicted = self._sizing_estimates if shrinkage is None else estimates(binned_tree, self.outcome, shrinkage)
        stats = self.scored_on if scored_on is None else scored_on
        return Predictions(predicted=predicted[is_leaf], stats=stats[is_leaf], outcome=self.outcome)


@dataclass(frozen=True, kw_only=True)
class Size:
    """One row of the pruning table."""

    alpha: float  # from which the main tree has this size
    fold_alpha: float  # at which the folds stand in for it
    leaves: int
    impurity: float  # left in the leaves, per unit of weight
    train: float  # the metric on the training rows
    cv: float  # its mean over the folds; NaN without any
    error: float  # the standard error of that mean
    z: float  # how many standard errors the folds' AUC lies above chance


def pruning_table(main: PrunableTree, folds: Sequence[PrunableTree], metric: str) -> list[Size]:
    """The sizes of the main tree, largest first. Folds are pruned at the geometric mean of an alpha and the next."""
    binned_tree = main.grown.binned_tree
    path = main.path
    fold_alphas = np.append(np.sqrt(path[:-1] * path[1:]), pruning.ROOT_ALPHA)
    root_impurity = main.outcome.impurity(binned_tree.stats[:1])[0]
    root_weight = main.outcome.criterion_weight(binned_tree.stats[0])
    sizes = []
    for step in _steps_to_try(len(path)):
        is_split = main.stays_split(path[step])
        held_out = [fold.at(fold_alphas[step]) for fold in folds]
        cv, error = mean_and_error([predictions.score(metric) for predictions in held_out])
        size = Size(
            alpha=path[step],
            fold_alpha=fold_alphas[step],
            leaves=main.leaf_count(path[step]),
            impurity=max(root_impurity - binned_tree.gain[is_split].sum(), 0) / root_weight,
            train=main.at(path[step]).score(metric),
            cv=cv,
            error=error,
            z=_z_over_chance(held_out, main.grown),
        )
        sizes.append(size)
    return sizes


def _steps_to_try(count: int) -> list[int]:
    """All steps of a short path. Of a long one, the small trees at its end, and ever fewer of the larger."""
    if count <= _LONGEST_FULL_PATH:
        return list(range(count))
    from_the_end = np.unique(np.geomspace(1, count, _THINNED_PATH_POINTS).round()).astype(int)
    return sorted((count - from_the_end).tolist())


def _z_over_chance(held_out: Sequence[Predictions], tree: GrownTree) -> float:
    """Only good-or-bad outcomes are tested; any other counts as beating chance."""
    if not held_out:
        return 0.0
    if tree.training.target.kind != "default":
        return math.inf
    lead, variance = np.sum([predictions.lead_over_chance() for predictions in held_out], axis=0)
    return lead / np.sqrt(variance * tree.training.rows_per_customer) if variance > 0 else 0.0


def mean_and_error(scores: Sequence[float]) -> tuple[float, float]:
    """The mean of the scores that are not NaN, and its standard error; NaN where there are too few."""
    known = np.array([score for score in scores if not np.isnan(score)])
    mean = float(known.mean()) if len(known) > 0 else math.nan
    error = float(known.std(ddof=1) / np.sqrt(len(known))) if len(known) > 1 else math.nan
    return mean, error


def beats_chance(sizes: Sequence[Size]) -> bool:
    return bool(max(size.z for size in sizes) >= _SIGNIFICANT_Z)


def choose_size(sizes: Sequence[Size], *, metric: str, rule: str) -> Size:
    """The smallest tree that scores as the best does, or within a standard error; the smallest if all is chance."""
    smallest_first = list(reversed(sizes))
    if not beats_chance(sizes):
        return smallest_first[0]
    sign = better_sign(metric)
    best = max(smallest_first, key=lambda size: sign * size.cv)
    margin = 1e-12 * abs(best.cv)
    if rule == "one_se":
        margin += np.nan_to_num(best.error)
    return next(size for size in smallest_first if sign * size.cv >= sign * best.cv - margin)


def choose_shrinkage(folds: Sequence[PrunableTree], alpha: float) -> float:
    """The shrinkage with the lowest cross-validated Brier score; the least one on a tie, or without folds."""
    if not folds or folds[0].outcome.predicts_amounts:
        return SHRINKAGES[0]
    briers = []
    for shrinkage in SHRINKAGES:
        brier, _ = mean_and_error([fold.at(alpha, shrinkage=shrinkage).score("brier") for fold in folds])
        briers.append(brier)
    return SHRINKAGES[int(np.argmin(np.round(briers, 14)))]
