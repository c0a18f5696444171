"""ID3: information gain, and a branch for each category. Ordered categories are cut in two, as CART cuts them."""

import numpy as np

from riskrules.core.errors import SettingError, listing
from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.candidates import NO_SPLIT, Candidates, Nodes
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.job import GrownTree, Job
from riskrules.learn.tree.splitter import CartSplitter


def grow_id3(job: Job) -> list[GrownTree]:
    numbers = [binned.column.name for binned in job.training.bins.binned if binned.column.is_number]
    if numbers:
        raise SettingError(
            "tree.algorithm",
            f"id3 splits only on categories, but these are numbers: {listing(numbers)}. Use c45 or cart, set "
            "features.columns.NAME.type to category, or add them to features.exclude.",
        )
    return job.without_min_gain().grow(Id3Splitter(job.config.tree.min_gain))


class Id3Splitter:
    """`min_gain` is in bits per unit of the node's own weight."""

    is_binary = False

    def __init__(self, min_gain: float) -> None:
        self.min_gain = min_gain

    def search(self, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        is_ordered = (layout.widths > layout.listed)[nodes.columns]
        if is_ordered.any():
            candidates = CartSplitter(category_penalty=0).search(nodes._replace(searched=is_ordered), layout, outcome)
        else:
            candidates = Candidates.none(nodes, layout)
        impurity = outcome.impurity(nodes.stats)
        min_gain = self.min_gain * outcome.criterion_weight(nodes.stats) - nodes.tolerance
        candidates.merit[candidates.gain < min_gain[:, np.newaxis]] = NO_SPLIT
        for node, j in np.argwhere(~is_ordered).tolist():
            routes, branch_stats = branch_per_category(nodes.histogram(node, j, layout), nodes.min_leaf[node], outcome)
            gain = impurity[node] - outcome.impurity(branch_stats).sum()
            if len(branch_stats) < 2 or gain < min_gain[node]:
                continue
            candidates.gain[node, j] = gain if gain > nodes.tolerance[node] else 0
            candidates.merit[node, j] = candidates.gain[node, j]
            candidates.routes[node, j, : len(routes)] = routes
        return candidates


def branch_per_category(histogram: Array, min_leaf: int, outcome: TargetStatistics) -> tuple[Array, Array]:
    """Each code's branch, and the stats of the branches. A category too small for a leaf joins the default branch."""
    has_branch = histogram[:, ROWS] >= min_leaf
    has_branch[OTHER_CODE] = False
    blank_last = np.roll(np.arange(len(histogram)), -1)
    branch_codes = blank_last[has_branch[blank_last]]
    branch_stats = histogram[branch_codes]
    routes = np.zeros(len(histogram), np.int32)
    if len(branch_codes):
        default_branch = outcome.default_branch(branch_stats)
        branch_stats[default_branch] += histogram[~has_branch].sum(axis=0)
        routes[:] = default_branch
        routes[branch_codes] = np.arange(len(branch_codes))
    return routes, branch_stats
