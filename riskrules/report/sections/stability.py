"""How much of the tree other loans would have given too."""

from dataclasses import replace

import polars as pl

from riskrules.core.text import T, plain_number
from riskrules.evaluate.findings import METRIC_WORDS
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.stability import Stability
from riskrules.evaluate.tree_details import runners_up
from riskrules.report.headings import MAX_BARS, NODE, RULE, YES_OR_BLANK, strong_where
from riskrules.report.tables import ChartSpec, Heading, Section, Table

_MAX_COLUMNS = 30


def stability_section(fit: FitResult, stability: Stability | None) -> Section:
    """The runner-up splits need no refits, so they are there without them too."""
    if stability is None:
        return Section(key="stability", title=T("Stability"), tables=[_runners_up_table(fit)])

    tables = [_rules_table(fit, stability), _columns_table(fit, stability), _cuts_table(fit, stability)]
    summary: dict[str, object] = {
        "refits": stability.refits,
        "rule_overlap": stability.rules["mean_overlap"].to_list(),
        "columns": dict(stability.columns.select("column", "share_of_refits").rows()),
    }
    if stability.spread is not None:
        tables.append(_spread_table(stability.spread))
        summary[fit.config.metric] = list(stability.spread.select("p05", "median", "p95").row(0))
    return Section(
        key="stability",
        title=T("Stability"),
        tables=[*tables, _runners_up_table(fit)],
        findings=[stability.finding],
        summary={"stability": summary},
    )


def _rules_table(fit: FitResult, stability: Stability) -> Table:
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
        frame=stability.rules,
        headings=[
            RULE,
            Heading("mean_overlap", T("Mean overlap"), "percent"),
            Heading("found_again", T("Refits with an overlap of 80% or more"), "percent"),
        ],
        note=T(
            "{count} trees of the same size were refitted, without overrides, "
            "on bootstrap draws from {rows:,} of {training:,} training rows. "
            "Overlap is the loans that a rule shares with its closest refitted rule ÷ the loans in either.",
            count=stability.refits,
            rows=stability.fitted_rows,
            training=fit.training.rows,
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
            Heading("share_of_refits", T("Share of refits"), "percent"),
        ],
    )


def _cuts_table(fit: FitResult, stability: Stability) -> Table:
    cuts = [f"{fit.titles[name]} <= {plain_number(at)}" for name, at in stability.cuts.select("column", "at").rows()]
    return Table(
        key="stable_cuts",
        title=T("Cuts that recur"),
        frame=stability.cuts.with_columns(cut=pl.Series(cuts, dtype=pl.String)),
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
            Heading("value", T("The rules"), "amount"),
            Heading("p05", T("5% of refits are below"), "amount"),
            Heading("median", T("Median refit"), "amount"),
            Heading("p95", T("95% of refits are below"), "amount"),
        ],
    )


def _runners_up_table(fit: FitResult) -> Table:
    frame = runners_up(fit)
    return Table(
        key="runners_up",
        title=T("Runner-up splits"),
        frame=frame,
        headings=[
            replace(NODE, hides_repeats=True),
            Heading("chosen", T("Split"), words={True: T("chosen"), False: T("runner-up")}),
            Heading("first_branch", T("First branch")),
            Heading("relative_gain", T("Gain against the chosen"), "percent"),
        ],
        note=T(
            "A runner-up near 100% could as well have been chosen. "
            "One above 100% lost to the category penalty, the gain ratio, guided's search or an override."
        ),
        tones=strong_where(frame["chosen"]),
    )
