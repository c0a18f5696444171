"""Between log odds, PDs and scores."""

import math
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array

LOWEST_PD = 1e-6
HIGHEST_PD = 0.999999


@dataclass(frozen=True)
class Scaling:
    """`base` points mean `odds` good loans to one bad, and every `pdo` points double the odds."""

    base: float = 600
    odds: float = 50
    pdo: float = 20
    # Calibration moves scores by whole points. This is the rest of its shift, so it is at most half a point.
    remainder: float = 0

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base - self.factor * math.log(self.odds) + self.remainder

    def score(self, pd: float) -> int:
        return round(self.offset + self.factor * math.log((1 - pd) / pd))

    def pd(self, score: Array) -> Array:
        return 1 / (1 + np.exp((score - self.offset) / self.factor))


def published_pd(rate: float) -> float:
    """The one rounding that a PD gets; it is never 0 or 1."""
    return min(max(round(float(rate), 6), LOWEST_PD), HIGHEST_PD)


def logistic(log_odds: Array, out: Array | None = None) -> Array:
    """With `out`, it takes no other memory."""
    clipped = np.clip(log_odds, -500, 500, out=out)
    odds_against = np.exp(np.negative(clipped, out=out), out=out)
    return np.divide(1, np.add(1, odds_against, out=out), out=out)
