"""Whole points that make a score's PDs add up to the defaults of all training rows."""

from collections.abc import Callable

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.regression import calibrating_shift
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.training import Training
from riskrules.learn.tree.kernels import sum_by_leaf
from riskrules.model.scaling import Scaling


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
    log_odds = (scaling.offset - np.array(scores)) / scaling.factor
    return round(-scaling.factor * calibrating_shift(log_odds, weight=good + bad, defaults=bad.sum()))
