"""Page one, which must fit one printed page whatever the model."""

from dataclasses import replace

import polars as pl

from riskrules.config import Config
from riskrules.core.samples import SAMPLES
from riskrules.core.text import T, Words, joined, sentences, visible
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.frames import keyed_frame
from riskrules.report.headings import DECISION
from riskrules.report.paper.blocks import Beside, Block, Chapter, Exhibit, Headline, Masthead, Tile, Tiles
from riskrules.report.paper.checks import Checks
from riskrules.report.paper.short_tables import first_rows, outcomes_table, rows_that_fit
from riskrules.report.paper.words import clipped, period_words
from riskrules.report.tables import Document, Heading, Table

# The room for its table.
_LINES = 17
_LETTERS = 52
_NAME_LETTERS = 30
_DEFINITION_LETTERS = 120
TITLE_LETTERS = 60


def page_one(
    *,
    masthead: Masthead,
    headline: Headline,
    tiles: list[Tile],
    table: Table | None,
    exhibit: Exhibit,
    checks: Checks,
    alerts_title: Words,
) -> Chapter:
    blocks: list[Block] = [masthead, headline, Tiles([*tiles, checks.tile()])]
    if table:
        blocks.append(table)
    alerts = checks.on_page_one(alerts_title)
    blocks += [Beside(exhibit, alerts)] if exhibit.chart else [alerts]
    return Chapter(key="summary", title=T("Summary"), blocks=blocks)


def book_words(cube: Cube, config: Config, *, target_kind: str) -> Words:
    """How many loans, from when, and what their outcome is."""
    booked = cube.only(range(len(SAMPLES)))
    size: Words = T("{n:,} booked loans", n=booked.cells.n.sum())
    if period := period_words(booked):
        size = joined([size, period])
    return sentences(T("{facts}.", facts=size), _outcome_words(config, target_kind))


def _outcome_words(config: Config, target_kind: str) -> Words:
    target = config.target
    label = T("Default") if target_kind == "default" else T("Outcome")
    meaning = target.definition or target.bad_when or target.column or ""
    return T("{label}: {meaning}.", label=label, meaning=clipped(meaning, _DEFINITION_LETTERS).rstrip(".。"))


def weights_words(config: Config) -> Words | None:
    if not config.data.weight:
        return None
    return T("Rates are weighted by {column}; counts are rows.", column=visible(config.data.weight))


def on_the_page(table: Table, *, document: Document, sheet: Words) -> Table:
    """The first rows of a table, as far as page one has room."""
    return first_rows(table, lines=_LINES, letters=_LETTERS, document=document, sheet=sheet)


def who_is_stopped(document: Document) -> Table | None:
    """Where not all rules fit, those that stop the most loans, still in their order."""
    stopped = document.find("stopped")
    if not stopped:
        return None
    frame = stopped.frame
    decisions = set(frame["decision"])
    title = T("Who is declined or referred")
    if len(decisions) == 1:
        title = T("Who is declined") if "decline" in decisions else T("Who is referred")
    names = [clipped(name, _NAME_LETTERS) if isinstance(name, str) else name for name in stopped.column["name"].values]
    frame = frame.drop("name").hstack(keyed_frame({"name": names}))
    headings = [Heading("name", T("Rule")), Heading("rule", T("Condition")), DECISION]
    table = outcomes_table(title, frame, headings, document=document, note=stopped.note)

    largest_first = frame.with_row_index().sort("n", descending=True, maintain_order=True).head(_LINES)["index"]
    ranked = replace(table, frame=table.frame[largest_first])
    count = rows_that_fit(ranked, lines=_LINES, letters=_LETTERS, language=document.language)
    is_shown = pl.int_range(len(frame), eager=True).is_in(largest_first.head(count).to_list())
    if is_shown.all():
        return table
    rest = T(
        "Further rules: {count:,}, which stop {loans:,} loans. The appendix has them all.",
        count=len(frame) - count,
        loans=frame["n"].filter(~is_shown).sum(),
    )
    return replace(table.where(is_shown), note=sentences(rest, table.note))
