"""The Excel report: real numbers with formats, native charts, and pages that print whole."""

import io
import math
from itertools import groupby
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.pagebreak import Break

from riskrules.core.text import display_width
from riskrules.evaluate.tables import Col, Section, Table
from riskrules.report.render.cells import INK, TONE_COLOURS, Document, number_format, texts, wrapped
from riskrules.report.render.sheet_style import BOLD, FONT, NOTE, SUBTITLE, TITLE, put_text, set_up_page
from riskrules.report.render.workbook_charts import (
    CHART_HEIGHT,
    CHART_WIDTH,
    POINTS_PER_CHARACTER,
    anchor,
    native_chart,
)

_LINE = 13.5  # points
_MAX_LINES = 30  # a row cannot be taller than 409 points
_WIDEST_TEXT = 64
_GRID_WIDTH = 11.0
_LEAST_SHEET_WIDTH = 120
_PAGE = (785, 515)  # printable points of A4 in landscape

_CODE, _HEADING = Font(name="Courier New", size=9), Font(name="Calibri", size=10, bold=True, color="FFFFFF")
_RULED = Border(bottom=Side("thin", color="D9D9D9"))
_APART = Border(left=Side("thin", color="FFFFFF"), bottom=Side("thin", color="FFFFFF"))


class _Sheet:
    """Tables of one shape get columns that fit. Mixed tables share an even grid, and wide cells span it."""

    def __init__(self, sheet: Any, document: Document, section: Section) -> None:
        self.sheet, self.document, self.row = sheet, document, 1
        self.used = self.repeated = 0.0  # points of this page, and of the heading rows that each page repeats
        tables = [table for table in section.tables if table.rows]
        needs = [[self._need(column, table) for column in table.columns] for table in tables]
        is_one_shape = len({tuple(column.is_text for column in table.columns) for table in tables}) == 1
        self.widths = [max(widths) for widths in zip(*needs, strict=True)] if is_one_shape else []
        spans = [self._spans(need) for need in needs]
        charts = max(len(table.charts) for table in tables)
        while sum(self.widths) < max(_LEAST_SHEET_WIDTH, charts * 1.05 * CHART_WIDTH / POINTS_PER_CHARACTER):
            self.widths.append(_GRID_WIDTH)
        self.page = _PAGE[1] * max(1, sum(self.widths) * POINTS_PER_CHARACTER / _PAGE[0])
        for position, width in enumerate(self.widths, 1):
            sheet.column_dimensions[get_column_letter(position)].width = width
        self._line(f"{document.say(section.title)} · {document.say(document.title)}", TITLE, 24)
        sheet.freeze_panes = "A2"
        for table, own in zip(tables, spans, strict=True):
            self._table(table, own, is_only=len(tables) == 1, is_titled=table.title != section.title)
        set_up_page(sheet)
        sheet.print_area = f"A1:{get_column_letter(len(self.widths))}{self.row - 1}"

    def _need(self, column: Col, table: Table) -> float:
        heading = self.document.say(column.heading)
        word = (
            max(map(display_width, heading.split()), default=0)
            if heading.isascii()
            else min(display_width(heading), 10)
        )
        longest = max(
            display_width(line) for text in texts(column, self.document.language) for line in text.split("\n")
        )
        if column.format == "code":
            return min(longest * 1.2, 130 if len(table.columns) < 3 else 40) + 3
        if table.indents and column is table.columns[1]:
            longest += 2 * max(table.indents)
        elif "tall" in table.tones:
            longest = 24
        longest = min(longest, _WIDEST_TEXT if table.has_headings else 105)
        return max(longest, min(word, 30), min(display_width(heading) / 3, 30) + 1, 5) + 2 + column.is_text

    def _spans(self, needs: list[float]) -> list[range]:
        spans, start = [], 0
        for need in needs:
            stop = start
            while sum(self.widths[start:stop]) < (need * 0.93 if need > 40 else need):
                stop += 1
                self.widths += [_GRID_WIDTH] * (stop - len(self.widths))
            spans.append(range(start + 1, stop + 1))
            start = stop
        return spans

    def _width(self, span: range) -> float:
        return sum(self.widths[span[0] - 1 : span[-1]])

    def _advance(self, height: float) -> None:
        self.sheet.row_dimensions[self.row].height = min(height, 409)
        self.row += 1
        self.used += height

    def _keep_together(self, height: float) -> None:
        if self.used + height > self.page and self.used > 120:
            self.sheet.row_breaks.append(Break(id=self.row - 1))
            self.used = self.repeated

    def _put(self, span: range, value: Any, font: Font, alignment: Alignment, border: Border | None = None) -> Any:
        cell = (
            put_text(self.sheet, self.row, span[0], value)
            if isinstance(value, str)
            else self.sheet.cell(self.row, span[0], value)
        )
        cell.font, cell.alignment = font, alignment
        if border:
            cell.border = border
        if len(span) > 1:
            self.sheet.merge_cells(start_row=self.row, end_row=self.row, start_column=span[0], end_column=span[-1])
        return cell

    def _line(self, text: str, font: Font, height: float) -> None:
        span = range(1, len(self.widths) + 1)
        self._put(span, text, font, Alignment(wrap_text=True, vertical="center"))
        self._advance(height * len(wrapped(text, int(self._width(span) * 10.5 / font.size))) + 2)

    def _headings(self, table: Table, spans: list[range]) -> None:
        say, fill = self.document.say, PatternFill("solid", fgColor=INK)
        if any(column.group for column in table.columns):
            for group, members in groupby(zip(table.columns, spans, strict=True), key=lambda pair: say(pair[0].group)):
                own = [span for _, span in members]
                self._put(
                    range(own[0][0], own[-1][-1] + 1), group, _HEADING, Alignment(horizontal="center"), _APART
                ).fill = fill
            self._advance(_LINE + 2)
        lines = 1
        for column, span in zip(table.columns, spans, strict=True):
            lines = max(lines, len(wrapped(say(column.heading), int(self._width(span) - 1))))
            alignment = Alignment(
                "left" if column.is_text else "right", "center", wrap_text=True, indent=int(column.is_text)
            )
            self._put(span, say(column.heading), _HEADING, alignment).fill = fill
        self._advance(_LINE * lines + 4)

    def _table(self, table: Table, spans: list[range], is_only: bool, is_titled: bool) -> None:
        size = len(table.columns[0].values)
        self._advance(6)
        whole = 85 + (_LINE + 2) * size + (CHART_HEIGHT + 30) * bool(table.charts)
        self._keep_together(whole if whole < self.page * 0.9 and size < 15 else 140)
        if is_titled:
            self._line(self.document.say(table.title), SUBTITLE, 17)
        if table.note:
            self._line(self.document.say(table.note), NOTE, 12.5)
        top, before = self.row, self.used
        if table.has_headings:
            self._headings(table, spans)
        if is_only and table.has_headings:
            self.sheet.freeze_panes = f"A{self.row}"
            if self.used + (_LINE + 2) * size > self.page:
                self.sheet.print_title_rows, self.repeated = f"{top}:{self.row - 1}", self.used - before
        first = self.row
        shown = [texts(column, self.document.language) for column in table.columns]
        formats = [number_format(column) for column in table.columns]
        for index in range(size):
            self._row(table, spans, index, [column[index] for column in shown], formats)
        if table.charts and self.row - first == size:
            self._charts(table, spans, first)

    def _row(self, table: Table, spans: list[range], index: int, shown: list[str], formats: list[str]) -> None:
        tone, indent = (
            table.tones[index] if table.tones else None,
            min(table.indents[index], 20) if table.indents else 0,
        )
        pieces, tallest = [], 1
        for j, (column, span, text) in enumerate(zip(table.columns, spans, shown, strict=True)):
            room = (self._width(span) - 2 - 1.5 * indent * (j == 1)) / (1.19 if column.format == "code" else 0.97)
            lines = wrapped(text, max(int(room), 4)) if column.is_text else [text]
            # Text too long for one row goes on in the next, rather than being cut.
            pieces.append(
                [text]
                if len(lines) <= _MAX_LINES
                else ["\n".join(lines[k : k + _MAX_LINES]) for k in range(0, len(lines), _MAX_LINES)]
            )
            # Chinese lines stand taller, and break less evenly.
            tallest = max(tallest, len(lines) + (0 if text.isascii() else len(lines) // 2))
        for part in range(max(map(len, pieces))):
            height = 36 if tone == "tall" else _LINE * min(tallest - part * _MAX_LINES, _MAX_LINES) + 2
            self._keep_together(height)
            for j, (column, span, parts) in enumerate(zip(table.columns, spans, pieces, strict=True)):
                is_number = not part and isinstance(column.values[index], int | float)
                is_bold = tone == "strong" or (j == 0 and not table.has_headings)
                font = _CODE if column.format == "code" else BOLD if is_bold else FONT
                alignment = (
                    Alignment("left", "center", wrap_text=True, indent=1 + indent * (j == 1))
                    if column.is_text
                    else Alignment("right", "center")
                )
                cell = self._put(
                    span,
                    column.values[index] if is_number else "".join(parts[part : part + 1]),
                    font,
                    alignment,
                    _RULED,
                )
                if is_number:
                    cell.number_format = formats[j]
                if j == 0 and tone in TONE_COLOURS:
                    cell.fill = PatternFill("solid", fgColor=TONE_COLOURS[tone])
            self._advance(height)

    def _charts(self, table: Table, spans: list[range], first: int) -> None:
        self._advance(8)
        rows = math.ceil(CHART_HEIGHT / 15) + 1
        self._keep_together(15 * rows)
        places = {id(column): span[0] for column, span in zip(table.columns, spans, strict=True)}
        for number, chart in enumerate(table.charts):
            drawn = native_chart(chart, self.sheet, places, first, self.document)
            drawn.anchor = anchor(self.widths, self.row, number)
            self.sheet.add_chart(drawn)
        for _ in range(rows):
            self._advance(15)


def build_workbook(document: Document) -> Any:
    book = Workbook()
    book.remove(book.active)
    book.properties.creator, book.properties.title = "riskrules", document.say(document.title)
    for section in document.chapters:
        _Sheet(book.create_sheet(document.say(section.title)), document, section)
    return book


def workbook_bytes(book: Any) -> bytes:
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
