"""Probes for a table in which every loan meets exactly one rule.

SQL tests the rules in order. So a condition that was widened shows only on a row that belongs to a later rule.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from riskrules.export.probe_values import ProbeValue, Row, oblique_moves, probe_values, taken
from riskrules.model.condition import Condition, merged
from riskrules.model.rule_table import Rule, RuleTable


def partition_rows(table: RuleTable, ordinary: Row, *, extreme: bool) -> Iterator[Row]:
    """For each rule, a row inside it, then rows with one of its columns at each probe value."""
    return _Partition(table, extreme=extreme).rows(ordinary)


class _Partition:
    def __init__(self, table: RuleTable, *, extreme: bool) -> None:
        self.table = table
        self.extreme = extreme
        # The rules of a tree share most of their conditions.
        self._values = cache(self._probe_values)
        self._taken = cache(self._taken_values)
        self._are_apart = cache(lambda first, second: (first & second).is_empty)

    def rows(self, ordinary: Row) -> Iterator[Row]:
        for position, rule in enumerate(self.table.rules):
            inside = self._inside(rule.conditions)
            neighbours = self._neighbours(rule, self.table.rules[position + 1 :])
            yield inside
            for condition in rule.conditions:
                if self.table.columns[condition.column].terms:
                    moves = oblique_moves(condition, self.table.columns, ordinary | inside)
                    yield from (inside | move for move in moves)
                    continue
                for value in self._values(condition):
                    others = self._beside(rule, condition, value, neighbours.get(condition.column, []))
                    yield inside | others | {condition.column: value}

    def _neighbours(self, rule: Rule, later_rules: Sequence[Rule]) -> dict[str, list[Rule]]:
        """By column, the later rules that only the condition on that column keeps apart from this one."""
        own = {condition.column: condition for condition in rule.conditions}
        found: dict[str, list[Rule]] = {}
        for other in later_rules:
            shared = (condition for condition in other.conditions if condition.column in own)
            apart = [condition.column for condition in shared if self._are_apart(own[condition.column], condition)]
            if len(apart) == 1:
                found.setdefault(apart[0], []).append(other)
        return found

    def _beside(self, rule: Rule, condition: Condition, value: ProbeValue, neighbours: Sequence[Rule]) -> Row:
        """Values for the other columns that put a row with this value into a later rule, if any do."""
        for other in neighbours:
            (across,) = (own for own in other.conditions if own.column == condition.column)
            if value in self._taken(condition, across):
                both = merged([*rule.conditions, *other.conditions])
                return self._inside([own for own in both if own.column != condition.column])
        return {}

    def _inside(self, conditions: Sequence[Condition]) -> Row:
        plain = [condition for condition in conditions if not self.table.columns[condition.column].terms]
        return {own.column: (self._taken(own, own) or self._values(own))[0] for own in plain}

    def _probe_values(self, condition: Condition) -> list[ProbeValue]:
        return probe_values(self.table.columns[condition.column], condition, extreme=self.extreme)

    def _taken_values(self, probed: Condition, taking: Condition) -> list[ProbeValue]:
        """The probe values of one condition that another takes."""
        values = self._values(probed)
        is_taken = taken(values, self.table.columns[probed.column], taking)
        return [value for value, own in zip(values, is_taken, strict=True) if own]
