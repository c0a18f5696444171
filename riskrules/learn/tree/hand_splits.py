"""One split of `hand_tree`: from its settings to the branch of every code, and back."""

from dataclasses import dataclass

import numpy as np

from riskrules.config.hand_settings import HandNode
from riskrules.core.errors import SettingError
from riskrules.core.text import T, Words
from riskrules.core.types import Array
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE, FIRST_SPECIAL_CODE, OTHER_CODE, ColumnBins
from riskrules.learn.hand_cuts import category_code, cut_codes, cut_name, special_code
from riskrules.learn.target_statistics import TargetStatistics

NOT_NAMED = -1  # in place of the branch of a code


@dataclass(frozen=True, kw_only=True)
class Routing:
    """Where a node sends its rows."""

    branches: Array  # [code], from 0
    stats: Array  # [branch, channel]
    is_named: Array  # [code]


def named_branches(node: HandNode, binned: ColumnBins, *, key: str) -> Array:
    """[code]: the branch that the settings give it, from 0, or NOT_NAMED. `key` is the node's, for errors."""
    if binned.has_ranges == bool(node.groups):
        fitting = "at" if binned.has_ranges else "groups"
        raise SettingError(key, f"'{node.split}' is split with {fitting}.")
    branches = np.full(binned.width, NOT_NAMED)
    if binned.has_ranges:
        cuts = cut_codes(binned, node.at, key=f"{key}.at")
        ranges = np.arange(binned.listed, binned.width)
        branches[ranges] = node.values - 1 if node.values else np.searchsorted(cuts, ranges)
    for branch, words in enumerate(node.groups):
        for word in words:
            code = category_code(binned, word, key=f"{key}.groups")
            if branches[code] not in (NOT_NAMED, branch):
                raise SettingError(f"{key}.groups", f"'{word}' is in two groups. Keep one.")
            branches[code] = branch
    for word, branch in node.codes.items():
        branches[special_code(binned, word, key=f"{key}.codes.{word}")] = branch - 1
    if node.blanks:
        branches[BLANK_CODE] = node.blanks - 1
    return branches


def branch_count(node: HandNode) -> int:
    """0 for a leaf."""
    named = [node.values, node.blanks, node.others, *node.codes.values()]
    ranges = len(set(node.at)) + 1 if node.at else 0
    return max(ranges, len(node.groups), *(branch or 0 for branch in named))


def routing_of(node: HandNode, binned: ColumnBins, histogram: Array, outcome: TargetStatistics, *, key: str) -> Routing:
    """Raises if a branch gets none of the rows that `histogram`, [code, channel], counts."""
    branches = named_branches(node, binned, key=key)
    is_named = branches != NOT_NAMED
    count = branch_count(node)
    default = outcome.default_branch(branch_stats(histogram, branches, count))
    branches[~is_named] = node.others - 1 if node.others else default
    stats = branch_stats(histogram, branches, count)
    if count < 2:
        raise SettingError(key, T("node {node} would have only one branch.", node=node.node))
    # Blanks in a branch must not hide that a cut lies outside the data.
    ranges = len(set(node.at)) + 1 if node.at else 0
    in_ranges = branch_stats(histogram[binned.listed :], branches[binned.listed :], ranges)
    for own in (stats, in_ranges):
        for branch, branch_total in enumerate(own, 1):
            if not outcome.rows(branch_total):
                raise SettingError(key, _empty_branch(node, binned, branch))
    return Routing(branches=branches, stats=stats, is_named=is_named)


def _empty_branch(node: HandNode, binned: ColumnBins, branch: int) -> Words:
    return T(
        "node {node} splits on {column}, but none of its training loans would have a value in branch {branch}. "
        "Change that split, or prune it.",
        node=node.node,
        column=binned.column.title,
        branch=branch,
    )


def branch_stats(histogram: Array, branches: Array, count: int) -> Array:
    """[branch, channel]."""
    return np.array([histogram[np.flatnonzero(branches == branch)].sum(axis=0) for branch in range(count)])


def spelt_out(
    address: str, binned: ColumnBins, *, branches: Array, is_rare: Array, histogram: Array, outcome: TargetStatistics
) -> HandNode:
    """The settings that send every code down its entry in `branches`. `is_rare` covers the unordered codes.

    Rare values are not named if they take the riskiest branch, so that they follow it when the split is edited.
    """
    count = int(branches.max()) + 1
    is_rare = np.pad(is_rare[: binned.listed], (0, binned.width - binned.listed))
    if binned.column.is_number:
        rest = outcome.default_branch(branch_stats(histogram, np.where(is_rare, NOT_NAMED, branches), count))
    else:
        # No word names the code of all other categories.
        is_rare[OTHER_CODE] = True
        rest = int(branches[OTHER_CODE])
    named = np.where(is_rare & (branches == rest), NOT_NAMED, branches)
    node = node_naming(address, binned, named)
    default = outcome.default_branch(branch_stats(histogram, named, count))
    needs_others = (named == NOT_NAMED).any() and (default != rest or branch_count(node) < count)
    return node.model_copy(update={"others": rest + 1}) if needs_others else node


def node_naming(address: str, binned: ColumnBins, named: Array) -> HandNode:
    """The inverse of `named_branches`."""
    column = binned.column
    settings: dict[str, object] = {"node": address, "split": column.name}
    if binned.has_ranges:
        last_codes = binned.listed + np.flatnonzero(np.diff(named[binned.listed :]))
        settings["at"] = [cut_name(binned, code) for code in last_codes.tolist()]
        settings["values"] = None if len(last_codes) else named[-1] + 1
    else:
        by_category = list(zip(column.categories, named[FIRST_CATEGORY_CODE:], strict=True))
        settings["groups"] = [
            [category.label for category, own in by_category if own == branch] for branch in range(named.max() + 1)
        ]
    codes = zip(column.special, named[FIRST_SPECIAL_CODE:], strict=False)
    settings["codes"] = {column.code_name(code): branch + 1 for code, branch in codes if branch != NOT_NAMED}
    settings["blanks"] = None if named[BLANK_CODE] == NOT_NAMED else named[BLANK_CODE] + 1
    return HandNode.model_validate(settings)
