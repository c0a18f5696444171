"""Outcomes by protected group, and the inputs and rules that stand in for a group."""

import math
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.blocks import add
from riskrules.core.errors import InputError
from riskrules.core.metrics import cramers_v, crosstab, ratio
from riskrules.core.samples import TRAIN, Batch
from riskrules.core.text import T, visible
from riskrules.core.types import Array
from riskrules.evaluate.age import age_finding
from riskrules.evaluate.counts import Counts, Cube
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import (
    SAMPLE_WORDS,
    Chart,
    Check,
    Col,
    Finding,
    Section,
    Status,
    Table,
    from_rows,
    listed,
)
from riskrules.model.condition import bin_index
from riskrules.model.schema import encode
from riskrules.model.tree import TreeModel

FAIRNESS = Check(
    "fairness",
    T("Fairness"),
    T("Have compliance review the gap, its business need, and less discriminatory alternatives."),
)
PROXIES = Check("proxies", T("Proxies"), T("Justify these inputs on their own merit, or add them to features.exclude."))

_REFERENCE_SHARE = 0.05


@dataclass(frozen=True)
class Impact:
    """Per group. Those too small to judge have NaN."""

    approval: Array
    reference: int
    ratio: Array
    p: Array

    @staticmethod
    def of(whole: Counts, passed: Counts, limits: Thresholds) -> "Impact":
        approval = np.where(whole.n >= limits.min_group, ratio(passed.weight, whole.weight), np.nan)
        # A small group's luck must not set the bar for all.
        fit = np.where(whole.n >= min(_REFERENCE_SHARE * whole.n.sum(), whole.n.max()), approval, np.nan)
        best, approvals = int(np.nan_to_num(fit, nan=-1).argmax()), Counts({**whole.sums, "wy": passed.weight})
        p = approvals.same_rate_p(approvals[[best] * len(approval)])
        return Impact(
            approval,
            best,
            ratio(approval, approval[best]),
            np.where(np.isnan(approval) | (np.arange(len(p)) == best), np.nan, p),
        )


def _group_table(study: Study, groups: Groups, cube: Cube) -> tuple[Table, Finding]:
    limits, name, pd = study.limits, visible(groups.column), study.pds.take(cube.key("rule"))
    members = [cube.key("group") == k for k in range(len(groups.names))]
    whole = cube.where(members)
    impact = Impact.of(whole, cube.where(m & study.approved.take(cube.key("rule")) for m in members), limits)
    assessed, shown = ~np.isnan(impact.approval), np.flatnonzero(whole.n)
    mean_pd = np.where(assessed, ratio(cube.where(m * pd for m in members).weight, whole.weight), np.nan)
    spread = math.sqrt(np.cov(pd, aweights=cube.key("w"), ddof=0)) if np.ptp(pd) else 0
    gap, held = (
        ratio(mean_pd - mean_pd[impact.reference], spread),
        cube.only(row_status=study.samples[1:] or study.samples),
    )
    columns = [
        Col(T("Group"), (groups.names[k] for k in shown)),
        Col(T("Loans"), whole.n[shown], "count"),
        Col(T("Approval rate"), impact.approval[shown], "percent"),
        Col(T("Adverse impact ratio"), impact.ratio[shown], "decimal"),
        Col(T("p value"), impact.p[shown], "decimal"),
        Col(T("Mean PD"), mean_pd[shown], "percent"),
        Col(T("Standardised PD gap"), gap[shown], "decimal"),
        Col(
            T("AUC"),
            (
                held.only(group=k).by("rule", len(study.pds)).ranking(study.pds).auc if assessed[k] else None
                for k in shown
            ),
            "decimal",
        ),
        Col(
            T("Note"),
            (
                T("too small to assess") if not assessed[k] else T("reference") if k == impact.reference else None
                for k in shown
            ),
        ),
    ]
    note = T(
        "Over all samples; AUC on held-out rows where there are any. "
        "Approval follows the cut-off in the Performance tables. "
        "The reference is the most approved group among those with 5% of the loans; p is Fisher's."
    )
    chart = Chart("rows", T("Approval rate by {column}", column=name), columns[0], [columns[2]], T("Approval rate"))
    table = Table(T("By {column}", column=name), columns, note, [chart] if assessed.any() else [])
    if assessed.sum() < 2 or not impact.approval[impact.reference]:
        return table, FAIRNESS.skipped(
            T("{column} has no two groups that are large enough and approved", column=name), [groups.column]
        )
    worst, widest = int(np.nanargmin(impact.ratio)), float(np.nan_to_num(np.abs(gap)).max())
    is_grave = ((impact.ratio < limits.impact_act) & (impact.p < limits.significance)).any()
    status: Status = (
        "act"
        if is_grave
        else "review"
        if impact.ratio[worst] < limits.impact_review or widest >= limits.mean_difference
        else "pass"
    )
    message = T(
        "{column}: the lowest adverse impact ratio is {ratio:.3f} (group {group} against {reference}); "
        "the widest standardised PD gap is {gap:.2f}.",
        column=name,
        ratio=impact.ratio[worst],
        group=groups.names[worst],
        reference=groups.names[impact.reference],
        gap=widest,
    )
    return table, FAIRNESS.found(status, message, [groups.column])


def _skewed_rules(study: Study, groups: Groups, cube: Cube) -> list[tuple[object, ...]]:
    """The three rules in which a group is most over-represented."""
    counts = cube.crossed(cube.key("rule"), len(study.pds), "group", len(groups.names)).n
    inside, overall = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), counts.sum(axis=0) / counts.sum()
    excess = np.where(counts >= study.limits.min_group, inside - overall, 0)
    top = [
        (rule, excess[rule].argmax())
        for rule in np.argsort(-excess.max(axis=1), kind="stable")[:3]
        if excess[rule].max() > 0
    ]
    return [(visible(groups.column), rule + 1, groups.names[k], inside[rule, k], overall[k]) for rule, k in top]


def _without(study: Study, groups: Groups, proxy: str) -> list[tuple[object, ...]]:
    """AUC and the lowest impact ratio on held-out rows, with the proxy and after a refit without it."""
    others = [j for j, item in enumerate(study.training.bins.binned) if item.column.name != proxy]
    if not others or not study.is_validated:
        return []
    try:
        refit = study.refit(
            study.training.with_columns(others), study.config.model_copy(update={"overrides": (), "decisions": None})
        )
    except InputError:
        return []
    rows, train, name = study.test_rows, study.by_rule[TRAIN].weight, visible(groups.column)

    def measured(model: TreeModel, approved: Array) -> tuple[float, float, float]:
        cube = Cube.of(
            {"group": groups.index(rows.batch.frame), "passed": approved.take(rows.rules(model))}, rows.batch.roles
        )
        whole, passed = cube.by("group", len(groups.names)), cube.only(passed=True).by("group", len(groups.names))
        ratios = Impact.of(whole, passed, study.limits).ratio
        return (
            rows.score(model, "auc"),
            passed.weight.sum() / whole.weight.sum(),
            min(ratios[~np.isnan(ratios)], default=np.nan),
        )

    pds, volumes = np.array([(rule.node.value, rule.node.weight) for rule in refit.rules]).T
    options = pds[None] <= pds[:, None]
    nearest = options[np.abs(options @ volumes - train[study.approved].sum()).argmin()]
    return [
        (name, T("The rules"), *measured(study.model, study.approved)),
        (name, T("Refitted without {column}", column=study.title_of(proxy)), *measured(refit, nearest)),
    ]


def fairness_section(study: Study) -> Section:
    section, model = Section("fairness", T("Fairness"), findings=[age_finding(study)]), study.model
    if not study.features.protected:
        section.findings.append(FAIRNESS.skipped(T("the table has no protected column")))
        return section
    train = study.train_rows
    all_groups = [Groups.of(train.batch.frame[name]) for name in study.features.protected]

    def count(batch: Batch) -> dict[str, Cube]:
        rule = model.rule_index(encode(model.columns, batch.frame), len(batch.roles.y))
        return {g.column: Cube.of({"rule": rule, "group": g.index(batch.frame)}, batch.roles) for g in all_groups}

    cubes = study.loans.batches([*(column.name for column in model.inputs), *study.features.protected]).reduce(
        count, add
    )
    binned = {
        d.column: bin_index(d.bins, model.column[d.column], train.values[d.column])
        for d in model.metadata.distributions
    }
    proxies, skewed, costs, summary = [], [], [], {}
    for groups in all_groups:
        cube, index = cubes[groups.column].only(row_status=study.samples), groups.index(train.batch.frame)
        table, finding = _group_table(study, groups, cube)
        section.tables.append(table)
        section.findings.append(finding)
        ties = sorted(
            ((cramers_v(crosstab(bins, index)), name) for name, bins in binned.items() if name != groups.column),
            reverse=True,
        )
        proxies += [(groups.column, name, value) for value, name in ties[:5]]
        skewed += _skewed_rules(study, groups, cube)
        costs += _without(study, groups, ties[0][1]) if ties else []
        keys = ("n", "approval_rate", "impact_ratio", "p", "mean_pd", "pd_gap", "auc")
        by_group = {str(row[0]): dict(zip(keys, row[1:], strict=False)) for row in table.rows}
        summary[groups.column] = {"groups": by_group, "proxies": {name: value for value, name in ties}}
    strong = [item for item in proxies if item[2] >= study.limits.proxy]
    shown = listed(
        T("{input} for {column} ({value:.2f})", input=study.title_of(b), column=visible(a), value=v)
        for a, b, v in strong
    )
    message = T(
        "Inputs tied to a protected column by a Cramér's V of {limit:.2f} or more: {inputs}.",
        limit=study.limits.proxy,
        inputs=shown,
    )
    section.findings.append(PROXIES.unless(not strong, message, (name for a, b, _ in strong for name in (b, a))))
    section.summary, protected = {"fairness": summary}, T("Protected column")
    section.tables += [
        from_rows(
            T("Inputs as proxies"),
            [protected, T("Input"), (T("Cramér's V"), "decimal")],
            [(visible(a), study.title_of(b), v) for a, b, v in proxies],
            T("From 0 (unrelated) to 1 (the same thing), on {rows:,} training rows.", rows=len(train)),
        ),
        from_rows(
            T("Rules as proxies"),
            [
                protected,
                (T("Rule"), "whole"),
                T("Group"),
                (T("Share in the rule"), "percent"),
                (T("Share of all loans"), "percent"),
            ],
            skewed,
        ),
        from_rows(
            T("Without the strongest proxy"),
            [
                protected,
                T("Model"),
                (T("AUC"), "decimal"),
                (T("Approval rate"), "percent"),
                (T("Lowest impact ratio"), "decimal"),
            ],
            costs,
            T(
                "The refit approves as nearly the same share as its rules allow. Measured on: {sample}.",
                sample=SAMPLE_WORDS[study.judge],
            ),
        ),
    ]
    return section
