"""Fitting the scorecard: merge each column's bins, select columns by regression or search, and give whole points."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import ScorecardSettings
from riskrules.core import parallel
from riskrules.core.text import T, Text
from riskrules.core.types import Array
from riskrules.learn.binning import kernels
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Bins, ColumnBins, used_columns
from riskrules.learn.binning.recut import recut_bins, recut_codes
from riskrules.learn.hand_cuts import card_cuts
from riskrules.learn.rare import fewest_rows_to_judge
from riskrules.learn.rules.calibration import calibrating_points
from riskrules.learn.score_bands import with_bands
from riskrules.learn.scorecard.card_regression import Estimate
from riskrules.learn.scorecard.guided import GuidedSelection, select_by_search
from riskrules.learn.scorecard.merging import CodeGroups, Grouping, group_column
from riskrules.learn.scorecard.selection import Candidate, select_columns
from riskrules.learn.target_statistics import TargetStatistics, plain_statistics
from riskrules.learn.training import Training, leaf_minimum
from riskrules.learn.tree.histograms import root_histograms
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling
from riskrules.model.scorecard import CardBin, Characteristic, Scorecard

REGRESSION_ROWS = 250_000

_Grouper = Callable[[int, CodeGroups | None], Grouping]


@dataclass(frozen=True)
class BinnedPoints:
    """The card, for scoring binned rows."""

    by_code: Mapping[int, Array]  # by the position of a column: its points [code]
    recut: Mapping[int, ColumnBins] = field(default_factory=dict)  # the columns whose codes are not the shared ones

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
        positions = np.array([position for position in self.by_code if position not in self.recut], np.int64)
        table = np.zeros((len(positions), max(map(len, self.by_code.values()))), np.int64)
        for line, position in zip(table, positions, strict=True):
            line[: len(self.by_code[position])] = self.by_code[position]

        def add_range(start: int, stop: int) -> None:
            kernels.add_points(block.codes[start:stop], positions, table, above[start:stop])

        parallel.in_ranges(add_range, size=len(above), cost=len(above) * len(positions))
        for position in self.by_code.keys() & self.recut.keys():
            above += self.by_code[position].take(recut_codes(block, self.recut[position]))
        return above


@dataclass(frozen=True, kw_only=True)
class FittedCard:
    """The card, and what the report and the decisions need to know of its fit."""

    card: Scorecard
    iv: dict[str, float]  # of every column offered
    dropped: dict[str, Text]  # the reason for each column that is not on the card
    neutral: dict[str, Text]  # why a column that scorecard.keep holds on the card gives all loans the same points
    offered: list[Candidate]  # every column, in the bins in which it was offered
    histograms: Array  # [column, code, channel], in the codes of those
    fitted_rows: int  # that the regression or the search read
    points: BinnedPoints


@dataclass(frozen=True, kw_only=True)
class _ScoredColumn:
    candidate: Candidate
    points: Array  # [group]
    coefficient: Estimate | None = None  # of a regression on WoE, unless the column is neutral


@dataclass(frozen=True, kw_only=True)
class _ScoredColumns:
    """What either method gives."""

    columns: list[_ScoredColumn]
    dropped: dict[str, Text]
    neutral: dict[str, Text]
    fitted_rows: int
    intercept: Estimate | None = None


def fit_scorecard(
    training: Training,
    *,
    histograms: Array,
    outcome: TargetStatistics,
    config: Config,
    metadata: Metadata,
    scaling: Scaling,
    is_hasty: bool = False,
    known: Iterable[Candidate] = (),
) -> FittedCard:
    """Raises NotAssessed if no column is strong enough. `histograms` is [column, code, channel] over all rows.

    `is_hasty` lets the guided method search less, for one of many refits. `known` are columns that an earlier fit
    offered in the same bins, which spares merging those again.
    """
    recut = recut_bins(training.bins, card_cuts(training.bins, config))
    training, histograms = in_card_bins(training, histograms, config)
    group = column_grouper(training, histograms, outcome, config)
    by_position = {candidate.position: candidate for candidate in known}
    unknown = [position for position in range(len(training.bins.binned)) if position not in by_position]
    by_position |= zip(unknown, _candidates(training, group, unknown), strict=True)
    candidates = [by_position[position] for position in sorted(by_position)]
    significance = config.report.thresholds.significance
    if config.scorecard.method == "guided":
        selection = select_by_search(
            training, candidates, config.scorecard, regroup=group, significance=significance, is_hasty=is_hasty
        )
        scored = _guided_points(training, selection, scaling)
    else:
        scored = _regression_points(training, candidates, config.scorecard, scaling, significance=significance)

    binned_points = _binned_points(scored.columns)
    chosen = [column.candidate for column in scored.columns]
    card = Scorecard(
        metadata=metadata,
        columns=used_columns(training.bins, [candidate.position for candidate in chosen]),
        characteristics=tuple(map(_characteristic, scored.columns)),
        intercept=scored.intercept.value if scored.intercept else None,
        intercept_error=scored.intercept.standard_error if scored.intercept else None,
        scaling=scaling,
    )
    return FittedCard(
        card=with_bands(card, binned_points, training),
        iv={candidate.name: candidate.grouping.iv for candidate in (*candidates, *chosen)},
        dropped=scored.dropped,
        neutral=_neutral_columns(scored, keep=config.scorecard.keep),
        offered=candidates,
        histograms=histograms,
        fitted_rows=scored.fitted_rows,
        points=replace(binned_points, recut=recut),
    )


def in_card_bins(training: Training, histograms: Array, config: Config) -> tuple[Training, Array]:
    """The rows and their histograms, in bins that hold the cuts of scorecard.bins."""
    recut = recut_bins(training.bins, card_cuts(training.bins, config))
    if not recut:
        return training, histograms
    training = training.with_recut_columns(recut)
    width = training.bins.layout.widths.max()
    histograms = np.pad(histograms[:, :width], [(0, 0), (0, max(width - histograms.shape[1], 0)), (0, 0)])
    histograms[list(recut)] = root_histograms(training, plain_statistics(training), columns=list(recut))
    return training, histograms


def columns_by_hand(training: Training, *, histograms: Array, config: Config) -> list[Candidate]:
    """Those that scorecard.bins names, for a report without a card."""
    training, histograms = in_card_bins(training, histograms, config)
    group = column_grouper(training, histograms, plain_statistics(training), config)
    return _candidates(training, group, sorted(training.bins.position[name] for name in config.scorecard.bins))


def without_points(candidates: Sequence[Candidate], bins: Bins, metadata: Metadata, scaling: Scaling) -> Scorecard:
    """The columns' bins in the form of a card, so that their loans can be counted as a card's are."""
    columns = [_ScoredColumn(candidate=own, points=np.zeros(len(own.grouping.groups), int)) for own in candidates]
    return Scorecard(
        metadata=metadata,
        columns=used_columns(bins, [candidate.position for candidate in candidates]),
        characteristics=tuple(map(_characteristic, columns)),
        intercept=None,
        intercept_error=None,
        scaling=scaling,
    )


def _candidates(training: Training, group: _Grouper, positions: Iterable[int]) -> list[Candidate]:
    return [
        Candidate(position=position, binned=training.bins.binned[position], grouping=group(position, None))
        for position in positions
    ]


def column_grouper(training: Training, histograms: Array, outcome: TargetStatistics, config: Config) -> _Grouper:
    """A function that merges the bins of the column at a position, from groups that a search found or from none."""
    rows = histograms[..., :1]
    weights = outcome.class_weights(histograms)
    # Scaled so that chi-squares mean what they do without weights and without repeated rows.
    scale = training.rows * training.evidence_per_row / weights[0].sum()
    counts = np.concatenate([rows, weights * scale], axis=-1) / training.rows_per_customer
    rare_rows = fewest_rows_to_judge(leaf_minimum(config.tree.min_samples_leaf, training.rows))

    def group(position: int, found: CodeGroups | None) -> Grouping:
        binned = training.bins.binned[position]
        return group_column(
            binned,
            counts[position, : binned.width],
            config.scorecard,
            direction=training.bins.monotone.get(binned.column.name, 0),
            rare_rows=rare_rows,
            cut_margin=training.cut_margin,
            found=found,
        )

    return group


def _regression_points(
    training: Training,
    candidates: Sequence[Candidate],
    settings: ScorecardSettings,
    scaling: Scaling,
    *,
    significance: float,
) -> _ScoredColumns:
    """The columns share the intercept's points equally."""
    block = training.blocks.whole()
    if block is None or training.rows > REGRESSION_ROWS:
        block = training.sample(REGRESSION_ROWS).block
    selection = select_columns(candidates, block, settings, significance=significance)
    base_points = (scaling.offset - scaling.factor * selection.intercept.value) / len(selection.columns)
    columns = []
    for candidate in selection.columns:
        coefficient = selection.coefficients.get(candidate.name)
        slope = coefficient.value if coefficient else 0.0
        points = np.rint(base_points - scaling.factor * slope * candidate.grouping.woe).astype(int)
        columns.append(_ScoredColumn(candidate=candidate, points=points, coefficient=coefficient))
    return _ScoredColumns(
        columns=columns,
        dropped=selection.dropped,
        neutral=selection.neutral,
        fitted_rows=len(block.y),
        intercept=selection.intercept,
    )


def share_points(points: int, *, positions: Collection[int], bins: Bins) -> dict[int, int]:
    """The points of each column, by its position: as equal as whole points allow."""
    share, left_over = divmod(points, len(positions))
    # By rank, so that moving a column does not move a point.
    by_rank = sorted(positions, key=bins.ranks.__getitem__)
    return {position: share + (place < left_over) for place, position in enumerate(by_rank)}


def _guided_points(training: Training, selection: GuidedSelection, scaling: Scaling) -> _ScoredColumns:
    """The columns share the points of the average loan."""
    columns = [
        _ScoredColumn(candidate=column.candidate, points=np.rint(-scaling.factor * column.log_odds).astype(int))
        for column in selection.columns
    ]
    around_zero = _binned_points(columns)
    base = calibrating_points(training, around_zero.above_lowest, scaling) - around_zero.lowest
    shares = share_points(base, positions=around_zero.by_code, bins=training.bins)
    columns = [replace(column, points=column.points + shares[column.candidate.position]) for column in columns]
    return _ScoredColumns(
        columns=columns, dropped=selection.dropped, neutral=selection.neutral, fitted_rows=selection.searched_rows
    )


def _neutral_columns(scored: _ScoredColumns, *, keep: Collection[str]) -> dict[str, Text]:
    """The kept columns that the fit gave no effect, and those whose effect was rounded away."""
    flat = [column.candidate.name for column in scored.columns if np.ptp(column.points) == 0]
    return {name: scored.neutral.get(name, T("its effect is under one point")) for name in flat if name in keep}


def _binned_points(columns: Sequence[_ScoredColumn]) -> BinnedPoints:
    return BinnedPoints({own.candidate.position: own.points[own.candidate.grouping.group_of_code] for own in columns})


def _characteristic(column: _ScoredColumn) -> Characteristic:
    candidate = column.candidate
    grouping = candidate.grouping
    group_of_code = grouping.group_of_code
    bins = [
        CardBin(
            condition=candidate.binned.condition(group_of_code == group),
            woe=round(float(grouping.woe[group]), 9),
            points=int(column.points[group]),
            unseen=grouping.unseen[group],
            thin=grouping.thin[group],
        )
        for group in range(len(grouping.groups))
    ]
    return Characteristic(
        column=candidate.name,
        bins=tuple(bins),
        iv=round(grouping.iv, 9),
        coefficient=column.coefficient.value if column.coefficient else None,
        standard_error=column.coefficient.standard_error if column.coefficient else None,
    )
