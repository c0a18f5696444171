"""Chapters of the paper as a sheet, from the boxes of paper_layout.py. A row ends wherever a box does."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from riskrules.report.paper.blocks import Chapter
from riskrules.report.render.colours import NAVY, WHITE
from riskrules.report.render.pagination import NEVER, PORTRAIT_HEIGHT, page_ends
from riskrules.report.render.paper_layout import Box, PaperLayout, paper_layout
from riskrules.report.render.paper_measures import COLUMN_WIDTH, COLUMNS, Style
from riskrules.report.render.sheet import PlacedChart, PrintSetup, Sheet
from riskrules.report.render.sheet_layout import POINTS_PER_CHARACTER, WIDEST_CHARACTER
from riskrules.report.render.sheet_style import (
    ALL_SIDES,
    CODE,
    FONT,
    HEADING_BORDER,
    ROW_BORDER,
    Border,
    CellStyle,
    Font,
)
from riskrules.report.render.workbook_charts import ChartData, native_chart
from riskrules.report.tables import Chart, Document

_CHART_FONT_SIZE = 8.5
_HEADINGS_ROOM = 18  # points
_ZOOM = 130  # percent; the fonts are sized for paper

_BORDERS = {
    "row": ROW_BORDER,
    "heading": HEADING_BORDER,
    "chapter": Border(colour=NAVY, weight="medium"),
    "gap": Border(colour=WHITE, weight="medium", sides=ALL_SIDES),
}


def write_chapters(
    sheet: Sheet,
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
    sheet.heights = {row: bottom - top for row, (top, bottom) in enumerate(pairwise(edges), 1)}
    column_width = COLUMN_WIDTH / WIDEST_CHARACTER
    sheet.widths = [column_width] * COLUMNS

    for box in boxes:
        rows = range(rows_above[box.top] + 1, rows_above[box.bottom] + 1)
        columns = range(box.columns.start + 1, box.columns.stop + 1)
        if isinstance(box.value, Chart):
            placed = PlacedChart(
                chart=native_chart(box.value, chart_data, document, font_size=_CHART_FONT_SIZE, has_title=False),
                row=rows.start,
                column=columns.start,
                width=len(columns) * column_width * POINTS_PER_CHARACTER,
                height=box.bottom - box.top,
                grows_with_cells=True,  # since spreadsheets differ in how wide they make a column
            )
            sheet.charts.append(placed)
        else:
            sheet.put_across(box.value, _cell_style(box.style), rows=rows, columns=columns)

    sheet.zoom = _ZOOM
    sheet.printed_rows = len(edges) - 1
    sheet.print_setup = PrintSetup(
        is_portrait=True, is_one_page=is_page_one, page_ends=[rows_above[bottom] for bottom in page_bottoms]
    )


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
            name=CODE.name if style.is_code else FONT.name, size=style.size, is_bold=style.is_bold, colour=style.colour
        ),
        horizontal=style.align,
        vertical=style.vertical,
        wraps=True,
        indent=int(style.is_indented),
        border=_BORDERS[style.border] if style.border else None,
        fill=style.fill,
        number_format=style.number_format,
    )
