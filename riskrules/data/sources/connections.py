"""Connections that can only read."""

import re
import sqlite3
import ssl
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING
from urllib.parse import quote

from sqlalchemy import URL, Connection, NullPool, create_engine

from riskrules.core.errors import InputError, import_extra, suggest

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CONNECT_SECONDS = "10"
# The steps of a DuckDB plan that hold no rows back.
_STREAMING_STEPS = {"SEQ_SCAN", "PROJECTION", "FILTER"}


@dataclass(frozen=True, kw_only=True)
class _Server:
    driver: str  # SQLAlchemy's name for it
    package: str  # which the extra of the dialect's name installs
    # They begin the transaction. A setting of the session would outlive it behind a pooler such as PgBouncer.
    opening: tuple[str, ...]


SERVERS = {
    "postgres": _Server(
        driver="postgresql+psycopg",
        package="psycopg",
        # Two scans of one table must meet its rows in the same order.
        opening=("SET TRANSACTION READ ONLY", "SET LOCAL synchronize_seqscans = off"),
    ),
    "mysql": _Server(driver="mysql+pymysql", package="pymysql", opening=("START TRANSACTION READ ONLY",)),
    "trino": _Server(driver="trino", package="trino", opening=()),  # where no SELECT can write
}
_SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")


def connect_server(dialect: str, url: URL) -> Connection:
    server = SERVERS[dialect]
    import_extra(server.package, dialect)
    arguments: dict[str, object] = {}
    if dialect == "postgres":
        url = _postgres_url(url)
    if dialect == "mysql":
        url, arguments = _mysql_settings(url)
    connection = create_engine(url, connect_args=arguments, poolclass=NullPool).connect()
    for statement in server.opening:
        connection.exec_driver_sql(statement)
    return connection


def _postgres_url(url: URL) -> URL:
    options = {"connect_timeout": _CONNECT_SECONDS, **url.query}
    if "database" in options:
        options["dbname"] = options.pop("database")
    return url.set(query=options)


def _mysql_settings(url: URL) -> tuple[URL, dict[str, object]]:
    """The driver knows no ssl-mode, and writes _ where MySQL's own clients write -."""
    options = {"charset": "utf8mb4", "connect_timeout": _CONNECT_SECONDS}
    options |= {key.replace("-", "_"): values[-1] for key, values in url.normalized_query.items()}
    arguments: dict[str, object] = {"port": int(options.pop("port"))} if "port" in options else {}
    mode = options.pop("ssl_mode", "PREFERRED").upper()
    if mode not in _SSL_MODES:
        raise InputError(f"There is no ssl-mode '{mode}'. {suggest(mode, _SSL_MODES)}")
    if mode == "DISABLED":
        arguments["ssl_disabled"] = True
    elif mode != "PREFERRED":
        context = ssl.create_default_context(cafile=options.pop("ssl_ca", None))
        context.check_hostname = mode == "VERIFY_IDENTITY"
        context.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
        if "ssl_cert" in options:
            context.load_cert_chain(options.pop("ssl_cert"), keyfile=options.pop("ssl_key", None))
        arguments["ssl"] = context
    return url.set(query=options), arguments


def connect_sqlite(path: Path) -> Connection:
    # A read-only file still lets ATTACH and VACUUM INTO write others.
    def refuse_attach(action: int, *_: str | None) -> int:
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK

    def open_file() -> sqlite3.Connection:
        connection = sqlite3.connect(sqlite_uri(path.absolute()), uri=True)
        connection.set_authorizer(refuse_attach)
        return connection

    return create_engine("sqlite://", creator=open_file, poolclass=NullPool).connect()


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host, so the server of a network share stays in the path."""
    slashed = path.as_posix()
    return f"file://{'' if slashed.startswith('/') else '/'}{quote(slashed, safe='/:')}?mode=ro"


def connect_duckdb(path: Path) -> "DuckDBPyConnection":
    import duckdb

    # That optimizer turns a long IN list into a join, after which rows come in any order.
    settings = {"enable_external_access": "false", "disabled_optimizers": "in_clause"}
    return duckdb.connect(path, read_only=True, config={**settings})


def limit_cache(connection: "DuckDBPyConnection", query: str, *, columns: int) -> None:
    """DuckDB keeps each block that it has read until most of the RAM is full, although a plain scan needs none twice.

    The limit holds for all connections to the file. A query that joins or sorts, as a view may, gets none.
    """
    ((_, plan),) = connection.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()
    steps = set(re.findall(r'"name":\s*"(\w+)', plan))
    if steps and steps <= _STREAMING_STEPS:
        ((threads,),) = connection.execute("SELECT current_setting('threads')").fetchall()
        # Each thread holds a few blocks of each column at once.
        megabytes = 64 + threads * (16 + columns)
        connection.execute(f"SET memory_limit = '{megabytes}MB'")
