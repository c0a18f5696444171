"""A policy rule as an expression that means what the rule means in DuckDB."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce
from typing import Literal

from riskrules.data.derive import nodes
from riskrules.data.derive.duckdb_numbers import (
    Number,
    absolute,
    aligned,
    calculated,
    chosen,
    compared,
    compared_as,
)
from riskrules.data.derive.nodes import Unsupported, WrittenNumber, any_of, calculation, condition, number
from riskrules.model.expressions import COMPARISONS, Expression, Operator

NumberKind = Literal["integer", "decimal", "float"]

_LARGEST_EXACT = 2**53


def with_duckdb_meaning(test: Expression, kinds: Mapping[str, NumberKind]) -> Expression:
    """True exactly where DuckDB finds the parsed `test` true. `kinds` says how it holds each number column."""
    translated = _Translator(kinds).test(test, truth=True)
    nodes.check_size(translated)
    return translated


@dataclass(frozen=True)
class _Translator:
    kinds: Mapping[str, NumberKind]

    def test(self, node: Expression, *, truth: bool) -> Expression:
        """It has this truth exactly where the node has. Whether it is a blank elsewhere does not matter to a hit."""
        if node.operator == "not":
            return nodes.negation(self.test(node.operands[0], truth=not truth))
        if node.operator in ("and", "or"):
            return replace(node, operands=tuple(self.test(operand, truth=truth) for operand in node.operands))
        if node.operator in COMPARISONS and node.operands[0].type == "number":
            return compared(node.operator, *map(self.number, node.operands), truth=truth)
        return self.other(node)

    def other(self, node: Expression) -> Expression:
        """Of any type but a number."""
        if node.type == "boolean" and node.operands and node.operands[0].type == "number":
            return self._test_of_numbers(node.operator, [self.number(operand) for operand in node.operands])
        operands = [self.other(operand) for operand in node.operands]
        if node.operator in ("least", "greatest"):
            return _skipping_blanks(node.operator, operands)
        return replace(node, operands=tuple(operands))

    def number(self, node: Expression) -> Number:
        match node.operator:
            case "literal":
                return _literal(node)
            case "column":
                kind = self.kinds[str(node.value)]
                return Number(value=node, places=0 if kind == "integer" else None, is_rounded=kind == "decimal")
            case "date_diff":
                return Number(value=self._with_operands(node), places=0)
            case "case":
                *branches, otherwise = node.operands
                tests = [self.other(test) for test in branches[::2]]
                return chosen(tests, [self.number(value) for value in (*branches[1::2], otherwise)])
        numbers = [self.number(operand) for operand in node.operands]
        if node.operator == "abs":
            return absolute(numbers[0])
        if node.operator in ("coalesce", "least", "greatest"):
            return _one_of(node.operator, aligned(numbers))
        return calculated(node.operator, *numbers)

    def _with_operands(self, node: Expression) -> Expression:
        return replace(node, operands=tuple(map(self.other, node.operands)))

    def _test_of_numbers(self, operator: Operator, numbers: Sequence[Number]) -> Expression:
        if operator == "is_null":
            return numbers[0].is_null()
        if operator != "in":
            return compared(operator, *numbers)
        is_not_finite = any_of(numbers[0].not_finite.values())
        return nodes.case([(is_not_finite, nodes.FALSE)], condition("in", *(own.value for own in compared_as(numbers))))


def _literal(node: Expression) -> Number:
    if not isinstance(node, WrittenNumber):
        return Number(value=node, places=0)  # a blank, or the 0 or 1 that the parser added
    if "e" in node.text.lower():
        return Number(value=number(float(node.text)))
    places = len(node.text.partition(".")[2].rstrip("0"))
    digits = int(Decimal(node.text).scaleb(places))
    if abs(digits) >= _LARGEST_EXACT:
        raise Unsupported(f"holds the number {node.text[:40]}, which has more digits than a float.")
    return Number(value=number(digits), places=places)


def _one_of(operator: Operator, numbers: Sequence[Number]) -> Number:
    """coalesce, least or greatest of aligned numbers."""
    values = [own.value for own in numbers]
    if not any(own.not_finite for own in numbers):
        value = calculation(operator, *values) if operator == "coalesce" else _skipping_blanks(operator, values)
        return replace(numbers[0], value=value)
    if operator == "coalesce":
        return chosen([nodes.negation(own.is_null()) for own in numbers[:-1]], numbers)

    def better(first: Number, second: Number) -> Number:
        wins = compared("<=" if operator == "least" else ">=", first, second)
        return chosen([any_of([second.is_null(), wins])], [first, second])

    return reduce(better, numbers)


def _skipping_blanks(operator: Operator, values: Sequence[Expression]) -> Expression:
    """DuckDB's least and greatest skip NULLs, so any other operand may stand in for a blank one."""
    constants = [value for value in values if value.operator == "literal" and not nodes.is_blank(value)]

    def filled(value: Expression) -> Expression:
        stand_ins = constants[:1] or [other for other in values if other != value]
        return value if value in constants or not stand_ins else calculation("coalesce", value, *stand_ins)

    return calculation(operator, *map(filled, values))
