"""The X and y that scikit-learn takes, as named columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from riskrules.core.errors import InputError
from riskrules.data.sources.frames import column_names, is_frame, library_of, series_of, to_polars
from riskrules.data.sources.names import check_distinct, locate


def feature_names(x: Any, *, fitted_names: Sequence[str] | None, width: int, beside: str | None) -> list[str]:
    """Those that the estimator knows, else those of X but the column `beside`, else x0, x1 and so on."""
    if fitted_names is not None:
        check_distinct("The estimator", fitted_names)
        return list(fitted_names)
    if not is_frame(x):
        return [f"x{position}" for position in range(width)]
    names = [name for name in column_names(x) if name != beside]
    _check_width(len(names), width)
    return names


def number_columns(x: Any, names: Sequence[str], *, wanted: Sequence[str]) -> tuple[dict[str, pl.Series], int]:
    """The `wanted` columns, and the number of rows. A frame's columns are found by name, and an array's by position."""
    if not is_frame(x):
        matrix = _matrix(x, width=len(names))
        return {name: _array_column(name, matrix[:, [names.index(name)]]) for name in wanted}, matrix.shape[0]
    if library_of(x) == "pyspark":
        raise InputError("X must be a pandas or polars frame, or an array. Give a sample, as in X.limit(n).toPandas().")
    found = locate(list(dict.fromkeys([*names, *wanted])), column_names(x), "X")
    frame = to_polars(x, list(dict.fromkeys(found.values())))
    columns = {name: _numbers(frame[own].alias(name)) for name, own in found.items()}
    return {name: columns[name] for name in wanted}, len(frame)


def _matrix(x: Any, *, width: int) -> Any:
    matrix = x.tocsc() if sparse.issparse(x) else _array("X", x)
    if matrix.ndim != 2:
        raise InputError(f"X must be a frame, or an array of rows by columns, but has {matrix.ndim} dimensions.")
    _check_width(matrix.shape[1], width)
    return matrix


def _array(name: str, given: Any) -> np.ndarray:
    try:
        return np.asarray(given)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give a frame or an array.") from None


def _check_width(columns: int, width: int) -> None:
    if columns != width:
        raise InputError(
            f"X has {columns:,} columns, but the tree was fitted on {width:,}. Without names on both sides, X must "
            "hold exactly those, in their order."
        )


def _array_column(name: str, part: Any) -> pl.Series:
    return _numbers(_series(name, (part.toarray() if sparse.issparse(part) else part).ravel()))


def _series(name: str, cells: np.ndarray) -> pl.Series:
    if cells.dtype.kind in "iubU":
        return pl.Series(name, cells)
    if cells.dtype.kind == "f":
        return pl.Series(name, cells.astype(float))
    import pandas as pd

    values = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    return series_of(name, [None if is_blank else own for own, is_blank in zip(values, pd.isna(cells), strict=True)])


def _numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Null:
        return cells.cast(pl.Float64)
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        content = "text" if cells.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum) else cells.dtype
        raise InputError(
            f"Column '{cells.name}' of X holds {content}, but a scikit-learn tree reads numbers. Give X as the tree "
            "got it, after any encoding."
        )
    return cells


def outcome_column(y: Any, *, rows: int) -> pl.Series:
    """By position, under y's own name if it has one. A frame or an array of one column will do."""
    cells = _array("y", y)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise InputError(f"y must hold one outcome for each row of X, but has the shape {cells.shape}.")
    if len(cells) != rows:
        raise InputError(f"y has {len(cells):,} rows, but X has {rows:,}. Give one outcome for each row.")
    name = column_names(y)[0] if is_frame(y) else getattr(y, "name", None)
    return _series(name if isinstance(name, str) else "", cells.ravel())
