"""Native charts, which read cells."""

import math
import re
from collections.abc import Sequence
from typing import Any

from xlsxwriter.utility import xl_range_abs

from riskrules.core.text import T
from riskrules.report.render.cells import number_format, texts
from riskrules.report.render.chart_layout import has_dots, is_scatter, value_ticks, x_ticks
from riskrules.report.render.colours import GRID_LINE, MARK_COLOURS, series_colours
from riskrules.report.render.sheet import NativeChart, Sheet, Workbook
from riskrules.report.render.sheet_style import DEFAULT_FONT, CellStyle
from riskrules.report.tables import Chart, Col, Document, Mark

# Points.
_MARKER_SIZE = 4
_MARK_SIZE = 8
_LINE_WIDTH = 1.25
_MAIN_LINE_WIDTH = 2.0
_INTERVAL_WIDTH = 0.75

_BAR_GAP = 60  # percent of a bar's width
_INTERVAL_COLOUR = "999999"  # shows on a dark bar and on white

_BAR_KINDS = ("bars", "rows")
_CHART_TYPES = {"bars": "column", "rows": "bar", "line": "line", "xy": "scatter"}

_BEFORE_AN_ADDRESS = re.compile(r"!(?=\$?[A-Z]+\$?\d)")
_WORD_JOINER = "\u2060"  # has no width

_Options = dict[str, Any]


class ChartData:
    """The cells that charts read: those of a column's table or, where no sheet shows it, those of a hidden sheet."""

    def __init__(self, book: Workbook, document: Document) -> None:
        self.book = book
        self.document = document
        self._places: dict[Col, tuple[Sheet, int, int]] = {}
        self._hidden = Sheet(name=document.say(T("Chart data")), is_hidden=True)
        self._hidden_columns = 0

    def note_place(self, values: Col, sheet: Sheet, *, row: int, column: int) -> None:
        """Of the first of the values."""
        self._places.setdefault(values, (sheet, row, column))

    def reference(self, values: Col, row_count: int) -> str:
        if values not in self._places:
            self._hide(values)
        sheet, row, column = self._places[values]
        top = row - 1
        return "=" + sheet.from_outside(xl_range_abs(top, column - 1, top + row_count - 1, column - 1))

    def _hide(self, values: Col) -> None:
        self._hidden_columns += 1
        column = self._hidden_columns
        shown = texts(values, self.document.language) if values.is_text else values.values
        style = None if values.is_text else CellStyle(font=DEFAULT_FONT, number_format=number_format(values))
        for row, value in enumerate(shown, 1):
            if value is not None:
                self._hidden.put(value, style, row=row, column=column)
        self.note_place(values, self._hidden, row=1, column=column)

    def finish(self) -> None:
        """Adds the hidden sheet as the last, if any chart reads it."""
        if self._hidden_columns:
            self.book.sheets.append(self._hidden)


def native_chart(
    chart: Chart, data: ChartData, document: Document, *, font_size: float, has_title: bool
) -> NativeChart:
    x_cells = data.reference(chart.x, chart.row_count)
    colours = series_colours(len(chart.series), main=chart.main_position)
    series = [
        {"categories": x_cells, **_series(chart, index, data, document, colour=colour)}
        for index, colour in enumerate(colours)
    ]
    if chart.kind == "rows" and sum(len(mark.rows) for mark in chart.drawn_marks) == chart.row_count:
        series.clear()  # the marked bars would hide them all
    marks = [{"categories": x_cells, **_mark_series(chart, mark, data, document)} for mark in chart.drawn_marks]

    value_axis, other_axis = _axes(chart, document, font_size=font_size)
    title = _title(document.say(chart.title), size=font_size + 1, is_bold=True)
    # Marks on upright bars are dots along their feet, which only a line chart can draw.
    has_lines_on_top = chart.kind == "bars"
    return NativeChart(
        type=_CHART_TYPES[chart.kind],
        series=series if has_lines_on_top else series + marks,
        lines_on_top=marks if has_lines_on_top else [],
        title=title if has_title else {"none": True},
        legend=_legend(chart, font_size=font_size),
        x_axis=value_axis if chart.kind == "rows" else other_axis,
        y_axis=other_axis if chart.kind == "rows" else value_axis,
        has_frame=has_title,
    )


def _series(chart: Chart, index: int, data: ChartData, document: Document, *, colour: str) -> _Options:
    column = chart.series[index]
    series: _Options = {
        "values": data.reference(column, chart.row_count),
        "name": _as_text(document.say(chart.name(column))),
        **_series_look(chart, index, colour=colour),
    }
    if index < len(chart.intervals):
        lows, highs = chart.intervals[index]
        values = column.values[: chart.row_count]
        # The bars of a row chart run along x.
        series["x_error_bars" if chart.kind == "rows" else "y_error_bars"] = {
            "type": "custom",
            "plus_values": _distances(values, highs.values, data),
            "minus_values": _distances(values, lows.values, data),
            "line": {"color": f"#{_INTERVAL_COLOUR}", "width": _INTERVAL_WIDTH},
        }
    return series


def _mark_series(chart: Chart, mark: Mark, data: ChartData, document: Document) -> _Options:
    """A series that has only the marked values."""
    colour = MARK_COLOURS[mark.tone]
    form = chart.series[0].format
    series: _Options = {"name": _as_text(document.say(mark.label))}
    if chart.kind == "xy":
        xs = [chart.x.values[row] for row in mark.rows for _ in mark.series]
        ys = [chart.series[index].values[row] for row in mark.rows for index in mark.series]
        series["categories"] = data.reference(Col("", xs, chart.x.format), len(xs))
        series["values"] = data.reference(Col("", ys, form), len(ys))
    else:
        values = [0] * chart.row_count if chart.kind == "bars" else chart.series[mark.series[0]].values
        marked = [values[row] if row in mark.rows else None for row in range(chart.row_count)]
        series["values"] = data.reference(Col("", marked, form), chart.row_count)
    if chart.kind == "rows":
        return series | _bars(chart, colour=colour)
    return series | _line(colour=colour, width=_LINE_WIDTH if len(mark.series) > 1 else 0, marker_size=_MARK_SIZE)


def _series_look(chart: Chart, index: int, *, colour: str) -> _Options:
    if chart.kind in _BAR_KINDS:
        return _bars(chart, colour=colour)
    if is_scatter(chart, index):
        return _line(colour=colour, width=0, marker_size=_MARKER_SIZE)
    width = _MAIN_LINE_WIDTH if index == chart.main_position else _LINE_WIDTH
    return _line(colour=colour, width=width, marker_size=_MARKER_SIZE if has_dots(chart) else 0)


def _bars(chart: Chart, *, colour: str) -> _Options:
    overlap = 100 if chart.kind == "rows" else 0  # percent; a marked bar covers the plain one
    return {"fill": {"color": f"#{colour}"}, "gap": _BAR_GAP, "overlap": overlap}


def _line(*, colour: str, width: float, marker_size: int) -> _Options:
    """A width or a size of 0 leaves the line or the markers out."""
    paint = {"color": f"#{colour}"}
    dots = {"type": "circle", "size": marker_size, "fill": paint, "border": paint}
    return {
        "fill": paint,
        "line": {**paint, "width": width} if width else {"none": True},
        "marker": dots if marker_size else {"type": "none"},
    }


def _distances(values: Sequence[float | None], ends: Sequence[float | None], data: ChartData) -> str:
    """A spreadsheet wants an interval's ends as distances from the values, which no table holds."""
    pairs = zip(values, ends, strict=False)
    distances = [0.0 if value is None or end is None else abs(end - value) for value, end in pairs]
    return data.reference(Col("", distances, "decimal"), len(distances))


def _legend(chart: Chart, *, font_size: float) -> _Options:
    if len(chart.series) == 1 and not chart.drawn_marks:
        return {"none": True}
    # Spreadsheets disagree on the order of a row chart's entries, so there the only series keeps its own.
    names_only_marks = len(chart.series) == 1 and chart.kind != "rows"
    return {"position": "top", "font": {"size": font_size}, "delete_series": [0] if names_only_marks else []}


def _axes(chart: Chart, document: Document, *, font_size: float) -> tuple[_Options, _Options]:
    """That of the values, and the other."""
    shared = {"num_font": {"size": font_size}, "major_tick_mark": "none", "minor_tick_mark": "none"}
    value_axis: _Options = {
        **shared,
        **_title(document.say(chart.y_title), size=font_size),
        **_scale(value_ticks(chart), chart.series[0]),
        "major_gridlines": {"visible": True, "line": {"color": f"#{GRID_LINE}"}},
    }
    other_axis: _Options = {
        **shared,
        "major_gridlines": {"visible": False},
        "label_position": "low",  # clear of negative bars
    }
    if chart.kind == "xy":
        other_axis |= _scale(x_ticks(chart), chart.x)
    elif not chart.x.is_text:
        other_axis["num_format"] = number_format(chart.x)
    if chart.kind == "rows":
        other_axis["reverse"] = True  # the first row on top
        other_axis["crossing"] = "max"  # and the ticks still at the bottom
    else:
        other_axis |= _title(document.say(chart.x.heading), size=font_size)
    return value_axis, other_axis


def _scale(ticks: Sequence[float], column: Col) -> _Options:
    """The same ticks as on the page."""
    step = ticks[1] - ticks[0]
    shown_step = 100 * step if column.is_percent else step
    decimals = max(-math.floor(math.log10(shown_step) + 1e-6), 0)
    code = "#,##0" + ("." + "0" * decimals if decimals else "") + ("%" if column.is_percent else "")
    return {"min": round(ticks[0], 12), "max": round(ticks[-1], 12), "major_unit": step, "num_format": code}


def _title(text: str, *, size: float, is_bold: bool = False) -> _Options:
    return {"name": _as_text(text.replace("\n", " ")), "name_font": {"size": size, "bold": is_bold}}


def _as_text(name: str) -> str:
    """XlsxWriter would take a name such as "Late!Q1" for the address of a cell."""
    return _BEFORE_AN_ADDRESS.sub(f"!{_WORD_JOINER}", name)
