"""`verify` for a strategy with derived columns, on real databases."""

import re
from dataclasses import replace

import duckdb
import polars as pl
import pytest
from engines import on_engines
from lending import CONFIG, lending_rows, lending_strategy

import riskrules
from riskrules import CheckFailed

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")

ROWS = lending_rows(1500, seed=2)
WITH_TIMES = ROWS.with_columns(pl.col("applied").cast(pl.Datetime) + pl.duration(hours=23, minutes=59))


def verified(model, engine, sql, folder):
    (folder / "deployed.sql").write_text(sql)
    return riskrules.verify(model, engine.url, sql=folder / "deployed.sql")


@on_engines("sqlite", "postgres", "mysql", "trino")
def test_the_select_and_the_bare_case_pass_on_dates_and_timestamps(engine, tmp_path):
    model = lending_strategy()
    # A column of the table with a derived one's name is not read.
    engine.load("applications", WITH_TIMES.with_columns(ratio=9.0))
    assert riskrules.verify(model, engine.url).rows == len(ROWS)
    verdict = verified(model, engine, model.export(dialect=engine.name, form="case"), tmp_path)
    assert (verdict.wrong, verdict.compared) == (0, ("decision",))


def test_a_duckdb_file_passes_with_the_bare_case_of_flags(tmp_path):
    strategy = lending_strategy().content
    flags = riskrules.Model(replace(strategy.scorer, metadata=strategy.metadata))
    with duckdb.connect(tmp_path / "book.duckdb") as connection:
        connection.from_arrow(WITH_TIMES.to_arrow()).create("applications")
    (tmp_path / "case.sql").write_text(flags.export(form="case"))
    verdict = riskrules.verify(flags, f"duckdb:///{tmp_path}/book.duckdb", sql=tmp_path / "case.sql")
    assert (verdict.rows, verdict.wrong, verdict.compared) == (len(ROWS), 0, ("score",))


@on_engines("postgres")
def test_a_slip_in_a_formula_is_named(engine, tmp_path):
    model = lending_strategy()
    engine.load("applications", ROWS.with_columns(pl.col("balance").cast(pl.Int64)))
    sql = model.export(dialect="postgres")
    age = "age(t.applied, t.opened)"
    slips = {
        "divides whole numbers without their fraction": re.sub(r'CAST\((t."\w+") AS DOUBLE PRECISION\)', r"\1", sql),
        "counts whole months in 'history'": re.sub(
            r'(?s)CAST\(\(EXTRACT.*?AS "history"',
            f'EXTRACT(YEAR FROM {age}) * 12 + EXTRACT(MONTH FROM {age}) AS "history"',
            sql,
        ),
        "was edited": sql.replace("* 1.5e0", "* 2.5e0"),
    }
    for cause, slipped in slips.items():
        with pytest.raises(CheckFailed, match=cause):
            verified(model, engine, slipped, tmp_path)


@on_engines("sqlite", "postgres")
def test_a_table_that_the_formulas_misread_is_named(engine):
    tables = {
        "'opened' holds neither dates nor texts such as": ROWS.with_columns(pl.col("opened").dt.strftime("%b-%Y")),
        "'purpose' holds an unlisted spelling": ROWS.with_columns(pl.col("purpose").str.to_uppercase()),
        "'ratio' seems to be in another unit.* It is worked out from 'amount'": ROWS.with_columns(
            pl.col("income") * 100
        ),
    }
    for cause, rows in tables.items():
        engine.load("applications", rows)
        with pytest.raises(CheckFailed, match=cause):
            riskrules.verify(lending_strategy(), engine.url)


@on_engines("sqlite")
def test_an_input_that_only_the_policy_reads_is_checked_too(engine):
    model = riskrules.fit(lending_rows(1000), CONFIG | {"strategy": ["policy"], "knockouts": None}, model="strategy")
    engine.load("applications", ROWS)
    assert riskrules.verify(model, engine.url).cautions == ()
    engine.load("applications", ROWS.with_columns(pl.col("amount") * 100, purpose=pl.lit(None, pl.String)))
    assert riskrules.verify(model, engine.url).cautions == (
        "'amount' lies outside its training range in most rows.",
        "'purpose' is blank in every row, so no formula or policy rule can judge by it.",
    )
