"""The passes that opening a table takes: its outcomes, strata, counts and ranges."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.core.blocks import Blocks, add
from riskrules.core.errors import InputError, SettingError
from riskrules.core.rounding import rounded_outward
from riskrules.core.samples import ROW_STATUSES, TRAIN, Batch, Stratifier, strata_of
from riskrules.core.text import sentences
from riskrules.core.types import Array
from riskrules.data.sample.config_columns import role_columns
from riskrules.data.sample.near_misses import FilterNulls, near_misses
from riskrules.data.sample.outcomes import count_values
from riskrules.data.sample.rows import filtered
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.data.sample.table import Table
from riskrules.model.derived import Derivations
from riskrules.model.schema import Column, number_values
from riskrules.model.spec import Target


def count_outcomes(table: Table, config: Config, where: SqlCondition | None) -> tuple[dict[str, int], FilterNulls]:
    """The kept rows of each value in the outcome column (nothing for amounts), and the rows dropped for a blank.

    Raises if no row is kept.
    """
    column = config.target.outcome
    holds_amounts = config.target.kind == "amount" and table.fields[column].is_number

    def count(frame: pl.DataFrame) -> tuple[int, int, dict[str, int], FilterNulls]:
        is_kept, nulls = filtered(where, frame)
        outcomes = {} if holds_amounts else count_values(frame[column], is_kept)
        return len(frame), int(is_kept.sum()), outcomes, nulls

    rows_read, rows_kept, outcomes, nulls = table.frames(role_columns(config, where)).reduce(count, add)
    if not rows_read:
        raise InputError(f"{table.raw.name} has column names but no rows. Export it again.")
    if where and not rows_kept:
        (misses,) = near_misses(table, [where])
        mend = sentences(*(miss.words for miss in misses), nulls.words) if misses or nulls.rows else "Loosen it."
        raise SettingError("data.where", f"{where.sql!r} keeps none of the {rows_read:,} rows. {mend}")
    return outcomes, nulls


def stratify(batches: Blocks[Batch], target: Target) -> Stratifier:
    """The random keys of the training rows, by outcome class."""

    def stratifier_of(batch: Batch) -> Stratifier:
        roles = batch.roles
        is_training = roles.row_status == TRAIN
        return Stratifier.of(roles.draw[is_training], strata_of(roles.y[is_training], target.kind))

    return batches.reduce(stratifier_of, add)


def count_rows(batches: Blocks[Batch], target: Target) -> Array:
    """Rows by [row status, class]. Amounts are one class, and a row without an outcome counts in the first."""
    classes = {"default": 2, "class": len(target.classes), "amount": 1}[target.kind]

    def count(batch: Batch) -> Array:
        cell = strata_of(np.fmax(batch.roles.y, 0), target.kind)  # fmax takes 0 for NaN
        cell += batch.roles.row_status * np.uint16(classes)
        return np.bincount(cell, minlength=len(ROW_STATUSES) * classes).reshape(-1, classes)

    return batches.reduce(count, add)


def with_ranges(derivations: Derivations, batches: Callable[[Sequence[str]], Blocks[Batch]]) -> Derivations:
    """With the training range of each number operand, by which a change of unit in new rows is recognised."""
    numbers = [column for column in derivations.operands if column.is_number]

    def ends_in(batch: Batch) -> dict[str, list[float]]:
        is_training = batch.roles.row_status == TRAIN
        ends = {}
        for column in numbers:
            values = number_values(batch.frame[column.name])[is_training]
            ordinary = values[np.isfinite(values) & ~np.isin(values, column.special)]
            if ordinary.size:
                ends[column.name] = [float(ordinary.min()), float(ordinary.max())]
        return ends

    found = batches([column.name for column in numbers]).reduce(ends_in, add) if numbers else {}

    def with_range(column: Column) -> Column:
        if column.name not in found:
            return column
        low, high = rounded_outward(min(found[column.name]), max(found[column.name]))
        return replace(column, low=low, high=high)

    return replace(derivations, operands=tuple(map(with_range, derivations.operands)))
