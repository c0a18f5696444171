"""What the grower gives a splitter, and what it gets back.

Here and in the splitters, `j` is a position in a node's list of columns: the column itself is columns[node, j].
"""

from typing import NamedTuple, Protocol

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Layout
from riskrules.learn.rare import is_rare
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import Split
from riskrules.learn.tree.criteria import ROWS

NO_SPLIT = -np.inf  # the merit of a column that cannot split the node


class Nodes(NamedTuple):
    """Some nodes of one level, whose histograms are ready."""

    positions: Array  # [node]: in the level
    pool: Array  # [slot, j, code, channel]
    slots: Array  # [node]: in the pool
    columns: Array  # [node, j]
    searched: Array  # [node, j]: False where the column was counted, but not drawn for this node
    stats: Array  # [node, channel]
    min_leaf: Array  # [node]: in the steps of channel 0
    min_rate: Array  # [node]: monotone splits above the node allow its children no lower rate
    max_rate: Array  # [node]: and no higher one
    tolerance: Array  # [node]: gains that differ by less are equal

    def histogram(self, node: int, j: int, layout: Layout) -> Array:
        """[code, channel], as a view of the pool."""
        return self.pool[self.slots[node], j, : layout.widths[self.columns[node, j]]]

    def only(self, node: int, j: int) -> "Nodes":
        """One node, with one column to search and a copy of its histogram."""
        own = Nodes._make(self.pool if values is self.pool else values[[node]] for values in self)
        return own._replace(
            pool=self.pool[self.slots[node], j][np.newaxis, np.newaxis].copy(),
            slots=np.zeros_like(own.slots),
            columns=own.columns[:, [j]],
            searched=np.ones((1, 1), bool),
        )

    def rare_codes(self, node: Array, j: Array, *, layout: Layout, one_row: int) -> Array:
        """[i, code]: which unordered codes of the column j[i] are rare at node[i]."""
        column = self.columns[node, j, np.newaxis]
        codes = np.arange(layout.listed.max())
        is_category = layout.widths[column] == layout.listed[column]
        rare = is_rare(
            rows=self.pool[self.slots[node], j, : len(codes), ROWS],
            min_leaf=self.min_leaf[node, np.newaxis],
            is_other=is_category & (codes == OTHER_CODE),
            one_row=one_row,
        )
        return rare & (codes < layout.listed[column])


class Candidates(NamedTuple):
    """The best split of each node on each of its columns. At each node, the highest merit wins."""

    merit: Array  # [node, j]: the gain, as the algorithm adjusts it; or NO_SPLIT
    gain: Array  # [node, j]
    cut: Array  # [node, j]
    routes: Array  # [node, j, code]

    @staticmethod
    def none(nodes: Nodes, layout: Layout) -> "Candidates":
        shape = nodes.columns.shape
        return Candidates(
            merit=np.full(shape, NO_SPLIT),
            gain=np.zeros(shape),
            cut=np.zeros(shape, np.int64),
            routes=np.zeros((*shape, layout.listed.max()), np.int32),
        )

    def rivals(self, nodes: Nodes, node: int, *, winner: int, count: int) -> list[Split]:
        """Up to `count` of the node's best splits, besides the one whose j is `winner`."""
        ranked = np.argsort(-self.merit[node], kind="stable")[: count + 1]
        others = [j for j in ranked if j != winner and self.merit[node, j] > NO_SPLIT]
        return [
            Split(
                column=int(nodes.columns[node, j]),
                cut=int(self.cut[node, j]),
                routes=self.routes[node, j].copy(),
                gain=float(self.gain[node, j]),
            )
            for j in others[:count]
        ]


class Splitter(Protocol):
    is_binary: bool  # every split has two branches

    def search(self, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates: ...
