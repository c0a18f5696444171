"""The splits that nearly won at each node."""

import math
from dataclasses import dataclass

from riskrules.learn.tree.binned_tree import Split
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.to_model import branch_conditions
from riskrules.model.condition import Condition
from riskrules.model.schema import Column


@dataclass(frozen=True, kw_only=True)
class SplitOption:
    column: Column
    first_branch: Condition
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
        first_branch = branch_conditions(binned, split.cut, split.routes)[0]
        relative_gain = float(split.gain / chosen.gain) if chosen.gain else math.nan
        options.append(SplitOption(column=binned.column, first_branch=first_branch, relative_gain=relative_gain))
    return options
