"""Fills a sheet from the top down, and breaks its printed pages. Heights are in points."""

from copy import copy

from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font
from openpyxl.styles.cell_style import StyleArray
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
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
        # By the ids of their parts, which are kept so that no other object can get those ids.
        self._styles: dict[tuple[int, ...], tuple[StyleArray, object]] = {}
        for number, width in enumerate(layout.widths, 1):
            sheet.column_dimensions[get_column_letter(number)].width = width

    def put(
        self, span: Span, value: str | float, *, font: Font, alignment: Alignment, border: Border | None = None
    ) -> Cell:
        style = self._style_of(font=font, alignment=alignment, border=border)
        for column in range(span.first, span.last + 1):
            # openpyxl copies styles this way too. The whole span needs one, for its border.
            self.sheet.cell(row=self.row, column=column)._style = copy(style)
        if span.last > span.first:
            # merge_cells would search all earlier ranges, and work the borders out again.
            merged = CellRange(min_row=self.row, max_row=self.row, min_col=span.first, max_col=span.last)
            self.sheet.merged_cells.ranges.add(merged)
        if isinstance(value, str):
            return put_text(self.sheet, row=self.row, column=span.first, text=value)
        return self.sheet.cell(row=self.row, column=span.first, value=value)

    def _style_of(self, *, font: Font, alignment: Alignment, border: Border | None) -> StyleArray:
        """openpyxl takes long to look a font or a border up, so each combination is looked up once."""
        parts = (font, alignment, border)
        key = tuple(map(id, parts))
        if key not in self._styles:
            sample = Cell(self.sheet)
            sample.font = font
            sample.alignment = alignment
            if border:
                sample.border = border
            self._styles[key] = (sample._style, parts)
        style, _ = self._styles[key]
        return style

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
