"""Conditions in words."""

import json
from collections.abc import Iterable, Mapping

from riskrules.core.text import T, Words, joined, plain_number, visible
from riskrules.model.condition import Condition
from riskrules.model.schema import Column


def rule_words(conditions: tuple[Condition, ...], columns: Mapping[str, Column]) -> Words:
    if not conditions:
        return T("every loan")
    parts = [condition_words(c, columns[c.column], bracketed=len(conditions) > 1) for c in conditions]
    return joined(parts, T(" and "))


def condition_words(condition: Condition, column: Column, *, bracketed: bool = False) -> Words:
    """`bracketed` puts alternatives in brackets, for a condition that stands beside others."""
    if column.is_number:
        alternatives = _number_words(condition, column)
    elif column.is_ordered:
        alternatives = _level_words(condition, column)
    else:
        alternatives = _category_words(condition, column)
    if condition.missing and alternatives:
        alternatives.append(T("missing") if column.is_number or column.is_ordered else T("is missing"))
    elif condition.missing:
        alternatives.append(T("{name} is missing", name=column.title))
    elif not alternatives:
        alternatives.append(T("{name} has no such value", name=column.title))

    text = joined(alternatives, T(" or "))
    return T("({condition})", condition=text) if bracketed and len(alternatives) > 1 else text


def bin_words(condition: Condition, column: Column) -> Words:
    """For a list of all of a column's bins, in which the one for other categories need not name the rest."""
    if condition.rest and not (column.is_number or column.is_ordered):
        return T("any other value")
    return condition_words(condition, column)


def _number_words(condition: Condition, column: Column) -> list[Words]:
    added = condition.codes_added(column)
    removed = condition.codes_removed(column)
    if condition.is_bounded:
        # A word lies in no range, whatever number stands in for it.
        taken = [column.special[position] for position in condition.listed]
        added = [code for code in taken if code in added or code in column.word_of]
        removed = [code for code in removed if code not in column.word_of]

    alternatives: list[Words] = []
    if condition.rest:
        in_range = _range_words(condition, column.title)
        if removed:
            in_range = T("{range} except codes [{codes}]", range=in_range, codes=code_words(column, removed))
        alternatives.append(in_range)
    if added:
        alternatives.append(T("{name} is in codes [{codes}]", name=column.title, codes=code_words(column, added)))
    return alternatives


def code_words(column: Column, codes: Iterable[float]) -> Words:
    """Special codes, with those that are words in quotes."""
    return joined(_quoted(column.word_of[code]) if code in column.word_of else plain_number(code) for code in codes)


def _range_words(condition: Condition, name: str) -> Words:
    if condition.low is not None and condition.high is not None:
        return f"{plain_number(condition.low)} < {name} <= {plain_number(condition.high)}"
    if condition.low is not None:
        return f"{name} > {plain_number(condition.low)}"
    if condition.high is not None:
        return f"{name} <= {plain_number(condition.high)}"
    return T("{name} has a value", name=name)


def _level_words(condition: Condition, column: Column) -> list[Words]:
    """A comparison holds only for the levels of the order. Like a blank, any other is named where it goes."""
    name = column.title
    if not condition.listed:
        return [T("{name} is an unknown level", name=name)] if condition.rest else []
    if condition.rest and len(condition.listed) == len(column.categories):
        return [T("{name} has a value", name=name)]
    unknown: list[Words] = [T("an unknown level")] if condition.rest else []
    first = min(condition.listed)
    last = max(condition.listed)
    has_gaps = len(condition.listed) <= last - first
    if first == last or has_gaps:
        return [*_category_words(Condition(column.name, listed=condition.listed), column), *unknown]

    bounds = condition.ordered_part(column)
    lowest = level_name(column, first)
    highest = level_name(column, last)
    if bounds.low is None and bounds.high is not None:
        return [f"{name} <= {highest}", *unknown]
    if bounds.high is None and bounds.low is not None:
        return [f"{name} >= {lowest}", *unknown]
    return [f"{lowest} <= {name} <= {highest}", *unknown]


def level_name(column: Column, position: int) -> str:
    """In quotes, unless it is one plain word such as D2."""
    label = column.categories[position].label
    return label if column.storage != "text" or label.isalnum() else _quoted(label)


def order_words(column: Column) -> Words:
    """The levels of an ordered category, the lowest first."""
    return " < ".join(level_name(column, position) for position in range(len(column.categories)))


def _quoted(text: str) -> str:
    return visible(json.dumps(text, ensure_ascii=False))


def _category_words(condition: Condition, column: Column) -> list[Words]:
    name = column.title
    labels = [column.categories[position].label for position in condition.named(column)]
    if column.storage == "text":
        labels = list(map(_quoted, labels))
    shown = joined(labels)

    if not labels:
        return [T("{name} has a value", name=name)] if condition.rest else []
    if len(labels) == 1 and condition.rest:
        return [T("{name} is not {value}", name=name, value=shown)]
    if len(labels) == 1:
        return [T("{name} is {value}", name=name, value=shown)]
    if condition.rest:
        return [T("{name} is none of [{values}]", name=name, values=shown)]
    return [T("{name} is one of [{values}]", name=name, values=shown)]
