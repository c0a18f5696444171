"""Columns that are worked out from the inputs before any rule is applied. To the rules they are columns like any."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from riskrules.model.expression_values import evaluated, operand_cells
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column


@dataclass(frozen=True, kw_only=True)
class Derived:
    name: str
    expression: Expression  # a number, a text or a boolean
    text: str  # as the config has it
    is_policy_test: bool = False  # true exactly where a policy rule hits; no user has named it


@dataclass(frozen=True, kw_only=True)
class Derivations:
    """A part of the input specification."""

    derived: tuple[Derived, ...] = ()  # each after those that it reads
    operands: tuple[Column, ...] = ()  # the table's columns that they read

    @cached_property
    def by_name(self) -> dict[str, Derived]:
        return {own.name: own for own in self.derived}

    @property
    def policy_tests(self) -> list[Derived]:
        """In the order of the policy."""
        return [own for own in self.derived if own.is_policy_test]

    def sources(self, name: str) -> list[str]:
        """All that a column is worked out from, directly or not; the table's own columns first."""
        needed = self.needed_for([name])
        return [own.name for own in needed.operands] + [own for own in needed.by_name if own != name]

    def needed_for(self, names: Iterable[str]) -> "Derivations":
        """Only what it takes to work out these columns. Names that are not derived need nothing."""
        needed = {name for name in names if name in self.by_name}
        for own in reversed(self.derived):
            if own.name in needed:
                needed.update(own.expression.columns)
        return Derivations(
            derived=tuple(own for own in self.derived if own.name in needed),
            operands=tuple(column for column in self.operands if column.name in needed),
        )

    def following(self, column: Column) -> "Derivations":
        """What must be worked out again if one column, be it an operand or derived, is given other cells."""
        changed = {column.name}
        for own in self.derived:
            if changed.intersection(own.expression.columns):
                changed.add(own.name)
        others = tuple(own for own in self.derived if own.name != column.name)
        operands = (*self.operands, column) if column.name in self.by_name else self.operands
        return Derivations(derived=others, operands=operands).needed_for(changed)

    def added_to(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with the derived columns. It holds the operands as a database would."""
        if not self.derived:
            return frame
        cells = {column.name: operand_cells(column, frame[column.name]) for column in self.operands}
        for own in self.derived:
            cells[own.name] = evaluated(own.expression, cells, len(frame)).alias(own.name)
        return frame.with_columns(cells[name] for name in self.by_name)
