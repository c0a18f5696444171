"""The Python export, compiled in this process to score one applicant at a time.

Nobody reads this code, so it differs from the exported module where that is faster, or nearer to the model's floats.
"""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskrules.core.rendering import render
from riskrules.core.types import Scalar
from riskrules.export.naming import Naming
from riskrules.export.plan import plan_of
from riskrules.export.targets.python import IdFunction, PythonSyntax, id_function, module_parts
from riskrules.export.targets.python_expressions import PythonExpressions
from riskrules.model.base import BaseModel
from riskrules.model.expressions import ValueType
from riskrules.model.rule_table import LeafTable

Row = dict[str, Scalar]


@dataclass(frozen=True, kw_only=True)
class PythonFunction:
    readers: Mapping[str, Callable[[Any], Scalar]]  # by input: from a cell to what `score` takes
    score: Callable[[Row], Row]  # it adds the derived columns to the row that it is given
    keys: Mapping[str, str]  # of each input and derived column in that row


class _Expressions(PythonExpressions):
    def constant(self, value: Scalar, kind: ValueType) -> str:
        if kind == "date":
            return str(datetime.date.fromisoformat(str(value)).toordinal())
        return super().constant(value, kind)


class _Syntax(PythonSyntax):
    def __init__(self, model: BaseModel, naming: Naming) -> None:
        super().__init__(model, naming)
        self.expressions = _Expressions(self)
        self.lookups: dict[str, Mapping[int, Scalar]] = {}

    def exp(self, argument: str) -> str:
        # The last digit of math.exp can differ from that of numpy's, which scores a frame.
        return f"float(_exp({argument}))"

    def lookup(self, key: str, values: Mapping[int, Scalar], kind: type) -> str:
        # A dict in the code would be built anew for each applicant.
        name = f"_lookup_{len(self.lookups)}"
        self.lookups[name] = dict(values)
        return f"{name}.get({key})"


def python_function(model: BaseModel) -> PythonFunction | None:
    """None for a model that has no rules, or whose formulas nest more deeply than Python's parser allows."""
    if not model.tables:
        return None
    naming = Naming()
    syntax = _Syntax(model, naming)
    try:
        code = compile(_source(model, naming, syntax), "<riskrules model>", "exec")
    except (SyntaxError, RecursionError, MemoryError):
        return None
    module: dict[str, Any] = {"_exp": np.exp, "_descend": _descend, **syntax.lookups}
    exec(code, module)
    return PythonFunction(readers=module["INPUTS"], score=module["score"], keys=syntax.names)


def _source(model: BaseModel, naming: Naming, syntax: _Syntax) -> str:
    plan = plan_of(model)
    functions = []
    calls = []
    splits = []
    for number, table in enumerate(plan.tables, 1):
        if isinstance(table, LeafTable) and table.tree.nodes[0].children:
            name = f"_splits_{number}"
            own = _split_functions(table, syntax, stem=name)
            functions += own
            splits.append(f"{name} = [{', '.join(function.name for function in own)}]")
            calls.append(f"{table.id_output!r}: _descend({name}, x)")
        elif table.id_output:
            functions.append(id_function(table, syntax, number=number))
            calls.append(f"{table.id_output!r}: {functions[-1].name}(x)")
    parts = module_parts(model, naming, plan=plan, syntax=syntax)
    return render("function.py.j2", hash="", functions=functions, calls=calls, splits=splits, **parts)


def _split_functions(table: LeafTable, syntax: _Syntax, *, stem: str) -> list[IdFunction]:
    """One for each split of the tree. It gives the id of a rule, or minus the position of the next split."""
    tree = table.tree
    splits = [index for index, node in enumerate(tree.nodes) if node.children]
    answer_of = {index: rule + 1 for index, rule in enumerate(table.rule_of_node.tolist())}
    answer_of |= {index: -position for position, index in enumerate(splits)}
    functions = []
    for index in splits:
        *tested, last = tree.nodes[index].children
        tests = {answer_of[child]: syntax.condition(tree.condition(child)) for child in tested}
        tests[answer_of[last]] = syntax.TRUE
        functions.append(IdFunction(name=f"{stem}_{index}", output=str(table.id_output), tests=tests))
    return functions


def _descend(splits: Sequence[Callable[[Row], int]], row: Row) -> int:
    """The id of the row's rule."""
    answer = 0
    while answer <= 0:
        answer = splits[-answer](row)
    return answer
