"""The one condition type. The model, the printed rule and every export are rendered from it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from riskrules.core.text import T, Words, joined, plain_number, visible
from riskrules.core.types import Array
from riskrules.model.schema import Column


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
        low = max((b for b in (self.low, other.low) if b is not None), default=None)
        high = min((b for b in (self.high, other.high) if b is not None), default=None)
        rest = self.rest and other.rest and (low is None or high is None or low < high)
        listed = tuple(i for i in self.listed if i in other.listed)
        bounds = (low, high) if rest else (None, None)
        return Condition(self.column, listed, self.missing and other.missing, rest, *bounds)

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

    def mask(self, column: Column, values: Array) -> Array:
        if not column.is_number:
            taken = np.zeros(len(column.categories) + 2, bool)
            taken[list(self.listed)] = True
            taken[-2:] = self.rest, self.missing
            return taken.take(values)
        mask = self._range_mask(values)
        for code in self.codes_added(column):
            mask |= values == code
        for code in self.codes_removed(column):
            mask &= values != code
        return mask

    def _range_mask(self, values: Array) -> Array:
        if not self.is_bounded:
            return np.full(len(values), self.rest) if self.rest == self.missing else np.isnan(values) ^ self.rest
        # NaN fails every comparison, so the complement of the outside takes the blanks for free.
        if self.missing:
            if self.low is None or self.high is None:
                return ~(values > self.high if self.low is None else values <= self.low)
            return ~((values <= self.low) | (values > self.high))
        if self.low is None or self.high is None:
            return values <= self.high if self.low is None else values > self.low
        return (values > self.low) & (values <= self.high)

    def alternatives(self, column: Column, name: str) -> list[Words]:
        """The parts of the condition in words; a value that meets one of them is taken."""
        parts = self._number_words(column, name) if column.is_number else self._category_words(column, name)
        if self.missing:
            short = T("missing") if column.is_number else T("is missing")
            parts.append(short if parts else T("{name} is missing", name=name))
        return parts or [T("{name} has no such value", name=name)]

    def _number_words(self, column: Column, name: str) -> list[Words]:
        low, high = (None if bound is None else plain_number(bound) for bound in (self.low, self.high))
        parts: list[Words] = []
        if low and high:
            parts.append(f"{low} < {name} <= {high}")
        elif low or high:
            parts.append(f"{name} > {low}" if low else f"{name} <= {high}")
        elif self.rest:
            parts.append(T("{name} has a value", name=name))
        if removed := self.codes_removed(column):
            parts[0] = T("{range} except codes [{codes}]", range=parts[0], codes=joined(map(plain_number, removed)))
        if added := self.codes_added(column):
            parts.append(T("{name} is in codes [{codes}]", name=name, codes=joined(map(plain_number, added))))
        return parts

    def _category_words(self, column: Column, name: str) -> list[Words]:
        labels = [column.categories[i].label for i in self.named(column)]
        shown = joined(visible(json.dumps(x, ensure_ascii=False)) if column.storage == "text" else x for x in labels)
        if not labels:
            return [T("{name} has a value", name=name)] if self.rest else []
        if len(labels) == 1:
            return [
                T("{name} is not {value}", name=name, value=shown)
                if self.rest
                else T("{name} is {value}", name=name, value=shown)
            ]
        if self.rest:
            return [T("{name} is none of [{values}]", name=name, values=shown)]
        return [T("{name} is one of [{values}]", name=name, values=shown)]

    def words(self, column: Column, bracketed: bool = False) -> Words:
        parts = self.alternatives(column, column.title)
        text = joined(parts, T(" or "))
        return T("({condition})", condition=text) if bracketed and len(parts) > 1 else text


def merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """One condition per column, in order of first use."""
    by_column: dict[str, Condition] = {}
    for condition in conditions:
        by_column[condition.column] = by_column.get(condition.column, condition) & condition
    return tuple(by_column.values())


def rule_words(conditions: tuple[Condition, ...], columns: Mapping[str, Column]) -> Words:
    if not conditions:
        return T("every loan")
    return joined((c.words(columns[c.column], len(conditions) > 1) for c in conditions), T(" and "))


def bin_index(bins: Iterable[Condition], column: Column, values: Array) -> Array:
    """The position of the one bin that takes each value."""
    index = np.zeros(len(values), np.int32)
    for position, condition in enumerate(bins):
        if position:
            index += condition.mask(column, values) * np.int32(position)
    return index


def check_partition(conditions: tuple[Condition, ...], column: Column) -> None:
    """Raise unless each value of the column meets exactly one of the conditions."""
    listed = sorted(i for condition in conditions for i in condition.listed)
    ranges = sorted(
        (-np.inf if c.low is None else c.low, np.inf if c.high is None else c.high) for c in conditions if c.rest
    )
    if (
        any(condition.column != column.name for condition in conditions)
        or listed != list(range(len(column.special or column.categories)))
        or sum(condition.missing for condition in conditions) != 1
        or [-np.inf, *(high for _, high in ranges)] != [*(low for low, _ in ranges), np.inf]
    ):
        raise ValueError(f"the conditions on {column.name} overlap or leave a gap")
