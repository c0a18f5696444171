"""Moving all PDs of a model alike, so that they average to a default rate on the training rows."""

from collections.abc import Callable

import numpy as np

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
    scores, weights = class_weights_by(training, scores_of)
    good, bad = weights.sum(axis=0)
    log_odds = (scaling.offset - scores) / scaling.factor
    rate = np.clip(bad / (good + bad), _LOWEST_RATE, 1 - _LOWEST_RATE)
    return round(-scaling.factor * shift_to_rate(log_odds, weights.sum(axis=1), rate))


def class_weights_by(training: Training, key_of: Callable[[BinnedRows], Array]) -> tuple[Array, Array]:
    """The whole numbers that `key_of` gives any training row, rising; and the weight [key, (good, bad)] of each."""
    statistics = plain_statistics(training)

    def stats_by_key(block: BinnedRows) -> dict[int, Array]:
        keys, position = np.unique(key_of(block), return_inverse=True)
        stats = np.zeros((len(keys), statistics.channel_count), np.int64)
        rows = np.arange(len(position), dtype=np.int32)
        sum_by_leaf(position.astype(np.int32), rows=rows, channels=statistics.channels(block), out=stats)
        return dict(zip(keys.tolist(), stats, strict=True))

    counted = training.blocks.reduce(stats_by_key, add)
    keys = sorted(counted)
    return np.array(keys), statistics.class_weights(np.array([counted[key] for key in keys]))


def shift_to_rate(log_odds: Array, volumes: Array, rate: float) -> float:
    """What to add to these log odds of default, so that their PDs average to the rate."""
    from scipy.optimize import brentq  # slow to load, and a quick run can do without

    def excess_rate(shift: float) -> float:
        return float(np.average(logistic(log_odds + shift), weights=volumes) - rate)

    return float(brentq(excess_rate, -log_odds.max() - _WIDEST_LOG_ODDS, -log_odds.min() + _WIDEST_LOG_ODDS))
