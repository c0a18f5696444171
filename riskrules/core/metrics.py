"""Credit statistics on grouped counts. Groups add up over batches, so no measure needs the rows.

Throughout, `bad` counts a group's defaults, `n` its loans, and `pd` is its predicted default rate.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from riskrules.core.types import Array


def ratio(top: ArrayLike, bottom: ArrayLike) -> Array:
    """A quotient that is NaN where there is nothing to divide by: no loans have no rate."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(bottom) != 0, np.divide(top, bottom), np.nan)


def effective_size(weights: Array) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


# Intervals and tests of rates


def jeffreys_interval(bad: ArrayLike, n: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
    """The lower and upper bound of each rate; NaN without loans. It reaches 0 without bads, 1 without goods."""
    bad = np.asarray(bad, float)
    n = np.asarray(n, float)
    low = special.betaincinv(bad + 0.5, n - bad + 0.5, (1 - level) / 2)
    high = special.betaincinv(bad + 0.5, n - bad + 0.5, (1 + level) / 2)
    low = np.where(bad > 0, low, 0.0)
    high = np.where(bad < n, high, 1.0)
    return np.where(n > 0, low, np.nan), np.where(n > 0, high, np.nan)


def jeffreys_p(bad: ArrayLike, n: ArrayLike, pd: ArrayLike) -> Array:
    """The p value of Jeffreys' test, which is small when the PD is too low for the defaults seen."""
    return special.betainc(np.add(bad, 0.5), np.subtract(n, bad) + 0.5, pd)


def binomial_p(bad: ArrayLike, n: ArrayLike, pd: ArrayLike) -> Array:
    """The chance of at least `bad` defaults, if the PD is right."""
    tail = special.betainc(np.maximum(bad, 1e-12), np.subtract(n, bad) + 1, pd)
    return np.where(np.asarray(bad) > 0, tail, 1.0)


def hosmer_lemeshow(bad: Array, n: Array, pd: Array) -> tuple[float, float]:
    """The statistic and its p value. The PDs are frozen, so each filled group is a degree of freedom."""
    filled = n > 0
    expected = n[filled] * pd[filled]
    variance = expected * (1 - pd[filled])
    statistic = float(np.sum((bad[filled] - expected) ** 2 / variance))
    return statistic, float(special.chdtrc(len(expected), statistic))


def fisher_p(hits_a: float, n_a: float, hits_b: float, n_b: float) -> float:
    """Fisher's exact test of two rates, two-sided. Effective counts are rounded."""
    size_a = round(float(n_a))
    size_b = round(float(n_b))
    observed = round(float(hits_a))
    hits = observed + round(float(hits_b))
    if not size_a or not size_b:
        return math.nan
    # Every table with these margins, by its hits in the first group.
    in_a = np.arange(max(0, hits - size_b), min(hits, size_a) + 1)
    in_b = hits - in_a
    cells = (in_a, size_a - in_a, in_b, size_b - in_b)
    chance = special.softmax(-sum(special.gammaln(cell + 1) for cell in cells))
    # The margin keeps a table that is just as likely from being lost to rounding.
    as_extreme = chance <= chance[observed - in_a[0]] * (1 + 1e-7)
    return min(1.0, float(chance[as_extreme].sum()))


def holm(p_values: ArrayLike) -> Array:
    """P values adjusted for testing many leaves at once. NaN stays NaN, and is not counted."""
    p = np.asarray(p_values, float)
    tests = np.count_nonzero(~np.isnan(p))
    smallest_first = np.argsort(p)[:tests]  # NaN sorts last
    scaled = p[smallest_first] * np.arange(tests, 0, -1)
    adjusted = np.full(len(p), np.nan)
    adjusted[smallest_first] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted


def pooled_p(p_values: Array) -> float:
    """One p value for independent two-sided tests, from the sum of their squared z scores. NaN is not counted."""
    p = p_values[~np.isnan(p_values)]
    return float(special.chdtrc(len(p), special.chdtri(1, p).sum())) if len(p) else math.nan


def pluto_tasche(bad: Array, n: Array, level: float = 0.9) -> Array:
    """Upper bounds of the PD for grades listed riskiest first, each pooled with all riskier ones."""
    pooled_bad = np.cumsum(bad)
    pooled_good = np.cumsum(n) - pooled_bad
    bound = special.betaincinv(pooled_bad + 1, np.maximum(pooled_good, 1e-9), level)
    return np.where(pooled_good > 0, bound, 1.0)


def normal_tail(z: float) -> float:
    """The chance that a standard normal value exceeds z."""
    return float(special.ndtr(-z))


# Distributions and association


def concentration(volumes: Array) -> float:
    """The ECB's adjusted Herfindahl index: 0 when grades are equal, 1 when one holds everything."""
    grades = len(volumes)
    if grades < 2:
        return 1.0
    cv_squared = grades * float(np.sum((volumes / volumes.sum() - 1 / grades) ** 2))
    return 1 + math.log((cv_squared + 1) / grades) / math.log(grades)


def psi(expected: Array, actual: Array) -> float:
    """Population stability index of two counts per bin. A bin that is empty on one side gets half a row there."""
    used = (expected > 0) | (actual > 0)

    def shares(counts: Array) -> Array:
        return np.where(counts[used] > 0, counts[used], 0.5) / counts.sum()

    before = shares(expected)
    after = shares(actual)
    return float(np.sum((after - before) * np.log(after / before)))


def psi_critical(bins: int, n: float, m: float, level: float = 0.95) -> float:
    """The PSI that two samples of one population, with n and m rows, stay under."""
    return (1 / n + 1 / m) * float(special.chdtri(max(bins - 1, 1), 1 - level))


def crosstab(first: Array, second: Array, rows: int = 0, weights: Array | None = None) -> Array:
    """[first, second]: the count of each pair of small whole numbers. The table has at least `rows` rows."""
    height = max(rows, int(first.max()) + 1)
    width = int(second.max()) + 1
    cells = first.astype(np.int64) * width + second
    return np.bincount(cells, weights, minlength=height * width).reshape(height, width)


def cramers_v(counts: Array) -> float:
    """Association in a contingency table, from 0 to 1, with Bergsma's correction for chance."""
    filled_rows = counts.sum(axis=1) > 0
    filled_columns = counts.sum(axis=0) > 0
    counts = counts[filled_rows][:, filled_columns]
    rows, columns = counts.shape
    n = counts.sum()
    if min(rows, columns) < 2 or n <= max(rows, columns):
        return 0.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n
    chi_square = np.sum((counts - expected) ** 2 / expected)
    phi_squared = chi_square / n - (rows - 1) * (columns - 1) / (n - 1)
    shorter_side = min(k - (k - 1) ** 2 / (n - 1) for k in (rows, columns))
    return math.sqrt(max(phi_squared, 0) / (shorter_side - 1))


# Discrimination and accuracy


class Placements(NamedTuple):
    """DeLong's placement values at each distinct risk. A tie counts half."""

    of_bads: Array  # the share of goods that a bad at this risk outranks
    of_goods: Array  # the share of bads that outrank a good at this risk


@dataclass(frozen=True)
class Ranking:
    """Good and bad weight at each distinct risk, safest first. AUC and KS are NaN unless both classes are present."""

    risk: Array
    good: Array
    bad: Array

    @classmethod
    def of(cls, risk: ArrayLike, good: ArrayLike, bad: ArrayLike) -> "Ranking":
        """From rows or groups in any order, each with its risk and its good and bad weight."""
        levels, level_of = np.unique(np.asarray(risk, float), return_inverse=True)
        return cls(
            risk=levels,
            good=np.bincount(level_of, weights=np.asarray(good, float), minlength=len(levels)),
            bad=np.bincount(level_of, weights=np.asarray(bad, float), minlength=len(levels)),
        )

    @property
    def has_both(self) -> bool:
        return bool(self.good.sum() > 0 and self.bad.sum() > 0)

    def placements(self) -> Placements:
        goods_below = (np.cumsum(self.good) - self.good / 2) / self.good.sum()
        bads_below = (np.cumsum(self.bad) - self.bad / 2) / self.bad.sum()
        return Placements(of_bads=goods_below, of_goods=1 - bads_below)

    @property
    def auc(self) -> float:
        if not self.has_both:
            return math.nan
        return float(np.sum(self.bad * self.placements().of_bads) / self.bad.sum())

    @property
    def gaps(self) -> Array:
        """Up to each risk, the share of goods less the share of bads."""
        return np.cumsum(self.good) / self.good.sum() - np.cumsum(self.bad) / self.bad.sum()

    @property
    def ks(self) -> float:
        return float(np.abs(self.gaps).max()) if self.has_both else math.nan

    def auc_variance(self, n_good: float, n_bad: float) -> float:
        """DeLong's variance, given the (effective) numbers of goods and bads."""
        if min(n_good, n_bad) <= 1:
            return math.nan
        of_bads, of_goods = self.placements()
        return _variance_of_mean(of_bads, self.bad, n_bad) + _variance_of_mean(of_goods, self.good, n_good)


def auc_gap(
    first: Array, second: Array, y: Array, weight: Array, square_weight: Array | None = None
) -> tuple[float, float]:
    """AUC of the risks `first` minus that of `second` on the same rows, and its standard error (paired DeLong).

    Where a row stands for several loans, `square_weight` is the sum of their squared weights.
    """
    squares = weight**2 if square_weight is None else square_weight
    is_bad = y == 1
    change = _row_placements(first, is_bad, weight) - _row_placements(second, is_bad, weight)
    variance = 0.0
    for rows in (is_bad, ~is_bad):
        size = max(float(weight[rows].sum() ** 2 / squares[rows].sum()), 2)
        variance += _variance_of_mean(change[rows], weight[rows], size)
    return float(np.average(change[is_bad], weights=weight[is_bad])), math.sqrt(variance)


def _row_placements(risk: Array, is_bad: Array, weight: Array) -> Array:
    ranking = Ranking.of(risk, good=np.where(is_bad, 0, weight), bad=np.where(is_bad, weight, 0))
    of_bads, of_goods = ranking.placements()
    level = np.searchsorted(ranking.risk, risk)
    return np.where(is_bad, of_bads[level], of_goods[level])


def _variance_of_mean(values: Array, weights: Array, n: float) -> float:
    mean = np.average(values, weights=weights)
    return float(np.average((values - mean) ** 2, weights=weights)) / (n - 1)


def class_score(metric: str, shares: Array, weights: Array) -> float:
    """The auc, accuracy, log_loss or brier of predicted `shares` against observed `weights`, both [group, class]."""
    if metric == "auc":
        return Ranking.of(shares[:, 1], good=weights[:, 0], bad=weights[:, 1]).auc
    total = weights.sum()
    if not total:
        return math.nan
    if metric == "accuracy":
        predicted = shares.argmax(axis=1)
        return float(weights[np.arange(len(shares)), predicted].sum() / total)
    if metric == "log_loss":
        return float(-np.sum(weights * np.log(np.maximum(shares, 1e-15))) / total)
    squared_errors = 1 - 2 * shares + np.sum(shares**2, axis=1, keepdims=True)
    brier = float(np.sum(weights * squared_errors) / total)
    # With two classes, the usual Brier score counts the error of only one of them.
    return brier / 2 if shares.shape[1] == 2 else brier


def better_sign(metric: str) -> int:
    """1 where a higher value of the metric is better, else -1."""
    return 1 if metric in ("auc", "accuracy") else -1


def rising_fit(values: Array, *, weights: Array) -> Array:
    """Isotonic regression of a few values: the nearest that never fall. SciPy's takes long to load.

    Each is the highest, over all starts up to it, of the lowest mean of a stretch from there that holds it.
    """
    fitted = np.full(len(values), -np.inf)
    for start in range(len(values)):
        means = np.cumsum((weights * values)[start:]) / np.cumsum(weights[start:])
        lowest_from_here = np.minimum.accumulate(means[::-1])[::-1]
        fitted[start:] = np.maximum(fitted[start:], lowest_from_here)
    return fitted
