"""The loops over rows: histograms, partitions and descents.

`codes` is [row, column]. `order` lists rows so that each node's are adjacent, and a node's span is its (start, stop)
there. Indices are cast to unsigned types where that spares numba's test for a negative index.
"""

from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import add_four, hot, inlined, prefetch
from riskrules.learn.target_statistics import RowChannels

Integer = int | np.integer

_ROWS_AHEAD = 12  # how early a row is prefetched
_ROWS_TOGETHER = 64

# The columns of the table that `descend` reads.
FIRST_CHILD, COLUMN, LISTED, CUT = range(4)


class Splits(NamedTuple):
    """The splits of one level. Their children are numbered in order, after all earlier nodes."""

    nodes: Array  # [split]: the id of the node
    column: Array  # [split]
    listed: Array  # [split]: how many of the column's codes have their branch in `routes`
    cut: Array  # [split]: ranges up to this code take branch 0, the others branch 1
    routes: Array  # [split, code]: the branch of each unordered code
    branches: Array  # [split]
    first_child: Array  # [split]: its position among the children
    child_stats: Array  # [child, channel]


@inlined
def branch_of(code: Integer, listed: Integer, cut: Integer, routes: Array, node: Integer) -> Integer:
    return routes[node, code] if code < listed else np.int32(code > cut)


@hot
def fill_histograms(
    codes: Array,
    channels: RowChannels,
    order: Array,
    spans: Array,
    columns: Array,
    widths: Array,
    pool: Array,
    slots: Array,
    start: int,
    stop: int,
) -> None:
    """For start <= j < stop, set pool[slots[node], j] to the node's histogram of the column columns[node, j].

    The node's rows are order[spans[node, 0] : spans[node, 1]]. Each adds table[lines[row]] to the bin of its code.
    This is the hottest loop of a fit, so it addresses arrays by flat offsets, uses unsigned indices (which spare
    numba the test for negative ones), and adds four channels in one instruction; channels come in fours for that.
    """
    lines, table = channels
    row_size = codes.shape[1]
    channel_count = pool.shape[3]
    histogram_size = pool.shape[2] * channel_count
    for node in range(len(slots)):
        node_columns = columns[node]
        for j in range(start, stop):
            pool[slots[node], j, : widths[node_columns[j]]] = 0
        slot_start = slots[node] * pool.shape[1] * histogram_size
        span_stop = spans[node, 1]
        for position in range(spans[node, 0], span_stop):
            later_row = np.int64(order[min(position + _ROWS_AHEAD, span_stop - 1)])
            prefetch(codes, later_row * row_size + node_columns[start])
            prefetch(codes, later_row * row_size + node_columns[stop - 1])
            prefetch(lines, later_row)
            row = np.uint32(order[position])
            row_codes = codes[row]
            line_start = np.int64(lines[row]) * channel_count
            if channel_count == 4:  # the usual case, spared the loop over channels
                for j in range(np.uint64(start), np.uint64(stop)):
                    code = np.int64(row_codes[np.uint64(node_columns[j])])
                    add_four(pool, slot_start + np.int64(j) * histogram_size + code * 4, table, line_start)
            else:
                for j in range(start, stop):
                    bin_start = slot_start + j * histogram_size + np.int64(row_codes[node_columns[j]]) * channel_count
                    for channel in range(0, channel_count, 4):
                        add_four(pool, bin_start + channel, table, line_start + channel)


@hot
def subtract(pool: Array, parent_slots: Array, child_slots: Array) -> None:
    """Take one child's histograms from its parent's, which leaves those of the other child."""
    flat = pool.reshape(len(pool), -1)
    for pair in range(len(parent_slots)):
        parent = flat[parent_slots[pair]]
        child = flat[child_slots[pair]]
        for i in range(len(parent)):
            parent[i] -= child[i]


@hot
def sum_branches(
    histograms: Array, widths: Array, listed: Array, cut: Array, routes: Array, first_child: Array, out: Array
) -> None:
    """Add each bin of `histograms`, [split, code, channel], to the child that takes it in `out`, [child, channel]."""
    for split in range(len(histograms)):
        for code in range(widths[split]):
            child = first_child[split] + branch_of(code, listed[split], cut[split], routes, split)
            for channel in range(out.shape[1]):
                out[child, channel] += histograms[split, code, channel]


@hot
def partition(
    codes: Array, order: Array, spare: Array, spans: Array, splits: Splits, child_spans: Array, start: int, stop: int
) -> None:
    """For start <= split < stop, sort the rows of spans[split] by branch, keeping their order. Fills `child_spans`."""
    row_size = codes.shape[1]
    for split in range(start, stop):
        span_start = spans[split, 0]
        span_stop = spans[split, 1]
        column = splits.column[split]
        listed = splits.listed[split]
        cut = splits.cut[split]
        last_branch = splits.branches[split] - 1
        # Each pass brings one branch's rows to the front. The others wait in `spare`, and go back behind them.
        for branch in range(last_branch):
            taken_stop = span_start
            spare_stop = span_start
            for position in range(span_start, span_stop):
                later_row = np.int64(order[min(position + 2 * _ROWS_AHEAD, span_stop - 1)])
                prefetch(codes, later_row * row_size + column)
                row = order[position]
                code = np.int64(codes[np.uint32(row), column])
                is_taken = branch_of(code, listed, cut, splits.routes, split) == branch
                # Writing to both places and advancing one avoids a jump that the processor cannot predict.
                order[taken_stop] = row
                spare[spare_stop] = row
                taken_stop += is_taken
                spare_stop += not is_taken
            for position in range(span_start, spare_stop):
                order[taken_stop + position - span_start] = spare[position]
            child_spans[splits.first_child[split] + branch, 0] = span_start
            child_spans[splits.first_child[split] + branch, 1] = taken_stop
            span_start = taken_stop
        child_spans[splits.first_child[split] + last_branch, 0] = span_start
        child_spans[splits.first_child[split] + last_branch, 1] = span_stop


@hot
def descend(codes: Array, rows: Array, steps: Array, routes: Array, out: Array) -> None:
    """Write each row's leaf to `out`. steps[node] holds FIRST_CHILD, COLUMN, LISTED and CUT; a leaf leads to itself."""
    # A few rows at a time take one step each, so that their loads overlap.
    for start in range(0, len(rows), _ROWS_TOGETHER):
        stop = min(start + _ROWS_TOGETHER, len(rows))
        out[start:stop] = 0
        any_at_split = True
        while any_at_split:
            any_at_split = False
            for i in range(np.uint64(start), np.uint64(stop)):
                node = np.uint32(out[i])
                code = np.uint32(codes[np.uint32(rows[i]), steps[node, COLUMN]])
                branch = branch_of(code, steps[node, LISTED], steps[node, CUT], routes, node)
                child = np.uint32(steps[node, FIRST_CHILD] + branch)
                out[i] = child
                any_at_split |= steps[child, FIRST_CHILD] != child


@hot
def sum_by_leaf(leaves: Array, rows: Array, channels: RowChannels, out: Array) -> None:
    """Add the channels of rows[i] to out[leaves[i]]."""
    lines, table = channels
    channel_count = table.shape[1]
    for i in range(len(rows)):
        leaf_start = np.int64(leaves[i]) * channel_count
        line_start = np.int64(lines[rows[i]]) * channel_count
        for channel in range(0, channel_count, 4):
            add_four(out, leaf_start + channel, table, line_start + channel)
