"""Scoring a Spark DataFrame by native column expressions: no row leaves Spark."""

from collections.abc import Mapping
from typing import Any

from riskrules.core.errors import InputError
from riskrules.export.formats import exportable
from riskrules.export.naming import Naming, check_outputs
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.writer import Sql, finished
from riskrules.export.syntax import output_types, stages


def scored_spark_frame(
    model: Any, frame: Any, inputs: Mapping[str, str], passed: Mapping[str, str], prefix: str | None
) -> Any:
    model, dialect, types = exportable(model), DIALECTS["spark"], dict(frame.dtypes)
    for column in model.inputs:
        found = types[inputs[column.name]]
        if (found == "string") != (column.storage == "text"):
            wanted = "text" if column.storage == "text" else "numbers or booleans"
            raise InputError(
                f"Column '{column.name}' is {found} in Spark, but the model expects {wanted}. Cast it first."
            )
    naming = Naming(prefix=model.metadata.prefix if prefix is None else prefix, production=inputs)
    sql, outputs = Sql(model, dialect, naming), list(output_types(model))
    check_outputs(list(passed), [naming.output(name) for name in outputs])
    frame, carried = (
        frame.alias("t"),
        {dialect.quote(wanted): f"t.{dialect.quote(name)}" for wanted, name in passed.items()},
    )
    for stage in stages(model, sql):
        columns = carried | {sql.output_name(name): finished(text) for name, text in stage.items()}
        frame = frame.selectExpr(*(f"{text} AS {name}" for name, text in columns.items())).alias("r")
        carried = {name: f"r.{name}" for name in columns}
    return frame.selectExpr(*map(dialect.quote, passed), *map(sql.output_name, outputs))
