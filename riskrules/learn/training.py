"""The training rows as every learner sees them: bins, codes and folds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from riskrules.config import Config
from riskrules.core.blocks import Blocks, LocalBlocks, add
from riskrules.core.hashing import mix, uniform
from riskrules.core.samples import TRAIN, Batch, Stratifier, strata_of
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows, Seen, bin_batch
from riskrules.learn.binning.bins import BY_HAND, Binned, Bins, choose_bins
from riskrules.learn.binning.column_statistics import column_statistics
from riskrules.learn.binning.cuts import BANNED, rounded_outward
from riskrules.learn.rare import fewest_rows_to_judge
from riskrules.model.schema import Column
from riskrules.model.spec import Target


class HeldOut(NamedTuple):
    """The rows whose place lies in [low, high) are kept from a learner."""

    low: float = 0.0
    high: float = 0.0

    @property
    def kept_share(self) -> float:
        return 1 - (self.high - self.low)

    def rows(self, block: BinnedRows, held: bool = False) -> Array:
        if self.low == self.high:
            return np.arange(0 if held else len(block.y), dtype=np.int32)
        assert block.place is not None
        return np.flatnonzero(((block.place >= self.low) & (block.place < self.high)) == held).astype(np.int32)


NOTHING = HeldOut()


def folds_of(count: int) -> list[HeldOut]:
    return [HeldOut(k / count, (k + 1) / count) for k in range(count)]


@dataclass(frozen=True)
class Training:
    bins: Bins
    blocks: Blocks[BinnedRows]
    rows: int
    target: Target
    y_range: tuple[float, float]
    max_weight: float | None  # None without weights
    seed: int
    has_fold_positions: bool = False

    @property
    def block(self) -> BinnedRows:
        block = self.blocks.whole()
        assert block is not None, "this learner needs all rows in one process"
        return block

    @cached_property
    def customers(self) -> int:
        """Without data.customer, each row is one."""
        if self.blocks.reduce(lambda block: block.customer is None, max):
            return self.rows
        return self.with_fold_positions().blocks.reduce(lambda block: len(np.unique(block.keys)), add)

    @property
    def rows_per_customer(self) -> float:
        """A customer's rows may all say the same, so tests of significance count customers."""
        return self.rows / self.customers

    @cached_property
    def _with_fold_positions(self) -> "Training":
        kind, seed = self.target.kind, self.seed
        drawn = self.blocks.regrouped().map(lambda block: block.drawn(seed)).kept()
        stratifier = drawn.reduce(lambda block: Stratifier.of(block.draw, strata_of(block.y, kind)), add)  # type: ignore[arg-type]

        def placed(block: BinnedRows) -> BinnedRows:
            assert block.draw is not None
            strata = strata_of(block.y, kind) if block.customer is None else None
            return replace(block, place=stratifier.places(block.draw, strata))

        return replace(self, blocks=drawn.map(placed).kept(), has_fold_positions=True)

    def with_fold_positions(self) -> "Training":
        """The same rows, ready to be cut into folds."""
        return self if self.has_fold_positions else self._with_fold_positions

    def sample(self, limit: int) -> "Training":
        """About `limit` rows, or all if there are fewer, held by this process."""
        with_fold_positions, share = self.with_fold_positions(), limit / self.rows
        if share >= 1 and with_fold_positions.blocks.whole() is not None:
            return with_fold_positions
        parts = with_fold_positions.blocks.reduce(lambda b: [b.take(np.flatnonzero(uniform(mix(b.draw)) < share))], add)  # type: ignore[arg-type]
        block = BinnedRows.join(parts)
        return with_fold_positions.with_block(block.take(np.argsort(block.draw, kind="stable")))  # type: ignore[arg-type]

    def with_block(self, block: BinnedRows) -> "Training":
        return replace(self, blocks=LocalBlocks.of(block), rows=len(block.y))

    def with_columns(self, positions: Sequence[int]) -> "Training":
        chosen = list(positions)
        bins = Bins(tuple(self.bins.binned[j] for j in chosen), self.bins.monotone)
        numbers = [j for j, item in enumerate(self.bins.binned) if item.column.is_number]
        kept = [numbers.index(j) for j in chosen if j in numbers]

        def narrowed(block: BinnedRows) -> BinnedRows:
            raw = None if block.numbers is None else block.numbers[:, kept]
            return replace(block, codes=block.codes.take(chosen, axis=1), numbers=raw)

        return replace(self, bins=bins, blocks=self.blocks.map(narrowed).kept())


def leaf_minimum(setting: float | None, rows: int) -> int:
    if setting is None:
        return max(1, math.ceil(0.05 * rows)) if rows < 600 else max(30, math.ceil(rows / 100))
    return math.ceil(round(setting * rows, 9)) if setting < 1 else int(setting)


def prepare(
    batches: Blocks[Batch], features: Sequence[Column], target: Target, config: Config, cuts: Mapping[str, list[float]]
) -> Training:
    """Bin and code the training rows, in two scans. `cuts` are edges that the config names."""
    tree = config.tree
    profile = batches.reduce(partial(column_statistics, features=features, exact=tree.max_bins is None), add)
    rare = fewest_rows_to_judge(leaf_minimum(tree.min_samples_leaf, profile.rows))
    monotone = {
        name: 1 if settings.monotone == "increasing" else -1
        for name, settings in config.features.columns.items()
        if settings.monotone
    }
    bins = Bins(choose_bins(features, profile, tree.max_bins, rare, cuts), monotone)
    oblique = tree.algorithm == "oblique"
    low, high, heaviest = profile.extremes.tolist()

    def coded(batch: Batch) -> BinnedRows:
        block = bin_batch(batch, np.flatnonzero(batch.roles.row_status == TRAIN), bins, oblique)
        # Only the ratios of weights mean something, so their scale must not reach the model.
        return block if block.weight is None else replace(block, weight=block.weight / heaviest)

    blocks = batches.map(coded).joined()
    checked = with_seen(bins.binned, blocks.reduce(lambda block: block.seen, add))
    weight_limit = 1.0 if config.data.weight else None
    return Training(
        Bins(checked, monotone), blocks, profile.rows, target, (-low, high), weight_limit, config.split.seed
    )


def with_seen(binned: Sequence[Binned], seen: Seen) -> tuple[Binned, ...]:
    """Note each column's range, and ban edges that a value outside the binning sample turned out to lie on."""
    checked = []
    for item, (low, high), on_edge in zip(binned, seen.extremes.tolist(), seen.on_edge, strict=True):
        with np.errstate(over="ignore"):
            fragile = on_edge[: len(item.edges)] & (item.edges.astype(np.float32) != item.edges)
        roundness = np.where(fragile & (item.roundness != BY_HAND), np.int16(BANNED), item.roundness)
        low, high = rounded_outward(-low, high) if math.isfinite(high) else (None, None)
        checked.append(Binned(replace(item.column, low=low, high=high), item.edges, roundness))
    return tuple(checked)
