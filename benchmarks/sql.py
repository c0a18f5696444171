"""What the SQL of a 20-column card with reasons costs in each engine, at its default settings."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import psycopg
import pymysql

import riskrules
from benchmarks.book import TARGET, book
from benchmarks.measure import seconds, show
from tests.servers import mariadb_server, postgres_server

_SIZES = (20_000, 200_000)
_SELF_TEST_ROWS = 20_000
_CONFIG = TARGET | {"data": {"id": "id"}, "decisions": {"refer_above": 0.12, "decline_above": 0.25}}
_TYPES = {pl.Int64: "BIGINT", pl.Float64: "DOUBLE PRECISION", pl.String: "VARCHAR(20)"}


def applications(rows: int, seed: int) -> pl.DataFrame:
    return book(rows, columns=20, seed=seed).with_columns(id=pl.int_range(pl.len()))


def connections(folder: str) -> Iterator[tuple[str, str, Any]]:
    """The title, the dialect and a connection of one engine after another."""
    with (
        postgres_server() as host,
        psycopg.connect(host=host, user="analyst", dbname="postgres", autocommit=True) as own,
    ):
        yield "PostgreSQL", "postgres", own
    with mariadb_server() as socket, pymysql.connect(unix_socket=socket, user="root", autocommit=True) as own:
        own.cursor().execute("CREATE DATABASE bank")
        own.select_db("bank")
        yield "MariaDB", "mysql", own
    with closing(sqlite3.connect(Path(folder, "bank.db"), isolation_level=None)) as own:
        yield "SQLite", "sqlite", own
    with duckdb.connect(Path(folder, "bank.duckdb")) as own:
        yield "DuckDB", "duckdb", own


def load(cursor: Any, dialect: str, frame: pl.DataFrame) -> None:
    columns = ", ".join(f"{name} {_TYPES[dtype.base_type()]}" for name, dtype in frame.schema.items())
    cursor.execute("DROP TABLE IF EXISTS applications")
    cursor.execute(f"CREATE TABLE applications ({columns})")
    if dialect == "duckdb":
        cursor.from_arrow(frame.to_arrow()).insert_into("applications")
    elif dialect == "postgres":
        with cursor.copy("COPY applications FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False))
        cursor.execute("VACUUM ANALYZE applications")
    else:
        marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * frame.width)
        cursor.execute("BEGIN")
        for part in frame.iter_slices(100_000):
            cursor.executemany(f"INSERT INTO applications VALUES ({marks})", part.rows())
        cursor.execute("COMMIT")


def seconds_to_store(cursor: Any, query: str) -> float:
    """Into a table, so that the engine works out every output and no driver is timed."""

    def store() -> None:
        cursor.execute(f"CREATE TABLE scores AS {query}")
        cursor.execute("DROP TABLE scores")

    return seconds(store)


def seconds_to_pass(cursor: Any, self_test: str) -> float:
    def run() -> None:
        cursor.execute(self_test)
        assert not cursor.fetchall()

    return seconds(run)


def costs(folder: str) -> Iterator[list[object]]:
    card = riskrules.fit(applications(200_000, seed=0), _CONFIG | {"scorecard": {"min_iv": 0}}, model="scorecard")
    assert len(card.inputs) == 20
    for title, dialect, connection in connections(folder):
        cursor = connection.cursor()
        bare_query = f"SELECT {card.export(dialect=dialect, form='case')} AS score FROM applications"
        smaller = None
        for rows in _SIZES:
            load(cursor, dialect, applications(rows, seed=1))
            bare = seconds_to_store(cursor, bare_query)
            whole = seconds_to_store(cursor, card.export(dialect=dialect))
            self_test: float | str = ""
            if rows == _SELF_TEST_ROWS:
                self_test = seconds_to_pass(cursor, card.export(dialect=dialect, form="selftest")) / whole
            yield [title, f"{rows:,}", bare, whole, whole / bare, whole / smaller if smaller else "", self_test]
            smaller = whole


def main() -> None:
    headings = (
        "",
        "Rows",
        "Bare CASE, seconds",
        "SELECT, seconds",
        "÷ CASE",
        "÷ a tenth of the rows",
        "Self-test ÷ SELECT",
    )
    with tempfile.TemporaryDirectory() as folder:
        show("The SQL of a card of 20 columns with reasons", headings, costs(folder))
