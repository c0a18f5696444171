"""Derived columns and policy tests in the Python module.

A blank number or date is NaN, which passes through arithmetic and fails every comparison but `!=`. Any other blank
is None. As in the rules, a boolean is the text "true" or "false".
"""

from collections.abc import Sequence

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import is_constant
from riskrules.export.expressions import ExpressionWriter, Operand
from riskrules.model.expressions import Expression, ValueType
from riskrules.model.schema import Column, spell

_FUNCTIONS = {"abs": "abs", "least": "min", "greatest": "max"}


def is_float(kind: ValueType) -> bool:
    return kind in ("number", "date")


class PythonExpressions(ExpressionWriter):
    def read(self, column: Column, kind: ValueType) -> str:
        field = self.syntax.field(column)
        return f"_float({field})" if is_float(kind) else field

    def blank(self, kind: ValueType) -> str:
        return "math.nan" if is_float(kind) else "None"

    def constant(self, value: Scalar, kind: ValueType) -> str:
        if kind == "date":
            return f"_day({value!r})"
        if kind == "number":
            return repr(float(value or 0)).replace("inf", "math.inf")
        return repr(spell(value))

    def arithmetic(self, left: Operand, operator: str, right: Operand) -> str:
        if operator == "/" and not (is_constant(right.node) and right.node.value):
            return f"{left.text} / ({right.text} or math.nan)"
        return super().arithmetic(left, operator, right)

    def coalesce(self, nodes: Sequence[Expression]) -> str:
        return f"_coalesce({', '.join(self.values(nodes))})"

    def call(self, function: str, arguments: Sequence[str]) -> str:
        return f"{_FUNCTIONS[function]}({', '.join(arguments)})"

    def date_diff(self, unit: str, start: str, end: str) -> str:
        return f"_date_diff({unit!r}, {start}, {end})"

    def is_blank(self, operand: Operand, *, wanted: bool) -> str:
        if is_float(operand.node.type):
            return f"{'' if wanted else 'not '}math.isnan({operand.text})"
        return f"{operand.text} {'is' if wanted else 'is not'} None"

    def compared(self, left: Operand, operator: str, right: Operand) -> str:
        if operator == "<>":
            return f"abs({left.text} - ({right.text})) > 0"
        return self.syntax.binary(left.text, operator, right.text)

    def listed(self, operand: Operand, values: Sequence[Scalar], *, wanted: bool) -> str:
        items = ", ".join(self.constant(value, operand.node.type) for value in values)
        if wanted:
            return f"{operand.text} in {{{items}}}"
        return self.syntax.all_of([self.is_blank(operand, wanted=False), f"{operand.text} not in {{{items}}}"])
