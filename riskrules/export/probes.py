"""Synthetic rows on and beside every boundary of a model, for checking its exports."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from riskrules.core.types import Scalar
from riskrules.export.probe_search import searched_rows
from riskrules.export.probe_values import DTYPES, Row, as_frame, oblique_moves, probe_values
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.rule_table import Rule
from riskrules.model.schema import Column, encode

_SCATTERED_ROWS = 400


def probe_rows(model: BaseModel, *, extreme: bool = True) -> pl.DataFrame:
    """For each rule, a row inside it, then rows with one of its columns at each probe value.

    `extreme` adds NaN, infinities and neighbouring floats, which not every database can hold.
    """
    ordinary = {column.name: probe_values(column)[0] for column in model.inputs}
    rows: list[Row] = []
    for table in model.tables:
        if table.hit_policy == "unique":
            for rule in table.rules:
                rows += _rows_around(rule, model, ordinary, extreme=extreme)
        else:
            rows += [ordinary | row for row in searched_rows(table, extreme=extreme)]

    for name in model.required:
        rows += [ordinary | {name: value} for value in probe_values(model.column[name], extreme=extreme)]

    distinct = dict.fromkeys(tuple(row.values()) for row in rows or [ordinary])
    frame = as_frame(list(distinct), model.inputs)
    if any(column.terms for column in model.columns):
        return pl.concat([frame, _scattered(model, frame)])
    return frame


def expected_outputs(model: BaseModel, probes: pl.DataFrame) -> pl.DataFrame:
    # A model without inputs has no probe row, and still one answer.
    rows = max(len(probes), 1)
    return pl.DataFrame(model.outputs(encode(model.columns, probes), rows))


def _rows_around(rule: Rule, model: BaseModel, ordinary: Row, *, extreme: bool) -> Iterator[Row]:
    inside = dict(ordinary)
    moves: list[Row] = []
    oblique = []
    for condition in rule.conditions:
        column = model.column[condition.column]
        if column.terms:
            oblique.append(condition)
            continue
        values = probe_values(column, condition, extreme=extreme)
        inside[column.name] = _first_taken(values, column, condition)
        moves += [{column.name: value} for value in values]
    for condition in oblique:
        moves += oblique_moves(condition, model.column, inside)

    yield inside
    for move in moves:
        yield inside | move


def _first_taken(values: Sequence[Scalar], column: Column, condition: Condition) -> Scalar:
    encoded = column.encode(pl.Series(values, dtype=DTYPES[column.storage], strict=False))
    return values[int(condition.mask(column, encoded).argmax())]


def _scattered(model: BaseModel, probes: pl.DataFrame) -> pl.DataFrame:
    """Seeded rows across the training ranges, since no single move reaches every oblique leaf."""
    rng = np.random.default_rng(0)
    rows = probes[rng.integers(len(probes), size=_SCATTERED_ROWS)]
    for column in model.inputs:
        if column.low is not None and column.high is not None:
            drawn = [float(f"{number:.6g}") for number in rng.uniform(column.low, column.high, _SCATTERED_ROWS)]
            rows = rows.with_columns(pl.Series(column.name, drawn).cast(DTYPES[column.storage]))
    return rows
