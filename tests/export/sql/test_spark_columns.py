"""Scoring inside Spark."""

import pytest
from awkward import MIXED_MODELS, as_frame, assert_same, awkward_rows, expected_rows

from riskrules import Model


@pytest.mark.xdist_group("spark")
def test_first_and_sum_tables_give_what_a_slow_scorer_gives(spark):
    model = MIXED_MODELS["mixed"]
    rows = awkward_rows(500)
    scored = Model(model).score(spark.createDataFrame(as_frame(rows).to_arrow()))
    assert_same([row[1:] for row in scored.orderBy("id").collect()], expected_rows(model, rows))
