"""Conditions on a category column, with or without an order."""

import re
from collections.abc import Sequence

from riskrules.core.text import T, Words, joined
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.wording.names import category_name, category_names, column_name, order_words, quoted
from riskrules.model.wording.phrase import MISSING, Phrase, any_of, either

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_UNKNOWN_LEVEL = T("an unknown level")


def whole_category_phrase(condition: Condition, column: Column, *, says_missing: bool) -> Phrase:
    """Where it takes new categories, it names those that it leaves, since only that needs no list beside it."""
    if not condition.rest:
        return _is_one_of(column, _taken_names(condition, column, says_missing=says_missing))

    name = column_name(column)
    left_out = category_names(column, condition.named(column))
    if not left_out:
        return _has_value(column, says_missing=says_missing)
    if len(left_out) == 1:
        denial = T("is not {value}", value=left_out[0])
    else:
        denial = T("is none of [{values}]", values=joined(left_out))
    if says_missing:
        # The blanks come first, or the denial might be read as covering them.
        return any_of([T("{name} is missing", name=name), denial])
    return Phrase(words=T("{name} {denial}", name=name, denial=denial))


def short_category_phrase(condition: Condition, column: Column, *, says_missing: bool) -> Phrase:
    """It names the categories that it takes or those that it leaves, whichever are fewer."""
    if not condition.rest or len(condition.listed) >= len(condition.named(column)):
        return whole_category_phrase(condition, column, says_missing=says_missing)
    footnote = T(
        "‡ any other {name} is a value that was rare or absent in training: none of [{values}].",
        name=column_name(column),
        values=joined(category_names(column, range(len(column.categories)))),
    )
    names = _taken_names(condition, column, says_missing=says_missing)
    return _is_one_of(column, [*names, T("any other‡")], footnotes=[footnote])


def other_bin_phrase(condition: Condition, column: Column, *, says_missing: bool) -> Phrase:
    """For the bin of new categories, in a list whose other bins name all that it leaves."""
    other = T("any other value")
    names = _taken_names(condition, column, says_missing=says_missing)
    return _is_one_of(column, [*names, other]) if names else Phrase(words=other)


def level_phrase(condition: Condition, column: Column, *, says_missing: bool) -> Phrase:
    """A comparison holds only for the levels of the order. Like a blank, any other is named where it goes."""
    if condition.rest and len(condition.listed) == len(column.categories):
        return _has_value(column, says_missing=says_missing)
    order = T("The order of {name} is {levels}.", name=column_name(column), levels=order_words(column))
    unordered: list[Words] = []
    if condition.rest:
        unordered.append(_UNKNOWN_LEVEL)
    if says_missing:
        unordered.append(MISSING)

    if comparison := _level_comparison(condition, column):
        return any_of([comparison, *unordered], footnotes=[order])
    names = category_names(column, condition.listed)
    return _is_one_of(column, [*names, *unordered], footnotes=[order] if condition.rest else [])


def _level_comparison(condition: Condition, column: Column) -> str | None:
    """None unless the condition takes several levels, without a gap, and the comparison cannot be misread."""
    if len(condition.listed) < 2 or _has_misleading_order(column):
        return None
    first = min(condition.listed)
    last = max(condition.listed)
    if len(condition.listed) <= last - first:
        return None

    name = column_name(column)
    bounds = condition.ordered_part(column)
    lowest = category_name(column, first)
    highest = category_name(column, last)
    if bounds.low is None and bounds.high is not None:
        return f"{name} <= {highest}"
    if bounds.high is None and bounds.low is not None:
        return f"{name} >= {lowest}"
    return f"{lowest} <= {name} <= {highest}"


def _has_misleading_order(column: Column) -> bool:
    """Whether levels are numbers that do not rise: in the order 3, 2, 1, "x >= 2" would select 1."""
    numbers = [float(own.label) for own in column.categories if _NUMBER.fullmatch(own.label)]
    return numbers != sorted(numbers)


def blank_word_footnotes(condition: Condition, column: Column) -> list[Words]:
    """Where a reader might take a word of data.missing for a category that the condition takes, or leaves."""
    words = [word if _NUMBER.fullmatch(word) else quoted(word) for word in column.blanks if word]
    if not words or condition.rest == condition.missing:
        return []
    return [T("In the data, these codes are blanks: {codes}.", codes=joined(words))]


def _taken_names(condition: Condition, column: Column, *, says_missing: bool) -> list[Words]:
    names = category_names(column, condition.listed)
    return [*names, MISSING] if says_missing else names


def _is_one_of(column: Column, names: Sequence[Words], footnotes: Sequence[Words] = ()) -> Phrase:
    name = column_name(column)
    if list(names) == [MISSING]:
        return Phrase(words=T("{name} is missing", name=name))
    words = T("{name} is {value}", name=name, value=either(names))
    return Phrase(words=words, has_or=len(names) > 1, footnotes=footnotes)


def _has_value(column: Column, *, says_missing: bool) -> Phrase:
    has_value = T("{name} has a value", name=column_name(column))
    return any_of([has_value, MISSING] if says_missing else [has_value])
