"""The syntax of SQL: a model's names, literals and expressions in one dialect."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from riskrules.core.rendering import render
from riskrules.core.text import plain_number
from riskrules.core.types import Scalar
from riskrules.export.expression_parts import worked_out
from riskrules.export.naming import Naming, check_no_clash, free_names
from riskrules.export.plan import Plan, plan_of
from riskrules.export.sql.dialect import Dialect, NanTests
from riskrules.export.sql.expressions import SqlExpressions
from riskrules.export.syntax import Case, Syntax
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column
from riskrules.model.store import model_hash

# Marks our own line breaks, so that indenting never touches a quoted name. No valid text holds it.
BREAK = "\ud800"
_LIST_WIDTH = 100  # characters
_MAX_ARGUMENTS = 100  # of a function; SQLite and Trino refuse more than 127


def indented(text: str) -> str:
    """Moves every line but the first to the right."""
    return text.replace(BREAK, BREAK + "  ")


def comma_separated(items: Iterable[str]) -> str:
    """As many to a line as fit."""
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) <= _LIST_WIDTH:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
    return f",{BREAK}".join(lines)


def finished(text: str) -> str:
    """The text with real line breaks, after which it must not be indented."""
    return text.replace(BREAK, "\n")


class Sql(Syntax):
    """Inputs and derived columns are read from the table `t`."""

    AND = "AND"
    OR = "OR"
    TRUE = "1 = 1"
    FALSE = "1 = 0"
    EQUALS = "="
    # After WHEN, unknown counts as false. A condition that stands alone may be negated, so it must never be unknown.
    STANDS_ALONE = False

    def __init__(self, model: BaseModel, dialect: Dialect, naming: Naming) -> None:
        super().__init__(model)
        self.dialect = dialect
        self.naming = naming
        self._conditions: dict[Condition, str] = {}
        read = dict.fromkeys([*naming.passed, *(column.name for column in model.inputs)])
        check_no_clash(
            map(naming.input, read),
            mend="SQL cannot tell them apart. Rename one with export.columns (--column OLD=NEW).",
        )

    @cached_property
    def plan(self) -> Plan:
        return plan_of(self.model)

    def file(self, template: str, **values: object) -> str:
        """A template's text, which may name the dialect and the model's hash too."""
        return finished(render(template, dialect=self.dialect, hash=model_hash(self.model), **values))

    # Names, quoted.

    def input_name(self, name: str) -> str:
        return self._quoted(self.naming.input(name))

    def output_name(self, name: str) -> str:
        return self._working_names.get(name) or self._quoted(self.naming.output(name))

    @cached_property
    def _working_names(self) -> dict[str, str]:
        """A card's points are named after its columns, and inside a strategy no user should have to rename those."""
        working = [name for name in self.plan.types if name not in self.model.output_types]
        returned = [*map(self.naming.input, self.naming.passed), *map(self.naming.output, self.model.output_types)]
        return self._free_names({name: self.naming.output(name) for name in working}, taken=returned, stem="value")

    def _free_names(self, wishes: Mapping[str, str], *, taken: Iterable[str], stem: str) -> dict[str, str]:
        """Quoted. A wish that is taken, or that the engine refuses, gives way to a number."""
        free = free_names(wishes, taken=taken, stem=stem, is_allowed=self.dialect.allows)
        return {name: self._quoted(own) for name, own in free.items()}

    def table_name(self) -> str:
        """The table of applications, with its schema."""
        return ".".join(self._name_parts(self.naming.table))

    def view_name(self) -> str:
        name = self.naming.view or f"{self.naming.table}_{self.model.view_suffix}"
        return ".".join(self._name_parts(name)[-self.dialect.max_view_parts :])

    def _name_parts(self, name: str) -> list[str]:
        return [self._quoted(part) for part in (name.lower() if self.naming.lowercase else name).split(".")]

    def _quoted(self, name: str) -> str:
        """The name as the engine stores it, if it was created without quotes. A name in quotes is kept as it is."""
        if self.dialect.upper_case_names:
            if in_quotes := re.fullmatch(r'"(.+)"', name):
                name = in_quotes[1]
            elif re.fullmatch(r"[A-Za-z][A-Za-z0-9_$]*", name) and not self.naming.lowercase:
                name = name.upper()
        return self.dialect.quote(name)

    def field(self, column: Column) -> str:
        return f"t.{self.derived_names.get(column.name) or self.input_name(column.name)}"

    @cached_property
    def derived_names(self) -> dict[str, str]:
        wishes = {name: self.naming.input(name) for name in worked_out(self.model)}
        wishes |= {own.name: f"{self.naming.input(own.name)}_as_number" for own in self.model.inputs if own.words}
        beside = [*self.naming.passed, *(column.name for column in self.model.inputs)]
        return self._free_names(wishes, taken=map(self.naming.input, beside), stem="derived")

    def number_in(self, column: Column, field: str) -> str:
        """An input with code words as a number. The `field` may be text, or else numbers without any word."""
        dialect = self.dialect
        text = dialect.exact_text.format(self.cast(field, str))
        cases = [Case(f"{field} IS NULL", self.blank(float))]
        every_spelling = []
        for word in column.words:
            if spellings := [self.literal(own) for own in word.spellings if self.can_hold(own)]:
                value = self.float_literal(word.stand_in) if word.stand_in else self.blank(float)
                cases.append(Case(self.in_lists(text, spellings, wanted=True), value))
                every_spelling += spellings
        is_word = self.in_lists(text, every_spelling, wanted=True)
        return self.choose(cases, dialect.number_in_text.format(field, double=dialect.types.double, is_word=is_word))

    def earlier(self, name: str) -> str:
        return self.output_name(name)

    # Values.

    @cached_property
    def expressions(self) -> SqlExpressions:
        return SqlExpressions(self)

    def literal(self, value: Scalar) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return self.dialect.text(value)
        if isinstance(value, bool):
            return self.dialect.true if value else self.dialect.false
        if math.isnan(value) and self.dialect.nan:
            return self.dialect.nan.literal
        if math.isinf(value):
            return f"{'-' if value < 0 else ''}{self.dialect.infinity}"
        return _finite_number(value)

    def float_literal(self, number: float) -> str:
        text = self.literal(number)
        return text if "e" in text or not math.isfinite(number) else text + "e0"

    def blank(self, kind: type) -> str:
        return self.cast("NULL", kind)

    def can_hold(self, value: Scalar) -> bool:
        if value == "":
            return not self.dialect.empty_is_null
        return super().can_hold(value) or self.dialect.infinity is not None

    def cast(self, expression: str, kind: type) -> str:
        types = self.dialect.cast_types or self.dialect.types
        return f"CAST({expression} AS {types.of(kind)})"

    def as_float(self, expression: str, *, may_be_blank: bool = False) -> str:
        return self.cast(expression, float)

    def exp(self, argument: str) -> str:
        return f"EXP({argument})"

    def remainder(self, number: str, divisor: int) -> str:
        return self.dialect.remainder.format(number, divisor)

    def largest(self, numbers: Sequence[str]) -> str:
        if len(numbers) > _MAX_ARGUMENTS:
            first = self.largest(numbers[:_MAX_ARGUMENTS])
            return self.largest([first, *numbers[_MAX_ARGUMENTS:]])
        return self.dialect.largest.format(self._list(numbers)) if len(numbers) > 1 else numbers[0]

    def largest_below(self, numbers: Sequence[str], limit: str) -> str:
        compared = super().largest_below(numbers, limit)
        return self.dialect.largest_below.format(numbers=self._list(numbers), limit=limit, compared=compared)

    def _list(self, numbers: Sequence[str]) -> str:
        items = comma_separated(map(self.dialect.list_item.format, numbers))
        return indented(BREAK + items) + BREAK if BREAK in items else items

    def continued(self, first_line: str, second_line: str) -> str:
        return f"{first_line}{BREAK}  {second_line}"

    def total(self, parts: Sequence[str]) -> str:
        plus = f"{BREAK}  + " if len(parts) > 3 else " + "
        return plus.join(parts)

    def choose(self, cases: Sequence[Case], otherwise: str | None = None) -> str:
        lines = []
        for test, value, note in cases:
            if note:
                lines.append(f"-- {note}")
            gap = f"{BREAK}  " if BREAK in test else " "
            lines.append(f"WHEN {test}{gap}THEN {indented(value)}")
        if otherwise is not None:
            lines.append(f"ELSE {otherwise}")
        if len(cases) == 1 and not cases[0].note and BREAK not in lines[0]:
            return f"CASE {' '.join(lines)} END"
        return _case_block("CASE", lines)

    def lookup(self, key: str, values: Mapping[int, Scalar], kind: type) -> str:
        is_computed = not key.startswith(self.dialect.quotes[0])
        if is_computed and self.dialect.text_lookup:
            pairs = f",{BREAK}".join(f"{number}, {self.literal(value)}" for number, value in values.items())
            return self.dialect.text_lookup.format(pairs=indented(BREAK + pairs) + BREAK, key=key)
        lines = [f"WHEN {number} THEN {self.literal(value)}" for number, value in values.items() if value is not None]
        return _case_block(f"CASE {key}", lines) if lines else self.blank(kind)

    # Tests.

    def condition(self, condition: Condition) -> str:
        """Each is written once, since the rules of a tree share most of theirs."""
        written = self._conditions.get(condition)
        if written is None:
            written = super().condition(condition)
            self._conditions[condition] = written
        return written

    def rule(self, conditions: Sequence[Condition]) -> str:
        return f"{BREAK} AND ".join(map(self.condition, conditions)) or self.TRUE

    def holds(self, test: Expression) -> str:
        return self.expressions.holds(test)

    def same_text(self, left: str, right: str) -> str:
        exact = self.dialect.exact_text
        return f"{exact.format(left)} = {exact.format(right)}"

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return f"{self.field(column)} {operator} {self.literal_for(column, cut)}"

    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        field = self.field(column)
        if column.storage == "text":
            field = self.dialect.exact_text.format(field)
        return self.in_lists(field, [self.literal_for(column, value) for value in values], wanted=wanted)

    def is_one_of(self, expression: str, numbers: Sequence[int]) -> str:
        if len(numbers) > 2 and list(numbers) == list(range(numbers[0], numbers[-1] + 1)):
            return f"{expression} BETWEEN {numbers[0]} AND {numbers[-1]}"
        return self.in_lists(expression, list(map(str, numbers)), wanted=True)

    def in_lists(self, field: str, items: Sequence[str], *, wanted: bool) -> str:
        size = self.dialect.max_list
        tests = [_in_list(field, items[start : start + size], wanted=wanted) for start in range(0, len(items), size)]
        return self.any_of(tests) if wanted else self.all_of(tests)

    def literal_for(self, column: Column, value: Scalar) -> str:
        """A literal that the engine compares exactly with this column."""
        if isinstance(value, float) and self.dialect.narrows_literals:
            with np.errstate(over="ignore"):
                fits_float32 = float(np.float32(value)) == value
            is_integer = column.storage == "integer" and value.is_integer()
            if not (fits_float32 or is_integer):
                return self.float_literal(value)
        return self.literal(value)

    def is_blank(self, column: Column, *, wanted: bool) -> str:
        return f"{self.field(column)} {'IS NULL' if wanted else 'IS NOT NULL'}"

    def blank_tests(self, condition: Condition) -> list[str]:
        """A stored NaN is a blank too. It gets its own test only where it would otherwise go astray."""
        tests = super().blank_tests(condition)
        column = self.model.column[condition.column]
        nan = self.dialect.nan
        null_fails_anyway = [] not in self.options(condition)
        can_be_nan = self.expressions.can_be_nan.get(column.name, column.storage in ("float", "integer"))
        if nan and can_be_nan and _misplaces_nan(condition, nan):
            test = nan.is_nan if condition.missing else nan.is_not_nan
            tests.append(test.format(self.field(column)))
            null_fails_anyway |= not nan.passes_null
        if null_fails_anyway and not self.STANDS_ALONE:
            return [test for test in tests if not test.endswith(" IS NOT NULL")]
        return tests


def _finite_number(number: float) -> str:
    fits_integer = abs(number) < 2**63
    if isinstance(number, int) or (number.is_integer() and fits_integer):
        return str(int(number))
    significant_digits = re.sub(r"^[-0.]+|\.|e.*", "", repr(number))
    if len(significant_digits) > 15:
        return f"{number:.17e}"  # SQLite reads sixteen digits one step off
    return plain_number(number) if fits_integer else repr(number)


def _case_block(opening: str, lines: Sequence[str]) -> str:
    return indented(BREAK.join([opening, *lines])) + f"{BREAK}END"


def _in_list(field: str, items: Sequence[str], *, wanted: bool) -> str:
    if len(items) == 1:
        return f"{field} {'=' if wanted else '<>'} {items[0]}"
    return f"{field} {'IN' if wanted else 'NOT IN'} ({', '.join(items)})"


def _misplaces_nan(condition: Condition, nan: NanTests) -> bool:
    """Whether the condition's range alone may treat a NaN otherwise than a blank."""
    if condition.is_bounded and nan.order is None:
        return True
    passes_bounds = not condition.is_bounded or (nan.order == "largest" and condition.high is None)
    takes_nan = condition.rest and passes_bounds
    return takes_nan != condition.missing
