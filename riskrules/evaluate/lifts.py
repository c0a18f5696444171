"""How much riskier the loans that a rule hits are than the others, and whether that lasts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import normal_tail, ratio
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.text import T, Words, listed
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.findings import Alert, level_of
from riskrules.evaluate.scopes import Scope


@dataclass(frozen=True, kw_only=True)
class Lift:
    log_odds_ratio: float
    variance: float
    rates: Sequence[float]  # of the loans that are hit, and of the others

    @staticmethod
    def of(counts: Counts) -> "Lift":
        """From those two groups."""
        bad = counts.effective_bad + 0.5
        good = counts.effective_n - counts.effective_bad + 0.5
        return Lift(
            log_odds_ratio=-np.diff(np.log(bad / good)).item(),
            variance=float(np.sum(1 / bad + 1 / good)),
            rates=counts.rate.tolist(),
        )

    def has_halved(self, after: "Lift", *, level: float) -> bool:
        """Has the log odds ratio clearly lost more than half? A rule was chosen for it, so some is always lost."""
        if np.isnan([*self.rates, *after.rates]).any():
            return False
        shortfall = self.log_odds_ratio / 2 - after.log_odds_ratio
        return normal_tail(shortfall / math.sqrt(self.variance / 4 + after.variance)) < level


@dataclass(frozen=True, kw_only=True)
class RuleHits:
    """Rules that may overlap, among some loans."""

    hits: Cube  # by month and `rule`
    among: Cube  # by month
    names: Sequence[Words]  # of the rules

    def counts(self, sample: int) -> Counts:
        return self.hits.only(sample).by("rule", size=len(self.names))

    def in_sample(self, sample: int) -> dict[str, Array]:
        """Columns with a row per rule."""
        figures = _figures(self.counts(sample), self.among.only(sample).cells.total)
        return {"sample": np.full(len(self.names), SAMPLES[sample]), **figures}

    def by_period(self, samples: Sequence[int], *, max_periods: int) -> dict[str, Array]:
        """Columns with a row per rule and period; `rule` is its position."""
        among = self.among.only(samples)
        hits = self.hits.only(samples)
        periods, period = among.periods(max_periods)
        months, first_cell = np.unique(among.key("month"), return_index=True)
        period_of_hit = period[first_cell][np.searchsorted(months, hits.key("month"))]
        counts = hits.crossed(hits.key("rule"), period_of_hit, shape=(len(self.names), len(periods))).mapped(np.ravel)
        whole = among.grouped(period, size=len(periods)).mapped(lambda sums: np.tile(sums, len(self.names)))
        return {
            "rule": np.repeat(np.arange(len(self.names)), len(periods)),
            "period": np.tile(periods, len(self.names)),
            **_figures(counts, whole),
        }

    def faded(self, sample: int, limits: Thresholds) -> Alert | None:
        """The rules whose lift has clearly halved since training."""
        level = level_of(limits) / max(len(self.names), 1)
        shown = [
            T(
                "{rule} ({rate:.1%} against {others:.1%}; in training {rate_before:.1%} against {others_before:.1%})",
                rule=name,
                rate=after.rates[0],
                others=after.rates[1],
                rate_before=before.rates[0],
                others_before=before.rates[1],
            )
            for name, before, after in zip(self.names, self._lifts(TRAIN), self._lifts(sample), strict=True)
            if before.log_odds_ratio > 0 and before.has_halved(after, level=level)
        ]
        message = T(
            "The loans that these rules hit are no longer much riskier than the others in {place}: {rules}.",
            place=Scope.sample(sample).words,
            rules=listed(shown, limit=4),
        )
        return Alert(message=message) if shown else None

    def _lifts(self, sample: int) -> list[Lift]:
        inside = self.counts(sample)
        whole = self.among.only(sample).cells.total
        return [Lift.of(inside[[position]].beside_the_rest_of(whole)) for position in range(len(self.names))]


def _figures(counts: Counts, whole: Counts) -> dict[str, Array]:
    return {"hit_rate": ratio(counts.weight, whole.weight), **counts.rates(), "lift": ratio(counts.rate, whole.rate)}
