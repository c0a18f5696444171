"""Numbers as people write them: 1.234,5 and $1,200 and (300) and 83.70%."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

from riskrules.core.text import number_spelling, plain_number, spelling_key
from riskrules.data.types.units import UNIT, UNIT_BEFORE, are_one_unit
from riskrules.model.spec import Field

EXCEL_ERRORS = ("#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?")
# These mean a blank among numbers, dates and booleans. Among categories they are categories.
BLANK_MARKERS = frozenset(
    {"", ".", "-", "--", "—", "–", "?", "\\n", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "(null)", "none"}
    | {"nil", "missing", "缺失", "空"}
    | {error.lower() for error in EXCEL_ERRORS}
)

_SHAPE = (
    rf"^{UNIT_BEFORE}?\(? ?[+-]? ?{UNIT_BEFORE}?[+-]?"
    r"([0-9.,](?:[0-9.,' ]*[0-9.,])?(?:[eE][+-]?[0-9]+)?)"
    rf" ?{UNIT}?[)-]? ?{UNIT}?$"
)
_SHAPE_PATTERN = re.compile(_SHAPE)
# A minus before or after the digits, or brackets. The dash in 1.200,- only says that there are no cents.
_NEGATIVE = r"^[^0-9]*[(-]|[^.,]-[^0-9]*$"


def _form(decimal: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return rf"^(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


_WITH_DOT = _form(decimal=".", group=",")
_WITH_COMMA = _form(decimal=",", group=".")


def marker_keys(missing: Iterable[str]) -> list[str]:
    """The usual words for a blank and those of data.missing, as `spelling_key` writes them."""
    return sorted(BLANK_MARKERS | {spelling_key(word) for word in missing})


def tidied(texts: pl.Expr) -> pl.Expr:
    return texts.str.normalize("NFKC").str.strip_chars().str.replace_many({"−": "-", "’": "'"})


def dissect(cells: pl.Series, markers: list[str]) -> pl.DataFrame:
    """Per cell: is it blank or a word, which decimal marks can read it, and its digits, sign and unit."""
    text = pl.col("text")
    digits = pl.col("digits")
    is_balanced = text.str.contains("(", literal=True) == text.str.contains(")", literal=True)
    return (
        cells.alias("cell")
        .to_frame()
        .lazy()
        .with_columns(text=tidied(pl.col("cell")))
        .with_columns(blank=text.str.to_lowercase().is_in(markers).fill_null(True))
        .with_columns(digits=pl.when(~pl.col("blank") & is_balanced).then(text.str.extract(_SHAPE)))
        .with_columns(
            dot=digits.str.contains(_WITH_DOT).fill_null(False),
            comma=digits.str.contains(_WITH_COMMA).fill_null(False),
            negative=text.str.contains(_NEGATIVE),
            unit=text.str.extract(f"({UNIT})"),
            infinite=text.str.contains(r"(?i)^[+-]?inf(inity)?$").fill_null(False),
        )
        .with_columns(word=~pl.any_horizontal("blank", "dot", "comma", "infinite"))
        .collect()
    )


def _values_of(parts: pl.DataFrame, decimal: str) -> pl.Series:
    digits = pl.col("digits")
    is_read_by_dot = pl.col("dot") & (pl.lit(decimal == ".") | ~pl.col("comma"))
    plain = (
        pl.when(pl.col("infinite") & ~pl.col("blank"))
        .then(pl.lit("inf"))
        .when(is_read_by_dot)
        .then(digits.str.replace_all("[,' ]", ""))
        .when("comma")
        .then(digits.str.replace_all("[.' ]", "").str.replace(",", ".", literal=True))
    )
    # Moving the point in the text gives exactly 0.837, which dividing 83.7 by 100 does not.
    exponent = plain.str.extract("[eE](.*)").cast(pl.Int64, strict=False).fill_null(0) - 2
    scaled = pl.when(pl.col("unit") == "%").then(plain.str.replace("[eE].*", "") + "e" + exponent.cast(pl.String))
    number = scaled.otherwise(plain).cast(pl.Float64, strict=False)
    return parts.select(pl.when("negative").then(0 - number).otherwise(number)).to_series()


def read_numbers(cells: pl.Series, decimal: str, missing: Iterable[str] = ()) -> pl.Series:
    """Text as floats, with null for a word. `decimal` settles only the cells that both marks can read, as 1,234."""
    values = cells.cast(pl.Float64, strict=False)
    is_odd = values.is_null() & cells.is_not_null()
    if decimal == ",":
        is_odd = is_odd | cells.str.contains(".", literal=True).fill_null(False)
    positions = is_odd.arg_true()
    if not len(positions):
        return values
    odd = cells.gather(positions)
    distinct = odd.unique()
    distinct_values = _values_of(dissect(distinct, marker_keys(missing)), decimal)
    return values.scatter(positions, odd.replace_strict(distinct, distinct_values, return_dtype=pl.Float64))


def blank_codes(field: Field, missing: Iterable[str]) -> tuple[str, ...]:
    """The words of data.missing that are numbers in this column, each in its plainest spelling."""
    codes = set()
    for word in missing:
        codes.add(number_spelling(word))
        unit = re.search(UNIT, word)
        if not unit or are_one_unit([unit[0], field.unit]):
            codes.add(number_key(word, field.decimal or "."))
    return tuple(sorted(filter(None, codes)))


def number_key(text: str, decimal: str) -> str | None:
    """The plainest spelling of the number in one cell, or None for a word."""
    if not is_number(text):
        return None
    plain = number_spelling(text)
    if plain and (decimal == "." or "." not in text):
        return plain
    value = read_numbers(pl.Series([text]), decimal).item()
    return None if value is None else plain_number(value)


def is_number(text: str) -> bool:
    """Whether one cell has the shape of a number, for telling loans from the lines around them."""
    if text.replace(".", "", 1).isdigit():
        return True
    tidy = unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace("’", "'")
    return any(map(str.isdigit, tidy)) and bool(_SHAPE_PATTERN.match(tidy))
