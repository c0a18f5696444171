"""The self-test: one query that runs the SELECT on probe rows, and returns the results that are not the model's."""

from dataclasses import dataclass, replace

import polars as pl

from riskrules.core.types import Scalar
from riskrules.export.naming import Naming
from riskrules.export.probes import expected_outputs, probe_rows
from riskrules.export.sql.dialects import Dialect
from riskrules.export.sql.forms import scoring_query
from riskrules.export.sql.writer import Sql
from riskrules.export.syntax import STORAGE_TYPES
from riskrules.model.base import BaseModel


@dataclass(frozen=True, kw_only=True)
class _ProbeColumn:
    """A column of the written-out rows, which holds the probe's number, an input or an expected output."""

    alias: str  # among those rows
    name: str  # in the table or the result, quoted
    kind: type
    is_rounded: bool = False


def self_test(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    """Probe rows take the table's name, so the SELECT inside is the deployed one, word for word."""
    without_schema = naming.table.rpartition(".")[2]
    only_id = (model.spec.id,) if model.spec.id else ()
    sql = Sql(model, dialect, replace(naming, table=without_schema, passed=only_id))

    rows = _probe_literals(sql)
    aliases = [f"c{number}" for number in range(1, len(rows[0]) + 1)]
    number, inputs, outputs = _probe_columns(sql, aliases)
    # The probe's number stands in for the id.
    compared = [number, *outputs] if model.spec.id else outputs
    return sql.file(
        "selftest.sql.j2",
        aliases=aliases,
        rows=rows,
        table_name=sql.table_name(),
        table={column.name: sql.cast(column.alias, column.kind) for column in [number, *inputs]},
        query=scoring_query(sql),
        expected={column.name: _comparable(column.alias, column, sql) for column in compared},
        actual=[_comparable(f"d.{column.name}", column, sql) for column in compared],
    )


def _probe_literals(sql: Sql) -> list[list[str]]:
    """For each probe: its number, its inputs, and the model's outputs."""
    probes = probe_rows(sql.model, extreme=False)
    if sql.dialect.empty_is_null:
        probes = probes.with_columns(pl.col(pl.String).replace("", None))
    inputs = probes.rows() if sql.model.inputs else [()]
    outputs = expected_outputs(sql.model, probes).rows()
    return [
        [_literal(value, sql) for value in (number, *given, *expected)]
        for number, (given, expected) in enumerate(zip(inputs, outputs, strict=True), 1)
    ]


def _literal(value: Scalar, sql: Sql) -> str:
    if isinstance(value, float):
        return sql.float_literal(value)
    if isinstance(value, int) and value >= 2**32 and sql.dialect.row_syntax == "function":
        # ClickHouse would take it for unsigned, which shares no type with a negative code in another row.
        return sql.cast(sql.literal(value), int)
    return sql.literal(value)


def _probe_columns(sql: Sql, aliases: list[str]) -> tuple[_ProbeColumn, list[_ProbeColumn], list[_ProbeColumn]]:
    """The number, the inputs and the outputs, which take the aliases in that order."""
    model = sql.model
    unused = iter(aliases)
    number_name = sql.input_name(model.spec.id) if model.spec.id else "probe_number"
    number = _ProbeColumn(alias=next(unused), name=number_name, kind=int)
    inputs = [
        _ProbeColumn(alias=next(unused), name=sql.input_name(column.name), kind=STORAGE_TYPES[column.storage])
        for column in model.inputs
    ]
    # A float that the engine works out, as by its own EXP, may differ in the last digit.
    constants = {name for table in model.tables if table.hit_policy != "sum" for name in table.output_types}
    outputs = [
        _ProbeColumn(
            alias=next(unused),
            name=sql.output_name(name),
            kind=kind,
            is_rounded=kind is float and name not in constants,
        )
        for name, kind in model.output_types.items()
    ]
    return number, inputs, outputs


def _comparable(expression: str, column: _ProbeColumn, sql: Sql) -> str:
    typed = sql.cast(expression, column.kind)
    return sql.dialect.round_whole.format(f"{typed} * 100000000") if column.is_rounded else typed
