"""Scoring files and frames."""

import gzip
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from riskrules.core.errors import InputError
from riskrules.core.text import visible
from riskrules.data.sources.frames import column_names, library_of, to_polars
from riskrules.data.sources.names import find, locate, matches
from riskrules.data.types.new_rows import InputReader, Oddities
from riskrules.export.naming import check_outputs
from riskrules.model.base import BaseModel
from riskrules.model.schema import Values
from riskrules.pipeline.new_data import NewData
from riskrules.pipeline.outputs import check_file, whole_file
from riskrules.report.render.csv_cells import csv_bytes

_ADVICE = {
    "routed by default": "Routed by default: training saw too little of the value, so it took the riskier (or larger) "
    "side.",
    "respelled": "Respelled: read as a known category. A database must hold the spellings that the contract lists.",
}


def _passed(model: BaseModel, names: Sequence[str], keep: Sequence[str], source: str) -> dict[str, str]:
    """The id, if the table has it, and the kept columns: each under its wanted name, and once."""
    ids = [model.spec.id] if model.spec.id and matches(model.spec.id, names) else []
    passed: dict[str, str] = {}
    for wanted, name in locate([*ids, *keep], names, source).items():
        if name not in passed.values():
            passed[wanted] = name
    return passed


def _outputs(model: BaseModel, values: Values, rows: int, passed: Sequence[str], prefix: str | None) -> pl.DataFrame:
    prefix = model.metadata.prefix if prefix is None else prefix
    outputs = {prefix + name: series for name, series in model.outputs(values, rows).items()}
    check_outputs(passed, list(outputs))
    return pl.DataFrame(outputs)


def _with_passed(frame: pl.DataFrame, passed: Mapping[str, str], outputs: pl.DataFrame) -> pl.DataFrame:
    kept = [frame.get_column(name).alias(wanted) for wanted, name in passed.items()]
    return pl.DataFrame([*kept, *outputs])


def _input_names(model: BaseModel, frame: Any) -> dict[str, str]:
    return locate([column.name for column in model.inputs], column_names(frame), "The frame")


def read_frame(model: BaseModel, frame: Any, counts: bool = False) -> tuple[Values, Oddities]:
    """A frame's text is compared exactly, so that it scores as the same table does in a database."""
    names = _input_names(model, frame)
    reader = InputReader(model, names, is_exact=True)
    values = reader.read(to_polars(frame, list(dict.fromkeys(names.values()))), counts)
    return values, reader.finish()


def score_frame(model: BaseModel, frame: Any, keep: Sequence[str], prefix: str | None) -> tuple[Any, Oddities]:
    """The scores, in the frame's own library."""
    library = library_of(frame)
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    names = column_names(frame)
    passed = _passed(model, names, keep, "The frame")
    if library == "pyspark":
        from riskrules.export.sql.spark import scored_spark_frame

        return scored_spark_frame(model, frame, _input_names(model, frame), passed, prefix), Oddities()
    values, oddities = read_frame(model, frame)
    outputs = _outputs(model, values, oddities.rows, list(passed), prefix)
    if library == "polars":
        return _with_passed(frame, passed, outputs), oddities
    import pandas as pd

    columns = {wanted: frame.iloc[:, names.index(name)].array for wanted, name in passed.items()}
    columns |= {s.name: s.to_pandas().array if s.dtype == pl.String else s.to_numpy(writable=True) for s in outputs}
    return pd.DataFrame(columns, index=frame.index, copy=False), oddities


def score_file(
    model: BaseModel,
    data: NewData,
    out: Path,
    *,
    keep: Sequence[str],
    prefix: str | None,
    overwrite: bool,
    inputs: Sequence[Path],
) -> list[str]:
    """One batch at a time, so that memory stays flat. Returns what the user should know, in lines."""
    check_file(out, overwrite, [*inputs, *data.raw.files])
    name = out.name.lower()
    if name.endswith((".xlsx", ".xls", ".json", ".zip")):
        raise InputError(f"Scores are written as .csv, .csv.gz, .tsv or .parquet, not as {out.suffix}. Rename --out.")
    passed = _passed(model, data.raw.schema.names(), keep, data.raw.name)
    reader = data.reader(model)
    with whole_file(out) as scratch, ExitStack() as stack:
        sink: Any = None
        for frame in data.frames(list(passed.values())):
            outputs = _outputs(model, reader.read(frame, counts=True), len(frame), list(passed), prefix)
            scores = _with_passed(frame, passed, outputs)
            is_first = sink is None
            if name.endswith((".parquet", ".pq")):
                from pyarrow.parquet import ParquetWriter

                sink = sink or stack.enter_context(ParquetWriter(scratch, scores.to_arrow().schema))
                sink.write_table(scores.to_arrow())
            else:
                sink = sink or stack.enter_context((gzip.open if name.endswith(".gz") else open)(scratch, "wb"))
                sink.write(csv_bytes(scores, is_first, "\t" if ".tsv" in name else ","))
        oddities = reader.finish()
    return [f"Scored {oddities.rows:,} rows into {out}.", *data.notes, *_remarks(model, data, oddities)]


def _remarks(model: BaseModel, data: NewData, oddities: Oddities) -> list[str]:
    lines = []
    if model.spec.id and not find(model.spec.id, data.raw.schema):
        lines.append(f"The file has no column '{model.spec.id}', so the scores have no id.")
    found = oddities.by_column()
    for name, kinds in found.items():
        lines.append(f"  {visible(name)}: " + ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()))
    return lines + [advice for kind, advice in _ADVICE.items() if any(kind in kinds for kinds in found.values())]
