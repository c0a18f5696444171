"""The editor of one column, with its chart of default rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from riskrules.core.text import T, Words, visible
from riskrules.core.types import Array
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE, FIRST_SPECIAL_CODE, ColumnBins
from riskrules.learn.binning.cuts import BANNED
from riskrules.learn.hand_cuts import cut_name, number_in
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.model.condition import Condition
from riskrules.model.wording import range_label
from riskrules.report.render.svg_charts import chart_svg
from riskrules.report.tables import Chart, Col, Document
from riskrules.studio.parting import OTHERS, Parting

_CHART_RANGES = 10
_SMALLEST_TAIL = 0.01  # of the rows, in the first or the last range
_MOST_BARS = 25


@dataclass(frozen=True, kw_only=True)
class Tally:
    loans: int
    rate: float | None  # of defaults, weighted; None without loans

    @staticmethod
    def of(stats: Array, outcome: TargetStatistics) -> "Tally":
        loans = round(float(outcome.rows(stats)))
        return Tally(loans=loans, rate=float(outcome.rate(stats)) if loans else None)


@dataclass(frozen=True, kw_only=True)
class Cut:
    text: str
    stop: int  # the nearest of the slider's


@dataclass(frozen=True, kw_only=True)
class Value:
    """A category, a special code or the blanks."""

    code: int
    name: Words
    tally: Tally
    part: int | None


@dataclass(frozen=True, kw_only=True)
class Editor:
    column: str
    has_ranges: bool
    cuts: list[Cut]
    stops: list[str]  # the edges that a slider can take
    values: list[Value]
    part_count: int
    offered_parts: int
    places_others: bool  # then they are the last of the values


def editor_of(parting: Parting, *, shared: ColumnBins, histogram: Array, outcome: TargetStatistics) -> Editor:
    """`histogram`, [code, channel], counts the rows in the column's `shared` bins."""
    rows_below = np.cumsum(outcome.rows(histogram[shared.listed : shared.width]))
    is_inside = (rows_below[:-1] > 0) & (rows_below[:-1] < rows_below[-1:].sum())
    edges = np.flatnonzero(is_inside & (shared.roundness != BANNED))

    def cut_at(text: str) -> Cut:
        # The edge above a level is that level's position.
        place = number_in(text) if shared.column.is_number else (shared.code_of(text) or 0) - shared.listed
        return Cut(text=text, stop=int(np.abs(shared.edges[edges] - place).argmin()) if len(edges) else 0)

    def value_of(code: int) -> Value:
        codes = [own for own in range(shared.listed) if own not in parting.places] if code == OTHERS else [code]
        tally = Tally.of(histogram[codes].sum(axis=0), outcome)
        return Value(code=code, name=_code_name(shared, code), tally=tally, part=parting.places.get(code))

    values = list(map(value_of, parting.placeable_codes))
    if not shared.has_ranges:
        values.sort(
            key=lambda own: (own.code == OTHERS, own.code == BLANK_CODE, own.tally.rate is None, own.tally.rate)
        )
    return Editor(
        column=shared.column.name,
        has_ranges=shared.has_ranges,
        cuts=list(map(cut_at, parting.cuts)),
        stops=[cut_name(shared, shared.listed + edge) for edge in edges.tolist()],
        values=values,
        part_count=parting.part_count,
        places_others=OTHERS in parting.places,
        offered_parts=parting.offered_parts,
    )


def _code_name(binned: ColumnBins, code: int) -> Words:
    column = binned.column
    if code == OTHERS:
        return T("All others")
    if code == BLANK_CODE:
        return T("Blanks")
    if column.is_number:
        return T("code {codes}", codes=column.code_name(column.special[code - FIRST_SPECIAL_CODE]))
    return visible(column.categories[code - FIRST_CATEGORY_CODE].label)


def even_bins(binned: ColumnBins, rows: Array) -> list[Condition]:
    """For a chart: ranges with about equally many of the `rows`, [code], or the largest categories; then the rest."""
    groups = [[code] for code in reversed(range(binned.listed))]
    if binned.has_ranges:
        in_ranges = rows[binned.listed : binned.width]
        below = np.cumsum(in_ranges) / max(in_ranges.sum(), 1)
        edges = binned.coarse_edges(in_ranges, _CHART_RANGES)
        ends = [binned.listed + edge + 1 for edge in edges if _SMALLEST_TAIL <= below[edge] <= 1 - _SMALLEST_TAIL]
        groups = [list(range(*bounds)) for bounds in pairwise([binned.listed, *ends, binned.width])] + groups
    else:
        groups.sort(key=lambda codes: -rows[codes[0]])
    return [binned.condition(np.isin(np.arange(binned.width), codes)) for codes in groups[:_MOST_BARS]]


def tallies_of(
    bins: Sequence[Condition], binned: ColumnBins, histogram: Array, outcome: TargetStatistics
) -> list[Tally]:
    return [Tally.of(histogram[: binned.width][binned.codes_in(own)].sum(axis=0), outcome) for own in bins]


def rates_chart(bins: Sequence[Condition], tallies: Sequence[Tally], binned: ColumnBins, language: str) -> str:
    """An SVG element; empty if no bin holds a loan."""
    filled = [(condition, tally) for condition, tally in zip(bins, tallies, strict=True) if tally.loans]
    labels = [T("{bin} ({loans:,})", bin=_label(condition, binned), loans=tally.loans) for condition, tally in filled]
    chart = Chart(
        kind="rows",
        title=T("Default rate by bin, with each bin's loans"),
        x=Col("", labels),
        series=[Col(T("Default rate"), [tally.rate for _, tally in filled], "percent")],
        y_title=T("Default rate"),
    )
    return chart_svg(chart, Document("", language, [])) if filled else ""


def _label(condition: Condition, binned: ColumnBins) -> Words:
    """A bar has room for the whole name of one category."""
    if len(condition.listed) == 1 and not (binned.column.is_number or condition.missing):
        return visible(binned.column.categories[condition.listed[0]].label)
    return range_label(condition, binned.column)
