"""Probes for rules that read derived columns, which a probe can set only through the inputs.

A seeded search first finds some rows inside each rule, and clear of the rules that would hide it. From those, one
input at a time is moved onto each boundary. Of the moved rows, the one that best stays inside is kept.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.export.expression_parts import expression_of, policy_test
from riskrules.export.probe_operands import Boundary, boundaries_within
from riskrules.export.probe_slips import rows_that_show_slips
from riskrules.export.probe_space import Cells, Move, RowSpace
from riskrules.export.probe_values import probe_values
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.expression_values import evaluated
from riskrules.model.expressions import Expression
from riskrules.model.incomplete import MISSING_INPUT, missing_input_table
from riskrules.model.rule_table import RuleTable

_ROWS_PER_RULE = 10
_ROWS_PER_ROUND = 3000
_MAX_ROUNDS = 12
_PATIENCE = 2  # rounds without a gain
_ROWS_PER_BOUNDARY = 30  # inside a formula
_MOST_BOUNDARIES = 100
# What counts against a row as a probe of a rule.
_UNMET_CONDITION = 8
_EARLIER_RULE = 4
_OTHER_TABLE = 2  # a hit in another `first` table, such as a policy rule that declines before a knock-out can
_BLANK = 0.01  # the self-test repeats such a row for each way to store a blank


def is_searched(table: RuleTable, model: BaseModel) -> bool:
    """Whether the table's probes are found here."""
    derived = model.derivations.by_name
    conditions = (condition for rule in table.rules for condition in rule.conditions)
    read = (name for condition in conditions for name in table.columns[condition.column].input_names)
    return bool(derived) and (table.hit_policy == "first" or any(name in derived for name in read))


def derived_probes(model: BaseModel) -> pl.DataFrame:
    """The first row is an ordinary one: where it can, it passes every `first` table."""
    return _Search(model).probes()


@dataclass(frozen=True, kw_only=True)
class _Place:
    """A rule, or the rows that no rule hides if `table` is None."""

    table: RuleTable | None = None
    position: int = 0
    conditions: Sequence[Condition] = ()


class _Scored:
    """Some rows, and how far each is from any rule."""

    def __init__(self, space: RowSpace, rows: Array, tables: Sequence[RuleTable]) -> None:
        self.space = space
        self.rows = rows
        self.values = space.model.encode(space.frame(rows))
        self.is_null = space.is_null(rows)
        self.blanks = self.is_null.sum(axis=1)
        # By the key of a `first` table, [rule, row]: how many of the rules before it hold.
        self.earlier_hits = {}
        self.rule_index = {}
        for table in tables:
            if table.hit_policy == "first":
                holds = np.array(list(table.masks(self.values, len(rows))))
                self.earlier_hits[table.key] = holds.cumsum(axis=0, dtype=np.int16) - holds
            elif table.hit_policy == "unique":
                self.rule_index[table.key] = table.rule_index(self.values, len(rows))
        self._unmet_parts = cache(self._count_unmet_parts)

    def distance(self, place: _Place, rows: slice = slice(None), *, probed: Condition | None = None) -> Array:
        """The condition that is `probed` need not hold."""
        model = self.space.model
        distance = _BLANK * self.blanks[rows]
        for condition in place.conditions:
            if condition is not probed:
                is_unmet = ~condition.mask(model.column[condition.column], self.values[condition.column][rows])
                distance += _UNMET_CONDITION * is_unmet * self._unmet_parts(condition)[rows]
        own_key = place.table.key if place.table else None
        for key, hits in self.earlier_hits.items():
            distance += _EARLIER_RULE * hits[place.position, rows] if key == own_key else _OTHER_TABLE * hits[-1, rows]
        if own_key in self.rule_index:
            # SQL tests the rules in order, so a condition that was widened shows only on a row of a later rule.
            distance += self.rule_index[own_key][rows] < place.position
        return np.asarray(distance)

    @cached_property
    def _cells(self) -> Cells:
        return self.space.cells(self.rows, self.space.position_of)

    def _count_unmet_parts(self, condition: Condition) -> Array:
        """A policy test such as `a AND b AND c` is approached part by part."""
        test = policy_test(condition, self.space.model)
        if not test or test.operator != "and":
            return np.ones(len(self.rows), np.int8)
        cells = self.space.with_derived(self._cells, test.columns)
        parts = [evaluated(part, cells, len(self.rows)).fill_null(False).to_numpy() for part in test.operands]
        return np.asarray(np.logical_not(parts).sum(axis=0, dtype=np.int16))


@dataclass(frozen=True, kw_only=True)
class _Attempt:
    """Rows from inside a rule, each with one input changed to test one of its conditions."""

    place: _Place
    condition: Condition
    parts: list[Array]


class _Search:
    def __init__(self, model: BaseModel) -> None:
        self.model = model
        self.rng = np.random.default_rng(0)
        self.space = RowSpace(model, self.rng)
        self.tables = [table for table in model.tables if is_searched(table, model)]
        if model.required:
            self.tables.append(missing_input_table(model.required, model.column, output=MISSING_INPUT))
        self.places = [_Place()]
        self.places += [
            _Place(table=table, position=position, conditions=rule.conditions)
            for table in self.tables
            for position, rule in enumerate(table.rules)
        ]

    def probes(self) -> pl.DataFrame:
        inside = self._inside_rows()
        attempts = self._attempts(inside)
        tried = [np.concatenate(attempt.parts) for attempt in attempts]
        scored = _Scored(self.space, np.concatenate([inside[0], *tried]), self.tables)

        kept = [rows[:1] for rows in inside]
        by_column = defaultdict(list)
        start = len(inside[0])
        for attempt, rows in zip(attempts, tried, strict=True):
            kept.append(rows[self._best_rows(attempt, scored, slice(start, start + len(rows)))])
            by_column[attempt.condition.column].append(rows)
            start += len(rows)
        pools = self._pools({name: np.concatenate(parts) for name, parts in by_column.items()}, clear=inside[0])
        rows = np.concatenate(kept)
        rows = np.concatenate([rows, rows_that_show_slips(self.space, pools, known=rows)])
        return self.space.frame(rows).unique(maintain_order=True)

    def _formula(self, name: str) -> Expression | None:
        """For a derived column or an oblique sum."""
        return None if name in self.space.position_of else expression_of(self.model.column[name], self.model)

    def _cuts(self, condition: Condition) -> list[Boundary]:
        formula = self._formula(condition.column)
        cuts = [cut for cut in (condition.low, condition.high) if cut is not None]
        cuts += self.model.column[condition.column].special
        return [Boundary(measure=formula, level=cut) for cut in cuts] if formula else []

    def _inner_boundaries(self, name: str) -> list[Boundary]:
        derivations = self.model.derivations.needed_for(self.model.column[name].input_names)
        found = [boundary for own in derivations.derived for boundary in boundaries_within(own.expression)]
        return found[:: len(found) // _MOST_BOUNDARIES + 1]

    def _inside_rows(self) -> list[Array]:
        """For each place, the closest rows that the search finds, the best first."""
        rows = self.space.drawn(_ROWS_PER_ROUND)
        least_total = np.inf
        idle_rounds = 0
        for _ in range(_MAX_ROUNDS):
            scored = _Scored(self.space, rows, self.tables)
            distances = [scored.distance(place) for place in self.places]
            closest = [_closest(distance) for distance in distances]
            inside = [rows[own] for own in closest]
            # Half of a rule's rows are enough, and a blank is no reason to go on.
            gaps = [int(own[best[len(best) // 2]]) for own, best in zip(distances, closest, strict=True)]
            idle_rounds = 0 if sum(gaps) < least_total else idle_rounds + 1
            least_total = min(least_total, sum(gaps))
            if not any(gaps) or idle_rounds == _PATIENCE:
                break
            unmet = [(place, own) for place, own, gap in zip(self.places, inside, gaps, strict=True) if gap]
            rows = np.concatenate([rows[np.unique(closest)], *self._changed(unmet)])
        return inside

    def _changed(self, unmet: Sequence[tuple[_Place, Array]]) -> Iterator[Array]:
        """Copies of the places' rows with about two values drawn anew, and with one moved onto a boundary."""
        parents = np.concatenate([rows for _, rows in unmet])
        copies = self._some(parents, _ROWS_PER_ROUND)
        is_drawn = self.rng.random(copies.shape) < min(2 / copies.shape[1], 0.5)
        yield np.where(is_drawn, self.space.drawn(len(copies)), copies)

        moves = []
        for place, rows in unmet:
            for condition in place.conditions:
                yield from self._with_telling_values(self._some(rows, 2), condition)
                for boundary in [*self._cuts(condition), *self._inner_boundaries(condition.column)]:
                    moves += self.space.moves(self._some(rows, 3), boundary)
        yield from self.space.moved(moves)

    def _some(self, rows: Array, count: int) -> Array:
        return rows[self.rng.integers(len(rows), size=count)]

    def _with_telling_values(self, rows: Array, condition: Condition) -> Iterator[Array]:
        """For each input under the condition, [value, row] as one list of rows."""
        formula = self._formula(condition.column)
        for position in self.space.inputs_of(formula) if formula else [self.space.position_of[condition.column]]:
            if formula:
                telling = self.space.telling_for(formula, position)
                values = np.concatenate([telling, self._some(self.space.usual[position], 4)])
            else:
                values = self.space.added(position, probe_values(self.model.column[condition.column], condition))
            changed = np.tile(rows, (len(values), 1))
            changed[:, position] = np.repeat(values, len(rows))
            yield changed

    def _attempts(self, inside: Sequence[Array]) -> list[_Attempt]:
        attempts = []
        moves: list[tuple[_Attempt, Move]] = []
        for place, rows in zip(self.places, inside, strict=True):
            for condition in place.conditions:
                parts = list(self._with_telling_values(rows, condition))
                attempt = _Attempt(place=place, condition=condition, parts=parts or [rows])
                attempts.append(attempt)
                moves += [(attempt, move) for cut in self._cuts(condition) for move in self.space.moves(rows, cut)]
        for (attempt, _), rows in zip(moves, self.space.moved([move for _, move in moves]), strict=True):
            attempt.parts.append(rows)
        return attempts

    def _best_rows(self, attempt: _Attempt, scored: _Scored, own: slice) -> list[int]:
        """Positions among the attempt's rows."""
        condition = attempt.condition
        distance = scored.distance(attempt.place, own, probed=condition)
        values = scored.values[condition.column][own]
        formula = self._formula(condition.column)
        if not formula:
            given = scored.rows[own, self.space.position_of[condition.column]]
            return [row for value in np.unique(given) for row in _best(given == value, distance)]

        # Each input's blank, since the self-test makes a NaN of it.
        best = [row for n in self.space.inputs_of(formula) for row in _best(scored.is_null[own, n], distance)]
        if not self.model.column[condition.column].is_number:
            return best + [row for value in np.unique(values) for row in _best(values == value, distance)]
        for cut in self._cuts(condition):
            gap = values - cut.level
            for is_on_side in (gap > 0, gap == 0, gap < 0):
                best += _best(is_on_side, np.abs(gap), np.floor(distance))
                # A slip in the cut shows on the closest row, even if it has to leave the rule's other conditions.
                best += _best(is_on_side & (np.abs(gap) <= 1e-6 * abs(cut.level)), distance)
        return best

    def _pools(self, tried: dict[str, Array], *, clear: Array) -> dict[str, Array]:
        """By derived column or sum: its attempts' rows, and some moved on, onto a cut or a boundary of its formula."""
        pools = {name: [rows] for name, rows in tried.items() if self._formula(name)}
        moves: list[tuple[str, Move]] = []
        for name in pools:
            conditions = [own for place in self.places for own in place.conditions if own.column == name]
            cuts = list(dict.fromkeys(cut for condition in conditions for cut in self._cuts(condition)))
            # From a row that passes, each alternative of a policy test can be the only one that holds.
            pools[name] += self._with_telling_values(clear, conditions[0])
            starts = np.concatenate(pools[name])
            for boundary in [*cuts, *self._inner_boundaries(name)]:
                rows = np.concatenate([self._some(starts, _ROWS_PER_BOUNDARY), clear])
                moves += [(name, move) for move in self.space.moves(rows, boundary)]
        for (name, _), rows in zip(moves, self.space.moved([move for _, move in moves]), strict=True):
            pools[name].append(rows)
        # A slip may show only in a reason's wording, on a row that is near none of these.
        drawn = self.space.drawn(_ROWS_PER_ROUND // 2)
        return {name: np.concatenate([*parts, drawn]) for name, parts in pools.items()}


def _closest(distance: Array) -> Array:
    """The rows that a stable sort would put first."""
    last = min(_ROWS_PER_RULE, len(distance)) - 1
    rows = np.flatnonzero(distance <= np.partition(distance, last)[last])
    return rows[np.argsort(distance[rows], kind="stable")[:_ROWS_PER_RULE]]


def _best(is_wanted: Array, *ranks: Array) -> list[int]:
    """The wanted row with the least of the last rank, then of the one before; or none."""
    rows = np.flatnonzero(is_wanted)
    return rows[np.lexsort([rank[rows] for rank in ranks])[:1]].tolist()
