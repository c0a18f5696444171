"""Where the parts of the page's charts stand, in pixels. Nothing is drawn here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.text import display_width
from riskrules.report.render.geometry import Axis, Rect
from riskrules.report.tables import Chart

CANVAS_WIDTH = 540

# Upright charts, whose values run up the side.
UPRIGHT_HEIGHT = 320
UPRIGHT_PLOT = Rect(x=66, y=50, width=454, height=220)
_BARS_SHARE = 0.8  # of a category's band; the rest parts it from its neighbours
_SMALL_LETTER_WIDTH = 5.6

# Row charts, with a named bar on each row.
LINE_HEIGHT = 13
_ROWS_TOP = 30
_ROWS_RIGHT = 515
_ROWS_FOOT = 42  # for the ticks and the axis title
_ROW_PADDING = 9
_ROW_BAR_HEIGHT = 14
_NAME_MARGINS = 20
_LETTER_WIDTH = 6.3
_CAPITALS_FACTOR = 1.2


def is_scatter(chart: Chart, index: int) -> bool:
    """Whether a series is dots with no line: in an xy chart, one with intervals holds separate observations."""
    return chart.kind == "xy" and index < len(chart.intervals)


@dataclass(frozen=True, kw_only=True)
class Bands:
    """The width of an upright chart, shared evenly between its categories."""

    count: int

    @property
    def width(self) -> float:
        return UPRIGHT_PLOT.width / self.count

    @property
    def centres(self) -> list[float]:
        return [UPRIGHT_PLOT.x + self.width * (index + 0.5) for index in range(self.count)]

    def label_step(self, labels: Sequence[str]) -> int:
        """Labels do not touch if only one in this many is written."""
        letters = max(map(display_width, labels)) + 1
        return math.ceil(letters * _SMALL_LETTER_WIDTH / self.width)

    def bar_width(self, series_count: int) -> float:
        return self.width * _BARS_SHARE / series_count

    def bar_centres(self, series_index: int, series_count: int) -> list[float]:
        """The x of one series' bar in each band, where the series stand side by side."""
        shift = self.bar_width(series_count) * (series_index + 0.5) - self.width * _BARS_SHARE / 2
        return [centre + shift for centre in self.centres]


def upright_bar(axis: Axis, value: float, *, centre: float, width: float) -> Rect:
    """The bar from zero up, or down, to a value."""
    zero = axis.pixel(0)
    end = axis.pixel(value)
    return Rect(x=centre - width / 2, y=min(zero, end), width=width, height=abs(end - zero))


@dataclass(frozen=True, kw_only=True)
class RowsLayout:
    """A row chart: names on the left, and bars along an axis on the right."""

    axis: Axis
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


def rows_layout(names: Sequence[Sequence[str]], ticks: Sequence[float]) -> RowsLayout:
    """`names` holds the lines of each row's name. The plot takes the width that the longest line leaves."""
    left = _NAME_MARGINS + _LETTER_WIDTH * max(_letters(line) for lines in names for line in lines)
    rows = []
    bottom = _ROWS_TOP
    for lines in names:
        height = LINE_HEIGHT * len(lines) + _ROW_PADDING
        rows.append(Rect(x=left, y=bottom, width=_ROWS_RIGHT - left, height=height))
        bottom += height
    return RowsLayout(axis=Axis(ticks=ticks, start=left, stop=_ROWS_RIGHT), rows=rows, top=_ROWS_TOP, bottom=bottom)


def _letters(line: str) -> float:
    return display_width(line) * _CAPITALS_FACTOR if line.isupper() else display_width(line)
