"""Probes for a model's steps, which depend on all inputs at once.

A seeded search changes a few values of the best rows so far, round after round, and keeps each row that comes
closer to one of the goals. Few rows then meet them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.export.probe_goals import Trial, goals_met
from riskrules.export.probe_values import DTYPES, ProbeValue, probe_values
from riskrules.model.base import BaseModel
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column, with_sums

_ROWS_PER_ROUND = 3000
_MAX_ROUNDS = 40
_PATIENCE = 4  # rounds without a gain
_GOALS_PER_FAMILY = 2**32
_UNLISTED_CHOICES = 2  # of a derived column: a blank, and any other value


@dataclass(frozen=True, kw_only=True)
class _Met:
    """Pairs of a row and a goal that it meets."""

    row: Array
    goal: Array
    distance: Array

    def closest(self) -> "_Met":
        """For each goal, the first of its closest pairs."""
        order = np.lexsort((self.row, self.distance, self.goal))
        first = order[np.diff(self.goal[order], prepend=-1) != 0]
        return _Met(row=self.row[first], goal=self.goal[first], distance=self.distance[first])

    def excess(self, best: "_Met") -> Array:
        """How much further each pair is from its goal than the best. For a goal that `best` lacks, -1."""
        position = np.searchsorted(best.goal, self.goal).clip(max=len(best.goal) - 1)
        return np.where(best.goal[position] == self.goal, self.distance - best.distance[position], -1)


def step_probes(model: BaseModel, start: pl.DataFrame) -> pl.DataFrame:
    """Further rows, found by a search from the probes in `start`."""
    if not (model.inputs and model.has_decisions):
        return start.clear()
    return _Search(model, start).probes()


class _Search:
    """A row is held as [input]: the position of each value among that input's candidates."""

    def __init__(self, model: BaseModel, start: pl.DataFrame) -> None:
        self.model = model
        self.rng = np.random.default_rng(0)
        self.candidates: list[pl.Series] = []
        self.wording_values: dict[str, Array] = {}
        start_columns = []
        step_tables = [table for step in model.steps for table in step.tables]
        for column in model.inputs:
            given = start[column.name].to_list()
            of_steps = _boundary_values(column, step_tables)
            position_of = {value: position for position, value in enumerate(dict.fromkeys([*given, *of_steps]))}
            self.candidates.append(pl.Series(column.name, list(position_of), DTYPES[column.storage], strict=False))
            self.wording_values[column.name] = np.array([position_of[value] for value in of_steps], int)
            start_columns.append([position_of[value] for value in given])
        self.start = np.array(start_columns).T
        by_name = {own.name: own for own in self.candidates}
        self.encoded = {own.name: own.encode(by_name[own.name]) for own in model.features if own.name in by_name}
        self.derived = [column for column in model.features if column.name not in by_name]
        self.marks = {column.name: _marks(column, step_tables) for column in self.derived}
        for column in self.derived:
            count = len(self.marks[column.name]) + len(column.categories)
            self.wording_values[column.name] = np.arange(count + _UNLISTED_CHOICES)
        self.counts = np.array([len(own) for own in self.candidates])
        self.is_null = [own.is_null().to_numpy() for own in self.candidates]

    def probes(self) -> pl.DataFrame:
        rows = self._fewest(self._searched())
        return pl.DataFrame([own.gather(rows[:, position]) for position, own in enumerate(self.candidates)])

    def _searched(self) -> Array:
        """The closest row for each goal."""
        safest = self._safest_row()
        rows = self.start
        best = self._met(rows).closest()
        idle_rounds = 0
        for _ in range(_MAX_ROUNDS if len(best.goal) else 0):
            changed = self._plain_first(self._changed(rows[np.unique(best.row)], safest))
            met = self._met(changed)
            is_gain = met.excess(best) < 0
            idle_rounds = 0 if is_gain.any() else idle_rounds + 1
            if idle_rounds == _PATIENCE:
                break
            best = _Met(
                row=np.append(best.row, met.row[is_gain] + len(rows)),
                goal=np.append(best.goal, met.goal[is_gain]),
                distance=np.append(best.distance, met.distance[is_gain]),
            ).closest()
            rows = np.concatenate([rows, changed])
        return rows[np.unique(best.row)]

    def _safest_row(self) -> Array:
        """Each input at the value that gives the highest score. Near it lie the rows with few reasons."""
        row = self.start[0].copy()
        if "score" not in self.model.output_types:
            return row
        changed_input = np.repeat(np.arange(len(row)), self.counts)
        value = np.concatenate([np.arange(count) for count in self.counts])
        rows = np.tile(row, (len(value), 1))
        rows[np.arange(len(rows)), changed_input] = value
        score = self._trial(rows).outputs["score"].to_numpy()
        for position, is_null in enumerate(self.is_null):
            row[position] = np.where(is_null, score.min() - 1, score[changed_input == position]).argmax()
        return row

    def _changed(self, kept: Array, safest: Array) -> Array:
        """Copies of kept rows, in which some values are made safe and one to three are drawn anew."""
        rng = self.rng
        rows = kept[rng.integers(len(kept), size=_ROWS_PER_ROUND)]
        safe_share = rng.choice([0, 0, 0, 0.2, 0.6, 1], size=(len(rows), 1))
        rows = np.where(rng.random(rows.shape) < safe_share, safest, rows)
        for share in (1, 0.6, 0.3):
            changed = np.flatnonzero(rng.random(len(rows)) < share)
            changed_input = rng.integers(rows.shape[1], size=len(changed))
            rows[changed, changed_input] = rng.integers(self.counts[changed_input])
        return rows

    def _plain_first(self, rows: Array) -> Array:
        """Those with few blanks, since the self-test repeats a row with a blank for each way to store one."""
        blanks = sum(is_null.take(rows[:, position]) for position, is_null in enumerate(self.is_null))
        return rows[np.argsort(blanks, kind="stable")]

    def _fewest(self, kept: Array) -> Array:
        """Few of these rows that, with the probes at the start, meet each goal as closely as all do."""
        rows = np.concatenate([self.start, kept])
        met = self._met(rows)
        if not len(met.goal):
            return rows[:0]
        is_open = met.excess(met.closest()) == 0
        is_open &= ~np.isin(met.goal, met.goal[is_open & (met.row < len(self.start))])
        row = met.row[is_open]
        goal = met.goal[is_open]
        chosen = []
        while len(row):
            chosen.append(np.bincount(row).argmax())
            is_open = ~np.isin(goal, goal[row == chosen[-1]])
            row = row[is_open]
            goal = goal[is_open]
        return rows[np.array(chosen, int)]

    def _trial(self, rows: Array) -> Trial:
        model = self.model
        choices = {column.name: rows[:, position] for position, column in enumerate(model.inputs)}
        features = {name: own.take(choices[name]) for name, own in self.encoded.items()}
        if self.derived:
            operands = {column.name for column in model.derivations.operands}
            cells = pl.DataFrame([own.gather(choices[own.name]) for own in self.candidates if own.name in operands])
            cells = model.derivations.added_to(cells)
            for column in self.derived:
                features[column.name] = column.encode(cells[column.name])
                choices[column.name] = _choice(features[column.name], column, self.marks[column.name])
        values = with_sums(features, model.column)
        outputs = model.workings(model.hits(values, len(rows)), values, rows=len(rows), wanted=model.output_types)
        return Trial(outputs=outputs, choices=choices, wording_values=self.wording_values)

    def _met(self, rows: Array) -> _Met:
        families = list(goals_met(self.model, self._trial(rows)))
        sizes = [len(goals.rows) for goals in families]
        row, goal, distance = np.zeros((3, sum(sizes)), np.int64)
        for number, (goals, stop) in enumerate(zip(families, accumulate(sizes), strict=True)):
            own = slice(stop - len(goals.rows), stop)
            row[own] = goals.rows
            goal[own] = goals.goal
            goal[own] += number * _GOALS_PER_FAMILY
            distance[own] = goals.distance
        return _Met(row=row, goal=goal, distance=distance)


def _boundary_values(column: Column, tables: Sequence[RuleTable]) -> list[ProbeValue]:
    conditions = (condition for table in tables for rule in table.rules for condition in rule.conditions)
    own = [condition for condition in conditions if condition.column == column.name]
    return [value for condition in own for value in probe_values(column, condition)]


def _marks(column: Column, tables: Sequence[RuleTable]) -> Array:
    """Numbers that part a derived column's values into those on a cut, those close beside it, and the rest."""
    conditions = (condition for table in tables for rule in table.rules for condition in rule.conditions)
    bounds = (cut for own in conditions if own.column == column.name for cut in (own.low, own.high))
    cuts = np.array([cut for cut in bounds if cut is not None])
    near = 1e-6 * np.abs(cuts)
    return np.unique([cuts - near, np.nextafter(cuts, -np.inf), cuts, cuts + near])


def _choice(values: Array, column: Column, marks: Array) -> Array:
    """A derived column has no candidates, so values that are alike count as one."""
    if column.is_number:
        return np.where(np.isnan(values), 0, 1 + np.searchsorted(marks, values))
    return values + _UNLISTED_CHOICES
