"""Deciding each column's type from its evidence."""

from collections.abc import Callable, Iterable
from typing import Literal

import polars as pl

from riskrules.config.schema import DataSettings
from riskrules.core.errors import listing
from riskrules.data.types.dates import date_field
from riskrules.data.types.evidence import EXAMPLES, Evidence
from riskrules.data.types.numbers import read_numbers
from riskrules.data.types.units import are_one_unit
from riskrules.model.spec import Field, FieldType
from riskrules.model.spellings import code_key

# What the config says that a column is. A label (an id, a customer) is a number only if that loses nothing,
# and text is never one. data.date_format binds the application date, and is only tried first for any other date.
DeclaredType = Literal["number", "category", "date", "other date", "label", "text"]
DATE_TYPES = ("date", "other date")

# From this share on, leading zeros or very long numbers mark a column of codes; under it they are slips.
_CODE_SHARE = 0.05


def typed_field(name: str, dtype: pl.DataType) -> Field:
    """For a column that its source has already typed."""
    if dtype.is_numeric():
        is_whole = dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale)
        return Field(name, "integer" if is_whole else "float")
    if dtype.base_type() in (pl.String, pl.Categorical, pl.Enum, pl.Binary):
        return Field(name, "text")
    types: dict[object, FieldType] = {pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "date", pl.Null: "empty"}
    return Field(name, types.get(dtype.base_type(), "other"))


def table_decimal(evidence: Iterable[Evidence], usual: str | None) -> str | None:
    """The decimal mark for a column that shows none itself: the one that the other number columns agree on."""
    shown = {mark for column in evidence if not column.counts["word"] for mark in column.marks}
    if not shown:
        return usual
    return shown.pop() if len(shown) == 1 else None


def decide(
    name: str,
    evidence: Evidence,
    *,
    declared: DeclaredType | None,
    data: DataSettings,
    decimal: str | None,
    is_file: bool,
) -> Field:
    """`decimal` is the table's mark. `is_file` says that the cells are text only because the format has no types."""
    counts = evidence.counts
    if declared in DATE_TYPES or (declared is None and _mostly_dates(evidence)):
        words = evidence.examples.get("word", ()) if counts["date"] < counts["word"] else ()
        no_dates = {word for word in words if not any(map(str.isdigit, word))}
        return date_field(name, evidence.dates | no_dates, data.date_format, is_binding=declared == "date")
    if not counts["number"] and not counts["word"]:
        return Field(name, _type_of_blanks(declared))
    if is_file and not counts["number"] and counts["boolean"] == counts["word"] and declared not in ("number", "text"):
        return Field(name, "boolean")
    mark = data.decimal or _shown_mark(evidence) or decimal
    if declared != "number" and _stays_text(evidence, declared, mark, is_file):
        return Field(name, "text")
    if problem := number_problem(name, evidence, mark):
        return Field(name, "text", problem=problem)
    is_whole = not evidence.has_marks and not counts["dressed"] and not counts["long"]
    return Field(name, "integer" if is_whole else "float", unit=min(evidence.units, default=""), decimal=mark)


def decide_beside_words(evidence: Evidence, decide_by: Callable[..., Field]) -> Field:
    """For a column that holds code words. Beside numbers they are codes, and beside anything else, text like any.

    `decide_by` is `decide`, for this column.
    """
    assert evidence.of_code_words is not None
    # The words explain why even a source with types holds these numbers as text.
    of_others = decide_by(evidence, is_file=True)
    if of_others.is_number:
        return of_others
    of_all = decide_by(evidence + evidence.of_code_words)
    return of_others if of_others.problem and of_all.problem else of_all


def _type_of_blanks(declared: DeclaredType | None) -> FieldType:
    """For a column with no filled cell."""
    if declared is None:
        return "empty"
    return "float" if declared == "number" else "text"


def _shown_mark(evidence: Evidence) -> str | None:
    if evidence.counts["dot"]:
        return "."
    return "," if evidence.counts["comma"] else None


def _mostly_dates(evidence: Evidence) -> bool:
    counts = evidence.counts
    return bool(counts["word"]) and not counts["number"] and counts["date"] >= 0.9 * counts["word"]


def _stays_text(evidence: Evidence, declared: DeclaredType | None, mark: str | None, is_file: bool) -> bool:
    counts = evidence.counts
    is_plain = not evidence.has_marks and not counts["dressed"]  # nothing but digits and a sign
    has_words = counts["word"] > 0
    if declared == "text":
        return True
    # A source with types chose text, which is overruled only where the cells are clearly amounts.
    has_few_values = len(evidence.examples.get("number", ())) < EXAMPLES
    if not is_file and (declared or (is_plain and has_few_values)):
        return True

    # Cells that a number would spoil: those with a leading zero, or with more digits than a float holds.
    codes = 0 if evidence.has_marks or evidence.units else counts["padded"] + counts["long"]
    if declared == "label":
        return codes > 0 or has_words or not is_plain
    if declared == "category":
        return codes > 0 or has_words or bool(evidence.units) or _merges_codes(evidence.spellings, mark)
    is_one_slip = codes == 1 and counts["number"] >= 10
    holds_codes = codes > 0 and codes >= _CODE_SHARE * counts["number"] and not is_one_slip
    return holds_codes or (has_words and not _mostly_numbers(evidence))


def _merges_codes(spellings: Iterable[str], mark: str | None) -> bool:
    """Whether reading the cells as numbers would make one value of two codes, such as 1.1 and 1.10."""
    fractions = [code for code in set(map(code_key, spellings)) if (mark or ".") in code]
    values = read_numbers(pl.Series(fractions, dtype=pl.String), mark or ".").drop_nulls()
    return values.n_unique() < len(values)


def _mostly_numbers(evidence: Evidence) -> bool:
    numbers = evidence.counts["number"]
    words = evidence.counts["word"]
    has_many_values = len(evidence.examples.get("number", ())) == EXAMPLES
    word_kinds = len(evidence.examples.get("word", ()))
    return numbers >= 4 * words or (numbers >= words and word_kinds <= 5) or (has_many_values and word_kinds <= 3)


def number_problem(name: str, evidence: Evidence, mark: str | None) -> str | None:
    """Why a training column cannot be read as numbers with this decimal mark, if there is a reason."""
    counts = evidence.counts
    examples = evidence.examples
    if counts["word"]:
        words = ", ".join(f"'{word}'" for word in examples["word"][:6])
        return (
            f"Column '{name}' holds numbers, but {counts['word']:,} of its cells are words: "
            f"{listing(examples['word'])}. "
            f"If they mean a blank, set data.missing: [{words}]; if they are codes to keep apart, features.special. "
            "If the column is a category, set "
            f"features.columns: {{'{name}': {{type: category}}}}. Or add it to features.exclude."
        )
    if mark is None and counts["either"]:
        return (
            f"In column '{name}', cells such as {listing(examples['either'], 3)} could hold a decimal mark or a "
            "thousands mark. Set data.decimal: '.' or data.decimal: ','."
        )
    problem = mark_problem(name, evidence, mark) if mark else None
    return problem or unit_problem(name, evidence)


def mark_problem(name: str, evidence: Evidence, mark: str) -> str | None:
    contrary = "comma" if mark == "." else "dot"
    if not evidence.counts[contrary]:
        return None
    return (
        f"Column '{name}' is read with the decimal mark '{mark}', which does not fit "
        f"{listing(evidence.examples[contrary], 3)}. Write the column one way, or correct data.decimal."
    )


def unit_problem(name: str, evidence: Evidence) -> str | None:
    if not are_one_unit(evidence.units):
        return f"Column '{name}' mixes the units {listing(sorted(evidence.units))}. Convert it to one."
    if "%" in evidence.units and evidence.counts["bare"]:
        return (
            f"Column '{name}' mixes percentages with plain numbers such as {listing(evidence.examples['bare'], 3)}, "
            "which could be percentages or fractions. Write the column one way."
        )
    return None
