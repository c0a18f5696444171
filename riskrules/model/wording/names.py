"""The user's own names and numbers inside a rule, written so that none can be taken for the rule's own words."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal

from riskrules.core.text import Words, joined, plain_number, visible
from riskrules.model.schema import Column

# The words of the rules themselves. Those of every language count, so that a name is written alike in all.
_KEYWORD = re.compile(
    r"(?i:and|or|not|is|any|other|none|missing|blank|unknown|code)|.*(?:且|或|不是|不属于|缺失|其他|未知).*"
)
_PLAIN_NAME = re.compile(r"\w+")
_PLAIN_TERM = re.compile(r"[\w ]+")
# A column's title may hold spaces, and brackets as in Income (net).
_CONFUSING_TITLE = re.compile(
    r"""
    \b(?:and|or|not|is|has|missing|code|except)\b
    | 且 | 或 | 缺失 | \s(?:是|为|不是|不属于|有值) | 特殊值
    | [<>=†‡"\\]
    | ^[-+\d.%]*$ | ^\s | \s$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_INNERMOST_BRACKETS = re.compile(r"\([^()（）]*\)|（[^()（）]*）")


def quoted(text: str) -> str:
    return visible(json.dumps(text, ensure_ascii=False))


def column_name(column: Column) -> str:
    """Its title, in quotes if that could be read as part of the rule."""
    title = column.label or column.name
    if column.terms:
        return visible(title)  # its terms were quoted one by one
    is_plain = title.isprintable() and not _CONFUSING_TITLE.search(title) and _has_paired_brackets(title)
    return title if is_plain else quoted(title)


def term_name(column: Column) -> str:
    """Its title inside a sum, where a sign or a bracket could be read as arithmetic too."""
    title = column.label or column.name
    return column_name(column) if _PLAIN_TERM.fullmatch(title) else quoted(title)


def _has_paired_brackets(text: str) -> bool:
    while _INNERMOST_BRACKETS.search(text):
        text = _INNERMOST_BRACKETS.sub("", text)
    return not any(bracket in text for bracket in "()（）")


def category_name(column: Column, position: int) -> str:
    """In quotes, unless it is one plain word such as D2 or small_business."""
    label = column.categories[position].label
    is_plain = _PLAIN_NAME.fullmatch(label) and not _KEYWORD.fullmatch(label)
    return label if is_plain or column.storage != "text" else quoted(label)


def category_names(column: Column, positions: Iterable[int]) -> list[Words]:
    return [category_name(column, position) for position in sorted(positions)]


def order_words(column: Column) -> Words:
    """The levels of an ordered category, the lowest first."""
    return " < ".join(category_name(column, position) for position in range(len(column.categories)))


def code_names(column: Column, codes: Iterable[float]) -> list[Words]:
    """Special codes, with those that are words in quotes."""
    return [quoted(column.word_of[code]) if code in column.word_of else _code_number(code) for code in codes]


def _code_number(code: float) -> str:
    # A long blank code is an int, whose last digits a float would change.
    return str(code) if isinstance(code, int) else plain_number(code)


def code_words(column: Column, codes: Iterable[float]) -> Words:
    return joined(code_names(column, codes))


def cut_name(column: Column, cut: float) -> str:
    """As a percentage where the training file wrote percentages."""
    text = plain_number(cut)
    if column.unit != "%":
        return text
    # Moving the point in the text gives exactly 7, which multiplying 0.07 by 100 does not.
    percent = Decimal(text).scaleb(2).normalize()
    return format(percent, "e" if "e" in text else "f") + "%"
