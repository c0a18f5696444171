"""What an export works out, in languages that give each value a name: nothing idle, and each condition once."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import cast

from riskrules.export.formulas import model_formulas, names_used, value_types
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.formulas import Binary, Constant, Formula, Name, Sum
from riskrules.model.rule_table import Rule, RuleTable


@dataclass(frozen=True, kw_only=True)
class Plan:
    tables: list[RuleTable]
    formulas: dict[str, Formula]  # each after the names that it uses
    types: dict[str, type]  # of every value
    notes: dict[str, str]  # on some of them, without the user's text

    def uses(self, name: str) -> set[str]:
        """The values from which this one is worked out."""
        if name in self.formulas:
            return names_used(self.formulas[name])
        ids = (table.id_output for table in self.tables if name in table.output_types)
        return {own for own in ids if own and own != name}


def plan_of(model: BaseModel) -> Plan:
    formulas = model_formulas(model)
    needed = {*model.output_types, *(name for formula in formulas.values() for name in names_used(formula))}
    tables = [_only(table, needed) for table in model.all_tables if not needed.isdisjoint(table.output_types)]
    types = value_types(model)
    notes = {name: note for step in model.steps for name, note in step.notes().items()}

    # Flags give their points, their count and their reasons by the same conditions.
    counted = [table for table in tables if table.hit_policy == "sum" and set(table.output_types.values()) == {int}]
    uses = Counter(rule.conditions for table in counted for _ in table.output_types for rule in table.rules)
    if max(uses.values(), default=1) == 1:
        return Plan(tables=tables, formulas=formulas, types=_among(types, tables, formulas), notes=notes)

    hit_of: dict[tuple[Condition, ...], str] = {}
    sums: dict[str, Formula] = {}
    for table in counted:
        hit_tables = []
        for rule in table.rules:
            if rule.conditions not in hit_of:
                name = _free(f"hit_{len(hit_of) + 1}", types)
                hit_of[rule.conditions] = name
                types[name] = int
                notes[name] = rule.title
                hit_tables.append(_hit_table(name, rule, table))
        position = tables.index(table)
        tables[position : position + 1] = hit_tables
        for output in table.output_types:
            sums[output] = Sum(
                [_times(cast(int, rule.values[output]), hit_of[rule.conditions]) for rule in table.rules]
            )
    formulas = sums | formulas
    return Plan(tables=tables, formulas=formulas, types=_among(types, tables, formulas), notes=notes)


def _only(table: RuleTable, needed: set[str]) -> RuleTable:
    kept = {name: kind for name, kind in table.output_types.items() if name in needed or name == table.id_output}
    return table if len(kept) == len(table.output_types) else replace(table, output_types=kept)


def _among(types: dict[str, type], tables: list[RuleTable], formulas: dict[str, Formula]) -> dict[str, type]:
    given = {*formulas, *(name for table in tables for name in table.output_types)}
    return {name: kind for name, kind in types.items() if name in given}


def _free(name: str, types: dict[str, type]) -> str:
    return _free(f"{name}_", types) if name in types else name


def _hit_table(name: str, rule: Rule, table: RuleTable) -> RuleTable:
    """It gives 1 where the rule holds, and else 0."""
    rules = (replace(rule, values={name: 1}), Rule(title="Otherwise", conditions=(), values={name: 0}))
    return RuleTable(name=name, hit_policy="first", columns=table.columns, output_types={name: int}, rules=rules)


def _times(factor: int, hit: str) -> Formula:
    return Name(hit) if factor == 1 else Binary(Constant(factor), "*", Name(hit))
