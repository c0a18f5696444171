"""Columns of dates."""

from collections.abc import Collection, Sequence

import polars as pl

from riskrules.core.dates import (
    DAY_FIRST,
    MONTH_FIRST,
    MONTH_NAMES,
    READINGS,
    TIME_OF_DAY,
    NoDates,
    UnclearCentury,
    UnclearOrder,
    fitting_readings,
    parse_date,
)
from riskrules.core.errors import listing
from riskrules.data.types.numbers import marker_keys
from riskrules.model.spec import Field

_MONTH = f"(?:{'|'.join(MONTH_NAMES)})[a-z]*"
_DATE_SHAPES = (
    r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d? ?日?",  # 2018-05-01, 2018年5月1日
    r"(?:19|20)\d\d ?[-/年] ?(?:0?[1-9]|1[0-2]) ?月?",  # 2018-05
    r"\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})",  # 01/05/2018, 1.5.18
    r"\d\d?/(?:19|20)\d\d",  # 05/2018
    rf"(?:\d\d?[-/. ]*)?{_MONTH}[-/. ]*(?:\d\d?,? )?(?:\d\d|\d{{4}})",  # 01MAY2018, May 1, 2018 and May-18
    rf"\d{{2,4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?",  # 2018-May-01
)
LOOKS_LIKE_DATE = f"(?i)^(?:{'|'.join(_DATE_SHAPES)})$"


def without_time(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.replace(TIME_OF_DAY, "")


def date_texts(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    """The distinct cells that are not blank, without their time of day."""
    days = without_time(cells.drop_nulls().unique()).unique()
    markers = without_time(pl.Series(marker_keys(missing)))
    return days.filter(~days.str.to_lowercase().is_in(markers.implode())).sort()


def date_field(name: str, texts: Collection[str], date_format: str | None, is_binding: bool = True) -> Field:
    """How to read these dates, or why they cannot be. A format that is not binding is only tried first."""
    if date_format and not is_binding and any(parse_date(text, date_format) is None for text in texts):
        date_format = None
    try:
        readings = fitting_readings(texts, [date_format] if date_format else READINGS)
    except (NoDates, UnclearOrder, UnclearCentury) as error:
        return Field(name, "date", problem=_problem(name, error, date_format))
    if DAY_FIRST in readings and MONTH_FIRST in readings:
        # Dates that fit day-first and month-first alike say nothing about a later file's.
        return Field(name, "date", date_format=None)
    return Field(name, "date", date_format=readings[0])


def _problem(name: str, error: NoDates | UnclearOrder | UnclearCentury, date_format: str | None) -> str:
    if isinstance(error, NoDates):
        form = f" of the form {date_format}" if date_format else ""
        return (
            f"Column '{name}' holds cells that are no dates{form}: {listing(error.texts)}. "
            "Mend them, list them in data.missing, or set data.date_format, as in '%d/%m/%Y'."
        )
    examples = listing(error.texts, limit=3)
    if isinstance(error, UnclearOrder):
        settings = " or ".join(f"data.date_format: '{reading}'" for reading in error.readings)
        return (
            f"The dates in column '{name}' could be day-first or month-first, or hold the year elsewhere: "
            f"{examples}. Set {settings}."
        )
    return (
        f"The dates in column '{name}' could lie in this century or the last: {examples}. "
        "Write their years with four digits."
    )


def read_dates(cells: pl.Series, date_format: str | None, missing: Sequence[str]) -> pl.Series:
    """Text as dates, with null for a blank. Each distinct day is parsed once."""
    texts = date_texts(cells, missing)
    if texts.is_empty():
        return pl.repeat(None, len(cells), dtype=pl.Date, eager=True).alias(cells.name)
    dates = pl.Series([parse_date(text, date_format or DAY_FIRST) for text in texts], dtype=pl.Date)
    return without_time(cells).replace_strict(texts, dates, default=None, return_dtype=pl.Date)


def local_days(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Typed dates or timestamps as the day that their own clock showed, as a CSV file of them would."""
    days = cells.dt.date()
    if not missing:
        return days
    placeholders = without_time(pl.Series(missing)).str.to_date("%Y-%m-%d", strict=False).drop_nulls()
    blank_rows = days.is_in(placeholders.implode()).arg_true()
    return days.scatter(blank_rows, None)
