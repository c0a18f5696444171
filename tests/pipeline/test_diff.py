"""Two stored models side by side."""

import re
from dataclasses import replace

from support import loans

import riskrules
from riskrules.evaluate.changes import changed_rules

TARGET = {"target": {"column": "y"}}


def test_diff_counts_the_decisions_that_flip(cli):
    frame = loans(5000)
    frame.write_csv("loans.csv")
    models = [
        riskrules.fit(frame, TARGET | {"tree": {"max_leaves": n}, "decisions": {"decline_above": 0.12}})
        for n in (3, 12)
    ]
    for model, name in zip(models, ("old.json", "new.json"), strict=True):
        model.save(name)
    flips = (models[0].score(frame)["decision"] != models[1].score(frame)["decision"]).sum()
    printed = cli("diff", "old.json", "new.json", "loans.csv")
    assert f"{flips:,} of 5,000 decisions flip" in printed and "removed" in printed and flips
    assert "What changed" not in cli("diff", "old.json", "old.json")


def test_a_card_changes_with_its_points_and_cutoffs_but_not_with_a_label():
    def changes(**sections):
        return riskrules.diff(card, riskrules.fit(frame, TARGET | sections, model="scorecard")).table("changes")

    frame = loans(4000)
    card = riskrules.fit(frame, TARGET, model="scorecard")
    assert changes(features={"columns": {"debt": {"label": "Debt ratio"}}}).empty
    assert changes(decisions={"decline_above": 0.2})["condition"].tolist() == ["required inputs", "cut-offs"]
    rescaled = changes(scaling={"base": 900})
    assert len(rescaled) == len(card.rules) + 1
    assert set(rescaled["change"]) == {"changed"}


def test_other_words_for_the_same_conditions_are_no_change():
    model = riskrules.fit(loans(1500), TARGET | {"decisions": {"decline_above": 0.12}}).content
    columns = [replace(own, never_blank=False, is_count=False, label=f"The {own.name}") for own in model.columns]
    assert not len(changed_rules(model, replace(model, columns=tuple(columns))).frame)


def test_a_chinese_diff_has_no_english():
    frame = loans(1500).select(负债="debt", 逾期="late", y="y")
    chinese = TARGET | {"name": "贷款", "report": {"language": "zh"}, "prune": {"method": "none"}}
    other = {
        "decisions": {"decline_above": 0.1},
        "scaling": {"base": 700},
        "grades": {"甲": 0.05, "乙": 1},
        "data": {"missing": [-999]},
    }
    for kind in ("tree", "scorecard"):
        old = riskrules.fit(frame, chinese | {"decisions": {"decline_above": 0.2}}, model=kind)
        printed = str(riskrules.diff(old, riskrules.fit(frame, chinese | other, model=kind), frame))
        assert "-999" in printed and not re.findall("[A-Za-z]+", printed)
