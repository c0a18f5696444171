"""The one grower. It grows several trees together, level by level, from histograms alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Protocol

import numpy as np

from riskrules.core import parallel
from riskrules.core.hashing import mix
from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Layout
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree import kernels
from riskrules.learn.tree.binned_tree import ROOT_KEY, BinnedTree, child_keys
from riskrules.learn.tree.criteria import NEWTON
from riskrules.learn.tree.histograms import Source, Splits
from riskrules.learn.tree.splitter import Candidates, Nodes

_POOL_BYTES = 400_000_000
_CHUNK_BYTES = 1_000_000
_RIVALS = 3
_SHALLOW = 8


class Splitter(Protocol):
    is_binary: bool

    def __call__(self, pool: Array, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates: ...


class SplitOverrides(Protocol):
    def steer(
        self, level: "Level", at: Array, pool: Array, nodes: Nodes, found: Candidates, outcome: TargetStatistics
    ) -> None:
        """Change the candidates of the level's nodes `at`."""


class Rival(NamedTuple):
    column: int
    cut: int
    routes: Array
    gain: float


@dataclass(frozen=True)
class Limits:
    max_depth: int | None
    min_leaf: int
    min_split: int = 2
    min_gain: float = 0.0  # as a share of the root's weight
    columns_per_node: int | None = None
    seed: int = 0
    explain: bool = False  # keep the unseen codes, and the first tree's runners-up


@dataclass
class Level:
    """The nodes of one depth. The grower fills in the split of those that get one."""

    ids: Array
    tree: Array
    bounds: Array
    banned: Array
    nodes: BinnedTree


class _Pool:
    """Room for histograms. While it lasts, a node's larger child takes over its parent's by subtraction."""

    def __init__(self, shape: tuple[int, int, int], subtracts: bool) -> None:
        size = 8 * int(np.prod(shape))
        capacity = max(2, (_POOL_BYTES if subtracts else _CHUNK_BYTES * parallel.thread_count()) // size)
        raw = np.empty(capacity * size // 8 + 8, np.int64)
        start = -raw.ctypes.data % 64 // 8  # so that no bin straddles two cache lines
        self.array = raw[start : start + capacity * size // 8].reshape(capacity, *shape)
        self.can_subtract = subtracts

    def reset(self) -> None:
        self.used, self.subtracts = 0, self.can_subtract

    def fill(
        self, source: Source, level: Level, wanted: Array, columns: Array, inherited: Array | None
    ) -> Iterator[tuple[Array, Array]]:
        """Positions in the level and their slots, a chunk at a time."""
        at = np.flatnonzero(wanted)
        self.subtracts &= self.used + (len(at) if inherited is None else len(inherited)) <= len(self.array)
        if not self.subtracts or inherited is None:
            for start in range(0, len(at), len(self.array)):
                chunk = at[start : start + len(self.array)]
                self.used = len(chunk)
                source.histograms(level.ids[chunk], columns[chunk], self.array, np.arange(len(chunk)))
                yield chunk, np.arange(len(chunk))
            return
        pairs = np.flatnonzero(wanted[::2] | wanted[1::2])
        rows = level.nodes.stats[:, 0]
        smaller = 2 * pairs + (rows[2 * pairs + 1] < rows[2 * pairs])
        slots = np.empty(len(wanted), np.int64)
        slots[smaller], slots[smaller ^ 1] = self.used + np.arange(len(pairs)), inherited[pairs]
        self.used += len(pairs)
        source.histograms(level.ids[smaller], columns[smaller], self.array, slots[smaller])
        parents, siblings = slots[smaller ^ 1], slots[smaller]
        cost = len(pairs) * self.array[0].size / 2
        parallel.in_ranges(lambda a, b: kernels.subtract(self.array, parents[a:b], siblings[a:b]), len(pairs), cost)
        yield at, slots[at]


class Grower:
    def __init__(
        self, layout: Layout, splitter: Splitter, limits: Limits, channels: int, hand: SplitOverrides | None = None
    ) -> None:
        self.layout, self.splitter, self.limits, self.hand = layout, splitter, limits, hand
        total = len(layout.widths)
        self.per_node = min(limits.columns_per_node or total, total)
        # With many columns drawn, counting them all and subtracting beats counting the drawn ones in both children.
        is_shallow = (limits.max_depth or 99) <= _SHALLOW
        self.counts_all = self.per_node == total or (splitter.is_binary and is_shallow and 5 * self.per_node >= total)
        shape = (total if self.counts_all else self.per_node, int(layout.widths.max()), channels)
        self.pool = _Pool(shape, splitter.is_binary and self.counts_all)

    def grow(
        self, source: Source, outcome: TargetStatistics, shares: Sequence[float] = (1.0,), salt: int = 0
    ) -> list[BinnedTree]:
        """One tree per root of the source. `shares` scale the size limits to each tree's rows."""
        limits, count = self.limits, len(shares)
        one_row = round(1 / outcome.units[0])
        min_leaf, min_split = (
            np.maximum(1, np.rint(np.multiply(shares, n))).astype(np.int64) * one_row
            for n in (limits.min_leaf, limits.min_split)
        )
        roots = np.arange(count)
        free = np.tile([-np.inf, np.inf], (count, 1))
        blank = self._blank(roots, 0, ROOT_KEY.repeat(count), np.zeros((count, len(outcome.units)), np.int64))
        levels = [Level(roots, roots, free, np.zeros((count, len(self.layout.widths)), bool), blank)]
        wanted, inherited = np.ones(count, bool), None
        self.pool.reset()
        while wanted.any():
            level = levels[-1]
            (columns, drawn), slot_of, totals = self._columns(level, salt), np.zeros(len(wanted), np.int64), []
            for at, slots in self.pool.fill(source, level, wanted, columns, inherited):
                slot_of[at] = slots
                if len(levels) == 1:
                    for root, slot in zip(at, slots, strict=True):
                        level.nodes.stats[root] = self.pool.array[slot, 0, : self.layout.widths[columns[root, 0]]].sum(
                            0
                        )
                    keep = self._can_split(level, outcome, min_leaf, min_split)[at]
                    at, slots = at[keep], slots[keep]
                stats = level.nodes.stats[at]
                nodes = Nodes(
                    slots,
                    columns[at],
                    stats,
                    min_leaf[level.tree[at]],
                    level.bounds[at],
                    outcome.tolerance(stats),
                    drawn[at],
                )
                least_gain = limits.min_gain * outcome.steered_weight(levels[0].nodes.stats)[level.tree[at]]
                totals.append(self._choose(level, at, nodes, outcome, least_gain))
            split = np.flatnonzero(level.nodes.branches)
            if not len(split):
                break
            levels.append(self._descend(source, level, split, np.concatenate(totals), outcome))
            wanted, inherited = self._can_split(levels[-1], outcome, min_leaf, min_split), slot_of[split]
        tree = np.concatenate([level.tree for level in levels])
        arrays: dict[str, Any] = {
            f.name: np.concatenate([getattr(level.nodes, f.name) for level in levels]) for f in fields(BinnedTree)
        }
        return [BinnedTree(**arrays).take(tree == root) for root in roots] if count > 1 else [BinnedTree(**arrays)]

    def _blank(self, parent: Array, depth: int, key: Array, stats: Array) -> BinnedTree:
        size, listed = len(parent), self.layout.listed.max()
        branches, column, cut = (np.zeros(size, np.int64) for _ in range(3))
        routes, unseen = np.zeros((size, listed), np.int32), np.zeros((size, listed), bool)
        extras = (np.zeros(size), np.zeros(size, bool), np.empty(size, object))
        return BinnedTree(parent, np.full(size, depth), key, stats, branches, column, cut, routes, unseen, *extras)

    def _can_split(self, level: Level, outcome: TargetStatistics, min_leaf: Array, min_split: Array) -> Array:
        stats = level.nodes.stats
        if level.nodes.depth[0] == self.limits.max_depth:
            return np.zeros(len(stats), bool)
        large = stats[:, 0] >= np.maximum(2 * min_leaf, min_split)[level.tree]
        return (
            large
            if outcome.measure.criterion == NEWTON
            else large & (outcome.impurity(stats) > outcome.tolerance(stats))
        )

    def _columns(self, level: Level, salt: int) -> tuple[Array, Array]:
        """Per node, the columns to count, and which of them to search."""
        every = np.arange(len(self.layout.widths))
        columns = np.tile(every, (len(level.ids), 1))
        if self.per_node == len(every):
            return columns, np.ones(columns.shape, bool)
        draws = mix(mix(level.nodes.key, self.limits.seed * 100_003 + salt)[:, None] + every.astype(np.uint64))
        drawn = draws < np.sort(draws, axis=1)[:, [self.per_node]]
        if self.counts_all:
            return columns, drawn
        return columns[drawn].reshape(len(columns), -1), np.ones((len(columns), self.per_node), bool)

    def _choose(self, level: Level, at: Array, nodes: Nodes, outcome: TargetStatistics, least_gain: Array) -> Array:
        """Write each node's best split into the level, and return the children's totals."""
        layout, grown = self.layout, level.nodes
        found = self.splitter(self.pool.array, nodes, layout, outcome)
        found.merit[found.gain < (least_gain - nodes.tolerance)[:, None]] = -np.inf
        if self.hand:
            self.hand.steer(level, at, self.pool.array, nodes, found, outcome)
        top = found.merit.max(axis=1)
        won = np.flatnonzero(top > -np.inf)
        j = (found.merit[won] >= (top - nodes.tolerance)[won, None]).argmax(axis=1)
        at, column, histograms = at[won], nodes.columns[won, j], self.pool.array[nodes.slots[won], j]
        cut, routes, listed = found.cut[won, j], found.routes[won, j], layout.listed[column]
        branches = np.maximum(routes.max(axis=1) + 1, 2).astype(np.int64)
        grown.column[at], grown.cut[at], grown.routes[at] = column, cut, routes
        grown.branches[at], grown.gain[at] = branches, found.gain[won, j]
        if self.limits.explain:
            codes = np.arange(routes.shape[1])
            rare = np.minimum(nodes.min_leaf[won], RARE_ROWS / outcome.units[0])[:, None]
            pooled = (layout.widths[column] == listed)[:, None] & (codes == OTHER_CODE)
            grown.unseen[at] = (codes < listed[:, None]) & (pooled | (histograms[:, : len(codes), 0] < rare))
            for position, node, winner in zip(at, won, j, strict=True):
                if level.tree[position] == 0:
                    grown.rivals[position] = _rivals(found, nodes.columns, int(node), int(winner))
        totals = np.zeros((branches.sum(), len(outcome.units)), np.int64)
        kernels.sum_branches(
            histograms, layout.widths[column], listed, cut, routes, np.cumsum(branches) - branches, totals
        )
        return totals

    def _descend(self, source: Source, level: Level, split: Array, totals: Array, outcome: TargetStatistics) -> Level:
        grown = level.nodes
        splits = Splits(
            level.ids[split], grown.column[split], grown.cut[split], grown.routes[split], grown.branches[split], totals
        )
        stats, parent = source.split(splits), split.repeat(splits.branches)
        keys = child_keys(grown.key[parent], np.arange(len(parent)) - splits.first.repeat(splits.branches))
        bounds = level.bounds[parent]
        direction = monotone_direction(self.layout, splits.column, splits.cut)
        if direction.any():
            # Each side of a monotone cut stays on its side of the midpoint, however deep it grows.
            left, rising = splits.first[direction != 0], direction[direction != 0] > 0
            middle = (outcome.rate(stats[left]) + outcome.rate(stats[left + 1])) / 2
            bounds[left + ~rising, 1], bounds[left + rising, 0] = middle, middle
        children = self._blank(level.ids[parent], grown.depth[0] + 1, keys, stats)
        return Level(
            level.ids[-1] + 1 + np.arange(len(parent)), level.tree[parent], bounds, level.banned[parent], children
        )


def monotone_direction(layout: Layout, column: Array, cut: Array) -> Array:
    """The direction that each split must follow; 0 also where it only sets blanks or special codes apart."""
    return layout.monotone[column] * ((cut >= layout.listed[column]) & (cut < layout.widths[column] - 1))


def _rivals(found: Candidates, columns: Array, node: int, winner: int) -> list[Rival]:
    ranked = [j for j in np.argsort(-found.merit[node], kind="stable")[: _RIVALS + 1] if j != winner][:_RIVALS]
    return [
        Rival(int(columns[node, j]), int(found.cut[node, j]), found.routes[node, j].copy(), float(found.gain[node, j]))
        for j in ranked
        if found.merit[node, j] > -np.inf
    ]
