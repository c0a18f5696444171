"""Queries on a frame, in this process's own DuckDB. Any thread may run them.

Frames go in and out by Arrow's C interface, for which neither pyarrow nor pandas is loaded.
"""

import os
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, Statement

# On fewer rows, or with a long query, the optimiser takes more time than it saves.
_ROWS_WORTH_OPTIMISING = 50_000
_LONG_QUERY = 50_000  # characters

_opening = threading.Lock()


@dataclass(frozen=True)
class _ArrowStream:
    """DuckDB would hand a polars frame to pyarrow first."""

    frame: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def result_of(query: str, frame: pl.DataFrame, *, table: str) -> pl.DataFrame:
    """The query reads the frame once, by the name `table`."""
    is_long = len(query) >= _LONG_QUERY
    with _connection() as connection:
        if is_long or len(frame) < _ROWS_WORTH_OPTIMISING:
            connection.execute("PRAGMA disable_optimizer")
        connection.register(table, _ArrowStream(frame))
        if not is_long:
            return pl.DataFrame(connection.sql(query))
        # By way of a table, since a relation has its query parsed and bound twice.
        connection.execute(_parsed(f"CREATE TEMPORARY TABLE riskrules_result AS {query}"))
        return pl.DataFrame(connection.sql("FROM riskrules_result"))


@lru_cache(maxsize=4)
def _parsed(statement: str) -> "Statement":
    with _connection() as connection:
        (parsed,) = connection.extract_statements(statement)
    return parsed


def _connection() -> "DuckDBPyConnection":
    """With tables and settings of its own."""
    with _opening:
        return _database(os.getpid()).cursor()


@cache
def _database(process: int) -> "DuckDBPyConnection":
    """Opening one takes longer than a small query does. A forked child needs its own."""
    import duckdb

    # One thread reads a frame anyway. Callers run several queries at once.
    return duckdb.connect(config={"threads": 1})
