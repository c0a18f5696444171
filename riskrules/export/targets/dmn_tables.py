"""Rule tables as DMN decision tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from riskrules.core.text import visible
from riskrules.export.syntax import alternatives
from riskrules.export.targets.decimal_engines import value_type
from riskrules.export.targets.feel import Feel, literal
from riskrules.export.targets.feel_cells import ANY_VALUE, cell
from riskrules.model.condition import Condition
from riskrules.model.formulas import Choice, Constant, Formula, Name, OneOf
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.schema import Column

_TYPES: dict[type, str] = {int: "number", float: "number", str: "string", bool: "boolean"}
_HIT_POLICIES = {"unique": "UNIQUE", "first": "FIRST", "sum": "COLLECT"}


@dataclass(frozen=True, kw_only=True)
class Heading:
    label: str
    text: str  # an input's expression, or an output's name
    type: str


@dataclass(frozen=True, kw_only=True)
class Row:
    title: str
    tests: Sequence[str]
    values: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class DecisionTable:
    hit_policy: str
    inputs: Sequence[Heading]
    outputs: Sequence[Heading]
    rows: Sequence[Row]


def one_table_per_sum(table: RuleTable) -> list[RuleTable]:
    """DMN adds up only a table with one output. A row of zeros keeps its sum from being blank."""
    if table.hit_policy != "sum":
        return [table]
    zeros = Rule(title="Every loan", conditions=(), values=dict.fromkeys(table.output_types, 0))
    return [
        replace(table, output_types={name: kind}, rules=(*table.rules, zeros))
        for name, kind in table.output_types.items()
    ]


def with_texts_by_rule(table: RuleTable, formulas: Mapping[str, Formula]) -> tuple[RuleTable, dict[str, Formula]]:
    """Makes a column of each text that a formula picks by the rule's id, such as the decision, and has it read there.

    So a reader sees the text beside its rule.
    """
    new_formulas = dict(formulas)
    for name, formula in formulas.items():
        if not isinstance(formula, Choice):
            continue
        earlier_cases = [case for case in formula.cases if not _texts_by_id(case, table)]
        last_cases = formula.cases[len(earlier_cases) :]
        texts = {number: text for case in reversed(last_cases) for number, text in _texts_by_id(case, table).items()}
        are_last = all(_texts_by_id(case, table) for case in last_cases)
        column = f"{name} by rule"
        if not are_last or sorted(texts) != list(range(1, len(table.rules) + 1)):
            continue
        rules = [replace(rule, values={**rule.values, column: texts[n]}) for n, rule in enumerate(table.rules, 1)]
        table = replace(table, output_types={**table.output_types, column: str}, rules=tuple(rules))
        new_formulas[name] = Choice(earlier_cases, otherwise=Name(column))
    return table, new_formulas


def _texts_by_id(case: tuple[Formula, Formula], table: RuleTable) -> dict[int, str]:
    match case:
        case (OneOf(Name(table.id_output), rule_ids), Constant(str(text))):
            return dict.fromkeys(rule_ids, text)
    return {}


def decision_table(table: RuleTable, feel: Feel) -> DecisionTable:
    used = {condition.column for rule in table.rules for condition in rule.conditions}
    columns = [column for column in feel.model.features if column.name in used]
    inputs = [_input_heading(column, feel) for column in columns]
    outputs = [
        Heading(label=visible(name), text=feel.earlier(name), type=_TYPES[kind])
        for name, kind in table.output_types.items()
    ]

    rows = []
    for rule in _with_last_rule_spelt_out(table, columns):
        cells = {condition.column: cell(condition, table.columns[condition.column]) for condition in rule.conditions}
        if None in cells.values():
            continue  # no loan can meet it, and FEEL has no plain test that nothing passes
        tests = [cells.get(column.name) or ANY_VALUE for column in columns]
        values = [literal(rule.values[name]) for name in table.output_types]
        rows.append(Row(title=rule.title, tests=tests or [ANY_VALUE], values=values))

    # A modeler expects at least one input column.
    every_loan = Heading(label="Every loan", text="true", type="boolean")
    hit_policy = _HIT_POLICIES[table.hit_policy]
    return DecisionTable(hit_policy=hit_policy, inputs=inputs or [every_loan], outputs=outputs, rows=rows)


def _input_heading(column: Column, feel: Feel) -> Heading:
    if not feel.works_out(column.name):
        return Heading(label=column.title, text=feel.field(column), type=value_type(column))
    test = feel.model.derivations.by_name[column.name]
    # A rule asks only whether its policy test is true.
    return Heading(label=visible(" ".join(test.text.split())), text=feel.holds(test.expression), type="boolean")


def _with_last_rule_spelt_out(table: RuleTable, columns: Sequence[Column]) -> Sequence[Rule]:
    """On one column, Drools' validator calls a last row of `-` a duplicate of a row of `not(...)`, and fails."""
    if table.hit_policy != "first" or len(columns) != 1:
        return table.rules
    (column,) = columns
    *tested, last = table.rules
    taken = [condition for rule in tested for condition in rule.conditions]
    takes_every_value = any([] in alternatives(condition, column) for condition in taken)
    if column.is_number and not takes_every_value:
        return table.rules  # ranges need no `not(...)`

    listed = {position for condition in taken for position in condition.listed}
    left = Condition(
        column=column.name,
        listed=tuple(position for position in range(len(column.categories)) if position not in listed),
        missing=not any(condition.missing for condition in taken),
        rest=not any(condition.rest for condition in taken),
    )
    return [*tested, replace(last, conditions=(left,))]
