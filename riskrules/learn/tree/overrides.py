"""The analyst's hand: forced splits, banned columns and merged branches."""

import re
from collections.abc import Sequence

import numpy as np

from riskrules.config.schema import Override
from riskrules.core.errors import SettingError, suggest
from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Bins
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import BinnedTree, address_key
from riskrules.learn.tree.grower import Level
from riskrules.learn.tree.splitter import Candidates, Nodes


def node_address(index: int, override: Override) -> str:
    address = (override.node or "").strip().lower()
    if not re.fullmatch(r"root|[1-9]\d{0,3}(\.[1-9]\d{0,3})*", address):
        raise SettingError(
            f"overrides.{index}.node", f"'{override.node}' is no node. Write root, or branches as in 1.2."
        )
    return address


class Overrides:
    """Applies to every tree that is grown, so that cross-validation judges the analyst's tree."""

    def __init__(self, overrides: Sequence[Override], bins: Bins) -> None:
        self.bins = bins
        self.items = [
            (index, item, address_key(node_address(index, item))) for index, item in enumerate(overrides) if item.node
        ]
        self.chosen = {index: self._first_branch(index, item) for index, item, _ in self.items if item.split}

    def _first_branch(self, index: int, item: Override) -> Array | None:
        """The codes that the analyst sends down the first branch; None leaves the cut to the splitter."""
        binned = self.bins.binned[self.bins.position[str(item.split)]]
        if (item.at is not None and not binned.column.is_number) or (item.categories and binned.column.is_number):
            needed = "at" if binned.column.is_number else "categories"
            raise SettingError(f"overrides.{index}", f"'{item.split}' is a {binned.column.kind} column; use {needed}.")
        if item.at is not None:
            return np.arange(binned.listed, binned.code_up_to(item.at) + 1)
        for word in item.categories:
            if binned.code_of(word) is None:
                known = suggest(word, (category.label for category in binned.column.categories))
                raise SettingError(f"overrides.{index}.categories", f"'{word}' is unknown or too rare. {known}")
        return np.array([binned.code_of(word) for word in item.categories]) if item.categories else None

    def steer(
        self, level: Level, at: Array, pool: Array, nodes: Nodes, found: Candidates, outcome: TargetStatistics
    ) -> None:
        sums = [(j, {t.column for t in item.column.terms}) for j, item in enumerate(self.bins.binned)]
        for _, item, key in self.items:
            banned = [self.bins.position[name] for name in item.ban] + [j for j, names in sums if names & {*item.ban}]
            level.banned[np.ix_(level.nodes.key == key, banned)] = True
        found.merit[np.take_along_axis(level.banned[at], nodes.columns, axis=1)] = -np.inf
        for index, item, key in self.items:
            for node in np.flatnonzero(level.nodes.key[at] == key) if item.split else ():
                column = self.bins.position[str(item.split)]
                for j in np.flatnonzero((nodes.columns[node] == column) & ~level.banned[at[node], column]):
                    if (first := self.chosen[index]) is not None:
                        self._force(first, pool[nodes.slots[node], j], nodes, int(node), int(j), found, outcome)
                    if found.merit[node, j] > -np.inf:
                        found.merit[node, j], level.nodes.forced[at[node]] = np.inf, True

    def _force(
        self,
        first: Array,
        histogram: Array,
        nodes: Nodes,
        node: int,
        j: int,
        found: Candidates,
        outcome: TargetStatistics,
    ) -> None:
        column = nodes.columns[node, j]
        binned = self.bins.binned[column]
        histogram, codes = histogram[: binned.width], np.arange(binned.width)
        side = 1 - np.isin(codes, first)
        loose = codes < binned.listed if binned.column.is_number else codes <= OTHER_CODE

        def totals(counted: Array) -> Array:
            return np.array([histogram[counted & (side == branch)].sum(axis=0) for branch in (0, 1)])

        # Blanks and special codes join the branch whose rate is nearer to theirs.
        rates = outcome.rate(totals(~loose))
        side[loose] = np.abs(outcome.rate(histogram[loose])[:, None] - rates).argmin(axis=1)
        rare = (histogram[:, 0] < min(nodes.min_leaf[node], RARE_ROWS)) & (codes < binned.listed)
        rare[OTHER_CODE] |= not binned.column.is_number
        rare[first] = False
        side[rare] = outcome.default_branch(totals(~rare))
        stats = totals(np.ones(len(codes), bool))
        rates, (low, high) = outcome.rate(stats), nodes.bounds[node]
        allowed = stats[:, 0].min() >= nodes.min_leaf[node] and low <= rates.min() and rates.max() <= high
        allowed &= (rates[1] - rates[0]) * self.bins.layout.monotone[column] >= 0
        found.merit[node, j] = 0 if allowed else -np.inf
        found.gain[node, j] = max(outcome.impurity(nodes.stats[node : node + 1])[0] - outcome.impurity(stats).sum(), 0)
        found.cut[node, j], found.routes[node, j, : binned.listed] = first.max(), side[: binned.listed]

    def check_grown(self, binned_tree: BinnedTree) -> None:
        for index, item, key in self.items:
            here = binned_tree.key == key
            if not here.any():
                raise _no_such_node(index, item)
            if item.split and not binned_tree.forced[here].all():
                raise SettingError(
                    f"overrides.{index}.split",
                    f"node {item.node} cannot be split on '{item.split}' like this: a branch would fall under "
                    "tree.min_samples_leaf, or break tree.max_depth, a ban or a monotone column. Change the cut or "
                    "the limit.",
                )

    def merged(self, binned_tree: BinnedTree) -> BinnedTree:
        split = binned_tree.branches > 0
        for index, item, key in self.items:
            if item.merge and not (binned_tree.key == key).any():
                raise _no_such_node(index, item)
            if item.merge and not binned_tree.branches[binned_tree.key == key].any():
                raise SettingError(f"overrides.{index}.merge", f"node {item.node} is a leaf; name the node above it.")
            split &= ~(item.merge & (binned_tree.key == key))
        return binned_tree.pruned(split)


def _no_such_node(index: int, item: Override) -> SettingError:
    return SettingError(f"overrides.{index}.node", f"the tree has no node {item.node}. The Tree sheet names the nodes.")
