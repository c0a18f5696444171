"""What it does: approvals against defaults, the swap set, and the results by period."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.findings import Status
from riskrules.report.headings import (
    DECISION,
    MAX_BARS,
    RULE,
    chosen_mark,
    decision_marks,
    outcome_measure,
    status_marks,
)
from riskrules.report.paper.blocks import Beside, Block, Exhibit
from riskrules.report.paper.headline import Subject
from riskrules.report.paper.short_tables import outcomes_table, share_heading
from riskrules.report.paper.words import NOUNS, SAMPLE_PLACES, outcome, percent
from riskrules.report.tables import Chart, ChartSpec, Document, Heading, Table

_ROUND_APPROVAL_RATES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_MOST_NAMED_BARS = 10
_SWAP_WORDS = {
    "both_approve": T("Approved by both"),
    "swap_in": T("Newly approved"),
    "swap_out": T("Newly stopped"),
    "both_decline": T("Approved by neither"),
}


def _curve_models(curves: Table) -> list[str]:
    """The subject is the first."""
    return [name for key in curves.frame.columns if (name := key.removesuffix("_rate")) in NOUNS]


def curves_exhibit(subject: Subject, document: Document) -> Exhibit:
    curves = document.table("approval_curves")
    models = _curve_models(curves)
    spec = ChartSpec(
        kind="xy",
        title=T("Approvals against defaults"),
        x="approval_rate",
        series=[f"{name}_rate" for name in models],
        y_title=T("Default rate"),
        main=0,
        marks=[chosen_mark(curves.frame["chosen"], T("Cut-off"))],
        is_zoomed=True,
    )
    rival = None
    chosen = curves.frame.filter("chosen")
    if len(chosen) and len(models) > 1:
        rates = {name: chosen[f"{name}_rate"].item() for name in models[1:]}
        best = min(rates, key=lambda name: rates[name])
        rival = T(
            "At this cut-off, the best of the others is the {model}, with {rate}.",
            model=NOUNS[best],
            rate=percent(rates[best]),
        )
    sentence = sentences(T("The lower a line, the fewer defaults at that approval rate."), rival)
    has_chart = subject.figures.verdict != "one_outcome"
    return Exhibit(title=spec.title, sentence=sentence, chart=curves.chart(spec) if has_chart else None)


def fifths_chart(fifths: Table, target_kind: str, *, with_predicted: bool) -> Chart:
    key, measure = outcome_measure(target_kind)
    spec = ChartSpec(
        kind="bars",
        title=fifths.title,
        x="fifth",
        series=[key, "predicted"] if with_predicted else [key],
        y_title=measure,
        main=0,
        intervals=[("low", "high")],
    )
    return fifths.chart(spec)


def fifths_exhibit(subject: Subject, document: Document) -> Exhibit:
    fifths = document.table("risk_fifths")
    if subject.is_one_rule:
        return Exhibit(title=fifths.title, sentence="")
    sentence = T("The more the bars differ, the better the loans are told apart. The thin lines are 95% intervals.")
    chart = fifths_chart(fifths, subject.target_kind, with_predicted=False)
    return Exhibit(title=fifths.title, sentence=sentence, chart=chart)


def cutoffs_table(document: Document) -> Table:
    """The chosen cut-off among a few round ones."""
    curves = document.table("approval_curves")
    frame = curves.frame.filter(pl.col("approval_rate").is_in(_ROUND_APPROVAL_RATES) | pl.col("chosen"))
    table = Table(
        key="cutoffs",
        title=T("Other cut-offs") if frame["chosen"].any() else T("Possible cut-offs"),
        frame=frame,
        headings=[
            share_heading("approval_rate", T("Approval rate")),
            share_heading(f"{_curve_models(curves)[0]}_rate", T("Default rate")),
            share_heading("avoided_share", T("Defaults stopped")),
        ],
        note=sentences(
            T("The bold row is the cut-off.") if frame["chosen"].any() else None,
            T("Loans that tie at a margin are approved in part, as by lot."),
        ),
        tones=["strong" if is_chosen else None for is_chosen in frame["chosen"]],
    )
    return table.weighted() if document.is_weighted else table


def decisions_table(decisions: Table, subject: Subject, document: Document) -> Table:
    """`decisions` has a row per sample and decision."""
    headings = [
        DECISION,
        share_heading("share", T("Share of loans")),
        share_heading("exposure_share", T("Share of exposure")),
        Heading("profit", T("Profit if lent"), "count"),
    ]
    sample = subject.figures.sample
    title = T("Decisions on {place}", place=SAMPLE_PLACES[sample])
    return outcomes_table(
        replace(decisions, title=title, frame=decisions.frame.filter(sample=sample)), headings, document=document
    )


def by_rule_exhibit(rules: Table, subject: Subject) -> Exhibit:
    """`rules` is the paper's table of a tree's rules."""
    key, measure = outcome_measure(subject.target_kind)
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


def swap_blocks(
    key: str, subject: Subject, *, today: str, has_cutoff: bool, sample: str, document: Document
) -> list[Block]:
    """From the result table with this key, if there is one: by the decisions, or else at an equal approval rate.

    `has_cutoff` says whether today's decisions are known.
    """
    swaps = {table.frame["comparison"][0]: table for table in document.tables if table.key == key}
    swap = swaps.get("decisions") or swaps.get("equal_approval")
    if not swap:
        return []
    frame = swap.frame
    share = dict(frame.select("cell", "share").rows())
    changes = T(
        "The {subject} newly approves {gained} of applicants, and newly stops {lost}.",
        subject=subject.noun,
        gained=percent(share["swap_in"]),
        lost=percent(share["swap_out"]),
    )
    matching = T("It is set to approve as many as are approved today.")
    if not has_cutoff:
        matching = T("Today's cut-off is not given, so the incumbent is assumed to approve as many.")
    sentence = sentences(
        changes,
        None if "decisions" in swaps else matching,
        T("Measured on {place}.", place=SAMPLE_PLACES[sample]),
        T("The shares include applicants without an outcome.") if frame["without_outcome"].sum() else None,
    )
    headings = [Heading("cell", "", words=_SWAP_WORDS), share_heading("share", T("Share of applicants"))]
    title = T("Against the {today} in use today", today=NOUNS[today])
    return [replace(outcomes_table(swap, headings, document=document), title=title, sentence=sentence)]


def period_exhibits(
    subject: Subject, document: Document, *, statuses: Mapping[str, Status | None] = {}, caution: Words | None = None
) -> list[Exhibit]:
    """`statuses` say by period whether the mix of the loans has moved."""
    periods = document.find("results_by_period")
    if not periods or len(periods.frame) < 2:
        return []
    frame = periods.frame
    key, measure = outcome_measure(subject.target_kind)
    if not subject.figures.has_decisions:
        chart = periods.chart(_by_period(measure, series=[key]))
        return [Exhibit(title=chart.title, sentence=_range_words(chart, subject.target_kind), chart=chart)]

    sentence = T(
        "Approved loans default less than all loans in {better} of {count} periods.",
        better=(frame["approved_rate"] < frame["rate"] - 1e-12).sum(),
        count=len(frame),
    )
    outcomes = periods.chart(_by_period(measure, series=[key, "approved_rate"]))
    approvals = approvals_exhibit(periods, [statuses.get(period) for period in frame["period"]])
    return [
        Exhibit(title=outcomes.title, sentence=sentences(sentence, caution), chart=outcomes),
        replace(approvals, sentence=sentences(approvals.sentence, T("Only loans with an outcome count."))),
    ]


def _by_period(measure: Words, *, series: Sequence[str]) -> ChartSpec:
    return ChartSpec(
        kind="line", title=T("{measure} by period", measure=measure), x="period", series=series, y_title=measure
    )


def _range_words(chart: Chart, target_kind: str) -> Words:
    values = [value for value in chart.series[0].values if value is not None]
    return T(
        "It lies between {low} and {high}, and is {last} in the last period.",
        low=outcome(min(values), target_kind),
        high=outcome(max(values), target_kind),
        last=outcome(values[-1], target_kind),
    )


def approvals_exhibit(periods: Table, statuses: Sequence[str | None]) -> Exhibit:
    chart = periods.chart(
        replace(_by_period(T("Approval rate"), series=["approval_rate"]), marks=status_marks(statuses))
    )
    sentence = sentences(
        _range_words(chart, "default"),
        T("In the marked periods, the mix of loans differs clearly from training.") if chart.drawn_marks else None,
    )
    return Exhibit(title=chart.title, sentence=sentence, chart=chart)


def beside_cutoffs(exhibit: Exhibit, document: Document) -> list[Block]:
    table = cutoffs_table(document)
    return [Beside(exhibit, table)] if exhibit.chart else [exhibit, table]


def classes_exhibit(document: Document) -> Exhibit:
    classes = document.table("class_results")
    found = classes.frame.drop_nulls("recall").sort("recall", descending=True, maintain_order=True)
    spec = ChartSpec(
        kind="rows", title=classes.title, x="class", series=["recall"], y_title=T("Found"), limit=_MOST_NAMED_BARS
    )
    recalls = found["recall"].to_list()
    sentence = T(
        "The rules find between {low} and {high} of the loans of a class.",
        low=percent(min(recalls)),
        high=percent(max(recalls)),
    )
    return Exhibit(title=classes.title, sentence=sentence, chart=replace(classes, frame=found).chart(spec))
