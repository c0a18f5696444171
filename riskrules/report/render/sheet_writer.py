"""Fills a sheet from the top down, and breaks its printed pages. Heights are in points."""

from collections.abc import Sequence
from functools import cache

from riskrules.report.render.cells import wrapped
from riskrules.report.render.pagination import LANDSCAPE_HEIGHT, LANDSCAPE_WIDTH, NEVER, SMALLEST_SCALE, page_ends
from riskrules.report.render.sheet import PrintSetup, Sheet
from riskrules.report.render.sheet_layout import POINTS_PER_CHARACTER, ROW_PADDING, SheetLayout, Span, lines_tall
from riskrules.report.render.sheet_style import CellStyle, Font

_TALLEST_ROW = 409  # a spreadsheet's own limit
_DEFAULT_ROW_HEIGHT = 15
_CHARACTER_FONT_SIZE = 10.5  # in a font of this size, a letter is as wide as a column's character


class SheetWriter:
    """Cells go on the current row, until `end_row`."""

    def __init__(self, sheet: Sheet, layout: SheetLayout) -> None:
        self.sheet = sheet
        self.layout = layout
        self.row = 1
        self._break_costs: list[float] = []  # after each row
        sheet.widths = layout.widths

    def put(self, span: Span, value: str | float, style: CellStyle) -> None:
        self.put_down(span, [value], [style])

    def put_down(self, span: Span, values: Sequence[str | float], styles: Sequence[CellStyle]) -> None:
        """On the current row and the following ones."""
        self.sheet.put_down(values, styles, row=self.row, columns=range(span.first, span.last + 1))

    def end_row(self, height: float, *, break_cost: float = NEVER) -> None:
        self.sheet.heights[self.row] = min(height, _TALLEST_ROW)
        self.row += 1
        self._break_costs.append(break_cost)

    def set_break_cost(self, cost: float, *, rows: range) -> None:
        for row in rows:
            self._break_costs[row - 1] = cost

    def height_of(self, rows: range) -> float:
        return sum(self.sheet.heights[row] for row in rows)

    def paragraph(self, text: str, *, font: Font, line_height: float, span: Span | None = None) -> None:
        """A row of text, by default across the whole sheet."""
        span = span or self.layout.whole_row
        self.put(span, text, _paragraph_style(font))
        letters = int(span.width * _CHARACTER_FONT_SIZE / font.size)
        self.end_row(line_height * lines_tall(text, wrapped(text, letters)) + ROW_PADDING)

    def freeze_rows_above(self) -> None:
        self.sheet.frozen_rows = self.row - 1

    def repeat_on_each_page(self, *, first_row: int) -> None:
        """Print the rows written since `first_row` at the top of every further page."""
        self.sheet.repeated_rows = range(first_row, self.row)

    def finish(self) -> None:
        print_in_landscape(self.sheet, self._break_costs)
        self.sheet.printed_rows = self.row - 1


@cache
def _paragraph_style(font: Font) -> CellStyle:
    return CellStyle(font=font, vertical="center", wraps=True)


def print_in_landscape(sheet: Sheet, costs: Sequence[float]) -> None:
    """The sheet is scaled to fit the page's width; and onto one page, if it is only a little longer.

    `costs` are those of ending a page after each row.
    """
    page_height = LANDSCAPE_HEIGHT * max(1, sum(sheet.widths) * POINTS_PER_CHARACTER / LANDSCAPE_WIDTH)
    heights = [sheet.heights.get(row, _DEFAULT_ROW_HEIGHT) for row in range(1, len(costs) + 1)]
    if page_height < sum(heights) <= LANDSCAPE_HEIGHT / SMALLEST_SCALE:
        sheet.print_setup = PrintSetup(is_one_page=True)
        return
    repeated_height = sum(sheet.heights[row] for row in sheet.repeated_rows)
    ends = page_ends(heights, costs, page_height=page_height, repeated_height=repeated_height)
    sheet.print_setup = PrintSetup(page_ends=ends)
