"""Guided CART: the splits follow a boosted teacher's probabilities, and the leaves count real outcomes."""

from dataclasses import replace

import numpy as np

from riskrules import parallel
from riskrules.config.schema import Boosting
from riskrules.learn.cart import Job
from riskrules.learn.ensembles import fit_boosting
from riskrules.learn.outcome import Outcome, fixed_lanes, step_for
from riskrules.learn.selection import Grown
from riskrules.learn.sources import MemorySource
from riskrules.learn.training import HeldOut
from riskrules.model.schema import Array

_TEACHER = Boosting(rounds=200, learning_rate=0.1, max_depth=4, min_samples_leaf=20, patience=15)
_TEACHER_ROWS = 100_000
_TEACHERS = 3


def grow_guided(job: Job) -> list[Grown]:
    return parallel.each(lambda pair: _grow_one(job, *pair), zip(job.held, job.shares, strict=True))


def _teach(job: Job, rows: Array) -> Array:
    """Probabilities for all rows, from teachers that saw only `rows`."""
    block = job.training.block
    seen = job.training.with_block(block.take(rows)).sample(_TEACHER_ROWS)
    return np.mean([fit_boosting(seen, _TEACHER, 0.4, fold).predict(block.codes) for fold in range(_TEACHERS)], axis=0)


def _grow_one(job: Job, held: HeldOut, share: float) -> Grown:
    training, block, real = job.training, job.training.block, job.outcome
    rows = held.rows(block)
    taught, weight = _teach(job, rows), block.weights
    # The last lane holds the real defaults, which decide the riskier side and the monotone bounds.
    step = step_for(training.rows * (training.max_weight or 1))
    units, balance = np.array([1.0, step, step, step]), np.append(real.measure.steer[:3] / real.units[:3], 1)
    soft = Outcome(
        real.measure._replace(steer=units * balance, mass=units * [0, 1, 1, 0], risk=units * [0, 0, 0, 1]), units
    )
    lanes = fixed_lanes(units, weight * (1 - taught), weight * taught, weight * block.y)
    (sapling,) = job.grower().grow(MemorySource(block.codes, training.bins.layout, lanes, [rows]), soft, [share])
    return Grown(replace(sapling, stats=sapling.count(block, rows, training.bins.layout, real)), training, held)
