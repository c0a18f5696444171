"""Simulated books with a known truth: intervals, alerts, planted faults, `check` and `diff`."""

import json
import shutil
from pathlib import Path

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


def alerts(model, frame):
    return [item for item in riskrules.monitor(model, frame).findings if item["status"] in ("act", "review")]


def test_an_unchanged_population_seldom_raises_an_alert(run):
    raised = {"model": [], "scorecard": []}
    for seed in range(10):
        result = run(loans(6000, seed))
        for name, found in raised.items():
            found += [
                bool(alerts(getattr(result, name), loans(rows, 100 * seed + k)))
                for k, rows in enumerate([150, 1000, 4000, 20_000] * 3, 50)
            ]
    assert np.mean(raised["model"]) <= 0.1 and np.mean(raised["scorecard"]) <= 0.1


@pytest.mark.parametrize("name", ["model", "scorecard"])
def test_drift_and_a_doubling_of_defaults_are_found(cli, run, name):
    def dated(frame):
        return frame.with_columns(day=pl.date(2025, pl.int_range(pl.len()) % 3 + 1, 20).dt.strftime("%d/%m/%Y"))

    path = run(dated(loans(8000)), data={"date": "day"}).folder / f"{name}.json"

    def monitored(frame, status):
        dated(frame).write_csv("new.csv")
        cli("monitor", path, "new.csv", "--out", "out", "--overwrite", "--fail-on", "act", status=status)
        summary = json.loads(Path("out/summary.json").read_text())
        return summary, {item["check"]: item for item in summary["findings"]}

    summary, found = monitored(loans(4000, 1, shift=9).drop("y"), 1)
    assert found["psi_inputs"]["columns"] == ["debt"] and found["actual_vs_expected"]["status"] == "not_assessed"
    assert list(summary["periods"]) == ["2025-01", "2025-02", "2025-03"] and Path("out/report.xlsx").exists()
    _, found = monitored(loans(4000, 2, odds=2), 1)
    assert (found["actual_vs_expected"]["status"], found["psi_inputs"]["status"]) == ("act", "pass")
    summary, _ = monitored(loans(4000, 3).with_columns(debt=pl.when(pl.col("noise") > -0.25).then("debt")), 1)
    assert 0.25 < summary["columns"]["debt"]["psi"] < 10 and summary["columns"]["debt"]["blank_rate"] == pytest.approx(
        0.4, abs=0.03
    )
    summary, found = monitored(
        loans(4000, 4).filter(pl.col("debt") < 45, late=0).with_columns(pl.col("y").shuffle(1)), 1
    )
    assert (summary["rules"][0]["n"], summary["rules"][0]["rate"]) == (0, None) and found["auc_drop"]["status"] == "act"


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


def test_the_age_check(run):
    frame = loans(6000).drop("months", "noise", "job")
    assert finding(run(frame.with_columns(age=pl.col("debt") + 12).drop("debt")), "age")["status"] == "review"
    assert (
        finding(
            run(
                frame.with_columns(age=95 - pl.col("debt")).drop("debt"),
                features={"columns": {"age": {"monotone": "decreasing"}}},
            ),
            "age",
        )["status"]
        == "pass"
    )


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
        "distinct_leaves",
        "out_of_time",
        "calibration",
        "customer_overlap",
        "missing_rates",
        "stability",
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


def test_check_notices_any_change_and_can_refit(cli, demo):
    assert "byte for byte" in cli("check", demo, "--refit")
    for name in ("sql/duckdb.sql", "summary.json"):
        shutil.copytree(demo, "copy", dirs_exist_ok=True)
        Path("copy", name).write_text((demo / name).read_text().replace("45", "46"))
        assert f"{name}: changed" in cli("check", "copy", status=1)
    assert "not a run folder" in cli("check", ".", status=2)


def test_diff_counts_the_decisions_that_flip(cli):
    frame = loans(5000)
    frame.write_csv("loans.csv")
    models = [
        riskrules.fit(frame, TARGET | {"tree": {"max_leaves": n}, "decisions": {"decline_above": 0.12}})
        for n in (3, 12)
    ]
    for model, name in zip(models, ("old.json", "new.json"), strict=True):
        model.save(name)
    flips = (models[0].score(frame)["decision"] != models[1].score(frame)["decision"]).sum()
    printed = cli("diff", "old.json", "new.json", "loans.csv")
    assert f"{flips:,} of 5,000 decisions flip" in printed and "removed" in printed and flips
    assert "What changed" not in cli("diff", "old.json", "old.json")


def test_compare_lists_every_algorithm(cli):
    loans(1200).write_csv("loans.csv")
    Path("c.yaml").write_text("data: {path: loans.csv}\ntarget: {column: y}\n")
    lines = {line.split()[0]: line for line in cli("compare", "c.yaml").splitlines() if line.strip()}
    assert "Does not apply" in lines["id3"] and all(
        "0." in lines[name] for name in ("cart", "guided", "c45", "oblique")
    )
