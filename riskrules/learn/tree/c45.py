"""C4.5 (release 8): gain ratio, cuts on numbers, and blanks spread over all branches while the tree grows."""

import itertools
import math
from dataclasses import replace

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Layout
from riskrules.learn.binning.cuts import BANNED
from riskrules.learn.target_statistics import Lanes, TargetStatistics, step_for
from riskrules.learn.tree.binned_tree import branch_by_code
from riskrules.learn.tree.cart import Job
from riskrules.learn.tree.histograms import MemorySource, Splits
from riskrules.learn.tree.id3 import branch_per_category
from riskrules.learn.tree.selection import Grown
from riskrules.learn.tree.splitter import Candidates, Nodes

_NEARLY_AVERAGE = 1e-3


def _unknown_codes(layout: Layout, column: int) -> int:
    """How many of the first codes count as unknown: the blank and, in a number column, the special codes."""
    return int(layout.listed[column]) if layout.widths[column] > layout.listed[column] else 1


class C45:
    is_binary = False

    def __init__(self, min_gain: float) -> None:
        self.min_gain = min_gain

    def __call__(self, pool: Array, nodes: Nodes, layout: Layout, outcome: TargetStatistics) -> Candidates:
        found = Candidates.none(nodes.columns.shape, layout)
        for node, weight in enumerate(outcome.steered_weight(nodes.stats)):
            gains, spreads = np.full(nodes.columns.shape[1], np.nan), np.ones(nodes.columns.shape[1])
            for j, column in enumerate(nodes.columns[node]):
                known = pool[nodes.slots[node], j, : layout.widths[column]].copy()
                known[: _unknown_codes(layout, column)] = 0
                charge, listed = 0.0, layout.listed[column]
                if len(known) > listed:
                    found.cut[node, j], stats, tried = _best_cut(
                        known, layout.roundness[column], nodes.min_leaf[node], outcome
                    )
                    charge = math.log2(max(tried, 1)) / outcome.rows(nodes.stats[node])
                    routes = np.full(listed, outcome.default_branch(stats) if tried else 0)
                else:
                    routes, stats = branch_per_category(known, nodes.min_leaf[node], outcome)
                if len(stats) < 2:
                    continue
                # Dividing by the weight of all rows, known or not, is C4.5's discount for blanks.
                gain = outcome.impurity(stats.sum(axis=0, keepdims=True))[0] - outcome.impurity(stats).sum()
                if charge and gain / weight <= charge:
                    continue
                shares = outcome.steered_weight(stats) / weight
                shares = np.append(shares, max(1 - shares.sum(), 0))
                gains[j], spreads[j] = gain / weight - charge, -np.sum(shares[shares > 0] * np.log2(shares[shares > 0]))
                found.gain[node, j], found.routes[node, j, :listed] = gain, routes
            if not np.isnan(gains).all():
                eligible = gains >= max(np.nanmean(gains) - _NEARLY_AVERAGE, self.min_gain, 1e-9)
                found.merit[node, eligible] = (gains / spreads * weight)[eligible]
        return found


def _best_cut(known: Array, roundness: Array, min_leaf: int, outcome: TargetStatistics) -> tuple[int, Array, int]:
    """The cut of highest gain, its branches' statistics, and how many cuts were tried."""
    total, filled = known.sum(axis=0), np.flatnonzero(known[:, 0])
    least = max(min_leaf, min(0.1 * total[0] / outcome.measure.classes, 25 / outcome.units[0]))
    left = known.cumsum(axis=0)[filled[:-1]]
    gaps = [low + int(roundness[low:high].argmax()) for low, high in itertools.pairwise(filled)]
    allowed = np.flatnonzero((np.minimum(left[:, 0], total[0] - left[:, 0]) >= least) & (roundness[gaps] != BANNED))
    if not len(allowed):
        return 0, known[:0], 0
    costs = outcome.impurity(left[allowed]) + outcome.impurity(total - left[allowed])
    best = allowed[(costs <= costs.min() + outcome.tolerance(total[None])[0]).argmax()]
    return gaps[best], np.array([left[best], total - left[best]]), len(allowed)


class FractionalSource:
    """A row whose value is unknown goes down every branch, with that branch's share of its weight."""

    def __init__(self, codes: Array, layout: Layout, channels: Lanes, rows: list[Array]) -> None:
        self.codes, self.layout = codes, layout
        self.members = {root: (part, channels[1][channels[0][part]]) for root, part in enumerate(rows)}
        self.count = len(rows)

    def histograms(self, nodes: Array, columns: Array, pool: Array, slots: Array) -> None:
        for i, node in enumerate(nodes.tolist()):
            rows, table = self.members[node]
            lines = np.arange(len(rows), dtype=np.int32)
            alone = MemorySource(self.codes[rows], self.layout, (lines, table), [lines])
            alone.histograms(np.zeros(1, np.int64), columns[i : i + 1], pool, slots[i : i + 1])

    def split(self, splits: Splits) -> Array:
        layout, children = self.layout, []
        for node, column, cut, routes, branches in zip(*splits[:5], strict=True):
            rows, table = self.members[node]
            codes = self.codes[rows, column]
            unknown = codes < _unknown_codes(layout, column)
            branch_of = branch_by_code(cut, routes, layout.listed[column], layout.widths[column])[codes]
            for branch in range(branches):
                own = ~unknown & (branch_of == branch)
                share = table[own, 1:].sum() / max(table[~unknown, 1:].sum(), 1)
                spread = np.rint(table[unknown] * share).astype(np.int64)
                children.append((np.concatenate([rows[own], rows[unknown]]), np.concatenate([table[own], spread])))
        self.members = dict(enumerate(children, self.count))
        self.count += len(children)
        return np.array([table.sum(axis=0) for _, table in children])


def with_fractions(outcome: TargetStatistics, rows: int) -> TargetStatistics:
    """The same outcome in steps fine enough for fractions of a row."""
    finer = np.where(outcome.units == 1, step_for(rows * 1024), 1)
    measure = outcome.measure
    scaled = measure._replace(steer=measure.steer * finer, mass=measure.mass * finer, risk=measure.risk * finer)
    return TargetStatistics(scaled, outcome.units * finer)


def grow_c45(job: Job) -> list[Grown]:
    block, layout = job.training.block, job.training.bins.layout
    source = FractionalSource(
        block.codes, layout, job.outcome.channels(block.y, block.weight), [p.rows(block) for p in job.held]
    )
    grower = replace(job, limits=replace(job.limits, min_gain=0)).grower(C45(job.config.tree.min_gain))
    grown = []
    for binned_tree, part in zip(grower.grow(source, job.outcome, job.shares), job.held, strict=True):
        unknown = np.arange(binned_tree.unseen.shape[1]) < np.array(
            [[_unknown_codes(layout, j)] for j in binned_tree.column]
        )
        grown.append(Grown(replace(binned_tree, unseen=binned_tree.unseen | unknown), job.training, part))
    return grown
