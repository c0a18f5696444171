"""Rows of totals. "Average" and "Total" are categories too, so a label alone does not make one."""

import re
from bisect import bisect_left, insort
from collections.abc import Collection

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.data.sources.neighbours import Neighbours, Row, starts_no_number
from riskrules.data.types.numbers import is_number, read_numbers

_NEVER_A_CATEGORY = (
    r"\b(?:sub[- ]?totals?|grand totals?|sous[- ]total|zwischensumme|gesamtsumme)\b|合 ?计|总 ?计|小 ?计"
)
_SUM = r"totals?|totale|totaal|summe|gesamt|итого|razem|总和|汇总"
_STATISTIC = r"sum|average|mean|median|min(?:imum)?|max(?:imum)?|count|平均值?"
# One of those words alone; or a word for a sum, before or after the name of its group.
_LONE_LABEL = rf"\W*(?:{_SUM}|{_STATISTIC})\W*(?:\(.*\))?"
_LABEL = re.compile(rf"(?i){_NEVER_A_CATEGORY}|^{_LONE_LABEL}$|^\W*(?:{_SUM})\W|\W(?:{_SUM})\W*$")
# Searching for these is far quicker than the pattern, and finds all that it does.
_STEMS = [
    *("tota", "sum", "gesamt", "того", "ТОГО", "razem", "计", "总"),
    *("average", "mean", "median", "min", "max", "count", "平均"),
]
_LONGEST_LABEL = 100
_ROWS_JUDGED = 20


def total_rows(neighbours: Neighbours, *, skipped: Collection[int], is_first: bool, is_last: bool) -> list[int]:
    """Their positions. `skipped` rows are no loans either."""
    totals = _Totals(neighbours, skipped)
    found = totals.labelled_rows()
    # Only a table that is one batch has all the rows that such a sum would cover.
    if is_first and is_last and totals.ends_in_unlabelled_sum():
        found.append(totals.last_loan)
    return found


def _rows_by_label(neighbours: Neighbours, skipped: Collection[int]) -> dict[tuple[int, str], list[int]]:
    """The rows of each label, by its column and its text. Among numbers, labels stand only in the first column."""
    cells = neighbours.cells
    numbers = set(neighbours.number_columns)
    filled = [j for j, column in enumerate(cells) if column.null_count() < len(column)]
    searched = [j for j in filled if j == filled[0] or j not in numbers]
    if not searched:
        return {}
    # Words repeat, so searching the distinct ones is quicker.
    words = (pl.nth(j).filter(starts_no_number(pl.nth(j))) if j in numbers else pl.nth(j).unique() for j in searched)
    texts = cells.select(column.implode() for column in words)
    has_stem = pl.element().str.contains_any(_STEMS, ascii_case_insensitive=True)
    is_short = pl.element().str.len_bytes() <= _LONGEST_LABEL
    candidates = texts.select(pl.all().list.eval(pl.element().filter(has_stem & is_short))).row(0)
    found: dict[tuple[int, str], list[int]] = {}
    for j, own in zip(searched, candidates, strict=True):
        labels = [text for text in set(own) if _LABEL.search(text.strip()) and not neighbours.is_known(j, text)]
        if labels:
            column = cells.to_series(j)
            positions = column.is_in(labels).arg_true()
            for position, label in zip(positions.to_list(), column.gather(positions).to_list(), strict=True):
                if position not in skipped:
                    found.setdefault((j, label.strip()), []).append(position)
    return found


class _Totals:
    def __init__(self, neighbours: Neighbours, skipped: Collection[int]) -> None:
        self.neighbours = neighbours
        self.cells = neighbours.cells
        self.groups = _rows_by_label(neighbours, skipped)
        # A label that many rows carry is a category; the rest might be totals, and so are no part of any sum.
        rare = [rows for rows in self.groups.values() if len(rows) <= max(3, len(self.cells) / 3)]
        odd_rows = {*skipped, *(position for rows in rare for position in rows)}
        self.odd_rows = sorted(odd_rows)
        self.last_loan = next((at for at in reversed(range(len(self.cells))) if at not in odd_rows), -1)
        self._loan_values: dict[tuple[int, str], Array] = {}

    def labelled_rows(self) -> list[int]:
        found = []
        for (j, _), positions in self.groups.items():
            judged = self._totals_among(positions[:_ROWS_JUDGED], j)
            # Among words, a label that most of its rows carry as loans is a category, and then they all are.
            needed = 1 if j in self.neighbours.number_columns else min(len(positions), _ROWS_JUDGED) // 2 + 1
            if len(judged) >= needed:
                found += judged + self._totals_among(positions[_ROWS_JUDGED:], j)
        return found

    def ends_in_unlabelled_sum(self) -> bool:
        if self.last_loan < 4:
            return False
        (row,) = self.neighbours.rows([self.last_loan]).values()
        is_partly_filled = 1 < len(row) < self.cells.width
        if not is_partly_filled or self.neighbours.id_column in row or not all(map(is_number, row.values())):
            return False
        insort(self.odd_rows, self.last_loan)
        return self._adds_up(self.last_loan, row, sums_only=True)

    def _totals_among(self, positions: list[int], j: int) -> list[int]:
        return [
            position for position, row in self.neighbours.rows(positions).items() if self._is_total(position, row, j)
        ]

    def _is_total(self, position: int, row: Row, j: int) -> bool:
        """`j` is the column of the row's label."""
        neighbours = self.neighbours
        label = row[j]
        if re.search(f"(?i){_NEVER_A_CATEGORY}", label):
            return True
        others = {k: cell for k, cell in row.items() if k != j and not neighbours.landmarks.is_blank(cell)}
        has_words = not all(map(is_number, others.values()))
        is_sum = bool(re.search(f"(?i){_SUM}", label))
        if neighbours.id_column in others:
            return not has_words and is_sum and self._adds_up(position, others)
        # No loan has such a word among numbers; nor, with no word beside it, among ids or dates.
        if j in neighbours.number_columns:
            return is_sum or not has_words
        if has_words:
            return False
        if j == min(row) and neighbours.has_digits(j) and re.fullmatch(_LONE_LABEL, label, re.IGNORECASE):
            return True
        if is_sum:
            return self._is_too_large(others) or self._adds_up(position, others)
        return position > self.last_loan and self._adds_up(position, others)

    def _loans_in(self, j: int, mark: str) -> Array:
        """A column's numbers under a decimal mark, with NaN in every odd row."""
        if (j, mark) not in self._loan_values:
            values = read_numbers(self.cells.to_series(j), mark).to_numpy().copy()
            values[self.odd_rows] = np.nan
            self._loan_values[j, mark] = values
        return self._loan_values[j, mark]

    def _is_too_large(self, numbers: Row) -> bool:
        """Whether at least half of the numbers are far beyond any loan's, as sums are."""

        def exceeds(j: int, cell: str, mark: str) -> bool:
            loans = _finite(self._loans_in(j, mark))
            return len(loans) >= 3 and (_number(cell, mark) or 0) > 2 * np.abs(loans).max()

        beyond = [all(exceeds(j, cell, mark) for mark in ".,") for j, cell in numbers.items()]
        return bool(beyond) and sum(beyond) >= len(beyond) / 2

    def _adds_up(self, position: int, numbers: Row, sums_only: bool = False) -> bool:
        """Whether each number sums up the loans above: all of them, or those since the last odd row."""
        if not numbers.keys() - {self.neighbours.id_column}:
            return False
        # Odd rows directly above, such as other totals, do not end the group of loans.
        odd_rows_above = bisect_left(self.odd_rows, position)
        stop = position
        while odd_rows_above and self.odd_rows[odd_rows_above - 1] == stop - 1:
            odd_rows_above -= 1
            stop -= 1
        group_start = self.odd_rows[odd_rows_above - 1] + 1 if odd_rows_above else 0

        def all_sum_up(start: int, mark: str) -> bool:
            return all(
                _sums_up(cell, mark, _finite(self._loans_in(j, mark)[start:stop]), sums_only)
                for j, cell in numbers.items()
            )

        return any(all_sum_up(start, mark) for start in {0, group_start} for mark in ".,")


def _finite(values: Array) -> Array:
    return values[np.isfinite(values)]


def _number(cell: str, mark: str) -> float | None:
    return read_numbers(pl.Series([cell]), mark).item()


def _sums_up(cell: str, mark: str, loans: Array, sums_only: bool) -> bool:
    """Whether the cell is the sum, mean or count of these numbers, to the digits that it shows."""
    written = _number(cell, mark)
    if written is None or len(loans) < 2:
        return False
    decimals = len(re.sub(r"\D", "", cell.rpartition(mark)[2])) if mark in cell else 0
    places = decimals + 2 if "%" in cell else decimals
    last_digit = 10.0**-places
    rounding = (0.5 if decimals else 0.005) * last_digit + 1e-9 * abs(written)
    expected = [loans.sum()] if sums_only else [loans.sum(), loans.mean(), len(loans)]
    return any(abs(written - value) <= rounding for value in expected)
