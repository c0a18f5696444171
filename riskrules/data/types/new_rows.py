"""Reading new rows by a model's stored schema. Nothing is inferred afresh, so a row reads the same in any batch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from riskrules import parallel
from riskrules.data.sample.outcomes import value_key
from riskrules.data.sources.names import matches
from riskrules.data.types.fields import without_codes
from riskrules.data.types.numbers import dissect, marker_keys, read_numbers
from riskrules.errors import InputError, listing, suggest
from riskrules.model.base import BaseModel
from riskrules.model.schema import BLANK, OTHER, Array, Column, Values, factorize, with_sums
from riskrules.text import spelling_key


def locate(wanted: Sequence[str], names: Sequence[str], source: str) -> dict[str, str]:
    """Each wanted column's name in this table."""
    found = {name: matches(name, names) for name in wanted}
    for name, options in found.items():
        if len(options) > 1:
            raise InputError(f"{source}: '{name}' could be any of the columns {listing(options)}. Rename one.")
    if absent := [name for name, options in found.items() if not options]:
        mend = suggest(absent[0], [name for name in names if name not in wanted] or names)
        raise InputError(
            f"{source} lacks the column{'s' * (len(absent) > 1)} {listing(absent, 20)}. Add or rename it. {mend}"
        )
    return {name: options[0] for name, options in found.items()}


def numbers_in(cells: pl.Series, decimal: str | None, missing: Sequence[str], is_sure: bool = False) -> pl.Series:
    """`decimal` settles cells such as 1,234. Unless `is_sure`, cells that show the other mark put that in doubt."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return without_codes(cells, missing)
    if cells.dtype.is_temporal() or cells.dtype.is_nested():
        raise InputError(f"Column '{cells.name}' holds {cells.dtype}, but the model expects numbers.")
    cells, markers = cells.cast(pl.String), marker_keys(missing)
    values, odd = read_numbers(cells, decimal or ".", markers)
    if odd["word"].any():
        words = odd.filter("word")["cell"].unique(maintain_order=True)
        raise InputError(
            f"Column '{cells.name}' should hold numbers, but holds {listing(words)}. Mend those cells or, if they mean "
            "a blank, name them with --set 'data.missing=[...]'."
        )
    contrary = (odd["dot"] & ~odd["comma"] if decimal == "," else odd["comma"] & ~odd["dot"]).any()
    if not is_sure and (contrary or decimal is None):
        parts = dissect(cells.filter(cells.str.contains("[0-9][.,][0-9]{3}")), markers) if contrary else odd
        if len(doubtful := parts.filter("dot", "comma", "marked")):
            raise InputError(
                f"In column '{cells.name}', {listing(doubtful['cell'].unique(maintain_order=True), 3)} could hold a "
                "decimal mark or a thousands mark, and the training file does not settle it. "
                "Say which, as in --set data.decimal=,"
            )
    # Whole numbers beyond 2**53 keep their last digits only as integers.
    whole = cells.cast(pl.Int64, strict=False) if (values.abs() > 2**53).any() else None
    return without_codes(whole if whole is not None and whole.count() == values.count() else values, missing)


@dataclass
class Oddities:
    """Per column, counts of rows that the model has little to say about."""

    rows: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def __add__(self, other: "Oddities") -> "Oddities":
        return Oddities(self.rows + other.rows, self.counts + other.counts)

    def by_column(self) -> dict[str, dict[str, int]]:
        found: dict[str, dict[str, int]] = {}
        for (name, kind), count in sorted((+self.counts).items()):
            found.setdefault(name, {})[kind] = count
        return found


@dataclass(frozen=True)
class InputReader:
    """With `cleans`, a new spelling of a known category is read as that category, as befits a file."""

    model: BaseModel
    names: dict[str, str]
    cleans: bool
    decimal: str | None = None
    missing: tuple[str, ...] = ()

    def read(self, frame: pl.DataFrame, counts: bool = True) -> tuple[dict[str, Array], Oddities]:
        """Without `counts`, only the spellings are counted, which costs nothing."""
        oddities, inputs = Oddities(len(frame)), self.model.inputs
        encoded = parallel.each(lambda c: self._encode(c, frame.get_column(self.names[c.name]), oddities), inputs)
        values = with_sums({c.name: x for c, x in zip(inputs, encoded, strict=True)}, self.model.column)
        if counts:
            self._count(values, len(frame), oddities)
        return values, oddities

    def _encode(self, column: Column, cells: pl.Series, oddities: Oddities) -> Array:
        missing = (*self.model.about.missing, *self.missing) if self.cleans or not cells.dtype.is_numeric() else ()
        if column.is_number:
            return column.encode(numbers_in(cells, self.decimal or column.decimal, missing, self.decimal is not None))
        spellings, at = factorize(cells)
        key = spelling_key if column.storage == "text" else value_key
        blank_words = ("", *missing) if column.storage == "text" else marker_keys(missing)
        by_key = {key(word): BLANK for word in blank_words} | {key(s): index for s, index in column.index_of.items()}
        if column.storage == "boolean":
            by_key |= {digit: by_key[word] for digit, word in (("1", "true"), ("0", "false")) if word in by_key}
        exact = np.array([*(column.index_of.get(s, OTHER) for s in spellings), BLANK], np.int32)
        near = np.array([*(by_key.get(key(s), OTHER) for s in spellings), BLANK], np.int32)
        if (exact != near).any() and (column.storage == "text" or not self.cleans):
            kind = "respelled" if self.cleans else "near miss"
            oddities.counts[column.name, kind] += int((exact != near).take(at).sum())
        return (near if self.cleans else exact).take(at)

    def _count(self, values: Values, rows: int, oddities: Oddities) -> None:
        found = {(name, "routed by default"): mask for name, mask in self.model.unseen(values, rows).items()}
        for column in self.model.inputs:
            x = values[column.name]
            found[column.name, "blank"] = np.isnan(x) if column.is_number else x == BLANK
            if not column.is_number:
                found[column.name, "new category"] = x == OTHER
            elif column.low is not None:
                found[column.name, "out of range"] = ((x < column.low) | (x > column.high)) & ~np.isin(
                    x, column.special
                )
        oddities.counts.update({key: int(np.count_nonzero(mask)) for key, mask in found.items()})
