"""Parsed batches, put aside so that a file is not parsed again for every scan."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO

import polars as pl

from riskrules.core.blocks import add
from riskrules.core.errors import InputError
from riskrules.data.sources.raw import Raw, frame_of, local, only

_MEMORY_BYTES = 600_000_000


def fits_in_memory(raw: Raw) -> bool:
    return raw.size is not None and raw.size <= _MEMORY_BYTES


def remembered(raw: Raw) -> Raw:
    """A typed source whose columns are read when they are first asked for, and then kept."""
    batches_of: dict[str, list[pl.Series]] = {}

    def read_anew(columns: Sequence[str]) -> list[pl.DataFrame]:
        return raw.frames(columns).reduce(lambda frame: [frame], add)

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        if not columns:  # only the numbers of rows are wanted
            return iter(read_anew(columns))
        if unread := [name for name in columns if name not in batches_of]:
            frames = read_anew(unread)
            for name in unread:
                batches_of[name] = [frame.get_column(name) for frame in frames]
        by_batch = zip(*(batches_of[name] for name in columns), strict=True)
        return (pl.DataFrame(list(batch)) for batch in by_batch)

    return replace(raw, frames=local(read))


class BatchCache:
    """In memory while the batches fit, then in a temporary file that has no name and ends with the process."""

    def __init__(self) -> None:
        self._held: list[pl.DataFrame] = []
        self.rows = 0
        self.cast: set[str] = set()  # the columns that are not text in some batch
        self._file: IO[bytes] | None = None
        self._spans: list[tuple[int, dict[str, tuple[int, int]]]] = []  # per batch: rows, and each column's bytes

    @property
    def is_in_memory(self) -> bool:
        return self._file is None

    def put(self, frame: pl.DataFrame) -> None:
        self._held.append(frame)
        self.rows += len(frame)
        self.cast.update(name for name, dtype in frame.schema.items() if dtype != pl.String)
        if self.is_in_memory and sum(part.estimated_size() for part in self._held) <= _MEMORY_BYTES:
            return
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            while self._held:
                frame = self._held.pop(0)
                self._spans.append((len(frame), {cells.name: _write(self._file, cells) for cells in frame}))
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"The parsed table cannot be put aside in {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, or point TMPDIR at a larger disk."
            ) from None

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield from (only(frame, columns) for frame in self._held)
        for rows, spans in self._spans:
            yield frame_of([self._read(*spans[name]) for name in columns], rows)

    def _read(self, start: int, size: int) -> pl.Series:
        assert self._file
        self._file.seek(start)
        return pl.read_ipc_stream(self._file.read(size)).to_series()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()


def _write(file: IO[bytes], cells: pl.Series) -> tuple[int, int]:
    """Append a column, and say where it starts and how many bytes it takes."""
    # The oldest layout copies each text, where the newest could carry the whole parsed buffer along.
    packed = cells.rechunk().to_frame().write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    start = file.tell()
    size = file.write(packed.getbuffer())
    return start, size
