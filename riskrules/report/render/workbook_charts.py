"""Native charts, which read cells."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from openpyxl import Workbook
from openpyxl.chart import BarChart, LineChart, Reference, ScatterChart
from openpyxl.chart.axis import NumericAxis
from openpyxl.chart.data_source import NumDataSource, NumFmt, NumRef
from openpyxl.chart.error_bar import ErrorBars
from openpyxl.chart.legend import LegendEntry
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

from riskrules.core.text import T
from riskrules.report.render.cells import number_format, texts
from riskrules.report.render.chart_layout import has_dots, is_scatter, value_ticks, x_ticks
from riskrules.report.render.colours import GRID_LINE, MARK_COLOURS, series_colours
from riskrules.report.render.sheet_layout import CHART_WIDTH
from riskrules.report.render.sheet_style import put_text
from riskrules.report.tables import Chart, Col, Document, Mark

_EMU = 12_700  # a drawing's units of length in a point
_FONT_UNITS = 100  # a drawing's units of font size in a point

# Points.
_MARKER_SIZE = 4
_MARK_SIZE = 8
_LINE_WIDTH = 1.25
_MAIN_LINE_WIDTH = 2.0
_INTERVAL_WIDTH = 0.75
_TOP_GAP = 4

_BAR_GAP = 60  # percent of a bar's width
_INTERVAL_COLOUR = "999999"  # shows on a dark bar and on white

_BAR_KINDS = ("bars", "rows")
_CHART_CLASSES = {"bars": BarChart, "rows": BarChart, "line": LineChart, "xy": ScatterChart}


NativeChart: TypeAlias = BarChart | LineChart | ScatterChart


class ChartData:
    """The cells that charts read: those of a column's table or, where no sheet shows it, those of a hidden sheet."""

    def __init__(self, book: Workbook, document: Document) -> None:
        self.book = book
        self.document = document
        self._places: dict[Col, tuple[Worksheet, int, int]] = {}
        self._hidden = Worksheet(book, title=document.say(T("Chart data")))
        self._hidden.sheet_state = Worksheet.SHEETSTATE_HIDDEN
        self._hidden_columns = 0

    def note_place(self, values: Col, sheet: Worksheet, *, row: int, column: int) -> None:
        """Of the first of the values."""
        self._places.setdefault(values, (sheet, row, column))

    def reference(self, values: Col, row_count: int) -> Reference:
        if values not in self._places:
            self._hide(values)
        sheet, row, column = self._places[values]
        return Reference(sheet, min_col=column, min_row=row, max_row=row + row_count - 1)

    def _hide(self, values: Col) -> None:
        self._hidden_columns += 1
        column = self._hidden_columns
        for row, (value, text) in enumerate(zip(values.values, texts(values, self.document.language), strict=True), 1):
            if values.is_text:
                put_text(self._hidden, row, column, text)
            elif value is not None:
                self._hidden.cell(row, column, value).number_format = number_format(values)
        self.note_place(values, self._hidden, row=1, column=column)

    def finish(self) -> None:
        """Adds the hidden sheet as the last, if any chart reads it."""
        if self._hidden_columns:
            self.book._add_sheet(self._hidden)


def native_chart(
    chart: Chart, data: ChartData, document: Document, *, font_size: float, has_title: bool
) -> NativeChart:
    x_cells = data.reference(chart.x, chart.row_count)
    drawn = _CHART_CLASSES[chart.kind]()
    for index, colour in enumerate(series_colours(len(chart.series), main=chart.main_position)):
        column = chart.series[index]
        series = SeriesFactory(
            values=data.reference(column, chart.row_count),
            xvalues=x_cells if chart.kind == "xy" else None,
            title=document.say(chart.name(column)),
        )
        _style_series(series, chart, index, colour=colour)
        if index < len(chart.intervals):
            lows, highs = chart.intervals[index]
            series.errBars = _error_bars(
                column.values[: chart.row_count], lows=lows.values, highs=highs.values, data=data
            )
        drawn.series.append(series)

    # Marks on upright bars are dots along their feet, which only a line chart can draw.
    marked = LineChart() if chart.kind == "bars" else drawn
    if chart.kind == "rows" and sum(len(mark.rows) for mark in chart.drawn_marks) == chart.row_count:
        drawn.series.clear()  # the marked bars would hide them all
    for mark in chart.drawn_marks:
        marked.series.append(_mark_series(chart, mark, data, document))
    if chart.kind != "xy":
        drawn.set_categories(x_cells)
        marked.set_categories(x_cells)
    _style_chart(drawn, chart, font_size=font_size)
    _style_axes(drawn, chart, document, font_size=font_size)
    if has_title:
        drawn.title = _title(document.say(chart.title), size=font_size + 1, is_bold=True)
    else:
        drawn.auto_title_deleted = True
        drawn.graphical_properties = GraphicalProperties(ln=LineProperties(noFill=True))
    if marked is not drawn and marked.series:
        drawn += marked
    return drawn


def chart_anchor(*, row: int, column: int, offset: float, height: float) -> OneCellAnchor:
    """From the top of a row, which counts from 1, and so many points into a column, which counts from 0."""
    corner = AnchorMarker(col=column, colOff=int(offset * _EMU), row=row - 1, rowOff=_TOP_GAP * _EMU)
    return OneCellAnchor(_from=corner, ext=XDRPositiveSize2D(cx=CHART_WIDTH * _EMU, cy=int(height * _EMU)))


def _mark_series(chart: Chart, mark: Mark, data: ChartData, document: Document) -> Series:
    """A series that has only the marked values."""
    colour = MARK_COLOURS[mark.tone]
    title = document.say(mark.label)
    form = chart.series[0].format
    if chart.kind == "xy":
        xs = [chart.x.values[row] for row in mark.rows for _ in mark.series]
        ys = [chart.series[index].values[row] for row in mark.rows for index in mark.series]
        x_cells = data.reference(Col("", xs, chart.x.format), len(xs))
        series = SeriesFactory(values=data.reference(Col("", ys, form), len(ys)), xvalues=x_cells, title=title)
    else:
        values = [0] * chart.row_count if chart.kind == "bars" else chart.series[mark.series[0]].values
        marked = [values[row] if row in mark.rows else None for row in range(chart.row_count)]
        series = SeriesFactory(values=data.reference(Col("", marked, form), chart.row_count), title=title)
    if chart.kind == "rows":
        _style_bars(series, colour=colour)
    else:
        _style_line(series, colour=colour, width=_LINE_WIDTH if len(mark.series) > 1 else 0, marker_size=_MARK_SIZE)
    return series


def _style_series(series: Series, chart: Chart, index: int, *, colour: str) -> None:
    if chart.kind in _BAR_KINDS:
        _style_bars(series, colour=colour)
    elif is_scatter(chart, index):
        _style_line(series, colour=colour, width=0, marker_size=_MARKER_SIZE)
    else:
        width = _MAIN_LINE_WIDTH if index == chart.main_position else _LINE_WIDTH
        _style_line(series, colour=colour, width=width, marker_size=_MARKER_SIZE if has_dots(chart) else 0)


def _style_bars(series: Series, *, colour: str) -> None:
    series.graphicalProperties.solidFill = colour
    series.invertIfNegative = False


def _style_line(series: Series, *, colour: str, width: float, marker_size: int) -> None:
    """A width or a size of 0 leaves the line or the markers out."""
    series.smooth = False
    series.graphicalProperties.solidFill = colour
    series.graphicalProperties.line = (
        LineProperties(solidFill=colour, w=round(width * _EMU)) if width else LineProperties(noFill=True)
    )
    series.marker.symbol = "circle" if marker_size else "none"
    if marker_size:
        series.marker.size = marker_size
        series.marker.graphicalProperties = GraphicalProperties(solidFill=colour, ln=LineProperties(solidFill=colour))


def _error_bars(
    values: Sequence[float | None], *, lows: Sequence[float | None], highs: Sequence[float | None], data: ChartData
) -> ErrorBars:
    line = LineProperties(solidFill=_INTERVAL_COLOUR, w=round(_INTERVAL_WIDTH * _EMU))
    return ErrorBars(
        errDir="y",
        errBarType="both",
        errValType="cust",
        plus=_distances(values, highs, data),
        minus=_distances(values, lows, data),
        spPr=GraphicalProperties(ln=line),
    )


def _distances(values: Sequence[float | None], ends: Sequence[float | None], data: ChartData) -> NumDataSource:
    """A spreadsheet wants an interval's ends as distances from the values, which no table holds."""
    pairs = zip(values, ends, strict=False)
    distances = [0.0 if value is None or end is None else abs(end - value) for value, end in pairs]
    return NumDataSource(numRef=NumRef(f=data.reference(Col("", distances, "decimal"), len(distances))))


def _text_style(size: float) -> RichText:
    font = CharacterProperties(sz=round(size * _FONT_UNITS))
    return RichText(p=[Paragraph(pPr=ParagraphProperties(defRPr=font), endParaRPr=font)])


def _style_chart(drawn: NativeChart, chart: Chart, *, font_size: float) -> None:
    drawn.roundedCorners = False
    drawn.varyColors = False
    if chart.kind in _BAR_KINDS:
        drawn.gapWidth = _BAR_GAP
    if chart.kind == "rows":
        drawn.overlap = 100  # a marked bar covers the plain one
    if len(chart.series) == 1 and not chart.drawn_marks:
        drawn.legend = None
        return
    drawn.legend.position = "t"  # at the top
    drawn.legend.txPr = _text_style(font_size)
    # Spreadsheets disagree on the order of a row chart's entries, so there the only series keeps its own.
    if len(chart.series) == 1 and chart.kind != "rows":
        drawn.legend.legendEntry = [LegendEntry(idx=0, delete=True)]


def _style_axes(drawn: NativeChart, chart: Chart, document: Document, *, font_size: float) -> None:
    """The y axis is that of the values, even in a row chart, where it runs across."""
    x_axis = drawn.x_axis
    y_axis = drawn.y_axis
    for axis in (x_axis, y_axis):
        axis.delete = False
        axis.txPr = _text_style(font_size)

    y_axis.title = _title(document.say(chart.y_title), size=font_size)
    y_axis.majorGridlines.spPr = GraphicalProperties(ln=LineProperties(solidFill=GRID_LINE))
    _scale_axis(y_axis, value_ticks(chart), chart.series[0])

    x_axis.majorGridlines = None
    x_axis.tickLblPos = "low"  # clear of negative bars
    if chart.kind == "xy":
        _scale_axis(x_axis, x_ticks(chart), chart.x)
    if chart.kind == "rows":
        drawn.type = "bar"
        x_axis.scaling.orientation = "maxMin"  # the first row on top
        y_axis.crosses = "max"  # and the ticks still at the bottom
    else:
        x_axis.title = _title(document.say(chart.x.heading), size=font_size)


def _scale_axis(axis: NumericAxis, ticks: Sequence[float], column: Col) -> None:
    """The same ticks as on the page."""
    step = ticks[1] - ticks[0]
    axis.scaling.min = round(ticks[0], 12)
    axis.scaling.max = round(ticks[-1], 12)
    axis.majorUnit = step
    shown_step = 100 * step if column.is_percent else step
    decimals = max(-math.floor(math.log10(shown_step) + 1e-6), 0)
    code = "#,##0" + ("." + "0" * decimals if decimals else "") + ("%" if column.is_percent else "")
    axis.numFmt = NumFmt(formatCode=code, sourceLinked=False)


def _title(text: str, *, size: float, is_bold: bool = False) -> Title:
    font = CharacterProperties(sz=round(size * _FONT_UNITS), b=is_bold)
    title = title_maker(text.replace("\n", " "))
    title.overlay = False
    paragraph = title.tx.rich.p[0]
    paragraph.pPr = ParagraphProperties(defRPr=font)
    paragraph.r[0].rPr = font
    return title
