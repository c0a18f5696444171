"""The one grower. It grows several trees together, level by level, from histograms alone.

For each level it gets the nodes' histograms from a `Source`, asks a `Splitter` for each column's best split, writes
the winners into the level, and tells the source, which sends its rows on to the children.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from riskrules.core.tallies import tally
from riskrules.core.types import Array
from riskrules.learn.binning.bins import BLANK_CODE, Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.candidates import NO_SPLIT, Candidates, Nodes, Splitter
from riskrules.learn.tree.column_sampler import draw_columns, tree_seeds
from riskrules.learn.tree.criteria import NEWTON, ROWS
from riskrules.learn.tree.histogram_pool import HistogramPool
from riskrules.learn.tree.histograms import Source
from riskrules.learn.tree.level import Level, trees_of
from riskrules.learn.tree.winners import split_by_winners

_RIVALS = 3
# In a tree no deeper than this, with at least one column in so many drawn, counting all columns and subtracting is
# faster than counting the drawn ones in both children.
_SHALLOW_DEPTH = 8
_ONE_COLUMN_IN = 5


@dataclass(frozen=True, kw_only=True)
class GrowerSettings:
    max_depth: int | None
    min_leaf: int  # rows
    min_split: int = 2  # rows
    min_gain: float = 0.0  # as a share of the root's weight
    columns_per_node: int | None = None  # drawn at random; None for all
    counts_only_drawn: bool = False  # for a source that gains nothing from subtraction
    seed: int = 0
    explain: bool = False  # note each split's rare codes, and the first tree's runners-up


class SplitOverrides(Protocol):
    @property
    def route_width(self) -> int:
        """How many codes a split's routes must have room for."""

    @property
    def forces_splits(self) -> bool: ...

    def apply(
        self, candidates: Candidates, *, nodes: Nodes, level: Level, outcome: TargetStatistics, splitter: Splitter
    ) -> None:
        """Change the candidates in place, before the winners are chosen.

        A candidate has no room for the routes of several cuts, so those are written straight into the level.
        """


@dataclass(frozen=True, kw_only=True)
class _Growth:
    """What one call of `Grower.grow` works on."""

    source: Source
    outcome: TargetStatistics
    seeds: Array  # [tree]: for drawing columns
    min_leaf: Array  # [tree]: in the steps of channel 0
    min_split: Array  # [tree]: likewise
    levels: list[Level]  # so far, from the roots down


class Grower:
    """Can grow many trees, one call after another, in the same memory. `channel_count` is that of their outcomes."""

    def __init__(
        self,
        *,
        layout: Layout,
        splitter: Splitter,
        settings: GrowerSettings,
        channel_count: int,
        overrides: SplitOverrides | None = None,
    ) -> None:
        self.layout = layout
        self.splitter = splitter
        self.settings = settings
        self.overrides = overrides
        self.column_count = len(layout.widths)
        self.drawn_count = min(settings.columns_per_node or self.column_count, self.column_count)
        self.counts_all_columns = self._should_count_all_columns()
        counted = self.column_count if self.counts_all_columns else self.drawn_count
        self.pool = HistogramPool(
            (counted, int(layout.widths.max()), channel_count),
            widths=layout.widths,
            can_subtract=splitter.is_binary and self.counts_all_columns,
        )

    def grow(
        self, source: Source, outcome: TargetStatistics, *, shares: Sequence[float] = (1.0,), salts: Sequence[int] = ()
    ) -> list[BinnedTree]:
        """One tree for each root of the source.

        `shares` has an entry per tree, which scales `min_leaf` and `min_split` to that tree's share of the rows.
        Trees with other `salts` draw other columns.
        """
        growth = _Growth(
            source=source,
            outcome=outcome,
            seeds=tree_seeds(self.settings.seed, salts or [0] * len(shares)),
            min_leaf=_scaled_rows(self.settings.min_leaf, shares) * outcome.one_row,
            min_split=_scaled_rows(self.settings.min_split, shares) * outcome.one_row,
            levels=[],
        )
        route_width = self.overrides.route_width if self.overrides else int(self.layout.listed.max())
        level: Level | None = Level.of_roots(len(shares), self.layout, outcome, route_width=route_width)
        with tally("levels", self.settings.max_depth) as progress:
            while level is not None:
                progress.done = level.depth
                growth.levels.append(level)
                level = self._split_level(growth, level)
        return trees_of(growth.levels)

    def _should_count_all_columns(self) -> bool:
        # A forced split needs its column, drawn or not.
        if self.drawn_count == self.column_count or (self.overrides and self.overrides.forces_splits):
            return True
        if self.settings.counts_only_drawn:
            return False
        is_shallow = self.settings.max_depth is not None and self.settings.max_depth <= _SHALLOW_DEPTH
        return self.splitter.is_binary and is_shallow and _ONE_COLUMN_IN * self.drawn_count >= self.column_count

    def _split_level(self, growth: _Growth, level: Level) -> Level | None:
        """Split the nodes that can be split, and return their children; None if there are none."""
        is_root = level.depth == 0
        # A root's stats come from its histograms, so every root is counted.
        wanted = np.ones(len(level.ids), bool) if is_root else self._can_split(growth, level)
        if not wanted.any():
            return None
        columns, searched = self._columns(level, growth.seeds)
        parents = None if is_root else growth.levels[-2]
        child_stats = []
        batches = self.pool.fill(growth.source, level=level, parents=parents, wanted=wanted, columns=columns)
        for positions, slots in batches:
            if is_root:
                self._sum_roots(level, positions=positions, slots=slots, columns=columns)
                can_split = self._can_split(growth, level)[positions]
                positions = positions[can_split]
                slots = slots[can_split]
            nodes = self._nodes(growth, level, positions=positions, slots=slots, columns=columns, searched=searched)
            candidates = self._find_candidates(growth, level, nodes)
            child_stats.append(self._split_nodes(growth, level, nodes=nodes, candidates=candidates))
        if not level.nodes.branches.any():
            return None
        splits = level.splits(np.concatenate(child_stats), self.layout)
        return level.children(splits, stats=growth.source.split(splits), layout=self.layout, outcome=growth.outcome)

    def _can_split(self, growth: _Growth, level: Level) -> Array:
        """[node]: whether it is shallow, large and impure enough."""
        stats = level.nodes.stats
        if level.depth == self.settings.max_depth:
            return np.zeros(len(stats), bool)
        is_large = stats[:, ROWS] >= np.maximum(2 * growth.min_leaf, growth.min_split)[level.tree]
        if growth.outcome.measure.criterion == NEWTON:  # sums of gradients cannot tell whether a node is pure
            return is_large
        return is_large & (growth.outcome.impurity(stats) > growth.outcome.tolerance(stats))

    def _columns(self, level: Level, seeds: Array) -> tuple[Array, Array]:
        """The columns to count, and which of them to search; both [node, j]."""
        every_column = np.empty((len(level.ids), self.column_count), np.int64)
        every_column[:] = np.arange(self.column_count)
        if self.drawn_count == self.column_count:
            return every_column, np.ones(every_column.shape, bool)
        is_drawn = draw_columns(level.nodes.key, seeds[level.tree], total=self.column_count, count=self.drawn_count)
        if self.counts_all_columns:
            return every_column, is_drawn
        drawn = every_column[is_drawn].reshape(len(is_drawn), self.drawn_count)
        return drawn, np.ones(drawn.shape, bool)

    def _sum_roots(self, level: Level, *, positions: Array, slots: Array, columns: Array) -> None:
        """Set the roots' stats to the sum of any one histogram."""
        for root, slot in zip(positions, slots, strict=True):
            width = self.layout.widths[columns[root, 0]]
            level.nodes.stats[root] = self.pool.array[slot, 0, :width].sum(axis=0)

    def _nodes(
        self, growth: _Growth, level: Level, *, positions: Array, slots: Array, columns: Array, searched: Array
    ) -> Nodes:
        stats = level.nodes.stats[positions]
        return Nodes(
            positions=positions,
            pool=self.pool.array,
            slots=slots,
            columns=columns[positions],
            searched=searched[positions],
            stats=stats,
            min_leaf=growth.min_leaf[level.tree[positions]],
            min_rate=level.min_rate[positions],
            max_rate=level.max_rate[positions],
            tolerance=growth.outcome.tolerance(stats),
        )

    def _find_candidates(self, growth: _Growth, level: Level, nodes: Nodes) -> Candidates:
        """The splitter's candidates, less those that gain too little, and as the overrides change them."""
        candidates = self.splitter.search(nodes, self.layout, growth.outcome)
        if self.settings.min_gain:
            root_weights = growth.outcome.criterion_weight(growth.levels[0].nodes.stats)
            min_gain = self.settings.min_gain * root_weights[level.tree[nodes.positions]] - nodes.tolerance
            candidates.merit[candidates.gain < min_gain[:, np.newaxis]] = NO_SPLIT
        if self.overrides:
            self.overrides.apply(candidates, nodes=nodes, level=level, outcome=growth.outcome, splitter=self.splitter)
        return candidates

    def _split_nodes(self, growth: _Growth, level: Level, *, nodes: Nodes, candidates: Candidates) -> Array:
        """Write each node's best candidate into the level, and return the children's stats, [child, channel]."""
        winners, child_stats = split_by_winners(candidates, nodes=nodes, layout=self.layout, into=level.nodes)
        if self.settings.explain:
            node = np.flatnonzero(winners >= 0)
            j = winners[node]
            positions = nodes.positions[node]
            level.nodes.unseen[positions] = nodes.rare_codes(
                node, j, layout=self.layout, one_row=growth.outcome.one_row
            )
            level.nodes.unseen[positions, BLANK_CODE] &= ~level.places_blanks[positions]
            for i in np.flatnonzero(level.tree[positions] == 0):
                level.nodes.rivals[positions[i]] = candidates.rivals(nodes, node[i], winner=j[i], count=_RIVALS)
        return child_stats


def _scaled_rows(rows: int, shares: Sequence[float]) -> Array:
    """[tree]: each share of `rows`, rounded, and at least one row."""
    return np.maximum(1, np.rint(np.multiply(shares, rows))).astype(np.int64)
