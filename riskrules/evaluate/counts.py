"""Sums of rows by keys. They add up over batches and executors, and every rate in a report comes from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from riskrules.core.metrics import Ranking, fisher_p, jeffreys_interval, ratio
from riskrules.core.samples import Roles
from riskrules.core.text import T, Words
from riskrules.core.types import Array
from riskrules.evaluate.tables import HIGH, LOW, Col

_MAX_PERIODS = 24


@dataclass(frozen=True)
class Counts:
    """Sums per group, of products of y (1 for a default, or the amount), the weight w and the exposure e."""

    sums: Mapping[str, Array]

    def __getitem__(self, groups: Any) -> "Counts":
        return Counts({name: values[groups] for name, values in self.sums.items()})

    def merged(self, members: Array) -> "Counts":
        """New groups, each the sum of those that its row of `members` marks."""
        return Counts({name: np.asarray(members, float) @ values for name, values in self.sums.items()})

    @property
    def total(self) -> "Counts":
        return self.merged(np.ones((1, len(self.n))))

    @property
    def n(self) -> Array:
        return np.rint(self.sums["n"]).astype(np.int64)

    @property
    def bad(self) -> Array:
        return np.rint(self.sums["y"]).astype(np.int64)

    @property
    def weight(self) -> Array:
        return self.sums["w"]

    @property
    def bad_weight(self) -> Array:
        return self.sums["wy"]

    @property
    def rate(self) -> Array:
        return ratio(self.bad_weight, self.weight)

    @property
    def effective(self) -> Array:
        """Kish's effective number of loans."""
        return np.nan_to_num(ratio(self.weight**2, self.sums["ww"]))

    @property
    def effective_bad(self) -> Array:
        return np.nan_to_num(self.rate) * self.effective

    @property
    def interval(self) -> tuple[Array, Array]:
        return jeffreys_interval(np.minimum(self.effective_bad, self.effective), self.effective)

    @property
    def mean_interval(self) -> tuple[Array, Array]:
        """Student's interval for a mean amount."""
        variance = np.maximum(ratio(self.sums["wyy"], self.weight) - self.rate**2, 0)
        freedom = np.where(self.effective > 1.001, self.effective - 1, np.nan)
        half = stdtrit(freedom, 0.975) * np.sqrt(variance / freedom)
        return self.rate - half, self.rate + half

    @property
    def amount_rate(self) -> Array:
        return ratio(self.sums["ey"], self.sums["e"])

    def ranking(self, risk: Array) -> Ranking:
        return Ranking.of(risk, self.weight - self.bad_weight, self.bad_weight)

    def auc_variance(self, risk: Array) -> float:
        total, ranking = {name: values.sum() for name, values in self.sums.items()}, self.ranking(risk)
        if not ranking.has_both or total["ww"] <= total["wwy"]:
            return np.nan
        goods = (total["w"] - total["wy"]) ** 2 / (total["ww"] - total["wwy"])
        return ranking.auc_variance(goods, total["wy"] ** 2 / total["wwy"])

    def same_rate_p(self, other: "Counts") -> Array:
        """Per group, Fisher's p that the two have one rate."""
        pairs = zip(self.effective_bad, self.effective, other.effective_bad, other.effective, strict=True)
        return np.array([fisher_p(*pair) for pair in pairs])

    def rate_columns(self, group: Words | None = None) -> list[Col]:
        """A default rate never stands without its counts and its interval."""
        low, high = self.interval
        return [
            Col(T("Loans"), self.n, "count", group),
            Col(T("Defaults"), self.bad, "count", group),
            Col(T("Default rate"), self.rate, "percent", group),
            Col(LOW, low, "percent", group),
            Col(HIGH, high, "percent", group),
        ]

    def outcome_columns(self, kind: str, group: Words | None = None) -> list[Col]:
        if kind == "default":
            return self.rate_columns(group)
        headings = (T("Mean"), LOW, HIGH) if kind == "amount" else ()
        means = zip(headings, (self.rate, *self.mean_interval), strict=False)
        return [Col(T("Loans"), self.n, "count", group), *(Col(h, values, "amount", group) for h, values in means)]


@dataclass(frozen=True)
class Cube:
    frame: pl.DataFrame
    keys: tuple[str, ...]

    @staticmethod
    def of(keys: Mapping[str, Any], roles: Roles, **extra: Array) -> "Cube":
        """`extra` are further values to sum by weight. Rows without an outcome count as 0."""
        y, w, keys = pl.col("y"), pl.col("w"), {"row_status": roles.row_status, **keys}
        values = {"y": np.nan_to_num(roles.y), "w": roles.weights, **extra}
        sums = {
            "n": pl.len().cast(pl.Float64),
            "y": y.sum(),
            "w": w.sum(),
            "wy": (w * y).sum(),
            "wyy": (w * y * y).sum(),
        }
        sums |= {"ww": (w * w).sum(), "wwy": (w * w * y).sum(), **{name: (w * pl.col(name)).sum() for name in extra}}
        if roles.exposure is not None:
            values["e"] = roles.exposure
            sums |= {"e": (w * pl.col("e")).sum(), "ey": (w * pl.col("e") * y).sum()}
        return Cube(pl.DataFrame({**keys, **values}).group_by(list(keys)).agg(**sums), tuple(keys))

    def __add__(self, other: "Cube") -> "Cube":
        return Cube(pl.concat([self.frame, other.frame]).group_by(self.keys).sum(), self.keys)

    def only(self, **keys: Any) -> "Cube":
        taken = np.all([np.isin(self.key(key), wanted) for key, wanted in keys.items()], axis=0)
        return Cube(self.frame.filter(pl.Series(taken, dtype=pl.Boolean)), self.keys)

    def key(self, name: str) -> Array:
        return self.frame[name].to_numpy()

    @property
    def cells(self) -> Counts:
        return Counts({name: self.key(name) for name in self.frame.columns if name not in self.keys})

    def grouped(self, group: Array, size: int) -> Counts:
        return Counts(
            {name: np.bincount(group, values, size).astype(float) for name, values in self.cells.sums.items()}
        )

    def by(self, key: str, size: int) -> Counts:
        return self.grouped(self.key(key).astype(np.int64), size)

    def crossed(self, first: Array, rows: int, key: str, columns: int) -> Counts:
        """Counts whose sums are tables: [first, key]."""
        flat = self.grouped(first.astype(np.int64) * columns + self.key(key), rows * columns)
        return Counts({name: values.reshape(rows, columns) for name, values in flat.sums.items()})

    def where(self, masks: Iterable[Array]) -> Counts:
        """One group per mask over the cube's cells. Masks may overlap, and may hold shares."""
        rows = list(masks)
        return self.cells.merged(np.reshape(rows, (len(rows), len(self.frame))))

    def periods(self) -> tuple[list[Words], Array]:
        """The names of the periods, and each cell's. Months, quarters or years: the finest that stays readable."""
        month = self.key("month")
        length = next((n for n in (1, 3) if len(np.unique(month // n)) <= _MAX_PERIODS), 12)
        found, period = np.unique(np.where(month < 0, -1, month // length * length), return_inverse=True)
        names = [
            {1: f"{y}-{m + 1:02}", 3: f"{y}-Q{m // 3 + 1}", 12: str(y)}[length]
            for y, m in zip(*np.divmod(found, 12), strict=True)
        ]
        return [T("No date") if start < 0 else name for start, name in zip(found, names, strict=True)], period
