"""Where histograms come from. The grower knows nothing else of the data."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Layout
from riskrules.learn.target_statistics import Lanes, TargetStatistics
from riskrules.learn.training import NOTHING, HeldOut, Training
from riskrules.learn.tree import kernels


class Splits(NamedTuple):
    """The splits of one level. Children are numbered in order, after all earlier nodes."""

    nodes: Array
    column: Array
    cut: Array  # ranges up to this code take branch 0, the others branch 1
    routes: Array  # [split, code]: the branch of each unordered code
    branches: Array
    totals: Array  # [child, lane]

    @property
    def first(self) -> Array:
        return np.cumsum(self.branches) - self.branches


class Source(Protocol):
    """The rows of several trees that grow together; their roots are nodes 0, 1, 2 and so on."""

    def histograms(self, nodes: Array, columns: Array, pool: Array, slots: Array) -> None:
        """Fill pool[slots[i], j] for nodes[i] and columns[i, j]."""

    def split(self, splits: Splits) -> Array:
        """Take note of the splits, and return the children's totals."""


class MemorySource:
    """Keeps each tree's rows sorted by node."""

    def __init__(self, codes: Array, layout: Layout, channels: Lanes, rows: Sequence[Array]) -> None:
        self.codes, self.layout, self.channels = codes, layout, channels
        self.order = np.concatenate(rows)
        self.spare = np.empty_like(self.order)
        bounds = np.cumsum([0, *map(len, rows)])
        self.spans = np.column_stack([bounds[:-1], bounds[1:]])
        self.waiting: Splits | None = None

    def histograms(self, nodes: Array, columns: Array, pool: Array, slots: Array) -> None:
        self._catch_up()
        spans = self.spans[nodes]
        sizes, width = spans[:, 1] - spans[:, 0] + pool.shape[2], columns.shape[1]

        def fill(part: slice, first: int, last: int) -> None:
            chosen = (spans[part], columns[part], self.layout.widths, pool, slots[part])
            kernels.fill_histograms(self.codes, *self.channels, self.order, *chosen, first, last)

        # Sharing out nodes fetches each row once, but needs nodes small enough to balance.
        if sizes.max() * parallel.thread_count() < 1.2 * sizes.sum():
            _share_nodes(lambda part: fill(part, 0, width), sizes, width + 3)
        else:
            parallel.in_ranges(lambda first, last: fill(slice(None), first, last), width, int(sizes.sum()) * width)

    def split(self, splits: Splits) -> Array:
        # Rows move only once their histograms are wanted, which spares the last level.
        self._catch_up()
        self.waiting = splits
        return splits.totals

    def _catch_up(self) -> None:
        splits, self.waiting = self.waiting, None
        if splits is None:
            return
        spans, children = self.spans[splits.nodes], np.empty((splits.branches.sum(), 2), np.int64)
        per_node = (spans, splits.column, self.layout.listed[splits.column], splits.cut, splits.routes, splits.first)

        def move(part: slice) -> None:
            arguments = (array[part] for array in (*per_node, splits.branches))
            kernels.partition(self.codes, self.order, self.spare, *arguments, children)  # type: ignore[call-arg]

        _share_nodes(move, spans[:, 1] - spans[:, 0], 3)
        self.spans = np.concatenate([self.spans, children])


def _share_nodes(work: Callable[[slice], None], sizes: Array, cost_per_row: int) -> None:
    """Give each thread a stretch of the nodes with about as many rows."""
    middles, total = np.cumsum(sizes) - sizes / 2, int(sizes.sum())

    def stretch(start: int, stop: int) -> None:
        work(slice(*np.searchsorted(middles, (start, stop if stop <= total else np.inf))))

    parallel.in_ranges(stretch, total + 1, cost_per_row * total)


class ScatteredSource:
    """Rows that other processes hold. Each block replays the splits so far, and only histograms travel."""

    def __init__(self, training: Training, outcome: TargetStatistics, held: Sequence[HeldOut]) -> None:
        self.blocks, self.layout, self.outcome, self.held = training.blocks, training.bins.layout, outcome, held
        self.history: list[Splits] = []

    def histograms(self, nodes: Array, columns: Array, pool: Array, slots: Array) -> None:
        layout, outcome, held, history, shape = self.layout, self.outcome, self.held, self.history, pool.shape[1:]

        def count(block: BinnedRows) -> Array:
            source = _source_of(block, layout, outcome, held)
            for splits in history:
                source.split(splits)
            partial = np.zeros((len(nodes), *shape), np.int64)
            source.histograms(nodes, columns, partial, np.arange(len(nodes)))
            return partial

        pool[slots] = self.blocks.reduce(count, add)

    def split(self, splits: Splits) -> Array:
        self.history.append(splits)
        return splits.totals


def _source_of(block: BinnedRows, layout: Layout, outcome: TargetStatistics, held: Sequence[HeldOut]) -> MemorySource:
    return MemorySource(
        block.codes, layout, outcome.channels(block.y, block.weight), [part.rows(block) for part in held]
    )


def source_for(training: Training, outcome: TargetStatistics, held: Sequence[HeldOut]) -> Source:
    block = training.blocks.whole()
    return (
        ScatteredSource(training, outcome, held)
        if block is None
        else _source_of(block, training.bins.layout, outcome, held)
    )


def root_histograms(training: Training, outcome: TargetStatistics) -> Array:
    """[column, code, lane] over all training rows."""
    widths = training.bins.layout.widths
    pool, root = np.zeros((1, len(widths), widths.max(), len(outcome.units)), np.int64), np.zeros(1, np.int64)
    source_for(training, outcome, [NOTHING]).histograms(root, np.arange(len(widths))[None], pool, root)
    return pool[0]
