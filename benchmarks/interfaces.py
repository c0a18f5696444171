"""Every job through the command line, the Python API and the studio, on tables of unlike shapes."""

import contextlib
import sqlite3
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import riskrules
from benchmarks.book import TARGET, as_matrix, book, with_counts, with_text
from benchmarks.commands import command, write_config
from benchmarks.measure import chosen, once, show
from benchmarks.studio import opened_studio
from riskrules.sklearn import RuleTreeClassifier

Jobs = dict[str, Callable[[], object]]

_PEER = "One scikit-learn tree"
_SHAPES: dict[str, Callable[[], pl.DataFrame]] = {
    "Small: 3,000 × 12": lambda: book(3000, 12, seed=1),
    "Counts: 100,000 × 30": lambda: with_counts(book(100_000, 30, mixed=False, seed=2), range(30)),
    "Text: 100,000 × 30": lambda: with_text(book(100_000, 30, mixed=False, seed=3), range(30)),
    "Wide: 10,000 × 600": lambda: book(10_000, 600, seed=4),
    "Long: 1,000,000 × 12": lambda: book(1_000_000, 12, seed=5),
}
_STRATEGY = TARGET | {
    "policy": [{"name": "Large", "when": "amount > 90000"}],
    "knockouts": {"max_rules": 6},
    "strategy": ["policy", "knockouts", "tree"],
    "decisions": {"decline_above": 0.3},
}
_AUDIT = TARGET | {"policy": _STRATEGY["policy"], "incumbent": {"column": "amount", "higher": "riskier"}}


def _command_jobs(folder: Path) -> Jobs:
    data = {"data": {"path": "loans.csv"}}
    for name, config in {"plain": TARGET, "strategy": _STRATEGY, "audit": _AUDIT}.items():
        write_config(folder / f"{name}.yaml", config | data)
    lines = {
        "`init`": "init loans.csv --target bad --out guessed.yaml",
        "`run --quick`": "run plain.yaml --quick --out quick",
        "`run`": "run plain.yaml --out run",
        "`run --quick`, a strategy": "run strategy.yaml --quick --out strategy",
        "`split`": "split plain.yaml --out split.csv",
        "`compare`": "compare plain.yaml",
        "`audit`": "audit audit.yaml --out audit",
        "`score`": "score strategy loans.csv --out scores.csv",
        "`monitor`": "monitor strategy loans.csv --out monitor",
        "`diff`": "diff quick strategy loans.csv",
        "`export`": "export strategy --to sql --dialect postgres",
        "`verify`": "verify strategy --db sqlite:///loans.db --table loans",
        "`check`": "check run",
    }
    return {name: partial(command, *line.split(), folder=folder) for name, line in lines.items()}


def _python_jobs(frame: pl.DataFrame, folder: Path) -> Jobs:
    loans = frame.to_pandas()
    tree = folder / "quick" / "model.json"
    strategy = folder / "strategy"
    return {
        "`riskrules.fit`, a tree": lambda: riskrules.fit(loans, TARGET),
        "`riskrules.fit`, a scorecard": lambda: riskrules.fit(loans, TARGET, model="scorecard"),
        "`riskrules.fit`, flags": lambda: riskrules.fit(loans, TARGET, model="flags"),
        "`riskrules.fit`, a strategy": lambda: riskrules.fit(loans, _STRATEGY, model="strategy"),
        "`RuleTreeClassifier.fit`": lambda: RuleTreeClassifier().fit(loans.drop(columns="bad"), loans["bad"]),
        "`riskrules.run`, quick": lambda: riskrules.run(TARGET, folder / "python", data=loans, quick=True),
        "`riskrules.audit`": lambda: riskrules.audit(_AUDIT, data=loans),
        "`Model.score`": lambda: riskrules.load(strategy).score(loans),
        "`riskrules.monitor`": lambda: riskrules.monitor(strategy, loans),
        "`riskrules.diff`": lambda: riskrules.diff(tree, strategy, loans),
    }


def _studio_jobs(frame: pl.DataFrame, stack: contextlib.ExitStack) -> Jobs:
    browsers = []

    def open_tree() -> None:
        browsers.append(stack.enter_context(opened_studio(frame, _STRATEGY)))
        browsers[0].go("view=tree")

    return {
        "Studio: open": open_tree,
        "Studio: select a node": lambda: browsers[0].go("view=tree&node=1"),
        "Studio: prune": lambda: browsers[0].edit("view=tree", "prune", node="root"),
        "Studio: grow a level": lambda: browsers[0].edit("view=tree", "grow", node="root", levels=1),
        "Studio: open the card": lambda: browsers[0].go("view=scorecard"),
    }


def _timings(features: pl.DataFrame) -> dict[str, float]:
    frame = features.with_columns(amount=np.random.default_rng(0).integers(1000, 100_000, len(features)))
    matrix, y = as_matrix(frame)
    peer = DecisionTreeClassifier(max_depth=6, min_samples_leaf=0.01)
    timings = {_PEER: once(lambda: peer.fit(matrix, y))}
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        frame.write_csv(folder / "loans.csv")
        with contextlib.closing(sqlite3.connect(folder / "loans.db")) as database:
            frame.to_pandas().to_sql("loans", database, index=False)
        jobs = _command_jobs(folder) | _python_jobs(frame, folder) | _studio_jobs(frame, stack)
        return timings | {job: once(work) for job, work in jobs.items()}


def _short(number: float) -> str:
    return f"{number:.2g}" if number < 10 else f"{number:.0f}"


def main() -> None:
    _timings(book(1500, 12))  # compiles and loads what the others need
    by_shape = {shape: _timings(make()) for shape, make in chosen(_SHAPES).items()}
    rows = []
    for job in next(iter(by_shape.values())):
        cells = [f"{_short(own[job])} ({_short(own[job] / own[_PEER])})" for own in by_shape.values()]
        rows.append([job, *cells])
    show("Seconds, and their ratio to one scikit-learn tree", ["", *by_shape], rows)
