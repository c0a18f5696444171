"""What the exports and the probes need to know of an expression's parts, in any language."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import polars as pl

from riskrules.core.types import Scalar
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.derived import Derived
from riskrules.model.expression_values import evaluated
from riskrules.model.expressions import COMPARISONS, Expression, ValueType
from riskrules.model.schema import Column, Storage

OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}  # with the sides swapped
TESTS = {*COMPARISONS, "in", "and", "or", "not", "is_null"}

ISO_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}.*"  # a time may follow
_STORAGE: dict[ValueType, Storage] = {"number": "float", "text": "text", "boolean": "boolean", "date": "date"}


def literal(value: Scalar, kind: ValueType) -> Expression:
    return Expression("literal", kind, value=value)


def is_constant(node: Expression) -> bool:
    return node.operator == "literal" and node.value is not None


def is_null(node: Expression) -> Expression:
    return Expression("is_null", "boolean", (node,))


@dataclass(frozen=True, kw_only=True)
class Cell:
    """A column as an expression reads it."""

    node: Expression  # the column alone
    column: Column
    codes: Sequence[Scalar]  # the values that count as a blank here

    def is_exact_beside(self, values: Iterable[Scalar]) -> bool:
        """Whether the stored value compares with these as its float does. A long integer need not."""
        return self.column.storage != "integer" or all(abs(float(value or 0)) < 2**53 for value in values)


def cell_of(node: Expression, model: BaseModel) -> Cell | None:
    """For a column, with or without its special codes."""
    special = []
    while node.operator == "except":
        special += [code.value for code in node.operands[1:]]
        node = node.operands[0]
    if node.operator != "column":
        return None

    name = str(node.value)
    if name in model.derivations.by_name:
        return Cell(node=node, column=column_of(model.derivations.by_name[name]), codes=special)
    # The term of a sum need be no operand of a derived column.
    operand = next((own for own in model.derivations.operands if own.name == name), None) or model.column[name]
    has_codes = operand.storage not in ("boolean", "date")
    blanks = [operand.typed(spelling) for spelling in operand.blanks] if has_codes else []
    # An export holds an input in the form that the rules need, if they read it too.
    return Cell(node=node, column=model.column.get(name, operand), codes=list(dict.fromkeys([*blanks, *special])))


def column_of(derived: Derived) -> Column:
    """A derived column as other formulas see it: without categories or codes."""
    kind = derived.expression.type
    return Column(name=derived.name, kind="number" if kind == "number" else "category", storage=_STORAGE[kind])


def named_columns(model: BaseModel) -> list[Derived]:
    """The derived columns that users have named. A policy test is written in its rule instead."""
    return [own for own in model.derivations.derived if not own.is_policy_test]


def worked_out(model: BaseModel) -> dict[str, Derived]:
    """What an export works out before the rules, in order: the named columns, then the oblique sums."""
    sums = [Derived(name=own.name, expression=_sum_of(own, model), text=own.name) for own in model.columns if own.terms]
    return {own.name: own for own in (*named_columns(model), *sums)}


def policy_test(condition: Condition, model: BaseModel) -> Expression | None:
    """What is true where the condition holds, if it is a condition on a policy test."""
    derived = model.derivations.by_name.get(condition.column)
    if not (derived and derived.is_policy_test):
        return None
    test = derived.expression
    column = model.column[condition.column]
    ways = [is_null(test)] if condition.missing else []
    for spelling, way in (("true", test), ("false", Expression("not", "boolean", (test,)))):
        is_taken = column.index_of[spelling] in condition.listed if spelling in column.index_of else condition.rest
        if is_taken:
            ways.append(way)
    return ways[0] if len(ways) == 1 else Expression("or", "boolean", tuple(ways))


def expression_of(column: Column, model: BaseModel) -> Expression:
    """The formula of a derived column, or of an oblique sum."""
    return _sum_of(column, model) if column.terms else model.derivations.by_name[column.name].expression


def _sum_of(column: Column, model: BaseModel) -> Expression:
    products = []
    for term in column.terms:
        part = model.column[term.column]
        codes = [literal(code, "number") for code in (*part.special, *part.blank_codes)]
        number = Expression("column", "number", value=term.column)
        number = Expression("except", "number", (number, *codes)) if codes else number
        weight = literal(term.weight, "number")
        products.append(number if term.weight == 1 else Expression("*", "number", (weight, number)))
    return reduce(lambda left, right: Expression("+", "number", (left, right)), products)


def inputs_under(node: Expression, model: BaseModel) -> list[str]:
    """The inputs that it reads, be it through derived columns."""
    own = [name for name in node.columns if name not in model.derivations.by_name]
    return list(dict.fromkeys([*own, *(column.name for column in model.derivations.needed_for(node.columns).operands)]))


def applied(node: Expression, values: Mapping[int, pl.Series], rows: int) -> pl.Series:
    """The node's values, from the values of each operand that is no literal, by its position."""
    cells = {}
    operands = list(node.operands)
    for position, operand in enumerate(node.operands):
        if operand.operator != "literal":
            cells[str(position)] = values[position]
            operands[position] = Expression("column", operand.type, value=str(position))
    return evaluated(replace(node, operands=tuple(operands)), cells, rows)
