"""Results in a terminal."""

import shutil
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from riskrules.pipeline.results import Result


def terminal_width() -> int:
    return max(shutil.get_terminal_size(fallback=(160, 0)).columns, 80)


def print_lines(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))


def print_result(result: "Result", fail_on: str | None = None) -> None:
    typer.echo(result.text(terminal_width()), nl=False)
    if fail_on:
        result.fail_on(fail_on)
