"""Workbooks, read back by openpyxl."""

import math

import pytest
from support import read_back, table_of

from riskrules.core.text import T
from riskrules.report.render.sheet import Formula, Workbook
from riskrules.report.render.sheet_style import FONT, ROW_BORDER, CellStyle
from riskrules.report.render.workbook import build_workbook
from riskrules.report.tables import ChartSpec, Document, Section

STYLE = CellStyle(font=FONT, border=ROW_BORDER)
TEXTS = ["=1+1", "{=A1}", "#N/A", "-5", "007", "https://example.com", "mailto:a@b.c", "<r><t>x</t></r>", " a "]


@pytest.mark.parametrize("columns", [range(1, 2), range(1, 4)])
def test_only_a_formula_is_a_formula(columns):
    book = Workbook()
    sheet = book.create_sheet("Texts")
    for row, value in enumerate([*TEXTS, Formula("1+1"), 1.5, math.nan, math.inf], 1):
        sheet.put_across(value, STYLE, rows=range(row, row + 1), columns=columns)
    cells = read_back(book).active["A"]
    expected = [*((text, "s") for text in TEXTS), ("=1+1", "f"), (1.5, "n"), (None, "n"), (None, "n")]
    assert [(cell.value, cell.data_type) for cell in cells] == expected
    assert [cell.value for cell in cells if cell.quotePrefix] == ["=1+1", "#N/A", "-5"]
    assert not any(cell.hyperlink for cell in cells)


def test_sizes_are_not_rounded_to_pixels_and_the_default_height_is_fixed_too():
    book = Workbook()
    sheet = book.create_sheet("Sizes")
    sheet.widths = [1.95, 30.4]
    sheet.heights = {1: 1, 2: 15, 3: 15.5}
    written = read_back(book).active
    assert [written.column_dimensions[letter].width for letter in "AB"] == pytest.approx(sheet.widths, abs=0.002)
    assert {row: written.row_dimensions[row].height for row in sheet.heights} == pytest.approx(sheet.heights)


def test_a_name_that_looks_like_an_address_stays_a_name_in_a_chart():
    name = "Late!Q1"
    spec = ChartSpec(kind="bars", title=name, y_title=name, x="0", series=["1"])
    table = table_of((name, [0.001, 0.002], "tiny"), (name, [1, 2], "count"), chart_specs=[spec])
    document = Document("", "en", [Section(key="rules", title=T("Rules"), tables=[table])])
    (chart,) = read_back(build_workbook(document)).active._charts
    titles = [own.title.tx.rich.p[0].r[0].t for own in (chart, chart.x_axis, chart.y_axis)]
    assert {text.replace("\u2060", "") for text in [*titles, chart.series[0].tx.v]} == {name}
    assert chart.x_axis.numFmt.formatCode == "0.00E+00"
