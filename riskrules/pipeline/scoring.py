"""Scoring files and frames."""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from riskrules.book import LocalBlocks
from riskrules.config.loading import reading_settings
from riskrules.config.schema import Data
from riskrules.data.sources.frames import column_names, library_of, to_polars
from riskrules.data.sources.names import matches
from riskrules.data.sources.opening import open_file
from riskrules.data.sources.raw import Raw
from riskrules.data.types.new_rows import InputReader, Oddities, locate
from riskrules.errors import InputError
from riskrules.export.naming import check_outputs
from riskrules.model.base import BaseModel
from riskrules.model.schema import Values
from riskrules.pipeline.outputs import check_file, whole_file
from riskrules.report.csv_cells import csv_bytes
from riskrules.text import visible


@dataclass(frozen=True)
class NewData:
    """A file, read by the schemas of one model or several."""

    raw: Raw
    readers: list[InputReader]
    reading: Data

    @staticmethod
    def open(path: Path, models: Sequence[BaseModel], changes: Sequence[str] = ()) -> "NewData":
        reading = reading_settings(changes)
        inputs = [column.name for model in models for column in model.inputs]
        hints = [*inputs, *(name for model in models for name in (model.about.id, model.about.target.column) if name)]
        try:
            raw = open_file(path, reading, hints, [name for model in models for name in model.about.offered])
        except FileNotFoundError as error:
            raise InputError(str(error)[0].upper() + str(error)[1:]) from None
        names = locate(inputs, raw.schema.names(), raw.name)
        return NewData(
            raw, [InputReader(model, names, True, reading.decimal, reading.missing) for model in models], reading
        )

    def remarks(self, oddities: Oddities) -> list[str]:
        """What the user should know of how the rows were read and routed."""
        about, found = self.readers[0].model.about, oddities.by_column()
        lines = [str(note) for note in (*self.raw.notes, *self.raw.skipped_note)]
        lines += (
            [f"The file has no column '{about.id}', so the scores have no id."]
            if about.id and not self.find(about.id)
            else []
        )
        lines += [
            f"  {visible(name)}: " + ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
            for name, kinds in found.items()
        ]
        kinds = {kind for own in found.values() for kind in own}
        if "routed by default" in kinds:
            lines.append(
                "Routed by default: training saw too little of the value, so it took the riskier (or larger) side."
            )
        if "respelled" in kinds:
            lines.append(
                "Respelled: read as a known category. A database must hold the spellings that the contract lists."
            )
        return lines

    def find(self, name: str | None) -> str | None:
        """An optional column's name in the file."""
        found = matches(name, self.raw.schema) if name else []
        return found[0] if len(found) == 1 else None

    def frames(self, *more: str | None) -> Iterator[pl.DataFrame]:
        blocks = self.raw.frames(list(dict.fromkeys([*self.readers[0].names.values(), *filter(None, more)])))
        assert isinstance(blocks, LocalBlocks)
        return iter(blocks.read())


def _passed(model: BaseModel, names: Sequence[str], keep: Sequence[str], source: str) -> dict[str, str]:
    """The id, if the table has it, and the kept columns."""
    has_id = model.about.id and matches(model.about.id, names)
    found = locate([*([model.about.id] if model.about.id and has_id else []), *keep], names, source)
    return {
        wanted: name
        for position, (wanted, name) in enumerate(found.items())
        if name not in list(found.values())[:position]
    }


def _scored(
    model: BaseModel, values: Values, frame: pl.DataFrame, passed: dict[str, str], prefix: str | None
) -> pl.DataFrame:
    prefix = model.about.prefix if prefix is None else prefix
    outputs = {prefix + name: series for name, series in model.outputs(values, len(frame)).items()}
    check_outputs(list(passed), list(outputs))
    return pl.DataFrame({wanted: frame.get_column(name) for wanted, name in passed.items()} | outputs)


def read_frame(
    model: BaseModel, frame: Any, keep: Sequence[str], counts: bool
) -> tuple[pl.DataFrame, dict[str, str], Values, Oddities]:
    names = column_names(frame)
    inputs, passed = (
        locate([column.name for column in model.inputs], names, "The frame"),
        _passed(model, names, keep, "The frame"),
    )
    table = to_polars(frame, list(dict.fromkeys([*inputs.values(), *passed.values()])))
    return table, passed, *InputReader(model, inputs, cleans=False).read(table, counts)


def score_frame(model: BaseModel, frame: Any, keep: Sequence[str], prefix: str | None) -> tuple[Any, Oddities]:
    """The scores, in the frame's own library."""
    if library_of(frame) == "pyspark":
        from riskrules.export.spark import scored_spark_frame

        names = column_names(frame)
        inputs = locate([column.name for column in model.inputs], names, "The frame")
        return scored_spark_frame(model, frame, inputs, _passed(model, names, keep, "The frame"), prefix), Oddities()
    table, passed, values, oddities = read_frame(model, frame, keep, counts=False)
    scores = _scored(model, values, table, passed, prefix)
    if library_of(frame) == "polars":
        return scores, oddities
    import pandas as pd

    names = column_names(frame)
    columns = {wanted: frame.iloc[:, names.index(name)].array for wanted, name in passed.items()}
    columns |= {
        s.name: s.to_pandas().array if s.dtype == pl.String else s.to_numpy(writable=True)
        for s in scores.get_columns()[len(passed) :]
    }
    return pd.DataFrame(columns, index=frame.index, copy=False), oddities


def score_file(
    model: BaseModel,
    data: NewData,
    out: Path,
    keep: Sequence[str],
    prefix: str | None,
    overwrite: bool,
    inputs: Sequence[Path],
) -> Oddities:
    """One batch at a time, so that memory stays flat."""
    check_file(out, overwrite, [*inputs, *data.raw.files])
    name = out.name.lower()
    if name.endswith((".xlsx", ".xls", ".json", ".zip")):
        raise InputError(f"Scores are written as .csv, .csv.gz, .tsv or .parquet, not as {out.suffix}. Rename --out.")
    passed, total = _passed(model, data.raw.schema.names(), keep, data.raw.name), Oddities()
    with whole_file(out) as scratch, ExitStack() as stack:
        sink: Any = None
        for frame in data.frames(*passed.values()):
            values, oddities = data.readers[0].read(frame)
            scores, is_first, total = _scored(model, values, frame, passed, prefix), sink is None, total + oddities
            if name.endswith((".parquet", ".pq")):
                from pyarrow.parquet import ParquetWriter

                sink = sink or stack.enter_context(ParquetWriter(scratch, scores.to_arrow().schema))
                sink.write_table(scores.to_arrow())
            else:
                sink = sink or stack.enter_context((gzip.open if name.endswith(".gz") else open)(scratch, "wb"))
                sink.write(csv_bytes(scores, is_first, "\t" if ".tsv" in name else ","))
    return total
