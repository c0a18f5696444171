"""Flags and strategies through a whole run. The report's figures are recomputed from `score` and `split`."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import ruamel.yaml
from sklearn.metrics import roc_auc_score
from support import alerts, finding, in_duckdb, in_months, loans, smooth_book, with_defaults

import riskrules

# One worker makes the run that many of these tests read.
pytestmark = pytest.mark.xdist_group("strategy")

POLICY = [
    {"name": "Long service", "when": "months > 230", "action": "approve"},
    {"name": "Check debt", "when": "debt > 62", "action": "refer", "reason": "Debt is high"},
    {"name": "Arrears", "when": "late >= 4"},
]
BASE = {"target": {"column": "y"}, "policy": POLICY, "knockouts": {"max_rules": 3, "max_decline": 0.06}}
FULL = BASE | {
    "data": {"date": "day"},
    "split": {"out_of_time_from": "2024-07-01"},
    "strategy": ["policy", "knockouts", "flags"],
    "decisions": {"target_approval_rate": 0.8},
    "challengers": {"forest": {"trees": 3}, "boosting": {"rounds": 3}},
    "report": {"bootstraps": 2},
}
BOOK = in_months(loans(8000, seed=1), 2023).with_columns(sex=np.random.default_rng(0).choice(["F", "M"], 8000))


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return riskrules.run(FULL, tmp_path_factory.mktemp("strategy") / "run", data=BOOK)


def scored(model, sample=None):
    rows = BOOK.hstack(model.score(BOOK)).with_columns(riskrules.split(FULL, data=BOOK)["sample"])
    return rows.filter(sample=sample) if sample else rows


def hits_of(model, frame):
    """[row, rule], by the stand-alone SQL conditions."""
    lines = [line for line in model.export(form="conditions").splitlines() if line and not line.startswith("--")]
    items = ", ".join(f"({line}) AS c{position}" for position, line in enumerate(lines))
    return in_duckdb(f"SELECT {items} FROM applications", frame).to_numpy()


def test_the_folder_holds_one_thing_to_deploy(full):
    assert {"flags.json", "strategy.json", "sql/strategy.duckdb.sql"} <= set(full.summary["outputs"])
    assert riskrules.load(full.folder).score(BOOK).equals(full.strategy.score(BOOK))
    assert [rule["name"] for rule in full.strategy.rules][:4] == ["Long service", "Check debt", "Arrears", "knockout_1"]


def test_the_policy_decides_as_it_does_today_unless_a_later_step_is_stricter(full):
    rows = scored(full.strategy)
    not_excused = ~(pl.col("months") > 230).fill_null(False)
    referred = rows.filter(not_excused, pl.col("debt") > 62)
    assert set(referred.filter(decision="refer").select("decided_by", "reason_1").rows()) == {
        ("Check debt", "Debt is high")
    }
    assert set(referred["decision"]) == {"refer", "decline"}
    declined = rows.filter(not_excused, pl.col("debt") <= 62, pl.col("late") >= 4)
    assert set(declined.select("decision", "decided_by", "reason_1").rows()) == {("decline", "Arrears", "Arrears")}
    # An approval ends only the policy.
    assert set(rows.filter(pl.col("months") > 230)["decision"]) == {"approve", "decline"}


def test_the_waterfall_is_what_score_gives(full):
    for row in full.table("strategy_waterfall").to_dicts():
        rows = scored(full.strategy, row["sample"])
        own = rows.filter(decision=row["decision"])
        own = own.filter(decided_by=row["name"]) if row["name"] else own
        assert (row["n"], row["bad"]) == (len(own), own["y"].sum())
        assert row["share"] == pytest.approx(len(own) / len(rows))
        assert row["bad_share"] == pytest.approx(own["y"].sum() / rows["y"].sum())
    assert full.table("strategy_waterfall")["n"].sum() == len(BOOK)


def test_unique_hits_are_those_that_dropping_the_rule_would_approve(run):
    result = run(BOOK, BASE, split={"test": 0})
    rules = [rule for rule in result.strategy.rules if rule["decision"] != "approve"]
    # Each table ends in a rule that takes every loan.
    excused, *hits = np.delete(hits_of(result.strategy, BOOK), [3, -1], axis=1).T
    stops = np.array(
        [own & ~excused if rule["step"] == "policy" else own for rule, own in zip(rules, hits, strict=True)]
    )
    waterfall = result.table("strategy_waterfall").drop_nulls("name")
    assert waterfall["hits"].to_list() == [own.sum() for own in hits]
    assert waterfall["unique_hits"].to_list() == (stops & (stops.sum(axis=0) == 1)).sum(axis=1).tolist()


def test_each_budget_holds_on_the_training_rows(full):
    share = scored(full.strategy, "train")["decided_by"].str.starts_with("knockout_").fill_null(False).mean()
    budgets = full.table("knockouts_budgets")
    assert 0.03 < share <= 0.06
    assert budgets.filter("chosen")["train_share"].item() == pytest.approx(share)
    assert (budgets["train_share"] <= budgets["max_decline"]).all()
    assert budgets["train_bad_share"][0] < budgets["train_bad_share"][-1]


def test_each_knockout_by_month_adds_up_to_its_hits(full):
    by_month = full.table("knockouts_periods")
    assert by_month["period"].n_unique() == 24
    by_month, by_sample = (
        table.group_by("name", maintain_order=True).agg(pl.col("n", "bad").sum())
        for table in (by_month, full.table("knockouts"))
    )
    assert by_month.equals(by_sample)


def test_the_figures_of_each_flag_are_those_of_its_sql(full):
    test = scored(full.flags, "test")
    hits = hits_of(full.flags, test)
    table = full.table("flags_hits").filter(sample="test")
    assert table["n"].to_list() == hits.sum(axis=0).tolist()
    assert table["bad"].to_list() == (test["y"].to_numpy() @ hits).tolist()
    assert table["lift"].to_numpy() == pytest.approx(table["rate"].to_numpy() / test["y"].mean())
    assert test["flags"].to_list() == hits.sum(axis=1).tolist()
    lost = np.cumsum(hits * -table["points"].to_numpy(), axis=1)
    expected = [0.5, *(roc_auc_score(test["y"], points) for points in lost.T)]
    assert full.table("flags_growth")["test_auc"].to_list() == pytest.approx(expected)
    assert (
        full.table("flags_periods").group_by("flag").agg(pl.col("n").sum())["n"].sum()
        == full.flags.score(BOOK)["flags"].sum()
    )


def test_every_model_gets_every_check(full):
    checks = {
        name: {own["check"] for own in full.findings if own["model"] == name} for name in ("tree", "flags", "strategy")
    }
    assert checks["flags"] == checks["tree"] | {"flags"}
    assert checks["strategy"] == checks["flags"] | {"knockouts", "knockout_conditions"}
    assert not [own for own in alerts(full) if own["model"] in ("flags", "strategy")]


@pytest.mark.parametrize("model", ["tree", "scorecard", "flags"])
def test_a_target_holds_for_the_whole_strategy(model):
    book = loans(6000, seed=2)
    # It declines safe loans too, which the model alone would approve.
    config = BASE | {"policy": [{"name": "Arbitrary", "when": "noise > 1"}], "decisions": {"target_approval_rate": 0.7}}
    strategy = riskrules.fit(book, config | {"strategy": ["policy", "knockouts", model]}, model="strategy")
    scores = strategy.score(book)
    is_approved = scores["decision"] == "approve"
    assert is_approved.mean() >= 0.7
    # With a cut-off one step stricter, it would fall short.
    assert (is_approved & (scores["pd"] < scores.filter(is_approved)["pd"].max())).mean() < 0.7
    assert scores["pd"].equals(riskrules.fit(book, config, model=model).score(book)["pd"])


def with_a_register(rows, seed):
    """Risk lies mostly in a column that only the policy reads."""
    book = smooth_book(rows, seed).with_columns(listed=np.random.default_rng(seed + 50).random(rows) < 0.15)
    return with_defaults(book, 3 * pl.col("listed") + 0.5, seed)


def test_a_default_rate_is_kept_although_the_policy_takes_away_good_loans():
    book = with_a_register(20_000, seed=0)
    config = {
        "target": {"column": "y"},
        "features": {"include": ["dti", "bureau"]},
        "policy": [{"name": "Manual", "when": "NOT listed AND dti < 10", "action": "refer"}],
        "strategy": ["policy", "scorecard"],
        "decisions": {"target_bad_rate": 0.2},
    }
    scores = riskrules.fit(book, config, model="strategy").score(book)
    is_approved = scores["decision"] == "approve"
    assert 0.19 < book.filter(is_approved)["y"].mean() < 0.21
    assert scores.filter(is_approved)["pd"].mean() < 0.19
    only_the_listed = {"policy": [{"name": "Manual", "when": "NOT listed"}], "strategy": ["policy", "tree"]}
    with pytest.raises(riskrules.InputError, match="change the rules"):
        riskrules.fit(book, config | only_the_listed | {"tree": {"max_leaves": 4}}, model="strategy")


def test_the_pd_is_judged_only_where_it_decides(run):
    sections = {"features": {"include": ["dti", "bureau"]}, "strategy": ["policy", "scorecard"]}
    result = run(with_a_register(12_000, seed=0), sections, policy=[{"name": "Register", "when": "listed"}])
    # The card is right on the whole, and so too high for the loans that the register lets pass.
    assert finding(result, "calibration", "scorecard")["status"] == "pass"
    assert finding(result, "calibration", "strategy")["status"] == "review"
    later = riskrules.monitor(result.strategy, with_a_register(12_000, seed=1))
    assert not alerts(later)
    assert later.table("backtest").filter(segment="Register")["pd"].item() is None


def test_a_target_that_the_rules_put_out_of_reach_is_blamed_on_them(run):
    config = {"policy": [{"name": "Debt", "when": "debt > 50"}], "decisions": {"target_approval_rate": 0.95}}
    for steps, cause in ((["policy", "tree"], "pass the strategy's rules"), (["policy"], "ends in no model")):
        found = finding(run(BOOK[:2000], config, strategy=steps), "target", "strategy")
        assert found["status"] == "act" and cause in found["message"]


def test_an_input_that_may_be_blank_does_not_refer_through_what_is_derived_from_it():
    config = {"target": {"column": "y"}, "derive": {"half": "debt / 2"}, "decisions": {"decline_above": 0.9}}
    lacking = BOOK[:5].with_columns(pl.col("debt") + None)
    for required, decision in ((None, "refer"), (False, "approve")):
        features = {"include": ["half"], "columns": {"debt": {"required": required}}}
        assert set(riskrules.fit(BOOK, config | {"features": features}).score(lacking)["decision"]) == {decision}


def test_changing_the_test_rows_changes_no_model(run):
    book = BOOK[:3000].with_columns(part=pl.Series(["train", "train", "test"] * 1000))
    config = FULL | {"split": {"column": "part"}}
    is_test = pl.col("part") == "test"
    changed = book.with_columns(
        y=pl.when(is_test).then(1 - pl.col("y")).otherwise("y"),
        debt=pl.when(is_test).then(pl.col("debt") * 3).otherwise("debt"),
    )
    first, second = (run(frame, config) for frame in (book, changed))
    assert first.flags.rules == second.flags.rules
    assert first.strategy.score(BOOK).equals(second.strategy.score(BOOK))


def test_rules_alone_are_checked_without_a_pd_and_refer_an_incomplete_application(run):
    result = run(BOOK, BASE, data={"date": "day"}, split={"out_of_time_from": "2024-07-01"})
    assert result.flags is None
    assert finding(result, "calibration", "strategy")["status"] == "not_assessed"
    assert finding(result, "fairness", "strategy")["status"] == "pass"
    assert set(result.table("strategy_swap_set")["comparison"]) == {"decisions"}
    assert "sex" in riskrules.monitor(result.strategy, BOOK[:3000]).summary["fairness"]
    lacking = result.strategy.score(BOOK.with_columns(pl.col("debt", "late") + None))
    assert set(lacking["decision"]) <= {"refer", "decline"}
    assert "required_inputs" in lacking["decided_by"]


def test_a_knockout_that_stops_working_or_passes_its_budget_is_found(run):
    is_late = pl.col("day") >= pl.date(2024, 1, 1)
    config = {
        "target": {"column": "y"},
        "knockouts": {"max_rules": 2},
        "data": {"date": "day"},
        "split": {"out_of_time_from": "2024-01-01"},
    }
    faded = run(BOOK.with_columns(y=pl.when(is_late).then(pl.col("y").shuffle(0)).otherwise("y")), config)
    assert "no longer much riskier" in finding(faded, "knockouts")["message"]
    risky = (pl.col("debt") > 50) | (pl.col("late") > 1)
    flooded = run(pl.concat([BOOK.filter(~is_late), BOOK.filter(is_late, risky)]), config)
    assert finding(flooded, "knockouts")["status"] == "review"
    assert "where the budget is 5.0%" in finding(flooded, "knockouts")["message"]


def test_a_condition_that_only_trims_to_the_budget_is_found_and_is_no_reason(run):
    rng = np.random.default_rng(0)
    book = pl.DataFrame({"noise": rng.random(12_000).round(3), "arrears": rng.random(12_000) < 0.08})
    book = book.with_columns(y=(pl.when("arrears").then(0.6).otherwise(0.05) > rng.random(12_000)).cast(pl.Int64))
    tight = run(book, knockouts={"max_decline": 0.05})
    assert finding(tight, "knockout_conditions")["columns"] == ["noise"]
    declined = tight.strategy.score(book).filter(decision="decline")
    assert set(declined.select("reason_1", "reason_2").rows()) == {("arrears is true", None)}
    assert finding(run(book, knockouts={"max_decline": 0.1}), "knockout_conditions")["status"] == "pass"


def test_the_order_of_the_columns_changes_no_reason():
    config = {"target": {"column": "y"}, "knockouts": True}
    first, second = (riskrules.fit(frame, config, model="strategy") for frame in (BOOK, BOOK[:, ::-1]))
    assert first.score(BOOK)["reason_2"].count() > 0
    assert first.score(BOOK).equals(second.score(BOOK))


def test_a_flag_that_stops_working_is_found(run):
    is_late = pl.col("day") >= pl.date(2024, 7, 1)
    book = BOOK.with_columns(debt=pl.when(is_late).then(80 - pl.col("debt")).otherwise("debt"))
    found = finding(run(book, FULL), "flags", "flags")
    assert found["status"] == "review" and "flag " in found["message"]


def test_a_policy_that_turns_the_elderly_away_is_found(run):
    book = BOOK.with_columns(age=np.random.default_rng(1).integers(20, 80, len(BOOK)))
    sections = {"strategy": ["policy"], "features": {"exclude": ["age", "day"]}}
    for when, status in (("age > 70", "act"), ("age < 21", "pass")):
        result = run(book, sections, policy=[{"name": "Age", "when": when}])
        assert finding(result, "age", "strategy")["status"] == status


def test_noise_gives_no_flag_and_no_knockout(run):
    book = loans(2000, seed=4).with_columns(pl.col("y").shuffle(0))
    result = run(book, {"knockouts": {}, "strategy": ["knockouts", "flags"], "decisions": {"decline_above": 0.5}})
    assert result.flags.rules == result.strategy.rules == []
    assert set(result.strategy.score(book)["decision"]) == {"approve"}
    assert finding(result, "knockouts")["status"] == "review"
    module = {}
    exec(result.strategy.export("python"), module)
    assert module["score"](book.row(0, named=True))["decision"] == "approve"


def test_monitor_names_the_rule_that_stopped_hitting(full):
    new = in_months(loans(8000, seed=5), 2025)
    assert not alerts(riskrules.monitor(full.strategy, new, window_months=0))
    broken = riskrules.monitor(full.strategy, new.with_columns(pl.col("debt").clip(upper_bound=45)))
    assert finding(broken, "approval_rate")["status"] != "pass"
    assert "Check debt" in broken.table("drift")["segment"]


def test_diff_shows_the_policy_rule_that_changed_and_who_flips():
    config = {"target": {"column": "y"}, "strategy": ["policy"]}
    old = riskrules.fit(BOOK, config | {"policy": POLICY}, model="strategy")
    new = riskrules.fit(
        BOOK, config | {"policy": [*POLICY[:2], {"name": "Arrears", "when": "late >= 3"}]}, model="strategy"
    )
    result = riskrules.diff(old, new, BOOK)
    assert result.table("changes").select("change", "condition").rows() == [
        ("removed", "late >= 4"),
        ("added", "late >= 3"),
    ]
    assert result.summary["unchanged"] == 2
    assert result.summary["flips"] == (old.score(BOOK)["decision"] != new.score(BOOK)["decision"]).sum() > 0


def write_config(**sections):
    BOOK[:2500].write_csv("loans.csv")
    config = {"data": {"path": "loans.csv"}, "target": {"column": "y"}} | sections
    ruamel.yaml.YAML().dump(config, Path("config.yaml"))


def test_a_refit_gives_the_same_strategy(cli):
    write_config(**BASE, strategy=["policy", "knockouts", "flags"], decisions={"decline_above": 0.3})
    cli("run", "config.yaml", "--out", "out", "--quick")
    assert "flags.json and strategy.json, byte for byte" in cli("check", "out", "--refit")


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"strategy": ["flags", "knockouts"]}, "flags must be the last step"),
        ({"strategy": ["knockouts", "Knock-outs"]}, "names knockouts twice"),
        ({"strategy": ["policy"]}, "no policy section"),
        ({"strategy": ["forest"]}, "strategy"),
        ({"strategy": ["flags"]}, "would approve everyone"),
        ({"strategy": ["knockouts", "flags"], "flags": False}, "is off"),
        ({"strategy": ["knockouts"], "knockouts": False}, "is off"),
        ({"strategy": ["policy"], "policy": [{"name": " ", "when": "late > 1"}]}, "is empty"),
        ({"strategy": ["policy"], "policy": POLICY, "knockouts": True}, "does not list knockouts"),
        ({"strategy": ["policy"], "policy": [{"name": "knockout_1", "when": "late > 1"}]}, "Rename the rule"),
        ({"knockouts": {"max_decline": 0.0001}}, "knockouts.max_decline"),
        ({"knockouts": {}, "policy": [{"name": "Jobs", "when": "job LIKE 'S%'"}]}, "policy.0.when"),
        ({"knockouts": {}, "target": {"column": "debt", "kind": "amount"}}, "good-or-bad outcome"),
    ],
)
def test_a_strategy_that_cannot_be_built_is_refused_with_the_cause(cli, sections, cause):
    write_config(**sections)
    assert cause in cli("run", "config.yaml", "--out", "out", "--quick", status=2)
    assert not Path("out").exists()
