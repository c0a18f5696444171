"""Frames of pandas, polars and Arrow, and columns of Python objects, as input."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from types import NoneType
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.errors import InputError
from riskrules.core.types import Frame
from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.names import check_distinct
from riskrules.data.sources.raw import frame_of
from riskrules.model.schema import spell

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def _library(frame: object) -> str | None:
    for ancestor in type(frame).__mro__:
        package = ancestor.__module__.partition(".")[0]
        if ancestor.__name__ in ("DataFrame", "LazyFrame") and package in ("pandas", "polars", "pyspark"):
            return package
    return None


def is_frame(frame: object) -> bool:
    return _library(frame) is not None


def library_of(frame: object) -> str:
    """'pandas', 'polars' or 'pyspark', without importing any of them."""
    if library := _library(frame):
        return library
    raise InputError(f"Expected a pandas, polars or Spark DataFrame, but got {type(frame).__name__}.")


def column_names(frame: Frame) -> list[str]:
    """The names as text. Raises if one repeats, or if there are too many."""
    is_polars = library_of(frame) == "polars"
    names = frame.collect_schema().names() if is_polars else [str(name) for name in frame.columns]
    check_columns("The frame", len(names))
    check_distinct("The frame", names)
    return names


def to_polars(frame: Frame, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """These columns, or all, of a pandas or polars frame."""
    names = column_names(frame)
    wanted = names if columns is None else columns
    positions = [names.index(name) for name in wanted]
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame_of([frame.to_series(position) for position in positions], len(frame))
    named_columns = [(names[position], frame.iloc[:, position]) for position in positions]
    return frame_of(parallel.each(lambda named: _from_pandas(*named), named_columns), len(frame))


def _from_pandas(name: str, series: "pd.Series") -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":  # floats, integers and booleans
        return pl.Series(name, np.ascontiguousarray(series.to_numpy()))
    if series.dtype.name == "category":
        return _from_categorical(name, series)
    if series.dtype.name.startswith("period["):
        series = series.dt.to_timestamp()  # a month is read as its first day
    elif series.dtype.name.startswith("interval"):
        return series_of(name, _objects(series))  # the bands of pandas.cut, as their labels
    elif getattr(series.dtype, "tz", None):
        series = series.dt.tz_localize(None)  # the local time, whose day is the one that a CSV file would show
    elif series.dtype == object and isinstance(_first_filled(series), datetime.datetime | Decimal):
        return series_of(name, _objects(series))
    try:
        return pl.Series(name, pl.from_pandas(series))
    except (ValueError, TypeError, NotImplementedError, OverflowError):  # objects of several types
        return series_of(name, _objects(series))


def _from_categorical(name: str, series: "pd.Series") -> pl.Series:
    levels = _from_pandas(name, series.cat.categories.to_series())
    if levels.dtype == pl.String:
        levels = levels.cast(pl.Enum(levels))
    # A blank's code is -1, which this cast makes null.
    codes = pl.Series(series.cat.codes.to_numpy()).cast(pl.UInt32, strict=False)
    return levels.gather(codes)


def _first_filled(series: "pd.Series") -> object:
    return next(iter(series.dropna()), None)


def _objects(series: "pd.Series") -> list[object]:
    """The cells, with None for each of pandas' blanks."""
    return series.astype(object).where(series.notna(), None).tolist()


def from_arrow(table: "pa.Table | pa.RecordBatch") -> pl.DataFrame:
    """Timestamps with a zone become local times, since polars knows no zone that is only an offset."""
    import pyarrow.compute

    for position, column in enumerate(table.schema):
        if getattr(column.type, "tz", None):
            table = table.set_column(position, column.name, pyarrow.compute.local_timestamp(table.column(position)))
    return pl.DataFrame(table)


def series_of(name: str, cells: Sequence[object]) -> pl.Series:
    """Python objects as a column. Numbers mixed with text become text, which is then typed as a file's would be."""
    types = {type(cell) for cell in cells} - {NoneType}
    if not types:
        return pl.Series(name, cells, strict=False)
    if types <= {int, float, Decimal}:
        return _numbers(name, cast(Sequence[int | float | Decimal | None], cells), types)
    if all(issubclass(cell_type, datetime.datetime) for cell_type in types):
        times = cast(Sequence[datetime.datetime | None], cells)
        return pl.Series(name, [None if time is None else time.replace(tzinfo=None) for time in times], pl.Datetime)
    if len(types) > 1 or any(cell_type.__module__ not in ("builtins", "datetime") for cell_type in types):
        return pl.Series(name, [None if cell is None else spell(cell) for cell in cells], pl.String)
    return pl.Series(name, cells, strict=False)


def _numbers(name: str, cells: Sequence[int | float | Decimal | None], types: set[type]) -> pl.Series:
    if types == {int}:
        return _whole_numbers(name, cast(Sequence[int | None], cells))
    if float not in types and _are_whole_decimals(cells):
        return _whole_numbers(name, [None if cell is None else int(cell) for cell in cells])
    return pl.Series(name, [None if cell is None else float(cell) for cell in cells], pl.Float64)


def _whole_numbers(name: str, cells: Sequence[int | None]) -> pl.Series:
    largest = max(map(abs, filter(None, cells)), default=0)
    if largest < 2**63:
        return pl.Series(name, cells, pl.Int64)
    return pl.Series(name, [None if cell is None else Decimal(cell) for cell in cells], pl.Decimal(38, 0))


def _are_whole_decimals(cells: Sequence[int | float | Decimal | None]) -> bool:
    """Ids are often stored so, and a float would round those of 16 digits or more."""
    numbers = [Decimal(cell) for cell in cells if cell is not None]
    if not all(number.is_finite() and number == number.to_integral_value() for number in numbers):
        return False
    # An amount such as 1200.00 is whole only by chance.
    have_no_decimals = all(number.as_tuple().exponent == 0 for number in numbers)
    return have_no_decimals or max(map(abs, numbers)) > 2**53
