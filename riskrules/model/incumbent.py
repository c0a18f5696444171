"""The model in use today. Only its output is known, which a column of the loan table holds."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from riskrules.core.text import plain_number, visible
from riskrules.core.types import Array
from riskrules.model.base import BaseModel
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column
from riskrules.model.segments import Segments

_TOLERANCE = 1e-14


@dataclass(frozen=True, kw_only=True)
class Incumbent(BaseModel):
    """It has no rules, so it is evaluated but never stored or exported. Its segments are its bands, the safest first.

    A loan's *value* is its score or PD, or the position of its grade from 1. Its *risk* is the value, negated where
    higher is safer. Both are NaN for an unrated loan.
    """

    type_name: ClassVar[str] = "incumbent"

    kind: Literal["score", "grade", "pd"]
    higher: Literal["riskier", "safer"]
    edges: tuple[float, ...]  # rising values; a band holds those up to its edge
    cutoff: float | None = None  # the riskiest value that is approved today
    # Where the master scale names its grades: for each band, its position in `grades`.
    grade_of_band: tuple[int, ...] = ()
    suspected_codes: tuple[float, ...] = ()  # values that look like special codes, and are ranked all the same

    @property
    def source(self) -> Column:
        return self.columns[0]

    @property
    def tables(self) -> tuple[RuleTable, ...]:
        return ()

    @cached_property
    def output_types(self) -> dict[str, type]:
        types: dict[str, type] = {"band": int}
        if self.kind == "pd":
            types["pd"] = float
        if self.cutoff is not None:
            types["decision"] = str
        return types

    @cached_property
    def segments(self) -> Segments:
        names = self._rising_names if self.higher == "riskier" else self._rising_names[::-1]
        return Segments(key="segment", names=names, output="band", edges=range(len(self.edges)), training_rows=())

    @property
    def _rising_names(self) -> list[str]:
        if self.kind == "grade":
            return [visible(category.label) for category in self.source.categories]
        if not self.edges:
            return ["–"]
        shown = [self.value_name(edge) for edge in self.edges]
        return [f"≤ {shown[0]}", *(f"> {low}, ≤ {high}" for low, high in pairwise(shown)), f"> {shown[-1]}"]

    def value_name(self, value: float) -> str:
        if self.kind == "grade":
            return visible(self.source.categories[int(value) - 1].label)
        return f"{plain_number(float(f'{100 * value:.14g}'))}%" if self.kind == "pd" else plain_number(value)

    @property
    def sign(self) -> int:
        return 1 if self.higher == "riskier" else -1

    @property
    def riskiest_approved(self) -> float:
        """The risk up to which today's cut-off approves. It allows for 1.1 / 100, which is a little over 0.011."""
        assert self.cutoff is not None
        return self.sign * self.cutoff + _TOLERANCE * abs(self.cutoff)

    def values(self, frame: pl.DataFrame) -> Array:
        return rated_values(self.source, frame)

    def bands(self, values: Array) -> Array:
        """Each value's position in `segments`; one past the last for an unrated loan."""
        rising = np.searchsorted(self.edges, values)
        band = rising if self.higher == "riskier" else len(self.edges) - rising
        return np.where(np.isnan(values), len(self.segments), band).astype(np.int16)


def rated_values(column: Column, frame: pl.DataFrame) -> Array:
    """Each loan's number, or the position of its grade from 1. NaN for a blank or a special code."""
    cells = frame[column.name]
    if column.is_number and cells.dtype == pl.Float32:
        # Widened as it stands, a PD of 0.1 would lie just above a cut-off of 10%.
        cells = cells.cast(pl.String).cast(pl.Float64)
    encoded = column.encode(cells)
    if not column.is_number:
        return np.where(encoded >= 0, encoded + 1.0, np.nan)
    return np.where(np.isfinite(encoded) & ~np.isin(encoded, column.special), encoded, np.nan)
