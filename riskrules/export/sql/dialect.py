"""The ways in which SQL engines differ. The defaults are the standard's, or the commonest."""

import re
from dataclasses import dataclass
from typing import Literal

from riskrules.core.errors import InputError
from riskrules.export.sql.strings import NOT_ASCII, StringWriter, concatenated


@dataclass(frozen=True, kw_only=True)
class TypeNames:
    double: str = "DOUBLE"
    integer: str = "BIGINT"
    text: str = "VARCHAR"
    boolean: str = "BOOLEAN"

    def of(self, kind: type) -> str:
        return {float: self.double, int: self.integer, str: self.text, bool: self.boolean}[kind]


@dataclass(frozen=True, kw_only=True)
class NanTests:
    literal: str
    is_nan: str
    is_not_nan: str
    # How NaN compares with a number; None where no engine has confirmed it.
    order: Literal["largest", "unordered"] | None = None
    passes_null: bool = False  # whether `is_not_nan` may be true of NULL


@dataclass(frozen=True, kw_only=True)
class DateFunctions:
    type: str = "DATE"
    of: str = "CAST({} AS DATE)"  # the day of a date or a timestamp
    of_text: str = "CAST({} AS DATE)"  # such as '2011-12-31'
    literal: str = "DATE {}"  # from the same
    blank: str = "CAST(NULL AS DATE)"
    # A function that counts the boundaries of any {unit} from {start} to {end}. Without one, the rest serve.
    boundaries: str | None = None
    days: str = "{end} - {start}"
    year: str = "EXTRACT(YEAR FROM {})"
    quarter: str = "EXTRACT(QUARTER FROM {})"
    month: str = "EXTRACT(MONTH FROM {})"


_COMMON_TYPES = TypeNames()
_STANDARD_DATES = DateFunctions()
_STANDARD_STRING = concatenated(character="chr({})")
_STANDARD_ASCII_STRING = concatenated(when=NOT_ASCII, character="chr({})")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """In a text with braces, they stand for an expression. Fields named `refused_...` are regular expressions."""

    name: str
    title: str
    executed: bool = True  # whether the project's tests run it on a real engine

    # Types
    types: TypeNames = _COMMON_TYPES
    cast_types: TypeNames | None = None  # where CAST names them otherwise
    true: str = "TRUE"
    false: str = "FALSE"
    dates: DateFunctions = _STANDARD_DATES
    # Names
    quotes: str = '""'  # the opening and the closing one
    backslash_in_names: bool = False
    upper_case_names: bool = False
    max_name_bytes: int = 10_000
    refused_in_names: str = "\0"

    # Text
    string: StringWriter = _STANDARD_STRING
    ascii_string: StringWriter = _STANDARD_ASCII_STRING  # by character codes, which no wrong encoding can change
    refused_in_text: str | None = None
    exact_text: str = "{}"  # makes a comparison heed case and trailing spaces
    ignores_trailing_spaces: bool = False  # even so
    empty_is_null: bool = False

    # Numbers
    nan: NanTests | None = None  # where a column can hold one
    infinity: str | None = None  # its literal, where a column can hold one
    narrows_literals: bool = False  # compares a plain literal with a REAL in float32
    number_in_text: str = "CAST({0} AS {double})"  # it must stop the query at a text that is no number
    round_whole: str = "ROUND({})"
    remainder: str = "MOD({}, {})"
    largest: str = "GREATEST({})"
    smallest: str = "LEAST({})"
    largest_passes_null: bool = False  # whether both give NULL if any argument is NULL
    list_item: str = "{}"  # one number in `largest` or `largest_below`
    # The largest of the {numbers} that are under the {limit}. {compared} says so by a test of each. An engine that
    # moves a filter on reason_4 through the steps would multiply those tests at each, so most name the limit once.
    largest_below: str = "{compared}"
    # The text for a computed {key}, among {pairs}, where CASE would work the key out again for each.
    text_lookup: str | None = None

    # Steps
    # An engine may write a step's formulas out again wherever they are used. These clauses stop that.
    fence: str = ""  # ends the step, and may name its first column
    fence_value: str = "{}"  # stands around its last value
    fence_hint: str = ""  # follows its SELECT
    nests_with: bool = True  # whether a query that begins with WITH can stand inside another

    # Views
    replace_view: str = "CREATE OR REPLACE VIEW {0}"
    max_view_parts: int = 3  # of its name
    # Lists and rows
    max_list: int = 10**9  # items after IN
    row_syntax: Literal["values", "function", "union", "duckdb_lists", "trino_lists"] = (
        "union"  # how rows are written out
    )
    names_every_row: bool = False  # in a union, and not only the first
    no_table: str = ""  # ends a SELECT that reads no table

    def allows(self, name: str) -> bool:
        return 0 < len(name.encode()) <= self.max_name_bytes and not re.search(self.refused_in_names, name)

    def quote(self, name: str) -> str:
        if not self.allows(name):
            raise InputError(
                f"{self.title} cannot have a column or table named {name!r}. Give it another name with "
                "export.columns (--column OLD=NEW)."
            )
        opening = self.quotes[0]
        closing = self.quotes[1]
        if self.backslash_in_names:
            escaped = name.replace("\\", "\\\\").replace(closing, "\\" + closing)
        else:
            escaped = name.replace(closing, closing * 2)
        return opening + escaped + closing

    def text(self, text: str) -> str:
        if self.refused_in_text and re.search(self.refused_in_text, text):
            raise InputError(
                f"{self.title} cannot hold the text {text!r}. Clean that value in the data, and run again."
            )
        return self.string(text)
