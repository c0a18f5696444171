"""Do the decisions meet their target, and do they last?"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import finding, in_months, smooth_book, with_defaults


def test_a_missed_target_is_to_act_on_and_shows_in_the_terminal(cli):
    is_new = np.random.default_rng(0).random(6000) < 0.45
    with_defaults(pl.DataFrame({"new": is_new.astype(int), "risk": -3 + 1.5 * is_new})).write_csv("loans.csv")
    config = {"data": {"path": "loans.csv"}, "target": {"column": "y"}, "decisions": {"target_approval_rate": 0.92}}
    Path("c.yaml").write_text(json.dumps(config))
    printed = " ".join(cli("run", "c.yaml", "--quick", "--fail-on", "act", status=1).split())
    assert "100.0% of the training rows are approved, where 92.0% was asked." in printed
    assert "No model of this run meets it" in printed


def test_a_missed_target_names_the_model_that_meets_it(run):
    tree = {"max_leaves": 2, "cut_margin": 0}
    result = run(with_defaults(smooth_book(6000)), tree=tree, decisions={"target_approval_rate": 0.92})
    missed = finding(result, "target", "tree")
    assert missed["status"] == "act" and missed["message"].endswith("The scorecard meets it.")
    assert finding(result, "target", "scorecard")["status"] == "pass"


def test_a_bad_rate_that_held_out_rows_break_is_a_missed_target(run):
    frame = smooth_book(12_000).with_columns(part=pl.Series(["train", "test"] * 6000))
    settings = {"split": {"column": "part"}, "decisions": {"target_bad_rate": 0.08}}
    assert finding(run(with_defaults(frame), settings), "target")["status"] == "pass"
    assert finding(run(with_defaults(frame, pl.col("part") == "test"), settings), "target")["status"] == "act"
    frame = frame.with_columns(part=pl.Series(["train", "test", "oot"] * 4000))
    missed = finding(run(with_defaults(frame, pl.col("part") == "oot"), settings), "target")
    assert missed["status"] == "act" and "out of time" in missed["message"]


def with_inquiries(later_share):
    """3.3% of the applicants of 2022 have many inquiries, and default half of the time."""
    rng = np.random.default_rng(0)
    frame = in_months(smooth_book(40_000), 2022)
    many = rng.random(40_000) < np.where(frame["day"].dt.year() == 2022, 0.033, later_share)
    frame = frame.with_columns(inquiries=np.where(many, 9, rng.integers(0, 4, 40_000)), risk=np.where(many, 0.3, -3.0))
    return with_defaults(frame)


@pytest.mark.parametrize("model", ["tree", "scorecard"])
def test_decline_rules_that_collapse_out_of_time_are_found_with_their_cause(run, model):
    settings = {"data": {"date": "day"}, "split": {"out_of_time_from": "2023"}, "decisions": {"decline_above": 0.25}}
    frame = with_inquiries(later_share=0.002)
    result = run(frame, settings)
    later = (frame.filter(pl.col("day").dt.year() == 2023)["inquiries"] == 9).mean()
    found = finding(result, "decisions", model)
    assert (found["status"], found["columns"]) == ("act", ["inquiries"])
    assert f"to {later:.1%} in the rows out of time" in found["message"]

    periods = result.table("decision_periods" if model == "tree" else "scorecard_decision_periods")
    january = frame.filter(pl.col("day") == pl.date(2022, 1, 15))
    declined = january.filter(inquiries=9)
    expected = (len(declined) / len(january), declined["y"].mean() / january["y"].mean())
    assert periods.select("decline_rate", "lift").row(0) == pytest.approx(expected)
    assert finding(run(with_inquiries(later_share=0.033), settings), "decisions", model)["status"] == "pass"


def test_the_card_has_its_own_trade_off_with_the_chosen_cutoff(run):
    frame = with_defaults(smooth_book(9000)).with_columns(
        part=pl.Series(["train", "train", "test"] * 3000), dti=pl.when(pl.int_range(9000) % 199 > 0).then("dti")
    )
    result = run(frame, split={"column": "part"}, decisions={"target_approval_rate": 0.8})
    test = frame.hstack(result.scorecard.score(frame)).filter(part="test")
    (chosen,) = result.table("scorecard_trade_off").filter("chosen").to_dicts()
    approved = test.filter(decision="approve")
    assert (chosen["n"], chosen["bad"]) == (len(approved), approved["y"].sum())
    assert chosen["share"] == pytest.approx(len(approved) / len(test))
    assert result.table("scorecard_calibration")["expected_bad"].sum() == pytest.approx(test["pd"].sum())


def test_lending_clubs_collapsed_rule_and_its_miscalibration_are_found(cli, public):
    example = Path(__file__).parents[2] / "examples" / "lendingclub.yaml"
    # It is the tree with the best cuts that misses its PDs.
    settings = ("--set", f"data.path={public('lendingclub.csv.gz')}", "--set", "tree.cut_margin=0")
    cli("run", example, *settings, "--quick", "--out", "out")
    findings = json.loads(Path("out/summary.json").read_text())["findings"]
    of_tree = {item["check"]: item for item in findings if item["model"] == "tree"}
    assert of_tree["calibration"]["status"] == of_tree["decisions"]["status"] == "review"
    assert "inq_last_6mths" in of_tree["decisions"]["columns"]
