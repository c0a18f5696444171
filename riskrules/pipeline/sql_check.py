"""The check that every run makes: does its SQL, on the table as a database would hold it, give what `score` gives?"""

from collections.abc import Sequence
from functools import partial

import polars as pl

from riskrules.core.blocks import add
from riskrules.core.errors import CheckFailed
from riskrules.data.sample.table import Table
from riskrules.data.types.new_rows import InputReader
from riskrules.export.probes import probe_rows
from riskrules.export.sql.check import SqlCheck
from riskrules.export.syntax import Exportable


def check_sql(models: Sequence[Exportable], table: Table) -> int:
    """DuckDB runs the SQL on every row and on probes at each boundary. Returns the number of probes."""
    checks = [SqlCheck.of(model) for model in models]
    names = list(dict.fromkeys(column.name for model in models for column in model.inputs))
    wrong_rows = table.stored(names).reduce(partial(_mismatches, checks=checks, is_exact=False), add)
    probes = [probe_rows(model) for model in models]
    # Probes hold unlisted spellings on purpose, which the SQL must not take for known ones.
    wrong_probes = sum(_mismatches(rows, [check], is_exact=True) for check, rows in zip(checks, probes, strict=True))
    if wrong_rows or wrong_probes:
        raise CheckFailed(
            f"The SQL differs from the model on {wrong_rows:,} rows and {wrong_probes:,} boundary probes, so "
            "nothing was written. This is a fault in riskrules; please report it with your config."
        )
    return sum(map(len, probes))


def _mismatches(frame: pl.DataFrame, checks: Sequence[SqlCheck], is_exact: bool) -> int:
    wrong = 0
    for check in checks:
        reader = InputReader(
            check.model, {column.name: column.name for column in check.model.inputs}, is_exact=is_exact
        )
        # A model with one rule has no input, and so its probes have no row.
        wrong += check.mismatches(frame, reader.read(frame), rows=len(frame) if frame.width else 1)
    return wrong
