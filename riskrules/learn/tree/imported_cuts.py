"""scikit-learn's splits as conditions. It rounds each value to float32, and compares that with a float64 threshold."""

import math

import numpy as np

from riskrules.core.errors import InputError
from riskrules.model.condition import Condition
from riskrules.model.schema import Category, Column

TRUTH_CATEGORIES = (Category("false", ("false",)), Category("true", ("true",)))  # at the positions 0 and 1

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_LARGEST_EXACT_INTEGER = 2**53


def exact_cut(threshold: float) -> float:
    """The largest float64 whose rounding to float32 is at most the threshold, which lies within float32's range."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    above = np.nextafter(below, np.float32(np.inf))
    halfway = (float(below) + float(above)) / 2
    # A tie rounds to the neighbour whose last bit is 0.
    return halfway if np.float32(halfway) == below else math.nextafter(halfway, -math.inf)


def branches(column: Column, threshold: float, *, blanks_go_left: bool, is_whole: bool) -> tuple[Condition, Condition]:
    """The left and the right branch. `is_whole` promises that the column will only ever hold whole numbers."""
    name = column.name
    if not column.is_number:
        left = tuple(value for value in (0, 1) if value <= threshold)
        right = tuple(value for value in (0, 1) if value > threshold)
        return (
            Condition(name, listed=left, missing=blanks_go_left, rest=0 in left),
            Condition(name, listed=right, missing=not blanks_go_left, rest=0 in right),
        )
    if threshold >= _LARGEST_FLOAT32:
        # An infinite threshold parts the blanks from all values.
        return Condition(name, missing=blanks_go_left, rest=True), Condition(name, missing=not blanks_go_left)
    if not threshold >= -_LARGEST_FLOAT32:
        raise InputError(f"The tree splits column '{name}' at {threshold}. Fit it again with a newer scikit-learn.")

    cut = exact_cut(threshold)
    if column.storage == "integer" and abs(cut) >= _LARGEST_EXACT_INTEGER:
        raise InputError(
            f"The tree splits the integer column '{name}' beyond 2**53, where scikit-learn's rounding depends on the "
            "other columns' types. Convert the column to float64, here and wherever the model is used."
        )
    if is_whole:
        cut = float(math.floor(cut))
    return (
        Condition(name, missing=blanks_go_left, rest=True, high=cut),
        Condition(name, missing=not blanks_go_left, rest=True, low=cut),
    )
