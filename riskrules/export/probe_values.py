"""The values of one column that are worth a probe: those on and beside a boundary, its codes and its blanks."""

import datetime
import math
from collections.abc import Mapping, Sequence
from typing import cast

import polars as pl

from riskrules.core.types import Array, Scalar
from riskrules.model.condition import Condition
from riskrules.model.schema import Column

ProbeValue = Scalar | datetime.date
# Values of some or all inputs, by name.
Row = dict[str, ProbeValue]

_NEAR_MISSES = 20  # categories that are also tried in another case, or as the next code

DTYPES: dict[str, type[pl.DataType]] = {
    "float": pl.Float64,
    "integer": pl.Int64,
    "text": pl.String,
    "boolean": pl.Boolean,
    "date": pl.Date,
}

# The ends and beginnings of months, quarters and years, a leap day, and some days in between.
DATES = [
    datetime.date.fromisoformat(text)
    for text in """
        2011-06-15 1969-12-31 1985-07-01 1996-02-29 2000-01-01 2003-10-31 2007-11-30 2009-09-09 2010-12-31 2011-01-01
        2011-01-31 2011-02-28 2011-03-01 2011-03-31 2011-04-01 2012-02-29 2019-05-20 2024-08-31 2026-01-30
    """.split()  # noqa: SIM905
]


def as_frame(rows: Sequence[Sequence[ProbeValue]], columns: Sequence[Column]) -> pl.DataFrame:
    schema = {column.name: DTYPES[column.storage] for column in columns}
    return pl.DataFrame(rows, schema=schema, orient="row", strict=False)


def probe_values(column: Column, condition: Condition | None = None, *, extreme: bool = False) -> list[ProbeValue]:
    """The values that test an input under this condition. The first is an ordinary one.

    `extreme` adds NaN, infinities and neighbouring floats, which not every database can hold.
    """
    if column.storage == "date":
        return [*DATES, None]
    if not column.is_number:
        return _category_values(column)
    cuts = [cut for cut in (condition.high, condition.low) if cut is not None] if condition else []
    cuts = cuts or [column.low or 0.0]
    codes = [*column.special, *column.blank_codes]
    # A code that is mistyped takes a neighbour in its place.
    codes = list(dict.fromkeys(code + step for step in (0, 1, -1) for code in codes))
    if column.storage == "integer":
        return _integer_values(cuts, codes)
    return _float_values(cuts, codes, extreme=extreme)


def _integer_values(cuts: Sequence[float], codes: Sequence[float]) -> list[ProbeValue]:
    values: list[ProbeValue] = []
    for cut in cuts:
        if abs(cut) < 2**63 - 1024:
            on_cut = math.floor(cut)
            values += [on_cut, on_cut + 1, on_cut - 1]
    values += [int(code) for code in codes if float(code).is_integer() and abs(code) < 2**63]
    return [*values, None]


def _float_values(cuts: Sequence[float], codes: Sequence[float], *, extreme: bool) -> list[ProbeValue]:
    values: list[ProbeValue] = []
    for cut in cuts:
        # One in the tenth digit, which every engine and spreadsheet can tell from the cut.
        step = 10.0 ** (math.floor(math.log10(abs(cut) or 1)) - 9)
        values += [cut, float(f"{cut + step:.13g}"), float(f"{cut - step:.13g}")]
        if extreme:
            values += [math.nextafter(cut, math.inf), math.nextafter(cut, -math.inf)]
    values += [float(code) for code in codes if extreme or math.isfinite(code)]
    values.append(None)
    if extreme:
        values += [math.nan, math.inf, -math.inf]
    return values


def _category_values(column: Column) -> list[ProbeValue]:
    """Every known spelling, then values that the model does not know, then a blank."""
    filled = [spelling for spelling in column.index_of if spelling not in column.blanks]
    blank = [spelling for spelling in column.index_of if spelling in column.blanks]
    known = [column.typed(spelling) for spelling in filled + blank]

    others: list[ProbeValue]
    if column.storage == "text":
        near_misses = [spelling.swapcase() for spelling in filled[-_NEAR_MISSES:]]
        near_misses += [f"{spelling} " for spelling in filled[-2:] + blank]
        others = [text for text in ["(unlisted)", *near_misses] if text not in column.index_of]
    elif column.storage == "boolean":
        others = [True, False]
    else:
        codes = [int(code) for code in known if abs(float(code)) < 2**62]
        neighbours = {code + step for code in codes[-_NEAR_MISSES:] for step in (-1, 1)}
        others = [*sorted({max([0, *codes]) + 1, *neighbours} - set(codes))]
    return [*known, *others, None]


def oblique_moves(condition: Condition, columns: Mapping[str, Column], row: Row) -> list[Row]:
    """Changes to one term of `row` that make an oblique sum blank, or put it on and beside each cut."""
    terms = columns[condition.column].terms
    cuts = [cut for cut in (condition.low, condition.high) if cut is not None]
    moves: list[Row] = []
    for term in terms:
        column = columns[term.column]
        values = probe_values(column)
        other_terms = sum(other.weight * cast(float, row[other.column] or 0) for other in terms if other is not term)
        for cut in cuts:
            on_cut = float(f"{(cut - other_terms) / term.weight:.12g}")
            values += probe_values(column, Condition(term.column, rest=True, high=on_cut))
        moves += [{term.column: value} for value in values]
    return moves


def taken(values: Sequence[ProbeValue], column: Column, condition: Condition) -> Array:
    """A mask of the values that the condition takes."""
    return condition.mask(column, encoded(values, column))


def encoded(values: Sequence[ProbeValue], column: Column) -> Array:
    """As the model routes them."""
    return column.encode(pl.Series(values, dtype=DTYPES[column.storage], strict=False))
