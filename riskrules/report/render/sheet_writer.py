"""Fills a sheet from the top down, and breaks its printed pages. Heights are in points."""

from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.worksheet import Worksheet

from riskrules.report.render.cells import wrapped
from riskrules.report.render.sheet_layout import ROW_PADDING, SheetLayout, Span
from riskrules.report.render.sheet_style import put_text, set_up_page

_TALLEST_ROW = 409  # a spreadsheet's own limit
_NEARLY_EMPTY_PAGE = 120
_CHARACTER_FONT_SIZE = 10.5  # in a font of this size, a letter is as wide as a column's character
_PARAGRAPH = Alignment(wrap_text=True, vertical="center")


class SheetWriter:
    """Cells go on the current row, until `end_row`."""

    def __init__(self, sheet: Worksheet, layout: SheetLayout) -> None:
        self.sheet = sheet
        self.layout = layout
        self.row = 1
        self.page_height = layout.page_height
        self.page_used = 0.0
        self._repeated_height = 0.0  # of the heading rows that begin each further page
        for number, width in enumerate(layout.widths, 1):
            sheet.column_dimensions[get_column_letter(number)].width = width

    def put(
        self, span: Span, value: str | float, *, font: Font, alignment: Alignment, border: Border | None = None
    ) -> Cell:
        if isinstance(value, str):
            cell = put_text(self.sheet, row=self.row, column=span.first, text=value)
        else:
            cell = self.sheet.cell(row=self.row, column=span.first, value=value)
        cell.font = font
        cell.alignment = alignment
        if border:
            cell.border = border  # before merging, which copies it to the rest of the span
        if span.last > span.first:
            self.sheet.merge_cells(start_row=self.row, end_row=self.row, start_column=span.first, end_column=span.last)
        return cell

    def end_row(self, height: float) -> None:
        self.sheet.row_dimensions[self.row].height = min(height, _TALLEST_ROW)
        self.row += 1
        self.page_used += height

    def paragraph(self, text: str, *, font: Font, line_height: float) -> None:
        """A row of text across the whole sheet."""
        span = self.layout.whole_row
        self.put(span, text, font=font, alignment=_PARAGRAPH)
        letters = int(span.width * _CHARACTER_FONT_SIZE / font.size)
        self.end_row(line_height * len(wrapped(text, letters)) + ROW_PADDING)

    def freeze_rows_above(self) -> None:
        self.sheet.freeze_panes = f"A{self.row}"

    def fits_on_page(self, height: float) -> bool:
        return self.page_used + height <= self.page_height

    def keep_together(self, height: float) -> None:
        """Begin a new page if the next rows, of this height, do not fit on this one."""
        if not self.fits_on_page(height) and self.page_used > _NEARLY_EMPTY_PAGE:
            self.sheet.row_breaks.append(Break(id=self.row - 1))
            self.page_used = self._repeated_height

    def repeat_on_each_page(self, *, first_row: int) -> None:
        """Print the rows written since `first_row` at the top of every further page."""
        rows = range(first_row, self.row)
        self.sheet.print_title_rows = f"{rows[0]}:{rows[-1]}"
        self._repeated_height = sum(self.sheet.row_dimensions[row].height for row in rows)

    def finish(self) -> None:
        set_up_page(self.sheet)
        self.sheet.print_area = f"A1:{get_column_letter(len(self.layout.widths))}{self.row - 1}"
