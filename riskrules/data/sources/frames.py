"""Frames of pandas, polars and Arrow, and columns of Python objects, as input."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.errors import InputError
from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.names import check_distinct
from riskrules.data.sources.raw import frame_of
from riskrules.model.schema import spell


def _library(frame: object) -> str | None:
    libraries = (
        kind.__module__.partition(".")[0] for kind in type(frame).__mro__ if kind.__name__ in ("DataFrame", "LazyFrame")
    )
    return next((library for library in libraries if library in ("pandas", "polars", "pyspark")), None)


def is_frame(frame: object) -> bool:
    return _library(frame) is not None


def library_of(frame: object) -> str:
    """'pandas', 'polars' or 'pyspark', without importing any of them."""
    if library := _library(frame):
        return library
    raise InputError(f"Expected a pandas, polars or Spark DataFrame, but got {type(frame).__name__}.")


def column_names(frame: Any) -> list[str]:
    names = frame.collect_schema().names() if library_of(frame) == "polars" else [str(name) for name in frame.columns]
    check_columns("The frame", len(names))
    check_distinct("The frame", names)
    return names


def to_polars(frame: Any, columns: Sequence[str] | None = None) -> pl.DataFrame:
    names = column_names(frame)
    positions = [names.index(name) for name in (names if columns is None else columns)]
    if library_of(frame) == "polars":
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        return frame_of([frame.to_series(j) for j in positions], len(frame))
    parts = [(names[j], frame.iloc[:, j]) for j in positions]
    return frame_of(parallel.each(lambda part: _from_pandas(*part), parts), len(frame))


def _from_pandas(name: str, series: Any) -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        return pl.Series(name, np.ascontiguousarray(series.to_numpy()))
    if series.dtype.name == "category":
        levels, codes = _from_pandas(name, series.cat.categories.to_series()), pl.Series(series.cat.codes.to_numpy())
        levels = levels.cast(pl.Enum(levels)) if levels.dtype == pl.String else levels
        return levels.gather(codes.cast(pl.UInt32, strict=False))
    if getattr(series.dtype, "tz", None):
        series = series.dt.tz_localize(None)  # the local time, whose day is the one that a CSV file would show
    elif series.dtype == object and isinstance(next(iter(series.dropna()), None), datetime.datetime | Decimal):
        return series_of(name, series.where(series.notna(), None).tolist())
    try:
        return pl.Series(name, pl.from_pandas(series))
    except (ValueError, TypeError, NotImplementedError, OverflowError):  # objects of several types
        return series_of(name, series.astype(object).where(series.notna(), None).tolist())


def from_arrow(table: Any) -> pl.DataFrame:
    """Timestamps with a zone become local times, since polars knows no zone that is only an offset."""
    import pyarrow.compute

    for position, column in enumerate(table.schema):
        if getattr(column.type, "tz", None):
            table = table.set_column(position, column.name, pyarrow.compute.local_timestamp(table.column(position)))
    return pl.DataFrame(table)


def series_of(name: str, cells: Sequence[Any]) -> pl.Series:
    """Python objects as a column. Numbers mixed with text become text, for the reader to judge."""
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds and kinds <= {Decimal, int} and (kinds == {int} or _are_whole_decimals(cells)):
        whole = [None if cell is None else int(cell) for cell in cells] if Decimal in kinds else cells
        fits = max(map(abs, filter(None, whole)), default=0) < 2**63
        return pl.Series(name, whole, pl.Int64 if fits else pl.Decimal(38, 0))
    if kinds and kinds <= {float, Decimal, int}:
        return pl.Series(name, [None if cell is None else float(cell) for cell in cells], pl.Float64)
    if kinds and all(issubclass(kind, datetime.datetime) for kind in kinds):
        return pl.Series(name, [cell and cell.replace(tzinfo=None) for cell in cells], pl.Datetime)
    if len(kinds) > 1 or any(kind.__module__ not in ("builtins", "datetime") for kind in kinds):
        return pl.Series(name, [None if cell is None else spell(cell) for cell in cells], pl.String)
    return pl.Series(name, cells, strict=False)


def _are_whole_decimals(cells: Sequence[Decimal | int | None]) -> bool:
    """Ids are often stored so, and a float would round those of 16 digits or more."""
    numbers = [Decimal(cell) for cell in cells if cell is not None]
    if not all(number.is_finite() and number == number.to_integral_value() for number in numbers):
        return False
    return all(number.as_tuple().exponent == 0 for number in numbers) or max(map(abs, numbers)) > 2**53
