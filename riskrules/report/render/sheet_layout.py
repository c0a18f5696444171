"""How wide a sheet's columns are and how tall its rows. Nothing is written here.

As in a spreadsheet, widths are in characters and heights in points.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from riskrules.core.text import display_width
from riskrules.report.render.cells import INDENTED_COLUMN, texts, wrapped
from riskrules.report.render.pagination import LANDSCAPE_WIDTH, SMALLEST_SCALE
from riskrules.report.tables import Document, Table

POINTS_PER_CHARACTER = 5.25  # in Excel
WIDEST_CHARACTER = 5.55  # in LibreOffice
CHART_WIDTH = 400  # points
CHART_HEIGHT = 235
STACKED_CHART_HEIGHT = 190  # so that two fit a page
CHARTS_ABREAST = 2
_ROWS_ABOVE_CHARTS = 14  # under a longer table, charts would print on another page
_CHART_GAP = 10
_CHART_ROOM = (CHART_WIDTH + 2 * _CHART_GAP) / POINTS_PER_CHARACTER

# The sheet.
_GRID_WIDTH = 9.0
_LEAST_SHEET_WIDTH = 120
WIDEST_SHEET = LANDSCAPE_WIDTH / SMALLEST_SCALE / WIDEST_CHARACTER
# A column wider than this may get a little less than it needs, since its text wraps anyway.
_WIDE_COLUMN = 36
_WIDE_COLUMN_SHARE = 0.93
_NARROWEST_SQUEEZED = 32  # a column of long text, in a table that would be too wide
_WIDEST_REPEATED = 20  # a second column that names the rows
_MOST_ROWS_ON_A_GRID = 1000

# A column of a table.
_LETTER = 0.9  # characters, which are the digits of a larger font
_CELL_PADDING = 1.5
_TEXT_PADDING = 2.5  # text is indented by one
_NARROWEST_COLUMN = 5
_WIDEST_TEXT = 64
_WIDEST_FACT = 105  # in a table without headings
_WIDEST_CODE = 150  # in a listing, which has at most _LISTING_COLUMNS
_WIDEST_CODE_AMONG_OTHERS = 40
_LISTING_COLUMNS = 2
_CODE_LETTER = 1.3  # characters
_INDENT_ROOM = 2  # per level
_HEADING_LINES = 4
_WIDEST_FOR_HEADING = 30
_CHINESE_HEADING_WIDTH = 8

# A row of a table.
LINE_HEIGHT = 13.5
ROW_PADDING = 2
_MAX_LINES = 30  # a row cannot be taller than 409 points
_MAX_INDENT = 20
# What a letter and a level of indent take when text wraps, in characters.
_WRAPPED_LETTER = 0.89
_WRAPPED_CODE_LETTER = 1.25
_WRAPPED_INDENT = 1.7
_FEWEST_LETTERS = 4


@dataclass(frozen=True, kw_only=True)
class Span:
    """Neighbouring columns of a sheet, counted from 1, that are merged into one cell on each row."""

    first: int
    last: int
    width: float


# Some columns of a table, each under its position in the table, with its place on the sheet.
Band = Mapping[int, Span]


@dataclass(frozen=True, kw_only=True)
class TableLayout:
    """A table that is too wide to print goes on in further bands, which repeat the columns that name its rows."""

    bands: Sequence[Band]
    has_chart_beside: bool

    @property
    def whole_row(self) -> Span:
        spans = list(self.bands[0].values())
        return Span(first=1, last=spans[-1].last, width=sum(span.width for span in spans))


@dataclass(frozen=True, kw_only=True)
class SheetLayout:
    widths: Sequence[float]  # per column of the sheet
    tables: Sequence[TableLayout]

    @property
    def whole_row(self) -> Span:
        return Span(first=1, last=len(self.widths), width=sum(self.widths))

    def chart_left(self, number: int, *, after: float = 0) -> tuple[int, float]:
        """Where the `number`th of a row of charts begins, `after` so many characters: a column, and points into it.

        All count from 0.
        """
        offset = after * POINTS_PER_CHARACTER + (_CHART_GAP if after else 0) + number * (CHART_WIDTH + _CHART_GAP)
        column = 0
        while offset >= self.widths[column] * POINTS_PER_CHARACTER:
            offset -= self.widths[column] * POINTS_PER_CHARACTER
            column += 1
        return column, offset


def sheet_layout(tables: Sequence[Table], document: Document) -> SheetLayout:
    """Tables of one shape get columns that fit. Mixed tables share an even grid, and wide cells span it."""
    needs = [needed_widths(table, document) for table in tables]
    shapes = {tuple(column.is_text for column in table.columns) for table in tables}
    widths = _squeezed([max(own) for own in zip(*needs, strict=True)], step=1) if len(shapes) == 1 else []
    bands: list[list[Band]]
    if widths and sum(widths) <= WIDEST_SHEET:
        fitted = {
            position: Span(first=position + 1, last=position + 1, width=width) for position, width in enumerate(widths)
        }
        bands = [[fitted] for _ in tables]
    else:
        bands = [_grid_bands(table, own) for table, own in zip(tables, needs, strict=True)]
        widths = [_GRID_WIDTH] * max(span.last for own in bands for band in own for span in band.values())

    layouts = []
    least_width: float = _LEAST_SHEET_WIDTH
    for table, own in zip(tables, bands, strict=True):
        with_chart = sum(span.width for span in own[0].values()) + _CHART_ROOM
        wants_charts_beside = len(table.charts) == 1 or (bool(table.charts) and len(table.frame) > _ROWS_ABOVE_CHARTS)
        has_chart_beside = wants_charts_beside and len(own) == 1 and with_chart <= WIDEST_SHEET
        layouts.append(TableLayout(bands=own, has_chart_beside=has_chart_beside))
        charts_below = min(len(table.charts), CHARTS_ABREAST) * _CHART_ROOM
        least_width = max(least_width, with_chart if has_chart_beside else charts_below)
    while sum(widths) < least_width - 1e-6:
        widths.append(min(_GRID_WIDTH, WIDEST_SHEET - sum(widths)))
    layout = SheetLayout(widths=widths, tables=layouts)
    return _coarsened(layout) if sum(len(table.frame) for table in tables) > _MOST_ROWS_ON_A_GRID else layout


def _coarsened(layout: SheetLayout) -> SheetLayout:
    """It looks the same, but columns that no table parts are one. Merged cells make a long sheet slow."""
    lasts = {span.last for table in layout.tables for band in table.bands for span in band.values()}
    edges = sorted({0, *lasts, len(layout.widths)})
    columns_up_to = {edge: count for count, edge in enumerate(edges)}

    def moved(band: Band) -> Band:
        return {
            position: replace(span, first=columns_up_to[span.first - 1] + 1, last=columns_up_to[span.last])
            for position, span in band.items()
        }

    return SheetLayout(
        widths=[sum(layout.widths[start:stop]) for start, stop in pairwise(edges)],
        tables=[replace(table, bands=[moved(band) for band in table.bands]) for table in layout.tables],
    )


def _squeezed(needs: Sequence[float], *, step: float) -> list[float]:
    """The widest columns give way until all fit a page, or none can. Only text is ever that wide."""
    widths = list(needs)
    while sum(widths) > WIDEST_SHEET and max(widths) - step >= _NARROWEST_SQUEEZED:
        widths[widths.index(max(widths))] -= step
    return widths


def _grid_bands(table: Table, needs: Sequence[float]) -> list[Band]:
    least = [need * _WIDE_COLUMN_SHARE if need > _WIDE_COLUMN else need for need in needs]
    widths = [math.ceil(need / _GRID_WIDTH) * _GRID_WIDTH for need in least]
    narrowest = _squeezed(widths, step=_GRID_WIDTH)
    bands: list[Band] = []
    for positions in _positions_by_band(table, narrowest):
        band = {}
        first = 1
        for position, width in zip(
            positions, _squeezed([widths[own] for own in positions], step=_GRID_WIDTH), strict=True
        ):
            band[position] = Span(first=first, last=first + round(width / _GRID_WIDTH) - 1, width=width)
            first = band[position].last + 1
        bands.append(band)
    return bands


def _positions_by_band(table: Table, widths: Sequence[float]) -> list[list[int]]:
    """The columns of a group stay together, unless they alone are too wide."""
    columns = table.columns
    repeats_second = len(columns) > 1 and columns[0].is_text and not columns[1].group and widths[1] <= _WIDEST_REPEATED
    repeated = [0, 1] if repeats_second else [0]

    def fits(positions: Sequence[int]) -> bool:
        return sum(widths[position] for position in positions) <= WIDEST_SHEET

    bands = [list(repeated)]
    for _, members in groupby(range(len(repeated), len(columns)), key=lambda position: columns[position].group):
        group = list(members)
        for part in [group] if fits([*repeated, *group]) else [[position] for position in group]:
            if not fits([*bands[-1], *part]):
                bands.append(list(repeated))
            bands[-1] += part
    return bands


def needed_widths(table: Table, document: Document) -> list[float]:
    """Per column, the width that shows its figures whole, and its text and heading in a few lines."""
    return [_needed_width(table, position, document) for position in range(len(table.columns))]


def _needed_width(table: Table, position: int, document: Document) -> float:
    column = table.columns[position]
    longest = max(map(display_width, "\n".join(set(texts(column, document.language))).split("\n")))
    if column.format == "code":
        widest = _WIDEST_CODE if len(table.columns) <= _LISTING_COLUMNS else _WIDEST_CODE_AMONG_OTHERS
        return min(longest * _CODE_LETTER, widest) + _TEXT_PADDING
    if table.indents and position == INDENTED_COLUMN:
        longest += _INDENT_ROOM * max(table.indents)
    for_cells = min(longest, _WIDEST_TEXT if table.has_headings else _WIDEST_FACT)
    for_heading = _heading_width(document.say(column.heading))
    padding = _TEXT_PADDING if column.is_text else _CELL_PADDING
    return max(for_cells, for_heading, _NARROWEST_COLUMN) * _LETTER + padding


def _heading_width(heading: str) -> float:
    """Room for a heading's longest word, and for all of it in a few lines."""
    if heading.isascii():
        longest_word = max(map(len, heading.split()), default=0)
    else:
        longest_word = min(display_width(heading), _CHINESE_HEADING_WIDTH)
    one_line = display_width(heading) / _HEADING_LINES
    return max(min(longest_word, _WIDEST_FOR_HEADING), min(one_line, _WIDEST_FOR_HEADING) + 1)


def cell_indents(table: Table, position: int) -> list[int]:
    """Per row, the levels by which a cell's text is set in, beyond the rest of its column."""
    if table.indents and position == INDENTED_COLUMN:
        return [min(indent, _MAX_INDENT) for indent in table.indents]
    return [0] * len(table.frame)


def cell_lines(text: str, indent: int, *, width: float, is_code: bool) -> list[str]:
    """The lines into which a spreadsheet is likely to wrap a cell of text."""
    room = width - _CELL_PADDING - _WRAPPED_INDENT * indent
    letter = _WRAPPED_CODE_LETTER if is_code else _WRAPPED_LETTER
    return wrapped(text, max(int(room / letter), _FEWEST_LETTERS))


class SheetRow(NamedTuple):
    texts: Sequence[str]  # per column of text
    height: float


def sheet_rows(cells: Sequence[str], lines: Sequence[Sequence[str]]) -> list[SheetRow]:
    """The rows of the sheet that one row of a table takes, given each of its texts and their `cell_lines`.

    That is one row, unless a text is too long for it, and goes on in the next rather than being cut.
    """
    tallest = max(map(lines_tall, cells, lines), default=1)
    if tallest <= _MAX_LINES:
        return [SheetRow(cells, LINE_HEIGHT * tallest + ROW_PADDING)]
    rows = []
    for start in range(0, max(map(len, lines)), _MAX_LINES):
        parts = [_part(text, own_lines, start) for text, own_lines in zip(cells, lines, strict=True)]
        text_height = LINE_HEIGHT * min(tallest - start, _MAX_LINES) + ROW_PADDING
        rows.append(SheetRow(texts=parts, height=text_height))
    return rows


def lines_tall(text: str, lines: Sequence[str]) -> int:
    # Chinese lines stand taller, and break less evenly.
    return len(lines) if display_width(text) == len(text) else len(lines) + len(lines) // 2


def _part(text: str, lines: Sequence[str], start: int) -> str:
    """What a cell shows on the row that begins with line `start`. Text that fits is left to wrap by itself."""
    if start == 0 and len(lines) <= _MAX_LINES:
        return text
    return "\n".join(lines[start : start + _MAX_LINES])
