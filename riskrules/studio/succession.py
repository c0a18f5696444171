"""When a node's split is edited on the same column: which new branch takes over from which old one."""

from dataclasses import replace

import numpy as np

from riskrules.config.hand_settings import HandNode
from riskrules.core.types import Array
from riskrules.learn.binning.bins import FIRST_CATEGORY_CODE, ColumnBins
from riskrules.learn.binning.recut import recut_codes
from riskrules.learn.hand_cuts import number_in
from riskrules.learn.tree import kernels
from riskrules.learn.tree.hand_splits import routing_of
from riskrules.studio.draft import Draft


def successors(draft: Draft, old: HandNode, new: HandNode) -> dict[int, int]:
    """For each old branch that lives on, the new one. Both count from 0.

    That is the one with the same loans, or with all but its blanks and codes. Or, if no branch has come or gone, it is
    the one of the same number, as long as the two share a loan.
    """
    outcome = draft.search_at(old.node).outcome
    binned, histogram = _in_bins_of_both(draft, old, new)
    is_filled = outcome.rows(histogram[: binned.width]) > 0
    apart = set(range(binned.listed if binned.has_ranges else FIRST_CATEGORY_CODE))

    def codes_by_branch(node: HandNode) -> list[set[int]]:
        routing = routing_of(node, binned, histogram, outcome, key="hand_tree")
        branches = range(len(routing.stats))
        return [set(np.flatnonzero(is_filled & (routing.branches == branch)).tolist()) for branch in branches]

    before = codes_by_branch(old)
    after = codes_by_branch(new)
    found = {
        old_branch: new_branch
        for old_branch, old_codes in enumerate(before)
        for new_branch, new_codes in enumerate(after)
        if new_codes == old_codes or (new_codes - apart and old_codes - apart <= new_codes <= old_codes)
    }
    if len(before) == len(after) and len(old.at) == len(new.at):
        for branch, (old_codes, new_codes) in enumerate(zip(before, after, strict=True)):
            if old_codes & new_codes and branch not in found.values():
                found.setdefault(branch, branch)
    return found


def _in_bins_of_both(draft: Draft, old: HandNode, new: HandNode) -> tuple[ColumnBins, Array]:
    """Bins that hold the cuts of both splits, and the node's histogram in them, [code, channel]."""
    name = str(old.split)
    position = draft.bins.position[name]
    binned = draft.bins.binned[position]
    search = draft.search_at(old.node)
    if not binned.column.is_number:
        return binned, search.histograms[position]
    binned = replace(binned, edges=np.unique(np.array([number_in(cut) for cut in (*old.at, *new.at)], float)))
    block = replace(draft.training.block, numbers=draft.bench.numbers_of(name)[:, np.newaxis], number_names=(name,))
    codes = recut_codes(block, binned).take(search.rows).astype(np.int32)
    histogram = np.zeros((binned.width, search.outcome.channel_count), np.int64)
    kernels.sum_by_leaf(codes, rows=search.rows, channels=search.outcome.channels(block), out=histogram)
    return binned, histogram
