"""The slips that someone could make in a deployed formula, and for each a row on which it changes an output."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import cast

import numpy as np
import polars as pl

from riskrules.core.types import Array, Scalar
from riskrules.export.expression_parts import applied, cell_of, literal
from riskrules.export.probe_space import Cells, RowSpace
from riskrules.export.probe_values import ProbeValue
from riskrules.model.base import BaseModel
from riskrules.model.derived import Derived
from riskrules.model.expression_values import evaluated
from riskrules.model.expressions import DATE_UNITS, Expression, Operator
from riskrules.model.schema import with_sums

_MOST_ROWS = 20_000  # to choose from
_ROWS_TRIED = 150  # for one slip, of those that it moves across a condition
# Each slip works a formula out again, so a very long one gets fewer.
_MOST_SLIPS = 500
_MOST_WORK = 30_000  # slips times nodes
# What a blank may be taken for. A huge number is how some engines order a NaN, or divide by zero.
_FILLERS: dict[str, tuple[ProbeValue, ...]] = {
    "number": (0.0, 1e30, -1e30),
    "text": ("?",),
    "date": (datetime.date(1900, 1, 1),),
}
_OTHER_OPERATORS: dict[str, tuple[Operator, ...]] = {
    "+": ("-",),
    "-": ("+",),
    "*": ("/",),
    "/": ("*",),
    "least": ("greatest",),
    "greatest": ("least",),
    "and": ("or",),
    "or": ("and",),
    "<": ("<=",),
    "<=": ("<",),
    ">": (">=",),
    ">=": (">",),
    "=": ("<>",),
    "<>": ("=",),
}
_DAYS_IN = {"day": 1, "month": 30.4375, "quarter": 91.3125, "year": 365.25}


def rows_that_show_slips(space: RowSpace, pools: Mapping[str, Array], *, known: Array) -> Array:
    """Rows to add to the `known`. `pools` holds the rows to choose from, by the column for which they were made."""
    model = space.model
    found = known
    for derived in model.derivations.derived:
        own = [
            rows
            for name, rows in pools.items()
            if derived.name in model.derivations.needed_for(model.column[name].input_names).by_name
        ]
        if not own:
            continue
        pool = np.unique(np.concatenate(own), axis=0)
        pool = pool[space.rng.permutation(len(pool))[:_MOST_ROWS]]
        pool = pool[np.argsort(space.is_null(pool).sum(axis=1), kind="stable")]
        rows = np.concatenate([found, pool])
        chosen: set[int] = set()
        for showing in _Trial(space, rows, derived).showing_rows():
            if len(showing) and showing[0] >= len(found) and chosen.isdisjoint(showing):
                chosen.add(showing[0])
        found = np.concatenate([found, rows[sorted(chosen)]])
    return found[len(known) :]


class _Trial:
    """The slips of one derived column, tried on some rows."""

    def __init__(self, space: RowSpace, rows: Array, derived: Derived) -> None:
        model = space.model
        self.model = model
        self.derived = derived
        self.values = model.encode(space.frame(rows))
        derivations = model.derivations
        self.cells = space.with_derived(space.cells(rows), derivations.by_name)
        self.slips = _Slips(model, self.cells, stored=self.cells | space.cells(rows, keeps_codes=True))
        self.readers = [own for own in derivations.derived if derived.name in derivations.sources(own.name)]
        moved = {own.name for own in (derived, *self.readers)}
        self.features = [column for column in model.features if column.name in moved]
        conditions = (own for table in model.all_tables for rule in table.rules for own in rule.conditions)
        self.masks = {
            own: own.mask(model.column[own.column], self.values[own.column])
            for own in dict.fromkeys(conditions)
            if not moved.isdisjoint(model.column[own.column].input_names)
        }

    def showing_rows(self) -> list[list[int]]:
        """For each slip, in order, rows on which it changes an output."""
        nodes = sum(1 for own in (self.derived, *self.readers) for _ in own.expression.walk())
        slips = islice(self.slips.of(self.derived.expression), min(_MOST_SLIPS, _MOST_WORK // nodes))
        tried = [self._crossing(slipped) for slipped in slips]
        if not tried:
            return []
        rows = np.concatenate([own for own, _ in tried])
        right = {name: values[rows] for name, values in self.values.items()}
        wrong = {name: np.concatenate([values[name] for _, values in tried]) for name in right}
        shows = np.zeros(len(rows), bool)
        if len(rows):
            right_outputs = self.model.outputs(right, len(rows))
            for name, series in self.model.outputs(wrong, len(rows)).items():
                shows |= series.ne_missing(right_outputs[name]).to_numpy()
        by_slip = np.split(shows, np.cumsum([len(own) for own, _ in tried])[:-1])
        return [own[own_shows].tolist() for (own, _), own_shows in zip(tried, by_slip, strict=True)]

    def _crossing(self, slipped: pl.Series) -> tuple[Array, dict[str, Array]]:
        """The first rows that the slip moves across a condition, and the values that it gives them."""
        cells = self.cells | {self.derived.name: slipped}
        for own in self.readers:
            cells[own.name] = evaluated(own.expression, cells, len(slipped))
        values = self.values | {column.name: column.encode(cells[column.name]) for column in self.features}
        values = with_sums(values, self.model.column)
        crosses = np.zeros(len(slipped), bool)
        for condition, mask in self.masks.items():
            crosses |= condition.mask(self.model.column[condition.column], values[condition.column]) != mask
        rows = np.flatnonzero(crosses)
        # The first are the probes so far and rows without blanks. The others stand for all the rest.
        rows = np.concatenate([rows[:_ROWS_TRIED], rows[_ROWS_TRIED :: len(rows) // _ROWS_TRIED + 1]])
        return rows, {name: own[rows] for name, own in values.items()}


class _Slips:
    """What single slips would make of a formula's values on some rows."""

    def __init__(self, model: BaseModel, cells: Cells, *, stored: Cells) -> None:
        """`stored` are the cells with their blank codes left in."""
        self.model = model
        self.stored = stored
        self.rows = len(next(iter(cells.values())))
        self.cells = cells
        self.right = cache(self._right)

    def _right(self, node: Expression) -> pl.Series:
        return self._with(node, {}) if node.operands else evaluated(node, self.cells, self.rows)

    def _with(self, node: Expression, others: Mapping[int, pl.Series]) -> pl.Series:
        """The node's values, with others for the operands at these positions. The rest are not worked out again."""
        right = {position: self.right(own) for position, own in enumerate(node.operands) if own.operator != "literal"}
        return applied(node, {**right, **others}, self.rows)

    def of(self, node: Expression) -> Iterator[pl.Series]:
        """By a slip at the node or below it, of those that change a value."""
        slipped = [*self._at(node)] if cell_of(node, self.model) else chain(self._at(node), self._below(node))
        return (own for own in slipped if own.ne_missing(self.right(node)).any())

    def _below(self, node: Expression) -> Iterator[pl.Series]:
        for position, operand in enumerate(node.operands):
            if operand.operator != "literal":
                yield from (self._with(node, {position: slipped}) for slipped in self.of(operand))
                continue
            for value in _other_literals(operand):
                operands = (*node.operands[:position], literal(value, operand.type), *node.operands[position + 1 :])
                yield self._with(replace(node, operands=operands), {})

    def _at(self, node: Expression) -> Iterator[pl.Series]:
        right = self.right(node)
        for operator in _OTHER_OPERATORS.get(node.operator, ()):
            yield self._with(replace(node, operator=operator), {})
        if node.type == "boolean":
            for truth in (True, False):
                yield right.fill_null(truth)
                yield self.right(literal(truth, "boolean"))
        elif cell := cell_of(node, self.model):
            stored = self.stored[cell.column.name]
            for code in cell.codes:
                yield _where(stored == self.right(literal(code, node.type)), stored, right)
                if node.type == "number":
                    # A code that is mistyped makes a blank of its neighbour.
                    yield from (_where(stored == cast(float, code) + step, None, right) for step in (1, -1))
            yield from (_where(stored.is_null(), filler, right) for filler in _FILLERS[node.type])

        if node.operator == "/":
            divisor = self.right(node.operands[1])
            yield from (_where(divisor == 0, filler, right) for filler in _FILLERS["number"])
            yield from (_where(divisor == other, None, right) for other in (1, -1))
            yield whole_quotient(right)
            yield right.round(4)  # as of decimals
        elif node.operator in ("abs", "least", "greatest", "coalesce"):
            yield from map(self.right, node.operands)
        elif node.operator == "date_diff":
            yield from self._other_counts(node)
        elif node.operator in ("=", "<>", "in") and node.operands[0].type == "text":
            # As by a collation that ignores case or trailing spaces.
            texts = [str(own.value) for own in node.operands[1:]]
            for near_misses in ({text.swapcase() for text in texts}, {f"{text} " for text in texts}):
                yield right ^ self.right(node.operands[0]).is_in(list(near_misses - set(texts)))

    def _other_counts(self, node: Expression) -> Iterator[pl.Series]:
        right = self.right(node)
        yield from (self.right(replace(node, value=unit)) for unit in DATE_UNITS)
        periods = self.right(replace(node, value="day")) / _DAYS_IN[str(node.value)]
        yield from (periods, periods.round(), whole_quotient(periods), right + 1, right - 1)
        years = self.right(replace(node, value="year"))
        yield from (right + years, right - years)  # a year of 13 months, or of 11
        yield whole_months(right, *map(self.right, node.operands))


def _where(test: pl.Series, value: pl.Series | ProbeValue, otherwise: pl.Series) -> pl.Series:
    return pl.select(pl.when(test).then(pl.lit(value)).otherwise(otherwise)).to_series()


def whole_quotient(numbers: pl.Series) -> pl.Series:
    """As a division of whole numbers gives it."""
    return numbers.sign() * numbers.abs().floor()


def whole_months(boundaries: pl.Series, start: pl.Series, end: pl.Series) -> pl.Series:
    """As most engines' own functions count them."""
    days_over = end.dt.day().cast(pl.Float64) - start.dt.day()
    return boundaries - boundaries.sign() * (days_over * boundaries < 0).cast(pl.Float64)


def _other_literals(node: Expression) -> list[Scalar]:
    value = node.value
    if value is None:
        return []
    if node.type == "number":
        number = float(value)
        return [number + sign * step for step in (1e-8 * (abs(number) or 1), 1e-3 * abs(number), 1) for sign in (1, -1)]
    if node.type == "date":
        return [str(datetime.date.fromisoformat(str(value)) + datetime.timedelta(days)) for days in (1, -1)]
    return [not value] if node.type == "boolean" else [f"{value}?"]
