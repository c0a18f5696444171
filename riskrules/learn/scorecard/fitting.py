"""Fitting the points scorecard: selection, logistic regression on WoE, and whole points."""

import math
from dataclasses import dataclass, replace

import numpy as np

from riskrules.config import Config
from riskrules.core.blocks import add
from riskrules.core.text import NotAssessed, T, Text
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import used_columns
from riskrules.learn.rare import fewest_rows_to_judge
from riskrules.learn.regression import logistic_regression
from riskrules.learn.scorecard.merging import Grouping, group_column
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import Training, leaf_minimum
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling
from riskrules.model.scorecard import CardBin, Characteristic, Scorecard

REGRESSION_ROWS = 250_000
_RIDGE = 1e-4
_BANDS = 10


@dataclass(frozen=True)
class FittedCard:
    card: Scorecard
    iv: dict[str, float]  # of every column offered
    dropped: dict[str, Text]
    regression_rows: int
    scores: Array  # each score in the training rows
    volumes: Array  # and its weight


def fit_scorecard(
    training: Training,
    histograms: Array,
    outcome: TargetStatistics,
    config: Config,
    metadata: Metadata,
    scaling: Scaling,
) -> FittedCard:
    settings, binned = config.scorecard, training.bins.binned
    weights = outcome.class_weights(histograms)
    counts = np.concatenate([histograms[..., :1], weights * training.rows / weights[0].sum()], axis=-1)
    rare = fewest_rows_to_judge(leaf_minimum(config.tree.min_samples_leaf, training.rows))
    names = [item.column.name for item in binned]
    groupings = [
        group_column(
            item, counts[j, : item.width], settings, training.bins.monotone.get(name, 0), rare, settings.bins.get(name)
        )
        for j, (item, name) in enumerate(zip(binned, names, strict=True))
    ]
    dropped: dict[str, Text] = {}
    for name, grouping in zip(names, groupings, strict=True):
        if grouping.iv < max(settings.min_iv, 1e-12):
            dropped[name] = T("IV {iv:.4f} is under {limit:g}", iv=grouping.iv, limit=settings.min_iv)
        elif grouping.strength <= 0 and name not in settings.bins:
            dropped[name] = T("IV {iv:.4f} is no more than chance gives with these bins", iv=grouping.iv)
    ranked = sorted(
        (j for j, name in enumerate(names) if name not in dropped), key=lambda j: -round(groupings[j].iv, 12)
    )
    block = training.blocks.whole()
    if block is None or training.rows > REGRESSION_ROWS:
        block = training.sample(REGRESSION_ROWS).block
    kept, beta, errors = _select(block, ranked, groupings, names, config, dropped)
    characteristics = []
    for position in np.argsort(kept):
        item, grouping = binned[kept[position]], groupings[kept[position]]
        base = (scaling.offset - scaling.factor * beta[0]) / len(kept)
        points = np.rint(base - scaling.factor * beta[position + 1] * grouping.woe).astype(int).tolist()
        bins = tuple(
            CardBin(item.condition(grouping.row_of_code == row), round(float(woe), 9), points[row], unseen)
            for row, (woe, unseen) in enumerate(zip(grouping.woe, grouping.unseen, strict=True))
        )
        characteristics.append(
            Characteristic(item.column.name, bins, round(grouping.iv, 9), beta[position + 1], errors[position + 1])
        )
    card = Scorecard(metadata, used_columns(training.bins, kept), tuple(characteristics), beta[0], errors[0], scaling)
    lookups = {
        j: np.array([b.points for b in item.bins])[groupings[j].row_of_code]
        for j, item in zip(sorted(kept), characteristics, strict=True)
    }
    scores, rows, volumes = _score_distribution(training, lookups)
    below = np.cumsum(rows)
    ends = np.unique(np.searchsorted(below, np.arange(1, _BANDS) / _BANDS * below[-1]))
    ends = ends[ends < len(scores) - 1]
    bands = np.diff([0, *below[ends], below[-1]]).astype(int)
    card = replace(card, band_edges=tuple(scores[ends].tolist()), band_rows=tuple(bands.tolist()))
    ivs = {name: grouping.iv for name, grouping in zip(names, groupings, strict=True)}
    return FittedCard(card, ivs, dropped, len(block.y), scores, volumes)


def _select(
    block: BinnedRows,
    ranked: list[int],
    groupings: list[Grouping],
    names: list[str],
    config: Config,
    dropped: dict[str, Text],
) -> tuple[list[int], list[float], list[float]]:
    """The columns that stay, and the coefficients and standard errors, intercept first."""
    settings, weight = config.scorecard, block.weights / block.weights.mean()
    kept: list[int] = []
    design = np.ones((min(len(ranked), settings.max_columns) + 1, len(block.y)))
    standard = np.empty((len(design) - 1, len(block.y)))
    beta = np.array([math.log(max(weight @ block.y, 0.5) / max(weight @ (1 - block.y), 0.5))])
    waiting = list(ranked)
    while True:
        while waiting and len(kept) < settings.max_columns:
            j = waiting.pop(0)
            woe = groupings[j].woe[groupings[j].row_of_code].take(block.codes[:, j])
            standard[len(kept)] = (woe - woe.mean()) / (woe.std() or 1)
            likeness = np.abs(standard[: len(kept)] @ standard[len(kept)] / len(woe)).round(9)
            if likeness.max(initial=0) > min(settings.max_correlation, 0.999999):
                twin, value = names[kept[likeness.argmax()]], likeness.max()
                dropped[names[j]] = T("its WoE correlates {value:.2f} with the stronger {twin}", value=value, twin=twin)
                continue
            kept.append(j)
            design[len(kept)], beta = woe, np.append(beta, -0.5 / math.sqrt(len(kept)))
        if not kept:
            raise NotAssessed(T("no column carries enough information for a scorecard"))
        beta, covariance = logistic_regression(design[: len(beta)], block.y, weight, _RIDGE, beta)
        errors = np.sqrt(np.diag(covariance))
        # A higher WoE is safer, so each coefficient on the log odds of default must be negative.
        worst = int((beta / errors)[1:].argmax())
        if beta[worst + 1] < 0:
            break
        dropped[names[kept.pop(worst)]] = T("beside the other columns, its points would run against its bad rates")
        beta = np.delete(beta, worst + 1)
        design[worst + 1 : -1], standard[worst:-1] = design[worst + 2 :], standard[worst + 1 :]
    dropped |= {names[j]: T("the card already has {count} stronger columns", count=len(kept)) for j in waiting}
    # Rounded, since linear algebra libraries differ in their last digits.
    return kept, [float(f"{b:.7g}") for b in beta], [float(f"{e:.6g}") for e in errors]


def _score_distribution(training: Training, lookups: dict[int, Array]) -> tuple[Array, Array, Array]:
    lowest = sum(int(points.min()) for points in lookups.values())
    size = sum(int(points.max()) for points in lookups.values()) - lowest + 1

    def count(block: BinnedRows) -> Array:
        scores = sum((points.take(block.codes[:, j]) for j, points in lookups.items()), np.int64(-lowest))
        return np.array([np.bincount(scores, minlength=size), np.bincount(scores, block.weight, size)])

    rows, volumes = training.blocks.reduce(count, add)
    filled = np.flatnonzero(rows)
    return filled + lowest, rows[filled], volumes[filled]
