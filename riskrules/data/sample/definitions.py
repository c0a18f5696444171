"""The columns that a config defines by formulas: those of `derive`, the outcome, and a strategy's policy tests."""

import graphlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import polars as pl

from riskrules.config import Config
from riskrules.core.errors import SettingError
from riskrules.core.text import spelling_key
from riskrules.data.derive import nodes
from riskrules.data.derive.coercion import as_type
from riskrules.data.derive.duckdb_meaning import NumberKind, with_duckdb_meaning
from riskrules.data.derive.formula import Formula, derive_formulas, outcome_formulas, read_formula
from riskrules.data.derive.nodes import Unsupported
from riskrules.data.derive.parser import parse_expression
from riskrules.data.sample.operands import column_node, with_operands
from riskrules.data.sample.outcomes import BAD, BOTH, GOOD, NEITHER
from riskrules.data.sample.special import declared_codes, own_codes
from riskrules.data.sample.table import Table
from riskrules.data.sources.names import resolve
from riskrules.model.derived import Derivations, Derived
from riskrules.model.expressions import Expression

NOT_EXPORTABLE = (
    "A policy rule in a strategy must be exported exactly: rewrite it, move its calculation to derive, "
    "or take policy out of strategy."
)


def derivations_of(config: Config, table: Table) -> Derivations:
    """`config` spells each column as the table does."""
    definitions = _Definitions(config, table)
    formulas = derive_formulas(config)
    for name in _in_order(formulas, definitions.names):
        definitions.add_derived(name, formulas[name])
    if config.target.bad_when:
        definitions.add_outcome(outcome_formulas(config))
    if "policy" in config.strategy_steps:
        names = _test_names(definitions.names)
        for rule, key, name in zip(config.active_policy, config.policy_keys, names, strict=False):
            definitions.add_policy_test(name, read_formula(key, rule.when))
    return with_operands(list(definitions.derived.values()), table, config)


def _in_order(formulas: Mapping[str, Formula], names: Sequence[str]) -> list[str]:
    """Each derived column after those that it reads."""
    reads = {name: [resolve(own.key, written, names) for written in own.names] for name, own in formulas.items()}
    graph = {name: [other for other in others if other in formulas] for name, others in reads.items()}
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise SettingError(
            formulas[cycle[0]].key,
            f"derived columns form a cycle: {' reads '.join(map(repr, cycle))}. Define one from the table's columns.",
        ) from None


def _test_names(taken: Sequence[str]) -> Iterator[str]:
    keys = set(map(spelling_key, taken))
    for position in count(1):
        name = f"policy_rule_{position}"
        while name in keys:
            name += "_"
        yield name


@contextmanager
def _blaming(formula: Formula, mend: str = "") -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        raise formula.error(f"{error} {mend}".strip()) from None


class _Definitions:
    def __init__(self, config: Config, table: Table) -> None:
        self.config = config
        self.table = table
        self.names = [*table.fields, *config.derive]
        self.derived: dict[str, Derived] = {}

    def add_derived(self, name: str, formula: Formula) -> None:
        settings = self.config.features.columns.get(name)
        with _blaming(formula):
            expression = _with_codes_blank(self._parsed(formula), self._input_codes)
            if expression.type == "date":
                raise Unsupported("gives a date, which no rule can use. Count from it with date_diff.")
            if settings and settings.declared_type == "number":
                expression = as_type(expression, "number")
        self.derived[name] = Derived(name=name, expression=expression, text=formula.text)

    def add_outcome(self, formulas: Sequence[Formula]) -> None:
        """A column of words, which is then read like any outcome column."""
        tests = []
        for formula in formulas:
            with _blaming(formula):
                tests.append(_with_codes_blank(as_type(self._parsed(formula), "boolean"), self._outcome_codes))
        is_bad = tests[0]
        if len(tests) == 1:
            words = {BAD: is_bad, GOOD: nodes.negation(is_bad)}
            otherwise = nodes.blank("text")
        else:
            words = {BOTH: nodes.all_of(tests), BAD: is_bad, GOOD: tests[1]}
            otherwise = nodes.text(NEITHER)
        expression = nodes.case([(test, nodes.text(word)) for word, test in words.items()], otherwise)
        name = self.config.target.outcome
        self.derived[name] = Derived(name=name, expression=expression, text=formulas[0].text)

    def add_policy_test(self, name: str, formula: Formula) -> None:
        with _blaming(formula, NOT_EXPORTABLE):
            test = as_type(self._parsed(formula, is_policy=True), "boolean")
            expression = with_duckdb_meaning(test, {column: self._number_kind(column) for column in test.columns})
            expression = _with_codes_blank(expression, self._stand_ins, are_null=False)
        self.derived[name] = Derived(name=name, expression=expression, text=formula.text, is_policy_test=True)

    def _parsed(self, formula: Formula, *, is_policy: bool = False) -> Expression:
        names = {written: resolve(formula.key, written, self.names) for written in formula.names}
        columns = {written: self._column(name) for written, name in names.items()}
        words = {written: self.table.fields[name].words for written, name in names.items() if name in self.table.fields}
        expression = parse_expression(formula.syntax_with_stand_ins(words), columns, numbers_are_tests=is_policy)
        # A policy may end in a rule for everyone else.
        if not expression.columns and not is_policy:
            raise Unsupported("reads no column, so it is the same for every loan.")
        return expression

    def _column(self, name: str) -> Expression:
        if name in self.derived:
            return Expression("column", self.derived[name].expression.type, value=name)
        return column_node(self.table.fields[name], self.config.data.missing)

    def _number_kind(self, name: str) -> NumberKind:
        if name in self.derived:
            return "float"
        if self.table.fields[name].type == "integer":
            return "integer"
        return "decimal" if isinstance(self.table.raw.schema[name], pl.Decimal) else "float"

    def _input_codes(self, name: str) -> Sequence[float]:
        return declared_codes(name, self.table, self.config)

    def _outcome_codes(self, name: str) -> Sequence[float]:
        """The numbers of features.special are those of inputs. In days past due, 999 is no code."""
        return list(dict.fromkeys([*own_codes(name, self.table, self.config), *self._stand_ins(name)]))

    def _stand_ins(self, name: str) -> Sequence[float]:
        words = self.table.fields[name].words if name in self.table.fields else ()
        return [word.stand_in for word in words if word.stand_in]


def _with_codes_blank(
    node: Expression, codes_of: Callable[[str], Sequence[float]], *, are_null: bool = True
) -> Expression:
    """Each column's codes are blanks, except in a test that names one, as in x = -9; and to IS NULL if `are_null`."""

    def codes_in(part: Expression) -> Sequence[float]:
        return codes_of(str(part.value)) if part.operator == "column" and part.type == "number" else ()

    if node.operator == "literal":
        return Expression("literal", node.type, value=node.value)
    if codes := codes_in(node):
        return nodes.calculation("except", node, *map(nodes.number, codes))
    operands = [_with_codes_blank(operand, codes_of, are_null=are_null) for operand in node.operands]
    if node.operator in ("=", "<>", "in", "is_null"):
        subject, *options = node.operands
        names_a_code = any(option.value in codes_in(subject) for option in options)
        if names_a_code or (node.operator == "is_null" and codes_in(subject) and not are_null):
            operands[0] = subject
    return replace(node, operands=tuple(operands))
