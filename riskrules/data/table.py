"""A typed table that can be scanned again and again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from riskrules import parallel
from riskrules.book import Blocks, LocalBlocks, add
from riskrules.config.schema import Data
from riskrules.data.evidence import Evidence, examine, examine_dates
from riskrules.data.fields import Field, Wish, as_text, convert, decide, table_decimal, typed_field
from riskrules.data.numbers import marker_keys
from riskrules.data.raw import Raw, frame_of, only
from riskrules.data.shelf import Shelf
from riskrules.errors import InputError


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


def _examine_frame(
    frame: pl.DataFrame, wishes: Mapping[str, Wish], markers: list[str]
) -> tuple[dict[str, Evidence], pl.DataFrame]:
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


def read_table(raw: Raw, data: Data, wishes: Mapping[str, Wish], columns: Sequence[str] | None = None) -> Table:
    """Type the columns from all their cells. `columns` spares the work on the others."""
    names = list(raw.schema if columns is None else columns)
    fields = {name: typed_field(name, raw.schema[name]) for name in names}
    doubtful = [
        name
        for name, field in fields.items()
        if raw.schema[name] == pl.String
        or (wishes.get(name) == "date" and field.type != "date")
        or (wishes.get(name) == "number" and field.type == "text")
    ]
    look = partial(_examine_frame, wishes=wishes, markers=marker_keys(data.missing))
    shelf = Shelf()

    def look_and_keep(frame: pl.DataFrame) -> dict[str, Evidence]:
        evidence, cast = look(frame)
        shelf.put(cast)
        return evidence

    examined = look_and_keep if raw.is_text else lambda frame: look(frame)[0]
    evidence = raw.frames(doubtful).reduce(examined, add) if doubtful else {}
    decimal = table_decimal(evidence.values(), raw.usual_decimal)
    fields |= {name: decide(name, evidence[name], wishes.get(name), data, decimal, raw.is_text) for name in doubtful}
    finish = partial(_convert_frame, fields=fields, missing=data.missing, is_text=raw.is_text)
    if not raw.is_text and not raw.in_memory:
        return Table(raw, fields, lambda wanted: raw.frames(wanted).map(finish))
    # A cast loses the spelling, so it serves only where the whole column turned out to be numbers.
    spoilt = {name for name in shelf.cast if not fields[name].is_number}
    if spoilt:
        shelf.close()
        shelf = Shelf()

        def put_again(frame: pl.DataFrame) -> int:
            shelf.put(frame_of([frame[c.name] if c.name in spoilt else c for c in look(frame)[1]], len(frame)))
            return len(frame)

        raw.frames(names).reduce(put_again, add)
    if not shelf.is_in_memory:
        return Table(
            replace(raw, release=shelf.close),
            fields,
            lambda wanted: LocalBlocks(lambda: shelf.frames(wanted)).map(finish),
        )
    parts = shelf.held or raw.frames(names).reduce(lambda frame: [frame], add)
    whole = pl.concat([finish(parts.pop(0)) for _ in range(len(parts))])
    return Table(raw, fields, lambda wanted: LocalBlocks.of(only(whole, wanted)))
