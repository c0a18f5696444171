"""What stands on top of a fitted PD: the shift to a long-run default rate, and the grades of a master scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array

# A PD that a score puts exactly on a grade's limit must not change grade with the last digit of exp().
_TOLERANCE = 1e-12


@dataclass(frozen=True, kw_only=True)
class PdShift:
    """The model's PDs are its fitted ones, with `log_odds` added to the log odds of each."""

    log_odds: float = 0.0
    default_rate: float | None = None  # at which the shift aimed

    def __bool__(self) -> bool:
        return self.default_rate is not None

    def applied(self, fitted_pds: Array) -> Array:
        return _shifted(fitted_pds, self.log_odds)

    def undone(self, pds: Array) -> Array:
        """The PDs as they were fitted, which is the level at which the model's own table defaults."""
        return _shifted(pds, -self.log_odds)


def _shifted(pds: Array, log_odds: float) -> Array:
    if not log_odds:
        return pds
    bad = pds * math.exp(log_odds)
    return bad / (bad + 1 - pds)


@dataclass(frozen=True, kw_only=True)
class Grade:
    name: str
    highest_pd: float


def grade_positions(grades: Sequence[Grade], pds: Array) -> Array:
    """The position of each PD's grade. The safest grade comes first, and the last takes every PD up to 1."""
    limits = np.array([grade.highest_pd for grade in grades[:-1]])
    return np.searchsorted(limits * (1 + _TOLERANCE), pds)
