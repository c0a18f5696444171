"""Where the parts of the page's charts stand, in pixels. Nothing is drawn here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.text import display_width
from riskrules.report.render.cells import wrapped
from riskrules.report.render.geometry import Axis, Point, Rect, round_ticks
from riskrules.report.tables import Chart

# A narrow chart fills half a printed page, or a phone, with its letters at full size.
WIDE = 540
NARROW = 336

LINE_HEIGHT = 13
LETTER_WIDTH = 6.1  # of a digit
_SMALL_LETTER_SAVING = 0.12
_CAPITAL_EXTRA = 0.25
_TOP_MARGIN = 8
_RIGHT_MARGIN = 18

_LEGEND_LINE = 16
_LEGEND_ENTRY_WIDTH = 26  # without its name

# Upright charts, whose values run up the side.
_PLOT_HEIGHTS = {WIDE: 210, NARROW: 135}
_Y_TITLE_ROOM = 28
_BARS_SHARE = 0.8  # of a category's band; the rest parts it from its neighbours
_MOST_LABEL_LINES = 3
_LABELS_GAP = 4
_MOST_DOTS = 16
# Row charts, with a named bar on each row.
_ROWS_FOOT = 38  # for the ticks and the axis title
_ROW_PADDING = 7
_ROW_BAR_HEIGHT = 13
_NAME_MARGINS = 14
_NAMES_SHARE = 0.4  # of the width, at most


def is_scatter(chart: Chart, index: int) -> bool:
    """Whether a series is dots with no line: in an xy chart, one with intervals holds separate observations."""
    return chart.kind == "xy" and index < len(chart.intervals)


def has_dots(chart: Chart) -> bool:
    """Whether a line shows its points. A curve of many is better without."""
    return chart.kind == "line" or chart.row_count <= _MOST_DOTS


def value_ticks(chart: Chart) -> list[float]:
    plotted = [*chart.series, *(end for interval in chart.intervals for end in interval)]
    values = [value for column in plotted for value in column.values[: chart.limit]]
    return round_ticks(values, from_zero=chart.kind != "line" and not chart.is_zoomed)


def x_ticks(chart: Chart) -> list[float]:
    """Of an xy chart."""
    return round_ticks(chart.x.values, from_zero=not chart.is_zoomed)


def text_width(text: str) -> float:
    small_letters = sum(character.islower() for character in text)
    capitals = sum(character.isupper() for character in text)
    return LETTER_WIDTH * (display_width(text) - _SMALL_LETTER_SAVING * small_letters + _CAPITAL_EXTRA * capitals)


def legend_places(names: Sequence[str], *, width: int) -> list[Point]:
    """The top left corner of each entry. They run on over as many lines as they need."""
    places = []
    x = 0.0
    y = 2.0
    for name in names:
        entry_width = _LEGEND_ENTRY_WIDTH + text_width(name)
        if x and x + entry_width > width:
            x = 0
            y += _LEGEND_LINE
        places.append((x, y))
        x += entry_width
    return places


def plot_top(legend: Sequence[Point]) -> float:
    return _TOP_MARGIN + (legend[-1][1] + _LEGEND_LINE if legend else 0)


def upright_plot(*, width: int, top: float, tick_labels: Sequence[str]) -> Rect:
    left = _Y_TITLE_ROOM + max(map(text_width, tick_labels))
    return Rect(x=left, y=top, width=width - left - _RIGHT_MARGIN, height=_PLOT_HEIGHTS[width])


@dataclass(frozen=True, kw_only=True)
class Bands:
    """The width of an upright chart, shared evenly between its categories."""

    plot: Rect
    count: int

    @property
    def width(self) -> float:
        return self.plot.width / self.count

    @property
    def centres(self) -> list[float]:
        return [self.plot.x + self.width * (index + 0.5) for index in range(self.count)]

    def label_lines(self, labels: Sequence[str]) -> dict[int, list[str]]:
        """By row, the lines of those labels that can be written without touching: all, or one in so many."""
        words = [word for label in labels for word in label.split() or [""]]
        longest_word = max(map(text_width, words))
        for step in range(math.ceil((longest_word + _LABELS_GAP) / self.width), self.count + 1):
            letters = max(int(step * self.width / LETTER_WIDTH) - 1, *map(display_width, words))
            lines = {row: wrapped(labels[row], letters) for row in range(0, self.count, step)}
            if max(map(len, lines.values())) <= _MOST_LABEL_LINES:
                return lines
        return {}

    def bar_width(self, series_count: int) -> float:
        return self.width * _BARS_SHARE / series_count

    def bar_centres(self, series_index: int, series_count: int) -> list[float]:
        """The x of one series' bar in each band, where the series stand side by side."""
        shift = self.bar_width(series_count) * (series_index + 0.5) - self.width * _BARS_SHARE / 2
        return [centre + shift for centre in self.centres]

    def band(self, row: int) -> Rect:
        return Rect(x=self.plot.x + self.width * row, y=self.plot.y, width=self.width, height=self.plot.height)


def upright_bar(axis: Axis, value: float, *, centre: float, width: float) -> Rect:
    """The bar from zero up, or down, to a value."""
    zero = axis.pixel(0)
    end = axis.pixel(value)
    return Rect(x=centre - width / 2, y=min(zero, end), width=width, height=abs(end - zero))


@dataclass(frozen=True, kw_only=True)
class RowsLayout:
    """A row chart: names on the left, and bars along an axis on the right."""

    axis: Axis
    names: Sequence[Sequence[str]]  # the lines of each
    rows: Sequence[Rect]  # the strip of the plot beside each name
    top: float
    bottom: float

    @property
    def canvas_height(self) -> float:
        return self.bottom + _ROWS_FOOT

    def bar(self, row: Rect, value: float) -> Rect:
        """The bar from zero to a value."""
        zero = self.axis.pixel(0)
        end = self.axis.pixel(value)
        top = row.middle_y - _ROW_BAR_HEIGHT / 2
        return Rect(x=min(zero, end), y=top, width=abs(end - zero), height=_ROW_BAR_HEIGHT)


def rows_layout(labels: Sequence[str], ticks: Sequence[float], *, width: int, top: float) -> RowsLayout:
    """The plot takes the width that the longest line of a name leaves."""
    names = [wrapped(label, int(_NAMES_SHARE * width / LETTER_WIDTH)) for label in labels]
    left = _NAME_MARGINS + max(text_width(line) for lines in names for line in lines)
    right = width - _RIGHT_MARGIN
    rows = []
    bottom = top
    for lines in names:
        height = LINE_HEIGHT * len(lines) + _ROW_PADDING
        rows.append(Rect(x=left, y=bottom, width=right - left, height=height))
        bottom += height
    return RowsLayout(axis=Axis(ticks=ticks, start=left, stop=right), names=names, rows=rows, top=top, bottom=bottom)
