"""Rows written out in a query, in the way that each engine reads fastest."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from riskrules.core.types import Scalar
from riskrules.export.sql.writer import Sql


@dataclass(frozen=True, kw_only=True, eq=False)
class ProbeColumn:
    """A column of the written-out rows, which holds the probe's id, an input or an expected output."""

    name: str  # in the table or the result, quoted
    kind: type
    values: Sequence[Scalar]
    is_rounded: bool = False
    is_date: bool = False  # written as text, such as 2011-12-31


def written_out(columns: Mapping[str, ProbeColumn], sql: Sql) -> str:
    """What follows a name after WITH, so that it has these columns, by their aliases."""
    dialect = sql.dialect
    aliases = ", ".join(columns)
    # One text for a whole column is planned far faster there than a literal for each cell.
    if dialect.row_syntax == "duckdb_lists":
        lists = [f"unnest({_duckdb_list(column, sql)}) AS {alias}" for alias, column in columns.items()]
        return "AS (\n  SELECT\n    " + ",\n    ".join(lists) + "\n)"
    if dialect.row_syntax == "trino_lists":
        lists = [_trino_list(column, sql) for column in columns.values()]
        return "AS (\n  SELECT * FROM UNNEST(\n    " + ",\n    ".join(lists) + f"\n  ) AS probes ({aliases})\n)"

    rows = list(zip(*(_literals(column, sql) for column in columns.values()), strict=True))
    if dialect.row_syntax == "union":
        selects = []
        for number, row in enumerate(rows):
            is_named = number == 0 or dialect.names_every_row
            cells = [f"{cell} AS {alias}" for cell, alias in zip(row, columns, strict=True)] if is_named else row
            selects.append(f"SELECT {', '.join(cells)}{dialect.no_table}")
        return "AS (\n  " + "\n  UNION ALL ".join(selects) + "\n)"

    tuples = ",\n    ".join(f"({', '.join(row)})" for row in rows)
    if dialect.row_syntax == "function":
        named = ", ".join(f"c{number} AS {alias}" for number, alias in enumerate(columns, 1))
        return f"AS (\n  SELECT {named} FROM values(\n    {tuples}\n  )\n)"
    return f"({aliases}) AS (\n  VALUES\n    {tuples}\n)"


def _duckdb_list(column: ProbeColumn, sql: Sql) -> str:
    return f"""from_json({_json(column, sql)}, '["{sql.dialect.types.of(column.kind)}"]')"""


def _trino_list(column: ProbeColumn, sql: Sql) -> str:
    return f"CAST(json_parse({_json(column, sql)}) AS ARRAY({sql.dialect.types.of(column.kind)}))"


def _json(column: ProbeColumn, sql: Sql) -> str:
    """JSON has no NaN and no infinity, but both engines read them from text."""
    text = json.dumps(list(column.values), ensure_ascii=False)
    if column.kind is float:
        text = text.replace("NaN", '"NaN"')
        text = re.sub("-?Infinity", r'"\g<0>"', text) if "Infinity" in text else text
    return sql.literal(text)


def _literals(column: ProbeColumn, sql: Sql) -> list[str]:
    """Each distinct value is written once."""
    written = {value: _literal(value, sql) for value in set(column.values)}
    return [written[value] for value in column.values]


def _literal(value: Scalar, sql: Sql) -> str:
    if isinstance(value, float):
        return sql.float_literal(value)
    if isinstance(value, int) and value >= 2**32 and sql.dialect.row_syntax == "function":
        # ClickHouse would take it for unsigned, which shares no type with a negative code in another row.
        return sql.cast(sql.literal(value), int)
    return sql.literal(value)
