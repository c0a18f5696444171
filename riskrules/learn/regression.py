"""Logistic regression by Newton's method, for scorecards and oblique splits."""

import numpy as np

from riskrules.core.types import Array
from riskrules.model.scaling import logistic

_MAX_STEPS = 100
_CONVERGED_GAIN = 1e-14
# A loss that rises by a smaller share is rounding noise, not a step too far.
_NOISE = 1e-9


def logistic_regression(design: Array, y: Array, weight: Array, ridge: float, start: Array) -> tuple[Array, Array]:
    """The coefficients and their covariance, found from the coefficients `start`.

    `design` is [coefficient, row], and `y` and `weight` are [row]. `ridge` keeps separated data finite.
    """

    def loss_and_log_odds(beta: Array) -> tuple[float, Array]:
        log_odds = np.einsum("j,ji->i", beta, design)
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))  # log(1 + e^x) without overflow
        return float(np.sum(weight * (softplus - y * log_odds)) + ridge * beta @ beta / 2), log_odds

    beta = start
    loss, log_odds = loss_and_log_odds(beta)
    for _ in range(_MAX_STEPS):
        p = logistic(log_odds)
        gradient = np.einsum("ji,i->j", design, weight * (y - p)) - ridge * beta
        information = (design * (weight * p * (1 - p))) @ design.T + ridge * np.eye(len(beta))
        step = np.linalg.solve(information, gradient)
        if gradient @ step < _CONVERGED_GAIN:
            break
        # Far from the optimum a whole step can overshoot, so it is halved until the loss does not rise.
        highest_allowed = loss + _NOISE * abs(loss)
        loss, log_odds = loss_and_log_odds(beta + step)
        while loss > highest_allowed:
            step = step / 2
            loss, log_odds = loss_and_log_odds(beta + step)
        beta = beta + step
    return beta, np.linalg.inv(information)
