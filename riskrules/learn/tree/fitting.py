"""Fitting one tree: grow it beside its folds, prune it, and choose its shrinkage."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from riskrules.config import Config
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.learn.target_statistics import TargetStatistics, target_statistics_for
from riskrules.learn.training import NOTHING, HeldOut, Training, folds_of, leaf_minimum
from riskrules.learn.tree import pruning, selection
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.c45 import grow_c45, with_fractions
from riskrules.learn.tree.cart import Job, columns_per_node, grow_cart
from riskrules.learn.tree.estimates import estimates, node_losses, score
from riskrules.learn.tree.grower import Limits, monotone_direction
from riskrules.learn.tree.guided import grow_guided
from riskrules.learn.tree.id3 import grow_id3
from riskrules.learn.tree.oblique import grow_oblique
from riskrules.learn.tree.overrides import Overrides
from riskrules.learn.tree.selection import Fold, Grown, Size, held_out_stats

ALGORITHMS: dict[str, Callable[[Job], list[Grown]]] = {
    "cart": grow_cart,
    "guided": grow_guided,
    "id3": grow_id3,
    "c45": grow_c45,
    "oblique": grow_oblique,
}
VALIDATION = HeldOut(0, 1 / 3)
# With more rows than this, shrinkage hardly matters, so it alone is no reason to grow folds.
_SHRINKAGE_MATTERS_UP_TO = 100_000


@dataclass(frozen=True)
class FittedTree:
    binned_tree: BinnedTree
    training: Training
    outcome: TargetStatistics
    min_leaf: int
    shrinkage: float
    sizes: list[Size]
    chosen: Size | None  # None where the tree is not on the weakest-link path
    beats_chance: bool
    folds: list[Fold]
    alpha: float  # at which the folds' trees correspond to this one
    cv: float
    cv_error: float


def fit_tree(training: Training, config: Config, with_folds: bool | None = None) -> FittedTree:
    """`with_folds` asks for cross-validation, or spares it, where the pruning itself does not need it."""
    tree, prune, metric = config.tree, config.prune, config.metric
    needs_folds = prune.method == "cost_complexity" and prune.alpha is None
    validates = prune.method == "reduced_error" or prune.early_stopping
    if with_folds is None:
        with_folds = training.rows <= _SHRINKAGE_MATTERS_UP_TO and training.target.kind != "amount" and not validates
    with_folds = (needs_folds or with_folds) and _has_rows_for(training, prune.folds, needs_folds)
    if validates:
        _has_rows_for(training, 3, required=True)
    if with_folds or validates or tree.algorithm == "guided":
        training = training.with_fold_positions()
    outcome = target_statistics_for(training, config.criterion, tree.class_weight == "balanced", tree.max_bins is None)
    if tree.algorithm == "c45":
        outcome = with_fractions(outcome, training.rows)
    limits = tree_limits(config, training)
    held = [VALIDATION if validates else NOTHING, *(folds_of(prune.folds) if with_folds else ())]
    first, *others = ALGORITHMS[tree.algorithm](Job(training, config, outcome, limits, held))
    hand = Overrides(config.overrides, first.training.bins)
    hand.check_grown(first.binned_tree)
    first = _pruned_by_errors(first, outcome, config, validates)
    others = [_pruned_by_errors(grown, outcome, config, False) for grown in others]
    main = Fold(first, first.binned_tree.stats, outcome, tree.max_leaves)
    judged = held_out_stats(others, outcome) if others else []
    folds = [Fold(grown, stats, outcome, tree.max_leaves) for grown, stats in zip(others, judged, strict=True)]
    sizes = selection.sizes(main, folds, metric, training.target.kind == "default")
    if tree.max_leaves and sizes[-1].leaves > tree.max_leaves:
        raise SettingError("tree.max_leaves", f"the forced splits alone make {sizes[-1].leaves} leaves. Raise it.")
    if needs_folds:
        if np.isnan(sizes[-1].cv):
            raise SettingError(
                "prune.folds", "no fold holds both good and bad loans. Use fewer folds, or set prune.alpha."
            )
        best, beats_chance = selection.choose(sizes, metric, prune.rule)
        alpha, fold_alpha = best.alpha, best.tried_at
    else:
        alpha = fold_alpha = prune.alpha or 0.0
        beats_chance = True
    binned_tree = hand.merged(first.binned_tree.pruned(main.split_at(alpha)))
    if validates or tree.algorithm == "c45":
        binned_tree = _settled(binned_tree, first.training, outcome, limits.min_leaf)
    shrinkage = selection.choose_shrinkage(folds, fold_alpha)
    chosen = next((size for size in sizes if size.leaves == np.count_nonzero(binned_tree.branches == 0)), None)
    cv = selection.mean_and_error([score(metric, *fold.at(fold_alpha)) for fold in folds])
    return FittedTree(
        binned_tree,
        first.training,
        outcome,
        limits.min_leaf,
        shrinkage,
        sizes,
        chosen,
        beats_chance,
        folds,
        fold_alpha,
        *cv,
    )


def tree_limits(config: Config, training: Training) -> Limits:
    tree = config.tree
    return Limits(
        tree.max_depth,
        leaf_minimum(tree.min_samples_leaf, training.rows),
        tree.min_samples_split,
        tree.min_gain,
        columns_per_node(tree.max_features, len(training.bins.binned)),
        training.seed,
        explain=True,
    )


def _has_rows_for(training: Training, folds: int, required: bool) -> bool:
    fewest, what = training.rows, "rows"
    if training.target.kind == "default":
        bad = int(training.blocks.reduce(lambda block: block.y.sum(), add))
        fewest, what = min((bad, "bad loans"), (training.rows - bad, "good loans"))
    if fewest < folds and required:
        raise SettingError(
            "prune.folds",
            f"the training rows hold only {fewest} {what}, too few to validate in {folds} parts. Add rows, use fewer "
            "folds, or set prune.method to none.",
        )
    return fewest >= folds


def _pruned_by_errors(grown: Grown, outcome: TargetStatistics, config: Config, validates: bool) -> Grown:
    binned_tree, prune = grown.binned_tree, config.prune
    if validates:
        (stats,) = held_out_stats([grown], outcome)
        loss = node_losses(config.metric, estimates(binned_tree, outcome, 1.0), stats, outcome)
        if prune.early_stopping:
            split = pruning.by_first_failure(binned_tree, loss)
            binned_tree, loss = binned_tree.pruned(split), loss[binned_tree.reached(split)]
        if prune.method == "reduced_error":
            binned_tree = binned_tree.pruned(pruning.by_loss(binned_tree, loss))
    if prune.method == "pessimistic":
        binned_tree = binned_tree.pruned(pruning.pessimistic(binned_tree, outcome, prune.confidence))
    return replace(grown, binned_tree=binned_tree)


def _settled(binned_tree: BinnedTree, training: Training, outcome: TargetStatistics, min_leaf: int) -> BinnedTree:
    """Count all training rows into a tree that grew on some of them, or on fractions, and restore its promises."""
    binned_tree = replace(binned_tree, routes=binned_tree.routes.copy()).recounted(training, outcome)
    for level in [slice(0, 1), *binned_tree.levels[:-1]]:
        for node in level.start + np.flatnonzero(binned_tree.branches[level]):
            binned_tree.routes[node, binned_tree.unseen[node]] = outcome.default_branch(
                binned_tree.stats[binned_tree.children(node)]
            )
        binned_tree = binned_tree.recounted(training, outcome)
    split = binned_tree.branches > 0
    split[binned_tree.parent[outcome.rows(binned_tree.stats) < min_leaf]] = False
    direction = monotone_direction(training.bins.layout, binned_tree.column, binned_tree.cut)
    lowest, highest = outcome.rate(binned_tree.stats), outcome.rate(binned_tree.stats)
    for node in np.flatnonzero(split)[::-1]:
        children = binned_tree.children(node)
        safer, riskier = (children[0], children[1])[:: direction[node] or 1]
        if direction[node] and highest[safer] > lowest[riskier]:
            split[node] = False
        else:
            lowest[node], highest[node] = lowest[children].min(), highest[children].max()
    return binned_tree.pruned(split)
