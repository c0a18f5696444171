"""Where histograms come from. The grower knows nothing else of the data.

A histogram is [code, channel]: the stats of a node's rows for each code of one column.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Layout
from riskrules.learn.target_statistics import RowChannels, TargetStatistics
from riskrules.learn.training import NOTHING, HeldOut, Training
from riskrules.learn.tree import kernels
from riskrules.learn.tree.kernels import Splits

_COST_PER_ROW = 3  # of fetching or moving a row, in rough nanoseconds; each column counted adds one
_ROWS_PER_COUNT = 4
_COUNT_PADDING = 17  # so that the same code of different columns does not compete for one place in the cache
_MAX_IMBALANCE = 1.2  # the largest node may hold this many times one thread's share of the rows


class Source(Protocol):
    """The rows of several trees that grow together. Their roots have the ids 0, 1, 2 and so on."""

    def fill_histograms(self, nodes: Array, columns: Array, *, pool: Array, slots: Array) -> None:
        """Set pool[slots[i], j] to the histogram of the node with the id nodes[i], for the column columns[i, j]."""

    def split(self, splits: Splits) -> Array:
        """Take note of the splits, and return the children's stats, [child, channel]."""


class MemorySource:
    """Rows that this process holds. `rows` lists those of each tree, which are then kept sorted by node."""

    def __init__(self, codes: Array, *, layout: Layout, channels: RowChannels, rows: Sequence[Array]) -> None:
        self.codes = codes
        self.layout = layout
        self.channels = channels
        self.order = np.concatenate(rows)
        self.spare = np.empty_like(self.order)
        edges = np.cumsum([0, *map(len, rows)])
        self.spans = np.column_stack([edges[:-1], edges[1:]])  # [node, 2]: where its rows start and stop in `order`
        self.pending: Splits | None = None

    def fill_histograms(self, nodes: Array, columns: Array, *, pool: Array, slots: Array) -> None:
        self._move_rows()
        spans = self.spans[nodes]
        column_count = columns.shape[1]

        rows = spans[:, 1] - spans[:, 0]
        row_count = int(rows.sum())
        line_count = len(self.channels.table)
        width = pool.shape[2]
        # Multiplying out the counts of a line costs about as much as adding a few rows for each code.
        shares_lines = row_count > _ROWS_PER_COUNT * line_count * width * len(nodes)

        def fill(node_range: slice, start: int, stop: int) -> None:
            count: Callable[..., None] = kernels.fill_histograms
            if shares_lines:
                counts = np.empty((line_count, stop - start, width + _COUNT_PADDING), np.uint32)
                count = partial(kernels.count_classes, counts=counts)
            count(
                codes=self.codes,
                channels=self.channels,
                order=self.order,
                spans=spans[node_range],
                columns=columns[node_range],
                widths=self.layout.widths,
                pool=pool,
                slots=slots[node_range],
                start=start,
                stop=stop,
            )

        def fill_nodes(start: int, stop: int) -> None:
            fill(slice(start, stop), 0, column_count)

        def fill_columns(start: int, stop: int) -> None:
            fill(slice(None), start, stop)

        # Clearing a bin costs about as much as counting a row.
        total = row_count + width * len(nodes)
        threads = parallel.threads_for(total * (_COST_PER_ROW + column_count))
        if threads == 1:
            fill_nodes(0, len(nodes))
        # Sharing out the nodes fetches each row once, but needs nodes small enough to balance.
        elif (rows.max() + width) * threads < _MAX_IMBALANCE * total:
            _share_nodes(fill_nodes, rows + width, cost_per_row=_COST_PER_ROW + column_count)
        else:
            parallel.in_ranges(fill_columns, column_count, cost=total * column_count)

    def split(self, splits: Splits) -> Array:
        # Rows move only once their histograms are wanted, which spares the last level.
        self._move_rows()
        self.pending = splits
        return splits.child_stats

    def _move_rows(self) -> None:
        """Carry out the pending splits, if any."""
        splits = self.pending
        if splits is None:
            return
        self.pending = None
        spans = self.spans[splits.nodes]
        child_spans = np.empty((len(splits.child_stats), 2), np.int64)

        def move(start: int, stop: int) -> None:
            kernels.partition(
                codes=self.codes,
                order=self.order,
                spare=self.spare,
                spans=spans,
                splits=splits,
                child_spans=child_spans,
                start=start,
                stop=stop,
            )

        _share_nodes(move, spans[:, 1] - spans[:, 0], cost_per_row=_COST_PER_ROW)
        self.spans = np.concatenate([self.spans, child_spans])


def _share_nodes(work: Callable[[int, int], None], sizes: Array, *, cost_per_row: int) -> None:
    """Call `work(start, stop)` on one range of the nodes per thread, such that the ranges hold about as many rows."""
    total = int(sizes.sum())
    if parallel.threads_for(cost_per_row * total) == 1:
        work(0, len(sizes))
        return
    middles = np.cumsum(sizes) - sizes / 2

    def work_on_rows(start_row: int, stop_row: int) -> None:
        # A node goes to the thread that has its middle row.
        start, stop = np.searchsorted(middles, (start_row, stop_row)).tolist()
        work(start, stop)

    # One more than the total, since an empty last node has its middle there.
    parallel.in_ranges(work_on_rows, total + 1, cost=cost_per_row * total)


class ScatteredSource:
    """Rows that other processes hold. Each block replays the splits so far, and only histograms travel."""

    def __init__(self, training: Training, outcome: TargetStatistics, held: Sequence[HeldOut]) -> None:
        self.blocks = training.blocks
        self.block_source = partial(_block_source, layout=training.bins.layout, outcome=outcome, held=held)
        self.history: list[Splits] = []

    def fill_histograms(self, nodes: Array, columns: Array, *, pool: Array, slots: Array) -> None:
        # `count` is sent to the other processes, so it must refer to neither `self` nor the pool.
        block_source = self.block_source
        history = self.history
        shape = (len(nodes), *pool.shape[1:])

        def count(block: BinnedRows) -> Array:
            source = block_source(block)
            for splits in history:
                source.split(splits)
            histograms = np.zeros(shape, np.int64)
            source.fill_histograms(nodes, columns, pool=histograms, slots=np.arange(len(nodes)))
            return histograms

        pool[slots] = self.blocks.reduce(count, add)

    def split(self, splits: Splits) -> Array:
        self.history.append(splits)
        return splits.child_stats


def _block_source(
    block: BinnedRows, *, layout: Layout, outcome: TargetStatistics, held: Sequence[HeldOut]
) -> MemorySource:
    rows = [part.rows(block) for part in held]
    return MemorySource(block.codes, layout=layout, channels=outcome.channels(block), rows=rows)


class CountedRootSource:
    """A source whose first root holds all training rows, and so has been counted before: [column, code, channel]."""

    def __init__(self, source: Source, root: Array) -> None:
        self.source = source
        self.root = root

    def fill_histograms(self, nodes: Array, columns: Array, *, pool: Array, slots: Array) -> None:
        if nodes[0] != 0:
            self.source.fill_histograms(nodes, columns, pool=pool, slots=slots)
            return
        pool[slots[0]] = self.root[columns[0]]
        if len(nodes) > 1:
            self.source.fill_histograms(nodes[1:], columns[1:], pool=pool, slots=slots[1:])

    def split(self, splits: Splits) -> Array:
        return self.source.split(splits)


def source_for(training: Training, outcome: TargetStatistics, held: Sequence[HeldOut]) -> Source:
    """A source with one tree for each entry of `held`, on all training rows but those."""
    block = training.blocks.whole()
    if block is None:
        return ScatteredSource(training, outcome, held)
    return _block_source(block, layout=training.bins.layout, outcome=outcome, held=held)


def node_histograms(
    source: Source, nodes: Array, columns: Array, *, layout: Layout, outcome: TargetStatistics
) -> Array:
    """[node, j, code, channel]: of the nodes with these ids, for the columns [node, j]."""
    pool = np.zeros((*columns.shape, layout.widths.max(), outcome.channel_count), np.int64)
    source.fill_histograms(nodes, columns, pool=pool, slots=np.arange(len(nodes)))
    return pool


def root_histograms(
    training: Training, outcome: TargetStatistics, *, columns: Sequence[int] = (), source: Source | None = None
) -> Array:
    """[column, code, channel]: of all columns or of these, over all training rows or those of the source."""
    layout = training.bins.layout
    counted = np.array([columns or range(len(layout.widths))])
    source = source or source_for(training, outcome, [NOTHING])
    return node_histograms(source, np.array([0]), counted, layout=layout, outcome=outcome)[0]
