"""What the decisions do, the whole trade-off behind them, and what the analyst's overrides cost."""

from collections.abc import Sequence

import numpy as np

from riskrules.config.schema import Override
from riskrules.core.errors import InputError
from riskrules.core.metrics import better_sign, ratio
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.text import T, Text, Words, joined, plain_number, visible
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts, Cube
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import (
    DECISION_WORDS,
    METRIC_WORDS,
    SAMPLE_WORDS,
    Chart,
    Col,
    Heading,
    Section,
    Table,
    from_rows,
)
from riskrules.model.decisions import DECISIONS, REASONS

REASON_WORDS = {name: T("Reason {number}", number=k) for k, name in enumerate(REASONS, 1)}
_MAX_CUTOFFS = 40


def _volume_columns(study: Study, counts: Counts, whole: Counts, share: Text) -> list[Col]:
    columns = [Col(share, ratio(counts.weight, whole.weight), "percent"), *counts.rate_columns()]
    if "e" in counts.sums:
        columns.append(Col(T("Share of exposure"), ratio(counts.sums["e"], whole.sums["e"]), "percent"))
        columns.append(Col(T("Exposure of bad loans ÷ all exposure"), counts.amount_rate, "percent"))
    if terms := study.config.decisions and study.config.decisions.profit:
        lent, lost = (counts.sums.get(a, counts.sums[b] * (terms.exposure or 1)) for a, b in (("e", "w"), ("ey", "wy")))
        columns.append(
            Col(T("Profit if lent"), terms.margin * (lent - lost) - terms.loss_given_default * lost, "amount")
        )
    return columns


def _outcomes(study: Study, title: Text, cube: Cube, decision: Array) -> tuple[Table, dict[str, dict[str, object]]]:
    cells = [(row_status, k) for row_status in study.samples for k in np.unique(decision).tolist()]
    counts = cube.where((cube.key("row_status") == row_status) & (decision == k) for row_status, k in cells)
    whole = cube.where(cube.key("row_status") == row_status for row_status, _ in cells)
    columns = [
        Col(T("Sample"), (SAMPLE_WORDS[row_status] for row_status, _ in cells)),
        Col(T("Decision"), (DECISION_WORDS[DECISIONS[k]] for _, k in cells)),
    ]
    summary: dict[str, dict[str, object]] = {}
    for i, (row_status, k) in enumerate(cells):
        shown = {
            "n": counts.n[i],
            "bad": counts.bad[i],
            "share": counts.weight[i] / whole.weight[i],
            "rate": counts.rate[i],
        }
        summary.setdefault(SAMPLES[row_status], {})[DECISIONS[k]] = shown
    note = T("The decisions were chosen on the published PDs and the training volumes alone.")
    return Table(title, columns + _volume_columns(study, counts, whole, T("Share of loans")), note), summary


def _trade_off(study: Study, row_status: int) -> Table:
    levels = np.unique(study.pds)
    levels = levels[np.unique(np.linspace(0, len(levels) - 1, _MAX_CUTOFFS).round().astype(int))]
    approved = study.pds[None] <= levels[:, None]
    counts, train = study.by_rule[row_status].merged(approved), study.by_rule[TRAIN]
    measured = _volume_columns(study, counts, study.by_rule[row_status].total, T("Approval rate"))
    expected = Col(
        T("Mean PD in training"), approved @ (train.weight * study.pds) / (approved @ train.weight), "percent"
    )
    chosen = [study.model.has_decisions and bool((row == study.approved).all()) for row in approved]
    title = T("Approvals against default rate: {sample}", sample=SAMPLE_WORDS[row_status])
    charts = [
        Chart(
            "xy",
            title,
            measured[0],
            [measured[3]],
            T("Default rate"),
            marked=chosen.index(True) if any(chosen) else None,
        )
    ]
    if "e" in counts.sums:
        charts.append(Chart("xy", T("The same by amount"), measured[6], [measured[7]], T("Default rate by amount")))
    note = T("Each row approves every rule up to its PD. A bold row is the chosen cut-off.")
    columns = [Col(T("Approve up to PD"), levels, "percent"), expected, *measured]
    return Table(title, columns, note, charts, ["strong" if flag else None for flag in chosen])


def decisions_section(study: Study) -> Section:
    section, results = Section("decisions", T("Decisions")), study.model.results
    if study.model.has_decisions:
        decision = np.array([DECISIONS.index(word) for word in results["decision"]]).take(study.cube.key("rule"))
        table, section.summary["decisions"] = _outcomes(study, T("Decisions of the rules"), study.cube, decision)
        rows = zip(*(results[name] for name in ("rule_id", "decision", *REASONS)), strict=True)
        reasons = [(rule, DECISION_WORDS[word], *rest) for rule, word, *rest in rows if word != "approve"]
        headings: list[Heading] = [(T("Rule"), "whole"), T("Decision"), *REASON_WORDS.values()]
        section.tables += [
            table,
            from_rows(
                T("Decline reasons"), headings, reasons, T("The columns on the rule's path that raised its PD most.")
            ),
        ]
    if study.card and study.card.card.cutoffs:
        cube = study.counted["scores"]
        decision = study.card.card.decision_index(cube.key("score"))
        table, section.summary["scorecard_decisions"] = _outcomes(
            study, T("Decisions of the scorecard"), cube, decision
        )
        section.tables.append(table)
    section.tables += [_trade_off(study, row_status) for row_status in study.samples[1:] or study.samples]
    return section


def _described(item: Override) -> Words:
    where = T("rule {rule}", rule=item.rule) if item.rule else T("node {node}", node=item.node)
    if item.split:
        cut = (
            f" <= {plain_number(item.at)}"
            if item.at is not None
            else f": {', '.join(item.categories)}"
            if item.categories
            else ""
        )
        return T("Split {where} on {split}", where=where, split=visible(item.split + cut))
    if item.ban:
        return T("Ban {columns} from {where} down", columns=joined(map(visible, item.ban)), where=where)
    if item.merge:
        return T("Merge the leaves below {where}", where=where)
    return T("Set {where} to {decision}", where=where, decision=DECISION_WORDS[str(item.decision)])


def overrides_section(study: Study) -> Section:
    """Each override is priced against a refit with only the overrides listed before it."""
    overrides, metric = study.config.overrides, study.config.metric
    rows = study.test_rows if study.is_validated else study.train_rows
    roles = rows.batch.roles

    def measures(kept: Sequence[Override]) -> list[float]:
        try:
            model = study.refit(study.training, study.config.model_copy(update={"overrides": tuple(kept)}))
        except InputError:  # it needs an override that is listed later
            return [np.nan] * 4
        weight = roles.weights * np.array([rule.node.decision == "approve" for rule in model.rules]).take(
            rows.rules(model)
        )
        return [
            len(model.rules),
            rows.score(model, metric),
            weight.sum() / roles.weights.sum(),
            float(ratio(weight @ roles.y, weight.sum())),
        ]

    steps = np.array([measures(overrides[:count]) for count in range(len(overrides) + 1)])
    cost = np.array([np.nan, *(0 - better_sign(metric) * np.diff(steps[:, 1]))])
    columns = [
        Col(T("Override"), [T("The tree as fitted"), *map(_described, overrides)]),
        Col(T("Why"), [None, *(item.why for item in overrides)]),
        Col(T("Leaves"), steps[:, 0], "whole"),
        Col(METRIC_WORDS[metric], steps[:, 1], "amount"),
        Col(T("Loss in {metric}", metric=METRIC_WORDS[metric]), cost, "amount"),
    ]
    if study.model.has_decisions:
        columns += [
            Col(T("Approval rate"), steps[:, 2], "percent"),
            Col(T("Default rate of the approved"), steps[:, 3], "percent"),
        ]
    note = T(
        "Each row adds one override to those above it, refits and recounts. Measured on {rows:,} rows of: {sample}.",
        rows=len(rows),
        sample=SAMPLE_WORDS[rows.row_status],
    )
    summary = [
        {"override": str(_described(item)), "cost": value} for item, value in zip(overrides, cost[1:], strict=True)
    ]
    return Section(
        "overrides",
        T("Overrides"),
        [Table(T("What the overrides cost"), columns, note)],
        summary={"overrides": summary},
    )
