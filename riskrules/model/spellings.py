"""Which known value a cell means, where it is not spelt as in training."""

import re
from collections.abc import Callable, Mapping, Sequence

from riskrules.core.text import number_spelling, spelling_key

TRUTH_WORDS = dict.fromkeys(("true", "t", "yes", "y", "1", "是", "wahr", "vrai"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "否", "falsch", "faux"), False
)


def code_key(text: str) -> str:
    """What Bad and BAD share, and 1, 01 and 1.0. Other fractions keep their digits, since 1.10 may not be 1.1."""
    key = spelling_key(text)
    whole = re.fullmatch(r"([+-]?[0-9]{1,40})(?:[.,]0{1,2})?", key)
    return str(int(whole[1])) if whole else key


def value_key(text: str) -> str:
    """What the spellings of one value share, where 1.10 is 1.1."""
    key = code_key(text)
    return (number_spelling(key) or key) if key[-1:].isdigit() else key


def truth_of(text: str) -> bool | None:
    return TRUTH_WORDS.get(code_key(text))


def match_spellings(
    spellings: Sequence[str], known: Mapping[str, int], number_key: Callable[[str], object] | None = None
) -> list[int | None]:
    """The meaning that `known` gives each spelling, or None. A spelling that could mean two things means neither.

    Tried in turn: the exact text; any case; the same whole number; the same `number_key`, for known values that are
    numbers; and, if all that is known is yes or no, any word for those.
    """
    found = [known.get(spelling) for spelling in spellings]
    keys: list[Callable[[str], object]] = [spelling_key, code_key]
    if number_key:
        keys.append(number_key)
    if None in found and _is_yes_or_no(known):
        keys.append(truth_of)
    for key in keys:
        if None not in found:
            break
        meanings = _meanings_by(key, known)
        found = [meanings.get(key(text)) if m is None else m for text, m in zip(spellings, found, strict=True)]
    return found


def _is_yes_or_no(known: Mapping[str, int]) -> bool:
    """One word alone could be an initial, as N for north, unless it is true or false."""
    words = {code_key(spelling) for spelling, meaning in known.items() if meaning >= 0}
    return {TRUTH_WORDS.get(word) for word in words} == {True, False} or words <= {"true", "false"}


def _meanings_by(key: Callable[[str], object], known: Mapping[str, int]) -> dict[object, int]:
    options: dict[object, set[int]] = {}
    for spelling, meaning in known.items():
        options.setdefault(key(spelling), set()).add(meaning)
    return {found: min(meanings) for found, meanings in options.items() if len(meanings) == 1 and found is not None}
