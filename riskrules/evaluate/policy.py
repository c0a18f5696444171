"""The rules in force today, back-tested, and their swap set against the new decisions."""

from collections.abc import Iterable, Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import PolicyRule
from riskrules.core.metrics import ratio
from riskrules.core.samples import OOT, ROW_STATUSES, TEST, TRAIN
from riskrules.core.text import T, visible
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts, Cube
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import (
    DECISION_WORDS,
    SAMPLE_WORDS,
    Chart,
    Check,
    Col,
    Finding,
    Section,
    Table,
    from_rows,
    listed,
)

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

_KNOWN = [TRAIN, TEST, OOT]
_CELLS = {
    "both_approve": T("Approved by both"),
    "swap_in": T("Swap-in: only the new rules approve"),
    "swap_out": T("Swap-out: only the policy approves"),
    "both_decline": T("Approved by neither"),
}


class _Hits:
    """Masks over a cube's cells, one row per policy rule."""

    def __init__(self, cube: Cube, policy: Sequence[PolicyRule]) -> None:
        self.cube, self.names = cube, [visible(rule.name) for rule in policy]
        states = np.array([cube.key(f"hit{k}") for k in range(len(policy))])
        self.hits, self.unknown = states == 1, states == 2
        self.first = self.hits & (np.cumsum(self.hits, axis=0) == 1)
        self.stops = np.array([rule.action != "approve" for rule in policy])
        self.approved = ~self.first[self.stops].any(axis=0)
        self.slipping = self.unknown & self.approved & self.stops[:, None]
        self.everyone = np.ones(states.shape[1], bool)

    def rows(self, masks: Iterable[Array]) -> Array:
        return self.cube.where(masks).n

    def outcomes(self, masks: Iterable[Array]) -> Counts:
        observed = np.isin(self.cube.key("row_status"), _KNOWN)
        return self.cube.where(mask & observed for mask in masks)

    def rates(self, masks: Iterable[Array]) -> list[Col]:
        counts = self.outcomes(masks)
        lift = Col(T("Lift"), ratio(counts.rate, self.outcomes([self.everyone]).rate), "decimal")
        return [Col(T("With an outcome"), counts.n, "count"), *counts.rate_columns()[1:], lift]


def policy_section(cube: Cube, config: Config) -> Section:
    policy = config.policy
    on = _Hits(cube.only(row_status=[k for k, name in enumerate(ROW_STATUSES) if name != "filtered"]), policy)
    total, name, each = on.rows([on.everyone])[0], Col(T("Policy rule"), on.names), on.rates(on.hits)
    hits, only = on.rows(on.hits), on.rows(on.hits & (on.hits.sum(axis=0) == 1))
    alone = [
        name,
        Col(T("Condition"), (rule.when for rule in policy), "code"),
        Col(T("Action"), (DECISION_WORDS[rule.action] for rule in policy)),
        Col(T("Hits"), hits, "count"),
        Col(T("Hit rate"), hits / total, "percent"),
        Col(T("Hit by no other rule"), only, "count"),
        *each,
    ]
    chart = Chart("rows", T("Default rate of each policy rule"), name, [each[2]], T("Default rate"))
    note = T(
        "Over all {rows:,} rows kept; those with an outcome default at {rate:.2%}.",
        rows=total,
        rate=on.outcomes([on.everyone]).rate[0],
    )
    steps = [*on.first, ~on.hits.any(axis=0)]
    waterfall = [
        Col(T("Policy rule"), [*on.names, T("No rule hits")]),
        Col(T("New hits"), on.rows(steps), "count"),
        Col(T("Rows left"), [*(total - np.cumsum(on.rows(on.first))), None], "count"),
        *on.rates(steps),
    ]
    unknown, slipped = on.rows(on.unknown), on.rows(on.slipping)
    blanks = [
        name,
        Col(T("Unknown because of a blank"), unknown, "count"),
        Col(T("Of these, approved"), slipped, "count"),
        *on.rates(on.slipping),
    ]
    pairs = [
        (a, b, on.rows([both])[0])
        for a, b in combinations(range(len(policy)), 2)
        if (both := on.hits[a] & on.hits[b]).any()
    ]
    tables = [
        Table(T("Each policy rule alone"), alone, note, [chart]),
        Table(T("The policy as a waterfall"), waterfall, T("In order: the first rule that hits a row decides it.")),
        Table(
            T("Rows that slip through on a NULL"),
            blanks,
            T("A comparison with a blank is neither true nor false, so the rule does not hit."),
        ),
        from_rows(
            T("Overlaps"),
            [
                T("First rule"),
                T("Second rule"),
                (T("Hit by both"), "count"),
                (T("Share of the first"), "percent"),
                (T("Share of the second"), "percent"),
            ],
            [(on.names[a], on.names[b], both, both / hits[a], both / hits[b]) for a, b, both in pairs],
        ),
        *([_by_period(on)] if config.data.date else []),
    ]
    figures = {
        "name": [rule.name for rule in policy],
        "hits": hits,
        **dict(zip(("n", "bad", "rate", "low", "high", "lift"), (column.values for column in each), strict=True)),
        "waterfall_hits": on.rows(on.first),
        "waterfall_bad": on.outcomes(on.first).bad,
        "only_hits": only,
        "nulls": unknown,
        "null_slips": slipped,
    }
    summary = [dict(zip(figures, row, strict=True)) for row in zip(*figures.values(), strict=True)]
    return Section("policy", T("Policy"), tables, _findings(on, config), {"policy": summary})


def _by_period(on: _Hits) -> Table:
    periods, period = on.cube.periods()
    cells = [(k, p) for k in range(len(on.names)) for p in range(len(periods))]
    masks = [on.hits[k] & (period == p) for k, p in cells]
    columns = [
        Col(T("Policy rule"), (on.names[k] for k, _ in cells)),
        Col(T("Period"), (periods[p] for _, p in cells)),
        Col(T("Hits"), on.rows(masks), "count"),
        Col(T("Hit rate"), on.rows(masks) / on.rows(period == p for _, p in cells), "percent"),
    ]
    return Table(T("The policy by period"), columns + on.rates(masks)[:-1])


def _findings(on: _Hits, config: Config) -> list[Finding]:
    dead, actions = ~on.hits.any(axis=1), np.array([rule.action for rule in config.policy] + ["approve"])

    def decided(hits: Array) -> Array:
        return actions[np.vstack([hits, on.everyone]).argmax(axis=0)]

    # From the last rule up, so that of two equal rules only the later one is called redundant.
    needed, redundant = on.hits, np.zeros(len(dead), bool)
    for k in np.flatnonzero(~dead)[::-1]:
        without = needed & (np.arange(len(dead)) != k)[:, None]
        if (decided(without) == decided(needed)).all():
            needed, redundant[k] = without, True
    inside, outside = on.outcomes(on.hits), on.outcomes(~on.hits)
    works = (inside.same_rate_p(outside) / 2 < config.report.thresholds.significance) & (
        (inside.rate > outside.rate) == on.stops
    )
    idle, slipped = (inside.n > 0) & ~works, on.rows(on.slipping)
    slips = listed(f"{name} ({count:,})" for name, count in zip(on.names, slipped, strict=True) if count)
    dead_rules, redundant_rules, idle_rules = (
        listed(compress(on.names, flags), 100) for flags in (dead, redundant, idle)
    )
    return [
        DEAD.unless(not dead.any(), T("Rules that hit no row: {rules}.", rules=dead_rules)),
        REDUNDANT.unless(
            not redundant.any(), T("Rules whose removal changes no decision: {rules}.", rules=redundant_rules)
        ),
        CHANCE.unless(
            not idle.any(),
            T("Rules whose hits do not clearly differ from the other loans as intended: {rules}.", rules=idle_rules),
        ),
        NULLS.unless(not slipped.any(), T("Approved rows that a rule could not judge: {rules}.", rules=slips)),
    ]


def _swaps(on: _Hits, share: Array, pds: Array) -> tuple[Counts, Array]:
    """The four cells and their mean PDs, when the new rules approve this share of each rule's loans."""
    new, old, n = share.take(on.cube.key("rule")), on.approved, on.cube.key("n")
    members = np.array([old * new, ~old * new, old * (1 - new), ~old * (1 - new)])
    return on.cube.where(members), ratio(members @ (n * pds.take(on.cube.key("rule"))), members @ n)


def swap_section(study: Study) -> Section:
    """The policy against the rules: on held-out rows by their outcomes, and on rows without one by their PDs."""
    pds, sample = study.pds, SAMPLE_WORDS[study.judge]
    unknown = [ROW_STATUSES.index(name) for name in ("no_outcome", "indeterminate", "immature")]
    judged, open_ended = (
        _Hits(study.cube.only(row_status=row_statuses), study.config.policy) for row_statuses in (study.judge, unknown)
    )
    # Rows without an outcome are often the declined ones, so a like share of them belongs in the approval rate.
    parts = [
        (judged, judged.cube.key("w")),
        (open_ended, open_ended.cube.key("n") * study.loans.rows(study.judge) / study.loans.rows(*_KNOWN)),
    ]
    wanted = sum(volume[on.approved].sum() for on, volume in parts)
    by_rule = np.sum([np.bincount(on.cube.key("rule"), volume, len(pds)) for on, volume in parts], axis=0)
    safer, equal = (pds[None] < pds[:, None]) @ by_rule, (pds[None] == pds[:, None]) @ by_rule
    matched = T(
        "The new rules approve the safest loans until they match the policy's approval rate; "
        "the rule at the margin is approved in part, so counts are rounded."
    )
    strategies: dict[str, tuple[Any, ...]] = {
        "equal_approval": (
            T("Swap set at equal approval rate"),
            matched,
            np.nan_to_num(ratio(wanted - safer, equal)).clip(0, 1),
        )
    }
    if study.model.has_decisions:
        strategies["decisions"] = (T("Swap set against the new decisions"), None, study.approved * 1.0)
    section = Section("swaps", T("Swap set"), summary={"swap_set": {}})
    for key, (title, note, share) in strategies.items():
        (seen, _), (unseen, estimate) = (_swaps(on, share, pds) for on in (judged, open_ended))
        columns = [
            Col(T("Cell"), _CELLS.values()),
            Col(T("Share of loans"), seen.weight / seen.weight.sum(), "percent", sample),
            *seen.rate_columns(sample),
        ]
        if unseen.n.any():
            group = T("Rows without an outcome")
            columns += [
                Col(T("Rows"), unseen.n, "count", group),
                Col(T("Estimate: mean PD"), estimate, "percent", group),
            ]
        basis = [
            T("observed") if n else T("estimate: no observed outcomes") if m else T("empty")
            for n, m in zip(seen.n, unseen.n, strict=True)
        ]
        section.tables.append(Table(title, [*columns, Col(T("Basis"), basis)], note))
        section.summary["swap_set"][key] = {
            name: {
                "n": seen.n[i],
                "bad": seen.bad[i],
                "rate": seen.rate[i],
                "without_outcome": unseen.n[i],
                "estimated_rate": estimate[i],
            }
            for i, name in enumerate(_CELLS)
        }
    return section
