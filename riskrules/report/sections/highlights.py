"""What a run shows at once: shorter forms of its tables on the rows, the rules and their performance."""

from dataclasses import replace
from pathlib import Path

from riskrules.core.samples import SAMPLES
from riskrules.core.text import T, listed, sentences
from riskrules.evaluate.data_checks import reading_notes
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fit_result import FitResult
from riskrules.report.console import Part, closing
from riskrules.report.headings import outcome_headings, sample_words
from riskrules.report.sections.rules import rule_headings
from riskrules.report.tables import Document, Table

_MAX_RULES = 40
_DETAILS = ("reason", "low", "high", "lift", "share_left")  # of a strategy; a terminal has no room for them


def run_highlights(fit: FitResult, evaluation: Evaluation, *, document: Document, folder: Path) -> list[Part]:
    left_out = [
        T("{name} ({reason})", name=name, reason=reason)
        for name, reason in fit.features.left_out.items()
        if name != fit.loans.target.column
    ]
    notes = sentences(*reading_notes(fit.loans), T("Columns left out: {columns}.", columns=listed(left_out, limit=8)))

    rules: Part = T("The {count:,} rules are in rules.txt.", count=len(fit.tree.leaves))
    if len(fit.tree.leaves) <= _MAX_RULES:
        figures = outcome_headings(fit.tree.target, prefix=f"{SAMPLES[evaluation.holdout]}_")
        rules = Table(
            key="rules",
            title=T("Rules, with the figures of: {sample}", sample=sample_words(evaluation.holdout)),
            frame=document.table("rules").frame,
            headings=[*rule_headings(fit.tree), *figures],
        )
        if document.is_weighted:
            rules = rules.weighted()
    strategy = [table for table in document.tables if table.key in ("strategy", "strategy_waterfall")][:2]
    return [
        replace(document.table("row_waterfall"), note=notes),
        rules,
        replace(document.table("performance"), note=None),
        *(replace(table, note=None) for table in document.tables if table.key == "incumbent_comparison"),
        *(replace(table, headings=[own for own in table.headings if own.key not in _DETAILS]) for table in strategy),
        *closing(document, folder),
    ]
