"""The nodes of one depth, in all trees that grow together, and what each inherits from its parent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import ROOT_KEY, BinnedTree, child_keys, monotone_direction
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
    places_blanks: Array  # [node]: an override names their branch, however rare they are

    @staticmethod
    def of_roots(count: int, layout: Layout, outcome: TargetStatistics, *, route_width: int) -> "Level":
        """Their stats are zero until their histograms are counted. `route_width` is the length of a node's routes."""
        ids = np.arange(count)
        nodes = BinnedTree.unsplit(
            parent=ids,
            depth=0,
            key=np.full(count, ROOT_KEY, np.uint64),
            stats=np.zeros((count, outcome.channel_count), np.int64),
            layout=layout,
            route_width=route_width,
        )
        return Level(
            depth=0,
            nodes=nodes,
            ids=ids,
            tree=ids,
            min_rate=np.full(count, -np.inf),
            max_rate=np.full(count, np.inf),
            banned=np.zeros((count, len(layout.widths)), bool),
            places_blanks=np.zeros(count, bool),
        )

    def splits(self, child_stats: Array, layout: Layout) -> Splits:
        """The splits that were written into the nodes."""
        split = np.flatnonzero(self.nodes.branches)
        return self.nodes.splits_at(split, ids=self.ids[split], child_stats=child_stats, layout=layout)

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
            route_width=self.nodes.routes.shape[1],
        )
        children = Level(
            depth=self.depth + 1,
            nodes=nodes,
            ids=self.ids[-1] + 1 + positions,
            tree=self.tree[parent],
            min_rate=self.min_rate[parent],
            max_rate=self.max_rate[parent],
            banned=self.banned[parent],
            places_blanks=np.zeros(len(parent), bool),
        )
        if layout.monotone.any():
            children._bound_rates(splits, layout, outcome)
        return children

    def _bound_rates(self, parent_splits: Splits, layout: Layout, outcome: TargetStatistics) -> None:
        """Keep neighbours under a monotone split on their sides of the midpoint of their rates, however they grow."""
        direction = monotone_direction(layout, parent_splits.column, parent_splits.cut).repeat(parent_splits.branches)
        has_next_sibling = self.nodes.parent[:-1] == self.nodes.parent[1:]
        left = np.flatnonzero(has_next_sibling & (direction[:-1] != 0))
        right = left + 1
        is_rising = direction[left] > 0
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
