"""The SQL check passes on right SQL, and counts the rows on which changed SQL goes wrong."""

from dataclasses import replace

import pytest
from awkward import MIXED_MODELS, meets_rule, random_card, random_mixed, random_tree

from riskrules.export.probes import probe_rows
from riskrules.export.sql.check import SqlCheck
from riskrules.model.schema import encode

MODELS = MIXED_MODELS | {"oblique": random_mixed(5, oblique=True), "tree": random_tree(0), "card": random_card(0)}


@pytest.mark.parametrize("name", MODELS)
def test_it_passes_and_counts_the_rows_of_a_changed_condition(name):
    model = MODELS[name]
    probes = probe_rows(model)
    values = encode(model.columns, probes)
    check = SqlCheck.of(model)
    assert check.mismatches(probes, values, len(probes)) == 0

    changed = replace(check, conditions=[["1 = 0"], *check.conditions[1:]])
    in_first_rule = sum(meets_rule(model, model.tables[0].rules[0], row) for row in probes.to_dicts())
    assert changed.mismatches(probes, values, len(probes)) == in_first_rule


def test_it_counts_the_rows_of_a_changed_or_unknown_part_of_a_late_rule():
    model = random_tree(0, leaves=120)
    probes = probe_rows(model)
    values = encode(model.columns, probes)
    check = SqlCheck.of(model)
    assert check.mismatches(probes, values, len(probes)) == 0

    rule_index = model.table.rule_index(values, len(probes))
    position = int(rule_index.max())
    parts = check.conditions[position]
    assert len(parts) > 1

    def mismatches_with(changed):
        conditions = [*check.conditions[:position], changed, *check.conditions[position + 1 :]]
        return replace(check, conditions=conditions).mismatches(probes, values, len(probes))

    assert mismatches_with([*parts[:-1], "1 = 0"]) == (rule_index == position).sum()
    unknown_outside = f"NULLIF({' AND '.join(parts)}, FALSE)"
    assert mismatches_with([unknown_outside]) == (rule_index != position).sum()
