"""The page's charts, drawn where chart_layout.py places them. Sizes are in pixels."""

from collections.abc import Sequence

from riskrules.core.text import T, display_width
from riskrules.report.render.cells import texts, wrapped
from riskrules.report.render.chart_layout import (
    CANVAS_WIDTH,
    LINE_HEIGHT,
    UPRIGHT_HEIGHT,
    UPRIGHT_PLOT,
    Bands,
    is_scatter,
    rows_layout,
    upright_bar,
)
from riskrules.report.render.colours import DARK_BLUE, GRID_LINE, ORANGE, WHITE, series_colours
from riskrules.report.render.geometry import Axis, Rect, round_ticks
from riskrules.report.render.svg import Canvas
from riskrules.report.tables import Chart, Col, Document

_TITLE_X = 4
_TITLE_Y = 16
_TITLE_SIZE = 13
_SMALL_SIZE = 10

_LABEL_GAP = 6  # between the plot and a label on its left
_HALF_LETTER_HEIGHT = 4
_Y_TITLE_X = 12
_X_LABELS_Y = UPRIGHT_PLOT.bottom + 16
_X_TITLE_Y = UPRIGHT_PLOT.bottom + 38
_CHOSEN_Y = UPRIGHT_PLOT.y - 3
_CHOSEN_COLOUR = "B5651D"  # the orange of its line, dark enough to read

_LINE_WIDTH = 1.8
_DOT_RADIUS = 2.6
_INTERVAL_COLOUR = "333333"
_INTERVAL_OUTLINE_WIDTH = 2.4

_SWATCH_Y = 24
_SWATCH_SIZE = 10
_LEGEND_NAME_OFFSET = 14  # from the left of its swatch
_LEGEND_NAME_Y = 33
_LEGEND_ENTRY_WIDTH = 30  # without its name
_LEGEND_LETTER_WIDTH = 5.8

_ROW_NAME_LETTERS = 32
_FIRST_BASELINE = 15  # below the top of a row, or the bottom of a row chart's plot
_ROWS_TITLE_BASELINE = 34  # below the bottom of the plot


def chart_svg(chart: Chart, document: Document) -> str:
    """The chart as an SVG element for the page."""
    labels = texts(chart.x, document.language)[: chart.limit]
    plotted = [*chart.series, *(end for interval in chart.intervals for end in interval)]
    values = [value for column in plotted for value in column.values[: chart.limit]]
    ticks = round_ticks(values, from_zero=chart.kind != "line")
    draw = _row_chart if chart.kind == "rows" else _upright_chart
    canvas = draw(chart, document, labels=labels, ticks=ticks)
    canvas.text(canvas.title, x=_TITLE_X, y=_TITLE_Y, size=_TITLE_SIZE, is_bold=True)
    return canvas.svg()


def _tick_label(tick: float, column: Col) -> str:
    return f"{tick * 100:.6g}%" if column.format == "percent" else f"{tick:,.7g}"


def _upright_chart(chart: Chart, document: Document, *, labels: Sequence[str], ticks: Sequence[float]) -> Canvas:
    canvas = Canvas(title=document.say(chart.title), width=CANVAS_WIDTH, height=UPRIGHT_HEIGHT)
    canvas.upward_text(document.say(chart.y_title), x=_Y_TITLE_X, y=UPRIGHT_PLOT.middle_y)
    canvas.text(document.say(chart.x.heading), x=UPRIGHT_PLOT.middle_x, y=_X_TITLE_Y, anchor="middle")
    y_axis = Axis(ticks=ticks, start=UPRIGHT_PLOT.bottom, stop=UPRIGHT_PLOT.y)
    _draw_y_axis(canvas, y_axis, chart.series[0])
    row_xs = _draw_numeric_x_axis(canvas, chart.x) if chart.kind == "xy" else _draw_category_axis(canvas, labels)
    if chart.marked is not None and chart.marked < len(row_xs):
        _draw_chosen(canvas, document.say(T("chosen")), row_xs[chart.marked])

    legend_x = float(UPRIGHT_PLOT.x)
    for index, colour in enumerate(series_colours(len(chart.series))):
        if chart.kind == "bars":
            _draw_bars(canvas, chart, index, bands=Bands(count=len(labels)), y_axis=y_axis, colour=colour)
        else:
            _draw_dots(canvas, chart, index, xs=row_xs, y_axis=y_axis, colour=colour)
        if len(chart.series) > 1:
            name = document.say(chart.name(chart.series[index]))
            legend_x += _draw_legend_entry(canvas, name, x=legend_x, colour=colour)
    return canvas


def _draw_y_axis(canvas: Canvas, axis: Axis, column: Col) -> None:
    for tick in axis.ticks:
        y = axis.pixel(tick)
        canvas.line([(UPRIGHT_PLOT.x, y), (UPRIGHT_PLOT.right, y)], colour=GRID_LINE)
        canvas.text(_tick_label(tick, column), x=UPRIGHT_PLOT.x - _LABEL_GAP, y=y + _HALF_LETTER_HEIGHT, anchor="end")


def _draw_numeric_x_axis(canvas: Canvas, column: Col) -> Sequence[float | None]:
    """Returns each row's x, or None where its value is blank."""
    axis = Axis(ticks=round_ticks(column.values, from_zero=True), start=UPRIGHT_PLOT.x, stop=UPRIGHT_PLOT.right)
    for tick in axis.ticks:
        _draw_x_label(canvas, _tick_label(tick, column), axis.pixel(tick))
    return [None if value is None else axis.pixel(value) for value in column.values]


def _draw_category_axis(canvas: Canvas, labels: Sequence[str]) -> Sequence[float | None]:
    """Returns each row's x."""
    bands = Bands(count=len(labels))
    centres = bands.centres
    for row in range(0, len(labels), bands.label_step(labels)):
        _draw_x_label(canvas, labels[row], centres[row])
    return centres


def _draw_x_label(canvas: Canvas, label: str, x: float) -> None:
    canvas.text(label, x=x, y=_X_LABELS_Y, anchor="middle", size=_SMALL_SIZE)


def _draw_chosen(canvas: Canvas, label: str, x: float | None) -> None:
    if x is not None:
        canvas.line([(x, UPRIGHT_PLOT.y), (x, UPRIGHT_PLOT.bottom)], colour=ORANGE)
        canvas.text(label, x=x, y=_CHOSEN_Y, anchor="middle", colour=_CHOSEN_COLOUR, size=_SMALL_SIZE)


def _draw_bars(canvas: Canvas, chart: Chart, index: int, *, bands: Bands, y_axis: Axis, colour: str) -> None:
    """The series at `index` as bars, with its intervals."""
    xs = bands.bar_centres(index, len(chart.series))
    width = bands.bar_width(len(chart.series))
    for x, value in zip(xs, chart.series[index].values, strict=False):
        if value is not None:
            canvas.rect(upright_bar(y_axis, value, centre=x, width=width), colour=colour)
    _draw_intervals(canvas, chart, index, xs=xs, y_axis=y_axis)


def _draw_dots(
    canvas: Canvas, chart: Chart, index: int, *, xs: Sequence[float | None], y_axis: Axis, colour: str
) -> None:
    """The series at `index` as dots, mostly joined by a line, with its intervals."""
    rows = zip(xs, chart.series[index].values, strict=False)
    points = [(x, y_axis.pixel(value)) for x, value in rows if x is not None and value is not None]
    if not is_scatter(chart, index):
        canvas.line(points, colour=colour, width=_LINE_WIDTH)
    for point in points:
        canvas.dot(point, radius=_DOT_RADIUS, colour=colour)
    _draw_intervals(canvas, chart, index, xs=xs, y_axis=y_axis)


def _draw_intervals(canvas: Canvas, chart: Chart, index: int, *, xs: Sequence[float | None], y_axis: Axis) -> None:
    if index >= len(chart.intervals):
        return
    lows, highs = chart.intervals[index]
    for x, low, high in zip(xs, lows.values, highs.values, strict=False):
        if x is None or low is None or high is None:
            continue
        ends = [(x, y_axis.pixel(low)), (x, y_axis.pixel(high))]
        if chart.kind == "bars":
            canvas.line(ends, colour=WHITE, width=_INTERVAL_OUTLINE_WIDTH)  # so that it shows on a dark bar
        canvas.line(ends, colour=_INTERVAL_COLOUR)


def _draw_legend_entry(canvas: Canvas, name: str, *, x: float, colour: str) -> float:
    """Returns the width that the entry takes."""
    canvas.rect(Rect(x=x, y=_SWATCH_Y, width=_SWATCH_SIZE, height=_SWATCH_SIZE), colour=colour)
    canvas.text(name, x=x + _LEGEND_NAME_OFFSET, y=_LEGEND_NAME_Y)
    return _LEGEND_ENTRY_WIDTH + display_width(name) * _LEGEND_LETTER_WIDTH


def _row_chart(chart: Chart, document: Document, *, labels: Sequence[str], ticks: Sequence[float]) -> Canvas:
    series = chart.series[0]
    names = [wrapped(label, _ROW_NAME_LETTERS) for label in labels]
    layout = rows_layout(names, ticks)
    canvas = Canvas(title=document.say(chart.title), width=CANVAS_WIDTH, height=layout.canvas_height)
    middle = (layout.axis.start + layout.axis.stop) / 2
    canvas.text(document.say(chart.y_title), x=middle, y=layout.bottom + _ROWS_TITLE_BASELINE, anchor="middle")
    for tick in ticks:
        x = layout.axis.pixel(tick)
        canvas.line([(x, layout.top), (x, layout.bottom)], colour=GRID_LINE)
        label = _tick_label(tick, series)
        canvas.text(label, x=x, y=layout.bottom + _FIRST_BASELINE, anchor="middle", size=_SMALL_SIZE)
    for row, lines, value in zip(layout.rows, names, series.values, strict=False):
        for number, line in enumerate(lines):
            canvas.text(line, x=row.x - _LABEL_GAP, y=row.y + _FIRST_BASELINE + LINE_HEIGHT * number, anchor="end")
        if value is not None:
            canvas.rect(layout.bar(row, value), colour=DARK_BLUE)
    return canvas
