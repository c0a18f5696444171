"""The synthetic loan book of the speed tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pyarrow.parquet import ParquetWriter

TARGET = {"target": {"column": "bad"}}
ONE_TREE = TARGET | {
    "tree": {"max_depth": 6, "min_samples_leaf": 1000, "max_leaves": None},
    "prune": {"method": "none"},
}
_LEVELS = (3, 6, 12, 24, 50)
_PART_ROWS = 250_000


def book(rows: int, columns: int = 50, mixed: bool = True, seed: int = 0) -> pl.DataFrame:
    """About 12% bad. Of ten mixed columns, five are floats, two amounts with 10% blanks, two counts, one a category."""
    rng = np.random.default_rng(seed)
    risk, table = np.full(rows, -2.4), {}
    for j in range(columns):
        z = rng.standard_normal(rows)
        if j < 20:
            risk += 0.5 / (1 + j / 3) * (z if j % 3 else np.abs(z) - 0.8)
        kind = j % 10 if mixed else 0
        if kind in (2, 7):
            cells = pl.Series(np.exp(8 + z).round(2)).set(pl.Series(rng.random(rows) < 0.1), None)
        elif kind in (3, 8):
            cells = pl.Series(np.exp(0.7 + 0.8 * z).astype(np.int64))
        elif kind == 4:
            levels = _LEVELS[j // 10 % len(_LEVELS)]
            names = pl.Series([f"level {k * 7 % 53}" for k in range(levels)])
            cells = names.gather((levels / (1 + np.exp(-1.7 * z))).astype(np.int64))
        else:
            cells = pl.Series(z)
        table[f"x{j}"] = cells
    risk += 0.8 * ((table["x0"].to_numpy() > 0.5) & (table["x1"].to_numpy() > 0.5))
    return pl.DataFrame(table | {"bad": (rng.random(rows) < 1 / (1 + np.exp(-risk))).astype(np.int64)})


def with_counts(frame: pl.DataFrame, positions: Iterable[int]) -> pl.DataFrame:
    """With counts in place of these float columns."""
    return frame.with_columns(
        (1 + 0.8 * pl.nth(position)).exp().cast(pl.Int64).alias(f"x{position}") for position in positions
    )


def with_text(frame: pl.DataFrame, positions: Iterable[int]) -> pl.DataFrame:
    """With 5 to 150 longer words in place of these float columns."""
    for position in positions:
        levels = 5 + 5 * position
        level = (levels / (1 + (-1.7 * pl.nth(position)).exp())).cast(pl.Int64)
        frame = frame.with_columns(pl.format("kind of business {}", level * 7 % 151).alias(f"x{position}"))
    return frame


def parts(rows: int, columns: int = 50) -> Iterator[pl.DataFrame]:
    for seed, start in enumerate(range(0, rows, _PART_ROWS)):
        yield book(min(_PART_ROWS, rows - start), columns, seed=seed)


def parquet_file(folder: str, rows: int, columns: int = 50) -> Path:
    path = Path(folder, f"{rows}x{columns}.parquet")
    with ParquetWriter(path, book(1, columns).to_arrow().schema) as writer:
        for part in parts(rows, columns):
            writer.write_table(part.to_arrow())
    return path


def csv_file(folder: str, rows: int) -> Path:
    path = Path(folder, f"{rows}.csv")
    with path.open("wb") as stream:
        for number, part in enumerate(parts(rows)):
            part.write_csv(stream, include_header=not number, float_precision=4)
    return path


def as_pandas(frame: pl.DataFrame) -> Any:
    """With pandas categories, which riskrules, LightGBM and XGBoost all take natively."""
    return frame.to_pandas().astype({name: "category" for name, dtype in frame.schema.items() if dtype == pl.String})


def as_matrix(frame: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For scikit-learn, which has no categories: label codes, made outside the timing."""
    coded = frame.with_columns(pl.col(pl.String).rank("dense"))
    return coded.drop("bad").to_numpy().astype(np.float64), frame["bad"].to_numpy()
