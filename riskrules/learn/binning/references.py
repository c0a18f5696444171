"""The ranges and distributions of inputs on which no model is fitted here."""

from collections.abc import Sequence

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import bin_values
from riskrules.learn.binning.bins import Bins, ColumnBins, bin_numbers
from riskrules.learn.binning.column_statistics import SAMPLE_ROWS
from riskrules.learn.binning.distributions import distributions
from riskrules.learn.training import with_observed_values
from riskrules.model.metadata import Distribution
from riskrules.model.schema import Column, Values

_FINE_RANGES = 255


def described(column: Column, values: Values, weights: Array | None) -> tuple[Column, Distribution]:
    """The column with its rounded range, and its rows in the bins in which drift is measured."""
    own = values[column.name]
    binned: Sequence[ColumnBins] = [ColumnBins(column=column)]
    if column.is_number:
        sample = own[:: len(own) // SAMPLE_ROWS + 1]
        binned = [bin_numbers(column, sample, np.ones(len(sample), np.int64), _FINE_RANGES)]
    codes, seen = bin_values(values.__getitem__, len(own), binned, np.uint8)
    (item,) = with_observed_values(binned, seen)
    rows = np.bincount(codes[:, 0], minlength=item.width)
    (distribution,) = distributions(
        Bins(binned=(item,), monotone={}),
        rows.reshape(1, -1, 1),
        [item.column],
        weights=None if weights is None else np.bincount(codes[:, 0], weights, item.width).reshape(1, -1),
    )
    return item.column, distribution
