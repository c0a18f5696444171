"""Outcomes by group: a published example, weights, and the names of the groups."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import loans

from riskrules.config.schema import Thresholds
from riskrules.core.samples import Roles
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.fairness import Impact


def counts(sizes):
    group = np.repeat([0, 1], sizes)
    nothing = np.zeros(len(group))
    return Cube.of({"group": group}, Roles(y=nothing, row_status=nothing, draw=nothing)).by("group", size=2)


def test_solasais_impact_ratio():
    impact = Impact.of(counts([340, 3623]), counts([141, 1854]), Thresholds())
    assert (impact.ratio[0], impact.p[0]) == pytest.approx((0.810399, 0.000654), abs=1e-6)


def test_the_scale_of_the_weights_changes_no_table(run):
    frame = loans(5000).with_columns(sex=pl.int_range(5000) % 2, y=pl.when(pl.col("late") < 2).then("y"))
    settings = {"decisions": {"decline_above": 0.12}, "policy": [{"name": "Late", "when": "late >= 2"}]}
    plain = run(frame, settings)
    for weight in (pl.lit(100.0), pl.lit(0.25), pl.when(pl.col("y").is_not_null()).then(8.0)):
        weighted = run(frame.with_columns(w=weight), settings, data={"weight": "w"})
        for key in ("without_proxy", "swap_set", "fairness", "trade_off"):
            assert len(plain.table(key))
            assert_frame_equal(weighted.table(key), plain.table(key))


def test_a_value_spelt_like_the_blanks_keeps_its_own_group(run):
    frame = loans(3000).with_columns(sex=pl.Series(["F", "Missing", "Missing", None, "M"] * 600))
    groups = run(frame).summary["fairness"]["sex"]["groups"]
    assert {name: group["n"] for name, group in groups.items()} == {
        "F": 600,
        "M": 600,
        '"Missing"': 1200,
        "Missing": 600,
    }
