"""Delimited text, packed or not, as batches of text cells."""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv
import polars as pl

from riskrules.config.schema import Data
from riskrules.data.sources import limits
from riskrules.data.sources.header import HEAD_ROWS, Header, find_header, hints_in, loans_only
from riskrules.data.sources.names import matches
from riskrules.data.sources.raw import Raw, local, only
from riskrules.errors import InputError, SettingError, listing
from riskrules.text import T, Text, visible

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_DETECT_BYTES = 32_000_000
_CHUNK, _PIECE = 30_000_000, 2**17
_SEPARATOR_NAMES = {"\t": T("tab"), " ": T("space")}


def _member(archive: zipfile.ZipFile, path: Path, wanted: str | None) -> zipfile.ZipInfo:
    names = [n for n in archive.namelist() if not n.endswith("/") and not re.search(r"(^|/)(__MACOSX|\.)", n)]
    tables = [name for name in names if name.lower().endswith((".csv", ".tsv"))]
    found = matches(wanted, names) if wanted else tables or names
    if len(found) != 1:
        raise SettingError("data.sheet", f"name the one file to read from {path}. It holds {listing(names)}.")
    return archive.getinfo(found[0])


@contextmanager
def _unpacked(path: Path, data: Data) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as stream:
            magic = stream.peek(4)[:4]
            if magic == b"PK\x03\x04":
                archive = zipfile.ZipFile(stream)
                member = _member(archive, path, data.sheet)
                limits.check_unpacked(str(path), member.file_size, path.stat().st_size)
                if member.flag_bits & 1:
                    raise InputError(f"{path} is protected by a password. Unpack it first.")
                yield archive.open(member)
            else:
                yield gzip.GzipFile(fileobj=stream) if magic[:2] == b"\x1f\x8b" else stream  # type: ignore[misc]
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy or export it again.") from None
    except UnicodeError:
        raise SettingError(
            "data.encoding", f"{path} is not valid text in the encoding found or given. Name it, such as gbk or cp1252."
        ) from None


def _may_hold_long_cell(chunk: bytes) -> bool:
    half = limits.MAX_CELL // 2
    return b'"' in chunk or any(chunk.find(b"\n", at, at + half) < 0 for at in range(0, len(chunk) - half, half))


class _File:
    def __init__(self, path: Path, data: Data, hints: Sequence[str]) -> None:
        self.path, self.data = path, data
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL))
        with _unpacked(path, data) as stream:
            start = stream.read(_DETECT_BYTES)
            found = (
                data.encoding
                or chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=_DETECT_BYTES)["encoding"]
            )
        try:
            name = codecs.lookup(found or "utf-8").name
            "".encode(name)
        except LookupError:
            raise SettingError("data.encoding", f"'{found}' is unknown. Use utf-8, utf-16, gbk or cp1252.") from None
        self.encoding = "utf-8-sig" if name in ("ascii", "utf-8") else name
        with self.text() as text:
            lines = [self.line(text) for _ in range(HEAD_ROWS + (data.header_row or 0) % 100_000)]
        if "\0" in lines[0] or (not found and start):
            raise InputError(f"{path} is not a table that riskrules reads: delimited text, Excel, Parquet or SAS.")
        self.separator = data.separator or self._sniff(lines, hints)
        self.skips_spaces = self.separator == " " or any(f'{self.separator} "' in line for line in lines[:2])
        self.head = list(self.rows(filter(None, lines), 0, strict=False))

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with _unpacked(self.path, self.data) as stream:
            yield io.TextIOWrapper(stream, self.encoding)

    def line(self, text: IO[str]) -> str:
        line = text.readline(limits.MAX_LINE)
        if len(line) == limits.MAX_LINE:
            raise InputError(f"{self.path} has a line longer than {limits.MAX_LINE:,} characters, the limit.")
        return line

    def _sniff(self, lines: list[str], hints: Sequence[str]) -> str:
        if any(hints_in([line.strip().strip('"')], hints) for line in lines[:1]):
            return ","
        short = [line[:2000].rstrip("\n").replace("\0", "") for line in lines[:30] if line.strip()]
        dialect = clevercsv.Sniffer().sniff("\n".join(short), delimiters=",;\t| ") if short else None
        return (dialect and dialect.delimiter) or ","

    def rows(self, lines: Any, before: int, strict: bool = True) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.strip(" \n") + "\n" for line in lines)
        self.reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=self.skips_spaces, strict=strict)
        try:
            yield from self.reader
        except csv.Error as error:
            where = f"{self.path}, line {before + self.reader.line_num},"
            if "field limit" in str(error):
                raise limits.cell_too_long(where) from None
            raise InputError(
                f"{where} has a quote that is not closed or not doubled ({error}). Mend the cell."
            ) from None

    def _next_chunk(self, text: IO[str]) -> bytes:
        """Whole rows, as UTF-8. Small pieces stay in the processor's cache while they are decoded."""
        chunk, quotes = io.BytesIO(), 0
        while chunk.tell() < _CHUNK and (piece := text.read(min(_CHUNK, _PIECE))):
            quotes += piece.count('"') if '"' in piece else 0
            chunk.write(piece.encode())
        # A batch must not end inside a quoted cell.
        for _ in range(1000):
            chunk.write((line := self.line(text)).encode())
            quotes += line.count('"')
            if not line or quotes % 2 == 0:
                break
        return chunk.getvalue()

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        with self.text() as text:
            list(islice(self.rows(iter(lambda: self.line(text), ""), 0, strict=False), header.rows))
            before, size = self.reader.line_num if header.rows else 0, 0
            yield pl.DataFrame(schema=dict.fromkeys(header.names, pl.String))
            while chunk := self._next_chunk(text):
                size += len(chunk)
                limits.check_unpacked(str(self.path), size, self.path.stat().st_size)
                frame = self._quickly(chunk, header.names)
                frame = self._carefully(chunk.decode(), header.names, before) if frame is None else frame
                if _may_hold_long_cell(chunk) and any((c.str.len_chars() > limits.MAX_CELL).any() for c in frame):
                    raise limits.cell_too_long(str(self.path))
                before += chunk.count(b"\n") if b'"' in chunk else len(frame)
                yield frame

    def _quickly(self, chunk: bytes, names: list[str]) -> pl.DataFrame | None:
        """Polars' reading, if every separator and line end is accounted for: it pads short rows in silence."""
        if self.skips_spaces:
            return None
        try:
            schema = dict.fromkeys(names, pl.String)
            frame = pl.read_csv(chunk, has_header=False, separator=self.separator, schema=schema, null_values="")
        except pl.exceptions.PolarsError:
            return None

        def inside(character: str) -> int:
            counts = pl.all().str.count_matches(character, literal=True).sum()
            return frame.select(pl.sum_horizontal(counts)).item() if b'"' in chunk else 0

        if b'"' in chunk and len(frame) + inside("\n") != chunk.count(b"\n") + (not chunk.endswith(b"\n")):
            return None
        if frame[names[-1]].has_nulls():
            expected = (len(names) - 1) * len(frame) + inside(self.separator)
            return frame if chunk.count(self.separator.encode()) == expected else None
        return frame

    def _carefully(self, chunk: str, names: list[str], before: int) -> pl.DataFrame:
        rows: list[list[str | None]] = []
        width = len(names)
        lines = io.StringIO(chunk.rstrip("\x1a"), newline="\n")
        ragged: list[tuple[int, int, int]] = []
        for row in self.rows(lines, before, strict=not self.skips_spaces):
            filled = sum(bool(cell.strip()) for cell in row) if len(row) != width else 0
            if any(cell.strip() for cell in row[width:]) or (len(row) < width and filled):
                ragged.append((len(rows), before + self.reader.line_num, len(row)))
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
        frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
        if ragged:
            # Short rows are fine in a footer.
            dropped: Counter[str] = Counter()
            (loans,) = loans_only([frame], dropped, keeps_blank_rows=True)
            for _, line, count in (item for item in ragged if item[0] < len(loans) + dropped["repeated"]):
                raise InputError(
                    f"{self.path}, line {line}, has {count} cells where the header has {width}. Mend that line (is a "
                    "separator unquoted, or the file cut short?), or set data.separator or data.header_row."
                )
        return frame

    def notes(self, header: Header) -> list[Text]:
        encoding = self.encoding.removesuffix("-sig")
        separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
        notes = [T("Encoding {encoding}, separator '{separator}'.", encoding=encoding, separator=separator)]
        # A cell that stands only once could be an applicant's name, so it is no sample.
        common = [cell for cell, count in Counter(cell for row in self.head for cell in row).items() if count >= 5]
        word = re.search(r"\w*[^\x00-\x7f]+\w*", " ".join([*header.names, *common]))
        return notes + ([T("In that encoding a word reads '{word}'.", word=visible(word[0][:20]))] if word else [])


def read_delimited(path: Path, data: Data, hints: Sequence[str], may_be_blank: Sequence[str] = ()) -> Raw:
    """An empty row is kept, as an applicant with no data, only if all columns are among `may_be_blank`."""
    file = _File(path, data, hints)
    header = find_header(str(path), file.head, hints, data.header_row)
    dropped: Counter[str] = Counter()
    keeps_blank_rows = all(matches(name, may_be_blank) for name in header.names)

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        dropped.clear()
        dropped["title"] = header.titles
        yield from (only(frame, columns) for frame in loans_only(file.chunks(header), dropped, keeps_blank_rows))

    schema = pl.Schema(dict.fromkeys(header.names, pl.String))
    usual_decimal = "." if file.separator == "," else None
    return Raw(str(path), schema, local(read), True, usual_decimal, file.notes(header), dropped, [path])
