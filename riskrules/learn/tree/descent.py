"""Sending binned rows down a tree, by a flat table that a row can follow without a jump in the code.

Each node has a stretch of the table: the fields below, then where each of its unordered codes leads, then where the
ranges up to its cut lead, and last where the others do. A leaf leads to itself.
"""

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import hot, inlined, kernel

_NODE, _COLUMN, _LISTED, _CUT, _TARGETS = range(5)
_ROWS_TOGETHER = 64


@kernel
def descent_table(first_child: Array, column: Array, listed: Array, cut: Array, routes: Array) -> Array:
    """The arguments are as in `Splits`, but for all nodes. `first_child` is 0 at a leaf."""
    stretch = _TARGETS + routes.shape[1] + 2
    table = np.zeros(len(first_child) * stretch, np.uint32)
    for node in range(len(first_child)):
        own = table[node * stretch : (node + 1) * stretch]
        own[_NODE] = node
        if first_child[node] == 0:
            own[_TARGETS] = own[_TARGETS + 1] = node * stretch
            continue
        own[_COLUMN] = column[node]
        own[_LISTED] = listed[node]
        own[_CUT] = max(cut[node], listed[node] - 1)  # so that no unordered code is above it
        for code in range(listed[node]):
            own[_TARGETS + code] = (first_child[node] + routes[node, code]) * stretch
        for branch in range(2):
            own[_TARGETS + listed[node] + branch] = (first_child[node] + branch) * stretch
    return table


@inlined
def step(table: Array, place: np.uint32, codes: Array, row: np.uint32) -> np.uint32:
    """Where a row goes next from the node whose stretch starts at `place`. The root's starts at 0."""
    code = np.uint32(codes[row, table[place + np.uint32(_COLUMN)]])
    is_above_cut = np.uint32(code > table[place + np.uint32(_CUT)])
    choice = min(code, table[place + np.uint32(_LISTED)]) + is_above_cut
    return table[place + np.uint32(_TARGETS) + choice]


@inlined
def node_at(table: Array, place: np.uint32) -> np.uint32:
    return table[place + np.uint32(_NODE)]


@hot
def descend(codes: Array, rows: Array, table: Array, depth: int, out: Array) -> None:
    """Write the leaf of each of these rows of `codes`, [row, column], to `out`."""
    # A few rows at a time take one step each, so that their loads overlap.
    for start in range(0, len(rows), _ROWS_TOGETHER):
        own_rows = rows[start : start + _ROWS_TOGETHER]
        places = out[start : start + _ROWS_TOGETHER]
        places[:] = 0
        for _ in range(depth):
            moved = np.uint32(0)
            for i in range(len(own_rows)):
                target = step(table, np.uint32(places[i]), codes, np.uint32(own_rows[i]))
                moved |= target ^ np.uint32(places[i])
                places[i] = target
            if not moved:
                break
        for i in range(len(places)):
            places[i] = node_at(table, np.uint32(places[i]))
