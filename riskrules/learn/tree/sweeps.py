"""A source for one shallow tree whose nodes each search a few columns, as in boosting on a narrow table.

Sorting the rows by node would then take longer than counting them. So the rows stay where they are, and one sweep a
level sends each a step down and adds it to its node's histograms.
"""

import numpy as np

from riskrules.core import parallel
from riskrules.core.types import Array
from riskrules.learn.binning.bins import Bins
from riskrules.learn.compiled import add_four, kernel, prefetch
from riskrules.learn.tree.descent import descent_table, node_at, step
from riskrules.learn.tree.kernels import Splits

_MOST_COLUMNS = 5  # for each node
_DEEPEST = 7
_ROWS_TOGETHER = 256


def is_faster(bins: Bins, *, drawn: int, depth: int) -> bool:
    """Only while the histograms of a whole level stay in the CPU's cache."""
    return drawn <= _MOST_COLUMNS and depth <= _DEEPEST and bins.dtype == np.uint8


class SweptSource:
    """`channels` is [row, channel], with four channels."""

    def __init__(self, codes: Array, *, channels: Array, route_width: int) -> None:
        self.codes = codes
        self.channels = channels
        self.places = np.zeros(len(codes), np.uint32)  # [row]: in the descent table
        self._node_count = 1
        self._table = _table_of(None, node_count=1, route_width=route_width)

    def fill_histograms(self, nodes: Array, columns: Array, *, pool: Array, slots: Array) -> None:
        # The rows of all other nodes go to one more set of histograms, which spares a test for each row.
        position_of = np.full(self._node_count, len(nodes), np.uint32)
        position_of[nodes] = np.arange(len(nodes))
        by_column = np.concatenate([columns, columns[:1]]).T.astype(np.uint32, order="C")

        def sweep(start: int, stop: int) -> Array:
            histograms = np.zeros((len(nodes) + 1, *pool.shape[1:]), np.int64)
            rows = slice(start, stop)
            _sweep(
                self.codes[rows],
                self.channels[rows],
                self.places[rows],
                self._table,
                position_of,
                by_column,
                histograms,
            )
            return histograms[:-1]

        counted_rows = len(self.channels)
        first, *others = parallel.in_ranges(sweep, counted_rows, cost=counted_rows * (1 + columns.shape[1]))
        for histograms in others:
            first += histograms
        pool[slots] = first

    def split(self, splits: Splits) -> Array:
        # Only the latest splits lead anywhere, so a second sweep of one level moves no row.
        self._table = _table_of(splits, node_count=self._node_count, route_width=splits.routes.shape[1])
        self._node_count += len(splits.child_stats)
        return splits.child_stats


def _table_of(splits: Splits | None, *, node_count: int, route_width: int) -> Array:
    """The descent table of so many nodes, and of the children of these splits among them."""
    size = node_count + (len(splits.child_stats) if splits else 0)
    first_child, column, listed, cut = np.zeros((4, size), np.int64)
    routes = np.zeros((size, route_width), np.int32)
    if splits:
        first_child[splits.nodes] = node_count + splits.first_child
        column[splits.nodes] = splits.column
        listed[splits.nodes] = splits.listed
        cut[splits.nodes] = splits.cut
        routes[splits.nodes] = splits.routes
    return descent_table(first_child, column, listed, cut, routes)


@kernel
def _sweep(
    codes: Array, channels: Array, places: Array, table: Array, position_of: Array, columns: Array, histograms: Array
) -> None:
    """`position_of` [node] is its position in `histograms` and in `columns`, [j, position]."""
    _, column_count, width, _ = histograms.shape
    positions = np.empty(_ROWS_TOGETHER, np.uint32)
    for start in range(0, len(codes), _ROWS_TOGETHER):
        own_codes = codes[start : start + _ROWS_TOGETHER]
        own_places = places[start : start + _ROWS_TOGETHER]
        for i in range(len(own_codes)):
            prefetch(channels, 4 * (start + i))
            place = step(table, own_places[i], own_codes, np.uint32(i))
            own_places[i] = place
            positions[i] = position_of[node_at(table, place)]
        for j in range(column_count):
            column_of = columns[j]
            for i in range(len(own_codes)):
                position = positions[i]
                code = own_codes[i, column_of[position]]
                bin_number = (np.int64(position) * column_count + j) * width + np.int64(code)
                add_four(histograms, 4 * bin_number, channels, 4 * (start + i))
