"""How wide a sheet's columns are and how tall its rows. Nothing is written here.

As in a spreadsheet, widths are in characters and heights in points.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.text import display_width
from riskrules.report.render.cells import INDENTED_COLUMN, texts, wrapped
from riskrules.report.tables import Col, Document, Table

POINTS_PER_CHARACTER = 5.25
CHART_WIDTH = 470  # points
CHART_HEIGHT = 235
_CHART_GAP = 10
_CHART_ROOM = 1.05  # times its width

# The sheet.
_GRID_WIDTH = 11.0
_LEAST_SHEET_WIDTH = 120
_PAGE_WIDTH = 785  # printable points of A4 in landscape
_PAGE_HEIGHT = 515
# A column wider than this may get a little less than it needs, since its text wraps anyway.
_WIDE_COLUMN = 40
_WIDE_COLUMN_SHARE = 0.93

# A column of a table.
_CELL_PADDING = 2
_TEXT_PADDING = 3  # text is indented by one
_NARROWEST_COLUMN = 5
_WIDEST_TEXT = 64
_WIDEST_FACT = 105  # in a table without headings
_WIDEST_CODE = 130  # in a listing, which has at most _LISTING_COLUMNS
_WIDEST_CODE_AMONG_OTHERS = 40
_LISTING_COLUMNS = 2
_CODE_LETTER = 1.2  # characters
_INDENT_ROOM = 2  # per level
_HANDWRITING_WIDTH = 24  # the cells of "tall" rows are filled in by pen
_HEADING_LINES = 3
_WIDEST_FOR_HEADING = 30
_CHINESE_HEADING_WIDTH = 10

# A row of a table.
LINE_HEIGHT = 13.5
ROW_PADDING = 2
_HANDWRITING_HEIGHT = 36
_MAX_LINES = 30  # a row cannot be taller than 409 points
_MAX_INDENT = 20
# What a letter and a level of indent take when text wraps, in characters.
_WRAPPED_LETTER = 0.97
_WRAPPED_CODE_LETTER = 1.19
_WRAPPED_INDENT = 1.5
_FEWEST_LETTERS = 4


@dataclass(frozen=True, kw_only=True)
class Span:
    """Neighbouring columns of a sheet, counted from 1, that are merged into one cell on each row."""

    first: int
    last: int
    width: float


@dataclass(frozen=True, kw_only=True)
class SheetLayout:
    widths: Sequence[float]  # per column of the sheet
    spans: Sequence[Sequence[Span]]  # per table, per column of the table

    @property
    def whole_row(self) -> Span:
        return Span(first=1, last=len(self.widths), width=sum(self.widths))

    @property
    def page_height(self) -> float:
        """The height of the rows that fit a page. A wide sheet is scaled down to print, so more of it fits."""
        return _PAGE_HEIGHT * max(1, sum(self.widths) * POINTS_PER_CHARACTER / _PAGE_WIDTH)

    def chart_left(self, number: int) -> tuple[int, float]:
        """Where the `number`th of a row of charts begins: a column, and points into it. All count from 0."""
        offset = float(number * (CHART_WIDTH + _CHART_GAP))
        column = 0
        while offset >= self.widths[column] * POINTS_PER_CHARACTER:
            offset -= self.widths[column] * POINTS_PER_CHARACTER
            column += 1
        return column, offset


def sheet_layout(tables: Sequence[Table], document: Document) -> SheetLayout:
    """Tables of one shape get columns that fit. Mixed tables share an even grid, and wide cells span it."""
    needs = [needed_widths(table, document) for table in tables]
    shapes = {tuple(column.is_text for column in table.columns) for table in tables}
    widths: list[float]
    if len(shapes) == 1:
        widths = [max(column_needs) for column_needs in zip(*needs, strict=True)]
        fitted = [Span(first=number, last=number, width=width) for number, width in enumerate(widths, 1)]
        spans = [fitted for _ in tables]
    else:
        spans = [_grid_spans(table_needs) for table_needs in needs]
        widths = [_GRID_WIDTH] * max(table_spans[-1].last for table_spans in spans)

    most_charts = max(len(table.charts) for table in tables)
    least_width = max(_LEAST_SHEET_WIDTH, most_charts * _CHART_ROOM * CHART_WIDTH / POINTS_PER_CHARACTER)
    while sum(widths) < least_width:
        widths.append(_GRID_WIDTH)
    return SheetLayout(widths=widths, spans=spans)


def _grid_spans(needs: Sequence[float]) -> list[Span]:
    """For each width, the fewest further columns of the grid that hold it."""
    spans = []
    first = 1
    for need in needs:
        least_width = need * _WIDE_COLUMN_SHARE if need > _WIDE_COLUMN else need
        count = math.ceil(least_width / _GRID_WIDTH)
        spans.append(Span(first=first, last=first + count - 1, width=count * _GRID_WIDTH))
        first += count
    return spans


def needed_widths(table: Table, document: Document) -> list[float]:
    """Per column, the width that shows its figures whole, and its text and heading in a few lines."""
    return [_needed_width(table, position, document) for position in range(len(table.columns))]


def _needed_width(table: Table, position: int, document: Document) -> float:
    column = table.columns[position]
    longest = max(display_width(line) for text in texts(column, document.language) for line in text.split("\n"))
    if column.format == "code":
        widest = _WIDEST_CODE if len(table.columns) <= _LISTING_COLUMNS else _WIDEST_CODE_AMONG_OTHERS
        return min(longest * _CODE_LETTER, widest) + _TEXT_PADDING
    if table.indents and position == INDENTED_COLUMN:
        longest += _INDENT_ROOM * max(table.indents)
    elif "tall" in table.tones:
        longest = _HANDWRITING_WIDTH
    for_cells = min(longest, _WIDEST_TEXT if table.has_headings else _WIDEST_FACT)
    for_heading = _heading_width(document.say(column.heading))
    padding = _TEXT_PADDING if column.is_text else _CELL_PADDING
    return max(for_cells, for_heading, _NARROWEST_COLUMN) + padding


def _heading_width(heading: str) -> float:
    """Room for a heading's longest word, and for all of it in a few lines."""
    if heading.isascii():
        longest_word = max(map(len, heading.split()), default=0)
    else:
        longest_word = min(display_width(heading), _CHINESE_HEADING_WIDTH)
    one_line = display_width(heading) / _HEADING_LINES
    return max(min(longest_word, _WIDEST_FOR_HEADING), min(one_line, _WIDEST_FOR_HEADING) + 1)


def cell_indent(table: Table, *, row: int, position: int) -> int:
    """The levels by which a cell's text is set in, beyond the rest of its column."""
    return min(table.indents[row], _MAX_INDENT) if table.indents and position == INDENTED_COLUMN else 0


def cell_lines(text: str, column: Col, *, width: float, indent: int) -> list[str]:
    """The lines into which a spreadsheet is likely to wrap a cell. A figure never wraps."""
    if not column.is_text:
        return [text]
    room = width - _CELL_PADDING - _WRAPPED_INDENT * indent
    letter = _WRAPPED_CODE_LETTER if column.format == "code" else _WRAPPED_LETTER
    return wrapped(text, max(int(room / letter), _FEWEST_LETTERS))


@dataclass(frozen=True, kw_only=True)
class SheetRow:
    texts: Sequence[str]  # per column of the table
    height: float


def sheet_rows(cells: Sequence[str], lines: Sequence[Sequence[str]], *, tone: str | None) -> list[SheetRow]:
    """The rows of the sheet that one row of a table takes, given each cell's text and its `cell_lines`.

    That is one row, unless a text is too long for it, and goes on in the next rather than being cut.
    """
    tallest = max(_lines_tall(text, own_lines) for text, own_lines in zip(cells, lines, strict=True))
    rows = []
    for start in range(0, max(map(len, lines)), _MAX_LINES):
        parts = [_part(text, own_lines, start) for text, own_lines in zip(cells, lines, strict=True)]
        text_height = LINE_HEIGHT * min(tallest - start, _MAX_LINES) + ROW_PADDING
        rows.append(SheetRow(texts=parts, height=_HANDWRITING_HEIGHT if tone == "tall" else text_height))
    return rows


def _lines_tall(text: str, lines: Sequence[str]) -> int:
    # Chinese lines stand taller, and break less evenly.
    return len(lines) if text.isascii() else len(lines) + len(lines) // 2


def _part(text: str, lines: Sequence[str], start: int) -> str:
    """What a cell shows on the row that begins with line `start`. Text that fits is left to wrap by itself."""
    if start == 0 and len(lines) <= _MAX_LINES:
        return text
    return "\n".join(lines[start : start + _MAX_LINES])
