"""How much of each model other loans would have given too."""

from collections.abc import Mapping

import polars as pl

from riskrules.core.text import T
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.measures import METRIC_WORDS
from riskrules.evaluate.stability import Stability
from riskrules.model.wording import column_name, cut_name
from riskrules.report.headings import MAX_BARS, RULE, YES_OR_BLANK, key_of, of_model
from riskrules.report.tables import ChartSpec, Heading, Section, Table

_MAX_COLUMNS = 30


def stability_section(
    fit: FitResult, evaluations: Mapping[str, Evaluation], stabilities: Mapping[str, Stability | None]
) -> Section:
    """Both are by model."""
    tables = []
    findings = []
    summary = {}
    for name, stability in stabilities.items():
        if stability:
            evaluation = evaluations[name]
            tables += of_model(evaluation, _tables(fit, stability))
            findings += about(evaluation.model, [stability.finding])
            summary[key_of(evaluation, "stability")] = _summary(stability)
    return Section(key="stability", title=T("Stability"), tables=tables, findings=findings, summary=summary)


def _tables(fit: FitResult, stability: Stability) -> list[Table]:
    tables = [
        None if stability.rules is None else _rules_table(stability.rules),
        _columns_table(fit, stability),
        None if stability.cuts is None else _cuts_table(fit, stability.cuts),
        None if stability.spread is None else _spread_table(stability.spread),
    ]
    return [table for table in tables if table]


def _summary(stability: Stability) -> dict[str, object]:
    summary: dict[str, object] = {
        "refits": stability.refits,
        "columns": dict(stability.columns.select("column", "share_of_refits").rows()),
    }
    if stability.rules is not None:
        summary["rule_overlap"] = stability.rules["mean_overlap"].to_list()
    if stability.spread is not None:
        summary[stability.spread["metric"].item()] = list(stability.spread.select("p05", "median", "p95").row(0))
    return summary


def _rules_table(frame: pl.DataFrame) -> Table:
    chart = ChartSpec(
        kind="bars",
        title=T("How well each rule is found again"),
        x="rule_id",
        series=["mean_overlap"],
        y_title=T("Mean overlap"),
        limit=MAX_BARS,
    )
    return Table(
        key="stable_rules",
        title=T("Rules found again"),
        frame=frame,
        headings=[
            RULE,
            Heading("mean_overlap", T("Mean overlap"), "percent"),
            Heading("found_again", T("Refits with an overlap of 80% or more"), "percent"),
        ],
        note=T(
            "The refitted trees have the same size. "
            "Overlap is the loans that a rule shares with its closest refitted rule ÷ the loans in either."
        ),
        chart_specs=[chart],
    )


def _columns_table(fit: FitResult, stability: Stability) -> Table:
    return Table(
        key="stable_columns",
        title=T("Columns that recur"),
        frame=stability.columns.head(_MAX_COLUMNS),
        headings=[
            Heading("column", T("Column"), words=fit.titles),
            Heading("in_tree", T("In the tree"), words=YES_OR_BLANK),
            Heading("in_scorecard", T("In the scorecard"), words=YES_OR_BLANK),
            Heading("in_flags", T("In the flags"), words=YES_OR_BLANK),
            Heading("share_of_refits", T("Share of refits"), "percent"),
        ],
        note=T(
            "{count} refits, without overrides, on bootstrap draws from {rows:,} of {training:,} training rows.",
            count=stability.refits,
            rows=stability.fitted_rows,
            training=fit.training.rows,
        ),
    )


def _cuts_table(fit: FitResult, frame: pl.DataFrame) -> Table:
    columns = [fit.tree.column[name] for name in frame["column"]]
    cuts = [f"{column_name(own)} <= {cut_name(own, at)}" for own, at in zip(columns, frame["at"], strict=True)]
    return Table(
        key="stable_cuts",
        title=T("Cuts that recur"),
        frame=frame.with_columns(cut=pl.Series(cuts, dtype=pl.String)),
        headings=[
            Heading("cut", T("Cut")),
            Heading("exactly", T("Exactly"), "percent"),
            Heading("nearly", T("Within 5% of the rows"), "percent"),
        ],
    )


def _spread_table(frame: pl.DataFrame) -> Table:
    return Table(
        key="refit_spread",
        title=T("Spread on held-out rows"),
        frame=frame,
        headings=[
            Heading("metric", T("Measure"), words=METRIC_WORDS),
            Heading("value", T("As fitted"), "amount"),
            Heading("p05", T("5% of refits are below"), "amount"),
            Heading("median", T("Median refit"), "amount"),
            Heading("p95", T("95% of refits are below"), "amount"),
        ],
    )
