"""Which columns go on the card, and their coefficients in a logistic regression on WoE."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import ScorecardSettings
from riskrules.core.names import sounds_like_age
from riskrules.core.text import NotAssessed, T, Text
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import ColumnBins
from riskrules.learn.regression import logistic_regression
from riskrules.learn.scorecard.merging import Grouping

NO_COLUMN = T("no column carries enough information for a scorecard")

_RIDGE = 1e-4
# Whatever the settings allow, a column without information and a copy of a column have no coefficient.
_NO_INFORMATION = 1e-12
_COPY_CORRELATION = 0.999999
# Points for an age that mere noise has shaped are unlawful where they cost the elderly. Noise seldom reaches this.
_CLEAR_STRENGTH = 12


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A column that is offered to the card."""

    position: int  # among the columns of the training rows
    binned: ColumnBins
    grouping: Grouping

    @property
    def name(self) -> str:
        return self.binned.column.name


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A coefficient on the log odds of default."""

    value: float
    standard_error: float


@dataclass(frozen=True, kw_only=True)
class Selection:
    kept: list[Candidate]  # in the order of the columns
    intercept: Estimate
    coefficients: dict[str, Estimate]  # of each column kept
    dropped: dict[str, Text]  # the reason for each of the others


def select_columns(candidates: Sequence[Candidate], block: BinnedRows, settings: ScorecardSettings) -> Selection:
    """Fill the card with the columns of the highest IV, and replace those whose coefficient has the wrong sign."""
    dropped = weak_columns(candidates, settings)
    strong = [candidate for candidate in candidates if candidate.name not in dropped]
    # Rounded, so that equal IVs keep the order of the columns.
    waiting = deque(sorted(strong, key=lambda candidate: -round(candidate.grouping.iv, 12)))
    regression = _Regression(block, capacity=min(len(waiting), settings.max_columns))
    max_correlation = min(settings.max_correlation, _COPY_CORRELATION)
    while True:
        while waiting and len(regression.columns) < settings.max_columns:
            candidate = waiting.popleft()
            objection = regression.add_unless_correlated(candidate, max_correlation)
            if objection:
                dropped[candidate.name] = objection
        if not regression.columns:
            raise NotAssessed(NO_COLUMN)
        regression.fit()
        reversed_column = regression.most_reversed()
        if reversed_column is None:
            break
        candidate = regression.remove(reversed_column)
        dropped[candidate.name] = T("beside the other columns, its points would run against its bad rates")
    for candidate in waiting:
        dropped[candidate.name] = T("the card already has {count} stronger columns", count=len(regression.columns))

    intercept, *coefficients = regression.estimates()
    return Selection(
        kept=sorted(regression.columns, key=lambda candidate: candidate.position),
        intercept=intercept,
        coefficients=dict(zip([candidate.name for candidate in regression.columns], coefficients, strict=True)),
        dropped=dropped,
    )


def weak_columns(candidates: Sequence[Candidate], settings: ScorecardSettings) -> dict[str, Text]:
    """The columns that say too little on their own, each with the reason."""
    weak = {}
    for candidate in candidates:
        iv = candidate.grouping.iv
        is_age = sounds_like_age(candidate.name)
        if iv < max(settings.min_iv, _NO_INFORMATION):
            weak[candidate.name] = T("IV {iv:.4f} is under {limit:g}", iv=iv, limit=settings.min_iv)
        elif candidate.grouping.strength <= (_CLEAR_STRENGTH if is_age else 0) and candidate.name not in settings.bins:
            weak[candidate.name] = T("IV {iv:.4f} is no more than chance gives with these bins", iv=iv)
    return weak


class _Regression:
    """A logistic regression on WoE whose columns come and go. Each fit starts from the last one's coefficients."""

    def __init__(self, block: BinnedRows, capacity: int) -> None:
        self.block = block
        self.weight = block.weights / block.weights.mean()
        self.columns: list[Candidate] = []
        # These have room for `capacity` columns, of which the first len(self.columns) are in use.
        self.standardized = np.empty((capacity, len(block.y)))  # [column, row]: WoE with mean 0 and deviation 1
        self.design = np.ones((1 + capacity, len(block.y)))  # [coefficient, row]: ones, then each column's WoE
        self.woe = self.design[1:]  # [column, row], a view
        bad = max(self.weight @ block.y, 0.5)
        good = max(self.weight @ (1 - block.y), 0.5)
        self.beta = np.array([math.log(bad / good)])  # [coefficient], the intercept first
        self.errors = np.empty(0)  # [coefficient], once fitted

    def add_unless_correlated(self, candidate: Candidate, max_correlation: float) -> Text | None:
        """Add the column, or give the reason for leaving it out."""
        grouping = candidate.grouping
        woe = grouping.woe[grouping.group_of_code].take(self.block.codes[:, candidate.position])
        standardized = (woe - woe.mean()) / (woe.std() or 1)
        count = len(self.columns)
        correlations = np.abs(self.standardized[:count] @ standardized / len(woe)).round(9)
        if correlations.max(initial=0) > max_correlation:
            twin = self.columns[correlations.argmax()].name
            return T("its WoE correlates {value:.2f} with the stronger {twin}", value=correlations.max(), twin=twin)
        self.columns.append(candidate)
        self.standardized[count] = standardized
        self.woe[count] = woe
        # A first guess. Alone, a column's coefficient is -1; beside others it is nearer to 0.
        self.beta = np.append(self.beta, -0.5 / math.sqrt(len(self.columns)))
        return None

    def remove(self, index: int) -> Candidate:
        self.beta = np.delete(self.beta, 1 + index)
        self.woe[index:-1] = self.woe[index + 1 :]
        self.standardized[index:-1] = self.standardized[index + 1 :]
        return self.columns.pop(index)

    def fit(self) -> None:
        design = self.design[: len(self.beta)]
        self.beta, covariance = logistic_regression(design, self.block.y, self.weight, ridge=_RIDGE, start=self.beta)
        self.errors = np.sqrt(np.diag(covariance))

    def most_reversed(self) -> int | None:
        """The index of the column whose coefficient most clearly has the wrong sign, if any has.

        A higher WoE is safer, so each coefficient on the log odds of default must be negative.
        """
        z_scores = self.beta[1:] / self.errors[1:]
        index = int(z_scores.argmax())
        return None if z_scores[index] < 0 else index

    def estimates(self) -> list[Estimate]:
        """The intercept, then each column's coefficient."""
        # Rounded, since linear algebra libraries differ in their last digits.
        return [
            Estimate(value=float(f"{value:.7g}"), standard_error=float(f"{error:.6g}"))
            for value, error in zip(self.beta, self.errors, strict=True)
        ]
