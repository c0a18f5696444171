"""What `init` guesses, and what it refuses to."""

import json
import shlex
from pathlib import Path

import polars as pl
import pytest
from support import loans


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


def test_a_name_that_is_set_is_kept(cli):
    loans(1200).write_csv("loans.csv")
    cli("init", "loans.csv", "--target", "y", "--out", "c.yaml", "--set", "name=mine")
    assert "name: mine" in Path("c.yaml").read_text()
