"""The rules in force today, back-tested."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import ratio
from riskrules.core.text import T, Words, listed, sentences, visible
from riskrules.core.types import Array
from riskrules.data.sample.near_misses import NearMiss
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.policy_hits import PolicyHits

DEAD = Check(
    "policy_dead",
    T("Dead policy rules"),
    T("Check them on declined applications too: a rule in force leaves no booked loans to hit."),
)
REDUNDANT = Check(
    "policy_redundant", T("Redundant policy rules"), T("Remove them, unless the law or a contract requires them.")
)
CHANCE = Check("policy_chance", T("Policy rules no better than chance"), T("Tighten or retire them."))
NULLS = Check(
    "policy_nulls",
    T("Blanks that slip through the policy"),
    T("Say in each rule what a blank means, as in: x > 45 OR x IS NULL."),
)


def overall_rate(policy: PolicyHits) -> float:
    return float(policy.outcomes([policy.everyone]).rate[0])


def total_rows(policy: PolicyHits) -> int:
    return int(policy.cube.cells.n.sum())


def _names(policy: PolicyHits) -> list[str]:
    return [rule.name for rule in policy.rules]


def _rates_and_lift(policy: PolicyHits, masks: Iterable[Array]) -> dict[str, Array]:
    counts = policy.outcomes(masks)
    return counts.rates() | {"lift": ratio(counts.rate, overall_rate(policy))}


def each_rule_alone(policy: PolicyHits) -> pl.DataFrame:
    hits = policy.rows(policy.hits)
    is_hit_once = policy.hits.sum(axis=0) == 1
    return keyed_frame(
        {
            "name": _names(policy),
            "when": [rule.when for rule in policy.rules],
            "action": [rule.action for rule in policy.rules],
            "hits": hits,
            "hit_rate": policy.weights(policy.hits) / policy.weights([policy.everyone]),
            "only_hits": policy.rows(policy.hits & is_hit_once),
            **_rates_and_lift(policy, policy.hits),
        }
    )


def waterfall(policy: PolicyHits) -> pl.DataFrame:
    """The loans that each rule is the first to hit. The last row, without a name, holds those that none hits."""
    steps = [*policy.first_hits, ~policy.hits.any(axis=0)]
    rows_left = total_rows(policy) - np.cumsum(policy.rows(policy.first_hits))
    return keyed_frame(
        {
            "name": [*_names(policy), None],
            "new_hits": policy.rows(steps),
            "rows_left": [*rows_left, None],
            **_rates_and_lift(policy, steps),
        }
    )


def null_slips(policy: PolicyHits) -> pl.DataFrame:
    return keyed_frame(
        {
            "name": _names(policy),
            "nulls": policy.rows(policy.unknown),
            "null_slips": policy.rows(policy.slipping),
            **_rates_and_lift(policy, policy.slipping),
        }
    )


def overlaps(policy: PolicyHits) -> pl.DataFrame:
    """Each pair of rules that hit the same loan."""
    names = _names(policy)
    weights = policy.weights(policy.hits)
    both_hit = (policy.hits * policy.cube.cells.rows) @ policy.hits.T  # [rule, rule]
    both_weight = (policy.hits * policy.cube.cells.weight) @ policy.hits.T
    first, second = np.nonzero(np.triu(both_hit, k=1))
    if not len(first):
        return frame_of_records([], keys=["first", "second", "both", "share_of_first", "share_of_second"])
    return keyed_frame(
        {
            "first": [names[position] for position in first],
            "second": [names[position] for position in second],
            "both": both_hit[first, second].round().astype(np.int64),
            "share_of_first": ratio(both_weight[first, second], weights[first]),
            "share_of_second": ratio(both_weight[first, second], weights[second]),
        }
    )


def hits_by_period(policy: PolicyHits) -> pl.DataFrame:
    period_names, period = policy.cube.periods()
    in_periods = [period == position for position in range(len(period_names))]
    masks = [rule_hits & in_period for rule_hits in policy.hits for in_period in in_periods]
    hits = policy.rows(masks)
    return keyed_frame(
        {
            "name": [name for name in _names(policy) for _ in period_names],
            "period": period_names * len(policy.rules),
            "hits": hits,
            "hit_rate": ratio(policy.weights(masks), np.tile(policy.weights(in_periods), len(policy.rules))),
            **policy.outcomes(masks).rates(),
        }
    )


def policy_findings(policy: PolicyHits, limits: Thresholds, near_misses: Sequence[Sequence[NearMiss]]) -> list[Finding]:
    """`near_misses` are by rule."""

    def named(is_meant: Array) -> Words:
        return listed(map(visible, compress(_names(policy), is_meant)), limit=100)

    is_dead = ~policy.hits.any(axis=1)
    misspelt = [
        T("{rule}: {outputs}", rule=visible(name), outputs=miss.words)
        for name, misses in zip(_names(policy), near_misses, strict=True)
        for miss in misses
    ]
    dead = T("Rules that hit no row: {rules}.", rules=named(is_dead)) if is_dead.any() or not misspelt else None
    is_redundant = _redundant_rules(policy)
    is_idle = _idle_rules(policy, limits=limits)
    slipped = zip(_names(policy), policy.rows(policy.slipping), strict=True)
    slips = [f"{visible(name)} ({count:,})" for name, count in slipped if count]
    return [
        DEAD.alert_if(is_dead.any() or misspelt, sentences(dead, *misspelt)),
        REDUNDANT.alert_if(
            is_redundant.any(), T("Rules whose removal changes no decision: {rules}.", rules=named(is_redundant))
        ),
        CHANCE.alert_if(
            is_idle.any(),
            T(
                "Rules whose hits do not clearly differ from the other loans as intended: {rules}.",
                rules=named(is_idle),
            ),
        ),
        NULLS.alert_if(slips, T("Approved rows that a rule could not judge: {rules}.", rules=listed(slips))),
    ]


def _redundant_rules(policy: PolicyHits) -> Array:
    """Rules that hit loans, but without which every loan gets the same decision."""
    # [cell]: the decision by the later rules that are needed.
    fallback = np.full(len(policy.everyone), "approve", dtype=object)
    is_redundant = np.zeros(len(policy.rules), bool)
    # From the last rule up, so that of two equal rules only the later one is called redundant.
    for position in reversed(np.flatnonzero(policy.hits.any(axis=1))):
        action = policy.rules[position].action
        if (fallback[policy.first_hits[position]] == action).all():
            is_redundant[position] = True
        else:
            fallback[policy.hits[position]] = action
    return is_redundant


def _idle_rules(policy: PolicyHits, limits: Thresholds) -> Array:
    """Rules whose hits are not clearly riskier than the other loans or, for a rule that approves, clearly safer."""
    inside = policy.outcomes(policy.hits)
    outside = policy.outcomes(~policy.hits)
    one_sided_p = inside.same_rate_p(outside) / 2
    is_as_intended = (inside.rate > outside.rate) == policy.is_adverse
    works = (one_sided_p < limits.significance) & is_as_intended
    # A rule with a handful of hits is untested, not idle.
    return (inside.n >= limits.min_group) & ~works
