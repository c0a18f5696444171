"""Excel workbooks, as the same text cells that a CSV file gives."""

import datetime
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
import python_calamine as calamine

from riskrules.config.schema import Data
from riskrules.data.sources import limits
from riskrules.data.sources.header import HEAD_ROWS, find_header, hints_in, loans_only
from riskrules.data.sources.names import matches
from riskrules.data.sources.raw import Raw, held
from riskrules.errors import InputError, SettingError, listing, suggest
from riskrules.text import T, plain_number

_MAX_CELLS = 200_000_000


def is_workbook(path: Path, magic: bytes) -> bool:
    if not magic.startswith(b"PK\x03\x04") or not zipfile.is_zipfile(path):
        return magic.startswith(b"\xd0\xcf\x11\xe0")
    with zipfile.ZipFile(path) as archive:
        found = any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())
        unpacked = sum(member.file_size for member in archive.infolist())
    if found:
        limits.check_unpacked(str(path), unpacked, path.stat().st_size)
        if unpacked > limits.MAX_WORKBOOK:
            raise InputError(f"{path} unpacks to more than {limits.MAX_WORKBOOK:,} bytes, the limit. Save it as CSV.")
    return found


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        text = plain_number(cell)
        # The extra zero tells a true 1.234 from text in which the dot could mark thousands.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    return cell.isoformat()[:10] if isinstance(cell, datetime.date) else str(cell)


def read_workbook(path: Path, data: Data, hints: Sequence[str]) -> Raw:
    try:
        with path.open("rb") as stream:
            book = calamine.load_workbook(stream)
        sheets = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if data.sheet and not matches(data.sheet, sheets):
            raise SettingError("data.sheet", f"{path} has no sheet '{data.sheet}'. {suggest(data.sheet, sheets)}")
        loaded = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in (matches(data.sheet, sheets) if data.sheet else sheets)
        }
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} cannot be opened as a workbook ({error}). Save it again, without a password."
        ) from None
    filled = {name: sheet for name, sheet in loaded.items() if sheet.height} or loaded
    fits = {name: _fit(sheet, hints) for name, sheet in filled.items()}
    best = [name for name in filled if fits[name] == max(fits.values())]
    if len(best) != 1:
        raise SettingError(
            "data.sheet", f"{path} has several sheets that could hold the loans: {listing(best)}. Name one."
        )
    sheet = filled[best[0]]
    limits.check_columns(str(path), sheet.width)
    if (sheet.total_height + 1) * (sheet.total_width + 1) > _MAX_CELLS:
        raise InputError(
            f"{path} spans more than {_MAX_CELLS:,} cells, the limit. Delete stray cells, or save it as CSV."
        )
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    header = find_header(str(path), rows[: HEAD_ROWS + (data.header_row or 0)], hints, data.header_row)
    cells = [[cell or None for cell in row] for row in rows[header.rows :]]
    dropped = Counter(title=header.titles)
    (frame,) = loans_only([pl.DataFrame(cells, dict.fromkeys(header.names, pl.String), orient="row")], dropped, False)
    notes = [T("Sheet '{sheet}'.", sheet=best[0])]
    return replace(held(str(path), frame, [path]), is_text=True, notes=notes, dropped=dropped)


def _fit(sheet: calamine.CalamineSheet, hints: Sequence[str]) -> int:
    """How many wanted names stand in one row that is a header, not a line of a data dictionary."""
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(nrows=HEAD_ROWS)] if sheet.height else []
    has_numbers = any(re.fullmatch(r"[-\d.,]+", cell) for row in rows for cell in row)
    return 2 * max((hints_in(row, hints) for row in rows), default=0) + has_numbers
