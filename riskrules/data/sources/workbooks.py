"""Excel workbooks, as the same text cells that a CSV file gives."""

import datetime
import io
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl
import python_calamine as calamine

from riskrules.core.errors import InputError, SettingError, listing, suggest
from riskrules.core.text import T, plain_number
from riskrules.data.sources import limits
from riskrules.data.sources.content import Content
from riskrules.data.sources.header import HEAD_ROWS, Header, find_header
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.names import matches
from riskrules.data.sources.raw import Raw, excel_errors_note, held
from riskrules.data.sources.skipped_lines import lines_to_skip, without_rows

_MAX_CELLS = 200_000_000
# A formula and its value, where that is absent, empty, or the 0 that some programs write in its place.
_UNSAVED_FORMULA = rb"(?:</f>|<f\b[^>]*/>)\s*(?:</c>|<v\s*/>|<v></v>%s)"


def read_workbook(content: Content, sheet_name: str | None, landmarks: Landmarks, header_row: int | None) -> Raw:
    source = content.whole()
    _check_size(content, source)
    sheet = _choose_sheet(content.name, source, sheet_name, landmarks)
    limits.check_columns(content.name, sheet.width)
    if (sheet.total_height + 1) * (sheet.total_width + 1) > _MAX_CELLS:
        raise InputError(
            f"{content.name} spans more than {_MAX_CELLS:,} cells, the limit. Delete stray cells, or save it as CSV."
        )
    cells: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_text(cell) for cell in row] for row in cells]
    header = find_header(content.name, rows[: HEAD_ROWS + (header_row or 0)], landmarks, header_row)
    body = [[cell or None for cell in row] for row in rows[header.rows :]]
    frame = pl.DataFrame(body, dict.fromkeys(header.names, pl.String), orient="row")
    kinds = lines_to_skip(frame, landmarks, is_first=True, is_last=True)
    errors = _error_cells(cells[header.rows :], header.names, skipped=kinds)
    return replace(
        held(content.name, without_rows(frame, kinds), content.files),
        is_text=True,
        notes=[T("Sheet '{sheet}'.", sheet=sheet.name), *excel_errors_note(errors)],
        skipped=Counter(kinds.values()) + Counter(title=header.titles),
        problems=_formula_problems(_unsaved_formulas(source, sheet.name), header, skipped=kinds),
    )


def _error_cells(
    body: Sequence[Sequence[object]], names: Sequence[str], skipped: Mapping[int, str]
) -> Counter[tuple[str, str]]:
    """The loans' cells such as #N/A, by their column and the error's name."""
    return Counter(
        (names[j], cell.value)
        for position, row in enumerate(body)
        for j, cell in enumerate(row)
        if type(cell) is calamine.CellError and position not in skipped
    )


def _formula_problems(unsaved: Sequence[tuple[int, int]], header: Header, skipped: Mapping[int, str]) -> dict[str, str]:
    """Why each column with unsaved formulas cannot be used. `skipped` gives the kind of each skipped line."""
    counts: Counter[str] = Counter()
    for row, j in unsaved:
        position = row - header.rows
        # A row of such formulas alone looks empty.
        is_loan = position >= 0 and skipped.get(position) in (None, "empty")
        if is_loan and j < len(header.names):
            counts[header.names[j]] += 1
    return {
        name: f"Column '{name}' holds {count:,} formulas with no saved value. Open the workbook in a spreadsheet "
        "program and save it, so that they are calculated."
        for name, count in counts.items()
    }


def _check_size(content: Content, source: bytes) -> None:
    if not zipfile.is_zipfile(io.BytesIO(source)):
        return
    with zipfile.ZipFile(io.BytesIO(source)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.check_unpacked(content.name, size, content.stored_bytes)
    if size > limits.MAX_WORKBOOK:
        raise InputError(
            f"{content.name} unpacks to more than {limits.MAX_WORKBOOK:,} bytes, the limit. Save it as CSV."
        )


def _choose_sheet(name: str, source: bytes, wanted: str | None, landmarks: Landmarks) -> calamine.CalamineSheet:
    try:
        book = calamine.load_workbook(io.BytesIO(source))
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        if wanted and not matches(wanted, titles):
            raise SettingError("data.sheet", f"{name} has no sheet '{wanted}'. {suggest(wanted, titles)}")
        chosen = matches(wanted, titles) if wanted else titles
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in chosen]
    except calamine.CalamineError as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}). Save it again, without a password."
        ) from None
    filled = [sheet for sheet in sheets if sheet.height] or sheets
    fits = [_fit(sheet, landmarks) for sheet in filled]
    best = [sheet for sheet, fit in zip(filled, fits, strict=True) if fit == max(fits)]
    if len(best) != 1:
        found = listing(sheet.name for sheet in best)
        raise SettingError("data.sheet", f"{name} has several sheets that could hold the loans: {found}. Name one.")
    return best[0]


def _fit(sheet: calamine.CalamineSheet, landmarks: Landmarks) -> tuple[int, bool]:
    """The most wanted names in one row; and whether there are numbers, which a data dictionary lacks."""
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(nrows=HEAD_ROWS)] if sheet.height else []
    has_numbers = any(re.fullmatch(r"[-\d.,]+", cell) for row in rows for cell in row)
    return max(map(landmarks.names_in, rows), default=0), has_numbers


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        text = plain_number(cell)
        # The extra zero tells a true 1.234 from text in which the dot could mark thousands.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    if isinstance(cell, calamine.CellError):
        return ""
    return cell.isoformat()[:10] if isinstance(cell, datetime.date) else str(cell)


def _unsaved_formulas(source: bytes, sheet_name: str) -> list[tuple[int, int]]:
    """The row and column, from 0, of each formula that no spreadsheet program has calculated."""
    if not zipfile.is_zipfile(io.BytesIO(source)):
        return []
    with zipfile.ZipFile(io.BytesIO(source)) as archive:
        parts = archive.namelist()
        # A program that writes 0 for every formula also asks for them all to be calculated on opening.
        is_uncalculated = "xl/workbook.xml" in parts and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        or_zero = rb"|<v>0</v>" if is_uncalculated else b""
        pattern = re.compile(_UNSAVED_FORMULA % or_zero)
        sheets = (archive.read(part) for part in parts if re.fullmatch(r"xl/worksheets/[^/]*\.xml", part))
        if not any(pattern.search(sheet) for sheet in sheets if b"<f" in sheet):
            return []
    import openpyxl

    formulas = openpyxl.load_workbook(io.BytesIO(source), read_only=True)[sheet_name]
    values = openpyxl.load_workbook(io.BytesIO(source), read_only=True, data_only=True)[sheet_name]
    saved = {
        (formula.row - 1, formula.column - 1): value
        for formula_row, value_row in zip(formulas.iter_rows(), values.iter_rows(), strict=True)
        for formula, value in zip(formula_row, value_row, strict=True)
        if formula.data_type == "f"
    }
    if is_uncalculated and not any(cell.value for cell in saved.values()):
        return list(saved)
    # A formula that gave an empty text is saved as text.
    return [place for place, cell in saved.items() if cell.value is None and cell.data_type == "n"]
