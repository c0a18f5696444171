"""How a table's values look as text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import NoneType
from weakref import WeakKeyDictionary

from riskrules.core.text import Words, display_width, say, visible
from riskrules.report.render.colours import TONE_COLOURS
from riskrules.report.tables import HIGH, LOW, Col, Table

INDENTED_COLUMN = 1  # the position of the column that a table's indents apply to

_FIXED_DECIMALS = {"percent": 2, "short_percent": 1, "decimal": 3}
_ROUNDS_TO_NOTHING = 0.0005

# By language. A column is measured for its sheet, written on it, and drawn on the page.
_kept_texts: WeakKeyDictionary[Col, dict[str, list[str]]] = WeakKeyDictionary()


def decimals(column: Col) -> int:
    """The decimal places of a column's figures. The larger its amounts are, the fewer they get."""
    if column.format == "short_percent" and any(0 < (value or 0) < _ROUNDS_TO_NOTHING for value in column.values):
        return _FIXED_DECIMALS["percent"]
    if column.format != "amount":
        return _FIXED_DECIMALS.get(column.format, 0)
    largest = max((abs(value) for value in column.values if value is not None), default=0)
    if largest >= 10_000:
        return 0
    return 2 if largest >= 10 else 4


def number_format(column: Col) -> str:
    """The column's format, as a spreadsheet names it."""
    places = decimals(column)
    fraction = "." + "0" * places if places else ""
    if column.is_percent:
        return f"0{fraction}%"
    special = {"tiny": "0.00E+00", "whole": "0"}
    return special.get(column.format, f"#,##0{fraction}")


def _format_spec(column: Col) -> str:
    """The column's format, as Python names it. The z drops the sign of a figure that rounds to zero."""
    places = decimals(column)
    if column.is_percent:
        return f"z.{places}%"
    special = {"tiny": ".2e", "whole": ".0f"}
    return special.get(column.format, f"z,.{places}f")


def texts(column: Col, language: str) -> Sequence[str]:
    """Each value as a reader sees it. A blank is an empty text."""
    kept = _kept_texts.setdefault(column, {})
    if language not in kept:
        kept[language] = _texts(column, language)
    return kept[language]


def _texts(column: Col, language: str) -> list[str]:
    spec = _format_spec(column)
    if not column.is_text and set(map(type, column.values)) <= {int, float, NoneType}:
        return ["" if value is None else format(value, spec) for value in column.values]

    def shown(value: object) -> str:
        if value is None:
            return ""
        if isinstance(value, Words):
            return visible(say(value, language), keep="\n")
        return str(value) if column.is_text else format(value, spec)

    return [shown(value) for value in column.values]


@dataclass(frozen=True, kw_only=True)
class ShownColumn:
    """A column with its values as text."""

    column: Col
    texts: Sequence[str]  # per row
    intervals: Sequence[str]  # per row: "low – high", or empty


def shown_column(column: Col, language: str) -> ShownColumn:
    """The column on its own, with no intervals."""
    return ShownColumn(column=column, texts=texts(column, language), intervals=[""] * len(column.values))


def with_intervals(columns: Sequence[Col], language: str) -> list[ShownColumn]:
    """The columns as text, with each LOW and HIGH column folded into the column before them."""
    shown: list[ShownColumn] = []
    for column in columns:
        if column.heading not in (LOW, HIGH):
            shown.append(shown_column(column, language))
            continue
        owner = shown.pop()
        ends = zip(owner.intervals, texts(column, language), strict=True)
        intervals = [f"{earlier} – {end}" if earlier else end for earlier, end in ends]
        shown.append(replace(owner, intervals=intervals))
    return shown


def bold_cells(table: Table, position: int) -> list[bool]:
    """Per row, for one column."""
    names_facts = position == 0 and not table.has_headings
    return [names_facts or tone == "strong" for tone in table.tones or [None] * len(table.frame)]


def cell_colours(table: Table, position: int) -> list[str | None]:
    """Likewise. A row's tone colours its first cell, and a column's own tones colour theirs."""
    tones = table.columns[position].tones or (table.tones if position == 0 else ())
    return [TONE_COLOURS.get(tone or "") for tone in tones] or [None] * len(table.frame)


def wrapped(text: str, width: int) -> list[str]:
    """Lines no wider than `width`. Latin text breaks at a space, if the line has one; Chinese breaks anywhere."""
    if "\n" not in text:
        return _wrapped_paragraph(text, width)
    return [line for paragraph in text.split("\n") for line in _wrapped_paragraph(paragraph, width)]


def _wrapped_paragraph(paragraph: str, width: int) -> list[str]:
    if display_width(paragraph) <= width:
        return [paragraph]
    lines = []
    line_start = 0
    line_width = 0
    last_space = -1
    for position, character in enumerate(paragraph):
        line_width += display_width(character)
        if character == " ":
            last_space = position
        if line_width <= width or position == line_start:
            continue
        breaks_at_space = last_space > line_start and character.isascii()
        line_end = last_space if breaks_at_space else position
        lines.append(paragraph[line_start:line_end])
        line_start = line_end + 1 if paragraph[line_end] == " " else line_end
        line_width = display_width(paragraph[line_start : position + 1])
    lines.append(paragraph[line_start:])
    return lines
