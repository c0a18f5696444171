"""Tests on the real outcomes, which decide whether a search has found more than chance would."""

import math
from collections.abc import Sequence

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.rules.sample import Outcomes
from riskrules.model.scaling import logistic

# A rule is proven if its chi-square exceeds the charge of its form by this much.
PROOF_MARGIN = 6.0
# The z-scores at which the teacher is believed. Folds share their rows, so they spread further than a normal one.
_KNOWS_ANYTHING = 3.5
_KNOWS_MORE = 3.0
# Rules that are chosen and fitted on the same rows can lead a teacher by so much deviance each, and yet miss much.
_FLATTERY_PER_RULE = 12.5


def weight_inflation(y: Array, weight: Array) -> float:
    """By how much the weights of these rows inflate a chi-square; at least 1.

    The defaults' weights matter where defaults are few. Where they are many, those of sampled good loans do too.
    """
    defaults = weight * y
    goods = weight - defaults
    per_default, per_good = (np.sum(own * weight) / max(np.sum(own), 1e-300) for own in (defaults, goods))
    rate = np.sum(defaults) / max(np.sum(weight), 1e-300)
    return max(1.0, float(per_default), float((1 - rate) * per_default + rate * per_good))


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
    if not row_sets:
        return bool(z_score > _KNOWS_ANYTHING)
    lead = _row_deviance(outcomes, held_out) - _row_deviance(outcomes, log_odds)
    if lead > _FLATTERY_PER_RULE * len(row_sets):
        return bool(z_score > _KNOWS_MORE)
    # Each rule hides some of what the teacher knows, so the bar falls: 2 for one rule, and 0 for three.
    return bool(z_score > _KNOWS_MORE / len(row_sets) - 1)


def _row_deviance(outcomes: Outcomes, log_odds: Array) -> float:
    return float(2 * np.sum(outcomes.weight * (np.logaddexp(0, log_odds) - outcomes.y * log_odds)))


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
    return (_deviance(everyone) - _deviance(own) - _deviance(rest)) / weight_inflation(y, weight)


def _deviance(counts: Array) -> float:
    return -2 * sum(count * math.log(count / counts.sum()) for count in counts.tolist() if count > 0)
