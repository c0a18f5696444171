"""Points, rectangles and axes, in pixels from a drawing's top left corner."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Point = tuple[float, float]  # x, y

_MOST_STEPS = 5  # across the values; rounding the ends outward may add one
_ROUND_FACTORS = (1, 2, 5, 10)

# Allowances for floating-point error.
_SAME_VALUE = 1e-9  # values this close, for their size, are one value
_ON_A_TICK = 1e-6  # a value this close to a tick, in steps, lies on it
_NEARLY = 0.999  # a step this near to the one needed will do


@dataclass(frozen=True, kw_only=True)
class Rect:
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def middle_x(self) -> float:
        return (self.x + self.right) / 2

    @property
    def middle_y(self) -> float:
        return (self.y + self.bottom) / 2


@dataclass(frozen=True, kw_only=True)
class Axis:
    """A linear scale from values to pixels."""

    ticks: Sequence[float]  # ascending, at least two
    start: float  # the pixel of the first tick
    stop: float  # the pixel of the last

    def pixel(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.stop - self.start)


def round_ticks(values: Iterable[float | None], *, from_zero: bool) -> list[float]:
    """At least two ticks that cover the values, in steps of 1, 2 or 5 times a power of ten. Blanks are skipped."""
    covered = [value for value in values if value is not None]
    if from_zero or not covered:
        covered.append(0.0)
    low = min(covered)
    high = max(covered)
    step = _round_step(low, high)
    first = math.floor(low / step + _ON_A_TICK)
    last = max(math.ceil(high / step - _ON_A_TICK), first + 1)
    return [multiple * step for multiple in range(first, last + 1)]


def _round_step(low: float, high: float) -> float:
    span = high - low
    if span <= _SAME_VALUE * abs(high):
        span = abs(high) or 1.0
    needed = span / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(needed))
    return next(power * factor for factor in _ROUND_FACTORS if power * factor >= needed * _NEARLY)
