"""What every sheet of the workbook shares: fonts, safe text cells and the printed page."""

from typing import Any

from openpyxl.styles import Font

from riskrules.report.render.cells import INK

FONT, BOLD = Font(name="Calibri", size=10), Font(name="Calibri", size=10, bold=True)
TITLE, SUBTITLE = (Font(name="Calibri", size=size, bold=True, color=INK) for size in (15, 12))
NOTE = Font(name="Calibri", size=9, color="555555")


def put_text(sheet: Any, row: int, column: int, text: str) -> Any:
    """Text stays text, even if it begins with = or spells an error."""
    cell = sheet.cell(row, column, text or None)
    if text:
        cell.data_type = "s"
        cell.quotePrefix = text[0] in "=+-@#'"
    return cell


def set_up_page(sheet: Any) -> None:
    sheet.sheet_view.showGridLines = False
    sheet.page_setup.orientation, sheet.page_setup.paperSize = "landscape", 9
    sheet.page_setup.fitToWidth, sheet.page_setup.fitToHeight = 1, 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    margins = sheet.page_margins
    margins.left = margins.right = margins.top = 0.4
    margins.bottom, margins.footer = 0.6, 0.25
    sheet.oddFooter.left.text, sheet.oddFooter.right.text = "&A", "&P / &N"
