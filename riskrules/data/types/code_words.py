"""Words that are special codes in a number column, such as NoHit.

Each is read as a number that stands in for it, and that is then a special code like any other.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from riskrules.core.text import number_spelling, spelling_key
from riskrules.data.types.numbers import marker_keys, tidied
from riskrules.model.spec import CodeWord

# Far from any amount, and short enough for every engine and spreadsheet to hold exactly.
_FIRST_STAND_IN = -9_999_999_901.0


class SpecialWords(NamedTuple):
    """The words that the config makes special codes of one column."""

    own: Sequence[str]
    shared: Sequence[str]  # of features.special, for a column that holds any

    @property
    def all(self) -> list[str]:
        own_keys = set(map(spelling_key, self.own))
        return [*self.own, *(word for word in self.shared if spelling_key(word) not in own_keys)]


def spellings_in(texts: pl.Series, words: Iterable[str]) -> list[str]:
    """The distinct cells that are one of the words, in any case and with any outer spaces."""
    is_no_number = texts.cast(pl.Float64, strict=False).fill_nan(None).is_null()
    distinct = texts.filter(is_no_number).drop_nulls().unique()
    keys = pl.select(_key(pl.lit(pl.Series(list(words), dtype=pl.String)))).to_series()
    return distinct.to_frame("cell").filter(_key(pl.col("cell")).is_in(keys.implode())).to_series().to_list()


def _key(texts: pl.Expr) -> pl.Expr:
    return tidied(texts).str.to_lowercase()


def without_spellings(texts: pl.Series, spellings: Collection[str]) -> pl.Series:
    return texts.set(texts.is_in(list(spellings)).fill_null(False), None) if spellings else texts


def code_words(words: Sequence[str], held: Collection[str], missing: Sequence[str]) -> tuple[CodeWord, ...]:
    """The config's `words`, then the texts that mean a blank; each with those of its spellings that the table holds."""
    cells = pl.Series(sorted(held), dtype=pl.String)
    codes = []
    # Sorted, so that the order in which the config lists them changes no model.
    for position, word in enumerate(sorted(words, key=spelling_key)):
        spellings = dict.fromkeys([word, *sorted(spellings_in(cells, [word]))])
        codes.append(CodeWord(spellings=tuple(spellings), stand_in=_FIRST_STAND_IN - position))
    blanks = {"", *(word for word in missing if not number_spelling(word)), *spellings_in(cells, marker_keys(missing))}
    # A word that usually means a blank, as None does, is a code where the config says so.
    code_keys = set(map(spelling_key, words))
    return (*codes, CodeWord(spellings=tuple(sorted(own for own in blanks if spelling_key(own) not in code_keys))))


def stand_in_for(text: str, words: Iterable[CodeWord]) -> float | None:
    """That of the code word which a formula or a condition means by this text, if any."""
    return next((word.stand_in for word in words if spelling_key(word.spellings[0]) == spelling_key(text)), None)


def split_off_words(texts: pl.Series, words: Sequence[CodeWord]) -> tuple[pl.Series, pl.Series | None]:
    """The cells with a blank in place of each code word; and the stand-ins of those, if there are any."""
    stand_ins = {
        spelling: word.stand_in for word in words if word.stand_in for spelling in spellings_in(texts, word.spellings)
    }
    if not stand_ins:
        return texts, None
    return without_spellings(texts, stand_ins), texts.replace_strict(stand_ins, default=None, return_dtype=pl.Float64)


def with_stand_ins(numbers: pl.Series, stand_ins: pl.Series | None) -> pl.Series:
    """The way back from `split_off_words`, once the other cells are numbers."""
    return numbers if stand_ins is None else numbers.fill_null(stand_ins.cast(numbers.dtype))
