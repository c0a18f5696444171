"""Fitting one tree: grow it beside its folds, prune it, and choose its shrinkage."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from riskrules.book import add
from riskrules.config import Config
from riskrules.errors import SettingError
from riskrules.learn import pruning, selection
from riskrules.learn.c45 import grow_c45, with_fractions
from riskrules.learn.cart import Job, columns_per_node, grow_cart
from riskrules.learn.estimates import estimates, node_losses, score
from riskrules.learn.grower import Limits, monotone_direction
from riskrules.learn.guided import grow_guided
from riskrules.learn.id3 import grow_id3
from riskrules.learn.oblique import grow_oblique
from riskrules.learn.outcome import Outcome, outcome_for
from riskrules.learn.overrides import Overrides
from riskrules.learn.sapling import Sapling
from riskrules.learn.selection import Fold, Grown, Size, held_out_stats
from riskrules.learn.training import NOTHING, HeldOut, Training, folds_of, leaf_minimum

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
class Fitted:
    sapling: Sapling
    training: Training
    outcome: Outcome
    min_leaf: int
    shrinkage: float
    sizes: list[Size]
    chosen: Size | None  # None where the tree is not on the weakest-link path
    beats_chance: bool
    folds: list[Fold]
    alpha: float  # at which the folds' trees correspond to this one
    cv: float
    cv_error: float


def fit_tree(training: Training, config: Config, with_folds: bool | None = None) -> Fitted:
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
        training = training.dealt()
    outcome = outcome_for(training, config.criterion, tree.class_weight == "balanced", tree.max_bins is None)
    if tree.algorithm == "c45":
        outcome = with_fractions(outcome, training.rows)
    limits = tree_limits(config, training)
    held = [VALIDATION if validates else NOTHING, *(folds_of(prune.folds) if with_folds else ())]
    first, *others = ALGORITHMS[tree.algorithm](Job(training, config, outcome, limits, held))
    hand = Overrides(config.overrides, first.training.bins)
    hand.check_grown(first.sapling)
    first = _pruned_by_errors(first, outcome, config, validates)
    others = [_pruned_by_errors(grown, outcome, config, False) for grown in others]
    main = Fold(first, first.sapling.stats, outcome, tree.max_leaves)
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
    sapling = hand.merged(first.sapling.pruned(main.split_at(alpha)))
    if validates or tree.algorithm == "c45":
        sapling = _settled(sapling, first.training, outcome, limits.min_leaf)
    shrinkage = selection.choose_shrinkage(folds, fold_alpha)
    chosen = next((size for size in sizes if size.leaves == np.count_nonzero(sapling.branches == 0)), None)
    cv = selection.mean_and_error([score(metric, *fold.at(fold_alpha)) for fold in folds])
    return Fitted(
        sapling,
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


def _pruned_by_errors(grown: Grown, outcome: Outcome, config: Config, validates: bool) -> Grown:
    sapling, prune = grown.sapling, config.prune
    if validates:
        (stats,) = held_out_stats([grown], outcome)
        loss = node_losses(config.metric, estimates(sapling, outcome, 1.0), stats, outcome)
        if prune.early_stopping:
            split = pruning.by_first_failure(sapling, loss)
            sapling, loss = sapling.pruned(split), loss[sapling.reached(split)]
        if prune.method == "reduced_error":
            sapling = sapling.pruned(pruning.by_loss(sapling, loss))
    if prune.method == "pessimistic":
        sapling = sapling.pruned(pruning.pessimistic(sapling, outcome, prune.confidence))
    return replace(grown, sapling=sapling)


def _settled(sapling: Sapling, training: Training, outcome: Outcome, min_leaf: int) -> Sapling:
    """Count all training rows into a tree that grew on some of them, or on fractions, and restore its promises."""
    sapling = replace(sapling, routes=sapling.routes.copy()).recounted(training, outcome)
    for level in [slice(0, 1), *sapling.levels[:-1]]:
        for node in level.start + np.flatnonzero(sapling.branches[level]):
            sapling.routes[node, sapling.unseen[node]] = outcome.default_branch(sapling.stats[sapling.children(node)])
        sapling = sapling.recounted(training, outcome)
    split = sapling.branches > 0
    split[sapling.parent[outcome.rows(sapling.stats) < min_leaf]] = False
    direction = monotone_direction(training.bins.layout, sapling.column, sapling.cut)
    lowest, highest = outcome.rate(sapling.stats), outcome.rate(sapling.stats)
    for node in np.flatnonzero(split)[::-1]:
        children = sapling.children(node)
        safer, riskier = (children[0], children[1])[:: direction[node] or 1]
        if direction[node] and highest[safer] > lowest[riskier]:
            split[node] = False
        else:
            lowest[node], highest[node] = lowest[children].min(), highest[children].max()
    return sapling.pruned(split)
