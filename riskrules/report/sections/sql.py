"""The input contract, the SQL and the result of executing it."""

from collections.abc import Sequence

import polars as pl

from riskrules.core.text import T
from riskrules.evaluate.findings import Check, about
from riskrules.evaluate.frames import frame_of_records
from riskrules.export.expression_parts import named_columns
from riskrules.export.sql.contract import derived_expectation, expectation, inputs_of, sql_type
from riskrules.export.sql.dialect import Dialect
from riskrules.model.base import BaseModel
from riskrules.report.tables import Heading, Section, Table

SQL = Check("sql", T("SQL against the model"))

_CHARACTERS_TO_A_ROW = 400  # so that a row stays printable


def sql_section(
    models: Sequence[BaseModel], *, dialect: Dialect, select: str, checked_rows: int, probes: Sequence[int]
) -> Section:
    """A run whose SQL check fails writes no report, so here it has passed. `select` is the first model's."""
    findings = []
    for model, count in zip(models, probes, strict=True):
        message = T(
            "DuckDB ran the SELECT and the stand-alone conditions on all {rows:,} "
            "rows and {probes:,} boundary probes. No row differs.",
            rows=checked_rows,
            probes=count,
        )
        findings += about(model, [SQL.found("pass", message)])
    return Section(
        key="sql",
        title=T("SQL"),
        tables=[_contract_table(models, dialect), _select_table(select, dialect)],
        findings=findings,
        summary={"sql_check": {"rows": checked_rows, "probes": sum(probes), "mismatches": 0}},
    )


def _contract_table(models: Sequence[BaseModel], dialect: Dialect) -> Table:
    inputs = [
        {"column": column.name, "sql_type": sql_type(column, dialect), "expected": expectation(column, models)}
        for column in inputs_of(models)
    ]
    derived = {own.name: own for model in models for own in named_columns(model)}
    inputs += [
        {
            "column": name,
            "sql_type": T("worked out by the SQL"),
            "expected": derived_expectation(own, is_required=any(name in model.required for model in models)),
        }
        for name, own in derived.items()
    ]
    return Table(
        key="contract",
        title=T("Input contract"),
        frame=frame_of_records(inputs, keys=["column", "sql_type", "expected"]),
        headings=[
            Heading("column", T("Column")),
            Heading("sql_type", T("SQL type")),
            Heading("expected", T("Expected")),
        ],
        note=T("A blank must be NULL, or a value that is listed as one."),
    )


def _select_table(select: str, dialect: Dialect) -> Table:
    pieces = [
        {"line": number, "sql": line[start : start + _CHARACTERS_TO_A_ROW]}
        for number, line in enumerate(select.splitlines(), 1)
        for start in range(0, max(len(line), 1), _CHARACTERS_TO_A_ROW)
    ]
    return Table(
        key="sql",
        title=T("The SELECT for {dialect}", dialect=dialect.title),
        frame=frame_of_records(pieces),
        headings=[Heading("line", T("Line"), "whole"), Heading("sql", T("SQL"), "code")],
        note=T("Deploy from the files in the sql folder. A long line continues on rows with the same number."),
        priority=(pl.col("line"), T("the first lines")),
    )
