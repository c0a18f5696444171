"""What goes to the engineer beside the SQL: the input contract and the self-test."""

from dataclasses import replace
from typing import Any

import polars as pl

from riskrules.core.text import T, Words, joined, plain_number, visible
from riskrules.export.naming import Naming
from riskrules.export.probes import expected_outputs, probe_rows
from riskrules.export.sql.dialects import Dialect
from riskrules.export.sql.writer import STORAGE_TYPES, Sql
from riskrules.export.syntax import Exportable, output_types
from riskrules.model.schema import Column
from riskrules.model.scorecard import Scorecard


def self_test(model: Exportable, dialect: Dialect, naming: Naming) -> str:
    """One query. Probe rows take the table's name, so the SELECT inside is the deployed one, word for word."""
    naming = replace(naming, table=naming.table.rpartition(".")[2], passed=naming.passed[: bool(model.spec.id)])
    sql, types = Sql(model, dialect, naming), output_types(model)
    probes = probe_rows(model, extreme=False)
    if dialect.empty_is_null:
        probes = probes.with_columns(pl.col(pl.String).replace("", None))
    expected = expected_outputs(model, probes)

    def literal(value: Any) -> str:
        if isinstance(value, int) and value >= 2**32 and dialect.rows == "function":
            # ClickHouse would take it for unsigned, which shares no type with a negative code in another row.
            return sql.cast(sql.literal(value), int)
        return sql.weight(value) if isinstance(value, float) else sql.literal(value)

    inputs = probes.rows() if model.inputs else [()]
    rows = [
        ", ".join(map(literal, (n, *a, *b))) for n, (a, b) in enumerate(zip(inputs, expected.rows(), strict=True), 1)
    ]
    kinds = [int, *(STORAGE_TYPES[column.storage] for column in model.inputs), *types.values()]
    cells = [sql.cast(f"c{position}", kind) for position, kind in enumerate(kinds, 1)]
    table = {sql.input_name(name): cells[0] for name in naming.passed} or {"probe_number": cells[0]}
    table |= {sql.input_name(column.name): cell for column, cell in zip(model.inputs, cells[1:], strict=False)}
    wanted = {sql.input_name(name): cells[0] for name in naming.passed}
    wanted |= {sql.output_name(name): cell for name, cell in zip(types, cells[-len(types) :], strict=True)}
    # A card's PD comes from the engine's own EXP, which may differ in the last digit.
    rounded = sql.output_name("pd") if isinstance(model, Scorecard) else None
    form = "ROUND({0} * 100000000, 0)" if dialect.name == "sqlserver" else "ROUND({0} * 100000000)"
    compared = {name: form if name == rounded else "{0}" for name in wanted}
    return sql.written(
        "selftest.sql.j2",
        rows=rows,
        names=[f"c{position}" for position in range(1, len(kinds) + 1)],
        first_row=[f"{cell} AS c{n}" for n, cell in enumerate(map(literal, (1, *inputs[0], *expected.row(0))), 1)],
        table_name=sql.table_name(naming.table),
        table=table,
        query=sql.query(sql.table_name(naming.table)),
        expected={name: compared[name].format(cell) for name, cell in wanted.items()},
        actual=[
            compared[name].format(sql.cast(f"d.{name}", kind))
            for name, kind in zip(wanted, [int] * len(naming.passed) + [*types.values()], strict=True)
        ],
    )


def expectation(column: Column) -> Words:
    """What a database must hold in this column."""
    parts: list[Words] = []
    if column.unit == "%":
        parts.append(T("A fraction, not a percentage: 83.70% is expected as 0.837."))
    elif column.unit:
        parts.append(T("An amount in {unit}, as a plain number without the sign.", unit=column.unit))
    elif column.is_number:
        parts.append(T("A plain number."))
    if column.low is not None and column.high is not None:
        parts.append(
            T(
                "Training values lay within {low} to {high}.",
                low=plain_number(column.low),
                high=plain_number(column.high),
            )
        )
    if column.special:
        parts.append(T("Special codes, kept as they are: {codes}.", codes=joined(map(plain_number, column.special))))
    if not column.is_number:
        spellings = [_shown(column, s) for category in column.categories for s in category.spellings]
        parts.append(
            T(
                "Spelt exactly as one of: {spellings}. Any other value counts as a new category.",
                spellings=joined(spellings),
            )
        )
    if column.blanks:
        parts.append(
            T("These count as a blank: {spellings}.", spellings=joined(_shown(column, s) for s in column.blanks))
        )
    return joined(parts, T(" "))


def _shown(column: Column, spelling: str) -> str:
    return f"'{visible(spelling)}'" if column.storage == "text" else spelling


def sql_type(column: Column, dialect: Dialect) -> str:
    return dialect.types[list(STORAGE_TYPES).index(column.storage)]


def contract(model: Exportable, dialect: Dialect, naming: Naming) -> str:
    sql = Sql(model, dialect, naming)
    inputs = [(visible(sql.input_name(c.name)), sql_type(c, dialect), str(expectation(c))) for c in model.inputs]
    return sql.written(
        "contract.txt.j2",
        table=visible(sql.table_name(naming.table)),
        passed=[visible(sql.input_name(name)) for name in naming.passed],
        inputs=inputs,
        outputs=[visible(sql.output_name(name)) for name in output_types(model)],
    )
