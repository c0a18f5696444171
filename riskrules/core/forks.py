"""A forked process inherits polars' pool of threads without the threads, and would wait for them for ever."""

import os
import threading

import polars as pl

from riskrules.core.errors import RiskRulesError

_PATIENCE_SECONDS = 2.0


class _ThisProcess:
    is_forked = False
    trial: threading.Thread | None = None  # runs `_use_polars`, and so ends only if polars' threads are there


def _note_fork() -> None:
    _ThisProcess.is_forked = True
    _ThisProcess.trial = None


def _use_polars() -> None:
    """A tiny job that polars hands to its pool of threads."""
    pl.Series([1, None]).fill_null(0)


def check_polars_threads() -> None:
    """Raise, instead of hanging, in a process that was forked after its parent had used polars."""
    if not _ThisProcess.is_forked:
        return
    if _ThisProcess.trial is None:
        _ThisProcess.trial = threading.Thread(target=_use_polars, daemon=True)
        _ThisProcess.trial.start()
        _ThisProcess.trial.join(_PATIENCE_SECONDS)
    if _ThisProcess.trial.is_alive():
        raise RiskRulesError(
            "This process was forked after its parent had scored or used polars, whose threads do not survive a fork. "
            'Start workers with multiprocessing.get_context("spawn") or "forkserver", or fork before the first use.'
        )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
