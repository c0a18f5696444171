"""Each row's sample or exclusion, as a run of the config has it, so that a validator can recompute the report."""

from functools import partial
from pathlib import Path

import polars as pl

from riskrules.config import LoadedConfig
from riskrules.core.blocks import add
from riskrules.core.samples import ROW_STATUSES
from riskrules.core.types import Frame
from riskrules.data.sample.checks import check_ids, check_samples
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.roles import RoleReader
from riskrules.evaluate.data_checks import reading_notes
from riskrules.pipeline.opening import input_files, opened
from riskrules.pipeline.outputs import check_file, whole_file
from riskrules.pipeline.row_files import check_row_file, write_rows


def split(loaded: LoadedConfig, frame: Frame | None) -> pl.DataFrame:
    with opened(loaded, frame) as loans:
        return _samples_of(loans)


def write_split(loaded: LoadedConfig, *, out: Path, overwrite: bool) -> list[str]:
    """Returns what the user should know, in lines."""
    check_row_file(out)
    check_file(out, overwrite)
    with opened(loaded) as loans:
        check_file(out, overwrite, input_files(loaded, loans))
        rows = _samples_of(loans)
    with whole_file(out) as scratch:
        write_rows(iter([rows]), scratch, like=out)
    counts = [f"{name} {loans.rows(status):,}" for status, name in enumerate(ROW_STATUSES) if loans.rows(status)]
    return [f"Wrote {len(rows):,} rows to {out}: {', '.join(counts)}.", *map(str, reading_notes(loans))]


def _samples_of(loans: Loans) -> pl.DataFrame:
    """In the table's order, as `score` writes its rows: `row` from 1, the id if there is one, and `sample`."""
    check_samples(loans)
    check_ids(loans)
    ids = [loans.config.data.id] if loans.config.data.id else []
    numbered = loans.table.frames(list(dict.fromkeys([*ids, *loans.reader.columns]))).numbered()
    parts = numbered.reduce(partial(_rows_of, read=loans.reader, ids=ids), add)
    return pl.concat(part for _, part in sorted(parts, key=lambda part: part[0]))


def _rows_of(numbered: tuple[int, pl.DataFrame], *, read: RoleReader, ids: list[str]) -> list[tuple[int, pl.DataFrame]]:
    start, frame = numbered
    columns = [
        pl.int_range(start + 1, start + 1 + len(frame), eager=True).alias("row"),
        # An id that is itself called row or sample gives way.
        *(frame[name].alias("id" if name.lower() in ("row", "sample") else name) for name in ids),
        pl.Series("sample", ROW_STATUSES).gather(read(numbered).roles.row_status),
    ]
    return [(start, pl.DataFrame(columns))]
