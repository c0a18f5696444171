"""The guided card: the search for flags, with one condition in each rule, chooses the columns and their cuts.

The rules on a column part it into bins. Those are merged until the card's limits hold, and the log odds of all bins
are then fitted together, to the labels that the search used.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from riskrules.config.schema import ScorecardSettings
from riskrules.core.text import NotAssessed, T, Text
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE
from riskrules.learn.rules.additive import AdditiveModel
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.grid import Grid, GridRule
from riskrules.learn.rules.guided_search import guided_search, hasty_search
from riskrules.learn.rules.lesson import lesson_of
from riskrules.learn.rules.sample import outcomes_of, sorted_sample
from riskrules.learn.rules.stepwise import Limits
from riskrules.learn.scorecard.card_regression import CardRegression
from riskrules.learn.scorecard.guided_bins import GuidedColumn, fitted_columns
from riskrules.learn.scorecard.merging import CodeGroups, Grouping
from riskrules.learn.scorecard.selection import (
    NO_COLUMN,
    ONE_BIN,
    REVERSED,
    Candidate,
    best_first,
    card_is_full,
    unfit_columns,
    weakest_column,
)
from riskrules.learn.training import Training

_RULES = 45
_ADDS_LITTLE = T("it adds too little beside the other columns")


@dataclass(frozen=True, kw_only=True)
class GuidedSelection:
    columns: list[GuidedColumn]  # on the card, in the order of the columns
    neutral: dict[str, Text]  # why a column that scorecard.keep holds on the card gives all loans the same points
    dropped: dict[str, Text]  # the reason for each column that is not on the card
    searched_rows: int


def select_by_search(
    training: Training,
    candidates: Sequence[Candidate],
    settings: ScorecardSettings,
    *,
    regroup: Callable[[int, CodeGroups], Grouping],
    significance: float,
    is_hasty: bool,
) -> GuidedSelection:
    """`candidates` are all columns, as the other method bins them. `regroup` bins one, by position, in other groups."""
    dropped = unfit_columns(candidates, settings, significance=significance)
    strong = [candidate for candidate in candidates if candidate.name not in dropped]
    block = _without_excluded(sorted_sample(training), candidates, settings)
    outcomes = outcomes_of(block)
    if not (strong and outcomes.has_both):
        raise NotAssessed(NO_COLUMN)
    # A kept column takes the other method's bins, since the search may find no cut in it.
    named = [candidate for candidate in strong if candidate.name in (*settings.bins, *settings.keep)]
    named = best_first(named, keep=settings.keep)[: settings.max_columns]
    fixed = {candidate.position: candidate.grouping.main_codes for candidate in named}
    offered = [candidate.position for candidate in strong]
    lesson = lesson_of(
        training,
        block,
        outcomes,
        is_hasty=is_hasty,
        offered=offered,
        fixed=fixed,
        min_tail_share=settings.min_bin_share,
    )
    grid = lesson.grid
    fixed_columns = {index for index, column in enumerate(grid.columns) if column.position in fixed}

    def admits(beam: Beam, rule: GridRule, others: Sequence[GridRule]) -> bool:
        return len(fixed_columns | {own[0].column for own in (rule, *others)}) <= settings.max_columns

    # Blanks may be fewer than a range must be, and inner ranges that are too small are merged later.
    min_rows = max(math.ceil(settings.min_bin_share * len(block.y) / 2), 1)
    limits = Limits(max_rules=_RULES, max_conditions=1, min_rows=min_rows, admits=admits)
    found = (hasty_search if is_hasty else guided_search)(lesson, limits)
    fit = found.fit

    chosen = {}
    for index in sorted(fixed_columns | {rule[0].column for rule in fit.rules}):
        candidate = candidates[grid.columns[index].position]
        if index not in fixed_columns:
            costs = _costs_by_code(grid, index, fit.rules, fit.coefficients[1:])
            candidate = replace(candidate, grouping=regroup(candidate.position, _equal_costs(candidate, costs)))
        chosen[index] = candidate
    columns, left_out = _proven_columns(found.search.model, chosen, block, settings, significance=significance)

    neutral = {name: reason for name, reason in left_out.items() if name in settings.keep}
    for candidate in named:
        if candidate.name in neutral:
            columns.append(GuidedColumn(candidate=candidate, log_odds=np.zeros(len(candidate.grouping.groups))))
    on_card = {column.candidate.name for column in columns}
    reason = card_is_full(settings) if len(columns) == settings.max_columns else _ADDS_LITTLE
    dropped |= {own.name: left_out.get(own.name, reason) for own in strong if own.name not in on_card}
    columns.sort(key=lambda column: column.candidate.position)
    return GuidedSelection(columns=columns, neutral=neutral, dropped=dropped, searched_rows=len(block.y))


def _without_excluded(block: BinnedRows, candidates: Sequence[Candidate], settings: ScorecardSettings) -> BinnedRows:
    """With blanks in the excluded columns, so that not even the teacher learns from them."""
    if not settings.exclude:
        return block
    codes = block.codes.copy()
    codes[:, [candidate.position for candidate in candidates if candidate.name in settings.exclude]] = BLANK_CODE
    return replace(block, codes=codes)


def _proven_columns(
    model: AdditiveModel,
    chosen: dict[int, Candidate],
    block: BinnedRows,
    settings: ScorecardSettings,
    *,
    significance: float,
) -> tuple[list[GuidedColumn], dict[str, Text]]:
    """The fitted columns that the real outcomes bear out, and why each of the others gets no points.

    The outcomes are regressed on the columns' log odds, and the coefficients are tested as those of WoE are.
    """
    left_out: dict[str, Text] = {}
    while True:
        remaining = {index: candidate for index, candidate in chosen.items() if candidate.name not in left_out}
        columns = []
        for column in fitted_columns(model, remaining):
            name = column.candidate.name
            if np.ptp(column.candidate.by_row(column.log_odds, block)) == 0:
                left_out[name] = ONE_BIN if column.candidate.tells_nothing else _ADDS_LITTLE
            elif name in settings.keep and column.runs_against_woe:
                left_out[name] = REVERSED
            else:
                columns.append(column)
        if len(columns) == len(remaining):
            left_out |= _unproven(columns, block, keep=settings.keep, significance=significance)
        if len(left_out) == len(chosen):
            raise NotAssessed(NO_COLUMN)
        if len(left_out) + len(remaining) == len(chosen):
            return columns, left_out


def _unproven(
    columns: Sequence[GuidedColumn], block: BinnedRows, *, keep: Collection[str], significance: float
) -> dict[str, Text]:
    """The columns that backward elimination takes out, each with the reason."""
    regression = CardRegression(block, capacity=len(columns))
    for column in columns:
        regression.add(column.candidate.by_row(-column.log_odds, block))
    candidates = [column.candidate for column in columns]
    unproven = {}
    while candidates:
        regression.fit()
        weakest = weakest_column(regression, candidates, keep=keep, significance=significance)
        if weakest is None:
            break
        index, reason = weakest
        regression.remove(index)
        unproven[candidates.pop(index).name] = reason
    return unproven


def _costs_by_code(grid: Grid, index: int, rules: Sequence[GridRule], coefficients: Array) -> Array:
    """[code of the tree's bins]: the sum of the coefficients of the rules on this column that take the code."""
    costs = np.zeros(len(grid.columns[index].grid_code))
    for (condition,), coefficient in zip(rules, coefficients, strict=True):
        if condition.column == index:
            costs += coefficient * condition.mask[grid.columns[index].grid_code]
    return costs


def _equal_costs(candidate: Candidate, costs: Array) -> CodeGroups:
    """The column's neighbouring ranges, or its categories, that the rules do not tell apart."""
    binned = candidate.binned
    codes: Sequence[int] = range(binned.listed, binned.width)
    if not binned.has_ranges:
        codes = sorted(range(FIRST_CATEGORY_CODE, binned.width), key=costs.__getitem__)
    return [list(alike) for _, alike in groupby(codes, key=costs.__getitem__)]
