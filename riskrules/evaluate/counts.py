"""Sums over groups of loans. Every rate in a report is a ratio of these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from riskrules.core.metrics import Ranking, binomial_p, fisher_p, jeffreys_interval, jeffreys_p, ratio
from riskrules.core.types import Array


@dataclass(frozen=True, kw_only=True)
class Counts:
    """Each array has a sum per group. Below, y is 1 for a default (or else the amount), and w is the loan's weight."""

    rows: Array  # 1
    outcome: Array  # y
    weight: Array  # w
    weighted_outcome: Array  # w y
    weighted_outcome_square: Array  # w y², for the spread of an amount
    square_weight: Array  # w², for the effective number of loans
    square_weighted_outcome: Array  # w² y, for the effective number of defaults
    # These are summed by weight, where the loans or the model have them.
    exposure: Array | None = None
    bad_exposure: Array | None = None
    expected_bad: Array | None = None  # the PD
    absolute_error: Array | None = None
    squared_error: Array | None = None

    def mapped(self, change: Callable[[Array], Array]) -> "Counts":
        return Counts(**{name: change(sums) for name, sums in vars(self).items() if sums is not None})

    def __getitem__(self, groups: Array | Sequence[int]) -> "Counts":
        return self.mapped(lambda sums: sums[groups])

    def merged(self, members: Array) -> "Counts":
        """New groups. `members` is [new group, old group], and holds 1, 0 or the share that belongs."""
        shares = np.asarray(members, float)
        return self.mapped(lambda sums: shares @ sums)

    def beside_the_rest_of(self, whole: "Counts") -> "Counts":
        """Two groups: this one, and the other loans of the one group in `whole`."""
        own_sums = {name: sums for name, sums in vars(self).items() if sums is not None}
        # Rounding must not leave less than nothing.
        return Counts(**{name: np.append(own, (getattr(whole, name) - own).clip(0)) for name, own in own_sums.items()})

    @property
    def total(self) -> "Counts":
        """All groups as one."""
        return self.mapped(lambda sums: sums.sum(keepdims=True))

    @property
    def n(self) -> Array:
        return np.rint(self.rows).astype(np.int64)

    @property
    def bad(self) -> Array:
        return np.rint(self.outcome).astype(np.int64)

    @property
    def rate(self) -> Array:
        """The default rate, or the mean amount."""
        return ratio(self.weighted_outcome, self.weight)

    @property
    def mean_pd(self) -> Array:
        """NaN where the model gives no PD."""
        return ratio(np.nan if self.expected_bad is None else self.expected_bad, self.weight)

    @property
    def effective_n(self) -> Array:
        """Kish's effective number of loans."""
        return np.nan_to_num(ratio(self.weight**2, self.square_weight))

    @property
    def effective_bad(self) -> Array:
        return np.nan_to_num(self.rate) * self.effective_n

    @property
    def effective_rows(self) -> Array:
        """The groups in proportion to their weight, and adding up to the effective number of loans."""
        return np.nan_to_num(ratio(self.weight, self.weight.sum())) * self.total.effective_n

    def rates(self) -> dict[str, Array]:
        """A default rate never stands without its counts and its 95% interval."""
        low, high = jeffreys_interval(np.minimum(self.effective_bad, self.effective_n), self.effective_n)
        return {"n": self.n, "bad": self.bad, "rate": self.rate, "low": low, "high": high}

    def tests_against(self, pds: Array) -> dict[str, Array]:
        """Per group, the p of so many defaults or more. NaN where a group has no loans or no PD."""
        n = self.effective_n
        bad = self.effective_bad
        is_tested = (n > 0) & ~np.isnan(pds)
        return {
            "jeffreys_p": np.where(is_tested, jeffreys_p(bad, n, pds), np.nan),
            "binomial_p": np.where(is_tested, binomial_p(bad, n, pds), np.nan),
        }

    def means(self) -> dict[str, Array]:
        """A mean amount, with Student's 95% interval."""
        variance = np.maximum(ratio(self.weighted_outcome_square, self.weight) - self.rate**2, 0)
        freedom = np.where(self.effective_n > 1.001, self.effective_n - 1, np.nan)
        margin = stdtrit(freedom, 0.975) * np.sqrt(variance / freedom)
        return {"n": self.n, "mean": self.rate, "low": self.rate - margin, "high": self.rate + margin}

    def outcomes(self, target_kind: str) -> dict[str, Array]:
        if target_kind == "default":
            return self.rates()
        if target_kind == "amount":
            return self.means()
        return {"n": self.n}

    def amount_rate(self) -> dict[str, Array]:
        """The default rate by exposure; nothing where the loans have none."""
        if self.exposure is None or self.bad_exposure is None:
            return {}
        return {"amount_rate": ratio(self.bad_exposure, self.exposure)}

    def ranking(self, risk: Array) -> Ranking:
        return Ranking.of(risk, good=self.weight - self.weighted_outcome, bad=self.weighted_outcome)

    def auc_variance(self, risk: Array) -> float:
        ranking = self.ranking(risk)
        bad_squares = self.square_weighted_outcome.sum()
        good_squares = self.square_weight.sum() - bad_squares
        if not ranking.has_both or good_squares <= 0:
            return np.nan
        effective_good = ranking.good.sum() ** 2 / good_squares
        effective_bad = ranking.bad.sum() ** 2 / bad_squares
        return ranking.auc_variance(effective_good, effective_bad)

    def same_rate_p(self, other: "Counts") -> Array:
        """Per group, Fisher's p that the two have one rate."""
        return self.rate_p(bad=other.effective_bad, n=other.effective_n)

    def rate_p(self, *, bad: Array, n: Array) -> Array:
        """The same, against so many defaults among so many loans."""
        groups = zip(self.effective_bad, self.effective_n, bad, n, strict=True)
        return np.array([fisher_p(*group) for group in groups])
