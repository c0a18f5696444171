"""The tree's rules and their rates."""

from collections.abc import Sequence

import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.text import T, sentences
from riskrules.evaluate import rates
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import about
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.segment_checks import segment_findings
from riskrules.evaluate.tree_details import sibling_rules
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.inline import incomplete_condition, rule_conditions
from riskrules.model.tree import TreeModel
from riskrules.report.headings import (
    AMOUNT_RATE,
    DECISION,
    GRADE,
    HOW_TO_READ,
    LIFT,
    MODEL,
    RULE,
    SAMPLE,
    SEGMENT,
    YES_OR_BLANK,
    decision_marks,
    of_model,
    prediction_heading,
    rate_headings,
    required_words,
    sample_bars,
    sample_headings,
    shift_words,
)
from riskrules.report.tables import Heading, Section, Table


def rule_headings(tree: TreeModel) -> list[Heading]:
    """The id, the condition, then the outputs."""
    score = Heading("score", T("Score"), "whole")
    return [RULE, Heading("rule", T("Condition")), prediction_heading(tree.target), score, GRADE, DECISION]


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
    if incomplete := incomplete_condition(tree, DIALECTS["duckdb"], Naming.of(tree)):
        frame = frame.with_columns(refer_if=pl.lit(incomplete))
    frame = frame.hstack(rates.outcomes_by_segment(evaluation).drop("rule_id"))

    target = tree.target
    notes = [HOW_TO_READ, required_words(tree)]
    charts = []
    findings = []
    if target.kind == "default":
        notes.append(
            T(
                "The PD is the training rate shrunk toward the rule's ancestors. Training rates flatter, since they "
                "chose the rules; judge by the held-out rates. Intervals are Jeffreys'."
            )
        )
        notes.append(shift_words(tree))
        findings = about(tree, segment_findings(evaluation, limits, siblings=sibling_rules(tree)))
    if target.kind != "class":
        title = T("Default rate by rule") if target.kind == "default" else T("Mean by rule")
        charts.append(
            sample_bars(
                title,
                x="rule_id",
                target=target,
                samples=evaluation.samples,
                marks=decision_marks(evaluation.segment_decisions),
            )
        )
    table = Table(
        key="rules",
        title=T("Rules"),
        frame=frame,
        headings=[*rule_headings(tree), *sample_headings(target, evaluation.samples)],
        note=sentences(*notes),
        chart_specs=charts,
    )
    return Section(key="rules", title=T("Rules"), tables=[table], findings=findings)


def rates_section(evaluations: Sequence[Evaluation], limits: Thresholds) -> Section:
    tables = [table for own in evaluations for table in of_model(own, [_rates_table(own, limits)])]
    concentration = Table(
        key="concentration",
        title=T("Concentration"),
        frame=rates.concentrations(evaluations, limits),
        headings=[
            MODEL,
            Heading("index", T("Herfindahl index"), "decimal"),
            Heading("above_limit", T("Above {limit:g}", limit=limits.concentration), words=YES_OR_BLANK),
            Heading("largest", T("Largest")),
            Heading("share", T("Share of loans"), "percent"),
        ],
        note=T(
            "On training rows. The index is 0 where all rules or bands are equally large, and 1 where one holds all."
        ),
    )
    return Section(key="rates", title=T("Rates"), tables=[*tables, concentration])


def _rates_table(evaluation: Evaluation, limits: Thresholds) -> Table:
    return Table(
        key="rates",
        title=T("Rates by sample"),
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
            "Lift is the row's rate ÷ its sample's rate. The bound is Pluto and Tasche's: "
            "the row pooled with all riskier ones. It is a bound, not an estimate."
        ),
    )
