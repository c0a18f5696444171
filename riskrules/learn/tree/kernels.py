"""The loops over rows: histograms and partitions.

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
_CODES_IN_CACHE = 2_000_000  # fewer need no prefetching
_ROWS_AHEAD_TO_MOVE = 64  # earlier, since moving a row takes less time than counting it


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
    return routes[np.uint64(node), np.uint64(code)] if code < listed else np.int32(code > cut)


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
            later_row = np.int64(order[np.uint64(min(position + _ROWS_AHEAD, span_stop - 1))])
            if codes.size > _CODES_IN_CACHE:
                prefetch(codes, later_row * row_size + node_columns[start])
                prefetch(codes, later_row * row_size + node_columns[stop - 1])
                prefetch(lines, later_row)
            # Where rows do not share lines, each row's line is its own number.
            prefetch(table, later_row * channel_count)
            row = np.uint32(order[np.uint64(position)])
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
def count_classes(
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
    counts: Array,
) -> None:
    """As `fill_histograms`, where many rows share each line of the table, as unweighted classes do.

    It counts the rows of each line in `counts`, [line, j - start, code], and multiplies by the table once per node.
    A count takes an eighth of a bin's memory, so all fit the CPU's nearest cache.
    """
    lines, table = channels
    row_size = codes.shape[1]
    for node in range(len(slots)):
        node_columns = columns[node, start:stop]
        counts[:] = 0
        span_stop = spans[node, 1]
        for position in range(spans[node, 0], span_stop):
            later_row = np.int64(order[np.uint64(min(position + _ROWS_AHEAD, span_stop - 1))])
            prefetch(codes, later_row * row_size + node_columns[0])
            prefetch(codes, later_row * row_size + node_columns[-1])
            prefetch(lines, later_row)
            row = np.uint32(order[np.uint64(position)])
            row_codes = codes[row]
            line_counts = counts[np.uint32(lines[row])]
            for j in range(len(node_columns)):
                line_counts[j, row_codes[np.uint64(node_columns[j])]] += 1
        for j in range(len(node_columns)):
            histogram = pool[slots[node], start + j]
            for code in range(widths[node_columns[j]]):
                for channel in range(table.shape[1]):
                    total = 0
                    for line in range(len(table)):
                        total += counts[line, j, code] * table[line, channel]
                    histogram[code, channel] = total


@hot
def subtract(pool: Array, widths: Array, parent_slots: Array, child_slots: Array) -> None:
    """Take one child's histograms of all columns from its parent's, which leaves those of the other child."""
    by_column = pool.reshape(pool.shape[0], pool.shape[1], -1)
    for pair in range(len(parent_slots)):
        for column in range(len(widths)):
            parent = by_column[parent_slots[pair], column]
            child = by_column[child_slots[pair], column]
            for i in range(widths[column] * pool.shape[3]):
                parent[i] -= child[i]


@hot
def partition(
    codes: Array, order: Array, spare: Array, spans: Array, splits: Splits, child_spans: Array, start: int, stop: int
) -> None:
    """For start <= split < stop, sort the rows of spans[split] by branch, keeping their order. Fills `child_spans`."""
    for split in range(start, stop):
        span_start = spans[split, 0]
        span_stop = spans[split, 1]
        column = splits.column[split]
        listed = splits.listed[split]
        cut = splits.cut[split]
        last_branch = splits.branches[split] - 1
        # Each pass brings one branch's rows to the front. The others wait in `spare`, and go back behind them.
        for branch in range(last_branch):
            rows = order[span_start:span_stop]
            others = spare[span_start:span_stop]
            # A loop of its own, in which no load waits for another. The answers lie in `others` until they are read.
            for position in range(len(rows)):
                if codes.size > _CODES_IN_CACHE:
                    later_row = np.int64(rows[np.uint64(min(position + _ROWS_AHEAD_TO_MOVE, len(rows) - 1))])
                    prefetch(codes, later_row * codes.shape[1] + column)
                code = np.int64(codes[np.uint32(rows[position]), np.uint64(column)])
                others[position] = branch_of(code, listed, cut, splits.routes, split) == branch
            taken_count = 0
            for position in range(len(rows)):
                row = rows[position]
                is_taken = others[position]
                # Writing to both places and advancing one avoids a jump that the processor cannot predict.
                rows[np.uint64(taken_count)] = row
                others[np.uint64(position - taken_count)] = row
                taken_count += is_taken
            behind = rows[taken_count:]
            for position in range(len(behind)):
                behind[position] = others[position]
            taken_stop = span_start + taken_count
            child_spans[splits.first_child[split] + branch, 0] = span_start
            child_spans[splits.first_child[split] + branch, 1] = taken_stop
            span_start = taken_stop
        child_spans[splits.first_child[split] + last_branch, 0] = span_start
        child_spans[splits.first_child[split] + last_branch, 1] = span_stop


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
