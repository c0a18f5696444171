"""The page's charts, drawn where chart_layout.py places them. Sizes are in pixels."""

import math
from collections.abc import Sequence

from riskrules.report.render.cells import texts
from riskrules.report.render.chart_layout import (
    LETTER_WIDTH,
    LINE_HEIGHT,
    WIDE,
    Bands,
    has_dots,
    is_scatter,
    legend_places,
    plot_top,
    rows_layout,
    text_width,
    upright_bar,
    upright_plot,
    value_ticks,
    x_ticks,
)
from riskrules.report.render.colours import GREY, GRID_LINE, MARK_COLOURS, TONE_COLOURS, WHITE, series_colours
from riskrules.report.render.geometry import Axis, Point, Rect
from riskrules.report.render.svg import Canvas
from riskrules.report.tables import Chart, Col, Document, Mark

_LABEL_GAP = 6  # between the plot and a label on its left
_HALF_LETTER_HEIGHT = 4
_Y_TITLE_X = 11
_FIRST_BASELINE = 14  # below the top of a row, or the bottom of the plot
_X_LABELS_GAP = 17  # clear of the lowest label of the y axis
_X_TITLE_GAP = 4

_MAIN_LINE_WIDTH = 2.4
_LINE_WIDTH = 1.5
_DOT_RADIUS = 2.4
_MARK_RADIUS = 4.5
_INTERVAL_COLOUR = "333333"
_INTERVAL_OUTLINE_WIDTH = 2.4

_SWATCH_SIZE = 10
_LEGEND_NAME_OFFSET = 14  # from the left of its swatch


def chart_svg(chart: Chart, document: Document, width: int = WIDE) -> str:
    """The chart as an SVG element for the page, which writes its title."""
    drawing = _Drawing(chart, document, width=width)
    if chart.kind == "rows":
        drawing.draw_rows()
    else:
        _UprightPlot(drawing).draw()
    return drawing.canvas.svg()


def _tick_label(tick: float, column: Col) -> str:
    return f"{tick * 100:.6g}%" if column.is_percent else f"{tick:,.7g}"


class _Drawing:
    """A canvas with the legend on it, and what all kinds of chart need."""

    def __init__(self, chart: Chart, document: Document, *, width: int) -> None:
        self.chart = chart
        self.say = document.say
        self.width = width
        self.canvas = Canvas(title=self.say(chart.title), width=width, height=0)
        self.labels = texts(chart.x, document.language)[: chart.limit]
        self.colours = series_colours(len(chart.series), main=chart.main_position)
        self.marks = chart.drawn_marks
        self.ticks = value_ticks(chart)
        self.top = self._draw_legend()

    def mark_colour(self, mark: Mark) -> str:
        """Upright bars keep their colours, and are marked by a pale band behind them."""
        return TONE_COLOURS[mark.tone] if self.chart.kind == "bars" else MARK_COLOURS[mark.tone]

    def _draw_legend(self) -> float:
        """Returns the top of the plot."""
        chart = self.chart
        series = chart.series if len(chart.series) > 1 else []
        names = [self.say(chart.name(column)) for column in series] + [self.say(mark.label) for mark in self.marks]
        colours = [*self.colours[: len(series)], *map(self.mark_colour, self.marks)]
        places = legend_places(names, width=self.width)
        for position, (x, y) in enumerate(places):
            swatch = Rect(x=x, y=y, width=_SWATCH_SIZE, height=_SWATCH_SIZE)
            is_dot = position >= len(series) and chart.kind in ("line", "xy")
            self.canvas.rect(swatch, colour=colours[position], corner_radius=_SWATCH_SIZE / 2 if is_dot else None)
            self.canvas.text(names[position], x=x + _LEGEND_NAME_OFFSET, y=swatch.bottom - 1)
        return plot_top(places)

    def draw_tick_labels(self, axis: Axis, column: Col, *, y: float) -> None:
        """Along a horizontal axis; every other one, if they would touch."""
        labels = [_tick_label(tick, column) for tick in axis.ticks]
        room = (axis.stop - axis.start) / (len(labels) - 1)
        step = math.ceil((max(map(text_width, labels)) + LETTER_WIDTH) / room)
        for tick, label in list(zip(axis.ticks, labels, strict=True))[::step]:
            self.canvas.text(label, x=min(axis.pixel(tick), self.width - text_width(label) / 2), y=y, anchor="middle")

    def draw_rows(self) -> None:
        canvas = self.canvas
        series = self.chart.series[0]
        layout = rows_layout(self.labels, self.ticks, width=self.width, top=self.top)
        canvas.height = layout.canvas_height
        for tick in self.ticks:
            x = layout.axis.pixel(tick)
            canvas.line([(x, layout.top), (x, layout.bottom)], colour=GRID_LINE)
        labels_y = layout.bottom + _FIRST_BASELINE
        self.draw_tick_labels(layout.axis, series, y=labels_y)
        title_y = labels_y + LINE_HEIGHT + _X_TITLE_GAP
        canvas.text(self.say(self.chart.y_title), x=layout.axis.stop, y=title_y, anchor="end", colour=GREY)

        marked = {row: self.mark_colour(mark) for mark in self.marks for row in mark.rows}
        for row, (strip, lines) in enumerate(zip(layout.rows, layout.names, strict=True)):
            for number, line in enumerate(lines):
                y = strip.y + _FIRST_BASELINE + LINE_HEIGHT * number
                canvas.text(line, x=strip.x - _LABEL_GAP, y=y, anchor="end")
            if (value := series.values[row]) is not None:
                canvas.rect(layout.bar(strip, value), colour=marked.get(row, self.colours[0]))


class _UprightPlot:
    """Bars, lines or dots, whose values run up the side."""

    def __init__(self, drawing: _Drawing) -> None:
        self.drawing = drawing
        self.chart = drawing.chart
        self.canvas = drawing.canvas
        self.tick_labels = [_tick_label(tick, self.chart.series[0]) for tick in drawing.ticks]
        self.plot = upright_plot(width=drawing.width, top=drawing.top, tick_labels=self.tick_labels)
        self.y_axis = Axis(ticks=drawing.ticks, start=self.plot.bottom, stop=self.plot.y)
        self.bands = Bands(plot=self.plot, count=len(drawing.labels))

    def draw(self) -> None:
        chart = self.chart
        if chart.kind == "bars":
            for mark in self.drawing.marks:
                for row in mark.rows:
                    self.canvas.rect(self.bands.band(row), colour=self.drawing.mark_colour(mark))
        self._draw_y_axis()
        xs = self._draw_numeric_x_axis() if chart.kind == "xy" else self._draw_category_axis()
        if chart.kind == "bars":
            for index in range(len(chart.series)):
                self._draw_bars(index)
            return
        # The main line lies on top.
        for index in sorted(range(len(chart.series)), key=lambda index: index == chart.main_position):
            self._draw_line(index, xs)
        for mark in self.drawing.marks:
            self._draw_mark(mark, xs)

    def _draw_y_axis(self) -> None:
        plot = self.plot
        self.canvas.upward_text(self.drawing.say(self.chart.y_title), x=_Y_TITLE_X, y=plot.middle_y, colour=GREY)
        for tick, label in zip(self.y_axis.ticks, self.tick_labels, strict=True):
            y = self.y_axis.pixel(tick)
            self.canvas.line([(plot.x, y), (plot.right, y)], colour=GRID_LINE)
            self.canvas.text(label, x=plot.x - _LABEL_GAP, y=y + _HALF_LETTER_HEIGHT, anchor="end")

    def _draw_numeric_x_axis(self) -> Sequence[float | None]:
        """Returns each row's x, or None where its value is blank."""
        column = self.chart.x
        axis = Axis(ticks=x_ticks(self.chart), start=self.plot.x, stop=self.plot.right)
        self.drawing.draw_tick_labels(axis, column, y=self.plot.bottom + _X_LABELS_GAP)
        self._draw_x_title(label_lines=1)
        return [None if value is None else axis.pixel(value) for value in column.values]

    def _draw_category_axis(self) -> Sequence[float | None]:
        """Returns each row's x."""
        centres = self.bands.centres
        by_row = self.bands.label_lines(self.drawing.labels)
        for row, lines in by_row.items():
            for number, line in enumerate(lines):
                y = self.plot.bottom + _X_LABELS_GAP + LINE_HEIGHT * number
                self.canvas.text(line, x=centres[row], y=y, anchor="middle")
        self._draw_x_title(label_lines=max(map(len, by_row.values()), default=0))
        return centres

    def _draw_x_title(self, *, label_lines: int) -> None:
        """It is the last line of the chart."""
        y = self.plot.bottom + _X_LABELS_GAP + LINE_HEIGHT * label_lines + _X_TITLE_GAP
        self.canvas.text(
            self.drawing.say(self.chart.x.heading), x=self.plot.middle_x, y=y, anchor="middle", colour=GREY
        )
        self.canvas.height = y + _HALF_LETTER_HEIGHT

    def _draw_bars(self, index: int) -> None:
        count = len(self.chart.series)
        xs = self.bands.bar_centres(index, count)
        for x, value in zip(xs, self.chart.series[index].values, strict=False):
            if value is not None:
                bar = upright_bar(self.y_axis, value, centre=x, width=self.bands.bar_width(count))
                self.canvas.rect(bar, colour=self.drawing.colours[index])
        self._draw_intervals(index, xs)

    def _points(self, index: int, xs: Sequence[float | None]) -> dict[int, Point]:
        """By row, where it has a value."""
        rows = enumerate(zip(xs, self.chart.series[index].values, strict=False))
        return {row: (x, self.y_axis.pixel(value)) for row, (x, value) in rows if x is not None and value is not None}

    def _draw_line(self, index: int, xs: Sequence[float | None]) -> None:
        chart = self.chart
        colour = self.drawing.colours[index]
        points = list(self._points(index, xs).values())
        if not is_scatter(chart, index):
            width = _MAIN_LINE_WIDTH if index == chart.main_position else _LINE_WIDTH
            self.canvas.line(points, colour=colour, width=width)
        if is_scatter(chart, index) or has_dots(chart):
            for point in points:
                self.canvas.dot(point, radius=_DOT_RADIUS, colour=colour)
        self._draw_intervals(index, xs)

    def _draw_intervals(self, index: int, xs: Sequence[float | None]) -> None:
        if index >= len(self.chart.intervals):
            return
        lows, highs = self.chart.intervals[index]
        for x, low, high in zip(xs, lows.values, highs.values, strict=False):
            if x is None or low is None or high is None:
                continue
            ends = [(x, self.y_axis.pixel(low)), (x, self.y_axis.pixel(high))]
            if self.chart.kind == "bars":
                self.canvas.line(ends, colour=WHITE, width=_INTERVAL_OUTLINE_WIDTH)  # so that it shows on a dark bar
            self.canvas.line(ends, colour=_INTERVAL_COLOUR)

    def _draw_mark(self, mark: Mark, xs: Sequence[float | None]) -> None:
        colour = self.drawing.mark_colour(mark)
        by_series = [self._points(index, xs) for index in mark.series]
        for row in mark.rows:
            points = [own[row] for own in by_series if row in own]
            if len(points) > 1:
                self.canvas.line(points, colour=colour, width=_LINE_WIDTH)
            for point in points:
                self.canvas.dot(point, radius=_MARK_RADIUS, colour=colour)
