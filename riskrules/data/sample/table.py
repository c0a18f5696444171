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
from riskrules.data.sample.batch_cache import BatchCache, fits_in_memory, remembered
from riskrules.data.sources.raw import Raw, frame_of, held, local, only
from riskrules.data.types.categories import as_categories
from riskrules.data.types.cells import NotText, as_text, convert, whole_numbers
from riskrules.data.types.code_words import SpecialWords, code_words
from riskrules.data.types.evidence import (
    Evidence,
    are_plain_words,
    examine,
    examine_apart,
    examine_dates,
    examine_spellings,
    without_bare_codes,
)
from riskrules.data.types.fields import (
    DATE_TYPES,
    DeclaredType,
    decide,
    decide_beside_words,
    table_decimal,
    typed_field,
)
from riskrules.data.types.numbers import blank_codes
from riskrules.model.derived import Derivations
from riskrules.model.schema import without_codes
from riskrules.model.spec import Field

_GLANCE_ROWS = 200

Examined = tuple[dict[str, Evidence], pl.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Table:
    raw: Raw
    fields: dict[str, Field]
    stored: Callable[[Sequence[str]], Blocks[pl.DataFrame]]  # these columns as a database would hold them
    blank_codes: dict[str, tuple[str, ...]]  # of each number column
    excel_errors: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and name
    derivations: Derivations = field(default_factory=Derivations)  # of the fields that are not the source's own

    def frames(self, columns: Sequence[str]) -> Blocks[pl.DataFrame]:
        """These columns, with a blank in place of each blank code."""
        return self.stored(columns).map(partial(blanked, codes=self.blank_codes))

    def require(self, name: str) -> Field:
        """The field of a column that is about to be used."""
        field = self.fields[name]
        if field.problem:
            raise InputError(f"{self.raw.name}: {field.problem}")
        return field

    def with_empty_inputs(self, inputs: Collection[str]) -> "Table":
        """An input without a value counts as a number, so its words for a blank, such as NA, become blanks."""
        empty = {name for name in inputs if name in self.fields and self.fields[name].type == "empty"}
        if not empty:
            return self

        def emptied(frame: pl.DataFrame) -> pl.DataFrame:
            return frame_of([cells.clear(len(frame)) if cells.name in empty else cells for cells in frame], len(frame))

        return replace(self, stored=lambda columns: self.stored(columns).map(emptied))

    def with_derived(self, derivations: Derivations) -> "Table":
        """The table with further columns, which each scan that asks for them works out."""

        def stored(columns: Sequence[str]) -> Blocks[pl.DataFrame]:
            needed = derivations.needed_for(columns)
            if not needed.derived:
                return self.stored(columns)
            own = [name for name in columns if name not in needed.by_name]
            read = dict.fromkeys([*own, *(column.name for column in needed.operands)])
            return self.stored(list(read)).map(needed.added_to).map(partial(only, columns=columns))

        fields = {
            own.name: Field(own.name, "float" if own.expression.type == "number" else own.expression.type)
            for own in derivations.derived
        }
        return replace(self, fields=self.fields | fields, stored=stored, derivations=derivations)


def blanked(frame: pl.DataFrame, codes: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    if not any(codes.values()):
        return frame
    columns = parallel.each(lambda cells: without_codes(cells, codes.get(cells.name, ())), frame.get_columns())
    return frame_of(columns, len(frame))


def read_table(
    raw: Raw,
    data: DataSettings,
    declared: Mapping[str, DeclaredType],
    words: Mapping[str, SpecialWords] = {},
    codes: Mapping[str, Sequence[float]] = {},
) -> Table:
    """Type the columns from all their cells. `words` and `codes` are the special codes of each."""
    if raw.in_memory and not raw.is_text:
        raw = _with_categories(raw, data.missing, leave={*declared, *words})
    if fits_in_memory(raw):
        raw = remembered(raw)
    examine_frame = partial(_examine_frame, declared=declared, words=words, codes=codes, missing=data.missing)
    untyped = [
        name
        for name, dtype in raw.schema.items()
        if _needs_typing(name, dtype, declared.get(name), has_words=name in words)
    ]
    if raw.is_text:
        evidence, cache = _parsed_once(raw, examine_frame)
        fields = _fields(raw, untyped, evidence, declared=declared, words=words, data=data)
        # A cast loses the spelling, so it serves only where the whole column turned out to be numbers.
        wrongly_cast = {name for name in cache.cast if not fields[name].is_number}
        if wrongly_cast:
            cache.close()
            _, cache = _parsed_once(raw, examine_frame, keep_as_text=wrongly_cast)
        frames = local(cache.frames, rows=cache.rows)
        source = replace(raw, frames=frames, in_memory=cache.is_in_memory, release=cache.close)
    else:
        evidence = raw.frames(untyped).reduce(lambda frame: examine_frame(frame)[0], add) if untyped else {}
        fields = _fields(raw, untyped, evidence, declared=declared, words=words, data=data)
        source = raw

    convert_frame = partial(_convert_frame, fields=fields, missing=data.missing, is_text=raw.is_text)
    numbers = [name for name, field in fields.items() if field.is_number]
    table = Table(
        raw=source,
        fields=fields,
        stored=lambda columns: source.frames(columns).map(convert_frame),
        blank_codes={name: _blank_codes(fields[name], raw.schema[name], data.missing) for name in numbers},
        excel_errors=_excel_errors(evidence, fields),
    )
    if not source.in_memory:
        return replace(table, raw=replace(source, in_memory=fits_in_memory(source)))
    # A table that fits in memory is converted once, and its unconverted batches are let go.
    whole = pl.concat(table.stored(list(fields)).reduce(lambda frame: [frame], add))
    return replace(table, raw=replace(raw, in_memory=True), stored=lambda columns: LocalBlocks.of(only(whole, columns)))


def _with_categories(raw: Raw, missing: Sequence[str], *, leave: Collection[str]) -> Raw:
    """The source with its columns of plain words as enums, which need no typing and are quick in every pass."""

    def coded(cells: pl.Series) -> pl.Series:
        if cells.name in leave or cells.dtype != pl.String:
            return cells
        if not are_plain_words(cells.head(_GLANCE_ROWS).drop_nulls().unique().to_list(), missing):
            return cells
        categories = as_categories(cells)
        if isinstance(categories.dtype, pl.Enum) and are_plain_words(categories.dtype.categories.to_list(), missing):
            return categories
        return cells

    whole = pl.concat(raw.frames(raw.schema.names()).reduce(lambda frame: [frame], add))
    in_memory = held(raw.name, frame_of(parallel.each(coded, whole.get_columns()), len(whole)))
    return replace(raw, schema=in_memory.schema, frames=in_memory.frames)


def _needs_typing(name: str, dtype: pl.DataType, declared: DeclaredType | None, *, has_words: bool) -> bool:
    """Whether the column's cells decide its type: the source holds it as text, or otherwise than the config says."""
    if dtype in (pl.String, pl.Binary):
        return True
    source_type = typed_field(name, dtype).type
    may_be_numbers = declared == "number" or has_words
    return (declared in DATE_TYPES and source_type != "date") or (may_be_numbers and source_type == "text")


def _fields(
    raw: Raw,
    untyped: Sequence[str],
    evidence: Mapping[str, Evidence],
    *,
    declared: Mapping[str, DeclaredType],
    words: Mapping[str, SpecialWords],
    data: DataSettings,
) -> dict[str, Field]:
    """Each column's type: from its evidence if it is `untyped`, and else the source's own."""
    fields = {name: typed_field(name, dtype) for name, dtype in raw.schema.items()}
    decimal = table_decimal(evidence.values(), raw.usual_decimal)
    for name in untyped:
        own = evidence[name]
        decide_by = partial(decide, name, declared=declared.get(name), data=data, decimal=decimal, is_file=raw.is_text)
        if own.counts["bytes"]:
            fields[name] = Field(name, "other")
        else:
            fields[name] = decide_beside_words(own, decide_by) if own.of_code_words else decide_by(own)
    for name, special in words.items():
        own = evidence.get(name, Evidence())
        if fields[name].is_number and (own.of_code_words or special.own):
            fields[name] = replace(fields[name], words=code_words(special.all, own.word_spellings, data.missing))
    for name, problem in raw.problems.items():
        fields[name] = Field(name, "text", problem=problem)
    return fields


def _excel_errors(evidence: Mapping[str, Evidence], fields: Mapping[str, Field]) -> Counter[tuple[str, str]]:
    """The error cells that were read as blanks. In a text column they stay text."""
    errors: Counter[tuple[str, str]] = Counter()
    for name, found in evidence.items():
        if fields[name].type != "text":
            errors.update({(name, error): count for error, count in found.excel_errors.items()})
    return errors


def _blank_codes(field: Field, dtype: pl.DataType, missing: Sequence[str]) -> tuple[str, ...]:
    codes = blank_codes(field, missing)
    if dtype != pl.Float32:
        return codes
    # Such a column holds -999.9 as the nearest number that it can.
    with np.errstate(over="ignore"):
        return tuple(sorted({*codes, *(plain_number(float(np.float32(code))) for code in codes)}))


def _examine_frame(
    frame: pl.DataFrame,
    *,
    declared: Mapping[str, DeclaredType],
    words: Mapping[str, SpecialWords],
    codes: Mapping[str, Sequence[float]],
    missing: Sequence[str],
) -> Examined:
    """The evidence, and the frame with its plainly numeric columns already cast."""

    def examine_column(cells: pl.Series) -> tuple[Evidence, pl.Series]:
        try:
            texts = as_text(cells)
        except NotText:
            return Evidence(counts=Counter(bytes=len(cells))), cells
        if declared.get(cells.name) in DATE_TYPES:
            return examine_dates(texts, missing), cells
        if cells.name in words:
            evidence, values = examine_apart(texts, words[cells.name].all, missing)
        else:
            evidence, values = examine(texts, missing)
        evidence = without_bare_codes(evidence, texts, codes=codes.get(cells.name, ()), missing=missing)
        if declared.get(cells.name) == "category" and evidence.has_marks:
            evidence += examine_spellings(texts)
        if values is None or declared.get(cells.name) == "text":
            return evidence, cells
        return evidence, values

    found = parallel.each(examine_column, frame.get_columns())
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
    raw: Raw, examine_frame: Callable[[pl.DataFrame], Examined], keep_as_text: Collection[str] = ()
) -> tuple[dict[str, Evidence], BatchCache]:
    """One parse of a text file gives both its evidence and its batches."""
    cache = BatchCache()

    def examine_and_keep(frame: pl.DataFrame) -> dict[str, Evidence]:
        evidence, cast = examine_frame(frame)
        columns = [frame[cells.name] if cells.name in keep_as_text else cells for cells in cast]
        cache.put(frame_of(columns, len(frame)))
        return evidence

    return raw.frames(raw.schema.names()).reduce(examine_and_keep, add), cache
