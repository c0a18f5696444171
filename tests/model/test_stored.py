"""What a release wrote opens whole, and scores as it did. The files in `stored` came from that release."""

import hashlib
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import in_duckdb

import riskrules

STORED = Path(__file__).parents[1] / "stored"
KINDS = STORED / "format-1" / "kinds"
MODELS = {
    path.stem: path
    for path in sorted([*KINDS.glob("models/*.json"), *KINDS.glob("run/*.json")])
    if path.stem != "summary"
}
WITH_SQL = [name for name in MODELS if name not in ("forest", "boosting")]


def assert_as_stored(scores, name):
    assert_frame_equal(
        pl.read_csv(scores.write_csv().encode()), pl.read_csv(KINDS / "scores" / name), rel_tol=1e-12, abs_tol=0
    )


@pytest.mark.parametrize("path", sorted(STORED.glob("format-*")))
def test_stored_files_of_every_format_open_and_score_as_they_did(cli, path):
    riskrules.config.load_config(path / "config.yaml")
    for name in ("model", "scorecard", "boosting"):
        cli("score", path / f"{name}.json", path / "rows.csv", "--out", f"{name}.csv")
        assert pl.read_csv(f"{name}.csv").rows() == [
            pytest.approx(row) for row in pl.read_csv(path / f"{name}.scores.csv").rows()
        ]


@pytest.mark.parametrize("name", MODELS)
def test_the_score_command_gives_the_stored_scores(cli, name):
    cli("score", MODELS[name], KINDS / "new.csv", "--out", "scores.csv")
    assert_as_stored(pl.read_csv("scores.csv"), f"{name}.command.csv")


@pytest.mark.filterwarnings("ignore:Rows that differ")
@pytest.mark.parametrize("name", MODELS)
def test_a_frame_gets_the_stored_scores(name):
    model = riskrules.load(MODELS[name])
    table = pl.read_csv(KINDS / "table.csv")
    assert_as_stored(model.score(table), f"{name}.frame.csv")
    assert_as_stored(pl.from_pandas(model.score(table.to_pandas())), f"{name}.frame.csv")


@pytest.mark.parametrize("name", WITH_SQL)
def test_the_sql_gives_the_stored_results_and_names_the_stored_file(name):
    sql = riskrules.load(MODELS[name]).export()
    assert_as_stored(in_duckdb(sql, pl.read_csv(KINDS / "table.csv")), f"{name}.sql.csv")
    assert hashlib.sha256(MODELS[name].read_bytes()).hexdigest() in sql


@pytest.mark.parametrize("name", WITH_SQL)
def test_the_blank_codes_that_the_command_honoured_now_reach_frames_and_sql(name):
    model = riskrules.load(MODELS[name])
    written = pl.read_csv(KINDS / "new.csv", separator=";", columns=["income", "product"])
    assert (written == -999).sum().min_horizontal().item() > 0
    table = pl.read_csv(KINDS / "table.csv").with_columns(written)[:40]
    expected = pl.read_csv(KINDS / "scores" / f"{name}.command.csv")[:40]
    key = next(column for column in ("rule_id", "score") if column in expected.columns)
    assert (
        model.score(table)[key].to_list() == in_duckdb(model.export(), table)[key].to_list() == expected[key].to_list()
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_migrated_model_is_saved_whole_in_the_new_format(tmp_path, name):
    model = riskrules.load(MODELS[name])
    model.save(tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["format_version"] == 2
    assert riskrules.load(tmp_path / "saved.json").content == model.content
    spec = model.content.spec
    assert (spec.id, spec.date, spec.weight, spec.missing) == ("ref", "opened", "w", ("-999", "unknown"))


def test_a_stored_run_folder_is_checked_monitored_and_replaced(cli):
    shutil.copytree(KINDS, "book")
    assert "All 22 files of the run are unchanged" in cli("check", "book/run")
    assert "What changed" in cli("diff", "book/run", "book/models/guided.json", "book/new.csv")
    cli("monitor", "book/run", "book/loans.csv", "--out", "monitored", "--fail-on", "review")
    cli("run", "book/config.yaml", "--out", "book/run", "--overwrite", "--quick")
    assert not Path("book/run/forest.json").exists()
    assert "unchanged" in cli("check", "book/run")
