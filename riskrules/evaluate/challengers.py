"""What the tree's simplicity costs: the tree beside the scorecard, a forest and boosting, on the same rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.core.metrics import Ranking, auc_gap, effective_size
from riskrules.core.text import NotAssessed, T
from riskrules.core.types import Array
from riskrules.evaluate.findings import (
    MODEL_WORDS,
    ONE_HELD_OUT_OUTCOME,
    TOO_FEW_ROWS,
    Check,
    Finding,
    about,
)
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.measures import measure_is, measure_value
from riskrules.evaluate.performance import Z_95
from riskrules.learn.ensemble.fitting import BinnedEnsemble, fit_boosting, fit_forest
from riskrules.model.base import BaseModel
from riskrules.model.schema import with_sums

CHALLENGERS = Check(
    "challengers",
    T("Cost of simplicity"),
    T("Use the model that leads, allow more rules, or try tree.algorithm: guided."),
)
_FEWEST_CUSTOMERS = 50
_FEWEST_OF_EACH_OUTCOME = 5


@dataclass(frozen=True, kw_only=True)
class Challengers:
    ensembles: dict[str, BinnedEnsemble]
    fitted_rows: int


@dataclass(frozen=True, kw_only=True)
class Comparison:
    metric: str  # auc or r2, which is also the key of its column
    frame: pl.DataFrame  # a row per model, the tree first
    findings: list[Finding]  # one for each model that can be deployed


def fit_challengers(fit: FitResult) -> Challengers:
    settings = fit.config.challengers
    kind = fit.tree.target.kind
    if kind == "class":
        raise NotAssessed(T("challengers predict defaults and amounts, not classes"))
    training = fit.training.sample(settings.max_rows)
    bad = training.block.y.sum()
    lacks_an_outcome = kind == "default" and min(bad, training.rows - bad) < _FEWEST_OF_EACH_OUTCOME
    if training.customers < _FEWEST_CUSTOMERS or lacks_an_outcome:
        raise NotAssessed(TOO_FEW_ROWS)

    ensembles = {}
    if settings.forest.trees:
        ensembles["forest"] = fit_forest(training, settings.forest)
    if settings.boosting.rounds:
        ensembles["boosting"] = fit_boosting(training, settings.boosting)
    return Challengers(ensembles=ensembles, fitted_rows=training.rows)


def compare_models(fit: FitResult, models: Mapping[str, BaseModel], challengers: Challengers) -> Comparison:
    """Each model's lead over the first, on the same held-out rows."""
    rows = fit.holdout_rows
    y = rows.roles.y
    weight = rows.roles.weights
    if y.min() == y.max():
        raise NotAssessed(ONE_HELD_OUT_OUTCOME)

    is_default = fit.tree.target.kind == "default"
    output = "pd" if is_default else "prediction"
    predictions = {}
    for name, model in models.items():
        outputs = model.outputs(with_sums(rows.values, model.column), len(rows), wanted=[output])
        predictions[name] = outputs[output].to_numpy()
    for name, ensemble in challengers.ensembles.items():
        predictions[name] = ensemble.predict_values(rows.values, len(rows))

    metric = "auc" if is_default else "r2"
    measure = _auc if is_default else r_squared
    measure_gap = auc_gap if is_default else _r2_gap
    own = next(iter(predictions.values()))
    values = np.array([measure(predicted, y, weight) for predicted in predictions.values()])
    gaps, errors = np.transpose([measure_gap(predicted, own, y, weight) for predicted in predictions.values()])

    best = list(predictions)[int(values.argmax())]
    check = CHALLENGERS
    if fit.config.hand_tree:
        # No setting of the fit would change this tree.
        check = replace(check, advice=T("Use the model that leads, or give the tree in hand_tree more rules."))
    findings = []
    for position, (name, model) in enumerate(models.items()):
        gap, error = measure_gap(predictions[best], predictions[name], y, weight)
        message = T(
            "{figure}, against {best} for the best model ({model}).",
            figure=measure_is(metric, values[position]),
            best=measure_value(metric, values.max()),
            model=MODEL_WORDS[best],
        )
        # A few rules are known to trail. It takes twice the gap to alert where the run offers a better model beside.
        is_best_on_offer = values[position] == values[: len(models)].max()
        limit = fit.limits.challenger_gap * (1 if is_best_on_offer else 2)
        findings += about(model, [check.alert_if(gap - Z_95 * error > limit, message)])

    gaps[0] = np.nan  # a model has no lead over itself
    columns = {
        "model": list(predictions),
        metric: values,
        "gap": gaps,
        "gap_low": gaps - Z_95 * errors,
        "gap_high": gaps + Z_95 * errors,
    }
    return Comparison(metric=metric, frame=keyed_frame(columns), findings=findings)


def _auc(predicted: Array, y: Array, weight: Array) -> float:
    return Ranking.of(predicted, good=weight * (1 - y), bad=weight * y).auc


def r_squared(predicted: Array, y: Array, weight: Array) -> float:
    mean = np.full(len(y), np.average(y, weights=weight))
    gap, _ = _r2_gap(predicted, mean, y, weight)
    return gap


def _r2_gap(first: Array, second: Array, y: Array, weight: Array) -> tuple[float, float]:
    """R² of `first` minus that of `second`, and its standard error."""
    variance = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)
    change = ((y - second) ** 2 - (y - first) ** 2) / variance
    gap = float(np.average(change, weights=weight))
    spread = np.average((change - gap) ** 2, weights=weight)
    return gap, math.sqrt(spread / max(effective_size(weight) - 1, 1))
