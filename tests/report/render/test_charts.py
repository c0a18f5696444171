"""The geometry of the page's charts, read back from the SVG."""

from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from riskrules.report.render.chart_layout import NARROW, WIDE
from riskrules.report.render.geometry import round_ticks
from riskrules.report.render.svg_charts import chart_svg
from riskrules.report.tables import Chart, Col, Document, Mark

SEEDS = range(12)
ROUNDING = 0.25  # pixels: every coordinate is written to a tenth


def column(values, format="amount"):
    return Col("Name", values, format)


def chart(kind, x, series, **options):
    return Chart(kind=kind, title="Title", x=x, series=series, y_title="Value", **options)


def drawn(kind, series, x=None, intervals=(), format="amount", width=WIDE, **options):
    names = column([f"Row {row}" for row in range(len(series[0]))], "text")
    columns = [column(values, format) for values in series]
    ends = [(column(lows, format), column(highs, format)) for lows, highs in intervals]
    made = chart(kind, x or names, columns, intervals=ends, **options)
    return ElementTree.fromstring(chart_svg(made, Document("", "en", ()), width))


def random_values(rng, count):
    return (rng.uniform(rng.choice([-1, 0, 0.5]), 1, count) * 10.0 ** rng.integers(-3, 6)).tolist()


def numbers(shape, *names):
    return [float(shape.get(name)) for name in names]


def points(line):
    return [tuple(map(float, point.split(","))) for point in line.get("points").split()]


def lines(svg, colour):
    return [points(line) for line in svg.iter("polyline") if line.get("stroke") == colour]


def bars(svg):
    """Every rectangle but the background and the legend's."""
    return [rect for rect in svg.findall("rect[@x]") if (rect.get("width"), rect.get("height")) != ("10", "10")]


def label_value(label):
    return float(label[:-1]) / 100 if label.endswith("%") else float(label.replace(",", ""))


def value_scale(svg, is_across=False):
    """From values to pixels, as a reader finds it: by the grid lines and the labels written with them."""
    pixels = [line[0][0 if is_across else 1] for line in lines(svg, "#E5E5E5")]
    anchor = "middle" if is_across else "end"
    labels = [text.text for text in svg.findall(f"text[@text-anchor='{anchor}']")]
    values = list(map(label_value, labels))
    if len(values) < len(pixels):
        pixels = pixels[:: -(-len(pixels) // len(values))]
    return np.poly1d(np.polyfit(values, pixels, 1))


@pytest.mark.parametrize("from_zero", [False, True])
def test_ticks_cover_the_values_in_a_few_round_steps(from_zero):
    rng = np.random.default_rng(0)
    for _ in range(500):
        values = random_values(rng, rng.integers(2, 6))
        ticks = round_ticks(values, from_zero=from_zero)
        covered = [*values, 0] if from_zero else values
        step = ticks[1] - ticks[0]
        assert 2 <= len(ticks) <= 7
        assert ticks[0] - 1e-5 * step <= min(covered) < ticks[1]
        assert ticks[-2] < max(covered) <= ticks[-1] + 1e-5 * step
        assert np.diff(ticks) == pytest.approx(step)
        assert f"{step:.4e}"[:6] in ("1.0000", "2.0000", "5.0000")
        assert ticks[0] / step == pytest.approx(round(ticks[0] / step))


@pytest.mark.parametrize("values", [[], [None], [0], [7, 7], [-3], [0.3, 0.1 + 0.2]])
def test_an_axis_has_a_length_even_for_one_value_or_none(values):
    ticks = round_ticks(values, from_zero=False)
    assert ticks[-1] > ticks[0]
    assert all(ticks[0] - 1e-9 <= value <= ticks[-1] + 1e-9 for value in values if value is not None)


def test_a_rounding_error_adds_no_tick():
    assert round_ticks([0.1 + 0.2], from_zero=True) == pytest.approx([0, 0.1, 0.2, 0.3])


@pytest.mark.parametrize("kind", ["bars", "rows", "line", "xy"])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_shape_is_inside_the_canvas(kind, seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 40)
    series = [[*random_values(rng, count), None] for _ in range(rng.integers(1, 4))]
    interval = [[None if value is None else value * factor for value in series[0]] for factor in (0.5, 1.5)]
    x = column([None, *random_values(rng, count)]) if kind == "xy" else None
    svg = drawn(
        kind,
        series,
        x,
        [interval],
        marks=[Mark(rows=[seed % 2], label="Marked", tone="act")],
        width=(WIDE, NARROW)[seed // 2 % 2],
    )

    corners = [point for line in svg.iter("polyline") for point in points(line)]
    corners += [numbers(dot, "cx", "cy") for dot in svg.iter("circle")]
    corners += [numbers(text, "x", "y") for text in svg.iter("text")]
    for rect in svg.findall("rect[@x]"):
        left, top, width, height = numbers(rect, "x", "y", "width", "height")
        assert width >= 0 and height >= 0
        corners += [(left, top), (left + width, top + height)]
    assert (np.array(corners) >= 0).all()
    assert (np.array(corners) <= numbers(svg, "width", "height")).all()


@pytest.mark.parametrize("kind", ["bars", "rows"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_bar_runs_from_zero_to_its_value(kind, seed):
    values = random_values(np.random.default_rng(seed), 9)
    svg = drawn(kind, [values], format="percent" if seed % 2 else "amount")
    pixel = value_scale(svg, is_across=kind == "rows")
    extents = [numbers(bar, "x", "width") if kind == "rows" else numbers(bar, "y", "height") for bar in bars(svg)]
    for (start, length), value in zip(extents, values, strict=True):
        assert [start, start + length] == pytest.approx(sorted([pixel(0), pixel(value)]), abs=ROUNDING)
    lengths = np.array([length for _, length in extents])
    assert lengths == pytest.approx(np.abs(values) / np.abs(values).max() * lengths.max(), abs=ROUNDING)
    assert (pixel(1) > pixel(0)) == (kind == "rows")


@pytest.mark.parametrize("series_count", [1, 2, 3])
def test_the_bars_of_a_row_stand_side_by_side_over_its_label(series_count):
    svg = drawn("bars", [[1, 2, 3, 4]] * series_count)
    extents = sorted(numbers(bar, "x", "width") for bar in bars(svg))
    assert all(left + width <= next_left + ROUNDING for (left, width), (next_left, _) in pairwise(extents))
    centres = np.array([left + width / 2 for left, width in extents]).reshape(4, series_count).mean(axis=1)
    labels = [float(text.get("x")) for text in svg.iter("text") if text.text.startswith("Row")]
    assert centres == pytest.approx(labels, abs=ROUNDING)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_interval_stands_on_its_bar_and_ends_at_its_limits(seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0.1, 0.5, (2, 6))
    lows = values * rng.uniform(0.2, 1, values.shape)
    highs = values * rng.uniform(1, 2, values.shape)
    svg = drawn("bars", values, intervals=list(zip(lows, highs, strict=True)), format="percent")
    pixel = value_scale(svg)
    for ends, bar, low, high in zip(lines(svg, "#333333"), bars(svg), lows.flat, highs.flat, strict=True):
        left, width = numbers(bar, "x", "width")
        middle = left + width / 2
        assert np.ravel(ends) == pytest.approx([middle, pixel(low), middle, pixel(high)], abs=ROUNDING)


def marks(svg):
    return [tuple(numbers(dot, "cx", "cy")) for dot in svg.iter("circle") if dot.get("fill") == "#111111"]


def test_a_line_joins_its_values_skips_blanks_and_marks_the_chosen_row():
    svg = drawn("line", [[0.71, None, 0.78, 0.74]], marks=[Mark(rows=[1, 2], label="Chosen")])
    [line] = lines(svg, "#1F4E79")
    assert [y for _, y in line] == pytest.approx(value_scale(svg)([0.71, 0.78, 0.74]), abs=ROUNDING)
    assert marks(svg) == [line[1]]
    assert "Chosen" in svg.itertext()


def test_a_mark_between_two_series_spans_their_gap():
    gap = Mark(rows=[1], label="KS", series=(0, 1))
    svg = drawn("xy", [[0, 0.2, 1], [0, 0.7, 1]], column([0, 0.3, 1]), marks=[gap])
    [[(x, bottom), (same_x, top)]] = lines(svg, "#111111")
    assert x == same_x
    assert [bottom, top] == pytest.approx(value_scale(svg)([0.2, 0.7]), abs=ROUNDING)


def test_a_marked_bar_has_a_band_behind_it_and_a_mark_without_rows_has_no_legend():
    options = {
        "marks": [Mark(rows=[1], label="Declined", tone="decline"), Mark(rows=[], label="Referred", tone="refer")]
    }
    svg = drawn("bars", [[1, 2, 3]], **options)
    band, *others = [numbers(bar, "x", "width") for bar in bars(svg)]
    assert [band[0] < left < band[0] + band[1] for left, _ in others] == [False, True, False]
    assert "Declined" in svg.itertext() and "Referred" not in svg.itertext()


def test_ranges_label_every_bin_on_as_many_lines_as_they_need():
    labels = [f"> {low} to {low + 5000}" for low in range(10_000, 50_000, 5000)]
    svg = drawn("bars", [[1] * len(labels)], column(labels, "text"))
    written = " ".join(text.text for text in svg.findall("text[@text-anchor='middle']"))
    assert " ".join(labels) in written


def test_an_xy_chart_spaces_its_dots_by_x_and_joins_only_series_without_intervals():
    svg = drawn("xy", [[1, 2, 3], [2, 3, 4]], column([0, 1, 4]), [([0, 1, 2], [2, 3, 4])])
    first, second, third = [float(dot.get("cx")) for dot in svg.iter("circle")][:3]
    assert (second - first) / (third - first) == pytest.approx(1 / 4, abs=0.001)
    assert not lines(svg, "#9DB4CE")
    assert len(lines(svg, "#1F4E79")) == 1


def test_rows_beyond_the_limit_are_neither_drawn_nor_scaled_for():
    svg = drawn("bars", [[1, 2, 1000]], limit=2)
    assert len(bars(svg)) == 2
    assert float(bars(svg)[1].get("height")) > float(svg.get("height")) / 2


def test_crowded_labels_are_thinned_out():
    svg = drawn("bars", [[1] * 60], column([f"2024-{row:02}" for row in range(60)], "text"))
    xs = [float(text.get("x")) for text in svg.iter("text") if text.text.startswith("2024")]
    assert np.diff(xs).min() > len("2024-59") * 6


def test_a_users_text_is_escaped():
    svg = drawn("rows", [[1]], column(["<b>&"], "text"))
    assert "<b>&" in [text.text for text in svg.iter("text")]
