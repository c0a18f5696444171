"""The scorecard, decisions, reasons, overrides and the policy audit."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from support import finding, in_duckdb, loans, tiny_config

import riskrules
from riskrules.model.schema import encode
from riskrules.model.wording import condition_words

EVERY_ROW = {"split": {"test": 0}}


def points(card, column):
    (item,) = (item for item in card.content.characteristics if item.column == column)
    return {str(condition_words(b.condition, card.content.column[column])): b for b in item.bins}


def test_the_coefficients_agree_with_statsmodels(run):
    frame = loans(8000)
    card = run(frame, EVERY_ROW).scorecard.content
    bins = card.bin_indices(encode(card.columns, frame))
    woe = np.column_stack(
        [np.array([b.woe for b in item.bins])[at] for item, at in zip(card.characteristics, bins, strict=True)]
    )
    peer = sm.Logit(frame["y"].to_numpy(), sm.add_constant(woe)).fit(disp=0)
    assert [card.intercept, *(item.coefficient for item in card.characteristics)] == pytest.approx(
        peer.params, rel=1e-4
    )
    assert [card.intercept_error, *(item.standard_error for item in card.characteristics)] == pytest.approx(
        peer.bse, rel=1e-4
    )
    scores = riskrules.Model(card).score(frame)
    assert (scores["score"] == scores.select(pl.sum_horizontal("^points_.*$")).to_series()).all()
    assert np.abs(scores["score"] - (487.122876 - 28.853901 * peer.fittedvalues)).max() <= len(bins) / 2
    y, first = frame["y"].to_numpy(), bins[0] == 0
    assert card.characteristics[0].bins[0].woe == pytest.approx(
        np.log((1 - y)[first].sum() / (1 - y).sum() / (y[first].sum() / y.sum()))
    )
    assert (np.diff([b.points for b in card.characteristics[0].bins[:-1]]) <= 0).all()


def test_blanks_and_special_codes_have_their_own_rows(run):
    x = [None] * 100 + [-999] * 50 + [0] * 50 + list(range(-200, 0)) + list(range(1, 201))
    y = [1] * 40 + [0] * 60 + [1] * 50 + [1] * 25 + [0] * 25 + ([1] + [0] * 19) * 20
    frame = pl.DataFrame({"x": x, "y": y})
    card = run(frame, tiny_config(frame, columns={"x": {"special": [-999, 0]}})).scorecard
    rows = points(card, "x")
    assert list(rows)[-3:] == ["x is in codes [-999]", "x is in codes [0]", "x is missing"] and np.isfinite(
        rows["x is in codes [-999]"].woe
    )
    assert card.score(pl.DataFrame({"x": [-999, 0, None, 7]}))["score"].to_list() == [
        b.points for b in (*list(rows.values())[-3:], next(iter(rows.values())))
    ]


def test_a_reversed_or_duplicate_column_is_dropped_and_listed(run):
    rng = np.random.default_rng(0)
    a, extra = rng.normal(size=(2, 20_000))
    frame = pl.DataFrame(
        {
            "a": a,
            "near": a + 0.7 * extra,
            "copy": 2 * a,
            "y": rng.random(20_000) < 1 / (1 + np.exp(2 - a + 0.5 * extra)),
        }
    )
    dropped = run(frame).summary["scorecard"]["dropped"]
    assert "run against its bad rates" in dropped["near"] and "correlates 1.00" in dropped["copy"].replace(
        "0.99", "1.00"
    )


def test_bins_by_hand(run):
    card = run(loans(), scorecard={"bins": {"DEBT": [30.5, 50], "job": [["self", "Other"]]}}).scorecard
    assert list(points(card, "debt"))[:3] == ["debt <= 30.5", "30.5 < debt <= 50", "debt > 50"]
    assert list(points(card, "job"))[:2] == ['job is one of ["Other", "Self"]', 'job is one of ["Office", "Sales"]']


@pytest.mark.parametrize("model", ["model", "scorecard"])
def test_each_way_to_decide(run, model):
    frame = loans(6000)

    def decided(**decisions):
        scores = getattr(run(frame, EVERY_ROW, decisions=decisions), model).score(frame)
        assert (scores["reason_1"].is_null() == (scores["decision"] == "approve")).all()
        return scores, scores.filter(decision="approve")["pd"]

    scores, _ = decided(refer_above=0.1, decline_above=0.3)
    assert scores["decision"].to_list() == [
        "decline" if pd > 0.3 else "refer" if pd > 0.1 else "approve" for pd in scores["pd"]
    ]
    _, approved = decided(target_approval_rate=0.7)
    assert len(approved) >= 4200 > (approved < approved.max()).sum()
    scores, approved = decided(target_bad_rate=0.08)
    assert (
        approved.mean()
        <= 0.08
        < scores["pd"].filter(scores["pd"] <= scores.filter(decision="decline")["pd"].min()).mean()
    )
    scores, approved = decided(profit={"margin": 0.1, "loss_given_default": 0.6})
    assert len(approved) == ((1 - scores["pd"]) * 0.1 > scores["pd"] * 0.6).sum()


def test_reasons_are_the_columns_that_hurt_most(run):
    columns = {"debt": {"reason": "Debt is high"}, "late": {"label": "Late payments"}}
    result = run(loans(20_000), features={"columns": columns}, decisions={"decline_above": 0.1})
    rows = pl.DataFrame(
        {"debt": [70.0, 30.0], "late": [0, 3], "job": ["Office"] * 2, "months": [100] * 2, "noise": [0.0] * 2}
    )
    for model in (result.model, result.scorecard):
        assert model.score(rows)["reason_1"].to_list() == ["Debt is high", "Late payments"]


def test_overrides_are_recounted_and_priced(run):
    frame = loans(8000)
    overrides = [
        {"node": "root", "split": "job", "categories": ["self"]},
        {"node": "2", "split": "Debt", "at": 33.3},
        {"node": "1", "ban": ["debt"]},
        {"node": "2.1", "merge": True},
        {"rule": 1, "decision": "refer"},
    ]
    result = run(frame, EVERY_ROW, overrides=overrides, decisions={"decline_above": 0.2})
    rules = {rule["rule"]: rule for rule in result.model.rules}
    merged = rules['job is one of ["Office", "Other", "Sales"] and debt <= 33.3']
    assert merged["train_n"] == len(frame.filter(pl.col("job") != "Self", pl.col("debt") <= 33.3))
    assert (
        not any("debt" in text for text in rules if "none of" in text) and result.model.rules[0]["decision"] == "refer"
    )
    costs = [item["cost"] for item in result.summary["overrides"]]
    assert costs[3] > 0 and costs[4] == 0


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"overrides": [{"node": "root", "split": "debt", "at": 500}]}, "cannot be split"),
        ({"overrides": [{"node": "1.7", "merge": True}]}, "no node 1.7"),
        ({"overrides": [{"node": "root", "split": "job", "categories": ["Slef"]}]}, "Did you mean 'Self'"),
        ({"overrides": [{"node": "root", "split": "job", "at": 1}]}, "use categories"),
        ({"overrides": [{"rule": 99, "decision": "refer"}], "decisions": {"decline_above": 0.3}}, "no rule or node 99"),
        ({"decisions": {"target_bad_rate": 0.001}}, "cannot be reached"),
        ({"policy": [{"name": "a", "when": "DEBTT > 45"}]}, "Did you mean 'debt'"),
        ({"policy": [{"name": "a", "when": "debt >> "}]}, "not valid SQL"),
        ({"scorecard": {"bins": {"debt": ["high"]}}}, "list of cuts"),
    ],
)
def test_what_is_impossible_is_refused(run, section, cause):
    with pytest.raises(riskrules.InputError, match=cause):
        run(loans(2000), section)


POLICY = {
    "High debt": "debt > 55",
    "Higher debt": "debt > 65",
    "New": "months < 12",
    "Never": "late > 99",
    "Late": "late >= 2",
}


def test_policy_counts_equal_hand_written_queries(cli):
    frame = loans(8000).with_columns(
        y=pl.when(pl.col("noise") < 1.5).then("y"), day=pl.date(2024, pl.int_range(8000) % 12 + 1, 5)
    )
    frame.write_csv("loans.csv")
    policy = [{"name": name, "when": when} for name, when in POLICY.items()]
    Path("c.yaml").write_text(
        json.dumps({"data": {"path": "loans.csv", "date": "day"}, "target": {"column": "y"}, "policy": policy})
    )
    assert "High debt" in cli("audit", "c.yaml", "--out", "out", "--fail-on", "review", status=1)
    summary, earlier = json.loads(Path("out/summary.json").read_text()), "FALSE"
    anywhere = " OR ".join(f"({when})" for when in POLICY.values())
    for found, when in zip(summary["policy"], POLICY.values(), strict=True):
        sql = f"""SELECT count(*) FILTER ({when}), count(y) FILTER ({when}), count(*) FILTER ({when} AND y = 1),
            count(*) FILTER ({when} AND ({earlier}) IS NOT TRUE),
            count(*) FILTER (({when}) IS NULL AND ({anywhere}) IS NOT TRUE) AS slips
            FROM applications"""
        assert tuple(found[key] for key in ("hits", "n", "bad", "waterfall_hits", "null_slips")) == in_duckdb(
            sql, frame
        ).row(0)
        earlier += f" OR ({when})"
    named = {item["check"]: item["message"].partition(": ")[2] for item in summary["findings"]}
    assert (named["policy_dead"], named["policy_redundant"], named["policy_chance"]) == (
        "Never.",
        "Higher debt.",
        "New.",
    )


def test_the_swap_set(run):
    frame = loans(9000).with_columns(part=pl.Series(["train", "train", "test"] * 3000))
    config = {
        "split": {"column": "part"},
        "policy": [{"name": "a", "when": "debt > 52"}],
        "decisions": {"decline_above": 0.3},
    }
    result = run(frame, config)
    test, swaps = frame.hstack(result.model.score(frame)).filter(part="test"), result.summary["swap_set"]
    swapped_in = test.filter(pl.col("debt") > 52, decision="approve")
    assert (swaps["decisions"]["swap_in"]["n"], swaps["decisions"]["swap_in"]["bad"]) == (
        len(swapped_in),
        swapped_in["y"].sum(),
    )
    equal = swaps["equal_approval"]
    assert equal["swap_in"]["n"] == equal["swap_out"]["n"] > 0 and equal["swap_in"]["rate"] < equal["swap_out"]["rate"]
    booked = run(frame.with_columns(y=pl.when(pl.col("debt") <= 52).then("y")), config)
    unknown = booked.summary["swap_set"]["decisions"]["swap_in"]
    assert unknown["rate"] is None and unknown["estimated_rate"] > 0 and finding(booked, "sql")["status"] == "pass"
    assert "estimate: no observed outcomes" in (booked.folder / "report.html").read_text()
