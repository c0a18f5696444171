"""What a command shows at once, in a terminal or a notebook: its main tables, its alerts, and where to read on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
from markupsafe import escape

from riskrules.core.text import T, Words
from riskrules.evaluate.findings import ALERTS
from riskrules.report.render.page import fragment
from riskrules.report.render.plain import table_text
from riskrules.report.tables import Document, Table

Part = Table | Words


def report_highlights(
    document: Document,
    *,
    keys: Collection[str],
    notes: Sequence[str],
    folder: Path | None,
    caution: Words | None = None,
) -> list[Part]:
    """The notes on how the data were read, the tables with these keys, any caution, and the closing."""
    parts: list[Part] = [" ".join(notes)] if notes else []
    parts += [table for table in document.tables if table.key in keys and table.rows]
    parts += [caution] if caution else []
    return parts + closing(document, folder)


def closing(document: Document, folder: Path | None) -> list[Part]:
    findings = document.table("findings")
    alerts = findings.frame.filter(pl.col("status").is_in(ALERTS)).drop("advice")
    parts: list[Part] = [T("No check asks for a review.")]
    if len(alerts):
        parts = [replace(findings, frame=alerts, note=None, tones=alerts["status"].to_list())]
    if folder:
        parts.append(T("Written to {folder}. Start with report.html or report.xlsx.", folder=str(folder)))
    return parts


def parts_text(parts: Sequence[Part], document: Document, width: int) -> str:
    return "\n".join(
        table_text(part, document.language, width) if isinstance(part, Table) else document.say(part) + "\n"
        for part in parts
    )


def parts_html(parts: Sequence[Part], document: Document) -> str:
    def element(tag: str, words: Words) -> str:
        return f"<{tag}>{escape(document.say(words))}</{tag}>"

    blocks = [element("h3", document.title)]
    for part in parts:
        if not isinstance(part, Table):
            blocks.append(element("p", part))
            continue
        blocks += [element("h4", part.title), fragment(part, document.language)]
        if part.note:
            blocks.append(element("p", part.note))
    return "\n".join(blocks)
