"""The one door for data: a file of any supported format, a database query or a frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from riskrules.config.schema import Data
from riskrules.data.sources.databases import Database
from riskrules.data.sources.frames import library_of, to_polars
from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.raw import BATCH_ROWS, Raw, held, local, only
from riskrules.errors import InputError, SettingError, import_extra, suggest

_SAS7BDAT = bytes(12) + bytes.fromhex("c2ea8160")


def open_source(data: Data, folder: Path, hints: Sequence[str], frame: Any = None) -> Raw:
    if frame is not None and library_of(frame) == "pyspark":
        from riskrules.data.sources.spark import read_spark

        return read_spark(frame)
    if frame is not None:
        return held("The frame", to_polars(frame))
    if data.url and data.query:
        database = Database(data.url, folder)
        return held(database.name, pl.concat(database.frames(data.query), how="vertical_relaxed"))
    if not data.path:
        raise SettingError("data.path", "is required. Name the loan table, or give data.url and data.query.")
    try:
        return open_file(folder / Path(data.path).expanduser(), data, hints)
    except FileNotFoundError as error:
        raise SettingError("data.path", str(error)) from None


def open_file(path: Path, data: Data, hints: Sequence[str], may_be_blank: Sequence[str] = ()) -> Raw:
    """The content decides the format, whatever the extension says."""
    if path.is_dir():
        return _read_parquet(path)
    if not path.exists():
        near = [p.name for p in path.parent.iterdir() if p.suffix == path.suffix] if path.parent.is_dir() else []
        raise FileNotFoundError(
            f"there is no file at {path}. {suggest(path.name, near) if near else 'Check the path.'}"
        )
    with path.open("rb") as stream:
        magic = stream.read(32)
    if magic.startswith(b"PAR1"):
        return _read_parquet(path)
    if magic.startswith((_SAS7BDAT, b"HEADER RECORD*******LIB")):
        return _read_sas(path, data, is_transport=magic.startswith(b"H"))
    from riskrules.data.sources.delimited import read_delimited
    from riskrules.data.sources.workbooks import is_workbook, read_workbook

    return (
        read_workbook(path, data, hints)
        if is_workbook(path, magic)
        else read_delimited(path, data, hints, may_be_blank)
    )


def parquet_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        p for p in path.rglob("*") if p.is_file() and not any(x[0] in "._" for x in p.relative_to(path).parts)
    )
    files = [p for p in files if p.suffix.lower() in (".parquet", ".parq", ".pq", "")]
    if not files:
        raise InputError(f"{path} is a folder without Parquet files. Name the file that holds the loans.")
    return files


@contextmanager
def _parquet_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path} cannot be read as Parquet; it may be damaged or cut short ({cause}). Copy it again."
        ) from None


def _read_parquet(path: Path) -> Raw:
    files = parquet_files(path)
    by_folders = any("=" in part for part in files[0].relative_to(path).parts[:-1])
    with _parquet_errors(path):
        scan = pl.scan_parquet(files, glob=False, hive_partitioning=by_folders)
        schema, rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
    check_columns(str(path), len(schema))
    # Wide tables get shorter batches, so that a batch's size in bytes stays level.
    step = max(10_000, min(BATCH_ROWS, 50 * BATCH_ROWS // max(len(schema), 1)))

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        chosen = scan.select(pl.nth([schema.names().index(name) for name in columns] or [0]))
        for start in range(0, max(rows, 1), step):
            with _parquet_errors(path):
                frame = chosen.slice(start, step).collect()
            yield only(frame, columns)

    return Raw(str(path), schema, local(read), files=files)


def _read_sas(path: Path, data: Data, is_transport: bool) -> Raw:
    pyreadstat = import_extra("pyreadstat", "sas")
    try:
        frame, _ = (pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat)(
            str(path), encoding=data.encoding
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as SAS ({error}). Export it again, or set data.encoding.") from None
    # SAS has no other way to write a blank text.
    return held(str(path), to_polars(frame).fill_nan(None).with_columns(pl.col(pl.String).replace("", None)), [path])
