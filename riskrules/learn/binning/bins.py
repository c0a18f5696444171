"""Each column's bins, and the way back from a set of bin codes to a condition.

A number column's codes are: 0 for a blank, one per special code, then its ranges in order.
A category column's codes are: 0 for a blank, 1 for any other, then its categories. If those are ordered, each is a
range to a learner.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskrules.core import parallel
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.learn.binning.categories import with_categories
from riskrules.learn.binning.column_statistics import ColumnStatistics
from riskrules.learn.binning.cuts import BANNED, BY_HAND, round_edges
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.spellings import value_key

BLANK_CODE = 0
FIRST_SPECIAL_CODE = 1
OTHER_CODE = 1
FIRST_CATEGORY_CODE = 2

_CODES_IN_A_BYTE = 256


@dataclass(frozen=True, kw_only=True)
class ColumnBins:
    """One column's bins. A category column's are `column.categories`; if ordered, edge i lies above level i."""

    column: Column
    edges: Array = field(default_factory=lambda: np.empty(0))  # [edge], rising; a value on one is in the range below
    roundness: Array = field(default_factory=lambda: np.empty(0, np.int16))  # [edge]; see the module `cuts`
    is_computed: bool = False  # by a formula, from other columns

    @staticmethod
    def of_levels(column: Column) -> "ColumnBins":
        """For ordered categories. No cut between two levels is rounder than another."""
        cuts = max(len(column.categories) - 1, 0)
        return ColumnBins(column=column, edges=np.arange(cuts, dtype=float), roundness=np.zeros(cuts, np.int16))

    @property
    def has_ranges(self) -> bool:
        """Whether the codes from `listed` on are in order, so that a learner may only join neighbours."""
        return self.column.is_number or self.column.is_ordered

    @property
    def listed(self) -> int:
        """How many codes have no order. They come first, so this is also the code of the lowest range."""
        if self.column.is_number:
            return FIRST_SPECIAL_CODE + len(self.column.special)
        if self.column.is_ordered:
            return FIRST_CATEGORY_CODE
        return FIRST_CATEGORY_CODE + len(self.column.categories)

    @property
    def width(self) -> int:
        """How many codes there are."""
        ranges = len(self.edges) + 1 if self.has_ranges else 0
        return self.listed + ranges

    def condition(self, taken: Array) -> Condition:
        """The values whose code is set in the mask `taken` [code]. The ranges among them must be adjacent."""
        name = self.column.name
        missing = bool(taken[BLANK_CODE])
        if not self.column.is_number:
            categories = np.flatnonzero(taken[FIRST_CATEGORY_CODE : self.width]).tolist()
            return Condition(column=name, listed=tuple(categories), missing=missing, rest=bool(taken[OTHER_CODE]))
        special = tuple(np.flatnonzero(taken[FIRST_SPECIAL_CODE : self.listed]).tolist())
        ranges = np.flatnonzero(taken[self.listed : self.width])
        if not len(ranges):
            return Condition(column=name, listed=special, missing=missing)
        low = float(self.edges[ranges[0] - 1]) if ranges[0] > 0 else None
        high = float(self.edges[ranges[-1]]) if ranges[-1] < len(self.edges) else None
        return Condition(column=name, listed=special, missing=missing, rest=True, low=low, high=high)

    def codes_in(self, condition: Condition) -> Array:
        """The way back: a mask [code] of the codes whose values the condition takes."""
        taken = np.zeros(self.width, bool)
        taken[BLANK_CODE] = condition.missing
        if not self.column.is_number:
            taken[OTHER_CODE] = condition.rest
            taken[FIRST_CATEGORY_CODE + np.array(condition.listed, int)] = True
            return taken
        taken[FIRST_SPECIAL_CODE + np.array(condition.listed, int)] = True
        taken[self.listed :] = [condition.spans(top) for top in (*self.edges, np.inf)]
        return taken

    def code_up_to(self, cut: float) -> int:
        """The code of the range that ends at this edge."""
        return self.listed + int(np.searchsorted(self.edges, cut))

    def code_of(self, word: str) -> int | None:
        """The code of the category or special code that the config means by this word; None if there is none."""
        for code, special in enumerate(self.column.special, FIRST_SPECIAL_CODE):
            if value_key(self.column.code_name(special)) == value_key(word):
                return code
        return self._category_codes.get(word) or self._category_codes.get(spelling_key(word))

    @cached_property
    def _category_codes(self) -> dict[str, int]:
        """By each label, and by what its spellings share."""
        by_label = {category.label: code for code, category in enumerate(self.column.categories, FIRST_CATEGORY_CODE)}
        return {spelling_key(label): code for label, code in reversed(by_label.items())} | by_label

    def coarse_edges(self, rows: Array, parts: int) -> list[int]:
        """Positions of round edges that cut the ranges, which hold `rows` [range], into about equal parts."""
        total = rows.sum()
        rows_below = np.cumsum(rows)[:-1]
        usable = np.flatnonzero((self.roundness != BANNED) & (rows_below > 0) & (rows_below < total))
        nearest_quantile = np.rint(rows_below[usable] / max(total, 1) * parts)
        chosen = []
        for quantile in np.unique(nearest_quantile):
            candidates = usable[nearest_quantile == quantile]
            chosen.append(int(candidates[self.roundness[candidates].argmax()]))
        return chosen


class Layout(NamedTuple):
    """The bins as arrays, for kernels."""

    widths: Array  # [column]
    listed: Array  # [column]
    roundness: Array  # [column, code]: of the edge above that range; BANNED where there is none
    monotone: Array  # [column]: 1, -1 or 0


@dataclass(frozen=True)
class Bins:
    """The bins of all inputs, in the order of the columns of `BinnedRows.codes`."""

    binned: tuple[ColumnBins, ...]
    monotone: Mapping[str, int]  # 1 where the outcome may only rise with the column, -1 where it may only fall

    @cached_property
    def position(self) -> dict[str, int]:
        """Of a column that a hand tree has binned a second time: the first."""
        return {item.column.name: position for position, item in reversed(list(enumerate(self.binned)))}

    @cached_property
    def column(self) -> dict[str, Column]:
        return {item.column.name: item.column for item in self.binned}

    @cached_property
    def ranks(self) -> tuple[int, ...]:
        """Each column's rank by its bins, so that moving or renaming a column does not redraw the folds."""

        def sort_key(position: int) -> tuple[list[float], list[str], str]:
            item = self.binned[position]
            labels = [spelling_key(category.label) for category in item.column.categories]
            return item.edges.tolist(), labels, spelling_key(item.column.name)

        in_order = sorted(range(len(self.binned)), key=sort_key)
        return tuple(np.argsort(in_order).tolist())

    @cached_property
    def layout(self) -> Layout:
        widths = np.array([item.width for item in self.binned])
        roundness = np.full((len(widths), widths.max()), BANNED, np.int16)
        for position, item in enumerate(self.binned):
            roundness[position, item.listed : item.listed + len(item.edges)] = item.roundness
        return Layout(
            widths=widths,
            listed=np.array([item.listed for item in self.binned]),
            roundness=roundness,
            monotone=np.array([self.monotone.get(item.column.name, 0) for item in self.binned]),
        )

    @property
    def dtype(self) -> type:
        """The integer type that holds every code."""
        return np.uint8 if max(item.width for item in self.binned) <= _CODES_IN_A_BYTE else np.uint32


def choose_bins(
    features: Sequence[Column],
    statistics: ColumnStatistics,
    *,
    max_bins: int | None,
    min_category_rows: int,
    by_hand: Mapping[str, Sequence[float]],
    derived: Collection[str] = (),
) -> tuple[ColumnBins, ...]:
    """The bins of each feature. `by_hand` holds, per number column, cuts that must be among its edges."""
    # A low max_bins makes ranges coarser, but need not drop categories that a byte has room for.
    max_categories = None if max_bins is None else max(_CODES_IN_A_BYTE - FIRST_CATEGORY_CODE, max_bins - 1)
    sample = statistics.numbers

    def choose(column: Column) -> ColumnBins:
        name = column.name
        if column.is_number:
            cuts = by_hand.get(name, ())
            return bin_numbers(column, sample.values[name], sample.counts, max_bins, cuts, is_computed=name in derived)
        if column.is_ordered:
            return ColumnBins.of_levels(column)
        counts = statistics.spellings[name]
        return ColumnBins(column=with_categories(column, counts, min_rows=min_category_rows, limit=max_categories))

    return tuple(parallel.each(choose, features))


def bin_numbers(
    column: Column,
    values: Array,
    counts: Array,
    max_bins: int | None,
    by_hand: Sequence[float] = (),
    *,
    is_computed: bool = False,
) -> ColumnBins:
    """A number column's bins, from `values` in any order, each of which stands for `counts` rows."""
    is_ordinary = np.isfinite(values) & ~np.isin(values, column.special)
    distinct, totals = _distinct_values(values[is_ordinary], counts[is_ordinary])
    ranges_in_a_byte = _CODES_IN_A_BYTE - FIRST_SPECIAL_CODE
    if max_bins and max_bins <= ranges_in_a_byte:
        # Special codes and cuts by hand must not push the codes beyond one byte.
        max_bins = max(2, min(max_bins, ranges_in_a_byte - len(column.special) - len(by_hand)))
    edges, roundness = round_edges(distinct, totals, max_bins, is_computed=is_computed)

    # Cuts by hand come first, so that they are the ones kept where an edge is in both lists.
    edges = np.concatenate([by_hand, edges])
    roundness = np.concatenate([np.full(len(by_hand), BY_HAND, np.int16), roundness])
    edges, first = np.unique(edges, return_index=True)
    return ColumnBins(column=column, edges=edges, roundness=roundness[first], is_computed=is_computed)


def _distinct_values(values: Array, counts: Array) -> tuple[Array, Array]:
    """The sorted distinct values, and the sum of the counts of each."""
    # Nearly all counts are 1, so it is quickest to count entries and then add what the others hold beyond that.
    distinct, totals = np.unique(values, return_counts=True)
    repeated = counts > 1
    np.add.at(totals, np.searchsorted(distinct, values[repeated]), counts[repeated] - 1)
    return distinct, totals


def used_columns(bins: Bins, positions: Iterable[int]) -> tuple[Column, ...]:
    """The columns at these positions and those that their sums are made of, in the order of the bins."""
    names = set()
    for position in positions:
        column = bins.binned[position].column
        names.add(column.name)
        names.update(term.column for term in column.terms)
    return tuple(column for name, column in bins.column.items() if name in names)
