"""Scoring a Spark DataFrame by native column expressions: no row leaves Spark."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from riskrules.core.errors import InputError
from riskrules.export.expression_parts import ISO_DATE, worked_out
from riskrules.export.naming import Naming, check_outputs
from riskrules.export.sql.derived_steps import derived_steps
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.query import sql_stages
from riskrules.export.sql.writer import Sql, finished
from riskrules.model.base import BaseModel

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def scored_spark_frame(
    model: BaseModel, frame: "DataFrame", inputs: Mapping[str, str], passed: Mapping[str, str], prefix: str | None
) -> "DataFrame":
    """The passed columns and the outputs. `inputs` and `passed` give each column's name in the frame."""
    model.require_rules()
    frame, inputs = _with_dates_from_text(model, frame, inputs)
    _check_types(model, frame, inputs)
    # The frame may hold a column with the name of a derived one.
    derived = {name: f"riskrules_derived_{number}" for number, name in enumerate(worked_out(model), 1)}
    naming = Naming(prefix=model.metadata.prefix if prefix is None else prefix, production={**inputs, **derived})
    sql = Sql(model, DIALECTS["spark"], naming)
    quote = sql.dialect.quote
    check_outputs(passed, map(naming.output, sql.plan.types))

    frame = frame.alias("t")
    for step in derived_steps(sql, map(quote, passed.values())):
        frame = frame.selectExpr(*(f"{finished(expression)} AS {alias}" for alias, expression in step.items()))
        frame = frame.alias("t")
    columns = {quote(wanted): f"t.{quote(name)}" for wanted, name in passed.items()}
    for stage in sql_stages(sql):
        columns |= {sql.output_name(name): finished(expression) for name, expression in stage.items()}
        frame = frame.selectExpr(*(f"{expression} AS {alias}" for alias, expression in columns.items()))
        columns = {alias: alias for alias in columns}
    return frame.selectExpr(*map(quote, passed), *map(sql.output_name, model.output_types))


def _with_dates_from_text(
    model: BaseModel, frame: "DataFrame", inputs: Mapping[str, str]
) -> tuple["DataFrame", dict[str, str]]:
    """The frame with a date column for each that it holds as text, and each input's name in it."""
    dialect = DIALECTS["spark"]
    types = dict(frame.dtypes)
    names = dict(inputs)
    for number, column in enumerate(model.inputs, 1):
        if column.storage != "date" or types[inputs[column.name]] != "string":
            continue
        text = dialect.quote(inputs[column.name])
        # A plain cast may make a blank of any other spelling.
        message = dialect.text(f"Column {column.name} holds a date that is not written as 2011-12-31. Cast it first.")
        date = (
            f"CASE WHEN {text} RLIKE '{ISO_DATE}' THEN CAST(substr({text}, 1, 10) AS DATE) "
            f"WHEN {text} <> '' THEN raise_error({message}) END"
        )
        names[column.name] = f"riskrules_date_{number}"
        frame = frame.selectExpr("*", f"{date} AS {names[column.name]}")
    return frame, names


def _check_types(model: BaseModel, frame: "DataFrame", inputs: Mapping[str, str]) -> None:
    types = dict(frame.dtypes)
    for column in model.inputs:
        found = types[inputs[column.name]]
        is_text = column.storage == "text" or (found == "string" and bool(column.words))
        is_date = column.storage == "date"
        if (found == "string") != is_text or found.startswith(("date", "timestamp")) != is_date:
            wanted = "text" if is_text else "dates" if is_date else "numbers or booleans"
            raise InputError(
                f"Column '{column.name}' is {found} in Spark, but the model expects {wanted}. Cast it first."
            )
