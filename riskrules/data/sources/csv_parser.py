"""Delimited UTF-8 text as rows of text cells. Polars parses every row, the header and ragged rows too.

It refuses a stray quote and pads a short row in silence, so text with either is first made regular and measured.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from riskrules.data.sources import limits


class OpenQuote(Exception):
    """A quote opens a cell, and nothing closes it before the text ends or a cell should."""

    def __init__(self, text: bytes, offset: int) -> None:
        self.lines_before = text.count(b"\n", 0, offset)
        # A cell that is still within its limit may close in the text that follows.
        self.may_close = len(text) - offset <= 4 * limits.MAX_CELL


@dataclass(frozen=True, kw_only=True)
class Parsed:
    """Every row of a piece of text, cut or padded to the header's width."""

    frame: pl.DataFrame
    lines: int
    ragged: dict[int, int] = field(default_factory=dict)  # position -> cells, of rows that are short or lose a cell

    def line_of(self, position: int) -> int:
        """How many lines of the piece stand before this row."""
        return position + _count_in_cells(self.frame.head(position), "\n")


@dataclass(frozen=True, kw_only=True)
class Parser:
    source: str
    separator: str
    skips_spaces: bool = False  # after a separator

    def head(self, text: bytes) -> list[list[str]]:
        """Each row with just its own cells, for the few lines in which the header is sought."""
        text = self._without_spaces(text)
        try:
            text = self._with_proper_quotes(text)
        except OpenQuote as error:
            # The lines may end inside a cell. If the quote is really at fault, reading the whole file says so.
            lines = text.splitlines(keepends=True)
            return self.head(b"".join(lines[: error.lines_before]) or lines[0].replace(b'"', b""))
        widths = [row.count(self._separator) + 1 for row in _outlines(text)]
        limits.check_columns(self.source, max(widths))
        rows = self._read_ragged(text, [str(position) for position in range(max(widths))]).rows()
        return [[cell or "" for cell in row[:width]] for row, width in zip(rows, widths, strict=True)]

    def parse(self, text: bytes, names: Sequence[str]) -> Parsed:
        """`text` is whole lines. Raises OpenQuote if it ends inside a cell."""
        if b"\r" in text and (self.skips_spaces or b'"' in text or re.search(rb"\r(?!\n)", text)):
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        text = self._without_spaces(text)
        parsed = self._regular(text, names) or self._irregular(text.replace(b"\r\n", b"\n"), names)
        may_hold_long_cell = parsed.lines > len(parsed.frame) or _has_long_line(text)
        if may_hold_long_cell and any((cells.str.len_chars() > limits.MAX_CELL).any() for cells in parsed.frame):
            raise limits.cell_too_long(self.source)
        return parsed

    @cached_property
    def _separator(self) -> bytes:
        return self.separator.encode()

    def _read(self, text: bytes, names: Sequence[str], cuts_long_rows: bool = False) -> pl.DataFrame:
        return pl.read_csv(
            text,
            has_header=False,
            separator=self.separator,
            schema=dict.fromkeys(names, pl.String),
            null_values="",
            truncate_ragged_lines=cuts_long_rows,
        )

    def _read_ragged(self, text: bytes, names: Sequence[str]) -> pl.DataFrame:
        # Polars takes the width from the first row.
        full_row = self._separator.join([b"0"] * len(names)) + b"\n"
        return self._read(full_row + text, names, cuts_long_rows=True).slice(1)

    def _regular(self, text: bytes, names: Sequence[str]) -> Parsed | None:
        """The rows, if every separator and line end of the text is accounted for."""
        frame = None
        with suppress(pl.exceptions.PolarsError):
            frame = self._read(text, names)
        if frame is None:
            return None
        has_quotes = b'"' in text
        lines = text.count(b"\n") if has_quotes else len(frame)
        if lines != len(frame) and lines != len(frame) + _count_in_cells(frame, "\n"):
            return None
        # A short row leaves the last column empty.
        if frame.to_series(-1).has_nulls():
            in_cells = _count_in_cells(frame, self.separator) if has_quotes else 0
            if text.count(self._separator) != (len(names) - 1) * len(frame) + in_cells:
                return None
        return Parsed(frame=frame, lines=lines)

    def _irregular(self, text: bytes, names: Sequence[str]) -> Parsed:
        text = self._with_proper_quotes(text)
        ragged = {}
        for position, row in enumerate(_outlines(text)):
            cells = row.count(self._separator) + 1
            if cells < len(names) or row.rstrip(self._separator + b" ").count(self._separator) >= len(names):
                ragged[position] = cells
        return Parsed(frame=self._read_ragged(text, names), lines=text.count(b"\n"), ragged=ragged)

    def _without_spaces(self, text: bytes) -> bytes:
        if not self.skips_spaces:
            return text
        outer_spaces = rb"|^ +| +$" if self.separator == " " else b""
        return re.sub(rb'(?m)("[^"]*")%s|(?<=%s) +' % (outer_spaces, re.escape(self._separator)), rb"\1", text)

    def _with_proper_quotes(self, text: bytes) -> bytes:
        """The text with each cell that holds a stray quote, such as 5" disk, quoted as it should have been."""
        end = rb"\n" + re.escape(self._separator)
        # No possessive quantifiers: Python 3.11.2, which Debian 12 ships, matches them wrongly.
        proper_text = re.compile(rb'[^"]*(?:(?<![^%s])"[^"]*(?:""[^"]*)*"(?=[%s])[^"]*)*' % (end, end))
        stray_cell = re.compile(rb'(?:"((?:[^"\n]|"")*)"(?!")|(?!"))([^%s]*)' % end)
        parts = []
        done = 0
        while (proper := proper_text.match(text, done)) and proper.end() < len(text):
            start = max(text.rfind(mark, done, proper.end()) + 1 for mark in (b"\n", self._separator))
            if not (cell := stray_cell.match(text, start)):
                raise OpenQuote(text, start)
            rest = cell[2] if cell[1] is None else cell[2].rstrip(b" ")
            parts += [text[done:start], b'"', cell[1] or b"", rest.replace(b'"', b'""'), b'"']
            done = cell.end()
        return b"".join([*parts, text[done:]])


def _outlines(text: bytes) -> list[bytes]:
    """Each row of properly quoted text with one letter for each quoted cell, so that its separators can be counted."""
    return re.sub(rb'(?:"[^"]*")+', b"x", re.sub(rb'(?<!")""(?!")', b"", text)).split(b"\n")[:-1]


def _count_in_cells(frame: pl.DataFrame, character: str) -> int:
    return frame.select(pl.sum_horizontal(pl.all().str.count_matches(character, literal=True).sum())).item()


def _has_long_line(text: bytes) -> bool:
    half = limits.MAX_CELL // 2
    return any(text.find(b"\n", start, start + half) < 0 for start in range(0, len(text) - half, half))
