"""The paper of a monitoring report: the latest period against the reference, the approval rate, and what moved."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from riskrules.core.text import T, Words, listed, plainly, sentences, visible
from riskrules.evaluate.findings import ALERTS
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.latest import LatestFigures
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.report.headings import STATUS, STATUS_WORDS
from riskrules.report.paper import trust
from riskrules.report.paper.blocks import Block, Chapter, Exhibit, Headline, Masthead, Paper, Tile, in_pairs
from riskrules.report.paper.checks import Checks
from riskrules.report.paper.effects import approvals_exhibit
from riskrules.report.paper.model_blocks import model_blocks, model_words
from riskrules.report.paper.page_one import TITLE_LETTERS, PageOne, page_one, size_sentence
from riskrules.report.paper.short_tables import fitted_to, outcomes_table, share_heading, with_first_rows
from riskrules.report.paper.sign_off import sign_off_chapter
from riskrules.report.paper.words import clipped, month_words, noun_of, percent
from riskrules.report.tables import Document, Fact, Heading, Table

_INPUTS_NAMED = 3
_NAME_LETTERS = 30


def monitor_paper(data: MonitoringData, figures: LatestFigures, document: Document, *, facts: Sequence[Fact]) -> Paper:
    writer = _Writer(data, figures, document)
    first = writer.page_one()
    return [
        first.chapter,
        Chapter(key="signed", title=T("What is in use"), blocks=model_blocks(data.model, document=document)),
        Chapter(key="effects", title=T("What it does"), blocks=writer.effect_blocks()),
        Chapter(key="trust", title=T("Why to trust it"), blocks=[*writer.trust_blocks(), *first.later_alerts]),
        sign_off_chapter(document, facts),
    ]


class _Writer:
    def __init__(self, data: MonitoringData, figures: LatestFigures, document: Document) -> None:
        self.data = data
        self.figures = figures
        self.document = document
        self.model = data.model
        self.checks = Checks.of(document, [data.model.type_name])
        self.moves = document.table("latest_moves")
        self.moved = self.moves.frame.filter(self.moves.frame["status"].is_in(ALERTS))["column"].to_list()
        self.has_judged_inputs = any(status != "not_assessed" for status in self.moves.frame["status"])
        periods = document.find("drift_periods")
        self.periods = periods if periods and len(periods.frame) > 1 else None
        months = data.headline_period.months
        self.place: Words = month_words(months.start) if months else T("this file")

    def page_one(self) -> PageOne:
        size = size_sentence(T("{n:,} applications", n=self.data.rows), self.data.evaluation.cube)
        masthead = Masthead(
            title=clipped(self.model.metadata.name, TITLE_LETTERS),
            subject=T("Monitored: {model}", model=model_words(self.model)),
            facts=sentences(size, T("The reference is the loans on which it was built.")),
        )
        shares = [share_heading("train_share", T("Reference")), share_heading("share", T("Now"))]
        moves = replace(
            self.moves,
            title=T("What moved in {place}", place=self.place),
            headings=[replace(STATUS, words={**STATUS.words, "pass": T("Steady")}), self.moves.headings[2], *shares],
            note=T("For each input, the values whose share of the applications moved most."),
        )
        return page_one(
            masthead=masthead,
            headline=self._headline(),
            tiles=self._tiles(),
            table=partial(with_first_rows, moves, document=self.document) if moves.rows else None,
            exhibit=self._approvals_exhibit() or self._mix_exhibit(),
            checks=self.checks,
            alerts_title=T("What needs attention"),
            document=self.document,
        )

    def _headline(self) -> Headline:
        figures = self.figures
        subject = noun_of(self.model)
        input_words = self._input_words()
        on_inputs: Words | None = input_words
        if not math.isnan(figures.approval_rate):
            before = T(", against {share} when it was built", share=percent(figures.train_approval_rate))
            claim: Words = T(
                "In {place}, the {subject} approved {share} of applications{before}.",
                place=self.place,
                subject=subject,
                share=percent(figures.approval_rate),
                before="" if math.isnan(figures.train_approval_rate) else before,
            )
        elif self.moved:
            claim = T(
                "In {place}, {moved} of the {subject}'s {count} inputs moved clearly.",
                place=self.place,
                moved=len(self.moved),
                subject=subject,
                count=len(self.moves.frame),
            )
        else:
            claim = input_words
            on_inputs = None
        warning = None
        if self.data.is_own_table:
            warning = T("These are the loans that the model was built from, so they say nothing of what came later.")
        elif figures.rows < self.data.limits.min_group:
            warning = T("There are too few applications to judge.")
        return Headline(
            claim=claim,
            evidence=sentences(on_inputs, self._outcome_words(), self._weight_words()),
            warning=warning,
            is_bad_news=bool(self.checks.count("act")),
        )

    def _input_words(self) -> Words:
        """The finding on the inputs judges more rows than this period's, so an all-clear needs it to pass too."""
        if self.moved:
            titles = (clipped(self.model.column[name].title, _NAME_LETTERS) for name in self.moved)
            return T("These inputs have moved: {columns}.", columns=plainly(listed(titles, _INPUTS_NAMED)))
        status, _ = self.checks.on_topic("psi_inputs")
        if status in ALERTS:
            return T("Inputs have moved, though not clearly in {place}: see the findings.", place=self.place)
        if status == "not_assessed" or not self.has_judged_inputs:
            return T("Whether the inputs have moved was not assessed.")
        return T("No fitted input has clearly moved in {place}.", place=self.place)

    def _outcome_words(self) -> Words:
        figures = self.figures
        if not figures.n:
            return T("No defaults were compared with predictions.")
        known = T(
            "Of all {n:,} loans in the file with an outcome, {actual} defaulted, where {predicted} was predicted.",
            n=figures.n,
            actual=percent(figures.rate),
            predicted=percent(figures.mean_pd),
        )
        return sentences(
            known,
            T("Loans that a rule stops are left out.") if self.model.segments.stopping_rules else None,
            None if self.data.is_mature else T("Young loans may not show all their defaults yet."),
        )

    def _weight_words(self) -> Words | None:
        if not self.document.is_weighted:
            return None
        return T("Rates are weighted by {column}; counts are rows.", column=visible(self.model.spec.weight or ""))

    def _tiles(self) -> list[Tile]:
        figures = self.figures
        first = Tile(label=T("Applications"), value=f"{figures.rows:,}", caption=self.place)
        if not math.isnan(figures.approval_rate):
            rates = [rate for rate in (figures.train_approval_rate, figures.approval_rate) if not math.isnan(rate)]
            caption = T("{n:,} applications in {place}", n=figures.rows, place=self.place)
            first = Tile(label=T("Approved"), value=" → ".join(map(percent, rates)), caption=caption)
        inputs = Tile(
            label=T("Inputs that moved"),
            value=T("{moved} of {count}", moved=len(self.moved), count=len(self.moves.frame)),
            caption=self.place,
        )
        if not self.has_judged_inputs:
            inputs = replace(inputs, value="–", caption=STATUS_WORDS["not_assessed"])
        outcomes = Tile(label=T("Default rate"), value="–", caption=T("No outcomes to judge"))
        if figures.n:
            outcomes = Tile(
                label=T("Predicted to actual"),
                value=f"{percent(figures.mean_pd)} → {percent(figures.rate)}",
                caption=T("{bad:,} defaults in {n:,} loans", bad=figures.bad, n=figures.n),
            )
        return [first, inputs, outcomes]

    def _approvals_exhibit(self) -> Exhibit | None:
        if not self.periods or not self.model.has_decisions:
            return None
        return approvals_exhibit(self.periods, self.periods.frame["status"].to_list())

    def _mix_exhibit(self) -> Exhibit:
        shares = self.document.table("drift")
        gaps = (shares.frame["share"] - shares.frame["train_share"]).abs().to_list()
        position = gaps.index(max(gaps))
        sentence = T(
            "Over all applications, {segment} moved most: from {before} to {after}.",
            segment=self.data.evaluation.segment_words(position),
            before=percent(shares.frame["train_share"][position]),
            after=percent(shares.frame["share"][position]),
        )
        return Exhibit(title=shares.title, sentence=sentence, chart=shares.charts[0])

    def effect_blocks(self) -> list[Block]:
        document = self.document
        source = self.periods or document.table("drift")
        headings = [
            *(heading for heading in source.headings if heading.key in ("period", "rows", self.model.segments.key)),
            share_heading("train_share", T("Reference")),
            share_heading("share", T("Now")),
            share_heading("approval_rate", T("Approval rate")),
            share_heading("mean_pd", T("Predicted rate")),
        ]
        table = outcomes_table(source, headings, document=document)
        blocks: list[Block] = [fitted_to(table, pages=1, document=document)]
        if self.periods and "rate" in self.periods.frame:
            chart = _renamed(self.periods).charts[-1]
            sentence = T("The default rate of each period's loans, with its 95% interval, beside the predicted rate.")
            if not self.data.evaluation.has_pd:
                sentence = T("The default rate of each period's loans, with its 95% interval.")
            blocks += in_pairs([Exhibit(title=chart.title, sentence=sentence, chart=chart)])
        return blocks

    def trust_blocks(self) -> list[Block]:
        checks = self.checks
        mix = self._mix_exhibit()
        backtest = self.document.find("backtest")
        exhibits = [
            trust.checked(T("Stability"), mix.sentence, mix.chart, checks=checks, topic="later_stability"),
            trust.checked(
                T("Calibration"),
                self._outcome_words(),
                _renamed(backtest).charts[0] if backtest else None,
                checks=checks,
                topic="later_calibration",
            ),
            self._ranking_exhibit(),
            trust.fairness_exhibit("fairness", self.document, checks),
        ]
        return in_pairs(exhibits)

    def _ranking_exhibit(self) -> Exhibit:
        """The finding knows whether the two figures are of like loans."""
        finding = self.checks.worst("auc_drop")
        assert finding
        ranking = self.document.find("ranking")
        chart = None
        if ranking and None not in (aucs := ranking.frame.select("first_test_auc", "auc").row(0)):
            names = [T("At the first test"), T("Now, all loans")]
            frame, measure = trust.in_plain_units(keyed_frame({"name": names, "auc": aucs}), "auc")
            chart = trust.named_bars(frame, names=Heading("name", ""), values=measure)
        status, _ = self.checks.on_topic("auc_drop")
        return Exhibit(title=T("Ranking"), sentence=finding.message, chart=chart, status=status)


def _renamed(table: Table) -> Table:
    """With a plain name for the PD."""
    headings = [
        replace(heading, label=T("Predicted rate")) if heading.key in ("pd", "mean_pd") else heading
        for heading in table.headings
    ]
    return replace(table, headings=headings)
