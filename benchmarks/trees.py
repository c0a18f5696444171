"""One tree of depth 6 with leaves of 1,000 rows, binning included, and the whole run."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import lightgbm
import polars as pl
import xgboost
from sklearn.tree import DecisionTreeClassifier

import riskrules
from benchmarks.book import ONE_TREE, TARGET, as_matrix, as_pandas, book, with_counts
from benchmarks.commands import command, write_config
from benchmarks.measure import once, seconds, show
from riskrules.core.parallel import thread_count

ROWS = 1_000_000
_BOOKS = {
    "mixed columns": lambda: book(ROWS),
    # With the ten that it has, these make 17.
    "columns, a third of them counts": lambda: with_counts(book(ROWS, seed=1), (0, 6, 11, 16, 21, 26, 31)),
    "float columns": lambda: book(ROWS, mixed=False),
}


def _peers(table: pl.DataFrame) -> dict[str, float]:
    matrix, y = as_matrix(table)
    inputs = as_pandas(table.drop("bad"))
    threads = thread_count()
    light = {"objective": "binary", "max_depth": 6, "num_leaves": 64, "min_data_in_leaf": 1000, "verbose": -1}
    # XGBoost limits a leaf's hessian, which is about a tenth of its rows here.
    extreme = {"objective": "binary:logistic", "max_depth": 6, "min_child_weight": 100, "nthread": threads}
    return {
        "scikit-learn": seconds(lambda: DecisionTreeClassifier(max_depth=6, min_samples_leaf=1000).fit(matrix, y)),
        "LightGBM": seconds(lambda: lightgbm.train(light | {"num_threads": threads}, lightgbm.Dataset(inputs, y), 1)),
        "XGBoost": seconds(
            lambda: xgboost.train(extreme, xgboost.QuantileDMatrix(inputs, y, enable_categorical=True), 1)
        ),
    }


def _whole_run(table: pl.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = write_config(folder / "config.yaml", TARGET | {"data": {"path": "book.parquet"}})
        run = partial(command, "run", config, "--out", "run", "--overwrite", folder=folder)
        table.head(5000).write_parquet(folder / "book.parquet")
        run()
        table.write_parquet(folder / "book.parquet")
        return once(run)


def timings(table: pl.DataFrame) -> Iterator[list[object]]:
    peers = _peers(table)
    frames = {"pandas": as_pandas(table)}
    if pl.String in table.dtypes:
        frames |= {"pandas with text": table.to_pandas(), "polars with text": table}
    own = {f"riskrules, {name}": seconds(partial(riskrules.fit, frame, ONE_TREE)) for name, frame in frames.items()}
    own["riskrules, pruned by five folds"] = seconds(lambda: riskrules.fit(frames["pandas"], ONE_TREE | {"prune": {}}))
    own["The whole `riskrules run`, from Parquet"] = _whole_run(table)
    for name, time in (peers | own).items():
        yield [name, time, peers["scikit-learn"] / time, peers["LightGBM"] / time]


def main() -> None:
    headings = ("", "Seconds", "Times faster than scikit-learn", "Than LightGBM")
    for kind, make in _BOOKS.items():
        show(f"One tree on {ROWS:,} rows of 50 {kind}", headings, timings(make()))
