"""The rules and their rates, the tree node by node, and the checks on single leaves."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from riskrules.core.metrics import concentration, holm, pluto_tasche, ratio
from riskrules.core.samples import OOT, SAMPLES, TEST, TRAIN
from riskrules.core.text import T, say
from riskrules.core.types import Array
from riskrules.evaluate.study import NONE_HELD_OUT, Study
from riskrules.evaluate.tables import (
    DECISION_WORDS,
    SAMPLE_WORDS,
    Check,
    Col,
    Finding,
    Section,
    Table,
    listed,
    plain,
    rate_bars,
    sentences,
)
from riskrules.model.tree import TreeModel
from riskrules.model.wording import rule_words

THIN = Check(
    "thin_leaves", T("Thin rules"), T("Rely on the upper bound in the Rates table, or raise tree.min_samples_leaf.")
)
ORDER = Check("rank_order", T("Rank order"), T("Merge these rules, or fit a smaller tree (prune.rule: one_se)."))
DISTINCT = Check("distinct_leaves", T("Distinct rules"), T("Treat these rules as one grade, or fit a smaller tree."))
TRAIN_TEST = Check(
    "train_vs_test", T("Training against test"), T("Trust the test rates for these rules, and fit a smaller tree.")
)
DRIFT = Check(
    "out_of_time_rates",
    T("Rates out of time"),
    T("Find out what changed, and recalibrate before relying on these PDs."),
)
CONCENTRATION = Check(
    "concentration", T("Concentration"), T("Look for inputs that divide the largest rule, or use the scorecard.")
)

HOW_TO_READ = T("Every loan meets exactly one rule. A blank meets a condition only where it says 'missing'.")
_NEIGHBOURS = 16  # a rule's rate is set against this many of the next safer rules


def class_weights(study: Study, row_status: int) -> Array:
    """[rule, class]"""
    cube = study.cube.only(row_status=row_status)
    return cube.crossed(cube.key("rule"), len(study.pds), "class", len(study.model.target.classes)).weight


def outcome_columns(study: Study, row_status: int, members: Array | None = None) -> list[Col]:
    """What one sample shows in each rule, or in each set of rules."""
    counts, group = study.by_rule[row_status], SAMPLE_WORDS[row_status]
    counts = counts if members is None else counts.merged(members)
    columns = counts.outcome_columns(study.kind, group)
    if study.kind == "class":
        weights = class_weights(study, row_status) if members is None else members @ class_weights(study, row_status)
        names = study.model.target.classes
        columns += [
            Col(name, ratio(own, counts.weight), "percent", group) for name, own in zip(names, weights.T, strict=True)
        ]
    return columns


def prediction_column(model: TreeModel, values: Iterable[float]) -> Col:
    target = model.target
    if target.kind == "class":
        return Col(T("Prediction"), (target.classes[int(value)] for value in values))
    return Col(T("PD"), values, "percent") if target.kind == "default" else Col(T("Prediction"), values, "amount")


def rule_ids(model: TreeModel) -> Col:
    return Col(T("Rule"), model.results["rule_id"], "whole")


def rule_identities(model: TreeModel) -> dict[str, list[Any]]:
    return {
        "rule_id": model.results["rule_id"],
        "rule_key": [rule.key for rule in model.rules],
        "rule": [say(rule_words(rule.conditions, model.column), model.metadata.language) for rule in model.rules],
    }


def rule_columns(model: TreeModel) -> list[Col]:
    """The id, the condition, then the outputs."""
    columns = [
        rule_ids(model),
        Col(T("Condition"), (rule_words(rule.conditions, model.column) for rule in model.rules)),
        prediction_column(model, (rule.node.value for rule in model.rules)),
    ]
    if "score" in model.results:
        columns.append(Col(T("Score"), model.results["score"], "whole"))
    if model.has_decisions:
        columns.append(Col(T("Decision"), (DECISION_WORDS[word] for word in model.results["decision"])))
    return columns


def rules_section(study: Study) -> Section:
    columns, is_default = rule_columns(study.model), study.kind == "default"
    samples = [outcome_columns(study, row_status) for row_status in study.samples]
    title = T("Default rate by rule") if is_default else T("Mean by rule")
    charts = [rate_bars(title, columns[0], samples)] if study.kind != "class" else []
    honest = T(
        "The PD is the training rate shrunk toward the rule's ancestors. Training rates flatter, since they chose "
        "the rules; judge by the held-out rates. Intervals are Jeffreys'."
    )
    note = sentences(HOW_TO_READ, honest if is_default else None)
    table = Table(T("Rules"), columns + [column for sample in samples for column in sample], note, charts)
    return Section("rules", T("Rules"), [table], _leaf_findings(study) + _order_findings(study) if is_default else [])


def rates_section(study: Study) -> Section:
    """Lift, shares and amounts, for each sample and rule."""
    blocks = []
    for row_status in study.samples:
        counts = study.by_rule[row_status]
        loans, defaults = (ratio(values, values.sum()) for values in (counts.weight, counts.bad_weight))
        columns = [
            Col(T("Sample"), [SAMPLE_WORDS[row_status]] * len(loans)),
            rule_ids(study.model),
            *counts.rate_columns(),
            Col(T("Lift"), ratio(counts.rate, counts.total.rate), "decimal"),
            Col(T("Share of loans"), loans, "percent"),
            Col(T("Share of defaults"), defaults, "percent"),
            Col(T("Loans, cumulated"), np.cumsum(loans), "percent"),
            Col(T("Defaults, cumulated"), np.cumsum(defaults), "percent"),
        ]
        if "e" in counts.sums:
            columns.append(Col(T("Exposure"), counts.sums["e"], "count"))
            columns.append(Col(T("Exposure of bad loans ÷ all exposure"), counts.amount_rate, "percent"))
        is_thin = (counts.bad < study.limits.thin_defaults) & (counts.n > 0)
        bounds = np.where(is_thin, pluto_tasche(counts.effective_bad, counts.effective), np.nan)
        blocks.append([*columns, Col(T("90% upper bound, if few defaults"), bounds, "percent")])
    columns = [
        Col(parts[0].heading, (v for part in parts for v in part.values), parts[0].format)
        for parts in zip(*blocks, strict=True)
    ]
    note = T(
        "Lift is the rule's rate ÷ its sample's rate. The bound is Pluto and Tasche's: "
        "the rule pooled with all riskier ones. It is a bound, not an estimate."
    )
    return Section("rates", T("Rates"), [Table(T("Rates by sample and rule"), columns, note)])


def tree_section(study: Study) -> Section:
    model, trails = study.model, list(study.model.tree.walk())
    position, members = {trail[-1]: at for at, trail in enumerate(trails)}, np.zeros((len(trails), len(model.rules)))
    for number, rule in enumerate(model.rules):
        members[[position[node] for node in rule.trail], number] = 1
    ids = {rule.trail: rule.id for rule in model.rules}
    columns = [
        Col(T("Node"), map(model.tree.node_name, trails)),
        Col(T("Condition"), map(model.node_words, trails)),
        Col(T("Rule"), map(ids.get, trails), "whole"),
        prediction_column(model, (model.tree.nodes[trail[-1]].value for trail in trails)),
        *(column for row_status in study.samples[:2] for column in outcome_columns(study, row_status, members)),
    ]
    note = T(
        "Each node adds its condition to those above it. A blank, code or category that was too rare at a node to "
        "judge follows the riskier branch (for classes and amounts, the larger), as its condition shows."
    )
    tones = ["strong" if trail in ids else None for trail in trails]
    return Section(
        "tree", T("Tree"), [Table(T("The tree, node by node"), columns, note, (), tones, [len(t) - 1 for t in trails])]
    )


def rule_records(study: Study) -> dict[str, list[Any]]:
    """The columns of rules.csv that hold counts."""
    records: dict[str, list[Any]] = {}
    for row_status, sample in enumerate(SAMPLES):
        counts = study.by_rule[row_status]
        own = {"n": counts.n}
        if study.kind == "default":
            own |= dict(zip(("bad", "rate", "low", "high"), (counts.bad, counts.rate, *counts.interval), strict=True))
            own |= {
                "lift": ratio(counts.rate, counts.total.rate),
                "bad_share": ratio(counts.bad_weight, counts.bad_weight.sum()),
            }
            own |= {"amount_rate": counts.amount_rate} if "e" in counts.sums else {}
        elif study.kind == "amount":
            own |= dict(zip(("mean", "low", "high"), (counts.rate, *counts.mean_interval), strict=True))
        records |= {f"{sample}_{name}": [plain(value) for value in values] for name, values in own.items()}
    return records


def _leaf_findings(study: Study) -> list[Finding]:
    train, limits = study.by_rule[TRAIN], study.limits
    thin, index = np.flatnonzero(train.bad < limits.thin_defaults) + 1, concentration(train.weight)
    spread = T(
        "The index is {index:.2f} (limit {limit:.2f}); rule {rule} holds {share:.0%} of the loans.",
        index=index,
        limit=limits.concentration,
        rule=train.weight.argmax() + 1,
        share=train.weight.max() / train.weight.sum(),
    )
    findings = [
        THIN.unless(
            not len(thin),
            T(
                "Rules with fewer than {count} training defaults: {rules}.",
                count=limits.thin_defaults,
                rules=listed(thin),
            ),
        ),
        CONCENTRATION.unless(index <= limits.concentration, spread),
    ]
    for check, row_status in ((TRAIN_TEST, TEST), (DRIFT, OOT)):
        if row_status not in study.samples:
            findings.append(check.skipped(T("there is no such sample")))
            continue
        other = study.by_rule[row_status]
        moved = np.flatnonzero(holm(train.same_rate_p(other)) < limits.significance)
        shown = listed(
            (T("rule {rule} ({a:.1%} to {b:.1%})", rule=k + 1, a=train.rate[k], b=other.rate[k]) for k in moved), 6
        )
        findings.append(
            check.unless(
                not len(moved), T("Rates that differ from training beyond chance (Fisher, Holm): {rules}.", rules=shown)
            )
        )
    return findings


def _order_findings(study: Study) -> list[Finding]:
    count = len(study.pds)
    if not study.is_validated or count < 2:
        reason = NONE_HELD_OUT if count > 1 else T("there is only one rule")
        return [ORDER.skipped(reason), DISTINCT.skipped(reason)]
    held, level = study.by_rule[study.judge], study.limits.significance
    rate = held.rate

    def tested(pairs: list[tuple[int, int]]) -> Iterable[tuple[int, int, float]]:
        first, second = [a for a, _ in pairs], [b for _, b in pairs]
        return zip(first, second, held[first].same_rate_p(held[second]), strict=True)

    inverted = [
        (a, b) for a in range(count) for b in range(a + 1, min(a + 1 + _NEIGHBOURS, count)) if rate[a] < rate[b]
    ]
    clearly = [f"{a + 1} < {b + 1}" for a, b, p in tested(inverted) if p / 2 * (count - 1) < level]
    # Close rates in distant branches are no fault, but a split whose own leaves look alike earns nothing.
    families: dict[int, list[int]] = {}
    for position, rule in enumerate(study.model.rules):
        families.setdefault(rule.trail[-2], []).append(position)
    siblings = [pair for family in families.values() for pair in pairwise(family)]
    alike = [f"{a + 1} ≈ {b + 1}" for a, b, p in tested(siblings) if not p < level]
    return [
        ORDER.unless(
            not clearly, T("Rules whose held-out rates clearly reverse their PDs: {pairs}.", pairs=listed(clearly))
        ),
        DISTINCT.unless(
            not alike, T("Leaves of one split that held-out rows cannot tell apart: {pairs}.", pairs=listed(alike))
        ),
    ]
