"""Loans that an incumbent has rated, and what the tests of its audit share."""

import numpy as np
from scipy.stats import rankdata
from support import finding, smooth_book

import riskrules

GRADES = ["A", "B", "C", "D", "E", "F"]


def rated_book(rows, seed=0):
    """The true `pd`, and a `score` and a `grade` that follow from it. It knows more than `dti` and `bureau` tell."""
    rng = np.random.default_rng([seed, 5])
    frame = smooth_book(rows, seed)
    log_odds = frame["risk"].to_numpy() + rng.normal(0, 0.7, rows)
    pd = 1 / (1 + np.exp(-log_odds))
    return frame.drop("risk").with_columns(
        sex=rng.choice(["F", "M"], rows),
        pd=pd,
        score=np.rint(487 - 29 * log_odds).astype(int),
        grade=np.take(GRADES, np.searchsorted([0.03, 0.06, 0.11, 0.2, 0.35], pd)),
        y=(rng.random(rows) < pd).astype(int),
    )


def audited(frame, column, **settings):
    """`settings` are keys of the incumbent, or other sections of the config."""
    own = {key: settings.pop(key) for key in ("higher", "kind", "cutoff") if key in settings}
    return riskrules.audit({"target": {"column": "y"}, "incumbent": {"column": column, **own}, **settings}, data=frame)


def status_of(result, check, model="incumbent"):
    return finding(result, check, model)["status"]


def delong(y, *risks):
    """The AUC of each of the risks, and their covariances, from midranks as in Sun and Xu (2014)."""
    is_bad = np.asarray(y) == 1
    risks = np.array(risks, float)
    overall = rankdata(risks, axis=1)
    of_bads = (overall[:, is_bad] - rankdata(risks[:, is_bad], axis=1)) / (~is_bad).sum()
    of_goods = 1 - (overall[:, ~is_bad] - rankdata(risks[:, ~is_bad], axis=1)) / is_bad.sum()
    return of_bads.mean(axis=1), np.atleast_2d(np.cov(of_bads) / is_bad.sum() + np.cov(of_goods) / (~is_bad).sum())
