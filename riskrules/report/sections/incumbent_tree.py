"""The small tree that explains the incumbent, and its fidelity."""

from collections.abc import Sequence

from riskrules.core.samples import Batch
from riskrules.core.text import NotAssessed, T, listed, sentences, visible
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.findings import about
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.incumbent.tree import EXPLANATION, Explanation, explain
from riskrules.model.incumbent import Incumbent
from riskrules.model.schema import Column
from riskrules.report.headings import RULE
from riskrules.report.sections.incumbent import BAND, part
from riskrules.report.tables import Format, Heading, Section, Table


def explanation_part(incumbent: Incumbent, loans: Loans, *, rows: Batch, inputs: Sequence[Column]) -> Section:
    try:
        explanation = explain(incumbent, loans, rows=rows, inputs=inputs)
    except NotAssessed as error:
        return part(findings=about(incumbent, [EXPLANATION.skipped(error.reason)]))
    figures = {
        "rules": len(explanation.rules),
        "columns": explanation.columns,
        "leaks": explanation.leaks,
        "fidelity": explanation.fidelity,
    }
    return part(
        tables=[_rules_table(incumbent, explanation), _fidelity_table(explanation)],
        findings=about(incumbent, [explanation.finding]),
        summary={"tree": figures},
    )


def _rules_table(incumbent: Incumbent, explanation: Explanation) -> Table:
    value_format: Format = "percent" if incumbent.kind == "pd" else "amount"
    leaks = T("Left out, since they give the outcome away: {columns}.", columns=listed(map(visible, explanation.leaks)))
    return Table(
        key="incumbent_tree",
        title=T("A tree that explains the incumbent"),
        frame=explanation.rules,
        headings=[
            RULE,
            Heading("rule", T("Condition")),
            BAND,
            Heading("train_n", T("Rows fitted"), "count"),
            Heading("prediction", T("Prediction"), value_format),
            Heading("test_n", T("Rows held out"), "count"),
            Heading("test_mean", T("Their mean"), value_format),
        ],
        note=sentences(
            T("It predicts the incumbent, not the outcome; the riskiest rule comes first."),
            T("A grade counts as its place in the order, from 1.") if incumbent.kind == "grade" else None,
            T("Put what follows from the incumbent, such as a price, in features.exclude: it explains nothing."),
            leaks if explanation.leaks else None,
        ),
    )


def _fidelity_table(explanation: Explanation) -> Table:
    return Table(
        key="incumbent_fidelity",
        title=T("Fidelity of that tree"),
        frame=frame_of_records([explanation.fidelity]),
        headings=[
            Heading("n", T("Rows held out"), "count"),
            Heading("r2", T("R²"), "decimal"),
            Heading("rank_correlation", T("Rank correlation"), "decimal"),
            Heading("same_band", T("In the same band"), "percent"),
            Heading("within_one_band", T("At most one band away"), "percent"),
        ],
    )
