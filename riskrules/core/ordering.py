"""The natural order of grades, such as B2 and B10, and of bands, such as '< 1 year' and '10+ years'."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from riskrules.core.text import spelling_key

# A dash is a minus only where no letter or digit comes before it. 1,000 is a thousand, and 1,5 one and a half.
_NUMBER = re.compile(
    r"((?:(?<![\w%.+])(?<![\w%] )-|(?<=to )-|(?<=[至到])-)?"
    r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:[.,][0-9]+)?(?:e[+-][0-9]{2})?|"
    r"(?<![\w.])\.[0-9]+|\binf\b))"
)
_INTERVAL = re.compile(r"[(\[]([^,]+),([^,]+)[)\]]")
_NUMBERED = re.compile(r"([0-9]+|[a-z]) ?(?:[:)_、]|\.(?![0-9])|-(?! ?[0-9])).+")
_TOKEN = re.compile(r"[0-9]+|[a-z]+|[^\W_]|[+-]$")

# Where a band lies beside the number that it names. Longer wordings come first, since they hold shorter ones.
_SIDES = (
    (-1, r"<=|≤|\b(?:up to|at most|no more than|(?:or|and) (?:less|fewer|under|below))\b|不超过|[及或]?以[下内]"),
    (1, r">=|≥|\b(?:at least|no less than|plus|(?:or|and) (?:more|over|above|up))\b|不低于|不少于|[及或]?以上|\+"),
    (-2, r"<|\b(?:less than|fewer than|under|below)\b|不足|不满|未满|不到|少于|小于|低于"),
    (2, r">|\b(?:more than|greater than|over|above)\b|超过|大于|多于|高于"),
)
_MULTIPLES = {r"k\b|千": 1e3, r"万|w\b": 1e4, r"million\b|百万": 1e6, r"亿": 1e8}
_DAYS = {
    r"days?\b|天|日": 1.0,
    r"weeks?\b|周": 7.0,
    r"months?\b|mths?\b|mos?\b|个?月": 365 / 12,
    r"years?\b|yrs?\b|年": 365.0,
}
_FILLING = re.compile(r"\b(?:to|and|from|between)\b|[至到含元\W_]|s\b")


class _Band(NamedTuple):
    place: tuple[float, ...]  # its first number, its side of that number, and any further numbers
    wording: tuple[str, bool]  # the words that are left, and whether it is a time; bands of one scale share them


def natural_order(words: Iterable[str]) -> list[str]:
    """The distinct words, lowest first: bands by their numbers, and others by the alphabet with B2 before B10.

    Any words can be sorted. Whether the order means anything, `has_natural_order` says.
    """
    distinct = sorted(set(words))
    bands = _bands(distinct)
    if bands is not None:
        return sorted(distinct, key=lambda word: bands[word].place)
    return sorted(distinct, key=_alphabetic_place)


def has_natural_order(words: Iterable[str]) -> bool:
    """Whether the words themselves show their order, as low, medium and high or AAA, AA and A do not."""
    keys = sorted(set(map(spelling_key, words)))
    return len(keys) < 2 or _bands(keys) is not None or _are_numbered(keys) or _are_grades(keys)


def _bands(words: Sequence[str]) -> dict[str, _Band] | None:
    """Each word's band, if all are bands on one scale."""
    # Only 1.000 shows that the dot in 1.500 groups thousands. A space or an apostrophe always does.
    marks = " '." if any(re.search(r"[1-9]0*\.000(?![0-9])", word) for word in words) else " '"
    bands = {}
    for word in words:
        band = _band(re.sub(rf"(?<=[0-9])[{marks}](?=[0-9]{{3}}(?![0-9]))", "", spelling_key(word)))
        if band is None:
            return None
        bands[word] = band
    # Zero is the same in every unit.
    wordings = {band.wording for band in bands.values() if (band.place, band.wording) != ((0, 0), ("", False))}
    return bands if len(wordings) <= 1 and _form_a_scale(bands) else None


def _form_a_scale(bands: Mapping[str, _Band]) -> bool:
    """False where the numbers were misread, as shows in bands that run backward, coincide or overlap."""
    places = sorted({spelling_key(word): band.place for word, band in bands.items()}.values())
    if any(len(place) > 2 and place[2] < place[0] for place in places):
        return False
    if any(lower == higher or (len(lower) > 2 and lower[2] > higher[0]) for lower, higher in pairwise(places)):
        return False
    # Beside a 1 and under a 2, 1+ is no band but a notch, which may be the better one or the worse.
    return not any(lower[1:] == (0,) and higher == (lower[0], 1) for lower, higher in pairwise(places[:-1]))


def _band(key: str) -> _Band | None:
    text = _INTERVAL.sub(r"\1~\2", key.replace("−", "-"))
    before, *pieces = _NUMBER.split(text)
    if not pieces:
        return None
    numbers: list[float] = []
    left_over: list[str] = []
    multiple = 1.0
    days = None
    # Read from the end, since in '1-3 years' the first number takes the unit of the second.
    for digits, after in zip(pieces[-2::-2], pieces[::-2], strict=True):
        value = _value(digits)
        own_multiple, after = _unit(after, _MULTIPLES)
        own_days, after = _unit(after, _DAYS)
        days = own_days or days
        # But in '5000-1万' it cannot.
        fits_under_next = not numbers or value * multiple * (days or 1) <= numbers[0]
        multiple = own_multiple or (multiple if fits_under_next else 1.0)
        numbers.insert(0, value * multiple * (days or 1))
        left_over.insert(0, after)

    rest = " ".join([before, *left_over])
    sides = []
    for side, pattern in _SIDES:
        rest, found = re.subn(pattern, " ", rest)
        sides += [side] if found else []
    # A band with two ends starts at the first, as one that is open upward does.
    side = 1 if len(numbers) > 1 else next(iter(sides), 0)
    words = set(_FILLING.sub(" ", rest).split())
    return _Band(place=(numbers[0], side, *numbers[1:]), wording=(" ".join(sorted(words)), days is not None))


def _value(digits: str) -> float:
    has_thousands = re.match(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+(?![0-9])", digits)
    return float(digits.replace(",", "" if has_thousands else "."))


def _unit(text: str, sizes: dict[str, float]) -> tuple[float | None, str]:
    """The size of the unit that the text starts with, and the text without it. In '10+ years' it follows the plus."""
    for pattern, size in sizes.items():
        if found := re.match(rf"([ +]*)(?:{pattern})", text):
            return size, found[1] + text[found.end() :]
    return None, text


def _alphabetic_place(word: str) -> list[tuple[float, str]]:
    tokens = _TOKEN.findall(spelling_key(word))
    return [(float(token), "") if token.isascii() and token.isdigit() else (math.inf, token) for token in tokens]


def _are_numbered(keys: Sequence[str]) -> bool:
    """As '1. low' and '2. high' are, or 'a) none' and 'b) some'."""
    marks = {found[1] for found in map(_NUMBERED.fullmatch, keys) if found}
    return len(marks) == len(keys) and (all(map(str.isdigit, marks)) or _are_in_the_alphabet(marks))


def _are_grades(keys: Sequence[str]) -> bool:
    """Whether they differ only in numbers and single letters, as 'Grade A1' and 'Grade B10' do."""
    tokens = [_TOKEN.findall(key) for key in keys]
    shared = set(tokens[0]).intersection(*tokens)
    own_tokens = [[token for token in own if token not in shared] for own in tokens]
    letters = {token for own in own_tokens for token in own if not token.isdigit()}
    starts = {own[0].isdigit() for own in own_tokens if own}
    return len(starts) == 1 and _are_in_the_alphabet(letters)


def _are_in_the_alphabet(letters: set[str]) -> bool:
    """Grades start near A, or leave no letter out. Initials, such as L, M and H, do neither."""
    if not letters or not all(re.fullmatch("[a-z]", letter) for letter in letters):
        return False
    positions = sorted(ord(letter) - ord("a") for letter in letters)
    gaps = [later - earlier for earlier, later in pairwise(positions)]
    return max(gaps, default=1) <= (3 if positions[0] <= 2 else 1)
