"""Where the parts of the paper stand on a sheet: boxes on an even grid of columns, at any height. Nothing is written
here. Sizes are in points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from riskrules.core.text import Words, sentences
from riskrules.report.headings import STATUS_WORDS
from riskrules.report.paper.blocks import (
    Alerts,
    Beside,
    Block,
    Chapter,
    Exhibit,
    Headline,
    Masthead,
    Paragraph,
    Tiles,
    TreeGrid,
)
from riskrules.report.render.cells import texts
from riskrules.report.render.colours import GREY, MARK_COLOURS, NAVY, PALE_BLUE, TONE_COLOURS
from riskrules.report.render.pagination import AWKWARD, FREE, INSIDE_TABLE
from riskrules.report.render.paper_measures import (
    CELL,
    COLUMNS,
    STEP,
    Style,
    cell_styles,
    column_counts,
    columns_for,
    text_height,
)
from riskrules.report.tables import Chart, Document, Table

_CHART_HEIGHT = 168
_BAR_HEIGHT = 15  # in a chart of named bars
_BARS_FOOT = 54

_WHOLE = range(COLUMNS)
_LEFT = range(COLUMNS // 2 - 1)
_RIGHT = range(COLUMNS // 2 + 1, COLUMNS)
_SUBJECT_COLUMNS = 24
_TAG_COLUMNS = 6
_NARROWEST_TILE = 9
_GAP = 9
_CHAPTER_GAP = 18
_LEAST_ROW = 15
_TALL_ROW = 30
_BODY = Style(size=9.5)
_NOTE = Style(size=8.5, colour=GREY)
_SUBTITLE = Style(size=10.5, is_bold=True, colour=NAVY, vertical="center")


@dataclass(frozen=True, kw_only=True)
class Box:
    value: str | float | Chart
    columns: range  # from 0
    top: int
    bottom: int
    style: Style

    def at(self, top: int) -> "Box":
        return replace(self, top=top, bottom=top + self.bottom - self.top)


@dataclass(frozen=True, kw_only=True)
class PaperLayout:
    boxes: Sequence[Box]
    break_costs: dict[int, float]  # by the heights at which a page may end
    headings: dict[int, Sequence[Box]]  # by those inside a table: the boxes of its headings


def paper_layout(chapters: Sequence[Chapter], document: Document, *, has_titles: bool) -> PaperLayout:
    pane = _Pane(document, columns=_WHOLE, top=0)
    for chapter in chapters:
        if has_titles:
            pane.bottom += _CHAPTER_GAP if pane.boxes else 0
            pane.add_text(chapter.title, Style(size=15, is_bold=True, colour=NAVY, border="chapter"))
        for block in chapter.blocks:
            pane.bottom += _GAP if pane.boxes else 0
            pane.add_block(block)
            # A paragraph introduces what follows, and so do the facts and the decision before the signatures.
            leads_on = isinstance(block, Paragraph) or (isinstance(block, Table) and not block.has_headings)
            pane.break_costs[pane.bottom] = AWKWARD if leads_on else FREE
    return PaperLayout(boxes=pane.boxes, break_costs=pane.break_costs, headings=pane.headings)


def height_of(blocks: Sequence[Block], document: Document) -> int:
    """That which the blocks take of a sheet. They take about as much of the printed page, so this measures both."""
    layout = paper_layout([Chapter(key="", title="", blocks=blocks)], document, has_titles=False)
    return max(box.bottom for box in layout.boxes)


def _side_by_side(counts: Sequence[int], *, first: int) -> list[range]:
    ranges = []
    for count in counts:
        ranges.append(range(first, first + count))
        first += count
    return ranges


class _Pane:
    """Some columns of the sheet, which are filled from the top down."""

    def __init__(self, document: Document, *, columns: range, top: int) -> None:
        self.document = document
        self.say = document.say
        self.columns = columns
        self.bottom = top
        self.boxes: list[Box] = []
        self.break_costs: dict[int, float] = {}
        self.headings: dict[int, Sequence[Box]] = {}

    def add_row(self, cells: Sequence[tuple[str | float, range, Style]], *, least_height: int = 0) -> None:
        """As tall as its tallest cell."""
        heights = [
            text_height(value if isinstance(value, str) else "", style, len(columns)) for value, columns, style in cells
        ]
        top = self.bottom
        self.bottom += max(least_height, *heights)
        self.boxes += [
            Box(value=value, columns=columns, top=top, bottom=self.bottom, style=style)
            for value, columns, style in cells
        ]

    def add_text(self, words: Words | None, style: Style) -> None:
        if text := self.say(words):
            self.add_row([(text, self.columns, style)])

    def add_block(self, block: Block | None) -> None:
        match block:
            case Masthead():
                self._add_masthead(block)
            case Headline():
                self._add_headline(block)
            case Tiles():
                self._add_tiles(block)
            case Paragraph():
                self.add_text(block.words, _BODY)
            case Exhibit():
                self._add_caption(block)
                self._add_chart(block.chart)
            case Alerts():
                self._add_alerts(block)
            case Beside():
                self._add_beside(block)
            case TreeGrid():
                self._add_tree(block)
            case Table():
                self._add_table(block)

    def _add_masthead(self, block: Masthead) -> None:
        left, right = _side_by_side([COLUMNS - _SUBJECT_COLUMNS, _SUBJECT_COLUMNS], first=0)
        title = Style(size=17, is_bold=True, colour=NAVY, vertical="bottom")
        subject = replace(title, size=9.5, align="right")
        self.add_row([(self.say(block.title), left, title), (self.say(block.subject), right, subject)])
        self.add_text(block.facts, Style(colour=GREY, border="chapter"))

    def _add_headline(self, block: Headline) -> None:
        self.add_text(block.warning, replace(_BODY, is_bold=True, fill=TONE_COLOURS["review"], vertical="center"))
        self.add_text(
            block.claim,
            Style(size=14, is_bold=True, colour=MARK_COLOURS["act"] if block.is_bad_news else NAVY, vertical="center"),
        )
        self.add_text(block.evidence, Style(size=10))

    def _add_tiles(self, block: Tiles) -> None:
        small = replace(_NOTE, is_indented=True)
        large = Style(size=15, is_bold=True, colour=NAVY, is_indented=True)
        # Each has a column of space on its right, which the last does without.
        needs = [max(columns_for(self.say(tile.value), large), _NARROWEST_TILE) + 1 for tile in block.tiles]
        lefts = [round((COLUMNS + 1) * used / sum(needs)) for used in accumulate(needs, initial=0)]
        places = [range(left, next_left - 1) for left, next_left in pairwise(lefts)]
        lines = [
            ([tile.label for tile in block.tiles], replace(small, vertical="bottom")),
            ([tile.value for tile in block.tiles], large),
            ([tile.caption for tile in block.tiles], small),
        ]
        fills = [TONE_COLOURS.get(tile.status or "", PALE_BLUE) for tile in block.tiles]
        for line, style in lines:
            cells = zip(line, places, fills, strict=True)
            self.add_row([(self.say(words), place, replace(style, fill=fill)) for words, place, fill in cells])

    def _tag(self, status: str, place: range) -> tuple[str, range, Style]:
        style = Style(size=8.5, fill=TONE_COLOURS[status], align="center", vertical="center")
        return self.say(STATUS_WORDS[status]), place, style

    def _add_caption(self, block: Exhibit) -> None:
        if block.status:
            title, tag = _side_by_side([len(self.columns) - _TAG_COLUMNS, _TAG_COLUMNS], first=self.columns.start)
            self.add_row([(self.say(block.title), title, _SUBTITLE), self._tag(block.status, tag)])
        else:
            self.add_text(block.title, _SUBTITLE)
        self.add_text(block.sentence, Style())

    def _add_chart(self, chart: Chart | None) -> None:
        if chart:
            top = self.bottom
            self.bottom += _BARS_FOOT + _BAR_HEIGHT * chart.row_count if chart.kind == "rows" else _CHART_HEIGHT
            self.boxes.append(Box(value=chart, columns=self.columns, top=top, bottom=self.bottom, style=Style()))

    def _add_alerts(self, block: Alerts) -> None:
        self.add_text(block.title, _SUBTITLE)
        tag, title = _side_by_side([_TAG_COLUMNS - 1, len(self.columns) - _TAG_COLUMNS + 1], first=self.columns.start)
        for finding in block.findings:
            self.bottom += STEP
            name = Style(is_bold=True, is_indented=True, vertical="center")
            self.add_row([self._tag(finding.status, tag), (self.say(finding.title), title, name)])
            self.add_text(sentences(finding.message, finding.advice), Style())
            self.break_costs[self.bottom] = INSIDE_TABLE
        self.add_text(block.closing, _NOTE)

    def _add_beside(self, block: Beside) -> None:
        left = _Pane(self.document, columns=_LEFT, top=self.bottom)
        right = _Pane(self.document, columns=_RIGHT, top=self.bottom)
        left._add_caption(block.left)
        if isinstance(block.right, Exhibit):
            # The two charts stand level.
            right._add_caption(block.right)
            left.bottom = right.bottom = max(left.bottom, right.bottom)
            right._add_chart(block.right.chart)
        else:
            right.add_block(block.right)
        left._add_chart(block.left.chart)
        self.boxes += left.boxes + right.boxes
        self.bottom = max(left.bottom, right.bottom)

    def _add_table(self, table: Table) -> None:
        self.add_text(table.title, _SUBTITLE)
        self.add_text(table.sentence, Style())
        if table.rows:
            self._add_rows(
                table,
                _side_by_side(column_counts(table, self.document, room=len(self.columns)), first=self.columns.start),
            )
        for words in [*table.footnotes, table.note]:
            self.add_text(words, _NOTE)

    def _add_rows(self, table: Table, places: Sequence[range], least_heights: Sequence[int] = ()) -> list[int]:
        """Returns the top of each row, and then the bottom of the last."""
        columns = table.columns
        if table.has_headings:
            heading = replace(CELL, size=8.5, is_bold=True, colour=NAVY, vertical="bottom", border="heading")
            styles = [
                heading if column.is_text else replace(heading, align="right", is_indented=False) for column in columns
            ]
            self.add_row(list(zip((self.say(column.heading) for column in columns), places, styles, strict=True)))
        headings = self.boxes[-len(columns) :] if table.has_headings else []
        shown = [texts(column, self.document.language) for column in columns]
        by_column = [cell_styles(table, position) for position in range(len(columns))]
        edges = [self.bottom]
        for row, values in enumerate(table.rows):
            cells = [
                (
                    value if isinstance(value, int | float) else shown[position][row],
                    places[position],
                    by_column[position][row],
                )
                for position, value in enumerate(values)
            ]
            is_tall = bool(table.tones) and table.tones[row] == "tall"
            self.add_row(
                cells, least_height=least_heights[row] if least_heights else _TALL_ROW if is_tall else _LEAST_ROW
            )
            edges.append(self.bottom)
        if not least_heights and "tall" not in table.tones:
            self.break_costs |= dict.fromkeys(edges[1:-1], AWKWARD) | dict.fromkeys(edges[3:-3], INSIDE_TABLE / 2)
            self.headings |= dict.fromkeys(edges[1:-1], headings)
        return edges

    def _add_tree(self, block: TreeGrid) -> None:
        rules = block.rules
        self.add_text(rules.title, _SUBTITLE)
        self.add_text(rules.sentence, Style())
        counts = [min(count, COLUMNS // 6) for count in column_counts(rules, self.document)]
        room = COLUMNS - sum(counts)
        lefts = [round(room * depth / block.depth) for depth in range(block.depth + 1)]
        places = [range(lefts[box.column], lefts[box.column + box.columns]) for box in block.boxes]
        node = Style(size=8.5, vertical="center", border="gap", is_indented=True)

        # The boxes of the fewest rows first, since the others often fit once those have their room.
        heights = [_LEAST_ROW] * len(rules.rows)
        for box, place in sorted(zip(block.boxes, places, strict=True), key=lambda pair: pair[0].rows):
            rows = range(box.row, box.row + box.rows)
            lacking = text_height(self.say(box.words), node, len(place)) + STEP - sum(heights[row] for row in rows)
            for row in rows:
                heights[row] += max(math.ceil(lacking / box.rows / STEP) * STEP, 0)
        edges = self._add_rows(rules, _side_by_side(counts, first=room), least_heights=heights)
        for box, place in zip(block.boxes, places, strict=True):
            style = replace(node, fill=box.colour)
            top = edges[box.row]
            self.boxes.append(
                Box(value=self.say(box.words), columns=place, top=top, bottom=edges[box.row + box.rows], style=style)
            )
        for words in block.footnotes:
            self.add_text(words, _NOTE)
