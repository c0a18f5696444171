"""A range of values, rounded so that neither end is an applicant's own."""

import math


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """The range, widened to two significant digits."""
    limit = 1e308  # rounding a larger float outward could overflow
    widened_low = _rounded_down(max(low, -limit))
    widened_high = -_rounded_down(-min(high, limit))
    return widened_low, widened_high + 0.0  # adding 0.0 turns -0.0 into 0.0


def _rounded_down(value: float) -> float:
    nearest = float(f"{value:.1e}")
    if nearest <= value:
        return nearest
    second_digit = 10.0 ** (math.floor(math.log10(abs(value))) - 1)
    return float(f"{nearest - second_digit:.1e}")
