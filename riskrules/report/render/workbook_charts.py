"""Native charts, which read the cells of their table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from openpyxl.chart import BarChart, LineChart, Reference, ScatterChart
from openpyxl.chart.axis import NumericAxis
from openpyxl.chart.data_source import NumData, NumDataSource, NumFmt, NumVal
from openpyxl.chart.error_bar import ErrorBars
from openpyxl.chart.series import Series
from openpyxl.chart.series_factory import SeriesFactory
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText
from openpyxl.chart.title import Title, title_maker
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor
from openpyxl.drawing.text import CharacterProperties, Paragraph, ParagraphProperties
from openpyxl.drawing.xdr import XDRPositiveSize2D
from openpyxl.worksheet.worksheet import Worksheet

from riskrules.report.render.cells import number_format
from riskrules.report.render.chart_layout import is_scatter
from riskrules.report.render.colours import GRID_LINE, series_colours
from riskrules.report.render.sheet_layout import CHART_HEIGHT, CHART_WIDTH, SheetLayout, Span
from riskrules.report.tables import Chart, Col, Document

_EMU = 12_700  # a drawing's units of length in a point
_FONT_UNITS = 100  # a drawing's units of font size in a point

# Points.
_TITLE_SIZE = 11
_AXIS_TITLE_SIZE = 9
_TICK_SIZE = 8
_MARKER_SIZE = 4
_LINE_WIDTH = 1.5
_INTERVAL_WIDTH = 0.5
_TOP_GAP = 4

_BAR_GAP = 60  # percent of a bar's width
_INTERVAL_COLOUR = "555555"

# An axis of percentages that reaches beyond these needs no decimals, and ends at 100%.
_WHOLE_PERCENTS_ABOVE = 0.15
_FULL_SCALE_ABOVE = 0.9

_BAR_KINDS = ("bars", "rows")
_CHART_CLASSES = {"bars": BarChart, "rows": BarChart, "line": LineChart, "xy": ScatterChart}


@dataclass(frozen=True, kw_only=True)
class TableCells:
    """Where a table's values stand on its sheet."""

    sheet: Worksheet
    columns: Sequence[Col]
    spans: Sequence[Span]  # per column
    first_row: int

    def reference(self, column: Col, row_count: int) -> Reference:
        """The first cells of one of the table's columns."""
        span = next(span for own, span in zip(self.columns, self.spans, strict=True) if own is column)
        last_row = self.first_row + row_count - 1
        return Reference(self.sheet, min_col=span.first, min_row=self.first_row, max_row=last_row)


def native_chart(chart: Chart, cells: TableCells, document: Document) -> BarChart | LineChart | ScatterChart:
    row_count = min(chart.limit, len(chart.x.values))
    x_cells = cells.reference(chart.x, row_count)
    drawn = _CHART_CLASSES[chart.kind]()
    for index, colour in enumerate(series_colours(len(chart.series))):
        column = chart.series[index]
        series = SeriesFactory(
            values=cells.reference(column, row_count),
            xvalues=x_cells if chart.kind == "xy" else None,
            title=document.say(chart.name(column)),
        )
        _style_series(series, chart, index, colour=colour)
        if index < len(chart.intervals):
            lows, highs = chart.intervals[index]
            series.errBars = _error_bars(column.values[:row_count], lows=lows.values, highs=highs.values)
        drawn.series.append(series)
    if chart.kind != "xy":
        drawn.set_categories(x_cells)
    _style_chart(drawn, chart, document)
    _style_axes(drawn, chart, document)
    return drawn


def chart_anchor(layout: SheetLayout, *, row: int, number: int) -> OneCellAnchor:
    """The place and size of the `number`th chart, from 0, of those that begin on a row."""
    column, offset = layout.chart_left(number)
    corner = AnchorMarker(col=column, colOff=int(offset * _EMU), row=row - 1, rowOff=_TOP_GAP * _EMU)
    return OneCellAnchor(_from=corner, ext=XDRPositiveSize2D(cx=CHART_WIDTH * _EMU, cy=CHART_HEIGHT * _EMU))


def _style_series(series: Series, chart: Chart, index: int, *, colour: str) -> None:
    series.graphicalProperties.solidFill = colour
    if chart.kind in _BAR_KINDS:
        series.invertIfNegative = False
        return
    series.smooth = False
    series.marker.symbol = "circle"
    series.marker.size = _MARKER_SIZE
    series.marker.graphicalProperties = GraphicalProperties(solidFill=colour, ln=LineProperties(solidFill=colour))
    if is_scatter(chart, index):
        series.graphicalProperties.line = LineProperties(noFill=True)
    else:
        series.graphicalProperties.line = LineProperties(solidFill=colour, w=round(_LINE_WIDTH * _EMU))


def _error_bars(
    values: Sequence[float | None], *, lows: Sequence[float | None], highs: Sequence[float | None]
) -> ErrorBars:
    line = LineProperties(solidFill=_INTERVAL_COLOUR, w=round(_INTERVAL_WIDTH * _EMU))
    return ErrorBars(
        errDir="y",
        errBarType="both",
        errValType="cust",
        plus=_distances(values, highs),
        minus=_distances(values, lows),
        spPr=GraphicalProperties(ln=line),
    )


def _distances(values: Sequence[float | None], ends: Sequence[float | None]) -> NumDataSource:
    """A spreadsheet wants an interval's ends as distances from the values, which no cells hold."""
    points = []
    for row, (value, end) in enumerate(zip(values, ends, strict=False)):
        distance = 0 if value is None or end is None else abs(end - value)
        points.append(NumVal(idx=row, v=distance))
    return NumDataSource(numLit=NumData(ptCount=len(values), pt=points))


def _style_chart(drawn: BarChart | LineChart | ScatterChart, chart: Chart, document: Document) -> None:
    drawn.title = _title(document.say(chart.title), size=_TITLE_SIZE, is_bold=True)
    drawn.roundedCorners = False
    drawn.varyColors = False
    if chart.kind in _BAR_KINDS:
        drawn.gapWidth = _BAR_GAP
    if len(chart.series) > 1:
        drawn.legend.position = "b"  # at the bottom
    else:
        drawn.legend = None


def _style_axes(drawn: BarChart | LineChart | ScatterChart, chart: Chart, document: Document) -> None:
    """The y axis is that of the values, even in a row chart, where it runs across."""
    x_axis = drawn.x_axis
    y_axis = drawn.y_axis
    tick_font = CharacterProperties(sz=_TICK_SIZE * _FONT_UNITS)
    for axis in (x_axis, y_axis):
        axis.delete = False
        axis.txPr = RichText(p=[Paragraph(pPr=ParagraphProperties(defRPr=tick_font), endParaRPr=tick_font)])

    y_axis.title = _title(document.say(chart.y_title), size=_AXIS_TITLE_SIZE)
    y_axis.majorGridlines.spPr = GraphicalProperties(ln=LineProperties(solidFill=GRID_LINE))
    _scale_axis(y_axis, chart, chart.series)

    x_axis.majorGridlines = None
    x_axis.tickLblPos = "low"  # clear of negative bars
    if chart.kind == "xy":
        _scale_axis(x_axis, chart, [chart.x])
    if chart.kind == "rows":
        drawn.type = "bar"
        x_axis.scaling.orientation = "maxMin"  # the first row on top
        y_axis.crosses = "max"  # and the ticks still at the bottom
    else:
        x_axis.title = _title(document.say(chart.x.heading), size=_AXIS_TITLE_SIZE)


def _scale_axis(axis: NumericAxis, chart: Chart, columns: Sequence[Col]) -> None:
    """Set the format of an axis that shows these columns, and the ends that a spreadsheet would choose badly."""
    values = [value for column in columns for value in column.values[: chart.limit] if value is not None]
    if not values:
        return
    lowest = min(values)
    highest = max(values)
    is_percent = columns[0].format == "percent"
    tick_format = "0%" if is_percent and highest > _WHOLE_PERCENTS_ABOVE else number_format(columns[0])
    axis.numFmt = NumFmt(formatCode=tick_format, sourceLinked=False)
    if lowest >= 0:
        tenth_below = math.floor(lowest * 10) / 10
        axis.scaling.min = tenth_below if chart.kind == "line" and not chart.intervals else 0
    if is_percent and highest > _FULL_SCALE_ABOVE:
        axis.scaling.max = 1


def _title(text: str, *, size: int, is_bold: bool = False) -> Title:
    font = CharacterProperties(sz=size * _FONT_UNITS, b=is_bold)
    title = title_maker(text.replace("\n", " "))
    title.overlay = False
    paragraph = title.tx.rich.p[0]
    paragraph.pPr = ParagraphProperties(defRPr=font)
    paragraph.r[0].rPr = font
    return title
