"""Tests on the real outcomes, which decide whether a search has found more than chance would."""

import math
from collections.abc import Sequence

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.rules.sample import Outcomes
from riskrules.model.scaling import logistic

# A rule is proven if its chi-square exceeds the charge of its form by this much. On noise, about 1 search in 100 is.
PROOF_MARGIN = 6.0
# The z-scores at which the teacher is believed: that it knows anything, and that it knows more than the proven rules.
# Folds share their rows, so on noise these scores spread about 1.4 times as far as a normal one.
_KNOWS_ANYTHING = 3.5
_KNOWS_MORE = 0.5


def weight_per_default(y: Array, weight: Array) -> float:
    """By how much the weights of these rows' defaults inflate a chi-square; at least 1."""
    defaults = weight * y
    return max(1.0, float(np.sum(defaults * weight) / max(np.sum(defaults), 1e-300)))


def teacher_knows_more(outcomes: Outcomes, held_out: Array, *, log_odds: Array, row_sets: Sequence[Array]) -> bool:
    """Whether a teacher's `held_out` log odds explain outcomes that a fit of rules does not: a score test.

    The fit gave `log_odds`, [row], and its rules hold `row_sets`.
    """
    predicted = logistic(log_odds)
    hessian = outcomes.weight * predicted * (1 - predicted)
    news = held_out - np.average(held_out, weights=hessian)
    # What the rules can express is taken out, one rule at a time until that settles.
    for _ in range(10):
        for rows in row_sets:
            news[rows] -= np.average(news[rows], weights=hessian[rows] + 1e-300)
        news -= np.average(news, weights=hessian)
    terms = outcomes.weight * (outcomes.y - predicted) * news
    variance = max(np.sum(hessian * news**2), np.sum(terms**2), 1e-9)
    z_score = np.sum(terms) / math.sqrt(variance)
    return bool(z_score > (_KNOWS_MORE if row_sets else _KNOWS_ANYTHING))


def chi_square_above(outcomes: Outcomes, rows: Array, is_open: Array) -> float:
    """Of the test that these rows default more than the other rows in the mask `is_open`; 0 if they do not."""
    weight = outcomes.weight.take(rows)
    y = outcomes.y.take(rows)
    open_weight = outcomes.weight * is_open
    own = np.array([np.sum(weight * (1 - y)), np.sum(weight * y)])
    open_bad = np.sum(open_weight * outcomes.y)
    everyone = np.array([open_weight.sum() - open_bad, open_bad])
    rest = np.maximum(everyone - own, 0)
    if own[1] * rest[0] <= own[0] * rest[1]:
        return 0.0
    return (_deviance(everyone) - _deviance(own) - _deviance(rest)) / weight_per_default(y, weight)


def _deviance(counts: Array) -> float:
    return -2 * sum(count * math.log(count / counts.sum()) for count in counts.tolist() if count > 0)
