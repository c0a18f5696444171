"""The bytes of a file, of a pipe, or of what is packed in either."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast

from riskrules.core.errors import InputError, SettingError, listing
from riskrules.data.sources import limits
from riskrules.data.sources.names import matches

PIECE_BYTES = 2**23
_START_BYTES = 2**16
_TABLE_ENDINGS = (".csv", ".tsv")
_WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, OSError, EOFError, NotImplementedError)

Decompress = Callable[[IO[bytes]], io.BufferedIOBase]


@dataclass(frozen=True, kw_only=True)
class Content:
    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]  # from the first byte, as often as needed
    stored_bytes: int
    files: tuple[Path, ...] = ()  # none for a pipe
    is_packed: bool = False

    def pieces(self, size: int = PIECE_BYTES) -> Iterator[bytes]:
        total = 0
        with self.open() as stream:
            while piece := self._next_piece(stream, size):
                total += len(piece)
                limits.check_unpacked(self.name, total, self.stored_bytes)
                yield piece

    def _next_piece(self, stream: IO[bytes], size: int) -> bytes:
        return stream.read(_to_end_of_line(stream, size) if self.plain_file else size)

    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(_START_BYTES)

    @property
    def plain_file(self) -> Path | None:
        return self.files[0] if self.files and not self.is_packed else None

    def whole(self) -> bytes:
        return b"".join(self.pieces())

    def seekable(self) -> Path | io.BytesIO:
        """For a library that jumps about in a file: its path, or else its bytes in memory."""
        return self.plain_file or io.BytesIO(self.whole())


def _to_end_of_line(stream: IO[bytes], size: int) -> int:
    """A little more than `size`, so that a piece of a text file need not be cut and joined again."""
    start = stream.tell()
    stream.seek(start + size)
    rest_of_line = stream.readline(_START_BYTES)
    stream.seek(start)
    return size + len(rest_of_line)


def is_pipe(path: Path) -> bool:
    return not path.is_file() and (path.name == "-" or path.exists())


def content_of(path: Path) -> Content:
    if not is_pipe(path):
        return Content(name=str(path), open=lambda: path.open("rb"), stored_bytes=path.stat().st_size, files=(path,))
    # A pipe can be read only once, so it is copied to a file that has no name and ends with the process.
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with open(0, "rb", closefd=False) if path.name == "-" else path.open("rb") as stream:
        shutil.copyfileobj(stream, copy)

    size = copy.tell()

    def rewound() -> IO[bytes]:
        copy.flush()
        os.lseek(copy.fileno(), 0, os.SEEK_SET)
        return open(copy.fileno(), "rb", closefd=False)

    return Content(name="The piped input", open=rewound, stored_bytes=size)


def _by_arrow(codec: str) -> Decompress:
    import pyarrow as pa

    return lambda stream: pa.CompressedInputStream(stream, codec)


def _decompressor(start: bytes) -> Decompress | None:
    if start.startswith(b"\x1f\x8b"):
        return gzip.open
    if re.match(rb"BZh[1-9]1AY&SY", start):
        return bz2.open
    if start.startswith(b"\xfd7zXZ\x00"):
        return lzma.open
    codec = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}.get(start[:4])
    return _by_arrow(codec) if codec else None


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Copy or export it again.") from None


def unpacked(content: Content, wanted: str | None) -> tuple[Content, str | None]:
    """What is inside any compression and archive. `wanted` names a file there, or else is handed back as a sheet."""
    for _ in range(limits.MAX_PACKING_DEPTH + 1):
        start = content.start()
        if decompress := _decompressor(start):
            content = _decompressed(content, decompress)
        elif start[257:262] == b"ustar":
            content, wanted = _from_tar(content, wanted)
        elif start.startswith(b"PK\x03\x04") and not _is_zipped_workbook(content):
            content, wanted = _from_zip(content, wanted)
        else:
            return content, wanted
    raise InputError(f"{content.name} is packed more than {limits.MAX_PACKING_DEPTH} times, the limit. Unpack it.")


def _decompressed(content: Content, decompress: Decompress) -> Content:
    @contextmanager
    def opened() -> Iterator[IO[bytes]]:
        with content.open() as stream, _unpacking(content.name):
            yield cast(IO[bytes], decompress(stream))

    return replace(content, open=opened, is_packed=True)


def _is_zipped_workbook(content: Content) -> bool:
    with _unpacking(content.name), zipfile.ZipFile(content.seekable()) as archive:
        return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())


def _from_zip(content: Content, wanted: str | None) -> tuple[Content, str | None]:
    with _unpacking(content.name):
        archive = zipfile.ZipFile(content.seekable())
    name, sheet = _choose_member(content.name, archive.namelist(), wanted)
    member = archive.getinfo(name)
    limits.check_unpacked(content.name, member.file_size, content.stored_bytes)
    is_encrypted = member.flag_bits & 1
    if is_encrypted:
        raise InputError(f"{content.name} is protected by a password. Unpack it first.")

    @contextmanager
    def opened() -> Iterator[IO[bytes]]:
        with _unpacking(content.name), archive.open(member) as stream:
            yield stream

    return replace(content, open=opened, is_packed=True), sheet


def _from_tar(content: Content, wanted: str | None) -> tuple[Content, str | None]:
    source = content.seekable()
    with _unpacking(content.name):
        archive = tarfile.TarFile(source) if isinstance(source, Path) else tarfile.TarFile(fileobj=source)
        members = {member.name.removeprefix("./"): member for member in archive if member.isfile()}
    name, sheet = _choose_member(content.name, list(members), wanted)

    @contextmanager
    def opened() -> Iterator[IO[bytes]]:
        with _unpacking(content.name):
            stream = archive.extractfile(members[name])
            assert stream is not None
            yield stream

    return replace(content, open=opened, is_packed=True), sheet


def _choose_member(archive: str, names: list[str], wanted: str | None) -> tuple[str, str | None]:
    """The one file to read, and the sheet that is still to be found in it."""
    names = [name for name in names if not name.endswith("/") and not re.search(r"(^|/)(__MACOSX|\.)", name)]
    tables = [name for name in names if name.lower().endswith(_TABLE_ENDINGS)]
    workbooks = [name for name in names if name.lower().endswith(_WORKBOOK_ENDINGS)]
    if wanted and not matches(wanted, names) and len(workbooks) == 1:
        return workbooks[0], wanted
    likeliest = tables or workbooks or names
    found = matches(wanted, names) if wanted else likeliest
    if len(found) != 1:
        raise SettingError("data.sheet", f"name the one file to read from {archive}. It holds {listing(names)}.")
    return found[0], None
