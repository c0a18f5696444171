"""Rule tables: ordered rows of conditions and values. They are all that an export needs to know of the inputs."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from riskrules.core.text import Words, spelling_key, visible
from riskrules.core.types import Array, Scalar
from riskrules.model.condition import Condition, all_hold, sole_position
from riskrules.model.nodes import Tree
from riskrules.model.schema import BLANK, OTHER, Column, Values
from riskrules.model.wording import rule_words

# unique: every loan meets exactly one rule. first: the first rule that holds counts, and the last has no condition.
# sum: the values of all rules that hold add up.
HitPolicy = Literal["unique", "first", "sum"]

_DTYPES: dict[type, type[pl.DataType]] = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}


@dataclass(frozen=True, kw_only=True)
class Rule:
    title: str  # for comments in exports, so it holds none of the user's text
    conditions: tuple[Condition, ...]  # all must hold; at most one per column
    values: Mapping[str, Scalar]  # by output; those that the table does not list say what later steps make of the rule
    written: str | None = None  # the user's own words for the conditions, where a derived test stands for those

    def words(self, columns: Mapping[str, Column]) -> Words:
        return visible(self.written) if self.written else rule_words(self.conditions, columns)

    def key(self, columns: Mapping[str, Column]) -> str:
        return _short_hash(self.written.split()) if self.written else rule_key(self.conditions, columns)


@dataclass(frozen=True, kw_only=True)
class Hits:
    """The pairs of a loan and a rule that counts for it."""

    rule: Array  # positions in the table
    row: Array | None = None  # None where each loan hits one rule, so that `rule` is in the order of the loans


@dataclass(frozen=True, kw_only=True)
class RuleTable:
    name: str
    hit_policy: HitPolicy
    columns: Mapping[str, Column]  # at least those that the conditions name
    output_types: Mapping[str, type]
    rules: tuple[Rule, ...]
    id_output: str | None = None  # an output that numbers the rules from 1, by which exports look the others up

    def __post_init__(self) -> None:
        if self.hit_policy == "first" and self.rules[-1].conditions:
            raise ValueError(f"the last rule of {self.name} must take every loan")
        if self.hit_policy == "sum" and self.id_output:
            raise ValueError(f"the rules of {self.name} add up, so no one of them gives a loan its id")

    @property
    def key(self) -> str:
        """Its first output. Unlike its name, no other table of the model can have it."""
        return next(iter(self.output_types))

    def values_of(self, output: str) -> list[Scalar]:
        """One output's value in each rule."""
        return [rule.values[output] for rule in self.rules]

    def hits(self, values: Values, rows: int) -> Hits:
        if self.hit_policy != "sum":
            return Hits(rule=self.rule_index(values, rows))
        holds = np.array(list(self.masks(values, rows)), bool).reshape(len(self.rules), rows)
        rule, row = np.nonzero(holds)
        return Hits(rule=rule, row=row)

    def rule_index(self, values: Values, rows: int) -> Array:
        """The position of the first rule that holds for each loan."""
        if self._by_category:
            name, rule_of_category = self._by_category
            return rule_of_category.take(values[name])
        return self._tested_in_turn(values, rows)

    @cached_property
    def _by_category(self) -> tuple[str, Array] | None:
        """For a table on one category column: its name, and the rule of each encoded value."""
        names = {condition.column for rule in self.rules for condition in rule.conditions}
        if len(names) != 1 or self.columns[min(names)].is_number:
            return None
        (name,) = names
        encoded = np.array([*range(len(self.columns[name].categories)), OTHER, BLANK])
        return name, self._tested_in_turn({name: encoded}, len(encoded))

    def _tested_in_turn(self, values: Values, rows: int) -> Array:
        if self.hit_policy == "unique":
            return sole_position((self._holds(rule, values, rows) for rule in self.rules[1:]), rows=rows)
        index = np.zeros(rows, np.uint32)
        for position in reversed(range(len(self.rules))):
            index[self._holds(self.rules[position], values, rows)] = position
        return index

    def masks(self, values: Values, rows: int) -> Iterator[Array]:
        """For each rule in turn, the loans that meet its conditions, whatever the rules before it do."""
        if self.hit_policy == "unique":
            index = self.rule_index(values, rows)
            return (index == position for position in range(len(self.rules)))
        return (self._holds(rule, values, rows) for rule in self.rules)

    def outputs(self, hits: Hits, rows: int) -> dict[str, pl.Series]:
        if hits.row is None:
            index = pl.Series(hits.rule)
            return {name: by_rule[index] for name, by_rule in self._series.items()}
        totals = {}
        for name, by_rule in self._series.items():
            total = np.bincount(hits.row, weights=by_rule.to_numpy().take(hits.rule), minlength=rows)
            totals[name] = pl.Series(name, total).cast(by_rule.dtype)
        return totals

    @cached_property
    def _series(self) -> dict[str, pl.Series]:
        return {
            name: pl.Series(name, self.values_of(name), _DTYPES[kind], strict=False)
            for name, kind in self.output_types.items()
        }

    def _holds(self, rule: Rule, values: Values, rows: int) -> Array:
        return all_hold(rule.conditions, self.columns, values, rows)


@dataclass(frozen=True, kw_only=True)
class LeafTable(RuleTable):
    """Finds each loan's rule by going down a tree, which is far faster than testing every rule."""

    tree: Tree
    rule_of_node: Array

    def rule_index(self, values: Values, rows: int) -> Array:
        return self.rule_of_node.take(self.tree.route(self.columns, values, rows))


def rule_key(conditions: tuple[Condition, ...], columns: Mapping[str, Column]) -> str:
    """A hash of what the conditions select, so that a refit that finds the same rule gives it the same key."""
    parts = []
    for condition in sorted(conditions, key=lambda condition: spelling_key(condition.column)):
        column = columns[condition.column]
        labels = sorted(spelling_key(column.categories[position].label) for position in condition.named(column))
        codes = [_code_keys(column, condition.codes_added(column)), _code_keys(column, condition.codes_removed(column))]
        name = spelling_key(condition.column)
        parts.append([name, condition.missing, condition.rest, condition.low, condition.high, labels, codes])
    return _short_hash(parts)


def _code_keys(column: Column, codes: list[float]) -> list[float | str]:
    """A word counts as itself, since its stand-in depends on the column's other words."""
    return [spelling_key(column.word_of[code]) if code in column.word_of else code for code in codes]


def _short_hash(parts: object) -> str:
    # The letter stops a spreadsheet from reading a key such as 12e45678 as a number.
    return "r" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:9]
