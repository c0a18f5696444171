"""What each SQL engine does differently."""

import re
from dataclasses import dataclass
from typing import Literal

from riskrules.config.schema import dialect_name
from riskrules.core.errors import InputError, suggest
from riskrules.export.sql.strings import CONTROL, StringWriter, backslashed, concatenated, in_hex, quoted_utf8


@dataclass(frozen=True, kw_only=True)
class TypeNames:
    double: str = "DOUBLE"
    integer: str = "BIGINT"
    text: str = "VARCHAR"
    boolean: str = "BOOLEAN"

    def of(self, kind: type) -> str:
        return {float: self.double, int: self.integer, str: self.text, bool: self.boolean}[kind]


@dataclass(frozen=True, kw_only=True)
class NanTests:
    is_nan: str
    is_not_nan: str
    # How NaN compares with a number; None where no engine has confirmed it.
    order: Literal["largest", "unordered"] | None = None


_COMMON_TYPES = TypeNames()
_STANDARD_STRING = concatenated(character="chr({})")
_BACKSLASHED_STRING = backslashed(when=rf"[\\'{CONTROL}]")
_ISNAN = NanTests(is_nan="isnan({0})", is_not_nan="NOT isnan({0})", order="largest")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """In a text with braces, they stand for an expression. Fields named `refused_...` are regular expressions."""

    name: str
    title: str
    executed: bool = True  # whether the project's tests run it on a real engine

    # Types
    types: TypeNames = _COMMON_TYPES
    cast_types: TypeNames | None = None  # where CAST names them otherwise
    true: str = "TRUE"
    false: str = "FALSE"

    # Names
    quotes: str = '""'  # the opening and the closing one
    backslash_in_names: bool = False
    upper_case_names: bool = False
    max_name_bytes: int = 10_000
    refused_in_names: str = "\0"

    # Text
    string: StringWriter = _STANDARD_STRING
    refused_in_text: str | None = None
    exact_text: str = "{}"  # makes a comparison heed case and trailing spaces
    text_suffix: str = ""  # what `exact_text` appends, so that a literal needs it too
    empty_is_null: bool = False

    # Numbers
    nan: NanTests | None = None  # where a column can hold one
    infinity: str | None = None  # its literal, where a column can hold one
    narrows_literals: bool = False  # compares a plain literal with a REAL in float32
    round_whole: str = "ROUND({})"

    # Lists and rows
    max_list: int = 10**9  # items after IN
    row_syntax: Literal["values", "function", "union"] = "union"  # how rows are written out
    no_table: str = ""  # ends a SELECT that reads no table

    def quote(self, name: str) -> str:
        if not name or len(name.encode()) > self.max_name_bytes or re.search(self.refused_in_names, name):
            raise InputError(
                f"{self.title} cannot have a column or table named {name!r}. Give it another name with "
                "export.columns (--column OLD=NEW)."
            )
        opening = self.quotes[0]
        closing = self.quotes[1]
        if self.backslash_in_names:
            escaped = name.replace("\\", "\\\\").replace(closing, "\\" + closing)
        else:
            escaped = name.replace(closing, closing * 2)
        return opening + escaped + closing

    def text(self, text: str) -> str:
        if self.refused_in_text and re.search(self.refused_in_text, text):
            raise InputError(
                f"{self.title} cannot hold the text {text!r}. Clean that value in the data, and run again."
            )
        return self.string(text)


_DIALECTS = (
    Dialect(
        name="duckdb",
        title="DuckDB",
        nan=_ISNAN,
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
        row_syntax="values",
    ),
    Dialect(
        name="sqlite",
        title="SQLite",
        types=TypeNames(double="REAL", integer="INTEGER", text="TEXT", boolean="INTEGER"),
        quotes="``",
        string=concatenated(character="char({})"),
        infinity="9e999",
        row_syntax="values",
    ),
    Dialect(
        name="postgres",
        title="PostgreSQL",
        types=TypeNames(double="DOUBLE PRECISION", text="TEXT"),
        max_name_bytes=63,
        string=backslashed(when=rf"[\\{CONTROL}]", prefix="E"),
        refused_in_text="\0",
        nan=NanTests(is_nan="{0} = 'NaN'::float8", is_not_nan="{0} <> 'NaN'::float8", order="largest"),
        infinity="'Infinity'::float8",
        row_syntax="values",
    ),
    Dialect(
        name="mysql",
        title="MySQL or MariaDB",
        types=TypeNames(text="VARCHAR(255)"),
        cast_types=TypeNames(integer="SIGNED", text="CHAR CHARACTER SET utf8mb4", boolean="SIGNED"),
        quotes="``",
        max_name_bytes=192,
        refused_in_names="[\0\U00010000-\U0010ffff]| $|^.{65}",
        string=in_hex(when=rf"[\\{CONTROL}]", form="_utf8mb4 X'{}'", otherwise=quoted_utf8),
        exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
    ),
    Dialect(
        name="spark",
        title="Spark SQL",
        types=TypeNames(text="STRING"),
        quotes="``",
        refused_in_names=r"\0|\$\{",
        string=in_hex(when=rf"[\\'{CONTROL}]|\$\{{", form="CAST(X'{}' AS STRING)"),
        nan=_ISNAN,
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
        row_syntax="values",
    ),
    Dialect(
        name="clickhouse",
        title="ClickHouse",
        types=TypeNames(
            double="Nullable(Float64)", integer="Nullable(Int64)", text="Nullable(String)", boolean="Nullable(Bool)"
        ),
        quotes="``",
        backslash_in_names=True,
        string=in_hex(when=rf"[\\{CONTROL}]", form="unhex('{}')"),
        nan=NanTests(is_nan="{0} <> {0}", is_not_nan="{0} = {0}", order="unordered"),
        infinity="inf",
        row_syntax="function",
    ),
    Dialect(
        name="sqlserver",
        title="SQL Server",
        executed=False,
        types=TypeNames(double="FLOAT", text="NVARCHAR(4000)", boolean="BIT"),
        true="1",
        false="0",
        quotes="[]",
        refused_in_names="\0|^.{129}",
        string=concatenated(character="NCHAR({})", joiner=" + ", prefix="N"),
        # Even a binary collation ignores trailing spaces, so a mark closes each side.
        exact_text="CONCAT({}, N'|') COLLATE Latin1_General_100_BIN2",
        text_suffix="|",
        narrows_literals=True,
        round_whole="ROUND({}, 0)",
    ),
    Dialect(
        name="oracle",
        title="Oracle",
        executed=False,
        types=TypeNames(double="BINARY_DOUBLE", integer="NUMBER(19)", text="VARCHAR2(4000)", boolean="NUMBER(1)"),
        true="1",
        false="0",
        upper_case_names=True,
        max_name_bytes=128,
        refused_in_names='[\0"]',
        empty_is_null=True,
        nan=NanTests(is_nan="{0} = BINARY_DOUBLE_NAN", is_not_nan="{0} <> BINARY_DOUBLE_NAN"),
        infinity="BINARY_DOUBLE_INFINITY",
        max_list=1000,
        no_table=" FROM dual",
    ),
    Dialect(
        name="snowflake",
        title="Snowflake",
        executed=False,
        upper_case_names=True,
        refused_in_names="\0|^.{256}",
        string=_BACKSLASHED_STRING,
        nan=NanTests(is_nan="CAST({0} AS DOUBLE) = 'NaN'", is_not_nan="CAST({0} AS DOUBLE) <> 'NaN'"),
        infinity="CAST('inf' AS DOUBLE)",
    ),
    Dialect(
        name="bigquery",
        title="BigQuery",
        executed=False,
        types=TypeNames(double="FLOAT64", integer="INT64", text="STRING", boolean="BOOL"),
        quotes="``",
        refused_in_names=rf'[!"$()*,./;?@\[\\\]^`{{}}~{CONTROL}]|^.{{301}}',
        string=_BACKSLASHED_STRING,
        nan=NanTests(is_nan="IS_NAN({0})", is_not_nan="NOT IS_NAN({0})"),
        infinity="CAST('inf' AS FLOAT64)",
    ),
    Dialect(
        name="hive",
        title="Hive",
        executed=False,
        types=TypeNames(text="STRING"),
        quotes="``",
        refused_in_names=r"[\0.:;]|\$\{",
        string=in_hex(when=rf"[\\';{CONTROL}]|\$\{{", form="decode(unhex('{}'), 'UTF-8')"),
        nan=NanTests(is_nan="CAST({0} AS STRING) = 'NaN'", is_not_nan="CAST({0} AS STRING) <> 'NaN'"),
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def dialect_named(name: str) -> Dialect:
    """By any of the spellings that a config accepts."""
    if dialect_name(name) not in DIALECTS:
        raise InputError(f"There is no SQL dialect '{name}'. {suggest(name, DIALECTS)}")
    return DIALECTS[dialect_name(name)]
