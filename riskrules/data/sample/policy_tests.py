"""Checking a strategy's policy tests against DuckDB, on every row of the table."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.text import visible
from riskrules.data.sample.definitions import NOT_EXPORTABLE
from riskrules.data.sample.sql_conditions import SqlCondition, evaluate_all
from riskrules.data.sample.table import Table
from riskrules.model.schema import largest_size


def check_policy_tests(table: Table, policy: Sequence[SqlCondition]) -> None:
    """Each exported test must hit exactly the rows that DuckDB finds for its rule."""
    tests = {own.name: rule for own, rule in zip(table.derivations.policy_tests, policy, strict=False)}
    if not tests:
        return
    columns = dict.fromkeys([*tests, *(name for rule in policy for name in rule.columns.values())])
    differences = table.frames(list(columns)).reduce(partial(_differences, tests=tests), add)
    for name, (rows, causes) in differences.items():
        rule = tests[name]
        raise SettingError(
            rule.key,
            f"{rule.sql!r} would be exported with another meaning than DuckDB's in {rows:,} rows, since {causes[0]}. "
            f"{NOT_EXPORTABLE}",
        )


def _differences(frame: pl.DataFrame, tests: dict[str, SqlCondition]) -> dict[str, tuple[int, list[str]]]:
    """For each test that differs from its rule: in how many rows, and the likely cause."""
    found = {}
    results = evaluate_all(list(tests.values()), frame)
    for (name, rule), result in zip(tests.items(), results, strict=True):
        differs = result.fill_null(False) != frame[name].fill_null(False)
        if differs.any():
            rows = frame.filter(differs)
            found[name] = (len(rows), [_cause([rows[column] for column in rule.columns.values()])])
    return found


def _cause(columns: Sequence[pl.Series]) -> str:
    for cells in columns:
        name = visible(cells.name)
        if cells.dtype == pl.Float32:
            return f"{name} holds 32-bit floats, which DuckDB compares and adds in 32 bits"
        if cells.dtype.is_numeric() and largest_size(cells) >= 2**53:
            return f"{name} holds numbers that are infinite, or too long for a float"
    return "exports calculate in 64-bit floats"
