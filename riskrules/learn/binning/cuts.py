"""The edges at which a number column may be cut, and how round each is. No cut is rounded after fitting.

Roundness goes by significant digits: 0 for 30 or 0.7, -1 for 35, -2 for 34, -3 for 345, -4 for 344, and so on.
A learner gives up a gain that is within noise for a rounder edge, up to ROUND. Beyond that, roundness only decides
between edges that are otherwise as good.
"""

import math

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import inlined, kernel

# From the least to the most preferred.
BANNED = -30_000  # an edge that may not be a cut
_NOT_ROUND = -1000
ROUND = 0  # one significant digit
_FIVE = 1  # such as 50 or 0.5
_POWER_OF_TEN = 2
_ZERO = 3
_COMMON_VALUE = 4
BY_HAND = 999  # an edge that the config names

# The share of the best cut's gain that a rounder one must keep. Where that gain is small, any cut is within noise.
KEPT_GAIN = 0.5

_RANKS_TRIED = 30  # two for each of the 15 digits that a float holds
_MAX_DECIMALS = 4
_CONTINUOUS = -1  # in place of the decimals, where values have more than _MAX_DECIMALS

# A column is discrete if so few values hold this share of its rows.
_FEW_VALUES = 12
_DISCRETE_SHARE = 0.8
# A value that so many rows share is no one applicant's.
_MANY_ROWS = 30
_MANY_SHARE = 0.01


def round_edges(
    values: Array, counts: Array, max_bins: int | None, *, is_computed: bool = False
) -> tuple[Array, Array]:
    """Edges between sorted distinct `values`, which occur `counts` times, and the roundness of each edge.

    A value that lies on an edge belongs to the bin below it. `is_computed` says that a formula gives the values.
    """
    if max_bins is None or len(values) <= max_bins:
        window_ends = np.arange(len(values))
    else:
        window_ends = _window_ends(counts, max_bins)
    is_common = _is_common(counts) & (not is_computed)
    is_spike = np.zeros(len(values), bool)
    is_spike[1:] = counts[1:] >= _MANY_ROWS * counts[:-1]
    return _roundest_edges(values, window_ends, is_common, is_spike, _decimals(values), is_computed)


@inlined
def may_hold_a_value(cut: Array | float, is_computed: bool) -> Array:
    """Whether a value that equals the cut, or each of several, stays at or below it in every database.

    As a 32-bit float, 0.7 is 0.69999999 and stays, but 0.6 is 0.60000002 and does not. Inputs that are stored so can
    move a computed value either way, and so can dividing a percentage by 100, unless it is a whole one.
    """
    narrowed = np.float32(cut)
    is_whole_percentage = np.rint(cut * 100) / 100 == cut
    return (narrowed == cut) | ((narrowed < cut) & is_whole_percentage & (not is_computed))


def _is_common(counts: Array) -> Array:
    """[value]: whether it is one of the few values of a discrete column, and many rows share it."""
    is_shared = counts >= _MANY_ROWS
    if len(counts) <= _FEW_VALUES:
        return is_shared
    # Among many values, one may be a single customer's, repeated month after month.
    is_shared &= counts >= _MANY_SHARE * counts.sum()
    largest = np.sort(counts[is_shared])[-_FEW_VALUES:]
    return is_shared & (largest.sum() >= _DISCRETE_SHARE * counts.sum())


def _decimals(values: Array) -> int:
    """The decimals that the data are written with."""
    # Most guesses fail on a few values already, which spares rounding them all.
    few = values[:: len(values) // 50 + 1]
    for decimals in range(_MAX_DECIMALS + 1):
        if np.array_equal(np.round(few, decimals), few) and np.array_equal(np.round(values, decimals), values):
            return decimals
    return _CONTINUOUS


def _window_ends(counts: Array, max_bins: int) -> Array:
    """Positions of values that divide the rows about evenly. The window between two neighbours gets one edge.

    A heavily tied value ends a window on both sides, and so gets a bin of its own.
    """
    fair_share = counts.sum() / max_bins
    tied = np.flatnonzero(counts >= 2 * fair_share)
    heaviest_first = np.argsort(-counts[tied], kind="stable")
    tied = tied[heaviest_first[: max_bins // 16]]
    even_ends = max_bins - 3 * len(tied)

    # Counts are capped, so that ties do not use up windows that they cannot fill.
    cap = max(np.minimum(counts, fair_share).sum() / max_bins, 1)
    cumulative = np.cumsum(np.minimum(counts, cap))
    quantiles = (np.arange(even_ends) + 0.5) / even_ends
    ends = np.searchsorted(cumulative, quantiles * cumulative[-1])
    ends = np.concatenate([ends, tied - 1, tied, tied + 1])
    return np.unique(ends.clip(0, len(counts) - 1))


@kernel
def _roundest_edges(
    values: Array, window_ends: Array, is_common: Array, is_spike: Array, decimals: int, is_computed: bool
) -> tuple[Array, Array]:
    windows = max(len(window_ends) - 1, 0)
    edges = np.empty(windows)
    roundness = np.empty(windows, np.int16)
    for window in range(windows):
        first = window_ends[window]
        last = window_ends[window + 1]
        low = values[first]
        high = values[last]
        if is_common[first] and last == first + 1 and _survives_float32(low, values, decimals, is_computed):
            edges[window] = low + 0.0
            roundness[window] = _COMMON_VALUE
            continue
        # A cut below a heavily tied 55000 means "under 55000", which 54999 says better than 54998.
        aim = high if is_spike[last] else low / 2 + high / 2
        edges[window], roundness[window] = _roundest_cut(low, high, aim, values, decimals, is_computed)
    return edges, roundness


@kernel
def _roundest_cut(
    low: float, high: float, aim: float, values: Array, decimals: int, is_computed: bool
) -> tuple[float, int]:
    """A cut with low <= cut < high, and its roundness: of the multiples of the largest step, the nearest to `aim`.

    The steps are 1 and 5 times a power of ten. A cut that survives float32 is preferred to any other.
    """
    digits_before_point = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    top_rank = 2 * digits_before_point
    for must_survive_float32 in (True, False):
        for rank in range(top_rank, top_rank - _RANKS_TRIED, -1):
            # The step is unit * up / down. Dividing by 10 gives the float nearest 0.3; multiplying by 0.1 does not.
            exponent = rank // 2
            unit = 5.0 if rank % 2 else 1.0
            up = math.pow(10.0, max(exponent, 0))
            down = math.pow(10.0, max(-exponent, 0))
            nearest_multiple = np.ceil(aim * down / (unit * up) - 0.5)
            for shift in (0, -1, 1, -2, 2):
                digits = (nearest_multiple + shift) * unit
                cut = digits * up / down + 0.0
                if not low <= cut < high:
                    continue
                is_usable = _survives_float32(cut, values, decimals, is_computed) if must_survive_float32 else cut > low
                if is_usable:
                    return cut, _roundness(abs(int(digits)))
    middle = low / 2 + high / 2
    return middle if low < middle < high else low, _NOT_ROUND


@kernel
def _roundness(digits: int) -> int:
    """Of a number that is written with these digits, wherever its point stands."""
    if digits == 0:
        return _ZERO
    while digits % 10 == 0:
        digits //= 10
    if digits == 1:
        return _POWER_OF_TEN
    roundness = _FIVE if digits % 10 == 5 else ROUND
    while digits >= 10:
        digits //= 10
        roundness -= 2
    return roundness


@kernel
def _survives_float32(cut: float, values: Array, decimals: int, is_computed: bool) -> bool:
    """Whether the data stay on their side of the cut when a database stores them as float32."""
    above = np.searchsorted(values, cut, side="right")
    narrowed = np.float32(cut)
    if narrowed == np.float32(values[above]):
        return False
    if may_hold_a_value(cut, is_computed):
        return True
    # No value may lie on any other cut: neither one in the data, nor one that could come later.
    could_be_a_value = decimals > 0 and np.rint(cut * 10.0**decimals) / 10.0**decimals == cut
    return not could_be_a_value and narrowed != np.float32(values[above - 1])
