"""What it does: approvals against defaults, the swap set, and the results by period."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.findings import Status
from riskrules.report.headings import DECISION, MAX_BARS, RULE, decision_marks, status_marks
from riskrules.report.paper.blocks import Beside, Block, Exhibit
from riskrules.report.paper.headline import Subject
from riskrules.report.paper.short_tables import outcomes_table, share_heading
from riskrules.report.paper.words import NOUNS, SAMPLE_PLACES, outcome, percent
from riskrules.report.tables import ChartSpec, Document, Heading, Table

_ROUND_APPROVAL_RATES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_MOST_NAMED_BARS = 10
_SWAP_WORDS = {
    "both_approve": T("Approved by both"),
    "swap_in": T("Newly approved"),
    "swap_out": T("Newly stopped"),
    "both_decline": T("Approved by neither"),
}


def curves_exhibit(subject: Subject, document: Document) -> Exhibit:
    curves = document.table("approval_curves")
    sentence: Words = T(
        "The default rate at each approval rate, if the safest loans are approved first. Lower is better."
    )
    chosen = curves.frame.filter("chosen")
    if len(chosen):
        sentence = sentences(T("The lower a line, the fewer defaults at that approval rate."), _rival_words(chosen))
    has_chart = subject.figures.verdict != "one_outcome"
    return Exhibit(
        title=T("Approvals against defaults"), sentence=sentence, chart=curves.charts[0] if has_chart else None
    )


def _rival_words(chosen: pl.DataFrame) -> Words | None:
    """The first rate is the subject's."""
    row = chosen.row(0, named=True)
    rates = {name: row[f"{name}_rate"] for key in row if (name := key.removesuffix("_rate")) in NOUNS}
    _, *rivals = rates
    if not rivals:
        return None
    best = min(rivals, key=lambda name: rates[name])
    return T(
        "At this cut-off, the best of the others is the {model}, with {rate}.",
        model=NOUNS[best],
        rate=percent(rates[best]),
    )


def fifths_exhibit(subject: Subject, document: Document) -> Exhibit:
    fifths = document.table("risk_fifths")
    key = "mean" if subject.target_kind == "amount" else "rate"
    spec = replace(fifths.chart_specs[0], series=[key], intervals=[("low", "high")])
    sentence = T("The more the bars differ, the better the loans are told apart. The thin lines are 95% intervals.")
    return Exhibit(title=fifths.title, sentence=sentence, chart=fifths.chart(spec))


def cutoffs_table(document: Document) -> Table:
    """The chosen cut-off among a few round ones."""
    curves = document.table("approval_curves")
    frame = curves.frame.filter(pl.col("approval_rate").is_in(_ROUND_APPROVAL_RATES) | pl.col("chosen"))
    table = Table(
        key="cutoffs",
        title=T("Other cut-offs"),
        frame=frame,
        headings=[
            share_heading("approval_rate", T("Approval rate")),
            share_heading(curves.chart_specs[0].series[0], T("Default rate")),
            share_heading("avoided_share", T("Defaults stopped")),
        ],
        note=sentences(
            T("The bold row is the cut-off.") if frame["chosen"].any() else None,
            T("Loans that tie at a margin are approved in part, as by lot."),
        ),
        tones=["strong" if is_chosen else None for is_chosen in frame["chosen"]],
    )
    return table.weighted() if document.is_weighted else table


def decisions_table(frame: pl.DataFrame, subject: Subject, document: Document) -> Table:
    """`frame` has a row per sample and decision."""
    headings = [
        DECISION,
        share_heading("share", T("Share of loans")),
        share_heading("exposure_share", T("Share of exposure")),
        Heading("profit", T("Profit if lent"), "count"),
    ]
    sample = subject.figures.sample
    title = T("Decisions on {place}", place=SAMPLE_PLACES[sample])
    return outcomes_table(title, frame.filter(sample=sample), headings, document=document)


def by_rule_exhibit(rules: Table, subject: Subject) -> Exhibit:
    """`rules` is the paper's table of a tree's rules."""
    key, measure = ("mean", T("Mean")) if subject.target_kind == "amount" else ("rate", T("Default rate"))
    form = rules.column[key].format
    spec = ChartSpec(
        kind="bars",
        title=T("{measure} by rule", measure=measure),
        x=RULE.key,
        series=[key],
        y_title=measure,
        intervals=[("low", "high")],
        marks=decision_marks(rules.frame["decision"]) if "decision" in rules.frame else (),
        limit=MAX_BARS,
    )
    with_ends = replace(rules, headings=[*rules.headings, Heading("low", "", form), Heading("high", "", form)])
    values = rules.frame[key].drop_nulls().to_list()
    sentence = sentences(
        T(
            "In {place}, the rules range from {low} to {high}.",
            place=SAMPLE_PLACES[subject.figures.sample],
            low=outcome(min(values), subject.target_kind),
            high=outcome(max(values), subject.target_kind),
        ),
        T("The first {count} rules are drawn.", count=MAX_BARS) if len(rules.frame) > MAX_BARS else None,
        T("The thin lines are 95% intervals."),
    )
    return Exhibit(title=spec.title, sentence=sentence, chart=with_ends.chart(spec))


def stopped_exhibit(subject: Subject, document: Document) -> Exhibit:
    """For the rules of a policy or a strategy."""
    title = T("Default rate by rule")
    stopped = document.find("stopped")
    if not stopped or not stopped.frame["n"].sum():
        return Exhibit(title=title, sentence=T("No rule stops any of these loans."))
    frame = stopped.frame
    largest = stopped.where((frame["n"].rank("ordinal", descending=True) <= _MOST_NAMED_BARS) & (frame["n"] > 0))
    spec = ChartSpec(
        kind="rows",
        title=title,
        x="name",
        series=["rate"],
        y_title=T("Default rate"),
        marks=decision_marks(largest.frame["decision"]),
    )
    sentence = sentences(
        T(
            "The loans that are stopped default at {stopped}, against {approved} of the approved.",
            stopped=percent(subject.figures.stopped_rate),
            approved=percent(subject.figures.approved_rate),
        ),
        T("The {count} largest rules are drawn.", count=_MOST_NAMED_BARS)
        if (frame["n"] > 0).sum() > _MOST_NAMED_BARS
        else None,
    )
    return Exhibit(title=title, sentence=sentence, chart=largest.chart(spec))


def swap_blocks(key: str, subject: Subject, *, today: str, sample: str, document: Document) -> list[Block]:
    """From the result table with this key, if there is one: by the decisions, or else at an equal approval rate."""
    frames = {table.frame["comparison"][0]: table.frame for table in document.tables if table.key == key}
    if not frames:
        return []
    frame = frames.get("decisions", frames.get("equal_approval"))
    assert frame is not None
    share = dict(frame.select("cell", "share").rows())
    sentence = T(
        "Against the {today}, the {subject} newly approves {gained} of applicants and newly stops {lost}.",
        today=NOUNS[today],
        subject=subject.noun,
        gained=percent(share["swap_in"]),
        lost=percent(share["swap_out"]),
    )
    note = sentences(
        sentence,
        None if "decisions" in frames else T("It is set to approve as many as are approved today."),
        T("Measured on {place}.", place=SAMPLE_PLACES[sample]),
        T("The shares include applicants without an outcome.") if frame["without_outcome"].sum() else None,
    )
    headings = [Heading("cell", "", words=_SWAP_WORDS), share_heading("share", T("Share of applicants"))]
    title = T("Who changes sides against the {today}", today=NOUNS[today])
    return [outcomes_table(title, frame, headings, document=document, note=note)]


def period_exhibits(
    subject: Subject, document: Document, *, statuses: Mapping[str, Status | None] = {}, caution: Words | None = None
) -> list[Exhibit]:
    """`statuses` say by period whether the mix of the loans has moved."""
    periods = document.find("results_by_period")
    if not periods or len(periods.frame) < 2:
        return []
    frame = periods.frame
    outcomes = periods.chart_specs[0]
    if not subject.figures.has_decisions:
        values = frame[outcomes.series[0]].to_list()
        sentence = T(
            "It lies between {low} and {high}.",
            low=outcome(min(values), subject.target_kind),
            high=outcome(max(values), subject.target_kind),
        )
        return [Exhibit(title=outcomes.title, sentence=sentence, chart=periods.chart(outcomes))]

    sentence = T(
        "Approved loans default less than all loans in {better} of {count} periods.",
        better=(frame["approved_rate"] < frame["rate"] - 1e-12).sum(),
        count=len(frame),
    )
    marks = status_marks([statuses.get(period) for period in frame["period"]])
    approvals = replace(periods.chart_specs[1], marks=marks)
    rates = frame["approval_rate"].to_list()
    spread = sentences(
        T("It lies between {low} and {high}.", low=percent(min(rates)), high=percent(max(rates))),
        T("Marked periods differ clearly from the training loans.") if any(mark.rows for mark in marks) else None,
    )
    return [
        Exhibit(title=outcomes.title, sentence=sentences(sentence, caution), chart=periods.chart(outcomes)),
        Exhibit(title=approvals.title, sentence=spread, chart=periods.chart(approvals)),
    ]


def beside_cutoffs(exhibit: Exhibit, document: Document) -> list[Block]:
    table = cutoffs_table(document)
    return [Beside(exhibit, table)] if exhibit.chart else [exhibit, table]
