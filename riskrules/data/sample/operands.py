"""The table's columns that formulas read, described so that new rows can be read the same way."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from riskrules.config import Config
from riskrules.core.blocks import add
from riskrules.core.dates import read_day
from riskrules.data.derive import nodes
from riskrules.data.derive.nodes import Unsupported
from riskrules.data.sample.near_misses import compared_texts
from riskrules.data.sample.special import declared_codes
from riskrules.data.sample.table import Table
from riskrules.data.types.cells import as_text
from riskrules.data.types.dates import LOOKS_LIKE_DATE, without_time
from riskrules.model.derived import Derivations, Derived
from riskrules.model.expressions import Expression, ValueType
from riskrules.model.schema import BLANK, Category, Column
from riskrules.model.spec import Field
from riskrules.model.spellings import match_spellings, truth_of

_VALUE_TYPES: dict[str, ValueType] = {
    "float": "number",
    "integer": "number",
    "text": "text",
    "boolean": "boolean",
    "date": "date",
}


def column_node(field: Field, missing: Sequence[str]) -> Expression:
    if field.problem:
        raise Unsupported(f"reads a column that cannot be used. {field.problem}")
    if field.type not in _VALUE_TYPES:
        holds = "is empty" if field.type == "empty" else "holds neither numbers, text nor dates"
        raise Unsupported(f"reads column '{field.name}', which {holds}.")
    node = Expression("column", _VALUE_TYPES[field.type], value=field.name)
    placeholders = list(_placeholder_dates(missing)) if field.type == "date" else []
    return nodes.calculation("except", node, *placeholders) if placeholders else node


def _placeholder_dates(missing: Sequence[str]) -> Iterator[Expression]:
    """The dates in data.missing, such as 1900-01-01, which a database still holds."""
    words = without_time(pl.Series(missing, dtype=pl.String))
    for word, iso_day in zip(words, words.str.to_date("%Y-%m-%d", strict=False), strict=True):
        if iso_day and word[:4].isdigit():
            yield Expression("literal", "date", value=iso_day.isoformat())
        elif pl.Series([word]).str.contains(LOOKS_LIKE_DATE).item():
            with suppress(ValueError):
                yield Expression("literal", "date", value=read_day(word).isoformat())


def with_operands(derived: Sequence[Derived], table: Table, config: Config) -> Derivations:
    """The derived columns, and the table's columns that they read, in the order of first use."""
    names = dict.fromkeys(name for own in derived for name in own.expression.columns if name in table.fields)
    literals = compared_texts(derived)
    in_policy = {name for own in derived if own.is_policy_test for name in own.expression.columns}
    operands = []
    for name in names:
        column = _operand(table.fields[name], table, config)
        if column.storage == "text":
            spellings, blanks = _spellings(column, literals.get(name, []), table)
            # To DuckDB, and so to a policy rule, a word for a blank is a text like any. Other formulas must skip it.
            words = spellings & blanks if name in in_policy else set()
            derived = [own if own.is_policy_test else _skipping(words, name, own) for own in derived]
            blanks -= words
            categories = tuple(Category(spelling, (spelling,)) for spelling in sorted(spellings - blanks))
            column = replace(column, categories=categories, blanks=tuple(sorted(blanks)))
        operands.append(column)
    return Derivations(derived=tuple(derived), operands=tuple(operands))


def _skipping(words: Collection[str], name: str, derived: Derived) -> Derived:
    def changed(node: Expression) -> Expression:
        if node.operator == "column" and node.value == name:
            return nodes.calculation("except", node, *map(nodes.text, sorted(words)))
        return replace(node, operands=tuple(map(changed, node.operands)))

    return replace(derived, expression=changed(derived.expression)) if words else derived


def _operand(field: Field, table: Table, config: Config) -> Column:
    settings = config.features.columns.get(field.name)
    column_with = partial(Column, name=field.name, label=settings.label if settings else None)
    if field.type == "date":
        return column_with(kind="date", storage="date", date_format=field.date_format)
    if field.type == "text":
        return column_with(kind="category", storage="text", blanks=("", *config.data.missing))
    if field.type == "boolean":
        truths = (Category("false", ("false",)), Category("true", ("true",)))
        return column_with(kind="category", storage="boolean", categories=truths)
    return column_with(
        kind="number",
        storage="integer" if field.type == "integer" else "float",
        special=declared_codes(field.name, table, config),
        words=field.words,
        blanks=table.blank_codes[field.name],
        unit=field.unit,
        decimal=field.decimal,
    )


def _spellings(column: Column, literals: Sequence[str], table: Table) -> tuple[set[str], set[str]]:
    """The literals, with the table's spellings that `score` would take for one or for a blank; and all blank words.

    Listed on their own, these spellings are never respelt, so a row of this table gives the same in `score` and SQL.
    """
    known = dict.fromkeys(literals, 0) | dict.fromkeys(column.blanks, BLANK)
    has_truths = any(truth_of(literal) is not None for literal in literals)

    def alike(frame: pl.DataFrame) -> list[tuple[str, int | None]]:
        held = as_text(frame.to_series()).drop_nulls().unique().to_list()
        return [
            (spelling, meaning)
            for spelling, meaning in zip(held, match_spellings(held, known), strict=True)
            if meaning is not None or (has_truths and truth_of(spelling) is not None)
        ]

    held = dict(table.frames([column.name]).reduce(alike, add))
    return {*literals, *held}, {*column.blanks, *(spelling for spelling in held if held[spelling] == BLANK)}
