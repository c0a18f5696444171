"""Tables as plain text, for a terminal. Widths are in the terminal's cells, of which a Chinese character takes two."""

from collections.abc import Sequence

from riskrules.core.text import display_width, say, visible
from riskrules.report.render.cells import texts, wrapped
from riskrules.report.tables import Table

_GAP = 2  # before each column, and before the note
_NARROWEST_TEXT = 36


def table_text(table: Table, language: str = "en", width: int = 120) -> str:
    """The title, aligned columns and the note.

    Text wraps to fit `width`. Where that is not enough the lines run over, since no figure or word may be cut.
    """
    lines = [visible(say(table.title, language))]
    if table.rows:
        lines += _column_lines(table, language, width)
    for words in filter(None, [*table.footnotes, table.note]):
        note = visible(say(words, language))
        lines += [" " * _GAP + line for line in wrapped(note, width - _GAP)]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _column_lines(table: Table, language: str, width: int) -> list[str]:
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text as RichText

    headings = [visible(say(column.heading, language)) for column in table.columns]
    cells = [texts(column, language) for column in table.columns]
    widths = _column_widths(table, headings=headings, cells=cells, room=width - _GAP * len(cells))

    grid = RichTable(box=None, show_header=False, padding=(0, 0, 0, _GAP))
    for column, column_width in zip(table.columns, widths, strict=True):
        grid.add_column(width=column_width, justify="left" if column.is_text else "right", overflow="fold")
    heading_rows = [headings, ["-" * column_width for column_width in widths]] if table.has_headings else []
    for row in (*heading_rows, *zip(*cells, strict=True)):
        grid.add_row(*map(RichText, row))  # rich would look for markup and emoji in a str

    # In a console narrower than the table, rich would squeeze the figures too.
    console = Console(width=sum(widths) + _GAP * len(widths), force_terminal=False, legacy_windows=False)
    return ["".join(segment.text for segment in line) for line in console.render_lines(grid)]


def _column_widths(table: Table, *, headings: Sequence[str], cells: Sequence[Sequence[str]], room: int) -> list[int]:
    """Each column's full width, except that the widest text columns give way until all fit in `room`."""
    widths = []
    least_widths = []
    for column, heading, own_cells in zip(table.columns, headings, cells, strict=True):
        unbroken = [*heading.split(), *(line for text in own_cells for line in text.split("\n"))]
        full_width = max(1, *map(display_width, unbroken))
        widths.append(full_width)
        least_widths.append(_least_text_width(unbroken) if column.is_text else full_width)
    while sum(widths) > room:
        can_shrink = [position for position, least in enumerate(least_widths) if widths[position] > least]
        if not can_shrink:
            break
        widest = max(can_shrink, key=lambda position: widths[position])
        widths[widest] -= 1
    return widths


def _least_text_width(lines: Sequence[str]) -> int:
    """Room for the longest word. Chinese has no spaces between its words, and may break anywhere."""
    word_lengths = (len(word) for line in lines for word in line.split() if word.isascii())
    return max(_NARROWEST_TEXT, max(word_lengths, default=0))
