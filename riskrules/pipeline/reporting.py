"""The common end of the commands that fit nothing: a result and, if asked for, a folder with its reports."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from riskrules.pipeline.outputs import Folder
from riskrules.pipeline.summary import Files, build_summary, file_hashes, summary_file
from riskrules.report.tables import Document


def write_report(
    document: Document,
    folder: Folder | None,
    *,
    head: Mapping[str, object],
    inputs: Sequence[Path],
    tail: Mapping[str, object] = {},
) -> dict[str, Any]:
    """Returns the summary. Without a folder, no workbook or page is made at all."""
    files = _report_files(document) if folder else {}
    summary = build_summary(
        head=head,
        sections=document.sections,
        language=document.language,
        files=files,
        tail={"inputs": file_hashes(inputs), **tail},
    )
    if folder:
        folder.write(files | summary_file(summary), inputs)
    return summary


def _report_files(document: Document) -> Files:
    # openpyxl is slow to load.
    from riskrules.report.render.page import page
    from riskrules.report.render.workbook import build_workbook, workbook_bytes

    return {"report.xlsx": workbook_bytes(build_workbook(document)), "report.html": page(document).encode()}
