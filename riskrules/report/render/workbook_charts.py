"""Native charts, which read the cells of their table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from openpyxl.chart import BarChart, LineChart, Reference, ScatterChart, Series
from openpyxl.chart.data_source import NumData, NumDataSource, NumFmt, NumVal
from openpyxl.chart.error_bar import ErrorBars
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText
from openpyxl.chart.title import Title, title_maker
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor
from openpyxl.drawing.text import CharacterProperties, Paragraph, ParagraphProperties
from openpyxl.drawing.xdr import XDRPositiveSize2D

from riskrules.evaluate.tables import Chart, Col
from riskrules.report.render.cells import Document, number_format, series_colours

CHART_WIDTH, CHART_HEIGHT = 470, 235  # points
POINTS_PER_CHARACTER = 5.25
_EMU = 12_700  # per point


def _title(text: str, size: int, bold: bool = False) -> Title:
    title, style = title_maker(text.replace("\n", " ")), CharacterProperties(sz=size * 100, b=bold)
    title.overlay = False
    title.tx.rich.p[0].pPr, title.tx.rich.p[0].r[0].rPr = ParagraphProperties(defRPr=style), style
    return title


def _error_bars(values: Col, low: Col, high: Col, size: int) -> ErrorBars:
    def distances(limit: Col) -> NumDataSource:
        pairs = enumerate(zip(values.values[:size], limit.values, strict=False))
        points = [NumVal(idx=i, v=0 if a is None or b is None else abs(b - a)) for i, (a, b) in pairs]
        return NumDataSource(numLit=NumData(ptCount=size, pt=points))

    line = GraphicalProperties(ln=LineProperties(solidFill="555555", w=6350))
    return ErrorBars(
        errDir="y", errBarType="both", errValType="cust", plus=distances(high), minus=distances(low), spPr=line
    )


def native_chart(chart: Chart, sheet: Any, places: Mapping[int, int], first: int, document: Document) -> Any:
    """`places` holds each column's position on the sheet, and `first` the table's first row."""
    size, has_bars = min(chart.limit, len(chart.x.values)), chart.kind in ("bars", "rows")

    def cells(column: Col) -> Reference:
        return Reference(sheet, min_col=places[id(column)], min_row=first, max_row=first + size - 1)

    drawn = BarChart() if has_bars else LineChart() if chart.kind == "line" else ScatterChart()
    for k, (column, colour) in enumerate(zip(chart.series, series_colours(len(chart.series)), strict=False)):
        series = Series(
            cells(column), cells(chart.x) if chart.kind == "xy" else None, title=document.say(chart.name(column))
        )
        if has_bars:
            series.graphicalProperties.solidFill, series.invertIfNegative = colour, False
        else:
            series.smooth, series.marker.symbol, series.marker.size = False, "circle", 4
            series.marker.graphicalProperties = GraphicalProperties(
                solidFill=colour, ln=LineProperties(solidFill=colour)
            )
            is_scatter = chart.kind == "xy" and k < len(chart.intervals)
            series.graphicalProperties.solidFill = colour
            series.graphicalProperties.line = (
                LineProperties(noFill=True) if is_scatter else LineProperties(solidFill=colour, w=19050)
            )
        if k < len(chart.intervals):
            series.errBars = _error_bars(column, *chart.intervals[k], size)
        drawn.series.append(series)
    if chart.kind != "xy":
        drawn.set_categories(cells(chart.x))
    if has_bars:
        drawn.gapWidth = 60
    _style_axes(drawn, chart, size, document)
    drawn.title = _title(document.say(chart.title), 11, True)
    drawn.legend.position = "b"
    drawn.legend = drawn.legend if len(chart.series) > 1 else None
    drawn.roundedCorners = drawn.varyColors = False
    return drawn


def _style_axes(drawn: Any, chart: Chart, size: int, document: Document) -> None:
    across, up = drawn.x_axis, drawn.y_axis
    across.majorGridlines, across.tickLblPos, up.title = None, "low", _title(document.say(chart.y_title), 9)
    up.majorGridlines.spPr = GraphicalProperties(ln=LineProperties(solidFill="E5E5E5"))
    if chart.kind == "rows":
        drawn.type, across.scaling.orientation, up.crosses = "bar", "maxMin", "max"
    else:
        across.title = _title(document.say(chart.x.heading), 9)
    for axis, columns in ((up, chart.series), (across, [chart.x] * (chart.kind == "xy"))):
        style = CharacterProperties(sz=800)
        axis.delete, axis.txPr = False, RichText(p=[Paragraph(pPr=ParagraphProperties(defRPr=style), endParaRPr=style)])
        if values := [value for column in columns for value in column.values[:size] if value is not None]:
            is_share = columns[0].format == "percent"
            axis.numFmt = NumFmt("0%" if is_share and max(values) > 0.15 else number_format(columns[0]), False)
            floor = math.floor(min(values) * 10) / 10 if chart.kind == "line" and not chart.intervals else 0
            axis.scaling.min = floor if min(values) >= 0 else None
            axis.scaling.max = 1 if is_share and max(values) > 0.9 else None


def anchor(widths: Sequence[float], row: int, number: int) -> OneCellAnchor:
    """The place of a row's `number`th chart."""
    left, column = float(number * (CHART_WIDTH + 10)), 0
    while left >= widths[column] * POINTS_PER_CHARACTER:
        left, column = left - widths[column] * POINTS_PER_CHARACTER, column + 1
    corner = AnchorMarker(col=column, colOff=int(left * _EMU), row=row - 1, rowOff=4 * _EMU)
    return OneCellAnchor(_from=corner, ext=XDRPositiveSize2D(CHART_WIDTH * _EMU, CHART_HEIGHT * _EMU))
