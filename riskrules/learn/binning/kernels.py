"""The compiled loops of binning, which touch every row."""

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.types import Array
from riskrules.learn.compiled import hot, kernel
from riskrules.model.schema import largest_size, number_values

# Rows that are worked on together, few enough to stay in the CPU's nearest cache.
_CHUNK_ROWS = 512


def numbers_for_kernels(cells: pl.Series) -> Array:
    """As `number_values`; but whole numbers stay as they lie, since a kernel turns them into floats as it reads."""
    if cells.dtype == pl.Int64 and not cells.has_nulls() and largest_size(cells) <= 2**53:
        return cells.to_numpy()
    return number_values(cells)


def read_only(values: Array) -> Array:
    """A contiguous, read-only view, so that a kernel is compiled once whatever the array's origin."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def transposed(by_column: Array) -> Array:
    """[row, column] from [column, row]."""
    columns, rows = by_column.shape
    by_row = np.empty((rows, columns), by_column.dtype)
    # Codes of one byte are moved eight at a time, through a view of each row's bytes as long words.
    words_per_row = columns // 8 if by_row.itemsize == 1 and rows else 0
    words = by_row[:, : 8 * words_per_row].view(np.uint64)

    def copy(start: int, stop: int) -> None:
        _transpose(by_column, by_row, words, start, stop, np.empty(_CHUNK_ROWS, np.uint64))

    parallel.in_ranges(copy, size=rows, cost=by_row.size)
    return by_row


@hot
def _transpose(by_column: Array, by_row: Array, words: Array, start: int, stop: int, packed: Array) -> None:
    """Copy the rows from `start` to `stop`. `packed` is working memory for one chunk."""
    for first in range(start, stop, _CHUNK_ROWS):
        last = min(first + _CHUNK_ROWS, stop)
        for word in range(words.shape[1]):
            packed[:] = 0
            for byte in range(8):
                codes = by_column[8 * word + byte, first:last]
                for i in range(len(codes)):
                    packed[i] |= np.uint64(codes[i]) << np.uint64(8 * byte)
            targets = words[first:last, word]
            for i in range(len(targets)):
                targets[i] = packed[i]
        for column in range(8 * words.shape[1], by_column.shape[0]):
            # Unsigned, so that no index is tested for being negative.
            for row in range(np.uint64(first), np.uint64(last)):
                by_row[row, column] = by_column[column, row]


@hot
def look_up(table: Array, indices: Array, out: Array) -> None:
    """As `table.take`, which would first copy the indices to widen them."""
    for row in range(len(out)):
        out[row] = table[indices[row]]


@hot
def add_value_hashes(values: Array, factor: int, hashes: Array) -> None:
    """Add one number column, `values` [row], to `hashes` [row]. Each column needs its own odd `factor`."""
    for row in range(len(values)):
        value = np.float64(values[row])
        word = np.uint64(1) if np.isnan(value) else np.float64(value).view(np.uint64)  # all NaNs are one blank
        hashes[row] += (word ^ (word >> np.uint64(32))) * factor


@hot
def add_code_hashes(codes: Array, factors: Array, hashes: Array) -> None:
    """Add `codes` [row, column], weighted by the random `factors` [column], to `hashes` [row]."""
    for row in range(len(hashes)):
        total = hashes[row]
        for column in range(len(factors)):
            total += np.uint64(codes[row, column]) * factors[column]
        hashes[row] = total


@kernel
def earlier_occurrences(keys: Array) -> Array:
    """For each of the random keys, how many earlier rows have the same key."""
    # A hash table with linear probing, which holds the latest row of each key, or -1.
    slots = 2
    while slots < 1.5 * len(keys):
        slots *= 2
    latest_row = np.full(slots, -1, np.int32)
    counts = np.zeros(len(keys), np.uint64)
    for row in range(len(keys)):
        slot = np.int64(keys[row] >> np.uint64(20)) & (slots - 1)
        while latest_row[slot] >= 0 and keys[latest_row[slot]] != keys[row]:
            slot = (slot + 1) & (slots - 1)
        if latest_row[slot] >= 0:
            counts[row] = counts[latest_row[slot]] + np.uint64(1)
        latest_row[slot] = row
    return counts


@kernel
def add_points(codes: Array, positions: Array, points: Array, scores: Array) -> None:
    """Add to each row's score the `points` [i, code] of its code in each column positions[i]."""
    for row in range(len(scores)):
        total = scores[row]
        for i in range(len(positions)):
            total += points[i, codes[row, positions[i]]]
        scores[row] = total
