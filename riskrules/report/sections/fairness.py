"""Outcomes by protected group, and what stands in for a group."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from riskrules.core.samples import OOT
from riskrules.core.text import T, Words, sentences, visible
from riskrules.evaluate import proxies
from riskrules.evaluate.age import age_finding
from riskrules.evaluate.drift import has_dates
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fairness import FAIRNESS, GroupOutcomes, fairness_finding, lowest_ratios_by_period, rule_behind
from riskrules.evaluate.findings import MODEL_WORDS, NO_DECISIONS, about
from riskrules.evaluate.fit_result import FitResult, Refit
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.scopes import Scope, latest_months
from riskrules.report.headings import PERIOD, SEGMENT, key_of, of_model, sample_words
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records_by

_PROTECTED = Heading("protected", T("Protected column"))
_GROUP = Heading("group", T("Group"))
_APPROVAL_RATE = Heading("approval_rate", T("Approval rate"), "percent")
_IMPACT_RATIO = Heading("impact_ratio", T("Adverse impact ratio"), "decimal")
_P = Heading("p", T("p value"), "decimal")
NO_COLUMN = T("the table has no protected column")
_AUC = Heading("auc", T("AUC"), "decimal")


def fairness_section(
    fit: FitResult, evaluations: Sequence[Evaluation], *, all_groups: Sequence[Groups], refits: Mapping[str, Refit]
) -> Section:
    protected = [groups for groups in all_groups if groups.is_protected]
    tables = []
    findings = []
    summary = {}
    for evaluation in evaluations:
        model = evaluation.model
        ties = proxies.input_ties(model, fit.training_rows, protected)
        scope = Scope(words=T("all samples"), row_statuses=evaluation.samples)
        by_column = [GroupOutcomes(evaluation, groups, scope, fit.limits) for groups in all_groups]
        cause = partial(proxies.inputs_behind, rows=fit.training_rows)
        # A gap that opens late would drown among the earlier loans.
        later = [
            *([Scope.sample(OOT)] if OOT in evaluation.samples else []),
            *latest_months(evaluation.cube, evaluation.samples),
        ]
        own_findings = [
            fairness_finding(
                [whole, *(GroupOutcomes(evaluation, whole.groups, own, fit.limits) for own in later)], cause
            )
            for whole in by_column
        ]
        if not protected:
            own_findings.append(FAIRNESS.skipped(NO_COLUMN))
        own_findings += [
            proxies.proxy_finding(model, ties, fit.limits),
            age_finding(evaluation, fit.training_rows, all_groups),
        ]
        findings += about(model, own_findings)

        own_tables = [groups_table(outcomes) for outcomes in by_column]
        if all_groups:
            summary[key_of(evaluation, "fairness")] = {
                groups.column: groups_summary(table)
                | {"proxies": dict(ties.filter(protected=groups.column).drop("protected").rows())}
                for groups, table in zip(all_groups, own_tables, strict=True)
            }
        if protected:
            own_tables += [
                _inputs_table(fit, ties),
                _rules_table(proxies.skewed_segments(evaluation, protected, fit.limits)),
            ]
        if protected and (refit := refits.get(model.type_name)):
            refitted = proxies.without_strongest_proxy(fit, evaluation, refit=refit, all_groups=protected, ties=ties)
            own_tables.append(_without_table(fit, evaluation, refitted))
        tables += of_model(evaluation, own_tables)
    return Section(key="fairness", title=T("Fairness"), tables=tables, findings=findings, summary=summary)


def new_fairness_section(data: MonitoringData) -> Section:
    """For monitoring. The findings judge the latest month too."""
    tables = []
    findings = []
    for groups in data.groups:
        by_scope = [GroupOutcomes(data.volumes, groups, scope, data.limits) for scope in reversed(data.scopes)]
        findings.append(data.settled(fairness_finding(by_scope, rule_behind)))
        tables.append(groups_table(by_scope[0]))
    summary = {groups.column: groups_summary(table) for groups, table in zip(data.groups, tables, strict=True)}
    if not data.groups:
        findings.append(FAIRNESS.skipped(NO_COLUMN if data.model.has_decisions else NO_DECISIONS))
    elif has_dates(data):
        by_period = Table(
            key="fairness_periods",
            title=T("The lowest impact ratio by period"),
            frame=lowest_ratios_by_period(data.volumes, data.groups, data.limits),
            headings=[_PROTECTED, PERIOD, _GROUP, _APPROVAL_RATE, _IMPACT_RATIO, _P],
        )
        tables.append(by_period)
    return Section(
        key="fairness",
        title=T("Fairness"),
        tables=tables,
        findings=about(data.model, findings),
        summary={"fairness": summary},
    )


def groups_summary(table: Table) -> dict[str, object]:
    keys = ["n", "approval_rate", "impact_ratio", "p", "mean_pd", "pd_gap", "auc"]
    return {"groups": records_by(table.frame, "group", keys)}


def groups_table(outcomes: GroupOutcomes, approval: Words | None = None) -> Table:
    """`approval` says who counts as approved, where that is not the model's own decision or training KS point."""
    if not approval and not outcomes.evaluation.model.has_decisions:
        approval = T("Approval follows the training KS point.")
    name = visible(outcomes.groups.column)
    frame = outcomes.frame()
    reference = T("The reference is the most approved group among those with 5% of the loans; p is Fisher's.")
    if not outcomes.groups.is_protected:
        reference = T("Applicants of 62 and over may be favoured, so the others are the reference; p is Fisher's.")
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
            _IMPACT_RATIO,
            _P,
            Heading("mean_pd", T("Mean PD"), "percent"),
            Heading("pd_gap", T("Standardised PD gap"), "decimal"),
            _AUC,
            Heading("note", T("Note"), words={"too_small": T("too small to assess"), "reference": T("reference")}),
        ],
        note=sentences(
            T("Over {place}; AUC on held-out rows where there are any.", place=outcomes.scope.words),
            approval,
            reference,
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
        title=T("Rules or bands as proxies"),
        frame=frame,
        headings=[
            _PROTECTED,
            *SEGMENT,
            _GROUP,
            Heading("share_inside", T("Share inside"), "percent"),
            Heading("share_overall", T("Share of all loans"), "percent"),
        ],
    )


def _without_table(fit: FitResult, evaluation: Evaluation, frame: pl.DataFrame) -> Table:
    model = Heading(
        "without",
        T("Model"),
        words={name: T("Refitted without {column}", column=title) for name, title in fit.titles.items()},
        if_blank=MODEL_WORDS[evaluation.model.type_name],
    )
    return Table(
        key="without_proxy",
        title=T("Without the strongest proxy"),
        frame=frame,
        headings=[
            _PROTECTED,
            model,
            _AUC,
            _APPROVAL_RATE,
            Heading("lowest_impact_ratio", T("Lowest impact ratio"), "decimal"),
        ],
        note=T(
            "The refit approves as nearly the same share as it can. Measured on: {sample}.",
            sample=sample_words(evaluation.holdout),
        ),
    )
