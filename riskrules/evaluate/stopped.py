"""Who is declined or referred: a row for each rule that does not approve. Each stopped loan is in exactly one."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from riskrules.core.metrics import ratio
from riskrules.core.text import T, Words, joined, visible
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.findings import MODEL_NAMES
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.judged_loans import JudgedLoans
from riskrules.evaluate.policy_hits import PolicyHits
from riskrules.model.decisions import DECISIONS
from riskrules.model.strategy import REQUIRED_INPUTS, Strategy
from riskrules.model.tree import TreeModel
from riskrules.model.wording import rule_words

_INCOMPLETE = T("Incomplete")
_LACKS_INPUT = T("a required input is blank")


def stopped_by_tree(tree: TreeModel, loans: JudgedLoans) -> pl.DataFrame:
    """An incomplete application counts under its rule if that refers too."""
    adverse = [leaf for leaf in tree.leaves if leaf.node.decision != "approve"]
    by_rule = np.array([DECISIONS.index(leaf.node.decision) for leaf in tree.leaves])
    segment = loans.cube.key("segment")
    follows_rule = loans.decisions == by_rule.take(segment)
    incomplete = len(tree.leaves)
    counts = loans.cube.grouped(np.where(follows_rule, segment, incomplete), size=incomplete + 1)
    frame = _frame(
        names=[*(T("Rule {rule}", rule=leaf.id) for leaf in adverse), _INCOMPLETE],
        rules=[*(rule_words(leaf.conditions, tree.column) for leaf in adverse), _LACKS_INPUT],
        decisions=[*(str(leaf.node.decision) for leaf in adverse), "refer"],
        counts=counts[[*(leaf.id - 1 for leaf in adverse), incomplete]],
        whole=loans.total,
    )
    return frame if counts.n[incomplete] else frame.head(-1)


def stopped_by_policy(policy: PolicyHits) -> pl.DataFrame:
    """Of the loans that have an outcome."""
    adverse = [rule for rule in policy.rules if rule.action != "approve"]
    return _frame(
        names=[visible(rule.name) for rule in adverse],
        rules=[visible(rule.when) for rule in adverse],
        decisions=[rule.action for rule in adverse],
        counts=policy.outcomes(policy.first_hits[policy.is_adverse]),
        whole=policy.outcomes([policy.everyone]),
    )


def _frame(
    *, names: Sequence[Words], rules: Sequence[Words], decisions: Sequence[str], counts: Counts, whole: Counts
) -> pl.DataFrame:
    share = ratio(counts.weight, whole.weight)
    return keyed_frame({"name": names, "rule": rules, "decision": decisions, "share": share, **counts.rates()})


def stopped_by_strategy(strategy: Strategy, waterfall: pl.DataFrame) -> pl.DataFrame:
    """From the strategy's waterfall on one sample."""
    rows = waterfall.filter(pl.col("decision") != "approve")
    conditions = {record["name"]: record["rule"] for record in strategy.rule_records()[: len(strategy.rules)]}
    cutoffs = strategy.scorer.adverse_words if strategy.scorer else {}
    titles = strategy.rule_titles
    names: list[Words] = []
    rules: list[object] = []
    for step, name, decision in rows.select("step", "name", "decision").rows():
        if step in ("policy", "knockouts"):
            names.append(titles[name])
            rules.append(conditions[name])
        elif step != REQUIRED_INPUTS and decision in cutoffs:
            # The model's referrals include incomplete applications.
            refers_incomplete = decision == "refer" and strategy.scorer and strategy.scorer.required
            names.append(MODEL_NAMES[step])
            rules.append(joined([cutoffs[decision], *([_LACKS_INPUT] if refers_incomplete else [])], T("; or ")))
        else:
            names.append(_INCOMPLETE)
            rules.append(_LACKS_INPUT)
    figures = rows.select("decision", "share", "n", "bad", "rate", "low", "high")
    return keyed_frame({"name": names, "rule": rules}).hstack(figures)
