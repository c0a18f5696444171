"""What trees, scorecards and ensembles have in common."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from riskrules.model.condition import Condition
from riskrules.model.schema import Array, Column, Values

Decision = Literal["approve", "refer", "decline"]
DECISIONS: tuple[Decision, ...] = ("approve", "refer", "decline")
REASONS = tuple(f"reason_{k}" for k in range(1, 5))


@dataclass(frozen=True)
class Target:
    """The outcome, with its values spelt out so that later files are read the same way."""

    column: str
    kind: Literal["default", "class", "amount"] = "default"
    bad: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    indeterminate: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    storage: Literal["float", "integer", "text", "boolean"] = "text"
    window_months: int | None = None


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


@dataclass(frozen=True)
class About:
    """All that later commands need besides the fitted model itself."""

    target: Target
    name: str = "loans"
    language: str = "en"
    # The columns with a role, and how the training file was read.
    id: str | None = None
    date: str | None = None
    weight: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    offered: tuple[str, ...] = ()  # every feature that the learner could choose from
    # Defaults for exports.
    table: str = "applications"
    prefix: str = ""
    production_names: dict[str, str] = field(default_factory=dict)
    lowercase: bool = False
    # The references for monitoring.
    distributions: tuple[Distribution, ...] = ()
    test_auc: float | None = None
    test_auc_variance: float | None = None
    thresholds: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class BaseModel:
    about: About
    columns: tuple[Column, ...]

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
