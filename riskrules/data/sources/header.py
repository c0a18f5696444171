"""Finding the table in a sheet of text cells: its header, and the rows around it that are not loans."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import polars as pl

from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.names import check_distinct
from riskrules.data.types.numbers import BLANK_MARKERS, is_number, is_unit, read_numbers
from riskrules.errors import InputError, SettingError
from riskrules.text import spelling_key

HEAD_ROWS = 100
_FOOTER_ROWS = 12
_TOTAL = re.compile(
    r"(?i)^\W*((grand |sub)?totals?|totale|totaal|sum|summe|gesamt"
    r"|average|mean|合 ?计|总 ?计|小计|汇总|总和|平均值?)\W*(\(.*\))?$"
)
_NOTE = re.compile(
    r"(?i)^\W*(\d[\d,]* (rows?|records?)|(total|source|notes?|generated|exported|created|printed|page|end of)\b.*[ :]"
    r"|数据来源|备注|注[:：]|制表|共\s*\d)"
)

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows: int  # above the first loan
    titles: int  # the filled ones among them, besides the header itself


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_word(cell: str) -> bool:
    return not is_number(cell) and spelling_key(cell) not in BLANK_MARKERS


def _is_heading(rows: Sequence[Row], at: int) -> bool:
    """Whether the row holds words or units, and no numbers, above the columns that hold numbers."""
    below = [row for row in rows[at + 1 : at + 31] if _filled(row) > 1]
    numeric = [
        j
        for j in range(len(rows[at]))
        if (cells := [row[j] for row in below if j < len(row) and spelling_key(row[j]) not in BLANK_MARKERS])
        and sum(map(is_number, cells)) >= 0.75 * len(cells)
    ]
    if any(is_unit(rows[at][j]) for j in numeric):
        return not any(map(is_number, rows[at]))
    words = sum(_is_word(rows[at][j]) for j in numeric)
    return words >= max(2, len(numeric) / 3) and not any(is_number(rows[at][j]) for j in numeric)


def hints_in(row: Row, hints: Iterable[str]) -> int:
    return len({spelling_key(cell) for cell in row} & {spelling_key(hint) for hint in hints})


def find_header(source: str, rows: Sequence[Row], hints: Sequence[str], header_row: int | None) -> Header:
    """`rows` are the first rows, and `hints` are names that the header should hold."""
    sizes = sorted(filter(None, map(_filled, rows)))
    if not sizes:
        raise InputError(f"{source} is empty. Check the path, and data.sheet if it is a workbook.")
    check_columns(source, max(map(len, rows)))
    if header_row == 0:
        width = Counter(len(row) for row in rows if _filled(row)).most_common(1)[0][0]
        return Header([f"column_{j + 1}" for j in range(width)], 0, 0)
    if header_row is not None and (header_row > len(rows) or not _filled(rows[header_row - 1])):
        raise SettingError("data.header_row", f"row {header_row} of {source} is empty or past its end.")
    usual = sizes[len(sizes) * 3 // 4]
    full = [at for at, row in enumerate(rows) if _filled(row) > usual / 2]
    at = header_row - 1 if header_row else max(full, key=lambda at: (hints_in(rows[at], hints), -at))
    last = at
    while last < min(at + 2, len(rows) - 2) and _is_heading(rows, last + 1):
        last += 1
    if header_row is None and not hints_in(rows[at], hints):
        at = last
    # Under merged cells, a name may stand in the neighbouring header row.
    neighbours = [*rows[at + 1 : last + 1], *(rows[k] for k in (at - 1,) if k >= 0 and _filled(rows[k]) > 1)]
    body = [row for row in rows[last + 1 :] if _filled(row) > 1]
    width = max(len(rows[at]), min(map(len, body), default=0) if last > at else 0)
    names = [cell.strip() for cell in rows[at]] + [""] * (width - len(rows[at]))
    for j in (j for j, name in enumerate(names) if not name):
        spare = next((row[j].strip() for row in neighbours if j < len(row) and row[j].strip()), "")
        names[j] = spare if spare and spare not in names else f"column_{j + 1}"
    is_doubtful = header_row is None and sum(map(is_number, names)) >= max(1, len(names) / 5)
    if is_doubtful and not hints_in(names, hints):
        if any(re.fullmatch(r"column_\d+", spelling_key(hint)) for hint in hints):
            return find_header(source, rows, hints, 0)
        raise SettingError(
            "data.header_row",
            f"{source} seems to have no row of column names. Set it to 0, and call the columns column_1, column_2 "
            "and so on; or give the number of the row that holds the names.",
        )
    check_distinct(source, names)
    return Header(names, last + 1, sum(bool(_filled(row)) for row in rows[: last + 1]) - 1)


def _is_blank(name: str) -> pl.Expr:
    return pl.col(name).is_null() | (pl.col(name).str.strip_chars() == "")


def _rows_where(frame: pl.DataFrame, tests: Iterable[pl.Expr]) -> pl.Series:
    """The rows that pass every test. Most fail the first, so the rest see few rows."""
    tests = iter(tests)
    suspects = frame.select(next(tests)).to_series().arg_true()
    others = list(tests) if len(suspects) else []
    return suspects.filter(frame[suspects].select(pl.all_horizontal(others)).to_series()) if others else suspects


def loans_only(frames: Iterable[pl.DataFrame], dropped: Counter[str], keeps_blank_rows: bool) -> Iterator[pl.DataFrame]:
    """Drop empty rows, repeated headers and the footer, and count them. At least one frame is yielded."""
    waiting, is_whole = None, True
    for frame in frames:
        if waiting is not None and min(len(waiting), len(frame)) < 10 * _FOOTER_ROWS:
            waiting = pl.concat([waiting, frame])
            continue
        if waiting is not None:
            is_whole = False
            yield _without_fillers(waiting, dropped, keeps_blank_rows)
        waiting = frame
    assert waiting is not None
    end = _footer_start(waiting, is_whole)
    footer = _without_fillers(waiting[end:], dropped, False)
    dropped["footer"] += len(footer)
    yield _without_fillers(waiting[:end], dropped, keeps_blank_rows)


def _without_fillers(frame: pl.DataFrame, dropped: Counter[str], keeps_blank_rows: bool) -> pl.DataFrame:
    named = [name for name in frame.columns if not re.fullmatch(r"column_\d+", name)]
    found = {
        "empty": None if keeps_blank_rows else _rows_where(frame, map(_is_blank, frame.columns)),
        "repeated": _rows_where(frame, (pl.col(n).str.strip_chars() == n for n in named)) if len(named) > 1 else None,
    }
    gone = [row for rows in found.values() if rows is not None for row in rows]
    dropped.update({kind: len(rows) for kind, rows in found.items() if rows is not None})
    return frame.filter(~pl.int_range(pl.len()).is_in(gone)) if gone else frame


def _footer_start(frame: pl.DataFrame, is_whole: bool) -> int:
    empty = set(_rows_where(frame, map(_is_blank, frame.columns)))
    filled = list(islice((at for at in reversed(range(len(frame))) if at not in empty), _FOOTER_ROWS + 1))
    end = len(frame)
    for at, previous in pairwise(filled):
        if not _is_footer(frame[:at], frame.row(at), previous < at - 1, is_whole):
            break
        end = at
    return end


def _is_footer(above: pl.DataFrame, row: Sequence[str | None], after_gap: bool, is_whole: bool) -> bool:
    cells = {name: cell.strip() for name, cell in zip(above.columns, row, strict=True) if cell and cell.strip()}
    words = {name: cell for name, cell in cells.items() if _is_word(cell)}
    if not words:
        return (
            is_whole
            and len(above) > 3
            and 1 < len(cells) < len(row)
            and all(_is_sum(above[n], c) for n, c in cells.items())
        )
    name, first = next(iter(words.items()))
    if (above[name].head(max(len(above) - _FOOTER_ROWS, len(above) // 2)) == first).any():
        return False
    if len(words) == 1 and _TOTAL.match(first):
        return True
    under_numbers = all(map(is_number, above[name].drop_nulls().head(3)))
    is_alone = len(cells) == 1 and len(row) > 1
    return is_alone and bool(_NOTE.match(first) or (" " in first and (after_gap or under_numbers)))


def _is_sum(column: pl.Series, cell: str) -> bool:
    for decimal in ".,":
        values, _ = read_numbers(pl.concat([column, pl.Series([cell])]), decimal, [""])
        total, parts = values[-1], values[:-1]
        if total and (parts != 0).sum() > 1 and abs(float(parts.sum()) - total) <= 1e-6 * abs(total) + 0.005:
            return True
    return False
