"""A Python module with no dependencies."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from riskrules.core.rendering import render
from riskrules.core.types import Scalar
from riskrules.export.expression_parts import worked_out
from riskrules.export.naming import Naming
from riskrules.export.plan import Plan, plan_of
from riskrules.export.stages import stages
from riskrules.export.syntax import Case, Syntax
from riskrules.export.targets.python_expressions import PythonExpressions, is_float
from riskrules.model.base import BaseModel
from riskrules.model.expressions import Expression
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column, spell
from riskrules.model.store import model_hash


class PythonSyntax(Syntax):
    """The inputs and derived columns are in the dict `x`, and earlier values in the dict `out`."""

    TRUE = "True"
    FALSE = "False"

    def __init__(self, model: BaseModel, naming: Naming) -> None:
        super().__init__(model)
        self.names = naming.columns(model)
        self.expressions = PythonExpressions(self)

    def field(self, column: Column) -> str:
        return f"x[{self.names[column.name]!r}]"

    def holds(self, test: Expression) -> str:
        return self.expressions.holds(test)

    def earlier(self, name: str) -> str:
        return f"out[{name!r}]"

    def can_hold(self, value: Scalar) -> bool:
        return True

    def literal(self, value: Scalar) -> str:
        if isinstance(value, float) and math.isinf(value):
            return f"float('{value}')"
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
            return repr(int(value))
        return repr(value)

    def as_float(self, expression: str, *, may_be_blank: bool = False) -> str:
        return expression if may_be_blank else f"float({expression})"

    def exp(self, argument: str) -> str:
        return f"math.exp({argument})"

    def largest_below(self, numbers: Sequence[str], limit: str) -> str:
        return f"max(number for number in [{', '.join(numbers)}] if number < {limit})"

    def is_blank(self, column: Column, *, wanted: bool) -> str:
        return f"{self.field(column)} {'is' if wanted else 'is not'} None"

    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        items = ", ".join(self.literal(value if column.is_number else spell(value)) for value in values)
        return f"{self.field(column)} {'in' if wanted else 'not in'} {{{items}}}"

    def is_one_of(self, expression: str, numbers: Sequence[int]) -> str:
        return f"{expression} in {{{', '.join(map(str, numbers))}}}"

    def choose(self, cases: Sequence[Case], otherwise: str | None = None) -> str:
        branches = [f"{case.value} if {case.test} else" for case in cases]
        last = otherwise or "None"
        if len(branches) == 1:
            return f"({branches[0]} {last})"
        return f"({_block([*branches, last])})"

    def lookup(self, key: str, values: Mapping[int, Scalar], kind: type) -> str:
        items = [f"{number}: {value!r}," for number, value in values.items()]
        return f"{{{_block(items)}}}.get({key})"


def _block(lines: Sequence[str]) -> str:
    """Lines to stand between brackets, in a statement of a function."""
    return "\n" + "".join(f"        {line}\n" for line in lines) + "    "


@dataclass(frozen=True, kw_only=True)
class IdFunction:
    """Finds a table's rule by statements, since Python's parser limits how deep one expression may nest."""

    name: str
    output: str
    tests: Mapping[int, str]  # by id


def id_function(table: RuleTable, syntax: PythonSyntax, *, number: int) -> IdFunction:
    """For a table with an id, which is the model's table of that number."""
    output = str(table.id_output)
    # The module's own functions do not end in _id.
    name = f"_{output}" if re.fullmatch(r"[a-z][a-z0-9_]*_id", output) else f"_table_{number}"
    tests = {rule_id: syntax.rule(rule.conditions) for rule_id, rule in enumerate(table.rules, 1)}
    return IdFunction(name=name, output=output, tests=tests)


def _reader(column: Column) -> str:
    """The module's function for one input."""
    if column.words:
        meanings = {spelling: word.stand_in for word in column.words for spelling in word.spellings}
        return f"lambda value: _number({meanings!r}.get(value, value))"
    if column.is_number:
        return "_number"
    return {"text": "_category", "boolean": "_truth", "date": "_day"}.get(column.storage, "_code")


def _derived_values(model: BaseModel, syntax: PythonSyntax) -> dict[str, str]:
    """By key. Like an input's, the blank of each is None."""
    values = {}
    for derived in worked_out(model).values():
        value = syntax.expressions.value(derived.expression)
        values[repr(syntax.names[derived.name])] = f"_number({value})" if is_float(derived.expression.type) else value
    return values


def module_parts(model: BaseModel, naming: Naming, *, plan: Plan, syntax: PythonSyntax) -> dict[str, object]:
    """What the template needs, but for the hash and the functions that find the ids."""
    ids = {table.id_output for table in plan.tables}
    expressions = {name: expression for stage in stages(plan, syntax) for name, expression in stage.items()}
    return {
        "inputs": {repr(naming.input(column.name)): _reader(column) for column in model.inputs},
        "has_formulas": bool(model.derivations.derived or worked_out(model)),
        "has_dates": any(node.type == "date" for own in model.derivations.derived for node in own.expression.walk()),
        "derived": _derived_values(model, syntax),
        "expressions": {repr(name): expression for name, expression in expressions.items() if name not in ids},
        "outputs": {repr(naming.output(name)): repr(name) for name in model.output_types},
    }


def python_module(model: BaseModel, naming: Naming) -> str:
    syntax = PythonSyntax(model, naming)
    plan = plan_of(model)
    numbered = enumerate(plan.tables, 1)
    functions = [id_function(table, syntax, number=number) for number, table in numbered if table.id_output]
    return render(
        "module.py.j2",
        hash=model_hash(model),
        functions=functions,
        calls=[f"{function.output!r}: {function.name}(x)" for function in functions],
        **module_parts(model, naming, plan=plan, syntax=syntax),
    )
