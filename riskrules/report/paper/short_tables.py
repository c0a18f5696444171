"""The paper's tables: few columns, one decimal, and no more rows than a page has room for."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.frames import keyed_frame
from riskrules.model.spec import Target
from riskrules.report.headings import prediction_heading
from riskrules.report.render.cells import texts
from riskrules.report.render.pagination import PORTRAIT_HEIGHT
from riskrules.report.render.paper_layout import height_of
from riskrules.report.tables import Col, Document, Heading, Table

_LEAST_ROW_HEIGHT = 15  # points


def share_heading(key: str, label: Words) -> Heading:
    return Heading(key, label, "short_percent")


def predicted_heading(target: Target, *, key: str | None = None) -> Heading:
    heading = prediction_heading(target)
    if target.kind == "default":
        heading = share_heading("pd", T("Predicted rate"))
    return replace(heading, key=key or heading.key)


def outcomes_table(source: Table, headings: Sequence[Heading], *, document: Document) -> Table:
    """These headings, and then the table's counts, its default rate or mean, and the interval of that."""
    figures = [
        Heading("n", T("Loans"), "count"),
        Heading("bad", T("Defaults"), "count"),
        share_heading("rate", T("Default rate")),
        Heading("mean", T("Mean"), "amount"),
        share_heading("right_share", T("Predicted right")),
        Heading("interval", T("95% interval"), "interval"),
    ]
    frame = source.frame
    if "low" in frame:
        frame = frame.hstack(keyed_frame({"interval": _intervals(frame)}))
    table = Table(key=source.key, title=source.title, frame=frame, headings=[*headings, *figures])
    return table.weighted() if document.is_weighted else table


def _intervals(frame: pl.DataFrame) -> list[Words | None]:
    is_amount = "mean" in frame
    shown = texts(Col("", [*frame["low"], *frame["high"]], "amount" if is_amount else "short_percent"), "en")
    ends = zip(shown[: len(frame)], shown[len(frame) :], strict=True)
    if is_amount:
        # A dash would be taken for a minus.
        return [T("{low} to {high}", low=low, high=high) if low else None for low, high in ends]
    return [f"{low.rstrip('%')} – {high}" if low else None for low, high in ends]


def with_first_rows(table: Table, count: int, *, document: Document) -> Table:
    """With a note on the section that has the rest, under the same key. No rule is ever cut short."""
    if count >= len(table.frame):
        return table
    rest = T(
        "Shown are {shown:,} of {rows:,} rows; the appendix has all, under {sheet}.",
        shown=count,
        rows=len(table.frame),
        sheet=next(section.title for section in document.sections if table.key in (own.key for own in section.tables)),
    )
    return replace(table.head(count), note=sentences(rest, table.note))


def fitted_to(table: Table, *, pages: float, document: Document) -> Table:
    """As many of the first rows as fit on so many pages."""
    room = pages * PORTRAIT_HEIGHT

    def is_too_tall(count: int) -> bool:
        return height_of([with_first_rows(table, count, document=document)], document) > room

    count = min(len(table.frame), int(room / _LEAST_ROW_HEIGHT))
    if is_too_tall(count):
        count = bisect_left(range(1, count), True, key=is_too_tall)
    return with_first_rows(table, count, document=document)
