"""The examples and the public files, used as a new user would use them."""

import json
import runpy
import shlex
import sys
from pathlib import Path

import polars as pl
import pytest
from engines import on_engines
from paper_text import chapter, text_of
from printing import check_the_print

import riskrules

EXAMPLES = Path(__file__).parent.parent / "examples"
TAIWAN = ["default payment next month"]
RAW = {
    "hmeq.sas7bdat": (5960, ["BAD"]),
    "taiwan.xlsx": (30_000, TAIWAN),
    "taiwan-cr.csv": (30_000, TAIWAN),
    "gmsc.csv.zip": (150_000, ["SeriousDlqin2yrs"]),
    "LoanStats3a.csv": (39_786, ["loan_status", "--bad", "Charged Off"]),
    "home-credit.csv": (5000, ["TARGET"]),
    "bankloan.csv": (700, ["违约"]),
    "bankloan.xls": (700, ["违约"]),
    "berka-loan.asc": (682, ["status", "--bad", "B", "D", "--good", "A", "C"]),
    "bankloan.sav": (850, ["default"]),
    "accepts.csv": (5837, ["bad"]),
    "german.data": (1000, ["column_21", "--bad", "2"]),
}


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def initialised(cli, path, target, out="out"):
    cli("init", path, "--target", *target, "--out", f"{out}.yaml")
    cli("run", f"{out}.yaml", "--out", out, "--quick")
    return Path(f"{out}.yaml").read_text()


@pytest.mark.parametrize("name", RAW)
def test_every_raw_file_goes_through_init_and_run(cli, public, name):
    config = initialised(cli, public(f"raw/{name}"), RAW[name][1])
    assert summary()["rows"]["read"] == RAW[name][0]
    expected = {
        "gmsc.csv.zip": "NumberOfTimes90DaysLate: {special: [96, 98]}",
        "home-credit.csv": "DAYS_EMPLOYED: {special: [365243]}",
        "berka-loan.asc": "id: loan_id",
        "taiwan.xlsx": "- SEX",
        "accepts.csv": "  weight: weight  # guessed",
    }
    assert expected.get(name, "target:") in config
    assert "Scored" in cli("score", "out/model.json", public(f"raw/{name}"), "--out", "scores.csv")
    assert len(pl.read_csv("scores.csv")) == RAW[name][0]


@pytest.mark.parametrize(
    ("names", "target"),
    [(("hmeq.csv", "raw/hmeq.sas7bdat"), ["BAD"]), (("taiwan.csv", "raw/taiwan.xlsx", "raw/taiwan-cr.csv"), TAIWAN)],
)
def test_one_table_in_several_formats_gives_the_same_rules(cli, public, names, target):
    for number, name in enumerate(names):
        initialised(cli, public(name), target, f"out{number}")
    assert len({Path(f"out{number}/rules.csv").read_text() for number in range(len(names))}) == 1


@pytest.mark.parametrize(
    ("name", "data", "measure", "least"),
    [
        ("hmeq", "hmeq.csv", "auc", 0.85),
        ("hmeq_strategy", "hmeq.csv", "auc", 0.85),
        ("german", "german.csv", "auc", 0.65),
        ("lendingclub", "lendingclub.csv.gz", "auc", 0.6),
        ("lgd", "lgd.csv", "r2", 0.1),
        ("iris", None, "accuracy", 0.88),
        ("sine", None, "r2", 0.7),
    ],
)
def test_the_examples_run(cli, public, monkeypatch, name, data, measure, least):
    if not data:
        monkeypatch.setattr(sys, "argv", ["", "."])
        runpy.run_path(str(EXAMPLES / "make_data.py"))
    cli(
        "run",
        EXAMPLES / f"{name}.yaml",
        "--set",
        f"data.path={public(data) if data else f'{name}.csv'}",
        "--out",
        "out",
    )
    assert summary()["metrics"]["test"][measure] > least
    assert ("oot" in summary()["metrics"]) == (name == "lendingclub")


def test_taiwan_prints_as_a_short_paper_in_chinese(cli, public, tmp_path):
    settings = ["--set", f"data.path={public('taiwan.csv')}", "--set", "report.language=zh"]
    cli("run", EXAMPLES / "taiwan.yaml", *settings, "--out", "out")
    assert summary()["metrics"]["test"]["auc"] > 0.73
    check_the_print(tmp_path / "out", tmp_path, last_words="通过的检查", next_chapter="签批内容")


def test_leaky_public_tables_stop_and_init_mends_them(cli, public):
    lending = [
        EXAMPLES / "lendingclub.yaml",
        "--set",
        f"data.path={public('lendingclub.csv.gz')}",
        "features.include=null",
        "split.out_of_time_from=null",
    ]
    cli("run", *lending, "--quick", "--out", "unlisted")
    screened = json.loads(Path("unlisted/summary.json").read_text())
    assert {"recoveries", "last_pymnt_amnt", "total_rec_late_fee"} <= set(screened["left_out"])
    assert screened["metrics"]["test"]["auc"] < 0.75
    assert "too good to be true" in cli(
        "run", EXAMPLES / "lgd.yaml", "--set", f"data.path={public('lgd.csv')}", "features.include=null", status=2
    )
    printed = cli(
        "init",
        public("lendingclub.csv.gz"),
        "--target",
        "loan_status",
        "--bad",
        "Charged Off",
        "--out",
        "out.yaml",
        status=2,
    )
    assert "761  Does not meet the credit policy. Status:Charged Off" in printed
    cli(*shlex.split(printed.splitlines()[-1])[1:])
    cli("run", "out.yaml", "--out", "out", "--quick")
    config = Path("out.yaml").read_text()
    assert sum(sample["bad"] for sample in summary()["metrics"].values()) == 5670 + 761
    assert "- recoveries  # its name suggests" in config and "date: issue_d" in config
    assert summary()["metrics"]["test"]["auc"] < 0.75


@on_engines("postgres")
def test_lending_club_goes_from_a_policy_to_a_strategy_that_postgres_confirms(cli, public, engine, tmp_path):
    data = public("lendingclub.csv.gz")
    cli("run", EXAMPLES / "lendingclub_strategy.yaml", "--set", f"data.path={data}", "--out", "out", "--quick")
    decisions = summary()["strategy_decisions"]
    assert 0.85 <= decisions["train"]["approve"]["share"] < 0.87
    assert decisions["oot"]["decline"]["rate"] > 1.5 * decisions["oot"]["approve"]["rate"]

    check_the_print(tmp_path / "out", tmp_path, last_words="The appendix has them all.", next_chapter="What is signed")
    assert "Knock-out 1" in text_of(chapter(tmp_path / "out"), "alerts")
    assert "knockout_" not in text_of(chapter(tmp_path / "out"))

    # The table as a bank would hold it: the raw columns, with no derived one.
    inputs = riskrules.load("out/strategy.json").inputs
    assert {"loan_amnt", "annual_inc", "earliest_cr_line", "issue_d"} <= set(inputs)
    table = pl.read_csv(data, infer_schema_length=None).drop_nulls("loan_status").select(inputs)
    engine.load("applications", table.with_columns(pl.col("earliest_cr_line", "issue_d").str.to_date()))
    printed = cli("verify", "out/strategy.json", "--db", engine.url, "--sql", "out/sql/strategy.postgres.sql")
    assert "All 42,535 rows agree" in printed
    assert engine.query(Path("out/sql/strategy.postgres.verdict.sql").read_text())[0][0] == "PASS"
