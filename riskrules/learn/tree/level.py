"""The nodes of one depth, in all trees that grow together, and what each inherits from its parent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import ROOT_KEY, BinnedTree, child_keys, first_children, monotone_direction
from riskrules.learn.tree.kernels import Splits


@dataclass(frozen=True, kw_only=True)
class Level:
    """The grower writes into these arrays as it splits the nodes."""

    depth: int
    nodes: BinnedTree  # whose `parent` holds ids
    ids: Array  # [node]: numbered through all levels and trees
    tree: Array  # [node]: the tree that it belongs to
    min_rate: Array  # [node]: monotone splits above the node allow nothing below it a lower rate
    max_rate: Array  # [node]: or a higher one
    banned: Array  # [node, column]: by an override, here or above

    @staticmethod
    def of_roots(count: int, layout: Layout, outcome: TargetStatistics) -> "Level":
        """Their stats are zero until their histograms are counted."""
        ids = np.arange(count)
        nodes = BinnedTree.unsplit(
            parent=ids,
            depth=0,
            key=np.full(count, ROOT_KEY, np.uint64),
            stats=np.zeros((count, outcome.channel_count), np.int64),
            layout=layout,
        )
        return Level(
            depth=0,
            nodes=nodes,
            ids=ids,
            tree=ids,
            min_rate=np.full(count, -np.inf),
            max_rate=np.full(count, np.inf),
            banned=np.zeros((count, len(layout.widths)), bool),
        )

    def splits(self, child_stats: Array, layout: Layout) -> Splits:
        """The splits that were written into the nodes."""
        split = np.flatnonzero(self.nodes.branches)
        column = self.nodes.column[split]
        branches = self.nodes.branches[split]
        return Splits(
            nodes=self.ids[split],
            column=column,
            listed=layout.listed[column],
            cut=self.nodes.cut[split],
            routes=self.nodes.routes[split],
            branches=branches,
            first_child=first_children(branches),
            child_stats=child_stats,
        )

    def children(self, splits: Splits, *, stats: Array, layout: Layout, outcome: TargetStatistics) -> "Level":
        """The next level, whose nodes have these `stats`."""
        parent = np.arange(len(self.ids)).repeat(self.nodes.branches)
        positions = np.arange(len(parent))
        branch = positions - splits.first_child.repeat(splits.branches)
        nodes = BinnedTree.unsplit(
            parent=self.ids[parent],
            depth=self.depth + 1,
            key=child_keys(self.nodes.key[parent], branch),
            stats=stats,
            layout=layout,
        )
        children = Level(
            depth=self.depth + 1,
            nodes=nodes,
            ids=self.ids[-1] + 1 + positions,
            tree=self.tree[parent],
            min_rate=self.min_rate[parent],
            max_rate=self.max_rate[parent],
            banned=self.banned[parent],
        )
        if layout.monotone.any():
            children._bound_rates(splits, layout, outcome)
        return children

    def _bound_rates(self, parent_splits: Splits, layout: Layout, outcome: TargetStatistics) -> None:
        """Keep each side of a monotone split on its side of the midpoint of their rates, however deep it grows."""
        direction = monotone_direction(layout, parent_splits.column, parent_splits.cut)
        is_monotone = direction != 0
        is_rising = direction[is_monotone] > 0
        left = parent_splits.first_child[is_monotone]
        right = left + 1
        midpoint = (outcome.rate(self.nodes.stats[left]) + outcome.rate(self.nodes.stats[right])) / 2
        safer = np.where(is_rising, left, right)
        riskier = np.where(is_rising, right, left)
        self.max_rate[safer] = midpoint
        self.min_rate[riskier] = midpoint


def trees_of(levels: Sequence[Level]) -> list[BinnedTree]:
    """Sort the nodes of all levels, from the roots down, into their trees."""
    nodes = BinnedTree.join([level.nodes for level in levels])
    roots = levels[0].ids
    if len(roots) == 1:
        return [nodes]
    tree = np.concatenate([level.tree for level in levels])
    return [nodes.take(tree == root) for root in roots]
