"""The forms of SQL that score: the SELECT, a view, the bare CASE and stand-alone conditions."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from riskrules.core.errors import InputError
from riskrules.export.formulas import model_formulas, value_types, write_formula
from riskrules.export.naming import Naming
from riskrules.export.sql.dialect import Dialect
from riskrules.export.sql.inline import InlineSql, rule_conditions
from riskrules.export.sql.query import scoring_query
from riskrules.export.sql.writer import BREAK, Sql, indented
from riskrules.export.stages import table_output
from riskrules.export.syntax import Case
from riskrules.model.base import BaseModel
from riskrules.model.decisions import DECISIONS
from riskrules.model.formulas import Sum
from riskrules.model.rule_table import RuleTable
from riskrules.model.strategy_steps import BY_MODEL, FindDecidingRule, RuleGroup


def select(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    sql = Sql(model, dialect, naming)
    return sql.file("select.sql.j2", query=scoring_query(sql))


def view(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    sql = Sql(model, dialect, naming)
    if sql.view_name().lower() == sql.table_name().lower():
        raise InputError(f"The view cannot have the name of the table that it reads, {naming.table}. Change --view.")
    create = dialect.replace_view if naming.replaces_view else "CREATE VIEW {0}"
    return sql.file(
        "view.sql.j2",
        create=create.format(sql.view_name()),
        lacks_database=(naming.view or naming.table).count(".") >= dialect.max_view_parts,
        query=scoring_query(sql),
    )


def case_output(model: BaseModel) -> str:
    """The first output, which the bare CASE gives: a tree's rule_id, a card's score or a strategy's decision."""
    return next(iter(model.output_types))


def case(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    sql = _OneExpression(model, dialect, naming)
    output = case_output(model)
    by_rules = _deciding_step(model)
    return sql.file(
        "case.sql.j2",
        expression=sql.worst_decision(by_rules) if by_rules else sql.expression(output),
        is_strategy=by_rules is not None,
        has_required=bool(model.required),
    )


def _deciding_step(model: BaseModel) -> FindDecidingRule | None:
    return next((step for step in model.steps if isinstance(step, FindDecidingRule)), None)


class _OneExpression(InlineSql):
    """Writes out each earlier value in the place where it is used."""

    def __init__(self, model: BaseModel, dialect: Dialect, naming: Naming) -> None:
        super().__init__(model, dialect, naming)
        self._tables = {name: table for table in model.all_tables for name in table.output_types}
        self._formulas = model_formulas(model)
        self._types = value_types(model)

    def expression(self, name: str) -> str:
        if name in self._tables:
            return table_output(self._tables[name], name, self)
        formula = self._formulas[name]
        if isinstance(formula, Sum) and formula.parts:
            # Each part begins a line.
            return f"{BREAK}+ ".join(write_formula(Sum([part]), self, self._types) for part in formula.parts)
        return write_formula(formula, self, self._types)

    def worst_decision(self, step: FindDecidingRule) -> str:
        """By each part's rank among the decisions. The steps' formulas would repeat each rule dozens of times."""
        ranks = [self._rank_by_rule(group) for group in step.groups if group.decisions]
        of_model = f"{BY_MODEL}decision"
        if of_model in self._formulas:
            whens = " ".join(f"WHEN {self.literal(word)} THEN {rank}" for rank, word in enumerate(DECISIONS))
            ranks.append(f"CASE {self.earlier(of_model)} {whens} END")
        items = indented(BREAK + f",{BREAK}".join(map(self.dialect.list_item.format, ranks))) + BREAK
        worst = self.dialect.largest.format(items) if len(ranks) > 1 else next(iter(ranks), "0")
        lines = "".join(f"{BREAK}  WHEN {rank} THEN {self.literal(word)}" for rank, word in enumerate(DECISIONS))
        return f"CASE {worst}{lines}{BREAK}END"

    def _rank_by_rule(self, group: RuleGroup) -> str:
        cases = [
            Case(self.rule(rule.conditions), str(DECISIONS.index(decision)), note=rule.title)
            for rule, decision in zip(self._tables[group.output].rules, group.decisions, strict=False)
        ]
        return self.choose(cases, "0")

    def earlier(self, name: str) -> str:
        is_one_case = name in self._tables and self._tables[name].hit_policy != "sum"
        return self.expression(name) if is_one_case else self.grouped(self.expression(name))


@dataclass(frozen=True, kw_only=True)
class _ConditionGroup:
    note: str  # how the conditions work together
    lines: Mapping[str, str]  # by title


_POLICY_NOTES = {
    "unique": "Every row meets exactly one of these conditions, so their order does not matter.",
    "first": "A row may meet several of these conditions. Only the first that it meets counts, so keep their order.",
    "sum": "A row may meet none or several of these conditions. Each that it meets counts, in any order.",
}
_BINS_NOTE = "Every row meets exactly one condition of each input, so their order does not matter."


def conditions(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    groups = _condition_groups(model, rule_conditions(model, dialect, naming))
    return InlineSql(model, dialect, naming).file(
        "conditions.sql.j2",
        groups=groups,
        is_strategy=_deciding_step(model) is not None,
        has_required=bool(model.required),
    )


def _condition_groups(model: BaseModel, lines: Mapping[str, str]) -> list[_ConditionGroup]:
    binned = {_binned_column(table) for table in model.tables} - {None}
    if len(binned) == len(model.tables):
        return [_ConditionGroup(note=_BINS_NOTE, lines=lines)]

    groups = []
    remaining = iter(lines.items())
    for number, table in enumerate(model.tables, 1):
        heading = f"Table {number}. " if len(model.tables) > 1 else ""
        own_lines = dict(islice(remaining, len(table.rules)))
        groups.append(_ConditionGroup(note=heading + _POLICY_NOTES[table.hit_policy], lines=own_lines))
    return groups


def _binned_column(table: RuleTable) -> str | None:
    """The one column that the table divides into bins, if that is all it does."""
    columns = {condition.column for rule in table.rules for condition in rule.conditions}
    is_bins = table.hit_policy == "unique" and not table.id_output and len(columns) == 1
    return columns.pop() if is_bins else None
