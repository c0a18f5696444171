"""Which columns matter."""

from riskrules.core.text import T, Words, listed, sentences
from riskrules.evaluate.correlation import CORRELATION_ROWS
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.importance import REPEATS, Importance, column_importance
from riskrules.evaluate.measures import METRIC_WORDS
from riskrules.evaluate.row_samples import SAMPLE_ROWS
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records_by

_MAX_BARS = 15

_PERMUTATION = Heading("permutation", T("Permutation importance"), "amount")
_IMPURITY = Heading("impurity", T("Share of impurity removed"), "percent")


def importance_section(fit: FitResult) -> Section:
    importance = column_importance(fit)
    table = Table(
        key="importance",
        title=T("Importance of the columns"),
        frame=importance.frame,
        headings=[
            Heading("column", T("Column"), words=fit.titles),
            _PERMUTATION,
            Heading("spread", T("Standard deviation"), "amount"),
            _IMPURITY,
            Heading("most_correlated", T("Most correlated with"), words=fit.titles),
            Heading("correlation", T("Rank correlation"), "decimal"),
        ],
        note=_note(fit, importance),
        chart_specs=[_chart(fit, importance)] if fit.tree.features else [],
    )
    summary = records_by(importance.frame, "column", ["permutation", "spread", "impurity"])
    return Section(
        key="importance",
        title=T("Importance"),
        tables=[table],
        findings=importance.findings,
        summary={"importance": summary},
    )


def _chart(fit: FitResult, importance: Importance) -> ChartSpec:
    drawn = _IMPURITY
    y_title = _IMPURITY.label
    if importance.measured_on:
        drawn = _PERMUTATION
        y_title = T("Loss in {metric}", metric=METRIC_WORDS[fit.config.metric])
    limit = min(len(fit.tree.features), _MAX_BARS)
    return ChartSpec(kind="rows", title=drawn.label, x="column", series=[drawn.key], y_title=y_title, limit=limit)


def _note(fit: FitResult, importance: Importance) -> Words:
    method = T(
        "Permutation: the loss in {metric} when one column is shuffled, over {repeats} repeats.",
        metric=METRIC_WORDS[fit.config.metric],
        repeats=REPEATS,
    )
    basis = None
    if importance.measured_on == "folds":
        basis = T(
            "With no test sample, it is measured on held-out folds of at most {rows:,} training rows.", rows=SAMPLE_ROWS
        )
    elif importance.measured_on and fit.holdout_rows.is_whole:
        basis = T("It is measured on the {rows:,} held-out rows.", rows=len(fit.holdout_rows))
    elif importance.measured_on:
        basis = T("It is measured on a sample of {rows:,} held-out rows.", rows=len(fit.holdout_rows))
    caution = T(
        "Unused columns are exactly 0. Correlated columns hide each other; "
        "correlations use at most {rows:,} training rows.",
        rows=CORRELATION_ROWS,
    )
    pairs = T(
        "Inputs with a rank correlation of {limit:.2f} or more: {pairs}.",
        limit=fit.limits.correlation,
        pairs=listed(importance.correlated),
    )
    return sentences(method, basis, caution, pairs)
