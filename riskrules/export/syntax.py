"""A model's logic, written once against a syntax that each target language fills in."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.decisions import REASONS
from riskrules.model.schema import Column
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel

Exportable = TreeModel | Scorecard
# Named values that may use the inputs, or else the values of earlier stages.
Stage = dict[str, str]


class Test(NamedTuple):
    """One comparison of a value that is not blank."""

    operator: str  # <=, >, in, not in
    values: Sequence[Any]


def alternatives(condition: Condition, column: Column) -> list[list[Test]]:
    """The condition's filled values: those that pass all tests of one alternative."""
    if not column.is_number:
        spellings = [s for i in condition.named(column) for s in column.categories[i].spellings]
        # Blank texts are filled cells to a database, so they are listed like a category.
        spellings += column.blanks if condition.missing != condition.rest else ()
        tests = [Test("not in" if condition.rest else "in", [column.typed(s) for s in spellings])] if spellings else []
        return [tests] if tests or condition.rest else []
    bounds = [Test(sign, [cut]) for sign, cut in ((">", condition.low), ("<=", condition.high)) if cut is not None]
    # A blank code is a filled cell to a database, so it is named wherever the range alone would misplace it.
    blank_codes = column.blank_codes
    removed = [code for code in condition.codes_removed(column) if code not in blank_codes]
    added = [code for code in condition.codes_added(column) if code not in blank_codes]
    if condition.missing:
        added += [code for code in blank_codes if not condition.spans(code)]
    else:
        removed += [code for code in blank_codes if condition.spans(code)]
    in_range = [[*bounds, *([Test("not in", removed)] if removed else [])]] if condition.rest else []
    return in_range + ([[Test("in", added)]] if added else [])


class Syntax:
    """Infix notation, as most targets have it."""

    AND, OR, TRUE, FALSE, EQUALS = "and", "or", "true", "false", "=="

    def __init__(self, model: BaseModel) -> None:
        self.model = model

    def field(self, column: Column) -> str:
        raise NotImplementedError

    def earlier(self, name: str) -> str:
        """A value of an earlier stage."""
        raise NotImplementedError

    def literal(self, value: Any) -> str:
        raise NotImplementedError

    def is_blank(self, column: Column, wanted: bool) -> str:
        raise NotImplementedError

    def among(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        raise NotImplementedError

    def can_hold(self, value: Any) -> bool:
        """Whether a cell can hold this value at all. Few targets have infinities."""
        return not (isinstance(value, float) and math.isinf(value))

    def is_listed(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        """`among`, for the values that can occur."""
        if possible := [value for value in values if self.can_hold(value)]:
            return self.among(column, possible, wanted)
        return self.FALSE if wanted else self.TRUE

    def choose(self, cases: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
        """The value of the first true case."""
        raise NotImplementedError

    def exp(self, argument: str) -> str:
        return f"exp({argument})"

    def real(self, expression: str) -> str:
        """The expression as a 64-bit float."""
        return expression

    def binary(self, left: str, operator: str, right: str) -> str:
        return f"{left} {self.EQUALS if operator == '=' else operator} {right}"

    def grouped(self, expression: str) -> str:
        return f"({expression})"

    def all_of(self, parts: Sequence[str]) -> str:
        return f" {self.AND} ".join(parts) or self.TRUE

    def any_of(self, parts: Sequence[str]) -> str:
        parts = [self.grouped(p) if f" {self.AND} " in p and len(parts) > 1 else p for p in parts]
        return self.grouped(f" {self.OR} ".join(parts)) if len(parts) > 1 else parts[0] if parts else self.FALSE

    def total(self, parts: Sequence[str]) -> str:
        return reduce(lambda left, right: self.binary(left, "+", right), parts)

    def lookup(self, key: str, values: Mapping[int, Any]) -> str:
        known = {k: value for k, value in values.items() if value is not None}
        return self.choose([(self.binary(key, "=", self.literal(k)), self.literal(v)) for k, v in known.items()])

    def compare(self, column: Column, operator: str, cut: float) -> str:
        return self.binary(self.value(column), operator, self.literal(cut))

    def value(self, column: Column) -> str:
        if not column.terms:
            return self.field(column)
        products = []
        for term in column.terms:
            value = self.real(self.field(self.model.column[term.column]))
            products.append(value if term.weight == 1 else self.binary(self.weight(term.weight), "*", value))
        return self.grouped(self.total(products))

    def weight(self, weight: float) -> str:
        return self.literal(weight)

    def blank_tests(self, column: Column, wanted: bool, condition: Condition | None = None) -> list[str]:
        """Tests of which one holds for a blank (`wanted`), or of which all hold for a filled value."""
        if not column.terms:
            return [self.is_blank(column, wanted)]
        tests = []
        for part in (self.model.column[term.column] for term in column.terms):
            tests += self.blank_tests(part, wanted, Condition(part.name, rest=not wanted, missing=wanted))
            codes = list(dict.fromkeys([*part.special, *part.blank_codes]))
            tests += [self.is_listed(part, codes, wanted)] if codes else []
        return tests

    def condition(self, condition: Condition) -> str:
        """True or false, never unknown: it always says where a blank goes."""
        column = self.model.column[condition.column]

        def test(item: Test) -> str:
            if item.operator.endswith("in"):
                return self.is_listed(column, item.values, item.operator == "in")
            return self.compare(column, item.operator, item.values[0])

        options = [[test(item) for item in option] for option in alternatives(condition, column)]
        if [] in options and condition.missing:
            return self.TRUE
        blank = self.blank_tests(column, condition.missing, condition)
        if condition.missing:
            return self.any_of([*blank, *map(self.all_of, options)])
        return self.all_of(
            [*blank, *(options[0] if len(options) == 1 else [self.any_of([*map(self.all_of, options)])])]
        )

    def rule(self, conditions: Sequence[Condition]) -> str:
        return self.all_of([self.condition(condition) for condition in conditions])


def output_types(model: Exportable) -> dict[str, type]:
    """The outputs in order, each with the type of its values."""
    if isinstance(model, TreeModel):
        return {name: str if name in REASONS else _common_type(values) for name, values in model.results.items()}
    decided = dict.fromkeys(("decision", *REASONS), str) if model.cutoffs else {}
    return {"score": int, "pd": float, **decided, **{item.output: int for item in model.characteristics}}


def _common_type(values: Sequence[Any]) -> type:
    return float if any(isinstance(value, float) for value in values) else type(values[0])


def stages(model: Exportable, syntax: Syntax) -> list[Stage]:
    """Only the first stage reads the inputs. Names that are no outputs are working values."""
    if isinstance(model, Scorecard):
        return _card_stages(model, syntax)
    cases = [(syntax.rule(rule.conditions), syntax.literal(rule.id)) for rule in model.rules]
    key, types = syntax.earlier("rule_id"), output_types(model)
    lookups = {name: syntax.lookup(key, dict(enumerate(values, 1))) for name, values in model.results.items()}
    return [
        {"rule_id": syntax.choose(cases)},
        {
            name: syntax.real(text) if types[name] is float else text
            for name, text in lookups.items()
            if name != "rule_id"
        },
    ]


def _card_stages(card: Scorecard, syntax: Syntax) -> list[Stage]:
    literal, binary, score = syntax.literal, syntax.binary, syntax.earlier("score")
    points = {
        item.output: syntax.choose([(syntax.condition(b.condition), literal(b.points)) for b in item.bins])
        for item in card.characteristics
    }
    totals = {"score": syntax.total([syntax.earlier(name) for name in points])}
    above = syntax.grouped(binary(syntax.real(score), "-", literal(card.scaling.offset)))
    odds = syntax.exp(binary(above, "/", literal(card.scaling.factor)))
    results = {"pd": binary(literal(1), "/", syntax.grouped(binary(literal(1), "+", odds)))}
    if not card.cutoffs:
        return [points, totals, results]
    groups = card.reason_groups
    for number, items in enumerate(groups.values(), 1):
        earned = [syntax.earlier(item.output) for item in items]
        all_earned = syntax.grouped(syntax.total(earned)) if len(earned) > 1 else earned[0]
        totals[f"shortfall_{number}"] = binary(literal(sum(item.best for item in items)), "-", all_earned)
    adverse = binary(score, "<", literal(card.cutoffs.refer_below))
    limits = card.cutoffs.limits
    results["decision"] = syntax.choose(
        [(binary(score, "<", literal(limit)), literal(word)) for word, limit in limits.items()], literal("approve")
    )
    shortfalls = [syntax.earlier(f"shortfall_{number}") for number in range(1, len(groups) + 1)]
    for i, own in enumerate(shortfalls):
        # A tie goes to the earlier column.
        ahead = [binary(other, ">=" if j < i else ">", own) for j, other in enumerate(shortfalls) if j != i]
        rank = syntax.total([literal(1), *(syntax.choose([(test, literal(1))], literal(0)) for test in ahead)])
        counts = syntax.all_of([adverse, binary(own, ">", literal(0))])
        results[f"rank_{i + 1}"] = syntax.choose([(counts, rank)], literal(0))
    reasons = {
        name: syntax.choose(
            [
                (binary(syntax.earlier(f"rank_{i}"), "=", literal(k)), literal(wording))
                for i, wording in enumerate(groups, 1)
            ]
        )
        for k, name in enumerate(REASONS, 1)
    }
    return [points, totals, results, reasons]
