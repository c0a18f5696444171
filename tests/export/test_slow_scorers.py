"""The exports are compared with the product's scoring, and that with scorers that share no code with it."""

import pytest
from awkward import (
    added_up,
    as_frame,
    assert_same,
    awkward_rows,
    random_card,
    random_mixed,
    random_tree,
    walked,
    worked_out,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from riskrules import Model

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")


@given(st.integers(0, 10**6), st.sampled_from([2, 14, 60]))
@settings(max_examples=25)
def test_the_model_scores_as_a_plain_walk_does(seed, leaves):
    rows = awkward_rows(300, seed)
    frame = as_frame(rows)

    tree = random_tree(seed, leaves, oblique=True)
    assert Model(tree).score(frame)["rule_id"].to_list() == [walked(tree, row) for row in rows]
    card = random_card(seed)
    assert Model(card).score(frame)["score"].to_list() == [added_up(card, row) for row in rows]
    mixed = random_mixed(seed, oblique=True)
    assert_same(Model(mixed).score(frame).drop("id").rows(), [worked_out(mixed, row) for row in rows])
