"""Rules and conditions in two forms. The whole form stands alone; the short one needs its table's footnotes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from riskrules.core.text import Marked, T, Words, joined
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.wording.categories import (
    blank_word_footnotes,
    level_phrase,
    other_bin_phrase,
    short_category_phrase,
    whole_category_phrase,
)
from riskrules.model.wording.names import column_name
from riskrules.model.wording.numbers import short_number_phrase, whole_number_phrase
from riskrules.model.wording.phrase import Phrase

_BLANK_FOOTNOTE = T("† also takes a blank, which training did not have.")
_CONDITIONS_KEPT = 20_000  # the rules of a tree share most of theirs, and several tables show each


def rule_words(conditions: tuple[Condition, ...], columns: Mapping[str, Column]) -> Words:
    if not conditions:
        return T("every loan")
    parts = []
    for condition in conditions:
        column = columns[condition.column]
        terms = [columns[term.column] for term in column.terms]
        parts.append(condition_words(condition, column, terms=terms, bracketed=len(conditions) > 1))
    return joined(parts, T(" and "))


def condition_words(
    condition: Condition, column: Column, *, terms: Sequence[Column] = (), bracketed: bool = False
) -> Words:
    """`terms` are the inputs of an oblique sum. `bracketed` is for a condition that stands beside others."""
    return _condition_words(condition, column, tuple(terms), bracketed)


@lru_cache(maxsize=_CONDITIONS_KEPT)
def _condition_words(condition: Condition, column: Column, terms: tuple[Column, ...], bracketed: bool) -> Words:
    if condition.is_empty:
        return T("{name} has no such value", name=column_name(column))
    has_mark = _marks_blanks(condition, column)
    says_missing = condition.missing and not has_mark
    if column.is_number:
        whole = whole_number_phrase(condition, column, terms)
        short = short_number_phrase(condition, column, terms, says_missing=says_missing)
    elif column.is_ordered:
        whole = level_phrase(condition, column, says_missing=condition.missing)
        short = level_phrase(condition, column, says_missing=says_missing)
    else:
        whole = whole_category_phrase(condition, column, says_missing=condition.missing)
        short = short_category_phrase(condition, column, says_missing=says_missing)
    if not column.is_number:
        short = replace(short, footnotes=[*short.footnotes, *blank_word_footnotes(condition, column)])
    return _in_both_forms(whole=whole, short=short, has_mark=has_mark, bracketed=bracketed)


def bin_words(condition: Condition, column: Column) -> Words:
    """For a list of all of a column's bins, in which the one for other categories need not name the rest."""
    if column.is_number or column.is_ordered or not condition.rest:
        return condition_words(condition, column)
    has_mark = _marks_blanks(condition, column)
    whole = other_bin_phrase(condition, column, says_missing=condition.missing)
    short = other_bin_phrase(condition, column, says_missing=condition.missing and not has_mark)
    return _in_both_forms(whole=whole, short=short, has_mark=has_mark, bracketed=False)


def _marks_blanks(condition: Condition, column: Column) -> bool:
    """Whether a mark stands for the blanks. It cannot stand alone, and would contradict "has a value"."""
    if not (condition.missing and column.never_blank):
        return False
    if not condition.rest:
        return bool(condition.listed)
    return condition.is_bounded if column.is_number else len(condition.listed) < len(column.categories)


def _in_both_forms(*, whole: Phrase, short: Phrase, has_mark: bool, bracketed: bool) -> Words:
    whole_words = _closed(whole, bracketed=bracketed)
    words = _closed(short, bracketed=bracketed)
    footnotes = list(short.footnotes)
    if has_mark:
        words = T("{condition}†", condition=words)
        footnotes.insert(0, _BLANK_FOOTNOTE)
    if not footnotes:
        return whole_words
    # A `Marked` holds one footnote, so several lie one inside the other.
    for footnote in reversed(footnotes):
        words = Marked(whole=whole_words, short=words, footnote=footnote)
    return words


def _closed(phrase: Phrase, *, bracketed: bool) -> Words:
    return T("({condition})", condition=phrase.words) if bracketed and phrase.has_or else phrase.words
