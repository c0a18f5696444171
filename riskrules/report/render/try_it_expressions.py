"""Derived columns and policy tests as spreadsheet formulas. Each value gets a cell of the workings.

Inside a formula a blank is #N/A, which passes through arithmetic as a division by zero does.
"""

import datetime
from collections.abc import Callable, Sequence

from riskrules.core.types import Scalar
from riskrules.export.expressions import ExpressionWriter, Operand
from riskrules.export.syntax import Case, Syntax
from riskrules.model.expressions import Expression, ValueType
from riskrules.model.schema import Column

_DAY_ZERO = datetime.date(1899, 12, 30)
_FUNCTIONS = {"abs": "ABS", "least": "MIN", "greatest": "MAX"}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def exactly_compared(left: str, operator: str, right: str) -> str:
    """A spreadsheet takes floats that differ in their last digits for equal. Without most of their size, it cannot."""
    most = f"({right})*0.999999"
    return f"({left}-{most}){operator}({right}-{most})"


def _exact_difference(left: str, right: str) -> str:
    """It rounds the difference of such floats to 0, too."""
    most = f"({right})*0.999999"
    return f"IF({left}={right},({left}-{most})-({right}-{most}),{left}-({right}))"


class SheetExpressions(ExpressionWriter):
    def __init__(self, syntax: Syntax, add_cell: Callable[[str], str]) -> None:
        """`add_cell` stores a formula, and gives its address."""
        super().__init__(syntax)
        self._add_cell = add_cell
        self._cells: dict[Expression, str] = {}

    def value(self, node: Expression) -> str:
        if node not in self._cells:
            self._cells[node] = self._add_cell(super().value(node))
        return self._cells[node]

    def operand(self, node: Expression, *, bare_from: int = 1) -> Operand:
        return Operand(node, self.value(node))

    def holds(self, node: Expression, *, wanted: bool = True) -> str:
        return self._add_cell(super().holds(node, wanted=wanted))

    def read(self, column: Column, kind: ValueType) -> str:
        field = self.syntax.field(column)
        typed = {"date": f"INT({field})", "text": f'{field}&""'}.get(kind, field)
        return f"IF(LEN({field})=0,NA(),{typed})"

    def stored(self, column: Column, kind: ValueType) -> str:
        return self._add_cell(self.read(column, kind))

    def blank(self, kind: ValueType) -> str:
        return "NA()"

    def constant(self, value: Scalar, kind: ValueType) -> str:
        if kind == "date":
            return str((datetime.date.fromisoformat(str(value)) - _DAY_ZERO).days)
        return '""' if value == "" else super().constant(value, kind)

    def arithmetic(self, left: Operand, operator: str, right: Operand) -> str:
        if operator in "+-":
            return _exact_difference(left.text, right.text if operator == "-" else f"(-{right.text})")
        return f"{left.text}{operator}{right.text}"

    def choose(self, cases: Sequence[Case], otherwise: str | None = None, *, kind: ValueType) -> str:
        chosen = otherwise or self.blank(kind)
        for case in reversed(cases):
            chosen = self._add_cell(f"IF({case.test},{case.value},{chosen})")
        return chosen

    def passes_blanks_on(self, nodes: Sequence[Expression]) -> bool:
        return True

    def call(self, function: str, arguments: Sequence[str]) -> str:
        return f"{_FUNCTIONS[function]}({','.join(arguments)})"

    def date_diff(self, unit: str, start: str, end: str) -> str:
        def position(date: str) -> str:
            return date if unit == "day" else f"INT((YEAR({date})*12+MONTH({date})-1)/{_MONTHS_IN[unit]})"

        return f"{position(end)}-{position(start)}"

    def is_blank(self, operand: Operand, *, wanted: bool) -> str:
        return f"ISERROR({operand.text})" if wanted else f"NOT(ISERROR({operand.text}))"

    def compared(self, left: Operand, operator: str, right: Operand) -> str:
        return f"IFERROR({exactly_compared(left.text, operator, right.text)},FALSE())"

    def listed(self, operand: Operand, values: Sequence[Scalar], *, wanted: bool) -> str:
        kind = operand.node.type
        # One cell each, since a formula's length and its number of arguments are limited.
        is_listed = self.syntax.FALSE
        for value in values:
            item = self.constant(value, kind)
            is_it = f"EXACT({operand.text},{item})" if kind == "text" else exactly_compared(operand.text, "=", item)
            is_listed = self._add_cell(f"OR({is_listed},{is_it})")
        return f"IFERROR({is_listed if wanted else f'NOT({is_listed})'},FALSE())"
