"""Bands of a score or PD, with round edges of which none is one applicant's own value."""

import math

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.rare import RARE_ROWS

_BANDS = 10
_MOST_SINGLE_VALUES = 30  # up to so many, as where each grade has one PD, each value gets a band
_LEEWAY = 0.015  # the share of the loans by which an edge may leave its decile, for the sake of a rounder number
_MOST_DIGITS = 15
# Places between two values, the middle first. Being uneven, they cannot all fall on the grid of rounded data.
_SHARES_TRIED = (0.5, 0.5 - math.pi / 25, 0.5 + math.e / 20, 0.5 - math.e / 10, 0.5 + math.pi / 11, 0.1, 0.9, 0.0)


def band_edges(values: Array, rows: Array) -> tuple[float, ...]:
    """For distinct rising `values`, each held by so many `rows`. A band holds the values up to its edge."""
    rows_up_to = np.cumsum(rows)
    total = rows_up_to[-1]
    # Each edge lies from the value at one of `firsts` to just under that at the same one of `lasts`.
    firsts = np.arange(len(values) - 1)
    lasts = firsts + 1
    if len(values) > _MOST_SINGLE_VALUES:
        deciles = np.arange(1, _BANDS) / _BANDS
        firsts = np.searchsorted(rows_up_to, (deciles - _LEEWAY) * total).clip(max=len(values) - 2)
        lasts = (np.searchsorted(rows_up_to, (deciles + _LEEWAY) * total) + 1).clip(max=len(values) - 1)

    edges = []
    rows_in_bands = 0
    for first, last in zip(firsts, lasts, strict=True):
        edge = _round_edge(values, rows, low=float(values[first]), high=float(values[last]))
        if edge is None:
            continue
        rows_under = rows_up_to[np.searchsorted(values, edge, side="right") - 1]
        if min(rows_under - rows_in_bands, total - rows_under) >= RARE_ROWS:
            edges.append(edge)
            rows_in_bands = rows_under
    return tuple(edges)


def _round_edge(values: Array, rows: Array, *, low: float, high: float) -> float | None:
    """The number with the fewest digits in [low, high) that is held by no loan, or by many."""
    for digits in range(1, _MOST_DIGITS + 1):
        for share in _SHARES_TRIED:
            edge = float(f"{low * (1 - share) + high * share:.{digits}g}")
            if not low <= edge < high:
                continue
            position = np.searchsorted(values, edge)
            if values[position] != edge or rows[position] >= RARE_ROWS:
                return edge + 0.0
    return None
