"""The self-test: one query that runs the SELECT on probe rows, and compares its results with the model's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from riskrules.export.naming import HASH_OUTPUT, Naming
from riskrules.export.probes import expected_outputs
from riskrules.export.sql.dialect import Dialect
from riskrules.export.sql.probe_literals import ProbeColumn, written_out
from riskrules.export.sql.probe_table import probe_table
from riskrules.export.sql.query import scoring_query
from riskrules.export.sql.writer import Sql, finished
from riskrules.model.base import BaseModel
from riskrules.model.store import model_hash

_ID_STEP = 10  # between probes, so that a row number cannot pass for the id
_MOST_COPIES = 13
_ROUNDED_AT = 10**9


def self_test(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    """Returns the mismatches."""
    return script_writer(model, dialect, naming)(is_verdict=False)


def verdict(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    """Returns one row, which says PASS or FAIL."""
    return script_writer(model, dialect, naming)(is_verdict=True)


def script_writer(model: BaseModel, dialect: Dialect, naming: Naming) -> Callable[..., str]:
    """Writes either script, by its argument `is_verdict`.

    Probe rows take the table's name, so the SELECT inside is the deployed one, word for word.
    """
    sql = Sql(model, dialect, replace(naming, table=naming.table.rpartition(".")[2]))
    query = scoring_query(sql)
    probes = probe_table(model, dialect)
    outputs = _output_columns(sql, probes)
    count = len(outputs[0].values)
    id_name = sql.input_name(model.spec.id) if model.spec.id else "probe_id"
    ids = ProbeColumn(name=id_name, kind=int, values=range(_ID_STEP, _ID_STEP * count + 1, _ID_STEP))
    inputs = [_input_column(own, sql) for own in probes]
    columns = {f"probe_{number}": column for number, column in enumerate([ids, *inputs, *outputs], 1)}
    stored = {alias: column for alias, column in columns.items() if column not in outputs}
    compared = {alias: column for alias, column in columns.items() if column in outputs}
    table = {sql.input_name(name): sql.blank(str) for name in naming.passed}
    table |= {column.name: _stored(alias, column, sql) for alias, column in stored.items()}
    expected = {column.name: _comparable(alias, column, sql) for alias, column in compared.items()}
    actual = {column.name: _comparable(f"d.{column.name}", column, sql) for column in compared.values()}
    if model.spec.id:
        # As text, which is how some deployments return it.
        expected = {id_name: sql.cast("probe_1", str)} | expected
        actual = {id_name: sql.cast(f"d.{id_name}", str)} | actual
    else:
        # Only counts of results can be compared, and two rows that swap their results must not cancel out.
        copies = [_ID_STEP * (1 + position % _MOST_COPIES) for position in range(count)]
        columns["probe_copies"] = ProbeColumn(name="", kind=int, values=copies)
    canary = _canary(query)
    expected["text_canary"] = dialect.exact_text.format(dialect.ascii_string(canary))
    actual["text_canary"] = dialect.exact_text.format(sql.literal(canary))
    return partial(
        sql.file,
        "selftest.sql.j2",
        count=count,
        last_copy=None if model.spec.id else _ID_STEP * _MOST_COPIES,
        probes=written_out(columns, sql),
        table_name=sql.table_name(),
        table=table,
        query=finished(query),  # now, so that the long text of the probes need not be copied to do it
        expected=expected,
        actual=actual,
    )


def _input_column(values: pl.Series, sql: Sql) -> ProbeColumn:
    is_date = values.dtype == pl.Date
    written = values.cast(pl.String) if is_date else values
    return ProbeColumn(
        name=sql.input_name(values.name), kind=written.dtype.to_python(), values=written.to_list(), is_date=is_date
    )


def _stored(alias: str, column: ProbeColumn, sql: Sql) -> str:
    typed = sql.cast(alias, column.kind)
    return sql.dialect.dates.of_text.format(typed) if column.is_date else typed


def _output_columns(sql: Sql, probes: pl.DataFrame) -> list[ProbeColumn]:
    model = sql.model
    outputs = expected_outputs(model, probes)
    if sql.naming.hash_column:
        outputs = outputs.with_columns(pl.lit(model_hash(model)).alias(HASH_OUTPUT))
    # A float that the engine works out, as by its own EXP, may differ in the last digit.
    constants = {name for table in model.tables if table.hit_policy != "sum" for name in table.output_types}
    return [
        ProbeColumn(
            name=sql.output_name(name),
            kind=kind,
            values=outputs[name].to_list(),
            is_rounded=kind is float and name not in constants,
        )
        for name, kind in sql.naming.returned(model).items()
    ]


def _comparable(expression: str, column: ProbeColumn, sql: Sql) -> str:
    if column.kind is str:
        return sql.dialect.exact_text.format(sql.cast(expression, str))
    # A cast to an integer would hide a fraction.
    typed = sql.cast(expression, bool if column.kind is bool else float)
    return sql.dialect.round_whole.format(f"{typed} * {_ROUNDED_AT}") if column.is_rounded else typed


def _canary(query: str) -> str:
    """Letters outside ASCII, one of them the query's own if it has any.

    A wrong encoding garbles the probes and the SELECT alike, so they would still agree. It cannot garble the same
    letters written as codes.
    """
    # Not every engine has a code for the characters past these.
    return "é" + max((letter for letter in query if "é" < letter < "\ud800"), default="")
