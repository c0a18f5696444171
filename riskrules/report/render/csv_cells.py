"""CSV that a spreadsheet opens safely."""

import polars as pl

from riskrules.core.errors import InputError
from riskrules.data.types.cells import as_text

# A spreadsheet runs text that begins like this, unless it is only a signed number.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?[0-9.,]+([eE][+-]?[0-9]+)?%?$"


def csv_bytes(frame: pl.DataFrame, has_header: bool = True, separator: str = ",") -> bytes:
    """The frame as UTF-8 CSV, with a quote before any cell or column name that a spreadsheet would run."""
    names = _defused(pl.Series(frame.columns, dtype=pl.String))
    columns = [_defused(_writable(cells)).alias(name) for cells, name in zip(frame, names, strict=True)]
    return pl.DataFrame(columns).write_csv(include_header=has_header, separator=separator).encode()


def _writable(cells: pl.Series) -> pl.Series:
    """The cells in a type that CSV holds, with text of every kind as strings."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Object):
        raise InputError(f"Column '{cells.name}' holds {cells.dtype}, which a CSV file cannot. Write .parquet instead.")
    return as_text(cells) if isinstance(cells.dtype, pl.Enum | pl.Categorical | pl.Binary) else cells


def _defused(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    begins_as_formula = cells.str.contains(_FORMULA)
    if not begins_as_formula.any():
        return cells
    needs_quote = (begins_as_formula & ~cells.str.contains(_NUMBER)).fill_null(False)
    return ("'" + cells).zip_with(needs_quote, cells)
