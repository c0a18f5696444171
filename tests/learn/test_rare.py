"""The rule for rare values, alone and wherever a tree applies it."""

import numpy as np
import polars as pl
import pytest
from support import tiny

from riskrules.learn.rare import RARE_ROWS, fewest_rows_to_judge, is_rare


@pytest.mark.parametrize(("min_leaf", "fewest"), [(1, 1), (4, 4), (RARE_ROWS, RARE_ROWS), (500, RARE_ROWS)])
@pytest.mark.parametrize("one_row", [1, 2**40])
def test_a_value_is_rare_under_ten_rows_unless_it_could_fill_a_leaf(min_leaf, fewest, one_row):
    rows = np.arange(30)
    rare = is_rare(rows * one_row, min_leaf * one_row, is_other=False, one_row=one_row)
    assert rows[rare].tolist() == list(range(fewest))
    assert fewest_rows_to_judge(min_leaf) == fewest


def test_the_bin_of_other_categories_is_rare_however_full():
    assert is_rare(10_000, min_leaf=1, is_other=True, one_row=1)


@pytest.mark.parametrize("overrides", [[], [{"node": "root", "split": "x", "at": 1}]], ids=["found", "forced"])
@pytest.mark.parametrize("odd_value", [None, -999], ids=["blank", "special"])
@pytest.mark.parametrize("count", [RARE_ROWS - 1, RARE_ROWS])
def test_good_loans_with_a_rare_value_take_the_riskier_side_and_are_counted(overrides, odd_value, count):
    x = [1] * 60 + [2] * 60 + [odd_value] * count
    y = [1] * 3 + [0] * 57 + [1] * 40 + [0] * 20 + [0] * count
    model = tiny(
        {"x": x, "y": y},
        tree={"min_samples_leaf": 20, "max_depth": 1},
        columns={"x": {"special": [-999]}},
        overrides=overrides,
    )
    new = pl.DataFrame({"x": [odd_value, 1, 2]})
    odd, safer, riskier = model.score(new)["rule_id"]
    routed_by_default = model.oddities(new).get("x", {}).get("routed by default", 0)
    assert safer != riskier
    assert (odd, routed_by_default) == ((riskier, 1) if count < RARE_ROWS else (safer, 0))


@pytest.mark.parametrize("overrides", [[], [{"node": "root", "split": "x", "categories": ["safe"]}]])
def test_many_rare_categories_together_still_take_the_riskier_side(overrides):
    x = ["safe"] * 60 + ["risky"] * 60 + [f"rare {i}" for i in range(15)] * 2
    y = [1] * 3 + [0] * 57 + [1] * 40 + [0] * 20 + [0] * 30
    model = tiny({"x": x, "y": y}, tree={"min_samples_leaf": 20, "max_depth": 1}, overrides=overrides)
    assert model.score(pl.DataFrame({"x": ["rare 3", "risky", "safe"]}))["rule_id"].to_list() == [1, 1, 2]


def test_a_forced_split_may_name_a_category_that_is_rare_at_its_node():
    region = ["north"] * 65 + ["south"] * 40
    job = ["safe"] * 30 + ["risky"] * 30 + ["few"] * 45
    y = [0] * 30 + [1] * 30 + [0] * 45
    overrides = [
        {"node": "root", "split": "region", "categories": ["north"]},
        {"node": "1", "split": "job", "categories": ["safe", "few"]},
    ]
    model = tiny({"region": region, "job": job, "y": y}, tree={"min_samples_leaf": 20}, overrides=overrides)
    few, safe, risky = model.score(pl.DataFrame({"region": "north", "job": ["few", "safe", "risky"]}))["rule_id"]
    assert few == safe != risky
