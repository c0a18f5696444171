"""Finding the bin of each number. It touches every cell of the table, so no step branches on a value.

A binary search over 255 edges takes eight steps. Here a value's leading bits first name a *cell* of the number line,
and a table says how many edges lie in earlier cells. Only the edges within the cell are searched, which takes one
step for most columns.
"""

from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import hot, inlined, kernel, prefetch

# Rows that are worked on together, few enough to stay in the CPU's nearest cache.
_CHUNK_ROWS = 512
_MOST_CELLS = 65_536
_VALUES_PER_CACHE_LINE = 8


class EdgeIndex(NamedTuple):
    edges: Array  # rising, and followed by as many infinities as a search can reach
    earlier_edges: Array  # [cell]
    lowest_key: int  # the first cell starts here, and takes all lower keys too
    highest_key: int
    shift: int  # a cell spans 2**shift keys
    first_step: int  # of the search within a cell


def index_edges(edges: Array, *, rows: int) -> EdgeIndex:
    """For binning about this many rows: a table with more cells than that would not repay its making."""
    keys = _keys(np.append(edges, np.inf))[: max(len(edges), 1)].astype(np.int64)
    lowest_key = int(keys[0])
    highest_key = int(keys[-1])
    shift = ((highest_key - lowest_key) // min(rows + 1, _MOST_CELLS)).bit_length()
    edges_in_cell = np.bincount((keys - lowest_key) >> shift)
    first_step = 2 ** (int(edges_in_cell.max()).bit_length() - 1)
    return EdgeIndex(
        edges=np.append(edges, np.full(2 * first_step + 1, np.inf)),
        earlier_edges=(np.cumsum(edges_in_cell) - edges_in_cell).astype(np.uint32),
        lowest_key=lowest_key,
        highest_key=highest_key,
        shift=shift,
        first_step=first_step,
    )


@inlined
def _key(value: float) -> np.int32:
    """An integer that never falls as the value rises: its bits as a float32, mirrored where it is negative."""
    bits = np.float32(value + 0.0).view(np.int32)  # adding 0 makes -0 into 0
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel
def _keys(values: Array) -> Array:
    keys = np.empty(len(values), np.int32)
    for i in range(len(values)):
        keys[i] = _key(values[i])
    return keys


def fill_codes(values: Array, *, edges: Array, special: Array, codes: Array) -> tuple[float, float, bool, Array]:
    """Fill `codes` [row] with the bin codes of a number column.

    Of the values that are no special code, it returns the lowest and the highest finite one, whether all are whole
    numbers from 0, and [edge] whether one equals the edge.
    """
    index = index_edges(edges, rows=len(values))
    on_edge = np.zeros(len(index.edges), bool)
    lowest, highest, only_counts = _bin_chunks(
        values, index, special, codes, on_edge, np.empty(_CHUNK_ROWS), np.empty(_CHUNK_ROWS, np.uint32)
    )
    return lowest, highest, only_counts, on_edge[: len(edges)]


@hot
def _bin_chunks(
    values: Array, index: EdgeIndex, special: Array, codes: Array, on_edge: Array, ordinary: Array, below: Array
) -> tuple[float, float, bool]:
    """`ordinary` and `below` are working memory for one chunk."""
    lowest = np.inf
    highest = -np.inf
    only_counts = True
    for start in range(0, len(values), _CHUNK_ROWS):
        chunk = values[start : start + _CHUNK_ROWS]
        chunk_codes = codes[start : start + _CHUNK_ROWS]
        rows = len(chunk)
        # The next chunk comes from memory while this one is worked on.
        for ahead in range(start + rows, start + 2 * rows, _VALUES_PER_CACHE_LINE):
            prefetch(values, ahead)
        # A special code then fails every comparison, as a blank does.
        for i in range(rows):
            ordinary[i] = chunk[i]
        for k in range(len(special)):
            for i in range(rows):
                ordinary[i] = np.nan if chunk[i] == special[k] else ordinary[i]

        _count_edges_below(ordinary, rows, index, below)
        for i in range(rows):
            chunk_codes[i] = 0 if np.isnan(chunk[i]) else 1 + len(special) + below[i]
        for k in range(len(special)):
            for i in range(rows):
                chunk_codes[i] = 1 + k if chunk[i] == special[k] else chunk_codes[i]

        # After the first chunks nearly no row brings news, so a quick look for any comes first.
        if _count_outside(ordinary, rows, lowest, highest):
            for i in range(rows):
                if np.isfinite(ordinary[i]):
                    lowest = min(lowest, ordinary[i])
                    highest = max(highest, ordinary[i])
        _mark_edges_with_values(ordinary, rows, index.edges, below, on_edge)
        only_counts = only_counts and _are_counts(ordinary, rows)
    return lowest, highest, only_counts


@inlined
def _count_edges_below(values: Array, rows: int, index: EdgeIndex, below: Array) -> None:
    """Each loop takes one step for all rows, so that the processor can work on many at once."""
    lowest_key = np.int32(index.lowest_key)
    highest_key = np.int32(index.highest_key)
    for i in range(rows):
        below[i] = (min(max(_key(values[i]), lowest_key), highest_key) - lowest_key) >> index.shift
    for i in range(rows):
        below[i] = index.earlier_edges[below[i]]
    step = np.uint64(index.first_step)
    while step:
        last = step - np.uint64(1)
        for i in range(rows):
            below[i] += step * np.uint64(index.edges[below[i] + last] < values[i])
        step >>= np.uint64(1)


@inlined
def _count_outside(values: Array, rows: int, lowest: float, highest: float) -> int:
    count = 0
    for i in range(rows):
        count += (values[i] < lowest) | (values[i] > highest)
    return count


@inlined
def _mark_edges_with_values(values: Array, rows: int, edges: Array, below: Array, on_edge: Array) -> None:
    # Every row marks something: one that lies on no edge marks the last entry, which is padding.
    padding = np.uint32(len(on_edge) - 1)
    for i in range(rows):
        is_on_edge = np.uint32(values[i] == edges[below[i]])
        on_edge[np.uint32(padding - is_on_edge * (padding - below[i]))] = True


@inlined
def _are_counts(values: Array, rows: int) -> bool:
    others = 0
    for i in range(rows):
        others += (np.floor(values[i]) < values[i]) | (values[i] < 0) | (values[i] == np.inf)
    return others == 0
