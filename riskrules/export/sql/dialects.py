"""What each SQL engine does differently."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from riskrules.config.schema import dialect_name
from riskrules.core.errors import InputError, suggest

_CONTROL = r"\x00-\x1f\x7f\x85\u2028\u2029"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _joined(character: str, joiner: str = " || ", prefix: str = "") -> Callable[[str], str]:
    """Standard strings, with control characters spelt out so that no editor can change them."""

    def write(text: str) -> str:
        parts = [part for part in re.split(f"([{_CONTROL}])", text) if part] or [""]
        written = [character.format(ord(p)) if re.match(f"[{_CONTROL}]", p) else prefix + _quoted(p) for p in parts]
        return written[0] if len(written) == 1 else f"({joiner.join(written)})"

    return write


def _hex_if(awkward: str, form: str, plain: Callable[[str], str] = _quoted) -> Callable[[str], str]:
    return lambda text: form.format(text.encode().hex().upper()) if re.search(awkward, text) else plain(text)


def _backslashed(prefix: str = "") -> Callable[[str], str]:
    def write(text: str) -> str:
        if not re.search(rf"[\\{_CONTROL}]" if prefix else rf"[\\'{_CONTROL}]", text):
            return _quoted(text)
        escaped = text.replace("\\", "\\\\").replace("'", "\\'")
        return prefix + "'" + re.sub(f"[{_CONTROL}]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + "'"

    return write


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    # SQL types of a float, an integer, a text and a boolean.
    types: tuple[str, str, str, str] = ("DOUBLE", "BIGINT", "VARCHAR", "BOOLEAN")
    casts: tuple[str, str, str, str] | None = None  # where CAST names them otherwise
    quotes: str = '""'
    backslash_in_names: bool = False
    upper_case_names: bool = False
    max_name_bytes: int = 10_000
    refused_in_names: str = "\0"
    refused_in_text: str = "(?!)"
    string: Callable[[str], str] = _joined("chr({})")  # noqa: RUF009
    exact_text: str = "{}"  # makes a comparison heed case and trailing spaces
    text_suffix: str = ""
    empty_is_null: bool = False
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    nan: tuple[str, str] | None = None  # is NaN, is not NaN
    nan_order: str | None = None  # largest, unordered, or None where no engine has confirmed it
    infinity: str | None = None  # its literal, where a column can hold one
    narrows_literals: bool = False  # compares a plain literal with a REAL in float32
    max_list: int = 10**9
    rows: str = "union"  # how to write rows out: values, function or union
    no_table: str = ""
    executed: bool = True

    def quote(self, name: str) -> str:
        if not name or len(name.encode()) > self.max_name_bytes or re.search(self.refused_in_names, name):
            raise InputError(
                f"{self.title} cannot have a column or table named {name!r}. Give it another name with "
                "export.columns (--column OLD=NEW)."
            )
        opening, closing = self.quotes[0], self.quotes[1]
        if self.backslash_in_names:
            return opening + name.replace("\\", "\\\\").replace(closing, "\\" + closing) + closing
        return opening + name.replace(closing, closing * 2) + closing

    def text(self, text: str) -> str:
        if re.search(self.refused_in_text, text):
            raise InputError(
                f"{self.title} cannot hold the text {text!r}. Clean that value in the data, and run again."
            )
        return self.string(text)


_ISNAN = ("isnan({0})", "NOT isnan({0})")
_DIALECTS = (
    Dialect(
        "duckdb",
        "DuckDB",
        nan=_ISNAN,
        nan_order="largest",
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
        rows="values",
    ),
    Dialect(
        "sqlite",
        "SQLite",
        ("REAL", "INTEGER", "TEXT", "INTEGER"),
        quotes="``",
        string=_joined("char({})"),
        infinity="9e999",
        rows="values",
    ),
    Dialect(
        "postgres",
        "PostgreSQL",
        ("DOUBLE PRECISION", "BIGINT", "TEXT", "BOOLEAN"),
        max_name_bytes=63,
        refused_in_text="\0",
        string=_backslashed("E"),
        nan=("{0} = 'NaN'::float8", "{0} <> 'NaN'::float8"),
        infinity="'Infinity'::float8",
        nan_order="largest",
        rows="values",
    ),
    Dialect(
        "mysql",
        "MySQL or MariaDB",
        ("DOUBLE", "BIGINT", "VARCHAR(255)", "BOOLEAN"),
        ("DOUBLE", "SIGNED", "CHAR CHARACTER SET utf8mb4", "SIGNED"),
        quotes="``",
        max_name_bytes=192,
        refused_in_names="[\0\U00010000-\U0010ffff]| $|^.{65}",
        string=_hex_if(
            rf"[\\{_CONTROL}]", "_utf8mb4 X'{}'", lambda text: "_utf8mb4" * (not text.isascii()) + _quoted(text)
        ),
        exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
    ),
    Dialect(
        "spark",
        "Spark SQL",
        ("DOUBLE", "BIGINT", "STRING", "BOOLEAN"),
        quotes="``",
        refused_in_names=r"\0|\$\{",
        string=_hex_if(rf"[\\'{_CONTROL}]|\$\{{", "CAST(X'{}' AS STRING)"),
        nan=_ISNAN,
        infinity="CAST('Infinity' AS DOUBLE)",
        nan_order="largest",
        narrows_literals=True,
        rows="values",
    ),
    Dialect(
        "clickhouse",
        "ClickHouse",
        ("Nullable(Float64)", "Nullable(Int64)", "Nullable(String)", "Nullable(Bool)"),
        quotes="``",
        backslash_in_names=True,
        string=_hex_if(rf"[\\{_CONTROL}]", "unhex('{}')"),
        nan=("{0} <> {0}", "{0} = {0}"),
        nan_order="unordered",
        infinity="inf",
        rows="function",
    ),
    Dialect(
        "sqlserver",
        "SQL Server",
        ("FLOAT", "BIGINT", "NVARCHAR(4000)", "BIT"),
        quotes="[]",
        refused_in_names="\0|^.{129}",
        string=_joined("NCHAR({})", " + ", "N"),
        # Even a binary collation ignores trailing spaces, so a mark closes each side.
        exact_text="CONCAT({}, N'|') COLLATE Latin1_General_100_BIN2",
        text_suffix="|",
        booleans=("0", "1"),
        narrows_literals=True,
        executed=False,
    ),
    Dialect(
        "oracle",
        "Oracle",
        ("BINARY_DOUBLE", "NUMBER(19)", "VARCHAR2(4000)", "NUMBER(1)"),
        upper_case_names=True,
        max_name_bytes=128,
        refused_in_names='[\0"]',
        empty_is_null=True,
        booleans=("0", "1"),
        nan=("{0} = BINARY_DOUBLE_NAN", "{0} <> BINARY_DOUBLE_NAN"),
        infinity="BINARY_DOUBLE_INFINITY",
        max_list=1000,
        no_table=" FROM dual",
        executed=False,
    ),
    Dialect(
        "snowflake",
        "Snowflake",
        upper_case_names=True,
        refused_in_names="\0|^.{256}",
        string=_backslashed(),
        nan=("CAST({0} AS DOUBLE) = 'NaN'", "CAST({0} AS DOUBLE) <> 'NaN'"),
        infinity="CAST('inf' AS DOUBLE)",
        executed=False,
    ),
    Dialect(
        "bigquery",
        "BigQuery",
        ("FLOAT64", "INT64", "STRING", "BOOL"),
        quotes="``",
        refused_in_names=rf'[!"$()*,./;?@\[\\\]^`{{}}~{_CONTROL}]|^.{{301}}',
        string=_backslashed(),
        nan=("IS_NAN({0})", "NOT IS_NAN({0})"),
        infinity="CAST('inf' AS FLOAT64)",
        executed=False,
    ),
    Dialect(
        "hive",
        "Hive",
        ("DOUBLE", "BIGINT", "STRING", "BOOLEAN"),
        quotes="``",
        refused_in_names=r"[\0.:;]|\$\{",
        string=_hex_if(rf"[\\';{_CONTROL}]|\$\{{", "decode(unhex('{}'), 'UTF-8')"),
        nan=("CAST({0} AS STRING) = 'NaN'", "CAST({0} AS STRING) <> 'NaN'"),
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
        executed=False,
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def dialect_named(name: str) -> Dialect:
    if dialect_name(name) not in DIALECTS:
        raise InputError(f"There is no SQL dialect '{name}'. {suggest(name, DIALECTS)}")
    return DIALECTS[dialect_name(name)]
