"""A strategy against its definition, worked out row by row in plain Python."""

import numpy as np
import polars as pl
import pytest

import riskrules
from riskrules.model.condition import Condition
from riskrules.model.decisions import DECISIONS, REASONS, Cutoffs
from riskrules.model.flags import Flag, Flags
from riskrules.model.metadata import Metadata
from riskrules.model.reasons import Reason
from riskrules.model.scaling import Scaling
from riskrules.model.schema import Column
from riskrules.model.spec import InputSpec, Target
from riskrules.model.strategy import RuleList, Strategy, StrategyRule

NAMES = list("abcd")
COLUMNS = tuple(Column(name=name, kind="number", storage="float") for name in NAMES)
METADATA = Metadata(spec=InputSpec(target=Target(column="y")))


def random_conditions(rng):
    names = rng.choice(NAMES, rng.integers(1, 3), replace=False).tolist()
    return tuple(
        Condition(name, rest=True, low=float(rng.integers(3, 9)), missing=rng.random() < 0.2) for name in names
    )


def holds(conditions, row):
    return all(own.missing if row[own.column] is None else row[own.column] > own.low for own in conditions)


def random_flags(rng, *, decides):
    flags = [
        Flag(conditions=random_conditions(rng), cost=int(rng.integers(1, 30)), reason=Reason.fixed(f"flag {number}"))
        for number in range(rng.integers(0, 7))
    ]
    return Flags(
        metadata=METADATA,
        columns=COLUMNS,
        base=600,
        flags=tuple(flags),
        scaling=Scaling(),
        cutoffs=Cutoffs(decline_below=570, refer_below=590) if decides else None,
        required={"a": "a is missing"} if decides else {},
    )


def random_rules(rng, step):
    decisions = rng.choice(DECISIONS if step == "policy" else ["decline"], rng.integers(0, 4)).tolist()
    rules = [
        StrategyRule(
            name=f"{step} {number}",
            conditions=random_conditions(rng),
            decision=decision,
            reasons=() if decision == "approve" else (Reason.fixed(f"why {step} {number}"),),
        )
        for number, decision in enumerate(decisions)
    ]
    return RuleList(step=step, rules=tuple(rules))


def by_flags(flags, row):
    """The score, the count of flags, the decision and its reasons."""
    hit = [flag for flag in flags.flags if holds(flag.conditions, row)]
    score = flags.base - sum(flag.cost for flag in hit)
    if not flags.cutoffs:
        return score, len(hit), None, []
    if row["a"] is None:
        return score, len(hit), "refer", ["a is missing"]
    decision = "decline" if score < 570 else "refer" if score < 590 else "approve"
    costliest = sorted(hit, key=lambda flag: -flag.cost)[:4]
    return score, len(hit), decision, [flag.reason.texts[0] for flag in costliest if decision != "approve"]


def by_strategy(strategy, row):
    answers = []
    for own in strategy.rule_lists:
        hit = [rule for rule in own.rules if holds(rule.conditions, row)]
        answers += [(rule.decision, rule.name, [reason.texts[0] for reason in rule.reasons]) for rule in hit[:1]]
    if row["b"] is None:
        answers.append(("refer", "required_inputs", ["b is missing"]))
    if strategy.has_cutoff:
        _, _, decision, reasons = by_flags(strategy.scorer, row)
        answers.append((decision, "flags", reasons))
    return max(answers, key=lambda answer: DECISIONS.index(answer[0]), default=("approve", None, []))


def random_rows(rng):
    numbers = np.where(rng.random((300, 4)) < 0.1, np.nan, rng.integers(0, 11, (300, 4)))
    return pl.DataFrame(numbers, schema=NAMES).fill_nan(None)


def reasons_in(scored):
    return [scored[name] for name in REASONS if scored[name] is not None]


@pytest.mark.parametrize("seed", range(10))
def test_each_flag_that_holds_costs_its_points_and_the_costliest_are_the_reasons(seed):
    rng = np.random.default_rng(seed)
    flags = random_flags(rng, decides=True)
    rows = random_rows(rng)
    scores = riskrules.Model(flags).score(rows)
    assert scores.columns == ["score", "pd", "flags", "decision", *REASONS]
    for row, scored in zip(rows.to_dicts(), scores.to_dicts(), strict=True):
        assert (scored["score"], scored["flags"], scored["decision"], reasons_in(scored)) == by_flags(flags, row)
        assert scored["pd"] == pytest.approx(1 / (1 + 50 * 2 ** ((scored["score"] - 600) / 20)))


@pytest.mark.parametrize("seed", range(40))
def test_the_worst_decision_stands_and_the_first_that_gave_it_is_named(seed, tmp_path):
    rng = np.random.default_rng(seed)
    scorer = [None, random_flags(rng, decides=False), random_flags(rng, decides=True)][min(seed % 4, 2)]
    strategy = Strategy(
        metadata=METADATA,
        columns=COLUMNS,
        rule_lists=tuple(random_rules(rng, step) for step in rng.permutation(["policy", "knockouts"]).tolist()),
        scorer=scorer,
        required={"b": "b is missing"} | (scorer.required if scorer else {}),
    )
    riskrules.Model(strategy).save(tmp_path / "strategy.json")
    stored = riskrules.load(tmp_path)
    assert stored.content == strategy

    rows = random_rows(rng)
    scores = stored.score(rows)
    assert scores.columns == ["decision", "decided_by", *REASONS, *(["pd", "score"] if scorer else [])]
    for row, scored in zip(rows.to_dicts(), scores.to_dicts(), strict=True):
        assert (scored["decision"], scored["decided_by"], reasons_in(scored)) == by_strategy(strategy, row)
        assert not scorer or scored["score"] == by_flags(scorer, row)[0]
