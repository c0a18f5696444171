"""Messages that wait for their language. The English wording is the key into the catalogue."""

import math
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Text:
    template: str
    values: Mapping[str, object] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return say(self, "en")


@dataclass(frozen=True)
class Joined:
    parts: tuple["Words", ...]
    separator: Text

    def __str__(self) -> str:
        return say(self, "en")


# A plain str is the user's own text, and is never translated.
Words = Text | Joined | str


class NotAssessed(Exception):
    """A side stage cannot judge these data. The run goes on, and reports the reason."""

    def __init__(self, reason: Text) -> None:
        super().__init__(reason)
        self.reason = reason


def T(template: str, /, **values: object) -> Text:
    return Text(template, values)


def joined(parts: Iterable[Words], separator: Text | None = None) -> Joined:
    return Joined(tuple(parts), separator or T(", "))


@cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    return tomllib.loads(files("riskrules.templates").joinpath(f"{language}.toml").read_text(encoding="utf-8"))


def say(words: Words, language: str) -> str:
    if isinstance(words, str):
        return words
    if isinstance(words, Joined):
        return say(words.separator, language).join(say(part, language) for part in words.parts)
    values = {k: say(v, language) if isinstance(v, Text | Joined) else v for k, v in words.values.items()}
    return catalogue(language).get(words.template, words.template).format(**values)


def plain_number(value: float) -> str:
    """The shortest text that reads back as exactly this number, without an exponent where that is sane."""
    value = float(value)
    if value == 0:
        return "0"
    if not 1e-9 <= abs(value) < 1e19:
        return repr(value)
    return str(int(value)) if value.is_integer() else format(Decimal(repr(value)), "f")


def number_spelling(word: str) -> str | None:
    """The one spelling of the number that a word is, with whole numbers exact; None for any other word."""
    try:
        return str(int(word)) if word.strip().lstrip("+-").isdigit() else _float_spelling(float(word))
    except ValueError:
        return None


def _float_spelling(value: float) -> str | None:
    return None if math.isnan(value) else plain_number(value)


def spelling_key(text: str) -> str:
    """What spellings of one word share, whatever their case, outer spaces or Unicode form."""
    if text.isascii():
        return text.lower().strip()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def visible(text: str, keep: str = "") -> str:
    """Show control characters as escapes, since workbooks, XML and terminals cannot hold them."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden and c not in keep else c for c in text)


def display_width(text: str) -> int:
    """Width in Latin letters; a Chinese character takes two."""
    return len(text) if text.isascii() else sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
