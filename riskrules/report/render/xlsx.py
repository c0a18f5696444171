"""A workbook as an .xlsx file. XlsxWriter counts rows and columns from 0, and measures in pixels."""

import io
import math
from functools import cache
from typing import Any

import xlsxwriter
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from riskrules.report.render.sheet import Formula, PlacedChart, PrintSetup, Sheet, Workbook
from riskrules.report.render.sheet_layout import POINTS_PER_CHARACTER
from riskrules.report.render.sheet_style import DEFAULT_FONT, NOTE, CellStyle

_POINTS_PER_PIXEL = 0.75
_DEFAULT_ROW_PIXELS = 20
_WIDTH_STEP = 1 / 256  # characters; XlsxWriter rounds a column down to a multiple of this

# Text that begins with one of these would change its meaning when a reader edits the cell.
_SPECIAL_STARTS = "=+-@#'"
_PLAIN = CellStyle(font=DEFAULT_FONT)

# XlsxWriter's codes.
_A4 = 9
_BORDER_WEIGHTS = {"thin": 1, "medium": 2, "thick": 5}
_NO_GRID_LINES = 2
_MOVES_AND_GROWS = 1
_ONLY_MOVES = 2

# Inches.
_MARGIN = 0.4
_BOTTOM_MARGIN = 0.6
_HEADER_MARGIN = 0.5
_FOOTER_MARGIN = 0.25

# The sheet's name on the left, and "1 / 3" on the right.
_FOOTER = f"&L&{NOTE.size} &A&R&{NOTE.size} &P / &N"


def workbook_bytes(book: Workbook) -> bytes:
    buffer = io.BytesIO()
    file = xlsxwriter.Workbook(buffer, {"in_memory": True})
    file.set_properties({"title": book.title, "author": "riskrules"})
    writer = _FileWriter(file)
    for sheet in book.sheets:
        writer.add_sheet(sheet)
    file.close()
    return buffer.getvalue()


class _FileWriter:
    def __init__(self, file: xlsxwriter.Workbook) -> None:
        self._file = file
        self._format = cache(self._new_format)

    def add_sheet(self, sheet: Sheet) -> None:
        worksheet = self._file.add_worksheet(sheet.name)
        _set_sizes(worksheet, sheet)
        self._write_cells(worksheet, sheet)
        for (row, column), choices in sheet.drop_downs.items():
            # Any other value may still be typed.
            rule = {"validate": "list", "source": f"={choices}", "show_input": False, "show_error": False}
            worksheet.data_validation(row - 1, column - 1, row - 1, column - 1, rule)
        for placed in sheet.charts:
            self._add_chart(worksheet, placed)
        if sheet.is_hidden:
            worksheet.hide()
        if sheet.frozen_rows:
            worksheet.freeze_panes(sheet.frozen_rows, 0)
        worksheet.set_zoom(sheet.zoom)
        if sheet.print_setup:
            _set_up_print(worksheet, sheet, sheet.print_setup)

    def _write_cells(self, worksheet: Worksheet, sheet: Sheet) -> None:
        """Links and merges come first, since each of them writes its cell too."""
        for (row, column), address in sheet.links.items():
            worksheet.write_url(row - 1, column - 1, f"internal:{address}")
        for rows, columns in sheet.merged:
            _, style = sheet.cells[rows.start, columns.start]
            # A border shows only where the cells along it have it too.
            of_all = self._format(style) if style and style.border else None
            worksheet.merge_range(rows[0] - 1, columns[0] - 1, rows[-1] - 1, columns[-1] - 1, None, of_all)
        for (row, column), (value, style) in sheet.cells.items():
            cell_format = self._format(style) if style else None
            if isinstance(value, Formula):
                # Without a result, every spreadsheet calculates it on opening.
                worksheet.write_formula(row - 1, column - 1, f"={value.text}", cell_format, "")
            elif value is None or value == "":
                worksheet.write_blank(row - 1, column - 1, None, cell_format)
            elif isinstance(value, str):
                if value[0] in _SPECIAL_STARTS:
                    cell_format = self._format(style or _PLAIN, is_quoted=True)
                worksheet.write_string(row - 1, column - 1, value, cell_format)
            elif isinstance(value, bool):
                worksheet.write_boolean(row - 1, column - 1, value, cell_format)
            elif math.isfinite(value):
                worksheet.write_number(row - 1, column - 1, value, cell_format)
            else:
                worksheet.write_blank(row - 1, column - 1, None, cell_format)

    def _new_format(self, style: CellStyle, *, is_quoted: bool = False) -> Format:
        font = style.font
        properties: dict[str, Any] = {
            "font_name": font.name,
            "font_size": font.size,
            "bold": font.is_bold,
            "font_color": font.colour and f"#{font.colour}",
            "align": style.horizontal,
            "valign": "vcenter" if style.vertical == "center" else style.vertical,
            "text_wrap": style.wraps,
            "indent": style.indent,
            "bg_color": style.fill and f"#{style.fill}",
            "num_format": style.number_format,
            "quote_prefix": is_quoted,
        }
        if border := style.border:
            for side in border.sides:
                properties[side] = _BORDER_WEIGHTS[border.weight]
                properties[f"{side}_color"] = f"#{border.colour}"
        given = {name: value for name, value in properties.items() if value}
        # The theme's font would take the place of the named one.
        return self._file.add_format({**given, "font_scheme": "none"})

    def _add_chart(self, worksheet: Worksheet, placed: PlacedChart) -> None:
        chart = placed.chart
        drawn = self._file.add_chart({"type": chart.type})
        for series in chart.series:
            drawn.add_series(series)
        if chart.lines_on_top:
            lines = self._file.add_chart({"type": "line"})
            for series in chart.lines_on_top:
                lines.add_series(series)
            drawn.combine(lines)
        drawn.set_title(chart.title)
        drawn.set_legend(chart.legend)
        drawn.set_x_axis(chart.x_axis)
        drawn.set_y_axis(chart.y_axis)
        if not chart.has_frame:
            drawn.set_chartarea({"border": {"none": True}})
        drawn.set_size({"width": _pixels(placed.width), "height": _pixels(placed.height)})
        position = {
            "x_offset": _pixels(placed.left),
            "y_offset": _pixels(placed.top),
            "object_position": _MOVES_AND_GROWS if placed.grows_with_cells else _ONLY_MOVES,
        }
        worksheet.insert_chart(placed.row - 1, placed.column - 1, drawn, position)


def _pixels(points: float) -> float:
    return points / _POINTS_PER_PIXEL


def _set_sizes(worksheet: Worksheet, sheet: Sheet) -> None:
    """In pixels, which keep their fractions. Other units would be rounded, and the errors add up over a page."""
    for column, width in enumerate(sheet.widths):
        worksheet.set_column_pixels(column, column, _pixels((width + _WIDTH_STEP / 2) * POINTS_PER_CHARACTER))
    for row, height in sheet.heights.items():
        pixels = _pixels(height)
        # A row of just the default height would be left to grow with its text.
        worksheet.set_row_pixels(row - 1, math.nextafter(pixels, math.inf) if pixels == _DEFAULT_ROW_PIXELS else pixels)


def _set_up_print(worksheet: Worksheet, sheet: Sheet, setup: PrintSetup) -> None:
    worksheet.hide_gridlines(_NO_GRID_LINES)
    worksheet.set_paper(_A4)
    if setup.is_portrait:
        worksheet.set_portrait()
        worksheet.center_horizontally()
    else:
        worksheet.set_landscape()
    worksheet.fit_to_pages(1, 1 if setup.is_one_page else 0)  # 0 is as many as it takes
    worksheet.set_h_pagebreaks(list(setup.page_ends))
    worksheet.set_margins(left=_MARGIN, right=_MARGIN, top=_MARGIN, bottom=_BOTTOM_MARGIN)
    worksheet.set_header("", {"margin": _HEADER_MARGIN})
    worksheet.set_footer(_FOOTER, {"margin": _FOOTER_MARGIN})
    if sheet.printed_rows:
        worksheet.print_area(0, 0, sheet.printed_rows - 1, len(sheet.widths) - 1)
    if sheet.repeated_rows:
        worksheet.repeat_rows(sheet.repeated_rows[0] - 1, sheet.repeated_rows[-1] - 1)
