"""Page one, which must fit one printed page whatever the model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from riskrules.config import Config
from riskrules.config.schema import TargetSettings
from riskrules.core.samples import ROW_STATUSES, SAMPLES
from riskrules.core.text import T, Words, joined, sentences, visible
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.frames import keyed_frame
from riskrules.model.spec import Target
from riskrules.report.headings import DECISION
from riskrules.report.paper.blocks import Alerts, Beside, Block, Chapter, Exhibit, Headline, Masthead, Tile, Tiles
from riskrules.report.paper.checks import Checks
from riskrules.report.paper.short_tables import outcomes_table
from riskrules.report.paper.words import clipped, percent, period_words
from riskrules.report.render.paper_layout import height_of
from riskrules.report.tables import Document, Heading, Table

_ROOM = 735  # points; the printed page has a little more, which allows for other fonts
_MOST_ROWS = 16
_MOST_ALERTS = 4
# Until the table is down to so many rows, it gives way before the last two alerts do.
_ROWS_BEFORE_ALERTS = 5
_NAME_LETTERS = 30
_DEFINITION_LETTERS = 120
TITLE_LETTERS = 60
# They follow a number of rows.
_LEFT_OUT_WORDS = {
    "no_date": T("without a date"),
    "immature": T("too young to judge"),
    "no_outcome": T("without an outcome"),
    "indeterminate": T("neither good nor bad"),
    "no_weight": T("of weight 0"),
    "no_sample": T("assigned to no sample"),
}

# Gives a table with at most so many rows.
Shortened = Callable[[int], Table]


@dataclass(frozen=True, kw_only=True)
class PageOne:
    chapter: Chapter
    later_alerts: list[Alerts]  # for which it has no room


def page_one(
    *,
    masthead: Masthead,
    headline: Headline,
    tiles: list[Tile],
    table: Shortened | None,
    exhibit: Exhibit,
    checks: Checks,
    alerts_title: Words,
    document: Document,
) -> PageOne:
    """With as many rows and alerts as fit."""
    top: list[Block] = [masthead, headline, Tiles([*tiles, checks.tile()])]

    def foot(alert_count: int) -> Block:
        alerts = checks.first_alerts(alert_count, title=alerts_title)
        return Beside(exhibit, alerts) if exhibit.chart else alerts

    def blocks(row_count: int, alert_count: int) -> list[Block]:
        return [*top, *([table(row_count)] if table else []), foot(alert_count)]

    rows = len(table(_MOST_ROWS).frame) if table else 0
    alerts = min(len(checks.alerts), _MOST_ALERTS)
    while (rows or alerts) and height_of(blocks(rows, alerts), document) > _ROOM:
        # Beside the chart, a few alerts take no room of their own.
        can_save = alerts and height_of([foot(alerts - 1)], document) < height_of([foot(alerts)], document)
        is_rows_turn = (alerts <= 2 and rows > _ROWS_BEFORE_ALERTS) or alerts == 1
        if rows and (is_rows_turn or not can_save):
            rows -= 1
        else:
            alerts -= 1
            rows = len(table(_MOST_ROWS).frame) if table else 0
    chapter = Chapter(key="summary", title=T("Summary"), blocks=blocks(rows, alerts))
    return PageOne(chapter=chapter, later_alerts=checks.later_alerts(alerts))


def book_words(cube: Cube, config: Config, target: Target) -> Words:
    """How many loans, from when, and what their outcome is."""
    booked = cube.only(range(len(SAMPLES)))
    size = T("{n:,} booked loans", n=booked.cells.n.sum())
    return sentences(size_sentence(size, booked), _left_out_words(cube), _outcome_words(config.target, target))


def _left_out_words(cube: Cube) -> Words | None:
    rows = cube.by("row_status", size=len(ROW_STATUSES)).n.tolist()
    parts = [
        T("{n:,} {reason}", n=n, reason=_LEFT_OUT_WORDS[status])
        for status, n in zip(ROW_STATUSES, rows, strict=True)
        if n and status in _LEFT_OUT_WORDS
    ]
    return T("Rows left out: {rows}.", rows=joined(parts)) if parts else None


def size_sentence(size: Words, cube: Cube) -> Words:
    """With the months of these loans, if they have dates."""
    period = period_words(cube)
    return T("{size}, {period}.", size=size, period=period) if period else T("{facts}.", facts=size)


def _outcome_words(settings: TargetSettings, target: Target) -> Words:
    stated = settings.definition or settings.bad_when
    meaning: Words = clipped(stated or target.column, _DEFINITION_LETTERS).rstrip(".。")
    if target.kind != "default":
        return T("Outcome: {meaning}.", meaning=meaning)
    if not stated:
        meaning = T("{name} is {value}", name=meaning, value=clipped(" / ".join(target.bad), _DEFINITION_LETTERS))
    return T("Default: {meaning}.", meaning=meaning)


def with_sampling_warning(warning: Words | None, *, config: Config) -> Words | None:
    """Followed by another, if the good loans were sampled."""
    if not (config.calibration and config.calibration.sampled):
        return warning
    sampling = T(
        "The good loans are only a sample, so these rates and shares are not those of the whole book, "
        "which defaults at {rate}.",
        rate=percent(config.calibration.default_rate),
    )
    return sentences(warning, sampling)


def weights_words(config: Config) -> Words | None:
    if not config.data.weight:
        return None
    return T("Rates are weighted by {column}; counts are rows.", column=visible(config.data.weight))


def who_is_stopped(document: Document) -> Shortened | None:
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
    table = outcomes_table(replace(stopped, title=title, frame=frame), headings, document=document)
    table = replace(table, note=stopped.note)

    return partial(_with_largest_rows, table)


def _with_largest_rows(table: Table, count: int) -> Table:
    loans = table.frame["n"]
    if count >= len(loans):
        return table
    is_shown = (-loans).rank("ordinal") <= count
    rest = T(
        "Further rules: {count:,}, which stop {loans:,} loans. The appendix has them all.",
        count=len(loans) - count,
        loans=loans.filter(~is_shown).sum(),
    )
    return replace(table.where(is_shown), note=sentences(rest, table.note))
