"""Guided CART: the splits follow a boosted teacher's probabilities, and the leaves count real outcomes.

Many trees are grown on those probabilities, each with slightly different choices, and the one that ranks best is kept.
"""

from dataclasses import replace

import numpy as np

from riskrules.config.schema import BoostingSettings
from riskrules.core import parallel
from riskrules.core.hashing import mix, uniform
from riskrules.core.metrics import Ranking
from riskrules.core.types import Array
from riskrules.learn.binning.bins import Layout
from riskrules.learn.ensemble.fitting import fit_boosting
from riskrules.learn.target_statistics import TargetStatistics, fixed_point_channels, step_for
from riskrules.learn.training import Training
from riskrules.learn.tree import pruning
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.candidates import Candidates, Nodes
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.histograms import MemorySource
from riskrules.learn.tree.job import GrownTree, Job
from riskrules.learn.tree.splitter import CartSplitter

TEACHER_ROWS = 100_000
_TEACHER = BoostingSettings(
    rounds=200, learning_rate=0.1, max_depth=4, min_samples_leaf=20, max_features=0.4, patience=15
)
_TEACHERS = 3
_MAX_ATTEMPTS = 40
_SEARCHED_CELLS = 200_000_000  # rows × columns × attempts
_MAX_DISCOUNT = 0.6


def grow_guided(job: Job) -> list[GrownTree]:
    # Each fold has its own teachers, or cross-validation would flatter its tree.
    return parallel.each(_grow_one, job.per_tree())


def _grow_one(job: Job) -> GrownTree:
    (held,) = job.held
    block = job.training.block
    layout = job.training.bins.layout
    rows = held.rows(block)
    taught = _teacher_probabilities(job.training, rows)
    soft = _soft_statistics(job.outcome, job.training)
    weight = block.weights
    channels = fixed_point_channels(soft.units, weight * (1 - taught), weight * taught, weight * block.y)

    def grow(attempt: int) -> BinnedTree:
        splitter = _RandomisedSplitter(job.config.tree.category_penalty, cut_margin=job.cut_margin, attempt=attempt)
        source = MemorySource(block.codes, layout=layout, channels=channels, rows=[rows])
        return job.grower(splitter).grow(source, soft, shares=job.shares)[0]

    attempts = min(_MAX_ATTEMPTS, max(1, _SEARCHED_CELLS // block.codes.size))
    best = max(map(grow, range(attempts)), key=lambda tree: _taught_auc(tree, soft, job.config.tree.max_leaves))
    real_stats = best.count(block, rows=rows, layout=layout, outcome=job.outcome)
    return GrownTree(binned_tree=replace(best, stats=real_stats), training=job.training, held=held)


def _teacher_probabilities(training: Training, rows: Array) -> Array:
    """The PD of every training row, from teachers that saw only `rows`."""
    block = training.block
    seen = training.with_block(block.take(rows)).sample(TEACHER_ROWS)
    teachers = (fit_boosting(seen, _TEACHER, fold=fold) for fold in range(_TEACHERS))
    return np.mean([teacher.predict(block.codes) for teacher in teachers], axis=0)


def _soft_statistics(real: TargetStatistics, training: Training) -> TargetStatistics:
    """Channels for the rows, the teacher's goods, the teacher's bads and the real bads.

    The criterion reads the teacher's two. The rate is the real one, and so decides the riskier side and the monotone
    bounds.
    """
    step = step_for(training.rows * (training.max_weight or 1))
    units = np.array([1.0, step, step, step])
    class_balance = np.ones(4)
    class_balance[1:3] = real.measure.criterion_units[1:3] / real.units[1:3]
    measure = real.measure._replace(
        criterion_units=units * class_balance,
        weight_units=np.array([0, step, step, 0]),
        outcome_units=np.array([0, 0, 0, step]),
    )
    return TargetStatistics(measure=measure, units=units)


def _taught_auc(binned_tree: BinnedTree, soft: TargetStatistics, max_leaves: int | None) -> float:
    """The AUC that the tree, cut to `max_leaves`, would have if the teacher were right."""
    alphas = pruning.collapse_alphas(binned_tree, soft)
    smallest_alpha = pruning.alpha_path(binned_tree, alphas, max_leaves)[0]
    pruned = binned_tree.pruned(pruning.by_alpha(alphas, smallest_alpha))
    good, bad = soft.class_weights(pruned.stats[pruned.is_leaf]).T
    # Rounded, so that a tie goes to the earlier attempt.
    return round(Ranking.of(bad / (good + bad), good, bad).auc, 10)


class _RandomisedSplitter(CartSplitter):
    """CART that discounts each column's merit by a seeded share, so that attempts differ. Attempt 0 is plain CART."""

    def __init__(self, category_penalty: float, *, cut_margin: float, attempt: int) -> None:
        super().__init__(category_penalty, cut_margin=cut_margin)
        self.attempt = attempt

    def search(self, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        candidates = super().search(nodes, layout, outcome)
        if self.attempt > 0:
            node_seeds = mix(nodes.stats[:, ROWS], self.attempt)
            draws = uniform(mix(node_seeds[:, np.newaxis] + nodes.columns.astype(np.uint64)))
            candidates.merit[:] *= 1 - _MAX_DISCOUNT * draws
        return candidates
