"""Deciding each column's type from its evidence, and converting cells to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from riskrules.config.schema import Data
from riskrules.data.types.dates import choose_reading, read_dates
from riskrules.data.types.evidence import Evidence
from riskrules.data.types.numbers import marker_keys, read_numbers
from riskrules.errors import listing

Type = Literal["float", "integer", "text", "boolean", "date", "empty", "other"]
# What the config says that a column is. A label (an id, a customer) keeps its text.
DeclaredType = Literal["number", "category", "date", "label"]


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    unit: str = ""
    decimal: str | None = None
    date_format: str | None = None
    problem: str | None = None  # stops a run only if the column is used

    @property
    def is_number(self) -> bool:
        return self.type in ("float", "integer")


def typed_field(name: str, dtype: pl.DataType) -> Field:
    """For a column that its source has already typed."""
    if dtype.is_numeric():
        return Field(name, "integer" if dtype.is_integer() else "float")
    kinds: dict[object, Type] = {pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "date", pl.Null: "empty"}
    is_text = dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)
    return Field(name, "text" if is_text else kinds.get(dtype.base_type(), "other"))


def table_decimal(evidence: Iterable[Evidence], usual: str | None) -> str | None:
    """The decimal mark for a column that shows none itself: the one that the other number columns agree on."""
    counts = [item.counts for item in evidence if not item.counts["word"]]
    shown = {mark for mark, kind in ((".", "dot"), (",", "comma")) if any(count[kind] for count in counts)}
    return usual if not shown else shown.pop() if len(shown) == 1 else None


def decide(
    name: str, evidence: Evidence, wish: DeclaredType | None, data: Data, decimal: str | None, is_file: bool
) -> Field:
    counts, examples = evidence.counts, evidence.examples
    numbers, words = counts["number"], counts["word"]
    if wish == "date" or (wish is None and words and not numbers and counts["date"] >= 0.9 * words):
        unread = {
            word for word in examples.get("word", ()) if counts["date"] < words and not any(map(str.isdigit, word))
        }
        date_format, problem = choose_reading(name, evidence.dates | unread, data.date_format)
        if problem and wish is None and data.date_format:
            date_format, problem = choose_reading(name, evidence.dates | unread, None)
        return Field(name, "date", date_format=date_format, problem=problem)
    if not numbers and not words:
        return Field(name, "float" if wish == "number" else "text" if examples or wish else "empty")
    if is_file and not numbers and counts["boolean"] == words and wish != "number":
        return Field(name, "boolean")
    has_marks = bool(counts["dot"] or counts["comma"] or counts["either"])
    is_code = bool(counts["code"] or counts["long"]) and not has_marks and not evidence.units
    if wish != "number":
        kept_as_text = not is_file and (
            wish or (not has_marks and not counts["dressed"] and len(examples.get("number", ())) < 13)
        )
        if kept_as_text or is_code:
            return Field(name, "text")
        if wish and (words or evidence.units or (wish == "label" and (has_marks or counts["dressed"]))):
            return Field(name, "text")
        if words and not _mostly_numbers(evidence):
            return Field(name, "text")
    mark = data.decimal or ("." if counts["dot"] else "," if counts["comma"] else decimal)
    problem = _number_problem(name, evidence, mark)
    is_whole = not has_marks and not counts["dressed"] and not counts["long"]
    unit = min(evidence.units, default="")
    return Field(name, "text" if problem else "integer" if is_whole else "float", unit, mark, problem=problem)


def _mostly_numbers(evidence: Evidence) -> bool:
    numbers, words = evidence.counts["number"], evidence.counts["word"]
    number_kinds, word_kinds = (len(evidence.examples.get(kind, ())) for kind in ("number", "word"))
    return numbers >= 4 * words or (numbers >= words and word_kinds <= 5) or (number_kinds > 12 and word_kinds <= 3)


def _number_problem(name: str, evidence: Evidence, mark: str | None) -> str | None:
    counts, examples = evidence.counts, evidence.examples
    if counts["word"]:
        words = ", ".join(f"'{word}'" for word in examples["word"][:6])
        return (
            f"Column '{name}' holds numbers, but {counts['word']:,} of its cells are words: "
            f"{listing(examples['word'])}. "
            f"If they mean a blank, set data.missing: [{words}]. If the column is a category, set "
            f"features.columns: {{'{name}': {{type: category}}}}. Or add it to features.exclude."
        )
    contrary = {".": "comma", ",": "dot", None: "either"}[mark]
    if counts[contrary] and mark is None:
        return (
            f"In column '{name}', cells such as {listing(examples['either'], 3)} could hold a decimal mark or a "
            "thousands mark. Set data.decimal: '.' or data.decimal: ','."
        )
    if counts[contrary]:
        return (
            f"Column '{name}' is read with the decimal mark '{mark}', which does not fit "
            f"{listing(examples[contrary], 3)}. Write the column one way, or correct data.decimal."
        )
    if len(evidence.units) > 1:
        return f"Column '{name}' mixes the units {listing(sorted(evidence.units))}. Convert it to one, or exclude it."
    if "%" in evidence.units and counts["bare"]:
        return (
            f"Column '{name}' mixes percentages with plain numbers such as {listing(examples['bare'], 3)}, which could "
            "be percentages or fractions. Write the column one way, or add it to features.exclude."
        )
    return None


def convert(series: pl.Series, field: Field, missing: Sequence[str]) -> pl.Series:
    """Cells as the field's type. Text keeps its spelling, since the database holds it too."""
    if field.problem or field.type in ("text", "other", "empty"):
        return series
    if field.type == "date":
        return read_dates(as_text(series), field.date_format) if field.date_format else series.cast(pl.Date)
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        return without_codes(series, missing) if field.is_number else series
    series = series.cast(pl.String)
    if field.type == "boolean":
        truth = {"true": True, "false": False}
        return series.str.strip_chars().str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)
    values, _ = read_numbers(series, field.decimal or ".", marker_keys(missing))
    return without_codes(values.fill_nan(None).cast(pl.Int64) if field.type == "integer" else values, missing)


def as_text(series: pl.Series) -> pl.Series:
    return (series.fill_nan(None) if series.dtype.is_float() else series).cast(pl.String)


def without_codes(numbers: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Blank the numbers that data.missing lists."""
    codes = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_list() if missing else ()
    return numbers.set(numbers.cast(pl.Float64).is_in(codes).fill_null(False), None) if codes else numbers
