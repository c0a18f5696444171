"""The probes reach every boundary that can change an answer."""

from dataclasses import replace

import polars as pl
import pytest
from awkward import INPUTS, METADATA, SUM, Mixed, as_frame, awkward_rows, random_mixed, random_tree, walked

from riskrules.export.probe_partition import are_apart
from riskrules.export.probes import expected_outputs, probe_rows
from riskrules.model.condition import Condition
from riskrules.model.rule_table import Rule
from riskrules.model.schema import Column


def policy(columns, *conditions):
    """A `first` table with a rule for each tuple of conditions."""
    rules = tuple(
        Rule(title=f"Rule {number}", conditions=own, values={"policy_id": number, "action": "decline"})
        for number, own in enumerate([*conditions, ()], 1)
    )
    return Mixed(METADATA, tuple(columns), {"policy": rules})


def changed_conditions(condition, column):
    """Each boundary, moved a little."""
    yield replace(condition, missing=not condition.missing)
    for position in range(len(column.special or column.categories)):
        yield replace(condition, listed=tuple(set(condition.listed) ^ {position}))
    for bound in ("low", "high"):
        cut = getattr(condition, bound)
        if cut is not None:
            step = max(abs(cut) * 1e-6, 1 if column.storage == "integer" else 1e-6)
            yield replace(condition, **{bound: cut + step})
            yield replace(condition, **{bound: cut - step})


def changed_models(model):
    ((table, rules),) = model.rules.items()
    for position, rule in enumerate(rules):
        for condition in rule.conditions:
            for changed in changed_conditions(condition, model.column[condition.column]):
                conditions = tuple(changed if own is condition else own for own in rule.conditions)
                new_rules = (*rules[:position], replace(rule, conditions=conditions), *rules[position + 1 :])
                yield changed, replace(model, rules={table: new_rules})


def differ_on(frame, first, second):
    return not expected_outputs(first, frame).equals(expected_outputs(second, frame))


@pytest.mark.parametrize("table", ["policy", "flags"])
@pytest.mark.parametrize("seed", range(6))
def test_a_change_that_many_awkward_rows_show_is_shown_by_the_probes(table, seed):
    model = random_mixed(seed, [table], oblique=seed % 2 == 1)
    probes = probe_rows(model, extreme=False)
    rows = as_frame(awkward_rows(2000, nan=False, infinite=False))
    unseen = [(condition, other) for condition, other in changed_models(model) if not differ_on(probes, model, other)]
    assert [condition for condition, other in unseen if differ_on(rows, model, other)] == []


def test_a_late_rule_is_reached_past_many_that_take_ordinary_values():
    columns = [Column(f"x{number}", "number", "integer") for number in range(30)]
    model = policy(columns, *((Condition(column.name, missing=True, rest=True, high=5.0),) for column in columns))
    probes = probe_rows(model)
    found = pl.concat([probes, expected_outputs(model, probes)], how="horizontal")
    assert {(5, 30), (None, 30), (6, 31)} <= set(found.select("x29", "policy_id").rows())


def test_an_oblique_cut_is_reached_past_a_rule_on_one_of_its_terms():
    earlier = Condition("order", missing=True, rest=True, high=12.34)
    model = policy([*INPUTS, SUM], (earlier,), (Condition(SUM.name, rest=True, high=9.97),))
    probes = probe_rows(model, extreme=False)
    near_cut = probes.filter((pl.col("score") - 0.3 * pl.col("order") - 9.97).abs() < 1e-6)
    assert {2, 3} <= set(expected_outputs(model, near_cut)["policy_id"])


@pytest.mark.parametrize("seed", range(3))
def test_every_leaf_that_awkward_rows_reach_has_a_probe(seed):
    tree = random_tree(seed, leaves=30)
    probed = {walked(tree, row) for row in probe_rows(tree).to_dicts()}
    assert {walked(tree, row) for row in awkward_rows(2000)} <= probed


@pytest.mark.parametrize("seed", range(3))
def test_a_widened_condition_of_a_tree_is_shown_although_earlier_rules_hide_some_of_it(seed):
    """SQL takes the first rule that holds, so the tree is changed as a `first` table."""
    tree = random_tree(seed, leaves=12)
    model = policy(INPUTS, *(leaf.conditions for leaf in tree.leaves))
    probes = probe_rows(tree, extreme=False)
    rows = as_frame(awkward_rows(1000, nan=False, infinite=False))
    unseen = [(condition, other) for condition, other in changed_models(model) if not differ_on(probes, model, other)]
    assert [condition for condition, other in unseen if differ_on(rows, model, other)] == []


def test_pairs_of_conditions_are_apart_where_their_overlap_is_empty():
    model = random_tree(3, leaves=60)
    conditions = {own for rule in model.table.rules for own in rule.conditions}
    for name in {own.column for own in conditions}:
        own = [condition for condition in conditions if condition.column == name]
        assert are_apart(own).tolist() == [[(first & second).is_empty for second in own] for first in own]
