"""Conditions on a number column: its range, its codes and its blanks."""

from collections.abc import Sequence
from dataclasses import replace

from riskrules.core.text import T, Words, joined, plain_number
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.wording.names import code_names, code_words, column_name, cut_name
from riskrules.model.wording.phrase import MISSING, Phrase, any_of, either

# A policy rule in the same table is the user's own text, where = means just that.
_COUNT_FOOTNOTE = T("In a fitted rule, = marks a count: a fraction is rounded up, and a negative number is read as 0.")


def whole_number_phrase(condition: Condition, column: Column, terms: Sequence[Column]) -> Phrase:
    """It names each code that is read as a blank, wherever the range alone would mislead."""
    added = added_codes(condition, column)
    removed = removed_codes(condition, column)
    if condition.missing:
        added += [code for code in column.unseen_codes if not _lies_in_range(code, condition, column)]
    else:
        removed += [code for code in sorted(column.blank_codes) if _lies_in_range(code, condition, column)]

    in_range = _without_codes(_range_words(condition, column), column, removed)
    if not condition.missing and (blank_sums := _term_codes(terms, with_missing_codes=True)):
        in_range = T("{range} (except where {cases})", range=in_range, cases=joined(blank_sums, T(" or ")))
    phrase = _phrase(condition, column, in_range=in_range, added=added, says_missing=condition.missing)
    if condition.missing and (blank_sums := _term_codes(terms, with_missing_codes=False)):
        return any_of([phrase.words, *blank_sums])
    return phrase


def short_number_phrase(condition: Condition, column: Column, terms: Sequence[Column], *, says_missing: bool) -> Phrase:
    """It leaves the codes that are read as a blank to footnotes, and says a count as one number."""
    footnotes = _blank_code_footnotes(condition, column)
    for term in terms:
        footnotes += _blank_code_footnotes(Condition(term.name, missing=True), term)
        if term.special:
            codes = code_words(term, term.special)
            footnotes.append(
                T("In a sum, these codes of {name} are blanks: {codes}.", name=column_name(term), codes=codes)
            )
        if term.unit == "%":
            footnotes.append(T("In a sum, {name} is a fraction: 50% counts as 0.5.", name=column_name(term)))

    added = added_codes(condition, column)
    removed = removed_codes(condition, column)
    count = single_count(condition, column)
    if count is None or removed:
        in_range = _without_codes(_range_words(condition, column), column, removed)
    else:
        in_range = f"{column_name(column)} = {plain_number(count)}"
        # Nobody would look for the code -9 under "= 0".
        added = [column.special[position] for position in condition.listed]
        footnotes.append(_COUNT_FOOTNOTE)
    phrase = _phrase(condition, column, in_range=in_range, added=added, says_missing=says_missing)
    return replace(phrase, footnotes=footnotes)


def single_count(condition: Condition, column: Column) -> float | None:
    """The one count in the range, if the range is just the numbers that round up to it or, for 0, lie below."""
    high = condition.high
    if not column.is_count or high is None or high % 1:
        return None
    if condition.low is None:
        return high if high == 0 else None
    return high if condition.low >= 0 and high - condition.low == 1 else None


def added_codes(condition: Condition, column: Column) -> list[float]:
    """The special codes that the condition takes, although a reader would not find them in its range."""
    taken = [column.special[position] for position in condition.listed]
    if column.unit == "%":
        return taken  # nobody would take the code 98 for 9800%
    return [code for code in taken if not _lies_in_range(code, condition, column)]


def removed_codes(condition: Condition, column: Column) -> list[float]:
    """The special codes that the condition leaves, although a reader would find them in its range."""
    left = [code for position, code in enumerate(column.special) if position not in condition.listed]
    return [code for code in left if _lies_in_range(code, condition, column)]


def _lies_in_range(code: float, condition: Condition, column: Column) -> bool:
    """A word is a value, but it meets no comparison, whatever number stands in for it."""
    return condition.spans(code) and not (condition.is_bounded and code in column.word_of)


def _range_words(condition: Condition, column: Column) -> Words:
    name = column_name(column)
    if condition.low is not None and condition.high is not None:
        return f"{cut_name(column, condition.low)} < {name} <= {cut_name(column, condition.high)}"
    if condition.low is not None:
        return f"{name} > {cut_name(column, condition.low)}"
    if condition.high is not None:
        return f"{name} <= {cut_name(column, condition.high)}"
    return T("{name} has a value", name=name)


def _without_codes(in_range: Words, column: Column, codes: Sequence[float]) -> Words:
    if len(codes) > 1:
        return T("{range} (except codes {codes})", range=in_range, codes=code_words(column, codes))
    if codes:
        return T("{range} (except code {code})", range=in_range, code=code_words(column, codes))
    return in_range


def _is_code(column: Column, codes: Sequence[float]) -> Words:
    return T("{name} is code {codes}", name=column_name(column), codes=either(code_names(column, codes)))


def _phrase(
    condition: Condition, column: Column, *, in_range: Words, added: Sequence[float], says_missing: bool
) -> Phrase:
    """The range, then the codes, then the blanks. Only the first of them names the column."""
    alternatives: list[Words] = [in_range] if condition.rest else []
    if added and alternatives:
        # Each is called a code, or the 0 in "x > 3 or code -9 or 0" might be taken for a cut.
        alternatives += [T("code {codes}", codes=name) for name in code_names(column, added)]
    elif added:
        alternatives.append(_is_code(column, added))
    if says_missing:
        alternatives.append(MISSING if alternatives else T("{name} is missing", name=column_name(column)))
    phrase = any_of(alternatives)
    return replace(phrase, has_or=phrase.has_or or len(added) > 1)


def _term_codes(terms: Sequence[Column], *, with_missing_codes: bool) -> list[Words]:
    """The codes that make a sum blank. Beside the word missing, those of data.missing go without saying."""
    cases = []
    for term in terms:
        codes = [*term.special, *(sorted(term.blank_codes) if with_missing_codes else term.unseen_codes)]
        if codes:
            cases.append(_is_code(term, codes))
    return cases


def _blank_code_footnotes(condition: Condition, column: Column) -> list[Words]:
    """Those of data.missing hold for every column, so all columns share their footnote."""
    matter = [code for code in column.blank_codes if condition.missing or _lies_in_range(code, condition, column)]
    footnotes: list[Words] = []
    if any(code not in column.unseen_codes for code in matter):
        codes = code_words(column, sorted(code for code in column.blank_codes if code not in column.unseen_codes))
        footnotes.append(T("In the data, these codes are blanks: {codes}.", codes=codes))
    if any(code in column.unseen_codes for code in matter):
        footnotes.append(
            T(
                "In {name}, these codes are blanks, since training did not have them: {codes}.",
                name=column_name(column),
                codes=code_words(column, column.unseen_codes),
            )
        )
    return footnotes
