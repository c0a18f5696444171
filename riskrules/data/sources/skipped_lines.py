"""Lines among the loans that are none: empty rows, repeated headers, titles, rows of units, totals and footers.

Dropping an applicant is the worse mistake. So a row is skipped only on evidence, and where in doubt it stays a loan.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain

import polars as pl

from riskrules.data.sources.header import DASHES
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.names import is_unnamed
from riskrules.data.sources.neighbours import MANY_VALUES, Neighbours, Row, starts_no_number
from riskrules.data.sources.totals import total_rows
from riskrules.data.types.numbers import is_number
from riskrules.data.types.units import UNIT_HEADING, is_unit

_NOTE = re.compile(
    r"(?i)^\W*(\d[\d,]* (rows?|records?)|page \d|end of |(total|source|notes?)\b.*:"
    r"|(generated|exported|created|printed)\b.*[ :]|数据来源|备注|注[:：]|制表|共\s*\d)"
)


def lines_to_skip(
    frame: pl.DataFrame, landmarks: Landmarks, *, ragged: Collection[int] = (), is_first: bool, is_last: bool
) -> dict[int, str]:
    """The kind of each such row of a batch, by its position. `ragged` rows had too few or too many cells."""
    # Polars reads names such as * as patterns, so the columns go by their positions.
    cells = pl.DataFrame([column.alias(str(j)) for j, column in enumerate(frame)])
    neighbours = Neighbours(cells, frame.columns, landmarks)
    kinds = dict.fromkeys(_empty_rows(neighbours), "empty")
    kinds |= dict.fromkeys(_repeated_headers(neighbours), "repeated")
    kinds |= dict.fromkeys(_unit_rows(neighbours), "title")
    kinds |= dict.fromkeys(_Titles(neighbours, ragged).positions(), "title")
    kinds |= dict.fromkeys(total_rows(neighbours, skipped=kinds.keys(), is_first=is_first, is_last=is_last), "total")
    end = len(frame)
    while is_last and end - 1 in kinds:
        end -= 1
        if kinds[end] in ("title", "total"):
            kinds[end] = "footer"
    return kinds


def without_rows(frame: pl.DataFrame, positions: Collection[int]) -> pl.DataFrame:
    return frame.filter(~pl.int_range(pl.len()).is_in(list(positions))) if positions else frame


def _rows_where(cells: pl.DataFrame, tests: Iterable[pl.Expr]) -> pl.Series:
    """The positions of the rows that pass every test. Most fail the first, so the rest see few rows."""
    tests = iter(tests)
    suspects = cells.select(next(tests)).to_series().arg_true()
    if not len(suspects):
        return suspects
    others = list(tests)
    if not others:
        return suspects
    return suspects.filter(cells[suspects].select(pl.all_horizontal(others)).to_series())


def _is_empty(column: str) -> pl.Expr:
    return pl.col(column).is_null() | (pl.col(column).str.strip_chars() == "")


def _unless_number(neighbours: Neighbours) -> list[pl.Expr]:
    """A quick first test, which spares the others every row with a number in one number column."""
    columns = [j for j in neighbours.number_columns if not is_number(neighbours.names[j])]
    return [starts_no_number(pl.nth(j)) for j in columns[:1]]


def _empty_rows(neighbours: Neighbours) -> pl.Series:
    # A line of dashes, which underlines a header or says that columns have no unit, holds no more.
    tests = (pl.col(column).str.strip_chars(DASHES).fill_null("") == "" for column in neighbours.cells.columns)
    return _rows_where(neighbours.cells, chain(_unless_number(neighbours), tests))


def _repeated_headers(neighbours: Neighbours) -> Iterable[int]:
    named = {j: name for j, name in enumerate(neighbours.names) if not is_unnamed(name)}
    tests = (pl.nth(j).str.strip_chars() == name for j, name in named.items())
    return _rows_where(neighbours.cells, chain(_unless_number(neighbours), tests)) if len(named) > 1 else ()


def _unit_rows(neighbours: Neighbours) -> Iterable[int]:
    """Rows without a number, in which a number column names its unit."""
    columns = [str(j) for j in neighbours.number_columns]
    if not columns:
        return ()

    def tests() -> Iterator[pl.Expr]:
        yield from (starts_no_number(pl.col(column)) for column in columns)
        yield pl.any_horizontal(pl.col(columns).str.contains(UNIT_HEADING))

    rows = neighbours.rows(_rows_where(neighbours.cells, tests()))
    return [
        position
        for position, row in rows.items()
        if not any(is_number(cell) and not is_unit(cell) for cell in row.values())
        and not _names_a_loan(row, neighbours)
    ]


def _names_a_loan(row: Row, neighbours: Neighbours) -> bool:
    return any(
        neighbours.is_known(j, cell) or (j == neighbours.id_column and re.search(r"\d", cell))
        for j, cell in row.items()
    )


class _Titles:
    """Rows with one filled cell, whose word does not belong in its column."""

    def __init__(self, neighbours: Neighbours, ragged: Collection[int]) -> None:
        self.neighbours = neighbours
        self.ragged = ragged
        self.width = neighbours.cells.width

    def positions(self) -> list[int]:
        rows = self.neighbours.rows(_rows_where(self.neighbours.cells, self._tests()))
        return [
            position for position, row in rows.items() for j, cell in row.items() if self._is_title(position, j, cell)
        ]

    def _tests(self) -> Iterator[pl.Expr]:
        cells = self.neighbours.cells
        if self.width == 1:
            yield pl.all().str.contains(r"\p{L}.*[ :]")
            return
        two_fullest = sorted(cells.columns, key=lambda column: cells[column].null_count())[:2]
        yield pl.any_horizontal(pl.col(two_fullest).is_null())
        yield pl.sum_horizontal(~_is_empty(column) for column in cells.columns) == 1
        yield pl.any_horizontal(pl.all().str.contains(r"\p{L}"))

    @cached_property
    def _cut_short_at(self) -> int | None:
        """A file that was cut short ends in a ragged row too."""
        last = len(self.neighbours.cells) - 1
        return last if last in self.ragged else None

    def _is_title(self, position: int, j: int, cell: str) -> bool:
        neighbours = self.neighbours
        if not neighbours.landmarks.is_word(cell) or neighbours.is_known(j, cell):
            return False
        if self.width == 1:
            return j in neighbours.number_columns and bool(_NOTE.match(cell))
        if neighbours.stands_in_full_rows(j, cell):
            return False
        if _NOTE.match(cell):
            return True
        others = neighbours.values(j)
        stands_out = position in self.ragged or self.width > 2 or " " in cell
        if not others or not stands_out:
            return False
        if position == self._cut_short_at and any(other.startswith(cell) for other in others):
            return False
        if j in neighbours.number_columns and j != neighbours.id_column:
            return True
        if neighbours.has_digits(j):
            return self._is_no_id(j, cell)
        if j == neighbours.id_column or neighbours.holds_names(j):
            return " " in cell and not neighbours.has_spaces(j)
        # Among categories, it could be an applicant who gave nothing else; but a title stands first, or has no id.
        return (j == 0 or neighbours.id_column is not None) and (position in self.ragged or self.width > 2)

    def _is_no_id(self, j: int, cell: str) -> bool:
        """For a word in a column of ids or dates. The fewer they are, the more it must read like a title."""
        others = self.neighbours.values(j)
        has_new_space = " " in cell and not self.neighbours.has_spaces(j)
        is_unlike = has_new_space or not re.search(r"\d", cell)
        if len(others) < MANY_VALUES:
            return is_unlike and bool(re.search(r"[^\W\d]{4}|[一-鿿]{2}", cell))
        return is_unlike or all(map(is_number, others))
