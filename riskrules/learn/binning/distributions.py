"""The training rows in coarse, frozen bins: the reference against which drift is measured."""

from collections.abc import Sequence

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import Bins, ColumnBins
from riskrules.model.metadata import Distribution
from riskrules.model.schema import Column

_REFERENCE_RANGES = 10
# A smaller range at either end would make the PSI jumpy.
_MIN_END_SHARE = 0.02


def distributions(
    bins: Bins, histograms: Array, columns: Sequence[Column], weights: Array | None = None
) -> tuple[Distribution, ...]:
    """The distribution of each of `columns` that is neither a sum of others nor a policy rule's test.

    `histograms` is [column, code, channel] over all training rows; its first channel counts rows. `weights` is
    [column, code], where the rows have any.
    """
    found = []
    for column in columns:
        if column.terms or column.name not in bins.position:
            continue
        position = bins.position[column.name]
        binned = bins.binned[position]
        own_weights = None if weights is None else weights[position, : binned.width]
        found.append(_distribution(binned, rows=histograms[position, : binned.width, 0], weights=own_weights))
    return tuple(found)


def _distribution(binned: ColumnBins, *, rows: Array, weights: Array | None) -> Distribution:
    """From `rows` [code]. Each unordered code keeps a bin of its own, and the ranges are pooled into about ten."""
    bin_of_code = np.arange(binned.width)
    if binned.has_ranges:
        bin_of_code[binned.listed :] = binned.listed + _pooled_ranges(binned, rows[binned.listed :])
    rows_in_bin = np.bincount(bin_of_code, weights=rows).astype(int)
    conditions = [binned.condition(bin_of_code == index) for index in range(len(rows_in_bin))]
    shares = [] if weights is None else (np.bincount(bin_of_code, weights) / weights.sum()).round(9).tolist()
    return Distribution(bins=tuple(conditions), rows=tuple(rows_in_bin.tolist()), shares=tuple(shares))


def _pooled_ranges(binned: ColumnBins, rows: Array) -> Array:
    """For each fine range, which holds `rows` [range], the number of its coarse range."""
    edges = np.array(binned.coarse_edges(rows, _REFERENCE_RANGES), int)
    below = np.cumsum(rows)[edges]
    above = rows.sum() - below
    edges = edges[np.minimum(below, above) >= _MIN_END_SHARE * rows.sum()]
    return np.searchsorted(edges, np.arange(len(rows)))
