"""A section of the appendix as a sheet: real numbers with formats, and native charts. Heights are in points."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby

from riskrules.core.text import T
from riskrules.report.render.cells import bold_cells, cell_colours, number_format, texts, wrapped
from riskrules.report.render.colours import PALE_BLUE, WHITE
from riskrules.report.render.pagination import AWKWARD, FREE, INSIDE_TABLE, NEVER
from riskrules.report.render.sheet import PlacedChart, Sheet
from riskrules.report.render.sheet_layout import (
    CHART_HEIGHT,
    CHART_WIDTH,
    CHARTS_ABREAST,
    LINE_HEIGHT,
    ROW_PADDING,
    STACKED_CHART_HEIGHT,
    Band,
    SheetRow,
    Span,
    TableLayout,
    cell_indents,
    cell_lines,
    lines_tall,
    sheet_layout,
    sheet_rows,
)
from riskrules.report.render.sheet_style import (
    BOLD,
    CODE,
    FONT,
    HEADING,
    HEADING_BORDER,
    NOTE,
    ROW_BORDER,
    SUBTITLE,
    TITLE,
    Border,
    CellStyle,
    Font,
)
from riskrules.report.render.sheet_writer import SheetWriter
from riskrules.report.render.workbook_charts import ChartData, native_chart
from riskrules.report.tables import Chart, Document, Section, Table

_TITLE_LINE = 24
_SUBTITLE_LINE = 17
_NOTE_LINE = 13.5
_HEADING_PADDING = 4
_GAP_ABOVE_TABLE = 10
_GAP_ABOVE_CHARTS = 8
_GAP_INSIDE_CHART_ROW = 4
_ROW_BEHIND_CHARTS = 15

_ROWS_KEPT_TOGETHER = 2  # at either end of a table
_NUMBER_TYPES = (int, float)

_GROUP_STYLE = CellStyle(
    font=HEADING,
    horizontal="center",
    wraps=True,
    border=Border(colour=WHITE, weight="thick", sides=("left", "right")),
    fill=PALE_BLUE,
)
_TEXT_HEADING = CellStyle(
    font=HEADING, horizontal="left", vertical="center", wraps=True, indent=1, border=HEADING_BORDER
)
_FIGURE_HEADING = CellStyle(font=HEADING, horizontal="right", vertical="center", wraps=True, border=HEADING_BORDER)


def write_section(sheet: Sheet, section: Section, *, document: Document, chart_data: ChartData) -> None:
    tables = [table for table in section.tables if table.rows]
    layout = sheet_layout(tables, document)
    writer = SheetWriter(sheet, layout)
    title = f"{document.say(section.title)} · {document.say(document.title)}"
    writer.paragraph(title, font=TITLE, line_height=_TITLE_LINE)
    writer.freeze_rows_above()
    for table, table_layout in zip(tables, layout.tables, strict=True):
        table_writer = _TableWriter(writer, table, layout=table_layout, document=document, chart_data=chart_data)
        is_alone = len(tables) == 1 and len(table_layout.bands) == 1
        table_writer.write(shows_title=table.title != section.title, is_alone=is_alone)
    writer.finish()


class _TableWriter:
    """Writes one table with its charts, from the current row of its sheet down."""

    def __init__(
        self, writer: SheetWriter, table: Table, *, layout: TableLayout, document: Document, chart_data: ChartData
    ) -> None:
        self.writer = writer
        self.table = table
        self.layout = layout
        self.document = document
        self.chart_data = chart_data
        self.row_count = len(table.columns[0].values)

    def write(self, *, shows_title: bool, is_alone: bool) -> None:
        """The headings of a table that `is_alone` on its sheet stay in view, and stand on each printed page."""
        writer = self.writer
        table = self.table
        say = self.document.say
        writer.end_row(_GAP_ABOVE_TABLE)
        if shows_title:
            writer.paragraph(say(table.title), font=SUBTITLE, line_height=_SUBTITLE_LINE)
        if table.note:
            writer.paragraph(say(table.note), font=NOTE, line_height=_NOTE_LINE)
        first_row = self._write_band(self.layout.bands[0], is_alone=is_alone)
        for footnote in table.footnotes:
            writer.paragraph(say(footnote), font=NOTE, line_height=_NOTE_LINE, span=self.layout.whole_row)
        for band in self.layout.bands[1:]:
            self._allow_break(FREE)
            writer.end_row(_GAP_ABOVE_TABLE)
            writer.paragraph(say(T("{title}, continued", title=table.title)), font=BOLD, line_height=_NOTE_LINE)
            self._write_band(band, is_alone=False)

        if self.layout.has_chart_beside:
            height = CHART_HEIGHT if len(table.charts) == 1 else STACKED_CHART_HEIGHT
            table_width = self.layout.whole_row.width
            for chart in table.charts:
                first_row = self._add_charts([chart], first_row=first_row, after=table_width, height=height)
        else:
            for start in range(0, len(table.charts), CHARTS_ABREAST):
                self._allow_break(AWKWARD)
                writer.end_row(_GAP_ABOVE_CHARTS)
                self._add_charts(table.charts[start : start + CHARTS_ABREAST], first_row=writer.row)
        self._allow_break(FREE)

    def _allow_break(self, cost: float) -> None:
        """After the last row."""
        self.writer.set_break_cost(cost, rows=range(self.writer.row - 1, self.writer.row))

    def _write_band(self, band: Band, *, is_alone: bool) -> int:
        """Returns the row of its first values."""
        writer = self.writer
        if self.table.has_headings:
            self._write_headings(band, stay_in_view=is_alone)
        first_row = writer.row
        self._write_rows(band)
        self._allow_break(NEVER)
        # A chart reads a run of cells, which text that goes on over further rows would break.
        if self.table.charts and writer.row - first_row == self.row_count:
            for position, span in band.items():
                self.chart_data.note_place(self.table.columns[position], writer.sheet, row=first_row, column=span.first)
        return first_row

    def _write_headings(self, band: Band, *, stay_in_view: bool) -> None:
        writer = self.writer
        columns = self.table.columns
        first_row = writer.row
        if any(columns[position].group for position in band):
            self._write_groups(band)
        most_lines = 1
        for position, span in band.items():
            heading = self.document.say(columns[position].heading)
            writer.put(span, heading, _TEXT_HEADING if columns[position].is_text else _FIGURE_HEADING)
            most_lines = max(most_lines, lines_tall(heading, wrapped(heading, int(span.width - 1))))
        writer.end_row(LINE_HEIGHT * most_lines + _HEADING_PADDING)
        if stay_in_view:
            writer.freeze_rows_above()
            # Over a page that holds only the charts, the headings would mislead.
            if self.layout.has_chart_beside or not self.table.charts:
                writer.repeat_on_each_page(first_row=first_row)

    def _write_groups(self, band: Band) -> None:
        """A row with one heading over each run of columns of the same group."""
        most_lines = 1
        for name, positions in groupby(
            band, key=lambda position: self.document.say(self.table.columns[position].group)
        ):
            spans = [band[position] for position in positions]
            if name:
                whole = Span(first=spans[0].first, last=spans[-1].last, width=sum(span.width for span in spans))
                self.writer.put(whole, name, _GROUP_STYLE)
                most_lines = max(most_lines, len(wrapped(name, int(whole.width - 1))))
        self.writer.end_row(LINE_HEIGHT * most_lines + ROW_PADDING)

    def _write_rows(self, band: Band) -> None:
        """Column by column, which is several times faster than cell by cell."""
        columns = self.table.columns
        text_positions = [position for position in band if columns[position].is_text]
        by_row = self._sheet_rows({position: band[position] for position in text_positions})
        # Per row of the sheet: the table's row, whether this is the first part of it, and its texts and height.
        parts = [(row, own is rows[0], own) for row, rows in enumerate(by_row) for own in rows]
        for position, span in band.items():
            values = columns[position].values
            if position in text_positions:
                place = text_positions.index(position)
                shown = [own.texts[place] for _, _, own in parts]
            else:
                whole = texts(columns[position], self.document.language)
                shown = [whole[row] if is_first else "" for row, is_first, _ in parts]
            holds_number = [isinstance(value, _NUMBER_TYPES) for value in values]
            cells = [
                values[row] if is_first and holds_number[row] else text
                for (row, is_first, _), text in zip(parts, shown, strict=True)
            ]
            styles = self._styles(position, holds_number=holds_number)
            self.writer.put_down(span, cells, [styles[row] for row, _, _ in parts])
        for row, _, own in parts:
            is_near_end = not _ROWS_KEPT_TOGETHER <= row + 1 <= self.row_count - _ROWS_KEPT_TOGETHER
            self.writer.end_row(own.height, break_cost=AWKWARD if is_near_end else INSIDE_TABLE)

    def _sheet_rows(self, text_spans: Band) -> list[list[SheetRow]]:
        """For each row of the table. Only text decides them, since a figure never wraps."""
        if not text_spans:
            return [sheet_rows([], [])] * self.row_count
        cells = []  # [column][row]
        lines = []
        for position, span in text_spans.items():
            column = self.table.columns[position]
            lines_of = cache(partial(cell_lines, width=span.width, is_code=column.format == "code"))
            cells.append(texts(column, self.document.language))
            lines.append(list(map(lines_of, cells[-1], cell_indents(self.table, position))))
        return list(map(sheet_rows, zip(*cells, strict=True), zip(*lines, strict=True)))

    def _styles(self, position: int, *, holds_number: Sequence[bool]) -> list[CellStyle]:
        """Per row, for one column."""
        table = self.table
        column = table.columns[position]
        own_format = number_format(column)

        @cache
        def style(is_bold: bool, indent: int, fill: str | None, is_number: bool) -> CellStyle:
            text_font = BOLD if is_bold else FONT
            return _cell_style(
                font=CODE if column.format == "code" else text_font,
                is_text=column.is_text,
                indent=indent,
                fill=fill,
                number_format=own_format if is_number else None,
            )

        looks = (bold_cells(table, position), cell_indents(table, position), cell_colours(table, position))
        return list(map(style, *looks, holds_number))

    def _add_charts(
        self, charts: Sequence[Chart], *, first_row: int, after: float = 0, height: float = CHART_HEIGHT
    ) -> int:
        """Side by side from this row down, `after` so many characters. Returns the first row below them.

        They float over rows that no page may divide.
        """
        writer = self.writer
        for number, chart in enumerate(charts):
            columns_before, offset = writer.layout.chart_left(number, after=after)
            placed = PlacedChart(
                chart=native_chart(chart, self.chart_data, self.document, font_size=FONT.size, has_title=True),
                row=first_row,
                column=columns_before + 1,
                left=offset,
                top=_GAP_INSIDE_CHART_ROW,
                width=CHART_WIDTH,
                height=height,
            )
            writer.sheet.charts.append(placed)
        last_row = first_row
        while writer.height_of(range(first_row, last_row)) < height + _GAP_ABOVE_CHARTS:
            if last_row == writer.row:
                writer.end_row(_ROW_BEHIND_CHARTS)
            last_row += 1
        writer.set_break_cost(NEVER, rows=range(first_row, last_row - 1))
        return last_row


@cache
def _cell_style(*, font: Font, is_text: bool, indent: int, fill: str | None, number_format: str | None) -> CellStyle:
    return CellStyle(
        font=font,
        horizontal="left" if is_text else "right",
        vertical="center",
        wraps=is_text,
        # All text is set in by one level more, to part it from a figure on its left.
        indent=1 + indent if is_text else 0,
        border=ROW_BORDER,
        fill=fill,
        number_format=number_format,
    )
