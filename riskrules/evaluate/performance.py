"""How well the rules rank and predict, sample by sample."""

import math
from typing import Any

import numpy as np

from riskrules.core.metrics import normal_tail, psi, psi_critical, ratio
from riskrules.core.samples import OOT, SAMPLES, TEST, TRAIN
from riskrules.core.text import T, Text
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.rules import class_weights, rule_ids
from riskrules.evaluate.study import NONE_HELD_OUT, Study, leaf_score
from riskrules.evaluate.tables import (
    SAMPLE_WORDS,
    Chart,
    Check,
    Col,
    Finding,
    Format,
    Section,
    Table,
    from_rows,
    listed,
    sentences,
)

VALIDATION = Check(
    "validation", T("Validation"), T("Hold rows out with split.test or split.out_of_time_from before signing.")
)
OVERFITTING = Check(
    "overfitting", T("Overfitting"), T("Fit a smaller tree: lower tree.max_leaves or raise tree.min_samples_leaf.")
)
UNDERFITTING = Check(
    "underfitting", T("Underfitting"), T("Look for stronger inputs or more loans, or compare with the scorecard.")
)
LEAK = Check(
    "leak", T("Suspected leak"), T("Confirm that each input is known, as it is, on the day of the application.")
)
CALIBRATION = Check(
    "calibration", T("Calibration"), T("Recalibrate the PDs before using them for pricing or provisions.")
)
OUT_OF_TIME = Check(
    "out_of_time",
    T("Ranking and mix out of time"),
    T("Find out what changed in the applicants or the process, and refit."),
)

MEASURES: dict[str, tuple[Text, Format]] = {
    "auc": (T("AUC"), "decimal"),
    "auc_low": (T("AUC, 95% low"), "decimal"),
    "auc_high": (T("AUC, 95% high"), "decimal"),
    "gini": (T("Gini"), "decimal"),
    "ks": (T("KS"), "decimal"),
    "accuracy": (T("Accuracy"), "percent"),
    "macro_f1": (T("Mean F1 of the classes"), "decimal"),
    "log_loss": (T("Log loss"), "decimal"),
    "brier": (T("Brier score"), "decimal"),
    "rmse": (T("Root mean squared error"), "amount"),
    "mae": (T("Mean absolute error"), "amount"),
    "r2": (T("R²"), "decimal"),
}
_AT_CUTOFF: dict[str, tuple[Text, Format]] = {
    "true_positives": (T("Bad and stopped"), "count"),
    "false_positives": (T("Good but stopped"), "count"),
    "false_negatives": (T("Bad but passed"), "count"),
    "true_negatives": (T("Good and passed"), "count"),
    "precision": (T("Precision"), "percent"),
    "recall": (T("Recall"), "percent"),
    "f1": (T("F1"), "decimal"),
}

Metrics = dict[int, dict[str, Any]]  # by sample


def ranking_metrics(counts: Counts, pds: Array) -> dict[str, Any]:
    ranking, total, variance = counts.ranking(pds), counts.total, counts.auc_variance(pds)
    brier = np.sum(counts.bad_weight * (1 - pds) ** 2 + (counts.weight - counts.bad_weight) * pds**2) / total.weight[0]
    (low,), (high,) = total.interval
    auc, half = ranking.auc, 1.96 * math.sqrt(variance)
    counted = {"n": total.n[0], "bad": total.bad[0], "rate": total.rate[0], "rate_low": low, "rate_high": high}
    error = {"auc_low": np.maximum(auc - half, 0), "auc_high": np.minimum(auc + half, 1), "auc_variance": variance}
    return counted | {"auc": auc, **error, "gini": 2 * auc - 1, "ks": ranking.ks, "brier": brier}


def _confusion(study: Study, row_status: int) -> Array:
    """[predicted, actual]"""
    weights = class_weights(study, row_status)
    return np.eye(weights.shape[1])[:, study.pds.astype(int)] @ weights


def sample_metrics(study: Study, row_status: int) -> dict[str, Any]:
    counts = study.by_rule[row_status]
    if study.kind == "default":
        return ranking_metrics(counts, study.pds) | _cutoff_metrics(counts, study.approved)
    if study.kind == "amount":
        total = {name: values.sum() for name, values in counts.sums.items()}
        spread = max(total["wyy"] - total["wy"] ** 2 / total["w"], 0)
        errors = {"rmse": math.sqrt(total["squared_error"] / total["w"]), "mae": total["absolute_error"] / total["w"]}
        return {
            "n": counts.n.sum(),
            "mean": total["wy"] / total["w"],
            **errors,
            "r2": 1 - float(ratio(total["squared_error"], spread)),
        }
    confusion = _confusion(study, row_status)
    f1 = np.nanmean(ratio(2 * np.diag(confusion), confusion.sum(axis=0) + confusion.sum(axis=1)))
    scores = {
        metric: leaf_score(study.model, metric, class_weights(study, row_status)) for metric in ("log_loss", "brier")
    }
    return {"n": counts.n.sum(), "accuracy": np.trace(confusion) / confusion.sum(), "macro_f1": f1, **scores}


def _cutoff_metrics(counts: Counts, approved: Array) -> dict[str, Any]:
    flagged, passed = (counts.merged(side[None]) for side in (~approved, approved))
    caught, all_bad = flagged.bad_weight[0], counts.bad_weight.sum()
    cells = (flagged.bad[0], flagged.n[0] - flagged.bad[0], passed.bad[0], passed.n[0] - passed.bad[0])
    rates = (flagged.rate[0], float(ratio(caught, all_bad)), float(ratio(2 * caught, flagged.weight[0] + all_bad)))
    return dict(zip(_AT_CUTOFF, (*cells, *rates), strict=True))


def metrics_table(study: Study, title: Text, metrics: Metrics) -> Table:
    columns = [Col(T("Sample"), (SAMPLE_WORDS[row_status] for row_status in metrics))]
    columns += study.cube.by("row_status", 0)[list(metrics)].outcome_columns(study.kind)
    columns += [
        Col(name, (m[key] for m in metrics.values()), form)
        for key, (name, form) in MEASURES.items()
        if key in metrics[TRAIN]
    ]
    note = T("AUC 0.5 is chance and 1 is perfect; its interval is DeLong's. A lower Brier score is better.")
    return Table(title, columns, note if study.kind == "default" else None)


def performance_section(study: Study, metrics: Metrics) -> Section:
    section = Section("performance", T("Performance"), summary={"metrics": {SAMPLES[k]: m for k, m in metrics.items()}})
    section.findings = _fit_findings(study, metrics)
    if study.kind == "default":
        section.tables = [_cutoff_table(study, metrics), _curves(study), _calibration(study)]
        section.findings += [_calibration_finding(study), _out_of_time(study, metrics)]
    elif study.kind == "class":
        confusion, classes = _confusion(study, study.judge), study.model.target.classes
        columns = [
            Col(T("Predicted"), classes),
            *(Col(c, confusion[:, k], "count", T("Actual")) for k, c in enumerate(classes)),
        ]
        columns.append(Col(T("Precision"), ratio(np.diag(confusion), confusion.sum(axis=1)), "percent"))
        columns.append(Col(T("Recall"), ratio(np.diag(confusion), confusion.sum(axis=0)), "percent"))
        section.tables = [Table(T("Confusion matrix: {sample}", sample=SAMPLE_WORDS[study.judge]), columns)]
    return section


def _cutoff_table(study: Study, metrics: Metrics) -> Table:
    rows = [(SAMPLE_WORDS[row_status], *(values[key] for key in _AT_CUTOFF)) for row_status, values in metrics.items()]
    rules = listed(np.flatnonzero(~study.approved) + 1, 30)
    if study.model.has_decisions:
        note = T("Stopped means declined or referred. The rules that are stopped: {rules}.", rules=rules)
    else:
        note = T(
            "No decisions are set, so the cut-off is the training KS point. The rules that it stops: {rules}.",
            rules=rules,
        )
    return from_rows(T("At the cut-off"), [T("Sample"), *_AT_CUTOFF.values()], rows, note)


def _curves(study: Study) -> Table:
    ranking, sample = study.by_rule[study.judge].ranking(study.pds), SAMPLE_WORDS[study.judge]
    good, bad = (np.cumsum([0, *side[::-1]]) for side in (ranking.good, ranking.bad))
    loans = Col(T("Share of loans stopped"), (good + bad) / (good + bad)[-1], "percent")
    goods = Col(T("Share of good loans stopped"), ratio(good, good[-1]), "percent")
    bads = Col(T("Share of defaults stopped"), ratio(bad, bad[-1]), "percent")
    chance = Col(T("By chance"), goods.values, "percent")
    gap = Col(T("Gap"), ratio(bad, bad[-1]) - ratio(good, good[-1]), "percent")
    columns = [Col(T("Stop from PD"), [None, *ranking.risk[::-1]], "percent"), loans, goods, bads, chance, gap]
    charts = [
        Chart("xy", T("ROC curve: {sample}", sample=sample), goods, [chance, bads], bads.heading, limit=10_000),
        Chart("xy", T("KS: the widest gap between the curves"), loans, [goods, bads], T("Share stopped"), limit=10_000),
    ]
    return Table(T("Stopping the riskiest rules first: {sample}", sample=sample), columns, None, charts)


def _calibration(study: Study) -> Table:
    counts = study.by_rule[study.judge]
    rates, pd = counts.rate_columns(), Col(T("PD"), study.pds, "percent")
    columns = [rule_ids(study.model), pd, *rates, Col(T("Expected defaults"), counts.n * study.pds, "amount")]
    chart = Chart(
        "xy", T("Calibration: default rate against PD"), pd, [rates[2], pd], T("Default rate"), [(rates[3], rates[4])]
    )
    return Table(T("Calibration: {sample}", sample=SAMPLE_WORDS[study.judge]), columns, None, [chart])


def level_test(counts: Counts, pds: Array, fitted_on: Array) -> tuple[float, float, float]:
    """The actual and expected rate, and the z of their gap. The PDs' own error, from `fitted_on` rows, counts too."""
    filled = counts.weight > 0
    counts, pds, fitted_on = counts[filled], pds[filled], np.maximum(fitted_on[filled], 1)
    share = counts.weight / counts.weight.sum()
    variance = np.sum(share**2 * pds * (1 - pds) * (1 / counts.effective + 1 / fitted_on))
    actual, expected = float(counts.total.rate[0]), float(share @ pds)
    return actual, expected, (actual - expected) / math.sqrt(variance)


def _calibration_finding(study: Study) -> Finding:
    if not study.is_validated:
        return CALIBRATION.skipped(NONE_HELD_OUT)
    tests = {
        row_status: level_test(study.by_rule[row_status], study.pds, study.by_rule[TRAIN].effective)
        for row_status in study.samples[1:]
    }
    parts = [
        T(
            "{sample}: {actual:.2%} defaulted against {expected:.2%} expected.",
            sample=SAMPLE_WORDS[row_status],
            actual=actual,
            expected=expected,
        )
        for row_status, (actual, expected, _) in tests.items()
    ]
    worst = min(2 * normal_tail(abs(z)) for _, _, z in tests.values())
    return CALIBRATION.unless(worst * len(tests) >= study.limits.significance, sentences(*parts))


def _out_of_time(study: Study, metrics: Metrics) -> Finding:
    if OOT not in metrics:
        return OUT_OF_TIME.skipped(T("there is no such sample"))
    before, after = metrics[TEST if TEST in metrics else TRAIN], metrics[OOT]
    train, later, limits = study.by_rule[TRAIN].n, study.by_rule[OOT].n, study.limits
    error, shift = math.sqrt(before["auc_variance"] + after["auc_variance"]), psi(train, later)
    is_shifted = shift > psi_critical(len(train), train.sum(), later.sum()) and shift >= limits.psi_review
    has_dropped = error > 0 and normal_tail((before["auc"] - after["auc"]) / error) < limits.significance
    has_aucs = not math.isnan(before["auc"] + after["auc"])
    if not has_aucs and not is_shifted:
        return OUT_OF_TIME.skipped(T("the held-out rows have only one outcome"))
    ranking = [T("AUC {before:.3f} became {after:.3f}.", before=before["auc"], after=after["auc"])] if has_aucs else []
    mix = T(
        "The mix of the rules moved by a PSI of {psi:.3f} (review from {limit:.2f}).",
        psi=shift,
        limit=limits.psi_review,
    )
    message = sentences(*ranking, mix)
    return OUT_OF_TIME.unless(
        not (is_shifted or has_dropped), message, status="act" if is_shifted and shift >= limits.psi_act else "review"
    )


def overfitting(check: Check, study: Study, metrics: Metrics, key: str) -> Finding:
    train, held = metrics[TRAIN][key], metrics[study.judge][key]
    if not study.is_validated:
        return check.skipped(NONE_HELD_OUT)
    if np.isnan(held):
        return check.skipped(T("the held-out rows have only one outcome"))
    if np.isnan(train):
        return check.skipped(T("the training rows have only one outcome"))
    message = T(
        "{measure} is {train:.3f} on training rows and {held:.3f} on held-out rows.",
        measure=MEASURES[key][0],
        train=train,
        held=held,
    )
    return check.unless(train - held <= study.limits.overfit_gap, message)


def _fit_findings(study: Study, metrics: Metrics) -> list[Finding]:
    key, weak = {"default": "auc", "class": "accuracy", "amount": "r2"}[study.kind], study.limits.weak_auc
    findings, held = [overfitting(OVERFITTING, study, metrics, key)], metrics[study.judge][key]
    if study.is_validated:
        rows = study.loans.rows(*study.samples[1:])
        findings.append(
            VALIDATION.found(
                "pass", T("{rows:,} held-out rows played no part in bins, cuts, pruning, PDs or cut-offs.", rows=rows)
            )
        )
    else:
        findings.append(
            VALIDATION.found(
                "act", T("The rules are not validated: no rows were held out, so every rate here flatters.")
            )
        )
    if len(study.pds) == 1:
        chance = T("No tree ranked loans significantly better than chance, so one rule covers every loan.")
        pruned = T("No split survived the limits and the pruning, so one rule covers every loan.")
        findings.append(UNDERFITTING.found("act", pruned if study.fitted.beats_chance else chance))
    elif study.kind == "default" and not np.isnan(held):
        findings.append(
            UNDERFITTING.unless(
                held >= weak, T("AUC is {auc:.3f}; under {limit:.2f} counts as weak.", auc=held, limit=weak)
            )
        )
    return [*findings, _leak(study, held)] if study.kind != "class" else findings


def _leak(study: Study, held: float) -> Finding:
    measure, limit = (T("AUC"), study.limits.leak_auc) if study.kind == "default" else (T("R²"), study.limits.leak_r2)
    if study.leaks:
        named = listed(f"{study.title_of(name)} ({value:.3f})" for name, value in study.leaks.items())
        message = T(
            "These columns alone reach a cross-validated {measure} too good to be true: {columns}.",
            measure=measure,
            columns=named,
        )
        return LEAK.found("act", message, study.leaks)
    best = float(np.nanmax([held, study.strength, -np.inf]))
    if best >= limit:
        message = T(
            "The tree reaches {measure} {value:.3f}, which is rare without a leak.", measure=measure, value=best
        )
        return LEAK.found("act", message, (column.name for column in study.model.inputs))
    return LEAK.found(
        "pass", T("Neither one column nor the tree is too good to be true. A weaker leak would not show here.")
    )
