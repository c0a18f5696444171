"""Fitting one tree: grow it beside its folds, prune it, and choose its shrinkage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from riskrules.config import Config
from riskrules.config.hand_settings import HandNode
from riskrules.config.schema import PruneSettings
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics, target_statistics_for
from riskrules.learn.training import NOTHING, HeldOut, Training, folds_of, leaf_minimum
from riskrules.learn.tree import pruning, selection
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.c45 import grow_c45, with_fractions
from riskrules.learn.tree.cart import grow_cart
from riskrules.learn.tree.column_sampler import columns_per_node
from riskrules.learn.tree.estimates import Predictions, estimates
from riskrules.learn.tree.grower import GrowerSettings
from riskrules.learn.tree.guided import TEACHER_ROWS, grow_guided
from riskrules.learn.tree.id3 import grow_id3
from riskrules.learn.tree.job import GrownTree, Job
from riskrules.learn.tree.oblique import grow_oblique
from riskrules.learn.tree.overrides import NodeOverrides
from riskrules.learn.tree.recount import recount
from riskrules.learn.tree.selection import PrunableTree, Size, held_out_stats


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    """A way to grow trees, and what the code around it must know."""

    grow: Callable[[Job], list[GrownTree]]
    is_slow: bool = False  # does much more than CART for one tree
    needs_raw_numbers: bool = False  # besides their bin codes
    needs_fold_positions: bool = False  # even where no fold is grown
    uses_fractions: bool = False  # shares a row between branches while it grows
    teacher_rows: int | None = None  # the most rows that a teacher is fitted on; None without teachers


ALGORITHMS = {
    "cart": Algorithm(grow=grow_cart),
    "guided": Algorithm(grow=grow_guided, is_slow=True, needs_fold_positions=True, teacher_rows=TEACHER_ROWS),
    "id3": Algorithm(grow=grow_id3),
    "c45": Algorithm(grow=grow_c45, is_slow=True, uses_fractions=True),
    "oblique": Algorithm(grow=grow_oblique, is_slow=True, needs_raw_numbers=True),
}

# Reduced-error pruning and early stopping hold out the first of so many parts.
_VALIDATION_PARTS = 3
# With more rows than this, shrinkage hardly matters, so it alone is no reason to grow folds.
_SHRINKAGE_MATTERS_UP_TO = 100_000


@dataclass(frozen=True, kw_only=True)
class FittedTree:
    """A pruned tree, and the evidence for its size."""

    binned_tree: BinnedTree
    training: Training  # whose bins its columns and codes refer to
    outcome: TargetStatistics
    min_leaf: int
    shrinkage: float
    pruning_table: Callable[[], list[Size]]  # worked out on first use, since few refits need it
    beats_chance: bool  # False if cross-validation chose the size, and found no size better than chance
    folds: list[PrunableTree]  # empty without cross-validation
    alpha: float  # at which the folds' trees correspond to this one
    cv: float  # the metric's mean over the folds; NaN without any
    cv_error: float
    hand_nodes: Sequence[HandNode] = ()  # if they gave the tree its shape

    @property
    def sizes(self) -> list[Size]:
        """The pruning table, largest first."""
        return self.pruning_table()

    @property
    def leaf_count(self) -> int:
        return self.binned_tree.leaf_count

    @property
    def depth(self) -> int:
        """0 for a bare root."""
        return int(self.binned_tree.depth.max())

    @property
    def chosen(self) -> Size | None:
        """The row of the pruning table with as many leaves; None where the tree is not on the weakest-link path."""
        leaves = self.leaf_count
        return next((size for size in self.sizes if size.leaves == leaves), None)


@dataclass(frozen=True, kw_only=True)
class _AlphaChoice:
    alpha: float
    fold_alpha: float
    beats_chance: bool


def fit_tree(
    training: Training, config: Config, with_folds: bool | None = None, *, root: Array | None = None
) -> FittedTree:
    """`with_folds` asks for cross-validation, or spares it, where the pruning itself does not need it.

    `root` is as in `Job`.
    """
    algorithm = ALGORITHMS[config.tree.algorithm]
    job = replace(_plan(training, config, algorithm, with_folds=with_folds), root=root)

    grown, *grown_folds = algorithm.grow(job)
    overrides = NodeOverrides(config.overrides, grown.training.bins)
    min_leaf = job.settings.min_leaf
    overrides.check_grown(
        grown.binned_tree, training=grown.training, held=grown.held, outcome=job.outcome, min_leaf=min_leaf
    )

    main = _prunable_main(grown, job)
    folds = _prunable_folds(grown_folds, job)
    pruning_table = cache(partial(selection.pruning_table, main, folds, config.metric))
    _check_max_leaves(main)
    choice = _choose_alpha(pruning_table, config)

    binned_tree = overrides.merged(main.grown.binned_tree.pruned(main.stays_split(choice.alpha)))
    if _needs_validation(config.prune) or algorithm.uses_fractions:
        recounted = recount(binned_tree, grown.training, job.outcome, min_leaf=min_leaf)
        overrides.check_recounted(recounted, before=binned_tree)
        binned_tree = recounted

    cv, cv_error = selection.mean_and_error([fold.at(choice.fold_alpha).score(config.metric) for fold in folds])
    return FittedTree(
        binned_tree=binned_tree,
        training=grown.training,
        outcome=job.outcome,
        min_leaf=min_leaf,
        shrinkage=selection.choose_shrinkage(folds, choice.fold_alpha),
        pruning_table=pruning_table,
        beats_chance=choice.beats_chance,
        folds=folds,
        alpha=choice.fold_alpha,
        cv=cv,
        cv_error=cv_error,
    )


def _needs_folds(prune: PruneSettings) -> bool:
    return prune.method == "cost_complexity" and prune.alpha is None


def _needs_validation(prune: PruneSettings) -> bool:
    return prune.method == "reduced_error" or prune.early_stopping


def _plan(training: Training, config: Config, algorithm: Algorithm, *, with_folds: bool | None) -> Job:
    """Which trees to grow, on which rows, and within which limits."""
    tree = config.tree
    folds = _folds_to_grow(training, config.prune, with_folds)
    main_held = NOTHING
    if _needs_validation(config.prune):
        _check_rows_for(training, _VALIDATION_PARTS)
        main_held = folds_of(_VALIDATION_PARTS)[0]
    if folds or main_held != NOTHING or algorithm.needs_fold_positions:
        training = training.with_fold_positions()

    outcome = target_statistics_for(
        training, config.criterion, balanced=tree.class_weight == "balanced", exact=tree.max_bins is None
    )
    if algorithm.uses_fractions:
        outcome = with_fractions(outcome, training.rows)
    settings = GrowerSettings(
        max_depth=tree.max_depth,
        min_leaf=leaf_minimum(tree.min_samples_leaf, training.rows),
        min_split=tree.min_samples_split,
        min_gain=tree.min_gain,
        columns_per_node=columns_per_node(tree.max_features, len(training.bins.binned)),
        seed=training.seed,
        explain=True,
    )
    # The main tree becomes the model, so it keeps the full minimum sizes even where it holds rows out.
    shares = [1.0, *(fold.kept_share for fold in folds)]
    return Job(
        training=training, config=config, outcome=outcome, settings=settings, held=[main_held, *folds], shares=shares
    )


def _folds_to_grow(training: Training, prune: PruneSettings, with_folds: bool | None) -> list[HeldOut]:
    if _needs_folds(prune):
        _check_rows_for(training, prune.folds)
        return folds_of(prune.folds)
    if with_folds is None:
        shrinkage_matters = training.rows <= _SHRINKAGE_MATTERS_UP_TO and training.target.kind != "amount"
        with_folds = shrinkage_matters and not _needs_validation(prune)
    if not with_folds:
        return []
    fewest, _ = _scarcest_rows(training)
    return folds_of(prune.folds) if fewest >= prune.folds else []


def _scarcest_rows(training: Training) -> tuple[int, str]:
    """The count and the name of what each fold needs one of: bad loans, good loans, or just rows."""
    if training.target.kind != "default":
        return training.rows, "rows"
    bad = int(training.blocks.reduce(lambda block: block.y.sum(), add))
    return min((bad, "bad loans"), (training.rows - bad, "good loans"))


def _check_rows_for(training: Training, parts: int) -> None:
    fewest, what = _scarcest_rows(training)
    if fewest < parts:
        raise SettingError(
            "prune.folds",
            f"the training rows hold only {fewest} {what}, too few to validate in {parts} parts. Add rows, use fewer "
            "folds, or set prune.method to none.",
        )


def _prunable_main(grown: GrownTree, job: Job) -> PrunableTree:
    """The main tree after the pruning that comes before cost-complexity, scored on its own rows."""
    if _needs_validation(job.config.prune):
        grown = _pruned_on_validation(grown, job)
    grown = _pruned_if_pessimistic(grown, job)
    return PrunableTree(
        grown=grown, scored_on=grown.binned_tree.stats, outcome=job.outcome, max_leaves=job.config.tree.max_leaves
    )


def _prunable_folds(grown_folds: Sequence[GrownTree], job: Job) -> list[PrunableTree]:
    """The folds' trees, each scored on its held-out rows; which is why none is pruned on them."""
    trees = [_pruned_if_pessimistic(grown, job) for grown in grown_folds]
    return [
        PrunableTree(grown=grown, scored_on=stats, outcome=job.outcome, max_leaves=job.config.tree.max_leaves)
        for grown, stats in zip(trees, held_out_stats(trees, job.outcome), strict=True)
    ]


def _pruned_on_validation(grown: GrownTree, job: Job) -> GrownTree:
    """Early stopping and reduced-error pruning, whichever the config asks for, on the tree's held-out rows."""
    binned_tree = grown.binned_tree
    (stats,) = held_out_stats([grown], job.outcome)
    predicted = estimates(binned_tree, job.outcome, shrinkage=1.0)
    loss = Predictions(predicted=predicted, stats=stats, outcome=job.outcome).losses(job.config.metric)
    if job.config.prune.early_stopping:
        stays_split = pruning.by_first_failure(binned_tree, loss)
        loss = loss[binned_tree.reached(stays_split)]
        binned_tree = binned_tree.pruned(stays_split)
    if job.config.prune.method == "reduced_error":
        binned_tree = binned_tree.pruned(pruning.by_loss(binned_tree, loss))
    return replace(grown, binned_tree=binned_tree)


def _pruned_if_pessimistic(grown: GrownTree, job: Job) -> GrownTree:
    prune = job.config.prune
    if prune.method != "pessimistic":
        return grown
    stays_split = pruning.by_pessimistic_error(grown.binned_tree, job.outcome, prune.confidence)
    return replace(grown, binned_tree=grown.binned_tree.pruned(stays_split))


def _check_max_leaves(main: PrunableTree) -> None:
    fewest = main.leaf_count(main.path[-1])
    if main.max_leaves and fewest > main.max_leaves:
        raise SettingError("tree.max_leaves", f"the forced splits alone make {fewest} leaves. Raise it.")


def _choose_alpha(pruning_table: Callable[[], list[Size]], config: Config) -> _AlphaChoice:
    """By cross-validation, unless the config gives the alpha or prunes in another way."""
    if not _needs_folds(config.prune):
        alpha = config.prune.alpha or 0.0
        return _AlphaChoice(alpha=alpha, fold_alpha=alpha, beats_chance=True)
    sizes = pruning_table()
    if np.isnan(sizes[-1].cv):
        raise SettingError("prune.folds", "no fold holds both good and bad loans. Use fewer folds, or set prune.alpha.")
    size = selection.choose_size(sizes, metric=config.metric, rule=config.prune.rule)
    is_untried = len(sizes) == 1  # the limits left no other size to compare
    beats_chance = is_untried or selection.beats_chance(sizes)
    return _AlphaChoice(alpha=size.alpha, fold_alpha=size.fold_alpha, beats_chance=beats_chance)
