"""The analyst's overrides of the tree's shape: forced splits, banned columns and merged branches."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import Override
from riskrules.core.errors import SettingError, suggest
from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Bins, ColumnBins
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import BinnedTree, address_key
from riskrules.learn.tree.candidates import NO_SPLIT, Candidates, Nodes
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.level import Level


def node_address(index: int, override: Override) -> str:
    """The override's node, such as root or 1.2. `index` is its position in the config, for the error."""
    address = (override.node or "").strip().lower()
    if not re.fullmatch(r"root|[1-9]\d{0,3}(\.[1-9]\d{0,3})*", address):
        raise SettingError(
            f"overrides.{index}.node", f"'{override.node}' is no node. Write root, or branches as in 1.2."
        )
    return address


def columns_using(bins: Bins, names: Sequence[str]) -> list[int]:
    """The positions of the named columns, and of the oblique sums that hold one of them."""
    return [
        j
        for j, binned in enumerate(bins.binned)
        if binned.column.name in names or any(term.column in names for term in binned.column.terms)
    ]


@dataclass(frozen=True, kw_only=True)
class _NodeOverride:
    index: int  # in the config
    settings: Override
    key: int  # of its node

    def no_such_node(self) -> SettingError:
        return SettingError(
            f"overrides.{self.index}.node",
            f"the tree has no node {self.settings.node}. The Tree sheet names the nodes.",
        )


@dataclass(frozen=True, kw_only=True)
class _ForcedSplit:
    key: int  # of its node
    column: int
    left_codes: Array | None  # the codes that must take the first branch; None leaves that to the splitter


class NodeOverrides:
    """The overrides that name a node. They apply to the folds too, so that those test the analyst's tree."""

    def __init__(self, overrides: Sequence[Override], bins: Bins) -> None:
        self.bins = bins
        self.overrides = [
            _NodeOverride(index=index, settings=settings, key=address_key(node_address(index, settings)))
            for index, settings in enumerate(overrides)
            if settings.node
        ]
        self.forced_splits = []
        for override in self.overrides:
            if override.settings.split:
                column = bins.position[override.settings.split]
                left_codes = _left_codes(override, bins.binned[column])
                self.forced_splits.append(_ForcedSplit(key=override.key, column=column, left_codes=left_codes))

    def apply(self, candidates: Candidates, *, nodes: Nodes, level: Level, outcome: TargetStatistics) -> None:
        """Rule out the banned columns, and make each forced split win if it is allowed."""
        for override in self.overrides:
            if override.settings.ban:
                is_here = level.nodes.key == override.key
                level.banned[np.ix_(is_here, columns_using(self.bins, override.settings.ban))] = True
        is_banned = np.take_along_axis(level.banned[nodes.positions], nodes.columns, axis=1)
        candidates.merit[is_banned] = NO_SPLIT

        for forced in self.forced_splits:
            is_here = level.nodes.key[nodes.positions] == forced.key
            for node, j in np.argwhere(is_here[:, np.newaxis] & (nodes.columns == forced.column) & ~is_banned):
                if forced.left_codes is not None:
                    self._force(candidates, nodes=nodes, node=node, j=j, left_codes=forced.left_codes, outcome=outcome)
                if candidates.merit[node, j] > NO_SPLIT:
                    candidates.merit[node, j] = np.inf
                    level.nodes.forced[nodes.positions[node]] = True

    def _force(
        self, candidates: Candidates, *, nodes: Nodes, node: int, j: int, left_codes: Array, outcome: TargetStatistics
    ) -> None:
        """Put the forced split in place of the splitter's candidate; or none, if it breaks a limit."""
        layout = self.bins.layout
        column = nodes.columns[node, j]
        binned = self.bins.binned[column]
        histogram = nodes.histogram(node, j, layout)
        (rare,) = nodes.rare_codes(np.array([node]), np.array([j]), layout=layout, one_row=outcome.one_row)
        rare_codes = np.setdiff1d(np.flatnonzero(rare), left_codes)
        branches = _branches(histogram, binned=binned, left_codes=left_codes, rare_codes=rare_codes, outcome=outcome)

        stats = _branch_stats(histogram, branches)
        rates = outcome.rate(stats)
        is_allowed = (
            stats[:, ROWS].min() >= nodes.min_leaf[node]
            and rates.min() >= nodes.min_rate[node]
            and rates.max() <= nodes.max_rate[node]
            and (rates[1] - rates[0]) * layout.monotone[column] >= 0
        )
        candidates.merit[node, j] = 0 if is_allowed else NO_SPLIT
        candidates.gain[node, j] = max(outcome.pooled_impurity(stats) - outcome.impurity(stats).sum(), 0)
        candidates.cut[node, j] = left_codes.max()
        candidates.routes[node, j, : binned.listed] = branches[: binned.listed]

    def check_grown(self, binned_tree: BinnedTree) -> None:
        """Raise unless the unpruned tree has every node that is named, and every forced split."""
        for override in self.overrides:
            settings = override.settings
            is_here = binned_tree.key == override.key
            if not is_here.any():
                raise override.no_such_node()
            if settings.split and not binned_tree.forced[is_here].all():
                raise SettingError(
                    f"overrides.{override.index}.split",
                    f"node {settings.node} cannot be split on '{settings.split}' like this: a branch would fall under "
                    "tree.min_samples_leaf, or break tree.max_depth, a ban or a monotone column. Change the cut or "
                    "the limit.",
                )

    def merged(self, binned_tree: BinnedTree) -> BinnedTree:
        """The pruned tree, with a leaf in place of each node that is to be merged."""
        stays_split = binned_tree.is_split
        for override in self.overrides:
            if not override.settings.merge:
                continue
            is_here = binned_tree.key == override.key
            if not is_here.any():
                raise override.no_such_node()
            if binned_tree.is_leaf[is_here].all():
                raise SettingError(
                    f"overrides.{override.index}.merge",
                    f"node {override.settings.node} is a leaf; name the node above it.",
                )
            stays_split[is_here] = False
        return binned_tree.pruned(stays_split)


def _left_codes(override: _NodeOverride, binned: ColumnBins) -> Array | None:
    """The codes that a forced split's `at` or `categories` stand for; None if it has neither."""
    settings = override.settings
    column = binned.column
    has_wrong_key = bool(settings.categories) if column.is_number else settings.at is not None
    if has_wrong_key:
        needed = "at" if column.is_number else "categories"
        raise SettingError(
            f"overrides.{override.index}", f"'{settings.split}' is a {column.kind} column; use {needed}."
        )
    if settings.at is not None:
        return np.arange(binned.listed, binned.code_up_to(settings.at) + 1)
    codes = []
    for word in settings.categories:
        code = binned.code_of(word)
        if code is None:
            known = suggest(word, (category.label for category in column.categories))
            raise SettingError(f"overrides.{override.index}.categories", f"'{word}' is unknown or too rare. {known}")
        codes.append(code)
    return np.array(codes) if codes else None


def _branches(
    histogram: Array, *, binned: ColumnBins, left_codes: Array, rare_codes: Array, outcome: TargetStatistics
) -> Array:
    """[code]: the branch of every code under a forced split, which speaks only of ranges or categories."""
    codes = np.arange(binned.width)
    branches = np.where(np.isin(codes, left_codes), 0, 1)

    # Blanks and special codes join the branch whose rate is nearer to theirs.
    is_open = codes < binned.listed if binned.column.is_number else codes <= OTHER_CODE
    branch_rates = outcome.rate(_branch_stats(histogram[~is_open], branches[~is_open]))
    open_rates = outcome.rate(histogram[is_open])
    branches[is_open] = np.abs(open_rates[:, np.newaxis] - branch_rates).argmin(axis=1)

    is_common = ~np.isin(codes, rare_codes)
    branches[rare_codes] = outcome.default_branch(_branch_stats(histogram[is_common], branches[is_common]))
    return branches


def _branch_stats(histogram: Array, branches: Array) -> Array:
    """[branch, channel], for two branches."""
    return np.array([histogram[branches == branch].sum(axis=0) for branch in (0, 1)])
