"""Scoring reads by the stored schema; stored models open whole or not at all."""

import json
from pathlib import Path

import polars as pl
import pytest
from awkward import random_card, random_tree
from awkward_strategies import as_frame, derived_model, rows_with_operands
from support import tiny_config

import riskrules
from riskrules.model import base, store

TRAINING = "ref;rate;code;home;y\n" + "".join(
    f"{n:03};{10 + 30 * (n % 2)},5%;{('1', '2', '')[n % 3]};{('Rent', 'Own')[n % 5 < 2]};"
    f"{int(n % 2 + (n % 3 == 0) + (n % 5 > 1) > 1)}\n"
    for n in range(120)
)


@pytest.fixture
def scored(cli):
    Path("train.csv").write_text(TRAINING)
    config = tiny_config(
        pl.DataFrame(schema=["rate", "code", "home"]),
        columns={"code": {"type": "category"}},
        data={"path": "train.csv", "id": "ref"},
    )
    riskrules.run(config, "run", quick=True)

    def go(text, *options, status=0):
        Path("new.csv").write_text(text)
        go.printed = cli(
            "score", "run/model.json", "new.csv", "--out", "scores.csv", "--overwrite", *options, status=status
        )
        return None if status else pl.read_csv("scores.csv", infer_schema=False)

    return go


def test_a_row_scores_the_same_alone_as_in_a_batch(scored):
    header, *lines = TRAINING.splitlines()
    together = scored(TRAINING)
    assert (
        together.columns == ["ref", "rule_id", "pd", "score"]
        and together["ref"][7] == "007"
        and together["rule_id"].n_unique() > 3
    )
    for n in range(6):
        assert scored(f"{header}\n{lines[n]}\n").row(0) == together.row(n)
    assert scored("HOME ,Code,rate\n rENT,1.0,0.405\n").row(0) == scored(f"{header}\nx;40,5%;1;Rent;\n").row(0)[1:]
    contract = Path("run/sql/duckdb.contract.txt").read_text()
    assert "83.70% is expected as 0.837" in contract and "'Own', 'Rent'" in contract and '"code"  BIGINT' in contract


def test_odd_rows_are_counted_per_column(scored):
    assert len(scored("ref;rate;code;home\na;900%;7;RENT\nb;;;Boat\n=1+1;;;\n")) == 3
    for line in (
        "code: 2 blank, 1 new category",
        "home: 1 blank, 1 new category, 1 respelled",
        "rate: 2 blank, 1 out of range",
        "database must hold",
    ):
        assert line in scored.printed
    assert Path("scores.csv").read_text().splitlines()[3].startswith("'=1+1,")


def test_what_cannot_be_read_is_an_error_and_leaves_no_file(scored):
    for text, cause in (
        ("rate;cod;home\n1;1;Own\n", "lacks the column 'code'"),
        ("rate;code;home\nhigh;1;Own\n", "'high'"),
        ("rate;code;home\n0.5;1;Own\n1.234;1;Own\n", "data.decimal"),
    ):
        scored(text, status=2)
        assert cause in scored.printed and not list(Path().glob("*scores*"))
    assert len(scored("rate;code;home\nhigh;1;Own\n", "--set", "data.missing=high")) == 1


def test_keep_and_prefix(scored, cli):
    text = "rate;code;home;score\n5%;1;Own;A\n"
    scored(text, "--keep", "score", status=2)
    assert scored(text, "--keep", "score", "--prefix", "rr_").columns == ["score", "rr_rule_id", "rr_pd", "rr_score"]
    cli("score", "run", "new.csv", "--out", "scores.parquet")
    assert pl.read_parquet("scores.parquet").schema["pd"] == pl.Float64


@pytest.mark.parametrize("content", [random_tree(1, oblique=True), random_card(1)])
def test_a_model_survives_its_file(tmp_path, content):
    riskrules.Model(content).save(tmp_path / "m.json")
    (tmp_path / "m.json").write_bytes((tmp_path / "m.json").read_bytes().replace(b"\n", b"\r\n"))
    assert riskrules.load(tmp_path / "m.json").content == content


def test_a_damaged_or_newer_model_exits_2(cli):
    text = store.dumps(random_tree(1))
    gap = json.loads(text)
    gap["tree"]["nodes"][1]["condition"]["missing"] = not gap["tree"]["nodes"][1]["condition"].get("missing")
    del gap["checksum"]
    cases = {
        "not valid JSON": text[:-40],
        "checksum": text.replace('"value": 0.', '"value": 0.1', 1),
        "Upgrade riskrules": text.replace('"format_version": 2', '"format_version": 3'),
        "not a riskrules model": "[]",
        "leave a gap": json.dumps(gap | {"checksum": store._checksum(gap)}),
    }
    for cause, damaged in cases.items():
        Path("m.json").write_text(damaged)
        assert cause in cli("export", "m.json", "--to", "sql", status=2)


@pytest.mark.filterwarnings("ignore:Rows that differ")
@pytest.mark.parametrize("rows", [0, 128, 129])
def test_a_long_frame_is_scored_in_parts_as_it_is_whole(monkeypatch, rows):
    model = riskrules.Model(derived_model("strategy with card"))
    frame = as_frame(rows_with_operands(rows))
    whole = model.score(frame)
    monkeypatch.setattr(base, "_ROWS_AT_ONCE", 64)
    assert len(whole) == rows
    assert model.score(frame).equals(whole)
    assert pl.from_pandas(model.score(frame.to_pandas())["pd"]).equals(whole["pd"])
