"""Messages that wait for their language. The English wording is the key into the catalogue."""

import math
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Mapping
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


@dataclass(frozen=True, kw_only=True)
class Marked:
    """Words with a shorter form, which is true only beside its footnote. They are said whole unless `shortened`."""

    whole: "Words"
    short: "Words"
    footnote: "Words"

    def __str__(self) -> str:
        return say(self, "en")


@dataclass(frozen=True, kw_only=True)
class Technical:
    """Words for a validator, with what a committee is told in their place. They are exact unless said `plainly`."""

    exact: "Words"
    plain: "Words | None"  # None leaves them out of a list or a run of sentences

    def __str__(self) -> str:
        return say(self, "en")


# A plain str is the user's own text, and is never translated.
Words = Text | Joined | Marked | Technical | str


class NotAssessed(Exception):
    """A side stage cannot assess these data. The run goes on, and reports the reason."""

    def __init__(self, reason: Text) -> None:
        super().__init__(reason)
        self.reason = reason


def T(template: str, /, **values: object) -> Text:
    """A message. Write the template as a literal, so that it can be checked against the catalogue."""
    return Text(template, values)


def joined(parts: Iterable[Words], separator: Text | None = None) -> Joined:
    return Joined(tuple(parts), separator or T(", "))


def listed(items: Iterable[Words | int], limit: int = 12) -> Words:
    """The first `limit` items, and an ellipsis if there are more; or the word none."""
    words = [item if isinstance(item, Words) else str(item) for item in items]
    if not words:
        return T("none")
    if len(words) > limit:
        return joined([*words[:limit], Technical(exact="…", plain=T("and {count} more", count=len(words) - limit))])
    return joined(words)


def sentences(*parts: Words | None) -> Words:
    """The parts that are given, one after another."""
    return joined([part for part in parts if part], separator=T(" "))


@cache
def catalogue(language: str) -> dict[str, str]:
    """Each English template's translation."""
    if language == "en":
        return {}
    return tomllib.loads(files("riskrules.templates").joinpath(f"{language}.toml").read_text(encoding="utf-8"))


def say(words: Words, language: str) -> str:
    if isinstance(words, str):
        return words
    if isinstance(words, Marked):
        return say(words.whole, language)
    if isinstance(words, Technical):
        return say(words.exact, language)
    if isinstance(words, Joined):
        return say(words.separator, language).join(say(part, language) for part in words.parts)
    template = catalogue(language).get(words.template, words.template)
    values = {name: say(value, language) if isinstance(value, Words) else value for name, value in words.values.items()}
    return template.format(**values)


def shortened(words: Words, footnotes: list[Words]) -> Words:
    """The words with their marks. Each footnote that they need is added to `footnotes`, unless it is there."""
    if not isinstance(words, Marked):
        return _with_parts(words, lambda part: shortened(part, footnotes))
    if words.footnote not in footnotes:
        footnotes.append(words.footnote)
    return shortened(words.short, footnotes)


def plainly(words: Words) -> Words:
    """The words without a statistician's terms."""
    if isinstance(words, Technical):
        return plainly(words.plain or "")
    return _with_parts(words, plainly)


def _with_parts(words: Words, change: Callable[[Words], Words]) -> Words:
    """The same words, with each of their direct parts changed."""
    if isinstance(words, Joined):
        return Joined(tuple(filter(None, map(change, words.parts))), words.separator)
    if isinstance(words, Text) and words.values:
        values = {name: change(value) if isinstance(value, Words) else value for name, value in words.values.items()}
        return Text(words.template, values)
    return words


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
        if word.strip().lstrip("+-").isdigit():
            return str(int(word))
        value = float(word)
    except ValueError:
        return None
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
    return "".join(character if character in keep else _escaped_if_hidden(character) for character in text)


def _escaped_if_hidden(character: str) -> str:
    is_hidden = unicodedata.category(character) in ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")
    return ascii(character).strip("'") if is_hidden else character


def display_width(text: str) -> int:
    """Width in Latin letters; a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(character) in ("W", "F") else 1 for character in text)
