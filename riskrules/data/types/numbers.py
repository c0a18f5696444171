"""Numbers as people write them: 1.234,5 and $1,200 and (300) and 83.70%."""

import re
from collections.abc import Iterable

import polars as pl

from riskrules.text import spelling_key

# These mean a blank among numbers, dates and booleans. Among categories they are categories.
BLANK_MARKERS = frozenset(
    {"", ".", "-", "--", "—", "–", "?", "\\n", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "(null)", "none"}
    | {"nil", "missing", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#nv", "缺失", "空"}
)

_UNIT = r"(?:%|(?:US|R|HK|NT)?\$|[€£¥₹₩元]|USD|EUR|GBP|CNY|RMB|CHF)"
_SHAPE = (
    rf"^(?:{_UNIT} ?)?\(? ?[+-]? ?(?:{_UNIT} ?)?[+-]?"
    r"([0-9.,](?:[0-9.,' ]*[0-9.,])?(?:[eE][+-]?[0-9]+)?)"
    rf" ?{_UNIT}?[)-]? ?{_UNIT}?$"
)


def _form(decimal: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return rf"^(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


WITH_DOT, WITH_COMMA = _form(".", ","), _form(",", ".")


def marker_keys(extra: Iterable[str]) -> list[str]:
    return sorted(BLANK_MARKERS | {spelling_key(word) for word in extra})


def dissect(cells: pl.Series, markers: list[str]) -> pl.DataFrame:
    """Per cell: is it blank, which decimal marks can read it, and its digits, sign and unit."""
    text = pl.col("cell").str.normalize("NFKC").str.strip_chars().str.replace_many({"−": "-", "’": "'"})
    digits, tidy = pl.col("digits"), pl.col("text")
    balanced = tidy.str.contains("(", literal=True) == tidy.str.contains(")", literal=True)
    return (
        cells.alias("cell")
        .to_frame()
        .lazy()
        .with_columns(text=text)
        .with_columns(blank=tidy.str.to_lowercase().is_in(markers).fill_null(True))
        .with_columns(digits=pl.when(~pl.col("blank") & balanced).then(tidy.str.extract(_SHAPE)))
        .with_columns(
            dot=digits.str.contains(WITH_DOT).fill_null(False),
            comma=digits.str.contains(WITH_COMMA).fill_null(False),
            marked=digits.str.contains("[.,]").fill_null(False),
            negative=tidy.str.contains(r"^[^0-9]*[(-]|-[^0-9]*$"),
            unit=tidy.str.extract(f"({_UNIT})"),
            infinite=tidy.str.contains(r"(?i)^[+-]?inf(inity)?$").fill_null(False),
        )
        .with_columns(word=~pl.any_horizontal("blank", "dot", "comma", "infinite"))
        .collect()
    )


def values_of(parts: pl.DataFrame, decimal: str) -> pl.Series:
    """A cell that only one mark can read is read that way; `decimal` settles the others. Words become null."""
    digits, by_dot = pl.col("digits"), pl.col("dot") & (pl.lit(decimal == ".") | ~pl.col("comma"))
    plain = (
        pl.when("infinite")
        .then(pl.lit("inf"))
        .when(by_dot)
        .then(digits.str.replace_all("[,' ]", ""))
        .when("comma")
        .then(digits.str.replace_all("[.' ]", "").str.replace(",", ".", literal=True))
    )
    # Moving the point in the text gives exactly 0.837, which dividing 83.7 by 100 does not.
    exponent = plain.str.extract("[eE](.*)").cast(pl.Int64, strict=False).fill_null(0) - 2
    scaled = pl.when(pl.col("unit") == "%").then(plain.str.replace("[eE].*", "") + "e" + exponent.cast(pl.String))
    number = scaled.otherwise(plain).cast(pl.Float64, strict=False)
    return parts.select(pl.when("negative").then(0 - number).otherwise(number)).to_series()


def read_numbers(cells: pl.Series, decimal: str, markers: list[str]) -> tuple[pl.Series, pl.DataFrame]:
    """The values, and the dissection of the cells that a plain cast could not be trusted with."""
    values = cells.cast(pl.Float64, strict=False)
    odd = values.is_null() & cells.is_not_null()
    if decimal == ",":
        odd = odd | cells.str.contains(".", literal=True).fill_null(False)
    positions = odd.arg_true()
    parts = dissect(cells.gather(positions), markers)
    return (values.scatter(positions, values_of(parts, decimal)) if len(positions) else values), parts


def is_unit(text: str) -> bool:
    return bool(re.fullmatch(_UNIT, text.strip("()[] ")))


def is_number(text: str) -> bool:
    """A quick guess at one cell, for telling headings from data."""
    stripped = text.strip("()+-−%$€£¥￥ \u00a0")
    return (
        stripped[:1] in tuple("0123456789.,") and stripped.translate(str.maketrans("", "", ".,' \u00a0eE+-")).isdigit()
    )
