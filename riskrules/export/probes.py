"""Synthetic rows on and beside every boundary of a model, for checking its exports."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from riskrules.model.condition import Condition
from riskrules.model.schema import Column, encode
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel

DTYPES: dict[str, Any] = {"float": pl.Float64, "integer": pl.Int64, "text": pl.String, "boolean": pl.Boolean}
_SUM_PROBES = 400


def probe_rows(model: TreeModel | Scorecard, extreme: bool = True) -> pl.DataFrame:
    """For each rule, a row inside it, then that row with one column moved to each telling value.

    `extreme` adds NaN, infinities and neighbouring floats, which not every database can hold.
    """
    if isinstance(model, TreeModel):
        rules = [rule.conditions for rule in model.rules]
    else:
        rules = [(b.condition,) for item in model.characteristics for b in item.bins]
    rows: dict[tuple[Any, ...], None] = {}
    for conditions in rules:
        own = {c.column: c for c in conditions}
        values = {c.name: list(_telling(c, own.get(c.name), extreme)) for c in model.inputs}
        inside = {c.name: _first_taken(c, own.get(c.name), values[c.name]) for c in model.inputs}
        moves = [{name: value} for name in own if name in values for value in values[name]]
        moves += [move for c in conditions if model.column[c.column].terms for move in _sum_moves(model, c, inside)]
        rows |= dict.fromkeys(tuple((inside | move).values()) for move in [{}, *moves])
    schema = {c.name: DTYPES[c.storage] for c in model.inputs}
    frame = pl.DataFrame(list(rows), schema=schema, orient="row", strict=False)
    return pl.concat([frame, _scattered(model, frame)]) if any(c.terms for c in model.columns) else frame


def _telling(column: Column, condition: Condition | None, extreme: bool) -> Iterator[Any]:
    if not column.is_number:
        yield from _telling_categories(column)
        return
    cuts = [cut for cut in (condition.high, condition.low) if cut is not None] if condition else []
    for cut in cuts or [column.low or 0.0]:
        if column.storage == "integer":
            yield from (math.floor(cut) + step for step in (0, 1, -1) if abs(cut) < 2**63 - 1024)
            continue
        step = 10.0 ** (math.floor(math.log10(abs(cut) or 1)) - 9)
        yield from (cut, float(f"{cut + step:.13g}"), float(f"{cut - step:.13g}"))
        if extreme:
            yield from (math.nextafter(cut, math.inf), math.nextafter(cut, -math.inf))
    whole = column.storage == "integer"
    for code in (*column.special, *column.blank_codes):
        if not whole and (extreme or math.isfinite(code)):
            yield float(code)
        elif whole and float(code).is_integer() and abs(code) < 2**63:
            yield int(code)
    yield None
    if extreme and not whole:
        yield from (math.nan, math.inf, -math.inf)


def _telling_categories(column: Column) -> Iterator[Any]:
    # Known categories come first, since a probe's other columns take the first value.
    spellings = [column.typed(s) for s in sorted(column.index_of, key=lambda s: s in column.blanks)]
    yield from spellings
    if column.storage == "text":
        named = [s for s in column.index_of if s not in column.blanks]
        near = [text for s in named[-2:] for text in (s.swapcase(), s + " ")]
        yield from (text for text in ["(unlisted)", *near] if text not in column.index_of)
    elif column.storage == "boolean":
        yield from (True, False)
    else:
        yield max([0, *(int(s) for s in spellings if abs(float(s)) < 2**62)]) + 1
    yield None


def _first_taken(column: Column, condition: Condition | None, values: Sequence[Any]) -> Any:
    if condition is None:
        return values[0]
    encoded = column.encode(pl.Series(values, dtype=DTYPES[column.storage], strict=False))
    return values[int(condition.mask(column, encoded).argmax())]


def _sum_moves(model: TreeModel | Scorecard, condition: Condition, row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Rows whose oblique sum lands on and beside each cut, or is blank."""
    terms = model.column[condition.column].terms
    for term in terms:
        column = model.column[term.column]
        yield from ({term.column: value} for value in _telling(column, None, extreme=False))
        others = sum(t.weight * (row[t.column] or 0) for t in terms if t is not term)
        for cut in (condition.low, condition.high):
            if cut is not None:
                solved = Condition(term.column, rest=True, high=float(f"{(cut - others) / term.weight:.12g}"))
                yield from ({term.column: value} for value in _telling(column, solved, extreme=False))


def _scattered(model: TreeModel | Scorecard, frame: pl.DataFrame) -> pl.DataFrame:
    """Seeded rows across the training ranges, since no single move reaches every oblique leaf."""
    rng = np.random.default_rng(0)
    rows = frame[rng.integers(len(frame), size=_SUM_PROBES)]
    for column in model.inputs:
        if column.low is not None and column.high is not None:
            drawn = [float(f"{x:.6g}") for x in rng.uniform(column.low, column.high, _SUM_PROBES)]
            rows = rows.with_columns(pl.Series(column.name, drawn).cast(DTYPES[column.storage]))
    return rows


def expected_outputs(model: TreeModel | Scorecard, probes: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(model.outputs(encode(model.columns, probes), max(len(probes), 1)))
