"""The one condition type. The model, the printed rule and every export are rendered from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.model.schema import BLANK, OTHER, Column, Values


@dataclass(frozen=True)
class Condition:
    """A set of values of one column, in three parts that never overlap.

    `missing` takes the blanks. `listed` takes special codes or categories, by their position in the
    column. `rest` takes every other category, or every other number in the range low < x <= high.
    """

    column: str
    listed: tuple[int, ...] = ()
    missing: bool = False
    rest: bool = False
    low: float | None = None
    high: float | None = None

    def __and__(self, other: "Condition") -> "Condition":
        low = _tighter(self.low, other.low, max)
        high = _tighter(self.high, other.high, min)
        ranges_meet = low is None or high is None or low < high
        rest = self.rest and other.rest and ranges_meet
        return Condition(
            column=self.column,
            listed=tuple(position for position in self.listed if position in other.listed),
            missing=self.missing and other.missing,
            rest=rest,
            low=low if rest else None,
            high=high if rest else None,
        )

    @property
    def is_empty(self) -> bool:
        return not (self.listed or self.missing or self.rest)

    @property
    def is_bounded(self) -> bool:
        return self.low is not None or self.high is not None

    def spans(self, number: float) -> bool:
        return self.rest and (self.low is None or number > self.low) and (self.high is None or number <= self.high)

    def codes_added(self, column: Column) -> list[float]:
        """Special codes that belong here although the range would miss them."""
        return [code for i, code in enumerate(column.special) if i in self.listed and not self.spans(code)]

    def codes_removed(self, column: Column) -> list[float]:
        """Special codes that belong elsewhere although the range would take them."""
        return [code for i, code in enumerate(column.special) if i not in self.listed and self.spans(code)]

    def named(self, column: Column) -> list[int]:
        """The categories to name: those taken or, when `rest` takes all others, those left out."""
        return [i for i in range(len(column.categories)) if (i in self.listed) != self.rest]

    def ordered_part(self, column: Column) -> "Condition":
        """Only its ordinary numbers; or its levels, as the range of positions from the first to the last."""
        if not column.is_ordered:
            return Condition(self.column, rest=self.rest and column.is_number, low=self.low, high=self.high)
        if not self.listed:
            return Condition(self.column)
        first = min(self.listed)
        last = max(self.listed)
        low = first - 1 if first > 0 else None
        high = last if last < len(column.categories) - 1 else None
        return Condition(self.column, rest=True, low=low, high=high)

    def mask(self, column: Column, values: Array) -> Array:
        """Which of a column's encoded values the condition takes."""
        if not column.is_number:
            taken = np.zeros(len(column.categories) + 2, bool)
            taken[list(self.listed)] = True
            taken[OTHER] = self.rest
            taken[BLANK] = self.missing
            return taken.take(values)
        mask = self._range_mask(values)
        if not column.special:
            return mask
        for code in self.codes_added(column):
            mask |= values == code
        for code in self.codes_removed(column):
            mask &= values != code
        return mask

    def _range_mask(self, values: Array) -> Array:
        if not self.is_bounded:
            if self.rest == self.missing:
                return np.full(len(values), self.rest)
            return np.isnan(values) if self.missing else ~np.isnan(values)
        # NaN fails every comparison, so "not outside" takes the blanks, and "inside" leaves them, at no cost.
        if self.low is None:
            return ~(values > self.high) if self.missing else values <= self.high
        if self.high is None:
            return ~(values <= self.low) if self.missing else values > self.low
        if self.missing:
            return ~((values <= self.low) | (values > self.high))
        return (values > self.low) & (values <= self.high)


def _tighter(first: float | None, second: float | None, choose: Callable[[float, float], float]) -> float | None:
    if first is None or second is None:
        return second if first is None else first
    return choose(first, second)


def merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """One condition per column, in order of first use."""
    by_column: dict[str, Condition] = {}
    for condition in conditions:
        by_column[condition.column] = by_column.get(condition.column, condition) & condition
    return tuple(by_column.values())


def all_hold(conditions: Iterable[Condition], columns: Mapping[str, Column], values: Values, rows: int) -> Array:
    """A mask of the loans that meet every condition."""
    masks = [own.mask(columns[own.column], values[own.column]) for own in conditions]
    holds = masks.pop() if masks else np.ones(rows, bool)
    for mask in masks:
        holds &= mask
    return holds


def bin_index(bins: Sequence[Condition], column: Column, values: Array) -> Array:
    """The position of the one bin that takes each value."""
    return sole_position((condition.mask(column, values) for condition in bins[1:]), rows=len(values))


def sole_position(later_masks: Iterable[Array], rows: int) -> Array:
    """Which of several masks holds, where exactly one does. The first need not be given, as it takes the rest."""
    index = np.zeros(rows, np.uint32)
    for position, mask in enumerate(later_masks, 1):
        # Adding is several times faster than assigning through the mask.
        index += mask * np.uint32(position)
    return index


def check_partition(conditions: tuple[Condition, ...], column: Column) -> None:
    """Raise unless each value of the column meets exactly one of the conditions."""
    listed = sorted(position for condition in conditions for position in condition.listed)
    ranged = [condition for condition in conditions if condition.rest]
    ranges = sorted((-np.inf if c.low is None else c.low, np.inf if c.high is None else c.high) for c in ranged)
    lows = [low for low, _ in ranges]
    highs = [high for _, high in ranges]

    is_one_column = all(condition.column == column.name for condition in conditions)
    lists_each_once = listed == list(range(len(column.special or column.categories)))
    takes_blanks_once = sum(condition.missing for condition in conditions) == 1
    ranges_adjoin = [-np.inf, *highs] == [*lows, np.inf]
    if not (is_one_column and lists_each_once and takes_blanks_once and ranges_adjoin):
        raise ValueError(f"the conditions on {column.name} overlap or leave a gap")
