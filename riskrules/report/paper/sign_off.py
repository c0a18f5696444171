"""The last chapter: the committee's decision, and the record of what exactly it decided on."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from riskrules.config.output_settings import ReportSettings
from riskrules.core.text import T, joined, sentences
from riskrules.report.paper.blocks import Block, Chapter
from riskrules.report.paper.short_tables import fitted_to
from riskrules.report.sections.record import sign_off_table
from riskrules.report.tables import Document, Fact, facts_table

_OUTCOMES = (T("Approved"), T("Approved with conditions"), T("Rejected"))


def sign_off_chapter(document: Document, facts: Iterable[Fact] = ()) -> Chapter:
    """The document's record supplies the rest."""
    boxes = joined((T("☐ {outcome}", outcome=outcome) for outcome in _OUTCOMES), T("      "))
    to_fill_in = [
        Fact("outcome", T("Outcome of the review"), boxes),
        Fact("conditions", T("Conditions"), ""),
        Fact("next_review", T("Next review date"), ""),
    ]
    decision = replace(facts_table("decision", T("Decision"), to_fill_in), tones=["tall"] * len(to_fill_in))
    blocks: list[Block] = [facts_table("signed", T("Subject"), facts), decision, sign_off_table()]
    if settings := document.find("settings"):
        headings = [
            replace(heading, format="text", words={"null": None, "[]": None}) if heading.key != "value" else heading
            for heading in settings.headings
        ]
        blocks.append(fitted_to(replace(settings, headings=headings), pages=1, document=document))
    blocks += filter(None, [document.find("hashes")])
    return Chapter(key="sign_off", title=T("Sign-off"), blocks=blocks)


def stated_facts(report: ReportSettings, *, created: str) -> list[Fact]:
    """What the config says about the rules, and when the command ran."""
    limitations = sentences(*report.limitations, T("All rates are among booked loans."))
    return [
        Fact("owner", T("Owner"), report.owner),
        Fact("purpose", T("Purpose"), report.purpose),
        Fact("limitations", T("Limitations"), limitations),
        Fact("created", T("Run at"), f"{datetime.fromisoformat(created):%Y-%m-%d %H:%M %Z}"),
    ]
