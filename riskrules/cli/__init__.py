"""The command line. It parses arguments and prints: results to stdout, and progress and errors to stderr."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

import typer

from riskrules.cli.arguments import spread_lists
from riskrules.cli.commands import app
from riskrules.core.errors import CheckFailed, RiskRulesError
from riskrules.core.garbage import OBJECTS_BETWEEN_COLLECTIONS


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        _set_up_process()
    command = typer.main.get_command(app)
    try:
        command(spread_lists(arguments, command), prog_name="riskrules")
    except RiskRulesError as error:
        typer.echo(f"{'Failed' if isinstance(error, CheckFailed) else 'Error'}: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        typer.echo(f"Error: {error.filename or 'a file'} cannot be used: {error.strerror or error}.", err=True)
        sys.exit(2)


def _set_up_process() -> None:
    # Ending by an exception lets half-written outputs be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Loading the libraries makes many objects that stay. By default Python searches them for garbage again and
    # again, and once more as it exits.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Our matrices are small, and the threads of linear algebra would spin on cores that have other work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A console or pipe that lacks a letter shows its escape. With stdout closed, Python gives no stream.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
