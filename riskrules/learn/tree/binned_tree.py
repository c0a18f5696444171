"""A tree in bin codes, as it grows and is pruned. `to_model` turns it into a model."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskrules.core import parallel
from riskrules.core.hashing import mix
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree import descent, kernels

ROOT_KEY = 0
SEVERAL_CUTS = -1  # the `cut` of a split whose `routes` hold the branch of every code, the ranges too


class Split(NamedTuple):
    """One way to split a node. The fields are those of `BinnedTree`."""

    column: int
    cut: int
    routes: Array
    gain: float


@dataclass(frozen=True, kw_only=True)
class BinnedTree:
    """Arrays with an entry per node. Nodes are stored level by level from the root, and siblings are adjacent.

    The fields from `column` on describe the node's split, and mean nothing at a leaf.
    """

    parent: Array  # [node]; the root is its own parent
    depth: Array  # [node]
    key: Array  # [node]: a hash of the node's address, which is the same in every tree
    stats: Array  # [node, channel]
    branches: Array  # [node]: how many children; 0 at a leaf
    column: Array  # [node]
    cut: Array  # [node]: ranges up to this code take branch 0, the others branch 1; or SEVERAL_CUTS
    routes: Array  # [node, code]: the branch of each unordered code
    unseen: Array  # [node, code]: the unordered codes that follow the default branch, being rare here
    gain: Array  # [node]: the fall in weight times impurity
    forced: Array  # [node]: an override asked for the split
    rivals: Array  # [node]: a list of the best `Split`s on other columns, or None

    @staticmethod
    def unsplit(
        *, parent: Array, depth: int, key: Array, stats: Array, layout: Layout, route_width: int
    ) -> "BinnedTree":
        """The nodes of one level, all leaves, for the grower to write its splits into."""
        size = len(parent)
        return BinnedTree(
            parent=parent,
            depth=np.full(size, depth),
            key=key,
            stats=stats,
            branches=np.zeros(size, np.int64),
            column=np.zeros(size, np.int64),
            cut=np.zeros(size, np.int64),
            routes=np.zeros((size, route_width), np.int32),
            unseen=np.zeros((size, layout.listed.max()), bool),
            gain=np.zeros(size),
            forced=np.zeros(size, bool),
            rivals=np.empty(size, object),
        )

    @staticmethod
    def join(levels: Sequence["BinnedTree"]) -> "BinnedTree":
        names = [field.name for field in fields(BinnedTree)]
        return BinnedTree(**{name: np.concatenate([getattr(level, name) for level in levels]) for name in names})

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def is_leaf(self) -> Array:
        return self.branches == 0

    @property
    def is_split(self) -> Array:
        return self.branches > 0

    @property
    def leaf_count(self) -> int:
        return int(np.count_nonzero(self.is_leaf))

    @property
    def holds_forced_split(self) -> Array:
        """[node]: whether its own split, or one below it, is forced."""
        return self.subtree_sums((self.forced & self.is_split).astype(int)) > 0

    @cached_property
    def first_child(self) -> Array:
        """[node]; 0 at a leaf."""
        return np.where(self.is_split, 1 + first_children(self.branches), 0)

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each depth below the root."""
        starts = np.searchsorted(self.depth, np.arange(1, self.depth[-1] + 2)).tolist()
        return [slice(start, stop) for start, stop in itertools.pairwise(starts)]

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.branches[node])

    def splits_at(self, nodes: Array, *, ids: Array, child_stats: Array, layout: Layout) -> kernels.Splits:
        """The splits of these nodes of one level, which a source knows by `ids`."""
        branches = self.branches[nodes]
        return kernels.Splits(
            nodes=ids,
            column=self.column[nodes],
            listed=routed_codes(layout, self.column[nodes], self.cut[nodes]),
            cut=self.cut[nodes],
            routes=self.routes[nodes],
            branches=branches,
            first_child=first_children(branches),
            child_stats=child_stats,
        )

    def splits_bottom_up(self) -> list[int]:
        """The split nodes, each after all that lie below it."""
        return np.flatnonzero(self.is_split)[::-1].tolist()

    def take(self, is_kept: Array) -> "BinnedTree":
        """The tree of the marked nodes, numbered anew."""
        arrays = {field.name: getattr(self, field.name)[is_kept] for field in fields(self)}
        new_number = np.cumsum(is_kept) - 1
        arrays["parent"] = new_number[arrays["parent"]]
        return BinnedTree(**arrays)

    def reached(self, stays_split: Array) -> Array:
        """Which nodes remain if only the marked ones stay split."""
        is_reached = np.ones(len(self), bool)
        for level in self.levels:
            parent = self.parent[level]
            is_reached[level] = is_reached[parent] & stays_split[parent]
        return is_reached

    def pruned(self, stays_split: Array) -> "BinnedTree":
        branches = np.where(stays_split, self.branches, 0)
        return replace(self, branches=branches).take(self.reached(stays_split))

    def subtree_sums(self, values: Array) -> Array:
        """For `values` of shape [node, ...], each node's own plus those of all nodes below it."""
        sums = values.copy()
        for level in reversed(self.levels):
            np.add.at(sums, self.parent[level], sums[level])
        return sums

    def leaves_of(self, codes: Array, rows: Array, layout: Layout) -> Array:
        """The leaf that each of these rows of `codes`, [row, column], ends in."""
        listed = routed_codes(layout, self.column, self.cut)
        table = descent.descent_table(self.first_child, self.column, listed, self.cut, self.routes)
        depth = int(self.depth[-1])
        leaves = np.empty(len(rows), np.int32)

        def descend(start: int, stop: int) -> None:
            descent.descend(codes, rows=rows[start:stop], table=table, depth=depth, out=leaves[start:stop])

        parallel.in_ranges(descend, len(rows), cost=len(rows) * depth)
        return leaves

    def count(self, block: BinnedRows, rows: Array, layout: Layout, outcome: TargetStatistics) -> Array:
        """[node, channel]: the stats of these rows of the block."""
        leaves = self.leaves_of(block.codes, rows, layout)
        leaf_stats = np.zeros((len(self), outcome.channel_count), np.int64)
        kernels.sum_by_leaf(leaves, rows=rows, channels=outcome.channels(block), out=leaf_stats)
        return self.subtree_sums(leaf_stats)


def first_children(branches: Array) -> Array:
    """The position of each split's first child, when the children of all are listed in order."""
    return branches.cumsum() - branches


def child_keys(parent_keys: Array, branches: Array) -> Array:
    return mix(parent_keys + branches.astype(np.uint64))


def address_key(address: str) -> int:
    """The key of the node at an address such as root or 1.2."""
    key = np.array([ROOT_KEY], np.uint64)
    if address != "root":
        for branch in address.split("."):
            key = child_keys(key, np.array([int(branch) - 1]))
    return int(key[0])


def routed_codes(layout: Layout, column: Array, cut: Array) -> Array:
    """Per split: how many of the first codes have their branch in `routes`."""
    return np.where(cut == SEVERAL_CUTS, layout.widths[column], layout.listed[column])


def branch_by_code(cut: int, routes: Array, *, listed: int, width: int) -> Array:
    """[code]: the branch of every code of the split's column."""
    if cut == SEVERAL_CUTS:
        return routes[:width]
    range_branches = np.where(np.arange(listed, width) > cut, 1, 0)
    return np.concatenate([routes[:listed], range_branches])


def monotone_direction(layout: Layout, column: Array, cut: Array) -> Array:
    """Per split: 1 if the rate must rise from each branch to the next, -1 if it must fall, and 0 if it is free.

    A split that only sets blanks or special codes apart is free, even on a monotone column.
    """
    divides_ranges = (cut >= layout.listed[column]) & (cut < layout.widths[column] - 1)
    return np.where(divides_ranges | (cut == SEVERAL_CUTS), layout.monotone[column], 0)
