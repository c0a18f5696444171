"""Probes for a table whose rules overlap.

A probe tests a boundary only if the row meets the rule's other conditions and, where the first hit counts, no
earlier rule. Such a row is searched for among the probe values of the whole table.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.export.probe_values import Row, as_frame, oblique_moves, probe_values
from riskrules.model.condition import Condition
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import encode

# Inputs that are chosen together: one input alone, or all terms of the table's oblique sums.
Group = tuple[str, ...]
# Per group, a mask of the candidates that are still open. A group that is left out is free.
Open = dict[Group, Array]

_TERM_SETTINGS = 40  # random values of the terms, from each of which an oblique sum is moved to its cuts
_MAX_TRIES = 200  # for one probe, since proving that none exists can take exponentially long


@dataclass(frozen=True, kw_only=True)
class _Goal:
    """One probe value of one condition, and the candidates of its group that have it."""

    rule: int
    condition: Condition
    candidates: slice


def searched_rows(table: RuleTable, *, extreme: bool) -> Iterator[Row]:
    """For each rule, a row inside it and a row at each probe value of each condition. Other inputs are left out."""
    return _Search(table, extreme=extreme).rows()


class _Search:
    def __init__(self, table: RuleTable, *, extreme: bool) -> None:
        self.table = table
        self.conditions = [condition for rule in table.rules for condition in rule.conditions]
        used = [table.columns[condition.column] for condition in self.conditions]
        self.terms: Group = tuple(dict.fromkeys(term.column for column in used for term in column.terms))
        self.term_settings = self._term_settings()

        self.candidates: dict[Group, list[Row]] = defaultdict(list)
        self.goals: list[_Goal] = []
        for position, rule in enumerate(table.rules):
            for condition in rule.conditions:
                self._add_goals(position, condition, extreme=extreme)
        self.taken = self._taken_candidates()

    def rows(self) -> Iterator[Row]:
        inside = [self._meeting(rule.conditions) for rule in self.table.rules]
        starts = list(enumerate(inside))
        for goal in self.goals:
            others = [other for other in self.table.rules[goal.rule].conditions if other is not goal.condition]
            group = self._group(goal.condition)
            has_value = np.zeros(len(self.candidates[group]), bool)
            has_value[goal.candidates] = True
            starts.append((goal.rule, _narrowed(self._meeting(others), group, has_value)))

        for position, start in starts:
            earlier_rules = inside[:position] if self.table.hit_policy == "first" else []
            # A boundary that earlier rules hide altogether still tests the stand-alone condition.
            found = _avoiding(start, earlier_rules) or start
            if all(mask.any() for mask in found.values()):
                yield self._first_row(found)

    def _group(self, condition: Condition) -> Group:
        is_linked = condition.column in self.terms or self.table.columns[condition.column].terms
        return self.terms if is_linked else (condition.column,)

    def _term_settings(self) -> list[Row]:
        rng = random.Random(0)
        pools = {}
        for name in self.terms:
            column = self.table.columns[name]
            own = [condition for condition in self.conditions if condition.column == name]
            pools[name] = [value for condition in [None, *own] for value in probe_values(column, condition)]
        return [{name: rng.choice(pool) for name, pool in pools.items()} for _ in range(_TERM_SETTINGS)]

    def _add_goals(self, rule: int, condition: Condition, *, extreme: bool) -> None:
        column = self.table.columns[condition.column]
        group = self._group(condition)
        settings = self.term_settings if group == self.terms else [{}]

        def moved(setting: Row) -> list[Row]:
            if column.terms:
                return [setting | move for move in oblique_moves(condition, self.table.columns, setting)]
            return [setting | {column.name: value} for value in probe_values(column, condition, extreme=extreme)]

        candidates = self.candidates[group]
        for same_move in zip(*map(moved, settings), strict=False):
            added = slice(len(candidates), len(candidates) + len(same_move))
            candidates += same_move
            self.goals.append(_Goal(rule=rule, condition=condition, candidates=added))

    def _taken_candidates(self) -> dict[Condition, Array]:
        """For each condition, a mask of the candidates of its group that meet it."""
        columns = self.table.columns
        taken = {}
        for group, candidates in self.candidates.items():
            own = [condition for condition in self.conditions if self._group(condition) == group]
            inputs = [columns[name] for name in group]
            frame = as_frame([[row[name] for name in group] for row in candidates], inputs)
            values = encode([*inputs, *(columns[condition.column] for condition in own)], frame)
            for condition in own:
                taken[condition] = condition.mask(columns[condition.column], values[condition.column])
        return taken

    def _meeting(self, conditions: Sequence[Condition]) -> Open:
        found: Open = {}
        for condition in conditions:
            found = _narrowed(found, self._group(condition), self.taken[condition])
        return found

    def _first_row(self, found: Open) -> Row:
        row: Row = {}
        for group, mask in found.items():
            row |= self.candidates[group][int(mask.argmax())]
        return row


def _narrowed(found: Open, group: Group, mask: Array) -> Open:
    return found | {group: found[group] & mask if group in found else mask}


def _avoiding(start: Open, rules: Sequence[Open]) -> Open | None:
    """Some of the candidates of `start`, of which no combination meets any of the rules. It searches depth first."""
    waiting = [(start, rules)]  # what is open, and the rules that it may still meet
    for _ in range(_MAX_TRIES + len(rules)):
        if not waiting:
            break
        found, remaining = waiting.pop()
        remaining = [rule for rule in remaining if _can_meet(rule, found)]
        if not remaining:
            return found
        # The rule that leaves the least choice comes first, which shows a dead end soonest.
        fewest_ways = min((_ways_to_fail(rule, found) for rule in remaining), key=len)
        waiting += [(way, remaining) for way in fewest_ways]
    return None


def _can_meet(rule: Open, found: Open) -> bool:
    return all(_narrowed(found, group, meets)[group].any() for group, meets in rule.items())


def _ways_to_fail(rule: Open, found: Open) -> list[Open]:
    ways = []
    for group, meets in rule.items():
        way = _narrowed(found, group, ~meets)
        if way[group].any():
            ways.append(way)
    return ways
