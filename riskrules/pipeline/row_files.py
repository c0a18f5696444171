"""Files with a row for each loan, written one batch at a time in the format that their name says."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from riskrules.core.errors import InputError
from riskrules.report.render.csv_cells import csv_bytes


def check_row_file(out: Path) -> None:
    if out.name.lower().endswith((".xlsx", ".xls", ".json", ".zip")):
        raise InputError(f"Rows are written as .csv, .csv.gz, .tsv or .parquet, not as {out.suffix}. Rename --out.")


def write_rows(batches: Iterator[pl.DataFrame], path: Path, *, like: Path) -> None:
    """`like` is the name that the file at `path` will get."""
    name = like.name.lower()
    if name.endswith((".parquet", ".pq")):
        _write_parquet(batches, path)
        return
    with gzip.open(path, "wb") if name.endswith(".gz") else path.open("wb") as stream:
        for number, batch in enumerate(batches):
            stream.write(csv_bytes(batch, has_header=number == 0, separator="\t" if ".tsv" in name else ","))


def _write_parquet(batches: Iterator[pl.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(batches).to_arrow()
    with ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch.to_arrow())
