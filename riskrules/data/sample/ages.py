"""Recognising the applicant's age, be it in years, months or days, a year or date of birth, a band or a flag."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.names import name_words, sounds_like_age, sounds_like_elderly_flag
from riskrules.core.types import Array
from riskrules.model.schema import factorize, number_values
from riskrules.model.spellings import truth_of

ELDERLY_FROM = 62

_YOUNGEST = 15
_OLDEST = 120
_ADULT_FROM = 18
_DAYS_IN_A_YEAR = 365.25
_REAL_YEAR_SHARE = 0.005


@dataclass(frozen=True, kw_only=True)
class AgeScale:
    """An age in years is `start` + `per_unit` × the value. For bands such as 25-34, the value is the first number."""

    start: float = 0.0
    per_unit: float = 1.0
    top_band: float | None = None  # bands from this age on stand for the elderly

    @staticmethod
    def of(cells: pl.Series, latest_year: int | None) -> "AgeScale | None":
        """None unless the cells hold adults' ages. A birth year counts from the year of the latest application or,
        where that is not known, from the one in which the youngest applicant came of age."""
        if not sounds_like_age(cells.name):
            return None
        values = _numbers_in(cells)
        filled = values[np.isfinite(values)]
        if not len(filled):
            return None
        if sounds_like_elderly_flag(cells.name) and set(filled.tolist()) <= {0, 1}:
            return AgeScale(start=_ADULT_FROM, per_unit=ELDERLY_FROM - _ADULT_FROM)
        is_plain = cells.dtype.is_numeric() or cells.cast(pl.String).str.contains(r"^\s*-?[\d.,]+\s*$").all()
        if not is_plain and filled.max() <= _OLDEST:
            top_band = min(float(filled.max()), ELDERLY_FROM - 2)
            return AgeScale(top_band=top_band) if filled.max() >= 45 else None
        last_birth_year = float(filled[filled < 2200].max(initial=0))
        by_birth_year = AgeScale(start=latest_year or last_birth_year + _ADULT_FROM, per_unit=-1)
        sign = np.sign(np.median(filled))
        by_unit = [AgeScale(per_unit=sign / units) for units in _units_in_a_year(cells.name)]
        for scale in [*by_unit, *([by_birth_year] if last_birth_year > 1900 else [])]:
            young, middle = np.quantile(scale.start + scale.per_unit * filled, (0.1, 0.5))
            if young >= _YOUNGEST and _ADULT_FROM <= middle <= 85:
                return scale
        return None

    def years(self, cells: pl.Series) -> Array:
        """NaN for a blank, and for a code that is no one's age."""
        years = self.start + self.per_unit * _numbers_in(cells)
        if self.top_band is not None:
            return np.where(years >= self.top_band, np.maximum(years, ELDERLY_FROM), years)
        # Rounded, so that 744 months are 62 years.
        return np.where((years >= _YOUNGEST) & (years <= _OLDEST), years.round(6), np.nan)

    def value_at(self, years: float) -> float:
        return (years - self.start) / self.per_unit


def latest_year(rows_by_year: Iterable[tuple[int, int]]) -> int | None:
    """Of the applications. A year with next to no rows may be mistyped."""
    rows: Counter[int] = Counter()
    for year, count in rows_by_year:
        rows[year] += count
    return max((year for year in rows if rows[year] >= _REAL_YEAR_SHARE * rows.total()), default=None)


def _units_in_a_year(name: str) -> tuple[float, ...]:
    """The units that the values may be in. An age of 70 in a column of months is the age of something else."""
    is_in_smaller_units = re.search(r" (months?|mths?|days?) ", name_words(name))
    return (12, _DAYS_IN_A_YEAR) if is_in_smaller_units else (1, 12, _DAYS_IN_A_YEAR)


def _numbers_in(cells: pl.Series) -> Array:
    """A text gives its year if it is a date, 1 or 0 if it is yes or no, and else its first number."""
    if cells.dtype.is_numeric():
        return number_values(cells)
    spellings, spelling_of_row = factorize(cells.cast(pl.String) if cells.dtype.is_temporal() else cells)
    return np.array([*map(_number_in, spellings), np.nan]).take(spelling_of_row)


def _number_in(text: str) -> float:
    if (truth := truth_of(text)) is not None:
        return float(truth)
    text = re.sub(r"^\d\d?[:.)_] ?(?=[<>]|\d+ ?[-+–])", "", text)  # a band's place in a list, as in 3: 41-61
    found = re.search(r"\b(19|20)\d\d(?!\d)", text) or re.search(r"(^\s*-)?\d+", text)
    return float(found[0]) if found else np.nan
