"""What the decisions do, and the whole trade-off behind them."""

import polars as pl

from riskrules.config.schema import DecisionsSettings, ProfitSettings
from riskrules.core.text import T, Words
from riskrules.evaluate.decisions import outcomes_by_decision, trade_off
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import frame_of_records
from riskrules.model.decisions import REASONS
from riskrules.report.headings import (
    AMOUNT_RATE,
    DECISION,
    REASON_WORDS,
    RULE,
    SAMPLE,
    rate_headings,
    sample_words,
    strong_where,
)
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records_by


def decisions_section(tree: Evaluation, card: Evaluation | None, settings: DecisionsSettings | None) -> Section:
    profit = settings.profit if settings else None
    tables = []
    summary = {}
    if tree.model.has_decisions:
        table = _outcomes_table("decisions", T("Decisions of the rules"), evaluation=tree, profit=profit)
        tables += [table, _reasons_table(tree)]
        summary[table.key] = _summary(table.frame)
    if card and card.model.has_decisions:
        table = _outcomes_table("scorecard_decisions", T("Decisions of the scorecard"), evaluation=card, profit=profit)
        tables.append(table)
        summary[table.key] = _summary(table.frame)
    tables += [_trade_off_table(tree, sample, profit) for sample in tree.held_out or tree.samples]
    return Section(key="decisions", title=T("Decisions"), tables=tables, summary=summary)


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


def _outcomes_table(key: str, title: Words, *, evaluation: Evaluation, profit: ProfitSettings | None) -> Table:
    return Table(
        key=key,
        title=title,
        frame=outcomes_by_decision(evaluation, profit),
        headings=[SAMPLE, DECISION, *_volume_headings(T("Share of loans"))],
        note=T("The decisions were chosen on the published PDs and the training volumes alone."),
    )


def _reasons_table(tree: Evaluation) -> Table:
    adverse = [rule for rule in tree.model.rule_records() if rule["decision"] != "approve"]
    return Table(
        key="reasons",
        title=T("Decline reasons"),
        frame=frame_of_records(adverse, keys=["rule_id", "decision", *REASONS]),
        headings=[RULE, DECISION, *(Heading(key, label) for key, label in REASON_WORDS.items())],
        note=T("The columns on the rule's path that raised its PD most."),
    )


def _trade_off_table(evaluation: Evaluation, sample: int, profit: ProfitSettings | None) -> Table:
    frame = trade_off(evaluation, sample, profit)
    title = T("Approvals against default rate: {sample}", sample=sample_words(sample))
    chosen = frame["chosen"].index_of(True)
    charts = [ChartSpec(kind="xy", title=title, x="share", series=["rate"], y_title=T("Default rate"), marked=chosen)]
    if "amount_rate" in frame.columns:
        by_amount = ChartSpec(
            kind="xy",
            title=T("The same by amount"),
            x="exposure_share",
            series=["amount_rate"],
            y_title=T("Default rate by amount"),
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
        note=T("Each row approves every rule up to its PD. A bold row is the chosen cut-off."),
        chart_specs=charts,
        tones=strong_where(frame["chosen"]),
    )
