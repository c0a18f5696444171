"""Derived columns and policy tests, written once against what each target language fills in.

Few languages have SQL's logic of three values. So a test is written as "it is true" or as "it is false", and
neither holds for a blank.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import (
    MIRRORED,
    OPPOSITE,
    TESTS,
    Cell,
    cell_of,
    is_null,
    literal,
)
from riskrules.export.syntax import Case, Syntax
from riskrules.model.expressions import COMPARISONS, Expression, ValueType
from riskrules.model.schema import Column

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}


class Operand(NamedTuple):
    node: Expression
    text: str  # in brackets, if an operator beside it could split it


class ExpressionWriter(ABC):
    """A subclass chooses how its language holds a blank. Arithmetic on that blank must give a blank."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    # What each language must say.

    @abstractmethod
    def read(self, column: Column, kind: ValueType) -> str:
        """A column's cell as a value of this type. Its codes are still in it."""

    @abstractmethod
    def blank(self, kind: ValueType) -> str: ...

    @abstractmethod
    def is_blank(self, operand: Operand, *, wanted: bool) -> str: ...

    @abstractmethod
    def compared(self, left: Operand, operator: str, right: Operand) -> str:
        """Of two numbers or two dates. It does not hold for a blank."""

    @abstractmethod
    def listed(self, operand: Operand, values: Sequence[Scalar], *, wanted: bool) -> str:
        """Whether it is one of the values, of which there is at least one, or none. Neither holds for a blank."""

    @abstractmethod
    def call(self, function: str, arguments: Sequence[str]) -> str:
        """`abs`, or `least` or `greatest` of values that are not blank."""

    @abstractmethod
    def date_diff(self, unit: str, start: str, end: str) -> str: ...

    # What a language may say in its own way.

    def constant(self, value: Scalar, kind: ValueType) -> str:
        """By default a date is a number such as 20111231, which keeps the order of dates."""
        if kind == "date":
            return self.constant(int(str(value).replace("-", "")), "number")
        return self.syntax.float_literal(float(value or 0)) if kind == "number" else self.syntax.literal(value)

    def stored(self, column: Column, kind: ValueType) -> str:
        """A column's cell, to be compared with a literal."""
        return self.read(column, kind)

    def values(self, nodes: Sequence[Expression]) -> list[str]:
        """Values of one type, of which one becomes the result."""
        return [self.value(node) for node in nodes]

    def arithmetic(self, left: Operand, operator: str, right: Operand) -> str:
        if operator == "/" and not (right.node.operator == "literal" and right.node.value):
            return self.syntax.binary(left.text, "/", self.unless_listed(right, [0.0]))
        return self.syntax.binary(left.text, operator, right.text)

    def unless_listed(self, operand: Operand, values: Sequence[Scalar]) -> str:
        is_kept = self.listed(operand, values, wanted=False)
        return self.choose([Case(is_kept, operand.text)], kind=operand.node.type)

    def coalesce(self, nodes: Sequence[Expression]) -> str:
        *first, last = self.values(nodes)
        cases = [Case(self.holds(is_null(node), wanted=False), text) for node, text in zip(nodes, first, strict=False)]
        return self.choose(cases, last, kind=nodes[0].type)

    def passes_blanks_on(self, nodes: Sequence[Expression]) -> bool:
        """Whether `least` and `greatest` give a blank by themselves where one of these is blank."""
        return False

    def choose(self, cases: Sequence[Case], otherwise: str | None = None, *, kind: ValueType) -> str:
        otherwise = otherwise or self.blank(kind)
        return self.syntax.choose(cases, otherwise) if cases else otherwise

    # Values.

    def value(self, node: Expression) -> str:
        operands = node.operands
        if cell := cell_of(node, self.syntax.model):
            return self.cell_value(cell)
        if node.operator in TESTS:
            return self._truth(node)
        match node.operator:
            case "literal":
                return self.blank(node.type) if node.value is None else self.constant(node.value, node.type)
            case "abs":
                return self.call("abs", self.values(operands))
            case "least" | "greatest":
                return self._guarded_extreme(node)
            case "except":
                return self.unless_listed(self.operand(operands[0]), [code.value for code in operands[1:]])
            case "case":
                return self._case(node)
            case "coalesce":
                return self.coalesce(operands)
            case "date_diff":
                return self.date_diff(str(node.value), *map(self.value, operands))
        precedence = _PRECEDENCE[node.operator]
        # Floats depend on the order, so a + (b + c) keeps its brackets.
        left = self.operand(operands[0], bare_from=precedence)
        right = self.operand(operands[1], bare_from=precedence + 1)
        return self.arithmetic(left, node.operator, right)

    def operand(self, node: Expression, *, bare_from: int = 1) -> Operand:
        """Arithmetic gets brackets if its precedence is under `bare_from`."""
        text = self.value(node)
        is_bare = _PRECEDENCE.get(node.operator, bare_from) >= bare_from
        return Operand(node, text if is_bare else self.syntax.grouped(text))

    def cell_value(self, cell: Cell) -> str:
        text = self.read(cell.column, cell.node.type)
        tests = self._code_tests(cell, cell.codes, wanted=False)
        return self.choose([Case(test, text) for test in tests], kind=cell.node.type) if tests else text

    def _truth(self, node: Expression) -> str:
        is_true = Case(self.holds(node), self.constant(True, "boolean"))
        false = self.constant(False, "boolean")
        if node.operator == "is_null":
            return self.choose([is_true], false, kind="boolean")
        return self.choose([is_true, Case(self.holds(node, wanted=False), false)], kind="boolean")

    def _case(self, node: Expression) -> str:
        *pairs, last = node.operands
        has_otherwise = last != literal(None, last.type)
        results = self.values([*pairs[1::2], last] if has_otherwise else pairs[1::2])
        cases = [Case(self.holds(test), result) for test, result in zip(pairs[::2], results, strict=False)]
        return self.choose(cases, results[-1] if has_otherwise else None, kind=node.type)

    def _guarded_extreme(self, node: Expression) -> str:
        """One guard serves a whole nest such as least(greatest(x, 0), 1)."""
        unsure = [leaf for leaf in _leaves_of_extremes(node) if leaf.operator != "literal" or leaf.value is None]
        if not unsure or self.passes_blanks_on(unsure):
            return self._extreme(node)
        are_filled = self.syntax.all_of([self.holds(is_null(leaf), wanted=False) for leaf in dict.fromkeys(unsure)])
        return self.choose([Case(are_filled, self._extreme(node))], kind=node.type)

    def _extreme(self, node: Expression) -> str:
        written = zip(node.operands, self.values(node.operands), strict=True)
        arguments = [self._extreme(own) if _is_extreme(own) else text for own, text in written]
        return self.call(node.operator, arguments) if len(arguments) > 1 else arguments[0]

    # Tests.

    def holds(self, node: Expression, *, wanted: bool = True) -> str:
        """A test of whether the expression is true or, if not `wanted`, false."""
        syntax = self.syntax
        operands = node.operands
        match node.operator:
            case "literal":
                return syntax.TRUE if node.value is wanted else syntax.FALSE
            case "not":
                return self.holds(operands[0], wanted=not wanted)
            case "and" | "or":
                parts = [self.holds(operand, wanted=wanted) for operand in operands]
                return syntax.all_of(parts) if (node.operator == "and") == wanted else syntax.any_of(parts)
            case "is_null":
                return self._is_null(operands[0], wanted=wanted)
            case "in":
                return self._is_in(operands[0], [own.value for own in operands[1:]], wanted=wanted)
        if node.operator in COMPARISONS:
            return self._comparison(operands[0], node.operator if wanted else OPPOSITE[node.operator], operands[1])
        return self._is_in(node, [wanted], wanted=True)

    def _is_null(self, node: Expression, *, wanted: bool) -> str:
        cell = cell_of(node, self.syntax.model)
        if not cell:
            return self.is_blank(self.operand(node), wanted=wanted)
        tests = [self.is_blank(self._stored(cell), wanted=wanted), *self._code_tests(cell, cell.codes, wanted=wanted)]
        return self.syntax.any_of(tests) if wanted else self.syntax.all_of(tests)

    def _is_in(self, node: Expression, values: Sequence[Scalar], *, wanted: bool) -> str:
        cell = cell_of(node, self.syntax.model)
        if cell and cell.is_exact_beside(values):
            operand = self._stored(cell)
            values = [value for value in values if value not in cell.codes] if wanted else [*values, *cell.codes]
        else:
            operand = self.operand(node)
        possible = [value for value in dict.fromkeys(values) if self.syntax.can_hold(value)]
        if possible:
            return self.listed(operand, possible, wanted=wanted)
        return self.syntax.FALSE if wanted else self.is_blank(operand, wanted=False)

    def _comparison(self, left: Expression, operator: str, right: Expression) -> str:
        if left.type == "boolean":
            return self._boolean_comparison(left, operator, right)
        if left.operator == "literal":
            if left.value is None:
                return self.syntax.FALSE
            if right.operator != "literal":
                return self._comparison(right, MIRRORED[operator], left)
        if right.operator != "literal":
            return self.compared(self.operand(left), operator, self.operand(right))
        if right.value is None:
            return self.syntax.FALSE
        if operator in ("=", "<>"):
            return self._is_in(left, [right.value], wanted=operator == "=")

        cell = cell_of(left, self.syntax.model)
        if not (cell and cell.is_exact_beside([right.value])):
            return self.compared(self.operand(left), operator, self.operand(right))
        # Only the codes that would pass need a test.
        passing = [code for code in cell.codes if COMPARISONS[operator](code, right.value)]
        comparison = self.compared(self._stored(cell), operator, self.operand(right))
        return self.syntax.all_of([comparison, *self._code_tests(cell, passing, wanted=False)])

    def _boolean_comparison(self, left: Expression, operator: str, right: Expression) -> str:
        """By the pairs of truths that pass, since not every language can compare two tests."""
        ways = []
        for truths in product((True, False), repeat=2):
            sides = zip((left, right), truths, strict=True)
            tests = [self.holds(side, wanted=truth) for side, truth in sides]
            if COMPARISONS[operator](*truths) and self.syntax.FALSE not in tests:
                ways.append(self.syntax.all_of([test for test in tests if test != self.syntax.TRUE]))
        return self.syntax.any_of(ways)

    def _stored(self, cell: Cell) -> Operand:
        return Operand(cell.node, self.stored(cell.column, cell.node.type))

    def _code_tests(self, cell: Cell, codes: Sequence[Scalar], *, wanted: bool) -> list[str]:
        """One test, which may hold for a blank too; or none, where the cell can hold none of the codes."""
        possible = [code for code in codes if self.syntax.can_hold(code)]
        if possible and cell.node.type == "date":
            return [self.listed(self._stored(cell), possible, wanted=wanted)]
        return [self.syntax.among(cell.column, possible, wanted=wanted)] if possible else []


def _is_extreme(node: Expression) -> bool:
    return node.operator in ("least", "greatest")


def _leaves_of_extremes(node: Expression) -> Iterator[Expression]:
    for operand in node.operands:
        yield from _leaves_of_extremes(operand) if _is_extreme(operand) else [operand]
