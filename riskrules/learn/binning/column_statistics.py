"""The first pass: category counts, and a sample of the numbers that no row order or batch size can change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.errors import InputError
from riskrules.core.hashing import mix
from riskrules.core.samples import TRAIN, Batch
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.learn.binning.kernels import add_value_hashes, numbers_for_kernels, read_only
from riskrules.model.schema import Column, factorize, number_values

SAMPLE_ROWS = 50_000
MAX_CATEGORIES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class NumberSample:
    """Of the distinct rows of the number columns, those with the smallest hashes."""

    hashes: Array  # [row]
    counts: Array  # [row]: how often it occurs
    values: dict[str, Array]  # per column, [row]
    limit: int | None  # the most rows to keep

    def __add__(self, other: "NumberSample") -> "NumberSample":
        all_hashes = np.concatenate([self.hashes, other.hashes])
        all_counts = np.concatenate([self.counts, other.counts])
        hashes, first_row, distinct_row = np.unique(all_hashes, return_index=True, return_inverse=True)
        counts = np.bincount(distinct_row, weights=all_counts, minlength=len(hashes)).astype(np.int64)
        kept = first_row[: self.limit]
        values = {name: np.concatenate([own, other.values[name]])[kept] for name, own in self.values.items()}
        return NumberSample(hashes=hashes[: self.limit], counts=counts[: self.limit], values=values, limit=self.limit)


@dataclass(frozen=True, kw_only=True)
class ColumnStatistics:
    """What choosing the bins needs to know of the training rows. Those of two batches add up."""

    rows: int
    spellings: dict[str, dict[str, int]]  # per unordered category: every spelling in the table, with its training rows
    numbers: NumberSample
    lowest_y: float
    highest_y: float
    highest_weight: float

    def __add__(self, other: "ColumnStatistics") -> "ColumnStatistics":
        spellings = add(self.spellings, other.spellings)
        for name, counts in spellings.items():
            _check_category_count(name, len(counts))
        return ColumnStatistics(
            rows=self.rows + other.rows,
            spellings=spellings,
            numbers=self.numbers + other.numbers,
            lowest_y=min(self.lowest_y, other.lowest_y),
            highest_y=max(self.highest_y, other.highest_y),
            highest_weight=max(self.highest_weight, other.highest_weight),
        )


def column_statistics(batch: Batch, features: Sequence[Column], *, sample_rows: int | None) -> ColumnStatistics:
    """The statistics of one batch's training rows. With None for `sample_rows`, every distinct row is kept."""
    rows = np.flatnonzero(batch.roles.row_status == TRAIN)
    # A slice takes all rows without copying them.
    training = slice(None) if len(rows) == len(batch.roles.y) else rows
    category_names = [column.name for column in features if not (column.is_number or column.is_ordered)]
    number_names = [column.name for column in features if column.is_number]
    spellings = parallel.each(lambda name: _count_spellings(batch.frame[name], training), category_names)
    y = batch.roles.y[training]
    return ColumnStatistics(
        rows=len(rows),
        spellings=dict(zip(category_names, spellings, strict=True)),
        numbers=_sample_numbers({name: batch.frame[name] for name in number_names}, rows, sample_rows),
        lowest_y=float(y.min(initial=np.inf)),
        highest_y=float(y.max(initial=-np.inf)),
        highest_weight=float(batch.roles.weights[training].max(initial=-np.inf)),
    )


def _count_spellings(cells: pl.Series, rows: Array | slice) -> dict[str, int]:
    spellings, spelling_of_row = factorize(cells)
    _check_category_count(cells.name, len(spellings))
    counts = np.bincount(spelling_of_row[rows], minlength=len(spellings))
    # One more count, after the last spelling's, is that of the blanks.
    return dict(zip(spellings, counts[: len(spellings)].tolist(), strict=True))


def _check_category_count(name: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise InputError(
            f"Column '{name}' has more than {MAX_CATEGORIES:,} categories, the limit. Add it to features.exclude."
        )


def _sample_numbers(columns: Mapping[str, pl.Series], rows: Array, limit: int | None) -> NumberSample:
    if not columns:
        return NumberSample(hashes=np.empty(0, np.uint64), counts=np.empty(0, np.int64), values={}, limit=limit)
    hashes = _row_hashes(columns)
    if len(rows) < len(hashes):
        hashes = hashes[rows]
    hashes = mix(hashes)
    positions, counts = _smallest_distinct(hashes, limit)
    # Rows are fetched faster in the order in which they lie.
    in_order = np.argsort(positions)
    positions = positions[in_order]
    counts = counts[in_order]
    kept = pl.Series(rows[positions], dtype=pl.get_index_type())
    values = parallel.each(lambda cells: number_values(cells.gather(kept)), columns.values())
    return NumberSample(
        hashes=hashes[positions], counts=counts, values=dict(zip(columns, values, strict=True)), limit=limit
    )


def _row_hashes(columns: Mapping[str, pl.Series]) -> Array:
    # Factors go by name, so that the order of the columns does not change the sample.
    by_name = np.argsort([spelling_key(name) for name in columns], kind="stable")
    rank_of_name = np.argsort(by_name)
    factors = mix(rank_of_name) | np.uint64(1)
    all_cells = list(columns.values())
    hashes = np.zeros(len(all_cells[0]), np.uint64)

    def hash_range(start: int, stop: int) -> None:
        for cells, factor in zip(all_cells, factors, strict=True):
            # Converted one by one, so that each copy takes the memory of the last.
            values = numbers_for_kernels(cells.slice(start, stop - start))
            add_value_hashes(read_only(values), factor, hashes[start:stop])

    parallel.in_ranges(hash_range, size=len(hashes), cost=len(hashes) * len(all_cells))
    return hashes


def _smallest_distinct(hashes: Array, limit: int | None) -> tuple[Array, Array]:
    """For the `limit` smallest distinct hashes: where each occurs first, and how often it occurs."""
    if limit and len(hashes) > 2 * limit:
        # Sorting only the hashes that are likely to be kept is far quicker. With many duplicates they are too few.
        share = 1.1 * limit / len(hashes)
        likely = np.flatnonzero(hashes <= np.uint64(int(share * 2**64)))
        _, first, counts = np.unique(hashes[likely], return_index=True, return_counts=True)
        if len(first) >= limit:
            return likely[first[:limit]], counts[:limit]
    _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
    return first[:limit], counts[:limit]
