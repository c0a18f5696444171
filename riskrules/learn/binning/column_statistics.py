"""The first pass: category counts, and a sample of the numbers that no row order or batch size can change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.errors import InputError
from riskrules.core.hashing import mix
from riskrules.core.samples import TRAIN, Batch
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.learn.compiled import hot
from riskrules.model.schema import Column, factorize, number_values

SAMPLE_ROWS = 50_000
MAX_LEVELS = 1_000_000


@dataclass(frozen=True)
class NumberSample:
    """The distinct rows with the smallest content hashes, and how often each occurs."""

    keys: Array
    counts: Array
    values: list[Array]
    limit: int | None

    def __add__(self, other: "NumberSample") -> "NumberSample":
        keys, first, group = np.unique(np.concatenate([self.keys, other.keys]), return_index=True, return_inverse=True)
        counts = np.bincount(group, np.concatenate([self.counts, other.counts]), len(keys)).astype(np.int64)
        values = [np.concatenate(pair)[first[: self.limit]] for pair in zip(self.values, other.values, strict=True)]
        return NumberSample(keys[: self.limit], counts[: self.limit], values, self.limit)


@dataclass(frozen=True)
class ColumnStatistics:
    rows: int
    levels: dict[str, dict[str, int]]  # every spelling in the table, with its training rows
    numbers: NumberSample
    extremes: Array  # the largest of -y, y and the weight

    def __add__(self, other: "ColumnStatistics") -> "ColumnStatistics":
        levels = add(self.levels, other.levels)
        for name, spellings in levels.items():
            _check_levels(name, len(spellings))
        return ColumnStatistics(
            self.rows + other.rows, levels, self.numbers + other.numbers, np.maximum(self.extremes, other.extremes)
        )


def _check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"Column '{name}' has more than {MAX_LEVELS:,} categories, the limit. Add it to features.exclude."
        )


def column_statistics(batch: Batch, features: Sequence[Column], exact: bool) -> ColumnStatistics:
    rows = np.flatnonzero(batch.roles.row_status == TRAIN)
    everything = slice(None) if len(rows) == len(batch.roles.y) else rows

    def count(column: Column) -> dict[str, int]:
        spellings, at = factorize(batch.frame[column.name])
        _check_levels(column.name, len(spellings))
        return dict(zip(spellings, np.bincount(at[everything], minlength=len(spellings)).tolist(), strict=False))

    categories = [column for column in features if not column.is_number]
    names = [column.name for column in features if column.is_number]
    numbers = parallel.each(lambda name: number_values(batch.frame[name]), names)
    y, weights = batch.roles.y[everything], batch.roles.weights[everything]
    return ColumnStatistics(
        len(rows),
        {column.name: counts for column, counts in zip(categories, parallel.each(count, categories), strict=True)},
        _sample(numbers, names, rows, None if exact else SAMPLE_ROWS),
        np.array([side.max(initial=-np.inf) for side in (-y, y, weights)]),
    )


def _sample(columns: list[Array], names: list[str], rows: Array, limit: int | None) -> NumberSample:
    if not columns:
        return NumberSample(np.empty(0, np.uint64), np.empty(0, np.int64), [], limit)
    hashes = np.zeros(len(columns[0]), np.uint64)
    # By name, so that the order of the columns does not change the sample.
    factors = mix(np.argsort(np.argsort([spelling_key(name) for name in names], kind="stable"))) | np.uint64(1)

    def hash_range(start: int, stop: int) -> None:
        for values, factor in zip(columns, factors, strict=True):
            _add_hash(frozen(values[start:stop]), factor, hashes[start:stop])

    parallel.in_ranges(hash_range, len(hashes), len(hashes) * len(columns))
    keys = mix(hashes if len(rows) == len(hashes) else hashes[rows])
    # Sorting only the rows that are likely to be kept is far quicker; with many duplicates it falls short.
    for share in (1.1 * limit / len(keys), 1) if limit and len(keys) > 2 * limit else (1,):
        near = np.flatnonzero(keys <= np.uint64(min(int(share * 2**64), 2**64 - 1)))
        distinct, first, counts = np.unique(keys[near], return_index=True, return_counts=True)
        if limit and len(distinct) >= limit:
            break
    kept = rows[near[first[:limit]]]
    return NumberSample(distinct[:limit], counts[:limit], parallel.each(lambda v: v.take(kept), columns), limit)


def frozen(values: Array) -> Array:
    """A read-only view, so that a kernel is compiled once whatever the array's origin."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


@hot
def _add_hash(values: Array, factor: int, hashes: Array) -> None:
    bits = values.view(np.uint64)
    for row in range(len(values)):
        word = bits[row] if values[row] == values[row] else np.uint64(1)  # all NaNs are one blank
        hashes[row] += (word ^ (word >> np.uint64(32))) * factor
