"""Rows of totals. "Average" and "Total" are categories too, so a label alone does not make one."""

import re
from bisect import bisect_left, insort
from collections.abc import Collection

import numpy as np
import polars as pl

from riskrules.data.sources.neighbours import Neighbours, Row
from riskrules.data.types.numbers import is_number, read_numbers
from riskrules.model.schema import Array

_NEVER_A_CATEGORY = r"sub[- ]?totals?|grand totals?|sous[- ]total|zwischensumme|gesamtsumme|合 ?计|总 ?计|小 ?计|汇总"
_SUM = r"totals?|totale|totaal|sum|summe|gesamt|итого|razem|总和"
_MEAN = r"average|mean|平均值?"
_ANY = f"{_NEVER_A_CATEGORY}|{_SUM}|{_MEAN}"
# A label is one of those words, perhaps after or before the name of its group.
_LABEL = rf"(?i)^\W*(?:{_ANY})(?:\W.*)?$|(?:\W(?:{_NEVER_A_CATEGORY}|{_SUM})|合计|总计|小计|汇总)\W*$"
# Searching for these is far quicker than the pattern, and finds all that it does.
_STEMS = ["tota", "sum", "gesamt", "того", "ТОГО", "razem", "average", "mean", "计", "总", "平均"]
_ROWS_JUDGED = 20


def total_rows(neighbours: Neighbours, *, skipped: Collection[int], is_first: bool, is_last: bool) -> list[int]:
    """Their positions. `skipped` rows are no loans either."""
    return _Totals(neighbours, skipped).find(is_first=is_first, is_last=is_last)


def _is_only(pattern: str, label: str) -> bool:
    return bool(re.fullmatch(rf"(?i)\W*(?:{pattern})\W*(\(.*\))?", label))


class _Totals:
    def __init__(self, neighbours: Neighbours, skipped: Collection[int]) -> None:
        self.neighbours = neighbours
        self.cells = neighbours.cells
        self.skipped = sorted(skipped)
        self._labelled: list[int] = []
        self._running: dict[tuple[int, str], tuple[Array, Array]] = {}

    def find(self, is_first: bool, is_last: bool) -> list[int]:
        groups = self._rows_by_label()
        # A label that many rows carry is a category; the rest might be totals, and so are no part of any sum.
        rare = [rows for rows in groups.values() if len(rows) <= max(3, len(self.cells) / 3)]
        self._labelled = sorted({*self.skipped, *(position for rows in rare for position in rows)})
        end = len(self.cells)
        no_loans = set(self._labelled)
        while end - 1 in no_loans:
            end -= 1
        found = []
        for (j, label), positions in groups.items():
            is_footer = is_last and positions[0] >= end
            judged = self.neighbours.rows(positions[:_ROWS_JUDGED])
            verdicts = [self._is_total(position, row, j, is_footer) for position, row in judged.items()]
            # If most rows with this label are loans, it is a category and they all are.
            if sum(verdicts) > len(verdicts) / 2 or (any(verdicts) and self._is_out_of_place(j, label)):
                rows = self.neighbours.rows(positions)
                found += [position for position, row in rows.items() if self._is_total(position, row, j, is_footer)]
        if is_first and is_last and end > 4 and self._is_unlabelled_sum(end - 1):
            found.append(end - 1)
        return found

    def _rows_by_label(self) -> dict[tuple[int, str], list[int]]:
        """The rows of each label, by its column and its text. Among numbers, labels stand only in the first column."""
        numbers = set(self.neighbours.number_columns)
        filled = [j for j, column in enumerate(self.cells) if column.null_count() < len(column)]
        searched = [j for j in filled if j == filled[0] or j not in numbers]
        # Words repeat, so searching the distinct ones is quicker.
        candidates = self.cells.select((pl.nth(j) if j in numbers else pl.nth(j).unique()).implode() for j in searched)
        has_stem = pl.element().str.contains_any(_STEMS, ascii_case_insensitive=True)
        candidates = candidates.select(pl.all().list.eval(pl.element().filter(has_stem)))
        skipped = set(self.skipped)
        found: dict[tuple[int, str], list[int]] = {}
        for j, cells in zip(searched, candidates.row(0) if searched else (), strict=True):
            labels = [c for c in set(cells) if re.search(_LABEL, c.strip()) and not self.neighbours.is_known(j, c)]
            column = self.cells.to_series(j)
            positions = column.is_in(labels).arg_true() if labels else pl.Series(dtype=pl.UInt32)
            for position, label in zip(positions.to_list(), column.gather(positions).to_list(), strict=True):
                if position not in skipped:
                    found.setdefault((j, label.strip()), []).append(position)
        return found

    def _is_out_of_place(self, j: int, label: str) -> bool:
        return bool(re.search(f"(?i){_NEVER_A_CATEGORY}", label)) or j in self.neighbours.number_columns

    def _is_total(self, position: int, row: Row, j: int, is_footer: bool) -> bool:
        neighbours = self.neighbours
        label = row[j]
        others = {k: cell for k, cell in row.items() if k != j and not neighbours.landmarks.is_blank(cell)}
        has_words = not all(map(is_number, others.values()))
        is_mean = not re.search(f"(?i){_NEVER_A_CATEGORY}|{_SUM}", label)
        if neighbours.id_column in others:
            return not has_words and not is_mean and self._adds_up(position, others)
        if _is_only(_NEVER_A_CATEGORY, label):
            return True
        among_digits = j == min(row) and neighbours.has_digits(j) and not re.search(r"\d{2}", label)
        if among_digits and not (is_mean and has_words):
            return True
        if has_words:
            return False
        if is_mean and not is_footer:
            return False
        if self._is_out_of_place(j, label) or (is_footer and _is_only(_SUM, label)):
            return True
        return self._has_gap(row, j) or self._adds_up(position, others)

    def _has_gap(self, row: Row, j: int) -> bool:
        """Whether the row lacks a cell that every loan has."""
        loans = [other for other in self.neighbours.sample if not re.search(_LABEL, other.get(j, ""))]
        return len(loans) >= 3 and any(k not in row and all(k in loan for loan in loans) for k in loans[0])

    def _is_unlabelled_sum(self, position: int) -> bool:
        (row,) = self.neighbours.rows([position]).values()
        if not 1 < len(row) < self.cells.width or not all(map(is_number, row.values())):
            return False
        insort(self._labelled, position)
        return self.neighbours.id_column not in row and self._adds_up(position, row, with_means=False)

    def _adds_up(self, position: int, numbers: Row, with_means: bool = True) -> bool:
        """Whether each number is the sum or mean of the loans above: of all, or of those since the last odd row."""
        before = [at for at in self._labelled[: bisect_left(self._labelled, position)] if at < position - 1]
        starts = {0, before[-1] + 1 if before else 0}
        return bool(numbers) and any(
            all(self._sums_up(j, cell, start, position, mark, with_means) for j, cell in numbers.items())
            for start in starts
            for mark in ".,"
        )

    def _sums_up(self, j: int, cell: str, start: int, stop: int, mark: str, with_means: bool) -> bool:
        if (j, mark) not in self._running:
            values = read_numbers(self.cells.to_series(j), mark).to_numpy().copy()
            values[self._labelled] = np.nan
            is_filled = np.isfinite(values)
            self._running[j, mark] = (np.cumsum([0, *np.where(is_filled, values, 0)]), np.cumsum([0, *is_filled]))
        sums, counts = self._running[j, mark]
        total = sums[stop] - sums[start]
        count = counts[stop] - counts[start]
        written = read_numbers(pl.Series([cell]), mark).item()
        if written is None or count < 2:
            return False
        decimals = len(re.sub(r"\D", "", cell.rpartition(mark)[2])) if mark in cell else 0
        rounding = (0.5 if decimals else 0.005) * 10.0 ** -(decimals + 2 * ("%" in cell)) + 1e-9 * abs(written)
        expected = (total, total / count) if with_means else (total,)
        return any(abs(written - value) <= rounding for value in expected)
