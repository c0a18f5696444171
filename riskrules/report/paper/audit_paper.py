"""The paper of an audit. Page one is about the policy in force or, where there is none, the incumbent."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from riskrules.config import Config
from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.incumbent.counts import ALL_SAMPLES, IncumbentEvaluation
from riskrules.evaluate.judged_loans import JudgedLoans
from riskrules.evaluate.key_figures import KeyFigures, default_figures
from riskrules.evaluate.policy_hits import PolicyHits
from riskrules.evaluate.stopped import stopped_by_policy
from riskrules.model.spec import Target
from riskrules.report.headings import DECISION, RULE, status_marks
from riskrules.report.paper import effects, trust
from riskrules.report.paper.blocks import Block, Chapter, Exhibit, Masthead, Paper, Paragraph, in_pairs
from riskrules.report.paper.checks import Checks
from riskrules.report.paper.headline import Subject, figure_tiles, headline, ranking_tile
from riskrules.report.paper.page_one import (
    TITLE_LETTERS,
    PageOne,
    book_words,
    page_one,
    weights_words,
    who_is_stopped,
    with_sampling_warning,
)
from riskrules.report.paper.short_tables import fitted_to, outcomes_table, share_heading, with_first_rows
from riskrules.report.paper.sign_off import sign_off_chapter, stated_facts
from riskrules.report.paper.words import NOUNS, clipped, gini, percent, rules_words
from riskrules.report.sections.incumbent import BAND, reading_words
from riskrules.report.sections.key_figures import key_figures_section
from riskrules.report.tables import ChartSpec, Document, Fact, Heading, Section, Table

_COLUMN_LETTERS = 30


@dataclass(frozen=True, kw_only=True)
class Audited:
    """It has a policy, an incumbent, or both."""

    config: Config
    target: Target
    policy: PolicyHits | None
    incumbent: IncumbentEvaluation | None

    @cached_property
    def loans(self) -> dict[str, JudgedLoans]:
        """Those with an outcome, as each of the two judges them."""
        by_subject = {}
        if self.policy:
            by_subject["policy"] = JudgedLoans.of_policy(self.policy)
        if self.incumbent:
            by_subject["incumbent"] = JudgedLoans.of_incumbent(self.incumbent, self.incumbent.samples)
        return by_subject

    @cached_property
    def figures(self) -> dict[str, KeyFigures]:
        limits = self.config.report.thresholds
        return {name: default_figures(own, sample=ALL_SAMPLES, limits=limits) for name, own in self.loans.items()}

    @property
    def name(self) -> str:
        return "policy" if self.policy else "incumbent"

    @property
    def cube(self) -> Cube:
        """All loans, rated or not."""
        if self.policy:
            return self.policy.cube
        assert self.incumbent
        return self.incumbent.volumes

    def figures_section(self) -> Section:
        return key_figures_section(
            self.figures[self.name],
            self.loans,
            stopped=stopped_by_policy(self.policy) if self.policy else None,
            ranked=self.loans.get("incumbent"),
            predicted=self.loans.get("incumbent"),
            dated=self.loans[self.name] if self.config.data.date else None,
        )


def audit_paper(audited: Audited, document: Document, *, created: str) -> Paper:
    writer = _Writer(audited, document)
    first = writer.page_one()
    facts = [
        Fact("model", T("Under review"), writer.subject_words),
        *stated_facts(audited.config.report, created=created),
    ]
    return [
        first.chapter,
        Chapter(key="signed", title=T("What is in use"), blocks=writer.subject_blocks()),
        Chapter(key="effects", title=T("What it does"), blocks=writer.effect_blocks()),
        Chapter(key="trust", title=T("Why to trust it"), blocks=[*writer.trust_blocks(), *first.later_alerts]),
        sign_off_chapter(document, facts),
    ]


class _Writer:
    def __init__(self, audited: Audited, document: Document) -> None:
        self.audited = audited
        self.document = document
        self.config = audited.config
        self.checks = Checks.of(document, ["incumbent"])
        self.subjects = {name: self._subject(name) for name in audited.figures}
        self.subject = self.subjects[audited.name]

    def _subject(self, name: str) -> Subject:
        figures = self.audited.figures[name]
        basis = T("The figures are of the {n:,} rated loans that have an outcome.", n=figures.n)
        if name == "policy":
            basis = T("The figures are of the {n:,} loans that have an outcome.", n=figures.n)
        return Subject(
            noun=NOUNS[name],
            figures=figures,
            target_kind="default",
            basis=sentences(basis, weights_words(self.config)),
            warning=with_sampling_warning(self._unbooked_words() if name == "policy" else None, config=self.config),
        )

    def _unbooked_words(self) -> Words | None:
        """A policy that is in force leaves few booked loans to stop, so those alone would understate what it does."""
        policy = self.audited.policy
        assert policy
        rows = policy.rows([policy.everyone]).item()
        if rows == self.audited.figures["policy"].n:
            return None
        share = (policy.weights([policy.approved]) / policy.weights([policy.everyone])).item()
        return T(
            "Of all {rows:,} applications, with or without an outcome, the policy approves {share}.",
            rows=rows,
            share=percent(share),
        )

    @property
    def subject_words(self) -> Words:
        parts = []
        if self.audited.policy:
            parts.append(
                T("the {model} ({size})", model=NOUNS["policy"], size=rules_words(len(self.config.active_policy)))
            )
        if self.audited.incumbent:
            column = clipped(self.audited.incumbent.model.source.title, _COLUMN_LETTERS)
            parts.append(T("the {model} ({size})", model=NOUNS["incumbent"], size=column))
        return T("{first} and {second}", first=parts[0], second=parts[1]) if len(parts) > 1 else parts[0]

    @cached_property
    def bands(self) -> Table:
        headings = [BAND, share_heading("share", T("Share of loans")), share_heading("mean_pd", T("Predicted rate"))]
        return outcomes_table(self.document.table("incumbent_bands"), headings, document=self.document)

    def page_one(self) -> PageOne:
        document = self.document
        subject = self.subject
        tiles = figure_tiles(subject)
        if self.audited.policy:
            table = who_is_stopped(document)
            exhibit = effects.stopped_exhibit(subject, document)
        else:
            table = partial(with_first_rows, self.bands, document=self.document)
            exhibit = effects.fifths_exhibit(subject, document)
        if len(self.subjects) > 1:
            of_incumbent = ranking_tile(self.audited.figures["incumbent"])
            tiles[-1] = replace(of_incumbent, label=T("The incumbent's ranking power"))
        masthead = Masthead(
            title=clipped(self.config.name, TITLE_LETTERS),
            subject=T("Under review: {model}", model=self.subject_words),
            facts=book_words(self.audited.cube, self.config, self.audited.target),
        )
        return page_one(
            masthead=masthead,
            headline=headline(subject),
            tiles=tiles,
            table=table,
            exhibit=exhibit,
            checks=self.checks,
            alerts_title=T("Before you sign"),
            document=self.document,
        )

    def subject_blocks(self) -> list[Block]:
        document = self.document
        blocks: list[Block] = []
        if policy := document.find("policy"):
            headings = [Heading("name", T("Rule")), Heading("when", T("Condition")), replace(DECISION, key="action")]
            order = T("In order: the first rule that hits a row decides it.")
            rules = replace(policy, title=T("The policy"), headings=headings, note=order, chart_specs=())
            blocks.append(fitted_to(rules, pages=1, document=document))
        if self.audited.incumbent:
            blocks.append(Paragraph(T("The incumbent: {reading}", reading=reading_words(self.audited.incumbent.model))))
        if tree := document.find("incumbent_tree"):
            fidelity = self.checks.worst("explanation")
            note = sentences(
                T("It imitates the incumbent, and is not its formula."), fidelity.message if fidelity else None
            )
            rules = replace(tree, headings=[RULE, Heading("rule", T("Condition")), BAND], note=note)
            blocks.append(fitted_to(rules, pages=1, document=document))
        return blocks

    def effect_blocks(self) -> list[Block]:
        document = self.document
        blocks = effects.beside_cutoffs(effects.curves_exhibit(self.subject, document), document)
        if len(self.subjects) > 1:
            blocks.append(fitted_to(self.bands, pages=1, document=document))
        return [*blocks, *in_pairs(effects.period_exhibits(self.subject, document))]

    def trust_blocks(self) -> list[Block]:
        document = self.document
        checks = self.checks
        exhibits = []
        if self.audited.policy:
            exhibits.append(trust.policy_exhibit(checks))
        if subject := self.subjects.get("incumbent"):
            exhibits += [
                trust.ranking_exhibit(subject, document, checks, topic="incumbent_ranking"),
                trust.calibration_exhibit(subject, document, checks),
                self._stability_exhibit(),
                trust.fairness_exhibit("incumbent_fairness", document, checks),
            ]
        if len(self.subjects) == 1:
            return in_pairs(exhibits)
        lead = T("Apart from the policy's rules, the figures are of the incumbent, on the loans it rates.")
        return [Paragraph(lead), *in_pairs(exhibits)]

    def _stability_exhibit(self) -> Exhibit:
        periods = self.document.find("incumbent_periods")
        if not periods or not periods.frame["auc"].count():
            sentence = T("It takes dates, and several periods with both good and bad loans.")
            return trust.checked(T("Stability"), sentence, None, checks=self.checks, topic="incumbent_stability")
        frame, measure = trust.in_plain_units(periods.frame, "auc")
        spec = ChartSpec(
            kind="line",
            title=measure.label,
            x="period",
            series=[measure.key],
            y_title=measure.label,
            marks=status_marks(frame["status"]),
        )
        chart = replace(periods, frame=frame, headings=[*periods.headings, measure]).chart(spec)
        values = frame[measure.key].drop_nulls().to_list()
        sentence = T(
            "By period, its ranking power lies between {low} and {high}.", low=gini(min(values)), high=gini(max(values))
        )
        return trust.checked(T("Stability"), sentence, chart, checks=self.checks, topic="incumbent_stability")
