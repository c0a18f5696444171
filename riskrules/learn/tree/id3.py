"""ID3: information gain, and a branch for each category."""

from dataclasses import replace

import numpy as np

from riskrules.core.errors import SettingError, listing
from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Layout
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.cart import Job, grow_cart
from riskrules.learn.tree.selection import Grown
from riskrules.learn.tree.splitter import Candidates, Nodes


def branch_per_category(histogram: Array, min_leaf: int, outcome: TargetStatistics) -> tuple[Array, Array]:
    """Each code's branch, and the branches' statistics. A category too small for a leaf joins the default branch."""
    own = histogram[:, 0] >= min_leaf
    own[OTHER_CODE] = False
    codes = np.roll(np.arange(len(own)), -1)  # blanks come last
    codes = codes[own[codes]]
    routes, stats = np.zeros(len(own), np.int32), histogram[codes]
    if len(codes):
        routes[:] = outcome.default_branch(stats)
        stats[routes[0]] += histogram[~own].sum(axis=0)
        routes[codes] = range(len(codes))
    return routes, stats


class Id3:
    is_binary = False

    def __init__(self, min_gain: float) -> None:
        self.min_gain = min_gain

    def __call__(self, pool: Array, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        found = Candidates.none(nodes.columns.shape, layout)
        impurity, weight = outcome.impurity(nodes.stats), outcome.steered_weight(nodes.stats)
        for (node, j), column in np.ndenumerate(nodes.columns):
            width = layout.widths[column]
            routes, stats = branch_per_category(pool[nodes.slots[node], j, :width], nodes.min_leaf[node], outcome)
            gain = impurity[node] - outcome.impurity(stats).sum()
            if len(stats) > 1 and gain >= self.min_gain * weight[node] - nodes.tolerance[node]:
                found.merit[node, j] = found.gain[node, j] = gain if gain > nodes.tolerance[node] else 0
                found.routes[node, j, :width] = routes
        return found


def grow_id3(job: Job) -> list[Grown]:
    if numbers := [item.column.name for item in job.training.bins.binned if item.column.is_number]:
        raise SettingError(
            "tree.algorithm",
            f"id3 splits only on categories, but these are numbers: {listing(numbers)}. Use c45 or cart, set "
            "features.columns.NAME.type to category, or add them to features.exclude.",
        )
    return grow_cart(replace(job, limits=replace(job.limits, min_gain=0)), Id3(job.config.tree.min_gain))
