"""Converting cells to their field's type. The values are those that a database would hold, blank codes included."""

from collections.abc import Sequence

import polars as pl

from riskrules.core.errors import InputError
from riskrules.data.types.code_words import split_off_words, with_stand_ins
from riskrules.data.types.dates import local_days, read_dates
from riskrules.data.types.numbers import read_numbers
from riskrules.model.spec import Field
from riskrules.model.spellings import TRUTH_WORDS


class NotText(InputError):
    """A binary column whose bytes spell no text."""


def as_text(cells: pl.Series) -> pl.Series:
    try:
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise NotText(f"Column '{cells.name}' holds {cells.dtype}, which is no UTF-8 text. Store it as text.") from None


def convert(cells: pl.Series, field: Field, missing: Sequence[str]) -> pl.Series:
    """Text keeps its spelling, since the database holds it too."""
    if field.type == "other":
        return cells
    if cells.dtype == pl.Binary:
        cells = as_text(cells)
    if field.problem or field.type == "empty":
        return cells
    if field.type == "text":
        return as_text(cells) if cells.dtype.is_numeric() else cells
    if field.type == "date":
        if cells.dtype.is_temporal():
            return local_days(cells, missing)
        return read_dates(as_text(cells), field.date_format, missing)
    if cells.dtype == pl.Boolean or (cells.dtype.is_numeric() and field.is_number):
        return cells
    cells = as_text(cells)
    if field.type == "boolean":
        words = cells.str.strip_chars().str.to_lowercase()
        truths = {word: truth for word, truth in TRUTH_WORDS.items() if word not in missing}
        return words.replace_strict(truths, default=None, return_dtype=pl.Boolean)
    cells, stand_ins = split_off_words(cells, field.words)
    values = with_stand_ins(read_numbers(cells, field.decimal or ".", missing), stand_ins)
    return whole_numbers(values) if field.type == "integer" else values


def whole_numbers(values: pl.Series) -> pl.Series:
    """The values of an integer column. One that is not whole can only be a blank code, and becomes a blank."""
    if values.dtype.is_integer():
        return values
    whole = values.cast(pl.Int64, strict=False)
    return whole.set((whole != values).fill_null(False), None)
