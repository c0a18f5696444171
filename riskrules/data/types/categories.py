"""Text as a position among its distinct values, so that a table in memory hashes each cell once, not in every pass."""

import polars as pl

_GLANCE_ROWS = 1000
_MOST_CATEGORIES = 10_000


def as_categories(cells: pl.Series) -> pl.Series:
    """A text column as an enum that sorts as the text does. Other columns, ids and free text stay as they are."""
    if cells.dtype != pl.String or len(cells) <= _GLANCE_ROWS:
        return cells
    glimpse = cells.gather_every(len(cells) // _GLANCE_ROWS)
    levels = glimpse.drop_nulls().unique()
    if len(levels) > len(glimpse) / 2:
        return cells
    coded = cells.cast(pl.Enum(levels.sort()), strict=False)
    if coded.null_count() == cells.null_count():
        return coded
    # Only the cells that the glimpse did not know are hashed again.
    missed_rows = (coded.is_null() & cells.is_not_null()).arg_true()
    missed = cells.gather(missed_rows)
    all_levels = pl.concat([levels, missed.unique()])
    if len(all_levels) > _MOST_CATEGORIES:
        return cells
    whole = pl.Enum(all_levels.sort())
    positions = levels.sort().cast(whole).to_physical().gather(coded.to_physical())
    positions = positions.scatter(missed_rows, missed.cast(whole).to_physical())
    return whole.categories.cast(whole).gather(positions).alias(cells.name)
