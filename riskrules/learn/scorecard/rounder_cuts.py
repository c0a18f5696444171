"""Moving the cuts between a column's merged ranges to rounder edges, where the loss is within noise."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import xlogy

from riskrules.core.types import Array
from riskrules.learn.binning.bins import ColumnBins
from riskrules.learn.binning.cuts import KEPT_GAIN, ROUND
from riskrules.learn.scorecard.groups import Group


def with_rounder_cuts(
    ranges: Sequence[Group],
    binned: ColumnBins,
    counts: Array,
    *,
    margin: float,
    is_allowed: Callable[[Sequence[Group]], bool],
) -> list[Group]:
    """From the lowest cut up, each moves to the roundest edge that loses at most `margin` of deviance.

    `counts` is [code, (rows, good, bad)]. A move must leave ranges that `is_allowed` accepts.
    """
    ranges = list(ranges)
    for pair in range(len(ranges) - 1):
        start = min(ranges[pair].codes)
        stop = max(ranges[pair + 1].codes) + 1
        roundness = binned.roundness[start - binned.listed : stop - binned.listed - 1]
        for below in _rounder_cuts(counts[start:stop], roundness, current=len(ranges[pair].codes) - 1, margin=margin):
            middle = start + below + 1
            moved = list(ranges)
            moved[pair] = Group.of(counts, range(start, middle))
            moved[pair + 1] = Group.of(counts, range(middle, stop))
            if is_allowed(moved):
                ranges = moved
                break
    return ranges


def _rounder_cuts(counts: Array, roundness: Array, *, current: int, margin: float) -> Iterator[int]:
    """The edges among these ranges that are rounder than the `current` one and within noise of it.

    The roundest come first, and of those the best.
    """
    roundness = np.minimum(roundness, ROUND)
    if roundness[current] == ROUND:
        return
    up_to = np.cumsum(counts[:, 1:], axis=0)
    below = up_to[:-1]
    total = up_to[-1:]
    # Rounded, so that equal gains keep the order of the edges.
    gains = (_deviances(total) - _deviances(below) - _deviances(total - below)).round(6)
    min_gain = max(gains[current] - margin, KEPT_GAIN * gains[current])
    edges = np.flatnonzero((roundness > roundness[current]) & (gains >= min_gain))
    yield from sorted(edges.tolist(), key=lambda edge: (-roundness[edge], -gains[edge]))


def _deviances(counts: Array) -> Array:
    """`Group.deviance` for each line of [group, (good, bad)]."""
    weights = counts.sum(axis=1)
    return 2 * (xlogy(weights, weights) - xlogy(counts, counts).sum(axis=1))
