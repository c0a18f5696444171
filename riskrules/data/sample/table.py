"""A typed table that can be scanned again and again."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from riskrules.config.schema import DataSettings
from riskrules.core import parallel
from riskrules.core.blocks import Blocks, LocalBlocks, add
from riskrules.core.errors import InputError
from riskrules.core.text import plain_number
from riskrules.data.sample.batch_cache import BatchCache
from riskrules.data.sources.raw import Raw, frame_of, local, only
from riskrules.data.types.cells import NotText, as_text, convert, whole_numbers
from riskrules.data.types.evidence import Evidence, examine, examine_dates, examine_spellings
from riskrules.data.types.fields import DeclaredType, decide, table_decimal, typed_field
from riskrules.data.types.numbers import blank_codes
from riskrules.model.schema import without_codes
from riskrules.model.spec import Field

Examined = tuple[dict[str, Evidence], pl.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Table:
    raw: Raw
    fields: dict[str, Field]
    stored: Callable[[Sequence[str]], Blocks[pl.DataFrame]]  # these columns as a database would hold them
    blank_codes: dict[str, tuple[str, ...]]  # of each number column
    excel_errors: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and name

    def frames(self, columns: Sequence[str]) -> Blocks[pl.DataFrame]:
        """These columns, with a blank in place of each blank code."""
        return self.stored(columns).map(partial(blanked, codes=self.blank_codes))

    def require(self, name: str) -> Field:
        """The field of a column that is about to be used."""
        field = self.fields[name]
        if field.problem:
            raise InputError(f"{self.raw.name}: {field.problem}")
        return field


def blanked(frame: pl.DataFrame, codes: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    if not any(codes.values()):
        return frame
    columns = parallel.each(lambda cells: without_codes(cells, codes.get(cells.name, ())), frame.get_columns())
    return frame_of(columns, len(frame))


def read_table(raw: Raw, data: DataSettings, declared: Mapping[str, DeclaredType]) -> Table:
    """Type the columns from all their cells."""
    fields = {name: typed_field(name, dtype) for name, dtype in raw.schema.items()}
    doubtful = [
        name
        for name, field in fields.items()
        if raw.schema[name] in (pl.String, pl.Binary)
        or (declared.get(name) == "date" and field.type != "date")
        or (declared.get(name) == "number" and field.type == "text")
    ]
    look = partial(_examine_frame, declared=declared, missing=data.missing)
    if raw.is_text:
        evidence, cache = _parsed_once(raw, look)
    else:
        evidence = raw.frames(doubtful).reduce(lambda frame: look(frame)[0], add) if doubtful else {}
    decimal = table_decimal(evidence.values(), raw.usual_decimal)
    for name in doubtful:
        if evidence[name].counts["bytes"]:
            fields[name] = Field(name, "other")
            continue
        fields[name] = decide(
            name, evidence[name], declared=declared.get(name), data=data, decimal=decimal, is_file=raw.is_text
        )
    fields |= {name: Field(name, "text", problem=problem) for name, problem in raw.problems.items()}
    batches = raw
    if raw.is_text:
        # A cast loses the spelling, so it serves only where the whole column turned out to be numbers.
        if not_numbers := {name for name in cache.cast if not fields[name].is_number}:
            cache.close()
            _, cache = _parsed_once(raw, look, keep_as_text=not_numbers)
        batches = replace(raw, frames=local(cache.frames), in_memory=cache.is_in_memory, release=cache.close)
    finish = partial(_convert_frame, fields=fields, missing=data.missing, is_text=raw.is_text)
    table = Table(
        raw=batches,
        fields=fields,
        stored=lambda columns: batches.frames(columns).map(finish),
        blank_codes={
            name: _blank_codes(field, raw.schema[name], data.missing)
            for name, field in fields.items()
            if field.is_number
        },
        excel_errors=Counter(
            {
                (name, error): count
                for name, found in evidence.items()
                if fields[name].type != "text"
                for error, count in found.excel_errors.items()
            }
        ),
    )
    if not batches.in_memory:
        return table
    whole = pl.concat(table.stored(list(fields)).reduce(lambda frame: [frame], add))
    return replace(table, raw=raw, stored=lambda columns: LocalBlocks.of(only(whole, columns)))


def _blank_codes(field: Field, dtype: pl.DataType, missing: Sequence[str]) -> tuple[str, ...]:
    codes = blank_codes(field, missing)
    if dtype != pl.Float32:
        return codes
    # Such a column holds -999.9 as the nearest number that it can.
    with np.errstate(over="ignore"):
        return tuple(sorted({*codes, *(plain_number(float(np.float32(code))) for code in codes)}))


def _examine_frame(frame: pl.DataFrame, declared: Mapping[str, DeclaredType], missing: Sequence[str]) -> Examined:
    """The evidence, and the frame with its plainly numeric columns already cast."""

    def look(cells: pl.Series) -> tuple[Evidence, pl.Series]:
        try:
            texts = as_text(cells)
        except NotText:
            return Evidence(counts=Counter(bytes=len(cells))), cells
        if declared.get(cells.name) == "date":
            return examine_dates(texts, missing), cells
        evidence, values = examine(texts, missing)
        if declared.get(cells.name) == "category" and evidence.has_marks:
            evidence += examine_spellings(texts)
        return evidence, cells if values is None or declared.get(cells.name) == "text" else values

    found = parallel.each(look, frame.get_columns())
    return {cells.name: evidence for evidence, cells in found}, pl.DataFrame([cells for _, cells in found])


def _convert_frame(
    frame: pl.DataFrame, fields: Mapping[str, Field], missing: Sequence[str], is_text: bool
) -> pl.DataFrame:
    def converted(cells: pl.Series) -> pl.Series:
        field = fields[cells.name]
        values = convert(cells, field, missing)
        # Each batch of a text file was cast as its own cells suggested.
        if is_text and field.is_number:
            return values.cast(pl.Float64) if field.type == "float" else whole_numbers(values)
        return values

    return frame_of(parallel.each(converted, frame.get_columns()), len(frame))


def _parsed_once(
    raw: Raw, look: Callable[[pl.DataFrame], Examined], keep_as_text: Collection[str] = ()
) -> tuple[dict[str, Evidence], BatchCache]:
    """One parse of a text file gives both its evidence and its batches."""
    cache = BatchCache()

    def look_and_keep(frame: pl.DataFrame) -> dict[str, Evidence]:
        evidence, cast = look(frame)
        cache.put(frame_of([frame[cells.name] if cells.name in keep_as_text else cells for cells in cast], len(frame)))
        return evidence

    return raw.frames(raw.schema.names()).reduce(look_and_keep, add), cache
