"""Each way to decide, for the tree and the card, and the reasons that go with a decision."""

import polars as pl
import pytest
from support import loans

import riskrules


@pytest.fixture(params=["model", "scorecard"])
def scores_with(request, run):
    """The scores of 6,000 training rows under the given decisions, by the tree and then by the card."""

    def score(**decisions):
        frame = loans(6000)
        result = run(frame, split={"test": 0}, decisions=decisions)
        scores = getattr(result, request.param).score(frame)
        assert (scores["reason_1"].is_null() == (scores["decision"] == "approve")).all()
        return scores

    return score


def test_limits_on_the_pd(scores_with):
    scores = scores_with(refer_above=0.1, decline_above=0.3)
    assert ((scores["decision"] == "decline") == (scores["pd"] > 0.3)).all()
    assert ((scores["decision"] == "approve") == (scores["pd"] <= 0.1)).all()
    assert set(scores["decision"]) == {"approve", "refer", "decline"}


def test_an_approval_rate_is_met_with_no_pd_to_spare(scores_with):
    approved = scores_with(target_approval_rate=0.7).filter(decision="approve")["pd"]
    assert len(approved) >= 4200 > (approved < approved.max()).sum()


def test_a_bad_rate_is_kept_and_the_next_pd_would_break_it(scores_with):
    scores = scores_with(target_bad_rate=0.08)
    next_pd = scores.filter(decision="decline")["pd"].min()
    assert scores.filter(decision="approve")["pd"].mean() <= 0.08
    assert scores.filter(pl.col("pd") <= next_pd)["pd"].mean() > 0.08


def test_profit_approves_the_loans_that_are_expected_to_earn(scores_with):
    scores = scores_with(profit={"margin": 0.1, "loss_given_default": 0.6})
    earns = (1 - scores["pd"]) * 0.1 > scores["pd"] * 0.6
    assert ((scores["decision"] == "approve") == earns).all()


def test_an_override_decides_every_rule_below_its_node(run):
    frame = loans(6000)
    overrides = [{"node": "root", "split": "debt", "at": 50}, {"node": "1", "decision": "refer"}]
    scores = run(frame, overrides=overrides, decisions={"decline_above": 0.2}).model.score(frame)
    assert ((scores["decision"] == "refer") == (frame["debt"] <= 50)).all()
    assert scores.filter(decision="refer")["pd"].n_unique() > 1


def test_reasons_are_the_columns_that_hurt_most(run):
    columns = {"debt": {"reason": "Debt is high"}, "late": {"label": "Late payments"}}
    result = run(loans(20_000), features={"columns": columns}, decisions={"decline_above": 0.1})
    rows = pl.DataFrame(
        {"debt": [70.0, 30.0], "late": [0, 3], "job": ["Office"] * 2, "months": [100] * 2, "noise": [0.0] * 2}
    )
    for model in (result.model, result.scorecard):
        assert model.score(rows)["reason_1"].to_list() == ["Debt is high", "Late payments is too high"]


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"decisions": {"target_bad_rate": 0.001}}, "0.10% cannot be reached"),
        ({"decisions": {"target_approval_rate": 0.99, "refer_above": 0.01}}, "some of those are to be referred"),
        ({"decisions": {"profit": {"margin": 0.001, "loss_given_default": 1}}}, "no profit can be reached"),
        ({"decisions": {"decline_above": 0.3}, "overrides": [{"rule": 99, "decision": "refer"}]}, "no rule or node 99"),
    ],
)
def test_impossible_decisions_are_refused(run, sections, cause):
    with pytest.raises(riskrules.InputError, match=cause):
        run(loans(2000), sections)
