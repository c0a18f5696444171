"""Choosing the features. The screens look at training rows only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from riskrules.config import Config
from riskrules.config.schema import ColumnSettings
from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.dates import YEAR_AND_MONTH, YEAR_FIRST, parse_date
from riskrules.core.errors import InputError, SettingError, listing
from riskrules.core.samples import TRAIN, Batch
from riskrules.core.text import T, Text
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.protected import name_words, protected_ground
from riskrules.data.sample.table import Table
from riskrules.data.sources.names import is_unnamed
from riskrules.data.types.cells import as_text
from riskrules.model.schema import Column, number_values
from riskrules.model.spec import Field

SCREENED_ROWS = 10_000
_ID_NAME = re.compile(
    r"^ (sk )?id | (id|uuid|guid|key|ssn|no|nr|number|ref) $"
    r"|^ (unnamed|index|idx) |编号|序号|单号|账号|证件|身份证|手机号"
    r"|^ (loan|cust|customer|client|member|user|account|app|application|order|row)id $"
)
CUSTOMER_NAME = re.compile(
    r" (cust|customer|client|member|borrower|applicant|user|person) ?(id |(no|nr|number|key|ref|uuid) $)"
    r"|客户(编号|号|id| id )"
)
# Unlike "number" or "no", these words never name a count.
_KEY_NAME = re.compile(r" (id|uuid|guid|key|ssn) $")
_DATE_NAME = re.compile(r" (date|dt|day|month|period|time|timestamp) |日期|时间|月份")


RAW_DATE = T("a raw date")
ROW_NUMBER = T("a row number")
IDENTIFIER = T("an identifier")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name_words(name)) or CUSTOMER_NAME.search(name_words(name)))


@dataclass(frozen=True)
class Features:
    columns: list[Column]
    protected: dict[str, Text]  # with the ground, whether or not they are allowed as inputs
    left_out: dict[str, Text]


def role_of(config: Config) -> dict[str, Text]:
    data = config.data
    roles = {
        data.exposure: T("the exposure"),
        data.id: T("the id"),
        data.customer: T("the customer"),
        data.date: T("the date"),
        data.weight: T("the weight"),
        config.split.column: T("the split"),
        config.target.column: T("the outcome"),
    }
    return {name: role for name, role in roles.items() if name}


def choose_features(loans: Loans) -> Features:
    config, fields = loans.config, loans.table.fields
    settings, roles = config.features, role_of(config)
    names = [name for name in fields if name not in roles or name in (settings.include or ())]
    sample = loans.sample(names, TRAIN, SCREENED_ROWS).frame
    grounds = parallel.each(lambda name: protected_ground(name, _levels(sample[name], fields[name])), names)
    protected = {name: ground for name, ground in zip(names, grounds, strict=True) if ground}
    protected |= {name: T("named in the config") for name in settings.protected if name not in protected}
    left_out: dict[str, Text] = {
        name: T("it is {role}", role=role) for name, role in roles.items() if name not in names
    }
    for name in names:
        if name in protected and name not in settings.allow_protected:
            left_out[name] = T("protected: {ground}", ground=protected[name])
        elif name in settings.exclude:
            left_out[name] = T("excluded in the config")
        elif settings.include is not None and name not in settings.include:
            left_out[name] = T("not in features.include")
    if settings.include is None:
        open_names = [name for name in names if name not in left_out]
        total = int(loans.counts.sum())
        has_header = not all(map(is_unnamed, fields))
        reasons = parallel.each(
            lambda name: screen(
                sample[name],
                fields[name],
                table_rows=total,
                is_described=name in settings.columns,
                has_header=has_header,
            ),
            open_names,
        )
        left_out |= {name: reason for name, reason in zip(open_names, reasons, strict=True) if reason}
        readable = [name for name in open_names if name not in left_out and name not in loans.table.raw.problems]
        left_out |= _constants(loans, [name for name in readable if _distinct(sample[name]).len() < 2])
    _check_named(config, loans, protected, left_out)
    columns = [_column(loans.table, name, config) for name in names if name not in left_out]
    if not columns:
        reasons_given = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:8])
        raise InputError(f"No column is left to learn from ({reasons_given}). Name the inputs in features.include.")
    return Features(columns, protected, {name: left_out[name] for name in fields if name in left_out})


def _check_named(config: Config, loans: Loans, protected: dict[str, Text], left_out: dict[str, Text]) -> None:
    settings, roles = config.features, role_of(config)
    for index, name in enumerate(settings.include or ()):
        key = f"features.include.{index}"
        if name in protected and name not in (*settings.allow_protected, *settings.exclude):
            raise SettingError(
                key,
                f"'{name}' is a protected column ({protected[name]}). "
                "Remove it or, if the law lets you use it, list it in features.allow_protected too.",
            )
        if name in roles and name != config.data.exposure:
            raise SettingError(key, f"'{name}' is {roles[name]}, so it cannot be an input too. Remove it here.")
        if loans.table.fields[name].type in ("date", "other"):
            raise SettingError(key, f"'{name}' holds dates or objects, which no rule can use. Derive a number from it.")
    needed = {f"scorecard.bins.{name}": [name] for name in config.scorecard.bins}
    needed |= {f"overrides.{i}": [*item.ban, *filter(None, [item.split])] for i, item in enumerate(config.overrides)}
    for key, name in ((key, name) for key, names in needed.items() for name in names if name in left_out):
        raise SettingError(key, f"'{name}' is not an input: {left_out[name]}.")


def _distinct(cells: pl.Series) -> pl.Series:
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).unique()


def _levels(cells: pl.Series, field: Field) -> list[str]:
    distinct = as_text(cells).drop_nulls().unique() if field.type == "text" else ()
    return list(distinct) if len(distinct) <= 60 else []


def screen(cells: pl.Series, field: Field, *, table_rows: int, is_described: bool, has_header: bool) -> Text | None:
    """Why a column is no feature, if it is none. The config may describe it, and the file may name no column."""
    if field.type in ("date", "other"):
        return RAW_DATE if field.type == "date" else T("holds neither numbers nor text")
    if field.type == "empty":
        return T("empty")
    filled = cells.drop_nulls().drop_nans() if cells.dtype.is_float() else cells.drop_nulls()
    if field.problem:
        return IDENTIFIER if is_id_name(field.name) else None
    if not is_described and CUSTOMER_NAME.search(name_words(field.name)) and field.type != "boolean":
        return IDENTIFIER
    if field.type == "text":
        return _screen_text(filled, field.name)
    if not field.is_number or is_described or len(filled) < 5 or not (filled.head(100).cast(pl.Float64) % 1 == 0).all():
        return None
    return _screen_whole_numbers(filled, field.name, table_rows, has_header)


def _screen_text(filled: pl.Series, name: str) -> Text | None:
    rows = len(filled)
    distinct = filled.n_unique()
    if distinct > max(20, 0.3 * rows) or (distinct == rows >= 8) or (distinct > 100 and is_id_name(name)):
        is_prose = as_text(filled).str.contains(r"\S\s+\S|[一-鿿]{5}").sum() > 0.3 * rows
        return T("free text") if is_prose else IDENTIFIER
    return None


def _screen_whole_numbers(filled: pl.Series, name: str, table_rows: int, has_header: bool) -> Text | None:
    rows = len(filled)
    distinct = filled.n_unique()
    numbers = number_values(filled)
    low = float(numbers.min())
    high = float(numbers.max())
    if distinct == rows and high - low < 1.05 * table_rows and (rows >= 20 or low <= 3):
        return ROW_NUMBER
    # A saved index has no name. It has gaps after a filter, and repeats where frames were joined.
    if is_unnamed(name) and (distinct == rows >= 20 or (has_header and distinct > min(20, rows - 1))):
        return ROW_NUMBER
    is_serial = distinct == rows >= 20 and low >= 1e7 and len(f"{low:.0f}") == len(f"{high:.0f}")
    is_mostly_distinct = distinct > max(0.5 * rows, 20 * (distinct < rows))
    is_key = distinct > 100 and bool(_KEY_NAME.search(name_words(name)))
    if is_serial or is_key or (is_id_name(name) and is_mostly_distinct):
        return IDENTIFIER
    if _DATE_NAME.search(name_words(name)) and low >= 1e5 and distinct > 1:
        texts = as_text(filled.unique().head(300).cast(pl.Int64, strict=False)).drop_nulls()
        if any(all(parse_date(text, reading) for text in texts) for reading in (YEAR_FIRST, YEAR_AND_MONTH)):
            return RAW_DATE
    return None


def _constants(loans: Loans, suspects: Sequence[str]) -> dict[str, Text]:
    """Confirm on all training rows what the sample suggests."""

    def values(batch: Batch) -> dict[str, list[object]]:
        frame = batch.only(TRAIN).frame
        return {name: _distinct(frame[name]).head(2).to_list() for name in suspects}

    found = loans.batches(suspects).reduce(values, add) if suspects else {}
    return {n: T("empty") if set(seen) == {None} else T("constant") for n, seen in found.items() if len(set(seen)) < 2}


def _column(table: Table, name: str, config: Config) -> Column:
    field = table.require(name)
    settings = config.features.columns.get(field.name, ColumnSettings())
    is_number = settings.type == "number" or (settings.type is None and (field.is_number or field.type == "empty"))
    if not is_number and (settings.special or settings.monotone):
        raise SettingError(
            f"features.columns.{field.name}", "special and monotone belong to number columns, not categories."
        )
    if len(set(settings.special)) < len(settings.special):
        raise SettingError(f"features.columns.{field.name}.special", f"repeats a code: {listing(settings.special)}.")
    storage = field.type if field.type in ("integer", "text", "boolean") else "float"
    return Column(
        name=name,
        kind="number" if is_number else "category",
        storage="integer" if is_number and storage == "boolean" else storage,
        label=settings.label,
        reason=settings.reason,
        special=tuple(sorted(settings.special)),
        # Many programs load an empty cell as an empty text.
        blanks=("", *config.data.missing) if storage == "text" else table.blank_codes.get(name, ()),
        unit=field.unit,
        decimal=field.decimal,
    )
