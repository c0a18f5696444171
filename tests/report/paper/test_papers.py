"""What the papers say when the news is bad, the model is odd or large, or the command fits nothing."""

import re

import polars as pl
import pytest
from paper_text import JARGON, chapter, jargon_in, table_rows, text_of, tiles
from printing import check_the_print
from sklearn.metrics import r2_score, roc_auc_score
from support import dated, loans

import riskrules

DECIDED = {"decisions": {"decline_above": 0.2}}
NO_CARD = {"scorecard": False}


def marked(train, test):
    """One table whose split is given."""
    return pl.concat([train.with_columns(part=pl.lit("train")), test.with_columns(part=pl.lit("test"))])


def test_without_held_out_loans_page_one_says_that_it_flatters(run):
    result = run(loans(2000), DECIDED | NO_CARD, split={"test": 0})
    page = chapter(result.folder)
    assert text_of(page, "warning").startswith("No loans were held out, so every figure here flatters.")
    assert "2,000 loans on which the rules were fitted" in text_of(page, "evidence")
    assert "played no part" not in result.text()


@pytest.mark.parametrize(
    ("change", "settings", "claim"),
    [
        ({"y": 1 - pl.col("y")}, DECIDED, "The decision tree does not help on these loans."),
        ({"y": 1 - pl.col("y")}, {}, "The decision tree does not help on these loans."),
        ({"y": pl.lit(0, pl.Int64)}, DECIDED, "These loans cannot show whether the decision tree helps."),
        ({}, {"decisions": {"decline_above": 0.99}}, "The decision tree stops none of these loans."),
        ({}, {"decisions": {"decline_above": 0.001}}, "The decision tree approves none of these loans."),
        ({}, {"tree": {"max_leaves": 1}}, "The decision tree does not help: one rule covers every loan."),
    ],
)
def test_bad_news_is_the_headline(run, change, settings, claim):
    frame = marked(loans(3000), loans(600, seed=1).with_columns(**change))
    result = run(frame, settings | NO_CARD, split={"column": "part"})
    page = chapter(result.folder)
    assert text_of(page, "bad-news").startswith(claim)
    assert "falls" not in text_of(page) and "nan" not in result.text()
    assert not jargon_in(result.folder)


def test_a_gain_on_a_handful_of_loans_is_not_claimed(run):
    test = loans(40, seed=1).with_columns(debt=pl.Series([70.0, 30.0] * 20), late=pl.Series([3, 0] * 20))
    test = test.with_columns(y=(pl.int_range(40).is_in([0, 1, 2])).cast(pl.Int64))
    result = run(marked(loans(3000), test), DECIDED | NO_CARD, split={"column": "part"})
    assert result.summary["key_figures"]["stopped_rate"] > result.summary["key_figures"]["approved_rate"]
    assert text_of(chapter(result.folder), "claim").endswith("its gain may be chance.")


def test_a_few_later_loans_do_not_carry_the_headline(run):
    frame = loans(3000).with_columns(day=pl.date(2024, pl.when(pl.int_range(3000) < 60).then(12).otherwise(1), 1))
    result = run(frame, DECIDED | NO_CARD, data={"date": "day"}, split={"out_of_time_from": "2024-12-01"})
    assert result.summary["key_figures"]["sample"] == "test"


def test_page_one_fits_its_page_with_hundreds_of_rules_long_names_and_many_alerts(run, tmp_path):
    long = "A LONG NAME IN CAPITALS, "
    early = dated(loans(9000))
    late = dated(loans(3000, seed=1, shift=15, odds=3), first_month=7)
    frame = pl.concat([early, late]).with_columns(
        sex=pl.when(pl.col("debt") > 45).then(pl.lit("F")).otherwise(pl.lit("M"))
    )
    result = run(
        frame,
        DECIDED | NO_CARD,
        name=long * 9,
        target={"column": "y", "definition": long * 20},
        data={"date": "day"},
        split={"out_of_time_from": "2024-07-01"},
        features={"columns": {name: {"label": f"{name} {long}"} for name in ("debt", "late", "months", "noise")}},
        tree={"max_leaves": 300, "max_depth": 20, "min_samples_leaf": 5},
        prune={"method": "none"},
    )
    assert result.summary["rules"] > 250
    check_the_print(result.folder, tmp_path, last_words="The appendix has them all.", next_chapter="What is signed")

    page = chapter(result.folder)
    shown = table_rows(page)
    count, others = re.search(r"Further rules: (\d+), which stop ([\d,]+) loans", text_of(page)).groups()
    stopped = result.table("stopped")
    assert len(shown) + int(count) == len(stopped)
    assert sum(int(row[3]) for row in shown) + int(others.replace(",", "")) == stopped["n"].sum()
    alerts = [own for own in result.findings if own["status"] in ("act", "review")]
    assert len(page.find_class("alert")) < len(alerts)
    assert len(page.find_class("alert")) + len(chapter(result.folder, "trust").find_class("alert")) == len(alerts)
    assert "The top of the tree" in text_of(chapter(result.folder, "signed"))
    assert not jargon_in(result.folder)
    assert JARGON.search(text_of(chapter(result.folder, "findings")))


def test_each_row_of_the_tree_grid_is_the_path_of_its_rule(demo):
    grid = chapter(demo, "signed").find_class("tree")[0]
    rows = grid.findall("tbody/tr")
    paths = [[] for _ in rows]
    for number, row in enumerate(rows):
        for box in row.find_class("node"):
            for covered in range(number, number + int(box.get("rowspan"))):
                paths[covered].append(text_of(box))
    conditions = {f"Rule {row[0]}": row[1] for row in table_rows(chapter(demo, "signed"))[len(rows) :]}
    assert len(conditions) == len(rows)
    for path, row in zip(paths, table_rows(grid), strict=True):
        # A later box on a column takes the place of an earlier one.
        last_on_column = {re.search("[A-Z][a-z]+", words)[0]: words for words in path}
        unbracketed = re.sub(r"(?<=and )\((.*?)\)(?=†|$| and)", r"\1", conditions[row[-3]])
        assert unbracketed == " and ".join(last_on_column.values())


def test_an_audit_opens_with_the_policy_and_the_incumbent(tmp_path):
    frame = loans(3000).with_columns(old=pl.col("debt") + 10 * pl.col("late"))
    frame = frame.with_columns(y=pl.when(pl.col("debt") < 62).then("y"))
    policy = [{"name": "Late", "when": "late > 1"}, {"name": "Debt", "when": "debt > 55"}]
    config = {"target": {"column": "y"}, "policy": policy, "incumbent": {"column": "old", "higher": "riskier"}}
    page = chapter(riskrules.audit(config, tmp_path / "out", data=frame).folder)
    is_stopped = (pl.col("late") > 1) | (pl.col("debt") > 55)
    booked = frame.drop_nulls("y")
    stopped = booked.filter(is_stopped)
    assert text_of(page, "claim") == (
        f"The policy turns away {len(stopped) / len(booked):.1%} of loans "
        f"and avoids {stopped['y'].sum() / booked['y'].sum():.1%} of defaults."
    )
    assert text_of(page, "warning").endswith(f"the policy approves {len(frame.filter(~is_stopped)) / len(frame):.1%}.")
    assert [int(row[3]) for row in table_rows(page)] == [(booked["late"] > 1).sum(), (stopped["late"] <= 1).sum()]
    assert tiles(page)["The incumbent's ranking power"][0] == f"{2 * roc_auc_score(booked['y'], booked['old']) - 1:.2f}"
    assert not jargon_in(tmp_path / "out")


def test_a_tree_held_to_its_root_does_not_blame_the_data(run):
    result = run(loans(3000), NO_CARD, tree={"max_leaves": 1})
    assert "No split survived the limits" in text_of(chapter(result.folder), "alert")
    assert "chance" not in text_of(chapter(result.folder), "alert")


@pytest.mark.parametrize("unrated", [False, True])
def test_the_incumbent_is_a_rival_only_on_the_same_loans(run, unrated):
    score = pl.when((pl.col("late") == 0) | (not unrated)).then(pl.col("debt").round())
    frame = loans(3000).with_columns(old=score)
    result = run(frame, DECIDED | NO_CARD, incumbent={"column": "old", "kind": "score", "higher": "riskier"})
    assert ("incumbent_rate" in result.table("approval_curves").columns) == (not unrated)
    assert ("the best of the others is the incumbent" in text_of(chapter(result.folder))) == (not unrated)
    effects = text_of(chapter(result.folder, "effects"))
    assert "Today's cut-off is not given" in effects and "as many as are approved today" not in effects


def test_page_one_tells_of_rows_left_out_and_of_sampled_good_loans(run):
    position = pl.int_range(pl.len())
    outcome = pl.when(position < 100).then(None).when(position < 400).then(2).otherwise("y")
    result = run(
        loans(3000).with_columns(y=outcome),
        NO_CARD,
        target={"column": "y", "bad": 1, "good": 0, "indeterminate": 2},
        calibration={"default_rate": 0.03, "sampled": True},
    )
    page = chapter(result.folder)
    assert text_of(page, "about").startswith(
        "2,600 booked loans. Rows left out: 100 without an outcome, 300 neither good nor bad."
    )
    assert text_of(page, "warning").endswith("not those of the whole book, which defaults at 3.0%.")


def test_a_strategy_says_whose_ranking_it_shows_and_where_its_inputs_were_shuffled(run):
    result = run(loans(3000), DECIDED, policy=[{"name": "Debt", "when": "debt > 60"}], strategy=["policy", "scorecard"])
    assert "Of the scorecard alone." in tiles(chapter(result.folder))["Ranking power (Gini)"][1]
    assert re.search(
        r"These matter most: [^.]*\. Measured on the training loans", text_of(chapter(result.folder, "trust"))
    )


def test_what_one_outcome_cannot_show_is_not_called_nothing(run):
    frame = marked(loans(3000), loans(600, seed=1).with_columns(y=pl.lit(0, pl.Int64)))
    trust = text_of(chapter(run(frame, NO_CARD, split={"column": "part"}).folder, "trust"))
    assert "It could not be measured." in trust and "No input makes" not in trust


def test_fairness_without_a_cutoff_says_that_it_assumes_one(run):
    frame = loans(3000).with_columns(sex=pl.int_range(3000) % 2)
    for settings in ({}, DECIDED):
        result = run(frame, settings | NO_CARD, quick=False, challengers={"enabled": False}, report={"bootstraps": 0})
        trust = text_of(chapter(result.folder, "trust"))
        assert "are approved" in trust and ("this assumes" in trust) == (not settings)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_the_variation_explained_is_scikit_learns_however_large_the_amounts(run, offset):
    frame = marked(loans(2000), loans(600, seed=1)).with_columns(y=offset + 50 * pl.col("debt") + 400 * pl.col("noise"))
    settings = {"target": {"column": "y", "kind": "amount"}, "features": {"include": ["debt"]}}
    result = run(frame, settings, split={"column": "part"})
    test = frame.filter(part="test")
    predicted = riskrules.load(result.folder / "model.json").score(test)["prediction"]
    assert result.summary["key_figures"]["r2"] == pytest.approx(r2_score(test["y"], predicted), abs=1e-5)


@pytest.mark.parametrize("amount", [0.0, 0.1, 2034.7])
def test_equal_amounts_cannot_show_whether_the_rules_help(run, amount):
    frame = marked(loans(2000).with_columns(y=50 * pl.col("debt")), loans(600, seed=1).with_columns(y=amount))
    result = run(
        frame,
        target={"column": "y", "kind": "amount"},
        features={"include": ["job", "late"]},
        split={"column": "part"},
        prune={"method": "none"},
    )
    assert result.summary["key_figures"]["verdict"] == "one_outcome"
