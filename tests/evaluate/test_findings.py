"""A run's checks on simulated books with a known truth: intervals and planted faults."""

import json
import re

import numpy as np
import polars as pl
import pytest
from support import alerts, book, finding, in_months, loans, smooth_book, with_defaults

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
    tree = {"min_samples_leaf": 5, "max_leaves": None, "max_depth": 9, "cut_margin": 0}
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


def test_each_model_gets_every_check_and_every_finding_names_its_model(demo):
    findings = json.loads((demo / "summary.json").read_text())["findings"]
    checks = {
        model: {item["check"] for item in findings if item["model"] == model} for model in ("tree", "scorecard", None)
    }
    assert checks["scorecard"] == checks["tree"] | {"scorecard"}
    assert {"calibration", "stability", "fairness", "proxies", "age", "decisions", "sql"} <= checks["tree"]
    assert checks[None] == {
        "validation",
        "customer_overlap",
        *(f"policy_{name}" for name in ("dead", "redundant", "chance", "nulls")),
    }


def test_clean_books_seldom_raise_a_finding(run):
    raised = [
        alerts(run(with_defaults(smooth_book(rows, seed), seed=seed), decisions={"decline_above": 0.2}))
        for seed, rows in enumerate([3000, 6000] * 5)
    ]
    assert sum(map(bool, raised)) <= 2


def test_a_leak_under_a_neutral_name_is_found_by_its_pure_values(run):
    frame = loans(6000).with_columns(balance=pl.col("y") * pl.col("noise").clip(0))
    leak = finding(run(frame), "leak")
    share = frame.filter(pl.col("balance") > 0)["y"].sum() / frame["y"].sum()
    assert (leak["status"], leak["columns"]) == ("act", ["balance"])
    assert int(re.search(r"hold (\d+)%", leak["message"])[1]) == pytest.approx(100 * share, abs=4)


def later_differs(extra, rows=40_000):
    """Half of the loans are out of time, and have `extra` added to their log odds."""
    frame = in_months(smooth_book(rows), 2022)
    return with_defaults(frame, pl.when(pl.col("day").dt.year() == 2023).then(extra).otherwise(0))


OUT_OF_TIME = {"data": {"date": "day"}, "split": {"out_of_time_from": "2023"}, "decisions": {"decline_above": 0.2}}


def test_calibration_that_is_right_on_average_and_wrong_by_rule_is_found(run):
    result = run(later_differs(-0.5 * (pl.col("risk") + 1.65)), OUT_OF_TIME)
    assert result.metrics["oot"]["rate"] == pytest.approx(result.metrics["train"]["rate"], rel=0.05)
    for model, segment in (("tree", "rule 1 ("), ("scorecard", "score ≤")):
        found = finding(result, "calibration", model)
        assert found["status"] == "review"
        assert (
            found["message"].startswith("Default rates in the rows out of time miss their PDs")
            and segment in found["message"]
        )


def test_a_significant_but_immaterial_gap_is_no_finding(run):
    result = run(later_differs(0.08, rows=400_000), OUT_OF_TIME)
    assert result.metrics["oot"]["rate_low"] > result.metrics["train"]["rate_high"]
    assert not alerts(result)


def test_a_ranking_that_turns_round_out_of_time_fails_each_models_checks(run):
    result = run(later_differs(-2 * (pl.col("risk") + 2)), OUT_OF_TIME)
    for model in ("tree", "scorecard"):
        failed = {item["check"] for item in alerts(result) if item["model"] == model}
        assert {"out_of_time", "rank_order", "out_of_time_rates", "decisions"} <= failed
    assert "no longer much riskier" in finding(result, "decisions")["message"]
    assert finding(result, "scorecard")["columns"] == ["dti", "bureau"]


def test_test_rows_without_the_pattern_fail_the_checks_on_overfitting(run):
    frame = smooth_book(20_000).with_columns(part=pl.Series(["train", "test"] * 10_000))
    frame = with_defaults(frame, pl.when(part="test").then(-2 - pl.col("risk")).otherwise(0))
    result = run(frame, split={"column": "part"}, decisions={"decline_above": 0.2})
    for model in ("tree", "scorecard"):
        failed = {item["check"] for item in alerts(result) if item["model"] == model}
        assert {"overfitting", "underfitting", "train_vs_test"} <= failed


def test_a_few_test_rows_cannot_show_that_a_model_is_weak(run):
    frame = with_defaults(smooth_book(6000)).with_columns(part=pl.lit("train"))
    # Twenty applicants, each once good and once bad: the AUC is 0.5, give or take 0.09.
    test = pl.concat(frame.head(20).with_columns(y=pl.lit(y, frame["y"].dtype), part=pl.lit("test")) for y in (0, 1))
    weak = finding(run(pl.concat([frame, test]), split={"column": "part"}), "underfitting", "scorecard")
    assert weak["status"] == "not_assessed" and "0.500" in weak["message"]


def test_a_split_that_decides_and_does_not_last_is_found(run):
    frame = smooth_book(20_000).with_columns(part=pl.Series(["train", "test"] * 10_000), risk=-2.0)
    frame = with_defaults(frame, pl.when(part="train").then(1.5 * (pl.col("dti") > 40)).otherwise(0))
    result = run(frame, split={"column": "part"}, tree={"max_leaves": 2}, decisions={"decline_above": 0.2})
    found = finding(result, "distinct_leaves", "tree")
    assert found["status"] == "review" and "(1 / 2)" in found["message"]


def test_an_outage_that_would_approve_everyone_is_found_although_blanks_are_no_safer(run):
    frame = smooth_book(9000).with_columns(risk=-3 + 2.5 * (pl.col("dti") > 50))
    frame = with_defaults(frame).with_columns(dti=pl.when(pl.int_range(9000) % 50 > 0).then("dti"))
    for model in ("tree", "scorecard"):
        assert "dti (to 100.0%)" in finding(run(frame, decisions={"decline_above": 0.25}), "outage", model)["message"]


def test_what_could_not_fail_does_not_pass(run):
    frame = with_defaults(smooth_book(3000)).with_columns(sex=pl.lit("F"))
    result = run(frame, decisions={"decline_above": 0.99})
    for check in ("proxies", "fairness", "decisions"):
        assert {item["status"] for item in result.findings if item["check"] == check} == {"not_assessed"}
    assert finding(run(frame, decisions={"decline_above": 0.001}), "decisions")["status"] == "act"
    assert "pass" not in {
        item["status"] for item in riskrules.monitor(result.model, frame[:1], window_months=0).findings
    }


def test_a_tree_of_noise_is_unstable(run):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(3000, 30))).with_columns(y=rng.integers(0, 2, 3000))
    result = run(frame, tree={"max_leaves": 6}, prune={"method": "none"}, challengers=False, quick=False)
    assert finding(result, "stability", "tree")["status"] == "review"


def test_a_model_far_behind_the_challengers_is_found(run):
    result = run(
        with_defaults(smooth_book(10_000)),
        tree={"max_leaves": 2},
        scorecard=False,
        flags=False,
        report={"bootstraps": 0},
        quick=False,
    )
    assert finding(result, "challengers", "tree")["status"] == "review"


def test_blanks_that_score_best_are_found_with_what_an_outage_would_do(run):
    is_blank = pl.int_range(pl.len()) % 3 == 0
    frame = with_defaults(smooth_book(9000), pl.when(is_blank).then(-5 - pl.col("risk")).otherwise(0))
    frame = frame.with_columns(bureau=pl.when(~is_blank).then("bureau"))
    result = run(frame, split={"test": 0}, decisions={"decline_above": 0.15})
    for model, scorer in (("tree", result.model), ("scorecard", result.scorecard)):
        rate = (scorer.score(frame.with_columns(bureau=None))["decision"] == "approve").mean()
        outage = finding(result, "outage", model)
        assert (outage["status"], outage["columns"]) == ("review", ["bureau"])
        assert f"bureau (to {rate:.1%})" in outage["message"]
        assert finding(result, "missing_rates", model)["columns"] == ["bureau"]

    required = run(frame, decisions={"decline_above": 0.15}, features={"columns": {"bureau": {"required": True}}})
    assert finding(required, "outage")["status"] == "pass"


def test_the_record_lists_every_setting_that_differs_from_its_default(run):
    thresholds = {"impact_review": 0.5, "impact_act": 0.8}
    result = run(
        loans(2000),
        report={"thresholds": thresholds},
        features={"columns": {"debt": {"required": False}}},
        split={"seed": 42},
    )
    assert result.table("settings").rows() == [
        ("target.column", "y", None),
        ("features.columns.debt.required", "false", None),
        ("report.thresholds.impact_review", "0.5", "0.9"),
    ]
    assert "report.thresholds.impact_review" in (result.folder / "report.html").read_text()
