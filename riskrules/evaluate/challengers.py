"""What the tree's simplicity costs: the tree beside the scorecard, a forest and boosting, on the same rows."""

import math

import numpy as np

from riskrules.core.metrics import Ranking, auc_gap, effective_size
from riskrules.core.text import NotAssessed, T, Words
from riskrules.core.types import Array
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import HIGH, LOW, SAMPLE_WORDS, Chart, Check, Col, Section, Table
from riskrules.learn.binning.binned_rows import bin_values
from riskrules.learn.ensemble.fitting import BinnedEnsemble, fit_boosting, fit_forest

CHALLENGERS = Check(
    "challengers", T("Cost of simplicity"), T("Allow more leaves, try tree.algorithm: guided, or use the scorecard.")
)

_FEWEST_ROWS = 50
_NAMES = {
    "tree": T("The rules"),
    "scorecard": T("Scorecard"),
    "forest": T("Random forest"),
    "boosting": T("Gradient boosting"),
}


def fit_challengers(study: Study) -> tuple[dict[str, BinnedEnsemble], int]:
    """The ensembles, and the number of rows that they were fitted on."""
    settings = study.config.challengers
    if study.kind == "class":
        raise NotAssessed(T("challengers predict defaults and amounts, not classes"))
    training = study.training.sample(settings.max_rows)
    bad = training.block.y.sum()
    if training.customers < _FEWEST_ROWS or (study.kind == "default" and min(bad, training.rows - bad) < 5):
        raise NotAssessed(T("there are too few training rows or customers"))
    fitted = {"forest": fit_forest(training, settings.forest)} if settings.forest.trees else {}
    return fitted | (
        {"boosting": fit_boosting(training, settings.boosting)} if settings.boosting.rounds else {}
    ), training.rows


def _r2_gap(first: Array, second: Array, y: Array, weight: Array) -> tuple[float, float]:
    """R² of `first` minus that of `second`, and its standard error."""
    change = ((y - second) ** 2 - (y - first) ** 2) / np.average(
        (y - np.average(y, weights=weight)) ** 2, weights=weight
    )
    mean = float(np.average(change, weights=weight))
    return mean, math.sqrt(np.average((change - mean) ** 2, weights=weight) / max(effective_size(weight) - 1, 1))


def challengers_section(study: Study, ensembles: dict[str, BinnedEnsemble], fitted_on: int) -> Section:
    rows, bins = study.test_rows, study.training.bins
    y, weight, is_default = rows.batch.roles.y, rows.batch.roles.weights, study.kind == "default"
    if y.min() == y.max():
        raise NotAssessed(T("the held-out rows have only one outcome"))
    codes, _ = bin_values(rows.values.__getitem__, len(rows), bins.binned, bins.dtype)
    predictions = {"tree": study.pds.take(rows.rules(study.model))}
    sizes: list[Words] = [T("{count} rules", count=len(study.pds))]
    if study.card:
        predictions["scorecard"] = -study.card.card.score(rows.values)
        sizes.append(T("{count} columns", count=len(study.card.card.columns)))
    predictions |= {name: ensemble.predict(codes) for name, ensemble in ensembles.items()}
    sizes += [T("{count} trees", count=len(ensemble.binned_trees)) for ensemble in ensembles.values()]
    mean = np.full(len(y), np.average(y, weights=weight))
    scores = [
        Ranking.of(p, weight * (1 - y), weight * y).auc if is_default else _r2_gap(p, mean, y, weight)[0]
        for p in predictions.values()
    ]
    gap, error = np.array(
        [(auc_gap if is_default else _r2_gap)(p, predictions["tree"], y, weight) for p in predictions.values()]
    ).T
    best, measure = int(gap.argmax()), T("AUC") if is_default else T("R²")
    gap[0] = np.nan
    columns = [
        Col(T("Model"), map(_NAMES.get, predictions)),
        Col(T("Size"), sizes),
        Col(measure, scores, "decimal"),
        Col(T("Lead over the rules"), gap, "decimal"),
        Col(LOW, gap - 1.96 * error, "decimal"),
        Col(HIGH, gap + 1.96 * error, "decimal"),
    ]
    note = T(
        "All are scored on the same {rows:,} of {held:,} rows of: {sample}. The ensembles were fitted on {fitted:,} of "
        "{training:,} training rows. The intervals are for the paired gap.",
        rows=len(rows),
        held=study.loans.rows(rows.row_status),
        sample=SAMPLE_WORDS[rows.row_status],
        fitted=fitted_on,
        training=study.training.rows,
    )
    chart = Chart("rows", T("{measure} by model", measure=measure), columns[0], [columns[2]], measure)
    table = Table(T("The rules beside other models"), columns, note, [chart])
    message = T(
        "The best {measure} is {best:.3f} ({model}); the rules reach {own:.3f}.",
        model=columns[0].values[best],
        measure=measure,
        best=scores[best],
        own=scores[0],
    )
    trails = gap[best] > max(study.limits.challenger_gap, 1.96 * error[best])
    keys = ("auc" if is_default else "r2", "gap", "gap_low", "gap_high")
    summary = {name: dict(zip(keys, row[2:], strict=True)) for name, row in zip(predictions, table.rows, strict=True)}
    return Section(
        "challengers", T("Challengers"), [table], [CHALLENGERS.unless(not trails, message)], {"challengers": summary}
    )
