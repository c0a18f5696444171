"""Scoring in memory beside scikit-learn, and the memory of the commands that stream."""

import contextlib
import io
import sqlite3
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import duckdb
from sklearn.tree import DecisionTreeClassifier

import riskrules
from benchmarks.book import ONE_TREE, TARGET, as_matrix, as_pandas, book, parquet_file
from benchmarks.measure import in_fresh_process, seconds, show
from riskrules import cli


def in_memory() -> Iterator[list[object]]:
    table = book(1_000_000)
    frame, (matrix, y) = as_pandas(table), as_matrix(table)
    for leaves in (16, 64, 1000):
        settings = {"max_leaves": leaves, "max_depth": 16, "min_samples_leaf": 50}
        model = riskrules.fit(frame[:200_000], ONE_TREE | {"tree": settings})
        peer = DecisionTreeClassifier(max_depth=16, max_leaf_nodes=len(model.rules), min_samples_leaf=50)
        peer.fit(matrix[:200_000], y[:200_000])
        own, other = seconds(lambda: model.score(frame)), seconds(lambda: peer.predict_proba(matrix))  # noqa: B023
        yield [len(model.rules), own, other, own / other]


def command(arguments: list[object]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        try:
            # By way of sys.argv, so that the process is set up as the command's is.
            sys.argv = ["riskrules", *map(str, arguments)]
            cli.main()
        except SystemExit as ending:
            assert not ending.code, errors.getvalue()


def databases(path: Path, columns: list[str]) -> dict[str, str]:
    """The URLs of databases that hold these columns of a Parquet file as the table loans."""
    duck, lite = path.with_suffix(".duckdb"), path.with_suffix(".sqlite")
    with duckdb.connect(duck) as source, contextlib.closing(sqlite3.connect(lite)) as target:
        source.read_parquet(str(path)).select(*columns).create("loans")
        source.execute("SELECT * FROM loans")
        target.execute(f"CREATE TABLE loans ({', '.join(columns)})")
        while rows := source.fetchmany(100_000):
            target.executemany(f"INSERT INTO loans VALUES ({', '.join('?' * len(columns))})", rows)
        target.commit()
    return {"SQLite": f"sqlite:///{lite}", "DuckDB": f"duckdb:///{duck}"}


def streamed(folder: str) -> Iterator[list[object]]:
    model = Path(folder, "model.json")
    riskrules.fit(book(100_000), TARGET).save(model)
    commands: dict[str, list[list[object]]] = defaultdict(list)
    for rows in (1000, 1_000_000, 10_000_000):
        path = parquet_file(folder, rows)
        for name, out in {"score": "scores.parquet", "monitor": "monitor"}.items():
            commands[f"`{name}`"].append([name, model, path, "--out", Path(folder, out), "--overwrite"])
        for engine, url in databases(path, riskrules.load(model).inputs).items():
            commands[f"`verify`, {engine}"].append(["verify", model, "--db", url, "--table", "loans"])
    for name, (small, *larger) in commands.items():
        yield [name, *(figure for large in larger for figure in in_fresh_process(command, small, large))]


def main() -> None:
    headings = ("Leaves", "`Model.score`, seconds", "`predict_proba`", "Ours ÷ scikit-learn's")
    show("Scoring 1,000,000 rows in memory", headings, in_memory())
    with tempfile.TemporaryDirectory() as folder:
        headings = ("", "1,000,000 rows: seconds", "Peak GB", "10,000,000 rows: seconds", "Peak GB")
        show("Commands that stream", headings, streamed(folder))
