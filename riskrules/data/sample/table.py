"""A typed table that can be scanned again and again."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from riskrules import parallel
from riskrules.book import Blocks, LocalBlocks, add
from riskrules.config.schema import Data
from riskrules.data.sample.batch_cache import BatchCache
from riskrules.data.sources.raw import Raw, frame_of, local, only
from riskrules.data.types.evidence import Evidence, examine, examine_dates
from riskrules.data.types.fields import DeclaredType, Field, as_text, convert, decide, table_decimal, typed_field
from riskrules.data.types.numbers import marker_keys
from riskrules.errors import InputError

Examined = tuple[dict[str, Evidence], pl.DataFrame]


@dataclass(frozen=True)
class Table:
    raw: Raw
    fields: dict[str, Field]
    frames: Callable[[Sequence[str]], Blocks[pl.DataFrame]]

    def require(self, name: str) -> Field:
        """The field of a column that is about to be used."""
        field = self.fields[name]
        if field.problem:
            raise InputError(f"{self.raw.name}: {field.problem}")
        return field


def _examine_frame(frame: pl.DataFrame, wishes: Mapping[str, DeclaredType], markers: list[str]) -> Examined:
    """The evidence, and the frame with its plainly numeric columns already cast."""

    def look(cells: pl.Series) -> tuple[Evidence, pl.Series | None]:
        is_date = wishes.get(cells.name) == "date"
        return (examine_dates(as_text(cells), markers), None) if is_date else examine(as_text(cells), markers)

    found = parallel.each(look, frame.get_columns())
    cast = [cells if values is None else values for cells, (_, values) in zip(frame, found, strict=True)]
    return {name: evidence for name, (evidence, _) in zip(frame.columns, found, strict=True)}, pl.DataFrame(cast)


def _convert_frame(
    frame: pl.DataFrame, fields: Mapping[str, Field], missing: Sequence[str], is_text: bool
) -> pl.DataFrame:
    def converted(cells: pl.Series) -> pl.Series:
        field = fields[cells.name]
        values = convert(cells, field, missing)
        return values.cast(pl.Float64) if is_text and field.type == "float" else values

    return frame_of(parallel.each(converted, frame.get_columns()), len(frame))


def _shelved(
    raw: Raw, look: Callable[[pl.DataFrame], Examined], as_typed: Collection[str] = ()
) -> tuple[dict[str, Evidence], BatchCache]:
    """Parse text once, for its evidence and its batches. The columns in `as_typed` keep their spelling."""
    shelf = BatchCache()

    def look_and_keep(frame: pl.DataFrame) -> dict[str, Evidence]:
        evidence, cast = look(frame)
        shelf.put(frame_of([frame[cells.name] if cells.name in as_typed else cells for cells in cast], len(frame)))
        return evidence

    return raw.frames(raw.schema.names()).reduce(look_and_keep, add), shelf


def read_table(raw: Raw, data: Data, wishes: Mapping[str, DeclaredType]) -> Table:
    """Type the columns from all their cells."""
    fields = {name: typed_field(name, dtype) for name, dtype in raw.schema.items()}
    doubtful = [
        name
        for name, field in fields.items()
        if raw.schema[name] == pl.String
        or (wishes.get(name) == "date" and field.type != "date")
        or (wishes.get(name) == "number" and field.type == "text")
    ]
    look = partial(_examine_frame, wishes=wishes, markers=marker_keys(data.missing))
    if raw.is_text:
        evidence, shelf = _shelved(raw, look)
    else:
        evidence = raw.frames(doubtful).reduce(lambda frame: look(frame)[0], add) if doubtful else {}
    decimal = table_decimal(evidence.values(), raw.usual_decimal)
    fields |= {name: decide(name, evidence[name], wishes.get(name), data, decimal, raw.is_text) for name in doubtful}
    finish = partial(_convert_frame, fields=fields, missing=data.missing, is_text=raw.is_text)
    batches = raw
    if raw.is_text:
        # A cast loses the spelling, so it serves only where the whole column turned out to be numbers.
        if spoilt := {name for name in shelf.cast if not fields[name].is_number}:
            shelf.close()
            _, shelf = _shelved(raw, look, spoilt)
        batches = replace(raw, frames=local(shelf.frames), in_memory=shelf.is_in_memory, release=shelf.close)
    if not batches.in_memory:
        return Table(batches, fields, lambda wanted: batches.frames(wanted).map(finish))
    whole = pl.concat(batches.frames(list(fields)).reduce(lambda frame: [finish(frame)], add))
    return Table(raw, fields, lambda wanted: LocalBlocks.of(only(whole, wanted)))
