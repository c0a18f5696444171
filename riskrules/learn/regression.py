"""Logistic regression by Newton's method, for scorecards and oblique splits."""

import numpy as np

from riskrules.core.types import Array
from riskrules.model.scaling import logistic


def logistic_regression(design: Array, y: Array, weight: Array, ridge: float, start: Array) -> tuple[Array, Array]:
    """Coefficients and their covariance. `design` has a row per coefficient; `ridge` keeps separated data finite."""

    def likelihood(beta: Array) -> tuple[float, Array]:
        log_odds = np.einsum("j,ji->i", beta, design)
        loss = np.sum(weight * (np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - y * log_odds))
        return -float(loss + ridge * beta @ beta / 2), log_odds

    beta = start
    value, log_odds = likelihood(beta)
    for _ in range(100):
        p = logistic(log_odds)
        gradient = np.einsum("ji,i->j", design, weight * (y - p)) - ridge * beta
        information = (design * (weight * p * (1 - p))) @ design.T + ridge * np.eye(len(beta))
        step = np.linalg.solve(information, gradient)
        if gradient @ step < 1e-14:
            break
        while (trial := likelihood(beta + step))[0] < value - 1e-9 * abs(value):
            step = step / 2
        beta, (value, log_odds) = beta + step, trial
    return beta, np.linalg.inv(information)
