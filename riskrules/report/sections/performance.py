"""How well the rules rank and predict."""

from riskrules.core.text import T, Words, listed
from riskrules.evaluate import performance
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.performance_checks import tree_findings
from riskrules.report.headings import PD, SAMPLE, SEGMENT, class_names, rate_headings, sample_words
from riskrules.report.tables import HIGH, LOW, ChartSpec, Heading, Section, Table, records_by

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


def performance_section(fit: FitResult, evaluation: Evaluation) -> Section:
    """The table of the metrics themselves stands on page one."""
    metrics = performance.metrics_by_sample(evaluation)  # for summary.json
    tables = []
    if evaluation.target_kind == "default":
        cutoff = _cutoff_table(evaluation)
        metrics = metrics.join(cutoff.frame, on="sample", maintain_order="left")
        tables = [cutoff, _curves_table(evaluation), _calibration_table(evaluation)]
    elif evaluation.target_kind == "class":
        tables = [_confusion_table(evaluation)]
    else:
        metrics = metrics.drop("mean_low", "mean_high")
    return Section(
        key="performance",
        title=T("Performance"),
        tables=tables,
        findings=tree_findings(fit, evaluation),
        summary={"metrics": records_by(metrics, "sample")},
    )


def _cutoff_table(evaluation: Evaluation) -> Table:
    rules = listed(performance.stopped_segments(evaluation), limit=30)
    note = T(
        "No decisions are set, so the cut-off is the training KS point. The rules that it stops: {rules}.", rules=rules
    )
    if evaluation.model.has_decisions:
        note = T("Stopped means declined or referred. The rules that are stopped: {rules}.", rules=rules)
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
    roc = ChartSpec(
        kind="xy",
        title=T("ROC curve: {sample}", sample=sample),
        x="good_share",
        series=["by_chance", "bad_share"],
        y_title=T("Share of defaults stopped"),
        limit=_WHOLE_CURVE,
    )
    ks = ChartSpec(
        kind="xy",
        title=T("KS: the widest gap between the curves"),
        x="share",
        series=["good_share", "bad_share"],
        y_title=T("Share stopped"),
        limit=_WHOLE_CURVE,
    )
    return Table(
        key="curves",
        title=T("Stopping the riskiest rules first: {sample}", sample=sample),
        frame=performance.curves(evaluation),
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
    chart = ChartSpec(
        kind="xy",
        title=T("Calibration: default rate against PD"),
        x="pd",
        series=["rate", "pd"],
        y_title=T("Default rate"),
        intervals=[("low", "high")],
    )
    return Table(
        key="calibration",
        title=T("Calibration: {sample}", sample=sample_words(evaluation.holdout)),
        frame=performance.calibration(evaluation),
        headings=[*SEGMENT, PD, *rate_headings(), Heading("expected_bad", T("Expected defaults"), "amount")],
        chart_specs=[chart],
    )


def _confusion_table(evaluation: Evaluation) -> Table:
    classes = evaluation.model.target.classes
    return Table(
        key="confusion",
        title=T("Confusion matrix: {sample}", sample=sample_words(evaluation.holdout)),
        frame=performance.confusion_matrix(evaluation),
        headings=[
            Heading("predicted", T("Predicted"), words=class_names(evaluation.model.target)),
            *(Heading(f"actual_{name}", name, "count", group=T("Actual")) for name in classes),
            Heading("precision", T("Precision"), "percent"),
            Heading("recall", T("Recall"), "percent"),
        ],
    )
