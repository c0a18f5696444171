"""The peers of flags and knock-outs: imodels' FIGS and RuleFit, and Iguanas."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from iguanas.rule_combination import combine_rules_budgeted
from iguanas.rule_evaluation import apply_rules
from iguanas.rule_generation import rule_grid_search
from imodels import FIGSClassifier, RuleFitClassifier
from xgboost import XGBClassifier

from benchmarks.learners import Scorer

_SIZE = 16  # splits or rules, as many as there are flags
_PRIOR_ROWS = 10


def _encoder(train: Any) -> Callable[[Any], Any]:
    """All inputs as numbers. A category is its smoothed default rate; a blank is the median, and a column marks it."""
    inputs = train.drop(columns="bad")
    overall = train["bad"].mean()
    rates = {}
    for name in inputs.select_dtypes("category"):
        groups = train["bad"].groupby(inputs[name].astype(object).fillna(""))
        rates[name] = (groups.sum() + _PRIOR_ROWS * overall) / (groups.size() + _PRIOR_ROWS)
    medians = inputs.select_dtypes("number").median()
    with_blanks = [name for name in medians.index if inputs[name].isna().any()]

    def encode(rows: Any) -> Any:
        columns = [rows[name].astype(object).fillna("").map(own).fillna(overall) for name, own in rates.items()]
        columns += [rows[name].fillna(median) for name, median in medians.items()]
        columns += [rows[name].isna() for name in with_blanks]
        return pd.DataFrame({f"x{number}": np.asarray(values, float) for number, values in enumerate(columns)})

    return encode


def _fitted(model: Any, train: Any) -> Scorer:
    encode = _encoder(train)
    model.fit(encode(train).to_numpy(), train["bad"].to_numpy())
    return lambda rows: model.predict_proba(encode(rows).to_numpy())[:, 1]


def figs(train: Any) -> Scorer:
    return _fitted(FIGSClassifier(max_rules=_SIZE, random_state=0), train)


def rulefit(train: Any) -> Scorer:
    return _fitted(RuleFitClassifier(max_rules=_SIZE, include_linear=False, random_state=0), train)


def iguanas(train: Any, *, max_rules: int, max_conditions: int, max_decline: float) -> Scorer:
    """Rules from XGBoost at several class weights, combined within the budget. It gives whether a row is declined.

    Its greedy step prefers large rules to risky ones, so it is offered only those above a default rate: the one that
    then catches most on the training rows.
    """
    encode = _encoder(train)
    inputs = pl.from_pandas(encode(train))
    bad = pl.Series(train["bad"].to_numpy(bool))
    booster = XGBClassifier(
        n_estimators=30, max_depth=max_conditions, learning_rate=0.1, colsample_bynode=0.5, random_state=0
    )
    found = rule_grid_search(booster, inputs, bad, scale_pos_weights=[0.5, 1, 2, 4], leaf_selection="all_positive")
    hits = apply_rules(inputs, found["rule"].unique(maintain_order=True).to_list())
    rates = {rule.name: bad.filter(rule).mean() for rule in hits if 0 < rule.mean() <= max_decline}
    options = []
    for floor in np.quantile(list(rates.values()), np.arange(10) / 10):
        offered = hits[[name for name, rate in rates.items() if rate >= floor]]
        options.append(combine_rules_budgeted(offered, bad, max_alert_rate=max_decline, max_rules=max_rules))
    combined = max(options, key=lambda option: (option.to_series() & bad).sum()).columns
    return lambda rows: apply_rules(pl.from_pandas(encode(rows)), combined).to_series().to_numpy()
