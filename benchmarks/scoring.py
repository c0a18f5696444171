"""Scoring in memory beside scikit-learn, and the memory of the commands that stream."""

import contextlib
import io
import tempfile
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
    for leaves in (16, 64):
        settings = {"max_leaves": leaves, "min_samples_leaf": 200}
        model = riskrules.fit(frame[:200_000], ONE_TREE | {"tree": settings})
        peer = DecisionTreeClassifier(max_depth=6, max_leaf_nodes=len(model.rules), min_samples_leaf=200)
        peer.fit(matrix[:200_000], y[:200_000])
        own, other = seconds(lambda: model.score(frame)), seconds(lambda: peer.predict_proba(matrix))  # noqa: B023
        yield [len(model.rules), own, other, own / other]


def command(arguments: list[object]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        try:
            cli.main([str(argument) for argument in arguments])
        except SystemExit as ending:
            assert not ending.code, errors.getvalue()


def streamed(folder: str) -> Iterator[list[object]]:
    model = Path(folder, "model.json")
    riskrules.fit(book(100_000), TARGET).save(model)
    commands: dict[str, list[list[object]]] = {"score": [], "monitor": [], "verify": []}
    for rows in (1000, 1_000_000, 10_000_000):
        path, database = parquet_file(folder, rows), Path(folder, f"{rows}.duckdb")
        with duckdb.connect(database) as connection:
            connection.read_parquet(str(path)).select(*riskrules.load(model).inputs).create("loans")
        commands["score"].append([path, "--out", Path(folder, "scores.parquet"), "--overwrite"])
        commands["monitor"].append([path, "--out", Path(folder, "monitor"), "--overwrite"])
        commands["verify"].append(["--db", f"duckdb:///{database}", "--table", "loans"])
    for name, (small, *larger) in commands.items():
        measured = (in_fresh_process(command, [name, model, *small], [name, model, *large]) for large in larger)
        yield [f"`{name}`", *(figure for pair in measured for figure in pair)]


def main() -> None:
    headings = ("Leaves", "`Model.score`, seconds", "`predict_proba`", "Ours ÷ scikit-learn's")
    show("Scoring 1,000,000 rows in memory", headings, in_memory())
    with tempfile.TemporaryDirectory() as folder:
        headings = ("", "1,000,000 rows: seconds", "Peak GB", "10,000,000 rows: seconds", "Peak GB")
        show("Commands that stream", headings, streamed(folder))
