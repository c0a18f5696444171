"""What the studio shows is what a run of the saved config gives."""

import numpy as np
import polars as pl
import pytest
from studio_edits import COLUMNS, POLICY, act, check_the_run, edit_at_random, mixed_loans, screen_tree, session_on

from riskrules.learn.scorecard import fitting

STRATEGY = {"policy": POLICY, "knockouts": {"max_rules": 3}}
CONFIGS = {
    "plain": {},
    "overrides": {
        "overrides": [
            {"node": "root", "split": "DEBT", "at": [35.5, 50], "blanks": "first", "why": "Limits"},
            {"node": "1", "ban": ["job"]},
            {"rule": 2, "decision": "approve", "why": "Known customers"},
        ],
        "decisions": {"decline_above": 0.3, "refer_above": 0.2},
        "scorecard": {"bins": {"Months": [33.3, 100]}},
        "policy": POLICY,
    },
    "target": STRATEGY | {"strategy": ["policy", "knockouts", "tree"], "decisions": {"target_approval_rate": 0.7}},
    "card": STRATEGY
    | {
        "strategy": ["knockouts", "policy", "scorecard"],
        "decisions": {"decline_below_score": 520},
        "calibration": {"default_rate": 0.08},
        "grades": {"low": 0.05, "high": 1},
        "derive": {"ratio": "debt / (months + 1)"},
    },
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(CONFIGS)))
def test_random_edits_are_reproduced(tmp_path, seed, name):
    with session_on(tmp_path, **CONFIGS[name]) as session:
        assert edit_at_random(session, seed, count=45) > 15
        check_the_run(session)


def test_with_weights_and_customers(tmp_path):
    rng = np.random.default_rng(0)
    frame = mixed_loans().with_columns(w=rng.uniform(0.5, 3, 3000).round(2), person=pl.int_range(3000) // 2)
    data = {"weight": "w", "customer": "person"}
    with session_on(tmp_path, frame, data=data, features={"columns": COLUMNS}, **CONFIGS["target"]) as session:
        assert edit_at_random(session, 9, count=45) > 15
        check_the_run(session)


def test_a_card_that_is_fitted_on_a_sample(tmp_path, monkeypatch):
    """Rows that share all their bins differ at the typed cut, and the policy orders such rows in the draw."""
    monkeypatch.setattr(fitting, "REGRESSION_ROWS", 800)
    frame = mixed_loans().select("debt", "late", "y")
    with session_on(
        tmp_path, frame, tree={"max_bins": 4}, strategy=["scorecard"], decisions={"decline_above": 0.2}
    ) as session:
        act(session, "set_bins", column="debt", cut=[37.7, 52.2])
        act(session, "add_rule", when="debt > 47", decision="refer")
        check_the_run(session)


@pytest.mark.parametrize(
    "sections",
    [
        {"tree": {"algorithm": "id3"}, "features": {"include": ["job", "grade"]}},
        {"tree": {"algorithm": "c45"}},
        {
            "tree": {
                "class_weight": "balanced",
                "max_bins": None,
                "min_samples_leaf": 3,
                "max_leaves": 60,
                "max_depth": 9,
            },
            "prune": {"method": "none"},
        },
        {"prune": {"method": "reduced_error"}},
        CONFIGS["overrides"],
    ],
    ids=["id3", "c45", "deep", "validated", "overrides"],
)
def test_spelling_the_tree_out_changes_nothing(tmp_path, sections):
    with session_on(tmp_path, **sections) as session:
        before = screen_tree(session)
        act(session, "node_reason", node="root", why="Seen")
        after = screen_tree(session)
    assert session.draft.config.hand_tree and len(before.leaves) > 2
    assert after.rule_records() == before.rule_records()
    # C4.5 calls a value rare by fractions of rows.
    if before.algorithm != "c45":
        assert [node.unseen for node in after.tree.nodes] == [node.unseen for node in before.tree.nodes]


def test_a_search_that_replaces_a_typed_knockout(tmp_path):
    rules = [{"when": {"column": "debt", "above": 61.234}}]
    with session_on(tmp_path, **CONFIGS["target"] | {"knockouts": {"rules": rules, "max_rules": 3}}) as session:
        check_the_run(session)
        act(session, "seek_knockouts")
        check_the_run(session)
