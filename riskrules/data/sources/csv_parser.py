"""Delimited UTF-8 text as rows of text cells. Arrow's parser reads every row, the header and ragged rows too."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl
import pyarrow as pa
import pyarrow.csv

from riskrules.data.sources import limits


@dataclass(frozen=True, kw_only=True)
class Parsed:
    """Every row of a piece of text, cut or padded to the header's width."""

    frame: pl.DataFrame
    lines: int
    ragged: dict[int, int] = field(default_factory=dict)  # position -> cells, of rows that are short or lose a cell
    open_quote: int | None = None  # the offset of a quote that opens a cell, and swallows the lines after it

    def line_of(self, position: int) -> int:
        """How many lines of the piece stand before this row."""
        if self.lines == len(self.frame):
            return position
        return position + sum(int(cells.str.count_matches("\n").sum()) for cells in self.frame.head(position))


@dataclass(frozen=True, kw_only=True)
class Parser:
    source: str
    separator: str
    skips_spaces: bool = False  # after a separator

    def rows(self, text: bytes) -> list[list[str]]:
        """Each row with just its own cells, for the few lines in which the header is sought."""
        table, others = self._split(self._tidied(text), width=1)
        singles = iter(table.column(0).to_pylist())
        cells = self._cells_of(others)
        return [cells.get(position) or [next(singles) or ""] for position in range(table.num_rows + len(others))]

    def parse(self, text: bytes, names: Sequence[str]) -> Parsed:
        """`text` is whole lines, each ending in a line feed."""
        text = self._tidied(text)
        width = len(names)
        has_quotes = b'"' in text
        # A cell that is still open at the end swallows one more line, and so shows in the count of rows.
        table, others = self._split(text + b"\n" if has_quotes else text, width)
        frame = pl.DataFrame(table.rename_columns(list(names)))
        lines = text.count(b"\n") if has_quotes else len(frame) + len(others)
        spans_lines = has_quotes and len(frame) + len(others) != lines + 1
        if spans_lines and (open_quote := self._open_quote(text)) is not None:
            return Parsed(frame=frame.clear(), lines=text.count(b"\n", 0, open_quote), open_quote=open_quote)
        frame = frame.head(len(frame) - has_quotes)
        cells = self._cells_of(others)
        if cells:
            frame = _with_rows(frame, cells)
        if (spans_lines or _has_long_line(text)) and any((c.str.len_chars() > limits.MAX_CELL).any() for c in frame):
            raise limits.cell_too_long(self.source)
        ragged = {at: len(row) for at, row in cells.items() if len(row) < width or "".join(row[width:]).strip()}
        return Parsed(frame=frame, lines=lines, ragged=ragged)

    def _tidied(self, text: bytes) -> bytes:
        if not self.skips_spaces:
            return text
        separator = re.escape(self.separator.encode())
        outer_spaces = rb"|^ +| +$" if self.separator == " " else b""
        return re.sub(rb'(?m)("[^"]*")' + outer_spaces + rb"|(?<=" + separator + rb") +", rb"\1", text)

    def _split(self, text: bytes, width: int) -> tuple[pa.Table, dict[int, tuple[int, str]]]:
        """The rows of this width; and by their position the others, each as its width and its text."""
        others: dict[int, tuple[int, str]] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            others[row.number - 1] = (row.actual_columns, row.text)
            return "skip"

        names = [str(position) for position in range(width)]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            # Only without its own threads does Arrow number the rows that it sets aside.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return table, others

    def _cells_of(self, others: dict[int, tuple[int, str]]) -> dict[int, list[str]]:
        """The rows that were set aside, each parsed at its own width."""
        by_width: dict[int, list[int]] = defaultdict(list)
        for position, (width, _) in others.items():
            by_width[width].append(position)
        cells: dict[int, list[str]] = {}
        for width, positions in by_width.items():
            limits.check_columns(self.source, width)
            table, _ = self._split("".join(others[position][1] + "\n" for position in positions).encode(), width)
            rows = zip(*(column.fill_null("").to_pylist() for column in table.columns), strict=True)
            cells |= dict(zip(positions, map(list, rows), strict=False))
        return dict(sorted(cells.items()))

    def _open_quote(self, text: bytes) -> int | None:
        """Arrow lets a stray quote run on over the rows below, so a cell of several lines must be quoted properly."""
        separator = re.escape(self.separator.encode())
        inside_a_cell = rb"(?<=[^\n" + separator + rb'])"'
        quoted_cell = rb'"(?:[^"]++|"")*+"(?=[\n' + separator + rb"])"
        on_one_line = rb'"(?:[^"\n]++|"")*+"'
        sound = re.match(rb'(?:[^"]++|' + b"|".join([inside_a_cell, quoted_cell, on_one_line]) + rb")*+", text)
        return sound.end() if sound and sound.end() < len(text) else None


def _with_rows(frame: pl.DataFrame, rows: dict[int, list[str]]) -> pl.DataFrame:
    """The frame with these rows put back at their positions."""
    width = frame.width
    fitted = [[cell or None for cell in row[:width]] + [None] * (width - len(row)) for row in rows.values()]
    positions = pl.int_range(len(frame) + len(rows), eager=True)
    is_added = positions.is_in(list(rows))
    order = pl.concat([positions.filter(~is_added), positions.filter(is_added)]).arg_sort()
    return pl.concat([frame, pl.DataFrame(fitted, frame.schema, orient="row")])[order]


def _has_long_line(text: bytes) -> bool:
    half = limits.MAX_CELL // 2
    return any(text.find(b"\n", start, start + half) < 0 for start in range(0, len(text) - half, half))
