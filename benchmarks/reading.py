"""Reading a clean CSV file into typed columns, beside polars' own reader."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.book import csv_file
from benchmarks.measure import in_fresh_process, seconds, show
from riskrules.config.schema import DataSettings
from riskrules.core.blocks import add
from riskrules.data.sample.table import read_table
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.opening import open_file


def read(path: Path) -> int:
    """Find the encoding, the layout and the types, then deliver every typed cell once."""
    table = read_table(open_file(path, DataSettings(), Landmarks(names=["bad"])), DataSettings(), {})
    return table.frames(list(table.fields)).reduce(len, add)


def timings(folder: str) -> Iterator[list[object]]:
    small = csv_file(folder, 1000)
    for rows in (100_000, 1_000_000, 10_000_000):
        path = csv_file(folder, rows)
        time, memory = in_fresh_process(read, small, path)
        time = seconds(lambda: read(path)) if time < 10 else time  # noqa: B023
        peer = seconds(lambda: pl.read_csv(path))  # noqa: B023
        yield [f"{rows:,}", time, peer, time / peer, memory]
        path.unlink()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        headings = ("Rows", "Seconds", "polars' `read_csv`", "Ours ÷ polars'", "Peak GB")
        show("Reading a CSV file of 50 mixed columns", headings, timings(folder))
