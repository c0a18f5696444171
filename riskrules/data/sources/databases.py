"""Read-only queries on a user's database. No password leaves this module."""

import os
import re
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

import polars as pl

from riskrules.core.errors import InputError, import_extra
from riskrules.data.sources.frames import series_of
from riskrules.data.sources.names import check_distinct

_DIALECTS = {"sqlite": "sqlite", "duckdb": "duckdb", "postgresql": "postgres", "postgres": "postgres"}
_DIALECTS |= {"mysql": "mysql", "mariadb": "mysql"}
# The password runs to the last @, since people leave @, / and # in it unescaped.
_SERVER = re.compile(
    r"(?:(?P<user>[^:@/]*)(?::(?P<password>.*))?@)?(?P<host>\[[^\]]*\]|[^:/?]*)(?::(?P<port>\d+))?"
    r"(?:/(?P<database>[^?]*))?(?:\?(?P<options>.*))?",
    re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FETCH_ROWS = 20_000


def masked(url: str) -> str:
    url = re.sub(r"(?i)(password|passwd|pwd)=[^&]*", r"\1=***", url)
    return re.sub(r"^((?:[^:@/]*:/+)?[^:@/]*):.*@", r"\1:***@", url, flags=re.DOTALL)


class Database:
    def __init__(self, url: str, folder: Path = Path()) -> None:
        self.name, self.folder = masked(url), folder
        self.secrets = [_environment(name) for name in _VARIABLE.findall(url)]
        scheme, found, self.address = _VARIABLE.sub(lambda match: _environment(match[1]), url).partition("://")
        self.dialect = _DIALECTS.get(scheme.lower().partition("+")[0], "") if found else ""
        if not self.dialect:
            raise InputError(
                "The database URL must begin with sqlite:///, duckdb:///, postgresql:// or mysql://, as in "
                "postgresql://user@host/database."
            )

    def _connect(self) -> Any:
        if self.dialect in ("sqlite", "duckdb"):
            return self._open_file(self.folder / unquote(self.address.removeprefix("/")))
        parts = _SERVER.fullmatch(self.address)
        if not parts:
            raise InputError("The database URL is malformed. Write it as scheme://user:password@host:port/database.")
        options: dict[str, Any] = dict(parse_qsl(parts["options"] or ""))
        options = {
            key: unquote(value) for key, value in parts.groupdict().items() if value and key != "options"
        } | options
        self.secrets += [parts["password"] or "", options.get("password", "")]
        options = {"connect_timeout": 10} | options
        if self.dialect == "postgres":
            options["dbname"] = options.pop("database", options.get("dbname"))
            # Two scans of one table must meet its rows in the same order.
            options["options"] = options.get("options", "") + " -c synchronize_seqscans=off"
            connection = import_extra("psycopg", "postgres").connect(**options)
            connection.read_only = True
            return connection
        options |= {key: int(options[key]) for key in ("port", "connect_timeout") if key in options}
        pymysql = import_extra("pymysql", "mysql")
        options |= {"cursorclass": pymysql.cursors.SSCursor, "init_command": "SET SESSION TRANSACTION READ ONLY"}
        return pymysql.connect(**{"charset": "utf8mb4"} | options)

    def _open_file(self, path: Path) -> Any:
        if not path.is_file():
            raise InputError(
                f"There is no database file at {path}. An absolute path takes four slashes after the colon."
            )
        if self.dialect == "duckdb":
            import duckdb

            return duckdb.connect(path, read_only=True, config={"enable_external_access": False})
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        # A read-only file still lets ATTACH and VACUUM INTO write others.
        connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_ATTACH))
        return connection

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each driver has its own family of errors
            message = " ".join(str(error).split("\nLINE")[0].split())
            for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
                message = message.replace(secret, "***")
            raise InputError(f"Could not {doing} {self.name}: {message[:500]}") from None

    def frames(self, query: str) -> Generator[pl.DataFrame, None, None]:
        """The result of one SELECT, in batches; at least one."""
        query = one_select(query)
        with self._explained("connect to"):
            connection = self._connect()
        with self._explained("query"), closing(connection):
            cursor = connection.cursor("riskrules") if self.dialect == "postgres" else connection.cursor()
            with closing(cursor):
                cursor.execute(query)
                names = [column[0] for column in cursor.description]
                check_distinct("The query's result", names)
                while True:
                    rows = cursor.fetchmany(_FETCH_ROWS)
                    columns = list(zip(*rows, strict=True)) or [()] * len(names)
                    yield pl.DataFrame([series_of(name, cells) for name, cells in zip(names, columns, strict=True)])
                    if len(rows) < _FETCH_ROWS:
                        return


def _environment(name: str) -> str:
    if name not in os.environ:
        raise InputError(f"The database URL uses ${{{name}}}, but that environment variable is not set.")
    return os.environ[name]


def one_select(query: str) -> str:
    """The query without its last semicolon, if it is a single SELECT."""
    pieces = re.findall(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*(?!M?!).*?\*/|.""", query, flags=re.DOTALL)
    bare = "".join(" " if len(piece) > 1 else piece for piece in pieces).strip().rstrip("; \n\t")
    if not re.match(r"(?i)[( ]*(select|with)\b", bare) or ";" in bare or re.search(r"(?i)\binto\b", bare):
        raise InputError("The SQL must be one SELECT that writes nothing.")
    return "".join(piece for piece in pieces if piece != ";")
