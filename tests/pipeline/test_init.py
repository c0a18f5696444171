"""What `init` guesses, and what it refuses to."""

import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import loans

from riskrules.data.sample.guesses import likely_meaning
from riskrules.data.sample.special_codes import special_codes


def summary(cli):
    cli("run", "c.yaml", "--out", "run", "--quick")
    return json.loads(Path("run/summary.json").read_text())


def test_unnamed_outcomes_stop_with_their_counts_and_the_command_to_type(cli):
    statuses = ["Charged Off"] * 60 + ["Default"] * 50 + ["Old: Charged Off"] * 40 + ["Current"] * 70 + ["Paid"] * 1280
    loans(1500).with_columns(y=pl.Series(statuses)).write_csv("my loans.csv")
    printed = cli("init", "my loans.csv", "--target", "y", "--bad", "Charged Off", "--out", "c.yaml", status=2)
    assert all(line in printed for line in ("1,280  Paid", "70  Current", "50  Default", "40  Old: Charged Off"))
    assert not Path("c.yaml").exists()
    cli(*shlex.split(printed.splitlines()[-1])[1:])
    found = summary(cli)
    assert sum(sample["bad"] for sample in found["metrics"].values()) == 150
    assert found["exclusions"] == {"indeterminate": 70}


def test_the_suggested_meanings_heed_a_denial():
    assert {likely_meaning(word) for word in ("Never defaulted", "Non default", "未逾期", "Paid")} == {"good"}
    assert {likely_meaning(word) for word in ("90+ DPD", "Non-performing", "Defaulted", "逾期")} == {"bad"}


def test_a_sampling_weight_is_proposed_and_a_cars_weight_is_not(cli):
    frame = loans(3000)
    frame.with_columns(weight=4.75 - 3.75 * pl.col("y")).write_csv("loans.csv")
    cli("init", "loans.csv", "--target", "y", "--out", "c.yaml")
    assert "  weight: weight  # guessed" in Path("c.yaml").read_text() and "leak" not in Path("c.yaml").read_text()
    bad = frame["y"].sum()
    assert summary(cli)["metrics"]["train"]["rate"] == pytest.approx(bad / (bad + 4.75 * (3000 - bad)), rel=0.01)
    frame.with_columns(weight=900 + pl.int_range(3000) % 9 * 100).write_csv("cars.csv")
    cli("init", "cars.csv", "--target", "y", "--out", "cars.yaml")
    assert "  # weight: weight  # if this is a sampling weight" in Path("cars.yaml").read_text()


@pytest.mark.parametrize(
    ("codes", "values", "expected"),
    [
        ({-7: 900, -8: 40, -9: 300}, range(84), [-9, -8, -7]),
        ({-7: 1, -8: 40, -9: 300}, range(2, 800), [-9, -8, -7]),
        ({-8: 400}, range(20), [-8]),
        ({96: 5, 98: 200}, range(14), [96, 98]),
        ({-999: 50, 997: 9, 998: 9, 999: 9}, range(60), [-999, 997, 998, 999]),
        ({-2: 300, -1: 500}, range(9), []),
        ({-250: 2, -13: 3, -170: 2}, range(0, 9000, 10), []),
    ],
)
def test_special_codes(codes, values, expected):
    cells = [*np.repeat(list(codes), list(codes.values())).tolist(), *values, *values]
    assert special_codes(pl.Series(cells)) == expected


def test_a_saved_index_and_a_repeated_customer_id_are_screened(cli):
    frame = loans(4000).with_columns(
        customer_id=50_000 + pl.int_range(4000) % 700, customer_number_of_loans=pl.int_range(4000) % 90
    )
    frame.sort("y").to_pandas().sample(frac=0.6, random_state=0).to_csv("loans.csv")
    Path("c.yaml").write_text("data: {path: loans.csv}\ntarget: {column: y}\n")
    assert summary(cli)["left_out"] == {
        "column_1": "a row number",
        "customer_id": "an identifier",
        "y": "it is the outcome",
    }


@pytest.mark.parametrize("name", ["Unnamed: 0", "__index_level_0__", "level_0"])
def test_any_unnamed_column_of_distinct_whole_numbers_is_screened(run, name):
    frame = loans(1500).with_columns((pl.int_range(1500) * 7919 % 100_003).alias(name))
    assert run(frame).summary["left_out"][name] == "a row number"
