"""What every sheet of the workbook shares: fonts, safe text cells and the printed page."""

from openpyxl.cell import Cell
from openpyxl.styles import Font
from openpyxl.worksheet.worksheet import Worksheet

from riskrules.report.render.colours import NAVY, WHITE

FONT = Font(name="Calibri", size=10)
BOLD = Font(name="Calibri", size=10, bold=True)
TITLE = Font(name="Calibri", size=15, bold=True, color=NAVY)
SUBTITLE = Font(name="Calibri", size=12, bold=True, color=NAVY)
HEADING = Font(name="Calibri", size=10, bold=True, color=WHITE)
NOTE = Font(name="Calibri", size=9, color="555555")
CODE = Font(name="Courier New", size=9)

# Text that begins with one of these would change its meaning when a reader edits the cell.
_SPECIAL_STARTS = "=+-@#'"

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


def set_up_page(sheet: Worksheet) -> None:
    """No grid lines, and A4 pages in landscape that each hold the sheet's whole width."""
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.pageSetUpPr.fitToPage = True

    setup = sheet.page_setup
    setup.orientation = sheet.ORIENTATION_LANDSCAPE
    setup.paperSize = sheet.PAPERSIZE_A4
    setup.fitToWidth = 1
    setup.fitToHeight = 0  # as many pages as it takes

    margins = sheet.page_margins
    margins.left = _MARGIN
    margins.right = _MARGIN
    margins.top = _MARGIN
    margins.bottom = _BOTTOM_MARGIN
    margins.footer = _FOOTER_MARGIN

    sheet.oddFooter.left.text = "&A"  # the sheet's name
    sheet.oddFooter.right.text = "&P / &N"  # page 1 / 3
