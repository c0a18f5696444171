"""What `run`, `audit`, `monitor` and `diff` return."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from riskrules.core.errors import CheckFailed, InputError, listing, suggest
from riskrules.core.types import Frame
from riskrules.data.sources.frames import is_frame, library_of
from riskrules.evaluate.findings import statuses_from
from riskrules.report.console import blocks_text
from riskrules.report.paper.blocks import Block
from riskrules.report.render.page import blocks_html
from riskrules.report.tables import Document

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    folder: Path | None  # None where nothing was written
    summary: dict[str, Any]  # summary.json
    document: Document
    highlights: Sequence[Block]  # what a terminal or a notebook shows
    gives_polars: bool = False

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The worst first."""
        return self.summary["findings"]

    @property
    def metrics(self) -> dict[str, Any]:
        return self.summary.get("metrics", {})

    @property
    def tables(self) -> list[str]:
        """The key of each table of the report, in its order."""
        return list(dict.fromkeys(table.key for table in self.document.tables))

    def table(self, key: str) -> "pd.DataFrame | pl.DataFrame":
        """One table of the report: a pandas frame, or a polars frame if the data were one."""
        parts = [table.plain_frame(self.document.language) for table in self.document.tables if table.key == key]
        if not parts:
            raise InputError(f"This result has no table '{key}'. {suggest(str(key), self.tables)}")
        frame = pl.concat(parts, how="vertical_relaxed")
        return frame if self.gives_polars else frame.to_pandas()

    def fail_on(self, level: str) -> None:
        """Raise if any finding is at this level or worse."""
        statuses = statuses_from(level)
        failed = dict.fromkeys(finding["check"] for finding in self.findings if finding["status"] in statuses)
        if failed:
            raise CheckFailed(f"Findings at the level {level} or worse: {listing(failed, 20)}.")

    def text(self, width: int = 120) -> str:
        """What the command prints."""
        return blocks_text(self.highlights, self.document, width)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        place = f" in {self.folder}" if self.folder else ""
        return f"<riskrules {self.summary['command']}{place}>"

    def _repr_html_(self) -> str:
        return blocks_html(self.highlights, self.document)


def is_polars(data: Frame | Path | None) -> bool:
    return is_frame(data) and library_of(data) == "polars"
