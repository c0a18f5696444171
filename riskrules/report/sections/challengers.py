"""The rules beside stronger models that cannot be read."""

from collections.abc import Mapping

from riskrules.core.text import T
from riskrules.evaluate.challengers import Challengers, compare_models
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.measures import METRIC_WORDS
from riskrules.model.base import BaseModel
from riskrules.report.headings import MODEL, sample_words
from riskrules.report.tables import HIGH, LOW, ChartSpec, Heading, Section, Table, records_by


def challengers_section(fit: FitResult, models: Mapping[str, BaseModel], challengers: Challengers) -> Section:
    comparison = compare_models(fit, models, challengers)
    sizes = [T("{count} rules", count=len(fit.tree.leaves))]
    if "scorecard" in models:
        sizes.append(T("{count} columns", count=len(models["scorecard"].columns)))
    if "flags" in models:
        sizes.append(T("{count} flags", count=len(models["flags"].tables[0].rules)))
    sizes += [T("{count} trees", count=ensemble.tree_count) for ensemble in challengers.ensembles.values()]

    measure = METRIC_WORDS[comparison.metric]
    rows = fit.holdout_rows
    chart = ChartSpec(
        kind="rows",
        title=T("{measure} by model", measure=measure),
        x="model",
        series=[comparison.metric],
        y_title=measure,
    )
    table = Table(
        key="challengers",
        title=T("The rules beside other models"),
        frame=comparison.frame.hstack(keyed_frame({"size": sizes})),
        headings=[
            MODEL,
            Heading("size", T("Size")),
            Heading(comparison.metric, measure, "decimal"),
            Heading("gap", T("Lead over the rules"), "decimal"),
            Heading("gap_low", LOW, "decimal"),
            Heading("gap_high", HIGH, "decimal"),
        ],
        note=T(
            "All are scored on the same {rows:,} of {held:,} rows of: {sample}. The ensembles were fitted on "
            "{fitted:,} of {training:,} training rows. The intervals are for the paired gap.",
            rows=len(rows),
            held=fit.loans.rows(rows.sample),
            sample=sample_words(rows.sample),
            fitted=challengers.fitted_rows,
            training=fit.training.rows,
        ),
        chart_specs=[chart],
    )
    return Section(
        key="challengers",
        title=T("Challengers"),
        tables=[table],
        findings=comparison.findings,
        summary={"challengers": records_by(comparison.frame, "model")},
    )
