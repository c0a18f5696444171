"""Outcomes by protected group, and what stands in for a group."""

from collections.abc import Sequence

import polars as pl

from riskrules.core.text import T, visible
from riskrules.evaluate import proxies
from riskrules.evaluate.age import age_finding
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fairness import FAIRNESS, outcomes_by_group
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.groups import Groups
from riskrules.model.base import BaseModel
from riskrules.report.headings import SEGMENT, sample_words
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records_by

_PROTECTED = Heading("protected", T("Protected column"))
_GROUP = Heading("group", T("Group"))
_APPROVAL_RATE = Heading("approval_rate", T("Approval rate"), "percent")
_AUC = Heading("auc", T("AUC"), "decimal")


def fairness_section(
    fit: FitResult, evaluation: Evaluation, *, all_groups: Sequence[Groups], models: Sequence[BaseModel]
) -> Section:
    """`evaluation` is the tree's. The age check covers all `models`."""
    findings = [age_finding(models, fit.features.columns)]
    if not all_groups:
        findings.append(FAIRNESS.skipped(T("the table has no protected column")))
        return Section(key="fairness", title=T("Fairness"), findings=findings)

    ties = proxies.input_ties(evaluation.model, fit.training_rows, all_groups)
    tables = []
    summary = {}
    for groups in all_groups:
        frame, finding = outcomes_by_group(evaluation, groups, fit.limits)
        tables.append(_groups_table(groups.column, frame))
        findings.append(finding)
        keys = ["n", "approval_rate", "impact_ratio", "p", "mean_pd", "pd_gap", "auc"]
        own_ties = ties.filter(protected=groups.column).select("column", "cramers_v")
        summary[groups.column] = {"groups": records_by(frame, "group", keys), "proxies": dict(own_ties.rows())}

    findings.append(proxies.proxy_finding(evaluation.model, ties, fit.limits))
    tables += [
        _inputs_table(fit, ties),
        _rules_table(proxies.skewed_segments(evaluation, all_groups, fit.limits)),
        _without_table(fit, evaluation, all_groups=all_groups, ties=ties),
    ]
    return Section(key="fairness", title=T("Fairness"), tables=tables, findings=findings, summary={"fairness": summary})


def _groups_table(column: str, frame: pl.DataFrame) -> Table:
    name = visible(column)
    chart = ChartSpec(
        kind="rows",
        title=T("Approval rate by {column}", column=name),
        x="group",
        series=["approval_rate"],
        y_title=T("Approval rate"),
    )
    return Table(
        key="fairness",
        title=T("By {column}", column=name),
        frame=frame,
        headings=[
            _GROUP,
            Heading("n", T("Loans"), "count"),
            _APPROVAL_RATE,
            Heading("impact_ratio", T("Adverse impact ratio"), "decimal"),
            Heading("p", T("p value"), "decimal"),
            Heading("mean_pd", T("Mean PD"), "percent"),
            Heading("pd_gap", T("Standardised PD gap"), "decimal"),
            _AUC,
            Heading("note", T("Note"), words={"too_small": T("too small to assess"), "reference": T("reference")}),
        ],
        note=T(
            "Over all samples; AUC on held-out rows where there are any. "
            "Approval follows the cut-off in the Performance tables. "
            "The reference is the most approved group among those with 5% of the loans; p is Fisher's."
        ),
        chart_specs=[chart] if frame["approval_rate"].count() else [],
    )


def _inputs_table(fit: FitResult, ties: pl.DataFrame) -> Table:
    return Table(
        key="proxy_inputs",
        title=T("Inputs as proxies"),
        frame=proxies.strongest_ties(ties),
        headings=[
            _PROTECTED,
            Heading("column", T("Input"), words=fit.titles),
            Heading("cramers_v", T("Cramér's V"), "decimal"),
        ],
        note=T("From 0 (unrelated) to 1 (the same thing), on {rows:,} training rows.", rows=len(fit.training_rows)),
    )


def _rules_table(frame: pl.DataFrame) -> Table:
    return Table(
        key="proxy_rules",
        title=T("Rules as proxies"),
        frame=frame,
        headings=[
            _PROTECTED,
            *SEGMENT,
            _GROUP,
            Heading("share_inside", T("Share in the rule"), "percent"),
            Heading("share_overall", T("Share of all loans"), "percent"),
        ],
    )


def _without_table(
    fit: FitResult, evaluation: Evaluation, *, all_groups: Sequence[Groups], ties: pl.DataFrame
) -> Table:
    model = Heading(
        "without",
        T("Model"),
        words={name: T("Refitted without {column}", column=title) for name, title in fit.titles.items()},
        if_blank=T("The rules"),
    )
    return Table(
        key="without_proxy",
        title=T("Without the strongest proxy"),
        frame=proxies.without_strongest_proxy(fit, evaluation, all_groups=all_groups, ties=ties),
        headings=[
            _PROTECTED,
            model,
            _AUC,
            _APPROVAL_RATE,
            Heading("lowest_impact_ratio", T("Lowest impact ratio"), "decimal"),
        ],
        note=T(
            "The refit approves as nearly the same share as its rules allow. Measured on: {sample}.",
            sample=sample_words(evaluation.holdout),
        ),
    )
