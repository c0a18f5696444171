"""A run on a small table: against the first release, and as its rules grow."""

import io
import statistics
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import riskrules
from benchmarks import public
from benchmarks.book import TARGET, book
from benchmarks.commands import command, write_config
from benchmarks.measure import once, show

_RELEASE = "9717406"


def _in_turns(works: Sequence[Callable[[], object]], *, repeats: int) -> list[float]:
    """The median seconds of each. Taking turns gives all the same share of the machine's slow spells."""
    for work in works:
        work()
    rounds = [[once(work) for work in works] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _unpacked_release(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=Path(__file__).parent.parent)
    source = folder / "release"
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(source, filter="data")
    (source / "templates").rename(source / "riskrules" / "templates")
    return source


def against_release(folder: Path) -> Iterator[list[object]]:
    release = _unpacked_release(folder)
    public.load("hmeq").to_csv(folder / "hmeq.csv", index=False)
    config = write_config(folder / "hmeq.yaml", TARGET | {"data": {"path": "hmeq.csv"}})
    for options in ([], ["--quick"]):
        run = partial(command, "run", config, "--overwrite", *options, folder=folder)
        then, now = _in_turns([partial(run, "--out", "then", source=release), partial(run, "--out", "now")], repeats=5)
        yield [f"`{' '.join(['run', *options])}`", then, now, now / then]


def _tree_of(rules: int) -> dict[str, Any]:
    return {"tree": {"max_leaves": rules, "max_depth": 30, "min_samples_leaf": 2}, "prune": {"method": "none"}}


def _policy_of(rules: int) -> dict[str, Any]:
    conditions = [f"x{5 + number % 2} > {2 + number / 200:.3f} AND x{10 + number % 2} < 1" for number in range(rules)]
    return {"policy": [{"name": f"Rule {number}", "when": when} for number, when in enumerate(conditions)]}


def _strategy_of(rules: int) -> dict[str, Any]:
    return _policy_of(rules) | {"strategy": ["policy", "tree"], "decisions": {"decline_above": 0.3}}


def more_rules(folder: Path) -> Iterator[list[object]]:
    book(30_000, columns=20).write_csv(folder / "book.csv")
    base = TARGET | {"data": {"path": str(folder / "book.csv")}}
    for name, settings_for, counts in (
        ("Rules of the tree", _tree_of, (10, 1000)),
        ("Policy rules", _policy_of, (20, 200)),
        ("Policy rules in a strategy", _strategy_of, (20, 200)),
    ):
        configs = [write_config(folder / f"{count}.yaml", base | settings_for(count)) for count in counts]
        by_command = partial(command, "run", "--quick", "--out", "run", "--overwrite", folder=folder)
        in_python = partial(riskrules.run, out=folder / "run", overwrite=True, quick=True)
        for interface, run in (("Command", by_command), ("Python", in_python)):
            few, many = _in_turns([partial(run, config) for config in configs], repeats=3)
            yield [f"{name}: {counts[0]:,} and {counts[1]:,}", interface, few, many, many / few]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        show("HMEQ by the command", ("", f"At {_RELEASE}, seconds", "Now", "Now ÷ then"), against_release(folder))
        headings = ("", "Interface", "Few, seconds", "Many", "Many ÷ few")
        show("A quick run on 30,000 rows of 20 columns", headings, more_rules(folder))
