"""Columns that are no features are left out, with the reason."""

from pathlib import Path

import polars as pl
import pytest
from support import loans

import riskrules


def test_a_saved_index_and_a_repeated_customer_id_are_screened(cli):
    frame = loans(4000).with_columns(
        customer_id=50_000 + pl.int_range(4000) % 700, customer_number_of_loans=pl.int_range(4000) % 90
    )
    frame.sort("y").to_pandas().sample(frac=0.6, random_state=0).to_csv("loans.csv")
    Path("c.yaml").write_text("data: {path: loans.csv}\ntarget: {column: y}\n")
    assert riskrules.run("c.yaml", "run", quick=True).summary["left_out"] == {
        "column_1": "a row number",
        "customer_id": "an identifier",
        "y": "it is the outcome",
    }


@pytest.mark.parametrize("name", ["Unnamed: 0", "__index_level_0__", "level_0"])
def test_any_unnamed_column_of_distinct_whole_numbers_is_screened(run, name):
    frame = loans(1500).with_columns((pl.int_range(1500) * 7919 % 100_003).alias(name))
    assert run(frame).summary["left_out"][name] == "a row number"
