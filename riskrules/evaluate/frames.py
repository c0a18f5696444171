"""Keyed frames: what every analysis returns. Columns have stable keys, and what cannot be measured is null."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from riskrules.core.text import Words
from riskrules.core.types import Array


def keyed_frame(columns: Mapping[str, Iterable[object]]) -> pl.DataFrame:
    """A column may hold words that still wait for their language."""
    return pl.DataFrame([_series(key, values) for key, values in columns.items()])


def frame_of_records(records: Sequence[Mapping[str, object]], keys: Sequence[str] | None = None) -> pl.DataFrame:
    """A row for each record. Give the `keys` where there may be no record, or where a record may lack one."""
    return keyed_frame({key: [record.get(key) for record in records] for key in keys or records[0]})


def prefixed(prefix: str, columns: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}_{key}": values for key, values in columns.items()}


def _series(key: str, values: Iterable[object]) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(key)
    if isinstance(values, np.ndarray) and values.dtype != object:
        finite = np.where(np.isfinite(values), values, np.nan) if values.dtype.kind == "f" else values
        return pl.Series(key, finite, nan_to_null=True)
    cells = list(values)
    kinds = set(map(type, cells))
    if any(issubclass(kind, np.generic) for kind in kinds):
        cells = [value.item() if isinstance(value, np.generic) else value for value in cells]
        kinds = set(map(type, cells))
    if any(issubclass(kind, Words) and not issubclass(kind, str) for kind in kinds):
        return pl.Series(key, cells, dtype=pl.Object)
    if any(issubclass(kind, float) for kind in kinds):
        return _series(key, np.array(cells, float))  # None becomes NaN
    return pl.Series(key, cells, strict=False)
