"""Tables and findings in no language and no format. The workbook, the page and the console all draw these."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from riskrules.core.text import NotAssessed, T, Text, Words, joined

Format = Literal["text", "code", "count", "whole", "percent", "decimal", "amount", "tiny"]
Status = Literal["act", "review", "not_assessed", "pass"]
# A text column needs only its heading.
Heading = Text | tuple[Words, Format]

STATUS_WORDS: dict[Status, Text] = {
    "act": T("Act"),
    "review": T("Review"),
    "not_assessed": T("Not assessed"),
    "pass": T("Pass"),
}
LOW, HIGH = T("95% low"), T("95% high")  # of the column before them
SAMPLE_WORDS = (T("Training"), T("Test"), T("Out of time"))
DECISION_WORDS = {"approve": T("approve"), "refer": T("refer"), "decline": T("decline")}
METRIC_WORDS = {
    "auc": T("AUC"),
    "brier": T("Brier score"),
    "log_loss": T("Log loss"),
    "accuracy": T("Accuracy"),
    "squared_error": T("Mean squared error"),
    "absolute_error": T("Mean absolute error"),
}


def plain(value: Any) -> Any:
    """A Python value; NaN becomes None, which every output shows as an empty cell."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def listed(items: Iterable[Words | int], limit: int = 12) -> Words:
    """The first few items, or the word none."""
    words = [item if isinstance(item, Words) else str(item) for item in items]
    return joined([*words[:limit], *(["…"] if len(words) > limit else [])]) if words else T("none")


def sentences(*parts: Words | None) -> Words:
    return joined(filter(None, parts), T(" "))


class Col:
    def __init__(
        self, heading: Words, values: Iterable[Any], format: Format = "text", group: Words | None = None
    ) -> None:
        self.heading, self.format, self.group = heading, format, group
        self.values = [plain(value) for value in values]

    @property
    def is_text(self) -> bool:
        return self.format in ("text", "code")


@dataclass(frozen=True)
class Chart:
    """Drawn from columns of its table. `xy` has a numeric x; the other kinds have a place per row."""

    kind: Literal["bars", "rows", "line", "xy"]
    title: Words
    x: Col
    series: Sequence[Col]
    y_title: Words
    intervals: Sequence[tuple[Col, Col]] = ()  # of the first series
    marked: int | None = None
    limit: int = 200  # only the first rows are drawn

    def name(self, series: Col) -> Words:
        return series.group or series.heading


def rate_bars(title: Words, x: Col, samples: Sequence[Sequence[Col]]) -> Chart:
    """For samples whose last three columns are a rate and its interval."""
    rates, intervals = [sample[-3] for sample in samples], [(sample[-2], sample[-1]) for sample in samples]
    return Chart("bars", title, x, rates, rates[0].heading, intervals, limit=40)


@dataclass(frozen=True)
class Table:
    title: Words
    columns: Sequence[Col]
    note: Words | None = None
    charts: Sequence[Chart] = ()
    tones: Sequence[str | None] = ()  # per row: a status, "strong" or "tall"
    indents: Sequence[int] = ()  # per row, of the second column
    has_headings: bool = True

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(column.values for column in self.columns), strict=True))


def facts(title: Words, pairs: Iterable[tuple[Words, Any]], note: Words | None = None) -> Table:
    known = [(name, value) for name, value in pairs if value is not None]
    columns = [Col("", (name for name, _ in known)), Col("", (value for _, value in known))]
    return Table(title, columns, note, has_headings=False)


def from_rows(
    title: Words, headings: Sequence[Heading], rows: Sequence[Sequence[Any]], note: Words | None = None
) -> Table:
    pairs: list[tuple[Words, Format]] = [(h, "text") if isinstance(h, Text) else h for h in headings]
    return Table(title, [Col(name, (row[j] for row in rows), form) for j, (name, form) in enumerate(pairs)], note)


@dataclass(frozen=True)
class Finding:
    check: str
    title: Words
    status: Status
    message: Words
    advice: Words = ""
    columns: Sequence[str] = ()


@dataclass(frozen=True)
class Check:
    """One named check, which ends in one finding."""

    name: str
    title: Text
    advice: Words = ""

    def found(self, status: Status, message: Words, columns: Iterable[str] = ()) -> Finding:
        advice = self.advice if status in ("act", "review") else ""
        return Finding(self.name, self.title, status, message, advice, tuple(dict.fromkeys(columns)))

    def unless(self, is_fine: bool, message: Words, columns: Iterable[str] = (), status: Status = "review") -> Finding:
        return self.found("pass" if is_fine else status, message, columns)

    def skipped(self, reason: Words | NotAssessed, columns: Iterable[str] = ()) -> Finding:
        why = reason.reason if isinstance(reason, NotAssessed) else reason
        return self.found("not_assessed", T("Not assessed: {reason}.", reason=why), columns)


@dataclass
class Section:
    """A sheet of the workbook and a chapter of the page, with what its checks found."""

    key: str
    title: Text
    tables: list[Table] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)  # for summary.json


def ranked_findings(sections: Iterable[Section]) -> list[Finding]:
    return sorted(
        (f for section in sections for f in section.findings), key=lambda f: list(STATUS_WORDS).index(f.status)
    )


def findings_table(findings: Sequence[Finding]) -> Table:
    columns = [
        Col(T("Status"), (STATUS_WORDS[f.status] for f in findings)),
        Col(T("Check"), (f.title for f in findings)),
        Col(T("Evidence"), (f.message for f in findings)),
        Col(T("What to do"), (f.advice for f in findings)),
    ]
    note = T("Worst first. A pass means only that this check found nothing; it approves nothing.")
    return Table(T("Findings"), columns, note, tones=[f.status for f in findings])


def summary_section(pairs: Sequence[tuple[Words, Any]], sections: Sequence[Section], *more: Table) -> Section:
    """Page one."""
    return Section(
        "summary", T("Summary"), [facts(T("At a glance"), pairs), *more, findings_table(ranked_findings(sections))]
    )
