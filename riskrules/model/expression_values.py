"""Evaluating an expression on a batch of rows."""

import datetime
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np
import polars as pl

from riskrules.core.types import Scalar
from riskrules.model.expressions import COMPARISONS, Expression, ValueType
from riskrules.model.schema import Column, number_values, without_codes

_DTYPES: dict[ValueType, type[pl.DataType]] = {
    "number": pl.Float64,
    "text": pl.String,
    "boolean": pl.Boolean,
    "date": pl.Date,
}

_ON_SERIES: dict[str, Callable[..., pl.Series]] = {
    **COMPARISONS,
    "+": lambda left, right: _without_nan(left + right),
    "-": lambda left, right: _without_nan(left - right),
    "*": lambda left, right: _without_nan(left * right),
    "/": lambda dividend, divisor: _quotient(dividend, divisor),
    "and": lambda *tests: reduce(operator.and_, tests),
    "or": lambda *tests: reduce(operator.or_, tests),
    "not": operator.invert,
}
_FEW_LITERALS = 3  # that are compared in turn faster than they are looked up
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def operand_cells(column: Column, cells: pl.Series) -> pl.Series:
    """An input as expressions read it: in one of their four types, with null for every kind of blank."""
    if column.storage == "text":
        texts = cells.cast(pl.String)
        return texts.set(texts.is_in(column.blanks).fill_null(False), None)
    if column.storage in ("boolean", "date"):
        return cells.cast(_DTYPES[column.storage])
    numbers = without_codes(column.as_numbers(cells), column.blanks)
    # A long integer becomes the nearest float, as in every export.
    numbers = numbers.cast(pl.Float64) if numbers.dtype.is_integer() else numbers
    return pl.Series(column.name, number_values(numbers), nan_to_null=True)


def evaluated(node: Expression, cells: Mapping[str, pl.Series], rows: int) -> pl.Series:
    """`cells` are `operand_cells`, by name. Each node is worked out once, however often its parent refers to it."""
    if node.operator == "column":
        return cells[str(node.value)]
    if node.operator == "literal":
        return pl.Series([_literal_value(node)], dtype=_DTYPES[node.type]).new_from_index(0, rows)
    read = node.operands[:1] if node.operator in ("in", "except") else node.operands
    operands = [evaluated(operand, cells, rows) for operand in read]
    if node.operator == "in":
        return _is_in(operands[0], node.operands[1:], kind=node.operands[0].type)
    # A query of polars takes tens of microseconds to start, which adds up in a policy of hundreds of rules.
    if node.operator in _ON_SERIES:
        return _ON_SERIES[node.operator](*operands)
    frame = pl.DataFrame({str(position): operand for position, operand in enumerate(operands)})
    return frame.select(_applied(node, [pl.col(name) for name in frame.columns])).to_series()


def _applied(node: Expression, operands: Sequence[pl.Expr]) -> pl.Expr:
    match node.operator:
        case "abs":
            return operands[0].abs()
        case "least":
            return _unless_any_blank(pl.min_horizontal(operands), operands)
        case "greatest":
            return _unless_any_blank(pl.max_horizontal(operands), operands)
        case "except":
            return pl.when(~operands[0].is_in(_listed(node.operands[1:], node.type))).then(operands[0])
        case "is_null":
            return operands[0].is_null()
        case "case":
            return _case(operands)
        case "coalesce":
            return pl.coalesce(operands)
    return _date_diff(str(node.value), *operands)


def _literal_value(node: Expression) -> Scalar | datetime.date:
    if node.type == "date" and node.value is not None:
        return datetime.date.fromisoformat(str(node.value))
    return node.value


def _listed(literals: Sequence[Expression], kind: ValueType) -> pl.Series:
    return pl.Series([list(map(_literal_value, literals))], dtype=pl.List(_DTYPES[kind]))


def _is_in(cells: pl.Series, literals: Sequence[Expression], *, kind: ValueType) -> pl.Series:
    if not 0 < len(literals) <= _FEW_LITERALS:
        return cells.is_in(_listed(literals, kind))
    matches = [cells == pl.Series([_literal_value(own)], dtype=_DTYPES[kind]) for own in literals]
    return reduce(operator.or_, matches)


def _without_nan(numbers: pl.Series) -> pl.Series:
    # To polars, NaN equals NaN.
    return numbers.fill_nan(None) if (numbers == np.nan).any() else numbers


def _quotient(dividend: pl.Series, divisor: pl.Series) -> pl.Series:
    # polars would multiply by the inverse of a constant, which can be one step off.
    divisors = divisor.to_numpy()
    with np.errstate(all="ignore"):
        return pl.Series(np.where(divisors == 0, np.nan, dividend.to_numpy() / divisors), nan_to_null=True)


def _unless_any_blank(result: pl.Expr, operands: Sequence[pl.Expr]) -> pl.Expr:
    return pl.when(pl.all_horizontal(operand.is_not_null() for operand in operands)).then(result)


def _case(operands: Sequence[pl.Expr]) -> pl.Expr:
    *cases, result = operands
    for test, value in reversed(list(zip(cases[::2], cases[1::2], strict=True))):
        result = pl.when(test).then(value).otherwise(result)
    return result


def _date_diff(unit: str, start: pl.Expr, end: pl.Expr) -> pl.Expr:
    def position(date: pl.Expr) -> pl.Expr:
        if unit == "day":
            return date.cast(pl.Int64)
        return (date.dt.year().cast(pl.Int64) * 12 + date.dt.month() - 1) // _MONTHS_IN[unit]

    return (position(end) - position(start)).cast(pl.Float64)
