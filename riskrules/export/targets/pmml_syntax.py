"""PMML's two languages: expressions, which work out a field, and predicates, which choose a node or an attribute."""

import re
from collections.abc import Iterable, Mapping, Sequence
from xml.sax.saxutils import quoteattr

from riskrules.core.errors import InputError
from riskrules.core.types import Scalar
from riskrules.export.expression_parts import policy_test
from riskrules.export.naming import Naming
from riskrules.export.syntax import Case, Syntax
from riskrules.model.base import BaseModel
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column, spell

DATA_TYPES: dict[type, str] = {float: "double", int: "integer", str: "string", bool: "boolean"}
_OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def attribute(value: Scalar) -> str:
    """The value escaped, and in quotes."""
    if _NOT_XML.search(spell(value)):
        raise InputError(f"PMML cannot hold the control character in {value!r}. Clean it in the data, and run again.")
    return quoteattr(spell(value))


def field_ref(name: str) -> str:
    return f"<FieldRef field={attribute(name)}/>"


def _content(value: Scalar) -> str:
    return attribute(value)[1:-1]


def _has_entity(value: Scalar) -> bool:
    """Whether XML writes a character of it as an entity. Of a Constant, pypmml reads only what follows the last."""
    return isinstance(value, str) and any(character in value for character in "&<>\r")


def apply(function: str, *arguments: str) -> str:
    return f"<Apply function={attribute(function)}>{''.join(arguments)}</Apply>"


def false_if_blank(test: str) -> str:
    """In an expression, unlike in a predicate, one unknown spoils the whole `or`."""
    return test.replace("<Apply ", '<Apply mapMissingTo="false" ', 1)


def text_in_attribute(text: Scalar) -> str:
    """The text as the default of an `if` that gives nothing, since an attribute is read whole."""
    unused = '<Constant dataType="string">-</Constant>'
    return f'<Apply function="if" defaultValue={attribute(text)}>{Expressions.FALSE}{unused}</Apply>'


class Expressions(Syntax):
    TRUE = '<Constant dataType="boolean">true</Constant>'
    FALSE = '<Constant dataType="boolean">false</Constant>'

    def __init__(self, model: BaseModel, naming: Naming, *, outputs: Iterable[str]) -> None:
        """`outputs` are the names that no derived field may take."""
        super().__init__(model)
        self.naming = naming
        self.names = naming.columns(model, beside=outputs)
        # The rules read an input with code words from a derived field, which holds it as a number.
        with_words = [column.name for column in model.inputs if column.words]
        self.names |= {name: f"riskrules_number_{number}" for number, name in enumerate(with_words, 1)}
        conditions = (own for table in model.all_tables for rule in table.rules for own in rule.conditions)
        tests = dict.fromkeys(filter(None, (policy_test(condition, model) for condition in conditions)))
        # A predicate cannot calculate, so a derived field says whether each holds.
        self.test_fields = {test: f"riskrules_test_{number}" for number, test in enumerate(tests, 1)}

    def field_name(self, column: Column) -> str:
        return attribute(self.names[column.name])

    def field(self, column: Column) -> str:
        return f"<FieldRef field={self.field_name(column)}/>"

    def holds(self, test: Expression) -> str:
        return field_ref(self.test_fields[test])

    def earlier(self, name: str) -> str:
        return field_ref(self.naming.output(name))

    def literal(self, value: Scalar) -> str:
        if value is None:
            return self.blank(str)
        if _has_entity(value):
            return text_in_attribute(value)
        return f'<Constant dataType="{DATA_TYPES[type(value)]}">{_content(value)}</Constant>'

    def blank(self, kind: type) -> str:
        return f'<Constant dataType="{DATA_TYPES[kind]}" missing="true"/>'

    def grouped(self, expression: str) -> str:
        return expression

    def binary(self, left: str, operator: str, right: str) -> str:
        if operator == "=":
            # Evaluators differ on whether the integer 1 equals the double 1; they agree on order.
            return self.all_of([self.binary(left, ">=", right), self.binary(left, "<=", right)])
        if operator == "/":
            # JPMML drops the fraction if both sides are integers.
            left = apply("*", self.literal(1.0), left)
        return apply(_OPERATORS.get(operator, operator), left, right)

    def same_text(self, left: str, right: str) -> str:
        return false_if_blank(apply("equal", left, right))

    def exp(self, argument: str) -> str:
        return apply("exp", argument)

    def remainder(self, number: str, divisor: int) -> str:
        return apply("modulo", number, self.literal(divisor))

    def largest(self, numbers: Sequence[str]) -> str:
        return apply("max", *numbers)

    def choose(self, cases: Sequence[Case], otherwise: str | None = None) -> str:
        chosen = otherwise or ""
        for case in reversed(cases):
            chosen = apply("if", case.test, case.value, chosen)
        return chosen

    def lookup(self, key: str, values: Mapping[int, Scalar], kind: type) -> str:
        if key not in (self.earlier(table.id_output) for table in self.model.tables if table.id_output):
            # MapValues reads only a field, and pypmml does not find one that was calculated.
            return super().lookup(key, values, kind)
        rows = "".join(
            f"<row><key>{number}</key><out>{_content(value)}</out></row>"
            for number, value in values.items()
            if value is not None
        )
        if not rows:
            return self.blank(kind)
        key_column = key.replace("<FieldRef ", '<FieldColumnPair column="key" ')
        opening = f'<MapValues outputColumn="out" dataType="{DATA_TYPES[kind]}">'
        return f"{opening}{key_column}<InlineTable>{rows}</InlineTable></MapValues>"

    def all_of(self, tests: Sequence[str]) -> str:
        return self._joined("and", tests) if tests else self.TRUE

    def any_of(self, tests: Sequence[str]) -> str:
        return self._joined("or", tests) if tests else self.FALSE

    def _joined(self, operator: str, tests: Sequence[str]) -> str:
        return tests[0] if len(tests) == 1 else self.compound(operator, tests)

    def compound(self, operator: str, tests: Sequence[str]) -> str:
        return apply(operator, *tests)

    def is_blank(self, column: Column, *, wanted: bool) -> str:
        return apply("isMissing" if wanted else "isNotMissing", self.field(column))

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return false_if_blank(super().compare(column, operator, cut))

    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        return self._is_among(self.field_name(column), values, wanted=wanted)

    def number_in(self, column: Column) -> str:
        """For an input with code words: the text of its number, which a derived field of type double converts."""
        name = self.naming.input(column.name)
        number = field_ref(name)
        for word in column.words:
            if word.stand_in:
                is_word = self._is_among(attribute(name), word.spellings, wanted=True)
                number = apply("if", is_word, self.literal(spell(word.stand_in)), number)
            else:
                number = apply("if", self._is_among(attribute(name), word.spellings, wanted=False), number)
        return number

    def _is_among(self, name: str, values: Sequence[Scalar], *, wanted: bool) -> str:
        # These hold the value in an attribute, where its outer spaces survive.
        hits = [f'<NormDiscrete field={name} value={attribute(value)} mapMissingTo="0"/>' for value in values]
        return self.binary(apply("sum", *hits), ">" if wanted else "<=", self.literal(0))


class Predicates(Expressions):
    """For conditions alone."""

    TRUE = "<True/>"
    FALSE = "<False/>"

    def compound(self, operator: str, tests: Sequence[str]) -> str:
        return f'<CompoundPredicate booleanOperator="{operator}">{"".join(tests)}</CompoundPredicate>'

    def is_blank(self, column: Column, *, wanted: bool) -> str:
        return self._simple(column, "isMissing" if wanted else "isNotMissing")

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return self._simple(column, _OPERATORS[operator], cut)

    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        if wanted:
            return self.any_of([self._simple(column, "equal", value) for value in values])
        return self.all_of([self._simple(column, "notEqual", value) for value in values])

    def holds(self, test: Expression) -> str:
        return f'<SimplePredicate field="{self.test_fields[test]}" operator="equal" value="true"/>'

    def _simple(self, column: Column, operator: str, value: Scalar = None) -> str:
        compared = "" if value is None else f" value={attribute(value)}"
        return f'<SimplePredicate field={self.field_name(column)} operator="{operator}"{compared}/>'
