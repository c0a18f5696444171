"""What a run and monitoring say of calibrated PDs and of grades."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import alerts, book, finding, in_months, loans

import riskrules

FRAME = loans(8000)
SECTIONS = {
    "target": {"column": "y"},
    "calibration": {"default_rate": 0.03},
    "grades": {"A": 0.012, "B": 0.03, "C": 0.08, "D": 1},
    "decisions": {"target_bad_rate": 0.02},
}


@pytest.fixture(scope="module")
def shifted(tmp_path_factory):
    return riskrules.run(SECTIONS, tmp_path_factory.mktemp("shifted") / "run", data=FRAME, quick=True)


def test_observed_rates_stay_and_the_shift_raises_no_alert(shifted, run):
    unshifted = run(FRAME)
    assert shifted.metrics["test"]["brier"] == pytest.approx(unshifted.metrics["test"]["brier"], abs=1e-6)
    plain = unshifted.table("rules")
    rules = shifted.table("rules")
    observed = ["rule_key", "train_n", "train_rate", "test_rate", "test_low"]
    assert rules.select(observed).equals(plain.select(observed))
    assert shifted.table("calibration")["fitted_pd"].to_numpy() == pytest.approx(plain["pd"].to_numpy(), abs=1e-5)
    assert shifted.table("pd_shift")["mean_pd"].to_numpy() == pytest.approx(0.03, abs=1e-6)
    for check in ("calibration", "grades", "target"):
        assert finding(shifted, check)["status"] == "pass"
    assert not alerts(shifted)


def test_the_table_of_grades_is_that_of_the_scored_test_rows(shifted):
    samples = riskrules.split(SECTIONS, data=FRAME)["sample"]
    for key, model in (("grades", shifted.model), ("scorecard_grades", shifted.scorecard)):
        scored = model.score(FRAME, keep="y").filter(samples == "test")
        expected = scored.group_by("grade").agg(n=pl.len(), bad=pl.col("y").sum(), pd=pl.col("pd").mean()).sort("grade")
        table = shifted.table(key).filter(pl.col("sample") == "test", pl.col("n") > 0)
        assert table.select("grade", "n", "bad").rows() == expected.select("grade", "n", "bad").rows()
        assert table["mean_pd"].to_numpy() == pytest.approx(expected["pd"].to_numpy())
        n, bad, pd = table.select("n", "bad", "fitted_pd").to_numpy().T
        assert table["binomial_p"].to_numpy() == pytest.approx(stats.binom.sf(bad - 1, n, pd))
        assert table["jeffreys_p"].to_numpy() == pytest.approx(stats.beta.cdf(pd, bad + 0.5, n - bad + 0.5))


def test_the_checks_still_fail_where_later_loans_are_worse(run):
    frame = pl.concat([in_months(FRAME, 2020), in_months(loans(4000, seed=3, odds=3), 2022, count=6)])
    result = run(frame, SECTIONS, data={"date": "day"}, split={"out_of_time_from": "2022-01-01"})
    for check in ("calibration", "grades", "target"):
        assert finding(result, check, "tree")["status"] == "act"


def test_monitoring_holds_new_loans_to_the_published_pds(shifted):
    def statuses(frame):
        result = riskrules.monitor(shifted.scorecard, frame, window_months=0)
        assert result.table("grades")["n"].sum() == len(frame)
        return [finding(result, check)["status"] for check in ("actual_vs_expected", "grades")]

    at_long_run_rate, truth = book(20_000, seed=5, odds=np.exp(shifted.scorecard.content.shift.log_odds))
    assert truth.mean() == pytest.approx(0.03, abs=0.003)
    assert statuses(at_long_run_rate) == ["pass", "pass"]
    assert statuses(loans(20_000, seed=5)) == ["act", "act"]


def test_one_grade_for_all_cannot_pass(run):
    result = run(FRAME.head(2000), grades={"A": 0.0001, "B": 1}, scorecard=False)
    assert finding(result, "grades")["status"] == "not_assessed"


def test_a_saved_challenger_is_shifted_and_graded_too(run):
    challengers = {"save": True, "forest": {"trees": 5}, "boosting": {"rounds": 5}}
    off = {"flags": False, "scorecard": False, "report": {"bootstraps": 0}, "split": {"test": 0}}
    result = run(FRAME.head(2000), SECTIONS | off, quick=False, challengers=challengers)
    for name in ("forest", "boosting"):
        scores = riskrules.load(result.folder / f"{name}.json").score(FRAME.head(2000))
        assert scores["pd"].mean() == pytest.approx(0.03, abs=1e-6)
        assert ((scores["pd"] <= 0.03) == scores["grade"].is_in(["A", "B"])).all()
