"""How the whole default run grows with rows, columns and categories."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import riskrules
from benchmarks.book import TARGET, parquet_file
from benchmarks.measure import in_fresh_process, show


def run(path: Path) -> None:
    # Naming the inputs keeps a column of many categories from being screened out.
    inputs = [name for name in pl.read_parquet_schema(path) if name != "bad"] if "categories" in path.name else None
    config = TARGET | {"data": {"path": str(path)}, "features": {"include": inputs}}
    riskrules.run(config, path.with_name("run"), overwrite=True)


def with_many_categories(folder: str) -> Path:
    frame, path = pl.read_parquet(parquet_file(folder, 1_000_000)), Path(folder, "categories.parquet")
    codes = pl.Series(np.random.default_rng(0).integers(100_000, size=len(frame)))
    frame.with_columns(x4="employer " + codes.cast(pl.String)).write_parquet(path)
    return path


def timings(folder: str) -> Iterator[list[object]]:
    small, base = parquet_file(folder, 5000), None
    for name, make in {
        "1,000,000 × 50": lambda: parquet_file(folder, 1_000_000),
        "10,000,000 × 50": lambda: parquet_file(folder, 10_000_000),
        "1,000,000 × 500": lambda: parquet_file(folder, 1_000_000, 500),
        "1,000,000 × 50, one input with 100,000 categories": lambda: with_many_categories(folder),
    }.items():
        time, memory = in_fresh_process(run, small, path := make())
        base = base or time
        yield [name, time, time / base, memory]
        path.unlink()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        headings = ("Rows × columns", "Seconds", "Times the first", "Peak GB")
        show("The whole default run from Parquet", headings, timings(folder))
