"""How a table's values look as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from riskrules.core.text import Words, display_width, say, visible
from riskrules.evaluate.tables import HIGH, LOW, Col, Section

INK = "1F3A5F"
TONE_COLOURS = {"act": "F6CFCB", "review": "FCE8B8", "pass": "D8EBD3", "not_assessed": "E6E6E6"}
_SERIES_COLOURS = ("8FA8C4", "1F4E79", "D9822B")


@dataclass(frozen=True)
class Document:
    title: Words
    language: str
    sections: Sequence[Section]

    @property
    def chapters(self) -> list[Section]:
        return [section for section in self.sections if any(table.rows for table in section.tables)]

    def say(self, words: Words | None) -> str:
        return "" if words is None else visible(say(words, self.language), keep="\n")


def decimals(column: Col) -> int:
    if column.format != "amount":
        return {"percent": 2, "decimal": 3}.get(column.format, 0)
    largest = max((abs(value) for value in column.values if value is not None), default=0)
    return 0 if largest >= 10_000 else 2 if largest >= 10 else 4


def number_format(column: Col) -> str:
    """The format, as a spreadsheet names it."""
    fraction = "." + "0" * decimals(column) if decimals(column) else ""
    return {"percent": f"0{fraction}%", "tiny": "0.00E+00", "whole": "0"}.get(column.format, f"#,##0{fraction}")


def texts(column: Col, language: str) -> list[str]:
    places = decimals(column)
    form = {"percent": f"z.{places}%", "tiny": ".2e", "whole": ".0f"}.get(column.format, f"z,.{places}f")

    def shown(value: Any) -> str:
        if isinstance(value, Words):
            return visible(say(value, language), keep="\n")
        return "" if value is None else str(value) if column.is_text else format(value, form)

    return [shown(value) for value in column.values]


def with_intervals(columns: Sequence[Col], language: str) -> list[tuple[Col, list[tuple[str, str]]]]:
    """Each column with its figures and their intervals, which then need no columns of their own."""
    folded: list[tuple[Col, list[tuple[str, str]]]] = []
    for column in columns:
        shown = texts(column, language)
        if column.heading in (LOW, HIGH):
            owner, cells = folded.pop()
            pairs = zip(cells, shown, strict=True)
            folded.append((owner, [(figure, f"{low} – {end}" if low else end) for (figure, low), end in pairs]))
        else:
            folded.append((column, [(text, "") for text in shown]))
    return folded


def wrapped(text: str, width: int) -> list[str]:
    """Lines no wider than `width`, broken at spaces where there are any."""
    lines = []
    for paragraph in text.split("\n"):
        start = used = 0
        space = -1
        for at, character in enumerate(paragraph):
            used += display_width(character)
            space = at if character == " " else space
            if used > width and at > start:
                end = space if space > start and character.isascii() else at
                lines.append(paragraph[start:end])
                start = end + (paragraph[end] == " ")
                used = display_width(paragraph[start : at + 1])
        lines.append(paragraph[start:])
    return lines


def series_colours(count: int) -> Sequence[str]:
    """Of several samples, the second is the held-out one, and the darkest."""
    return _SERIES_COLOURS[1:] if count == 1 else _SERIES_COLOURS
