"""Scoring a frame that the user holds."""

from collections.abc import Mapping, Sequence

import polars as pl

from riskrules.core.errors import InputError
from riskrules.core.types import Frame
from riskrules.data.sources.frames import column_names, library_of, to_polars
from riskrules.data.sources.names import locate, matches
from riskrules.data.types.new_rows import InputReader, Oddities
from riskrules.export.naming import check_outputs
from riskrules.model.base import BaseModel
from riskrules.model.schema import Values

_SOURCE = "The frame"


def passed_columns(model: BaseModel, names: Sequence[str], *, keep: Sequence[str], source: str) -> dict[str, str]:
    """The id, if the table has it, and the kept columns: from the wanted name to the table's, each column once."""
    ids = [model.spec.id] if model.spec.id and matches(model.spec.id, names) else []
    passed: dict[str, str] = {}
    for wanted, name in locate([*ids, *keep], names, source).items():
        if name not in passed.values():
            passed[wanted] = name
    return passed


def output_names(model: BaseModel, *, passed: Mapping[str, str], prefix: str | None) -> list[str]:
    """Under the prefix, or else the model's own."""
    if prefix is None:
        prefix = model.metadata.prefix
    names = [prefix + name for name in model.output_types]
    check_outputs(list(passed), names)
    return names


def named_outputs(
    model: BaseModel, values: Values, *, rows: int, passed: Mapping[str, str], prefix: str | None
) -> list[pl.Series]:
    names = output_names(model, passed=passed, prefix=prefix)
    return [series.alias(name) for name, series in zip(names, model.outputs(values, rows).values(), strict=True)]


def with_passed(frame: pl.DataFrame, passed: Mapping[str, str], outputs: Sequence[pl.Series]) -> pl.DataFrame:
    kept = [frame.get_column(name).alias(wanted) for wanted, name in passed.items()]
    return pl.DataFrame([*kept, *outputs])


def read_frame(model: BaseModel, frame: Frame, *, counts: bool = False) -> tuple[Values, Oddities]:
    """A frame's text is compared exactly, so that it scores as the same table does in a database."""
    names = _input_names(model, frame)
    reader = InputReader(model, names, is_exact=True)
    values = reader.read(to_polars(frame, list(dict.fromkeys(names.values()))), counts=counts)
    return values, reader.finish()


def score_frame(model: BaseModel, frame: Frame, *, keep: Sequence[str], prefix: str | None) -> tuple[Frame, Oddities]:
    """The scores, in the frame's own library."""
    frame = _collected(frame)
    passed = passed_columns(model, column_names(frame), keep=keep, source=_SOURCE)
    if library_of(frame) == "pyspark":
        from riskrules.export.sql.spark import scored_spark_frame

        return scored_spark_frame(model, frame, _input_names(model, frame), passed, prefix), Oddities()
    values, oddities = read_frame(model, frame)
    outputs = named_outputs(model, values, rows=oddities.rows, passed=passed, prefix=prefix)
    return _like(frame, outputs, passed), oddities


def transform_frame(model: BaseModel, frame: Frame) -> tuple[Frame, Oddities]:
    """Each input's WoE, under the input's name, in the frame's own library."""
    frame = _collected(frame)
    if library_of(frame) == "pyspark":
        raise InputError("transform takes a pandas or polars frame. On Spark, `score` gives each input's points.")
    values, oddities = read_frame(model, frame)
    woe = [pl.Series(name, numbers) for name, numbers in model.weights_of_evidence(values, oddities.rows).items()]
    return _like(frame, woe, passed={}), oddities


def _collected(frame: Frame) -> Frame:
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def _input_names(model: BaseModel, frame: Frame) -> dict[str, str]:
    return locate([column.name for column in model.inputs], column_names(frame), _SOURCE)


def _like(frame: Frame, outputs: Sequence[pl.Series], passed: Mapping[str, str]) -> Frame:
    """The passed columns and the outputs, as polars or else as pandas with the frame's index."""
    if isinstance(frame, pl.DataFrame):
        return with_passed(frame, passed, outputs)
    import pandas as pd

    assert isinstance(frame, pd.DataFrame)
    names = column_names(frame)
    columns = {wanted: frame.iloc[:, names.index(name)].array for wanted, name in passed.items()}
    for series in outputs:
        is_text = series.dtype == pl.String
        columns[series.name] = series.to_pandas().array if is_text else series.to_numpy(writable=True)
    return pd.DataFrame(columns, index=frame.index, copy=False)
