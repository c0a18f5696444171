"""Scoring in memory beside scikit-learn, and the memory of the commands that stream."""

import contextlib
import io
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
from sklearn.tree import DecisionTreeClassifier

import riskrules
from benchmarks.book import ONE_TREE, TARGET, as_matrix, as_pandas, book, parquet_file
from benchmarks.measure import in_fresh_process, seconds, show
from riskrules import cli

_APPLICANTS = 500
_DECISIONS = {"decisions": {"target_approval_rate": 0.85}}
_STRATEGY = {
    "derive": {"ratio": "x2 / x7"},
    "policy": [
        {"name": "High ratio", "when": "ratio > 20"},
        {"name": "Many lines", "when": "x3 > 12 AND x4 = 'level 0'", "action": "refer"},
    ],
    "knockouts": True,
    "strategy": ["policy", "knockouts", "scorecard"],
}


def one_applicant() -> Iterator[list[object]]:
    """Each kind of model, with decisions and reasons, beside a tree of scikit-learn's on a row of a numpy array."""
    table = book(30_000)
    matrix, y = as_matrix(table)
    peer = DecisionTreeClassifier(max_leaf_nodes=16).fit(matrix, y)
    applicants = table.head(_APPLICANTS).to_dicts()
    rows = [matrix[[position]] for position in range(_APPLICANTS)]

    def microseconds(score: Callable[[Any], object], cases: Sequence[object]) -> float:
        return seconds(lambda: [score(case) for case in cases]) / len(cases) * 1e6

    for kind in ("tree", "scorecard", "flags", "strategy"):
        model = riskrules.fit(table, TARGET | _DECISIONS | (_STRATEGY if kind == "strategy" else {}), model=kind)
        own = microseconds(model.score, applicants)
        other = microseconds(peer.predict_proba, rows)
        yield [kind.capitalize(), len(model.inputs), own, other, own / other]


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
    headings = ("Model", "Inputs", "`Model.score`, µs", "`predict_proba`", "Ours ÷ scikit-learn's")
    show("One applicant", headings, one_applicant())
    headings = ("Leaves", "`Model.score`, seconds", "`predict_proba`", "Ours ÷ scikit-learn's")
    show("Scoring 1,000,000 rows in memory", headings, in_memory())
    with tempfile.TemporaryDirectory() as folder:
        headings = ("", "1,000,000 rows: seconds", "Peak GB", "10,000,000 rows: seconds", "Peak GB")
        show("Commands that stream", headings, streamed(folder))
