"""A whole model as stages of named expressions, for languages that work out one value after another."""

from collections.abc import Mapping, Sequence

from riskrules.core.types import Scalar
from riskrules.export.formulas import Types, names_used, write_formula
from riskrules.export.plan import Plan
from riskrules.export.syntax import Case, Syntax
from riskrules.model.formulas import Formula
from riskrules.model.rule_table import Rule, RuleTable

# Expressions by name. Those of the first stage read the inputs; the others read only values of earlier stages.
# Names that are no outputs are working values.
Stage = dict[str, str]


def stages(plan: Plan, syntax: Syntax) -> list[Stage]:
    from_inputs: Stage = {}
    looked_up: Stage = {}
    for table in plan.tables:
        if table.id_output:
            looked_up |= _lookups(table, table.id_output, syntax)
            from_inputs[table.id_output] = table_output(table, table.id_output, syntax)
        else:
            from_inputs |= {name: table_output(table, name, syntax) for name in table.output_types}
    return with_steps([from_inputs, looked_up], plan.formulas, syntax, types=plan.types)


def with_steps(
    table_stages: Sequence[Stage], formulas: Mapping[str, Formula], syntax: Syntax, *, types: Types
) -> list[Stage]:
    """The stages that give the tables' outputs, with each formula added to the first stage after all that it uses."""
    found = [dict(stage) for stage in table_stages]
    position_of = {name: position for position, stage in enumerate(found) for name in stage}
    for name, formula in formulas.items():
        position = 1 + max((position_of[used] for used in names_used(formula)), default=0)
        if position == len(found):
            found.append({})
        found[position][name] = write_formula(formula, syntax, types)
        position_of[name] = position
    return [stage for stage in found if stage]


def table_output(table: RuleTable, name: str, syntax: Syntax) -> str:
    """One output of a table, straight from the inputs."""
    kind = table.output_types[name]
    cases = [
        Case(
            _rule_test(rule, syntax), _cell(rule.values[name], kind, syntax), note=rule.title if table.id_output else ""
        )
        for rule in table.rules
    ]
    if table.hit_policy != "sum":
        return _typed(_first_true(cases, table, syntax), table, name, syntax)
    zero = syntax.literal(0)
    terms = [syntax.choose([case], zero) for case in cases] or [zero]
    # Term by term, or SQL would add in decimals.
    return syntax.total([_typed(term, table, name, syntax) for term in terms])


def _lookups(table: RuleTable, id_output: str, syntax: Syntax) -> Stage:
    """The table's other outputs, by the id, so that the conditions are written and tested only once."""
    key = syntax.earlier(id_output)
    lookups = {}
    for name, kind in table.output_types.items():
        if name != id_output:
            by_id = dict(enumerate(table.values_of(name), 1))
            lookups[name] = _typed(syntax.lookup(key, by_id, kind), table, name, syntax)
    return lookups


def _first_true(cases: Sequence[Case], table: RuleTable, syntax: Syntax) -> str:
    if table.hit_policy == "unique":
        return syntax.choose(cases)
    *tested, last = cases
    return syntax.choose(tested, last.value) if tested else last.value


def _rule_test(rule: Rule, syntax: Syntax) -> str:
    if len(rule.conditions) == 1:
        return syntax.condition(rule.conditions[0])
    return syntax.rule(rule.conditions)


def _cell(value: Scalar, kind: type, syntax: Syntax) -> str:
    return syntax.blank(kind) if value is None else syntax.literal(value)


def _typed(expression: str, table: RuleTable, name: str, syntax: Syntax) -> str:
    if table.output_types[name] is not float:
        return expression
    return syntax.as_float(expression, may_be_blank=None in table.values_of(name))
