"""Derived columns and policy tests in PMML. A blank is a missing value, and a date is a number such as 20111231."""

from collections.abc import Sequence

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import is_constant
from riskrules.export.expressions import ExpressionWriter, Operand
from riskrules.export.syntax import Case
from riskrules.export.targets.pmml_syntax import Expressions, apply, false_if_blank, field_ref, text_in_attribute
from riskrules.model.expressions import ValueType
from riskrules.model.schema import Column

KINDS: dict[ValueType, type] = {"number": float, "date": float, "text": str, "boolean": bool}

_ANY_VALUE: dict[type, Scalar] = {float: 0.0, str: "-", bool: False}
_PLACES_OF_DIGITS = ((1, 4), (6, 2), (9, 2))  # the start and length of the year, month and day in 2011-12-31
_FUNCTIONS = {"abs": "riskrules_abs", "least": "min", "greatest": "max"}
_MONTHS_IN = {"month": 1.0, "quarter": 3.0, "year": 12.0}


class PmmlExpressions(ExpressionWriter):
    def __init__(self, syntax: Expressions) -> None:
        super().__init__(syntax)
        self.pmml = syntax
        dates = [column.name for column in syntax.model.inputs if column.storage == "date"]
        self._date_fields = {name: f"riskrules_date_{number}" for number, name in enumerate(dates, 1)}

    def date_digits(self) -> dict[str, str]:
        """For each date input, a derived field that makes a number of its text. pypmml cannot calculate with a date."""
        fields = {}
        for name, field_name in self._date_fields.items():
            text = field_ref(self.pmml.names[name])
            is_filled = apply("isNotMissing", text)
            # pypmml works out both sides of an `if`, and fails on a part of a missing text.
            any_date = apply("if", is_filled, text, self.syntax.literal("2000-01-01"))
            parts = [apply("substring", any_date, *map(self.syntax.literal, place)) for place in _PLACES_OF_DIGITS]
            fields[field_name] = apply("if", is_filled, apply("concat", *parts))
        return fields

    def read(self, column: Column, kind: ValueType) -> str:
        if kind == "date":
            return field_ref(self._date_fields[column.name])
        field = self.syntax.field(column)
        # Only a number that is no category is declared as a double.
        is_double = column.is_number or KINDS[kind] is not float
        return field if is_double else apply("*", self.syntax.literal(1.0), field)

    def blank(self, kind: ValueType) -> str:
        """As an `if` that gives nothing, since pypmml reads only a text as a missing Constant."""
        return apply("if", self.syntax.FALSE, self.syntax.literal(_ANY_VALUE[KINDS[kind]]))

    def choose(self, cases: Sequence[Case], otherwise: str | None = None, *, kind: ValueType) -> str:
        return self.syntax.choose(cases, otherwise) if cases else otherwise or self.blank(kind)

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
        def position(date: str) -> str:
            if unit == "day":
                return apply("riskrules_day", date)
            return apply("riskrules_period", date, self.syntax.literal(_MONTHS_IN[unit]))

        return apply("-", position(end), position(start))

    def is_blank(self, operand: Operand, *, wanted: bool) -> str:
        return apply("isMissing" if wanted else "isNotMissing", operand.text)

    def compared(self, left: Operand, operator: str, right: Operand) -> str:
        function = {"=": "equal", "<>": "notEqual"}.get(operator)
        test = apply(function, left.text, right.text) if function else self.pmml.binary(left.text, operator, right.text)
        return false_if_blank(test)

    def listed(self, operand: Operand, values: Sequence[Scalar], *, wanted: bool) -> str:
        items = [self.constant(value, operand.node.type) for value in values]
        return false_if_blank(apply("isIn" if wanted else "isNotIn", operand.text, *items))
