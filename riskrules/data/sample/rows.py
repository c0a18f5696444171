"""Which rows count, with their outcome, month and weight: the same in training and in monitoring."""

import datetime
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.errors import SettingError, listing
from riskrules.core.samples import ROW_STATUSES
from riskrules.core.types import Array
from riskrules.data.sample.near_misses import FilterNulls
from riskrules.data.sample.outcomes import outcomes
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.model.schema import number_values
from riskrules.model.spec import InputSpec


@dataclass(frozen=True, kw_only=True)
class RowFacts:
    y: Array  # NaN without an outcome
    month: Array | None  # year * 12 + month - 1, or -1 without a date
    weight: Array | None
    exclusions: dict[str, Array]  # the rows to which each applies; the first that does names the row's exclusion

    @property
    def is_used(self) -> Array:
        return ~np.any(list(self.exclusions.values()), axis=0)

    def with_exclusions(self, samples: Array) -> Array:
        """Each row's index into ROW_STATUSES: its exclusion, or else the given sample."""
        row_statuses = samples.copy()
        for name, rows in reversed(self.exclusions.items()):
            row_statuses[rows] = ROW_STATUSES.index(name)
        return row_statuses


def read_rows(frame: pl.DataFrame, spec: InputSpec, where: SqlCondition | None, needs_date: bool = False) -> RowFacts:
    """`frame` holds typed columns under the specification's names. Without the outcome column, no row has one."""
    kept, _ = filtered(where, frame)
    target = spec.target
    if target.column in frame.columns:
        y, is_indeterminate = outcomes(frame.get_column(target.column), target, spec.missing, kept)
    else:
        y = np.full(len(frame), np.nan)
        is_indeterminate = np.zeros(len(frame), bool)
    month = months_of(frame.get_column(spec.date)) if spec.date else None
    exclusions = {"filtered": ~kept}
    if month is not None and (needs_date or spec.as_of):
        exclusions["no_date"] = month < 0
    if month is not None and spec.as_of and target.window_months:
        exclusions["immature"] = month > last_mature_month(spec.as_of, target.window_months)
    exclusions |= {"indeterminate": is_indeterminate, "no_outcome": np.isnan(y)}
    facts = RowFacts(y=y, month=month, weight=None, exclusions=exclusions)
    if not spec.weight:
        return facts
    weight = amounts_of(frame.get_column(spec.weight), "data.weight", facts.is_used, blanks_allowed=False)
    return RowFacts(y=y, month=month, weight=weight, exclusions=exclusions | {"no_weight": weight == 0})


def filtered(where: SqlCondition | None, frame: pl.DataFrame) -> tuple[Array, FilterNulls]:
    """Whether each row passes the filter. As in SQL, a row for which it is null does not; those are counted."""
    if not where:
        return np.ones(len(frame), bool), FilterNulls()
    result = where.evaluate(frame)
    return result.fill_null(False).to_numpy(), FilterNulls.of(where, result, frame)


def months_of(dates: pl.Series) -> Array:
    return (dates.dt.year().cast(pl.Int32) * 12 + dates.dt.month() - 1).fill_null(-1).to_numpy()


def last_mature_month(as_of: datetime.date, window: int) -> int:
    """The youngest cohort whose every loan has had its whole window."""
    next_day = as_of + datetime.timedelta(days=1)
    first_unfinished_month = next_day.year * 12 + next_day.month - 1
    last_finished_month = first_unfinished_month - 1
    return last_finished_month - window


def amounts_of(series: pl.Series, key: str, is_used: Array, *, blanks_allowed: bool) -> Array:
    """The weights or exposures that the setting `key` names. A blank is 0, as is a wrong value in an unused row."""
    values = number_values(series)
    is_blank = np.isnan(values)
    is_wrong = (values < 0) | (values > 1e100)
    if not blanks_allowed:
        is_wrong |= is_blank
    wrong_values = np.unique(values[is_used & is_wrong])
    if wrong_values.size:
        shown = listing(("a blank" if np.isnan(value) else f"{value:g}" for value in wrong_values), limit=3)
        raise SettingError(
            key,
            f"column '{series.name}' must hold numbers of 0 or more, but holds {shown}. "
            "Mend those rows, or drop them with data.where.",
        )
    return np.where(is_blank | is_wrong, 0.0, values)
