"""The run: roles, screens, samples, its folder, and its refusals."""

import datetime
import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score
from statsmodels.stats.proportion import proportion_confint
from support import finding, in_duckdb, loans, tiny_config

import riskrules
from riskrules.data.sources import parquet
from riskrules.export.sql.writer import Sql

CONFIG = "data: {path: loans.csv}\ntarget: {column: y}\n"


@pytest.fixture
def project(cli):
    loans(1500).write_csv("loans.csv")
    Path("c.yaml").write_text(CONFIG)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_demo_finds_the_planted_segment(demo):
    rules, book = pl.read_csv(demo / "rules.csv"), pl.read_csv(demo / "synthetic_loans.csv")
    declined = " OR ".join(f"({sql})" for sql in rules.filter(decision="decline")["sql"])
    found = in_duckdb(
        f"SELECT ({declined}) = (debt_ratio > 45 AND recent_inquiries > 6) AS same FROM applications", book
    )
    assert found["same"].all()
    assert {"report.xlsx", "report.html", "rules.txt", "model.json", "scorecard.json", "tree.svg", "sql"} <= {
        p.name for p in demo.iterdir()
    }


def test_the_folders_files_agree_with_each_other_and_with_the_rows(run):
    rng = np.random.default_rng(0)
    frame = loans(6000).with_columns(
        part=rng.choice(["train", "Test ", "oot"], 6000), w=rng.uniform(0.5, 4, 6000), amount=rng.integers(1, 900, 6000)
    )
    result = run(frame, data={"weight": "w", "exposure": "amount"}, split={"column": "part"})
    rules, scored = pl.read_csv(result.folder / "rules.csv"), frame.hstack(result.model.score(frame))
    for sample in ("train", "test", "oot"):
        rows = scored.filter(pl.col("part").str.strip_chars().str.to_lowercase() == sample)
        assert result.metrics[sample]["auc"] == pytest.approx(
            roc_auc_score(rows["y"], rows["pd"], sample_weight=rows["w"])
        )
        assert result.metrics[sample]["brier"] == pytest.approx(
            brier_score_loss(rows["y"], rows["pd"], sample_weight=rows["w"])
        )
        for rule in rules.to_dicts():
            query = (
                "SELECT count(*), sum(y), sum(w * y) / sum(w), sum(w) ^ 2 / sum(w * w), "
                f"sum(w * amount * y) / sum(w * amount) FROM applications WHERE {rule['sql']}"
            )
            n, bad, rate, kish, by_amount = map(float, in_duckdb(query, rows).row(0))
            found = [rule[f"{sample}_{key}"] for key in ("n", "bad", "rate", "amount_rate", "high")]
            assert found == pytest.approx(
                [n, bad, rate, by_amount, proportion_confint(rate * kish, kish, method="jeffreys")[1]]
            )
    assert all(f"Rule {n}:" in (result.folder / "rules.txt").read_text() for n in rules["rule_id"])


def test_every_row_is_used_or_counted_under_one_exclusion(run):
    frame = loans(2400).with_columns(
        y=pl.Series(["late"] * 7 + [None] * 5 + ["Paid", "BAD ", "paid", "Paid"] * 597),
        day=pl.Series([datetime.date(2020 + n % 2, n % 12 + 1, 28) if n < 2397 else None for n in range(2400)]),
    )
    target = {"column": "Y", "bad": "bad", "indeterminate": "Late", "window_months": 12, "as_of": "2022-08-31"}
    summary = run(
        frame, target=target, data={"date": "day", "where": "late < 3"}, split={"out_of_time_from": "2021-05"}
    ).summary
    kept = frame.filter(pl.col("late") < 3)
    dated = kept.drop_nulls("day")
    mature = dated.filter(pl.col("day") < datetime.date(2021, 9, 1))
    assert summary["exclusions"] == {
        "filtered": 2400 - len(kept),
        "no_date": len(kept) - len(dated),
        "immature": len(dated) - len(mature),
        "no_outcome": mature["y"].null_count(),
        "indeterminate": (mature["y"] == "late").sum(),
    }
    assert sum(summary["exclusions"].values()) + sum(summary["rows"][s] for s in ("train", "test", "oot")) == 2400
    assert summary["rows"]["oot"] == len(
        mature.filter(pl.col("day") >= datetime.date(2021, 5, 1), pl.col("y") != "late")
    )


def test_the_split_is_stratified_and_keeps_a_customer_on_one_side(run):
    frame = loans(3000)
    test = run(frame).metrics["test"]
    assert (test["n"], test["bad"]) == pytest.approx((900, 0.3 * frame["y"].sum()), abs=1)
    # Customers with five equal loans each can be learnt by heart, if they stand on both sides.
    rng = np.random.default_rng(1)
    repeats = pl.DataFrame({"who": range(300), "x": rng.random(300), "y": rng.integers(0, 2, 300)})[
        np.repeat(np.arange(300), 5)
    ]
    config = {"features": {"include": ["x"]}, "tree": {"min_samples_leaf": 2, "max_leaves": None, "max_depth": None}}
    assert run(repeats, config).metrics["test"]["auc"] > 0.8
    grouped = run(repeats, config, data={"customer": "who"})
    assert len(grouped.model.rules) == 1 and grouped.metrics["test"]["n"] % 5 == 0


def test_the_screens(run):
    n = 1500
    frame = loans(n).with_columns(
        row=pl.int_range(n),
        ref=pl.Series([f"AB{k * 7919 % 10007}" for k in range(n)]),
        same=pl.lit(3),
        story=pl.Series([f"needs money for item {k}" for k in range(n)]),
        born=pl.Series([f"19{50 + k % 40}-01-05" for k in range(n)]),
        NAME_FAMILY_STATUS=pl.int_range(n) % 3,
        code=pl.Series(["男", "女"] * (n // 2)),
        age=pl.int_range(n) % 50 + 20,
        essex_branch=pl.int_range(n) % 2,
    )
    summary = run(frame).summary
    assert summary["left_out"] == {
        "y": "it is the outcome",
        "row": "a row number",
        "ref": "an identifier",
        "same": "constant",
        "story": "free text",
        "born": "a raw date",
        "NAME_FAMILY_STATUS": "protected: marital status",
        "code": "protected: sex",
    }
    with pytest.raises(riskrules.InputError, match="allow_protected"):
        run(frame, features={"include": ["debt", "code"]})
    assert finding(run(frame, features={"include": ["debt", "code"], "allow_protected": ["code"]}), "protected_inputs")[
        "columns"
    ] == ["code"]


def test_a_leak_stops_the_run_unless_the_inputs_are_named(run):
    frame = loans(3000).with_columns(balance=pl.col("y") * pl.col("noise").abs())
    with pytest.raises(riskrules.InputError, match="'balance'.*features.include"):
        run(frame)
    leak = finding(run(frame, features={"include": ["debt", "balance"]}), "leak")
    assert (leak["status"], leak["columns"]) == ("act", ["balance"])
    with pytest.raises(riskrules.InputError, match="cross-validated AUC is"):
        run(
            frame.drop("balance").with_columns(
                paid=pl.col("debt").rank("ordinal") / 10 - pl.col("y") * 60.5, lent=pl.col("debt").rank("ordinal") / 10
            ),
            tree={"max_leaves": 40},
        )


def test_importance(run):
    frame = loans(8000).with_columns(twin=pl.col("debt") * 2 + 1)
    for split in ({}, {"test": 0}):
        result = run(frame, split=split, tree={"max_leaves": 5})
        importance = result.summary["importance"]
        assert importance["noise"] == importance["twin"] == {"permutation": 0, "spread": 0, "impurity": 0}
        assert importance["debt"]["permutation"] > 0.05 and sum(
            item["impurity"] for item in importance.values()
        ) == pytest.approx(1)
        assert "debt ~ twin (1.00)" in (result.folder / "report.html").read_text()
    assert "not validated" in finding(result, "validation")["message"]


@pytest.mark.parametrize("kind", ["default", "class", "amount"])
def test_two_rows_can_be_fitted_and_side_stages_say_why_they_cannot(run, kind):
    frame = pl.DataFrame({"x": [1.5, 2.5], "y": [0, 1]})
    result = run(frame, tiny_config(frame, target={"kind": kind}), quick=False)
    assert len(result.model.rules) == 2
    assert {finding(result, check)["status"] for check in ("challengers", "stability", "importance")} == {
        "not_assessed"
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("data.path=loan.csv", "Did you mean 'loans.csv'"),
        ("tree.leaves=3", "unknown key"),
        ("features.exclude=[dept]", "Did you mean 'debt'"),
        ("data.where=y = 1", "only one class"),
        ("target.column=late", "target.bad"),
        ("data.where=debt > 70", "too few"),
        ("data.where=debt > 700", "keeps none"),
        ("data.id=late", "repeats a value"),
        ("data.weight=noise", "numbers of 0 or more"),
        ("split.column=job", "may hold train, test and oot"),
        ("features.columns.job.monotone=increasing", "words"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(cli, project, change, message):
    printed = cli("run", "c.yaml", "--out", "out", "--set", change, status=2)
    assert message in printed and "Traceback" not in printed and not cli.stdout
    assert sorted(os.listdir()) == ["c.yaml", "loans.csv"]


def test_an_unexplained_outcome_names_the_values_and_the_line(cli, project):
    Path("c.yaml").write_text("data: {path: loans.csv}\ntarget:\n  column: job\n  bad: Self\n  good: Office\n")
    printed = cli("run", "c.yaml", status=2)
    assert "c.yaml, line 5" in printed and "'Sales'" in printed and "target.indeterminate" in printed


def test_overwrite_replaces_only_what_riskrules_wrote(cli, project):
    cli("run", "c.yaml", "--quick", "--out", "out", "--set", "export.dialects=[sqlite, mysql]")
    Path("out/notes.txt").write_text("mine")
    assert "--overwrite" in cli("run", "c.yaml", "--out", "out", status=2)
    cli("run", "c.yaml", "--quick", "--out", "out", "--overwrite")
    assert Path("out/notes.txt").read_text() == "mine" and not list(Path("out/sql").glob("mysql*"))
    assert "would be lost" in cli("monitor", "out/model.json", "loans.csv", "--out", "out", "--overwrite", status=2)
    assert "would be lost" in cli("score", "out/model.json", "loans.csv", "--out", "loans.csv", "--overwrite", status=2)
    cli("run", "c.yaml", "--quick")
    assert next(Path("runs").glob("*/model.json")).read_bytes() == Path("out/model.json").read_bytes()


@pytest.mark.parametrize("method", ["write_bytes", "rename"])
def test_a_full_disk_harms_no_earlier_run(cli, project, monkeypatch, method):
    cli("run", "c.yaml", "--quick", "--out", "out")
    before, real, calls = contents("."), getattr(Path, method), []

    def failing(path, argument):
        calls.append(path)
        if len(calls) == (25 if method == "rename" else 4):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, argument)

    monkeypatch.setattr(Path, method, failing)
    assert "No space left" in cli(
        "run", "c.yaml", "--quick", "--out", "out", "--overwrite", "--set", "split.seed=1", status=2
    )
    assert contents(".") == before


@pytest.mark.parametrize("ending", [signal.SIGINT, getattr(signal, "SIGKILL", signal.SIGTERM)])
def test_a_killed_run_leaves_nothing(cli, project, ending):
    with subprocess.Popen(
        [sys.executable, "-m", "riskrules", "run", "c.yaml", "--out", "out"], stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "challengers" in line)
        process.send_signal(ending)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode and sorted(os.listdir()) == ["c.yaml", "loans.csv"]


def test_sql_that_differs_from_the_model_fails_the_run(cli, project, monkeypatch):
    monkeypatch.setattr(Sql, "is_blank", lambda self, column, wanted: "1 = 0" if wanted else "1 = 1")
    assert "SQL differs" in cli("run", "c.yaml", "--quick", "--out", "out", status=1)
    assert not Path("out").exists()


def test_streaming_gives_the_same_run(cli, monkeypatch):
    frame = loans(70_000).with_columns(wide=pl.col("noise") * pl.col("debt"))
    frame.write_parquet("loans.parquet")
    whole = riskrules.run({"target": {"column": "y"}}, "whole", data=frame, quick=True)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 1)
    streamed = riskrules.run({"data": {"path": "loans.parquet"}, "target": {"column": "y"}}, "streamed", quick=True)
    for name in ("model.json", "scorecard.json", "rules.csv"):
        assert streamed.summary["outputs"][name] == whole.summary["outputs"][name]
    Path("loans.parquet").write_bytes(Path("loans.parquet").read_bytes()[:-50])
    assert "cut short" in cli("score", "whole", "loans.parquet", "--out", "scores.csv", status=2)


def test_a_column_with_very_many_categories_is_pooled(run):
    rng = np.random.default_rng(0)
    frame = loans(60_000).with_columns(shop=pl.Series(rng.zipf(1.1, 60_000)).cast(pl.String) + "x")
    assert "shop" in run(frame).summary["left_out"]
    assert run(frame, features={"include": ["shop", "debt"]}).folder.joinpath("model.json").stat().st_size < 100_000


def test_help_score_and_export_need_no_numba(demo, tmp_path):
    script = (
        "import sys\nfrom riskrules.cli import main\ntry: "
        "main(sys.argv[1:])\nfinally: assert 'numba' not in sys.modules"
    )
    for arguments in (
        ["--help"],
        ["export", demo, "--to", "sql"],
        ["score", demo, demo / "synthetic_loans.csv", "--out", tmp_path / "s.csv"],
    ):
        subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)
    assert json.loads((demo / "summary.json").read_text())["sql_check"]["rows"] == len(pl.read_csv(tmp_path / "s.csv"))


def test_a_card_that_a_dialect_cannot_name_is_left_out_and_the_run_says_so(run):
    # PostgreSQL takes the column's name, but not with points_ before it.
    result = run(loans(2000).rename({"debt": "d" * 60}), export={"dialects": ["postgres"]})
    assert result.scorecard is None
    assert "cannot name the scorecard's columns" in finding(result, "scorecard")["message"]
    assert not list(result.folder.rglob("scorecard*"))
    assert not [name for name in result.tables if "score" in name]
