"""Users' SQL conditions, run by DuckDB on a batch. A condition can read or write nothing else."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from riskrules.core.errors import SettingError
from riskrules.data.sources.names import resolve

_LOCKED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "2GB",
    "temp_directory": "",
    "lock_configuration": True,
}
_NOT_ROW_BY_ROW = {"SUBQUERY": "a subquery", "WINDOW": "a window", "STAR": "*", "PARAMETER": "a parameter"}
_OUTSIDE = re.compile(
    r"(?i)^(getenv|getvariable|current_\w+|now|today|version|sleep\w*|pg_\w+|random|setseed|\w*uuid\w*|nextval|write_log)$"
)


def sandbox() -> Any:
    import duckdb

    return duckdb.connect(config=_LOCKED)


def _parts(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _parts(child)


def _parsed(sql: str) -> dict[str, Any]:
    with sandbox() as connection:
        return json.loads(connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchone()[0])


@dataclass(frozen=True)
class Expression:
    key: str
    sql: str
    columns: dict[str, str]  # the name as written -> the table's

    @staticmethod
    def parse(key: str, sql: str, names: Sequence[str]) -> "Expression":
        tree, plain = _parsed(f"SELECT {sql}\n"), _parsed("SELECT 1")["statements"][0]["node"]
        if tree["error"] and "Only SELECT" not in tree["error_message"]:
            raise SettingError(
                key,
                f"{sql!r} is not valid SQL: {tree['error_message']}. Write one condition, with text in single quotes "
                "and odd column names in double quotes.",
            )
        node = tree["statements"][0]["node"] if len(tree.get("statements", ())) == 1 else {}
        found = node.get("select_list", ())
        is_bare = all(node.get(part) == value for part, value in plain.items() if part != "select_list")
        if not is_bare or len(found) != 1 or found[0]["alias"] or _parsed(f"SELECT ({sql}\n)")["error"]:
            raise SettingError(key, f"{sql!r} must be one condition on the table's columns, such as amount > 1000.")
        columns = {}
        for part in _parts(found):
            called = part.get("function_name", "")
            if banned := _NOT_ROW_BY_ROW.get(part.get("class", "")) or (_OUTSIDE.match(called) and f"{called}()"):
                raise SettingError(key, f"{sql!r} uses {banned}. A condition may read only the columns of its own row.")
            if part.get("class") == "COLUMN_REF":
                written = ".".join(part["column_names"])
                columns[written] = resolve(key, written, names)
        if len({name.lower() for name in columns.values()}) < len(set(columns.values())):
            raise SettingError(key, "uses two columns whose names differ only in case, which SQL cannot tell apart.")
        return Expression(key, sql, columns)

    def evaluate(self, frame: pl.DataFrame) -> pl.Series:
        """True, false or null for each row. NaN is a blank, as everywhere."""
        import duckdb

        inputs = {written.lower(): frame[name] for written, name in self.columns.items()}
        inputs = {name: s.fill_nan(None) if s.dtype.is_float() else s for name, s in inputs.items()}
        table = pl.DataFrame(inputs or {"row": pl.int_range(len(frame), eager=True)})
        table = table.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))
        try:
            with sandbox() as connection:
                # Loaded first, since filters pushed into an Arrow scan follow other rules.
                connection.from_arrow(table.to_arrow()).create("loans")
                result = connection.sql(f"SELECT ({self.sql}\n) FROM loans").pl().to_series()
        except duckdb.Error as error:
            raise SettingError(self.key, f"{self.sql!r} cannot be run: {str(error).splitlines()[0]}") from None
        if result.dtype != pl.Boolean or len(result) != len(frame):
            raise SettingError(
                self.key, f"{self.sql!r} is not true or false for each row. Add a comparison, as in > 0."
            )
        return result
