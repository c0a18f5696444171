"""The teacher: small boosted models whose probabilities are far less noisy than the outcomes themselves.

There is a model for each fold, and all stop soon after the round that is best on the rows that they did not see. Their
trees are symmetric: all nodes of a level share one split. Such trees overfit little, and one kernel can add many of
them, where the tree's grower would spend most of its time between kernels. No tree is kept, only each row's odds.
"""

import math
from dataclasses import dataclass

import numpy as np

from riskrules.core import parallel
from riskrules.core.hashing import is_under, mix, uniform
from riskrules.core.tallies import counted
from riskrules.core.types import Array
from riskrules.learn.rules import teacher_kernel
from riskrules.learn.rules.grid import Grid
from riskrules.learn.rules.sample import Outcomes
from riskrules.model.scaling import logistic

_FOLDS = 5
_FOLDS_OF_MANY_ROWS = 3
_MANY_ROWS = 40_000
_DEPTH = 3
_ROUNDS_PER_STAGE = 10  # the models are compared with their held-out rows after each stage
_MAX_STAGES = 30
_OVERSHOOT = 1.25  # a mean of models, and rules that are fitted to it, can bear more stages than one model
_SLOWEST_RATE = 0.1
_FASTEST_RATE = 0.3
_DRAWN_SHARE = 0.4  # of the columns, for each level
_MAX_DRAWN = 10
_SPLIT_ROWS = 16_000  # the most on which a tree's splits are chosen
_RIDGE = 3.0
_VALUE_CHARGE = 0.4  # the chi-square that sorting gains on noise, for each unordered value beyond two
_PRIOR_ROWS = 10  # at the overall rate, so that a small category is not sorted to an extreme
KEPT_COLUMNS = 40  # of a wider table, each stage reads only the most promising
_SWAPPED_SHARE = 0.3
_WORTH_THREADS = 2000  # rows


@dataclass(frozen=True, kw_only=True)
class Teaching:
    risk: Array  # [row of the grid]: the models' mean probability
    held_out: Array  # [real row]: the log odds from the model that did not see the row
    gains: Array  # [column]: how much its splits gained


def synthetic_rows(codes: Array, y: Array, *, count: int, seed: int) -> tuple[Array, Array]:
    """More rows for a teacher to label: copies, with some cells taken from another row of the same outcome.

    `codes` is [column, row]. Returns their codes, [column, synthetic row], and the row that each is a copy of.
    """
    copied = np.arange(count) % len(y)
    by_outcome = np.argsort(y, kind="stable")
    goods = np.count_nonzero(y == 0)
    chance = uniform(mix(np.arange(count), seed))
    donors = by_outcome[np.where(y[copied] == 0, chance * goods, goods + chance * (len(y) - goods)).astype(int)]
    is_swapped = is_under(mix(np.arange(len(codes) * count), seed + 1), _SWAPPED_SHARE).reshape(len(codes), count)
    return np.where(is_swapped, codes[:, donors], codes[:, copied]), copied


def teach(grid: Grid, outcomes: Outcomes, *, seed: int, is_hasty: bool = False) -> Teaching:
    """Fit to the first rows of the grid, whose `outcomes` are known, and label all.

    A hasty teacher has two models that learn fast, and holds out only their two folds.
    """
    fold_count = _FOLDS if len(outcomes.y) < _MANY_ROWS else _FOLDS_OF_MANY_ROWS
    folds = (outcomes.place * fold_count).astype(int)
    # With many defaults, small steps would only take longer.
    information = outcomes.weight.sum() * outcomes.rate * (1 - outcomes.rate)
    rate = _FASTEST_RATE if is_hasty else float(np.clip(math.sqrt(information) / 150, _SLOWEST_RATE, _FASTEST_RATE))
    models = [
        _Model(grid, outcomes, is_held=folds == fold, rate=rate, seed=_FOLDS * seed + fold)
        for fold in range(2 if is_hasty else fold_count)
    ]

    each = parallel.each if len(folds) >= _WORTH_THREADS else map

    best_loss = math.inf
    best_stage = 0
    held_out_odds = np.ones(len(folds))
    for stage in counted(range(1, _MAX_STAGES + 1), unit="stages of boosting, at most", total=_MAX_STAGES):
        loss = sum(each(_Model.add_stage, models))
        if loss < best_loss:
            best_loss = loss
            best_stage = stage
            for model in models:
                held_out_odds[model.held] = model.odds[model.held]
        elif stage >= _OVERSHOOT * best_stage:
            break

    return Teaching(
        risk=logistic(np.log([model.odds for model in models]).mean(axis=0)),
        held_out=np.log(held_out_odds),
        gains=np.sum([model.gains for model in models], axis=0),
    )


class _Model:
    """One boosted model, as the odds that it gives each row."""

    def __init__(self, grid: Grid, outcomes: Outcomes, *, is_held: Array, rate: float, seed: int) -> None:
        self.rate = rate
        self.seed = seed
        self.stages = 0
        self.held = np.flatnonzero(is_held)
        self.held_y = outcomes.y[self.held]
        self.held_weight = outcomes.weight[self.held]
        self.odds = np.full(grid.codes.shape[1], outcomes.rate / (1 - outcomes.rate))
        self.gains = np.zeros(len(grid.columns))
        weight = outcomes.weight * ~is_held
        self.rows = teacher_kernel.Rows(
            codes=grid.codes,
            y=outcomes.y,
            weight=weight,
            widths=grid.layout.widths,
            orders=_code_orders(grid, weight * (outcomes.y - outcomes.rate), weight),
            charges=_VALUE_CHARGE * np.maximum(grid.layout.listed - 3, 0),
        )

    def add_stage(self) -> float:
        """Add some trees, and return the loss on the held-out rows."""
        columns = self._promising_columns()
        drawn = min(len(columns), _MAX_DRAWN, max(2, math.ceil(_DRAWN_SHARE * len(columns))))
        self.stages += 1
        shape = (_ROUNDS_PER_STAGE, _DEPTH, len(columns))
        keys = mix(np.arange(math.prod(shape)), _MAX_STAGES * self.seed + self.stages).reshape(shape)
        draws = columns[np.argsort(keys)[..., :drawn]]
        rows = len(self.rows.y)
        gains = self._add_trees(
            draws,
            starts=(uniform(mix(keys[:, 0, 0])) * rows).astype(np.int64),
            split_rows=min(rows, _SPLIT_ROWS),
            rate=self.rate,
        )
        is_winner = gains == gains.max(axis=2, keepdims=True)
        np.add.at(self.gains, draws[is_winner], np.maximum(gains[is_winner], 0))
        odds = self.odds[self.held]
        return float(np.sum(self.held_weight * (np.log(1 + odds) - self.held_y * np.log(odds))))

    def _promising_columns(self) -> Array:
        columns = np.arange(len(self.gains))
        if len(columns) <= KEPT_COLUMNS:
            return columns
        # A tree of one split that may use any column, and adds nothing.
        split_rows = min(len(self.rows.y), 2 * _SPLIT_ROWS)
        start = self.stages * split_rows % len(self.rows.y)
        gains = self._add_trees(columns.reshape(1, 1, -1), starts=np.array([start]), split_rows=split_rows, rate=0.0)
        return np.argsort(-gains.ravel(), kind="stable")[:KEPT_COLUMNS]

    def _add_trees(self, draws: Array, *, starts: Array, split_rows: int, rate: float) -> Array:
        gains = np.zeros(draws.shape)
        leaves = 2 ** draws.shape[1]
        scratch = teacher_kernel.Scratch(
            derivatives=np.empty((len(self.rows.y), 2)),
            leaf=np.empty(len(self.odds), np.uint8),
            histogram=np.empty((leaves, self.rows.orders.shape[2], 2)),
            cut_gains=np.empty(self.rows.orders.shape[2]),
            branch=np.empty(self.rows.orders.shape[2], np.uint8),
        )
        draws = np.ascontiguousarray(draws)
        teacher_kernel.add_trees(self.rows, draws, starts, split_rows, rate, _RIDGE, scratch, self.odds, gains)
        return gains


def _code_orders(grid: Grid, residuals: Array, weight: Array) -> Array:
    """[2, column, place]: each column's codes in a line, with the unordered ones before the ranges, or after them."""
    widths, listed, _, _ = grid.layout
    orders = np.zeros((2, len(widths), widths.max()), np.int64)
    for column, codes in enumerate(grid.codes[:, : len(weight)]):
        count = listed[column]
        unordered = np.arange(count)
        if count > 2:
            excess = np.bincount(codes, residuals, count) / (np.bincount(codes, weight, count) + _PRIOR_ROWS)
            unordered = np.argsort(excess[:count], kind="stable")
        ranges = np.arange(count, widths[column])
        orders[0, column, : widths[column]] = np.concatenate([unordered, ranges])
        orders[1, column, : widths[column]] = np.concatenate([ranges, unordered])
    return orders
