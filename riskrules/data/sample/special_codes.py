"""Guessing which values of a number column are codes, such as -9 or 999, and no amounts."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from riskrules.config.data_settings import MOST_SPECIAL_CODES
from riskrules.core.types import Array
from riskrules.model.schema import number_values

_MOST_CODES = 5  # at each end
_FEWEST_OTHER_VALUES = 4
_FEWEST_SHARING = 3  # columns


def special_codes(cells: pl.Series) -> list[float]:
    """Repeated whole values at either end of a column that stand apart from all the others."""
    numbers = number_values(cells)
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    low_codes = _codes_at_start(values, counts)
    # The low codes would stretch the range that the high ones are compared with.
    values = values[len(low_codes) :]
    counts = counts[len(low_codes) :]
    high_codes = _codes_at_start(np.flip(values), np.flip(counts))
    return sorted([*low_codes, *high_codes])


def shared_codes(codes: Mapping[str, Sequence[float]], columns: Sequence[pl.Series]) -> list[float]:
    """Those of each column's `codes` that are an ordinary number in no column, if to name them once saves lines."""
    uses = Counter(code for found in codes.values() for code in found)
    shared = {code for code, count in uses.items() if count > 1}
    for cells in columns:
        held = np.intersect1d(number_values(cells), list(shared)).tolist()
        shared -= set(held).difference(codes[cells.name])
    lines_saved = sum(bool(found) and shared.issuperset(found) for found in codes.values())
    return sorted(shared) if lines_saved >= _FEWEST_SHARING and len(shared) <= MOST_SPECIAL_CODES else []


def _codes_at_start(values: Array, counts: Array) -> list[float]:
    """The longest run of the first values that looks like codes. `counts` holds the rows of each value."""
    longest = min(_MOST_CODES, len(values) - _FEWEST_OTHER_VALUES)
    for length in range(longest, 0, -1):
        if _are_codes(values[:length], counts[:length], others=values[length:]):
            return values[:length].tolist()
    return []


def _are_codes(codes: Array, counts: Array, others: Array) -> bool:
    """Both `codes` and `others` run inward from one end of the column's range."""
    if (codes % 1 != 0).any() or (codes == 0).any() or counts.sum() < max(5, 2 * len(codes)):
        return False
    gap = abs(others[0] - codes[-1])
    spread = abs(others[-1] - others[0])
    are_repeated = counts.min() >= 2
    are_nines = all(re.fullmatch(r"-?9+\d|-9", f"{code:.0f}") for code in codes)
    are_the_only_negatives = codes[-1] < 0 <= others[0]
    # Credit bureaus number their reasons for a blank, as -7, -8 and -9, well clear of a count that starts at 0.
    are_numbered = np.ptp(codes) <= _MOST_CODES and gap > 3 and (are_repeated or len(codes) > 1)
    if are_the_only_negatives and (are_numbered or (are_nines and are_repeated)):
        return True
    are_far_off = gap > 3 * spread or (are_nines and gap > spread and codes[-1] > 0)
    return bool(are_repeated and are_far_off)
