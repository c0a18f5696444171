"""Values as text, and text in lines."""

import numpy as np
import pytest

from riskrules.core.text import display_width
from riskrules.report.render.cells import number_format, texts, with_intervals, wrapped
from riskrules.report.tables import HIGH, LOW, Col


def column(values, format, heading="Name"):
    return Col(heading, values, format)


@pytest.mark.parametrize(
    ("format", "value", "text", "in_a_spreadsheet"),
    [
        ("count", 12345, "12,345", "#,##0"),
        ("whole", 12345, "12345", "0"),
        ("percent", 0.12345678, "12.35%", "0.00%"),
        ("percent", -1e-9, "0.00%", "0.00%"),
        ("decimal", 0.5, "0.500", "#,##0.000"),
        ("tiny", 0.000012, "1.20e-05", "0.00E+00"),
        ("amount", 9.5, "9.5000", "#,##0.0000"),
        ("amount", -10, "-10.00", "#,##0.00"),
        ("amount", 10_000.2, "10,000", "#,##0"),
    ],
)
def test_text_and_spreadsheet_show_a_figure_alike(format, value, text, in_a_spreadsheet):
    figures = column([value, None], format)
    assert texts(figures, "en") == [text, ""]
    assert number_format(figures) == in_a_spreadsheet


def test_an_interval_folds_into_the_column_before_it():
    columns = [column([5, None], "count"), column([4, None], "count", LOW), column([7, None], "count", HIGH)]
    [shown] = with_intervals(columns, "en")
    assert shown.texts == ["5", ""]
    assert shown.intervals == ["4 – 7", ""]


@pytest.mark.parametrize(
    ("text", "width", "lines"),
    [
        ("", 5, [""]),
        ("one two three", 7, ["one two", "three"]),
        ("one\n\ntwo", 7, ["one", "", "two"]),
        ("abcdefgh", 3, ["abc", "def", "gh"]),
        ("a 负债比率", 6, ["a 负债", "比率"]),
        ("负债", 1, ["负", "债"]),
    ],
)
def test_where_lines_break(text, width, lines):
    assert wrapped(text, width) == lines


def test_wrapped_lines_fit_and_lose_only_spaces():
    rng = np.random.default_rng(0)
    for _ in range(300):
        text = " ".join(rng.choice(["a", "debt", "12,345.67", "负债比率很高", "x" * 30], rng.integers(1, 20)))
        width = int(rng.integers(2, 50))
        lines = wrapped(text, width)
        assert max(map(display_width, lines)) <= width
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        if text.isascii() and width >= 30:
            assert " ".join(lines) == text
