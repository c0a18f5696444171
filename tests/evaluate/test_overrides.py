"""An analyst's changes to the tree, and what each costs."""

import polars as pl
import pytest
from support import loans

import riskrules


def test_overrides_are_recounted_and_priced(run):
    frame = loans(8000)
    overrides = [
        {"node": "root", "split": "job", "categories": ["self"]},
        {"node": "2", "split": "Debt", "at": 33.3},
        {"node": "1", "ban": ["debt"]},
        {"node": "2.1", "merge": True},
        {"rule": 1, "decision": "refer"},
    ]
    result = run(frame, split={"test": 0}, overrides=overrides, decisions={"decline_above": 0.2})
    rules = {rule["rule"]: rule for rule in result.model.rules}
    merged = rules['(job is Office, "Other" or Sales) and debt <= 33.3']
    assert merged["train_n"] == len(frame.filter(pl.col("job") != "Self", pl.col("debt") <= 33.3))
    below_the_ban = [text for text in rules if "none of" in text]
    assert below_the_ban
    assert not any("debt" in text for text in below_the_ban)
    assert result.model.rules[0]["decision"] == "refer"

    *_, merge, decision = result.summary["overrides"]
    assert merge["cost"] > 0
    assert decision["cost"] == 0


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ({"node": "root", "split": "debt", "at": 500}, "cannot be split"),
        ({"node": "1.7", "merge": True}, "no node 1.7"),
        ({"node": "root", "split": "job", "categories": ["Slef"]}, "Did you mean 'Self'"),
        ({"node": "root", "split": "job", "at": 1}, "use categories"),
    ],
)
def test_an_impossible_override_is_refused(run, override, cause):
    with pytest.raises(riskrules.InputError, match=cause):
        run(loans(2000), overrides=[override])


def test_a_split_that_a_forced_one_removes_elsewhere_is_listed(run):
    frame = loans(20_000)
    settings = {"tree": {"max_leaves": 5}, "prune": {"method": "none"}}
    before = run(frame, settings).table("nodes")
    shallowest_leaf = before.filter(pl.col("rule_id").is_not_null()).sort("depth")["node"][0]
    result = run(frame, settings, overrides=[{"node": shallowest_leaf, "split": "noise", "at": 0}])

    def split_nodes(nodes):
        return set(nodes.filter(pl.col("rule_id").is_null())["node"])

    (lost,) = split_nodes(before) - split_nodes(result.table("nodes"))
    assert result.table("override_effects").select("change", "node").rows() == [("removed", lost)]
