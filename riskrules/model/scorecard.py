"""A points scorecard: the score is the sum of the printed whole points."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.base import DECISIONS, REASONS, BaseModel, Scaling
from riskrules.model.condition import Condition, bin_index, check_partition
from riskrules.model.schema import Values


@dataclass(frozen=True)
class CardBin:
    condition: Condition
    woe: float  # ln(share of goods / share of bads): higher is safer
    points: int
    unseen: bool = False  # too rare to judge, so it takes the column's fewest points


@dataclass(frozen=True)
class Characteristic:
    column: str
    bins: tuple[CardBin, ...]
    iv: float
    coefficient: float
    standard_error: float

    @property
    def best(self) -> int:
        return max(b.points for b in self.bins)

    @property
    def output(self) -> str:
        return f"points_{self.column}"


@dataclass(frozen=True)
class Cutoffs:
    decline_below: int
    refer_below: int

    @property
    def limits(self) -> dict[str, int]:
        """The score under which each adverse decision applies, in the order of testing."""
        refers = {"refer": self.refer_below} if self.refer_below > self.decline_below else {}
        return {"decline": self.decline_below, **refers}


@dataclass(frozen=True)
class Scorecard(BaseModel):
    characteristics: tuple[Characteristic, ...]
    intercept: float
    intercept_error: float
    scaling: Scaling
    band_edges: tuple[int, ...] = ()  # a band holds the scores up to its edge
    band_rows: tuple[int, ...] = ()
    cutoffs: Cutoffs | None = None
    type: Literal["scorecard"] = "scorecard"

    def __post_init__(self) -> None:
        for item in self.characteristics:
            if item.column not in self.column:
                raise ValueError(f"the card uses the unknown column {item.column}")
            check_partition(tuple(b.condition for b in item.bins), self.column[item.column])

    @property
    def has_decisions(self) -> bool:
        return self.cutoffs is not None

    @property
    def reason_groups(self) -> dict[str, list[Characteristic]]:
        """Columns that share a wording count as one reason."""
        groups: dict[str, list[Characteristic]] = {}
        for item in self.characteristics:
            column = self.column[item.column]
            groups.setdefault(column.reason or column.label or column.name, []).append(item)
        return groups

    def bin_indices(self, values: Values) -> list[Array]:
        return [
            bin_index((b.condition for b in item.bins), self.column[item.column], values[item.column])
            for item in self.characteristics
        ]

    def points(self, values: Values) -> dict[str, Array]:
        return {
            item.output: np.array([b.points for b in item.bins]).take(index)
            for item, index in zip(self.characteristics, self.bin_indices(values), strict=True)
        }

    def score(self, values: Values) -> Array:
        return np.sum(list(self.points(values).values()), axis=0)

    def decision_index(self, score: Array) -> Array:
        assert self.cutoffs
        return (score < self.cutoffs.refer_below).astype(np.uint32) + (score < self.cutoffs.decline_below)

    def outputs(self, values: Values, rows: int) -> dict[str, pl.Series]:
        points = self.points(values)
        score = np.sum(list(points.values()), axis=0)
        outputs = {"score": pl.Series(score), "pd": pl.Series(self.scaling.pd(score))}
        if self.cutoffs:
            decision = self.decision_index(score)
            outputs["decision"] = pl.Series(DECISIONS).gather(decision)
            outputs |= self._reasons(points, decision > 0)
        return outputs | {name: pl.Series(column) for name, column in points.items()}

    def _reasons(self, points: dict[str, Array], adverse: Array) -> dict[str, pl.Series]:
        groups = self.reason_groups
        shortfalls = np.zeros((len(adverse), max(len(groups), len(REASONS))), np.int32)
        for position, items in enumerate(groups.values()):
            shortfalls[:, position] = sum(item.best - points[item.output] for item in items) * adverse
        ranked = np.argsort(-shortfalls, axis=1, kind="stable")[:, : len(REASONS)]
        ranked[np.take_along_axis(shortfalls, ranked, axis=1) <= 0] = len(groups)
        wordings = pl.Series([*groups, None])
        return {name: wordings.gather(ranked[:, k]) for k, name in enumerate(REASONS)}

    def unseen(self, values: Values, rows: int) -> dict[str, Array]:
        return {
            item.column: np.array([b.unseen for b in item.bins]).take(index)
            for item, index in zip(self.characteristics, self.bin_indices(values), strict=True)
        }
