"""Queries on a frame, in this process's own DuckDB. Any thread may run them.

Frames go in and out by Arrow's C interface, for which neither pyarrow nor pandas is loaded.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, Statement

# The optimiser takes longer over a large query than it saves on fewer rows than these.
_ROWS_WORTH_OPTIMISING = 100_000

_opening = threading.Lock()


@dataclass(frozen=True)
class _ArrowStream:
    """DuckDB would hand a polars frame to pyarrow first."""

    frame: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


@contextmanager
def connected(frame: pl.DataFrame, *, table: str) -> Iterator["DuckDBPyConnection"]:
    """A connection of its own, in which the frame is a table."""
    with _opening:
        connection = _database(os.getpid()).cursor()
    with connection:
        if len(frame) < _ROWS_WORTH_OPTIMISING:
            connection.execute("PRAGMA disable_optimizer")
        connection.register(table, _ArrowStream(frame))
        yield connection


def result_of(query: str, connection: "DuckDBPyConnection") -> pl.DataFrame:
    return pl.DataFrame(connection.sql(query))


def result_of_long(query: str, connection: "DuckDBPyConnection") -> pl.DataFrame:
    """By way of a table, since a relation has its query parsed and bound twice."""
    connection.execute(_parsed(f"CREATE OR REPLACE TEMPORARY TABLE riskrules_result AS {query}"))
    return result_of("FROM riskrules_result", connection)


@lru_cache(maxsize=4)
def _parsed(statement: str) -> "Statement":
    with _opening:
        connection = _database(os.getpid()).cursor()
    with connection:
        (parsed,) = connection.extract_statements(statement)
    return parsed


@cache
def _database(process: int) -> "DuckDBPyConnection":
    """Opening one takes longer than a small query does. A forked child needs its own."""
    import duckdb

    # One thread reads a frame anyway. Callers run several queries at once.
    return duckdb.connect(config={"threads": 1})
