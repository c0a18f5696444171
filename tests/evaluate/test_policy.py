"""The audit of the policy in force, and the loans that the new rules would decide otherwise."""

import json
from pathlib import Path

import polars as pl
import pytest
from support import finding, in_duckdb, loans

import riskrules

POLICY = {
    "High debt": "debt > 55",
    "Higher debt": "debt > 65",
    "New": "months < 12",
    "Never": "late > 99",
    "Late": "late >= 2",
}

SWAP_CONFIG = {
    "split": {"column": "part"},
    "policy": [{"name": "a", "when": "debt > 52"}],
    "decisions": {"decline_above": 0.3},
}


def counts_by_query(frame, when, earlier):
    """What the audit should count for a rule's condition, given those of the rules before it."""
    any_earlier = " OR ".join(["FALSE", *earlier])
    any_rule = " OR ".join(POLICY.values())
    sql = f"""
        SELECT
            count(*) FILTER ({when}) AS hits,
            count(y) FILTER ({when}) AS n,
            count(*) FILTER ({when} AND y = 1) AS bad,
            count(*) FILTER ({when} AND ({any_earlier}) IS NOT TRUE) AS waterfall_hits,
            count(*) FILTER (({when}) IS NULL AND ({any_rule}) IS NOT TRUE) AS null_slips
        FROM applications"""
    return in_duckdb(sql, frame).row(0, named=True)


def loans_in_parts():
    return loans(9000).with_columns(part=pl.Series(["train", "train", "test"] * 3000))


def test_policy_counts_equal_plain_queries(cli):
    frame = loans(8000).with_columns(
        y=pl.when(pl.col("noise") < 1.5).then("y"), day=pl.date(2024, pl.int_range(8000) % 12 + 1, 5)
    )
    frame.write_csv("loans.csv")
    policy = [{"name": name, "when": when} for name, when in POLICY.items()]
    config = {"data": {"path": "loans.csv", "date": "day"}, "target": {"column": "y"}, "policy": policy}
    Path("c.yaml").write_text(json.dumps(config))
    assert "High debt" in cli("audit", "c.yaml", "--out", "out", "--fail-on", "review", status=1)

    summary = json.loads(Path("out/summary.json").read_text())
    earlier = []
    for found, when in zip(summary["policy"], POLICY.values(), strict=True):
        expected = counts_by_query(frame, when, earlier)
        assert {key: found[key] for key in expected} == expected
        earlier.append(when)
    rules_named = {item["check"]: item["message"].partition(": ")[2] for item in summary["findings"]}
    assert rules_named["policy_dead"] == "Never."
    assert rules_named["policy_redundant"] == "Higher debt."
    assert rules_named["policy_chance"] == "New."


def test_the_swap_set_counts_test_rows(run):
    frame = loans_in_parts()
    result = run(frame, SWAP_CONFIG)
    scored = frame.hstack(result.model.score(frame))
    swapped_in = scored.filter(pl.col("debt") > 52, part="test", decision="approve")
    swap_in = result.summary["swap_set"]["decisions"]["swap_in"]
    assert swap_in["n"] == len(swapped_in)
    assert swap_in["bad"] == swapped_in["y"].sum()

    equal = result.summary["swap_set"]["equal_approval"]
    assert equal["swap_in"]["n"] == equal["swap_out"]["n"] > 0
    assert equal["swap_in"]["rate"] < equal["swap_out"]["rate"]


def test_loans_that_the_policy_declined_get_only_an_estimated_rate(run):
    only_booked_have_outcomes = loans_in_parts().with_columns(y=pl.when(pl.col("debt") <= 52).then("y"))
    result = run(only_booked_have_outcomes, SWAP_CONFIG, tree={"cut_margin": 0})
    swap_in = result.summary["swap_set"]["decisions"]["swap_in"]
    assert swap_in["rate"] is None
    assert swap_in["estimated_rate"] > 0
    assert finding(result, "sql")["status"] == "pass"
    assert "estimate: no observed outcomes" in (result.folder / "report.html").read_text()


@pytest.mark.parametrize(("when", "cause"), [("DEBTT > 45", "Did you mean 'debt'"), ("debt >> ", "not valid SQL")])
def test_an_impossible_rule_is_refused(run, when, cause):
    with pytest.raises(riskrules.InputError, match=cause):
        run(loans(2000), policy=[{"name": "a", "when": when}])


def test_weights_reach_hit_rates_and_expected_defaults_and_the_headings_say_so(run):
    frame = loans_in_parts().with_columns(w=1 + 3 * (1 - pl.col("y")))
    result = run(frame, SWAP_CONFIG, data={"weight": "w"})
    assert result.table("policy")["hit_rate"][0] == pytest.approx(
        frame.filter(pl.col("debt") > 52)["w"].sum() / frame["w"].sum()
    )
    test = frame.hstack(result.model.score(frame)).filter(part="test")
    calibration = result.table("calibration")
    assert calibration["expected_bad"].sum() == pytest.approx((test["w"] * test["pd"]).sum())
    assert calibration["weighted_bad"].sum() == test["y"].sum()
    for text in ((result.folder / "report.html").read_text(), (result.folder / "rules.txt").read_text()):
        assert "Default rate, weighted" in text
    assert "weighted" in str(result)
    assert ", weighted" not in (run(frame.drop("w"), SWAP_CONFIG).folder / "report.html").read_text()


def test_rejected_applicants_stand_on_the_base_of_the_test_rows_with_a_break_even_rate(run):
    frame = loans_in_parts().with_columns(y=pl.when(pl.col("debt") <= 45).then("y"))
    result = run(frame, SWAP_CONFIG | {"policy": [{"name": "a", "when": "debt > 45"}]})
    scored = frame.hstack(result.model.score(frame))
    test = scored.filter(pl.col("y").is_not_null(), part="test")
    rejected = scored.filter(pl.col("y").is_null())
    share_held_out = len(test) / frame["y"].count()

    cells = {row["cell"]: row for row in result.table("swap_set").filter(comparison="decisions").to_dicts()}
    swapped_in = rejected.filter(decision="approve")
    volume_in = len(swapped_in) * share_held_out
    assert cells["swap_in"]["without_outcome"] == round(volume_in)
    assert cells["swap_in"]["share"] == pytest.approx(len(swapped_in) / len(frame))
    assert cells["swap_in"]["estimated_rate"] == pytest.approx(swapped_in["pd"].mean())

    kept = test.filter(decision="approve")
    new_rate = (kept["y"].sum() + cells["swap_in"]["break_even_rate"] * volume_in) / (len(kept) + volume_in)
    assert new_rate == pytest.approx(test["y"].mean())
    equal = {row["cell"]: row for row in result.table("swap_set").filter(comparison="equal_approval").to_dicts()}
    assert equal["swap_in"]["break_even_rate"] == pytest.approx(equal["swap_out"]["rate"])
