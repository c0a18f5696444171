"""The pruning table: the evidence for the size of the tree."""

from riskrules.core.text import T
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import METRIC_WORDS, Chart, Col, Format, Section, Table, sentences


def pruning_section(study: Study) -> Section:
    fitted, prune, metric = study.fitted, study.config.prune, METRIC_WORDS[study.config.metric]
    sizes = fitted.sizes
    form: Format = "amount" if study.kind == "amount" else "decimal"
    alpha = Col(T("Alpha"), (size.alpha for size in sizes), "tiny")
    scores = [Col(T("Training"), (size.train for size in sizes), form)]
    scores += [Col(T("Cross-validated"), (size.cv for size in sizes), form)] if fitted.folds else []
    columns = [
        Col(T("Leaves"), (size.leaves for size in sizes), "whole"),
        alpha,
        Col(T("Impurity"), (s.impurity for s in sizes), form),
        *scores,
    ]
    columns += [Col(T("Standard error"), (size.error for size in sizes), form)] if fitted.folds else []
    columns.append(Col(T("Note"), (T("chosen") if size is fitted.chosen else None for size in sizes)))
    if prune.method == "cost_complexity" and prune.alpha is None:
        how = T(
            "The size was chosen by {folds}-fold cross-validation inside the training rows (prune.rule: {rule}).",
            folds=prune.folds,
            rule=prune.rule,
        )
    else:
        how = T("The size was set by prune.method {method} and the limits in the config.", method=prune.method)
    note = sentences(
        T(
            "Each row is the best tree of its size; alpha is the price of a leaf. The scores are {metric}.",
            metric=metric,
        ),
        how,
        T("PDs are shrunk with λ = {value:g}.", value=fitted.shrinkage) if study.kind == "default" else None,
    )
    marked = next((k for k, size in enumerate(sizes) if size is fitted.chosen), None)
    chart = Chart("line", T("{metric} by alpha", metric=metric), alpha, scores, metric, marked=marked)
    tones = ["strong" if size is fitted.chosen else None for size in sizes]
    path = [
        {
            "alpha": s.alpha,
            "leaves": s.leaves,
            "impurity": s.impurity,
            "train": s.train,
            "cv": s.cv,
            "cv_error": s.error,
        }
        for s in sizes
    ]
    summary = {
        "alpha": fitted.chosen and fitted.chosen.alpha,
        "cv": fitted.cv,
        "shrinkage": fitted.shrinkage,
        "path": path,
    }
    table = Table(T("Cost-complexity pruning"), columns, note, [chart], tones)
    return Section("pruning", T("Pruning"), [table], summary={"pruning": summary})
