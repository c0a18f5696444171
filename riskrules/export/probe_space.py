"""Rows of inputs, and how to move one input until a formula lies on a boundary.

A row is held as [input]: the position of each value among that input's candidates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.export.expression_parts import inputs_under
from riskrules.export.probe_operands import Boundary, choices_of
from riskrules.export.probe_values import DTYPES, ProbeValue
from riskrules.model.base import BaseModel
from riskrules.model.expression_values import operand_cells, polars_expression
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column

ROWS_PER_MOVE = 3  # on the boundary, and on each side of it

_TELLING_SHARE = 0.15  # of the values that are drawn
# A boundary is looked for between these. They are not round, since a round number is often a code.
_SIZES = 1.3 * 10.0 ** np.arange(-4, 10)
_NUMBER_GRID = np.concatenate([-_SIZES, [0], _SIZES])
_DAY_GRID = np.linspace(-25_000, 80_000, len(_NUMBER_GRID))  # from 1901 to 2189, which every engine can hold
_HALVINGS = 34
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
        choices = [choices_of(column, model, rng) for column in model.inputs]
        # Per input, positions among its candidates.
        self.usual = [self.added(position, own.usual) for position, own in enumerate(choices)]
        self.telling = [self.added(position, own.telling) for position, own in enumerate(choices)]
        as_operands = {column.name: column for column in model.derivations.operands}
        self._operands = [as_operands.get(column.name, column) for column in model.inputs]
        self._compiled = cache(polars_expression)

    def added(self, position: int, values: Sequence[ProbeValue] | pl.Series) -> Array:
        """Makes the values candidates of this input, and gives their positions."""
        known = self.candidates[position]
        new = values if isinstance(values, pl.Series) else pl.Series(values, dtype=known.dtype, strict=False)
        self.candidates[position] = pl.concat([known, new.cast(known.dtype)], rechunk=True)
        return np.arange(len(known), len(known) + len(new))

    def frame(self, rows: Array) -> pl.DataFrame:
        return pl.DataFrame([own.gather(rows[:, position]) for position, own in enumerate(self.candidates)])

    def is_null(self, rows: Array) -> Array:
        """[row, input]"""
        return np.column_stack([own.is_null().to_numpy()[rows[:, n]] for n, own in enumerate(self.candidates)])

    def drawn(self, count: int) -> Array:
        columns = []
        for usual, telling in zip(self.usual, self.telling, strict=True):
            is_telling = self.rng.random(count) < _TELLING_SHARE
            columns.append(np.where(is_telling, self.rng.choice(telling, count), self.rng.choice(usual, count)))
        return np.column_stack(columns)

    def inputs_of(self, expression: Expression) -> list[int]:
        return [self.position_of[name] for name in inputs_under(expression, self.model)]

    def moves(self, rows: Array, boundary: Boundary) -> list[Move]:
        """One for each number or date that the boundary depends on."""
        return [
            Move(rows=rows, boundary=boundary, input=position)
            for position in self.inputs_of(boundary.measure)
            if self._operands[position].storage not in ("text", "boolean")
        ]

    # Evaluating formulas.

    def cells(self, rows: Array) -> pl.DataFrame:
        """The inputs as formulas read them."""
        frame = self.frame(rows)
        return pl.DataFrame([operand_cells(column, frame[column.name]) for column in self._operands])

    def stored_cells(self, rows: Array) -> pl.DataFrame:
        """The same, with the blank codes left in."""
        frame = self.frame(rows)
        return pl.DataFrame([operand_cells(replace(own, blanks=()), frame[own.name]) for own in self._operands])

    def evaluated(self, cells: pl.DataFrame, nodes: Sequence[Expression]) -> pl.DataFrame:
        """A column for each of the nodes."""
        query = cells.lazy()
        for own in self.model.derivations.needed_for(name for node in nodes for name in node.columns).derived:
            query = query.with_columns(self._compiled(own.expression).alias(own.name))
        # Beside a whole column, a constant is repeated for each row.
        results = [self._compiled(node).alias(str(number)) for number, node in enumerate(nodes)]
        return query.select(*results, row=pl.int_range(pl.len())).collect().drop("row")

    # Finding boundaries.

    def moved(self, moves: Sequence[Move]) -> list[Array]:
        """For each move, ROWS_PER_MOVE rows for each of its own. A row that cannot get there stays near its place."""
        if not moves:
            return []
        sizes = [len(move.rows) for move in moves]
        rows = np.concatenate([move.rows for move in moves])
        inputs = np.repeat([move.input for move in moves], sizes)
        crossings = _Bisection(self, moves).crossings()

        rows = np.repeat(rows, ROWS_PER_MOVE, axis=0)
        for position in np.unique(inputs):
            is_own = inputs == position
            values = _on_and_beside(crossings[is_own], self._operands[position])
            rows[np.repeat(is_own, ROWS_PER_MOVE), position] = self.added(position, values)
        return np.split(rows, np.cumsum(sizes)[:-1] * ROWS_PER_MOVE)


class _Bisection:
    """All moves at once, since each evaluation has a fixed cost. A date counts as the number of its day."""

    def __init__(self, space: RowSpace, moves: Sequence[Move]) -> None:
        sizes = [len(move.rows) for move in moves]
        self.space = space
        self.measures = list(dict.fromkeys(move.boundary.measure for move in moves))
        self.measure = np.repeat([self.measures.index(move.boundary.measure) for move in moves], sizes)
        self.level = np.repeat([move.boundary.level for move in moves], sizes)
        self.is_level_above = np.repeat([move.boundary.is_level_above for move in moves], sizes)
        inputs = np.repeat([move.input for move in moves], sizes)
        self.is_moved = {space.model.inputs[position].name: inputs == position for position in np.unique(inputs)}
        self.cells = space.cells(np.concatenate([move.rows for move in moves]))
        self.numbers = {name: self.cells[name].to_physical().cast(pl.Float64).to_numpy() for name in self.is_moved}

        self.start = np.zeros(len(inputs))
        self.is_date = np.zeros(len(inputs), bool)
        self.is_whole = np.zeros(len(inputs), bool)
        for name, is_moved in self.is_moved.items():
            storage = space.model.inputs[space.position_of[name]].storage
            self.start[is_moved] = np.nan_to_num(self.numbers[name][is_moved])
            self.is_date[is_moved] = storage == "date"
            self.is_whole[is_moved] = storage != "float"

    def crossings(self) -> Array:
        """For each row, the value of its input at which it changes sides."""
        every_row = np.arange(len(self.start))
        grid = np.where(self.is_date[:, None], _DAY_GRID, _NUMBER_GRID)
        grid = np.sort(np.column_stack([grid, self.start]), axis=1)  # [row, point]
        sides = self._sides(grid.ravel(), np.repeat(every_row, grid.shape[1])).reshape(grid.shape)
        is_crossed = sides[:, :-1] * sides[:, 1:] < 0
        steps_away = np.abs(np.arange(is_crossed.shape[1]) + 0.5 - (grid < self.start[:, None]).sum(axis=1)[:, None])
        nearest = np.where(is_crossed, steps_away, np.inf).argmin(axis=1)

        low = grid[every_row, nearest]
        high = grid[every_row, nearest + 1]
        high_side = sides[every_row, nearest + 1]
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            is_past = self._sides(middle, every_row) == high_side
            low = np.where(is_past, low, middle)
            high = np.where(is_past, middle, high)
        return np.where(is_crossed.any(axis=1), (low + high) / 2, self.start)

    def _sides(self, values: Array, rows: Array) -> Array:
        """With these values in the moved inputs of these rows: 1 above the boundary, -1 under it, and 0 for a blank."""
        values = np.where(self.is_whole[rows], values.round(), values)
        cells = self.cells if len(rows) == len(self.cells) else self.cells[rows]
        changed = [
            pl.Series(name, np.where(is_moved[rows], values, self.numbers[name][rows]), nan_to_null=True)
            for name, is_moved in self.is_moved.items()
        ]
        typed = [own.cast(pl.Int32).cast(pl.Date) if cells[own.name].dtype == pl.Date else own for own in changed]
        measures = self.space.evaluated(cells.with_columns(typed), self.measures).to_numpy()
        measured = measures[np.arange(len(rows)), self.measure[rows]]
        is_above = np.where(self.is_level_above[rows], measured >= self.level[rows], measured > self.level[rows])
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
