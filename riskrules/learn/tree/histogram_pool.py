"""The memory that holds histograms while trees grow, and the subtraction that spares most of the counting."""

import math
from collections.abc import Iterator

import numpy as np

from riskrules.core import parallel
from riskrules.core.types import Array
from riskrules.learn.tree import kernels
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.histograms import Source
from riskrules.learn.tree.level import Level

_BYTES_TO_SUBTRACT = 400_000_000
_BYTES_PER_THREAD = 1_000_000  # without subtraction: few enough to stay in the processor's cache
_BYTES_FOR_SMALL_NODES = 16_000_000
_CACHE_LINE_BYTES = 64
_ITEM_BYTES = 8


class HistogramPool:
    """Slots that each hold one node's histograms, of `slot_shape`: [j, code, channel].

    While the slots last, only the smaller of two siblings is counted. The larger takes over its parent's slot, less
    its sibling's histograms. That needs two-way splits, and the same columns at every node. Otherwise, once the
    slots run out, and once nodes have fewer rows than a histogram has codes, the nodes of a level are counted a batch
    at a time, and each batch overwrites the last.
    """

    def __init__(self, slot_shape: tuple[int, int, int], *, widths: Array, can_subtract: bool) -> None:
        self.widths = widths
        budget = _BYTES_TO_SUBTRACT if can_subtract else _BYTES_PER_THREAD * parallel.thread_count()
        self.capacity = max(2, budget // (_ITEM_BYTES * math.prod(slot_shape)))
        self._small_batch = min(self.capacity, max(2, _BYTES_FOR_SMALL_NODES // (_ITEM_BYTES * math.prod(slot_shape))))
        self.array = _aligned_empty((self.capacity, *slot_shape))
        self.can_subtract = can_subtract
        self._is_subtracting = False
        self._used = 0
        self._slots = np.empty(0, np.int64)  # of the nodes of the latest level

    def fill(
        self, source: Source, *, level: Level, parents: Level | None, wanted: Array, columns: Array
    ) -> Iterator[tuple[Array, Array]]:
        """Get the histograms of the level's `wanted` nodes, [node], for their `columns`, [node, j].

        Yields batches of positions in the level, with their slots. Levels must come in order, from the roots down.
        """
        positions = np.flatnonzero(wanted)
        width = self.array.shape[2]
        has_small_nodes = parents is not None and level.nodes.stats[positions, ROWS].sum() < width * len(positions)
        # Below a forced split with several cuts, every node is counted, and subtraction starts afresh.
        if parents is None or parents.nodes.branches.max() > 2:
            self._is_subtracting = self.can_subtract and len(positions) <= self.capacity
            self._used = len(positions)
            self._slots = np.cumsum(wanted) - 1
        elif self._is_subtracting:
            parent_slots = self._slots[parents.nodes.is_split]
            self._is_subtracting = not has_small_nodes and self._used + len(parent_slots) <= self.capacity
            if self._is_subtracting:
                self._subtract(source, level=level, parent_slots=parent_slots, wanted=wanted, columns=columns)
                yield positions, self._slots[positions]
                return
        # Touching more memory costs far more than counting a small node.
        batch_size = self._small_batch if has_small_nodes and not self._is_subtracting else self.capacity
        for start in range(0, len(positions), batch_size):
            batch = positions[start : start + batch_size]
            slots = np.arange(len(batch))
            source.fill_histograms(level.ids[batch], columns[batch], pool=self.array, slots=slots)
            yield batch, slots

    def _subtract(self, source: Source, *, level: Level, parent_slots: Array, wanted: Array, columns: Array) -> None:
        """Fill the slots of each pair of siblings of which at least one is wanted."""
        pairs = np.flatnonzero(wanted[0::2] | wanted[1::2])
        left = 2 * pairs
        right = left + 1
        rows = level.nodes.stats[:, ROWS]
        right_is_smaller = rows[right] < rows[left]
        smaller = np.where(right_is_smaller, right, left)
        larger = np.where(right_is_smaller, left, right)

        smaller_slots = self._used + np.arange(len(pairs))
        larger_slots = parent_slots[pairs]
        self._used += len(pairs)
        self._slots = np.empty(len(wanted), np.int64)
        self._slots[smaller] = smaller_slots
        self._slots[larger] = larger_slots

        def subtract(start: int, stop: int) -> None:
            kernels.subtract(self.array, self.widths, larger_slots[start:stop], smaller_slots[start:stop])

        source.fill_histograms(level.ids[smaller], columns[smaller], pool=self.array, slots=smaller_slots)
        parallel.in_ranges(subtract, len(pairs), cost=len(pairs) * self.array[0].size / 2)


def _aligned_empty(shape: tuple[int, ...]) -> Array:
    """An int64 array that starts on a cache line, so that no bin straddles two."""
    size = math.prod(shape)
    padded = np.empty(size + _CACHE_LINE_BYTES // _ITEM_BYTES, np.int64)
    start = -padded.ctypes.data % _CACHE_LINE_BYTES // _ITEM_BYTES
    return padded[start : start + size].reshape(shape)
