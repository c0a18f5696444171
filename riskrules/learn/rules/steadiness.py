"""Whether a rule holds in each period of the training rows."""

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.rules.sample import Outcomes

_PERIODS = 4
_MIN_DEFAULTS = 20  # in a period
_STANDARD_ERRORS = 2.0  # by which a period may fall short through chance
_MAX_DOUBT = 0.8


class Periods:
    """The months as a few periods with about equally many defaults. Rows without a month are in none."""

    def __init__(self, month: Array | None, outcomes: Outcomes) -> None:
        self.weight = outcomes.weight
        self.defaults = outcomes.weight * outcomes.y
        self.period = _period_of_rows(month, self.defaults)  # [row]: from 1, or 0 for none
        self.count = max(int(self.period.max()), 1)
        defaults = self._sums(self.period, self.defaults)
        self.rates = defaults / np.maximum(self._sums(self.period, self.weight), 1e-300)
        self.shares = defaults / max(defaults.sum(), 1e-300)

    def doubt(self, rows: Array) -> float:
        """The share of these rows' excess defaults that should not be counted on: 0 if they show in every period.

        A steady rule's excess falls into each period as all defaults do. One that is risky in one stretch only, or
        holds loans in one stretch only, falls clearly short in another.
        """
        if self.count == 1:
            return 0.0
        period = self.period.take(rows)
        defaults = self._sums(period, self.defaults.take(rows))
        excess = defaults - self.rates * self._sums(period, self.weight.take(rows))
        if excess.sum() <= 0:
            return 0.0
        due = self.shares * excess.sum()
        # A count's variance is about its size. Half of it is taken as due, and half as seen.
        error = np.sqrt((self.shares * defaults.sum() + defaults) / 2)
        shortfall = (due - excess - _STANDARD_ERRORS * error) / due
        return float(np.clip(2 * shortfall.max(), 0, _MAX_DOUBT))

    def _sums(self, period: Array, values: Array) -> Array:
        return np.bincount(period, values, self.count + 1)[1:]


def _period_of_rows(month: Array | None, defaults: Array) -> Array:
    period = np.zeros(len(defaults), np.intp)
    if month is None:
        return period
    dated = np.flatnonzero(month >= 0)
    total = defaults[dated].sum()
    count = min(_PERIODS, int(total / _MIN_DEFAULTS))
    if count < 2:
        return period
    _, month_index = np.unique(month[dated], return_inverse=True)
    by_month = np.bincount(month_index, defaults[dated])
    # A month goes to the period that holds its middle default; one without any, to the period before it.
    middles = np.cumsum(by_month) - by_month / 2
    has_defaults = by_month > 0
    _, numbers = np.unique((middles[has_defaults] / total * count).astype(int), return_inverse=True)
    period[dated] = 1 + numbers[np.maximum(np.cumsum(has_defaults) - 1, 0)][month_index]
    return period
