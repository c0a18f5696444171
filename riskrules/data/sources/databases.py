"""Read-only queries on a user's database. No password leaves this module."""

import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from riskrules.core.errors import InputError
from riskrules.data.sources.connections import SERVERS, connect_duckdb, connect_server, connect_sqlite, limit_cache
from riskrules.data.sources.database_urls import DatabaseUrl, masked
from riskrules.data.sources.names import check_distinct
from riskrules.data.sources.result_batches import batches_of_rows, duckdb_batches
from riskrules.data.sources.statements import one_select

_FETCH_ROWS = 20_000

# The names of a result's columns, and its batches.
_Result = tuple[list[str], Iterator[pl.DataFrame]]


class Database:
    """`url` may name environment variables, as ${NAME}. The path of a database file starts at `folder`."""

    def __init__(self, url: str, folder: Path = Path()) -> None:
        self.name = masked(url)
        self._url = DatabaseUrl.of(url)
        self._folder = folder
        self._secrets = list(self._url.variables)  # to be hidden in drivers' messages
        self.dialect = self._url.dialect

    def frames(self, query: str, *, is_alone: bool = False) -> Generator[pl.DataFrame, None, None]:
        """The result of one SELECT, in batches; at least one. It `is_alone` if no other query runs until it ends."""
        query = one_select(query, self.dialect)
        with self._explained("query"), ExitStack() as connections:
            if self.dialect == "duckdb":
                names, batches = self._run_in_duckdb(query, connections, is_alone=is_alone)
            elif self.dialect == "sqlite":
                names, batches = self._run_in_sqlite(query, connections)
            else:
                names, batches = self._run_on_server(query, connections)
            check_distinct("The query's result", names)
            yield from batches

    def _run_on_server(self, query: str, connections: ExitStack) -> _Result:
        with self._explained("connect to"):
            connection = connections.enter_context(self._connect())
        # The rows stay on the server until they are fetched, and a % in the query is no placeholder.
        options = {"stream_results": True, "no_parameters": True}
        result = connections.enter_context(connection.exec_driver_sql(query, execution_options=options))
        names = list(result.keys())
        return names, batches_of_rows(names, result.fetchmany, _FETCH_ROWS)

    def _run_in_sqlite(self, query: str, connections: ExitStack) -> _Result:
        with self._explained("connect to"):
            connection = connections.enter_context(connect_sqlite(self._file()))
        # The driver's own cursor, since SQLAlchemy would wrap each row.
        cursor = connections.enter_context(closing(connection.connection.cursor()))
        cursor.execute(query)
        names = [column[0] for column in cursor.description]
        return names, batches_of_rows(names, cursor.fetchmany, _FETCH_ROWS)

    def _run_in_duckdb(self, query: str, connections: ExitStack, *, is_alone: bool) -> _Result:
        with self._explained("connect to"):
            connection = connections.enter_context(connect_duckdb(self._file()))
        names = connection.sql(query).columns
        if is_alone:
            limit_cache(connection, query, columns=len(names))
        return names, duckdb_batches(connection, query, _FETCH_ROWS)

    def _connect(self) -> Connection:
        url = self._url.server(SERVERS[self.dialect].driver)
        self._secrets += [url.password or "", *url.normalized_query.get("password", ())]
        try:
            return connect_server(self.dialect, url)
        except OperationalError as error:
            # A password in the environment may have been escaped as for a URL, which only the server can tell.
            password = url.password or ""
            is_refused = re.search("authentication failed|Access denied", str(error.orig))
            if not (is_refused and password in self._url.variables and unquote(password) != password):
                raise
            self._secrets.append(unquote(password))
            return connect_server(self.dialect, url.set(password=unquote(password)))

    def _file(self) -> Path:
        path = self._folder / self._url.path
        if not path.is_file():
            raise InputError(
                f"There is no database file at {path}. An absolute path takes four slashes after the colon."
            )
        return path

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        """Turn a driver's error into ours, on one line and without secrets."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each driver has its own family of errors
            cause = str(getattr(error, "orig", None) or error)
            for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
                cause = cause.replace(secret, "***")
            message = " ".join(cause.split("\nLINE")[0].split())
            raise InputError(f"Could not {doing} {self.name}: {message[:500]}") from None
