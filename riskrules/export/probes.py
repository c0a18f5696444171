"""Synthetic rows on and beside every boundary of a model, for checking its exports."""

import math
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, zip_longest

import numpy as np
import polars as pl

from riskrules.export.probe_derived import derived_probes, is_searched
from riskrules.export.probe_partition import partition_rows
from riskrules.export.probe_search import searched_rows
from riskrules.export.probe_steps import step_probes
from riskrules.export.probe_values import DTYPES, ProbeValue, Row, as_frame, probe_values, taken
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column
from riskrules.model.store import model_hash

_SCATTERED_ROWS = 400
_ROWS_PER_ODD_VALUE = 8
_SAFE_SIZE = 1e100


def probe_rows(model: BaseModel, *, extreme: bool = True) -> pl.DataFrame:
    """Rows inside each rule and at each of its boundaries, then rows that test the steps.

    `extreme` adds NaN, infinities and neighbouring floats, which not every database can hold.
    """
    probes = _ordinary_probes(_Known(hash=model_hash(model), model=model))
    if not (extreme and model.inputs):
        return _with_words(model, probes)
    further = [_table_probes(model, _ordinary_row(model, probes), extreme=True), *_with_odd_operands(model, probes)]
    return _with_words(model, pl.concat([probes, *further]).unique(maintain_order=True))


def _with_words(model: BaseModel, probes: pl.DataFrame) -> pl.DataFrame:
    """Each input with code words as text, and some rows again for each further spelling of a word or a blank."""
    for column in model.inputs:
        if not column.words:
            continue
        probes = probes.with_columns(column.as_stored(probes[column.name]))
        repeated = []
        for word in column.words:
            usual = word.spellings[0] if word.stand_in else None
            rows = probes.filter(probes[column.name].eq_missing(usual))
            rows = rows.gather_every(len(rows) // _ROWS_PER_ODD_VALUE + 1)
            repeated += [rows.with_columns(pl.lit(own).alias(column.name)) for own in word.spellings if own != usual]
        probes = pl.concat([probes, *repeated])
    return probes


@dataclass(frozen=True, kw_only=True)
class _Known:
    """A model as the key of a cache."""

    hash: str
    model: BaseModel = field(compare=False)


@lru_cache(maxsize=4)
def _ordinary_probes(known: _Known) -> pl.DataFrame:
    """A run needs them for its SQL check, and for two files in each dialect."""
    model = known.model
    searched = derived_probes(model) if model.derivations.derived and model.inputs else as_frame([], model.inputs)
    probes = pl.concat([searched, _table_probes(model, _ordinary_row(model, searched), extreme=False)])
    if any(column.terms for column in model.columns):
        probes = pl.concat([probes, _scattered(model, probes)])
    return _without_overflow(model, pl.concat([probes, step_probes(model, probes)]))


def _ordinary_row(model: BaseModel, searched: pl.DataFrame) -> Row:
    if model.derivations.derived and len(searched):
        return searched.row(0, named=True)
    return {column.name: probe_values(column)[0] for column in model.inputs}


def _without_overflow(model: BaseModel, probes: pl.DataFrame) -> pl.DataFrame:
    """PostgreSQL and MySQL stop at a float that is too large or too small, where other engines go on."""
    derivations = model.derivations
    is_safe = np.ones(len(probes), bool)
    results = derivations.added_to(probes)
    for derived in derivations.derived:
        if derived.expression.type == "number" and len(probes):
            size = results[derived.name].fill_null(0).abs().to_numpy()
            is_safe &= (size == 0) | ((size > 1 / _SAFE_SIZE) & (size < _SAFE_SIZE))
    return probes if is_safe.all() else probes.filter(is_safe)


def _with_odd_operands(model: BaseModel, probes: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Some of the probes again, with NaN or an infinity in one operand, and in all of them."""
    floats = [column.name for column in model.derivations.operands if probes[column.name].dtype == pl.Float64]
    rows = probes.gather_every(len(probes) // _ROWS_PER_ODD_VALUE + 1)
    for number in (math.nan, math.inf, -math.inf):
        for names in [*([name] for name in floats), floats]:
            yield rows.with_columns(pl.lit(number).alias(name) for name in names) if names else rows.clear()


def _table_probes(model: BaseModel, ordinary: Row, *, extreme: bool) -> pl.DataFrame:
    """For the tables whose columns a probe can set directly."""
    tables = [table for table in model.tables if not is_searched(table, model)]
    by_table = [list(_table_rows(table, ordinary, extreme=extreme)) for table in tables]
    if len(tables) > 1 and _share_no_input(by_table):
        # As in a card. One row can then test them all.
        rows = [dict(ChainMap(*parts)) for parts in zip_longest(*map(_distinct, by_table), fillvalue={})]
    else:
        rows = [row for own in by_table for row in own]
    for name in filter(ordinary.__contains__, model.required):
        rows += [{name: value} for value in _blank_values(model.column[name], extreme=extreme)]
    distinct = dict.fromkeys(tuple((ordinary | row).values()) for row in rows or [ordinary])
    return as_frame(list(distinct), model.inputs)


def _table_rows(table: RuleTable, ordinary: Row, *, extreme: bool) -> Iterable[Row]:
    """Without the inputs that the table does not read."""
    if table.hit_policy == "unique":
        return partition_rows(table, ordinary, extreme=extreme)
    return searched_rows(table, extreme=extreme)


def _share_no_input(by_table: Sequence[Sequence[Row]]) -> bool:
    tables_by_input = Counter(name for rows in by_table for name in set().union(*rows))
    return max(tables_by_input.values(), default=1) == 1


def _distinct(rows: Iterable[Row]) -> list[Row]:
    return [dict(items) for items in dict.fromkeys(tuple(row.items()) for row in rows)]


def _blank_values(column: Column, *, extreme: bool) -> list[ProbeValue]:
    values = probe_values(column, extreme=extreme)
    is_blank = taken(values, column, Condition(column.name, missing=True))
    return list(compress(values, is_blank))


def expected_outputs(model: BaseModel, probes: pl.DataFrame) -> pl.DataFrame:
    # A model without inputs has no probe row, and still one answer.
    rows = max(len(probes), 1)
    return pl.DataFrame(model.outputs(model.encode(probes), rows))


def _scattered(model: BaseModel, probes: pl.DataFrame) -> pl.DataFrame:
    """Seeded rows across the training ranges, since no single move reaches every oblique leaf."""
    rng = np.random.default_rng(0)
    rows = probes[rng.integers(len(probes), size=_SCATTERED_ROWS)]
    for column in model.inputs:
        if column.low is not None and column.high is not None:
            drawn = [float(f"{number:.6g}") for number in rng.uniform(column.low, column.high, _SCATTERED_ROWS)]
            rows = rows.with_columns(pl.Series(column.name, drawn).cast(DTYPES[column.storage]))
    return rows
