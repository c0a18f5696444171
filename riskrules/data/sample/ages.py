"""Recognising the applicant's age, be it in years, months or days, a year of birth, or a band."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.names import sounds_like_age
from riskrules.core.types import Array
from riskrules.model.schema import factorize, number_values

ELDERLY_FROM = 62

_YOUNGEST = 15
_OLDEST = 120
_ADULT_FROM = 18
_DAYS_IN_A_YEAR = 365.25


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
        values = _numbers_in(cells)
        filled = values[np.isfinite(values)]
        if not len(filled) or not sounds_like_age(cells.name):
            return None
        if not cells.dtype.is_numeric() and not cells.cast(pl.String).str.contains(r"^\s*-?[\d.,]+\s*$").all():
            top_band = min(float(filled.max()), ELDERLY_FROM - 2)
            return AgeScale(top_band=top_band) if 45 <= filled.max() <= _OLDEST else None
        last_birth_year = float(filled[filled < 2200].max(initial=0))
        by_birth_year = AgeScale(start=latest_year or last_birth_year + _ADULT_FROM, per_unit=-1)
        sign = np.sign(np.median(filled))
        by_unit = [AgeScale(per_unit=sign / units) for units in (1, 12, _DAYS_IN_A_YEAR)]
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


def _numbers_in(cells: pl.Series) -> Array:
    if cells.dtype.is_numeric():
        return number_values(cells)
    spellings, spelling_of_row = factorize(cells)
    found = [re.search(r"(^\s*-)?\d+", spelling) for spelling in spellings]
    return np.array([*(float(match[0]) if match else np.nan for match in found), np.nan]).take(spelling_of_row)
