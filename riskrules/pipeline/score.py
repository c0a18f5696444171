"""Scoring a file into a file, one batch at a time, so that memory stays flat."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from riskrules.config.loading import reading_settings
from riskrules.core.text import visible
from riskrules.data.sources.names import find
from riskrules.data.types.new_rows import Oddities
from riskrules.model.base import BaseModel
from riskrules.model.store import model_file, read_model
from riskrules.pipeline.new_data import NewData
from riskrules.pipeline.outputs import check_file, whole_file
from riskrules.pipeline.row_files import check_row_file, write_rows
from riskrules.pipeline.scoring import named_outputs, passed_columns, with_passed

_ADVICE = {
    "routed by default": "Routed by default: training saw too little of the value, so it took the riskier (or larger) "
    "side.",
    "fraction": "Fraction: training had only whole numbers there. Where a rule says = 1, it takes 0.5 too.",
    "respelled": "Respelled: read as a known category. A database must hold the spellings that the contract lists.",
}


def score(
    model_path: Path,
    source: Path,
    *,
    out: Path,
    keep: Sequence[str],
    prefix: str | None,
    reading: Sequence[str],
    overwrite: bool,
) -> list[str]:
    """Returns what the user should know, in lines."""
    model = read_model(model_path)
    table = NewData.open(source, [model], reading_settings(reading))
    check_file(out, overwrite, [model_file(model_path), *table.raw.files])
    check_row_file(out)
    passed = passed_columns(model, table.raw.schema.names(), keep=keep, source=table.raw.name)
    reader = table.reader(model)

    def scored_batches() -> Iterator[pl.DataFrame]:
        for frame in table.frames(list(passed.values())):
            values = reader.read(frame, counts=True)
            yield with_passed(
                frame, passed, named_outputs(model, values, rows=len(frame), passed=passed, prefix=prefix)
            )

    with whole_file(out) as scratch:
        write_rows(scored_batches(), scratch, like=out)
        # Inside the block, since the table as a whole may yet be refused.
        oddities = reader.finish()
    return [f"Scored {oddities.rows:,} rows into {out}.", *table.notes, *_remarks(model, table, oddities)]


def _remarks(model: BaseModel, table: NewData, oddities: Oddities) -> list[str]:
    lines = []
    if model.spec.id and not find(model.spec.id, table.raw.schema):
        lines.append(f"The file has no column '{model.spec.id}', so the scores have no id.")
    by_column = oddities.by_column()
    for name, counts in by_column.items():
        lines.append(f"  {visible(name)}: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items()))
    kinds = {kind for counts in by_column.values() for kind in counts}
    return lines + [advice for kind, advice in _ADVICE.items() if kind in kinds]
