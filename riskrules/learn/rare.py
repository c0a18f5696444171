"""The rule for rare values: a blank, special code or category with too few rows is not judged on its own.

At a split, the rare values follow the default branch, as values that training never saw do.
"""

from typing import TypeVar

from riskrules.core.types import Array

RARE_ROWS = 10

Flags = TypeVar("Flags", bool, Array)


def fewest_rows_to_judge(min_leaf: int) -> int:
    """A value with fewer rows than this is rare. One that could fill a leaf alone never is."""
    return min(RARE_ROWS, min_leaf)


def is_rare(rows: int | Array, min_leaf: int | Array, is_other: Flags, one_row: int) -> Flags:
    """Whether a value with this many `rows` at a node is rare there. Takes arrays, or single values in a kernel.

    `is_other` marks the bin of all other categories, which is rare however full it is, since new categories land
    in it. `rows` and `min_leaf` are counted in steps, of which `one_row` make a row.
    """
    too_few = (rows < RARE_ROWS * one_row) & (rows < min_leaf)
    return too_few | is_other  # type: ignore[return-value]
