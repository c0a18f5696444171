"""Policy tests without arithmetic, in ZEN and in FEEL. A blank is null, with which nothing may be compared."""

from collections.abc import Sequence

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import cell_of, is_constant
from riskrules.export.expressions import ExpressionWriter, Operand
from riskrules.export.syntax import Case
from riskrules.model.expressions import ValueType
from riskrules.model.schema import Column

_OPERATORS = {"<>": "!="}


class DecimalExpressions(ExpressionWriter):
    def read(self, column: Column, kind: ValueType) -> str:
        return self.syntax.field(column)

    def blank(self, kind: ValueType) -> str:
        return "null"

    def call(self, function: str, arguments: Sequence[str]) -> str:
        if function == "abs":
            (number,) = arguments
            return self.choose([Case(f"{number} != null", f"abs({number})")], kind="number")
        return f"{'min' if function == 'least' else 'max'}([{', '.join(arguments)}])"

    def date_diff(self, unit: str, start: str, end: str) -> str:
        raise AssertionError("a test with arithmetic is an input")

    def is_blank(self, operand: Operand, *, wanted: bool) -> str:
        return self.syntax.binary(operand.text, "=" if wanted else "!=", "null")

    def compared(self, left: Operand, operator: str, right: Operand) -> str:
        are_filled = [self.is_blank(side, wanted=False) for side in (left, right) if not is_constant(side.node)]
        comparison = self.syntax.binary(left.text, _OPERATORS.get(operator, operator), right.text)
        return self.syntax.all_of([*are_filled, comparison])

    def listed(self, operand: Operand, values: Sequence[Scalar], *, wanted: bool) -> str:
        cell = cell_of(operand.node, self.syntax.model)
        if cell and len(values) > 1 and operand.node.type != "date" and operand.text == self.syntax.field(cell.column):
            is_listed = self.syntax.among(cell.column, values, wanted=wanted)
            return self.syntax.all_of([self.is_blank(operand, wanted=False), is_listed])
        items = [self.constant(value, operand.node.type) for value in values]
        if wanted:
            return self.syntax.any_of([self.syntax.binary(operand.text, "=", item) for item in items])
        differs = [self.syntax.binary(operand.text, "!=", item) for item in items]
        return self.syntax.all_of([self.is_blank(operand, wanted=False), *differs])
