"""Showing which step a command is at, and how far that is. It all goes to stderr."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import typer

from riskrules.core import tallies
from riskrules.pipeline.progress import Progress

_SECONDS_BETWEEN_FRAMES = 0.1
_SECONDS_BETWEEN_LINES = 5.0


def showing_progress(first_step: str = "Starting") -> AbstractContextManager[Progress]:
    """A bar in a terminal, and else lines for a log."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return _bar(first_step) if is_terminal else _lines()


@contextmanager
def _bar(first_step: str) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.fields[count]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    bar.add_task(first_step, total=None, count="")
    (task,) = bar.tasks

    def draw() -> None:
        tally = tallies.shown()
        # Set directly, since `update` cannot take a total back.
        task.total = tally.total if tally else None
        task.completed = tally.done if tally else 0
        task.fields["count"] = str(tally or "")
        bar.refresh()

    with bar, _repeating(draw, seconds=_SECONDS_BETWEEN_FRAMES):
        yield lambda step: bar.update(task.id, description=str(step))


@contextmanager
def _lines() -> Iterator[Progress]:
    """A line for each step, and every few seconds an indented one for how far it is."""

    def write() -> None:
        if tally := tallies.shown():
            typer.echo(f"  {tally}", err=True)

    with _repeating(write, seconds=_SECONDS_BETWEEN_LINES):
        yield lambda step: typer.echo(f"{step}...", err=True)


@contextmanager
def _repeating(work: Callable[[], None], *, seconds: float) -> Iterator[None]:
    has_ended = threading.Event()

    def repeat() -> None:
        while not has_ended.wait(seconds):
            work()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
