"""A keyed frame with its headings, in no language and no format yet. The workbook, the page, the terminal and the
Python API all draw on these."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal

import polars as pl

from riskrules.core.text import T, Text, Words, say, sentences, shortened, visible
from riskrules.evaluate.findings import Finding, worst_first
from riskrules.evaluate.frames import keyed_frame

Format = Literal["text", "code", "count", "whole", "percent", "short_percent", "decimal", "amount", "tiny", "interval"]
ChartKind = Literal["bars", "rows", "line", "xy"]

# The labels of an interval. It belongs to the column before it.
LOW = T("95% low")
HIGH = T("95% high")

MOST_DRAWN_ROWS = 1000  # of a table with a priority

_TEXT_FORMATS = ("text", "code")
_MAX_POINTS = 200
# The keys of the figures that follow the loans' weights, and of those among them that count rows all the same.
_WEIGHTED_KEY = re.compile(
    r"(^|_)(rate|share|lift|mean|mean_pd|precision|recall|expected_bad)$|^share_(inside|overall|of_(first|second))"
)
_COUNTED_KEY = re.compile(r"(missing|blank|new_category|out_of_range|by_default|break_even)_rate")


@dataclass(frozen=True)
class Heading:
    """How one column of a frame is shown."""

    key: str
    label: Words
    format: Format = "text"
    group: Words | None = field(default=None, kw_only=True)  # stands above the labels of several columns
    # The words for codes of the frame, such as "oot" or a column's name. Other cells are shown as they are.
    words: Mapping[Any, Words | None] = field(default_factory=dict, kw_only=True)
    if_blank: Words | None = field(default=None, kw_only=True)
    hides_repeats: bool = field(default=False, kw_only=True)
    has_tones: bool = field(default=False, kw_only=True)  # its codes, such as decline, colour their cells
    is_for_charts: bool = field(default=False, kw_only=True)  # only a chart shows it


@dataclass(frozen=True, eq=False)
class Col:
    """A column as it is drawn: numbers, or words."""

    heading: Words
    values: Sequence[Any]
    format: Format = "text"
    group: Words | None = None
    footnotes: Sequence[Words] = ()
    tones: Sequence[str | None] = ()  # per row

    @property
    def is_text(self) -> bool:
        return self.format in _TEXT_FORMATS

    @property
    def is_percent(self) -> bool:
        return self.format in ("percent", "short_percent")


@dataclass(frozen=True, kw_only=True)
class Mark:
    """Rows that a chart points out, under a label in its legend."""

    rows: Sequence[int]
    label: Words
    tone: str = "chosen"  # or a status, or a decision
    series: Sequence[int] = ()  # by position; the main one by default. Between two, the gap is marked


@dataclass(frozen=True, kw_only=True)
class _ChartSettings:
    kind: ChartKind  # `xy` has a numeric x; the other kinds have a place per row
    title: Words
    y_title: Words
    main: int = 1  # the position of the series that stands out, where there are several
    marks: Sequence[Mark] = ()
    limit: int = _MAX_POINTS  # only the first rows are drawn
    is_zoomed: bool = False  # the axes of an `xy` chart need not begin at 0


@dataclass(frozen=True, kw_only=True)
class ChartSpec(_ChartSettings):
    """A chart of a table's columns, by their keys."""

    x: str
    series: Sequence[str]
    intervals: Sequence[tuple[str, str]] = ()  # of the first series, the second and so on


@dataclass(frozen=True, kw_only=True)
class Chart(_ChartSettings):
    """A `ChartSpec` with the columns in place of their keys."""

    x: Col
    series: Sequence[Col]
    intervals: Sequence[tuple[Col, Col]] = ()

    def name(self, series: Col) -> Words:
        return series.group or series.heading

    @property
    def row_count(self) -> int:
        return min(self.limit, len(self.x.values))

    @property
    def main_position(self) -> int:
        return min(self.main, len(self.series) - 1)

    @property
    def drawn_marks(self) -> list[Mark]:
        """Each with its series, and with only those rows that are drawn."""
        marks = []
        for mark in self.marks:
            series = mark.series or [self.main_position]
            rows = [row for row in mark.rows if row < self.row_count and self.series[series[0]].values[row] is not None]
            if rows:
                marks.append(replace(mark, rows=rows, series=series))
        return marks


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Tables that share a key are parts of one result, such as the bins of each column."""

    key: str
    title: Words
    frame: pl.DataFrame
    headings: Sequence[Heading]  # one whose key the frame lacks is left out; a column without one is not drawn
    note: Words | None = None
    sentence: Words | None = None  # what it shows; the paper says that above it
    chart_specs: Sequence[ChartSpec] = ()
    tones: Sequence[str | None] = ()  # per row: a status, "strong" or "tall"
    indents: Sequence[int] = ()  # per row, of the second column
    has_headings: bool = True
    # For a table that can grow past reading: per row, how early it deserves to be drawn; and words for those rows.
    priority: tuple[pl.Expr, Words] | None = None

    @cached_property
    def column(self) -> dict[str, Col]:
        """The columns that are drawn, by their keys."""
        headings = [heading for heading in self.headings if heading.key in self.frame and not heading.is_for_charts]
        return {heading.key: _drawn(self.frame[heading.key], heading) for heading in headings}

    @cached_property
    def footnotes(self) -> list[Words]:
        """What the marks in its cells mean. Whatever draws the table must draw these under it."""
        footnotes: list[Words] = []
        for column in self.columns:
            footnotes += [footnote for footnote in column.footnotes if footnote not in footnotes]
        return marked_first(footnotes)

    @cached_property
    def columns(self) -> list[Col]:
        return list(self.column.values())

    @cached_property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(column.values for column in self.columns), strict=True))

    @cached_property
    def charts(self) -> list[Chart]:
        return [self.chart(spec) for spec in self.chart_specs]

    def chart(self, spec: ChartSpec) -> Chart:
        for_charts = [heading for heading in self.headings if heading.is_for_charts]
        column = self.column | {heading.key: _drawn(self.frame[heading.key], heading) for heading in for_charts}
        return Chart(
            **{item.name: getattr(spec, item.name) for item in fields(_ChartSettings)},
            x=column[spec.x],
            series=[column[key] for key in spec.series],
            intervals=[(column[low], column[high]) for low, high in spec.intervals],
        )

    def weighted(self) -> "Table":
        """With a word beside each figure that is weighted, since the counts beside it are not."""
        headings = [
            replace(heading, label=T("{label}, weighted", label=heading.label))
            if _WEIGHTED_KEY.search(heading.key) and not _COUNTED_KEY.search(heading.key)
            else heading
            for heading in self.headings
        ]
        return replace(self, headings=headings)

    def where(self, is_kept: pl.Series) -> "Table":
        """Some of the rows, without the charts."""
        rows = is_kept.arg_true().to_list()
        return replace(
            self,
            frame=self.frame.filter(is_kept),
            chart_specs=(),
            tones=[self.tones[row] for row in rows] if self.tones else (),
            indents=[self.indents[row] for row in rows] if self.indents else (),
        )

    def abridged(self) -> "Table":
        """As a report draws it. Rows of one priority stay or go together, unless they alone are too many."""
        if self.priority is None or len(self.frame) <= MOST_DRAWN_ROWS:
            return self
        order, which = self.priority
        last_place = self.frame.select(order.rank("max")).to_series()
        is_kept = last_place <= MOST_DRAWN_ROWS
        if not is_kept.any():
            is_kept = last_place.rank("ordinal") <= MOST_DRAWN_ROWS
        note = T(
            "Only {which} are shown: {shown:,} of {rows:,} rows. In Python, the table {key} has all.",
            which=which,
            shown=int(is_kept.sum()),
            rows=len(self.frame),
            key=self.key,
        )
        return replace(self.where(is_kept), note=sentences(note, self.note))

    def head(self, count: int) -> "Table":
        return self.where(pl.int_range(len(self.frame), eager=True) < count)

    def __getstate__(self) -> dict[str, object]:
        # polars cannot pickle a column of words.
        columns = {series.name: series.to_list() if series.dtype == pl.Object else series for series in self.frame}
        return {item.name: getattr(self, item.name) for item in fields(self)} | {"frame": columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, frame=keyed_frame(state["frame"]))

    def plain_frame(self, language: str) -> pl.DataFrame:
        """The frame with its words as text, and with a type even for a column that holds only blanks."""
        formats = {heading.key: heading.format for heading in self.headings}
        columns = []
        for series in self.frame:
            if series.dtype == pl.Object:
                series = pl.Series(series.name, [words and say(words, language) for words in series], pl.String)
            elif series.dtype == pl.Null:
                series = series.cast(_dtype_of(formats.get(series.name, "text")))
            columns.append(series)
        return pl.DataFrame(columns)


def marked_first(footnotes: Iterable[Words]) -> list[Words]:
    """† comes before ‡, and then those without a mark."""
    return sorted(footnotes, key=lambda footnote: "‡†".find(str(footnote)[:1]), reverse=True)


def _drawn(series: pl.Series, heading: Heading) -> Col:
    cells = series.to_list()
    shown: list[object] = []
    for row, cell in enumerate(cells):
        if heading.hides_repeats and row > 0 and cell == cells[row - 1]:
            shown.append(None)
        elif cell is None:
            shown.append(heading.if_blank)
        else:
            shown.append(heading.words.get(cell, cell) if heading.words else cell)
    footnotes: list[Words] = []
    if series.dtype == pl.Object:
        shown = [shortened(cell, footnotes) if isinstance(cell, Words) else cell for cell in shown]
    return Col(heading.label, shown, heading.format, heading.group, footnotes, tones=cells if heading.has_tones else ())


def _dtype_of(cell_format: Format) -> type[pl.DataType]:
    if cell_format in _TEXT_FORMATS:
        return pl.String
    return pl.Int64 if cell_format in ("count", "whole") else pl.Float64


@dataclass(frozen=True)
class Fact:
    item: str  # its key
    label: Words
    value: Words | None  # None leaves the fact out


def facts_table(key: str, title: Words, facts: Iterable[Fact], note: Words | None = None) -> Table:
    known = [fact for fact in facts if fact.value is not None]
    labels = {fact.item: fact.label for fact in known}
    return Table(
        key=key,
        title=title,
        frame=keyed_frame({"item": list(labels), "value": [fact.value for fact in known]}),
        headings=[Heading("item", "", words=labels), Heading("value", "")],
        note=note,
        has_headings=False,
    )


@dataclass(frozen=True, kw_only=True)
class Section:
    """A sheet of the workbook and a chapter of the page, with what its checks found."""

    key: str
    title: Text
    tables: Sequence[Table] = ()
    findings: Sequence[Finding] = ()
    summary: Mapping[str, object] = field(default_factory=dict)  # its part of summary.json, taken from its frames


@dataclass(frozen=True)
class Document:
    """A whole report, in one language."""

    title: Words
    language: str
    sections: Sequence[Section]
    is_weighted: bool = False

    def __post_init__(self) -> None:
        if self.is_weighted:
            sections = [replace(own, tables=[table.weighted() for table in own.tables]) for own in self.sections]
            object.__setattr__(self, "sections", sections)

    def abridged(self) -> "Document":
        """Without the rows that no one would read, and that would take most of a run to draw."""
        sections = [replace(own, tables=[table.abridged() for table in own.tables]) for own in self.sections]
        # The headings say already what is weighted.
        return Document(self.title, self.language, sections)

    @property
    def chapters(self) -> list[Section]:
        """The sections that have something to show."""
        return [section for section in self.sections if any(table.rows for table in section.tables)]

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables]

    def table(self, key: str) -> Table:
        """The first with this key."""
        return next(table for table in self.tables if table.key == key)

    def find(self, key: str) -> Table | None:
        """Likewise, for a table that not every report has."""
        return next((table for table in self.tables if table.key == key and table.rows), None)

    def say(self, words: Words | None) -> str:
        """The words in the report's language, with control characters other than line breaks shown as escapes."""
        return "" if words is None else visible(say(words, self.language), keep="\n")


def findings_of(sections: Iterable[Section]) -> list[Finding]:
    return worst_first(finding for section in sections for finding in section.findings)


def records(frame: pl.DataFrame, keys: Sequence[str]) -> list[dict[str, Any]]:
    """For summary.json: a dict per row."""
    return frame.select(keys).to_dicts()


def records_by(frame: pl.DataFrame, index: str, keys: Sequence[str] | None = None) -> dict[str, dict[str, Any]]:
    """The same, each under its value of `index`. Without `keys`, they hold all other columns."""
    rows = records(frame, keys or frame.drop(index).columns)
    return {str(name): row for name, row in zip(frame[index], rows, strict=True)}
