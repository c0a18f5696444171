"""The second pass: training rows become small integer codes, which are all that a learner keeps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from riskrules.core import parallel
from riskrules.core.hashing import mix
from riskrules.core.samples import Batch
from riskrules.core.types import Array
from riskrules.learn.binning.bins import Binned, Bins
from riskrules.learn.binning.column_statistics import frozen
from riskrules.learn.compiled import hot, kernel

_STRETCH = 512


@dataclass(frozen=True)
class Seen:
    """What coding noticed in each column."""

    extremes: Array  # the largest of -x and x
    on_edge: Array  # [column, edge]: a value lies exactly there

    def __add__(self, other: "Seen") -> "Seen":
        return Seen(np.maximum(self.extremes, other.extremes), self.on_edge | other.on_edge)


@dataclass(frozen=True)
class BinnedRows:
    codes: Array  # [row, column]
    y: Array
    weight: Array | None = None
    customer: Array | None = None
    numbers: Array | None = None  # [row, number column]: raw values, which only oblique trees need
    draw: Array | None = None  # a random key for sampling
    place: Array | None = None  # in [0, 1), even within each class; a fold is a stretch of it
    seen: Seen | None = None
    ranks: tuple[int, ...] = ()  # of the columns, for hashing

    @property
    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def keys(self) -> Array:
        """Equal for one customer's rows, or else for rows that differ at most in their weight."""
        if self.customer is not None:
            return self.customer
        keys = mix(self.y.view(np.uint64))
        factors = mix(np.array(self.ranks), 2)
        parallel.in_ranges(lambda a, b: _hash_rows(self.codes[a:b], factors, keys[a:b]), len(keys), self.codes.size)
        return mix(keys)

    def _arrays(self) -> dict[str, Any]:
        return {f.name: value for f in fields(self) if isinstance(value := getattr(self, f.name), np.ndarray)}

    def take(self, rows: Array) -> "BinnedRows":
        return replace(self, **{name: array[rows] for name, array in self._arrays().items()})

    @classmethod
    def join(cls, parts: Sequence["BinnedRows"]) -> "BinnedRows":
        joined: dict[str, Any] = {n: np.concatenate([getattr(part, n) for part in parts]) for n in parts[0]._arrays()}
        seen = [part.seen for part in parts if part.seen]
        return cls(**joined, seen=sum(seen[1:], seen[0]) if seen else None, ranks=parts[0].ranks)

    def drawn(self, seed: int) -> "BinnedRows":
        """Give each row a random key that does not depend on the order of the rows."""
        keys = self.keys
        if self.customer is None:
            # Rows with one key are numbered from the lightest, an order that the scale of the weights does not change.
            order = slice(None) if self.weight is None else np.argsort(self.weight, kind="stable")
            keys[order] += _occurrence(keys[order])
        return replace(self, draw=mix(keys, seed + 7))


def bin_batch(batch: Batch, rows: Array, bins: Bins, with_numbers: bool = False) -> BinnedRows:
    def encoded(name: str) -> Array:
        values = bins.binned[bins.position[name]].column.encode(batch.frame[name])
        return values if len(rows) == len(values) else values.take(rows)

    codes, seen = bin_values(encoded, len(rows), bins.binned, bins.dtype)
    roles = batch.roles if len(rows) == len(batch.roles.y) else batch.roles.take(rows)
    names = [item.column.name for item in bins.binned if item.column.is_number]
    numbers = np.column_stack([encoded(name) for name in names]) if with_numbers and names else None
    return BinnedRows(
        codes, np.ascontiguousarray(roles.y), roles.weight, roles.customer, numbers, seen=seen, ranks=bins.ranks
    )


def bin_values(
    values_of: Callable[[str], Array], rows: int, binned: Sequence[Binned], dtype: type
) -> tuple[Array, Seen]:
    """Each column's values are asked for by the thread that codes them, so that few are in memory at once."""
    slots = 1 << max(len(item.edges) for item in binned).bit_length()
    seen = Seen(np.full((len(binned), 2), -np.inf), np.zeros((len(binned), slots), bool))
    by_column: Array = np.empty((len(binned), rows), dtype)

    def code_column(j: int) -> None:
        item = binned[j]
        column = values_of(item.column.name)
        if not item.column.is_number:
            by_column[j] = np.array([*range(2, item.width), 1, 0], dtype).take(column)
            return
        edges = np.full(1 << len(item.edges).bit_length(), np.inf)
        edges[: len(item.edges)] = item.edges
        special = np.array(item.column.special, float)
        _code_numbers(frozen(column), edges, special, by_column[j], seen.on_edge[j], seen.extremes[j])

    parallel.each(code_column, range(len(binned)))
    codes: Array = np.empty((rows, len(binned)), dtype)
    parallel.in_ranges(lambda start, stop: _transpose(by_column, codes, start, stop), rows, codes.size)
    return codes, seen


@kernel
def _code_numbers(values: Array, edges: Array, special: Array, codes: Array, on_edge: Array, extremes: Array) -> None:
    found = np.empty(_STRETCH, np.uint64)
    low, high = -extremes[0], extremes[1]
    for start in range(0, len(values), _STRETCH):
        part, out = values[start : start + _STRETCH], codes[start : start + _STRETCH]
        # One step of the binary search for all rows at a time: no branches, and nothing to wait for.
        found[:] = 0
        step = np.uint64(len(edges) // 2)
        while step:
            last = step - np.uint64(1)
            for i in range(len(part)):
                found[i] += step * np.uint64(edges[found[i] + last] < part[i])
            step >>= np.uint64(1)
        for i in range(len(part)):
            value = part[i]
            code = 1 + len(special) + np.int64(found[i]) if value == value else 0
            for k in range(len(special)):
                if value == special[k]:
                    code, value = k + 1, np.nan
            out[i] = code
            if value == edges[found[i]]:
                on_edge[found[i]] = True
            if value < low and value > -np.inf:
                low = value
            if value > high and value < np.inf:
                high = value
    extremes[0], extremes[1] = -low, high


@hot
def _transpose(by_column: Array, codes: Array, start: int, stop: int) -> None:
    for first in range(start, stop, _STRETCH):
        last = min(first + _STRETCH, stop)
        for j in range(by_column.shape[0]):
            for row in range(np.uint64(first), np.uint64(last)):
                codes[row, j] = by_column[j, row]


@hot
def _hash_rows(codes: Array, factors: Array, keys: Array) -> None:
    for row in range(len(keys)):
        key = keys[row]
        for j in range(len(factors)):
            key += np.uint64(codes[row, j]) * factors[j]
        keys[row] = key


@kernel
def _occurrence(keys: Array) -> Array:
    """How many earlier rows have the same key. Such rows are interchangeable, so their order is no matter."""
    size = 2
    while size < 1.5 * len(keys):
        size *= 2
    latest = np.full(size, -1, np.int32)
    counts = np.zeros(len(keys), np.uint64)
    for row in range(len(keys)):
        slot = np.int64(keys[row] >> np.uint64(20)) & (size - 1)
        while latest[slot] >= 0 and keys[latest[slot]] != keys[row]:
            slot = (slot + 1) & (size - 1)
        if latest[slot] >= 0:
            counts[row] = counts[latest[slot]] + np.uint64(1)
        latest[slot] = row
    return counts
