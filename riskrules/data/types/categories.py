"""Text as a position among its distinct values, so that a table in memory hashes each cell once, not in every pass."""

import polars as pl

from riskrules.model.schema import factorize

_GLANCE_ROWS = 1000
_MOST_CATEGORIES = 10_000


def as_categories(cells: pl.Series) -> pl.Series:
    """A text column as an enum that sorts as the text does. Other columns, ids and free text stay as they are."""
    if cells.dtype != pl.String or len(cells) <= _GLANCE_ROWS:
        return cells
    if cells.head(_GLANCE_ROWS).n_unique() > _GLANCE_ROWS / 2:
        return cells
    spellings, positions = factorize(cells)
    if len(spellings) > _MOST_CATEGORIES:
        return cells
    # A blank's position is one past the last spelling.
    levels = pl.Series(cells.name, [*spellings, None], dtype=pl.Enum(sorted(spellings)))
    return levels.gather(positions)
