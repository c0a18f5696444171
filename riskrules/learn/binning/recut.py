"""Number columns in the ranges that an analyst names, beside the bins that all learners share.

A cut by hand that joined the shared edges would redraw the folds, and so move every other model. So the training rows
keep the raw numbers of such a column, and only the model that names the cut bins them again.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows, bin_values
from riskrules.learn.binning.bins import Bins, ColumnBins
from riskrules.learn.binning.cuts import BY_HAND

Cuts = Mapping[str, Collection[float]]  # by the name of a number column


def recut_bins(bins: Bins, cuts: Cuts) -> dict[int, ColumnBins]:
    """By its position, each column that lacks one of its cuts, with those cuts as its only edges."""
    recut = {}
    for name in filter(cuts.get, cuts):
        position = bins.position[name]
        binned = bins.binned[position]
        edges = np.unique(np.array(list(cuts[name]), float))
        if not np.isin(edges, binned.edges).all():
            recut[position] = replace(binned, edges=edges, roundness=np.full(len(edges), BY_HAND, np.int16))
    return recut


def recut_codes(block: BinnedRows, binned: ColumnBins) -> Array:
    """[row]: the codes in these bins."""
    codes, _ = bin_values(block.numbers_of, len(block.y), [binned], Bins((binned,), {}).dtype)
    return codes[:, 0]


def with_recut_codes(block: BinnedRows, *, bins: Bins, positions: Collection[int]) -> BinnedRows:
    """The rows in `bins`, which differ from the block's own at these positions, or go on beyond them."""
    codes: Array = np.empty((len(block.y), len(bins.binned)), np.promote_types(bins.dtype, block.codes.dtype))
    codes[:, : block.codes.shape[1]] = block.codes
    for position in positions:
        codes[:, position] = recut_codes(block, bins.binned[position])
    return replace(block, codes=codes, ranks=bins.ranks)
