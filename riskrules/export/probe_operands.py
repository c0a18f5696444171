"""What is worth a probe in a model with derived columns: values of its inputs, and boundaries in its formulas."""

import datetime
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import cell_of, inputs_under, is_constant, literal
from riskrules.export.probe_values import DATES, ProbeValue, probe_values
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.expressions import COMPARISONS, Expression
from riskrules.model.schema import Category, Column, spell

_DRAWN_NUMBERS = 24


@dataclass(frozen=True, kw_only=True)
class Boundary:
    """Where a number passes a level."""

    measure: Expression
    level: float
    is_level_above: bool = False  # whether the level itself goes with the numbers above it


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The values of one input."""

    usual: list[ProbeValue]  # as applicants have them
    telling: list[ProbeValue]  # blanks, codes, zero, and those that a rule or a formula names


def choices_of(column: Column, model: BaseModel, rng: np.random.Generator) -> Choices:
    named = list(dict.fromkeys(_literals_beside(column, model)))
    if column.storage == "date":
        dates = [datetime.date.fromisoformat(str(text)) for text in named]
        beside = [date + datetime.timedelta(days) for date in dates for days in (0, 1, -1)]
        return Choices(usual=list(DATES), telling=[*beside, None])
    if column.storage == "boolean":
        return Choices(usual=[True, False], telling=[True, False, None])
    if column.storage == "text":
        unknown = [Category(spell(text), (spell(text),)) for text in named if text not in column.index_of]
        values = probe_values(replace(column, categories=(*column.categories, *unknown)))
        return Choices(usual=[value for value in values if value not in (None, *column.blanks)], telling=values)

    if column.is_number:
        usual = [number for number in _drawn_numbers(column, rng) if number not in column.blank_codes]
    else:
        usual = [column.typed(category.spellings[0]) for category in column.categories]
    return Choices(usual=usual or [1], telling=_on_and_beside(column, [*model.cuts(column.name), *named]))


def telling_numbers(column: Column, formulas: Sequence[Expression], model: BaseModel) -> list[ProbeValue]:
    """Of a number input's telling values, those that matter to these formulas."""
    return _on_and_beside(column, [*_compared_literals(column, formulas, model), *_blank_codes(column, model)])


def _on_and_beside(column: Column, numbers: Sequence[Scalar]) -> list[ProbeValue]:
    """The column's blanks and codes, then the values on and beside 0 and each of the numbers."""
    as_number = replace(column, kind="number", categories=())
    values = probe_values(column)
    for cut in filter(math.isfinite, [0.0, *(float(number or 0) for number in numbers)]):
        values += probe_values(as_number, Condition(column.name, rest=True, high=cut))
    return list(dict.fromkeys(values))


def _drawn_numbers(column: Column, rng: np.random.Generator) -> list[ProbeValue]:
    """Most are round, so that a ratio can lie exactly on a cut. Half are of any size up to the largest."""
    low = column.low if column.low is not None else 0
    high = column.high if column.high is not None else 100_000
    shares = rng.random(_DRAWN_NUMBERS)
    shares[::2] = 10 ** (-4 * shares[::2])
    digits = rng.choice([1, 2, 2, 4], _DRAWN_NUMBERS)
    numbers = [float(f"{low * (1 - share) + high * share:.{own}g}") for share, own in zip(shares, digits, strict=True)]
    if column.storage == "integer":
        return [round(number) for number in numbers if abs(number) < 2**62]
    return list(numbers)


def _literals_beside(column: Column, model: BaseModel) -> Iterator[Scalar]:
    """The input's codes in formulas, and the literals that they compare it with."""
    for derived in model.derivations.derived:
        if derived.name in model.column and _stands_for(column, derived.expression, model):
            feature = model.column[derived.name]
            yield from map(feature.typed, feature.index_of) if feature.storage == "text" else ()
        yield from _compared_literals(column, [derived.expression], model)
    yield from _blank_codes(column, model)


def _stands_for(column: Column, node: Expression, model: BaseModel) -> bool:
    cell = cell_of(node, model)
    # A text can pass unchanged through a formula.
    is_made_from_it = column.storage == "text" and node.type == "text" and column.name in inputs_under(node, model)
    return is_made_from_it or (cell is not None and cell.column.name == column.name)


def _compared_literals(column: Column, formulas: Sequence[Expression], model: BaseModel) -> Iterator[Scalar]:
    for node in (node for formula in formulas for node in formula.walk()):
        is_comparison = node.operator in (*COMPARISONS, "in", "except")
        if is_comparison and any(_stands_for(column, own, model) for own in node.operands):
            yield from (own.value for own in node.operands if is_constant(own))


def _blank_codes(column: Column, model: BaseModel) -> Iterator[Scalar]:
    for operand in model.derivations.operands:
        if operand.name == column.name and operand.storage not in ("date", "boolean"):
            yield from map(operand.typed, operand.blanks)


def boundaries_within(expression: Expression) -> list[Boundary]:
    """Those of its comparisons and lists, and where a divisor is zero."""
    found = []
    for node in expression.walk():
        first, *others = node.operands or (node,)
        if node.operator == "/":
            found += _boundaries(others[0], "=", literal(0.0, "number"))
        elif node.operator in (*COMPARISONS, "in", "except") and first.type in ("number", "date"):
            operator = node.operator if node.operator in COMPARISONS else "="
            found += [boundary for other in others for boundary in _boundaries(first, operator, other)]
    return list(dict.fromkeys(found))


def _boundaries(left: Expression, operator: str, right: Expression) -> list[Boundary]:
    level = 0.0
    if left.type == "date":
        measure = Expression("date_diff", "number", (right, left), value="day")
    elif is_constant(right):
        measure = left
        level = float(right.value or 0)
    else:
        measure = Expression("-", "number", (left, right))
    sides = {">": [False], "<=": [False], ">=": [True], "<": [True]}.get(operator, [False, True])
    return [Boundary(measure=measure, level=level, is_level_above=side) for side in sides]
