"""The one expression type: a small tree over the columns of a row, which is evaluated and rendered in every export.

Numbers are 64-bit floats. A blank operand gives a blank, except where an operator below says otherwise.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from riskrules.core.types import Scalar

ValueType = Literal["number", "text", "boolean", "date"]

Operator = Literal[
    "column",  # `value` names an input or a derived column. NaN and the input's blank codes are blanks
    "literal",  # `value`, or a blank. A date is written 2011-12-31
    "+",
    "-",
    "*",
    "/",  # blank where the divisor is 0
    "abs",
    "least",
    "greatest",
    "=",  # a text is only ever compared with a literal, exactly, by = and <>
    "<>",
    "<",
    "<=",
    ">",
    ">=",
    "in",  # whether the first operand is one of the others, which are literals and not blank
    "except",  # the first operand, or a blank where it is one of the others: its special codes
    "and",  # of two or more, as in SQL: false if any is false, even beside a blank
    "or",  # true if any is true, even beside a blank
    "not",
    "is_null",  # never blank
    "case",  # test, value, test, value, ..., otherwise. A blank test does not hold
    "coalesce",  # the first that is not blank
    "date_diff",  # the boundaries of the unit in `value` that lie between the first date and the second
]

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
DATE_UNITS = ("day", "month", "quarter", "year")


@dataclass(frozen=True)
class Expression:
    operator: Operator
    type: ValueType  # of its result
    operands: tuple["Expression", ...] = ()
    value: Scalar = None

    def walk(self) -> Iterator["Expression"]:
        """Itself, and every node below it."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def columns(self) -> list[str]:
        """The names that it reads, in order of first use."""
        return list(dict.fromkeys(str(node.value) for node in self.walk() if node.operator == "column"))
