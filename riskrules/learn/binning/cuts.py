"""Round cuts. They are chosen before fitting, so no cut is ever rounded afterwards."""

import math

import numpy as np

from riskrules.learn.compiled import kernel

Array = np.ndarray

BANNED = -30_000  # the roundness of an edge that may not be a cut
_MAX_DECIMALS = 4
_CONTINUOUS = -1


def round_edges(values: Array, counts: Array, max_bins: int | None) -> tuple[Array, Array]:
    """Edges for sorted distinct values, and how round each one is."""
    if max_bins is None or len(values) <= max_bins:
        first = np.arange(max(len(values) - 1, 0))
        last = first + 1
    else:
        first, last = _windows(counts, max_bins)
    return _roundest(values, first, last, _decimals(values))


def _decimals(values: Array) -> int:
    """The decimals that the data are written with."""
    for decimals in range(_MAX_DECIMALS + 1):
        if all(np.array_equal(np.round(part, decimals), part) for part in (values[:: len(values) // 50 + 1], values)):
            return decimals
    return _CONTINUOUS


def _windows(counts: Array, max_bins: int) -> tuple[Array, Array]:
    """Stretches of about equal weight that get one cut each. A heavily tied value gets a cut on both sides."""
    fair_share = counts.sum() / max_bins
    heavy = np.flatnonzero(counts >= 2 * fair_share)
    heavy = heavy[np.argsort(-counts[heavy], kind="stable")[: max_bins // 16]]
    cuts = max_bins - 1 - 3 * len(heavy)
    # Capped, so that ties do not use up the windows that they cannot fill.
    cumulative = np.cumsum(np.minimum(counts, max(np.minimum(counts, fair_share).sum() / max_bins, 1)))
    marks = np.searchsorted(cumulative, (np.arange(cuts + 1) + 0.5) / (cuts + 1) * cumulative[-1])
    marks = np.unique(np.concatenate([marks, heavy - 1, heavy, heavy + 1]).clip(0, len(counts) - 1))
    return marks[:-1], marks[1:]


@kernel
def _is_safe(cut: float, values: Array, decimals: int) -> bool:
    """Whether the data stay on their side of the cut when a database stores them as float32."""
    above = np.searchsorted(values, cut, side="right")
    single = np.float32(cut)
    if single == np.float32(values[above]):
        return False
    if single == cut:
        return True
    on_grid = decimals > 0 and np.rint(cut * 10.0**decimals) / 10.0**decimals == cut
    return not on_grid and single != np.float32(values[above - 1])


@kernel
def _roundest(values: Array, first: Array, last: Array, decimals: int) -> tuple[Array, Array]:
    edges, roundness = np.empty(len(first)), np.empty(len(first), np.int16)
    for window in range(len(first)):
        low, high = values[first[window]], values[last[window]]
        middle = low / 2 + high / 2
        edges[window], roundness[window] = (middle if low < middle < high else low), -1000
        top = math.floor(math.log10(max(abs(low), abs(high)))) + 1
        found = False
        for careful in (True, False):
            # Steps of 1000, 500, 100, 50 and so on; within each, the multiples nearest the middle.
            for rank in range(2 * top, 2 * top - 30, -1):
                exponent, unit = rank // 2, 5.0 if rank % 2 else 1.0
                up, down = math.pow(10.0, max(exponent, 0)), math.pow(10.0, max(-exponent, 0))
                nearest = np.ceil(middle * down / (unit * up) - 0.5)
                for shift in (0, -1, 1, -2, 2):
                    cut = (nearest + shift) * unit * up / down + 0.0
                    if low <= cut < high and (_is_safe(cut, values, decimals) if careful else cut > low):
                        edges[window], roundness[window], found = cut, 1000 if cut == 0 else rank, True
                        break
                if found:
                    break
            if found:
                break
    return edges, roundness


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """The range, widened to two significant digits."""

    def down(value: float) -> float:
        near = float(f"{value:.1e}")
        return near if near <= value else float(f"{near - 10.0 ** (math.floor(math.log10(abs(value))) - 1):.1e}")

    limit = 1e308
    return down(max(low, -limit)), -down(-min(high, limit)) + 0.0
