"""Calibration, grades and cut-offs as scores, on fitted models."""

import json
import math
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from scipy.stats import rankdata
from support import book, in_duckdb, loans

import riskrules

FRAME = loans(3000)
MODELS = ("tree", "scorecard", "flags")
GRADES = {"A": 0.01, "B": 0.025, "C": 0.06, "D": 1}


def fit(model, frame=FRAME, **sections):
    return riskrules.fit(frame, {"target": {"column": "y"}, "flags": {"max_rules": 6}} | sections, model=model)


@cache
def plain_scores(model):
    return fit(model).score(FRAME)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rate", [0.004, 0.03, 0.4])
def test_calibrated_pds_average_to_the_target_and_keep_their_order(model, rate):
    before = plain_scores(model)["pd"].to_numpy()
    scores = fit(model, calibration={"default_rate": rate}).score(FRAME)
    after = scores["pd"].to_numpy()
    assert after.mean() == pytest.approx(rate, abs=1e-6)
    assert (rankdata(before) == rankdata(after)).all()
    assert np.ptp(logit(after) - logit(before)) < 2e-3
    # The score is still the PD's own, on the scale of 600 points at 50 to 1.
    assert (scores["score"].to_numpy() == np.rint(600 + 20 / math.log(2) * (-logit(after) - math.log(50)))).all()


@pytest.mark.parametrize("model", MODELS)
def test_the_mean_follows_the_weights(model):
    frame = FRAME.with_columns(w=1 + 4 * (pl.col("late") == 0))
    pds = fit(model, frame, data={"weight": "w"}, calibration={"default_rate": "2%"}).score(frame)["pd"]
    assert np.average(pds, weights=frame["w"]) == pytest.approx(0.02, abs=1e-6)


@pytest.mark.parametrize("model", MODELS[:2])
def test_with_sampled_good_loans_the_shift_finds_the_true_rates_as_weights_do(model):
    frame, truth = book(40_000, seed=1, odds=0.4)
    is_kept = (frame["y"] == 1) | pl.Series(np.random.default_rng(2).random(len(frame)) < 0.25)
    sample = frame.filter(is_kept)

    def miss(fitted):
        return np.abs(fitted.score(frame)["pd"].to_numpy() - truth).mean()

    weighted = fit(model, sample.with_columns(w=4 - 3 * pl.col("y")), data={"weight": "w"})
    shifted = fit(model, sample, calibration={"default_rate": truth.mean(), "sampled": True})
    assert shifted.content.shift.log_odds == pytest.approx(-math.log(4), abs=0.05)
    assert shifted.score(frame)["pd"].mean() == pytest.approx(truth.mean(), rel=0.02)
    # Two fits on one sample differ by up to a fifth in this, either way.
    assert miss(shifted) < 1.3 * miss(weighted)
    assert miss(fit(model, sample)) > 5 * miss(weighted)


@pytest.mark.parametrize("model", [*MODELS, "strategy"])
def test_a_grade_is_the_first_whose_highest_pd_holds_and_decisions_follow_the_shifted_pd(model, tmp_path):
    # Lenders' tables often have a column of the output's name.
    frame = FRAME.rename({"job": "grade"})
    sections = {"calibration": {"default_rate": 0.03}, "grades": GRADES, "decisions": {"decline_above": 0.05}}
    if model == "strategy":
        sections |= {"strategy": ["policy", "scorecard"], "policy": [{"name": "Late", "when": "late > 9"}]}
    fit(model, frame, **sections).save(tmp_path / "model.json")
    stored = riskrules.load(tmp_path / "model.json")
    scores = stored.score(frame)
    expected = [next(name for name, limit in GRADES.items() if pd <= limit) for pd in scores["pd"]]
    assert scores["grade"].to_list() == expected and len(set(expected)) > 2
    assert ((scores["decision"] == "decline") == (scores["pd"] > 0.05)).all()
    assert in_duckdb(stored.export(), frame)["grade"].to_list() == expected


def test_a_shift_changes_no_reason_where_it_changes_no_decision():
    frame = loans(6000, odds=6)
    decisions = {"target_approval_rate": 0.6}
    plain = fit("tree", frame, decisions=decisions).score(frame)
    shifted = fit("tree", frame, decisions=decisions, calibration={"default_rate": 0.01}).score(frame)
    assert shifted.drop("pd", "score").equals(plain.drop("pd", "score"))


def test_a_pd_on_a_limit_has_the_safer_grade():
    card = fit("scorecard", scaling={"odds": 19}, grades={"A": 0.05, "B": 1})
    assert card.content.grade_step.limits == (600,)
    scores = card.score(FRAME)
    assert ((scores["score"] >= 600) == (scores["grade"] == "A")).all()
    limit = plain_scores("tree")["pd"].median()
    scores = fit("tree", grades={"A": limit, "B": 1}).score(FRAME)
    assert scores.filter(pl.col("pd") == limit)["grade"].unique().to_list() == ["A"]


@pytest.mark.parametrize("model", MODELS)
def test_cutoffs_as_scores_hold_exactly(model):
    levels = plain_scores(model)["score"].unique().sort()
    decline = levels[len(levels) // 3]
    refer = levels[2 * len(levels) // 3]
    scores = fit(model, decisions={"decline_below_score": decline, "refer_below_score": refer}).score(FRAME)
    score = scores["score"].to_numpy()
    assert (
        scores["decision"].to_list()
        == np.select([score < decline, score < refer], ["decline", "refer"], "approve").tolist()
    )
    assert (scores["reason_1"].is_null() == (scores["decision"] == "approve")).all()

    mixed = fit(model, decisions={"decline_above": 0.3, "refer_below_score": refer - 0.5}).score(FRAME)
    expected = np.select([mixed["pd"] > 0.3, score < refer], ["decline", "refer"], "approve")
    assert mixed["decision"].to_list() == expected.tolist()


def test_a_target_default_rate_is_met_by_the_shifted_pds_also_after_a_policy():
    sections = {
        "calibration": {"default_rate": 0.03},
        "decisions": {"target_bad_rate": 0.02},
        "strategy": ["policy", "scorecard"],
        "policy": [{"name": "Late", "when": "late > 2"}],
    }
    approved = fit("strategy", **sections).score(FRAME).filter(pl.col("decision") == "approve")
    assert 0.018 < approved["pd"].mean() <= 0.02


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"grades": {"A": 0.05, "B": 0.04, "C": 1}}, "grades A and B overlap"),
        ({"grades": {"A": 0.05, "B": "5%", "C": 1}}, "grades A and B overlap"),
        ({"grades": {"A": 0.05, "B": 0.5}}, "a PD above 0.5 would have no grade"),
        ({"grades": {"A": 0.05, "a ": 1}}, "a name of its own"),
        ({"grades": {"A": 5, "B": 100}}, "grades.A"),
        ({"grades": {"A": 1}, "derive": {"Grade": "late + 1"}}, "the name of a model's output"),
        ({"grades": {"A": 1}, "target": {"column": "debt", "kind": "amount"}}, "needs a good-or-bad outcome"),
        ({"calibration": {"default_rate": 3}}, "calibration.default_rate"),
        ({"calibration": {"default_rate": 0}}, "calibration.default_rate"),
        ({"decisions": {"decline_below_score": 540, "refer_below_score": 520}}, "a higher score is safer"),
        ({"decisions": {"decline_below_score": 540, "decline_above": 0.2}}, "give one of"),
        ({"decisions": {"refer_below_score": 540, "refer_above": 0.2}}, "not both"),
    ],
)
def test_settings_that_cannot_hold_are_refused_with_the_cause(cli, tmp_path, sections, cause):
    config = {"data": {"path": "loans.csv"}, "target": {"column": "y"}} | sections
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    assert cause in " ".join(cli("run", "config.yaml", status=2).split())
