"""A run's checks on simulated books with a known truth: intervals and planted faults."""

import json

import numpy as np
import polars as pl
import pytest
from support import book, finding, loans

import riskrules
from riskrules.core.metrics import jeffreys_interval

TARGET = {"target": {"column": "y"}}


def test_test_intervals_cover_the_true_rates():
    population, truth = book(300_000, seed=999)
    covered = []
    for seed in range(60):
        model, test = riskrules.fit(loans(5000, seed), TARGET), loans(2500, 1000 + seed)
        true = pl.DataFrame({"rule_id": model.score(population)["rule_id"], "truth": truth}).group_by("rule_id").mean()
        seen = test.hstack(model.score(test)).group_by("rule_id").agg(pl.len(), pl.sum("y")).join(true, "rule_id")
        low, high = jeffreys_interval(seen["y"], seen["len"])
        covered += ((low <= seen["truth"].to_numpy()) & (seen["truth"].to_numpy() <= high)).tolist()
    assert 0.93 <= np.mean(covered) <= 0.98


def test_a_planted_proxy_is_found(run):
    rng, frame = np.random.default_rng(0), loans(12_000)
    frame = frame.with_columns(
        gender=np.where(rng.random(12_000) < np.where(frame["debt"] > 50, 0.9, 0.25), "F", "M"),
        religion=rng.integers(0, 3, 12_000),
    )
    result = run(frame, decisions={"decline_above": 0.12})
    assert finding(result, "proxies")["columns"] == ["debt", "gender"]
    assert {f["columns"][0]: f["status"] for f in result.findings if f["check"] == "fairness"} == {
        "gender": "act",
        "religion": "pass",
    }
    approval = dict(
        frame.hstack(result.model.score(frame)).group_by("gender").agg((pl.col("decision") == "approve").mean()).rows()
    )
    assert result.summary["fairness"]["gender"]["groups"]["F"]["impact_ratio"] == pytest.approx(
        approval["F"] / approval["M"]
    )
    assert "Refitted without debt" in (result.folder / "report.html").read_text()


def test_findings_on_a_poor_tree_come_worst_first(run):
    frame = loans(3000).with_columns(who=pl.int_range(3000) // 2, day=pl.date(2020 + pl.int_range(3000) % 5, 1, 1))
    frame = frame.with_columns(
        y=pl.when(pl.col("day").dt.year() == 2024).then(pl.col("noise") > 0).otherwise("y"),
        months=pl.when(pl.col("months") > 90).then("months"),
    )
    tree = {"min_samples_leaf": 5, "max_leaves": None, "max_depth": 9}
    result = run(
        frame,
        data={"customer": "who", "date": "day"},
        split={"out_of_time_from": "2024"},
        tree=tree,
        prune={"method": "none"},
        report={"bootstraps": 5},
        quick=False,
    )
    flagged = {item["check"] for item in result.findings if item["status"] in ("act", "review")}
    assert {
        "overfitting",
        "thin_leaves",
        "out_of_time",
        "calibration",
        "customer_overlap",
        "out_of_time_rates",
        "rank_order",
    } <= flagged
    statuses = [item["status"] for item in result.findings]
    assert statuses == sorted(statuses, key=["act", "review", "not_assessed", "pass"].index)
    with pytest.raises(riskrules.CheckFailed, match="overfitting"):
        result.fail_on("review")


def test_a_real_segment_is_stable_and_the_cutoff_counts_are_right(demo):
    summary, rules = json.loads((demo / "summary.json").read_text()), pl.read_csv(demo / "rules.csv")
    assert summary["stability"]["columns"]["debt_ratio"] == 1 and summary["stability"]["rule_overlap"][0] > 0.8
    stopped, test = rules.filter(pl.col("decision") != "approve"), summary["metrics"]["test"]
    assert (test["precision"], test["recall"]) == pytest.approx(
        (stopped["test_bad"].sum() / stopped["test_n"].sum(), stopped["test_bad"].sum() / test["bad"])
    )
    assert "compliant" not in (demo / "report.html").read_text().lower()
