"""The keys that describe the loans: the table, its outcome, its inputs and its samples."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, WithJsonSchema, field_validator

from riskrules.config.fields import (
    Choice,
    Count,
    Day,
    Many,
    Number,
    Section,
    Share,
    Whole,
    Word,
    WordList,
    key_form,
    setting,
)

MOST_SPECIAL_CODES = 12

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# By `key_form`, which turns -1 into _1.
_DIRECTION_NAMES = {"1": "increasing", "+1": "increasing", "up": "increasing", "_1": "decreasing", "down": "decreasing"}


def _direction(given: object) -> str:
    return _DIRECTION_NAMES.get(key_form(given), key_form(given))


def _header_row(given: object) -> object:
    return 0 if key_form(given) in ("false", "no") else given


Direction = Annotated[Literal["increasing", "decreasing"], BeforeValidator(_direction)]
HeaderRow = Annotated[Whole | None, BeforeValidator(_header_row)]
TargetKind = Annotated[Literal["default", "class", "amount"], Choice]


class DataSettings(Section):
    path: Word | None = setting(None, "The loan table, relative to this file: text, Excel, Parquet, SAS and more.")
    url: Word | None = setting(None, "A database in place of path. ${NAME} is read from the environment.")
    query: Word | None = setting(None, "The SELECT to run at url. Order it, so that the split is reproducible.")
    id: Word | None = setting(None, "A column with one value per row; carried into scores and SQL.")
    customer: Word | None = setting(None, "A customer's rows stay on one side of the test split and of every fold.")
    date: Word | None = setting(None, "The application date.")
    exposure: Word | None = setting(None, "An amount, for amount-weighted rates.")
    weight: Word | None = setting(None, "A sampling weight. Rates are weighted; size limits count rows.")
    where: Word | None = setting(None, "One SQL condition: the rows to keep.")
    sheet: Word | None = setting(None, "The worksheet, or the file inside a zip. Found when left out.")
    header_row: HeaderRow = setting(
        None, "The row of column names, from 1. With 0 there is none, and columns are column_1, column_2..."
    )
    encoding: Word | None = setting(None, "Such as utf-8, utf-16, gbk or cp1252. Found when left out.")
    separator: Word | None = setting(None, "One character, or tab or space. Found when left out.")
    decimal: Literal[".", ","] | None = setting(None, "The decimal mark. Found when left out.")
    date_format: Word | None = setting(None, "Such as '%d/%m/%Y'. Needed when day and month cannot be told apart.")
    missing: WordList = setting((), "Further words and codes that mean a blank, in any column and in every export.")

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator.encode()) != 1:
            raise ValueError("expected one character, or the word tab or space")
        return separator


class TargetSettings(Section):
    column: Word | None = setting(None, "The outcome. Required, unless bad_when is given.")
    bad_when: Word | None = setting(None, "In place of column and bad: a condition that means a default, as MOB1 > 15.")
    good_when: Word | None = setting(None, "With bad_when: what means no default. The rest is then indeterminate.")
    kind: TargetKind = setting("default", "default (good or bad), class (several classes) or amount (regression).")
    bad: WordList = setting((), "The values that mean a default. May be left out for 0/1 and true/false.")
    good: WordList = setting((), "The values that mean no default. Required when the column has further values.")
    indeterminate: WordList = setting((), "Values that are scored and counted but never fitted, like a blank.")
    definition: Word | None = setting(None, "What counts as a default, in words, for the report.")
    window_months: Count | None = setting(None, "The outcome window. Cohorts too young for it are excluded whole.")
    as_of: Day | None = setting(None, "The day on which the outcomes were observed; goes with window_months.")

    @property
    def outcome(self) -> str:
        """The name of the outcome column: the table's own, or the one that is derived from bad_when."""
        return f"bad when {self.bad_when}" if self.bad_when else self.column or ""


class ReasonSettings(Section):
    text: Word | None = setting(None, "For a known category, or for numbers on the riskier side. One text means this.")
    high: Word | None = setting(None, "For a number or level that is too high.")
    low: Word | None = setting(None, "For a number or level that is too low.")
    missing: Word | None = setting(None, "For a blank.")


def _one_text(given: object) -> object:
    return given if given is None or isinstance(given, dict | list | ReasonSettings) else {"text": given}


Reasons = Annotated[
    ReasonSettings | None, BeforeValidator(_one_text, json_schema_input_type=ReasonSettings | str | None)
]


def _level_order(given: object) -> object:
    return "natural" if isinstance(given, str) and key_form(given) == "natural" else given


LevelOrder = Annotated[Literal["natural"] | WordList, BeforeValidator(_level_order)]


def _special_code(given: object) -> object:
    """A number, or else a word. What only looks like a number, as 1,000 does, is refused as neither."""
    text = given.strip() if isinstance(given, str) else ""
    is_word = text and not re.fullmatch(r"(?i)[-+]?([\d.,' ]*\d[\d.,' ]*(e[-+]?\d+)? ?%?|inf(inity)?)", text)
    if is_word:
        return text
    try:
        return _ONE_NUMBER.validate_python(given)
    except ValueError:
        raise ValueError("expected a number such as -9, or a word such as NoHit") from None


_ONE_NUMBER = TypeAdapter(Number)
SpecialCodes = Annotated[
    tuple[Annotated[float | str, BeforeValidator(_special_code)], ...],
    Many,
    WithJsonSchema(TypeAdapter(WordList).json_schema()),
]


class ColumnSettings(Section):
    label: Word | None = setting(None, "The column's name in rules and reports.")
    type: Annotated[Literal["number", "category"], Choice] | None = setting(None, "number or category.")
    special: SpecialCodes = setting(
        (), "Up to 12 codes, numbers or words, that are never ordered as numbers.", max_length=MOST_SPECIAL_CODES
    )
    order: LevelOrder = setting((), "For grades and bands: natural, where B2 comes before B10, or the levels in order.")
    monotone: Direction | None = setting(
        None, "increasing or decreasing: how the PD may move as the number or level rises."
    )
    required: bool | None = setting(None, "Refer where it is blank. null: if under 1% of the training rows are.")
    reason: Reasons = setting(None, "The decline reason in business wording: one text, or the keys below.")

    @property
    def declared_type(self) -> Literal["number", "category"] | None:
        """The type that these settings state or imply."""
        if self.type:
            return self.type
        if self.order:
            return "category"
        return "number" if self.special or self.monotone else None


class FeaturesSettings(Section):
    include: WordList | None = setting(None, "The inputs. null: every column without a role, less the screened ones.")
    exclude: WordList = setting((), "Columns to leave out.")
    protected: WordList = setting((), "Never inputs; used for the fairness tables.")
    allow_protected: WordList = setting((), "The only way to use a protected column; the report says so.")
    special: SpecialCodes = setting(
        (), "Special codes for every number column that holds them.", max_length=MOST_SPECIAL_CODES
    )
    columns: dict[Word, ColumnSettings] = setting({}, "Settings per column.")

    @property
    def required_columns(self) -> list[str]:
        return [name for name, settings in self.columns.items() if settings.required]


class SplitSettings(Section):
    test: Annotated[Share, Field(lt=1)] = setting(0.3, "The stratified test share. 0 leaves the rules not validated.")
    out_of_time_from: Day | None = setting(None, "Rows from this date on form the out-of-time sample.")
    column: Word | None = setting(None, "Or a column that holds train, test and oot.")
    seed: Whole = setting(42, "Seeds every random choice.")
