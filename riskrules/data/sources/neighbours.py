"""What the ordinary rows of a batch of text cells look like, so that an odd row can be judged beside them."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice

import polars as pl

from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.types.numbers import is_number

_SAMPLE_ROWS = 24
MANY_VALUES = 8  # enough to show what a column's cells look like

# The filled cells of one row, without outer spaces, by the position of their column.
Row = dict[int, str]


def starts_no_number(cells: pl.Expr) -> pl.Expr:
    """True for every word and blank, and for few numbers. Comparing texts is much quicker than a pattern."""
    # The colon is the character after 9.
    starts_with_digit = (cells >= "0") & (cells < ":")
    starts_with_minus_and_digit = (cells >= "-0") & (cells < "-:")
    return ~(starts_with_digit | starts_with_minus_and_digit).fill_null(False)


class Neighbours:
    def __init__(self, cells: pl.DataFrame, names: Sequence[str], landmarks: Landmarks) -> None:
        self.cells = cells
        self.names = names
        self.landmarks = landmarks
        self.id_column = next((j for j, name in enumerate(names) if landmarks.is_id(name)), None)
        self._words_of_full_rows: dict[int, set[str]] = {}

    def rows(self, positions: pl.Series | Sequence[int]) -> dict[int, Row]:
        if not len(positions):
            return {}
        return {
            position: {j: cell.strip() for j, cell in enumerate(row) if cell and not cell.isspace()}
            for position, row in zip(positions, self.cells[positions].rows(), strict=True)
        }

    @cached_property
    def sample(self) -> list[Row]:
        """Rows from all over the batch, less those with one cell or no number, which may be no loans."""
        count = min(_SAMPLE_ROWS, len(self.cells))
        # The middle of each stretch, since the first and last rows are the likeliest to be no loans.
        positions = [(2 * stretch + 1) * len(self.cells) // (2 * count) for stretch in range(count)]
        rows = [row for row in self.rows(positions).values() if len(row) >= min(2, self.cells.width)]
        return [row for row in rows if any(map(is_number, row.values()))] or rows

    def values(self, j: int) -> list[str]:
        """The sample's cells in this column that are not blank."""
        return [row[j] for row in self.sample if j in row and not self.landmarks.is_blank(row[j])]

    @cached_property
    def number_columns(self) -> list[int]:
        """The fullest first."""
        columns = [j for j in range(self.cells.width) if self._starts_with_number(j) or self._mostly(j, is_number)]
        return sorted(columns, key=lambda j: self.cells.to_series(j).null_count())

    def _starts_with_number(self, j: int) -> bool:
        """Most number columns show it at once, which spares a look at the whole sample."""
        first = list(islice((row[j] for row in self.sample if j in row), 3))
        return len(first) == 3 and all(map(is_number, first))

    def has_digits(self, j: int) -> bool:
        """Whether the column holds numbers, dates or ids, among which a word stands out."""
        return self._mostly(j, lambda cell: bool(re.search(r"\d", cell)), share=0.75)

    def has_spaces(self, j: int) -> bool:
        return self._mostly(j, lambda cell: " " in cell, share=0.1)

    def _mostly(self, j: int, test: Callable[[str], bool], share: float = 0.5) -> bool:
        values = self.values(j)
        return bool(values) and sum(map(test, values)) >= share * len(values)

    def holds_names(self, j: int) -> bool:
        """Whether nearly every row has its own text here, as with ids and people's names."""
        values = self.values(j)
        return len(set(values)) > 0.9 * len(values) and (len(values) >= MANY_VALUES or self.has_spaces(j))

    def is_known(self, j: int, cell: str) -> bool:
        return self.landmarks.is_category(self.names[j], cell)

    def stands_in_full_rows(self, j: int, cell: str) -> bool:
        """Whether rows with further cells hold this word too, in the same column."""
        if j not in self._words_of_full_rows:
            is_full = pl.sum_horizontal(pl.all().is_not_null()) > 1
            words = self.cells.select(pl.nth(j).filter(is_full).str.strip_chars().unique()).to_series()
            self._words_of_full_rows[j] = set(words.drop_nulls())
        return cell in self._words_of_full_rows[j]
