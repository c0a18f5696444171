"""The widths of a sheet's columns and the heights of its rows."""

from itertools import pairwise

import numpy as np
import pytest
from support import table_of

from riskrules.report.render.sheet_layout import (
    CHART_WIDTH,
    POINTS_PER_CHARACTER,
    WIDEST_SHEET,
    sheet_layout,
    sheet_rows,
)
from riskrules.report.tables import Document

DOCUMENT = Document("", "en", ())


def table(values):
    """One row, of texts and counts."""
    return table_of(*(("Name", [value], "text" if isinstance(value, str) else "count") for value in values))


@pytest.mark.parametrize("seed", range(10))
def test_spans_follow_each_other_and_hold_their_figures(seed):
    rng = np.random.default_rng(seed)
    choices = [7, 10**6, 10**15, "short", "long text " * 30]
    rows = [[choices[pick] for pick in rng.integers(0, 5, rng.integers(1, 40))] for _ in range(rng.integers(1, 4))]
    layout = sheet_layout([table(row) for row in rows], DOCUMENT)
    assert sum(layout.widths) <= WIDEST_SHEET
    for row, own in zip(rows, layout.tables, strict=True):
        assert {position for band in own.bands for position in band} == set(range(len(row)))
        for band in own.bands:
            assert band[0].first == 1
            assert all(left.last + 1 == right.first for left, right in pairwise(band.values()))
            for position, span in band.items():
                assert span.width == sum(layout.widths[span.first - 1 : span.last])
                # The digits of a 10-point font are narrower than a column's characters.
                assert isinstance(row[position], str) or span.width > len(f"{row[position]:,}") * 10 / 11


def test_tables_of_one_shape_merge_no_cells():
    layout = sheet_layout([table(["a", 10**15]), table(["long text " * 5, 1])], DOCUMENT)
    assert all(span.first == span.last for own in layout.tables for span in own.bands[0].values())


def test_a_second_chart_begins_just_after_the_first():
    layout = sheet_layout([table(["long text " * 5, 1])], DOCUMENT)
    column, offset = layout.chart_left(1)
    assert layout.chart_left(0) == (0, 0)
    assert CHART_WIDTH < sum(layout.widths[:column]) * POINTS_PER_CHARACTER + offset < CHART_WIDTH + 20


@pytest.mark.parametrize("line_count", [1, 30, 31, 95])
def test_a_long_text_goes_on_in_rows_that_a_spreadsheet_allows(line_count):
    lines = [f"line{number}" for number in range(line_count)]
    rows = sheet_rows(["name", " ".join(lines)], [["name"], lines])
    assert [word for row in rows for word in row.texts[1].split()] == lines
    assert [row.texts[0] for row in rows] == ["name"] + [""] * (len(rows) - 1)
    assert all(13 * len(row.texts[1].split()) < row.height <= 409 for row in rows)


def test_a_long_sheet_has_fewer_columns_and_its_cells_stand_where_they_do_in_a_short_one():
    def layout_of(rows):
        listing = table_of(("Line", [1] * rows, "whole"), ("SQL", ["x" * 80] * rows, "code"))
        return sheet_layout([table(["name", "long text " * 5, "short"]), listing], DOCUMENT)

    def edges(layout):
        spans = (span for own in layout.tables for band in own.bands for span in band.values())
        return [(sum(layout.widths[: span.first - 1]), sum(layout.widths[: span.last])) for span in spans]

    short = layout_of(10)
    long = layout_of(2000)
    assert edges(long) == edges(short) and sum(long.widths) == sum(short.widths)
    assert len(long.widths) < len(short.widths) / 2
