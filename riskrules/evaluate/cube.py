"""Counts by keys. Cubes add up over batches and executors, so no analysis needs the rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from riskrules.core.samples import ROW_STATUSES, Roles
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts

NO_DATE = "no_date"  # the name of the period of loans without a date

MAX_PERIODS = 24


@dataclass(frozen=True)
class Cube:
    """A row, called a cell, for each combination of the keys that occurs. The other columns are those of `Counts`."""

    frame: pl.DataFrame
    keys: tuple[str, ...]

    @staticmethod
    def of(keys: Mapping[str, Array | pl.Series], roles: Roles, errors: Array | None = None) -> "Cube":
        """`row_status` is always a key. A loan without an outcome adds 0 to the sums of outcomes."""
        keys = {"row_status": roles.row_status, **keys}
        loans = {"y": np.nan_to_num(roles.y), "w": roles.weights}
        y = pl.col("y")
        w = pl.col("w")
        sums = {
            "rows": pl.len().cast(pl.Float64),
            "outcome": y.sum(),
            "weight": w.sum(),
            "weighted_outcome": (w * y).sum(),
            "weighted_outcome_square": (w * y * y).sum(),
            "square_weight": (w * w).sum(),
            "square_weighted_outcome": (w * w * y).sum(),
        }
        if roles.exposure is not None:
            loans["amount"] = roles.exposure
            sums["exposure"] = (w * pl.col("amount")).sum()
            sums["bad_exposure"] = (w * pl.col("amount") * y).sum()
        if errors is not None:
            loans["error"] = np.nan_to_num(errors)
            sums["absolute_error"] = (w * pl.col("error").abs()).sum()
            sums["squared_error"] = (w * pl.col("error") ** 2).sum()

        cells = pl.DataFrame({**keys, **loans}).group_by(list(keys)).agg(**sums)
        if "pd" in keys:
            cells = cells.with_columns(expected_bad=pl.col("weight") * pl.col("pd"))
        return Cube(cells, tuple(keys))

    @staticmethod
    def of_hits(*, rule: Array, row: Array, roles: Roles) -> "Cube":
        """By month and `rule`, from pairs of a rule and a row that it hits. A loan can count under several rules."""
        hit_roles = roles.take(row)
        return Cube.of({"month": months_of(hit_roles), "rule": rule}, hit_roles)

    def __add__(self, other: "Cube") -> "Cube":
        return Cube(pl.concat([self.frame, other.frame]).group_by(self.keys).sum(), self.keys)

    def __len__(self) -> int:
        return len(self.frame)

    def key(self, name: str) -> Array:
        """One key's value in each cell."""
        return self.frame[name].to_numpy()

    def with_key(self, name: str, values: Array) -> "Cube":
        """The same cells, with new values for one key."""
        return Cube(self.frame.with_columns(pl.Series(name, values)), self.keys)

    def with_pds(self, pds: Array) -> "Cube":
        """The same cells, with other PDs and the defaults that those expect."""
        return Cube(self.frame.with_columns(pd=pds, expected_bad=self.key("weight") * pds), self.keys)

    def with_expected(self, predictions: Array) -> "Cube":
        """The same cells, with the sums that these predictions of an amount expect."""
        return Cube(self.frame.with_columns(expected_bad=self.key("weight") * predictions), self.keys)

    def filter(self, is_taken: Array) -> "Cube":
        return Cube(self.frame.filter(pl.Series(is_taken, dtype=pl.Boolean)), self.keys)

    def only(self, row_status: int | Sequence[int]) -> "Cube":
        """The loans of these samples or exclusions."""
        return self.filter(np.isin(self.key("row_status"), row_status))

    def unfiltered(self) -> "Cube":
        """All loans that data.where keeps, with or without an outcome."""
        return self.filter(self.key("row_status") != ROW_STATUSES.index("filtered"))

    def with_average_weights(self) -> "Cube":
        """Loans without an outcome may have no weight. Where volumes are compared, each counts as an average loan."""
        weight = self.key("weight")
        lacks_weight = (weight == 0) & (self.key("row_status") != ROW_STATUSES.index("no_weight"))
        if not lacks_weight.any():
            return self
        rows = self.key("rows")
        average = weight.sum() / rows[weight > 0].sum() if weight.any() else 1.0
        added = np.where(lacks_weight, rows * average, 0)
        sums = {"weight": pl.col("weight") + added, "square_weight": pl.col("square_weight") + added * average}
        if "pd" in self.keys:
            sums["expected_bad"] = pl.col("expected_bad") + pl.col("pd") * added
        return Cube(self.frame.with_columns(**sums), self.keys)

    @cached_property
    def cells(self) -> Counts:
        """A group per cell."""
        return Counts(**{name: self.key(name) for name in self.frame.columns if name not in self.keys})

    def grouped(self, group: Array, size: int) -> Counts:
        """`size` groups, given the group of each cell."""
        group = group.astype(np.int64)
        return self.cells.mapped(lambda sums: np.bincount(group, weights=sums, minlength=size).astype(float))

    def by(self, key: str, size: int) -> Counts:
        return self.grouped(self.key(key), size)

    def crossed(self, first: Array, second: Array, shape: tuple[int, int]) -> Counts:
        """Counts whose sums are tables, given the row and the column of each cell."""
        height, width = shape
        flat = self.grouped(first.astype(np.int64) * width + second, height * width)
        return flat.mapped(lambda sums: sums.reshape(shape))

    def where(self, masks: Iterable[Array]) -> Counts:
        """One group per mask over the cells. Masks may overlap, and may hold shares."""
        members = list(masks)
        return self.cells.merged(np.reshape(members, (len(members), len(self))))

    def by_period(self) -> dict[str, "Cube"]:
        names, period = self.periods()
        return {name: self.filter(period == position) for position, name in enumerate(names)}

    def periods(self, max_periods: int = MAX_PERIODS) -> tuple[list[str], Array]:
        """The names of the periods, and each cell's. Months, quarters or years: the finest that stays readable."""
        month = self.key("month")
        length = next((months for months in (1, 3) if len(np.unique(month // months)) <= max_periods), 12)
        first_months, period = np.unique(np.where(month < 0, -1, month // length * length), return_inverse=True)
        return [_period_name(first_month, length) for first_month in first_months.tolist()], period


def month_name(month: int) -> str:
    return _period_name(month, length=1)


def _period_name(first_month: int, length: int) -> str:
    if first_month < 0:
        return NO_DATE
    year, month = divmod(first_month, 12)
    names = {1: f"{year}-{month + 1:02}", 3: f"{year}-Q{month // 3 + 1}", 12: str(year)}
    return names[length]


def months_of(roles: Roles) -> Array:
    """The key `month`, also for loans without dates."""
    return np.full(len(roles.y), -1, np.int32) if roles.month is None else roles.month
