"""How long the studio takes to answer over HTTP, with the whole page, against one fit."""

import json
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import polars as pl

import riskrules
from benchmarks.book import TARGET, book
from benchmarks.measure import seconds, show
from riskrules.pipeline.progress import silent
from riskrules.studio.serving import StudioServer, listening, opened_session
from riskrules.studio.session import Session

_REPEATS = 5
# Every row is a training row, as in `riskrules.fit`.
_CONFIG = TARGET | {
    "split": {"test": 0},
    "policy": [{"name": "High", "when": "x1 > 2.5"}],
    "knockouts": {"max_rules": 6},
    "strategy": ["policy", "knockouts", "tree"],
    "decisions": {"decline_above": 0.3},
}


class _Browser:
    def __init__(self, address: str, session: Session) -> None:
        self.url = urlsplit(address)
        self.session = session
        self.connection = HTTPConnection(self.url.netloc)

    def go(self, place: str) -> None:
        self.connection.request("GET", f"/?{self.url.query}&{place}")
        assert b"<main" in self.connection.getresponse().read()

    def edit(self, place: str, action: str, **fields: object) -> None:
        revision = self.session.revision
        form = {"action": action, "revision": revision, "fields": {key: [str(own)] for key, own in fields.items()}}
        self.connection.request("POST", f"/act?{self.url.query}&{place}", json.dumps(form).encode())
        problem = json.load(self.connection.getresponse())["problem"]
        assert self.session.revision > revision, (action, problem)


@contextmanager
def opened_studio(frame: pl.DataFrame, config: dict[str, Any]) -> Iterator[_Browser]:
    with tempfile.TemporaryDirectory() as folder, listening(0) as listener:
        path = Path(folder, "config.yaml")
        path.write_text(json.dumps(config))
        with opened_session(path, silent, frame) as session:
            server = StudioServer(session, listener)
            thread = threading.Thread(target=server.serve)
            thread.start()
            try:
                yield _Browser(server.address, session)
            finally:
                server.stop()
                thread.join()


def _jobs(browser: _Browser) -> dict[str, Callable[[int], None]]:
    """Each takes the number of its repeat, and does something new in each, so that nothing remembered serves."""
    nodes = ["1", "2", "1.1", "1.2", "2.1"]
    tree = "view=tree&node=1"
    card = "view=scorecard"
    strategy = "view=strategy"

    def type_a_cut(number: int) -> None:
        root = browser.session.draft.tree.tree.condition(1)
        browser.edit("view=tree", "set_split", node="root", column=root.column, cut=0.41234 + number / 100)

    return {
        "Select a node": lambda n: browser.go(f"view=tree&node={nodes[n]}"),
        "Slide the cut-off": lambda n: browser.edit(strategy, "set_cutoff", moved="approved", approved=5 + n),
        "Type a cut at the root": type_a_cut,
        "Take a split": lambda n: browser.edit(tree, "take_split", node="1", column=f"x{5 + n}"),
        "Grow two levels": lambda n: browser.edit(tree, "grow", node=nodes[n], levels=1),
        "Set a decision": lambda n: browser.edit(tree, "decide", node=f"{nodes[n]}.1", decision="refer"),
        "Prune": lambda n: browser.edit(tree, "prune", node=nodes[-1 - n]),
        "Undo": lambda n: browser.edit(tree, "undo"),
        "Drop a column of the card": lambda n: browser.edit(card, "keep_or_drop", column=f"x{5 + n}", wish="exclude"),
        "Type a cut on the card": lambda n: browser.edit(card, "set_bins", column="x1", cut=0.41234 + n / 100),
        "Type a rule": lambda n: browser.edit(
            strategy, "add_rule", when=f"x{10 + n % 2} > {2 + n / 10}", decision="decline"
        ),
        "Switch a knock-out": lambda n: browser.edit(
            strategy, "change_knockout", rule=0, changed="enabled", enabled="on" * (n % 2)
        ),
    }


def _timings(rows: int) -> tuple[float, dict[str, list[float]]]:
    """The seconds of one fit, and of each repeat of each job."""
    frame = book(rows)
    fit = seconds(lambda: riskrules.fit(frame, TARGET))
    timings: dict[str, list[float]] = {}
    with opened_studio(frame, _CONFIG) as browser:
        for view in ("tree", "scorecard", "strategy"):
            browser.go(f"view={view}")
        for name, job in _jobs(browser).items():
            for number in range(_REPEATS):
                start = time.perf_counter()
                job(number)
                timings.setdefault(name, []).append(time.perf_counter() - start)
    return fit, timings


def main() -> None:
    _, small = _timings(30_000)
    fit, large = _timings(1_000_000)
    rows = [
        [
            name,
            round(1000 * statistics.median(small[name])),
            round(1000 * statistics.median(own)),
            statistics.median(own) / fit,
            max(own) / fit,
        ]
        for name, own in large.items()
    ]
    headings = ["Job", "30,000 × 50, ms", "1,000,000 × 50, ms", "÷ one fit", "The slowest ÷ one fit"]
    show(f"The studio; one fit on 1,000,000 × 50 takes {fit:.2f} s", headings, rows)
