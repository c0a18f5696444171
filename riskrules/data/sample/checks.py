"""Refusing loans whose samples or ids would make the figures meaningless."""

import numpy as np
import polars as pl

from riskrules.config.schema import SplitSettings
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.samples import OOT, ROW_STATUSES, TEST, TRAIN, Batch
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans


def check_samples(loans: Loans) -> None:
    """Refuse a split that leaves a sample unable to do its job."""
    split = loans.config.split
    key = _deciding_setting(split)
    rows = _rows_by_status(loans.counts)
    if split.out_of_time_from and not loans.rows(OOT):
        raise SettingError(
            key, f"no loan with an outcome is dated {split.out_of_time_from} or later ({rows}). Move it back."
        )
    classes_needed = 2 if loans.target.kind == "default" else 1
    if loans.rows(TRAIN) < 2 or np.count_nonzero(loans.counts[TRAIN]) < classes_needed:
        raise SettingError(
            key,
            f"too few rows are left for training, which needs both good and bad loans ({rows}). "
            "Add rows, or hold fewer out.",
        )
    if split.test and not split.column and np.count_nonzero(loans.counts[TEST]) < classes_needed:
        raise SettingError(
            "split.test",
            f"too few rows for a test share of {split.test:g}: the test sample would not hold every outcome "
            f"({rows}). Add rows, raise the share, or set it to 0.",
        )


def _deciding_setting(split: SplitSettings) -> str:
    if split.column:
        return "split.column"
    return "split.out_of_time_from" if split.out_of_time_from else "split.test"


def _rows_by_status(counts: Array) -> str:
    """As in 'train 70, test 30, no outcome 4'."""
    totals = zip(ROW_STATUSES, counts.sum(axis=1), strict=True)
    return ", ".join(f"{status.replace('_', ' ')} {rows:,}" for status, rows in totals if rows)


def check_ids(loans: Loans) -> None:
    """Refuse an id column that repeats a value. Rows that other processes hold are not checked."""
    name = loans.config.data.id
    if not name or loans.table.raw.is_scattered:
        return

    def hashed_ids(batch: Batch) -> list[Array]:
        is_kept = batch.roles.row_status != ROW_STATUSES.index("filtered")
        ids = batch.frame[name].filter(is_kept).drop_nulls()
        if isinstance(ids.dtype, pl.Categorical | pl.Enum):
            ids = ids.cast(pl.String)
        return [ids.hash().to_numpy()]

    hashes = np.sort(np.concatenate(loans.batches([name]).reduce(hashed_ids, add)))
    repeats = int(np.count_nonzero(hashes[1:] == hashes[:-1]))
    if repeats:
        raise SettingError(
            "data.id",
            f"column '{name}' repeats a value in {repeats:,} rows, but an id names one row. Remove the duplicates "
            "or, if it names a customer, move it to data.customer.",
        )
