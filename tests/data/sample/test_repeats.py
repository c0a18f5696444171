"""Rows and customers that repeat stay on one side of the split."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from support import finding, smooth_book, with_defaults

import riskrules

TARGET = {"target": {"column": "y"}}


def once(rows=1000):
    noise = np.random.default_rng(1).normal(size=(rows, 8)).round(2)
    return with_defaults(smooth_book(rows)).hstack(pl.DataFrame(noise)).with_row_index("who")


def repeated(frame, times=5):
    return pl.concat([frame] * times).sample(fraction=1, shuffle=True, seed=0)


def parted(frame, config=TARGET):
    """How many customers have rows in both samples. The run does not see `who`."""
    samples = riskrules.split(config, data=frame.drop("who"))["sample"]
    assert 0.25 < (samples == "test").mean() < 0.35
    return (frame.with_columns(samples).group_by("who").agg(pl.n_unique("sample"))["sample"] > 1).sum()


@pytest.mark.parametrize("name", ["customer_id", "Client No", "account_key", "cif_no", "account_no", "customer"])
def test_an_id_that_repeats_is_kept_together_although_its_rows_differ(name):
    frame = repeated(once()).with_columns((pl.col("who") + 50_000).alias(name), dti=pl.int_range(5000) % 613 / 10)
    assert parted(frame) == 0


@pytest.mark.parametrize("times", [2, 5])
def test_copies_are_kept_together_whatever_their_ids_and_dates(times):
    frame = repeated(once(), times).with_columns(
        loan_id=pl.int_range(pl.len()), opened=pl.date(2020, pl.int_range(pl.len()) % 12 + 1, 1)
    )
    assert parted(frame) == 0


@pytest.mark.parametrize(("name", "values"), [("months_on_book", 36), ("last_pymnt_amnt", 90_000), ("gender", 2)])
def test_a_column_that_varies_does_not_hide_a_customer(name, values):
    varying = np.random.default_rng(0).integers(0, values, 5000)
    assert parted(repeated(once()).with_columns(pl.Series(name, varying))) == 0


def test_inputs_that_follow_from_each_other_are_no_customer():
    amount = np.random.default_rng(0).integers(10, 900, 5000) * 50
    frame = with_defaults(smooth_book(5000))
    derived = frame.with_columns(**{f"amount_{part}": amount / part for part in range(1, 7)})
    assert riskrules.split(TARGET, data=derived).equals(riskrules.split(TARGET, data=frame))


@pytest.mark.parametrize("idle_risk", [-3.0, 0.0])
def test_idle_accounts_are_no_customer_although_they_look_alike(idle_risk):
    rng = np.random.default_rng(0)
    is_idle = rng.random(8000) < 0.08
    bills = np.where(is_idle[:, None], 0, rng.integers(1, 90_000, (8000, 6)))
    frame = pl.DataFrame(bills).with_columns(limit=rng.integers(1, 40, 8000), risk=-1.5 + idle_risk * is_idle)
    frame = with_defaults(frame)
    assert riskrules.split(TARGET, data=frame).equals(riskrules.split(TARGET, data=frame.select("limit", "y")))


def test_split_refuses_an_id_that_repeats_as_a_run_does():
    with pytest.raises(riskrules.InputError, match="repeats a value"):
        riskrules.split(TARGET | {"data": {"id": "who"}}, data=repeated(once()))


def test_copies_do_not_flatter_the_test_auc_and_are_a_finding(run):
    result = run(repeated(once()).drop("who"))
    fresh = once(20_000)[1000:]
    truth = result.model.score(fresh)["pd"]
    assert result.metrics["test"]["auc"] == pytest.approx(roc_auc_score(fresh["y"], truth), abs=0.06)
    assert finding(result, "customer_overlap")["status"] == "review"
    assert "Whole rows repeat" in " ".join(result.summary["reading"])


def test_a_placeholder_is_no_customer():
    frame = repeated(once(), 3).with_columns(
        customer_id=pl.when(pl.col("who") < 600).then(pl.col("who") + 1).otherwise(0)
    )
    assert (
        parted(frame.with_columns(who=pl.when(pl.col("who") < 600).then("who").otherwise(pl.int_range(3000) + 600)))
        == 0
    )


@pytest.mark.parametrize("inputs", [3, 8, 12, 16, 24])
@pytest.mark.parametrize("dependence", [0, 1])
def test_binary_inputs_split_as_usual(inputs, dependence):
    rng = np.random.default_rng(inputs)
    flags = (rng.normal(size=(5000, inputs)) + dependence * rng.normal(size=(5000, 1)) > 0.5).astype(int)
    frame = with_defaults(pl.DataFrame(flags).with_columns(risk=-2.5 + flags[:, :3].sum(axis=1) * 0.7))
    told_apart = frame.with_columns(noise=rng.random(5000))
    assert riskrules.split(TARGET, data=frame).equals(riskrules.split(TARGET, data=told_apart))


def test_copies_on_both_sides_of_a_given_split_are_a_finding(run):
    frame = repeated(once()).with_columns(part=pl.Series(["train", "train", "test", "train"] * 1250))
    overlap = finding(run(frame.rename({"who": "customer_id"}), split={"column": "part"}), "customer_overlap")
    assert overlap["status"] == "review" and "belong to" in overlap["message"]
