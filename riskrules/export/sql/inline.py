"""SQL that stands in the user's own query, and so has no steps before it: the bare CASE and the conditions."""

import re

from riskrules.export.expression_parts import worked_out
from riskrules.export.naming import Naming
from riskrules.export.sql.dialect import Dialect
from riskrules.export.sql.writer import BREAK, Sql
from riskrules.export.syntax import Case
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column

# Characters. Along a chain of derived columns, each of which reads the one before twice, a formula doubles each time.
_LONGEST_FORMULA = 20_000


class InlineSql(Sql):
    """Inputs have no table's name before them, and a derived column's formula stands wherever it is read."""

    def __init__(self, model: BaseModel, dialect: Dialect, naming: Naming) -> None:
        super().__init__(model, dialect, naming)
        self._written = {
            own.name: self.grouped(_one_line(self.number_in(own, self.input_name(own.name))))
            for own in model.inputs
            if own.words
        }
        # The derived columns that are too long to write out, so that the user's query must provide them.
        self.provided: list[str] = []
        derived = worked_out(model)
        for name, own in derived.items():
            formula = self.grouped(_one_line(self.expressions.value(own.expression)))
            read = [other for other in own.expression.columns if other in derived]
            if read and (len(formula) > _LONGEST_FORMULA or any(other in self.provided for other in read)):
                self.provided.append(name)
                formula = self.derived_names[name]
            self._written[name] = formula

    def field(self, column: Column) -> str:
        return self._written.get(column.name) or self.input_name(column.name)

    def file(self, template: str, **values: object) -> str:
        return super().file(template, needs_columns=bool(self.provided), **values)


class _Conditions(InlineSql):
    STANDS_ALONE = True

    def holds(self, test: Expression) -> str:
        return _one_line(self.choose([Case(super().holds(test), "1")], "0")) + " = 1"


def rule_conditions(model: BaseModel, dialect: Dialect, naming: Naming) -> dict[str, str]:
    """Each rule of each table as one line that stands alone, by a title that holds none of the user's text."""
    sql = _Conditions(model, dialect, naming)
    lines: dict[str, str] = {}
    for table in model.tables:
        for rule in table.rules:
            title = f"{rule.title} (condition {len(lines) + 1})" if rule.title in lines else rule.title
            lines[title] = sql.all_of([sql.condition(condition) for condition in rule.conditions])
    return lines


def condition_parts(model: BaseModel, dialect: Dialect, naming: Naming) -> list[list[str]]:
    """For each of those lines, the tests that it joins by AND."""
    sql = _Conditions(model, dialect, naming)
    return [list(map(sql.condition, rule.conditions)) for table in model.tables for rule in table.rules]


def incomplete_condition(model: BaseModel, dialect: Dialect, naming: Naming) -> str | None:
    """One line that holds for an application which must be referred. None where no input is required."""
    sql = _Conditions(model, dialect, naming)
    return " OR ".join(sql.condition(Condition(name, missing=True)) for name in model.required) or None


def _one_line(text: str) -> str:
    return re.sub(f"{BREAK} *", " ", text)
