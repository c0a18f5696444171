"""The slips that someone could make in a deployed formula, and for each a row on which it changes an output."""

import datetime
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, chain, islice, pairwise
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
from riskrules.model.schema import encode, with_sums

_MOST_ROWS = 20_000  # to choose from
_ROWS_TRIED = 150  # for one slip, of those that it moves across a condition
# Each slip works a formula out again, so a very long one gets fewer.
_MOST_SLIPS = 500
_MOST_WORK = 30_000  # slips times nodes
# Scoring works out every derived column. Where there are more than this, several are tried in one turn.
_MOST_TURNS = 24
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
    derivations = model.derivations
    # Both are by derived column.
    own_pools = defaultdict(list)
    for name, rows in pools.items():
        for needed in derivations.needed_for(model.column[name].input_names).by_name:
            own_pools[needed].append(rows)
    readers = defaultdict(list)
    for own in derivations.derived:
        for source in derivations.sources(own.name):
            readers[source].append(own)

    waiting = [own for own in derivations.derived if own.name in own_pools]
    at_once = max(math.ceil(len(waiting) / _MOST_TURNS), 1)
    found = known
    for start in range(0, len(waiting), at_once):
        trials = [
            _Trial(space, np.concatenate([found, _pool(space, own_pools[own.name])]), own, readers=readers[own.name])
            for own in waiting[start : start + at_once]
        ]
        by_trial = zip(trials, _changes_an_output(space, trials), strict=True)
        found = np.concatenate([found, *(trial.chosen_rows(shows, known=len(found)) for trial, shows in by_trial)])
    return found[len(known) :]


def _pool(space: RowSpace, parts: Sequence[Array]) -> Array:
    """Distinct rows in a random order, but those with few blanks first."""
    rows = np.concatenate(parts)
    rows = rows[np.lexsort(rows.T[::-1])]
    rows = rows[np.append(True, (rows[1:] != rows[:-1]).any(axis=1))]
    rows = rows[space.rng.permutation(len(rows))[:_MOST_ROWS]]
    return rows[np.argsort(space.is_null(rows).sum(axis=1), kind="stable")]


class _Trial:
    """The slips of one derived column, tried on some rows. `readers` are worked out from it.

    A case is a row with the values that a slip gives it. Many slips lead to the same case.
    """

    def __init__(self, space: RowSpace, rows: Array, derived: Derived, *, readers: Sequence[Derived]) -> None:
        model = space.model
        self.rows = rows
        self.derived = derived
        self.readers = readers
        moved = {own.name for own in (derived, *readers)}
        self.features = [column for column in model.features if column.name in moved]
        changed = [column for column in model.columns if not moved.isdisjoint(column.input_names)]
        # With the other terms of their sums.
        self.columns = {name: model.column[name] for own in changed for name in (*own.input_names, own.name)}
        needed = model.derivations.needed_for([*moved, *self.columns])
        inputs = [column.name for column in needed.operands]
        self.cells = space.with_derived(space.cells(rows, inputs), needed.by_name)
        frame = pl.DataFrame(
            {
                name: self.cells[name] if name in needed.by_name else space.stored(rows, name)
                for name, column in self.columns.items()
                if not column.terms
            }
        )
        self.values = encode(self.columns.values(), frame)
        changed_names = {column.name for column in changed}
        conditions = (own for table in model.all_tables for rule in table.rules for own in rule.conditions)
        self.masks = {
            own: own.mask(self.columns[own.column], self.values[own.column])
            for own in conditions
            if own.column in changed_names
        }

        with_codes = [column.name for column in needed.operands if column.blanks]
        slips = _Slips(model, self.cells, stored=self.cells | space.cells(rows, with_codes, keeps_codes=True))
        nodes = sum(1 for own in (derived, *readers) for _ in own.expression.walk())
        tried = islice(slips.of(derived.expression), min(_MOST_SLIPS, _MOST_WORK // nodes))
        crossings = [self._crossing(slipped) for slipped in tried]
        self.rows_by_slip = [own for own, _ in crossings]
        # These are by pair of a slip and a row that it moves across a condition.
        crossing_rows = np.concatenate([np.zeros(0, int), *self.rows_by_slip])
        wrong = {
            name: np.concatenate([self.values[name][:0], *(values[name] for _, values in crossings)])
            for name in changed_names
        }
        first, self.case_of_pair = _distinct([crossing_rows, *wrong.values()])
        self.case_rows = rows[crossing_rows[first]]
        self.case_values = {name: own[first] for name, own in wrong.items()}

    def chosen_rows(self, shows: Array, *, known: int) -> Array:
        """A row for each slip that none of the first, `known` rows shows. `shows` is a mask of the cases."""
        chosen: set[int] = set()
        start = 0
        for rows in self.rows_by_slip:
            showing = rows[shows[self.case_of_pair[start : start + len(rows)]]].tolist()
            if showing and showing[0] >= known and chosen.isdisjoint(showing):
                chosen.add(showing[0])
            start += len(rows)
        return self.rows[sorted(chosen)]

    def _crossing(self, slipped: pl.Series) -> tuple[Array, dict[str, Array]]:
        """The first rows that the slip moves across a condition, and the values that it gives them."""
        cells = self.cells | {self.derived.name: slipped}
        for own in self.readers:
            cells[own.name] = evaluated(own.expression, cells, len(slipped))
        values = self.values | {column.name: column.encode(cells[column.name]) for column in self.features}
        values = with_sums(values, self.columns)
        crosses = np.zeros(len(slipped), bool)
        for condition, mask in self.masks.items():
            crosses |= condition.mask(self.columns[condition.column], values[condition.column]) != mask
        rows = np.flatnonzero(crosses)
        # The first are the probes so far and rows without blanks. The others stand for all the rest.
        rows = np.concatenate([rows[:_ROWS_TRIED], rows[_ROWS_TRIED :: len(rows) // _ROWS_TRIED + 1]])
        return rows, {name: own[rows] for name, own in values.items()}


def _distinct(columns: Sequence[Array]) -> tuple[Array, Array]:
    """The first position of each distinct combination of values, and for every position that combination's number."""
    numbers = np.zeros(len(columns[0]), int)
    for column in columns:
        values, own_numbers = np.unique(column, return_inverse=True)
        _, first, numbers = np.unique(numbers * len(values) + own_numbers, return_index=True, return_inverse=True)
    return first, numbers


def _changes_an_output(space: RowSpace, trials: Sequence[_Trial]) -> list[Array]:
    """For each trial, a mask of its cases."""
    model = space.model
    rows = np.concatenate([trial.case_rows for trial in trials])
    edges = list(accumulate((len(trial.case_rows) for trial in trials), initial=0))
    shows = np.zeros(len(rows), bool)
    if len(rows):
        right = model.encode(space.frame(rows))
        wrong = dict(right)
        for trial, (start, stop) in zip(trials, pairwise(edges), strict=True):
            for name, values in trial.case_values.items():
                wrong[name] = np.concatenate([wrong[name][:start], values, wrong[name][stop:]])
        right_outputs = model.outputs(right, len(rows))
        for name, series in model.outputs(wrong, len(rows)).items():
            shows |= series.ne_missing(right_outputs[name]).to_numpy()
    return np.split(shows, edges[1:-1])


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
        right = self.right(node)
        return (own for own in slipped if not own.equals(right))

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
