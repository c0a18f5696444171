"""What the papers say when the news is bad, the model is odd or large, or the command fits nothing."""

import re

import numpy as np
import polars as pl
import pytest
from paper_text import chapter, table_rows, text_of, tiles
from printing import check_the_print
from sklearn.metrics import roc_auc_score
from support import loans

import riskrules

DECIDED = {"decisions": {"decline_above": 0.2}}
NO_CARD = {"scorecard": False}
JARGON = re.compile(
    r"\b(AUC|PSI|KS|WoE|IV|Brier|Jeffreys|DeLong|Cramér|R²|cart|lift|leaf|leaves|bootstrap|out of time)\b"
)


def dated(frame, first_month=1):
    months = pl.int_range(len(frame)) % 6 + first_month
    return frame.with_columns(day=pl.date(2024, months, 1))


def marked(train, test):
    """One table whose split is given."""
    return pl.concat([train.with_columns(part=pl.lit("train")), test.with_columns(part=pl.lit("test"))])


def jargon_in(folder):
    return JARGON.findall(" ".join(text_of(chapter(folder, key)) for key in ("summary", "signed", "effects", "trust")))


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
    assert text_of(page, "warning").endswith(f"it approves {len(frame.filter(~is_stopped)) / len(frame):.1%}.")
    assert [int(row[3]) for row in table_rows(page)] == [(booked["late"] > 1).sum(), (stopped["late"] <= 1).sum()]
    assert tiles(page)["The incumbent's ranking power"][0] == f"{2 * roc_auc_score(booked['y'], booked['old']) - 1:.2f}"
    assert not jargon_in(tmp_path / "out")


def test_monitoring_opens_with_the_latest_month_and_what_moved(tmp_path):
    training = loans(4000)
    model = riskrules.fit(training, {"target": {"column": "y"}} | DECIDED)
    latest = loans(1000, seed=2, shift=12).with_columns(day=pl.date(2024, 7, 1))
    frame = pl.concat([dated(loans(6000, seed=1)), latest])
    result = riskrules.monitor(model, frame, tmp_path / "out", reading={"date": "day"})
    page = chapter(result.folder)
    now, before = [(model.score(rows)["decision"] == "approve").mean() for rows in (latest, training)]
    assert text_of(page, "claim") == (
        f"In July 2024, the decision tree approved {now:.1%} of applications, against {before:.1%} when it was built."
    )
    assert text_of(page, "evidence").startswith("These inputs have moved: debt.")
    assert tiles(page)["Predicted to actual"][0] == f"{model.score(frame)['pd'].mean():.1%} → {frame['y'].mean():.1%}"
    status, values, *shares = table_rows(page)[0]
    cut = float(re.fullmatch(r"debt > ([\d.]+)", values)[1])
    assert [status, *shares] == [
        "Act",
        *(f"{np.mean(rows['debt'].to_numpy() > cut):.1%}" for rows in (training, latest)),
    ]
    assert f"{values} from {shares[0]} to {shares[1]}" in text_of(page, "alerts")
    assert "Large shift" in (result.folder / "report.html").read_text()
    assert not jargon_in(result.folder)


def test_a_tree_held_to_its_root_does_not_blame_the_data(run):
    result = run(loans(3000), NO_CARD, tree={"max_leaves": 1})
    assert "No split survived the limits" in text_of(chapter(result.folder), "alert")
    assert "chance" not in text_of(chapter(result.folder), "alert")
