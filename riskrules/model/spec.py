"""The input specification: how training read its table, so that every later command reads rows the same way.

An input's own part of it, which is its type, unit, spellings and blank codes, stands in `model.schema.Column`.
"""

import datetime
from dataclasses import dataclass
from typing import Literal

FieldType = Literal["float", "integer", "text", "boolean", "date", "empty", "other"]


@dataclass(frozen=True)
class CodeWord:
    """A text in a number column, such as NoHit. It is read as a number that stands in for it, or else as a blank."""

    spellings: tuple[str, ...]  # the first is its name
    stand_in: float | None = None


@dataclass(frozen=True)
class Field:
    """How one column's cells become values."""

    name: str
    type: FieldType
    unit: str = ""  # the % or currency that the cells carried
    decimal: str | None = None  # their decimal mark, where the file showed one
    date_format: str | None = None
    words: tuple[CodeWord, ...] = ()  # with any, a database holds these numbers as text
    problem: str | None = None  # why the cells cannot be read; it stops a run only if the column is used

    @property
    def is_number(self) -> bool:
        return self.type in ("float", "integer")


@dataclass(frozen=True)
class Target:
    """The outcome, with its values spelt out so that later files are read the same way."""

    column: str  # one of the table's or, with target.bad_when, a derived column of words
    kind: Literal["default", "class", "amount"] = "default"
    bad: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    indeterminate: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    storage: Literal["float", "integer", "text", "boolean"] = "text"
    window_months: int | None = None


@dataclass(frozen=True, kw_only=True)
class InputSpec:
    """Which rows count, and how their outcome, date and weight are read."""

    target: Target
    missing: tuple[str, ...] = ()  # words and codes that mean a blank in any column
    where: str | None = None  # the row filter
    as_of: datetime.date | None = None  # when the training outcomes were observed
    id: str | None = None
    date: str | None = None
    weight: str | None = None
    protected: tuple[str, ...] = ()  # the columns by whose groups decisions were compared
    fields: tuple[Field, ...] = ()  # of the date, the weight and the columns that `where` reads
