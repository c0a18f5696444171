"""The rule for rare values: a blank, code or category with too few rows is not judged on its own."""

RARE_ROWS = 10


def fewest_rows_to_judge(min_leaf: int) -> int:
    """A value with fewer rows than this is rare. One that could fill a leaf alone never is."""
    return min(RARE_ROWS, min_leaf)
