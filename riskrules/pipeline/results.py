"""What a command that writes a folder returns, and its summary.json."""

import datetime
import hashlib
import json
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from riskrules.config import Config
from riskrules.core.errors import CheckFailed, InputError, listing
from riskrules.core.text import say
from riskrules.data.sources.databases import masked
from riskrules.evaluate.tables import Section, plain, ranked_findings
from riskrules.report.render.cells import Document

Progress = Callable[[str], None]
Files = dict[str, bytes]


def silent(step: str) -> None:
    """The progress callback that shows nothing."""


@dataclass(frozen=True, repr=False)
class Result:
    folder: Path
    summary: dict[str, Any]
    document: Document

    @property
    def findings(self) -> list[dict[str, Any]]:
        return self.summary["findings"]

    @property
    def metrics(self) -> dict[str, Any]:
        return self.summary.get("metrics", {})

    def __repr__(self) -> str:
        return f"<riskrules {self.summary['command']} in {self.folder}>"

    def fail_on(self, level: str) -> None:
        """Raise if any finding is at this level or worse."""
        if failed := [finding["check"] for finding in self.findings if finding["status"] in failing_statuses(level)]:
            raise CheckFailed(f"Findings at the level {level} or worse: {listing(dict.fromkeys(failed), 20)}.")


def failing_statuses(level: str) -> tuple[str, ...]:
    if level.lower() not in ("act", "review"):
        raise InputError(f"--fail-on takes act or review, not '{level}'.")
    return "act", level.lower()


def versions() -> dict[str, str]:
    packages = ("riskrules", "numpy", "polars", "numba", "duckdb")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_hashes(paths: Iterable[Path]) -> dict[str, str]:
    hashes = {}
    for path in paths:
        with path.open("rb") as stream:
            hashes[str(path.resolve())] = hashlib.file_digest(stream, "sha256").hexdigest()
    return hashes


def resolved(config: Config) -> dict[str, Any]:
    given = config.model_dump(mode="json")
    given["data"]["url"] = config.data.url and masked(config.data.url)
    return given


def _tidy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tidy(item) for key, item in value.items()}
    return [_tidy(item) for item in value] if isinstance(value, list | tuple) else plain(value)


def checksum(summary: Mapping[str, Any]) -> str:
    return sha256(
        json.dumps({key: value for key, value in summary.items() if key != "checksum"}, sort_keys=True).encode()
    )


def add_summary(
    files: Files, head: Mapping[str, Any], sections: Sequence[Section], language: str, **tail: Any
) -> dict[str, Any]:
    """Add summary.json, which vouches for all the other files."""
    findings = [
        {
            "check": f.check,
            "status": f.status,
            "columns": f.columns,
            "message": say(f.message, language),
            "advice": say(f.advice, language),
        }
        for f in ranked_findings(sections)
    ]
    body = {key: value for section in sections for key, value in section.summary.items()}
    outputs = {name: sha256(content) for name, content in files.items()}
    summary = _tidy({**head, **body, "findings": findings, "outputs": outputs, **tail, "versions": versions()})
    summary["checksum"] = checksum(summary)
    files["summary.json"] = (json.dumps(summary, indent=1, ensure_ascii=False) + "\n").encode()
    return summary


def report_files(document: Document) -> Files:
    from riskrules.report.render.page import page
    from riskrules.report.render.workbook import build_workbook, workbook_bytes

    return {"report.xlsx": workbook_bytes(build_workbook(document)), "report.html": page(document).encode()}
