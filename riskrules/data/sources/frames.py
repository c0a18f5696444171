"""pandas and polars frames as input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from riskrules import parallel
from riskrules.data.sources.databases import series_of
from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.names import check_distinct
from riskrules.data.sources.raw import frame_of
from riskrules.errors import InputError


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
    try:
        return pl.Series(name, pl.from_pandas(series))
    except (ValueError, TypeError, NotImplementedError, OverflowError):  # objects of several types
        return series_of(name, series.astype(object).where(series.notna(), None).tolist())
