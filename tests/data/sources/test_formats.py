"""Encodings, file formats and the types that other programs store."""

import bz2
import datetime
import gzip
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from clean_table import CLEAN, as_text, read
from polars.testing import assert_frame_equal
from support import loans

import riskrules
from riskrules import InputError

PLAIN = pl.DataFrame({"job": ["Office", "Self", None] * 5, "debt": [1.5, None, 30.25] * 5, "y": [0.0, 1.0, 1.0] * 5})


def with_words(path, encoding, words):
    lines = [f"{n}.5,{words[n % len(words)]},{n % 2}\n" for n in range(600)]
    path.write_bytes("".join(["debt,home,y\n", *lines]).encode(encoding))
    return path


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Аренда", "Собственность"]),
        ("cp1251", ["Аренда", "Собственность", "С"]),
        ("cp1252", ["Rent", "—"]),
        ("cp1250", ["Nájem", "Družstevní", "Vlastní dům"]),
        ("cp1250", ["Własność", "Służbowe"]),
        ("big5", ["自有", "租賃", "房貸"]),
        ("cp949", ["자가", "전세", "월세"]),
        ("gbk", ["男", "女"]),
        ("cp932", ["持ち家", "賃貸"]),
        ("cp1253", ["Ενοίκιο", "Ιδιόκτητο"]),
        ("cp1254", ["Kiracı", "Çalışan"]),
        ("cp1252", ["Año", "Dueño"]),
        ("cp850", ["Eigentümer", "Wohnung möbliert"]),
    ],
)
def test_code_pages_give_the_right_text(tmp_path, encoding, words):
    assert read(with_words(tmp_path / "a.csv", encoding, words))["home"].to_list()[: len(words)] == words


@pytest.mark.parametrize(("encoding", "cell"), [("cp1252", "£{}"), ("cp1252", "{} €"), ("cp1250", "{} zł")])
def test_a_currency_alone_settles_the_encoding(tmp_path, encoding, cell):
    path = with_words(tmp_path / "a.csv", encoding, [cell.format(36000), cell.format(950)])
    assert read(path)["home"].to_list()[:2] == [36000, 950]


def test_an_encoding_in_doubt_stops_with_the_readings(tmp_path):
    path = with_words(tmp_path / "a.csv", "cp1251", ["М", "Ж"])
    with pytest.raises(InputError, match="data.encoding.*cp1251 gives 'М'"):
        read(path)
    assert read(path, encoding="cp1251")["home"][0] == "М"
    with pytest.raises(InputError, match="mac-roman gives 'Eigentümer'"):
        read(with_words(path, "mac-roman", ["Eigentümer", "Wohnung möbliert"]))


def test_the_models_categories_settle_the_encoding_of_one_row(cli):
    jobs = {"Office": "农业", "Sales": "个体经营", "Self": "自由职业", "Other": "无固定工作"}
    frame = loans(4000).select(pl.col("job").replace(jobs), "y")
    frame = frame.with_columns(y=pl.when(job="农业").then(0).otherwise("y"))
    model = riskrules.fit(frame, {"target": {"column": "y"}})
    model.save("model.json")
    content = "job,n\n农业,1\n".encode("gbk")
    assert content.decode("utf-8")
    Path("one.csv").write_bytes(content)
    assert "new category" not in cli("score", "model.json", "one.csv", "--out", "scores.csv")
    assert pl.read_csv("scores.csv")["pd"].item() == min(rule["pd"] for rule in model.rules)


def test_a_doubt_about_text_that_is_not_used_stops_nothing(cli):
    riskrules.fit(loans(2000).select("late", "y"), {"target": {"column": "y"}}).save("model.json")
    Path("one.csv").write_bytes("late,initial\n1,Ж\n".encode("cp1251"))
    cli("score", "model.json", "one.csv", "--out", "scores.csv")
    assert "data.encoding" in cli("score", "model.json", "one.csv", "--out", "kept.csv", "--keep", "initial", status=2)


def arff(frame, path):
    head = "% loans\n@RELATION loans\n@attribute job {Office,Self}\n@attribute debt real\n@attribute y real\n@data\n"
    path.write_text(head + frame.write_csv(include_header=False, null_value="?"))


WRITERS = {
    "SPSS": lambda frame, path: pyreadstat.write_sav(frame.to_pandas().fillna({"job": ""}), path),
    "Stata": lambda frame, path: frame.to_pandas().to_stata(path, write_index=False),
    "newer Stata": lambda frame, path: frame.to_pandas().to_stata(path, write_index=False, version=118),
    "Feather": pl.DataFrame.write_ipc,
    "an Arrow stream": pl.DataFrame.write_ipc_stream,
    "JSON Lines": pl.DataFrame.write_ndjson,
    "JSON": pl.DataFrame.write_json,
    "Avro": lambda frame, path: frame.write_avro(path, name="loans"),
    "ORC": lambda frame, path: frame.to_pandas().to_orc(path),
    "ARFF": arff,
    "Parquet": pl.DataFrame.write_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_programs_formats_are_read_packed_or_not_and_named_when_damaged(tmp_path, name):
    path = tmp_path / "table"
    WRITERS[name](PLAIN, path)
    content = path.read_bytes()
    assert_frame_equal(read(path), PLAIN)
    path.write_bytes(gzip.compress(content))
    assert_frame_equal(read(path), PLAIN)
    path.write_bytes(content[:-9] if name.startswith("JSON") else content[:70])
    with pytest.raises(InputError, match=f"cannot be read as {name.removeprefix('newer ')}"):
        read(path)


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", asbytes=True)])
def test_packed_text(tmp_path, pack):
    packed = pack(as_text().encode())
    (tmp_path / "a").write_bytes(packed)
    assert_frame_equal(read(tmp_path / "a"), CLEAN)
    (tmp_path / "a").write_bytes(packed[:-20])
    with pytest.raises(InputError, match="damaged or cut short"):
        read(tmp_path / "a")


def test_a_workbook_in_an_archive(tmp_path):
    PLAIN.to_pandas().to_excel(tmp_path / "book.xlsx", sheet_name="Loans", index=False)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "book.xlsx", "extract/book.xlsx")
        archive.writestr("readme.txt", "About this file")
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "book.xlsx", "book.xlsx")
    for name, sheet in (("a.zip", None), ("a.zip", "Loans"), ("a.zip", "extract/book.xlsx"), ("a.tgz", None)):
        assert_frame_equal(read(tmp_path / name, sheet=sheet), PLAIN, check_dtypes=False)


def test_a_format_that_is_not_read_is_named(tmp_path):
    sqlite3.connect(tmp_path / "SQLite").execute("CREATE TABLE t (y)")
    duckdb.connect(tmp_path / "DuckDB").close()
    (tmp_path / "pickle").write_bytes(pickle.dumps([1]))
    (tmp_path / "HTML").write_text(PLAIN.to_pandas().to_html())
    (tmp_path / "PDF").write_text("%PDF-1.7\n")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f" is .*{path.name}.*does not read"):
            read(path)


def test_parquet_parts_may_type_a_column_differently(tmp_path):
    pl.DataFrame({"x": [1, 2], "y": [0, 1]}).write_parquet(tmp_path / "0.parquet")
    pl.DataFrame({"y": [0, 1], "x": [2.5, None]}).write_parquet(tmp_path / "1.parquet")
    assert read(tmp_path).rows() == [(1, 0), (2, 1), (2.5, 0), (None, 1)]
    pl.DataFrame({"y": [0]}).write_parquet(tmp_path / "2.parquet")
    with pytest.raises(InputError, match="differ in the columns 'x'"):
        read(tmp_path)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+05:30"])
@pytest.mark.parametrize("source", ["parquet", "feather", "csv", "frame"])
def test_a_timestamp_has_its_local_day(cli, zone, source):
    mornings = pd.to_datetime(["2022-06-01 04:00", "2023-01-01 04:00", "2023-02-01 04:00"] * 300).tz_localize(zone)
    frame = loans(900).to_pandas().assign(day=mornings)
    config = {"data": {"date": "day"}, "target": {"column": "y"}, "split": {"out_of_time_from": "2023-01-01"}}
    if source != "frame":
        getattr(frame, f"to_{source}")("loans")
        config["data"]["path"] = "loans"
    result = riskrules.run(config, "run", data=frame if source == "frame" else None, quick=True)
    assert result.summary["rows"]["oot"] == 600
    if source != "frame":
        cli("monitor", "run", "loans", "--out", "monitored")
        assert '"2023-01"' in Path("monitored/summary.json").read_text()


@pytest.mark.parametrize("digits", [18, 24])
def test_long_decimal_ids_stay_exact(cli, digits):
    ids = [10 ** (digits - 1) + n for n in range(900)]
    frame = loans(900).with_columns(id=pl.Series(map(Decimal, ids), dtype=pl.Decimal(digits, 0)))
    with duckdb.connect("bank.duckdb") as connection:
        connection.from_arrow(frame.to_arrow()).create("applications")
    data = {"url": "duckdb:///bank.duckdb", "query": "SELECT * FROM applications ORDER BY id", "id": "id"}
    assert riskrules.run({"data": data, "target": {"column": "y"}}, "run", quick=True).summary["rows"]["read"] == 900
    frame.write_parquet("new.parquet")
    cli("score", "run", "new.parquet", "--out", "scores.csv")
    assert pl.read_csv("scores.csv", infer_schema=False)["id"].to_list() == list(map(str, ids))


def test_a_placeholder_date_in_data_missing_is_a_blank(tmp_path):
    frame = pl.DataFrame({"day": [datetime.date(1900, 1, 1), datetime.date(2020, 5, 1)], "y": [0, 1]})
    for write in (frame.write_csv, frame.write_parquet):
        write(tmp_path / "a")
        assert read(tmp_path / "a", missing=["1900-01-01"])["day"].to_list() == [None, datetime.date(2020, 5, 1)]
