"""One condition in one of its two forms, before it gets brackets and a mark for blanks."""

from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.text import T, Words, joined

MISSING = T("missing")


@dataclass(frozen=True, kw_only=True)
class Phrase:
    words: Words
    has_or: bool = False  # then it needs brackets beside another condition
    footnotes: Sequence[Words] = ()  # of a short form: what a reader must know to find the same loans


def any_of(alternatives: Sequence[Words], footnotes: Sequence[Words] = ()) -> Phrase:
    """Such as: x > 5 or missing."""
    return Phrase(words=joined(alternatives, T(" or ")), has_or=len(alternatives) > 1, footnotes=footnotes)


def either(names: Sequence[Words]) -> Words:
    """Such as: A, B or C."""
    *first, last = names
    return joined([joined(first), last], T(" or ")) if first else last
