"""The findings as a committee reads them: those on what it signs, in plain words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from riskrules.core.text import Joined, T, Words, listed, plainly, sentences
from riskrules.evaluate.findings import Finding, Status
from riskrules.report.paper.blocks import Alerts, Tile
from riskrules.report.tables import Document, findings_of

_TITLES_LISTED = 3
_MOST_ALERTS_TOLD = 12  # in a later chapter


@dataclass(frozen=True, kw_only=True)
class Checks:
    own: Sequence[Finding]  # on the subject of the paper and on the data, the worst first
    other_alerts: int  # on models that are not its subject

    @staticmethod
    def of(document: Document, models: Collection[str]) -> "Checks":
        findings = findings_of(document.sections)
        own = [finding for finding in findings if finding.model is None or finding.model in models]
        return Checks(
            own=[replace(finding, title=plainly(finding.title), message=plainly(finding.message)) for finding in own],
            other_alerts=sum(finding.is_alert for finding in findings) - sum(finding.is_alert for finding in own),
        )

    def count(self, status: Status) -> int:
        return sum(finding.status == status for finding in self.own)

    @property
    def alerts(self) -> list[Finding]:
        return [finding for finding in self.own if finding.is_alert]

    def worst(self, check: str) -> Finding | None:
        return next((finding for finding in self.own if finding.check == check), None)

    def on_topic(self, main: str, *others: str) -> tuple[Status, Words | None]:
        """The worst alert's status, with a sentence that names the alerts; or else the status of the main check."""
        alerts = [finding for finding in self.alerts if finding.check in (main, *others)]
        if alerts:
            titles = {finding.check: finding.title for finding in alerts}
            return alerts[0].status, T("See the findings: {checks}.", checks=listed(titles.values()))
        finding = self.worst(main)
        return finding.status if finding else "not_assessed", None

    def tile(self) -> Tile:
        caption = T("{count} to review", count=self.count("review")) if self.count("review") else T("None to review")
        if self.count("act"):
            value = T("{count} to act on", count=self.count("act"))
            return Tile(label=T("Findings"), value=value, caption=caption, status="act")
        if self.count("review"):
            return Tile(label=T("Findings"), value=caption, caption=T("None to act on"), status="review")
        return Tile(label=T("Findings"), value=T("No alerts"), caption=T("None to act on or to review"))

    def first_alerts(self, count: int, *, title: Words) -> Alerts:
        """For page one: so many alerts, and a count of all other findings."""
        later = self.alerts[count:]
        closing = sentences(
            None if self.alerts else T("No check asks for a review."),
            T(
                "Also to read, under Why to trust it: {checks}.",
                checks=plainly(listed((finding.title for finding in later), limit=_TITLES_LISTED)),
            )
            if later
            else None,
            T(
                "Checks passed: {passed}. Not assessed: {skipped}.",
                passed=self.count("pass"),
                skipped=self.count("not_assessed"),
            ),
            T("Alerts on other models: {count}.", count=self.other_alerts) if self.other_alerts else None,
            T("The appendix has them all."),
        )
        return Alerts(title=title, findings=_told_once(self.alerts[:count]), closing=closing)

    def later_alerts(self, count: int) -> list[Alerts]:
        """Those after the first so many, if there are any."""
        later = self.alerts[count:]
        if not later:
            return []
        untold = len(later) - _MOST_ALERTS_TOLD
        closing = T("Further alerts, in the appendix: {count}.", count=untold) if untold > 0 else None
        return [Alerts(title=T("Further findings"), findings=later[:_MOST_ALERTS_TOLD], closing=closing)]


def _told_once(alerts: Sequence[Finding]) -> list[Finding]:
    """Several alerts often have one cause, which only the first tells."""
    shortened = []
    told: list[Words] = []
    for finding in alerts:
        first, *others = _sentences_of(finding.message)
        shortened.append(replace(finding, message=sentences(first, *(own for own in others if own not in told))))
        told += others
    return shortened


def _sentences_of(words: Words) -> list[Words]:
    if isinstance(words, Joined) and words.parts and words.separator == T(" "):
        return [sentence for part in words.parts for sentence in _sentences_of(part)]
    return [words]
