"""The common end of the commands that fit nothing: a result and, if asked for, a folder with its reports."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from riskrules.pipeline.outputs import Folder
from riskrules.pipeline.summary import Files, build_summary, summary_file
from riskrules.report.paper.blocks import Paper
from riskrules.report.tables import Document


def write_report(
    document: Document,
    folder: Folder | None,
    *,
    head: Mapping[str, object],
    paper: Paper = (),
    input_hashes: Mapping[str, str],
    tail: Mapping[str, object] = {},
) -> dict[str, Any]:
    """Returns the summary. Without a folder, no workbook or page is made at all."""
    files = _report_files(document, paper) if folder else {}
    summary = build_summary(
        head=head,
        sections=document.sections,
        language=document.language,
        files=files,
        tail={"inputs": input_hashes, **tail},
    )
    if folder:
        folder.write(files | summary_file(summary), list(map(Path, input_hashes)))
    return summary


def _report_files(document: Document, paper: Paper) -> Files:
    # Only a report needs XlsxWriter, which takes a while to load.
    from riskrules.report.render.page import page
    from riskrules.report.render.workbook import build_workbook
    from riskrules.report.render.xlsx import workbook_bytes

    return {
        "report.xlsx": workbook_bytes(build_workbook(document, paper)),
        "report.html": page(document, paper).encode(),
    }
