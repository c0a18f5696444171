"""Conditions and arithmetic, written once against a syntax that each target language fills in."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import policy_test
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column

# The type of the values that a column holds, by its storage.
STORAGE_TYPES: dict[str, type] = {"float": float, "integer": int, "text": str, "boolean": bool}


class Case(NamedTuple):
    """One branch of a choice, as two expressions in the target language."""

    test: str
    value: str
    note: str = ""  # for a comment, so it holds none of the user's text


class Bound(NamedTuple):
    """A number must be `operator` the cut."""

    operator: str
    cut: float


class Listed(NamedTuple):
    """A value must be one of these or, if not `wanted`, none of them."""

    values: Sequence[Scalar]
    wanted: bool


# Tests of a value that is not blank, of which all must pass.
Alternative = list[Bound | Listed]


def alternatives(condition: Condition, column: Column) -> list[Alternative]:
    """The filled cells that the condition takes: those that pass one of the alternatives."""
    if column.is_number:
        return _number_alternatives(condition, column)
    return _category_alternatives(condition, column)


def _category_alternatives(condition: Condition, column: Column) -> list[Alternative]:
    spellings = [spelling for position in condition.named(column) for spelling in column.categories[position].spellings]
    if condition.missing != condition.rest:
        # Blank texts are filled cells to a database, so they are listed like a category.
        spellings += column.blanks
    if spellings:
        return [[Listed([column.typed(spelling) for spelling in spellings], wanted=not condition.rest)]]
    return [[]] if condition.rest else []


def _number_alternatives(condition: Condition, column: Column) -> list[Alternative]:
    # A blank code is a filled cell to a database, so it is named wherever the range alone would misplace it.
    blank_codes = column.blank_codes
    removed = [code for code in condition.codes_removed(column) if code not in blank_codes]
    added = [code for code in condition.codes_added(column) if code not in blank_codes]
    if condition.missing:
        added += [code for code in blank_codes if not condition.spans(code)]
    else:
        removed += [code for code in blank_codes if condition.spans(code)]

    in_range: Alternative = []
    if condition.low is not None:
        in_range.append(Bound(">", condition.low))
    if condition.high is not None:
        in_range.append(Bound("<=", condition.high))
    if removed:
        in_range.append(Listed(removed, wanted=False))

    found = [in_range] if condition.rest else []
    if added:
        found.append([Listed(added, wanted=True)])
    return found


class Syntax(ABC):
    """Writes the expressions of one model in one language. The defaults are infix, as most targets have it.

    A method with `wanted=False` writes the opposite test.
    """

    AND = "and"
    OR = "or"
    TRUE = "true"
    FALSE = "false"
    EQUALS = "=="

    def __init__(self, model: BaseModel) -> None:
        self.model = model

    # What each language must say.

    @abstractmethod
    def field(self, column: Column) -> str:
        """The value of an input, a derived column or an oblique sum."""

    @abstractmethod
    def earlier(self, name: str) -> str:
        """A value of an earlier stage."""

    @abstractmethod
    def literal(self, value: Scalar) -> str: ...

    @abstractmethod
    def is_blank(self, column: Column, *, wanted: bool) -> str: ...

    @abstractmethod
    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        """Whether a filled input is one of the values, of which there is at least one."""

    @abstractmethod
    def choose(self, cases: Sequence[Case], otherwise: str | None = None) -> str:
        """The value of the first true case, of which there is at least one; else `otherwise`, or a blank."""

    @abstractmethod
    def holds(self, test: Expression) -> str:
        """Whether a policy test is true."""

    # Values and arithmetic.

    def blank(self, kind: type) -> str:
        return self.literal(None)

    def float_literal(self, number: float) -> str:
        """A literal that the language takes for a float, even if it is whole."""
        return self.literal(number)

    def as_float(self, expression: str, *, may_be_blank: bool = False) -> str:
        """The expression as a 64-bit float."""
        return expression

    def can_hold(self, value: Scalar) -> bool:
        """Whether a cell can hold this value at all. Few targets have infinities."""
        return not (isinstance(value, float) and math.isinf(value))

    def grouped(self, expression: str) -> str:
        return f"({expression})"

    def binary(self, left: str, operator: str, right: str) -> str:
        return f"{left} {self.EQUALS if operator == '=' else operator} {right}"

    def same_text(self, left: str, right: str) -> str:
        return self.binary(left, "=", right)

    def exp(self, argument: str) -> str:
        return f"exp({argument})"

    def remainder(self, number: str, divisor: int) -> str:
        return self.grouped(self.binary(number, "%", self.literal(divisor)))

    def largest(self, numbers: Sequence[str]) -> str:
        """Of two numbers or more."""
        return f"max([{', '.join(numbers)}])"

    def largest_below(self, numbers: Sequence[str], limit: str) -> str:
        """The last number is 0, and so under the limit."""
        *others, zero = numbers
        under_limit = [self.choose([Case(self.binary(number, "<", limit), number)], zero) for number in others]
        return self.largest([*under_limit, zero])

    def total(self, parts: Sequence[str]) -> str:
        """The sum of one part or more, added from left to right."""
        return reduce(lambda left, right: self.binary(left, "+", right), parts)

    def lookup(self, key: str, values: Mapping[int, Scalar], kind: type) -> str:
        """The value whose number `key` gives; a blank for any other number."""
        cases = [
            Case(self.binary(key, "=", self.literal(number)), self.literal(value))
            for number, value in values.items()
            if value is not None
        ]
        return self.choose(cases) if cases else self.blank(kind)

    # Tests.

    def all_of(self, tests: Sequence[str]) -> str:
        return f" {self.AND} ".join(tests) or self.TRUE

    def any_of(self, tests: Sequence[str]) -> str:
        if len(tests) < 2:
            return tests[0] if tests else self.FALSE
        bracketed = [self.grouped(test) if f" {self.AND} " in test else test for test in tests]
        return self.grouped(f" {self.OR} ".join(bracketed))

    def is_one_of(self, expression: str, numbers: Sequence[int]) -> str:
        return self.any_of([self.binary(expression, "=", self.literal(number)) for number in numbers])

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return self.binary(self.field(column), operator, self.literal(cut))

    def rule(self, conditions: Sequence[Condition]) -> str:
        return self.all_of([self.condition(condition) for condition in conditions])

    def works_out(self, name: str) -> bool:
        """Whether the export works out this policy test. If not, it is an input."""
        return True

    def condition(self, condition: Condition) -> str:
        """True or false, never unknown: it always says where a blank goes."""
        if self.works_out(condition.column) and (test := policy_test(condition, self.model)):
            return self.holds(test)
        options = self.options(condition)
        takes_every_filled_cell = [] in options
        if condition.missing and takes_every_filled_cell:
            return self.TRUE

        blank_tests = self.blank_tests(condition)
        if condition.missing:
            return self.any_of([*blank_tests, *map(self.all_of, options)])
        if len(options) == 1:
            return self.all_of([*blank_tests, *options[0]])
        return self.all_of([*blank_tests, self.any_of([self.all_of(option) for option in options])])

    def options(self, condition: Condition) -> list[list[str]]:
        """The tests of each of the condition's alternatives, without those that every filled cell passes."""
        column = self.model.column[condition.column]
        written = [[self._test(column, test) for test in option] for option in alternatives(condition, column)]
        return [[test for test in option if test != self.TRUE] for option in written]

    def blank_tests(self, condition: Condition) -> list[str]:
        """If the condition takes blanks, tests of which one holds for a blank. Else, tests that only blanks fail."""
        return [self.is_blank(self.model.column[condition.column], wanted=condition.missing)]

    def _test(self, column: Column, test: Bound | Listed) -> str:
        if isinstance(test, Bound):
            return self.compare(column, test.operator, test.cut)
        possible = [value for value in test.values if self.can_hold(value)]
        if possible:
            return self.among(column, possible, wanted=test.wanted)
        return self.FALSE if test.wanted else self.TRUE
