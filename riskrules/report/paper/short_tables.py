"""The paper's tables: few columns, one decimal, and no more rows than a page has room for."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from riskrules.core.text import T, Words, sentences
from riskrules.model.spec import Target
from riskrules.report.headings import prediction_heading
from riskrules.report.render.cells import texts, wrapped
from riskrules.report.tables import Col, Document, Heading, Table

_ROW_PADDING = 0.5  # lines


def share_heading(key: str, label: Words) -> Heading:
    return Heading(key, label, "short_percent")


def predicted_heading(target: Target, *, key: str | None = None) -> Heading:
    heading = prediction_heading(target)
    if target.kind == "default":
        heading = share_heading("pd", T("Predicted rate"))
    return replace(heading, key=key or heading.key)


def outcomes_table(
    title: Words, frame: pl.DataFrame, headings: Sequence[Heading], *, document: Document, note: Words | None = None
) -> Table:
    """These headings, and then the frame's counts, its default rate or mean, and the interval of that."""
    figures = [
        Heading("n", T("Loans"), "count"),
        Heading("bad", T("Defaults"), "count"),
        share_heading("rate", T("Default rate")),
        Heading("mean", T("Mean"), "amount"),
        share_heading("right_share", T("Predicted right")),
        Heading("interval", T("95% interval")),
    ]
    if "low" in frame:
        frame = frame.with_columns(interval=_intervals(frame))
    table = Table(key="outcomes", title=title, frame=frame, headings=[*headings, *figures], note=note)
    return table.weighted() if document.is_weighted else table


def _intervals(frame: pl.DataFrame) -> pl.Series:
    ends = Col("", [*frame["low"], *frame["high"]], "amount" if "mean" in frame else "short_percent")
    shown = texts(ends, "en")
    pairs = zip(shown[: len(frame)], shown[len(frame) :], strict=True)
    return pl.Series([f"{low.rstrip('%')} – {high}" if low else None for low, high in pairs], dtype=pl.String)


def rows_that_fit(table: Table, *, lines: float, letters: int, language: str) -> int:
    """How many of the first rows fit in so many lines, if the widest text wraps at so many letters."""
    wrapping = [texts(column, language) for column in table.columns if column.is_text]
    used = 0.0
    for count, cells in enumerate(zip(*wrapping, strict=True)):
        used += max(len(wrapped(cell, letters)) for cell in cells) + _ROW_PADDING
        if used > lines:
            return count
    return len(table.frame)


def first_rows(table: Table, *, lines: float, letters: int, document: Document, sheet: Words) -> Table:
    """As much of the table as fits, with a note on the sheet that has the rest. No rule is ever cut short."""
    candidates = table.head(int(lines))
    count = rows_that_fit(candidates, lines=lines, letters=letters, language=document.language)
    if count == len(table.frame):
        return table
    rest = T(
        "Shown are {shown:,} of {rows:,} rows; the appendix has all, under {sheet}.",
        shown=count,
        rows=len(table.frame),
        sheet=sheet,
    )
    return replace(table.head(count), note=sentences(rest, table.note))
