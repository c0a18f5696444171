"""Recognising a column that is no feature: an id, a row number, a raw date or free text."""

import re

import polars as pl

from riskrules.core.dates import YEAR_AND_MONTH, YEAR_FIRST, parse_date
from riskrules.core.names import name_words
from riskrules.core.text import T, Text
from riskrules.data.sources.names import is_unnamed
from riskrules.data.types.cells import as_text
from riskrules.model.schema import number_values
from riskrules.model.spec import Field

RAW_DATE = T("a raw date")
ROW_NUMBER = T("a row number")
IDENTIFIER = T("an identifier")

# These patterns read a name as `name_words` writes it.
_ID_NAME = re.compile(
    r"^ (sk )?id | (id|uuid|guid|key|ssn|no|nr|number|ref) $"
    r"|^ (unnamed|index|idx) |编号|序号|单号|账号|证件|身份证|手机号"
    r"|^ (loan|cust|customer|client|member|user|account|app|application|order|row)id $"
)
_CUSTOMER_NAME = re.compile(
    r" (cust|customer|client|member|borrower|applicant|user|person|cif|party) ?(id |(no|nr|number|key|ref|uuid) $)"
    r"|客户(编号|号|id| id )"
)
# Unlike "number" or "no" alone, these words never name a count.
_KEY_NAME = re.compile(
    r" (id|uuid|guid|key|ssn) $|^ (customer|client|cif) (code )?$|^ (account|acct|loan|contract) (no|nr|number) $"
)
_DATE_NAME = re.compile(r" (date|dt|day|month|period|time|timestamp) |日期|时间|月份")


def is_customer_name(name: str) -> bool:
    return bool(_CUSTOMER_NAME.search(name_words(name)))


def is_id_name(name: str) -> bool:
    words = name_words(name)
    return bool(_ID_NAME.search(words) or _KEY_NAME.search(words)) or is_customer_name(name)


def screen(cells: pl.Series, field: Field, *, table_rows: int, is_described: bool, has_header: bool) -> Text | None:
    """Why a column is no feature, or None if it may be one.

    `cells` are a sample of the table's `table_rows`. `is_described` says that the config has settings for the column.
    """
    if field.type == "date":
        return RAW_DATE
    if field.type == "other":
        return T("holds neither numbers nor text")
    if field.type == "empty":
        return T("empty")
    if field.problem:
        return IDENTIFIER if is_id_name(field.name) else None
    if not is_described and is_customer_name(field.name) and field.type != "boolean":
        return IDENTIFIER
    filled = cells.drop_nulls().drop_nans() if cells.dtype.is_float() else cells.drop_nulls()
    if field.type == "text":
        return _screen_text(filled, field.name)
    if field.is_number and not is_described and len(filled) >= 5 and _looks_whole(filled):
        return _screen_whole_numbers(filled, field.name, table_rows=table_rows, has_header=has_header)
    return None


def _looks_whole(filled: pl.Series) -> bool:
    return (filled.head(100).cast(pl.Float64) % 1 == 0).all()


def _screen_text(filled: pl.Series, name: str) -> Text | None:
    rows = len(filled)
    distinct = filled.n_unique()
    has_many_values = distinct > max(20, 0.3 * rows)
    never_repeats = distinct == rows and rows >= 8
    if has_many_values or never_repeats or (distinct > 100 and is_id_name(name)):
        cells_of_several_words = as_text(filled).str.contains(r"\S\s+\S|[一-鿿]{5}").sum()
        return T("free text") if cells_of_several_words > 0.3 * rows else IDENTIFIER
    return None


def _screen_whole_numbers(filled: pl.Series, name: str, *, table_rows: int, has_header: bool) -> Text | None:
    rows = len(filled)
    distinct = filled.n_unique()
    numbers = number_values(filled)
    low = float(numbers.min())
    high = float(numbers.max())
    never_repeats = distinct == rows
    is_long = rows >= 20  # in fewer rows, any column may happen not to repeat

    if never_repeats and high - low < 1.05 * table_rows and (is_long or low <= 3):
        return ROW_NUMBER
    # A saved index has no name. It has gaps after a filter, and repeats where frames were joined.
    if is_unnamed(name) and ((never_repeats and is_long) or (has_header and distinct > min(20, rows - 1))):
        return ROW_NUMBER

    is_serial_number = never_repeats and is_long and low >= 1e7 and len(f"{low:.0f}") == len(f"{high:.0f}")
    is_key = distinct > 100 and bool(_KEY_NAME.search(name_words(name)))
    is_mostly_distinct = never_repeats or distinct > max(0.5 * rows, 20)
    if is_serial_number or is_key or (is_mostly_distinct and is_id_name(name)):
        return IDENTIFIER

    if _DATE_NAME.search(name_words(name)) and low >= 1e5 and distinct > 1 and _read_as_dates(filled):
        return RAW_DATE
    return None


def _read_as_dates(filled: pl.Series) -> bool:
    """Whether the numbers are dates such as 20240131 or 202401."""
    texts = as_text(filled.unique().head(300).cast(pl.Int64, strict=False)).drop_nulls()
    return any(all(parse_date(text, reading) for text in texts) for reading in (YEAR_FIRST, YEAR_AND_MONTH))
