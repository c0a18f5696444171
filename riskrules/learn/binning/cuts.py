"""Round cuts. They are chosen before fitting, so no cut is ever rounded afterwards.

An edge's roundness is the rank of the largest step that it is a multiple of: 0 for a step of 1, 1 for 5, 2 for 10,
3 for 50, and -1 for 0.5. Of two cuts that part the rows alike, learners take the rounder.
"""

import math

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import kernel

# Roundness beyond the ranks of steps, from the least to the most preferred.
BANNED = -30_000  # an edge that may not be a cut
_NOT_ROUND = -1000
BY_HAND = 999  # an edge that the config names
_ZERO = 1000

_RANKS_TRIED = 30  # two for each of the 15 digits that a float holds
_MAX_DECIMALS = 4
_CONTINUOUS = -1  # in place of the decimals, where values have more than _MAX_DECIMALS


def round_edges(values: Array, counts: Array, max_bins: int | None) -> tuple[Array, Array]:
    """Edges between sorted distinct `values`, which occur `counts` times, and the roundness of each edge.

    A value that lies on an edge belongs to the bin below it.
    """
    if max_bins is None or len(values) <= max_bins:
        window_ends = np.arange(len(values))
    else:
        window_ends = _window_ends(counts, max_bins)
    return _roundest_edges(values, window_ends, _decimals(values))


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
def _roundest_edges(values: Array, window_ends: Array, decimals: int) -> tuple[Array, Array]:
    windows = max(len(window_ends) - 1, 0)
    edges = np.empty(windows)
    roundness = np.empty(windows, np.int16)
    for window in range(windows):
        low = values[window_ends[window]]
        high = values[window_ends[window + 1]]
        edges[window], roundness[window] = _roundest_cut(low, high, values, decimals)
    return edges, roundness


@kernel
def _roundest_cut(low: float, high: float, values: Array, decimals: int) -> tuple[float, int]:
    """A cut with low <= cut < high, and its roundness. One that float32 keeps is preferred to any other."""
    middle = low / 2 + high / 2
    digits_before_point = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    top_rank = 2 * digits_before_point
    for must_survive_float32 in (True, False):
        for rank in range(top_rank, top_rank - _RANKS_TRIED, -1):
            # The step is unit * up / down. Dividing by 10 gives the float nearest 0.3; multiplying by 0.1 does not.
            exponent = rank // 2
            unit = 5.0 if rank % 2 else 1.0
            up = math.pow(10.0, max(exponent, 0))
            down = math.pow(10.0, max(-exponent, 0))
            nearest_multiple = np.ceil(middle * down / (unit * up) - 0.5)
            for shift in (0, -1, 1, -2, 2):
                cut = (nearest_multiple + shift) * unit * up / down + 0.0
                if not low <= cut < high:
                    continue
                is_usable = _survives_float32(cut, values, decimals) if must_survive_float32 else cut > low
                if is_usable:
                    return cut, _ZERO if cut == 0 else rank
    return middle if low < middle < high else low, _NOT_ROUND


@kernel
def _survives_float32(cut: float, values: Array, decimals: int) -> bool:
    """Whether the data stay on their side of the cut when a database stores them as float32."""
    above = np.searchsorted(values, cut, side="right")
    narrowed = np.float32(cut)
    if narrowed == np.float32(values[above]):
        return False
    if narrowed == cut:
        return True
    # No value may lie on a cut that float32 changes: neither one in the data, nor one that could come later.
    could_be_a_value = decimals > 0 and np.rint(cut * 10.0**decimals) / 10.0**decimals == cut
    return not could_be_a_value and narrowed != np.float32(values[above - 1])
