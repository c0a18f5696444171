"""The SQL engines, each behind `load` and `query`."""

import datetime
import json
import os
import shutil
import sqlite3
import sys
import time
from decimal import Decimal

import pytest
from servers import PROGRAMS, installed, mariadb_server, postgres_server, trino_server
from support import need

from riskrules.export.sql.dialects import DIALECTS


def on_engines(*names):
    """Runs a test once for each of these engines, which it gets as the fixture `engine`."""
    engines = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("engine", engines, indirect=True)


on_every_engine = on_engines("duckdb", "sqlite", "postgres", "mysql", "spark", "clickhouse", "trino")


class Engine:
    """Over a DB-API connection."""

    def __init__(self, name, connection, *, placeholder="%s", types=None, url=None, nan=True, infinite=True):
        self.name = name
        self.connection = connection
        self.placeholder = placeholder
        self.types = types  # SQL types, by the name of the polars type
        self.url = url
        self.holds = {"nan": nan, "infinite": infinite}

    def execute(self, sql):
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return cursor

    def query(self, sql):
        return [tuple(row) for row in self.execute(sql).fetchall()]

    def load(self, table, frame):
        quote = DIALECTS[self.name].quote
        columns = ", ".join(f"{quote(name)} {self.types[str(kind.base_type())]}" for name, kind in frame.schema.items())
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.execute(f"CREATE TABLE {table} ({columns})")
        rows = [
            [str(cell) if isinstance(cell, Decimal | datetime.date) else cell for cell in row] for row in frame.rows()
        ]
        placeholders = ", ".join([self.placeholder] * frame.width)
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)


def _types(*, double, single, text, timestamp="TIMESTAMP"):
    return {
        "Int64": "BIGINT",
        "Float64": double,
        "Float32": single,
        "Decimal": "DECIMAL(18, 4)",
        "String": text,
        "Boolean": "BOOLEAN",
        "Date": "DATE",
        "Datetime": timestamp,
    }


class DuckDB(Engine):
    def load(self, table, frame):
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.from_arrow(frame.to_arrow()).create(table)


class Spark(Engine):
    def execute(self, sql):
        return self.connection.sql(sql)

    def query(self, sql):
        return [tuple(row) for row in self.execute(sql).collect()]

    def load(self, table, frame):
        self.connection.createDataFrame(frame.to_arrow()).coalesce(2).cache().createOrReplaceTempView(table)


class ClickHouse(Engine):
    def __init__(self, session, folder):
        super().__init__("clickhouse", session)
        self.folder = folder

    def execute(self, sql):
        return self.connection.query(sql, "ArrowTable")

    def query(self, sql):
        return list(zip(*(column.to_pylist() for column in self.execute(sql).columns), strict=True))

    def load(self, table, frame):
        path = self.folder / "rows.parquet"
        frame.write_parquet(path)
        self.execute(f"CREATE OR REPLACE TABLE {table} ENGINE = Memory AS SELECT * FROM file('{path}', Parquet)")


class Trino(Engine):
    def wait_for_its_node(self, seconds=60):
        """The server says that it has started a moment before its node can read a table."""
        from trino.exceptions import TrinoQueryError

        deadline = time.monotonic() + seconds
        while True:
            try:
                self.execute("CREATE TABLE IF NOT EXISTS readiness AS SELECT 1 AS one")
                self.query("SELECT one FROM readiness")
                break
            except TrinoQueryError as error:
                if error.error_name != "NO_NODES_AVAILABLE" or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
        self.execute("DROP TABLE readiness")

    def execute(self, sql):
        cursor = super().execute(sql.rstrip().removesuffix(";"))  # only its command line takes one
        cursor.rows = cursor.fetchall()  # a statement is done once its result has been read
        return cursor

    def query(self, sql):
        return [tuple(row) for row in self.execute(sql).rows]

    def load(self, table, frame):
        """As JSON, in pieces under the limit for a query's length."""
        names = [DIALECTS["trino"].quote(name) for name in frame.columns]
        types = [self.types[str(kind.base_type())] for kind in frame.dtypes]
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.execute(f"CREATE TABLE {table} ({', '.join(map(' '.join, zip(names, types, strict=True)))})")
        cells = ", ".join(f"CAST(cells[{number}] AS {kind})" for number, kind in enumerate(types, 1))
        for piece in frame.iter_slices(40_000 // frame.width):
            rows = json.dumps([[_as_text(cell) for cell in row] for row in piece.rows()]).replace("'", "''")
            source = f"UNNEST(CAST(JSON '{rows}' AS ARRAY(ARRAY(VARCHAR)))) AS u (cells)"
            self.execute(f"INSERT INTO {table} SELECT {cells} FROM {source}")


def _as_text(cell):
    if cell is None:
        return None
    return json.dumps(cell) if isinstance(cell, float) else str(cell)


def need_server(name):
    need(installed(name), f"{PROGRAMS[name][0]} is not installed")


@pytest.fixture(scope="session")
def trino_engine():
    import trino

    need_server("trino")
    with trino_server() as port:
        connection = trino.dbapi.connect("127.0.0.1", port, user="analyst", catalog="memory", schema="default")
        url = f"trino://analyst@127.0.0.1:{port}/memory/default"
        engine = Trino("trino", connection, types=_types(double="DOUBLE", single="REAL", text="VARCHAR"), url=url)
        engine.wait_for_its_node()
        yield engine


@pytest.fixture(scope="session")
def duckdb_engine():
    import duckdb

    return DuckDB("duckdb", duckdb.connect())


@pytest.fixture(scope="session")
def sqlite_engine(tmp_path_factory):
    path = tmp_path_factory.mktemp("sqlite") / "loans.db"
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("PRAGMA journal_mode = MEMORY")
    types = _types(double="REAL", single="REAL", text="TEXT")
    return Engine("sqlite", connection, placeholder="?", types=types, url=f"sqlite:///{path}", nan=False)


@pytest.fixture(scope="session")
def postgres_engine():
    import psycopg

    need_server("postgres")
    with (
        postgres_server() as folder,
        psycopg.connect(host=folder, user="analyst", dbname="postgres", autocommit=True) as connection,
    ):
        connection.execute("SET synchronous_commit = off")
        url = f"postgresql://analyst:s3cr@t/#@/postgres?host={folder}"
        yield Engine(
            "postgres", connection, types=_types(double="DOUBLE PRECISION", single="REAL", text="TEXT"), url=url
        )


@pytest.fixture(scope="session")
def mysql_engine():
    import pymysql

    need_server("mysql")
    with mariadb_server() as socket:
        connection = pymysql.connect(unix_socket=socket, user="root", charset="utf8mb4", autocommit=True)
        url = f"mysql://analyst:s3cr@t/#@localhost/bank?unix_socket={socket}"
        types = _types(double="DOUBLE", single="FLOAT", text="VARCHAR(100)", timestamp="DATETIME")
        engine = Engine("mysql", connection, types=types, url=url, nan=False, infinite=False)
        engine.execute("CREATE DATABASE bank")
        engine.execute("USE bank")
        engine.execute("GRANT ALL ON bank.* TO analyst@localhost IDENTIFIED BY 's3cr@t/#'")
        yield engine


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    need(shutil.which("java"), "Java is not installed")
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # Its jobs here are too short for the optimising compiler to pay.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def spark_engine(spark):
    return Spark("spark", spark)


@pytest.fixture(scope="session")
def clickhouse_engine(tmp_path_factory):
    from chdb.session import Session

    with Session() as session:
        yield ClickHouse(session, tmp_path_factory.mktemp("clickhouse"))


@pytest.fixture
def engine(request):
    return request.getfixturevalue(f"{request.param}_engine")
