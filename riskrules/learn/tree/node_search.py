"""Searching below one node of a hand tree: its best split on every column, or a few more levels."""

from dataclasses import dataclass, replace

import numpy as np

from riskrules.config import Config
from riskrules.config.hand_settings import ROOT, HandNode, child_address
from riskrules.config.schema import Override
from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics, target_statistics_for
from riskrules.learn.training import NOTHING, Training, leaf_minimum
from riskrules.learn.tree import pruning
from riskrules.learn.tree.binned_tree import BinnedTree, branch_by_code
from riskrules.learn.tree.candidates import NO_SPLIT, Nodes
from riskrules.learn.tree.grower import GrowerSettings
from riskrules.learn.tree.hand_splits import branch_stats, spelt_out
from riskrules.learn.tree.hand_tree import banned_at
from riskrules.learn.tree.histograms import MemorySource, node_histograms, root_histograms
from riskrules.learn.tree.job import Job
from riskrules.learn.tree.splitter import CartSplitter


@dataclass(frozen=True, kw_only=True)
class BestSplit:
    position: int  # of its column
    branches: Array  # [code]
    is_rare: Array  # [unordered code]
    stats: Array  # [branch, channel]
    gain_share: float  # of the node's impurity


class NodeSearch:
    """CART on these `rows`, within the config's minimum leaf size, monotone columns and bans."""

    def __init__(self, training: Training, config: Config, *, address: str, rows: Array) -> None:
        self.training = training
        self.address = address
        self.rows = rows
        self.banned = tuple(banned_at(address, config))
        self.outcome = target_statistics_for(training, config.criterion, balanced=bool(config.tree.class_weight))
        self.job = Job(
            training=training,
            config=config.model_copy(
                update={"overrides": (Override(node=ROOT, ban=self.banned),) if self.banned else ()}
            ),
            outcome=self.outcome,
            settings=GrowerSettings(
                max_depth=1, min_leaf=leaf_minimum(config.tree.min_samples_leaf, training.rows), explain=True
            ),
            held=[NOTHING],
            shares=[1.0],
        )
        self.splitter = CartSplitter(config.tree.category_penalty, cut_margin=self.job.cut_margin)
        self.histograms = root_histograms(training, self.outcome, source=_source(training, self.outcome, rows))
        self.best_splits = self._best_splits()  # of each column that has one, the best first

    def spelt_out(self, split: BestSplit) -> HandNode:
        return spelt_out(
            self.address,
            self.training.bins.binned[split.position],
            branches=split.branches,
            is_rare=split.is_rare,
            histogram=self.histograms[split.position],
            outcome=self.outcome,
        )

    def grown(self, levels: int) -> list[HandNode]:
        """The splits of so many levels, less those that gain nothing."""
        job = replace(self.job, settings=replace(self.job.settings, max_depth=levels))
        (grown,) = job.grow(self.splitter, _source(self.training, self.outcome, self.rows))
        tree = grown.binned_tree
        tree = tree.pruned(pruning.by_alpha(pruning.collapse_alphas(tree, self.outcome), 0))
        return spelt_out_tree(tree, self.training, self.outcome, top=self.address, rows=self.rows)

    def _best_splits(self) -> list[BestSplit]:
        bins = self.training.bins
        stats = self.histograms[:1].sum(axis=1)
        impurity = self.outcome.impurity(stats)[0]
        tolerance = self.outcome.tolerance(stats)
        if impurity <= tolerance[0]:
            return []
        nodes = Nodes(
            positions=np.array([0]),
            pool=self.histograms[np.newaxis],
            slots=np.array([0]),
            columns=np.arange(len(bins.binned)).reshape(1, -1),
            searched=np.array([[name not in self.banned for name in bins.column]]),
            stats=stats,
            min_leaf=np.array([self.job.settings.min_leaf]),
            min_rate=np.array([-np.inf]),
            max_rate=np.array([np.inf]),
            tolerance=tolerance,
        )
        found = self.splitter.search(nodes, bins.layout, self.outcome)
        ranked = np.argsort(-found.merit[0], kind="stable")[: np.count_nonzero(found.merit > NO_SPLIT)]
        is_rare = nodes.rare_codes(np.zeros_like(ranked), ranked, layout=bins.layout, one_row=1)
        splits = []
        for position, rare in zip(ranked.tolist(), is_rare, strict=True):
            binned = bins.binned[position]
            routes = found.routes[0, position]
            branches = branch_by_code(found.cut[0, position], routes, listed=binned.listed, width=binned.width)
            split = BestSplit(
                position=position,
                branches=branches,
                is_rare=rare,
                stats=branch_stats(self.histograms[position], branches, 2),
                gain_share=float(found.gain[0, position] / impurity),
            )
            splits.append(split)
        return splits


def node_addresses(tree: BinnedTree, top: str = ROOT) -> list[str]:
    """[node], where the tree's root stands at the address `top`."""
    addresses = [top]
    for node in np.flatnonzero(tree.is_split):
        addresses += [child_address(addresses[node], branch + 1) for branch in range(tree.branches[node])]
    return addresses


def spelt_out_tree(
    tree: BinnedTree, training: Training, outcome: TargetStatistics, *, top: str, rows: Array
) -> list[HandNode]:
    """The settings of each split of a tree that holds these rows, and whose root stands at the address `top`."""
    layout = training.bins.layout
    addresses = node_addresses(tree, top)
    source = _source(training, outcome, rows)
    spelt = []
    for depth, children in enumerate(tree.levels):
        nodes = np.flatnonzero(tree.is_split & (tree.depth == depth))
        pool = node_histograms(source, nodes, tree.column[nodes, np.newaxis], layout=layout, outcome=outcome)
        for node, (histogram,) in zip(nodes, pool, strict=True):
            binned = training.bins.binned[tree.column[node]]
            branches = branch_by_code(tree.cut[node], tree.routes[node], listed=binned.listed, width=binned.width)
            spelt.append(
                spelt_out(
                    addresses[node],
                    binned,
                    branches=branches,
                    is_rare=tree.unseen[node],
                    histogram=histogram,
                    outcome=outcome,
                )
            )
        source.split(tree.splits_at(nodes, ids=nodes, child_stats=tree.stats[children], layout=layout))
    return spelt


def _source(training: Training, outcome: TargetStatistics, rows: Array) -> MemorySource:
    block = training.block
    return MemorySource(block.codes, layout=training.bins.layout, channels=outcome.channels(block), rows=[rows])
