"""Only the ratios of the weights matter."""

import numpy as np
import polars as pl
import pytest
from support import loans

import riskrules


@pytest.mark.parametrize("algorithm", ["cart", "c45", "guided", "oblique"])
def test_the_scale_of_the_weights_changes_no_model(run, algorithm):
    frame = loans(3000).with_columns(w=np.random.default_rng(1).choice([1, 2.5, 7], 3000))
    results = [
        run(frame.with_columns(pl.col("w") * factor), data={"weight": "w"}, tree={"algorithm": algorithm})
        for factor in (1, 1 / 3, 1000)
    ]
    for name in ("model.json", "scorecard.json"):
        assert len({result.summary["outputs"][name] for result in results}) == 1


def test_the_order_of_weighted_rows_changes_no_model():
    frame = loans(3000).select("late", "job", "y", w=np.random.default_rng(1).choice([1, 2.5, 7], 3000))
    config = {"target": {"column": "y"}, "data": {"weight": "w"}}
    assert riskrules.fit(frame, config).content == riskrules.fit(frame.reverse(), config).content
