"""The tree that `hand_tree` spells out. Nothing is searched: the training rows are only counted into it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from riskrules.config import Config
from riskrules.config.hand_settings import ROOT, HandNode, addresses_down_to, child_address
from riskrules.core.errors import SettingError
from riskrules.core.text import T
from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, ColumnBins
from riskrules.learn.binning.recut import recut_bins
from riskrules.learn.hand_cuts import hand_tree_cuts
from riskrules.learn.rare import is_rare
from riskrules.learn.training import NOTHING, Training
from riskrules.learn.tree.binned_tree import SEVERAL_CUTS, BinnedTree
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.hand_splits import routing_of
from riskrules.learn.tree.histograms import node_histograms, source_for
from riskrules.learn.tree.level import Level, trees_of
from riskrules.learn.tree.overrides import node_address


def shaped_by_hand(fitted: FittedTree, training: Training, config: Config) -> FittedTree:
    """The config's hand tree, with the shrinkage of the fitted one; or the fitted one, where there is none."""
    if not config.hand_tree:
        return fitted
    _check_bans(config)
    training = training.with_added_columns(recut_bins(training.bins, hand_tree_cuts(training.bins, config)))
    builder = _Builder(config.hand_tree, training, fitted)
    # The folds grew other trees, so they say nothing of this one.
    return replace(
        fitted,
        binned_tree=builder.build(),
        training=training,
        hand_nodes=config.hand_tree,
        folds=[],
        cv=math.nan,
        cv_error=math.nan,
    )


def banned_at(address: str, config: Config) -> list[str]:
    """The columns that an override bans at this node, or above it."""
    path = addresses_down_to(address)
    return [
        name
        for index, override in enumerate(config.overrides)
        for name in override.ban
        if node_address(index, override) in path
    ]


def _check_bans(config: Config) -> None:
    for index, node in enumerate(config.hand_tree):
        if node.split in banned_at(node.node, config):
            problem = T("an override bans {column} at node {node}.", column=node.split, node=node.node)
            raise SettingError(f"hand_tree.{index}.split", problem)


class _Builder:
    """Goes down level by level as the grower does, but counts only the column that each node names."""

    def __init__(self, nodes: Sequence[HandNode], training: Training, fitted: FittedTree) -> None:
        self.nodes = {node.node: node for node in nodes}
        self.keys = {node.node: f"hand_tree.{index}" for index, node in enumerate(nodes)}
        self.bins = training.bins
        self.layout = training.bins.layout
        # Where a column was cut anew, its later bins hold the cuts.
        self.position = {binned.column.name: position for position, binned in enumerate(self.bins.binned)}
        self.fitted = fitted
        self.source = source_for(training, fitted.outcome, [NOTHING])

    def build(self) -> BinnedTree:
        outcome = self.fitted.outcome
        level = Level.of_roots(1, self.layout, outcome, route_width=int(self.layout.widths.max()))
        level.nodes.stats[0] = self.fitted.binned_tree.stats[0]
        levels = [level]
        addresses = [ROOT]
        unreached = set(self.nodes) - {ROOT}
        while child_stats := self._split_level(level, addresses):
            addresses = [
                child_address(address, branch + 1)
                for address, branches in zip(addresses, level.nodes.branches, strict=True)
                for branch in range(branches)
            ]
            unreached -= set(addresses)
            splits = level.splits(np.concatenate(child_stats), self.layout)
            level = level.children(splits, stats=self.source.split(splits), layout=self.layout, outcome=outcome)
            levels.append(level)
        for address in sorted(unreached):
            raise SettingError(
                self.keys[address], f"the splits above it make no node {address}. Add one, or remove it."
            )
        return trees_of(levels)[0]

    def _split_level(self, level: Level, addresses: Sequence[str]) -> list[Array]:
        """Write the level's splits into it. Returns the stats of each one's children, [branch, channel]."""
        named = {place: self.nodes[address] for place, address in enumerate(addresses) if address in self.nodes}
        columns = {place: self.position[node.split] for place, node in named.items() if node.split}
        if not columns:
            return []
        places = list(columns)
        level.nodes.column[places] = list(columns.values())
        counted = level.nodes.column[places, np.newaxis]
        pool = node_histograms(self.source, level.ids[places], counted, layout=self.layout, outcome=self.fitted.outcome)
        return [
            self._split(level.nodes, place, named[place], binned=self.bins.binned[columns[place]], histogram=own[0])
            for place, own in zip(places, pool, strict=True)
        ]

    def _split(self, nodes: BinnedTree, place: int, node: HandNode, *, binned: ColumnBins, histogram: Array) -> Array:
        outcome = self.fitted.outcome
        routing = routing_of(node, binned, histogram, outcome, key=self.keys[node.node])
        listed = binned.listed
        is_other = (np.arange(listed) == OTHER_CODE) & (not binned.column.is_number)
        min_leaf = self.fitted.min_leaf * outcome.one_row
        rare = is_rare(histogram[:listed, ROWS], min_leaf, is_other, outcome.one_row)
        nodes.cut[place] = SEVERAL_CUTS
        nodes.routes[place, : binned.width] = routing.branches
        nodes.branches[place] = len(routing.stats)
        nodes.unseen[place, :listed] = rare & ~routing.is_named[:listed]
        nodes.gain[place] = max(outcome.pooled_impurity(routing.stats) - outcome.impurity(routing.stats).sum(), 0)
        nodes.forced[place] = True
        return routing.stats
