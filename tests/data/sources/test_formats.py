"""File formats, and the types that other programs store."""

import bz2
import gzip
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from pathlib import Path

import duckdb
import openpyxl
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
from riskrules.data.sources import parquet

PLAIN = pl.DataFrame({"job": ["Office", "Self", None] * 5, "debt": [1.5, None, 30.25] * 5, "y": [0.0, 1.0, 1.0] * 5})


def test_other_formats_give_the_clean_table(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 7)
    (tmp_path / "a.gz").write_bytes(gzip.compress(as_text().encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("readme.txt", "About this file")
        archive.writestr("loans.csv", as_text())
    book = openpyxl.Workbook()
    book.active.append(["Notes on the extract"])
    sheet = book.create_sheet("Loans")
    for row in [["Loans"], [], CLEAN.columns, *CLEAN.rows(), ["Total", None, None, 6007364.25, 15]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    CLEAN.write_parquet(tmp_path / "a[1].parquet")
    (tmp_path / "parts").mkdir()
    for n in range(3):
        CLEAN[10 * n : 10 * n + 10].write_parquet(tmp_path / "parts" / f"part-{n}.parquet")
    (tmp_path / "parts" / "_SUCCESS").touch()
    pyreadstat.write_xport(CLEAN.drop("opened").to_pandas(), tmp_path / "a.xpt")
    for name in ("a.gz", "a.zip", "book.xlsx", "a[1].parquet", "parts"):
        assert_frame_equal(read(tmp_path / name), CLEAN)
    assert_frame_equal(read(tmp_path / "a.xpt"), CLEAN.drop("opened"), check_dtypes=False)
    with sqlite3.connect(tmp_path / "a.db") as connection:
        CLEAN.with_columns(pl.col("opened").cast(pl.String)).to_pandas().to_sql("loans", connection, index=False)
    monkeypatch.setenv("FOLDER", str(tmp_path))
    assert_frame_equal(read(None, url="sqlite:///${FOLDER}/a.db", query="SELECT * FROM loans;"), CLEAN)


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
