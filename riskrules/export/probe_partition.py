"""Probes for a table in which every loan meets exactly one rule.

SQL tests the rules in order. So a condition that was widened shows only on a row that belongs to a later rule.
Sets of rules are held as bits, by their positions in the table.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from riskrules.core.types import Array
from riskrules.export.bits import Bits, as_bits, first_position
from riskrules.export.probe_values import ProbeValue, Row, encoded, oblique_moves, probe_values
from riskrules.model.condition import Condition
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column


def partition_rows(table: RuleTable, ordinary: Row, *, extreme: bool) -> Iterator[Row]:
    """For each rule, a row inside it, then rows with one of its columns at each probe value."""
    return _Partition(table, extreme=extreme).rows(ordinary)


class _Partition:
    def __init__(self, table: RuleTable, *, extreme: bool) -> None:
        self.table = table
        by_column: dict[str, dict[int, Condition]] = {}
        for position, rule in enumerate(table.rules):
            for condition in rule.conditions:
                by_column.setdefault(condition.column, {})[position] = condition
        self.columns = {
            name: _ColumnConditions(table.columns[name], by_rule, extreme=extreme)
            for name, by_rule in by_column.items()
        }
        # Per rule, the number of its condition on each column.
        self.numbers = [
            {own.column: self.columns[own.column].number_by_rule[position] for own in rule.conditions}
            for position, rule in enumerate(table.rules)
        ]
        self.insides = [self._inside(numbers, numbers) for numbers in self.numbers]

    def rows(self, ordinary: Row) -> Iterator[Row]:
        for position, numbers in enumerate(self.numbers):
            inside = self.insides[position]
            yield inside
            for name, neighbours in self._neighbours(position).items():
                own = self.columns[name]
                if own.column.terms:
                    moves = oblique_moves(own.conditions[numbers[name]], self.table.columns, ordinary | inside)
                    yield from (inside | move for move in moves)
                    continue
                beside: dict[int, Row] = {}  # by the neighbour's position
                for value in own.values[numbers[name]]:
                    taking = neighbours & own.rules_taking[value]
                    if not taking:
                        yield {**inside, name: value}
                        continue
                    # The other columns put a row with this value into the first later rule that takes it.
                    neighbour = first_position(taking)
                    if neighbour not in beside:
                        beside[neighbour] = inside | self._inside(numbers, self.numbers[neighbour], without=name)
                    yield {**beside[neighbour], name: value}

    def _neighbours(self, position: int) -> dict[str, Bits]:
        """By column, the later rules that only the condition on that column keeps apart from this one."""
        apart = {name: self.columns[name].rules_apart[number] for name, number in self.numbers[position].items()}
        apart_once = 0
        apart_twice = 0
        for rules in apart.values():
            apart_twice |= apart_once & rules
            apart_once |= rules
        up_to_this = (2 << position) - 1
        left_out = apart_twice | up_to_this
        return {name: rules & ~left_out for name, rules in apart.items()}

    def _inside(self, first: Mapping[str, int], second: Mapping[str, int], *, without: str | None = None) -> Row:
        """Values that the conditions of both rules take."""
        row = {}
        for name, number in {**first, **second}.items():
            own = self.columns[name]
            if name != without and not own.column.terms:
                row[name] = own.value_inside(first.get(name, number), number)
        return row


class _ColumnConditions:
    """The distinct conditions on one column, by number. The rules of a tree share most of theirs."""

    def __init__(self, column: Column, by_rule: Mapping[int, Condition], *, extreme: bool) -> None:
        self.column = column
        self.extreme = extreme
        numbers: dict[Condition, int] = {}
        self.number_by_rule = {rule: numbers.setdefault(own, len(numbers)) for rule, own in by_rule.items()}
        self.conditions = list(numbers)
        self.rules_apart = self._rules(are_apart(self.conditions))
        self.value_inside = cache(self._value_inside)
        if column.terms:
            return  # a probe cannot set a sum
        self.values = [probe_values(column, own, extreme=extreme) for own in self.conditions]
        uncut = probe_values(column, extreme=extreme)
        distinct = list(dict.fromkeys(value for own in [uncut, *self.values] for value in own))
        self._position_of = {value: position for position, value in enumerate(distinct)}
        self._encoded = encoded(distinct, column)
        takes = np.array([own.mask(column, self._encoded) for own in self.conditions])
        self.rules_taking = dict(zip(distinct, self._rules(takes.T), strict=True))

    def _value_inside(self, first: int, second: int) -> ProbeValue:
        """The first probe value that both conditions take, or else just the first."""
        both = self.conditions[first] if first == second else self.conditions[first] & self.conditions[second]
        values = probe_values(self.column, both, extreme=self.extreme)
        is_taken = both.mask(self.column, self._encoded.take([self._position_of[value] for value in values]))
        return values[is_taken.argmax()]

    def _rules(self, is_chosen: Array) -> list[Bits]:
        """For each row of this [row, condition] mask, the rules that have one of its conditions."""
        by_rule = np.zeros((len(is_chosen), max(self.number_by_rule) + 1), bool)
        by_rule[:, list(self.number_by_rule)] = is_chosen[:, list(self.number_by_rule.values())]
        return [as_bits(mask) for mask in by_rule]


def are_apart(conditions: Sequence[Condition]) -> Array:
    """[first, second]: `(first & second).is_empty`, for all pairs of conditions on one column at once."""
    low = np.array([-math.inf if own.low is None else own.low for own in conditions])
    high = np.array([math.inf if own.high is None else own.high for own in conditions])
    rest = np.array([own.rest for own in conditions])
    missing = np.array([own.missing for own in conditions])
    lists = np.zeros((len(conditions), 1 + max(max(own.listed, default=0) for own in conditions)), bool)
    for is_listed, own in zip(lists, conditions, strict=True):
        is_listed[list(own.listed)] = True
    ranges_meet = np.maximum.outer(low, low) < np.minimum.outer(high, high)
    return ~((np.outer(rest, rest) & ranges_meet) | np.outer(missing, missing) | (lists @ lists.T))
