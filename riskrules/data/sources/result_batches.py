"""The result of a query as frames. Each has the given number of rows, but for the last, which is shorter or empty."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from riskrules.data.sources.frames import series_of

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

# Gives the next rows of a result, at most that many.
Fetch = Callable[[int], Sequence[Sequence[object]]]

# The types of DuckDB that Arrow carries without loss, each with the type that its Python values would get.
_DUCKDB_TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"], pl.Int64),
    **dict.fromkeys(["FLOAT", "DOUBLE"], pl.Float64),
    **dict.fromkeys(["VARCHAR", "ENUM"], pl.String),
    "BOOLEAN": pl.Boolean,
    "BLOB": pl.Binary,
    "DATE": pl.Date,
    "TIMESTAMP": pl.Datetime,
    "DECIMAL": pl.Decimal,
}


def batches_of_rows(names: Sequence[str], fetch: Fetch, size: int) -> Iterator[pl.DataFrame]:
    while True:
        # Slicing one flat list is several times faster than zip(*rows).
        cells = list(chain.from_iterable(fetch(size)))
        frame = pl.DataFrame([series_of(name, cells[position :: len(names)]) for position, name in enumerate(names)])
        yield frame
        if len(frame) < size:
            return


def duckdb_batches(connection: "DuckDBPyConnection", query: str, size: int) -> Iterator[pl.DataFrame]:
    """The same frames as from its rows, but without making a Python object of each cell where that can be helped."""
    result = connection.sql(query)
    names = result.columns
    dtypes = [_DUCKDB_TYPES.get(kind.id.upper()) for kind in result.types]
    if None in dtypes:
        yield from batches_of_rows(names, connection.execute(query).fetchmany, size)
        return
    # Older versions know only the second name.
    read = getattr(result, "to_arrow_reader", None) or result.fetch_arrow_reader
    for table in _in_equal_parts(read(size), size):
        columns = zip(names, table.columns, dtypes, strict=True)
        yield pl.DataFrame([_typed(name, cells, dtype) for name, cells, dtype in columns if dtype])


def _in_equal_parts(reader: "pa.RecordBatchReader", size: int) -> Iterator["pa.Table"]:
    import pyarrow as pa

    waiting = reader.schema.empty_table()
    for batch in reader:
        waiting = pa.Table.from_batches([*(waiting.to_batches() if len(waiting) else []), batch])
        while len(waiting) >= size:
            yield waiting.slice(0, size)
            waiting = waiting.slice(size)
    yield waiting


def _typed(name: str, cells: "pa.ChunkedArray", dtype: type[pl.DataType]) -> pl.Series:
    if cells.null_count == len(cells):
        return series_of(name, [None] * len(cells))
    if dtype == pl.Decimal:
        return series_of(name, cells.to_pylist())
    series = pl.Series(name, cells)
    # DuckDB's infinite dates are the first and the last of Python's.
    if dtype == pl.Date:
        return series.clip(datetime.date.min, datetime.date.max)
    if dtype == pl.Datetime:
        return series.clip(datetime.datetime.min, datetime.datetime.max)
    return series.cast(dtype)
