"""Fitting the points scorecard: merge each column's bins, select columns by regression, and give whole points."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from riskrules.config import Config
from riskrules.core.text import Text
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import used_columns
from riskrules.learn.rare import fewest_rows_to_judge
from riskrules.learn.score_bands import with_bands
from riskrules.learn.scorecard.merging import group_column
from riskrules.learn.scorecard.selection import Candidate, Selection, select_columns
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import Training, leaf_minimum
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling
from riskrules.model.scorecard import CardBin, Characteristic, Scorecard

REGRESSION_ROWS = 250_000


@dataclass(frozen=True)
class BinnedPoints:
    """The card, for scoring binned rows."""

    by_code: Mapping[int, Array]  # by the position of a column: its points [code]

    @property
    def lowest(self) -> int:
        return sum(int(points.min()) for points in self.by_code.values())

    @property
    def scores(self) -> Array:
        """Every score from the lowest possible to the highest."""
        highest = sum(int(points.max()) for points in self.by_code.values())
        return np.arange(self.lowest, highest + 1)

    def above_lowest(self, block: BinnedRows) -> Array:
        """Each row's position in `scores`."""
        above = np.full(len(block.y), -self.lowest, np.int64)
        for position, points in self.by_code.items():
            above += points.take(block.codes[:, position])
        return above


@dataclass(frozen=True, kw_only=True)
class FittedCard:
    """The card, and what the report and the decisions need to know of its fit."""

    card: Scorecard
    iv: dict[str, float]  # of every column offered
    dropped: dict[str, Text]  # the reason for each column that is not on the card
    regression_rows: int
    points: BinnedPoints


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
    binned_points = BinnedPoints(points_by_code)
    card = Scorecard(
        metadata=metadata,
        columns=used_columns(training.bins, [candidate.position for candidate in selection.kept]),
        characteristics=tuple(characteristics),
        intercept=selection.intercept.value,
        intercept_error=selection.intercept.standard_error,
        scaling=scaling,
    )
    return FittedCard(
        card=with_bands(card, binned_points, training),
        iv={candidate.name: candidate.grouping.iv for candidate in candidates},
        dropped=selection.dropped,
        regression_rows=len(block.y),
        points=binned_points,
    )


def _candidates(training: Training, histograms: Array, outcome: TargetStatistics, config: Config) -> list[Candidate]:
    """Every column, with its bins merged."""
    rows = histograms[..., :1]
    weights = outcome.class_weights(histograms)
    # Scaled to 1 per customer, so that chi-squares mean what they do without weights and without repeated rows.
    total_weight = weights[0].sum()
    counts = np.concatenate([rows, weights * training.rows / total_weight], axis=-1) / training.rows_per_customer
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
            thin=grouping.thin[group],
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
