"""A tree in bin codes, as it grows and is pruned. `publish` turns it into a model."""

import itertools
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.hashing import mix
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import NOTHING, HeldOut, Training
from riskrules.learn.tree import kernels

ROOT_KEY = np.zeros(1, np.uint64)


def child_keys(parents: Array, branches: Array) -> Array:
    return mix(parents + branches.astype(np.uint64))


def address_key(address: str) -> int:
    key = ROOT_KEY
    for step in address.split(".") if address != "root" else ():
        key = child_keys(key, np.array([int(step) - 1]))
    return int(key[0])


@dataclass(frozen=True)
class BinnedTree:
    """Arrays with an entry per node, level by level; siblings are adjacent."""

    parent: Array
    depth: Array
    key: Array  # a hash of the node's address
    stats: Array
    branches: Array  # 0 at a leaf
    column: Array
    cut: Array
    routes: Array
    unseen: Array  # [node, code]: unordered codes that follow the default branch
    gain: Array
    forced: Array
    rivals: Array  # objects: the best splits on other columns

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def first(self) -> Array:
        """The first child, or 0 at a leaf."""
        return np.where(self.branches > 0, np.cumsum(self.branches) - self.branches + 1, 0)

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each depth below the root."""
        starts = np.searchsorted(self.depth, np.arange(1, self.depth[-1] + 2)).tolist()
        return [slice(a, b) for a, b in itertools.pairwise(starts)]

    def children(self, node: int) -> range:
        return range(self.first[node], self.first[node] + self.branches[node])

    def take(self, kept: Array) -> "BinnedTree":
        arrays: dict[str, Any] = {f.name: getattr(self, f.name)[kept] for f in fields(self)}
        arrays["parent"] = np.maximum((np.cumsum(kept) - 1)[arrays["parent"]], 0)
        return BinnedTree(**arrays)

    def reached(self, stays_split: Array) -> Array:
        reached = np.ones(len(self), bool)
        for level in self.levels:
            reached[level] = reached[self.parent[level]] & stays_split[self.parent[level]]
        return reached

    def pruned(self, stays_split: Array) -> "BinnedTree":
        return replace(self, branches=self.branches * stays_split).take(self.reached(stays_split))

    def summed_up(self, at_leaves: Array) -> Array:
        totals = at_leaves.copy()
        for level in reversed(self.levels):
            np.add.at(totals, self.parent[level], totals[level])
        return totals

    def leaves(self, codes: Array, rows: Array, layout: Layout) -> Array:
        found = np.empty(len(rows), np.int32)
        splits = np.column_stack([self.first, self.column, layout.listed[self.column], self.cut])
        staying = np.column_stack([np.arange(len(self)), np.tile([0, 0, 2**32 - 1], (len(self), 1))])
        tree = (np.where(self.branches[:, None] > 0, splits, staying).astype(np.uint32), self.routes)
        cost = len(rows) * 3 * len(self.levels)
        parallel.in_ranges(lambda a, b: kernels.descend(codes, rows[a:b], *tree, found[a:b]), len(rows), cost)
        return found

    def count(self, block: BinnedRows, rows: Array, layout: Layout, outcome: TargetStatistics) -> Array:
        """The statistics of these rows at every node."""
        totals = np.zeros((len(self), len(outcome.units)), np.int64)
        kernels.sum_by_leaf(
            self.leaves(block.codes, rows, layout), rows, *outcome.channels(block.y, block.weight), totals
        )
        return self.summed_up(totals)

    def recounted(self, training: Training, outcome: TargetStatistics, held: HeldOut = NOTHING) -> "BinnedTree":
        layout = training.bins.layout
        return replace(self, stats=training.blocks.reduce(lambda b: self.count(b, held.rows(b), layout, outcome), add))


def branch_by_code(cut: int, routes: Array, listed: int, width: int) -> Array:
    return np.concatenate([routes[:listed], np.arange(listed, width) > cut])
