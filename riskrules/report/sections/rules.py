"""The tree's rules and their rates."""

import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.text import T, sentences
from riskrules.evaluate import rates
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.segment_checks import segment_findings
from riskrules.evaluate.tree_details import sibling_rules
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.writer import rule_conditions
from riskrules.model.tree import TreeModel
from riskrules.report.headings import (
    AMOUNT_RATE,
    DECISION,
    HOW_TO_READ,
    LIFT,
    RULE,
    SAMPLE,
    SEGMENT,
    prediction_heading,
    rate_headings,
    sample_bars,
    sample_headings,
)
from riskrules.report.tables import Heading, Section, Table


def rule_headings(tree: TreeModel) -> list[Heading]:
    """The id, the condition, then the outputs."""
    score = Heading("score", T("Score"), "whole")
    return [RULE, Heading("rule", T("Condition")), prediction_heading(tree.target), score, DECISION]


def _rules_frame(tree: TreeModel) -> pl.DataFrame:
    return frame_of_records(tree.rule_records()).drop("train_n")


def bare_rules_table(tree: TreeModel) -> Table:
    """What the model itself knows, without loans."""
    return Table(key="rules", title=T("Rules"), frame=_rules_frame(tree), headings=rule_headings(tree))


def rules_section(tree: TreeModel, evaluation: Evaluation, limits: Thresholds) -> Section:
    """Its one table is also rules.csv."""
    frame = _rules_frame(tree)
    sql = rule_conditions(tree, DIALECTS["duckdb"], Naming.of(tree))
    frame.insert_column(frame.get_column_index("rule") + 1, pl.Series("sql", list(sql.values())))
    frame = frame.hstack(rates.outcomes_by_segment(evaluation).drop("rule_id"))

    target = tree.target
    notes = [HOW_TO_READ]
    charts = []
    findings = []
    if target.kind == "default":
        notes.append(
            T(
                "The PD is the training rate shrunk toward the rule's ancestors. Training rates flatter, since they "
                "chose the rules; judge by the held-out rates. Intervals are Jeffreys'."
            )
        )
        findings = segment_findings(evaluation, limits, siblings=sibling_rules(tree))
    if target.kind != "class":
        title = T("Default rate by rule") if target.kind == "default" else T("Mean by rule")
        charts.append(sample_bars(title, x="rule_id", target=target, samples=evaluation.samples))
    table = Table(
        key="rules",
        title=T("Rules"),
        frame=frame,
        headings=[*rule_headings(tree), *sample_headings(target, evaluation.samples)],
        note=sentences(*notes),
        chart_specs=charts,
    )
    return Section(key="rules", title=T("Rules"), tables=[table], findings=findings)


def rates_section(evaluation: Evaluation, limits: Thresholds) -> Section:
    table = Table(
        key="rates",
        title=T("Rates by sample and rule"),
        frame=rates.rates_by_sample_and_segment(evaluation, limits),
        headings=[
            SAMPLE,
            *SEGMENT,
            *rate_headings(),
            LIFT,
            Heading("share", T("Share of loans"), "percent"),
            Heading("bad_share", T("Share of defaults"), "percent"),
            Heading("cumulated_share", T("Loans, cumulated"), "percent"),
            Heading("cumulated_bad_share", T("Defaults, cumulated"), "percent"),
            Heading("exposure", T("Exposure"), "count"),
            AMOUNT_RATE,
            Heading("upper_bound", T("90% upper bound, if few defaults"), "percent"),
        ],
        note=T(
            "Lift is the rule's rate ÷ its sample's rate. The bound is Pluto and Tasche's: "
            "the rule pooled with all riskier ones. It is a bound, not an estimate."
        ),
    )
    return Section(key="rates", title=T("Rates"), tables=[table])
