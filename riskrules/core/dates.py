"""Dates as people write them, in data and in configs. A reading must fit all the texts, and be the only one."""

import datetime
import re
from collections.abc import Collection

# A reading settles only the spellings that are open to doubt; 2018/5/1 and Dec-2011 are the same under all.
DAY_FIRST = "%d/%m/%Y"
MONTH_FIRST = "%m/%d/%Y"
YEAR_FIRST = "%y/%m/%d"
YEAR_AND_MONTH = "%Y%m"
READINGS = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST, YEAR_AND_MONTH)

MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
TIME_OF_DAY = r"(?i)[T :,]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[+-]\d\d:?(?:\d\d)?)?$"

_EXCEL_EPOCH = datetime.date(1899, 12, 30)
# A two-digit year at most this far ahead may be a maturity as well as a birth.
_NEAR_FUTURE_YEARS = 10
_EARLIEST_YEAR = 1850
_LATEST_YEAR = 2200


class DateError(ValueError):
    """No reading fits the texts, or several do. `texts` are those at fault."""

    def __init__(self, texts: list[str]) -> None:
        super().__init__(texts)
        self.texts = texts


class NoDates(DateError):
    """The texts are no dates under the reading that fits best."""


class UnclearOrder(DateError):
    """The texts give other dates under each of `readings`."""

    def __init__(self, texts: list[str], readings: list[str]) -> None:
        super().__init__(texts)
        self.readings = readings


class UnclearCentury(DateError):
    """The texts have two-digit years that could lie a little ahead, or almost a century back."""


def parse_date(text: str, reading: str) -> datetime.date | None:
    """The date under one of READINGS or a strptime format, or None if the text is no such date."""
    try:
        if reading in READINGS:
            return _by_reading(text, reading)
        return _by_format(text, reading)
    except (ValueError, LookupError, TypeError, re.error):
        return None


def fitting_readings(texts: Collection[str], readings: Collection[str] = READINGS) -> list[str]:
    """The readings that give each text a date. Raises DateError unless there are some, and they agree."""
    ordered = sorted(texts)
    dates_by_reading = {reading: [parse_date(text, reading) for text in ordered] for reading in readings}
    fitting = [reading for reading, dates in dates_by_reading.items() if None not in dates]
    if not fitting:
        nearest = min(dates_by_reading.values(), key=lambda dates: dates.count(None))
        raise NoDates([text for text, date in zip(ordered, nearest, strict=True) if date is None])

    unclear_order = []
    unclear_century = []
    for position, text in enumerate(ordered):
        meanings = {dates_by_reading[reading][position] for reading in fitting}
        date = meanings.pop()
        if meanings:
            unclear_order.append(text)
        elif date and _could_lie_ahead(text, date):
            unclear_century.append(text)
    if unclear_order:
        raise UnclearOrder(unclear_order, fitting)
    if unclear_century:
        raise UnclearCentury(unclear_century)
    return fitting


def read_day(text: str) -> datetime.date:
    """One date, as typed in a config or a command. A year or a month alone means its first day."""
    text = re.sub(TIME_OF_DAY, "", text.strip())
    try:
        reading = fitting_readings([text])[0]
    except UnclearOrder:
        raise ValueError("day and month could be swapped; write the date year first, as in 2024-07-01") from None
    except DateError:
        raise ValueError("write the date year first, as in 2024-07-01") from None
    day = parse_date(text, reading)
    assert day is not None
    return day


def _past_year(two_digits: int) -> int:
    """The latest year with this ending that has begun: a loan table records what has happened."""
    this_year = datetime.date.today().year
    return this_year - (this_year - two_digits) % 100


def _could_lie_ahead(text: str, date: datetime.date) -> bool:
    """Whether the text leaves out the century, and the same date a century later is in the near future."""
    years_ahead = date.year + 100 - datetime.date.today().year
    return years_ahead <= _NEAR_FUTURE_YEARS and str(date.year) not in text and not _is_excel_serial(text)


def _is_excel_serial(text: str) -> bool:
    """Whether the text is a count of days as Excel stores dates, from 1927 to 2119."""
    return bool(re.fullmatch(r"[1-7]\d{4}(\.\d+)?", text))


def _date(year: str, month: str | int = 1, day: str | int = 1) -> datetime.date:
    full_year = _past_year(int(year)) if len(year) == 2 else int(year)
    if not _EARLIEST_YEAR <= full_year <= _LATEST_YEAR:
        raise ValueError(year)
    return datetime.date(full_year, int(month), int(day))


def _by_format(text: str, date_format: str) -> datetime.date:
    without_time = re.sub(r"[T ]*%[HI].*", "", date_format)
    date = datetime.datetime.strptime(text, without_time).date()
    if "%y" in date_format:
        # strptime would put 00 to 68 in this century.
        return date.replace(year=_past_year(date.year % 100))
    return date


def _by_reading(text: str, reading: str) -> datetime.date:
    """Raises one of the errors that `parse_date` catches, if the text has other parts than a date has."""
    if _is_excel_serial(text):
        return _EXCEL_EPOCH + datetime.timedelta(days=int(text[:5]))
    # A column with blanks is often saved as floats, which writes 20180501.0.
    text = re.sub(r"^(\d{4}|\d{6}|\d{8})\.0+$", r"\1", text)
    numbers = re.findall(r"\d+", text)
    words = re.findall(r"[a-z]+", text.lower())
    if words:
        return _from_month_name(words[0], numbers)
    if len(numbers) == 1 and len(numbers[0]) in (6, 8):
        return _from_digits(numbers[0], reading)
    return _from_numbers(numbers, reading)


def _from_month_name(name: str, numbers: list[str]) -> datetime.date:
    """As in Dec-2011, 5 May 18 and 2018 May 5. The year is the last number, unless the first has four digits."""
    month = MONTH_NAMES.index(name[:3]) + 1
    year, *day = numbers if len(numbers[0]) == 4 else reversed(numbers)
    return _date(year, month, *day)


def _from_numbers(numbers: list[str], reading: str) -> datetime.date:
    """As in 2018/5/1, 5/2018 and 01/05/18."""
    if len(numbers[0]) == 4:
        return _date(*numbers)
    if len(numbers) == 2 and len(numbers[1]) == 4:
        return _date(year=numbers[1], month=numbers[0])
    first, second, third = numbers
    if reading == DAY_FIRST:
        return _date(year=third, month=second, day=first)
    if reading == MONTH_FIRST:
        return _date(year=third, month=first, day=second)
    if reading == YEAR_FIRST:
        return _date(year=first, month=second, day=third)
    raise ValueError(numbers)


def _from_digits(digits: str, reading: str) -> datetime.date:
    """As in 20180501, 201805 and 180501."""
    if len(digits) == 8:
        return _date(year=digits[:4], month=digits[4:6], day=digits[6:])
    if reading == YEAR_AND_MONTH:
        return _date(year=digits[:4], month=digits[4:])
    if reading == YEAR_FIRST:
        return _date(year=digits[:2], month=digits[2:4], day=digits[4:])
    raise ValueError(digits)
