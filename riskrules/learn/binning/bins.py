"""Each column's bins, and the way back from a set of bin codes to a condition.

A number column's codes are: 0 for a blank, one per special code, then its ranges in order.
A category column's codes are: 0 for a blank, 1 for any other, then its categories.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskrules.core import parallel
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.learn.binning.column_statistics import ColumnStatistics
from riskrules.learn.binning.cuts import BANNED, round_edges
from riskrules.model.condition import Condition
from riskrules.model.schema import BLANK, Category, Column
from riskrules.model.spellings import match_spellings

OTHER_CODE = 1
BY_HAND = 999  # the roundness of an edge that the config names


@dataclass(frozen=True)
class Binned:
    column: Column
    edges: Array
    roundness: Array

    @property
    def listed(self) -> int:
        """How many codes have no order."""
        return 1 + len(self.column.special) if self.column.is_number else 2 + len(self.column.categories)

    @property
    def width(self) -> int:
        return self.listed + (len(self.edges) + 1) * self.column.is_number

    def condition(self, taken: Array) -> Condition:
        """The values that have one of these codes. The ranges among them must be adjacent."""
        name, missing = self.column.name, bool(taken[0])
        if not self.column.is_number:
            return Condition(name, tuple(np.flatnonzero(taken[2 : self.width]).tolist()), missing, bool(taken[1]))
        special = tuple(np.flatnonzero(taken[1 : self.listed]).tolist())
        ranges = np.flatnonzero(taken[self.listed : self.width])
        if not len(ranges):
            return Condition(name, special, missing)
        low = float(self.edges[ranges[0] - 1]) if ranges[0] else None
        high = float(self.edges[ranges[-1]]) if ranges[-1] < len(self.edges) else None
        return Condition(name, special, missing, True, low, high)

    def code_up_to(self, cut: float) -> int:
        """The code of the range that ends at this edge."""
        return self.listed + int(np.searchsorted(self.edges, cut))

    def code_of(self, word: str) -> int | None:
        keys = [spelling_key(category.label) for category in self.column.categories]
        return 2 + keys.index(spelling_key(word)) if spelling_key(word) in keys else None

    def coarse_edges(self, rows: Array, parts: int) -> list[int]:
        """Positions of round edges that cut the ranges, which hold `rows`, into about equal parts."""
        below = np.cumsum(rows)[:-1]
        usable = np.flatnonzero((self.roundness != BANNED) & (below > 0) & (below < rows.sum()))
        nearest = np.rint(below[usable] / max(rows.sum(), 1) * parts)
        return [int(near[self.roundness[near].argmax()]) for near in (usable[nearest == k] for k in np.unique(nearest))]


class Layout(NamedTuple):
    """The bins as arrays, for kernels."""

    widths: Array
    listed: Array
    roundness: Array  # [column, code]: of the edge above that range
    monotone: Array


@dataclass(frozen=True)
class Bins:
    binned: tuple[Binned, ...]
    monotone: Mapping[str, int]

    @cached_property
    def position(self) -> dict[str, int]:
        return {item.column.name: j for j, item in enumerate(self.binned)}

    @cached_property
    def ranks(self) -> tuple[int, ...]:
        """An order of the columns by their bins, so that moving or renaming a column does not redraw the folds."""
        marks = [
            (b.edges.tolist(), [spelling_key(c.label) for c in b.column.categories], spelling_key(b.column.name))
            for b in self.binned
        ]
        return tuple(np.argsort(sorted(range(len(marks)), key=marks.__getitem__)).tolist())

    @cached_property
    def layout(self) -> Layout:
        widths = np.array([item.width for item in self.binned])
        roundness = np.full((len(widths), widths.max()), BANNED, np.int16)
        for j, item in enumerate(self.binned):
            roundness[j, item.listed : item.listed + len(item.edges)] = item.roundness
        monotone = np.array([self.monotone.get(item.column.name, 0) for item in self.binned])
        return Layout(widths, np.array([item.listed for item in self.binned]), roundness, monotone)

    @property
    def dtype(self) -> type:
        return np.uint8 if max(item.width for item in self.binned) <= 256 else np.uint32


def bin_numbers(
    column: Column, values: Array, counts: Array, max_bins: int | None, by_hand: Sequence[float] = ()
) -> Binned:
    usable = np.isfinite(values) & ~np.isin(values, column.special)
    values, counts = values[usable], counts[usable]
    distinct, totals = np.unique(values, return_counts=True)
    repeated = counts > 1
    np.add.at(totals, np.searchsorted(distinct, values[repeated]), counts[repeated] - 1)
    if max_bins and max_bins <= 255:
        # Keeps the codes within one byte.
        max_bins = max(2, min(max_bins, 255 - len(column.special) - len(by_hand)))
    edges, roundness = round_edges(distinct, totals, max_bins)
    edges, first = np.unique(np.concatenate([by_hand, edges]), return_index=True)
    return Binned(column, edges, np.concatenate([np.full(len(by_hand), BY_HAND, np.int16), roundness])[first])


def _bin_categories(column: Column, counts: Mapping[str, int], rare: int, limit: int | None) -> Binned:
    groups: dict[str, list[str]] = {}
    for spelling in counts:
        groups.setdefault(spelling_key(spelling), []).append(spelling)
    seen_blanks = [spelling for word in column.blanks for spelling in groups.pop(spelling_key(word), ())]
    blanks = {*column.blanks, *seen_blanks}
    sizes = {key: size for key, group in groups.items() if (size := sum(counts[s] for s in group)) >= rare}
    frequent = sorted(sizes, key=lambda key: (-sizes[key], key))[:limit]
    in_order = sorted(frequent, key=lambda key: (float(key) if column.storage in ("integer", "float") else 0, key))
    labels = {key: min(groups[key], key=lambda s: (-counts[s], s)).strip() for key in in_order}
    # The label is a spelling too, or a printed rule would miss the very word that it shows.
    members = [{labels[key], *groups.pop(key)} for key in in_order]
    # Scoring reads a rare 'yes' as a known 'Y', so the exports must list it there.
    known = dict.fromkeys(blanks, BLANK) | {spelling: i for i, own in enumerate(members) for spelling in own}
    rare_spellings = [spelling for group in groups.values() for spelling in group]
    for spelling, meaning in zip(rare_spellings, match_spellings(rare_spellings, known), strict=True):
        if meaning is not None:
            (blanks if meaning == BLANK else members[meaning]).add(spelling)
    categories = tuple(Category(labels[key], tuple(sorted(own))) for key, own in zip(in_order, members, strict=True))
    column = replace(column, categories=categories, blanks=tuple(sorted(blanks)))
    return Binned(column, np.empty(0), np.empty(0, np.int16))


def choose_bins(
    features: Sequence[Column],
    profile: ColumnStatistics,
    max_bins: int | None,
    rare: int,
    by_hand: Mapping[str, Sequence[float]],
) -> tuple[Binned, ...]:
    sample = dict(zip((c.name for c in features if c.is_number), profile.numbers.values, strict=True))

    def choose(column: Column) -> Binned:
        if column.is_number:
            return bin_numbers(
                column, sample[column.name], profile.numbers.counts, max_bins, by_hand.get(column.name, ())
            )
        return _bin_categories(column, profile.levels[column.name], rare, max_bins and max(254, max_bins - 1))

    return tuple(parallel.each(choose, features))


def used_columns(bins: Bins, positions: Iterable[int]) -> tuple[Column, ...]:
    used = [bins.binned[j].column for j in positions]
    names = {column.name for column in used} | {term.column for column in used for term in column.terms}
    return tuple(item.column for item in bins.binned if item.column.name in names)
