"""A workbook as plain data, which may be filled in any order. xlsx.py writes it.

Rows and columns count from 1. Widths are in characters, and all other lengths in points.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, product
from typing import Any

from riskrules.report.render.sheet_style import CellStyle

# Settings of a chart, by XlsxWriter's names.
ChartOptions = Mapping[str, Any]


@dataclass(frozen=True)
class Formula:
    """Only this is ever calculated. A str stays text, even if it begins with = or spells an error."""

    text: str  # without the =


CellValue = str | float | Formula | None


@dataclass(frozen=True, kw_only=True)
class NativeChart:
    type: str
    series: Sequence[ChartOptions]
    lines_on_top: Sequence[ChartOptions]  # the series of a line chart that shares the axes
    title: ChartOptions
    legend: ChartOptions
    x_axis: ChartOptions  # the one that runs across
    y_axis: ChartOptions
    has_frame: bool


@dataclass(frozen=True, kw_only=True)
class PlacedChart:
    chart: NativeChart
    row: int
    column: int
    left: float = 0  # from the corner of that cell
    top: float = 0
    width: float
    height: float
    grows_with_cells: bool = False


@dataclass(frozen=True, kw_only=True)
class PrintSetup:
    """For A4 pages that each hold the sheet's whole width."""

    is_portrait: bool = False
    is_one_page: bool = False
    page_ends: Sequence[int] = ()  # the last row of each page but the last


@dataclass(kw_only=True, eq=False)
class Sheet:
    name: str
    is_hidden: bool = False
    cells: dict[tuple[int, int], tuple[CellValue, CellStyle | None]] = field(default_factory=dict)  # by row and column
    merged: list[tuple[range, range]] = field(default_factory=list)  # rows and columns
    links: dict[tuple[int, int], str] = field(default_factory=dict)  # the address to which a cell leads
    drop_downs: dict[tuple[int, int], str] = field(default_factory=dict)  # the address of a cell's choices
    charts: list[PlacedChart] = field(default_factory=list)
    widths: Sequence[float] = ()
    heights: dict[int, float] = field(default_factory=dict)  # by row
    frozen_rows: int = 0
    zoom: int = 100  # percent
    print_setup: PrintSetup | None = None
    printed_rows: int = 0  # of the columns that have a width; 0 prints whatever the sheet holds
    repeated_rows: range = range(0)  # at the top of each further page

    def put(self, value: CellValue, style: CellStyle | None = None, *, row: int, column: int) -> None:
        self.cells[row, column] = (value, style)

    def put_across(self, value: CellValue, style: CellStyle, *, rows: range, columns: range) -> None:
        """The cells are merged, if they are several."""
        self.cells[rows.start, columns.start] = (value, style)
        if len(rows) > 1 or len(columns) > 1:
            self.merged.append((rows, columns))

    def put_down(self, values: Sequence[CellValue], styles: Sequence[CellStyle], *, row: int, columns: range) -> None:
        """A value on each row from this one on, across these columns."""
        rows = range(row, row + len(values))
        self.cells.update(zip(product(rows, columns[:1]), zip(values, styles, strict=True), strict=True))
        if len(columns) > 1:
            self.merged += [(range(own, own + 1), columns) for own in rows]

    def from_outside(self, address: str) -> str:
        """The address of some of its cells, as another sheet must write it."""
        name = self.name.replace("'", "''")
        return f"'{name}'!{address}"


@dataclass(kw_only=True)
class Workbook:
    title: str = ""
    sheets: list[Sheet] = field(default_factory=list)

    def create_sheet(self, name: str, *, index: int | None = None, is_hidden: bool = False) -> Sheet:
        """By default as the last. A name that is taken gets a number."""
        taken = {sheet.name.lower() for sheet in self.sheets}
        names = chain([name], (f"{name}{number}" for number in count(1)))
        sheet = Sheet(name=next(own for own in names if own.lower() not in taken), is_hidden=is_hidden)
        self.sheets.insert(len(self.sheets) if index is None else index, sheet)
        return sheet
