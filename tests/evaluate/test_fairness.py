"""Outcomes by group: a published example, weights, and the names of the groups."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import alerts, finding, in_months, loans, smooth_book, with_defaults

import riskrules
from riskrules.config.schema import Thresholds
from riskrules.core.samples import Roles
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.fairness import Impact


def counts(sizes):
    group = np.repeat([0, 1], sizes)
    nothing = np.zeros(len(group))
    return Cube.of({"group": group}, Roles(y=nothing, row_status=nothing, draw=nothing)).by("group", size=2)


def test_solasais_impact_ratio():
    impact = Impact.of(counts([340, 3623]), counts([141, 1854]), Thresholds())
    assert (impact.ratio[0], impact.p[0]) == pytest.approx((0.810399, 0.000654), abs=1e-6)


def test_the_scale_of_the_weights_changes_no_table(run):
    frame = loans(5000).with_columns(sex=pl.int_range(5000) % 2, y=pl.when(pl.col("late") < 2).then("y"))
    settings = {"decisions": {"decline_above": 0.12}, "policy": [{"name": "Late", "when": "late >= 2"}]}
    plain = run(frame, settings)
    for weight in (pl.lit(100.0), pl.lit(0.25), pl.when(pl.col("y").is_not_null()).then(8.0)):
        weighted = run(frame.with_columns(w=weight), settings, data={"weight": "w"})
        for key in ("without_proxy", "swap_set", "fairness", "trade_off"):
            assert len(plain.table(key))
            assert_frame_equal(weighted.table(key), plain.table(key))


def test_a_value_spelt_like_the_blanks_keeps_its_own_group(run):
    frame = loans(3000).with_columns(sex=pl.Series(["F", "Missing", "Missing", None, "M"] * 600))
    groups = run(frame).summary["fairness"]["sex"]["groups"]
    assert {name: group["n"] for name, group in groups.items()} == {
        "F": 600,
        "M": 600,
        '"Missing"': 1200,
        "Missing": 600,
    }


def test_an_unfair_card_is_found_beside_a_fair_tree(run):
    rng = np.random.default_rng(0)
    is_female = rng.random(20_000) < 0.5
    strong = pl.DataFrame(rng.normal(size=(20_000, 6)).round(2), [f"x{i}" for i in range(6)])
    shops = rng.random((20_000, 6)) < np.where(is_female, 0.85, 0.15)[:, None]
    frame = strong.hstack(pl.DataFrame(shops.astype(int), [f"shop{i}" for i in range(6)])).with_columns(
        sex=np.where(is_female, "F", "M"), risk=-2.5 + 0.6 * strong.sum_horizontal() + 0.17 * shops.sum(axis=1)
    )
    frame = with_defaults(frame)
    result = run(frame, decisions={"target_approval_rate": 0.6})
    statuses = {(item["model"], item["check"]): item["status"] for item in result.findings}
    assert (statuses["tree", "fairness"], statuses["tree", "proxies"]) == ("pass", "pass")
    assert (statuses["scorecard", "fairness"], statuses["scorecard", "proxies"]) == ("act", "review")
    assert "comes most from shop" in finding(result, "fairness", "scorecard")["message"]

    scored = frame.hstack(result.scorecard.score(frame))
    approval = dict(scored.group_by("sex").agg((pl.col("decision") == "approve").mean()).rows())
    assert dict(result.table("scorecard_fairness").select("group", "approval_rate").rows()) == pytest.approx(approval)
    assert result.table("scorecard_without_proxy")["without"][1].startswith("shop")


AGE_COLUMNS = {
    "age_at_application": pl.col("years"),
    "loan_applicant_age": pl.col("years"),
    "is_senior": pl.col("years") >= 62,
    "DAYS_BIRTH": -366 * pl.col("years"),
    "birth_year": 2024 - pl.col("years"),
    "age_band": pl.col("years").replace_strict(
        {years: "18-39" if years < 40 else "40-61" if years < 62 else "62+" for years in range(18, 85)}
    ),
}


def aged(name, extra):
    frame = smooth_book(10_000).with_columns(years=np.random.default_rng(1).integers(18, 85, 10_000))
    return with_defaults(frame.with_columns(AGE_COLUMNS[name].alias(name)), extra)


@pytest.mark.parametrize("name", AGE_COLUMNS)
def test_an_age_penalty_is_found_in_each_model_and_age_gets_its_table(run, name):
    frame = aged(name, 1.5 * (pl.col("years") >= 62))
    result = run(frame.drop("years"), decisions={"decline_above": 0.3})
    for model, scorer, key in (
        ("tree", result.model, "fairness"),
        ("scorecard", result.scorecard, "scorecard_fairness"),
    ):
        age = finding(result, "age", model)
        assert (age["status"], age["columns"]) == ("act", [name])
        is_approved = scorer.score(frame)["decision"] == "approve"
        expected = {
            "Under 62": is_approved.filter(frame["years"] < 62),
            "62 and over": is_approved.filter(frame["years"] >= 62),
        }
        assert result.table(key).select("group", "n", "approval_rate").rows() == [
            (group, len(own), pytest.approx(own.mean())) for group, own in expected.items()
        ]


def test_favouring_the_elderly_is_no_finding(run):
    frame = aged("age_at_application", (40 - pl.col("years")) / 20).drop("years")
    columns = {"age_at_application": {"monotone": "decreasing"}}
    result = run(frame, decisions={"decline_above": 0.15}, features={"columns": columns})
    assert result.table("fairness")["impact_ratio"][1] > 1.2
    assert not [item for item in alerts(result) if item["check"] in ("age", "fairness", "proxies")]


def test_an_age_inside_an_oblique_sum_is_checked_too(run):
    frame = aged("age_at_application", pl.col("years") / 25 - 2).drop("years")
    result = run(frame, tree={"algorithm": "oblique"}, scorecard=False)
    assert any("age_at_application" in rule["rule"] and "*" in rule["rule"] for rule in result.model.rules)
    assert finding(result, "age")["status"] == "act"


def test_a_postcode_is_a_finding_without_any_protected_column(run):
    frame = smooth_book(6000).with_columns(zip_code=pl.Series(["100xx", "606xx", "941xx"] * 2000))
    found = finding(run(with_defaults(frame, pl.col("zip_code") == "606xx")), "proxies")
    assert (found["status"], found["columns"]) == ("review", ["zip_code"])


def test_a_gap_that_opens_only_out_of_time_is_found(run):
    frame = in_months(smooth_book(20_000), 2022).with_columns(sex=np.random.default_rng(1).choice(["F", "M"], 20_000))
    is_late = pl.col("day") >= pl.date(2023, 9, 1)
    frame = with_defaults(frame).with_columns(bureau=pl.col("bureau") - 90 * (is_late & (pl.col("sex") == "F")))
    result = run(
        frame, data={"date": "day"}, split={"out_of_time_from": "2023-09-01"}, decisions={"decline_above": 0.2}
    )
    assert result.table("scorecard_fairness")["impact_ratio"].min() > 0.9
    found = finding(result, "fairness", "scorecard")
    assert found["status"] == "act" and "out of time" in found["message"]


def test_a_date_of_birth_gives_the_table_by_age_whatever_one_mistyped_date_says(run):
    frame = aged("birth_year", 0).with_columns(
        day=pl.date(pl.when(pl.int_range(10_000) == 7).then(2042).otherwise(2024), 6, 1)
    )
    frame = frame.with_columns(date_of_birth=pl.date("birth_year", 3, 1).dt.strftime("%Y-%m-%d")).drop("birth_year")
    result = run(frame.drop("years"), data={"date": "day"}, decisions={"decline_above": 0.2})
    elderly = (frame["years"] >= 62).sum()
    for own in (result, riskrules.monitor(result.model, frame)):
        assert own.table("fairness")["n"].to_list() == [10_000 - elderly, elderly]
