"""A logistic regression with one coefficient for each column of the card, and the errors of those coefficients."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.regression import logistic_regression
from riskrules.model.scaling import logistic

_RIDGE = 1e-4
# An error of this many log odds, per standard deviation of a column, may mean that the column separates the outcomes.
_SEPARATING_ERROR = 1.0


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A coefficient on the log odds of default."""

    value: float
    standard_error: float


class CardRegression:
    """Its columns come and go, and each fit starts from the last one's coefficients.

    A column holds each row's WoE, or other values of which the higher are safer; so its coefficient should be negative.
    """

    def __init__(self, block: BinnedRows, capacity: int) -> None:
        self.block = block
        self.weight = block.weights / block.weights.mean()
        # These have room for `capacity` columns, of which the first len(self) are in use.
        self.standardized = np.empty((capacity, len(block.y)))  # [column, row]: WoE with mean 0 and deviation 1
        self.design = np.ones((1 + capacity, len(block.y)))  # [coefficient, row]: ones, then each column's WoE
        self.woe = self.design[1:]  # [column, row], a view
        bad = max(self.weight @ block.y, 0.5)
        good = max(self.weight @ (1 - block.y), 0.5)
        self.beta = np.array([math.log(bad / good)])  # [coefficient], the intercept first
        self.errors = np.empty(0)  # [coefficient], once fitted
        self.spreads: list[float] = []  # [column]: its standard deviation
        self.membership = None  # [customer, row]
        if block.customer is not None:
            from scipy import sparse  # slow to load

            _, customer = np.unique(block.customer, return_inverse=True)
            self.membership = sparse.csr_array((np.ones(len(customer)), (customer, np.arange(len(customer)))))

    def __len__(self) -> int:
        return len(self.beta) - 1

    def add(self, woe: Array) -> None:
        self.spreads.append(float(woe.std()))
        self.standardized[len(self)] = (woe - woe.mean()) / (self.spreads[-1] or 1)
        self.woe[len(self)] = woe
        # A first guess. Alone, a column's coefficient is -1; beside others it is nearer to 0.
        self.beta = np.append(self.beta, -0.5 / math.sqrt(len(self) + 1))

    def correlations_of_last(self) -> Array:
        """With each earlier column, without their signs."""
        last = len(self) - 1
        return np.abs(self.standardized[:last] @ self.standardized[last] / len(self.weight)).round(9)

    def remove(self, index: int) -> None:
        last = len(self) - 1
        self.woe[index:last] = self.woe[index + 1 : last + 1]
        self.standardized[index:last] = self.standardized[index + 1 : last + 1]
        self.beta = np.delete(self.beta, 1 + index)
        del self.spreads[index]

    def fit(self) -> None:
        design = self.design[: len(self.beta)]
        self.beta, covariance = logistic_regression(design, self.block.y, self.weight, ridge=_RIDGE, start=self.beta)
        if self.block.weight is not None or self.membership is not None:
            covariance = self._sandwich(design, covariance)
        self.errors = np.sqrt(np.diag(covariance))

    def _sandwich(self, design: Array, covariance: Array) -> Array:
        """Huber and White's covariance. A weight is not so many loans, and a customer's rows are not independent."""
        scores = (design * (self.weight * (self.block.y - logistic(self.beta @ design)))).T  # [row, coefficient]
        if self.membership is not None:
            scores = self.membership @ scores
        return covariance @ (scores.T @ scores) @ covariance

    @property
    def z_scores(self) -> Array:
        """[column]. Rounded, since linear algebra libraries differ in their last digits."""
        return (self.beta[1:] / self.errors[1:]).round(6)

    def p_value(self, index: int) -> float:
        """Of the test that a column's coefficient is 0.

        It is Wald's. That fails where a column separates the outcomes, so there it is the likelihood ratio.
        """
        if self.errors[1 + index] * self.spreads[index] < _SEPARATING_ERROR:
            return float(chdtrc(1, self.z_scores[index] ** 2))
        design = self.design[: len(self.beta)]
        others = np.delete(design, 1 + index, axis=0)
        beta, _ = logistic_regression(others, self.block.y, self.weight, ridge=_RIDGE, start=np.zeros(len(others)))
        gain = self._deviance(beta @ others) - self._deviance(self.beta @ design)
        return float(chdtrc(1, max(gain, 0)))

    def _deviance(self, log_odds: Array) -> float:
        return float(2 * self.weight @ (np.logaddexp(0, log_odds) - self.block.y * log_odds))

    def estimates(self) -> list[Estimate]:
        """The intercept, then each column's coefficient."""
        # Rounded, since linear algebra libraries differ in their last digits.
        return [
            Estimate(value=float(f"{value:.7g}"), standard_error=float(f"{error:.6g}"))
            for value, error in zip(self.beta, self.errors, strict=True)
        ]
