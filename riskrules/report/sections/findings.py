"""The appendix's first section: the facts, and every finding."""

from collections.abc import Iterable, Sequence

from riskrules.core.text import T, Words, joined, sentences, visible
from riskrules.evaluate.findings import Finding
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.report.headings import MODEL, STATUS
from riskrules.report.sections.incumbent import incumbent_fact
from riskrules.report.sections.strategy import STEP_WORDS
from riskrules.report.tables import Fact, Heading, Section, Table, facts_table, findings_of


def _findings_table(findings: Sequence[Finding]) -> Table:
    titles = {finding.check: finding.title for finding in findings}
    frame = frame_of_records(
        [vars(finding) for finding in findings], keys=["check", "model", "status", "message", "advice"]
    )
    return Table(
        key="findings",
        title=T("Findings"),
        frame=frame,
        headings=[
            STATUS,
            MODEL,
            Heading("check", T("Check"), words=titles),
            Heading("message", T("Evidence")),
            Heading("advice", T("What to do")),
        ],
        note=T("Worst first. A pass means only that this check found nothing; it approves nothing."),
        tones=[finding.status for finding in findings],
    )


def findings_section(facts: Iterable[Fact], sections: Sequence[Section]) -> Section:
    """With the findings of all these sections."""
    tables = [facts_table("at_a_glance", T("At a glance"), facts), _findings_table(findings_of(sections))]
    return Section(key="findings", title=T("Findings"), tables=tables)


def run_findings_section(fit: FitResult, sections: Sequence[Section]) -> Section:
    report = fit.config.report
    tree = fit.tree
    described = T(
        "Rules: {rules}. Inputs: {columns}. Algorithm: {algorithm}. Training rows in the smallest rule: {rows:,}.",
        rules=len(tree.leaves),
        columns=len(tree.features),
        algorithm=T("shaped by hand") if fit.config.hand_tree else tree.algorithm,
        rows=min(tree.segments.training_rows),
    )
    facts = [
        Fact("model", T("Model"), described),
        Fact("strategy", T("Strategy"), _strategy_words(fit.config.strategy_steps)),
        incumbent_fact(sections),
        Fact("outcome", T("Outcome"), fit.config.target.definition or visible(tree.target.column)),
        Fact("owner", T("Owner"), report.owner),
        Fact("purpose", T("Purpose"), report.purpose),
        Fact("limitations", T("Limitations"), sentences(*report.limitations, T("All rates are among booked loans."))),
    ]
    return findings_section(facts, sections)


def _strategy_words(steps: Sequence[str]) -> Words | None:
    if not steps:
        return None
    return T(
        "strategy.json decides by: {steps}. See the Strategy sheet.", steps=joined(STEP_WORDS[own] for own in steps)
    )
