"""How much room the paper's text takes on a sheet. Sizes are in points; widths are in columns of an even grid."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from riskrules.core.text import display_width
from riskrules.report.render.cells import bold_cells, cell_colours, number_format, texts, wrapped
from riskrules.report.render.pagination import PORTRAIT_WIDTH
from riskrules.report.tables import Document, Table

COLUMNS = 48
COLUMN_WIDTH = PORTRAIT_WIDTH / COLUMNS
STEP = 3  # every height is a multiple of it, so that blocks side by side share rows
_PADDING = 1
_CELL_MARGINS = 10
_TALLEST_BOX = 405  # a spreadsheet's row may have 409
_NARROWEST_TEXT = 4  # columns
_CHINESE_HEADING_LETTERS = 4  # on a line
# As shares of the font's size.
_LETTER_WIDTH = 0.48
_BOLD_LETTER_WIDTH = 0.5
_WIDE_LETTER_EXTRA = 0.06  # for capitals and Chinese
_CODE_LETTER_WIDTH = 0.61
_LINE_HEIGHT = 1.24
_CHINESE_LINE_HEIGHT = 1.46

_LATIN_LIST = re.compile("、[A-Za-z]")


@dataclass(frozen=True, kw_only=True)
class Style:
    size: float = 9
    is_bold: bool = False
    is_code: bool = False
    colour: str | None = None
    fill: str | None = None
    align: Literal["left", "center", "right"] = "left"
    vertical: Literal["top", "center", "bottom"] = "top"
    is_indented: bool = False
    border: Literal["row", "heading", "chapter", "gap"] | None = None
    number_format: str | None = None


CELL = Style(vertical="center", border="row", is_indented=True)


def _letter_width(text: str, style: Style) -> float:
    """On average, in this text."""
    if style.is_code:
        return style.size * _CODE_LETTER_WIDTH
    wide_share = 1 - sum(character.isascii() and not character.isupper() for character in text) / max(len(text), 1)
    return style.size * ((_BOLD_LETTER_WIDTH if style.is_bold else _LETTER_WIDTH) + _WIDE_LETTER_EXTRA * wide_share)


def text_height(text: str, style: Style, columns: int) -> int:
    letters = int((columns * COLUMN_WIDTH - _CELL_MARGINS) / _letter_width(text, style))
    lines = len(wrapped(text, max(letters, 2)))
    line_height = style.size * _LINE_HEIGHT
    if display_width(text) > len(text):
        line_height = style.size * _CHINESE_LINE_HEIGHT
        # A list of Latin names among Chinese is not broken at its commas, and so may take a further line.
        lines += lines > 1 and _LATIN_LIST.search(text) is not None
    return min(math.ceil((lines * line_height + _PADDING) / STEP) * STEP, _TALLEST_BOX)


def columns_for(text: str, style: Style) -> int:
    """Those that hold the text on one line."""
    return math.ceil((display_width(text) * _letter_width(text, style) + _CELL_MARGINS) / COLUMN_WIDTH)


def cell_styles(table: Table, position: int) -> list[Style]:
    """Per row, for one column."""
    column = table.columns[position]
    is_code = column.format == "code"
    plain = replace(
        CELL,
        size=8.5 if is_code else CELL.size,
        is_code=is_code,
        align="left" if column.is_text else "right",
        is_indented=column.is_text,
        number_format=None if column.is_text else f"{number_format(column)}_ ",  # with a space's room on the right
    )
    looks = list(zip(bold_cells(table, position), cell_colours(table, position), strict=True))
    styles = {(is_bold, fill): replace(plain, is_bold=is_bold, fill=fill) for is_bold, fill in set(looks)}
    return [styles[look] for look in looks]


def column_counts(table: Table, document: Document, *, room: int | None = None) -> list[int]:
    """The columns of the grid for each of the table's. Long text takes what the figures leave, or gives way."""
    counts = []
    for position, column in enumerate(table.columns):
        style = next(iter(cell_styles(table, position)), CELL)
        heading = document.say(column.heading)
        # A heading may wrap between its words, and a Chinese one anywhere.
        words = heading.split() if heading.isascii() else [heading[:_CHINESE_HEADING_LETTERS]]
        widths = [columns_for(text, style) for text in texts(column, document.language)]
        counts.append(max([*widths, *(columns_for(word, replace(style, size=8)) for word in words)]))
    if room is None:
        return counts
    wrapping = [position for position, column in enumerate(table.columns) if column.is_text] or [0]
    while sum(counts) > room:
        can_wrap = [position for position in wrapping if counts[position] > _NARROWEST_TEXT]
        counts[max(can_wrap or range(len(counts)), key=lambda position: counts[position])] -= 1
    # What is left over widens the longest text of a long row, and else every column in turn.
    widened = [max(wrapping, key=lambda position: counts[position])]
    if table.has_headings and (max(counts) < room / 4 or "tall" in table.tones):
        widened = list(range(len(counts)))
    for extra in range(room - sum(counts)):
        counts[widened[extra % len(widened)]] += 1
    return counts
