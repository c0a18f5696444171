"""The Excel report: real numbers with formats, native charts, and pages that print whole. Heights are in points."""

import io
import math
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.worksheet.worksheet import Worksheet

from riskrules.report.render.cells import number_format, texts, wrapped
from riskrules.report.render.colours import NAVY, TONE_COLOURS, WHITE
from riskrules.report.render.sheet_layout import (
    CHART_HEIGHT,
    LINE_HEIGHT,
    ROW_PADDING,
    SheetRow,
    Span,
    cell_indent,
    cell_lines,
    sheet_layout,
    sheet_rows,
)
from riskrules.report.render.sheet_style import BOLD, CODE, FONT, HEADING, NOTE, SUBTITLE, TITLE
from riskrules.report.render.sheet_writer import SheetWriter
from riskrules.report.render.workbook_charts import TableCells, chart_anchor, native_chart
from riskrules.report.tables import Col, Document, Section, Table

_TITLE_LINE = 24
_SUBTITLE_LINE = 17
_NOTE_LINE = 12.5
_ROW_HEIGHT = LINE_HEIGHT + ROW_PADDING  # with one line
_HEADING_PADDING = 4
_GAP_ABOVE_TABLE = 6
_GAP_ABOVE_CHARTS = 8
_ROW_BEHIND_CHARTS = 15

# A short table is printed on one page. A long one only keeps its start together.
_SHORT_TABLE_ROWS = 15
_SHORT_TABLE_PAGE_SHARE = 0.9
_TABLE_HEAD_HEIGHT = 85  # a guess at its title, note and headings
_TABLE_START_HEIGHT = 140  # those and a few rows
_CHARTS_HEIGHT = CHART_HEIGHT + 30  # with the space around them

_HEADING_FILL = PatternFill("solid", fgColor=NAVY)
_TONE_FILLS = {tone: PatternFill("solid", fgColor=colour) for tone, colour in TONE_COLOURS.items()}
_ROW_BORDER = Border(bottom=Side("thin", color="D9D9D9"))
_GROUP_BORDER = Border(left=Side("thin", color=WHITE), bottom=Side("thin", color=WHITE))
_GROUP_ALIGNMENT = Alignment(horizontal="center")
_FIGURE_ALIGNMENT = Alignment(horizontal="right", vertical="center")
_FIGURE_HEADING_ALIGNMENT = Alignment(horizontal="right", vertical="center", wrap_text=True)


def build_workbook(document: Document) -> Workbook:
    """A sheet for each chapter."""
    book = Workbook()
    book.remove(book.active)
    book.properties.creator = "riskrules"
    book.properties.title = document.say(document.title)
    for section in document.chapters:
        _write_section(book.create_sheet(document.say(section.title)), section, document)
    return book


def workbook_bytes(book: Workbook) -> bytes:
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _write_section(sheet: Worksheet, section: Section, document: Document) -> None:
    tables = [table for table in section.tables if table.rows]
    layout = sheet_layout(tables, document)
    writer = SheetWriter(sheet, layout)
    title = f"{document.say(section.title)} · {document.say(document.title)}"
    writer.paragraph(title, font=TITLE, line_height=_TITLE_LINE)
    writer.freeze_rows_above()
    for table, spans in zip(tables, layout.spans, strict=True):
        table_writer = _TableWriter(writer, table, spans=spans, document=document)
        table_writer.write(shows_title=table.title != section.title, is_alone=len(tables) == 1)
    writer.finish()


class _TableWriter:
    """Writes one table, from the current row of its sheet down. `spans` say where each of its columns goes."""

    def __init__(self, writer: SheetWriter, table: Table, *, spans: Sequence[Span], document: Document) -> None:
        self.writer = writer
        self.table = table
        self.spans = spans
        self.document = document
        self.row_count = len(table.columns[0].values)
        self.texts = [texts(column, document.language) for column in table.columns]  # [column][row]
        self.number_formats = [number_format(column) for column in table.columns]

    def write(self, *, shows_title: bool, is_alone: bool) -> None:
        """The headings of a table that `is_alone` on its sheet stay in view."""
        writer = self.writer
        table = self.table
        writer.end_row(_GAP_ABOVE_TABLE)
        writer.keep_together(self._unbroken_height())
        if shows_title:
            writer.paragraph(self.document.say(table.title), font=SUBTITLE, line_height=_SUBTITLE_LINE)
        if table.note:
            writer.paragraph(self.document.say(table.note), font=NOTE, line_height=_NOTE_LINE)
        if table.has_headings:
            self._write_headings(stay_in_view=is_alone)
        first_row = writer.row
        for row in range(self.row_count):
            self._write_row(row)
        # A chart reads a run of cells, which text that goes on over further rows would break.
        is_unbroken = writer.row - first_row == self.row_count
        if table.charts and is_unbroken:
            self._write_charts(first_row)

    def _unbroken_height(self) -> float:
        """How much of the table no page break may divide."""
        height = _TABLE_HEAD_HEIGHT + _ROW_HEIGHT * self.row_count
        if self.table.charts:
            height += _CHARTS_HEIGHT
        is_short = self.row_count < _SHORT_TABLE_ROWS and height < self.writer.page_height * _SHORT_TABLE_PAGE_SHARE
        return height if is_short else _TABLE_START_HEIGHT

    def _write_headings(self, *, stay_in_view: bool) -> None:
        writer = self.writer
        first_row = writer.row
        if any(column.group for column in self.table.columns):
            self._write_groups()
        most_lines = 1
        for column, span in zip(self.table.columns, self.spans, strict=True):
            heading = self.document.say(column.heading)
            alignment = _text_alignment(indent=0) if column.is_text else _FIGURE_HEADING_ALIGNMENT
            cell = writer.put(span, heading, font=HEADING, alignment=alignment)
            cell.fill = _HEADING_FILL
            most_lines = max(most_lines, len(wrapped(heading, int(span.width - 1))))
        writer.end_row(LINE_HEIGHT * most_lines + _HEADING_PADDING)
        if stay_in_view:
            writer.freeze_rows_above()
            if not writer.fits_on_page(_ROW_HEIGHT * self.row_count):
                writer.repeat_on_each_page(first_row=first_row)

    def _write_groups(self) -> None:
        """A row with one heading over each run of columns of the same group."""
        names = [self.document.say(column.group) for column in self.table.columns]
        for name, positions in groupby(range(len(names)), key=lambda position: names[position]):
            spans = [self.spans[position] for position in positions]
            whole = Span(first=spans[0].first, last=spans[-1].last, width=sum(span.width for span in spans))
            cell = self.writer.put(whole, name, font=HEADING, alignment=_GROUP_ALIGNMENT, border=_GROUP_BORDER)
            cell.fill = _HEADING_FILL
        self.writer.end_row(_ROW_HEIGHT)

    def _write_row(self, row: int) -> None:
        for part, sheet_row in enumerate(self._sheet_rows(row)):
            self.writer.keep_together(sheet_row.height)
            for position, text in enumerate(sheet_row.texts):
                value = self.table.columns[position].values[row]
                holds_number = part == 0 and isinstance(value, int | float)
                self._write_cell(value if holds_number else text, row=row, position=position)
            self.writer.end_row(sheet_row.height)

    def _sheet_rows(self, row: int) -> list[SheetRow]:
        cells = [column_texts[row] for column_texts in self.texts]
        lines = []
        for position, column in enumerate(self.table.columns):
            indent = cell_indent(self.table, row=row, position=position)
            lines.append(cell_lines(cells[position], column, width=self.spans[position].width, indent=indent))
        return sheet_rows(cells, lines, tone=self._tone(row))

    def _write_cell(self, value: str | float, *, row: int, position: int) -> None:
        column = self.table.columns[position]
        tone = self._tone(row)
        names_a_fact = position == 0 and not self.table.has_headings
        font = _cell_font(column, is_bold=tone == "strong" or names_a_fact)
        indent = cell_indent(self.table, row=row, position=position)
        alignment = _text_alignment(indent=indent) if column.is_text else _FIGURE_ALIGNMENT
        cell = self.writer.put(self.spans[position], value, font=font, alignment=alignment, border=_ROW_BORDER)
        if not isinstance(value, str):
            cell.number_format = self.number_formats[position]
        if position == 0 and tone in _TONE_FILLS:
            cell.fill = _TONE_FILLS[tone]

    def _tone(self, row: int) -> str | None:
        return self.table.tones[row] if self.table.tones else None

    def _write_charts(self, first_row: int) -> None:
        """The table's charts side by side, floating over empty rows."""
        writer = self.writer
        empty_rows = math.ceil(CHART_HEIGHT / _ROW_BEHIND_CHARTS) + 1
        writer.end_row(_GAP_ABOVE_CHARTS)
        writer.keep_together(_ROW_BEHIND_CHARTS * empty_rows)
        cells = TableCells(sheet=writer.sheet, columns=self.table.columns, spans=self.spans, first_row=first_row)
        for number, chart in enumerate(self.table.charts):
            drawn = native_chart(chart, cells, self.document)
            drawn.anchor = chart_anchor(writer.layout, row=writer.row, number=number)
            writer.sheet.add_chart(drawn)
        for _ in range(empty_rows):
            writer.end_row(_ROW_BEHIND_CHARTS)


def _cell_font(column: Col, *, is_bold: bool) -> Font:
    if column.format == "code":
        return CODE
    return BOLD if is_bold else FONT


@cache
def _text_alignment(*, indent: int) -> Alignment:
    """All text is set in by one level more, to part it from a figure on its left."""
    return Alignment(horizontal="left", vertical="center", wrap_text=True, indent=1 + indent)
