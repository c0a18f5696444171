"""Dates as people write them. A reading must fit the whole column, and be the only one that does."""

import datetime
import re
from collections.abc import Collection

import polars as pl

from riskrules.errors import listing

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LOOKS_LIKE_DATE = (
    r"(?i)^(?:\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d? ?日?|(?:19|20)\d\d ?[-/年] ?(?:0?[1-9]|1[0-2]) ?月?"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})|\d\d?/(?:19|20)\d\d"
    rf"|(?:\d\d?[-/. ]*)?{_MONTH}[-/. ]*(?:\d\d?,? )?(?:\d\d|\d{{4}})|\d{{2,4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?)$"
)
_TIME = r"(?i)[T :,]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[+-]\d\d:?(?:\d\d)?)?$"
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_EXCEL_EPOCH = datetime.date(1899, 12, 30)

# A reading only settles spellings that are open to doubt; 2018/5/1 and Dec-2011 are the same under all.
READINGS = ("%d/%m/%Y", "%m/%d/%Y", "%y/%m/%d", "%Y%m")


def without_time(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.replace(_TIME, "")


def _date(year: str, month: str | int = 1, day: str | int = 1) -> datetime.date:
    full = int(year) + (0 if len(year) > 2 else 1900 if int(year) >= 69 else 2000)
    if len(year) not in (2, 4) or not 1850 <= full <= 2200:
        raise ValueError(year)
    return datetime.date(full, int(month), int(day))


def _parse(text: str, reading: str) -> datetime.date:
    if re.fullmatch(r"[1-7]\d{4}(\.\d+)?", text):
        return _EXCEL_EPOCH + datetime.timedelta(days=int(text[:5]))
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"^(\d{4}|\d{6}|\d{8})\.0+$", r"\1", text.lower()))
    if names := [part for part in parts if part.isalpha()]:
        month, numbers = _MONTH_NAMES.index(names[0][:3]) + 1, [part for part in parts if part.isdigit()]
        year, *day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return _date(year, month, *day)
    if len(parts) == 1 and len(digits := parts[0]) in (6, 8):
        if len(digits) == 6 and reading in ("%Y%m", "%y/%m/%d"):
            return _date(digits[:4], digits[4:]) if reading == "%Y%m" else _date(digits[:2], digits[2:4], digits[4:])
        return _date(digits[:4], digits[4:6], digits[6:])
    if len(parts[0]) == 4 or (reading == "%y/%m/%d" and len(parts) == 3 and len(parts[2]) <= 2):
        return _date(*parts)
    if len(parts) == 2 and len(parts[1]) == 4:
        return _date(*parts[::-1])
    first, second, year = parts
    return {"%d/%m/%Y": lambda: _date(year, second, first), "%m/%d/%Y": lambda: _date(year, first, second)}[reading]()


def parse_date(text: str, date_format: str) -> datetime.date | None:
    try:
        if date_format in READINGS:
            return _parse(text, date_format)
        return datetime.datetime.strptime(text, re.sub(r"[T ]*%[HI].*", "", date_format)).date()
    except (ValueError, LookupError, TypeError):
        return None


def choose_reading(name: str, texts: Collection[str], configured: str | None) -> tuple[str | None, str | None]:
    """The format that reads all these texts, or else the problem."""
    ordered = sorted(texts)
    readings = {
        form: [parse_date(text, form) for text in ordered] for form in ((configured,) if configured else READINGS)
    }
    fitting = {form: dates for form, dates in readings.items() if None not in dates}
    if not fitting:
        nearest = min(readings.values(), key=lambda dates: dates.count(None))
        unread = [text for text, date in zip(ordered, nearest, strict=True) if date is None]
        return None, (
            f"Column '{name}' holds cells that are no dates{f' of the form {configured}' if configured else ''}: "
            f"{listing(unread)}. Mend them, list them in data.missing, or set data.date_format, as in '%d/%m/%Y'."
        )
    doubtful = [text for text, *dates in zip(ordered, *fitting.values(), strict=True) if len(set(dates)) > 1]
    if doubtful:
        return None, (
            f"The dates in column '{name}' could be day-first or month-first, or hold the year elsewhere: "
            f"{listing(doubtful, 3)}. Set " + " or ".join(f"data.date_format: '{form}'" for form in fitting) + "."
        )
    return next(iter(fitting)), None


def read_dates(cells: pl.Series, date_format: str) -> pl.Series:
    texts = without_time(cells)
    dates = {text: parse_date(text, date_format) for text in texts.drop_nulls().unique()}
    return (
        texts.replace_strict(dates, default=None, return_dtype=pl.Date) if dates else texts.cast(pl.Date, strict=False)
    )
