"""Folders that hold the user's own files, pipes, forks, and a machine on which nothing can be written."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import finding, loans

import riskrules

RISKRULES = [sys.executable, "-m", "riskrules"]


@pytest.fixture
def project(cli):
    loans(1500).write_csv("loans.csv")
    Path("c.yaml").write_text("data: {path: loans.csv}\ntarget: {column: y}\n")


@pytest.mark.parametrize("name", ["rules.csv", "summary.json", "scorecard.json", "sql/duckdb.sql"])
def test_overwrite_refuses_to_replace_a_file_that_no_summary_lists(cli, project, name):
    Path("out/sql").mkdir(parents=True)
    Path("out", name).write_text('{"outputs": {"mine": 1}}')
    assert f"'{name}'" in cli("run", "c.yaml", "--quick", "--out", "out", "--overwrite", status=2)
    assert [path.read_text() for path in Path("out").rglob("*.*")] == ['{"outputs": {"mine": 1}}']


def test_overwrite_spares_a_file_that_was_added_to_a_runs_folder(cli, project):
    cli("run", "c.yaml", "--quick", "--out", "out")
    Path("out/sql/postgres.sql").write_text("mine")
    cli("run", "c.yaml", "--quick", "--out", "out", "--overwrite", "--set", "export.dialects=postgres", status=2)
    assert "would be lost" in cli("score", "out", "loans.csv", "--out", "out/model.json", "--overwrite", status=2)
    assert Path("out/sql/postgres.sql").read_text() == "mine"
    assert "sql/postgres.sql: added" in cli("check", "out", status=1)


def test_the_demo_replaces_its_own_config_only_while_that_is_unchanged(cli, demo):
    shutil.copytree(demo, "demo")
    cli("demo", "--out", "demo", "--overwrite")
    Path("demo/config.yaml").write_text("# mine")
    assert "'config.yaml'" in cli("demo", "--out", "demo", "--overwrite", status=2)


@pytest.mark.parametrize("pipe", ["-", "/dev/stdin"])
def test_piped_input(cli, project, pipe):
    cli("run", "c.yaml", "--quick", "--out", "out")
    cli("score", "out", "loans.csv", "--out", "from_file.csv")
    content = gzip.compress(Path("loans.csv").read_bytes())
    subprocess.run([*RISKRULES, "score", "out", pipe, "--out", "piped.csv"], input=content, check=True)
    assert Path("piped.csv").read_text() == Path("from_file.csv").read_text()
    command = [*RISKRULES, "run", "c.yaml", "--quick", "--out", "piped", "--set", f"data.path={pipe}"]
    subprocess.run(command, input=content, check=True, capture_output=True)
    assert Path("piped/model.json").read_text() == Path("out/model.json").read_text()


def test_a_closed_stdout(cli, demo):
    def without_stdout(*arguments):
        return subprocess.run(
            [*RISKRULES, *arguments], preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE, text=True
        )

    scored = without_stdout("score", demo, demo / "synthetic_loans.csv", "--out", "scores.csv")
    assert (scored.returncode, scored.stderr, len(pl.read_csv("scores.csv"))) == (0, "", 30_000)
    exported = without_stdout("export", demo, "--to", "sql")
    assert exported.returncode == 2 and "Give --out" in exported.stderr


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    # Files stand where numba would make its folders, which stops root too.
    (tmp_path / "kernels.py").write_text(
        "from riskrules.learn.compiled import kernel\n@kernel\ndef twice(x): return 2 * x"
    )
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    command = [sys.executable, "-c", "import kernels; print(kernels.twice(21))"]
    assert subprocess.check_output(command, cwd=tmp_path, env=os.environ | blocked, text=True) == "42\n"


@pytest.mark.parametrize(("before", "printed"), [("model.score(frame)", 'get_context("spawn")'), ("", "30000")])
def test_a_forked_worker_scores_or_fails_with_the_mend(demo, before, printed):
    script = f"""
import multiprocessing, pandas, riskrules
model = riskrules.load({str(demo)!r})
frame = pandas.read_csv({str(demo / "synthetic_loans.csv")!r})
{before}
def work(_):
    try:
        return len(model.score(frame))
    except riskrules.RiskRulesError as error:
        return str(error)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(work, [1, 2]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120).count(printed) == 2


def test_a_customer_column_with_few_values(run):
    with pytest.raises(riskrules.InputError, match="data.customer.*too few customers"):
        run(loans(3000).with_columns(who=pl.int_range(3000) % 2), data={"customer": "who"}, quick=False)
    result = run(loans(3000).with_columns(who=pl.int_range(3000) % 9), data={"customer": "who"}, quick=False)
    assert finding(result, "challengers")["status"] == "not_assessed"


def assert_no_nan(result):
    page = re.sub(r"<[^>]*>", " ", (result.folder / "report.html").read_text())
    assert not re.findall(r".{0,60}\bnan\b.{0,20}", page)


@pytest.mark.parametrize("rows", [12, 40])
def test_an_outcome_that_never_varies_in_a_few_training_rows_is_not_assessed(run, rows):
    part = ["test"] * 4 + ["train"] * (rows - 4)
    frame = pl.DataFrame({"x": np.arange(rows) % 5 + 0.5, "y": [2.5] + [0.0] * (rows - 1), "part": part})
    result = run(frame, target={"column": "y", "kind": "amount"}, split={"column": "part"}, quick=False)
    assert finding(result, "overfitting")["status"] == "not_assessed"
    assert_no_nan(result)


def test_a_few_later_loans_without_a_default_are_not_assessed(run):
    part = ["oot"] * 4 + ["train"] * 26
    frame = pl.DataFrame({"x": np.arange(30) % 5 + 0.5, "y": [0] * 4 + [0, 1] * 13, "part": part})
    result = run(frame, split={"column": "part"}, quick=False)
    assert finding(result, "out_of_time")["status"] == "not_assessed"
    assert_no_nan(result)
