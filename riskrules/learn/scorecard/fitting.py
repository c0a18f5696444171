"""Fitting the points scorecard: merge each column's bins, select columns by regression, and give whole points."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from riskrules.config import Config
from riskrules.core.blocks import add
from riskrules.core.text import Text
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import used_columns
from riskrules.learn.rare import fewest_rows_to_judge
from riskrules.learn.scorecard.merging import group_column
from riskrules.learn.scorecard.selection import Candidate, Selection, select_columns
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import Training, leaf_minimum
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling
from riskrules.model.scorecard import CardBin, Characteristic, Scorecard

REGRESSION_ROWS = 250_000
_BANDS = 10


@dataclass(frozen=True, kw_only=True)
class FittedCard:
    """The card, and what the report and the decisions need to know of its fit."""

    card: Scorecard
    iv: dict[str, float]  # of every column offered
    dropped: dict[str, Text]  # the reason for each column that is not on the card
    regression_rows: int
    scores: Array  # [score]: each score that a training row has, rising
    volumes: Array  # [score]: the weight of the training rows with it


@dataclass(frozen=True, kw_only=True)
class _ScoreCounts:
    scores: Array  # [score], rising
    rows: Array  # [score]
    volumes: Array  # [score]


def fit_scorecard(
    training: Training,
    *,
    histograms: Array,
    outcome: TargetStatistics,
    config: Config,
    metadata: Metadata,
    scaling: Scaling,
) -> FittedCard:
    """Raises NotAssessed if no column is strong enough. `histograms` is [column, code, channel] over all rows."""
    candidates = _candidates(training, histograms, outcome, config)
    block = training.blocks.whole()
    if block is None or training.rows > REGRESSION_ROWS:
        block = training.sample(REGRESSION_ROWS).block
    selection = select_columns(candidates, block, config.scorecard)

    characteristics = []
    points_by_code = {}
    for candidate in selection.kept:
        characteristic = _characteristic(candidate, selection, scaling)
        characteristics.append(characteristic)
        points = np.array([row.points for row in characteristic.bins])
        points_by_code[candidate.position] = points[candidate.grouping.group_of_code]
    counts = _count_scores(training, points_by_code)
    band_edges, band_rows = _bands(counts)

    card = Scorecard(
        metadata=metadata,
        columns=used_columns(training.bins, [candidate.position for candidate in selection.kept]),
        characteristics=tuple(characteristics),
        intercept=selection.intercept.value,
        intercept_error=selection.intercept.standard_error,
        scaling=scaling,
        band_edges=band_edges,
        band_rows=band_rows,
    )
    return FittedCard(
        card=card,
        iv={candidate.name: candidate.grouping.iv for candidate in candidates},
        dropped=selection.dropped,
        regression_rows=len(block.y),
        scores=counts.scores,
        volumes=counts.volumes,
    )


def _candidates(training: Training, histograms: Array, outcome: TargetStatistics, config: Config) -> list[Candidate]:
    """Every column, with its bins merged."""
    rows = histograms[..., :1]
    weights = outcome.class_weights(histograms)
    # Scaled to a mean of 1 per row, so that chi-squares mean what they do without weights.
    total_weight = weights[0].sum()
    counts = np.concatenate([rows, weights * training.rows / total_weight], axis=-1)
    rare_rows = fewest_rows_to_judge(leaf_minimum(config.tree.min_samples_leaf, training.rows))
    candidates = []
    for position, binned in enumerate(training.bins.binned):
        grouping = group_column(
            binned,
            counts[position, : binned.width],
            config.scorecard,
            direction=training.bins.monotone.get(binned.column.name, 0),
            rare_rows=rare_rows,
        )
        candidates.append(Candidate(position=position, binned=binned, grouping=grouping))
    return candidates


def _characteristic(candidate: Candidate, selection: Selection, scaling: Scaling) -> Characteristic:
    """A column's rows with their points. The columns share the intercept's points equally."""
    grouping = candidate.grouping
    coefficient = selection.coefficients[candidate.name]
    base_points = (scaling.offset - scaling.factor * selection.intercept.value) / len(selection.kept)
    points = np.rint(base_points - scaling.factor * coefficient.value * grouping.woe)
    group_of_code = grouping.group_of_code
    bins = [
        CardBin(
            condition=candidate.binned.condition(group_of_code == group),
            woe=round(float(grouping.woe[group]), 9),
            points=int(points[group]),
            unseen=grouping.unseen[group],
        )
        for group in range(len(grouping.groups))
    ]
    return Characteristic(
        column=candidate.name,
        bins=tuple(bins),
        iv=round(grouping.iv, 9),
        coefficient=coefficient.value,
        standard_error=coefficient.standard_error,
    )


def _count_scores(training: Training, points_by_code: Mapping[int, Array]) -> _ScoreCounts:
    """The training rows at each score. `points_by_code` holds, by the position of a column, its points [code]."""
    lowest = sum(int(points.min()) for points in points_by_code.values())
    highest = sum(int(points.max()) for points in points_by_code.values())
    possible_scores = highest - lowest + 1

    def count(block: BinnedRows) -> tuple[Array, Array]:
        above_lowest = np.full(len(block.y), -lowest, np.int64)
        for position, points in points_by_code.items():
            above_lowest += points.take(block.codes[:, position])
        rows = np.bincount(above_lowest, minlength=possible_scores)
        return rows, np.bincount(above_lowest, weights=block.weight, minlength=possible_scores)

    rows, volumes = training.blocks.reduce(count, add)
    filled = np.flatnonzero(rows)
    return _ScoreCounts(scores=filled + lowest, rows=rows[filled], volumes=volumes[filled])


def _bands(counts: _ScoreCounts) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Score bands of about equal size: the top score of each but the last, and the rows in each."""
    rows_up_to = np.cumsum(counts.rows)
    total = rows_up_to[-1]
    quantiles = np.arange(1, _BANDS) / _BANDS
    ends = np.unique(np.searchsorted(rows_up_to, quantiles * total))
    ends = ends[ends < len(counts.scores) - 1]  # an edge at the top score would leave the last band empty
    band_rows = np.diff([0, *rows_up_to[ends], total])
    return tuple(counts.scores[ends].tolist()), tuple(band_rows.tolist())
