"""`hand_tree`, `knockouts.rules` and rules that are switched off, as someone could type them."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from studio_edits import COLUMNS, mixed_loans, splits
from support import finding, loans

import riskrules
from riskrules.evaluate.hand_tree import broken_limits
from riskrules.model.store import read_model

FRAME = mixed_loans()
BASE = {"target": {"column": "y"}, "features": {"columns": COLUMNS}}
NODES = [
    {"node": "ROOT", "split": "Debt", "at": [50.05, 33.33], "blanks": 2},
    {"node": 1, "split": "job", "groups": [["office"], ["Sales", "Other"], ["Self"]], "others": 1},
    {"node": 2, "split": "bureau", "values": 2, "codes": {"-9": 1, "nohit": 3}},
    {"node": 3, "split": "grade", "at": "B"},
]


def fitted(tmp_path, frame=FRAME, base=BASE, model="tree", **sections):
    riskrules.fit(frame, base | sections, model=model).save(tmp_path / "model.json", overwrite=True)
    return read_model(tmp_path / "model.json")


def test_each_node_holds_the_loans_that_its_settings_say(tmp_path):
    debt, job, bureau, grade = map(pl.col, ["debt", "job", "bureau", "grade"])
    middle = debt.is_between(33.331, 50.05) | debt.is_null()
    expected = {
        "1.1": (debt <= 33.33) & job.is_in(["Office", "Clown"]),
        "1.2": (debt <= 33.33) & job.is_in(["Sales", "Other"]),
        "2.1": middle & (bureau == "-9"),
        "2.2": middle & ~bureau.is_in(["-9", "NoHit"]),
        "2.3": middle & (bureau == "NoHit"),
        "3.2": (debt > 50.05) & (grade > "B"),
    }
    model = fitted(tmp_path, hand_tree=NODES)
    assert {key: splits(model)[key][1] for key in expected} == {
        key: len(FRAME.filter(own)) for key, own in expected.items()
    }
    scored = riskrules.load(tmp_path / "model.json").score(FRAME)
    assert np.bincount(scored["rule_id"])[1:].tolist() == [leaf.node.rows for leaf in model.leaves]


def test_values_that_are_not_named_take_the_riskiest_branch(tmp_path):
    for groups in ([["Self"], ["Office"]], [["Office"], ["Self"]]):
        model = fitted(tmp_path, hand_tree=[{"node": "root", "split": "job", "groups": groups}])
        assert model.leaves[1].node.rows == (FRAME["job"] == "Office").sum()


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"hand_tree": [{"node": "1.x"}]}, "expected root, or branches"),
        ({"hand_tree": [{"node": "root", "split": "debt"}]}, "one of at, values and groups"),
        ({"hand_tree": [{"node": "root", "at": 1}]}, "name the column"),
        ({"hand_tree": [{"node": "root", "split": "dept", "at": 1}]}, "Did you mean 'debt'"),
        ({"hand_tree": [{"node": "root", "split": "y", "at": 0}]}, "is not an input"),
        ({"hand_tree": [{"node": "root", "split": "job", "at": 1}]}, "is split with groups"),
        ({"hand_tree": [{"node": "root", "split": "job", "groups": [["Self"], ["self"]]}]}, "in two groups"),
        ({"hand_tree": [{"node": "root", "split": "debt", "values": 1}]}, "only one branch"),
        ({"hand_tree": [{"node": "root", "split": "debt", "at": 500, "blanks": 2}]}, "a value in branch 2"),
        ({"hand_tree": [{"node": "root", "split": "debt", "at": 50, "blanks": 4}]}, "a value in branch 3"),
        ({"hand_tree": [*NODES, {"node": "3.3"}]}, "hand_tree.4: the splits above it make no node 3.3"),
        ({"hand_tree": [*NODES, {"node": "3"}]}, "listed twice"),
        ({"hand_tree": [{"node": "root", "decision": "refer"}]}, "needs a decisions section"),
        ({"hand_tree": NODES, "tree": {"algorithm": "oblique"}}, "oblique"),
        (
            {"hand_tree": NODES, "overrides": {"rule": 1, "decision": "refer"}, "decisions": {"decline_above": 1}},
            "set the decision there",
        ),
        ({"knockouts": {"rules": [{"when": {"column": "debt"}}]}}, "give above, up_to"),
        ({"knockouts": {"rules": [{"when": {"column": "job", "above": 1}}]}}, "holds no numbers"),
        ({"knockouts": {"rules": [{"when": [{"column": "debt", "above": 1}] * 2}]}}, "names a column twice"),
        (
            {"policy": [{"name": "A", "when": "late > 1", "enabled": False}], "strategy": ["policy"]},
            "all its rules are off",
        ),
        (
            {
                "policy": [{"name": "A", "when": "(", "enabled": False}, {"name": "B", "when": "y > 0"}],
                "strategy": ["policy"],
            },
            "policy.1.when",
        ),
    ],
)
def test_a_slip_is_named(sections, message):
    with pytest.raises(riskrules.InputError, match=message):
        riskrules.fit(FRAME, BASE | sections, model="strategy" if "knockouts" in sections else "tree")


def test_cuts_by_hand_move_no_other_model(tmp_path):
    by_hand = {"scorecard": {"bins": {"debt": [33.33, 51.17]}}}
    assert fitted(tmp_path, **by_hand) == fitted(tmp_path)
    assert fitted(tmp_path, model="flags", hand_tree=NODES, **by_hand) == fitted(tmp_path, model="flags")


def test_listed_knockouts_decline_what_they_say_and_rules_that_are_off_nothing(run):
    rules = [
        {"when": [{"column": "debt", "above": 61.234, "blanks": True}, {"column": "job", "values": ["Self", "Sales"]}]},
        {"when": {"column": "late", "above": 0}, "enabled": False, "why": "Too many"},
        {"when": {"column": "bureau", "above": 500, "up_to": 560.5, "values": [-9]}},
    ]
    policy = [{"name": "Off", "when": "late = 0", "enabled": False}]
    result = run(FRAME, BASE, knockouts={"rules": rules}, policy=policy, why={"strategy": "=1+1"})
    bureau = pl.col("bureau").cast(pl.Int64, strict=False)
    first = (pl.col("debt") > 61.234).fill_null(True) & pl.col("job").is_in(["Self", "Sales"])
    declined = FRAME.select(first | (bureau.is_between(501, 560) | (bureau == -9)).fill_null(False)).to_series()
    assert (result.strategy.score(FRAME)["decision"] == "decline").to_list() == declined.to_list()
    assert (
        finding(result, "knockouts")["status"] == "review"
        and "in the training rows, where the budget is 5.0%" in finding(result, "knockouts")["message"]
    )
    assert result.table("by_hand").rows() == [
        ("Off: late = 0", "switched off", None),
        ("Knock-out: late > 0", "switched off", "Too many"),
        ("strategy", None, "=1+1"),
    ]


def test_the_report_tells_what_was_done_by_hand(run):
    frame = loans(3000)
    nodes = [{"node": "root", "split": "debt", "at": 49.99, "why": "Our limit"}, {"node": "2", "decision": "refer"}]
    result = run(frame, hand_tree=nodes, decisions={"decline_above": 0.9})
    assert finding(result, "hand_tree")["status"] == "pass"
    assert result.table("by_hand").row(0) == (
        "node root",
        "split into: debt <= 49.99; debt > 49.99 or missing",
        "Our limit",
    )
    costs = result.table("overrides")
    assert costs["leaves"].to_list() == [len(run(frame).model.rules), 2] and costs["cost"][1] > 0

    nodes = [{"node": "root", "split": "debt", "at": [50, 72]}]
    result = run(frame, hand_tree=nodes, features={"columns": {"debt": {"monotone": "decreasing"}}}, split={"test": 0})
    found = finding(result, "hand_tree")
    assert (
        found["status"] == "review" and "Node 3 is thin" in found["message"] and "debt is monotone" in found["message"]
    )


def test_no_algorithm_gets_the_credit_or_the_blame_for_a_tree_by_hand(run):
    result = run(loans(6000), hand_tree=[{"node": "root", "split": "noise", "at": 0}], quick=False)
    assert "Algorithm: shaped by hand." in (result.folder / "report.html").read_text("utf-8")
    found = finding(result, "challengers", "tree")
    assert found["status"] == "review" and "hand_tree" in found["advice"] and "guided" not in found["advice"]


def test_no_refit_vouches_for_what_the_config_spells_out(run):
    result = run(
        loans(2000),
        quick=False,
        hand_tree=[{"node": "root", "split": "debt", "at": 50}],
        knockouts={"rules": [{"when": {"column": "late", "above": 2}}]},
        strategy=["knockouts", "tree"],
        report={"bootstraps": 2},
        challengers=False,
        flags=False,
    )
    for model in ("tree", "strategy"):
        found = finding(result, "stability", model)
        assert found["status"] == "not_assessed" and "no refit changes" in found["message"]


def test_a_monotone_setting_is_broken_exactly_if_raising_the_column_can_lower_the_pd(tmp_path):
    rng = np.random.default_rng(0)
    grid = pl.DataFrame(list(product(range(4), range(4))), schema=["b", "a"], orient="row")
    verdicts = set()
    for _ in range(12):
        frame = pl.concat([grid] * 30)
        frame = frame.with_columns(
            y=(rng.random(480) < 0.1 + 0.05 * frame["a"].to_numpy() + np.tile(rng.uniform(0, 0.4, 16), 30)).astype(int)
        )
        first, second = rng.permutation(["a", "b"])
        nodes = [{"node": "root", "split": first, "at": 1}]
        nodes += [{"node": node, "split": second, "at": rng.integers(3)} for node in "12"]
        model = fitted(tmp_path, frame, {"target": {"column": "y"}}, hand_tree=nodes)
        pds = riskrules.load(tmp_path / "model.json").score(grid)["pd"].to_numpy().reshape(4, 4)
        is_broken = bool((np.diff(pds, axis=1) < 0).any())
        assert bool(broken_limits(model, min_leaf=1, monotone={"a": 1})) == is_broken
        verdicts.add(is_broken)
    assert verdicts == {True, False}


def test_amounts(tmp_path):
    frame = loans(1000).drop("y")
    base = {"target": {"column": "months", "kind": "amount"}}
    model = fitted(tmp_path, frame, base, hand_tree=[{"node": "root", "split": "debt", "at": 41.23}])
    assert splits(model)["1"][2] == pytest.approx(frame.filter(pl.col("debt") <= 41.23)["months"].mean())
