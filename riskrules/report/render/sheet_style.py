"""What every sheet of the workbook shares: fonts, safe text cells and the printed page."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from itertools import product

from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.styles.cell_style import StyleArray
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.worksheet import Worksheet

from riskrules.report.render.colours import GREY, NAVY
from riskrules.report.render.pagination import LANDSCAPE_HEIGHT, LANDSCAPE_WIDTH, page_ends

# A sheet may be scaled down by this much to print, so its smallest font leaves 8 points.
SMALLEST_SCALE = 0.81

FONT = Font(name="Calibri", size=10)
BOLD = Font(name="Calibri", size=10, bold=True)
TITLE = Font(name="Calibri", size=15, bold=True, color=NAVY)
SUBTITLE = Font(name="Calibri", size=12, bold=True, color=NAVY)
HEADING = Font(name="Calibri", size=10, bold=True, color=NAVY)
NOTE = Font(name="Calibri", size=10, color=GREY)
CODE = Font(name="Courier New", size=10)

HEADING_BORDER = Border(bottom=Side("thin", color=NAVY))
ROW_BORDER = Border(bottom=Side("thin", color="D9DEE4"))

# Text that begins with one of these would change its meaning when a reader edits the cell.
_SPECIAL_STARTS = "=+-@#'"

_DEFAULT_ROW_HEIGHT = 15

# Inches.
_MARGIN = 0.4
_BOTTOM_MARGIN = 0.6
_FOOTER_MARGIN = 0.25


def put_text(sheet: Worksheet, row: int, column: int, text: str) -> Cell:
    """Write a cell that stays text, even if it begins with = or spells an error. Rows and columns count from 1."""
    cell = sheet.cell(row, column, text or None)
    if text:
        cell.data_type = "s"
        cell.quotePrefix = text[0] in _SPECIAL_STARTS
    return cell


@dataclass(frozen=True, kw_only=True)
class CellStyle:
    font: Font
    alignment: Alignment
    border: Border | None = None
    fill: PatternFill | None = None
    number_format: str | None = None


class CellWriter:
    """Writes styled cells, merged where they span several."""

    def __init__(self, sheet: Worksheet) -> None:
        self.sheet = sheet
        # By the ids of their parts, which are kept so that no other object can get those ids.
        self._styles: dict[tuple[object, ...], tuple[StyleArray, CellStyle]] = {}

    def put(self, value: str | float, style: CellStyle, *, rows: range, columns: range) -> None:
        """Rows and columns count from 1."""
        sheet = self.sheet
        looked_up = self._looked_up(style)
        # A border shows only where the cells along it have it too. openpyxl copies styles this way itself.
        for row, column in product(rows, columns) if style.border else [(rows.start, columns.start)]:
            sheet.cell(row=row, column=column)._style = copy(looked_up)
        if len(rows) > 1 or len(columns) > 1:
            # merge_cells would search all earlier ranges, and work the borders out again.
            merged = CellRange(min_row=rows[0], max_row=rows[-1], min_col=columns[0], max_col=columns[-1])
            sheet.merged_cells.ranges.add(merged)
        if isinstance(value, str):
            put_text(sheet, row=rows.start, column=columns.start, text=value)
        else:
            sheet.cell(row=rows.start, column=columns.start, value=value)

    def _looked_up(self, style: CellStyle) -> StyleArray:
        """openpyxl takes long to look a font or a border up, so each combination is looked up once."""
        key = (id(style.font), id(style.alignment), id(style.border), id(style.fill), style.number_format)
        if key not in self._styles:
            sample = Cell(self.sheet)
            for name, part in vars(style).items():
                if part:
                    setattr(sample, name, part)
            self._styles[key] = (sample._style, style)
        looked_up, _ = self._styles[key]
        return looked_up


@cache
def fill_of(colour: str) -> PatternFill:
    return PatternFill("solid", fgColor=colour)


def print_in_landscape(sheet: Worksheet, costs: Sequence[float], *, width: float, repeated_height: float = 0) -> None:
    """A sheet of this width in points is scaled to fit the page; and onto one page, if it is only a little longer.

    `costs` are those of ending a page after each row.
    """
    set_up_page(sheet)
    page_height = LANDSCAPE_HEIGHT * max(1, width / LANDSCAPE_WIDTH)
    heights = [sheet.row_dimensions[row].height or _DEFAULT_ROW_HEIGHT for row in range(1, len(costs) + 1)]
    if page_height < sum(heights) <= LANDSCAPE_HEIGHT / SMALLEST_SCALE:
        sheet.page_setup.fitToHeight = 1
        return
    for end in page_ends(heights, costs, page_height=page_height, repeated_height=repeated_height):
        sheet.row_breaks.append(Break(id=end))


def set_up_page(sheet: Worksheet, *, is_portrait: bool = False) -> None:
    """No grid lines, and A4 pages that each hold the sheet's whole width."""
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.pageSetUpPr.fitToPage = True

    setup = sheet.page_setup
    setup.orientation = sheet.ORIENTATION_PORTRAIT if is_portrait else sheet.ORIENTATION_LANDSCAPE
    setup.paperSize = sheet.PAPERSIZE_A4
    setup.fitToWidth = 1
    setup.fitToHeight = 0  # as many pages as it takes

    margins = sheet.page_margins
    margins.left = _MARGIN
    margins.right = _MARGIN
    margins.top = _MARGIN
    margins.bottom = _BOTTOM_MARGIN
    margins.footer = _FOOTER_MARGIN
    sheet.print_options.horizontalCentered = is_portrait
    sheet.oddFooter.left.text = "&A"  # the sheet's name
    sheet.oddFooter.right.text = "&P / &N"  # page 1 / 3
    for part in (sheet.oddFooter.left, sheet.oddFooter.right):
        part.size = int(NOTE.size)
