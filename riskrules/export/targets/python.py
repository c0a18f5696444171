"""A Python module with no dependencies."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from riskrules.core.rendering import render
from riskrules.export.naming import Naming
from riskrules.export.syntax import Exportable, Syntax, output_types, stages
from riskrules.model.schema import Column, spell
from riskrules.model.store import model_hash
from riskrules.model.tree import TreeModel


class _Python(Syntax):
    TRUE, FALSE = "True", "False"

    def __init__(self, model: Exportable, naming: Naming) -> None:
        super().__init__(model)
        self.naming = naming

    def field(self, column: Column) -> str:
        return f"x[{self.naming.input(column.name)!r}]"

    def earlier(self, name: str) -> str:
        return f"out[{name!r}]"

    def can_hold(self, value: Any) -> bool:
        return True

    def literal(self, value: Any) -> str:
        if isinstance(value, float) and math.isinf(value):
            return f"float('{value}')"
        return repr(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value)

    def real(self, expression: str) -> str:
        return f"float({expression})"

    def exp(self, argument: str) -> str:
        return f"math.exp({argument})"

    def is_blank(self, column: Column, wanted: bool) -> str:
        return f"{self.field(column)} is {'' if wanted else 'not '}None"

    def blank_tests(self, column: Column, wanted: bool, condition: Any = None) -> list[str]:
        undefined = [f"{'' if wanted else 'not '}math.isnan({self.value(column)})"] if column.terms else []
        return super().blank_tests(column, wanted) + undefined

    def among(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        items = ", ".join(self.literal(value if column.is_number else spell(value)) for value in values)
        return f"{self.field(column)} {'in' if wanted else 'not in'} {{{items}}}"

    def choose(self, cases: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
        if len(cases) == 1:
            return f"({cases[0][1]} if {cases[0][0]} else {otherwise})"
        lines = "".join(f"        {value} if {test} else\n" for test, value in cases)
        return f"(\n{lines}        {otherwise}\n    )"

    def lookup(self, key: str, values: Mapping[int, Any]) -> str:
        return "{\n" + "".join(f"        {k}: {value!r},\n" for k, value in values.items()) + f"    }}[{key}]"


def python_module(model: Exportable, naming: Naming) -> str:
    syntax = _Python(model, naming)
    steps = stages(model, syntax)
    # Statements, not one expression, since Python's parser limits how deep an expression may nest.
    rules = [(syntax.rule(rule.conditions), rule.id) for rule in model.rules] if isinstance(model, TreeModel) else []
    return render(
        "module.py.j2",
        hash=model_hash(model),
        inputs={repr(naming.input(column.name)): column.is_number for column in model.inputs},
        rules=rules,
        steps={repr(name): text for stage in steps[bool(rules) :] for name, text in stage.items()},
        outputs={repr(naming.output(name)): repr(name) for name in output_types(model)},
    )
