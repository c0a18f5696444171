"""Progress and results in a terminal."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from riskrules.pipeline.progress import Progress

if TYPE_CHECKING:
    from riskrules.pipeline.results import Result


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A spinner in a terminal, and else a line for each step."""
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda step: typer.echo(f"{step}...", err=True)
        return
    with console.status("Starting") as status:
        yield lambda step: status.update(str(step))


def terminal_width() -> int:
    return max(shutil.get_terminal_size(fallback=(160, 0)).columns, 80)


def print_lines(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))


def print_result(result: "Result", fail_on: str | None = None) -> None:
    typer.echo(result.text(terminal_width()), nl=False)
    if fail_on:
        result.fail_on(fail_on)
