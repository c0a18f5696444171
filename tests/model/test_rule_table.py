"""Each hit policy against testing every rule on every loan."""

import random

import numpy as np
import pytest

from riskrules.model.condition import Condition
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.schema import Column

COLUMNS = {name: Column(name, "number", "float") for name in "abc"}


def table(hit_policy, rules, **options):
    return RuleTable(
        name="Test", hit_policy=hit_policy, columns=COLUMNS, output_types={"points": int}, rules=tuple(rules), **options
    )


def random_rule(rng):
    conditions = [
        Condition(name, rest=True, low=rng.randrange(9), missing=rng.random() < 0.5)
        for name in rng.sample("abc", rng.randint(1, 3))
    ]
    return Rule(title="Rule", conditions=tuple(conditions), values={"points": rng.randrange(-50, 50)})


def holds(rule, loan):
    return all(c.missing if np.isnan(loan[c.column]) else loan[c.column] > c.low for c in rule.conditions)


@pytest.mark.parametrize("seed", range(12))
def test_first_and_sum_give_what_testing_each_rule_gives(seed):
    rng = random.Random(seed)
    rules = [random_rule(rng) for _ in range(seed % 6)]
    loans = [{name: rng.choice([*range(10), np.nan]) for name in COLUMNS} for _ in range(200)]
    values = {name: np.array([loan[name] for loan in loans]) for name in COLUMNS}
    hit = [[rule.values["points"] for rule in rules if holds(rule, loan)] for loan in loans]

    summed = table("sum", rules)
    assert summed.outputs(summed.hits(values, 200), 200)["points"].to_list() == [sum(points) for points in hit]
    first = table("first", [*rules, Rule(title="Else", conditions=(), values={"points": 99})])
    assert first.outputs(first.hits(values, 200), 200)["points"].to_list() == [[*points, 99][0] for points in hit]


def test_a_table_that_could_leave_a_loan_without_an_answer_is_refused():
    rules = [random_rule(random.Random(0))]
    with pytest.raises(ValueError, match="must take every loan"):
        table("first", rules)
    with pytest.raises(ValueError, match="no one of them gives a loan its id"):
        table("sum", rules, id_output="points")
