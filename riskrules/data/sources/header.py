"""Finding the header in the first rows of a sheet of text cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.errors import InputError, SettingError
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.names import check_distinct, is_unnamed
from riskrules.data.types.numbers import is_number
from riskrules.data.types.units import is_unit

HEAD_ROWS = 100
_ROWS_COMPARED = 30
DASHES = " \t\xa0-–—="

Row = Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Header:
    names: list[str]
    rows: int  # above the first loan
    titles: int  # the filled ones among them, besides the header itself


def find_header(source: str, rows: Sequence[Row], landmarks: Landmarks, header_row: int | None) -> Header:
    """`header_row` counts from 1, and 0 says that there is none."""
    sizes = sorted(filter(None, map(_filled, rows)))
    if not sizes:
        raise InputError(f"{source} is empty. Check the path, and data.sheet if it is a workbook.")
    check_columns(source, max(map(len, rows)))
    if header_row == 0:
        return _no_header(rows)
    if header_row is not None and (header_row > len(rows) or not _filled(rows[header_row - 1])):
        raise SettingError("data.header_row", f"row {header_row} of {source} is empty or past its end.")
    usual_size = sizes[len(sizes) * 3 // 4]
    full = [at for at, row in enumerate(rows) if _filled(row) > usual_size / 2]
    at = header_row - 1 if header_row else _best_named(rows, full, landmarks)
    last = _last_heading(rows, at, landmarks)
    if header_row is None and not landmarks.names_in(rows[at]):
        at = last
    names = _names(rows, at, last)
    is_doubtful = header_row is None and sum(map(is_number, names)) >= max(1, len(names) / 5)
    if is_doubtful and not landmarks.names_in(names):
        if any(map(is_unnamed, landmarks.names)):
            return _no_header(rows)
        raise SettingError(
            "data.header_row",
            f"{source} seems to have no row of column names. Set it to 0, and call the columns column_1, column_2 "
            "and so on; or give the number of the row that holds the names.",
        )
    check_distinct(source, names)
    filled_rows = [row for row in rows[: last + 1] if _filled(row)]
    return Header(names=names, rows=last + 1, titles=len(filled_rows) - 1)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _best_named(rows: Sequence[Row], positions: Sequence[int], landmarks: Landmarks) -> int:
    """The first of these rows with the most wanted names."""
    if landmarks.are_all_in(rows[positions[0]]):
        return positions[0]
    return max(positions, key=lambda at: (landmarks.names_in(rows[at]), -at))


def _last_heading(rows: Sequence[Row], at: int, landmarks: Landmarks) -> int:
    """Up to two rows under the header at `at` may hold further names or units. The position of the last."""
    last = at
    while last < min(at + 2, len(rows) - 2) and _is_heading(rows, last + 1, rows[at], landmarks):
        last += 1
    return last


def _no_header(rows: Sequence[Row]) -> Header:
    ((width, _),) = Counter(len(row) for row in rows if _filled(row)).most_common(1)
    return Header(names=[f"column_{j + 1}" for j in range(width)], rows=0, titles=0)


def _names(rows: Sequence[Row], at: int, last: int) -> list[str]:
    """Under merged cells, a name may stand in the neighbouring header row."""
    above = [rows[at - 1]] if at and _filled(rows[at - 1]) > 1 else []
    neighbours = [*rows[at + 1 : last + 1], *above]
    body = [row for row in rows[last + 1 :] if _filled(row) > 1]
    width = max(len(rows[at]), min(map(len, body), default=0) if last > at else 0)
    names = [cell.strip() for cell in rows[at]] + [""] * (width - len(rows[at]))
    unnamed = [j for j, name in enumerate(names) if not name]
    for j in unnamed:
        spare = next((row[j].strip() for row in neighbours if j < len(row) and row[j].strip()), "")
        names[j] = spare if spare and spare not in names else f"column_{j + 1}"
    return names


def _is_heading(rows: Sequence[Row], at: int, names: Row, landmarks: Landmarks) -> bool:
    """Whether the row holds words or units, and no numbers, above the columns that hold numbers."""
    row = rows[at]
    below = [other for other in rows[at + 1 : at + 1 + _ROWS_COMPARED] if _filled(other) > 1]

    def holds_numbers(j: int) -> bool:
        cells = [other[j] for other in below if j < len(other) and not landmarks.is_blank(other[j])]
        return bool(cells) and sum(map(is_number, cells)) >= 0.75 * len(cells)

    if _filled(row) and not "".join(row).strip(DASHES):
        # Unless this file writes its blanks so.
        return not any(cell.strip() and not cell.strip(DASHES) for other in below for cell in other)
    words = [j for j, cell in enumerate(row) if landmarks.is_word(cell)]
    has_units = any(is_unit(row[j]) for j in words)
    if len(words) < 2 and not has_units:
        return False
    if sum(map(is_number, row)) > len(row) / 2:
        return False
    for name, cell in zip(names, row, strict=False):
        if landmarks.is_category(name, cell) or (landmarks.is_id(name) and re.search(r"\d", cell)):
            return False
    above_numbers = [cell for j, cell in enumerate(row) if holds_numbers(j)]
    if any(map(is_unit, above_numbers)):
        return not any(map(is_number, row))
    headings = list(filter(landmarks.is_word, above_numbers))
    # One word over and over, such as "refused", is an applicant's answer.
    return (
        len(set(headings)) >= 2 and len(headings) >= len(above_numbers) / 3 and not any(map(is_number, above_numbers))
    )
