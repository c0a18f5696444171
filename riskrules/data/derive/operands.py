"""The table's columns that formulas read, described so that new rows can be read the same way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from riskrules.config import Config
from riskrules.core.blocks import add
from riskrules.core.dates import read_day
from riskrules.data.derive import nodes
from riskrules.data.derive.nodes import Unsupported
from riskrules.data.sample.table import Table
from riskrules.data.types.cells import as_text
from riskrules.data.types.dates import LOOKS_LIKE_DATE, without_time
from riskrules.model.derived import Derived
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


def operand_columns(derived: Sequence[Derived], table: Table, config: Config) -> tuple[Column, ...]:
    """In the order of first use."""
    names = dict.fromkeys(name for own in derived for name in own.expression.columns if name in table.fields)
    literals = compared_texts(derived)
    columns = []
    for name in names:
        column = _operand(table.fields[name], table, config)
        if column.storage == "text":
            column = _with_spellings(column, literals.get(name, []), table)
        columns.append(column)
    return tuple(columns)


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
        special=tuple(sorted(set(settings.special))) if settings else (),
        blanks=table.blank_codes[field.name],
        unit=field.unit,
        decimal=field.decimal,
    )


def compared_texts(derived: Sequence[Derived]) -> dict[str, list[str]]:
    """For each text column of the table, the literals that its cells are compared with."""
    expressions = {own.name: own.expression for own in derived}
    found: dict[str, list[str]] = {}
    for node in (node for own in derived for node in own.expression.walk()):
        if node.operator in ("=", "<>", "in") and node.operands[0].type == "text":
            subject, *literals = node.operands
            for name in _text_sources(subject, expressions):
                found.setdefault(name, []).extend(str(literal.value) for literal in literals)
    return {name: sorted(set(texts)) for name, texts in found.items()}


def _text_sources(node: Expression, derived: Mapping[str, Expression]) -> Iterator[str]:
    """The table's columns whose cells a text expression can pass on."""
    if node.operator == "column":
        name = str(node.value)
        yield from _text_sources(derived[name], derived) if name in derived else [name]
    for operand in node.operands:
        if operand.type == "text":
            yield from _text_sources(operand, derived)


def _with_spellings(column: Column, literals: Sequence[str], table: Table) -> Column:
    """Its categories are the literals, and those of the table's spellings that `score` would take for one.

    Listed on their own, these are never respelt, so a row of this table gives the same in `score` and in SQL.
    """
    literals = [literal for literal in literals if literal not in column.blanks]
    known = dict.fromkeys(column.blanks, BLANK) | dict.fromkeys(literals, 0)
    has_truths = any(truth_of(literal) is not None for literal in literals)

    def alike(frame: pl.DataFrame) -> dict[str, list[int]]:
        held = as_text(frame.to_series()).drop_nulls().unique().to_list()
        return {
            spelling: [meaning or 0]
            for spelling, meaning in zip(held, match_spellings(held, known), strict=True)
            if meaning is not None or (has_truths and truth_of(spelling) is not None)
        }

    held = table.frames([column.name]).reduce(alike, add)
    blanks = {*column.blanks, *(spelling for spelling, meanings in held.items() if BLANK in meanings)}
    spellings = sorted({*literals, *held} - blanks)
    categories = tuple(Category(spelling, (spelling,)) for spelling in spellings)
    return replace(column, categories=categories, blanks=tuple(sorted(blanks)))
