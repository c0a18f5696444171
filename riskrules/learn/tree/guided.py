"""Guided CART: the splits follow a boosted teacher's probabilities, and the leaves count real outcomes."""

from dataclasses import replace

import numpy as np

from riskrules.config.schema import BoostingSettings
from riskrules.core import parallel
from riskrules.core.hashing import mix, uniform
from riskrules.core.metrics import Ranking
from riskrules.core.types import Array
from riskrules.learn.binning.bins import Layout
from riskrules.learn.ensemble.fitting import fit_boosting
from riskrules.learn.target_statistics import TargetStatistics, fixed_channels, step_for
from riskrules.learn.training import HeldOut
from riskrules.learn.tree import pruning
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.cart import Job
from riskrules.learn.tree.histograms import MemorySource
from riskrules.learn.tree.selection import Grown
from riskrules.learn.tree.splitter import Candidates, Cart, Nodes

_TEACHER = BoostingSettings(
    rounds=200, learning_rate=0.1, max_depth=4, min_samples_leaf=20, max_features=0.4, patience=15
)
TEACHER_ROWS = 100_000
_TEACHERS = 3
_ATTEMPTS = 40
_SEARCHED_CELLS = 200_000_000  # rows × columns × attempts
_DOUBT = 0.6


class _Wavering(Cart):
    """CART that discounts each column's merit by a seeded share, so that attempts differ. Attempt 0 does not."""

    def __init__(self, penalty: float, attempt: int) -> None:
        super().__init__(penalty)
        self.attempt = attempt

    def __call__(self, pool: Array, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        found = super().__call__(pool, nodes, layout, outcome)
        if self.attempt:
            keys = mix(nodes.stats[:, :1], self.attempt) + nodes.columns.astype(np.uint64)
            found.merit[:] *= 1 - _DOUBT * uniform(mix(keys))
        return found


def _taught_auc(binned_tree: BinnedTree, soft: TargetStatistics, max_leaves: int | None) -> float:
    """The AUC that the tree, cut to size, would have if the teacher were right."""
    alphas = pruning.collapse_alphas(binned_tree, soft)
    cut = binned_tree.pruned(pruning.stays_split(alphas, pruning.alpha_path(binned_tree, alphas, max_leaves)[0]))
    good, bad = soft.class_weights(cut.stats[cut.branches == 0]).T
    return round(Ranking.of(bad / (good + bad), good, bad).auc, 10)


def grow_guided(job: Job) -> list[Grown]:
    return parallel.each(lambda pair: _grow_one(job, *pair), zip(job.held, job.shares, strict=True))


def _teach(job: Job, rows: Array) -> Array:
    """Probabilities for all rows, from teachers that saw only `rows`."""
    block = job.training.block
    seen = job.training.with_block(block.take(rows)).sample(TEACHER_ROWS)
    return np.mean([fit_boosting(seen, _TEACHER, fold).predict(block.codes) for fold in range(_TEACHERS)], axis=0)


def _grow_one(job: Job, held: HeldOut, share: float) -> Grown:
    training, block, real = job.training, job.training.block, job.outcome
    rows = held.rows(block)
    taught, weight = _teach(job, rows), block.weights
    # The last lane holds the real defaults, which decide the riskier side and the monotone bounds.
    step = step_for(training.rows * (training.max_weight or 1))
    units, balance = np.array([1.0, step, step, step]), np.append(real.measure.steer[:3] / real.units[:3], 1)
    soft = TargetStatistics(
        real.measure._replace(steer=units * balance, mass=units * [0, 1, 1, 0], risk=units * [0, 0, 0, 1]), units
    )
    channels = fixed_channels(units, weight * (1 - taught), weight * taught, weight * block.y)

    def attempt(number: int) -> BinnedTree:
        splitter = _Wavering(job.config.tree.category_penalty, number)
        (grown,) = job.grower(splitter).grow(
            MemorySource(block.codes, training.bins.layout, channels, [rows]), soft, [share]
        )
        return grown

    attempts = min(_ATTEMPTS, max(1, _SEARCHED_CELLS // block.codes.size))
    binned_tree = max(
        map(attempt, range(attempts)), key=lambda grown: _taught_auc(grown, soft, job.config.tree.max_leaves)
    )
    return Grown(replace(binned_tree, stats=binned_tree.count(block, rows, training.bins.layout, real)), training, held)
