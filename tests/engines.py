"""The six SQL engines, each behind `load` and `query`. The servers listen only on sockets in scratch folders."""

import getpass
import glob
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import pytest
from support import need, program

from riskrules.export.sql.dialects import DIALECTS

ENGINES = [
    pytest.param(name, marks=pytest.mark.xdist_group(name))
    for name in ("duckdb", "sqlite", "postgres", "mysql", "spark", "clickhouse")
]


class Engine:
    """Over a DB-API connection."""

    def __init__(self, name, connection, mark, types, url=None, nan=True, infinite=True):
        self.name, self.connection, self.mark, self.types, self.url = name, connection, mark, types, url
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
        rows = [[str(x) if isinstance(x, Decimal) else x for x in row] for row in frame.rows()]
        self.connection.cursor().executemany(
            f"INSERT INTO {table} VALUES ({', '.join([self.mark] * frame.width)})", rows
        )


def _types(double, real, text, boolean="BOOLEAN"):
    return {
        "Int64": "BIGINT",
        "Float64": double,
        "Float32": real,
        "Decimal": "DECIMAL(18, 4)",
        "String": text,
        "Boolean": boolean,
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
    def execute(self, sql):
        return self.connection.query(sql, "ArrowTable")

    def query(self, sql):
        return list(zip(*(column.to_pylist() for column in self.execute(sql).columns), strict=True))

    def load(self, table, frame):
        frame.write_parquet(path := self.url / "rows.parquet")
        self.execute(f"CREATE OR REPLACE TABLE {table} ENGINE = Memory AS SELECT * FROM file('{path}', Parquet)")


@pytest.fixture(scope="session")
def duckdb_engine():
    import duckdb

    return DuckDB("duckdb", duckdb.connect(), "?", {})


@pytest.fixture(scope="session")
def sqlite_engine(tmp_path_factory):
    path = tmp_path_factory.mktemp("sqlite") / "loans.db"
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("PRAGMA journal_mode = MEMORY")
    return Engine("sqlite", connection, "?", _types("REAL", "REAL", "TEXT"), f"sqlite:///{path}", nan=False)


@pytest.fixture(scope="session")
def postgres_engine():
    import psycopg

    tools = Path(program("initdb", *glob.glob("/usr/lib/postgresql/*/bin/initdb"))).resolve().parent
    folder = tempfile.mkdtemp(prefix="pg")
    user = "postgres" if getpass.getuser() == "root" else None  # the server refuses to run as root
    if user:
        shutil.chown(folder, user)

    def call(*command):
        subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

    call(tools / "initdb", "-D", "db", "-A", "trust", "-U", "analyst", "-E", "UTF8", "--locale=C", "--no-sync")
    call(
        tools / "pg_ctl",
        "-D",
        "db",
        "-w",
        "-l",
        "log",
        "-o",
        f"-c listen_addresses='' -c fsync=off -c jit=off -k {folder}",
        "start",
    )
    with psycopg.connect(host=folder, user="analyst", dbname="postgres", autocommit=True) as connection:
        url = f"postgresql://analyst:s3cr@t/#@/postgres?host={folder}"
        yield Engine("postgres", connection, "%s", _types("DOUBLE PRECISION", "REAL", "TEXT"), url)
    call(tools / "pg_ctl", "-D", "db", "-m", "immediate", "stop")
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def mysql_engine():
    import pymysql

    folder = Path(tempfile.mkdtemp(prefix="maria"))
    options = ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder / 'db'}"]
    subprocess.run(
        [program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal"],
        check=True,
        capture_output=True,
    )
    options += [f"--socket={folder / 'sock'}", "--skip-networking", "--character-set-server=utf8mb4"]
    with subprocess.Popen([program("mariadbd", "/usr/sbin/mariadbd"), *options], stderr=subprocess.DEVNULL) as server:
        try:
            while not (folder / "sock").exists() and server.poll() is None:
                time.sleep(0.1)
            connection = pymysql.connect(
                unix_socket=str(folder / "sock"), user="root", charset="utf8mb4", autocommit=True
            )
            url = f"mysql://analyst:s3cr@t/#@localhost/bank?unix_socket={folder / 'sock'}"
            engine = Engine(
                "mysql", connection, "%s", _types("DOUBLE", "FLOAT", "VARCHAR(100)"), url, nan=False, infinite=False
            )
            for sql in (
                "CREATE DATABASE bank",
                "USE bank",
                "GRANT ALL ON bank.* TO analyst@localhost IDENTIFIED BY 's3cr@t/#'",
            ):
                engine.execute(sql)
            yield engine
        finally:
            server.terminate()
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    need(shutil.which("java"), "Java is not installed")
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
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
    return Spark("spark", spark, "", {})


@pytest.fixture(scope="session")
def clickhouse_engine(tmp_path_factory):
    from chdb.session import Session

    with Session() as session:
        yield ClickHouse("clickhouse", session, "", {}, tmp_path_factory.mktemp("clickhouse"))


@pytest.fixture
def engine(request):
    return request.getfixturevalue(f"{request.param}_engine")
