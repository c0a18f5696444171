"""What `init` guesses from names and values. Each guess lands in the config, where the analyst can correct it."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from riskrules.data.sample.protected import name_words
from riskrules.data.sample.screens import RAW_DATE, ROW_NUMBER, is_id_name, screen
from riskrules.data.types.fields import Field
from riskrules.model.schema import number_values

_LATE = re.compile(
    r"recover|charge ?d? ?off(?! within)|writ(e|ten) ?off|collection (fee|recovery)"
    r"|settlement|hardship|foreclos|repossess"
    r"| total (pymnt|payments?|rec|received|repaid|paid) | (last|next) (pymnt|payment|credit pull|fico) | out prncp "
    r"| (default|closure|closed?|payoff|resolution) (date|dt|amount|reason) "
    r"| (lgd|ead) | loss (amount|given) | pymnt plan "
    r"|催收|回收|核销|结清|已还|实还"
)
_UNFINISHED = re.compile(r"(?i)current|grace|late|issued|pending|open|unknown|indeterminate|cancel|在贷|未到期|灰")
_CUSTOMER = re.compile(r" (cust|customer|client|member|borrower|user|person) ?(id|no|nr|number|key) |客户")
_APPLIED = re.compile(r"appl|issue|origin|open|book|start|disburs|申请|放款|^ date $")
_AMOUNT = re.compile(
    r"^ (loan|amount|principal|exposure|(loan|funded|credit) (amnt|amount|amt)|amt credit|贷款金额|放款金额|借款金额) $"
)


def sounds_late(name: str) -> bool:
    """Known only after the loan was made."""
    return bool(_LATE.search(name_words(name)))


def sounds_unfinished(outcome: str) -> bool:
    return bool(_UNFINISHED.search(outcome))


def roles(sample: pl.DataFrame, fields: Mapping[str, Field], table_rows: int) -> tuple[dict[str, str], dict[str, str]]:
    """The roles to set, and those only to suggest."""
    reasons = {name: screen(sample[name], field, table_rows, False) for name, field in fields.items()}
    customers = [name for name in fields if _CUSTOMER.search(name_words(name)) and fields[name].type != "empty"]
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
    found = {
        "id": [name for name in ids if not re.fullmatch(r"column_\d+", name)],
        "customer": [name for name in customers if sample[name].n_unique() < len(sample)],
        # Digits alone can be read in several ways, so such a date is only suggested.
        "date": [name for name in applied if fields[name].type == "date"],
    }
    hints = {
        "date": [] if found["date"] else dates,
        "exposure": [name for name in fields if fields[name].is_number and _AMOUNT.search(name_words(name))],
    }
    return {role: names[0] for role, names in found.items() if names}, {
        role: names[0] for role, names in hints.items() if names
    }


def special_codes(cells: pl.Series) -> list[float]:
    """Repeated whole values that lie far outside all the others, or that are all nines and at the edge."""
    numbers = number_values(cells)
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    codes: list[float] = []
    for ordered, sizes in ((values, counts), (values[::-1], counts[::-1])):
        for k in range(1, min(4, len(ordered) - 3)):
            edge, rest = ordered[:k], ordered[k:]
            gap, spread = abs(rest[0] - edge[-1]), abs(rest[-1] - rest[0])
            is_nines = all(re.fullmatch(r"-?9+\d|-9", f"{value:.0f}") for value in edge)
            changes_sign = edge[-1] < 0 <= rest[0]
            is_far = gap > 3 * spread or (is_nines and (changes_sign or (gap > spread and edge[-1] > 0)))
            if is_far and (edge % 1 == 0).all() and edge.all() and sizes[:k].min() >= 2 and sizes[:k].sum() >= 5:
                codes += edge.tolist()
                break
    return sorted(codes)
