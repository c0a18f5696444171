"""Scoring inside Spark."""

import awkward_strategies
import pytest
from awkward import MIXED_MODELS, as_frame, assert_same, awkward_rows, expected_rows

from riskrules import InputError, Model


@pytest.mark.xdist_group("spark")
def test_first_and_sum_tables_give_what_a_slow_scorer_gives(spark):
    model = MIXED_MODELS["mixed"]
    rows = awkward_rows(500)
    scored = Model(model).score(spark.createDataFrame(as_frame(rows).to_arrow()))
    assert_same([row[1:] for row in scored.orderBy("id").collect()], expected_rows(model, rows))


@pytest.mark.xdist_group("spark")
def test_a_strategy_works_out_its_derived_columns(spark):
    model = awkward_strategies.random_strategy(0)
    rows = awkward_strategies.rows_with_operands(300)
    frame = spark.createDataFrame(awkward_strategies.as_frame(rows).to_arrow())
    # The frame's own column of that name is only handed on.
    scored = Model(model).score(
        frame.withColumns({"derived_5": -frame.id, "applied at": frame["applied at"].cast("string")}),
        keep=["derived_5"],
    )
    expected = [(number, -number, *own) for number, own in enumerate(awkward_strategies.exact_outputs(model, rows))]
    assert_same(scored.orderBy("id").collect(), expected)
    with pytest.raises(InputError, match="expects dates"):
        Model(model).score(frame.withColumn("opened", frame.id))
    with pytest.raises(Exception, match="not written as 2011-12-31"):
        Model(model).score(frame.withColumn("opened", frame.purpose)).collect()
