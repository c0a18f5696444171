"""A JSON Decision Model for the ZEN rule engine: decision tables, and expressions where a card needs them."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from riskrules.core.errors import InputError
from riskrules.export.naming import Naming
from riskrules.export.syntax import Exportable, Syntax, output_types, stages
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.scorecard import Scorecard
from riskrules.model.store import model_hash
from riskrules.model.tree import TreeModel

_KEYWORDS = {"and", "or", "not", "in", "true", "false", "null", "root"}


class _Zen(Syntax):
    """Cells are whole expressions, since ZEN's short cell syntax has no brackets and no precedence."""

    def __init__(self, model: Exportable, naming: Naming, working: Mapping[str, str]) -> None:
        super().__init__(model)
        self.naming, self.working = naming, working

    def field(self, column: Column) -> str:
        name = self.naming.input(column.name)
        is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and name not in _KEYWORDS
        return name if is_plain else f"$root[{self.literal(name)}]"

    def earlier(self, name: str) -> str:
        return self.working.get(name, name)

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            # ZEN's strings have no escapes, so each kind of quote is written inside the other.
            parts = [f"'{part}'" if part.startswith('"') else f'"{part}"' for part in re.split('("+)', value) if part]
            return '""' if not parts else parts[0] if len(parts) == 1 else f"({' + '.join(parts)})"
        if value is None or isinstance(value, bool):
            return json.dumps(value)
        number = Decimal(repr(value)).normalize()
        if abs(value) >= 1e28 or int(number.as_tuple().exponent) < -28:
            raise InputError(f"ZEN's decimals cannot hold {value!r}. Rescale that column, or use another export.")
        return format(number, "f")

    def exp(self, argument: str) -> str:
        return f"{math.e!r} ^ ({argument})"

    def is_blank(self, column: Column, wanted: bool) -> str:
        return f"{self.field(column)} {'==' if wanted else '!='} null"

    def among(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        return f"{self.field(column)} {'in' if wanted else 'not in'} [{', '.join(map(self.literal, values))}]"

    def choose(self, cases: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
        chosen = otherwise or "null"
        for test, value in reversed(cases):
            chosen = f"({test} ? {value} : {chosen})"
        return chosen


def _table(
    zen: _Zen,
    name: str,
    outputs: Sequence[str],
    rows: Sequence[tuple[Sequence[Condition], Sequence[Any]]],
) -> dict[str, Any]:
    used = {condition.column for conditions, _ in rows for condition in conditions}
    ids = {column.name: f"in{n}" for n, column in enumerate(zen.model.inputs, 1) if column.name in used}
    rules = [
        {"_id": f"row{number}"}
        | dict.fromkeys(ids.values(), "")
        | {ids[c.column]: zen.condition(c) for c in conditions}
        | {f"out{n}": zen.literal(value) for n, value in enumerate(values, 1)}
        for number, (conditions, values) in enumerate(rows, 1)
    ]
    content = {
        "hitPolicy": "first",
        "inputs": [{"id": key, "name": column} for column, key in ids.items()],
        "outputs": [{"id": f"out{n}", "name": output, "field": output} for n, output in enumerate(outputs, 1)],
        "rules": rules,
    }
    return {"type": "decisionTableNode", "name": name, "content": content}


def _expressions(name: str, values: Mapping[str, str], passes: bool) -> dict[str, Any]:
    listed = [{"id": f"e{n}", "key": key, "value": value} for n, (key, value) in enumerate(values.items(), 1)]
    return {"type": "expressionNode", "name": name, "content": {"passThrough": passes, "expressions": listed}}


def jdm(model: Exportable, naming: Naming) -> str:
    if any(column.terms for column in model.columns):
        raise InputError("ZEN adds in decimals, so it cannot place an oblique cut exactly. Export SQL, Python or PMML.")
    outputs = {name: naming.output(name) for name in output_types(model)}
    if dotted := [name for name in outputs.values() if "." in name]:
        raise InputError(f"ZEN reads the dot in the output '{dotted[0]}' as nesting. Rename that column or prefix.")
    if isinstance(model, TreeModel):
        rows = [(rule.conditions, values) for rule, *values in zip(model.rules, *model.results.values(), strict=True)]
        layers = [[_table(_Zen(model, naming, {}), "Rules", list(outputs.values()), rows)]]
    else:
        layers = _card_layers(model, naming, outputs)
    layers = [[{"type": "inputNode", "name": "Application"}], *layers, [{"type": "outputNode", "name": "Result"}]]
    for x, layer in enumerate(layers):
        for y, node in enumerate(layer):
            node |= {"id": f"node{x}_{y}", "position": {"x": 320 * x, "y": 120 * y}}
    edges = [
        {"id": f"{a['id']}-{b['id']}", "type": "edge", "sourceId": a["id"], "targetId": b["id"]}
        for before, after in pairwise(layers)
        for a in before
        for b in after
    ]
    document = {
        "contentType": "application/vnd.gorules.decision",
        "description": f"riskrules model sha256 {model_hash(model)}",
        "nodes": [node for layer in layers for node in layer],
        "edges": edges,
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _card_layers(card: Scorecard, naming: Naming, outputs: Mapping[str, str]) -> list[list[dict[str, Any]]]:
    zen = _Zen(card, naming, {item.output: f"points_{n}" for n, item in enumerate(card.characteristics, 1)})
    tables = [
        _table(zen, item.column, [zen.earlier(item.output)], [([b.condition], [b.points]) for b in item.bins])
        for item in card.characteristics
    ]
    steps = [[_expressions(f"Step {n}", stage, True)] for n, stage in enumerate(stages(card, zen)[1:], 1)]
    return [tables, *steps, [_expressions("Outputs", {key: zen.earlier(name) for name, key in outputs.items()}, False)]]
