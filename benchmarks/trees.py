"""One tree of depth 6 with leaves of 1,000 rows, binning included, and the whole run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import xgboost
from sklearn.tree import DecisionTreeClassifier

import riskrules
from benchmarks.book import ONE_TREE, TARGET, as_matrix, as_pandas, book
from benchmarks.measure import seconds, show
from riskrules.core.parallel import thread_count

ROWS = 1_000_000


def timings(mixed: bool) -> Iterator[list[object]]:
    table = book(ROWS, mixed=mixed)
    frame, (matrix, y), threads = as_pandas(table), as_matrix(table), thread_count()
    inputs = frame.drop(columns="bad")
    light = {"objective": "binary", "max_depth": 6, "num_leaves": 64, "min_data_in_leaf": 1000, "verbose": -1}
    # XGBoost limits a leaf's hessian, which is about a tenth of its rows here.
    extreme = {"objective": "binary:logistic", "max_depth": 6, "min_child_weight": 100, "nthread": threads}
    peers = {
        "scikit-learn": seconds(lambda: DecisionTreeClassifier(max_depth=6, min_samples_leaf=1000).fit(matrix, y)),
        "LightGBM": seconds(lambda: lightgbm.train(light | {"num_threads": threads}, lightgbm.Dataset(inputs, y), 1)),
        "XGBoost": seconds(
            lambda: xgboost.train(extreme, xgboost.QuantileDMatrix(inputs, y, enable_categorical=True), 1)
        ),
    }
    own = {
        "riskrules": seconds(lambda: riskrules.fit(frame, ONE_TREE)),
        "riskrules, pruned by five folds": seconds(lambda: riskrules.fit(frame, ONE_TREE | {"prune": {}})),
    }
    if mixed:
        own["riskrules, polars frame with text categories"] = seconds(lambda: riskrules.fit(table, ONE_TREE))
        with tempfile.TemporaryDirectory() as folder:
            table.write_parquet(path := Path(folder, "book.parquet"))
            config, out = TARGET | {"data": {"path": str(path)}}, Path(folder, "run")
            riskrules.run(TARGET, out, data=table[:5000])
            own["riskrules, the whole default run from Parquet"] = seconds(
                lambda: riskrules.run(config, out, overwrite=True)
            )
    for name, time in (peers | own).items():
        yield [name, time, peers["scikit-learn"] / time, peers["LightGBM"] / time]


def main() -> None:
    headings = ("", "Seconds", "Times faster than scikit-learn", "Than LightGBM")
    for mixed, kind in ((True, "mixed"), (False, "float")):
        show(f"One tree on {ROWS:,} rows of 50 {kind} columns", headings, timings(mixed))
