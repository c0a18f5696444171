"""The riskiest paths of a tree, as seeds for the knock-outs. A tree finds some rules that a narrow beam misses."""

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.ensemble.losses import newton_statistics
from riskrules.learn.rules.grid import Grid, GridCondition, GridRule
from riskrules.learn.target_statistics import fixed_point_channels
from riskrules.learn.tree.binned_tree import BinnedTree, branch_by_code
from riskrules.learn.tree.criteria import WEIGHT, WEIGHTED_SUM
from riskrules.learn.tree.grower import Grower, GrowerSettings
from riskrules.learn.tree.histograms import MemorySource
from riskrules.learn.tree.splitter import CartSplitter

_DEPTH = 4
_SEEDS = 6


def riskiest_paths(grid: Grid, risk: Array, weight: Array, *, max_conditions: int, min_rows: int) -> list[GridRule]:
    """The paths of at most so many conditions with the highest mean of `risk`, [row].

    They may hold conditions that no rule may have, so the search cuts each anew.
    """
    weight = weight / weight.mean()
    statistics = newton_statistics(len(weight), float(weight.max()))
    channels = fixed_point_channels(statistics.units, weight, weight * (risk - np.average(risk, weights=weight)))
    rows = np.flatnonzero(weight).astype(np.int32)
    grower = Grower(
        layout=grid.layout,
        splitter=CartSplitter(category_penalty=0),
        settings=GrowerSettings(max_depth=_DEPTH, min_leaf=min_rows),
        channel_count=statistics.channel_count,
    )
    (tree,) = grower.grow(MemorySource(grid.by_row, layout=grid.layout, channels=channels, rows=[rows]), statistics)
    excess = tree.stats[:, WEIGHTED_SUM] / np.maximum(tree.stats[:, WEIGHT], 1)
    paths = [_path(tree, node, grid) for node in np.argsort(-excess, kind="stable") if excess[node] > 0]
    return [path for path in paths if 0 < len(path) <= max_conditions][:_SEEDS]


def _path(tree: BinnedTree, node: int, grid: Grid) -> GridRule:
    masks: dict[int, Array] = {}
    widths, listed, _, _ = grid.layout
    while node:
        parent = tree.parent[node]
        column = int(tree.column[parent])
        branch = branch_by_code(tree.cut[parent], tree.routes[parent], listed=listed[column], width=widths[column])
        mask = np.pad(branch == node - tree.first_child[parent], (0, widths.max() - widths[column]))
        masks[column] = masks.get(column, mask) & mask
        node = parent
    return tuple(GridCondition(column, masks[column].tobytes()) for column in sorted(masks))
