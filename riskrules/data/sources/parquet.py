"""Parquet: one file, or a folder of parts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import cast

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from riskrules.core.errors import InputError, listing
from riskrules.data.sources.frames import from_arrow
from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.raw import BATCH_ROWS, Raw, local, only

Part = Path | bytes


def parquet_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and file.suffix.lower() in (".parquet", ".parq", ".pq", "")
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"{path} is a folder without Parquet files. Name the file that holds the loans.")
    return files


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{name} cannot be read as Parquet; it may be damaged or cut short ({cause}). Copy it again."
        ) from None


def has_column_folders(file: Path, *, under: Path) -> bool:
    """Whether the file lies in folders such as year=2024."""
    return any("=" in part for part in file.relative_to(under).parts[:-1])


def read_parquet_folder(folder: Path) -> Raw:
    files = parquet_files(folder)
    return read_parquet(str(folder), files, files=files, by_folders=has_column_folders(files[0], under=folder))


def read_parquet(name: str, parts: Sequence[Part], *, files: Sequence[Path], by_folders: bool = False) -> Raw:
    """With `by_folders`, folders such as year=2024 are columns too."""
    with _explained(name):
        scan = _scan(name, parts, by_folders)
        schema = scan.collect_schema()
        rows = scan.select(pl.len()).collect().item()
    check_columns(name, len(schema))
    # Wide tables get shorter batches, so that a batch's size in bytes stays level.
    step = max(10_000, min(BATCH_ROWS, 50 * BATCH_ROWS // max(len(schema), 1)))

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        # Even if none is wanted, one is read for the number of rows.
        positions = [schema.names().index(column) for column in columns] or [0]
        chosen = scan.select(pl.nth(positions))
        for start in range(0, max(rows, 1), step):
            with _explained(name):
                frame = chosen.slice(start, step).collect()
            yield only(frame, columns)

    cell_bytes = sum(16 if dtype == pl.String else 8 for dtype in schema.dtypes())
    with _explained(name):
        size = max(rows * cell_bytes, sum(map(_unpacked_bytes, parts)))
    return Raw(name=name, schema=schema, frames=local(read, rows=rows), files=files, size=size)


def _unpacked_bytes(part: Part) -> int:
    """Long texts take more than their cells."""
    metadata = pyarrow.parquet.read_metadata(_for_arrow(part))
    return sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))


def _for_arrow(part: Part) -> Path | pa.BufferReader:
    return part if isinstance(part, Path) else pa.BufferReader(part)


def _scan(name: str, parts: Sequence[Part], by_folders: bool) -> pl.LazyFrame:
    """Parts may type a column differently: pandas writes whole numbers as floats wherever one is blank."""
    scans = []
    first_names = None
    for schema, group in groupby(parts, key=lambda part: pyarrow.parquet.read_schema(_for_arrow(part))):
        alike = list(group)
        first_names = first_names or set(schema.names)
        if differing := sorted(first_names ^ set(schema.names)):
            raise InputError(f"The parts of {name} differ in the columns {listing(differing)}: see {alike[0]!s}.")
        if any(pa.types.is_timestamp(field.type) and (field.type.tz or "").startswith(("+", "-")) for field in schema):
            # Polars knows no zone that is only an offset, such as +05:30.
            scans += [from_arrow(pyarrow.parquet.read_table(_for_arrow(part))).lazy() for part in alike]
        else:
            scans.append(
                pl.scan_parquet(cast("list[Path] | list[bytes]", alike), glob=False, hive_partitioning=by_folders)
            )
    return scans[0] if len(scans) == 1 else pl.concat(scans, how="diagonal_relaxed")
