"""SQL: the SELECT, the bare CASE, stand-alone conditions and a view."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from riskrules.core.rendering import render
from riskrules.core.text import plain_number
from riskrules.export.naming import Naming, check_no_clash, check_outputs
from riskrules.export.sql.dialects import Dialect
from riskrules.export.syntax import Exportable, Syntax, output_types, stages
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.store import model_hash
from riskrules.model.tree import TreeModel

# Marks our own line breaks, so that indenting never touches a quoted name. No valid text holds it.
_BREAK = "\ud800"
_TYPE_ORDER = (float, int, str, bool)
STORAGE_TYPES: dict[str, type] = {"float": float, "integer": int, "text": str, "boolean": bool}


def _indented(text: str, spaces: int = 2) -> str:
    return text.replace(_BREAK, _BREAK + " " * spaces)


class Sql(Syntax):
    AND, OR, TRUE, FALSE, EQUALS = "AND", "OR", "1 = 1", "1 = 0", "="
    model: Exportable

    def __init__(self, model: Exportable, dialect: Dialect, naming: Naming, alias: str = "t.") -> None:
        super().__init__(model)
        self.dialect, self.naming, self.alias = dialect, naming, alias
        check_no_clash(
            [naming.input(name) for name in dict.fromkeys([*naming.passed, *(c.name for c in model.inputs)])],
            "SQL cannot tell them apart. Rename one with export.columns (--column OLD=NEW).",
        )

    def _folded(self, name: str) -> str:
        is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and not self.naming.lowercase
        return name.upper() if self.dialect.upper_case_names and is_plain else name

    def input_name(self, name: str) -> str:
        given = self.naming.input(name)
        return self.dialect.quote(given if name in self.naming.production else self._folded(given))

    def output_name(self, name: str) -> str:
        return self.dialect.quote(self._folded(self.naming.output(name)))

    def table_name(self, table: str) -> str:
        parts = (table.lower() if self.naming.lowercase else table).split(".")
        return ".".join(self.dialect.quote(self._folded(part)) for part in parts)

    def field(self, column: Column) -> str:
        return self.alias + self.input_name(column.name)

    def earlier(self, name: str) -> str:
        return "r." + self.output_name(name)

    def literal(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return "NULL" if value is None else self.dialect.text(value)
        if isinstance(value, bool):
            return self.dialect.booleans[value]
        if math.isinf(value):
            return f"{'-' if value < 0 else ''}{self.dialect.infinity}"
        if isinstance(value, int) or (value.is_integer() and abs(value) < 2**63):
            return str(int(value))
        if len(re.sub(r"^[-0.]+|\.|e.*", "", repr(value))) > 15:
            return f"{value:.17e}"  # SQLite reads sixteen digits one step off
        return plain_number(value) if abs(value) < 2**63 else repr(value)

    def weight(self, weight: float) -> str:
        text = self.literal(weight)
        return text if "e" in text or math.isinf(weight) else text + "e0"

    def can_hold(self, value: Any) -> bool:
        if value == "":
            return not self.dialect.empty_is_null
        return super().can_hold(value) or self.dialect.infinity is not None

    def _bound(self, column: Column, value: Any) -> str:
        if isinstance(value, float) and self.dialect.narrows_literals:
            with np.errstate(over="ignore"):
                is_safe = float(np.float32(value)) == value or (column.storage == "integer" and value.is_integer())
            return self.literal(value) if is_safe else self.weight(value)
        return self.literal(value + self.dialect.text_suffix if isinstance(value, str) else value)

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return f"{self.value(column)} {operator} {self._bound(column, cut)}"

    def among(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        field = self.dialect.exact_text.format(self.field(column)) if column.storage == "text" else self.field(column)
        items = [self._bound(column, value) for value in values]
        size = self.dialect.max_list
        tests = [
            f"{field} {'=' if wanted else '<>'} {part[0]}"
            if len(part) == 1
            else f"{field} {'IN' if wanted else 'NOT IN'} ({', '.join(part)})"
            for part in (items[start : start + size] for start in range(0, len(items), size))
        ]
        return self.any_of(tests) if wanted else self.all_of(tests)

    def is_blank(self, column: Column, wanted: bool) -> str:
        return f"{self.field(column)} IS {'' if wanted else 'NOT '}NULL"

    def blank_tests(self, column: Column, wanted: bool, condition: Condition | None = None) -> list[str]:
        """A stored NaN is a blank too. It gets its own test only where it would otherwise go astray."""
        tests, order = super().blank_tests(column, wanted), self.dialect.nan_order
        if not self.dialect.nan or column.storage in ("text", "boolean") or condition is None:
            return tests
        passes = condition.rest and (not condition.is_bounded or (order == "largest" and condition.high is None))
        if passes != wanted or (order is None and condition.is_bounded):
            tests.append(self.dialect.nan[not wanted].format(self.value(column)))
        return tests

    def cast(self, expression: str, kind: type) -> str:
        return f"CAST({expression} AS {(self.dialect.casts or self.dialect.types)[_TYPE_ORDER.index(kind)]})"

    def real(self, expression: str) -> str:
        return self.cast(expression, float)

    def exp(self, argument: str) -> str:
        return f"EXP({argument})"

    def total(self, parts: Sequence[str]) -> str:
        return (f"{_BREAK}  + " if len(parts) > 3 else " + ").join(parts)

    def rule(self, conditions: Sequence[Condition]) -> str:
        return f"{_BREAK} AND ".join(map(self.condition, conditions)) or self.TRUE

    def choose(self, cases: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
        lines = [
            f"WHEN {test}{_BREAK + '  ' if _BREAK in test else ' '}THEN {_indented(value)}" for test, value in cases
        ]
        lines += [] if otherwise is None else [f"ELSE {otherwise}"]
        if len(cases) == 1 and _BREAK not in lines[0]:
            return f"CASE {' '.join(lines)} END"
        return _indented(_BREAK.join(["CASE", *lines])) + f"{_BREAK}END"

    def lookup(self, key: str, values: Mapping[int, Any]) -> str:
        cases = [f"WHEN {k} THEN {self.literal(value)}" for k, value in values.items() if value is not None]
        return _indented(_BREAK.join([f"CASE {key}", *cases])) + f"{_BREAK}END" if cases else self.cast("NULL", str)

    def query(self, table: str, extra: Mapping[str, str] | None = None) -> str:
        """The SELECT over `table`. `extra` passes further inputs through, under the names given as its keys."""
        outputs = list(output_types(self.model))
        check_outputs(
            [self.naming.input(name) for name in self.naming.passed], [self.naming.output(n) for n in outputs]
        )
        passed = {self.input_name(name): self.input_name(name) for name in self.naming.passed}
        passed |= {self.dialect.quote(alias): self.input_name(name) for alias, name in (extra or {}).items()}
        source, carried = f"{table} t", {name: f"t.{column}" for name, column in passed.items()}
        steps = stages(self.model, self)
        for stage in steps:
            columns = carried | {self.output_name(name): text for name, text in stage.items()}
            if stage is steps[-1]:
                columns = {name: columns[name] for name in (*passed, *map(self.output_name, outputs))}
            items = f",{_BREAK}".join(f"{text} AS {name}" for name, text in columns.items())
            query = f"SELECT{_indented(_BREAK + items)}{_BREAK}FROM {source}"
            source, carried = f"({_indented(_BREAK + query)}{_BREAK}) r", {name: f"r.{name}" for name in columns}
        return query

    def written(self, template: str, **values: Any) -> str:
        return finished(render(template, dialect=self.dialect, hash=model_hash(self.model), **values))


def finished(text: str) -> str:
    return text.replace(_BREAK, "\n")


def select(model: Exportable, dialect: Dialect, naming: Naming) -> str:
    sql = Sql(model, dialect, naming)
    return sql.written("select.sql.j2", view=None, query=sql.query(sql.table_name(naming.table)))


def view(model: Exportable, dialect: Dialect, naming: Naming) -> str:
    sql = Sql(model, dialect, naming)
    name = sql.table_name(f"{naming.table}_{'scored' if isinstance(model, TreeModel) else 'points'}")
    return sql.written("select.sql.j2", view=name, query=sql.query(sql.table_name(naming.table)))


def case(model: Exportable, dialect: Dialect, naming: Naming) -> str:
    """One expression: a tree's rule_id, or a card's score."""
    sql = Sql(model, dialect, naming, alias="")
    return sql.written("case.sql.j2", expression=f"{_BREAK}+ ".join(stages(model, sql)[0].values()))


def rule_conditions(model: Exportable, dialect: Dialect, naming: Naming) -> dict[str, str]:
    """Each rule or bin as one line that stands alone, by a title that holds none of the user's text."""
    sql = Sql(model, dialect, naming, alias="")
    if isinstance(model, TreeModel):
        return {
            f"Rule {rule.id} ({rule.key})": sql.all_of([*map(sql.condition, rule.conditions)]) for rule in model.rules
        }
    return {
        f"Input {number}, bin {row}: {b.points} points": sql.condition(b.condition)
        for number, item in enumerate(model.characteristics, 1)
        for row, b in enumerate(item.bins, 1)
    }


def conditions(model: Exportable, dialect: Dialect, naming: Naming) -> str:
    listed = rule_conditions(model, dialect, naming)
    return Sql(model, dialect, naming).written(
        "conditions.sql.j2", conditions=listed, is_tree=isinstance(model, TreeModel)
    )
