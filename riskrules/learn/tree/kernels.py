"""The loops over rows: histograms, partitions and descents."""

import numpy as np

from riskrules.learn.compiled import add_four, hot, prefetch

Array = np.ndarray
Whole = int | np.integer

_AHEAD = 12


@hot
def fill_histograms(
    codes: Array,
    lines: Array,
    table: Array,
    order: Array,
    spans: Array,
    columns: Array,
    widths: Array,
    pool: Array,
    slots: Array,
    first: int,
    last: int,
) -> None:
    """pool[slot, j, code] = the lanes of the node's rows with that code in columns[node, j], for first <= j < last."""
    stride, channels = codes.shape[1], pool.shape[3]
    per_column = pool.shape[2] * channels
    for node in range(len(slots)):
        for j in range(first, last):
            pool[slots[node], j, : widths[columns[node, j]]] = 0
        base, stop = slots[node] * pool.shape[1] * per_column, spans[node, 1]
        chosen = columns[node]
        for position in range(spans[node, 0], stop):
            ahead = np.int64(order[min(position + _AHEAD, stop - 1)])
            prefetch(codes, ahead * stride + chosen[first])
            prefetch(codes, ahead * stride + chosen[last - 1])
            prefetch(lines, ahead)
            row = codes[np.uint32(order[position])]
            line = np.int64(lines[np.uint32(order[position])]) * channels
            if channels == 4:
                for j in range(np.uint64(first), np.uint64(last)):
                    add_four(
                        pool, base + np.int64(j) * per_column + np.int64(row[np.uint64(chosen[j])]) * 4, table, line
                    )
                continue
            for j in range(first, last):
                for channel in range(0, channels, 4):
                    add_four(
                        pool,
                        base + j * per_column + np.int64(row[chosen[j]]) * channels + channel,
                        table,
                        line + channel,
                    )


@hot
def subtract(pool: Array, parents: Array, siblings: Array) -> None:
    """Turn each parent's histograms into those of its other child."""
    flat = pool.reshape(len(pool), -1)
    for pair in range(len(parents)):
        parent, sibling = flat[parents[pair]], flat[siblings[pair]]
        for i in range(len(parent)):
            parent[i] -= sibling[i]


@hot
def branch_of(code: Whole, listed: Whole, cut: Whole, routes: Array, node: Whole) -> Whole:
    return routes[node, code] if code < listed else np.int32(code > cut)


@hot
def sum_branches(
    histograms: Array, widths: Array, listed: Array, cut: Array, routes: Array, first: Array, out: Array
) -> None:
    for node in range(len(histograms)):
        for code in range(widths[node]):
            child = first[node] + branch_of(code, listed[node], cut[node], routes, node)
            for channel in range(out.shape[1]):
                out[child, channel] += histograms[node, code, channel]


@hot
def partition(
    codes: Array,
    order: Array,
    spare: Array,
    spans: Array,
    column: Array,
    listed: Array,
    cut: Array,
    routes: Array,
    first: Array,
    branches: Array,
    children: Array,
) -> None:
    """Sort each node's rows by branch, keeping their order, and note each child's span."""
    stride = codes.shape[1]
    for node in range(len(spans)):
        start, stop, j = spans[node, 0], spans[node, 1], column[node]
        own_listed, own_cut = listed[node], cut[node]
        for branch in range(branches[node] - 1):
            kept = moved = start
            for position in range(start, stop):
                prefetch(codes, np.int64(order[min(position + 2 * _AHEAD, stop - 1)]) * stride + j)
                row = order[position]
                stays = branch_of(np.int64(codes[np.uint32(row), j]), own_listed, own_cut, routes, node) == branch
                order[kept], spare[moved] = row, row  # writing both avoids a branch that cannot be predicted
                kept += stays
                moved += not stays
            for position in range(start, moved):
                order[kept + position - start] = spare[position]
            children[first[node] + branch, 0], children[first[node] + branch, 1] = start, kept
            start = kept
        children[first[node] + branches[node] - 1, 0], children[first[node] + branches[node] - 1, 1] = start, stop


@hot
def descend(codes: Array, rows: Array, steps: Array, routes: Array, leaves: Array) -> None:
    """steps[node] is its first child, column, listed codes and cut; a leaf's first child is itself."""
    # A few rows at a time take one step each, so that their loads overlap.
    for start in range(0, len(rows), 64):
        stop, moving = min(start + 64, len(rows)), True
        leaves[start:stop] = 0
        while moving:
            moving = False
            for i in range(np.uint64(start), np.uint64(stop)):
                node = np.uint32(leaves[i])
                code = np.uint32(codes[np.uint32(rows[i]), steps[node, 1]])
                child = np.uint32(steps[node, 0] + branch_of(code, steps[node, 2], steps[node, 3], routes, node))
                leaves[i] = child
                moving |= steps[child, 0] != child


@hot
def sum_by_leaf(leaves: Array, rows: Array, lines: Array, table: Array, out: Array) -> None:
    channels = table.shape[1]
    for i in range(len(rows)):
        for channel in range(0, channels, 4):
            add_four(
                out, np.int64(leaves[i]) * channels + channel, table, np.int64(lines[rows[i]]) * channels + channel
            )
