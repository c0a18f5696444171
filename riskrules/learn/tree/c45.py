"""C4.5 (release 8): gain ratio, cuts on numbers, and blanks spread over all branches while the tree grows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Layout
from riskrules.learn.binning.cuts import BANNED
from riskrules.learn.target_statistics import RowChannels, TargetStatistics, step_for
from riskrules.learn.tree.binned_tree import branch_by_code
from riskrules.learn.tree.candidates import Candidates, Nodes
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.histograms import MemorySource
from riskrules.learn.tree.id3 import branch_per_category
from riskrules.learn.tree.job import GrownTree, Job
from riskrules.learn.tree.kernels import Splits

_NEARLY_AVERAGE = 1e-3  # bits
_SMALLEST_GAIN = 1e-9
# Each side of a cut needs this share of the mean rows per class, but no more than so many rows.
_SIDE_SHARE = 0.1
_SIDE_ROWS = 25
_HEADROOM = 1024  # for sums of fractions


def grow_c45(job: Job) -> list[GrownTree]:
    block = job.training.block
    layout = job.training.bins.layout
    source = FractionalSource(
        block.codes, layout=layout, channels=job.outcome.channels(block), rows=[held.rows(block) for held in job.held]
    )
    trees = job.without_min_gain().grow(C45Splitter(job.config.tree.min_gain), source)
    return [_with_unknowns_unseen(tree, layout) for tree in trees]


def with_fractions(outcome: TargetStatistics, rows: int) -> TargetStatistics:
    """The same channels, in steps fine enough for fractions of a row."""
    scale = np.where(outcome.units == 1, step_for(rows * _HEADROOM), 1)
    measure = outcome.measure._replace(
        criterion_units=outcome.measure.criterion_units * scale,
        weight_units=outcome.measure.weight_units * scale,
        outcome_units=outcome.measure.outcome_units * scale,
    )
    return TargetStatistics(measure=measure, units=outcome.units * scale)


def _unknown_codes(layout: Layout) -> Array:
    """[column]: how many of the first codes count as unknown: the blank, and beside ranges all unordered codes."""
    return np.where(layout.widths > layout.listed, layout.listed, 1)


def _with_unknowns_unseen(tree: GrownTree, layout: Layout) -> GrownTree:
    """A rule cannot share a loan between branches, so in the model unknown values follow the default branch."""
    binned_tree = tree.binned_tree
    codes = np.arange(binned_tree.unseen.shape[1])
    is_unknown = codes < _unknown_codes(layout)[binned_tree.column, np.newaxis]
    return replace(tree, binned_tree=replace(binned_tree, unseen=binned_tree.unseen | is_unknown))


@dataclass(frozen=True, kw_only=True)
class _Test:
    """C4.5's word for a way to split on one column."""

    branch_stats: Array  # [branch, channel]: of the rows whose value is known
    routes: Array  # [code]
    cut: int = 0
    cuts_tried: int = 1


class C45Splitter:
    """Among the columns of at least average gain, prefers the highest gain ratio. `min_gain` is in bits."""

    is_binary = False

    def __init__(self, min_gain: float) -> None:
        self.min_gain = min_gain

    def search(self, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        candidates = Candidates.none(nodes, layout)
        unknown_codes = _unknown_codes(layout)
        for node, weight in enumerate(outcome.criterion_weight(nodes.stats)):
            bits = np.full(nodes.columns.shape[1], np.nan)  # [j]: the gain per unit of weight; NaN without a test
            split_information = np.ones(nodes.columns.shape[1])
            for j, column in enumerate(nodes.columns[node]):
                known = nodes.histogram(node, j, layout).copy()
                known[: unknown_codes[column]] = 0
                test = _best_test(known, column=column, layout=layout, min_leaf=nodes.min_leaf[node], outcome=outcome)
                if test is None:
                    continue
                gain = outcome.pooled_impurity(test.branch_stats) - outcome.impurity(test.branch_stats).sum()
                # Release 8 charges for the choice among cuts.
                charge = math.log2(test.cuts_tried) / outcome.rows(nodes.stats[node])
                # Dividing by the weight of all rows, known or not, is C4.5's discount for blanks.
                if charge > 0 and gain / weight <= charge:
                    continue
                bits[j] = gain / weight - charge
                split_information[j] = _split_information(outcome.criterion_weight(test.branch_stats) / weight)
                candidates.gain[node, j] = gain
                candidates.cut[node, j] = test.cut
                candidates.routes[node, j, : len(test.routes)] = test.routes
            if not np.isnan(bits).all():
                is_eligible = bits >= max(np.nanmean(bits) - _NEARLY_AVERAGE, self.min_gain, _SMALLEST_GAIN)
                candidates.merit[node, is_eligible] = (bits / split_information * weight)[is_eligible]
        return candidates


def _split_information(branch_shares: Array) -> float:
    """The entropy of the branches' shares of the node, with the unknown values as one more branch."""
    shares = np.append(branch_shares, max(1 - branch_shares.sum(), 0))
    shares = shares[shares > 0]
    return -np.sum(shares * np.log2(shares))


def _best_test(known: Array, *, column: int, layout: Layout, min_leaf: int, outcome: TargetStatistics) -> _Test | None:
    """For the histogram of a column's known values: a branch per category, or the cut of highest gain."""
    listed = layout.listed[column]
    if len(known) == listed:
        routes, branch_stats = branch_per_category(known, min_leaf, outcome)
        return _Test(branch_stats=branch_stats, routes=routes) if len(branch_stats) > 1 else None

    # There is one cut between each two ranges that hold rows: the roundest edge there.
    roundness = layout.roundness[column]
    filled = np.flatnonzero(known[:, ROWS])
    if len(filled) < 2:
        return None
    best_roundness = np.maximum.reduceat(roundness[: filled[-1]], filled[:-1])
    total = known.sum(axis=0)
    left = known.cumsum(axis=0)[filled[:-1]]
    right = total - left
    # Each side needs a share of the rows per class, up to a cap. All three limits are in the steps of channel ROWS.
    by_share = _SIDE_SHARE * total[ROWS] / outcome.measure.classes
    cap = _SIDE_ROWS / outcome.units[ROWS]
    fewest = max(min_leaf, min(by_share, cap))
    has_full_sides = np.minimum(left[:, ROWS], right[:, ROWS]) >= fewest
    allowed = np.flatnonzero(has_full_sides & (best_roundness != BANNED))
    if not len(allowed):
        return None
    costs = outcome.impurity(left[allowed]) + outcome.impurity(right[allowed])
    ties_with_best = costs <= costs.min() + outcome.tolerance(total[np.newaxis])[0]
    best = allowed[ties_with_best.argmax()]
    branch_stats = np.array([left[best], right[best]])
    routes = np.full(listed, outcome.default_branch(branch_stats))
    cut = filled[best] + int(roundness[filled[best] : filled[best + 1]].argmax())
    return _Test(branch_stats=branch_stats, routes=routes, cut=cut, cuts_tried=len(allowed))


@dataclass(frozen=True, kw_only=True)
class _Members:
    """The rows at one node, each with the fraction of its channels that came this far."""

    rows: Array  # [member]
    table: Array  # [member, channel]


class FractionalSource:
    """A row whose value is unknown goes down every branch, with that branch's share of its weight."""

    def __init__(self, codes: Array, *, layout: Layout, channels: RowChannels, rows: Sequence[Array]) -> None:
        self.codes = codes
        self.layout = layout
        self.unknown_codes = _unknown_codes(layout)
        # By node id, for the latest level alone.
        self.members = {
            root: _Members(rows=own, table=channels.table[channels.lines[own]]) for root, own in enumerate(rows)
        }
        self.next_id = len(rows)

    def fill_histograms(self, nodes: Array, columns: Array, *, pool: Array, slots: Array) -> None:
        root = np.array([0])
        for i, node in enumerate(nodes.tolist()):
            members = self.members[node]
            everyone = np.arange(len(members.rows), dtype=np.int32)
            channels = RowChannels(lines=everyone, table=members.table)
            source = MemorySource(self.codes[members.rows], layout=self.layout, channels=channels, rows=[everyone])
            source.fill_histograms(root, columns[i : i + 1], pool=pool, slots=slots[i : i + 1])

    def split(self, splits: Splits) -> Array:
        children = [child for split in range(len(splits.nodes)) for child in self._children(splits, split)]
        self.members = dict(enumerate(children, start=self.next_id))
        self.next_id += len(children)
        return np.array([child.table.sum(axis=0) for child in children])

    def _children(self, splits: Splits, split: int) -> list[_Members]:
        parent = self.members[splits.nodes[split]]
        column = splits.column[split]
        codes = self.codes[parent.rows, column]
        is_unknown = codes < self.unknown_codes[column]
        code_branches = branch_by_code(
            splits.cut[split], splits.routes[split], listed=splits.listed[split], width=self.layout.widths[column]
        )
        row_branches = code_branches[codes]
        known_weight = max(parent.table[~is_unknown, 1:].sum(), 1)
        children = []
        for branch in range(splits.branches[split]):
            is_own = ~is_unknown & (row_branches == branch)
            share = parent.table[is_own, 1:].sum() / known_weight
            fractions = np.rint(parent.table[is_unknown] * share).astype(np.int64)
            rows = np.concatenate([parent.rows[is_own], parent.rows[is_unknown]])
            children.append(_Members(rows=rows, table=np.concatenate([parent.table[is_own], fractions])))
        return children
