"""The training rows in coarse, frozen bins: the reference against which drift is measured."""

from collections.abc import Sequence

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Binned, Bins
from riskrules.model.metadata import Distribution
from riskrules.model.schema import Column

_REFERENCE_RANGES = 10


def coarse_groups(binned: Binned, rows: Array) -> Array:
    """Each code's bin in a reference distribution: unordered codes alone, and about ten ranges."""
    groups = np.arange(binned.width)
    ranges = rows[binned.listed : binned.width]
    edges = np.array(binned.coarse_edges(ranges, _REFERENCE_RANGES) if len(ranges) else [], int)
    below = np.cumsum(ranges)[edges]
    # A sliver at either end would make the PSI jumpy.
    edges = edges[np.minimum(below, ranges.sum() - below) >= 0.02 * ranges.sum()]
    groups[binned.listed :] = binned.listed + np.searchsorted(edges, np.arange(len(ranges)))
    return groups


def distributions(bins: Bins, histograms: Array, columns: Sequence[Column]) -> tuple[Distribution, ...]:
    found = []
    for j in (bins.position[column.name] for column in columns if not column.terms):
        binned = bins.binned[j]
        rows = histograms[j, : binned.width, 0]
        groups = coarse_groups(binned, rows)
        conditions = tuple(binned.condition(groups == group) for group in range(groups.max() + 1))
        found.append(Distribution(conditions, tuple(np.bincount(groups, rows).astype(int).tolist())))
    return tuple(found)
