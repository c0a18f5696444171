"""PMML 4.4: a TreeModel with one node per rule, or a Scorecard."""

import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

from riskrules.core.errors import InputError
from riskrules.core.rendering import render
from riskrules.export.naming import Naming, check_outputs
from riskrules.export.syntax import Exportable, Syntax, output_types, stages
from riskrules.model.schema import Column, spell
from riskrules.model.store import model_hash
from riskrules.model.tree import TreeModel

_TYPES = {float: "double", int: "integer", str: "string", bool: "boolean"}
_OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _attribute(value: Any) -> str:
    if _NOT_XML.search(spell(value)):
        raise InputError(f"PMML cannot hold the control character in {value!r}. Clean it in the data, and run again.")
    return quoteattr(spell(value))


def _apply(function: str, *arguments: str) -> str:
    return f"<Apply function={_attribute(function)}>{''.join(arguments)}</Apply>"


class _Expressions(Syntax):
    TRUE, FALSE = (f'<Constant dataType="boolean">{word}</Constant>' for word in ("true", "false"))

    def __init__(self, model: Exportable, naming: Naming) -> None:
        super().__init__(model)
        self.naming = naming

    def name(self, column: Column) -> str:
        return _attribute(self.naming.input(column.name))

    def field(self, column: Column) -> str:
        return f"<FieldRef field={self.name(column)}/>"

    def earlier(self, name: str) -> str:
        return f"<FieldRef field={_attribute(self.naming.output(name))}/>"

    def literal(self, value: Any) -> str:
        return f'<Constant dataType="{_TYPES[type(value)]}">{_attribute(value)[1:-1]}</Constant>'

    def binary(self, left: str, operator: str, right: str) -> str:
        if operator == "=":
            # Evaluators differ on whether the integer 1 equals the double 1; they agree on order.
            return self.all_of([self.binary(left, ">=", right), self.binary(left, "<=", right)])
        return _apply(_OPERATORS.get(operator, operator), left, right)

    def grouped(self, expression: str) -> str:
        return expression

    def exp(self, argument: str) -> str:
        return _apply("exp", argument)

    def combined(self, operator: str, parts: Sequence[str]) -> str:
        return _apply(operator, *parts)

    def all_of(self, parts: Sequence[str]) -> str:
        return self.combined("and", parts) if len(parts) > 1 else parts[0] if parts else self.TRUE

    def any_of(self, parts: Sequence[str]) -> str:
        return self.combined("or", parts) if len(parts) > 1 else parts[0] if parts else self.FALSE

    def is_blank(self, column: Column, wanted: bool) -> str:
        return _apply("isMissing" if wanted else "isNotMissing", self.field(column))

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return _or_false(super().compare(column, operator, cut))

    def among(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        # These hold the value in an attribute, where its outer spaces survive.
        hits = [f'<NormDiscrete field={self.name(column)} value={_attribute(v)} mapMissingTo="0"/>' for v in values]
        return self.binary(_apply("sum", *hits), ">" if wanted else "<=", self.literal(0))

    def choose(self, cases: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
        chosen = otherwise or ("" if cases else '<Constant dataType="string" missing="true"/>')
        for test, value in reversed(cases):
            chosen = _apply("if", test, value, chosen)
        return chosen

    def lookup(self, key: str, values: Any) -> str:
        rows = [
            f"<row><key>{k}</key><out>{_attribute(v)[1:-1]}</out></row>" for k, v in values.items() if v is not None
        ]
        if not rows:
            return self.choose([])
        kind = _TYPES[next(type(value) for value in values.values() if value is not None)]
        pair = key.replace("<FieldRef ", '<FieldColumnPair column="key" ')
        return (
            '<MapValues outputColumn="out" '
            f'dataType="{kind}">{pair}<InlineTable>{"".join(rows)}</InlineTable></MapValues>'
        )


def _or_false(test: str) -> str:
    """In an expression, unlike in a predicate, one unknown spoils the whole `or`."""
    return test.replace("<Apply ", '<Apply mapMissingTo="false" ', 1)


class _Predicates(_Expressions):
    TRUE, FALSE = "<True/>", "<False/>"

    def combined(self, operator: str, parts: Sequence[str]) -> str:
        return f'<CompoundPredicate booleanOperator="{operator}">{"".join(parts)}</CompoundPredicate>'

    def _simple(self, column: Column, operator: str, *value: Any) -> str:
        return (
            f"<SimplePredicate field={self.name(column)} "
            f'operator="{operator}"{"".join(f" value={_attribute(v)}" for v in value)}/>'
        )

    def is_blank(self, column: Column, wanted: bool) -> str:
        return self._simple(column, "isMissing" if wanted else "isNotMissing")

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return self._simple(column, _OPERATORS[operator], cut)

    def among(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        tests = [self._simple(column, "equal" if wanted else "notEqual", value) for value in values]
        return self.any_of(tests) if wanted else self.all_of(tests)


def _blank_values(column: Column) -> list[str]:
    """The blanks that no predicate can name. Evaluators differ on how they spell an infinity."""
    signs = [code.removesuffix("inf") for code in column.blanks if column.field.is_number and code.endswith("inf")]
    return ["NaN", *(sign + word for sign in signs for word in ("INF", "Infinity"))]


def pmml(model: Exportable, naming: Naming) -> str:
    expressions, predicates, types = _Expressions(model, naming), _Predicates(model, naming), output_types(model)
    steps = stages(model, expressions)
    derived = {name: text for stage in steps for name, text in stage.items()}
    # Inputs and outputs share one set of names in PMML.
    check_outputs([naming.input(column.name) for column in model.inputs], [naming.output(name) for name in derived])
    predicted = "rule_id" if isinstance(model, TreeModel) else "score"
    local = [(expressions.name(column), expressions.value(column)) for column in model.columns if column.terms]
    if isinstance(model, TreeModel):
        groups = {"": [(predicates.rule(rule.conditions), rule.id) for rule in model.rules]}
    else:
        groups = {
            _attribute(item.column): [(predicates.condition(b.condition), b.points) for b in item.bins]
            for item in model.characteristics
        }
        # Not every evaluator lets an output test a category, so the points are worked out before.
        for number, (name, text) in enumerate(steps[0].items(), 1):
            local.append((f'"riskrules_points_{number}"', text))
            derived[name] = f"<FieldRef field={local[-1][0]}/>"
    storage = {"float": "double", "integer": "integer", "text": "string", "boolean": "boolean"}
    text = render(
        "model.pmml.j2",
        hash=model_hash(model),
        is_tree=isinstance(model, TreeModel),
        inputs=[
            (expressions.name(c), c.is_number, "double" if c.is_number else storage[c.storage]) for c in model.inputs
        ],
        blanks={expressions.name(column): _blank_values(column) for column in model.inputs},
        local=local,
        outputs=[
            (
                _attribute(naming.output(name)),
                _TYPES[types.get(name, int)],
                name in types,
                None if name == predicted else text,
            )
            for name, text in derived.items()
        ],
        groups=groups,
    )
    root = ElementTree.fromstring(text)
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body.replace("<PMML ", _OPENING, 1)}\n'


_OPENING = '<PMML xmlns="http://www.dmg.org/PMML-4_4" '
