"""Where a user's condition does something else than it seems to: a text spelt otherwise in the data, or a blank."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import polars as pl

from riskrules.core.blocks import add
from riskrules.core.text import T, Words, listed, spelling_key, visible
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.data.sample.table import Table
from riskrules.data.types.cells import as_text
from riskrules.model.derived import Derived
from riskrules.model.expressions import Expression

_MOST_SPELLINGS = 1000  # of one column in one batch
_CLOSE = 0.85


@dataclass(frozen=True, kw_only=True)
class NearMiss:
    column: str
    written: str
    held: str

    @property
    def words(self) -> Words:
        return T(
            "'{written}' misses the '{held}' that {column} holds. Did you mean that?",
            written=visible(self.written),
            held=visible(self.held),
            column=visible(self.column),
        )


def near_misses(table: Table, conditions: Sequence[SqlCondition]) -> list[list[NearMiss]]:
    """For each condition, the texts that it compares a column with, and that the column spells a little otherwise."""
    return _near_misses(table, [own.texts for own in conditions])


def formula_misses(table: Table) -> list[NearMiss] | None:
    """The same for `derive` and the outcome's formulas together. None if they compare no text."""
    texts = compared_texts([own for own in table.derivations.derived if not own.is_policy_test])
    return _near_misses(table, [texts])[0] if texts else None


def _near_misses(table: Table, compared: Sequence[Mapping[str, Sequence[str]]]) -> list[list[NearMiss]]:
    names = list({name: None for own in compared for name in own if table.fields[name].type == "text"})

    def spellings_in(frame: pl.DataFrame) -> dict[str, list[str]]:
        return {
            name: as_text(frame[name]).drop_nulls().unique().sort().head(_MOST_SPELLINGS).to_list() for name in names
        }

    held = table.frames(names).reduce(spellings_in, add) if names else {}
    return [
        [miss for name, texts in own.items() for miss in _misses(name, texts, sorted(set(held.get(name, ()))))]
        for own in compared
    ]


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


def _misses(column: str, texts: Sequence[str], held: Sequence[str]) -> list[NearMiss]:
    unnamed = [spelling for spelling in held if spelling not in texts]
    misses = []
    for text in texts:
        near = [spelling for spelling in unnamed if _bare(spelling) == _bare(text)]
        if not near and text not in held:
            # Texts that differ in a digit, as two grades do, are no misspellings of each other.
            alike = [spelling for spelling in unnamed if re.findall(r"\d", spelling) == re.findall(r"\d", text)]
            near = get_close_matches(text, alike, n=1, cutoff=_CLOSE)
        misses += [NearMiss(column=column, written=text, held=spelling) for spelling in near[:1]]
    return misses


def _bare(text: str) -> str:
    return re.sub(r"[\s_]", "", spelling_key(text))


@dataclass(frozen=True)
class FilterNulls:
    """The rows that data.where drops because a blank leaves it neither true nor false."""

    rows: int = 0
    columns: tuple[str, ...] = ()  # that are blank in them

    @staticmethod
    def of(where: SqlCondition, result: pl.Series, frame: pl.DataFrame) -> "FilterNulls":
        """`result` is the filter's on `frame`."""
        if not result.has_nulls():
            return FilterNulls()
        dropped = where.inputs(frame).filter(result.is_null())
        columns = [name for written, name in where.columns.items() if dropped[written.lower()].has_nulls()]
        return FilterNulls(len(dropped), tuple(dict.fromkeys(columns)))

    def __add__(self, other: "FilterNulls") -> "FilterNulls":
        return FilterNulls(self.rows + other.rows, tuple(dict.fromkeys([*self.columns, *other.columns])))

    @property
    def words(self) -> Words | None:
        if not self.rows:
            return None
        return T(
            "data.where drops {rows:,} rows for which it is NULL, neither true nor false. Blank in them: {columns}.",
            rows=self.rows,
            columns=listed(map(visible, self.columns)),
        )
