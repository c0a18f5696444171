"""The Python API gives what the commands give, as frames, and writes only where it is told to."""

import datetime
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import finding, loans

import riskrules
from riskrules.cli.printing import terminal_width

TARGET = {"target": {"column": "y"}}
DECIDED = TARGET | {"decisions": {"decline_above": 0.15}}
POLICY = TARGET | {"policy": [{"name": "Debt", "when": "debt > 55"}, {"name": "New", "when": "months < 12"}]}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def card():
    return riskrules.fit(loans(6000), DECIDED, model="scorecard")


def test_the_names_show_in_dir():
    names = {"run", "fit", "load", "audit", "monitor", "diff", "verify", "Model", "InputError"}
    assert names <= set(dir(riskrules))
    assert all(callable(getattr(riskrules, name)) for name in names)


@pytest.mark.parametrize("library", [pl, pd])
def test_the_rules_table_is_rules_csv_in_the_library_of_the_data(run, library):
    frame = loans(3000)
    result = run(frame if library is pl else frame.to_pandas(), DECIDED)
    table = result.table("rules")
    assert isinstance(table, library.DataFrame)
    written = pl.read_csv(result.folder / "rules.csv").to_pandas()
    table = table.to_pandas() if library is pl else table
    assert list(table.columns) == list(written.columns)
    for name in table.columns:
        assert table[name].dropna().tolist() == written[name].dropna().tolist()
    assert result.summary == json.loads((result.folder / "summary.json").read_text())
    with pytest.raises(riskrules.InputError, match="Did you mean 'rules'"):
        result.table("rule")


def test_a_card_alone_is_the_card_of_a_run_on_all_rows(run, card):
    frame = loans(6000)
    of_run = run(frame, DECIDED, split={"test": 0}).scorecard
    assert card.rules == of_run.rules
    assert card.score(frame).equals(of_run.score(frame))


def test_a_card_does_not_depend_on_what_only_the_tree_needs():
    frame = loans(3000)
    config = TARGET | {"tree": {"max_leaves": 1}, "decisions": {"target_bad_rate": 0.08}}
    with pytest.raises(riskrules.InputError, match="cannot be reached"):
        riskrules.fit(frame, config)
    approved = riskrules.fit(frame, config, model="scorecard").score(frame).filter(decision="approve")
    assert 0.07 < approved["pd"].mean() <= 0.08


@pytest.mark.parametrize(
    ("change", "config", "model", "message"),
    [
        ({}, TARGET, "scorcard", "Did you mean 'scorecard'"),
        ({}, {"target": {"column": "debt", "kind": "amount"}}, "scorecard", "needs a good-or-bad outcome"),
        ({"after": pl.col("y") * 2 + pl.col("noise") / 9}, TARGET, "scorecard", "too good to be true"),
        ({}, TARGET | {"scorecard": {"min_iv": 9}}, "scorecard", "No scorecard can be fitted"),
        ({}, TARGET | {"decisions": {"target_bad_rate": 0.0001}}, "scorecard", "cannot be reached"),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(change, config, model, message):
    with pytest.raises(riskrules.InputError, match=message):
        riskrules.fit(loans(3000).with_columns(**change), config, model=model)


def test_transform_gives_the_woe_of_the_training_rows_in_each_bin(card):
    frame = loans(6000)
    woe = card.transform(frame)
    assert woe.columns == list(dict.fromkeys(rule["column"] for rule in card.rules))
    assert set(woe.columns) == set(card.inputs)
    for name in woe.columns:
        bins = frame.group_by(woe[name].alias("woe")).agg(bad=pl.sum("y"), good=(1 - pl.col("y")).sum())
        by_hand = np.log((bins["good"] / bins["good"].sum()) / (bins["bad"] / bins["bad"].sum()))
        assert bins["woe"].to_list() == pytest.approx(by_hand.to_list(), abs=0.03)

    indexed = frame.to_pandas().set_axis(range(100, 6100))
    assert card.transform(indexed).index.equals(indexed.index)
    assert card.transform(indexed).to_numpy().tolist() == woe.to_numpy().tolist()
    with pytest.raises(riskrules.InputError, match="only a scorecard has"):
        riskrules.fit(frame, TARGET).transform(frame)


def without_time_and_files(summary):
    return {key: value for key, value in summary.items() if key not in ("created", "outputs", "inputs", "checksum")}


def test_audit_counts_the_policy_and_writes_only_if_asked(here):
    frame = loans(3000)
    result = riskrules.audit(POLICY, data=frame)
    assert result.folder is None
    assert not list(here.iterdir())
    assert result.table("policy")["hits"].to_list() == [(frame["debt"] > 55).sum(), (frame["months"] < 12).sum()]
    assert finding(result, "policy_nulls")["status"] == "review"

    written = riskrules.audit(POLICY, "out", data=frame)
    assert {path.name for path in written.folder.iterdir()} == {"report.html", "report.xlsx", "summary.json"}
    assert without_time_and_files(written.summary) == without_time_and_files(result.summary)


def test_monitor_gives_the_commands_figures_for_a_frame_or_a_file(here, cli, card):
    frame = loans(3000, seed=1, shift=9)
    of_frame = riskrules.monitor(card, frame.to_pandas())
    assert not list(here.iterdir())
    assert finding(of_frame, "psi_inputs")["columns"] == ["debt"]
    assert of_frame.table("backtest")["bad"].sum() == frame["y"].sum()

    card.save("card.json")
    frame.write_csv("new.csv")
    printed = cli("monitor", "card.json", "new.csv", "--out", "out")
    of_command = json.loads(Path("out/summary.json").read_text())
    of_file = riskrules.monitor("card.json", "new.csv")
    for result in (of_frame, of_file):
        assert result.findings == of_command["findings"]
        assert result.metrics == pytest.approx(of_command["metrics"])
    assert printed.startswith(of_file.text(terminal_width()))


def test_monitor_takes_reading_settings_and_a_day():
    frame = loans(3000).with_columns(day=pl.date(2024, pl.int_range(3000) % 12 + 1, 2))
    config = {"target": {"column": "y", "window_months": 6, "as_of": "2026-01-01"}}
    model = riskrules.fit(frame, config | {"data": {"date": "day", "where": "late < 2"}})
    typed = frame.with_columns(pl.col("day").dt.strftime("%d/%m/%Y"))
    reading = {"date_format": "%d/%m/%Y", "where": None}
    result = riskrules.monitor(model, typed, as_of=datetime.date(2024, 12, 31), reading=reading)
    periods = result.table("drift_periods")
    assert periods["rows"].to_list() == [250] * 12
    assert periods["n"].to_list() == [250] * 6 + [0] * 6
    with pytest.raises(riskrules.InputError, match="only these can be set"):
        riskrules.monitor(model, typed, reading={"weight": "debt"})


def test_diff_counts_who_moves_and_writes_only_if_asked(here, card):
    frame = loans(3000, seed=2)
    tree = riskrules.fit(loans(6000), DECIDED)
    result = riskrules.diff(tree, card, frame)
    assert not list(here.iterdir())
    pairs = pl.DataFrame({"before": tree.score(frame)["decision"], "after": card.score(frame)["decision"]})
    flipped = pairs.filter(pl.col("before") != pl.col("after")).group_by(pl.all()).len()
    assert sorted(result.table("flips").select("before", "after", "rows").rows()) == sorted(flipped.rows())
    assert result.table("migration")["rows"].sum() == 3000

    same = riskrules.diff(card, card, out="out")
    assert same.table("changes").empty
    assert same.tables == ["rules_compared", "changes"]
    assert (same.folder / "report.html").exists()


def test_verify_passes_and_raises_on_edited_sql(here, card):
    with closing(sqlite3.connect("loans.db")) as connection:
        loans(500).to_pandas().to_sql("book", connection, index=False)
    verdict = riskrules.verify(card, "sqlite:///loans.db", table="book")
    assert (verdict.rows, verdict.wrong) == (500, 0)
    assert "All 500 rows agree" in repr(verdict)

    sql = card.export(dialect="sqlite", table="book")
    Path("edited.sql").write_text(re.sub(r"THEN (\d\d)\b", r"THEN 1\1", sql))
    with pytest.raises(riskrules.CheckFailed, match="rows differ from the model"):
        riskrules.verify(card, "sqlite:///loans.db", table="book", sql="edited.sql")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda card, frame: riskrules.monitor(frame, card), "such as result.model"),
        (lambda card, frame: riskrules.diff(card, card, [1, 2]), "Expected a pandas, polars or Spark DataFrame"),
        (lambda card, frame: riskrules.audit(POLICY, frame), "as data=frame"),
        (lambda card, frame: riskrules.run(TARGET, frame), "as data=frame"),
        (lambda card, frame: riskrules.fit(TARGET, frame), "A config is a dict or the path"),
        (lambda card, frame: riskrules.verify(card, frame), "is a URL"),
        (lambda card, frame: riskrules.monitor(card, frame, as_of=pd.NaT), "as-of"),
    ],
)
def test_a_wrong_argument_is_refused_with_its_cause(here, card, call, message):
    with pytest.raises(riskrules.InputError, match=message):
        call(card, loans(100))


def test_pandas_periods_and_very_long_whole_numbers_are_read():
    frame = loans(1200).to_pandas()
    frame["month"] = pd.PeriodIndex(["2024-01", "2024-02"] * 600, freq="M")
    frame["ref"] = pd.Series([*range(1199), 10**20], dtype=object)
    result = riskrules.audit(POLICY | {"data": {"date": "month", "id": "ref"}}, data=frame)
    assert result.table("policy_periods")["period"].tolist() == ["2024-01", "2024-02"] * 2


def test_a_notebook_shows_each_result_with_users_text_as_text(run, card):
    frame = loans(3000)
    config = DECIDED | {"name": "<b>Book</b>", "policy": [{"name": "<i>Debt</i>", "when": "debt > 55"}]}
    result = run(frame, config)
    shown = {
        "For signature: the decision tree": result,
        "&lt;i&gt;Debt&lt;/i&gt;": riskrules.audit(config, data=frame),
        "What moved in this file": riskrules.monitor(result.model, loans(2000, seed=1)),
        "decisions flip": riskrules.diff(card, result.model, frame),
    }
    for words, value in shown.items():
        html = value._repr_html_()
        assert words in html
        assert "<table" in html
        assert "&lt;b&gt;Book&lt;/b&gt;" in html
        assert "<b>" not in html
        assert "<i>" not in html
    assert "<svg" in result._repr_html_()
