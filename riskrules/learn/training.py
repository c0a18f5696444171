"""The training rows as every learner sees them: bins, codes and folds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.core.blocks import Blocks, LocalBlocks, add
from riskrules.core.hashing import mix, uniform
from riskrules.core.rounding import rounded_outward
from riskrules.core.samples import TRAIN, Batch, Stratifier, strata_of
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows, ObservedValues, bin_batch
from riskrules.learn.binning.bins import Bins, ColumnBins, choose_bins
from riskrules.learn.binning.column_statistics import SAMPLE_ROWS, column_statistics
from riskrules.learn.binning.cuts import BANNED, BY_HAND, may_hold_a_value
from riskrules.learn.binning.recut import with_recut_codes
from riskrules.learn.hand_cuts import override_cuts, recut_names
from riskrules.learn.rare import fewest_rows_to_judge
from riskrules.model.schema import Column
from riskrules.model.spec import Target

# Gives each row of a frame its decision by a strategy's policy, as a position in DECISIONS.
Policy = Callable[[pl.DataFrame], Array]

_MONOTONE_SIGNS = {"increasing": 1, "decreasing": -1}


class HeldOut(NamedTuple):
    """The rows whose place lies in [low, high) are kept from a learner."""

    low: float = 0.0
    high: float = 0.0

    @property
    def kept_share(self) -> float:
        """The share of the rows that the learner gets."""
        return 1 - (self.high - self.low)

    def rows(self, block: BinnedRows, held: bool = False) -> Array:
        """The positions of the rows that the learner gets or, with `held`, of those that it does not."""
        if self.low == self.high:
            return np.arange(0 if held else len(block.y), dtype=np.int32)
        assert block.place is not None, "folds need Training.with_fold_positions"
        is_held = (block.place >= self.low) & (block.place < self.high)
        return np.flatnonzero(is_held if held else ~is_held).astype(np.int32)


NOTHING = HeldOut()


def folds_of(count: int) -> list[HeldOut]:
    return [HeldOut(low=fold / count, high=(fold + 1) / count) for fold in range(count)]


@dataclass(frozen=True, kw_only=True)
class Training:
    """All that a learner gets. It holds only training rows, so no other row can influence a model."""

    bins: Bins
    blocks: Blocks[BinnedRows]
    rows: int
    target: Target
    y_range: tuple[float, float]
    max_weight: float | None  # None without weights
    seed: int
    cut_margin: float = 0.0  # the chi-square that a learner may give up for a rounder cut
    has_fold_positions: bool = False

    @property
    def block(self) -> BinnedRows:
        """All rows, for a learner that cannot work block by block."""
        block = self.blocks.whole()
        assert block is not None, "this learner needs all rows in one process"
        return block

    @cached_property
    def customers(self) -> int:
        """How many customers there are. Without data.customer, each row is one."""
        if self.blocks.reduce(lambda block: block.customer is None, max):
            return self.rows
        # With fold positions, each customer's rows are in one block.
        return self.with_fold_positions().blocks.reduce(lambda block: len(np.unique(block.keys)), add)

    @property
    def rows_per_customer(self) -> float:
        """A customer's rows may all say the same, so tests of significance count customers."""
        return self.rows / self.customers

    @property
    def effective_share(self) -> float:
        """Kish's effective number of rows ÷ their number, rounded so that the order of adding does not show."""
        if not self.max_weight:
            return 1.0
        total, squares = self.blocks.reduce(lambda block: (block.weights.sum(), np.sum(block.weights**2)), add)
        return float(f"{total**2 / squares / self.rows:.6g}")

    @cached_property
    def evidence_per_row(self) -> float:
        """For a good-or-bad outcome: how many unweighted rows would tell as much of a default rate as one row does.

        It exceeds 1 where the good loans were sampled, since each default then stands for itself.
        """
        if not self.max_weight:
            return 1.0

        def sums(block: BinnedRows) -> Array:
            outcome = block.y.astype(np.int64)
            return np.array([np.bincount(outcome, block.weights**power, minlength=2) for power in (1, 2)])

        (good, bad), (good_squares, bad_squares) = self.blocks.reduce(sums, add)
        if not (good and bad):
            return 1.0
        # Such a rate p has the variance p(1 - p) / rows without weights.
        rows = good * bad * (good + bad) ** 2 / (good**2 * bad_squares + bad**2 * good_squares)
        return float(f"{rows / self.rows:.6g}")

    def with_fold_positions(self) -> "Training":
        """The same rows, with the `draw` and `place` that samples and folds need."""
        return self if self.has_fold_positions else self._with_fold_positions

    @cached_property
    def _with_fold_positions(self) -> "Training":
        blocks = _with_places(self.blocks, kind=self.target.kind, seed=self.seed)
        return replace(self, blocks=blocks, has_fold_positions=True)

    def sample(self, limit: int) -> "Training":
        """About `limit` rows, or all if there are fewer, held by this process."""
        training = self.with_fold_positions()
        share = limit / self.rows
        if share >= 1 and training.blocks.whole() is not None:
            return training

        def sampled(block: BinnedRows) -> list[BinnedRows]:
            # Mixed again, or the sample would be the first folds.
            chance = uniform(mix(_draws(block)))
            return [block.take(np.flatnonzero(chance < share))]

        block = BinnedRows.join(training.blocks.reduce(sampled, add))
        # Sorted, so that the order of the rows is the same on every engine.
        return training.with_block(block.take(np.argsort(_draws(block), kind="stable")))

    def with_block(self, block: BinnedRows) -> "Training":
        """Other rows in the same bins."""
        return replace(self, blocks=LocalBlocks.of(block), rows=len(block.y))

    def with_columns(self, positions: Sequence[int]) -> "Training":
        """The same rows, with only the columns at these positions."""
        chosen = list(positions)
        bins = replace(self.bins, binned=tuple(self.bins.binned[position] for position in chosen))

        def narrowed(block: BinnedRows) -> BinnedRows:
            return replace(block, codes=block.codes.take(chosen, axis=1), ranks=bins.ranks)

        return replace(self, bins=bins, blocks=self.blocks.map(narrowed).kept())

    def with_recut_columns(self, recut: Mapping[int, ColumnBins]) -> "Training":
        """The same rows, with these bins at these positions. They need the columns' raw numbers."""
        if not recut:
            return self
        binned = dict(enumerate(self.bins.binned)) | dict(recut)
        bins = replace(self.bins, binned=tuple(binned.values()))
        blocks = self.blocks.map(partial(with_recut_codes, bins=bins, positions=list(recut))).kept()
        # Rows that were equal may now differ, and which of them got which draw followed only from their order.
        return replace(self, bins=bins, blocks=blocks, has_fold_positions=False)

    def with_added_columns(self, recut: Mapping[int, ColumnBins]) -> "Training":
        """Likewise, but after the other columns, so that rules in the shared bins can still read the rows."""
        return self.with_recut_columns(dict(enumerate(recut.values(), len(self.bins.binned))))


def _with_places(blocks: Blocks[BinnedRows], *, kind: str, seed: int) -> Blocks[BinnedRows]:
    drawn = blocks.regrouped().map(lambda block: block.with_draws(seed)).kept()
    stratifier = drawn.reduce(lambda block: Stratifier.of(_draws(block), strata_of(block.y, kind)), add)

    def placed(block: BinnedRows) -> BinnedRows:
        strata = strata_of(block.y, kind) if block.customer is None else None
        return replace(block, place=stratifier.places(_draws(block), strata))

    return drawn.map(placed).kept()


def _draws(block: BinnedRows) -> Array:
    assert block.draw is not None, "draws come from BinnedRows.with_draws"
    return block.draw


def leaf_minimum(setting: float | None, rows: int) -> int:
    """The fewest rows in a leaf, from `tree.min_samples_leaf`: a count, a share below 1, or None for automatic."""
    if setting is None:
        if rows < 600:
            return max(1, math.ceil(0.05 * rows))
        return max(30, math.ceil(rows / 100))
    if setting < 1:
        # Rounded first, since 0.07 * 100 is a little over 7 in floats.
        return math.ceil(round(setting * rows, 9))
    return int(setting)


def prepare_training(
    batches: Blocks[Batch],
    features: Sequence[Column],
    target: Target,
    config: Config,
    *,
    with_numbers: bool = False,
    with_months: bool = False,
    policy: Policy | None = None,
) -> Training:
    """Choose the bins in one scan, and bin the training rows in a second.

    `with_numbers` keeps all raw numbers beside their codes. `with_months` keeps what a search for knock-outs needs,
    even if the config asks for none.
    """
    tree = config.tree
    sample_rows = None if tree.max_bins is None else SAMPLE_ROWS
    statistics = batches.reduce(partial(column_statistics, features=features, sample_rows=sample_rows), add)
    min_rows = fewest_rows_to_judge(leaf_minimum(tree.min_samples_leaf, statistics.rows))
    binned = choose_bins(
        features,
        statistics,
        max_bins=tree.max_bins,
        min_category_rows=min_rows,
        by_hand=override_cuts(features, config),
        derived=config.derive,
    )
    columns = config.features.columns
    monotone = {name: _MONOTONE_SIGNS[settings.monotone] for name, settings in columns.items() if settings.monotone}
    bins = Bins(binned=binned, monotone=monotone)

    bin_rows = partial(
        _bin_training_rows,
        bins=bins,
        number_names=[column.name for column in features if column.is_number]
        if with_numbers
        else recut_names(bins, config),
        weight_unit=statistics.highest_weight,
        policy=policy,
        with_months=with_months or "knockouts" in config.strategy_steps,
    )
    blocks = batches.map(bin_rows).joined()
    seen = blocks.reduce(lambda block: block.seen, add)
    return Training(
        bins=replace(bins, binned=with_observed_values(binned, seen)),
        blocks=blocks,
        rows=statistics.rows,
        target=target,
        y_range=(statistics.lowest_y, statistics.highest_y),
        max_weight=1.0 if config.data.weight else None,
        seed=config.split.seed,
        cut_margin=config.cut_margin,
    )


def _bin_training_rows(
    batch: Batch,
    *,
    bins: Bins,
    number_names: Sequence[str],
    weight_unit: float,
    policy: Policy | None,
    with_months: bool,
) -> BinnedRows:
    rows = np.flatnonzero(batch.roles.row_status == TRAIN)
    block = bin_batch(batch, rows, bins, number_names=number_names)
    if policy:
        block = replace(block, policy_decision=policy(batch.frame).take(rows))
    if with_months and batch.roles.month is not None:
        block = replace(block, month=batch.roles.month.take(rows))
    if block.weight is None:
        return block
    # Only the ratios of weights mean something, so their scale must not reach the model.
    return replace(block, weight=block.weight / weight_unit)


def with_observed_values(binned: Sequence[ColumnBins], seen: ObservedValues) -> tuple[ColumnBins, ...]:
    """Note what each column held, and ban the edges that a value outside the binning sample made unsafe.

    An edge is unsafe if a value lies on it that a database could put on the other side.
    """
    checked = []
    for position, item in enumerate(binned):
        with np.errstate(over="ignore"):
            may_hold = may_hold_a_value(item.edges, item.is_computed)
        is_unsafe = seen.on_edge[position, : len(item.edges)] & ~may_hold
        roundness = np.where(is_unsafe & (item.roundness != BY_HAND), np.int16(BANNED), item.roundness)
        low = high = None
        if math.isfinite(seen.highest[position]):
            low, high = rounded_outward(float(seen.lowest[position]), float(seen.highest[position]))
        is_count = bool(seen.only_counts[position]) and high is not None and item.column.unit != "%"
        column = replace(item.column, low=low, high=high, never_blank=not seen.has_blank[position], is_count=is_count)
        checked.append(replace(item, column=column, roundness=roundness))
    return tuple(checked)
