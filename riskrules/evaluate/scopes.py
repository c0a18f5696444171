"""The loans that one test looks at: a sample, or some months."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core.samples import OOT, TEST, TRAIN
from riskrules.core.text import T, Technical, Words
from riskrules.evaluate.cube import Cube, month_name

# A month is full with this share of the median rows of the last few.
_FULL_MONTH = 0.85
_USUAL_MONTHS = 6
_SAMPLE_PLACES = {
    TRAIN: Technical(exact=T("the training rows"), plain=T("the training loans")),
    TEST: Technical(exact=T("the test rows"), plain=T("the test loans")),
    OOT: Technical(exact=T("the rows out of time"), plain=T("the later loans")),
}


@dataclass(frozen=True, kw_only=True)
class Scope:
    words: Words  # they can follow "in"
    row_statuses: Sequence[int] | None = None
    months: range | None = None

    @staticmethod
    def sample(sample: int) -> "Scope":
        return Scope(words=_SAMPLE_PLACES[sample], row_statuses=[sample])

    @staticmethod
    def up_to(month: int, row_statuses: Sequence[int] | None = None) -> "Scope":
        words = T("the cohorts up to {month}", month=month_name(month))
        return Scope(words=words, row_statuses=row_statuses, months=range(month + 1))

    def of(self, cube: Cube) -> Cube:
        if self.row_statuses is not None:
            cube = cube.only(self.row_statuses)
        if self.months is not None:
            month = cube.key("month")
            cube = cube.filter((month >= self.months.start) & (month < self.months.stop))
        return cube


ALL_ROWS = Scope(words=T("all rows"))
UNDATED_ROWS = Scope(words=T("the rows without a date"), months=range(-1, 0))


def latest_months(cube: Cube, row_statuses: Sequence[int] | None = None) -> list[Scope]:
    """The latest month, however long the periods of the tables are; nothing unless there are several months.

    A month that has not ended, or a mistyped date, must not hide those before it. So all come from the last full one.
    """
    dated = Scope(words="", row_statuses=row_statuses).of(cube.filter(cube.key("month") >= 0))
    months, position = np.unique(dated.key("month"), return_inverse=True)
    if len(months) < 2:
        return []
    rows = np.bincount(position, weights=dated.cells.rows)
    is_full = rows >= _FULL_MONTH * np.median(rows[-_USUAL_MONTHS:])
    chosen = months[months >= months[is_full][-1]][::-1].tolist()
    return [
        Scope(words=month_name(month), row_statuses=row_statuses, months=range(month, month + 1)) for month in chosen
    ]
