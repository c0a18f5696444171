"""A JSON Decision Model for the ZEN rule engine: decision tables, and expressions for what is added or combined."""

import json
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from riskrules.core.errors import InputError
from riskrules.export.formulas import model_formulas, value_types
from riskrules.export.naming import Naming
from riskrules.export.stages import table_output, with_steps
from riskrules.export.targets.decimal_engines import check_exact_in_decimals, formulas_note
from riskrules.export.targets.zen_inputs import input_expressions, input_keys
from riskrules.export.targets.zen_syntax import Zen, is_plain
from riskrules.model.base import BaseModel
from riskrules.model.rule_table import RuleTable
from riskrules.model.store import model_hash

Json = dict[str, Any]
# Nodes side by side. Each receives the results of all nodes of the layer before.
Layer = list[Json]


def jdm(model: BaseModel, naming: Naming) -> str:
    _check_expressible(model, naming)
    layers: list[Layer] = [
        [{"type": "inputNode", "name": "Application"}],
        *_input_layers(model, naming),
        *_model_layers(model, naming),
        [{"type": "outputNode", "name": "Result"}],
    ]
    for across, layer in enumerate(layers):
        for down, node in enumerate(layer):
            node["id"] = f"node{across}_{down}"
            node["position"] = {"x": 320 * across, "y": 120 * down}
    edges = [
        {"id": f"{source['id']}-{target['id']}", "type": "edge", "sourceId": source["id"], "targetId": target["id"]}
        for before, after in pairwise(layers)
        for source in before
        for target in after
    ]
    document = {
        "contentType": "application/vnd.gorules.decision",
        "description": f"riskrules model sha256 {model_hash(model)}{formulas_note(model, naming)}",
        "nodes": [node for layer in layers for node in layer],
        "edges": edges,
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _check_expressible(model: BaseModel, naming: Naming) -> None:
    check_exact_in_decimals(model, naming, engine="ZEN")
    for output in map(naming.output, model.output_types):
        if "." in output:
            raise InputError(f"ZEN reads the dot in the output '{output}' as nesting. Rename that column or prefix.")


def _input_layers(model: BaseModel, naming: Naming) -> list[Layer]:
    expressions = input_expressions(model, naming)
    return [[_expression_node("Read the inputs", expressions, pass_through=False)]] if expressions else []


def _model_layers(model: BaseModel, naming: Naming) -> list[Layer]:
    inputs = input_keys(model, naming)
    if len(model.tables) == 1 and not model.steps:
        final_names = {name: naming.output(name) for name in model.output_types}
        return [[_table_node(model.tables[0], Zen(model, input_keys=inputs, keys=final_names))]]

    zen = Zen(model, input_keys=inputs, keys=_working_keys(model))
    layers = [[_table_node(table, zen) for table in model.all_tables]]
    from_tables = {name: zen.earlier(name) for table in model.all_tables for name in table.output_types}
    _, *step_stages = with_steps([from_tables], model_formulas(model), zen, types=value_types(model))
    for number, stage in enumerate(step_stages, 1):
        expressions = {zen.keys[name]: expression for name, expression in stage.items()}
        layers.append([_expression_node(f"Step {number}", expressions, pass_through=True)])
    outputs = {naming.output(name): zen.earlier(name) for name in model.output_types}
    layers.append([_expression_node("Outputs", outputs, pass_through=False)])
    return layers


def _working_keys(model: BaseModel) -> dict[str, str]:
    """Keys that an expression can name. A table's output may hold a column's name, so each is numbered."""
    keys: dict[str, str] = {}
    for table in model.all_tables:
        for name, kind in table.output_types.items():
            is_points = kind is int and name != table.id_output
            keys[name] = f"{'points' if is_points else 'value'}_{len(keys) + 1}"
    for name in model_formulas(model):
        looks_numbered = re.fullmatch(r"(points|value)_\d+", name)
        keys[name] = name if is_plain(name) and not looks_numbered else f"value_{len(keys) + 1}"
    return keys


def _table_node(table: RuleTable, zen: Zen) -> Json:
    if table.hit_policy == "sum":
        totals = {zen.keys[name]: table_output(table, name, zen) for name in table.output_types}
        return _expression_node(table.name, totals, pass_through=False)

    used = {condition.column for rule in table.rules for condition in rule.conditions}
    input_ids = {
        column.name: f"in{number}" for number, column in enumerate(zen.model.features, 1) if column.name in used
    }
    output_ids = {name: f"out{number}" for number, name in enumerate(table.output_types, 1)}
    rows = []
    for number, rule in enumerate(table.rules, 1):
        row = {"_id": f"row{number}"} | dict.fromkeys(input_ids.values(), "")
        row |= {input_ids[condition.column]: zen.condition(condition) for condition in rule.conditions}
        row |= {cell_id: zen.literal(rule.values[name]) for name, cell_id in output_ids.items()}
        rows.append(row)
    content = {
        "hitPolicy": "first",
        "inputs": [{"id": cell_id, "name": name} for name, cell_id in input_ids.items()],
        "outputs": [
            {"id": cell_id, "name": zen.keys[name], "field": zen.keys[name]} for name, cell_id in output_ids.items()
        ],
        "rules": rows,
    }
    return {"type": "decisionTableNode", "name": table.name, "content": content}


def _expression_node(name: str, expressions: Mapping[str, str], *, pass_through: bool) -> Json:
    listed = [
        {"id": f"e{number}", "key": key, "value": expression}
        for number, (key, expression) in enumerate(expressions.items(), 1)
    ]
    return {"type": "expressionNode", "name": name, "content": {"passThrough": pass_through, "expressions": listed}}
