"""The training rows by score, for any model of whole points, and the bands in which they are reported."""

from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.training import Training
from riskrules.model.points import PointsModel

Model = TypeVar("Model", bound=PointsModel)

_BANDS = 10


class BinnedScores(Protocol):
    """A model of whole points, for scoring binned rows."""

    @property
    def scores(self) -> Array:
        """Every score from the lowest possible to the highest."""

    def above_lowest(self, block: BinnedRows) -> Array:
        """Each row's position in `scores`."""


def with_bands(model: Model, points: BinnedScores, training: Training) -> Model:
    """The bands hold about equally many rows."""
    scores = points.scores

    def count(block: BinnedRows) -> tuple[Array, Array]:
        position = points.above_lowest(block)
        rows = np.bincount(position, minlength=len(scores))
        return rows, np.bincount(position, weights=block.weight, minlength=len(scores))

    rows, volumes = training.blocks.reduce(count, add)
    filled = np.flatnonzero(rows)
    edges = _band_edges(scores[filled], rows[filled])
    band = np.searchsorted(edges, scores[filled])
    shares = np.bincount(band, volumes[filled]) / volumes[filled].sum()
    return replace(
        model,
        band_edges=edges,
        band_rows=tuple(np.bincount(band, rows[filled]).astype(int).tolist()),
        band_shares=tuple(shares.round(9).tolist()) if training.max_weight else (),
    )


def _band_edges(scores: Array, rows: Array) -> tuple[int, ...]:
    """The top score of each band but the last."""
    rows_up_to = np.cumsum(rows)
    quantiles = np.arange(1, _BANDS) / _BANDS
    ends = np.searchsorted(rows_up_to, quantiles * rows_up_to[-1])
    # The top score has a band of its own if it is that common, as is the score without a flag.
    ends = np.unique(np.minimum(ends, len(scores) - 2))
    return tuple(scores[ends[ends >= 0]].tolist())
