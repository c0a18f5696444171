"""Whole points that make a score's PDs add up to the defaults of all training rows."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.training import Training
from riskrules.learn.tree.kernels import sum_by_leaf
from riskrules.model.scaling import Scaling, logistic

_LOWEST_RATE = 1e-9
_WIDEST_LOG_ODDS = 25  # beyond those of that rate


def calibrating_points(training: Training, scores_of: Callable[[BinnedRows], Array], scaling: Scaling) -> int:
    """The points to add to every score. `scores_of` gives a block's whole scores, [row]."""
    statistics = plain_statistics(training)

    def stats_by_score(block: BinnedRows) -> dict[int, Array]:
        scores, position = np.unique(scores_of(block), return_inverse=True)
        stats = np.zeros((len(scores), statistics.channel_count), np.int64)
        rows = np.arange(len(position), dtype=np.int32)
        sum_by_leaf(position.astype(np.int32), rows=rows, channels=statistics.channels(block), out=stats)
        return dict(zip(scores.tolist(), stats, strict=True))

    counted = training.blocks.reduce(stats_by_score, add)
    scores = sorted(counted)
    good, bad = statistics.class_weights(np.array([counted[score] for score in scores])).T
    rate = np.clip(bad.sum() / (good + bad).sum(), _LOWEST_RATE, 1 - _LOWEST_RATE)
    log_odds = (scaling.offset - np.array(scores)) / scaling.factor

    def excess_rate(shift: float) -> float:
        return float(np.average(logistic(log_odds - shift), weights=good + bad) - rate)

    shift = brentq(excess_rate, log_odds.min() - _WIDEST_LOG_ODDS, log_odds.max() + _WIDEST_LOG_ODDS)
    return round(scaling.factor * shift)
