"""One table gives one answer: in the commands, the API on pandas and polars, and executed SQL."""

import json
import random
import re
import runpy
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import in_duckdb, loans

import riskrules
from riskrules.export import syntax

LANGUAGES = [
    ("utf-8", ["Location", "Propriété", "Hébergé"]),
    ("utf-16", ["Miete", "Eigentümer", "Bei Eltern"]),
    ("cp1252", ["Location", "Propriété", "Hébergé"]),
    ("cp1251", ["Аренда", "Ипотека", "Собственность"]),
    ("gbk", ["租房", "自有住房", "与父母同住"]),
    ("cp1250", ["Najem", "Własność", "Służbowe"]),
]


BOOLEANS = [("true", "false"), ("TRUE", "FALSE"), ("Y", "N"), ("t", "f"), ("1", "0"), ("yes", "no")]


class AwkwardBook:
    """Loans as the values that a database holds, and as the text that a person's file holds for them."""

    def __init__(self, seed, rows=900):
        self.random = random.Random(seed)
        self.encoding, homes = LANGUAGES[seed % len(LANGUAGES)]
        self.separator = self.random.choice(",;\t|")
        self.decimal = self.random.choice(".,") if self.separator != "," else "."
        self.code = self.random.choice([-999, -1, 9999, 99])
        self.currency = self.random.choice(["{}", "${}", "{} EUR"])
        rng = np.random.default_rng(seed)

        def with_gaps(values, code):
            kinds = rng.choice(3, rows, p=[0.8, 0.13, 0.07])
            return [(value, code, None)[kind] for value, kind in zip(values.tolist(), kinds, strict=True)]

        spellings = [*homes, homes[0].upper(), f"{homes[1]} ", "unknown", "UNKNOWN"]
        self.table = pl.DataFrame(
            {
                "id": [f"A{n:04}" for n in range(rows)],
                "ratio": with_gaps(rng.integers(1, 900, rows) / 1000, float(self.code)),
                "income": with_gaps(rng.integers(800, 9000, rows), self.code),
                "home": with_gaps(rng.choice(spellings, rows), str(self.code)),
                "product": with_gaps(rng.integers(1, 5, rows), self.code),
                "owner": with_gaps(rng.random(rows) < 0.5, None),
            }
        )
        risk = self.table.select(
            (pl.col("ratio") > 0.5).fill_null(True).cast(int)
            + (pl.col("ratio") == self.code).fill_null(False)
            + ((pl.col("income") < 3000) | (pl.col("income") == self.code)).fill_null(True)
            + pl.col("home").is_in(spellings[:1] + spellings[3::2]).fill_null(True)
            + pl.col("product").is_in([2, self.code]).fill_null(True)
            - pl.col("owner").fill_null(False)
        ).to_series()
        self.outcomes = (rng.random(rows) < 1 / (1 + np.exp(2.6 - 1.1 * risk.to_numpy()))).astype(int).tolist()
        self.config = {
            "data": {"path": "train.csv", "id": "id", "missing": [self.code, "unknown"]},
            "target": {"column": "y"},
            "features": {"include": self.table.columns[1:], "columns": {"product": {"type": "category"}}},
            "tree": {"max_leaves": 24, "min_samples_leaf": 12},
            "prune": {"method": "none"},
            "decisions": {"refer_above": 0.2, "decline_above": 0.4},
        }

    def write(self, path, rows, booleans):
        def number(value, text):
            if value is None:
                return self.random.choice(["", "NA", "n/a", "unknown"])
            return str(self.code) if value == self.code else text(value)

        lines = [[*self.table.columns, "y"]]
        for position in rows:
            key, ratio, income, home, product, owner = self.table.row(position)
            cells = [
                key,
                number(ratio, lambda value: f"{100 * value:.1f}%".replace(".", self.decimal)),
                number(income, self.currency.format),
                home or "",
                number(product, lambda value: self.random.choice([f"{value}", f"{value}{self.decimal}0"])),
                "" if owner is None else booleans[not owner],
                str(self.outcomes[position]),
            ]
            lines.append(cells)
        Path(path).write_bytes("".join(self.separator.join(line) + "\r\n" for line in lines).encode(self.encoding))


def in_sqlite(sql, table):
    with sqlite3.connect(":memory:") as connection:
        connection.execute(f"CREATE TABLE applications ({', '.join(table.columns)})")
        connection.executemany(f"INSERT INTO applications VALUES ({', '.join('?' * table.width)})", table.rows())
        return connection.execute(sql).fetchall()


def decisions(rows):
    """Scored rows, comparable whatever wrote them."""
    return [[round(x, 9) if isinstance(x, float) else x for x in row] for row in rows]


@pytest.mark.parametrize("seed", range(12))
def test_every_way_of_scoring_gives_every_row_one_answer_in_a_batch_and_alone(cli, seed):
    book = AwkwardBook(seed)
    table = book.table
    book.write("train.csv", range(len(table)), BOOLEANS[seed % 2])
    riskrules.run(book.config, "run", quick=True)
    for name in ("model.json", "scorecard.json"):
        model = riskrules.load(f"run/{name}")
        assert len(model.inputs) >= 4
        expected = decisions(in_duckdb(model.export(), table).rows())
        assert decisions(in_sqlite(model.export(dialect="sqlite"), table)) == expected
        for rows in (range(len(table)), *([n] for n in book.random.sample(range(len(table)), 5))):
            wanted = [expected[n] for n in rows]
            book.write("new.csv", rows, book.random.choice(BOOLEANS))
            cli("score", f"run/{name}", "new.csv", "--out", "scores.parquet", "--overwrite")
            assert decisions(pl.read_parquet("scores.parquet").rows()) == wanted
            assert decisions(model.score(table[rows]).rows()) == wanted
            assert decisions(pl.from_pandas(model.score(table[rows].to_pandas())).rows()) == wanted
            as_written = pl.read_csv(
                Path("new.csv").read_text(book.encoding).encode(), separator=book.separator, infer_schema=False
            )
            assert decisions(model.score(as_written).rows()) == wanted
            assert decisions(pl.from_pandas(model.score(as_written.to_pandas())).rows()) == wanted
        # A code and an empty cell are one blank.
        blanked = table.with_columns(pl.col("ratio", "income", "product").replace(book.code, None))
        assert decisions(model.score(blanked).rows()) == expected
        cli("monitor", f"run/{name}", "train.csv", "--out", "monitored", "--overwrite", "--fail-on", "review")


@pytest.fixture
def coded(cli):
    """A fifth of the debts are -999, and those loans are the riskiest."""
    frame = loans(3000).select("debt", "late", "y")
    is_absent = (pl.int_range(3000) % 5 == 0).alias("absent")
    frame = frame.with_columns(
        debt=pl.when(is_absent).then(-999).otherwise("debt"),
        y=pl.when(is_absent).then(pl.int_range(3000) % 2).otherwise("y"),
    )
    frame.write_csv("loans.csv")
    config = {"data": {"path": "loans.csv", "missing": [-999]}, "target": {"column": "y"}}
    Path("c.yaml").write_text(json.dumps(config | {"decisions": {"decline_above": 0.3}}))
    return frame


def test_a_blank_code_is_a_blank_in_the_sql_and_the_contract_lists_it(cli, coded):
    cli("run", "c.yaml", "--out", "run", "--quick")
    scored = in_duckdb(Path("run/sql/duckdb.sql").read_text(), coded.filter(debt=-999))
    assert scored["decision"].to_list() == ["decline"] * 600
    assert "These count as a blank: -999." in Path("run/sql/duckdb.contract.txt").read_text()
    Path("rules.py").write_text(riskrules.load("run").export("python"))
    assert runpy.run_path("rules.py")["score"]({"debt": -999, "late": 0})["decision"] == "decline"


def test_the_run_checks_its_sql_on_the_raw_codes(cli, coded, monkeypatch):
    alternatives = syntax.alternatives
    monkeypatch.setattr(syntax, "alternatives", lambda c, column: alternatives(c, replace(column, blanks=())))
    assert re.search(r"differs from the model on [1-9][\d,]{2,} rows", cli("run", "c.yaml", "--quick", status=1))


def test_verify_reads_blank_codes_as_training_did(cli, coded):
    cli("run", "c.yaml", "--out", "run", "--quick")
    with sqlite3.connect("bank.db") as connection:
        coded.to_pandas().to_sql("applications", connection)
    assert "All 3,000 rows agree" in cli("verify", "run", "--db", "sqlite:///bank.db")
    Path("old.sql").write_text(riskrules.load("run").export(dialect="sqlite").replace("-999", "-998"))
    assert "code of data.missing" in cli("verify", "run", "--db", "sqlite:///bank.db", "--sql", "old.sql", status=1)


@pytest.mark.parametrize(("code", "dtype"), [(-999.9, pl.Float32), (float("inf"), pl.Float64), (10**16 - 1, pl.Int64)])
def test_codes_that_a_float_does_not_hold_plainly(run, code, dtype):
    frame = loans(3000).select("y", debt=pl.when(pl.col("months").is_null()).then(code).otherwise(pl.col("late")))
    frame = frame.cast({"debt": dtype})
    model = run(frame, data={"missing": [code]}).model
    as_blank = model.score(pl.DataFrame({"debt": [None]}))["rule_id"].item()
    coded = frame.filter(pl.col("debt").abs() > 100)
    assert set(model.score(coded)["rule_id"]) == set(in_duckdb(model.export(), coded)["rule_id"]) == {as_blank}


def test_a_rare_spelling_that_scoring_would_recognise_is_listed_for_the_sql(cli, run):
    frame = loans(3000).select("y", late=pl.when(pl.col("late") > 0).then(pl.lit("Y")).otherwise(pl.lit("N")))
    frame = pl.concat([frame, pl.DataFrame({"y": [1, 0], "late": ["yes", "no"]})])
    model = run(frame).model
    rows = pl.DataFrame({"late": ["yes", "no", "Y", "N"]})
    first, second, *known = in_duckdb(model.export(), rows)["rule_id"]
    assert [first, second] == known and first != second
