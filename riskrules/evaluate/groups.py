"""The groups of a protected column, or of an age."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from riskrules.core.blocks import add
from riskrules.core.samples import Batch
from riskrules.core.text import T, Words, plain_number, say, visible
from riskrules.core.types import Array
from riskrules.data.sample.ages import ELDERLY_FROM, AgeScale, latest_year
from riskrules.data.sample.features import Features
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.cube import months_of
from riskrules.learn.rare import RARE_ROWS
from riskrules.model.schema import factorize, number_values
from riskrules.model.spellings import value_key

_AGE_EDGES = (24.0, 39.0, ELDERLY_FROM - 1.0)
_MAX_CODES = 12  # a number column with more values is cut into ranges
_MAX_GROUPS = 20
_AGE_NAMES = (T("Under 62"), T("62 and over"))
_LAST_NAMES = (T("Rarer values"), T("Missing"))


@dataclass(frozen=True, kw_only=True)
class Groups:
    """Ranges of a number, or listed values. The last two groups hold the rare values and the blanks."""

    column: str
    names: tuple[Words, ...]
    edges: tuple[float, ...] = ()  # a range holds the values up to its edge
    value_keys: tuple[str, ...] = ()  # of the listed values

    age: AgeScale | None = None  # set where the column is the applicant's age
    is_protected: bool = True  # an age that is not may be an input, and may favour the elderly

    @staticmethod
    def of(cells: pl.Series, *, is_protected: bool, latest_year: int | None) -> "Groups | None":
        """The groups that these cells show. None for a column that is neither protected nor an age."""
        age = AgeScale.of(cells, latest_year)
        if not is_protected:
            names = (*_AGE_NAMES, *_LAST_NAMES)
            return Groups(column=cells.name, names=names, age=age, is_protected=False) if age else None
        if cells.dtype.is_numeric() and cells.n_unique() > _MAX_CODES:
            return _ranges(cells, age)
        return replace(_listed_values(cells), age=age)

    def __len__(self) -> int:
        return len(self.names)

    def index(self, frame: pl.DataFrame) -> Array:
        """Each row's group."""
        cells = frame[self.column]
        rare = len(self) - 2
        blank = len(self) - 1
        if self.age and not self.is_protected:
            years = self.age.years(cells)
            return np.where(np.isnan(years), blank, years >= ELDERLY_FROM)
        if self.edges:
            values = np.floor(self.age.years(cells)) if self.age else number_values(cells)
            return np.where(np.isnan(values), blank, np.searchsorted(self.edges, values))
        known = {key: group for group, key in enumerate(self.value_keys)} | {"": blank}
        spellings, positions = factorize(cells)
        groups = [known.get(value_key(spelling), rare) for spelling in spellings]
        return np.array([*groups, blank]).take(positions)


def compared_groups(loans: Loans, features: Features, sample: pl.DataFrame) -> list[Groups]:
    """Of each protected column, and of the applicant's age, as a sample of the loans shows them."""
    needs_year = features.compared and loans.config.data.date
    year = latest_year(loans.batches().reduce(_rows_by_year, add)) if needs_year else None
    found = [
        Groups.of(sample[name], is_protected=name in features.protected, latest_year=year) for name in features.compared
    ]
    return [groups for groups in found if groups]


def _rows_by_year(batch: Batch) -> list[tuple[int, int]]:
    months = months_of(batch.roles)
    years, rows = np.unique(months[months >= 0] // 12, return_counts=True)
    return list(zip(years.tolist(), rows.tolist(), strict=True))


def _ranges(cells: pl.Series, age: AgeScale | None) -> Groups:
    edges: tuple[float, ...] = _AGE_EDGES
    if not age:
        values = number_values(cells)
        quartiles = np.quantile(values[np.isfinite(values)], (0.25, 0.5, 0.75))
        edges = tuple(sorted({float(f"{quartile:.2g}") for quartile in quartiles}))
    shown = [plain_number(edge) for edge in edges]
    middle = [f"> {low}, ≤ {high}" for low, high in pairwise(shown)]
    return Groups(
        column=cells.name, names=(f"≤ {shown[0]}", *middle, f"> {shown[-1]}", *_LAST_NAMES), edges=edges, age=age
    )


def _listed_values(cells: pl.Series) -> Groups:
    spellings, positions = factorize(cells)
    counts = np.bincount(positions, minlength=len(spellings))[: len(spellings)].tolist()
    sizes: Counter[str] = Counter()
    labels: dict[str, str] = {}
    # The commonest spelling of a value names it.
    for count, spelling in sorted(zip(counts, spellings, strict=True), reverse=True):
        sizes[value_key(spelling)] += count
        labels.setdefault(value_key(spelling), _label(spelling))
    keys = sorted(key for key, count in sizes.most_common(_MAX_GROUPS) if key and count >= RARE_ROWS)
    return Groups(column=cells.name, names=(*(labels[key] for key in keys), *_LAST_NAMES), value_keys=tuple(keys))


def _label(spelling: str) -> str:
    """A value that is spelt like one of the last two groups gets quotes, so that no two groups share a name."""
    label = visible(spelling.strip())
    is_taken = any(label == say(name, language) for name in _LAST_NAMES for language in ("en", "zh"))
    return f'"{label}"' if is_taken else label
