"""`verify` on real databases."""

from pathlib import Path

import duckdb
import polars as pl
import pytest
from engines import ENGINES
from support import loans

import riskrules

on_servers = pytest.mark.parametrize("engine", ENGINES[1:4], indirect=True)
ROWS = loans(25_000, seed=3).with_row_index("id").with_columns(pl.col("id").cast(pl.Int64))


@pytest.fixture
def model(cli):
    fitted = riskrules.fit(ROWS, {"target": {"column": "y"}, "data": {"id": "id"}, "decisions": {"decline_above": 0.2}})
    fitted.save("model.json")
    return fitted


@on_servers
def test_verify_passes_and_catches_a_changed_cut(cli, engine, model):
    engine.load("loans", ROWS.reverse())
    verify = ["verify", "model.json", "--db", engine.url, "--table", "loans"]
    assert "All 25,000 rows agree" in cli(*verify)
    for form in ("select", "case", "view"):
        sql = model.export(dialect=engine.name, table="loans", form=form)
        Path("deployed.sql").write_text(sql + ";\n")
        assert "All 25,000 rows agree" in cli(*verify, "--sql", "deployed.sql")
        Path("deployed.sql").write_text(sql.replace(" 50", " 51"))
        assert "was edited" in cli(*verify, "--sql", "deployed.sql", status=1)
    Path("deployed.sql").write_text(model.export(dialect=engine.name, table="loans") + "WHERE r.rule_id > 1")
    assert "one row for each" in cli(*verify, "--sql", "deployed.sql", status=1)


@on_servers
def test_verify_names_the_likely_cause(cli, engine, model):
    verify = ["verify", "model.json", "--db", engine.url, "--table", "loans"]
    engine.load("loans", ROWS[:2000].with_columns(pl.col("job").str.to_uppercase()))
    assert "'job' holds an unlisted spelling" in cli(*verify, status=1)
    engine.load("loans", ROWS[:2000].with_columns(pl.col("debt", "months").cast(pl.String).fill_null("")))
    assert "is a text column" in cli(*verify, status=1)


@on_servers
def test_a_wrong_url_table_or_column_exits_2_and_shows_no_password(cli, engine, model):
    engine.load("loans", ROWS[:10].rename({"debt": "debts"}))
    Path("drop.sql").write_text("DROP TABLE loans")
    wrong_url = (
        engine.url.replace("/bank", "/nowhere").replace("/postgres?", "/nowhere?").replace("loans.db", "nowhere")
    )
    attempts = {
        "nowhere": ["--db", wrong_url],
        "absent": ["--db", engine.url, "--table", "absent"],
        "Did you mean 'debts'": ["--db", engine.url, "--table", "loans"],
        "must begin with": ["--db", "oracle://analyst:s3cr@t/#@host/db"],
        "one SELECT": ["--db", engine.url, "--table", "loans", "--column", "debt=debts", "--sql", "drop.sql"],
    }
    for cause, arguments in attempts.items():
        printed = cli("verify", "model.json", *arguments, status=2)
        assert cause in printed and "s3cr" not in printed
    assert "All 10 rows" in cli(
        "verify", "model.json", "--db", engine.url, "--table", "loans", "--column", "debt=debts"
    )


@pytest.mark.parametrize("engine", ENGINES[2:3], indirect=True)
def test_float32_storage_is_named_and_a_query_can_be_the_training_table(cli, engine, monkeypatch):
    engine.load("loans", pl.DataFrame({"x": [0.1, 0.2], "y": [0, 1]}, {"x": pl.Float32, "y": pl.Int64}))
    monkeypatch.setenv("PASSWORD", "s3cr@t/#")
    for number, url in enumerate((engine.url, engine.url.replace("s3cr@t/#", "${PASSWORD}"))):
        config = {
            "data": {"url": url, "query": "SELECT * FROM loans"},
            "target": {"column": "y"},
            "split": {"test": 0},
            "prune": {"method": "none"},
        }
        riskrules.run(config | {"overrides": [{"node": "root", "split": "x", "at": 0.1}]}, f"run{number}")
    assert not any(b"s3cr" in path.read_bytes() for path in Path().rglob("*.*"))
    assert "float32 storage" in cli("verify", "run0", "--db", engine.url, "--table", "loans", status=1)


def test_a_scorecard_without_an_id_on_a_duckdb_file(cli, run):
    folder = run(ROWS.drop("id"), decisions={"decline_above": 0.2}).folder
    with duckdb.connect("bank.duckdb") as connection:
        connection.from_arrow(ROWS.to_arrow()).create("applications")
    before = Path("bank.duckdb").read_bytes()
    for options in ([], ["--sql", folder / "sql/scorecard.duckdb.sql"]):
        assert "reason_4, points_debt" in cli(
            "verify", folder / "scorecard.json", "--db", "duckdb:///bank.duckdb", *options
        )
    assert Path("bank.duckdb").read_bytes() == before
