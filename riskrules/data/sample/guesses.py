"""What `init` guesses from names and values. Each guess lands in the config, where the analyst can correct it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.names import name_words
from riskrules.core.text import Text
from riskrules.data.sample.late_names import sounds_late
from riskrules.data.sample.screens import RAW_DATE, ROW_NUMBER, is_customer_name, is_id_name, screen
from riskrules.data.sources.names import any_named, is_unnamed
from riskrules.model.schema import number_values
from riskrules.model.spec import Field

# Patterns for outcomes, as they are written.
_UNFINISHED = re.compile(r"(?i)current|grace|late|issued|pending|open|unknown|indeterminate|cancel|在贷|未到期|灰")
_BAD_WORDS = (
    r"default|charge[d ]*off|writ(e|ten)[ -]?off|bankrupt|delinquen|\bbad\b|\bloss\b|collection|repossess|foreclos"
    r"|fraud|unpaid|past due|dpd|non-?\s?performing|违约|逾期|坏|核销"
)
_BAD = re.compile(rf"(?i){_BAD_WORDS}")
_DENIED = re.compile(rf"(?i)(?:\b(?:no|not|non|never)[- ]?|[未无])(?:{_BAD_WORDS})")

# Patterns for column names, as `name_words` writes them.
_WEIGHT = re.compile(r"^ ((sample|sampling|case|freq|frequency) ?)?(weights?|wgt|wt) $|^ (样本)?权重 $")
_APPLICATION = re.compile(r"appl| app |申请")
_LOAN_START = re.compile(r"appl| app |issue|origin|open|book|start|disburs|申请|放款|^ date $")
_AMOUNT = re.compile(
    r"^ (loan|amount|principal|exposure|(loan|funded|credit) (amnt|amount|amt)|amt credit|贷款金额|放款金额|借款金额) $"
)
_FEW_VALUES = 30


@dataclass(frozen=True, kw_only=True)
class RoleGuesses:
    """Columns by their key in the config's data section."""

    confident: dict[str, str]  # to be set
    hints: dict[str, str]  # only to be suggested


def likely_meaning(outcome: str) -> str:
    """'bad', 'indeterminate' or 'good', by the outcome's words."""
    if _BAD.search(outcome):
        return "good" if _DENIED.search(outcome) else "bad"
    return "indeterminate" if _UNFINISHED.search(outcome) else "good"


def guess_roles(sample: pl.DataFrame, fields: Mapping[str, Field], table_rows: int) -> RoleGuesses:
    """The likeliest weight, id, customer, date and exposure, from a sample of the table's rows."""
    has_header = any_named(fields)
    screened: dict[str, Text] = {}
    for name, field in fields.items():
        if reason := screen(sample[name], field, table_rows=table_rows, is_described=False, has_header=has_header):
            screened[name] = reason
    numbers = [name for name, field in fields.items() if field.is_number]
    weights = [name for name in numbers if _could_be_weight(sample[name])]
    dates = [name for name, reason in screened.items() if reason == RAW_DATE and _could_date_the_loan(name)]
    customers = [name for name, field in fields.items() if is_customer_name(name) and field.type != "empty"]

    confident = _first_of_each(
        weight=[name for name in weights if _is_sampling_weight(sample[name])],
        id=_ids(sample, screened, customers=customers, table_rows=table_rows),
        customer=[name for name in customers if _FEW_VALUES < sample[name].n_unique() < len(sample)],
        date=_application_dates(dates, fields),
    )
    possible = _first_of_each(
        weight=weights, date=dates, exposure=[name for name in numbers if _AMOUNT.search(name_words(name))]
    )
    hints = {role: name for role, name in possible.items() if role not in confident}
    return RoleGuesses(confident=confident, hints=hints)


def _first_of_each(**candidates: list[str]) -> dict[str, str]:
    return {role: names[0] for role, names in candidates.items() if names}


def _ids(sample: pl.DataFrame, screened: Mapping[str, Text], *, customers: list[str], table_rows: int) -> list[str]:
    """The columns that could name each row: a loan's own id first, then a customer's or a row number."""
    unique = [
        name
        for name in screened
        if not is_unnamed(name) and sample[name].n_unique() == sample[name].count() == table_rows
    ]
    loan_ids = [name for name in unique if is_id_name(name) and name not in customers]
    others = [name for name in unique if name in customers or screened[name] == ROW_NUMBER]
    return loan_ids + others


def _could_date_the_loan(name: str) -> bool:
    return not sounds_late(name) and "birth" not in name.lower()


def _application_dates(dates: list[str], fields: Mapping[str, Field]) -> list[str]:
    """The dates that are named for the start of the loan; those of the application come first."""
    # Digits alone can be read in several ways, so such a date is only suggested.
    readable = [name for name in dates if fields[name].type == "date" and not fields[name].problem]
    return named_for_the_start(readable)


def named_for_the_start(names: Iterable[str]) -> list[str]:
    """Those that could name the date on which a loan began; those of the application come first."""
    starts = [name for name in names if _LOAN_START.search(name_words(name)) and _could_date_the_loan(name)]
    applications = [name for name in starts if _APPLICATION.search(name_words(name))]
    return applications + [name for name in starts if name not in applications]


def _could_be_weight(cells: pl.Series) -> bool:
    if not _WEIGHT.search(name_words(cells.name)):
        return False
    numbers = number_values(cells)
    return bool((np.isfinite(numbers) & (numbers >= 0)).all())


def _is_sampling_weight(cells: pl.Series) -> bool:
    """A car or a person has a weight too; but a sampling design gives only a few, and takes some loans nearly whole."""
    return "sampl" in cells.name.lower() or (cells.n_unique() <= _FEW_VALUES and number_values(cells).min() <= 2)
