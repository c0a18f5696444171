"""What a model knows of its input columns, and how a frame becomes the values that it routes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

import numpy as np
import polars as pl

from riskrules.core.text import plain_number, visible
from riskrules.core.types import Array
from riskrules.model.spec import CodeWord, Field, Target

# Per column: floats with NaN for a blank, or indices into Column.categories.
Values = Mapping[str, Array]

# The indices of a blank and of a category that the model does not know.
BLANK = -1
OTHER = -2

_FEW_CELLS = 10_000


Storage = Literal["float", "integer", "text", "boolean", "date"]


@dataclass(frozen=True)
class Category:
    label: str
    spellings: tuple[str, ...]


@dataclass(frozen=True)
class Term:
    weight: float
    column: str


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category", "date"]  # only a derived column reads a date
    storage: Storage
    label: str | None = None
    special: tuple[float, ...] = ()  # with the stand-ins of words
    words: tuple[CodeWord, ...] = ()  # with any, a database holds these numbers as text
    categories: tuple[Category, ...] = ()
    is_ordered: bool = False  # the categories are levels, such as grades, and stand in their order
    blanks: tuple[str, ...] = ()  # the spellings of values that count as a blank, such as '' or '-999'
    unseen_codes: tuple[float, ...] = ()  # special codes that training lacked; they are among the blanks too
    unit: str = ""  # the % or currency sign that the training file wrote
    decimal: str | None = None  # its decimal mark, where it showed one
    date_format: str | None = None  # how it wrote a date
    low: float | None = None  # the training range, rounded outward so that it is no applicant's value
    high: float | None = None
    never_blank: bool = False  # training is known to have had no blank
    is_count: bool = False  # training had only whole numbers from 0, besides its codes and blanks
    terms: tuple[Term, ...] = ()  # set for an oblique sum, which is blank where any term is blank or special

    @property
    def title(self) -> str:
        return visible(self.label or self.name)

    @property
    def is_number(self) -> bool:
        return self.kind == "number"

    @property
    def input_names(self) -> list[str]:
        """The inputs that make the column: the terms of a sum, or else itself."""
        return [term.column for term in self.terms] or [self.name]

    @cached_property
    def index_of(self) -> dict[str, int]:
        """What each known spelling means: a position in `categories`, or BLANK."""
        listed = {spelling: i for i, category in enumerate(self.categories) for spelling in category.spellings}
        return dict.fromkeys(self.blanks, BLANK) | listed

    @property
    def field(self) -> Field:
        return Field(
            self.name,
            self.storage,
            unit=self.unit,
            decimal=self.decimal,
            date_format=self.date_format,
            words=self.words,
        )

    @cached_property
    def blank_codes(self) -> list[float]:
        """The numbers that count as a blank. Whole ones are ints, which stay exact however long they are."""
        return [_number(code) for code in self.blanks] if self.is_number else []

    @cached_property
    def word_of(self) -> dict[float, str]:
        """The name of each code word, by its stand-in."""
        return {word.stand_in: word.spellings[0] for word in self.words if word.stand_in}

    def code_name(self, code: float) -> str:
        """A special code as the table writes it."""
        return visible(self.word_of[code]) if code in self.word_of else plain_number(code)

    def as_numbers(self, cells: pl.Series) -> pl.Series:
        """For a column with words: its texts as the exports read them, with a stand-in for each word."""
        if not self.words or cells.dtype != pl.String:
            return cells
        meanings = {spelling: word.stand_in for word in self.words for spelling in word.spellings}
        stand_ins = cells.replace_strict(meanings, default=None, return_dtype=pl.Float64)
        return stand_ins.fill_null(cells.str.strip_chars().cast(pl.Float64, strict=False))

    def as_stored(self, cells: pl.Series) -> pl.Series:
        """The way back: for a column with words, the texts that a database holds."""
        if not self.words or cells.dtype == pl.String:
            return cells
        words = cells.cast(pl.Float64).replace_strict(self.word_of, default=None, return_dtype=pl.String)
        return words.fill_null(cells.cast(pl.String))

    def typed(self, spelling: str) -> str | int | float | bool:
        """A category's spelling as the value that a database holds."""
        if self.storage == "text":
            return spelling
        if self.storage == "boolean":
            return spelling == "true"
        return _number(spelling)

    def encode(self, series: pl.Series) -> Array:
        """The values that the model routes, from those that a database would hold."""
        if self.is_number:
            return number_values(without_codes(self.as_numbers(series), self.blanks))
        if series.dtype == pl.Boolean:
            # Each rule of a policy is such a column.
            indices = [self.index_of.get("true", OTHER), self.index_of.get("false", OTHER), BLANK]
            true, false, blank = (pl.Series([index], dtype=pl.Int32) for index in indices)
            return true.zip_with(series, false.zip_with(~series, blank)).to_numpy(writable=True)
        spellings, positions = factorize(series)
        indices = [self.index_of.get(spelling, OTHER) for spelling in spellings]
        return np.array([*indices, BLANK], np.int32).take(positions)


def titles_of(columns: Iterable[Column]) -> dict[str, str]:
    return {column.name: column.title for column in columns}


def class_values(target: Target) -> list[str | int | float | bool]:
    """The classes, as the values that a database holds."""
    outcome = Column(name=target.column, kind="category", storage=target.storage)
    return [outcome.typed(name) for name in target.classes]


def _number(spelling: str) -> int | float:
    return int(spelling) if spelling.lstrip("-").isdigit() else float(spelling)


def spell(value: object) -> str:
    """A cell as a category's spelling. Code 1 is '1', whether it is stored as an integer or a float."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return plain_number(value) if isinstance(value, float) else str(value)


def factorize(series: pl.Series) -> tuple[list[str], Array]:
    """The distinct spellings, and each row's position among them; a blank's is one past the last."""
    if isinstance(series.dtype, pl.Decimal) and not series.dtype.scale:
        series = series.cast(pl.String)  # a float would round a long code
    elif series.dtype.is_decimal() or series.dtype.is_float():
        series = pl.Series(number_values(series), nan_to_null=True)
    if series.dtype.is_integer() and len(series) > _FEW_CELLS and (flag := _as_flag(series)):
        return flag
    if len(series) <= _FEW_CELLS and (series.dtype == pl.String or series.dtype.is_integer()):
        # Arrow is faster, but on so few cells it would not repay the time that it takes to load.
        texts = series.cast(pl.String)
        series = texts.cast(pl.Enum(texts.drop_nulls().unique(maintain_order=True)))
    if isinstance(series.dtype, pl.Enum):
        spellings = series.dtype.categories.to_list()
        positions = series.to_physical()
    else:
        if series.dtype in (pl.Categorical, pl.Null, pl.Int128):
            series = series.cast(pl.String)
        encoded = series.to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode()
        spellings = [spell(value) for value in encoded.dictionary.to_pylist()]
        positions = pl.Series(encoded.indices)
    positions = positions.cast(pl.UInt32)
    return spellings, (positions.fill_null(len(spellings)) if positions.has_nulls() else positions).to_numpy()


def _as_flag(numbers: pl.Series) -> tuple[list[str], Array] | None:
    """Most outcomes are 0 and 1, which need no hashing. They are spelt in the order in which they first occur."""
    if numbers.has_nulls() or numbers.min() != 0 or numbers.max() != 1:
        return None
    positions = numbers.cast(pl.Int64).to_numpy()
    return (["1", "0"], 1 - positions) if positions[0] else (["0", "1"], positions)


def largest_size(numbers: pl.Series) -> float:
    """The largest absolute value, or 0 if all are blank."""
    ends = cast(list[float], [numbers.min() or 0, numbers.max() or 0])
    return max(map(abs, ends))


def number_values(series: pl.Series) -> Array:
    if series.dtype.is_decimal():
        series = series.cast(pl.String)  # the direct cast is not correctly rounded
    floats = series.cast(pl.Float64)
    # Filling the blanks in polars is several times faster than leaving them to the conversion.
    values = (floats.fill_null(np.nan) if floats.has_nulls() else floats).to_numpy()
    if series.dtype in (pl.Int64, pl.UInt64) and largest_size(series) > 2**53:
        # Rounding up keeps `value <= cut` true for exactly the integers for which it is true.
        rounded_down = (floats.cast(pl.Int128) < series.cast(pl.Int128)).fill_null(False).to_numpy()
        values = np.where(rounded_down, np.nextafter(values, np.inf), values)
    return values


def without_codes(numbers: pl.Series, codes: Sequence[str]) -> pl.Series:
    """The numbers, with a blank in place of each of these codes."""
    if not codes:
        return numbers
    if numbers.dtype.is_integer():
        whole_codes = pl.Series(codes).cast(numbers.dtype, strict=False).drop_nulls()
        is_code = numbers.is_in(whole_codes.implode()).fill_null(False)
    else:
        is_code = pl.Series(np.isin(number_values(numbers), [float(code) for code in codes]))
    return numbers.set(is_code, None)


def weighted_sum(column: Column, values: Values, columns: Mapping[str, Column]) -> Array:
    """An oblique sum, added left to right as every export adds it."""
    total: Array | float = 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        for term in column.terms:
            numbers = values[term.column]
            is_special = np.isin(numbers, columns[term.column].special)
            total = total + term.weight * np.where(is_special, np.nan, numbers)
    return np.asarray(total)


def with_sums(values: Values, columns: Mapping[str, Column]) -> dict[str, Array]:
    """The values of the inputs, and of the oblique sums among these columns."""
    sums = {column.name: weighted_sum(column, values, columns) for column in columns.values() if column.terms}
    return {**values, **sums}


def encode(columns: Iterable[Column], frame: pl.DataFrame) -> dict[str, Array]:
    by_name = {column.name: column for column in columns}
    inputs = {name: column.encode(frame[name]) for name, column in by_name.items() if not column.terms}
    return with_sums(inputs, by_name)
