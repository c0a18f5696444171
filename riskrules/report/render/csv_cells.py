"""CSV that a spreadsheet opens safely."""

import polars as pl

from riskrules.core.errors import InputError
from riskrules.data.types.cells import as_text

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?[0-9.,]+([eE][+-]?[0-9]+)?%?$"


def _defused(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Object):
        raise InputError(f"Column '{cells.name}' holds {cells.dtype}, which a CSV file cannot. Write .parquet instead.")
    cells = as_text(cells) if isinstance(cells.dtype, pl.Enum | pl.Categorical | pl.Binary) else cells
    if cells.dtype != pl.String or not (risky := cells.str.contains(_FORMULA)).any():
        return cells
    return ("'" + cells).zip_with((risky & ~cells.str.contains(_NUMBER)).fill_null(False), cells)


def csv_bytes(frame: pl.DataFrame, has_header: bool = True, separator: str = ",") -> bytes:
    """A quote goes before any text that a spreadsheet would run as a formula."""
    names = _defused(pl.Series(frame.columns, dtype=pl.String))
    safe = pl.DataFrame([_defused(cells).alias(name) for cells, name in zip(frame, names, strict=True)])
    return safe.write_csv(include_header=has_header, separator=separator).encode()
