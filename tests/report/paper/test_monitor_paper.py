"""What page one of a monitoring report claims, and when it gives no all-clear."""

import re

import numpy as np
import polars as pl
import pytest
from paper_text import chapter, jargon_in, table_rows, text_of, tiles
from support import dated, finding, loans

import riskrules

TARGET = {"target": {"column": "y"}}
DECIDED = {"decisions": {"decline_above": 0.2}}


@pytest.fixture(scope="module")
def model():
    return riskrules.fit(loans(4000), TARGET | DECIDED)


def then_july(july):
    return pl.concat([dated(loans(6000, seed=1)), july.with_columns(day=pl.date(2024, 7, 1))])


def page_of(model, frame, folder):
    return chapter(riskrules.monitor(model, frame, folder, reading={"date": "day"}).folder)


def test_monitoring_opens_with_the_latest_month_and_what_moved(model, tmp_path):
    training = loans(4000)
    latest = loans(1000, seed=2, shift=12)
    frame = then_july(latest)
    result = riskrules.monitor(model, frame, tmp_path / "out", reading={"date": "day"})
    page = chapter(result.folder)
    now, before = [(model.score(rows)["decision"] == "approve").mean() for rows in (latest, training)]
    assert text_of(page, "claim") == (
        f"In July 2024, the decision tree approved {now:.1%} of applications, against {before:.1%} when it was built."
    )
    assert text_of(page, "evidence").startswith("These inputs have moved: debt.")
    assert tiles(page)["Predicted to actual"][0] == f"{model.score(frame)['pd'].mean():.1%} → {frame['y'].mean():.1%}"
    status, values, *shares = table_rows(page)[0]
    cut = float(re.fullmatch(r"debt > ([\d.]+)", values)[1])
    assert [status, *shares] == [
        "Act",
        *(f"{np.mean(rows['debt'].to_numpy() > cut):.1%}" for rows in (training, latest)),
    ]
    assert f"{values} from {shares[0]} to {shares[1]}" in text_of(page, "alerts")
    assert "Large shift" in (result.folder / "report.html").read_text()
    assert not jargon_in(result.folder)


@pytest.mark.parametrize(
    ("rows", "shift", "month", "inputs"),
    [
        (600, 12, "July", "These inputs have moved: debt."),
        (600, 0, "July", "No fitted input has clearly moved in July 2024."),
        (200, 25, "June", "Inputs have moved, though not clearly in June 2024: see the findings."),
    ],
)
def test_a_quiet_month_is_the_headline_and_one_just_begun_is_not_hidden(model, tmp_path, rows, shift, month, inputs):
    page = page_of(model, then_july(loans(rows, seed=2, shift=shift)), tmp_path / "out")
    assert text_of(page, "claim").startswith(f"In {month} 2024")
    assert text_of(page, "evidence").startswith(inputs)


def test_a_handful_of_rows_is_not_called_steady(model, tmp_path):
    page = chapter(riskrules.monitor(model, loans(5, seed=1), tmp_path / "out").folder)
    assert text_of(page, "evidence").startswith("Whether the inputs have moved was not assessed.")
    assert "Steady" not in text_of(page)


def test_a_policy_has_no_fitted_inputs_to_clear(run, tmp_path):
    built = run(loans(2000), policy=[{"name": "Debt", "when": "debt > 60"}], strategy=["policy"], scorecard=False)
    result = riskrules.monitor(riskrules.load(built.folder / "strategy.json"), loans(2000, shift=20), tmp_path / "out")
    page = chapter(result.folder)
    assert text_of(page, "evidence").startswith("Whether the inputs have moved was not assessed.")
    assert tiles(page)["Inputs that moved"][0] == "–"
    assert finding(result, "psi_inputs")["status"] == "not_assessed"


def test_a_month_without_weight_gives_no_approval_rate_of_nothing(tmp_path):
    model = riskrules.fit(loans(4000).with_columns(w=2.0), TARGET | DECIDED | {"data": {"weight": "w"}})
    frame = then_july(loans(1000, seed=2)).with_columns(w=(pl.col("day").dt.month() < 7).cast(pl.Float64))
    approved = (model.score(frame.filter(pl.col("w") > 0))["decision"] == "approve").mean()
    assert f"approved {approved:.1%} of applications" in text_of(page_of(model, frame, tmp_path / "out"), "claim")
