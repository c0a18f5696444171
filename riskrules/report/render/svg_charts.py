"""The page's charts."""

import math
from collections.abc import Callable, Sequence

from riskrules.core.text import T, display_width
from riskrules.evaluate.tables import Chart
from riskrules.report.render.cells import Document, series_colours, texts, wrapped
from riskrules.report.render.svg import Canvas

_CHARACTER = 6.3  # pixels, at the usual font size

Scale = Callable[[float], float]


def _ticks(values: Sequence[float], is_share: bool, from_zero: bool) -> dict[float, str]:
    values = [*values, *[0.0] * from_zero] or [0.0]
    low, high = min(values), max(values)
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 5 * 0.999)
    first = math.floor(low / step + 1e-6)
    ticks = (k * step for k in range(first, max(math.ceil(high / step - 1e-6), first + 1) + 1))
    return {tick: f"{tick * 100:.6g}%" if is_share else f"{tick:,.7g}" for tick in ticks}


def _scale(ticks: dict[float, str], start: float, stop: float) -> Scale:
    low, high = min(ticks), max(ticks)
    return lambda value: start + (value - low) / (high - low) * (stop - start)


def chart_svg(chart: Chart, document: Document) -> str:
    labels = texts(chart.x, document.language)[: chart.limit]
    shown = [*chart.series, *(column for pair in chart.intervals for column in pair)]
    values = [value for column in shown for value in column.values[: len(labels)] if value is not None]
    ticks = _ticks(values, chart.series[0].format == "percent", chart.kind != "line")
    canvas = (_rows if chart.kind == "rows" else _upright)(chart, document, labels, ticks)
    canvas.text(4, 16, canvas.title, font_weight="bold", font_size=13)
    return canvas.svg()


def _upright(chart: Chart, document: Document, labels: list[str], ticks: dict[float, str]) -> Canvas:
    canvas, (left, right, top, bottom) = Canvas(document.say(chart.title), 540, 320), (66, 520, 50, 270)
    y, band = _scale(ticks, bottom, top), (right - left) / len(labels)
    canvas.text(
        0, 0, document.say(chart.y_title), "middle", transform=f"translate(12 {(top + bottom) / 2}) rotate(-90)"
    )
    canvas.text((left + right) / 2, 308, document.say(chart.x.heading), "middle")
    for tick, label in ticks.items():
        canvas.line([(left, y(tick)), (right, y(tick))], "E5E5E5")
        canvas.text(left - 6, y(tick) + 4, label, "end")
    if chart.kind == "xy":
        across = _ticks([v for v in chart.x.values if v is not None], chart.x.format == "percent", True)
        x = _scale(across, left, right)
        places, marks = (
            [math.nan if v is None else x(v) for v in chart.x.values],
            [(x(t), text) for t, text in across.items()],
        )
    else:
        places = [left + band * (k + 0.5) for k in range(len(labels))]
        marks = list(zip(places, labels, strict=True))[:: math.ceil((max(map(display_width, labels)) + 1) * 5.6 / band)]
    for place, label in marks:
        canvas.text(place, bottom + 16, label, "middle", font_size=10)
    if chart.marked is not None and chart.marked < len(places):
        canvas.line([(places[chart.marked], top), (places[chart.marked], bottom)], "D9822B")
        canvas.text(places[chart.marked], top - 3, document.say(T("chosen")), "middle", fill="#B5651D", font_size=10)
    legend, width = float(left), band * 0.8 / len(chart.series)
    for k, (series, colour) in enumerate(zip(chart.series, series_colours(len(chart.series)), strict=False)):
        shift = width * (k + 0.5) - band * 0.4 if chart.kind == "bars" else 0
        _series(canvas, chart, k, [place + shift for place in places], y, colour, width)
        if len(chart.series) > 1:
            canvas.add("rect", x=legend, y=24, width=10, height=10, fill=f"#{colour}")
            canvas.text(legend + 14, 33, name := document.say(chart.name(series)))
            legend += 30 + display_width(name) * 5.8
    return canvas


def _series(canvas: Canvas, chart: Chart, k: int, places: list[float], y: Scale, colour: str, width: float) -> None:
    points = [
        (x, y(v)) for x, v in zip(places, chart.series[k].values, strict=False) if v is not None and not math.isnan(x)
    ]
    if chart.kind == "line" or (chart.kind == "xy" and k >= len(chart.intervals)):
        canvas.line(points, colour, 1.8)
    for x, top in points:
        if chart.kind == "bars":
            canvas.add(
                "rect", x=x - width / 2, y=min(top, y(0)), width=width, height=abs(y(0) - top), fill=f"#{colour}"
            )
        else:
            canvas.add("circle", cx=x, cy=top, r=2.6, fill=f"#{colour}")
    for low, high in chart.intervals[k : k + 1]:
        for x, a, b in zip(places, low.values, high.values, strict=False):
            if a is not None:
                if chart.kind == "bars":
                    canvas.line([(x, y(a)), (x, y(b))], "FFFFFF", 2.4)  # so that it shows on a dark bar
                canvas.line([(x, y(a)), (x, y(b))], "333333")


def _rows(chart: Chart, document: Document, labels: list[str], ticks: dict[float, str]) -> Canvas:
    names = [wrapped(label, 32) for label in labels]
    left, top = (
        20
        + _CHARACTER * max(display_width(line) * (1.2 if line.isupper() else 1) for lines in names for line in lines),
        30,
    )
    heights = [13 * len(lines) + 9 for lines in names]
    bottom = top + sum(heights)
    canvas, x = Canvas(document.say(chart.title), 540, bottom + 42), _scale(ticks, left, 515)
    canvas.text((left + 515) / 2, bottom + 34, document.say(chart.y_title), "middle")
    for tick, label in ticks.items():
        canvas.line([(x(tick), top), (x(tick), bottom)], "E5E5E5")
        canvas.text(x(tick), bottom + 15, label, "middle", font_size=10)
    for lines, height, value in zip(names, heights, chart.series[0].values, strict=False):
        for number, line in enumerate(lines):
            canvas.text(left - 6, top + 15 + 13 * number, line, "end")
        if value is not None:
            canvas.add(
                "rect",
                x=min(x(0), x(value)),
                y=top + height / 2 - 7,
                width=abs(x(value) - x(0)),
                height=14,
                fill="#1F4E79",
            )
        top += height
    return canvas
