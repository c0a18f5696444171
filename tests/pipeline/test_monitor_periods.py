"""Monitoring judges the latest month, and outcomes only where they can be judged."""

import datetime

import numpy as np
import polars as pl
import pytest
from support import alerts, finding, in_months, smooth_book, with_defaults

import riskrules

LAST_MONTH = pl.col("day") == datetime.date(2025, 12, 15)
MATURE = {"window_months": 12, "as_of": "2027-01-01"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    config = {"data": {"date": "day"}, "target": {"column": "y"}, "decisions": {"target_approval_rate": 0.8}}
    frame = with_defaults(in_months(smooth_book(30_000), 2022))
    return riskrules.run(config, tmp_path_factory.mktemp("built") / "run", data=frame, quick=True)


@pytest.fixture(params=["model", "scorecard"])
def model(request, built):
    return getattr(built, request.param)


def later(rows=48_000, first_year=2024, count=24):
    return in_months(smooth_book(rows, seed=1), first_year, count)


def test_a_steady_book_is_quiet_and_passes_only_when_it_is_known_to_be_mature(model):
    frame = with_defaults(later(), seed=1)
    unknown = riskrules.monitor(model, frame)
    assert not alerts(unknown) and "cannot pass until" in unknown.text(120)
    for check in ("actual_vs_expected", "auc_drop"):
        assert finding(unknown, check)["status"] == "not_assessed"
        assert finding(riskrules.monitor(model, frame, **MATURE), check)["status"] == "pass"
        assert finding(riskrules.monitor(model, frame.drop("day"), window_months=0), check)["status"] == "pass"
    assert finding(unknown, "approval_rate")["model"] == model.content.type_name


@pytest.mark.parametrize(("first_year", "count"), [(2024, 24), (2018, 96)])
def test_a_unit_change_in_the_last_month_is_found_however_long_the_span(model, first_year, count):
    frame = later(first_year=first_year, count=count).drop("risk")
    frame = frame.with_columns(dti=pl.when(LAST_MONTH).then(pl.col("dti") / 100).otherwise("dti"))
    result = riskrules.monitor(model, frame)
    assert result.summary["columns"]["dti"]["psi"] < 0.1  # over all rows, it hardly shows
    assert result.summary["columns"]["dti"]["status"] == "act"
    for check in ("psi_inputs", "psi_rules", "approval_rate"):
        found = finding(result, check)
        assert (found["status"], found["columns"]) == ("act", ["dti"]) and "2025-12" in found["message"]
    rate = (model.score(frame.filter(LAST_MONTH))["decision"] == "approve").mean()
    assert f"to {rate:.1%}." in finding(result, "approval_rate")["message"]


@pytest.mark.parametrize("rows", [5, 1200])
def test_neither_a_month_that_has_not_ended_nor_a_mistyped_date_hides_the_one_before(model, rows):
    frame = later().drop("risk")
    begun = frame.head(rows).with_columns(day=pl.date(pl.when(pl.int_range(rows) > 0).then(2026).otherwise(2062), 1, 2))
    frame = pl.concat([frame.with_columns(bureau=pl.when(~LAST_MONTH).then("bureau")), begun])
    found = finding(riskrules.monitor(model, frame), "approval_rate")
    assert found["status"] == "act" and "100.0% lack a required input" in found["message"]


@pytest.mark.parametrize("window", [{}, MATURE])
def test_worse_defaults_in_the_last_month_are_found(model, window):
    frame = with_defaults(later(), LAST_MONTH.cast(pl.Float64), seed=1)
    found = finding(riskrules.monitor(model, frame, **window), "actual_vs_expected")
    assert found["status"] == "act"
    assert found["message"].startswith(f"{frame.filter(LAST_MONTH)['y'].mean():.2%} defaulted in 2025-12")


def young_book():
    """The book is worse than expected, but a loan's default shows only in the course of its first year."""
    frame = with_defaults(later(), 0.3, seed=1)
    share_seen = (datetime.date(2025, 12, 31) - pl.col("day")).dt.total_days() / 365
    return frame.with_columns(y=pl.col("y") * (share_seen > np.random.default_rng(2).random(len(frame))))


def test_young_cohorts_do_not_hide_a_worse_book(cli, built, model):
    frame = young_book()
    assert finding(riskrules.monitor(model, frame), "actual_vs_expected")["status"] in ("act", "review")
    result = riskrules.monitor(model, frame, window_months=12, as_of="2025-12-31")
    mature = frame.filter(pl.col("day").dt.year() == 2024)
    assert (result.metrics["n"], result.metrics["bad"]) == (len(mature), mature["y"].sum())
    assert finding(result, "actual_vs_expected")["status"] in ("act", "review")

    frame.write_csv("new.csv")
    cli(
        "monitor",
        built.folder,
        "new.csv",
        "--window-months",
        12,
        "--as-of",
        "2025-12-31",
        "--fail-on",
        "review",
        status=1,
    )
    assert "whole number" in cli("monitor", built.folder, "new.csv", "--window-months", -1, status=2)


@pytest.mark.parametrize("young_from", ["2025-07-01", "2024-04-01", "2020-01-01"])
def test_young_cohorts_whose_only_known_outcomes_are_defaults_raise_no_alarm(model, young_from):
    is_young = pl.col("day") >= datetime.date.fromisoformat(young_from)
    frame = with_defaults(later(), seed=1).with_columns(y=pl.when(~is_young | (pl.col("y") == 1)).then("y"))
    assert not alerts(riskrules.monitor(model, frame))
    assert not alerts(riskrules.monitor(model, frame.drop("day")))
    worse = with_defaults(later(), 1.0, seed=1).with_columns(y=pl.when(~is_young | (pl.col("y") == 1)).then("y"))
    assert finding(riskrules.monitor(model, worse), "actual_vs_expected")["status"] == "act"


def test_a_model_without_a_date_or_window_takes_both_from_the_command():
    model = riskrules.fit(with_defaults(smooth_book(10_000)), {"target": {"column": "y"}})
    frame = young_book()
    window = {"window_months": 12, "as_of": "2025-12-31"}
    assert riskrules.monitor(model, frame.rename({"day": "application_date"}), **window).metrics["n"] == 24_000
    assert riskrules.monitor(model, frame, reading={"date": "DAY"}, **window).metrics["n"] == 24_000
    with pytest.raises(riskrules.InputError, match="data.date=COLUMN"):
        riskrules.monitor(model, frame, **window)


def test_fairness_is_judged_in_the_latest_month_where_the_column_is_there(model):
    frame = later().drop("risk").with_columns(Gender=np.random.default_rng(3).choice(["F", "M"], 48_000))
    assert finding(riskrules.monitor(model, frame.drop("Gender")), "fairness")["status"] == "not_assessed"
    assert finding(riskrules.monitor(model, frame), "fairness")["status"] == "pass"

    is_more_indebted = pl.col("dti") + (pl.int_range(pl.len()) // 24 % 30) > 45
    frame = frame.with_columns(
        Gender=pl.when(~LAST_MONTH).then("Gender").when(is_more_indebted).then(pl.lit("F")).otherwise(pl.lit("M"))
    )
    result = riskrules.monitor(model, frame)
    found = finding(result, "fairness")
    assert found["status"] == "act" and "2025-12" in found["message"]
    last = frame.hstack(model.score(frame)).filter(LAST_MONTH)
    approval = dict(last.group_by("Gender").agg((pl.col("decision") == "approve").mean()).rows())
    assert result.table("fairness_periods")["impact_ratio"][-1] == pytest.approx(approval["F"] / approval["M"])


@pytest.mark.parametrize("kind", ["tree", "scorecard"])
def test_a_model_of_a_weighted_sample_sees_no_drift_in_the_whole_population(kind):
    frame = with_defaults(smooth_book(80_000), -1.0)
    sample = frame.filter((pl.col("y") == 1) | (pl.int_range(80_000) % 15 == 0)).with_columns(w=15 - 14 * pl.col("y"))
    config = {"data": {"weight": "w"}, "target": {"column": "y"}, "decisions": {"target_approval_rate": 0.8}}
    result = riskrules.monitor(riskrules.fit(sample, config, model=kind), later().drop("risk"))
    assert result.summary["psi"] < 0.02 and not alerts(result)


def test_broken_rows_that_lost_their_dates_are_judged_and_counted(model):
    frame = with_defaults(later(), seed=1)
    frame = frame.with_columns(dti=pl.when(LAST_MONTH).then(0.1).otherwise("dti"), day=pl.when(~LAST_MONTH).then("day"))
    result = riskrules.monitor(model, frame, **MATURE)
    assert "without a date" in finding(result, "psi_inputs")["message"]
    assert "2,000 rows have no date. Their outcomes are left out" in " ".join(result.summary["reading"])


def test_the_models_own_declines_are_no_drop_in_auc(model):
    def as_booked(frame):
        return frame.with_columns(y=pl.when(model.score(frame)["decision"] == "approve").then("y"))

    result = riskrules.monitor(model, as_booked(with_defaults(later(), seed=1)), **MATURE)
    assert result.metrics["auc"] < result.metrics["first_test_auc"] - 0.03
    assert finding(result, "auc_drop")["status"] == "pass" and not alerts(result)
    no_ranking = as_booked(with_defaults(later().with_columns(risk=-2.3)))
    assert finding(riskrules.monitor(model, no_ranking, **MATURE), "auc_drop")["status"] == "act"


def test_a_model_whose_table_held_rejects_compares_like_with_like(run):
    def with_rejects(frame):
        return frame.with_columns(y=pl.when(pl.col("dti") <= 42).then("y"))

    result = run(with_rejects(with_defaults(smooth_book(20_000))), decisions={"decline_above": 0.15})
    new = with_rejects(with_defaults(smooth_book(20_000, seed=1), seed=1))
    for model in (result.model, result.scorecard):
        assert not alerts(riskrules.monitor(model, new, window_months=0))
        assert not alerts(riskrules.monitor(model, new.drop_nulls("y"), window_months=0))
        assert finding(riskrules.monitor(model, new.with_columns(pl.col("dti") + 15)), "psi_inputs")["status"] == "act"
