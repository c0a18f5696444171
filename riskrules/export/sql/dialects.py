"""What each SQL engine does differently."""

from dataclasses import replace

from riskrules.config.schema import dialect_name
from riskrules.core.errors import InputError, suggest
from riskrules.export.sql.dialect import DateFunctions, Dialect, NanTests, TypeNames
from riskrules.export.sql.strings import CONTROL, NOT_ASCII, backslashed, concatenated, in_hex, quoted_utf8

_BACKSLASHED_STRING = backslashed(when=rf"[\\'{CONTROL}]")
_ISNAN = NanTests(literal="CAST('NaN' AS DOUBLE)", is_nan="isnan({0})", is_not_nan="NOT isnan({0})", order="largest")
_DATEDIFF_IN_DAYS = DateFunctions(days="DATEDIFF({end}, {start})")

_DIALECTS = (
    Dialect(
        name="duckdb",
        title="DuckDB",
        dates=DateFunctions(boundaries="date_diff('{unit}', {start}, {end})"),
        nan=_ISNAN,
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
        row_syntax="duckdb_lists",
        largest_below="list_max(list_filter([{numbers}], lambda k: k < {limit}))",
    ),
    Dialect(
        name="sqlite",
        title="SQLite",
        dates=DateFunctions(
            type="TEXT",
            of="date(substr({}, 1, 10))",  # of a whole timestamp, date() gives the day in UTC
            of_text="{}",
            literal="{}",
            blank="NULL",
            days="julianday({end}) - julianday({start})",
            year="strftime('%Y', {})",
            quarter="(strftime('%m', {}) + 2) / 3",
            month="strftime('%m', {})",
        ),
        types=TypeNames(double="REAL", integer="INTEGER", text="TEXT", boolean="INTEGER"),
        quotes="``",
        string=concatenated(character="char({})"),
        infinity="9e999",
        # A cast alone would make 0 of any word. The bad path raises an error that shows it.
        number_in_text="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) "
        "ELSE json_extract('0', 'no number: ' || {0}) END",
        row_syntax="values",
        ascii_string=concatenated(when=NOT_ASCII, character="char({})"),
        remainder="({} % {})",
        largest="MAX({})",
        smallest="MIN({})",
        largest_passes_null=True,
        fence="LIMIT -1 OFFSET 0",
        replace_view="DROP VIEW IF EXISTS {0};\nCREATE VIEW {0}",
    ),
    Dialect(
        name="postgres",
        title="PostgreSQL",
        types=TypeNames(double="DOUBLE PRECISION", text="TEXT"),
        max_name_bytes=63,
        string=backslashed(when=rf"[\\{CONTROL}]", prefix="E"),
        refused_in_text="\0",
        nan=NanTests(
            literal="'NaN'::float8", is_nan="{0} = 'NaN'::float8", is_not_nan="{0} <> 'NaN'::float8", order="largest"
        ),
        infinity="'Infinity'::float8",
        row_syntax="values",
        ascii_string=backslashed(when=NOT_ASCII, escaped=NOT_ASCII, prefix="E"),
        largest_below="(SELECT {compared} FROM (SELECT {limit} OFFSET 0) AS once)",
        # Unlike OFFSET 0, this lets a filter on the id reach the table's index.
        fence="ORDER BY NULL::integer",
    ),
    Dialect(
        name="mysql",
        title="MySQL or MariaDB",
        dates=_DATEDIFF_IN_DAYS,
        largest_passes_null=True,
        types=TypeNames(text="VARCHAR(255)"),
        cast_types=TypeNames(integer="SIGNED", text="CHAR CHARACTER SET utf8mb4", boolean="SIGNED"),
        quotes="``",
        max_name_bytes=192,
        refused_in_names="[\0\U00010000-\U0010ffff]| $|^.{65}",
        string=in_hex(when=rf"[\\{CONTROL}]", form="_utf8mb4 X'{}'", otherwise=quoted_utf8),
        exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        # A cast alone would make 0 of any word. The overflow raises an error.
        number_in_text="CASE WHEN {0} REGEXP '^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$' "
        "THEN CAST({0} AS DOUBLE) ELSE EXP(1000 + LENGTH({0})) END",
        ascii_string=in_hex(when=NOT_ASCII, form="_utf8mb4 X'{}'"),
        # No filter is moved through a subquery.
        largest_below="{compared} + (SELECT 0 HAVING TRUE)",
        # Unlike a LIMIT, this lets a filter on the id reach the table's index.
        fence="HAVING TRUE",
    ),
    Dialect(
        name="spark",
        title="Spark SQL",
        dates=_DATEDIFF_IN_DAYS,
        types=TypeNames(text="STRING"),
        quotes="``",
        refused_in_names=r"\0|\$\{",
        string=in_hex(when=rf"[\\'{CONTROL}]|\$\{{", form="CAST(X'{}' AS STRING)"),
        ascii_string=in_hex(when=NOT_ASCII, form="CAST(X'{}' AS STRING)"),
        nan=replace(_ISNAN, passes_null=True),
        # Outside ANSI mode, a cast would make a blank of any word.
        number_in_text="coalesce(try_cast({0} AS DOUBLE), raise_error(concat('no number: ', {0})))",
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
        row_syntax="values",
        largest_below="array_max(filter(array({numbers}), k -> k < {limit}))",
        # Spark repeats a step only in a filter, and moves none through a generator.
        fence_value="explode(array({}))",
        text_lookup="try_element_at(map({pairs}), {key})",
    ),
    Dialect(
        name="clickhouse",
        title="ClickHouse",
        # Its Date begins in 1970.
        dates=DateFunctions(
            type="Nullable(Date32)",
            of="toDate32({})",
            of_text="toDate32({})",
            literal="toDate32({})",
            blank="CAST(NULL AS Nullable(Date32))",
            days="dateDiff('day', {start}, {end})",
        ),
        types=TypeNames(
            double="Nullable(Float64)", integer="Nullable(Int64)", text="Nullable(String)", boolean="Nullable(Bool)"
        ),
        quotes="``",
        backslash_in_names=True,
        string=in_hex(when=rf"[\\{CONTROL}]", form="unhex('{}')"),
        nan=NanTests(literal="nan", is_nan="{0} <> {0}", is_not_nan="{0} = {0}", order="unordered"),
        infinity="inf",
        # Of a Nullable text, the conversion would make a blank of any word. It also runs on rows that CASE has settled.
        number_in_text="toFloat64(if({is_word}, '0', trimBoth(ifNull(toString({0}), '0'))))",
        row_syntax="function",
        ascii_string=in_hex(when=NOT_ASCII, form="unhex('{}')"),
        remainder="modulo({}, {})",
        largest_below="arrayMax(arrayFilter(k -> k < {limit}, [{numbers}]))",
    ),
    Dialect(
        name="trino",
        title="Trino or Athena",
        # Its date_diff counts whole months, and not their boundaries.
        dates=DateFunctions(days="date_diff('day', {start}, {end})"),
        largest_passes_null=True,
        nan=NanTests(literal="nan()", is_nan="is_nan({0})", is_not_nan="NOT is_nan({0})", order="unordered"),
        infinity="infinity()",
        narrows_literals=True,
        largest_below="array_max(filter(ARRAY[{numbers}], k -> k < {limit}))",
        row_syntax="trino_lists",
    ),
    Dialect(
        name="sqlserver",
        title="SQL Server",
        dates=DateFunctions(literal="CAST({} AS DATE)", boundaries="DATEDIFF({unit}, {start}, {end})"),
        executed=False,
        types=TypeNames(double="FLOAT", text="NVARCHAR(4000)", boolean="BIT"),
        true="1",
        false="0",
        quotes="[]",
        refused_in_names="\0|^.{129}",
        string=concatenated(character="NCHAR({})", joiner=" + ", prefix="N"),
        ascii_string=concatenated(when=NOT_ASCII, character="NCHAR({})", joiner=" + ", prefix="N"),
        exact_text="CAST({} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2",
        ignores_trailing_spaces=True,  # as it must, for the padding of a CHAR column
        narrows_literals=True,
        round_whole="ROUND({}, 0)",
        remainder="({} % {})",
        largest="(SELECT MAX(k) FROM (VALUES {}) AS numbers (k))",  # GREATEST needs SQL Server 2022
        smallest="(SELECT MIN(k) FROM (VALUES {}) AS numbers (k))",
        list_item="({})",
        largest_below="(SELECT MAX(k) FROM (VALUES {numbers}) AS numbers (k) WHERE k < {limit})",
        nests_with=False,
        replace_view="CREATE OR ALTER VIEW {0}",
        max_view_parts=2,
    ),
    Dialect(
        name="oracle",
        title="Oracle",
        # Its DATE holds a time of day.
        dates=DateFunctions(of="TRUNC({})", of_text="TO_DATE({}, 'YYYY-MM-DD')", quarter="TO_NUMBER(TO_CHAR({}, 'Q'))"),
        largest_passes_null=True,
        executed=False,
        types=TypeNames(double="BINARY_DOUBLE", integer="NUMBER(19)", text="VARCHAR2(4000)", boolean="NUMBER(1)"),
        true="1",
        false="0",
        upper_case_names=True,
        max_name_bytes=128,
        refused_in_names='[\0"]',
        empty_is_null=True,
        nan=NanTests(
            literal="BINARY_DOUBLE_NAN", is_nan="{0} = BINARY_DOUBLE_NAN", is_not_nan="{0} <> BINARY_DOUBLE_NAN"
        ),
        infinity="BINARY_DOUBLE_INFINITY",
        max_list=1000,
        no_table=" FROM dual",
        ascii_string=concatenated(when=NOT_ASCII, character="TO_CHAR(NCHR({}))"),
        largest_below="(SELECT MAX(column_value) FROM TABLE(sys.odcinumberlist({numbers})) "
        "WHERE column_value < {limit})",
        fence_hint="/*+ NO_MERGE */",
        nests_with=False,
    ),
    Dialect(
        name="snowflake",
        title="Snowflake",
        dates=DateFunctions(boundaries="DATEDIFF({unit}, {start}, {end})"),
        largest_passes_null=True,
        executed=False,
        upper_case_names=True,
        refused_in_names="\0|^.{256}",
        string=_BACKSLASHED_STRING,
        nan=NanTests(
            literal="CAST('NaN' AS DOUBLE)",
            is_nan="CAST({0} AS DOUBLE) = 'NaN'",
            is_not_nan="CAST({0} AS DOUBLE) <> 'NaN'",
        ),
        infinity="CAST('inf' AS DOUBLE)",
        largest_below="CAST(ARRAY_MAX(FILTER(ARRAY_CONSTRUCT({numbers}), k -> k < {limit})) AS BIGINT)",
    ),
    Dialect(
        name="bigquery",
        title="BigQuery",
        dates=DateFunctions(boundaries="DATE_DIFF({end}, {start}, {unit})"),
        largest_passes_null=True,
        executed=False,
        types=TypeNames(double="FLOAT64", integer="INT64", text="STRING", boolean="BOOL"),
        quotes="``",
        refused_in_names=rf'[!"$()*,./;?@\[\\\]^`{{}}~{CONTROL}]|^.{{301}}',
        string=_BACKSLASHED_STRING,
        nan=NanTests(literal="CAST('NaN' AS FLOAT64)", is_nan="IS_NAN({0})", is_not_nan="NOT IS_NAN({0})"),
        infinity="CAST('inf' AS FLOAT64)",
        largest_below="(SELECT MAX(k) FROM UNNEST([{numbers}]) AS k WHERE k < {limit})",
    ),
    Dialect(
        name="hive",
        title="Hive",
        dates=_DATEDIFF_IN_DAYS,
        executed=False,
        types=TypeNames(text="STRING"),
        quotes="``",
        refused_in_names=r"[\0.:;]|\$\{",
        string=in_hex(when=rf"[\\';{CONTROL}]|\$\{{", form="decode(unhex('{}'), 'UTF-8')"),
        nan=NanTests(
            literal="CAST('NaN' AS DOUBLE)",
            is_nan="CAST({0} AS STRING) = 'NaN'",
            is_not_nan="CAST({0} AS STRING) <> 'NaN'",
        ),
        infinity="CAST('Infinity' AS DOUBLE)",
        narrows_literals=True,
        ascii_string=in_hex(when=NOT_ASCII, form="decode(unhex('{}'), 'UTF-8')"),
        remainder="pmod({}, {})",
        # A cast alone would make a blank of any word. The assertion gives NULL, unless it fails.
        number_in_text="CASE WHEN assert_true(CAST({0} AS DOUBLE) IS NOT NULL) IS NULL THEN CAST({0} AS DOUBLE) END",
        fence="DISTRIBUTE BY {}",
        nests_with=False,
        names_every_row=True,
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def dialect_named(name: str) -> Dialect:
    """By any of the spellings that a config accepts."""
    if dialect_name(name) not in DIALECTS:
        raise InputError(f"There is no SQL dialect '{name}'. {suggest(name, DIALECTS)}")
    return DIALECTS[dialect_name(name)]
