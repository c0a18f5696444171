"""Derived columns and policy tests in PMML. A blank is a missing value, and a date is the number of its day."""

import datetime
from collections.abc import Sequence

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import is_constant
from riskrules.export.expressions import ExpressionWriter, Operand
from riskrules.export.syntax import Case
from riskrules.export.targets.pmml_syntax import Expressions, apply, false_if_blank, text_in_attribute
from riskrules.model.expressions import ValueType
from riskrules.model.schema import Column

KINDS: dict[ValueType, type] = {"number": float, "date": float, "text": str, "boolean": bool}

_ANY_VALUE: dict[type, Scalar] = {float: 0.0, str: "-", bool: False}
_FIRST_YEAR = 1970  # of the day numbers, as the template's functions expect
_FUNCTIONS = {"abs": "riskrules_abs", "least": "min", "greatest": "max"}
_MONTHS_IN = {"month": 1.0, "quarter": 3.0, "year": 12.0}


class PmmlExpressions(ExpressionWriter):
    def __init__(self, syntax: Expressions) -> None:
        super().__init__(syntax)
        self.pmml = syntax

    def read(self, column: Column, kind: ValueType) -> str:
        field = self.syntax.field(column)
        if kind == "date":
            day = apply("dateDaysSinceYear", field, self.syntax.literal(_FIRST_YEAR))
            field = apply("if", apply("isNotMissing", field), day)
        # Only a number that is no category is declared as a double.
        is_double = column.is_number or KINDS[kind] is not float
        return field if is_double else apply("*", self.syntax.literal(1.0), field)

    def blank(self, kind: ValueType) -> str:
        """As an `if` that gives nothing, since pypmml reads only a text as a missing Constant."""
        return apply("if", self.syntax.FALSE, self.syntax.literal(_ANY_VALUE[KINDS[kind]]))

    def choose(self, cases: Sequence[Case], otherwise: str | None = None, *, kind: ValueType) -> str:
        return self.syntax.choose(cases, otherwise) if cases else otherwise or self.blank(kind)

    def day_number(self, date: datetime.date) -> int:
        return (date - datetime.date(_FIRST_YEAR, 1, 1)).days

    def constant(self, value: Scalar, kind: ValueType) -> str:
        if isinstance(value, str) and kind == "text" and (not value or value != value.strip()):
            return text_in_attribute(value)
        return super().constant(value, kind)

    def arithmetic(self, left: Operand, operator: str, right: Operand) -> str:
        needs_guard = operator == "/" and not (is_constant(right.node) and right.node.value)
        result = apply(operator, left.text, apply("riskrules_unless_zero", right.text) if needs_guard else right.text)
        # Infinities can give NaN, which is an invalid value.
        return result.replace("<Apply ", '<Apply invalidValueTreatment="asMissing" ', 1)

    def call(self, function: str, arguments: Sequence[str]) -> str:
        return apply(_FUNCTIONS[function], *arguments)

    def date_diff(self, unit: str, start: str, end: str) -> str:
        if unit != "day":
            months = self.syntax.literal(_MONTHS_IN[unit])
            start = apply("riskrules_period", start, months)
            end = apply("riskrules_period", end, months)
        return apply("-", end, start)

    def is_blank(self, operand: Operand, *, wanted: bool) -> str:
        return apply("isMissing" if wanted else "isNotMissing", operand.text)

    def compared(self, left: Operand, operator: str, right: Operand) -> str:
        function = {"=": "equal", "<>": "notEqual"}.get(operator)
        test = apply(function, left.text, right.text) if function else self.pmml.binary(left.text, operator, right.text)
        return false_if_blank(test)

    def listed(self, operand: Operand, values: Sequence[Scalar], *, wanted: bool) -> str:
        items = [self.constant(value, operand.node.type) for value in values]
        return false_if_blank(apply("isIn" if wanted else "isNotIn", operand.text, *items))
