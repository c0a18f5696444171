"""Credit statistics on grouped counts. Groups add up over batches, so no measure needs the rows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from riskrules.core.types import Array


def ratio(top: ArrayLike, bottom: ArrayLike) -> Array:
    """A quotient that is NaN where there is nothing to divide by: no loans have no rate."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(bottom) != 0, np.divide(top, bottom), np.nan)


def jeffreys_interval(bad: ArrayLike, n: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
    bad, n = np.asarray(bad, float), np.asarray(n, float)
    low, high = (special.betaincinv(bad + 0.5, n - bad + 0.5, q) for q in ((1 - level) / 2, (1 + level) / 2))
    return np.where(n > 0, np.where(bad > 0, low, 0.0), np.nan), np.where(n > 0, np.where(bad < n, high, 1.0), np.nan)


def jeffreys_p(bad: ArrayLike, n: ArrayLike, pd: ArrayLike) -> Array:
    """Small when the PD is too low for the defaults seen."""
    return special.betainc(np.add(bad, 0.5), np.subtract(n, bad) + 0.5, pd)


def binomial_p(bad: ArrayLike, n: ArrayLike, pd: ArrayLike) -> Array:
    """P(X >= bad)."""
    return np.where(np.asarray(bad) > 0, special.betainc(np.maximum(bad, 1e-12), np.subtract(n, bad) + 1, pd), 1.0)


def hosmer_lemeshow(bad: Array, n: Array, pd: Array) -> tuple[float, float]:
    """The statistic and its p value. The PDs are frozen, so each filled group is a degree of freedom."""
    bad, n, pd = bad[n > 0], n[n > 0], pd[n > 0]
    statistic = float(np.sum((bad - n * pd) ** 2 / (n * pd * (1 - pd))))
    return statistic, float(special.chdtrc(len(n), statistic))


def fisher_p(hits_a: float, n_a: float, hits_b: float, n_b: float) -> float:
    """Fisher's exact test of two rates, two-sided. Effective counts are rounded."""
    a, n_a, b, n_b = (round(float(count)) for count in (hits_a, n_a, hits_b, n_b))
    if not n_a or not n_b:
        return math.nan
    hits = a + b
    k = np.arange(max(0, hits - n_b), min(hits, n_a) + 1)
    log_mass = -sum(special.gammaln(x + 1) for x in (k, n_a - k, hits - k, n_b - hits + k))
    mass = special.softmax(log_mass)
    return min(1.0, float(mass[mass <= mass[a - k[0]] * (1 + 1e-7)].sum()))


def holm(p_values: ArrayLike) -> Array:
    """P values adjusted for testing many leaves at once. NaN stays NaN, and is not counted."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def pluto_tasche(bad: Array, n: Array, level: float = 0.9) -> Array:
    """Upper bounds for grades listed riskiest first, each pooled with all riskier ones."""
    bad, n = np.cumsum(bad), np.cumsum(n)
    return np.where(n > bad, special.betaincinv(bad + 1, np.maximum(n - bad, 1e-9), level), 1.0)


def concentration(volumes: Array) -> float:
    """The ECB's adjusted Herfindahl index: 0 when grades are equal, 1 when one holds everything."""
    k = len(volumes)
    if k < 2:
        return 1.0
    cv_squared = k * float(np.sum((volumes / volumes.sum() - 1 / k) ** 2))
    return 1 + math.log((cv_squared + 1) / k) / math.log(k)


def psi(expected: Array, actual: Array) -> float:
    """Population stability index of two counts. A bin that is empty on one side gets half a row there."""
    used = (expected > 0) | (actual > 0)
    e, a = (np.where(side[used] > 0, side[used], 0.5) / side.sum() for side in (expected, actual))
    return float(np.sum((a - e) * np.log(a / e)))


def psi_critical(bins: int, n: float, m: float, level: float = 0.95) -> float:
    """The PSI that two samples of one population stay under."""
    return (1 / n + 1 / m) * float(special.chdtri(max(bins - 1, 1), 1 - level))


def normal_tail(z: float) -> float:
    return float(special.ndtr(-z))


@dataclass(frozen=True)
class Ranking:
    """Good and bad weight at each distinct risk, safest first. Both classes must be present."""

    risk: Array
    good: Array
    bad: Array

    @classmethod
    def of(cls, risk: ArrayLike, good: ArrayLike, bad: ArrayLike) -> "Ranking":
        levels, group = np.unique(np.asarray(risk, float), return_inverse=True)
        return cls(levels, *(np.bincount(group, np.asarray(side, float), len(levels)) for side in (good, bad)))

    @property
    def has_both(self) -> bool:
        return bool(self.good.sum() > 0 and self.bad.sum() > 0)

    def placements(self) -> tuple[Array, Array]:
        """At each risk: the share of goods that a bad outranks, and of bads that outrank a good."""
        goods_below = (np.cumsum(self.good) - self.good / 2) / self.good.sum()
        return goods_below, 1 - (np.cumsum(self.bad) - self.bad / 2) / self.bad.sum()

    @property
    def auc(self) -> float:
        return float(np.sum(self.bad * self.placements()[0]) / self.bad.sum()) if self.has_both else math.nan

    @property
    def gaps(self) -> Array:
        return np.cumsum(self.good) / self.good.sum() - np.cumsum(self.bad) / self.bad.sum()

    @property
    def ks(self) -> float:
        return float(np.abs(self.gaps).max()) if self.has_both else math.nan

    def auc_variance(self, n_good: float, n_bad: float) -> float:
        """DeLong's variance, given the (effective) numbers of goods and bads."""
        if min(n_good, n_bad) <= 1:
            return math.nan
        of_bads, of_goods = self.placements()
        return _mean_variance(of_bads, self.bad, n_bad) + _mean_variance(of_goods, self.good, n_good)


def _mean_variance(values: Array, weights: Array, n: float) -> float:
    return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)) / (n - 1)


def effective_size(weights: Array) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


def auc_gap(first: Array, second: Array, y: Array, weight: Array) -> tuple[float, float]:
    """AUC of `first` minus that of `second` on the same rows, and its standard error (paired DeLong)."""
    bad = y == 1
    placed = []
    for risk in (first, second):
        ranking = Ranking.of(risk, weight * ~bad, weight * bad)
        of_bads, of_goods = ranking.placements()
        at = np.searchsorted(ranking.risk, risk)
        placed.append(np.where(bad, of_bads[at], of_goods[at]))
    change = placed[0] - placed[1]
    variance = sum(_mean_variance(change[s], weight[s], max(effective_size(weight[s]), 2)) for s in (bad, ~bad))
    return float(np.average(change[bad], weights=weight[bad])), math.sqrt(variance)


def class_score(metric: str, shares: Array, weights: Array) -> float:
    """One measure of predicted class shares against observed class weights, each a row per group."""
    total = weights.sum()
    if metric == "auc":
        return Ranking.of(shares[:, 1], weights[:, 0], weights[:, 1]).auc
    if not total:
        return math.nan
    if metric == "accuracy":
        return float(weights[np.arange(len(shares)), shares.argmax(axis=1)].sum() / total)
    if metric == "log_loss":
        return float(-np.sum(weights * np.log(np.maximum(shares, 1e-15))) / total)
    brier = float(np.sum(weights * (1 - 2 * shares + np.sum(shares**2, axis=1, keepdims=True))) / total)
    return brier / 2 if shares.shape[1] == 2 else brier


def better_sign(metric: str) -> int:
    """1 where a higher value of the metric is better, else -1."""
    return 1 if metric in ("auc", "accuracy") else -1


def cramers_v(counts: Array) -> float:
    """Association in a contingency table, from 0 to 1, with Bergsma's correction for chance."""
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    (rows, columns), n = counts.shape, counts.sum()
    if min(rows, columns) < 2 or n <= max(rows, columns):
        return 0.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n
    phi = np.sum((counts - expected) ** 2 / expected) / n - (rows - 1) * (columns - 1) / (n - 1)
    return math.sqrt(max(phi, 0) / (min(k - (k - 1) ** 2 / (n - 1) for k in (rows, columns)) - 1))


def crosstab(first: Array, second: Array, rows: int = 0) -> Array:
    """Counts of the pairs of two arrays of small whole numbers."""
    rows, width = max(rows, int(first.max()) + 1), int(second.max()) + 1
    return np.bincount(first.astype(np.int64) * width + second, minlength=rows * width).reshape(rows, width)
