"""Fills a sheet from the top down, and breaks its printed pages. Heights are in points."""

from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from riskrules.report.render.cells import wrapped
from riskrules.report.render.pagination import NEVER
from riskrules.report.render.sheet_layout import POINTS_PER_CHARACTER, ROW_PADDING, SheetLayout, Span, lines_tall
from riskrules.report.render.sheet_style import (
    CellStyle,
    CellWriter,
    print_in_landscape,
)

_TALLEST_ROW = 409  # a spreadsheet's own limit
_CHARACTER_FONT_SIZE = 10.5  # in a font of this size, a letter is as wide as a column's character
_PARAGRAPH = Alignment(wrap_text=True, vertical="center")


class SheetWriter:
    """Cells go on the current row, until `end_row`."""

    def __init__(self, sheet: Worksheet, layout: SheetLayout) -> None:
        self.sheet = sheet
        self.layout = layout
        self.row = 1
        self._break_costs: list[float] = []  # after each row
        self._repeated_height = 0.0  # of the heading rows that begin each further page
        self._cells = CellWriter(sheet)
        for number, width in enumerate(layout.widths, 1):
            sheet.column_dimensions[get_column_letter(number)].width = width

    def put(self, span: Span, value: str | float, style: CellStyle) -> None:
        self._cells.put(value, style, rows=range(self.row, self.row + 1), columns=range(span.first, span.last + 1))

    def end_row(self, height: float, *, break_cost: float = NEVER) -> None:
        self.sheet.row_dimensions[self.row].height = min(height, _TALLEST_ROW)
        self.row += 1
        self._break_costs.append(break_cost)

    def set_break_cost(self, cost: float, *, rows: range) -> None:
        for row in rows:
            self._break_costs[row - 1] = cost

    def height_of(self, rows: range) -> float:
        return float(sum(self.sheet.row_dimensions[row].height for row in rows))

    def paragraph(self, text: str, *, font: Font, line_height: float, span: Span | None = None) -> None:
        """A row of text, by default across the whole sheet."""
        span = span or self.layout.whole_row
        self.put(span, text, CellStyle(font=font, alignment=_PARAGRAPH))
        letters = int(span.width * _CHARACTER_FONT_SIZE / font.size)
        self.end_row(line_height * lines_tall(text, wrapped(text, letters)) + ROW_PADDING)

    def freeze_rows_above(self) -> None:
        self.sheet.freeze_panes = f"A{self.row}"

    def repeat_on_each_page(self, *, first_row: int) -> None:
        """Print the rows written since `first_row` at the top of every further page."""
        rows = range(first_row, self.row)
        self.sheet.print_title_rows = f"{rows[0]}:{rows[-1]}"
        self._repeated_height = self.height_of(rows)

    def finish(self) -> None:
        width = sum(self.layout.widths) * POINTS_PER_CHARACTER
        print_in_landscape(self.sheet, self._break_costs, width=width, repeated_height=self._repeated_height)
        self.sheet.print_area = f"A1:{get_column_letter(len(self.layout.widths))}{self.row - 1}"
