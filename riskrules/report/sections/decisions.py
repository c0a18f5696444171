"""What the decisions do, and the whole trade-off behind them."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from riskrules.config.schema import ProfitSettings
from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.blanks import OUTAGE_ROWS, outage_finding, outages
from riskrules.evaluate.decision_checks import decisions_finding, target_findings
from riskrules.evaluate.decisions import decisions_by_period, outcomes_by_decision, trade_off
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.performance_checks import Causes
from riskrules.model.base import BaseModel
from riskrules.model.decisions import REASONS
from riskrules.report.headings import (
    AMOUNT_RATE,
    DECISION,
    DECISION_RATES,
    LIFT,
    PERIOD,
    REASON_WORDS,
    RULE,
    SAMPLE,
    YES_OR_BLANK,
    chosen_mark,
    key_of,
    of_model,
    rate_headings,
    required_words,
    sample_words,
    strong_where,
)
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records_by

# Their own sections give the reasons beside the rules.
_REASONS_ELSEWHERE = ("flags", "strategy")


def decisions_section(fit: FitResult, evaluations: Mapping[str, Evaluation], causes: Mapping[str, Causes]) -> Section:
    settings = fit.config.decisions
    profit = settings.profit if settings else None
    tables = []
    findings = []
    summary = {}
    for name, evaluation in evaluations.items():
        model = evaluation.model
        own = []
        if model.has_decisions:
            outcomes = _outcomes_table(evaluation, profit)
            own += [outcomes] if name in _REASONS_ELSEWHERE else [outcomes, _reasons_table(model)]
            summary[key_of(evaluation, "decisions")] = _summary(outcomes.frame)
        if model.has_decisions and fit.config.data.date:
            own.append(_periods_table(evaluation))
        if evaluation.has_pd:
            own += [
                _trade_off_table(evaluation, sample, profit) for sample in evaluation.held_out or evaluation.samples
            ]
        by_outage = outages(fit, evaluation)
        own.append(_outages_table(fit, by_outage))
        tables += of_model(evaluation, own)
        lasting = decisions_finding(evaluation, fit.limits, causes[name])
        findings += about(model, [lasting, outage_finding(model, by_outage)])
    findings += target_findings(list(evaluations.values()), settings, fit.limits)
    return Section(key="decisions", title=T("Decisions"), tables=tables, findings=findings, summary=summary)


def _summary(frame: pl.DataFrame) -> dict[str, object]:
    by_sample = frame.partition_by("sample", as_dict=True)
    return {
        sample: records_by(rows, "decision", ["n", "bad", "share", "rate"]) for (sample,), rows in by_sample.items()
    }


def _volume_headings(share: Words) -> list[Heading]:
    return [
        Heading("share", share, "percent"),
        *rate_headings(),
        Heading("exposure_share", T("Share of exposure"), "percent"),
        AMOUNT_RATE,
        Heading("profit", T("Profit if lent"), "amount"),
    ]


def _outcomes_table(evaluation: Evaluation, profit: ProfitSettings | None) -> Table:
    basis = T("The decisions were chosen on the published PDs and the training volumes alone.")
    return Table(
        key="decisions",
        title=T("Decisions"),
        frame=outcomes_by_decision(evaluation, profit),
        headings=[SAMPLE, DECISION, *_volume_headings(T("Share of loans")), LIFT],
        note=sentences(basis if evaluation.has_pd else None, required_words(evaluation.model)),
    )


def _reasons_table(model: BaseModel) -> Table:
    """By rule, where the rules decide. Else every wording, with the values that get it."""
    rules = model.rule_records()
    by_rule = [rule for rule in rules if "decision" in rule]
    if by_rule:
        adverse = [rule for rule in by_rule if rule["decision"] != "approve"]
        return Table(
            key="reasons",
            title=T("Decline reasons"),
            frame=frame_of_records(adverse, keys=["rule_id", "decision", *REASONS]),
            headings=[RULE, DECISION, *(Heading(key, label) for key, label in REASON_WORDS.items())],
            note=T(
                "The columns on the rule's path that raised its PD most. "
                "An applicant gets the wording that is true of them."
            ),
        )
    bins = [rule for rule in rules if rule.get("reason")]
    return Table(
        key="reasons",
        title=T("Decline reasons"),
        frame=frame_of_records(bins, keys=["rule", "shortfall", "reason"]),
        headings=[
            Heading("rule", T("Condition")),
            Heading("shortfall", T("Points missed"), "whole"),
            Heading("reason", T("Reason")),
        ],
        note=T("An applicant gets the four that miss the most points, against the column's best range or category."),
    )


def _periods_table(evaluation: Evaluation) -> Table:
    title = T("Decisions by period, all samples")
    group = T("Declined or referred")
    chart = ChartSpec(
        kind="line",
        title=title,
        x="period",
        series=["decline_rate", "referral_rate"],
        y_title=T("Share of loans"),
        main=0,
    )
    return Table(
        key="decision_periods",
        title=title,
        frame=decisions_by_period(evaluation),
        headings=[
            PERIOD,
            Heading("rows", T("Loans"), "count"),
            *DECISION_RATES,
            *rate_headings(group=group),
            replace(LIFT, group=group),
        ],
        chart_specs=[chart],
    )


def _outages_table(fit: FitResult, frame: pl.DataFrame) -> Table:
    return Table(
        key="outages",
        title=T("If an input were blank for everyone"),
        frame=frame,
        headings=[
            Heading("column", T("Input"), words=fit.titles),
            Heading("required", T("Required"), words=YES_OR_BLANK),
            Heading("missing_rate", T("Missing rate in training"), "percent"),
            Heading("approval_rate", T("Approval rate"), "percent"),
            Heading("outage_approval_rate", T("Approval rate without it"), "percent"),
            Heading("blanks_score_best", T("A blank scores best"), words=YES_OR_BLANK),
        ],
        note=T(
            "On at most {rows:,} training rows. Approval follows the cut-off in the Performance tables.",
            rows=OUTAGE_ROWS,
        ),
    )


def _trade_off_table(evaluation: Evaluation, sample: int, profit: ProfitSettings | None) -> Table:
    frame = trade_off(evaluation, sample, profit)
    title = T("Approvals against default rate: {sample}", sample=sample_words(sample))
    cutoff = [chosen_mark(frame["chosen"], T("Cut-off"))]
    charts = [ChartSpec(kind="xy", title=title, x="share", series=["rate"], y_title=T("Default rate"), marks=cutoff)]
    if "amount_rate" in frame.columns:
        by_amount = ChartSpec(
            kind="xy",
            title=T("The same by amount"),
            x="exposure_share",
            series=["amount_rate"],
            y_title=T("Default rate by amount"),
            marks=cutoff,
        )
        charts.append(by_amount)
    return Table(
        key="trade_off",
        title=title,
        frame=frame,
        headings=[
            Heading("up_to_pd", T("Approve up to PD"), "percent"),
            Heading("train_mean_pd", T("Mean PD in training"), "percent"),
            *_volume_headings(T("Approval rate")),
        ],
        note=sentences(
            T("Each row approves every complete application up to its PD. A bold row is the chosen cut-off."),
            T("What the strategy's rules stop stays stopped.") if evaluation.model.segments.stopping_rules else None,
        ),
        chart_specs=charts,
        tones=strong_where(frame["chosen"]),
    )
