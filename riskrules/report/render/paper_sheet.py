"""Chapters of the paper as a sheet, from the boxes of paper_layout.py. A row ends wherever a box does."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.worksheet import Worksheet

from riskrules.report.paper.blocks import Chapter
from riskrules.report.render.colours import NAVY, WHITE
from riskrules.report.render.pagination import NEVER, PORTRAIT_HEIGHT, page_ends
from riskrules.report.render.paper_layout import Box, PaperLayout, paper_layout
from riskrules.report.render.paper_measures import COLUMN_WIDTH, COLUMNS, Style
from riskrules.report.render.sheet_layout import WIDEST_CHARACTER
from riskrules.report.render.sheet_style import (
    CODE,
    FONT,
    HEADING_BORDER,
    ROW_BORDER,
    CellStyle,
    CellWriter,
    fill_of,
    set_up_page,
)
from riskrules.report.render.workbook_charts import ChartData, native_chart
from riskrules.report.tables import Chart, Document

_CHART_FONT_SIZE = 8.5
_HEADINGS_ROOM = 18  # points
_ZOOM = 130  # percent; the fonts are sized for paper

_GAP = Side("medium", color=WHITE)
_BORDERS = {
    "row": ROW_BORDER,
    "heading": HEADING_BORDER,
    "chapter": Border(bottom=Side("medium", color=NAVY)),
    "gap": Border(left=_GAP, right=_GAP, top=_GAP, bottom=_GAP),
}


def write_chapters(
    sheet: Worksheet,
    chapters: Sequence[Chapter],
    *,
    document: Document,
    chart_data: ChartData,
    is_page_one: bool = False,
) -> None:
    layout = paper_layout(chapters, document, has_titles=not is_page_one)
    boxes, page_bottoms = (layout.boxes, []) if is_page_one else _paginated(layout)
    edges = _edges(boxes)
    rows_above = {edge: count for count, edge in enumerate(edges)}
    for row, (top, bottom) in enumerate(pairwise(edges), 1):
        sheet.row_dimensions[row].height = bottom - top
    for column in range(1, COLUMNS + 1):
        sheet.column_dimensions[get_column_letter(column)].width = COLUMN_WIDTH / WIDEST_CHARACTER

    cells = CellWriter(sheet)
    for box in boxes:
        rows = range(rows_above[box.top] + 1, rows_above[box.bottom] + 1)
        if isinstance(box.value, Chart):
            drawn = native_chart(box.value, chart_data, document, font_size=_CHART_FONT_SIZE, has_title=False)
            # Tied to its cells, since spreadsheets differ in how wide they make a column.
            drawn.anchor = TwoCellAnchor(
                _from=AnchorMarker(col=box.columns.start, row=rows_above[box.top]),
                to=AnchorMarker(col=box.columns.stop, row=rows_above[box.bottom]),
            )
            sheet.add_chart(drawn)
        else:
            columns = range(box.columns.start + 1, box.columns.stop + 1)
            cells.put(box.value, _cell_style(box.style), rows=rows, columns=columns)

    set_up_page(sheet, is_portrait=True)
    sheet.sheet_view.zoomScale = _ZOOM
    sheet.print_area = f"A1:{get_column_letter(COLUMNS)}{len(edges) - 1}"
    sheet.page_setup.fitToHeight = int(is_page_one)
    for bottom in page_bottoms:
        sheet.row_breaks.append(Break(id=rows_above[bottom]))


def _edges(boxes: Sequence[Box]) -> list[int]:
    return sorted({edge for box in boxes for edge in (box.top, box.bottom)})


def _paginated(layout: PaperLayout) -> tuple[list[Box], list[int]]:
    """The boxes, with a table's headings again wherever it goes on over a page; and the heights at which pages end."""
    edges = _edges(layout.boxes)
    heights = [bottom - top for top, bottom in pairwise(edges)]
    costs = [layout.break_costs.get(edge, NEVER) for edge in edges[1:]]
    boxes = list(layout.boxes)
    bottoms = []
    added = 0
    for end in page_ends(heights, costs, page_height=PORTRAIT_HEIGHT, repeated_height=_HEADINGS_ROOM):
        bottom = edges[end] + added
        bottoms.append(bottom)
        if headings := layout.headings.get(edges[end]):
            height = headings[0].bottom - headings[0].top
            boxes = [box.at(box.top + height) if box.top >= bottom else box for box in boxes]
            boxes += [box.at(bottom) for box in headings]
            added += height
    return boxes, bottoms


@cache
def _cell_style(style: Style) -> CellStyle:
    return CellStyle(
        font=Font(
            name=CODE.name if style.is_code else FONT.name, size=style.size, bold=style.is_bold, color=style.colour
        ),
        alignment=Alignment(
            horizontal=style.align, vertical=style.vertical, wrap_text=True, indent=int(style.is_indented)
        ),
        border=_BORDERS[style.border] if style.border else None,
        fill=fill_of(style.fill) if style.fill else None,
        number_format=style.number_format,
    )
