"""What trees, scorecards and ensembles have in common."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.condition import Condition
from riskrules.model.schema import Column, Values
from riskrules.model.spec import InputSpec, Target

Decision = Literal["approve", "refer", "decline"]
DECISIONS: tuple[Decision, ...] = ("approve", "refer", "decline")
REASONS = tuple(f"reason_{k}" for k in range(1, 5))


@dataclass(frozen=True)
class Scaling:
    base: float = 600
    odds: float = 50
    pdo: float = 20

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base - self.factor * math.log(self.odds)

    def score(self, pd: float) -> int:
        return round(self.offset + self.factor * math.log((1 - pd) / pd))

    def pd(self, score: Array) -> Array:
        return 1 / (1 + np.exp((score - self.offset) / self.factor))


@dataclass(frozen=True)
class Distribution:
    """Training rows in frozen bins of one input. Blanks come first; for a category, then any other."""

    bins: tuple[Condition, ...]
    rows: tuple[int, ...]

    @property
    def column(self) -> str:
        return self.bins[0].column


@dataclass(frozen=True, kw_only=True)
class TableCounts:
    """Per rule or score band, all loans that the row filter kept when the model was built, fitted or not."""

    rows: tuple[int, ...]
    defaults: tuple[int, ...]
    weighted_rate: float | None = None  # of defaults, where the loans have weights


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """All that later commands need besides the fitted model itself."""

    spec: InputSpec
    name: str = "loans"
    language: str = "en"
    offered: tuple[str, ...] = ()  # every feature that the learner could choose from
    # Defaults for exports.
    table: str = "applications"
    prefix: str = ""
    production_names: dict[str, str] = field(default_factory=dict)
    lowercase: bool = False
    # The references for monitoring.
    distributions: tuple[Distribution, ...] = ()
    table_counts: TableCounts | None = None
    test_auc: float | None = None
    test_auc_variance: float | None = None
    thresholds: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class BaseModel:
    metadata: Metadata
    columns: tuple[Column, ...]
    # The SHA-256 of the file, for a model that was read from an older format and so would be written otherwise.
    stored_hash: str | None = field(default=None, kw_only=True, compare=False)

    @property
    def spec(self) -> InputSpec:
        return self.metadata.spec

    @property
    def target(self) -> Target:
        return self.metadata.spec.target

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def inputs(self) -> list[Column]:
        """The columns that a table must hold."""
        return [column for column in self.columns if not column.terms]

    def outputs(self, values: Values, rows: int) -> dict[str, pl.Series]:
        raise NotImplementedError

    def unseen(self, values: Values, rows: int) -> dict[str, Array]:
        """Per column, the rows routed by default because training saw too little of their value."""
        return {}


def published_pd(rate: float) -> float:
    """The one rounding that a PD gets; it is never 0 or 1."""
    return min(max(round(float(rate), 6), 1e-6), 0.999999)
