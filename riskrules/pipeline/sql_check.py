"""The check that every run makes: does its SQL, on the table as a database would hold it, give what `score` gives?"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import polars as pl

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.errors import CheckFailed
from riskrules.data.sample.table import Table
from riskrules.data.types.new_rows import InputReader
from riskrules.export.probes import probe_rows
from riskrules.export.sql.check import SqlCheck
from riskrules.model.base import BaseModel

# Each thread checks at most so many at a time, whatever the size of a block, which keeps memory level.
_MOST_ROWS_AT_ONCE = 125_000
_ROWS_WORTH_A_THREAD = 50_000


@contextmanager
def checking_sql(models: Sequence[BaseModel], table: Table) -> Iterator[Callable[[], list[int]]]:
    """Gives a function that waits for `check_sql`. For a table in memory, DuckDB works on it while the run goes on."""
    if table.raw.in_memory and parallel.thread_count() > 1:
        has_ended = threading.Event()
        with ThreadPoolExecutor(1) as beside:
            try:
                yield beside.submit(check_sql, models, table, has_ended=has_ended).result
            finally:
                # An error or Ctrl+C then waits only for the parts in hand.
                has_ended.set()
    else:
        probe_counts = check_sql(models, table)
        yield lambda: probe_counts


def check_sql(models: Sequence[BaseModel], table: Table, *, has_ended: threading.Event | None = None) -> list[int]:
    """DuckDB runs the SQL on every row and on probes at each boundary. Returns each model's number of probes.

    Once `has_ended` is set, it gives up with CancelledError.
    """
    checks = [SqlCheck.of(model) for model in models]
    inputs = list(dict.fromkeys(column.name for model in models for column in model.inputs))
    with ThreadPoolExecutor(1) as beside:
        # The probes are made while DuckDB works on the rows.
        on_probes = partial(_check_probes, checks, has_ended)
        probes_done = beside.submit(on_probes).result if parallel.thread_count() > 1 else on_probes
        wrong_rows = table.stored(inputs).reduce(partial(_wrong_rows, checks=checks, has_ended=has_ended), add)
        probe_counts, wrong_probes = probes_done()

    if wrong_rows or wrong_probes:
        raise CheckFailed(
            f"The SQL differs from the model on {wrong_rows:,} rows and {wrong_probes:,} boundary probes, so "
            "nothing was written. This is a fault in riskrules; please report it with your config."
        )
    return probe_counts


def _check_probes(checks: Sequence[SqlCheck], has_ended: threading.Event | None) -> tuple[list[int], int]:
    """Each model's number of probes, and the number on which the SQL is wrong."""
    probes = [probe_rows(check.model) for check in checks]
    # Probes hold unlisted spellings on purpose, which the SQL must not take for known ones.
    wrong = _all_mismatches(list(zip(probes, checks, strict=True)), is_exact=True, has_ended=has_ended)
    return [len(own) for own in probes], wrong


def _wrong_rows(frame: pl.DataFrame, checks: Sequence[SqlCheck], has_ended: threading.Event | None) -> int:
    return _all_mismatches([(frame, check) for check in checks], is_exact=False, has_ended=has_ended)


def _all_mismatches(
    pairs: Sequence[tuple[pl.DataFrame, SqlCheck]], *, is_exact: bool, has_ended: threading.Event | None
) -> int:
    def in_part(job: tuple[pl.DataFrame, SqlCheck]) -> int:
        if has_ended and has_ended.is_set():
            raise CancelledError
        return _mismatches(*job, is_exact=is_exact)

    return sum(parallel.each(in_part, [(part, check) for frame, check in pairs for part in _parts(frame)]))


def _parts(frame: pl.DataFrame) -> list[pl.DataFrame]:
    """At least one, even of no rows."""
    rows = len(frame)
    threads = min(parallel.thread_count(), rows // _ROWS_WORTH_A_THREAD)
    count = max(math.ceil(rows / _MOST_ROWS_AT_ONCE), threads, 1)
    return [frame[rows * part // count : rows * (part + 1) // count] for part in range(count)]


def _mismatches(frame: pl.DataFrame, check: SqlCheck, *, is_exact: bool) -> int:
    names = {column.name: column.name for column in check.model.inputs}
    # Probes hold a column with code words as a database does, whatever marks and units the training file wrote.
    typed = frame.with_columns(own.as_numbers(frame[own.name]) for own in check.model.inputs if own.words)
    values = InputReader(check.model, names, is_exact=is_exact).read(typed)
    # A model with one rule has no input, and so its probes have no row.
    rows = len(frame) if frame.width else 1
    return check.mismatches(frame, values, rows)
