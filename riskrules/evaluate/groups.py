"""The groups of a protected column."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from riskrules.core.text import T, Words, plain_number, visible
from riskrules.core.types import Array
from riskrules.data.sample.protected import is_age
from riskrules.learn.rare import RARE_ROWS
from riskrules.model.schema import factorize, number_values
from riskrules.model.spellings import value_key

ELDERLY_FROM = 62
_AGE_EDGES = (24.0, 39.0, ELDERLY_FROM - 1.0)
_MAX_CODES = 12
_MAX_GROUPS = 20


@dataclass(frozen=True)
class Groups:
    """Ranges of a number, or listed values. The last two groups hold the rare values and the blanks."""

    column: str
    names: list[Words]
    edges: tuple[float, ...] | None
    keys: dict[str, int]

    @staticmethod
    def of(cells: pl.Series) -> "Groups":
        rest: list[Words] = [T("Rarer values"), T("Missing")]
        if cells.dtype.is_numeric() and cells.n_unique() > _MAX_CODES:
            values = number_values(cells)
            quartiles = np.quantile(values[np.isfinite(values)], (0.25, 0.5, 0.75))
            edges = _AGE_EDGES if is_age(cells.name) else tuple(sorted({float(f"{q:.2g}") for q in quartiles}))
            shown = [plain_number(edge) for edge in edges]
            names: list[Words] = [f"≤ {shown[0]}", *(f"> {a}, ≤ {b}" for a, b in pairwise(shown)), f"> {shown[-1]}"]
            return Groups(cells.name, names + rest, edges, {})
        spellings, at = factorize(cells)
        sizes: Counter[str] = Counter()
        labels: dict[str, str] = {}
        for count, spelling in sorted(
            zip(np.bincount(at, minlength=len(spellings)).tolist(), spellings, strict=False), reverse=True
        ):
            sizes[value_key(spelling)] += count
            labels.setdefault(value_key(spelling), visible(spelling.strip()))
        keys = sorted(key for key, count in sizes.most_common(_MAX_GROUPS) if key and count >= RARE_ROWS)
        return Groups(cells.name, [*(labels[key] for key in keys), *rest], None, {key: k for k, key in enumerate(keys)})

    def index(self, frame: pl.DataFrame) -> Array:
        cells, blank = frame[self.column], len(self.names) - 1
        if self.edges is not None:
            values = number_values(cells)
            return np.where(np.isnan(values), blank, np.searchsorted(self.edges, values))
        (spellings, at), known = factorize(cells), self.keys | {"": blank}
        return np.array([known.get(value_key(s), blank - 1) for s in (*spellings, "")]).take(at)
