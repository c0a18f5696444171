"""The second pass: training rows become small integer codes, which are all that a learner keeps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riskrules.core import parallel
from riskrules.core.hashing import mix
from riskrules.core.samples import Batch, RowArrays
from riskrules.core.types import Array
from riskrules.learn.binning import kernels
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE, OTHER_CODE, Bins, ColumnBins
from riskrules.learn.binning.edge_search import fill_codes


@dataclass(frozen=True, kw_only=True)
class ObservedValues:
    """What the second pass saw in each column. The first pass, which samples, may have missed it."""

    lowest: Array  # [column]: inf without a finite value
    highest: Array  # [column]: -inf without a finite value
    on_edge: Array  # [column, edge]: a value lies exactly there
    has_blank: Array  # [column]
    only_counts: Array  # [column]: each number that is no special code is whole, and not negative

    def __add__(self, other: "ObservedValues") -> "ObservedValues":
        return ObservedValues(
            lowest=np.minimum(self.lowest, other.lowest),
            highest=np.maximum(self.highest, other.highest),
            on_edge=self.on_edge | other.on_edge,
            has_blank=self.has_blank | other.has_blank,
            only_counts=self.only_counts & other.only_counts,
        )


@dataclass(frozen=True, kw_only=True)
class BinnedRows(RowArrays):
    """One block of training rows."""

    codes: Array  # [row, column]
    y: Array  # [row]
    weight: Array | None = None  # [row]
    customer: Array | None = None  # [row]: a hash of the customer
    # Raw values, which only oblique trees and cuts by hand need.
    numbers: Array | None = None  # [row, name]
    number_names: tuple[str, ...] = ()
    # Only knock-outs need these two.
    month: Array | None = None  # [row]: year * 12 + month - 1, or -1 without a date
    policy_decision: Array | None = None  # [row]: a position in DECISIONS, where the strategy holds the policy
    # `Training.with_fold_positions` sets these two.
    draw: Array | None = None  # [row]: a random key for sampling
    place: Array | None = None  # [row]: in [0, 1), even within each class; a fold is an interval of it
    seen: ObservedValues
    ranks: tuple[int, ...]  # `Bins.ranks`, for hashing

    @property
    def weights(self) -> Array:
        """`weight`, or ones where there is none."""
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def numbers_of(self, name: str) -> Array:
        """[row]."""
        assert self.numbers is not None
        return np.ascontiguousarray(self.numbers[:, self.number_names.index(name)])

    @property
    def keys(self) -> Array:
        """[row]: equal for one customer's rows, or else for rows that differ at most in their weight."""
        if self.customer is not None:
            return self.customer
        hashes = mix(self.y.view(np.uint64))
        factors = mix(np.array(self.ranks), salt=2)

        def hash_range(start: int, stop: int) -> None:
            kernels.add_code_hashes(self.codes[start:stop], factors, hashes[start:stop])

        parallel.in_ranges(hash_range, size=len(hashes), cost=self.codes.size)
        return mix(hashes)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        seen = sum((part.seen for part in parts[1:]), start=parts[0].seen)
        return replace(super().join(parts), seen=seen)

    def with_draws(self, seed: int) -> "BinnedRows":
        """Give each row, or each customer, a random key that does not depend on the order of the rows."""
        keys = self.keys
        if self.customer is None:
            # Equal rows are numbered, so that they can fall into different folds. The lightest comes first, an order
            # that the scale of the weights does not change.
            apart = [values for values in (self.month, self.policy_decision, self.weight) if values is not None]
            order = np.lexsort(apart) if apart else slice(None)
            keys[order] += kernels.earlier_occurrences(keys[order])
        return replace(self, draw=mix(keys, salt=seed + 7))


def bin_batch(batch: Batch, rows: Array, bins: Bins, *, number_names: Sequence[str] = ()) -> BinnedRows:
    """The codes and roles of the batch's `rows`, which are positions in rising order."""
    takes_all = len(rows) == len(batch.roles.y)

    def values_of(name: str) -> Array:
        column = bins.binned[bins.position[name]].column
        is_plain_number = column.is_number and not column.blanks and not column.words
        values = (kernels.numbers_for_kernels if is_plain_number else column.encode)(batch.frame[name])
        return values if takes_all else values.take(rows)

    codes, seen = bin_values(values_of, len(rows), bins.binned, bins.dtype)
    roles = batch.roles if takes_all else batch.roles.take(rows)
    numbers = np.column_stack([values_of(name).astype(float) for name in number_names]) if number_names else None
    return BinnedRows(
        codes=codes,
        y=np.ascontiguousarray(roles.y),
        weight=roles.weight,
        customer=roles.customer,
        numbers=numbers,
        number_names=tuple(number_names),
        seen=seen,
        ranks=bins.ranks,
    )


def bin_values(
    values_of: Callable[[str], Array], rows: int, binned: Sequence[ColumnBins], dtype: type
) -> tuple[Array, ObservedValues]:
    """The codes [row, column] of the values that `values_of` gives for each column's name, as `Column.encode` does.

    Each column's values are asked for by the thread that bins them, so that few are in memory at once.
    """
    columns = len(binned)
    seen = ObservedValues(
        lowest=np.full(columns, np.inf),
        highest=np.full(columns, -np.inf),
        on_edge=np.zeros((columns, max(len(item.edges) for item in binned)), bool),
        has_blank=np.zeros(columns, bool),
        only_counts=np.zeros(columns, bool),
    )
    by_column: Array = np.empty((columns, rows), dtype)

    def bin_column(position: int) -> None:
        item = binned[position]
        values = values_of(item.column.name)
        if item.column.is_number:
            seen.lowest[position], seen.highest[position], seen.only_counts[position], on_edge = fill_codes(
                kernels.read_only(values),
                edges=item.edges,
                special=np.array(item.column.special, float),
                codes=by_column[position],
            )
            seen.on_edge[position, : len(on_edge)] = on_edge
        else:
            # Any other category is encoded as -2 and a blank as -1, which index from the end.
            code_of_value = [*range(FIRST_CATEGORY_CODE, item.width), OTHER_CODE, BLANK_CODE]
            kernels.look_up(np.array(code_of_value, dtype), values, by_column[position])
        seen.has_blank[position] = by_column[position].min(initial=OTHER_CODE) == BLANK_CODE

    parallel.each(bin_column, range(columns))
    return kernels.transposed(by_column), seen
