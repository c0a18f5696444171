"""Rows of inputs, and how to move one input until a formula lies on a boundary.

A row is held as [input]: the position of each value among that input's candidates.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.export.expression_parts import inputs_under
from riskrules.export.probe_operands import Boundary, choices_of, telling_numbers
from riskrules.export.probe_values import DTYPES, ProbeValue
from riskrules.model.base import BaseModel
from riskrules.model.expression_values import evaluated, operand_cells
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column

Cells = dict[str, pl.Series]

ROWS_PER_MOVE = 3  # on the boundary, and on each side of it

_FEW_FORMULAS = 24  # each is tried on the values that any of them names
_TELLING_SHARE = 0.15  # of the values that are drawn
# A boundary is looked for between these. They are not round, since a round number is often a code.
_SIZES = 1.3 * 10.0 ** np.arange(-4, 10)
_NUMBER_GRID = np.concatenate([-_SIZES, [0], _SIZES])
_DAY_GRID = np.linspace(-25_000, 80_000, len(_NUMBER_GRID))  # from 1901 to 2189, which every engine can hold
# Each round narrows the search to one of this many parts.
_PARTS = 8
_ROUNDS = 12
_DIGITS = 10  # of a float that is found; every engine and spreadsheet can tell two such apart


@dataclass(frozen=True, kw_only=True)
class Move:
    """A change to one input, which is to put each of these rows on the boundary."""

    rows: Array
    boundary: Boundary
    input: int


class RowSpace:
    def __init__(self, model: BaseModel, rng: np.random.Generator) -> None:
        self.model = model
        self.rng = rng
        self.position_of = {column.name: position for position, column in enumerate(model.inputs)}
        self.candidates = [pl.Series(column.name, [], DTYPES[column.storage]) for column in model.inputs]
        self._is_null = [np.zeros(0, bool) for _ in model.inputs]  # per input, of each candidate
        choices = [choices_of(column, model, rng) for column in model.inputs]
        # Per input, positions among its candidates.
        self.usual = [self.added(position, own.usual) for position, own in enumerate(choices)]
        self.telling = [self.added(position, own.telling) for position, own in enumerate(choices)]
        self._own_telling: dict[tuple[Expression, int], Array] = {}
        as_operands = {column.name: column for column in model.derivations.operands}
        self._operands = [as_operands.get(column.name, column) for column in model.inputs]

    def added(self, position: int, values: Sequence[ProbeValue] | pl.Series) -> Array:
        """Makes the values candidates of this input, and gives their positions."""
        known = self.candidates[position]
        new = values if isinstance(values, pl.Series) else pl.Series(values, dtype=known.dtype, strict=False)
        self.candidates[position] = pl.concat([known, new.cast(known.dtype)], rechunk=True)
        self._is_null[position] = self.candidates[position].is_null().to_numpy()
        return np.arange(len(known), len(known) + len(new))

    def frame(self, rows: Array) -> pl.DataFrame:
        return pl.DataFrame([own.gather(rows[:, position]) for position, own in enumerate(self.candidates)])

    def stored(self, rows: Array, name: str) -> pl.Series:
        """One column of the `frame`."""
        position = self.position_of[name]
        return self.candidates[position].gather(rows[:, position])

    def is_null(self, rows: Array) -> Array:
        """[row, input]"""
        return np.column_stack([own.take(rows[:, position]) for position, own in enumerate(self._is_null)])

    def drawn(self, count: int) -> Array:
        columns = []
        for usual, telling in zip(self.usual, self.telling, strict=True):
            is_telling = self.rng.random(count) < _TELLING_SHARE
            columns.append(np.where(is_telling, self.rng.choice(telling, count), self.rng.choice(usual, count)))
        return np.column_stack(columns)

    def inputs_of(self, expression: Expression) -> list[int]:
        return [self.position_of[name] for name in inputs_under(expression, self.model)]

    def telling_for(self, formula: Expression, position: int) -> Array:
        """The telling values of one of its inputs. Among many formulas, only the numbers that matter to this one."""
        derivations = self.model.derivations
        column = self.model.inputs[position]
        if len(derivations.derived) <= _FEW_FORMULAS or column.storage not in ("float", "integer"):
            return self.telling[position]
        if (formula, position) not in self._own_telling:
            formulas = [formula, *(own.expression for own in derivations.needed_for(formula.columns).derived)]
            self._own_telling[formula, position] = self.added(position, telling_numbers(column, formulas, self.model))
        return self._own_telling[formula, position]

    def moves(self, rows: Array, boundary: Boundary) -> list[Move]:
        """One for each number or date that the boundary depends on."""
        return [
            Move(rows=rows, boundary=boundary, input=position)
            for position in self.inputs_of(boundary.measure)
            if self._operands[position].storage not in ("text", "boolean")
        ]

    # Evaluating formulas.

    def cells(self, rows: Array, names: Iterable[str], *, keeps_codes: bool = False) -> Cells:
        """These inputs, as formulas read them. The first input is always among them, to give the number of rows."""
        cells = {}
        for position in {0, *(self.position_of[name] for name in names)}:
            column = self._operands[position]
            stored = self.stored(rows, column.name)
            cells[column.name] = operand_cells(replace(column, blanks=()) if keeps_codes else column, stored)
        return cells

    def with_derived(self, cells: Cells, names: Iterable[str]) -> Cells:
        """The cells, and what it takes to work out those of these columns that are derived."""
        cells = dict(cells)
        rows = len(next(iter(cells.values())))
        for own in self.model.derivations.needed_for(names).derived:
            cells[own.name] = evaluated(own.expression, cells, rows)
        return cells

    # Finding boundaries.

    def moved(self, moves: Sequence[Move]) -> list[Array]:
        """For each move, ROWS_PER_MOVE rows for each of its own. A row that cannot get there stays near its place."""
        if not moves:
            return []
        sizes = [len(move.rows) for move in moves]
        rows = np.concatenate([move.rows for move in moves])
        inputs = np.repeat([move.input for move in moves], sizes)
        by_measure = defaultdict(list)
        for number, move in enumerate(moves):
            by_measure[move.boundary.measure].append(number)
        crossings = np.zeros(len(rows))
        move_of_row = np.repeat(np.arange(len(moves)), sizes)
        for numbers in by_measure.values():
            search = _CrossingSearch(self, [moves[number] for number in numbers])
            crossings[np.isin(move_of_row, numbers)] = search.crossings()

        rows = np.repeat(rows, ROWS_PER_MOVE, axis=0)
        for position in np.unique(inputs):
            is_own = inputs == position
            values = _on_and_beside(crossings[is_own], self._operands[position])
            rows[np.repeat(is_own, ROWS_PER_MOVE), position] = self.added(position, values)
        return np.split(rows, np.cumsum(sizes)[:-1] * ROWS_PER_MOVE)


class _CrossingSearch:
    """All moves of one measure at once, since each evaluation has a fixed cost. A date is the number of its day."""

    def __init__(self, space: RowSpace, moves: Sequence[Move]) -> None:
        sizes = [len(move.rows) for move in moves]
        self.space = space
        self.measure = moves[0].boundary.measure
        # Each is [row, 1].
        self.level = np.repeat([move.boundary.level for move in moves], sizes)[:, None]
        self.is_level_above = np.repeat([move.boundary.is_level_above for move in moves], sizes)[:, None]
        self.moved_input = np.repeat([move.input for move in moves], sizes)[:, None]
        self.storage = np.array([column.storage for column in space.model.inputs])[self.moved_input]

        inputs = inputs_under(self.measure, space.model)
        cells = space.cells(np.concatenate([move.rows for move in moves]), inputs)
        self.cells = {name: cells[name] for name in inputs}
        names = [space.model.inputs[position].name for position in np.unique(self.moved_input)]
        self.numbers = {name: cells[name].to_physical().cast(pl.Float64).to_numpy()[:, None] for name in names}
        self.start = np.nan_to_num(sum(np.where(self._is_moved(name), own, 0) for name, own in self.numbers.items()))

    def _is_moved(self, name: str) -> Array:
        return np.asarray(self.moved_input == self.space.position_of[name])

    def crossings(self) -> Array:
        """For each row, the nearest value of its input at which it changes sides; or else the value that it has."""
        points = np.sort(np.hstack([np.where(self.storage == "date", _DAY_GRID, _NUMBER_GRID), self.start]))
        sides = self._sides(points)
        is_crossed = sides[:, :-1] * sides[:, 1:] < 0
        steps_away = np.abs(np.arange(is_crossed.shape[1]) + 0.5 - (points < self.start).sum(axis=1, keepdims=True))
        nearest = np.where(is_crossed, steps_away, np.inf).argmin(axis=1, keepdims=True)
        far_side = np.take_along_axis(sides, nearest + 1, axis=1)

        for _ in range(_ROUNDS if is_crossed.any() else 0):
            low = np.take_along_axis(points, nearest, axis=1)
            high = np.take_along_axis(points, nearest + 1, axis=1)
            points = low + (high - low) * np.linspace(0, 1, _PARTS + 1)
            is_past = np.hstack([self._sides(points[:, 1:-1]) == far_side, np.ones_like(low, bool)])
            nearest = is_past.argmax(axis=1, keepdims=True)
        found = np.take_along_axis(points, nearest, axis=1)
        return np.where(is_crossed.any(axis=1), found[:, 0], self.start[:, 0])

    def _sides(self, points: Array) -> Array:
        """For each [row, point] in the moved input: 1 above the boundary, -1 under it, and 0 for a blank."""
        points = np.where(self.storage == "float", points, points.round())
        row = np.repeat(np.arange(len(points)), points.shape[1])
        cells = {name: own.gather(row) for name, own in self.cells.items() if name not in self.numbers}
        for name, numbers in self.numbers.items():
            changed = pl.Series(np.where(self._is_moved(name), points, numbers).ravel(), nan_to_null=True)
            cells[name] = changed.cast(pl.Int32).cast(pl.Date) if self.cells[name].dtype == pl.Date else changed
        cells = self.space.with_derived(cells, self.measure.columns)
        measured = evaluated(self.measure, cells, len(row)).to_numpy().reshape(points.shape)
        is_above = np.where(self.is_level_above, measured >= self.level, measured > self.level)
        return np.where(np.isnan(measured), 0, np.where(is_above, 1, -1))


def _on_and_beside(numbers: Array, column: Column) -> pl.Series:
    """For each number, the nearest short value and its two neighbours."""
    steps = np.array([0, 1, -1])
    if column.storage != "float":
        return pl.Series((numbers.round()[:, None] + steps).ravel()).cast(pl.Int64, strict=False)
    numbers = np.where(np.abs(numbers) < 1e-12, 0, numbers)
    decimals = _DIGITS - 1 - np.floor(np.log10(np.where(numbers == 0, 1, np.abs(numbers))))[:, None]
    # A power of ten is exact only where it is whole.
    power = 10.0 ** np.abs(decimals)
    digits = np.where(decimals > 0, numbers[:, None] * power, numbers[:, None] / power).round() + steps
    return pl.Series(np.where(decimals > 0, digits / power, digits * power).ravel())
