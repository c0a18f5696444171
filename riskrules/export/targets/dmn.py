"""DMN 1.3: a decision table for each rule table, a check of the inputs, and one decision that gives all outputs.

Camunda 7 runs only tables and literal expressions. Camunda 8 works a decision out anew for each one that needs it.
So all steps are in the last decision, as one expression.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from riskrules.core.rendering import render
from riskrules.export.expression_parts import ISO_DATE
from riskrules.export.formulas import model_formulas, value_types, write_formula
from riskrules.export.naming import Naming, check_outputs
from riskrules.export.syntax import Case
from riskrules.export.targets.decimal_engines import (
    check_exact_in_decimals,
    formulas_note,
    given_columns,
    value_type,
)
from riskrules.export.targets.dmn_layout import layout
from riskrules.export.targets.dmn_tables import DecisionTable, decision_table, one_table_per_sum, with_texts_by_rule
from riskrules.export.targets.feel import APPLICATION, Feel, context, is_among, literal, plain_name
from riskrules.model.base import BaseModel
from riskrules.model.formulas import Formula
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column
from riskrules.model.store import model_hash

# An output beside the model's own. FEEL cannot raise an error.
INPUT_ERROR = "input_error"
_PLAIN_NUMBER = "^-?[0-9]+([.][0-9]+)?$"


@dataclass(frozen=True, kw_only=True)
class _Decision:
    name: str  # also its id and its variable, since each engine finds its result by another of these
    requires: Sequence[str]
    table: DecisionTable | None = None
    expression: str = ""  # if it is no table


def dmn(model: BaseModel, naming: Naming) -> str:
    check_exact_in_decimals(model, naming, engine="DMN")
    check_outputs([], map(naming.output, [*model.output_types, INPUT_ERROR]))
    tables, formulas = _tables_and_formulas(model)
    from_tables = [name for table in tables for name in table.output_types]
    names = _plain_names([INPUT_ERROR, *from_tables, *formulas], model, naming)
    feel = Feel(model, naming, names)

    taken = set(names.values())
    table_by_name: dict[str, RuleTable] = {}
    for table in tables:
        # Camunda 7 hands a result on by the name of its output, and the others by that of its decision.
        name = names[table.key] if len(table.output_types) == 1 else plain_name(f"{table.name.lower()}_table", taken)
        table_by_name[name] = table
        taken.add(name)

    inputs = [APPLICATION] if model.features else []
    decisions = [_Decision(name=names[INPUT_ERROR], requires=inputs, expression=_input_check(feel))]
    decisions += [
        _Decision(name=name, requires=inputs, table=decision_table(table, feel))
        for name, table in table_by_name.items()
    ]
    result = _Decision(
        name=plain_name(f"{naming.prefix}{model.type_name}_result", taken),
        requires=[decision.name for decision in decisions],
        expression=_result(table_by_name, formulas, feel),
    )
    requirements = {decision.name: decision.requires for decision in (*decisions, result)}
    return render(
        "model.dmn.j2",
        hash=model_hash(model),
        note=formulas_note(model, naming),
        name=result.name,
        inputs=inputs,
        decisions=[result, *decisions],
        layout=layout([inputs, result.requires, [result.name]], requirements),
    )


def _tables_and_formulas(model: BaseModel) -> tuple[list[RuleTable], dict[str, Formula]]:
    formulas = model_formulas(model)
    tables = []
    for table in model.all_tables:
        if table.id_output:
            table, formulas = with_texts_by_rule(table, formulas)
        tables += one_table_per_sum(table)
    return tables, formulas


def _plain_names(values: Iterable[str], model: BaseModel, naming: Naming) -> dict[str, str]:
    """A name in FEEL for each output and working value."""
    # A key of the result would hide another value of that name from the entries after it.
    keys = {naming.output(name): name for name in (*model.output_types, INPUT_ERROR)}
    names: dict[str, str] = {}
    for name in values:
        keys_of_others = [key for key, owner in keys.items() if owner != name]
        names[name] = plain_name(name, taken={*names.values(), *keys_of_others})
    return names


def _input_check(feel: Feel) -> str:
    """The message for the first input that is absent or of the wrong type, or null."""
    if not feel.model.features:
        return "null"
    faults = ",\n  ".join(_fault(column, feel) for column in given_columns(feel.model))
    entries = {
        "given": f"get entries({APPLICATION}).key",
        "faults": f"[\n  {faults}\n][item != null]",
        "message": "if count(faults) > 0 then faults[1] else null",
    }
    return f"{context(entries)}.message"


def _fault(column: Column, feel: Feel) -> str:
    name = feel.naming.input(column.name)
    kind = value_type(column)
    given = feel.given(column)
    is_typed = f"({given} instance of {kind})"
    expected = f"a {kind}"
    if column.storage == "date":
        is_typed = f"({is_typed} and matches({given}, {literal(ISO_DATE)}))"
        expected = "a string such as 2011-12-31"
    if column.words:
        is_word = is_among([spelling for word in column.words for spelling in word.spellings], given)
        is_readable = f"({given} instance of string) and ({is_word} or matches({given}, {literal(_PLAIN_NUMBER)}))"
        is_typed = f"({is_typed} or ({is_readable}))"
        expected = "a number or a word that the contract lists"
    is_fine = f"{given} = null or {is_typed}"
    wrong_type = literal(f"Input '{name}' must be {expected}, or null for a blank.")
    absent = literal(f"Input '{name}' is absent. Give null for a blank.")
    # Both tests are for the good case, since a test that fails with null takes the `else`.
    is_given = f"list contains(given, {literal(name)})"
    return feel.choose([Case(is_given, feel.choose([Case(is_fine, "null")], wrong_type))], absent)


def _result(table_by_name: Mapping[str, RuleTable], formulas: Mapping[str, Formula], feel: Feel) -> str:
    entries = {}
    for decision, table in table_by_name.items():
        if len(table.output_types) > 1:
            # Camunda 7 hands on each column as a variable of its own, and the others hand on one context.
            for name in map(feel.earlier, table.output_types):
                entries[name] = f"if {decision} = null then {name} else {decision}.{name}"

    types = value_types(feel.model)
    for table in table_by_name.values():
        types |= table.output_types
    for name, formula in formulas.items():
        entries[feel.earlier(name)] = write_formula(formula, feel, types)

    error = feel.earlier(INPUT_ERROR)
    error_key = literal(feel.naming.output(INPUT_ERROR))
    outputs = {literal(feel.naming.output(name)): feel.earlier(name) for name in feel.model.output_types}
    last = plain_name("outputs", taken={*feel.names.values(), *table_by_name})
    entries[last] = context(outputs | {error_key: "null"})
    return f"if {error} != null then {{{error_key}: {error}}} else\n{context(entries)}.{last}"
