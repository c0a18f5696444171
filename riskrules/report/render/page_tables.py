"""A table as the records that table.html.j2 reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import NamedTuple

from markupsafe import Markup

from riskrules.core.text import T, display_width
from riskrules.report.render.cells import INDENTED_COLUMN, ShownColumn, shown_column, with_intervals
from riskrules.report.tables import Document, Table

_COMPARISON = re.compile(r"((?:<=|>=|[<>=]) -?[\d.]{1,12}%?†?)")
_AFTER_DOT = re.compile(r"(?<=\.)(?=[a-z])")  # in a setting's key
_MANY_COLUMNS = 12  # beyond them, an interval stands under its figure
_LONG_TEXT = 40  # letters; a column with longer text wraps


class _Cell(NamedTuple):
    """A plain tuple in this order will do, and is quicker to make."""

    text: str
    below: str  # small print under the text
    css_class: str
    indent: int = 0
    tone: str | None = None
    label: str = ""  # its heading, for a screen too narrow for columns


class _Row(NamedTuple):
    cells: Sequence[tuple[object, ...]]  # as `_Cell`
    tone: str | None


@dataclass(frozen=True, kw_only=True)
class _Group:
    """A heading over `span` neighbouring columns."""

    name: str
    span: int


@dataclass(frozen=True, kw_only=True)
class TableView:
    title: str
    note: str
    is_wide: bool
    groups: Sequence[_Group]
    headings: Sequence[_Cell]
    rows: Sequence[_Row]
    footnotes: Sequence[str]


def table_view(table: Table, document: Document, is_in_paper: bool = False) -> TableView:
    """In the paper, each cell carries its heading, and comparisons stay on one line."""
    is_wide = len(table.columns) > _MANY_COLUMNS
    if is_wide:
        columns = with_intervals(table.columns, document.language)
    else:
        columns = [shown_column(column, document.language) for column in table.columns]
    return TableView(
        title=document.say(table.title),
        note=document.say(table.note),
        is_wide=is_wide,
        groups=_groups(columns, document),
        headings=[_heading(shown, document) for shown in columns] if table.has_headings else [],
        rows=_rows(table, columns, document, is_in_paper=is_in_paper),
        footnotes=[document.say(footnote) for footnote in table.footnotes],
    )


def unbroken(text: str) -> Markup:
    """Escaped, and such that no line ends between a comparison and its number, and a long key breaks at a dot."""
    pieces = []
    for position, part in enumerate(_COMPARISON.split(text)):
        is_comparison = position % 2 == 1
        if is_comparison:
            pieces.append(Markup('<span class="unbroken">{}</span>').format(part))
        else:
            pieces.append(Markup("<wbr>").join(_AFTER_DOT.split(part)))
    return Markup().join(pieces)


def _groups(columns: Sequence[ShownColumn], document: Document) -> list[_Group]:
    names = [document.say(shown.column.group) for shown in columns]
    if not any(names):
        return []
    return [_Group(name=name, span=len(list(members))) for name, members in groupby(names)]


def _heading(shown: ShownColumn, document: Document) -> _Cell:
    return _Cell(
        text=document.say(shown.column.heading),
        below=document.say(T("95% interval")) if any(shown.intervals) else "",
        css_class="" if shown.column.is_text else "right",
    )


def _rows(table: Table, columns: Sequence[ShownColumn], document: Document, *, is_in_paper: bool) -> list[_Row]:
    cells_by_column = []
    for position, shown in enumerate(columns):
        css_class = _css_class(shown)
        indents = table.indents if table.indents and position == INDENTED_COLUMN else [0] * len(shown.texts)
        tones = shown.column.tones or [None] * len(shown.texts)
        label = document.say(shown.column.heading) if is_in_paper else ""
        cell_texts = map(unbroken, shown.texts) if is_in_paper else shown.texts
        cells_by_column.append(zip(cell_texts, shown.intervals, repeat(css_class), indents, tones, repeat(label)))
    row_tones = table.tones or repeat(None)
    return list(map(_Row, zip(*cells_by_column, strict=True), row_tones))


def _css_class(shown: ShownColumn) -> str:
    """The class in report.css of a column's cells."""
    if not shown.column.is_text:
        return "number"
    if shown.column.format == "code":
        return "code"
    return "long" if max(map(display_width, shown.texts), default=0) > _LONG_TEXT else "short"
