"""The splits that nearly won at each node, and the training rows that each of their branches would get."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import NOTHING
from riskrules.learn.tree.binned_tree import Split, branch_by_code
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.histograms import MemorySource
from riskrules.learn.tree.to_model import branch_conditions
from riskrules.model.condition import Condition
from riskrules.model.schema import Column


@dataclass(frozen=True, kw_only=True)
class SplitOption:
    column: Column
    position: int  # of the column
    branches: list[Condition]
    branch_of_code: Array  # [code]
    relative_gain: float  # over the chosen split's gain; NaN where that is 0


def split_options(fitted: FittedTree, node: int) -> list[SplitOption]:
    """The node's chosen split, then the best ones on other columns; none at a leaf.

    Nodes are numbered as in the tree's model.
    """
    binned_tree = fitted.binned_tree
    if binned_tree.branches[node] == 0:
        return []
    chosen = Split(
        column=binned_tree.column[node],
        cut=binned_tree.cut[node],
        routes=binned_tree.routes[node],
        gain=binned_tree.gain[node],
    )
    options = []
    for split in [chosen, *binned_tree.rivals[node]]:
        binned = fitted.training.bins.binned[split.column]
        option = SplitOption(
            column=binned.column,
            position=int(split.column),
            branches=branch_conditions(binned, split.cut, split.routes),
            branch_of_code=branch_by_code(split.cut, split.routes, listed=binned.listed, width=binned.width),
            relative_gain=float(split.gain / chosen.gain) if chosen.gain else math.nan,
        )
        options.append(option)
    return options


def branch_stats(
    fitted: FittedTree, options: Mapping[int, Sequence[SplitOption]], outcome: TargetStatistics, *, weight_power: int
) -> Array:
    """[branch, channel], for the options of every split node in turn. Each row counts by this power of its weight.

    The rows are counted afresh, since a tree may have grown on some of them, on fractions or on a teacher's labels.
    """
    # `count` may be sent to other processes, so it must not refer to the training rows.
    tree = fitted.binned_tree
    layout = fitted.training.bins.layout
    most_options = max(map(len, options.values()), default=0)

    def count(block: BinnedRows) -> Array:
        if block.weight is not None:
            block = replace(block, weight=block.weight**weight_power)
        source = MemorySource(block.codes, layout=layout, channels=outcome.channels(block), rows=[NOTHING.rows(block)])
        pool = np.zeros((1, most_options, layout.widths.max(), outcome.channel_count), np.int64)
        by_node = {}
        for depth, children in enumerate(tree.levels):
            nodes = np.flatnonzero(tree.is_split & (tree.depth == depth))
            for node in nodes.tolist():
                columns = np.array([[option.position for option in options[node]]])
                source.fill_histograms(np.array([node]), columns, pool=pool, slots=np.array([0]))
                by_node[node] = _sums_by_branch(options[node], pool[0])
            source.split(tree.splits_at(nodes, ids=nodes, child_stats=tree.stats[children], layout=layout))
        stats = [sums for node in options for sums in by_node[node]]
        return np.array(stats, np.int64).reshape(-1, outcome.channel_count)

    return fitted.training.blocks.reduce(count, add)


def _sums_by_branch(options: Sequence[SplitOption], histograms: Array) -> list[Array]:
    """`histograms` is [option, code, channel]."""
    return [
        histogram[np.flatnonzero(option.branch_of_code == branch)].sum(axis=0)
        for option, histogram in zip(options, histograms, strict=False)
        for branch in range(len(option.branches))
    ]
