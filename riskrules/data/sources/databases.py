"""Read-only queries on a user's database. No password leaves this module."""

import os
import re
import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast
from urllib.parse import parse_qsl, unquote

import polars as pl

from riskrules.core.errors import InputError, import_extra
from riskrules.data.sources.frames import series_of
from riskrules.data.sources.names import check_distinct

if TYPE_CHECKING:
    import psycopg

_DIALECT_OF_SCHEME = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
}
# user:password@host:port/database?options
# The password runs to the last @, since people leave @, / and # in it unescaped.
_SERVER_ADDRESS = re.compile(
    r"(?:(?P<user>[^:@/]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>\[[^\]]*\]|[^:/?]*)(?::(?P<port>\d+))?"
    r"(?:/(?P<database>[^?]*))?"
    r"(?:\?(?P<options>.*))?",
    re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
# A quoted text or name, a comment, or else one character. MySQL runs what stands in /*! */, so that is no comment.
_SQL_PIECE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*(?!M?!).*?\*/|.""", re.DOTALL)
_CONNECT_SECONDS = 10
_FETCH_ROWS = 20_000


class _Cursor(Protocol):
    """What is used here of the DB-API, which every driver follows."""

    @property
    def description(self) -> Sequence[Sequence[object]] | None: ...

    def execute(self, query: str, /) -> object: ...

    def fetchmany(self, size: int, /) -> Sequence[Sequence[object]]: ...

    def close(self) -> None: ...


class _Connection(Protocol):
    def cursor(self) -> _Cursor: ...

    def close(self) -> None: ...


def masked(url: str) -> str:
    """The URL with *** for its password, whether that is an option or follows the user's name."""
    url = re.sub(r"(?i)(password|passwd|pwd)=[^&]*", r"\1=***", url)
    return re.sub(r"^((?:[^:@/]*:/+)?[^:@/]*):.*@", r"\1:***@", url, flags=re.DOTALL)


class Database:
    """`url` may name environment variables, as ${NAME}. The path of a database file starts at `folder`."""

    def __init__(self, url: str, folder: Path = Path()) -> None:
        self.name = masked(url)
        self._folder = folder
        self._secrets = [_environment(name) for name in _VARIABLE.findall(url)]  # to be hidden in drivers' messages
        full_url = _VARIABLE.sub(lambda match: _environment(match[1]), url)
        scheme, separator, self._address = full_url.partition("://")
        scheme, _, _driver = scheme.lower().partition("+")
        if not separator or scheme not in _DIALECT_OF_SCHEME:
            raise InputError(
                "The database URL must begin with sqlite:///, duckdb:///, postgresql:// or mysql://, as in "
                "postgresql://user@host/database."
            )
        self.dialect = _DIALECT_OF_SCHEME[scheme]

    def frames(self, query: str) -> Generator[pl.DataFrame, None, None]:
        """The result of one SELECT, in batches; at least one."""
        query = one_select(query)
        with self._explained("connect to"):
            connection = self._connect()
        with self._explained("query"), closing(connection), closing(self._cursor(connection)) as cursor:
            cursor.execute(query)
            names = [str(column[0]) for column in cursor.description or ()]
            check_distinct("The query's result", names)
            while True:
                rows = cursor.fetchmany(_FETCH_ROWS)
                yield _frame_of_rows(names, rows)
                if len(rows) < _FETCH_ROWS:
                    return

    def _connect(self) -> _Connection:
        if self.dialect == "sqlite":
            return _connect_sqlite(self._file())
        if self.dialect == "duckdb":
            return _connect_duckdb(self._file())
        if self.dialect == "postgres":
            return _connect_postgres(self._server_options())
        return _connect_mysql(self._server_options())

    def _cursor(self, connection: _Connection) -> _Cursor:
        if self.dialect == "postgres":
            # A cursor with a name leaves the rows on the server until they are fetched.
            return cast("psycopg.Connection", connection).cursor("riskrules")
        return connection.cursor()

    def _file(self) -> Path:
        path = self._folder / unquote(self._address.removeprefix("/"))
        if not path.is_file():
            raise InputError(
                f"There is no database file at {path}. An absolute path takes four slashes after the colon."
            )
        return path

    def _server_options(self) -> dict[str, str]:
        """The parts of the URL by name; an option after the ? overrules one before it. Notes the password."""
        parts = _SERVER_ADDRESS.fullmatch(self._address)
        if not parts:
            raise InputError("The database URL is malformed. Write it as scheme://user:password@host:port/database.")
        options = {"connect_timeout": str(_CONNECT_SECONDS)}
        for key in ("user", "password", "host", "port", "database"):
            if parts[key]:
                options[key] = unquote(parts[key])
        options.update(parse_qsl(parts["options"] or ""))
        self._secrets += [parts["password"] or "", options.get("password", "")]
        return options

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        """Turn a driver's error into ours, on one line and without secrets."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each driver has its own family of errors
            message = " ".join(str(error).split("\nLINE")[0].split())
            for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
                message = message.replace(secret, "***")
            raise InputError(f"Could not {doing} {self.name}: {message[:500]}") from None


def _connect_sqlite(path: Path) -> _Connection:
    # A read-only file still lets ATTACH and VACUUM INTO write others.
    def refuse_attach(action: int, *_: str | None) -> int:
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK

    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    connection.set_authorizer(refuse_attach)
    return connection


def _connect_duckdb(path: Path) -> _Connection:
    import duckdb

    return duckdb.connect(path, read_only=True, config={"enable_external_access": False})


def _connect_postgres(options: dict[str, str]) -> _Connection:
    if "database" in options:
        options["dbname"] = options.pop("database")
    # Two scans of one table must meet its rows in the same order.
    options["options"] = options.get("options", "") + " -c synchronize_seqscans=off"
    connection = import_extra("psycopg", "postgres").connect(**options)
    connection.read_only = True
    return connection


def _connect_mysql(options: dict[str, str]) -> _Connection:
    numbers: dict[str, int] = {key: int(options[key]) for key in ("port", "connect_timeout") if key in options}
    pymysql = import_extra("pymysql", "mysql")
    arguments: dict[str, object] = {
        "charset": "utf8mb4",
        **options,
        **numbers,
        "cursorclass": pymysql.cursors.SSCursor,  # leaves the rows on the server until they are fetched
        "init_command": "SET SESSION TRANSACTION READ ONLY",
    }
    return pymysql.connect(**arguments)


def _frame_of_rows(names: Sequence[str], rows: Sequence[Sequence[object]]) -> pl.DataFrame:
    columns = list(zip(*rows, strict=True)) if rows else [()] * len(names)
    return pl.DataFrame([series_of(name, cells) for name, cells in zip(names, columns, strict=True)])


def _environment(name: str) -> str:
    if name not in os.environ:
        raise InputError(f"The database URL uses ${{{name}}}, but that environment variable is not set.")
    return os.environ[name]


def one_select(query: str) -> str:
    """The query without its last semicolon, if it is a single SELECT."""
    pieces = _SQL_PIECE.findall(query)
    # Quotes and comments may hold any word, so each becomes a space.
    code = "".join(piece if len(piece) == 1 else " " for piece in pieces).strip().rstrip("; \n\t")
    is_select = re.match(r"(?i)[( ]*(select|with)\b", code)
    if not is_select or ";" in code or re.search(r"(?i)\binto\b", code):
        raise InputError("The SQL must be one SELECT that writes nothing.")
    return "".join(piece for piece in pieces if piece != ";")
