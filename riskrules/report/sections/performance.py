"""How well the rules rank and predict."""

import math
from collections.abc import Mapping, Sequence

from riskrules.core.text import T, Words, listed, sentences
from riskrules.evaluate import performance
from riskrules.evaluate.calibration import calibration_finding, shift_allowance
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Finding, about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.leak_checks import leak_finding, unused_leaks
from riskrules.evaluate.performance_checks import (
    Causes,
    better_size,
    one_rule_finding,
    out_of_time,
    overfitting,
    underfitting,
    validation,
)
from riskrules.report.headings import (
    FITTED_PD,
    PD,
    SAMPLE,
    SEGMENT,
    chosen_mark,
    class_names,
    of_model,
    rate_headings,
    sample_words,
)
from riskrules.report.tables import HIGH, LOW, ChartSpec, Heading, Mark, Section, Table, records_by

# Each kind of outcome has some of these.
_METRIC_HEADINGS = (
    SAMPLE,
    Heading("n", T("Loans"), "count"),
    Heading("bad", T("Defaults"), "count"),
    Heading("rate", T("Default rate"), "percent"),
    Heading("rate_low", LOW, "percent"),
    Heading("rate_high", HIGH, "percent"),
    Heading("mean", T("Mean"), "amount"),
    Heading("mean_low", LOW, "amount"),
    Heading("mean_high", HIGH, "amount"),
    Heading("auc", T("AUC"), "decimal"),
    Heading("auc_low", T("AUC, 95% low"), "decimal"),
    Heading("auc_high", T("AUC, 95% high"), "decimal"),
    Heading("gini", T("Gini"), "decimal"),
    Heading("ks", T("KS"), "decimal"),
    Heading("accuracy", T("Accuracy"), "percent"),
    Heading("macro_f1", T("Mean F1 of the classes"), "decimal"),
    Heading("log_loss", T("Log loss"), "decimal"),
    Heading("brier", T("Brier score"), "decimal"),
    Heading("rmse", T("Root mean squared error"), "amount"),
    Heading("mae", T("Mean absolute error"), "amount"),
    Heading("r2", T("R²"), "decimal"),
)
_WHOLE_CURVE = 10_000  # points


def metrics_table(key: str, title: Words, evaluation: Evaluation) -> Table:
    note = T("AUC 0.5 is chance and 1 is perfect; its interval is DeLong's. A lower Brier score is better.")
    return Table(
        key=key,
        title=title,
        frame=performance.metrics_by_sample(evaluation),
        headings=_METRIC_HEADINGS,
        note=note if evaluation.target_kind == "default" else None,
    )


def performance_section(
    fit: FitResult, evaluations: Sequence[Evaluation], causes: Mapping[str, Causes], *, of_strategy: Evaluation | None
) -> Section:
    """The first evaluation is the tree's. A strategy's curves are its model's."""
    of_tree = evaluations[0]
    overall = metrics_table("performance", T("Performance"), of_tree)
    metrics = overall.frame  # for summary.json
    tables = []
    if of_tree.target_kind == "default":
        for evaluation in evaluations:
            tables += of_model(
                evaluation, [_cutoff_table(evaluation), _curves_table(evaluation), _calibration_table(evaluation)]
            )
        metrics = metrics.join(tables[0].frame, on="sample", maintain_order="left")
    elif of_tree.target_kind == "class":
        tables = [_confusion_table(of_tree)]
    else:
        metrics = metrics.drop("mean_low", "mean_high")

    findings = [validation(of_tree)]
    for evaluation in evaluations:
        model = evaluation.model
        findings += about(model, _findings(fit, evaluation, causes[model.type_name], is_tree=evaluation is of_tree))
    models = [evaluation.model for evaluation in evaluations]
    if of_strategy:
        own = [leak_finding(fit, of_strategy), out_of_time(of_strategy, fit.limits, causes["strategy"])]
        if of_strategy.has_pd:
            own.append(calibration_finding(of_strategy, fit.limits))
        findings += about(of_strategy.model, own)
        models.append(of_strategy.model)
    if of_tree.target_kind != "class":
        findings += unused_leaks(fit, models)
    return Section(
        key="performance",
        title=T("Performance"),
        tables=[overall, *tables],
        findings=findings,
        summary={"metrics": records_by(metrics, "sample")},
    )


def _findings(fit: FitResult, evaluation: Evaluation, causes: Causes, *, is_tree: bool) -> list[Finding]:
    better_leaves = better_size(fit.fitted_tree, fit.config.metric) if is_tree else None
    findings = [overfitting(evaluation, fit.limits, better_leaves)]
    if is_tree and len(fit.tree.leaves) == 1:
        findings.append(one_rule_finding(fit.fitted_tree))
    elif evaluation.has_pd:
        findings.append(underfitting(evaluation, fit.limits))
    if evaluation.target_kind != "class":
        findings.append(leak_finding(fit, evaluation, strength=fit.leak_screen.tree_strength if is_tree else math.nan))
    if evaluation.has_pd:
        findings += [calibration_finding(evaluation, fit.limits), out_of_time(evaluation, fit.limits, causes)]
    return findings


def _cutoff_table(evaluation: Evaluation) -> Table:
    stopped = listed(evaluation.model.segments.names_where(evaluation.stopped_segments), limit=30)
    meaning = T("No decisions are set, so the cut-off is the training KS point.")
    if evaluation.model.has_decisions:
        meaning = T("Stopped means declined or referred.")
    note = sentences(meaning, T("The rules or bands that it stops: {rules}.", rules=stopped))
    return Table(
        key="cutoff",
        title=T("At the cut-off"),
        frame=performance.at_the_cutoff(evaluation),
        headings=[
            SAMPLE,
            Heading("true_positives", T("Bad and stopped"), "count"),
            Heading("false_positives", T("Good but stopped"), "count"),
            Heading("false_negatives", T("Bad but passed"), "count"),
            Heading("true_negatives", T("Good and passed"), "count"),
            Heading("precision", T("Precision"), "percent"),
            Heading("recall", T("Recall"), "percent"),
            Heading("f1", T("F1"), "decimal"),
        ],
        note=note,
    )


def _curves_table(evaluation: Evaluation) -> Table:
    sample = sample_words(evaluation.holdout)
    frame = performance.curves(evaluation)
    widest = frame["gap"].arg_max()
    ks_marks = (
        []
        if widest is None
        else [Mark(rows=[widest], label=T("KS {value:.3f}", value=frame["gap"][widest]), series=(0, 1))]
    )
    cutoff = [chosen_mark(frame["is_cutoff"], T("Cut-off"))]
    roc = ChartSpec(
        kind="xy",
        title=T("ROC curve: {sample}", sample=sample),
        x="good_share",
        series=["by_chance", "bad_share"],
        y_title=T("Share of defaults stopped"),
        marks=cutoff,
        limit=_WHOLE_CURVE,
    )
    ks = ChartSpec(
        kind="xy",
        title=T("KS: the widest gap between the curves"),
        x="share",
        series=["good_share", "bad_share"],
        y_title=T("Share stopped"),
        marks=ks_marks,
        limit=_WHOLE_CURVE,
    )
    return Table(
        key="curves",
        title=T("Stopping the riskiest loans first: {sample}", sample=sample),
        frame=frame,
        headings=[
            Heading("from_pd", T("Stop from PD"), "percent"),
            Heading("share", T("Share of loans stopped"), "percent"),
            Heading("good_share", T("Share of good loans stopped"), "percent"),
            Heading("bad_share", T("Share of defaults stopped"), "percent"),
            Heading("by_chance", T("By chance"), "percent"),
            Heading("gap", T("Gap"), "percent"),
        ],
        chart_specs=[roc, ks],
    )


def _calibration_table(evaluation: Evaluation) -> Table:
    expected = "fitted_pd" if evaluation.shift else "pd"
    chart = ChartSpec(
        kind="xy",
        title=T("Calibration: default rate against PD"),
        x=expected,
        series=["rate", expected],
        y_title=T("Default rate"),
        main=0,
        intervals=[("low", "high")],
    )
    return Table(
        key="calibration",
        title=T("Calibration: {sample}", sample=sample_words(evaluation.holdout)),
        frame=performance.calibration(evaluation),
        headings=[
            *SEGMENT,
            PD,
            FITTED_PD,
            *rate_headings(),
            Heading("weighted_bad", T("Defaults, weighted"), "amount"),
            Heading("expected_bad", T("Expected defaults"), "amount"),
        ],
        note=shift_allowance(evaluation),
        chart_specs=[chart],
    )


def _confusion_table(evaluation: Evaluation) -> Table:
    classes = evaluation.model.target.classes
    return Table(
        key="confusion",
        title=T("Confusion matrix: {sample}", sample=sample_words(evaluation.holdout)),
        frame=performance.confusion_matrix(evaluation, evaluation.holdout),
        headings=[
            Heading("predicted", T("Predicted"), words=class_names(evaluation.model.target)),
            *(Heading(f"actual_{name}", name, "count", group=T("Actual")) for name in classes),
            Heading("precision", T("Precision"), "percent"),
            Heading("recall", T("Recall"), "percent"),
        ],
    )
