"""What `init` guesses from names and values. Each guess lands in the config, where the analyst can correct it."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.data.sample.protected import name_words
from riskrules.data.sample.screens import CUSTOMER_NAME, RAW_DATE, ROW_NUMBER, is_id_name, screen
from riskrules.data.sources.names import is_unnamed
from riskrules.model.schema import number_values
from riskrules.model.spec import Field

_LATE = re.compile(
    r"recover|charge ?d? ?off(?! within)|writ(e|ten) ?off|collection (fee|recovery)"
    r"|settlement|hardship|foreclos|repossess"
    r"| total (pymnt|payments?|rec|received|repaid|paid) | (last|next) (pymnt|payment|credit pull|fico) | out prncp "
    r"| (default|closure|closed?|payoff|resolution) (date|dt|amount|reason) "
    r"| (lgd|ead) | loss (amount|given) | pymnt plan "
    r"|催收|回收|核销|结清|已还|实还"
)
_UNFINISHED = re.compile(r"(?i)current|grace|late|issued|pending|open|unknown|indeterminate|cancel|在贷|未到期|灰")
_BAD_WORDS = (
    r"default|charge[d ]*off|writ(e|ten)[ -]?off|bankrupt|delinquen|\bbad\b|\bloss\b|collection|repossess|foreclos"
    r"|fraud|unpaid|past due|dpd|non-?\s?performing|违约|逾期|坏|核销"
)
_BAD = re.compile(rf"(?i){_BAD_WORDS}")
_DENIED = re.compile(rf"(?i)(?:\b(?:no|not|non|never)[- ]?|[未无])(?:{_BAD_WORDS})")
_WEIGHT = re.compile(r"^ ((sample|sampling|case|freq|frequency) ?)?(weights?|wgt|wt) $|^ (样本)?权重 $")
_APPLIED = re.compile(r"appl|issue|origin|open|book|start|disburs|申请|放款|^ date $")
_AMOUNT = re.compile(
    r"^ (loan|amount|principal|exposure|(loan|funded|credit) (amnt|amount|amt)|amt credit|贷款金额|放款金额|借款金额) $"
)
_FEW_VALUES = 30
_MOST_CODES = 5


def sounds_late(name: str) -> bool:
    """Known only after the loan was made."""
    return bool(_LATE.search(name_words(name)))


def likely_meaning(outcome: str) -> str:
    """'bad', 'indeterminate' or 'good', by the outcome's words."""
    if _BAD.search(outcome):
        return "good" if _DENIED.search(outcome) else "bad"
    return "indeterminate" if _UNFINISHED.search(outcome) else "good"


def roles(sample: pl.DataFrame, fields: Mapping[str, Field], table_rows: int) -> tuple[dict[str, str], dict[str, str]]:
    """The roles to set, and those only to suggest."""
    has_header = not all(map(is_unnamed, fields))
    reasons = {
        name: screen(sample[name], field, table_rows=table_rows, is_described=False, has_header=has_header)
        for name, field in fields.items()
    }
    customers = [name for name in fields if CUSTOMER_NAME.search(name_words(name)) and fields[name].type != "empty"]
    unique = [
        name for name in fields if reasons[name] and sample[name].n_unique() == sample[name].count() == table_rows
    ]
    ids = [name for name in unique if is_id_name(name) and name not in customers] + [
        n for n in unique if n in customers or reasons[n] == ROW_NUMBER
    ]
    dates = [
        name for name in fields if reasons[name] == RAW_DATE and not sounds_late(name) and "birth" not in name.lower()
    ]
    applied = [name for name in dates if _APPLIED.search(name_words(name)) and not fields[name].problem]
    applied.sort(key=lambda name: not re.search(r"appl|申请", name_words(name)))
    weights = [name for name in fields if fields[name].is_number and _could_be_weight(sample[name])]
    found = {
        "weight": [name for name in weights if _is_sampling_weight(sample[name])],
        "id": [name for name in ids if not is_unnamed(name)],
        "customer": [name for name in customers if _FEW_VALUES < sample[name].n_unique() < len(sample)],
        # Digits alone can be read in several ways, so such a date is only suggested.
        "date": [name for name in applied if fields[name].type == "date"],
    }
    hints = {
        "weight": [] if found["weight"] else weights,
        "date": [] if found["date"] else dates,
        "exposure": [name for name in fields if fields[name].is_number and _AMOUNT.search(name_words(name))],
    }
    return {role: names[0] for role, names in found.items() if names}, {
        role: names[0] for role, names in hints.items() if names
    }


def _could_be_weight(cells: pl.Series) -> bool:
    numbers = number_values(cells)
    return bool(_WEIGHT.search(name_words(cells.name)) and (np.isfinite(numbers) & (numbers >= 0)).all())


def _is_sampling_weight(cells: pl.Series) -> bool:
    """A car or a person has a weight too; but a sampling design gives only a few, and takes some loans nearly whole."""
    return "sampl" in cells.name.lower() or (cells.n_unique() <= _FEW_VALUES and number_values(cells).min() <= 2)


def special_codes(cells: pl.Series) -> list[float]:
    """Repeated whole values at either end of a column that stand apart from all the others."""
    numbers = number_values(cells)
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    low = _codes_at_start(values, counts)
    # Without the low codes, which would stretch the range that the high ones are judged against.
    high = _codes_at_start(values[len(low) :][::-1], counts[len(low) :][::-1])
    return sorted([*low, *high])


def _codes_at_start(values: Array, counts: Array) -> list[float]:
    """The longest run of the first values that looks like codes."""
    for length in range(min(_MOST_CODES, len(values) - 4), 0, -1):
        codes = values[:length]
        rest = values[length:]
        if (codes % 1 != 0).any() or not codes.all() or counts[:length].sum() < max(5, 2 * length):
            continue
        gap = abs(rest[0] - codes[-1])
        spread = abs(rest[-1] - rest[0])
        are_repeated = counts[:length].min() >= 2
        are_nines = all(re.fullmatch(r"-?9+\d|-9", f"{code:.0f}") for code in codes)
        are_the_negatives = codes[-1] < 0 <= rest[0]
        # Credit bureaus number their reasons for a blank, as -7, -8 and -9, well clear of a count that starts at 0.
        are_numbered = np.ptp(codes) <= _MOST_CODES and gap > 3 and (are_repeated or length > 1)
        if are_the_negatives and (are_numbered or (are_nines and are_repeated)):
            return codes.tolist()
        if are_repeated and (gap > 3 * spread or (are_nines and gap > spread and codes[-1] > 0)):
            return codes.tolist()
    return []
