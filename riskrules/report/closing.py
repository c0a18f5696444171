"""The closing summaries that the commands print."""

from collections.abc import Iterable
from pathlib import Path

from riskrules.core.text import T, Words
from riskrules.evaluate.performance import metrics_table, sample_metrics
from riskrules.evaluate.rules import outcome_columns, rule_columns
from riskrules.evaluate.sample import reading_notes, waterfall
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import SAMPLE_WORDS, Table, findings_table, listed, ranked_findings, sentences
from riskrules.report.render.cells import Document
from riskrules.report.render.plain import table_text

_MAX_RULES = 40


def closing_text(document: Document, folder: Path, parts: Iterable[Table | Words], width: int) -> str:
    """The parts, the findings that need attention, and where to read on."""
    alerts = findings_table([f for f in ranked_findings(document.sections) if f.status in ("act", "review")])
    found = Table(alerts.title, alerts.columns[:3]) if alerts.rows else T("No check asks for a review.")
    last = T("Written to {folder}. Start with report.html or report.xlsx.", folder=str(folder))
    shown = (
        table_text(p, document.language, width) if isinstance(p, Table) else document.say(p) + "\n"
        for p in (*parts, found, last)
    )
    return "\n".join(shown)


def run_text(study: Study, document: Document, folder: Path, width: int) -> str:
    story = waterfall(study.loans, T("From rows read to rows fitted"), T("Rows fitted"))
    left_out = listed(
        (
            T("{name} ({reason})", name=name, reason=why)
            for name, why in study.features.left_out.items()
            if name != study.loans.target.column
        ),
        8,
    )
    notes = [*reading_notes(study.loans), T("Columns left out: {columns}.", columns=left_out)]
    rules = Table(
        T("Rules, with the figures of: {sample}", sample=SAMPLE_WORDS[study.judge]),
        rule_columns(study.model) + outcome_columns(study, study.judge),
    )
    metrics = metrics_table(
        study, T("Performance"), {row_status: sample_metrics(study, row_status) for row_status in study.samples}
    )
    parts = [
        Table(story.title, story.columns, sentences(*notes)),
        rules if len(study.pds) <= _MAX_RULES else T("The {count:,} rules are in rules.txt.", count=len(study.pds)),
        Table(metrics.title, metrics.columns),
    ]
    return closing_text(document, folder, parts, width)
