"""The guided card: the search for flags, with one condition in each rule, chooses the columns and their cuts.

The rules on a column part it into bins. Those are merged until the card's limits hold, and the log odds of all bins
are then fitted together, to the labels that the search used.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from riskrules.config.schema import ScorecardSettings
from riskrules.core.text import NotAssessed, T, Text
from riskrules.core.types import Array
from riskrules.learn.binning.bins import FIRST_CATEGORY_CODE
from riskrules.learn.rules.additive import AdditiveModel
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.grid import RARE_CODE, Grid, GridCondition, GridRule
from riskrules.learn.rules.guided_search import guided_search, hasty_search
from riskrules.learn.rules.lesson import lesson_of
from riskrules.learn.rules.sample import outcomes_of, sorted_sample
from riskrules.learn.rules.stepwise import Limits
from riskrules.learn.scorecard.merging import CodeGroups, Grouping
from riskrules.learn.scorecard.selection import NO_COLUMN, Candidate, weak_columns
from riskrules.learn.training import Training

_RULES = 45


@dataclass(frozen=True, kw_only=True)
class GuidedColumn:
    candidate: Candidate  # with the bins that the search gave it
    log_odds: Array  # [group]: of default, beyond those of the average loan


@dataclass(frozen=True, kw_only=True)
class GuidedSelection:
    kept: list[GuidedColumn]  # in the order of the columns
    dropped: dict[str, Text]  # the reason for each of the others
    searched_rows: int


@dataclass(frozen=True, kw_only=True)
class _Term:
    """A coefficient that some of a column's groups share."""

    column: int  # of the grid
    groups: Sequence[int]
    sign: int = 0  # that a monotone setting demands


def select_by_search(
    training: Training,
    candidates: Sequence[Candidate],
    settings: ScorecardSettings,
    *,
    regroup: Callable[[int, CodeGroups], Grouping],
    is_hasty: bool,
) -> GuidedSelection:
    """`candidates` are all columns, as the other method bins them. `regroup` bins one, by position, in other groups."""
    dropped = weak_columns(candidates, settings)
    strong = [candidate for candidate in candidates if candidate.name not in dropped]
    block = sorted_sample(training)
    outcomes = outcomes_of(block)
    if not (strong and outcomes.has_both):
        raise NotAssessed(NO_COLUMN)
    by_hand = [candidate for candidate in strong if candidate.name in settings.bins]
    by_hand = sorted(by_hand, key=lambda candidate: -round(candidate.grouping.iv, 12))[: settings.max_columns]
    fixed = {candidate.position: candidate.grouping.main_codes for candidate in by_hand}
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
    hand_columns = {index for index, column in enumerate(grid.columns) if column.position in fixed}

    def admits(beam: Beam, rule: GridRule, others: Sequence[GridRule]) -> bool:
        return len(hand_columns | {own[0].column for own in (rule, *others)}) <= settings.max_columns

    # Blanks may be fewer than a range must be, and inner ranges that are too small are merged later.
    min_rows = max(math.ceil(settings.min_bin_share * len(block.y) / 2), 1)
    limits = Limits(max_rules=_RULES, max_conditions=1, min_rows=min_rows, admits=admits)
    found = (hasty_search if is_hasty else guided_search)(lesson, limits)
    fit = found.fit

    kept = {}
    for index in sorted(hand_columns | {rule[0].column for rule in fit.rules}):
        candidate = candidates[grid.columns[index].position]
        if index not in hand_columns:
            costs = _costs_by_code(grid, index, fit.rules, fit.coefficients[1:])
            candidate = replace(candidate, grouping=regroup(candidate.position, _equal_costs(candidate, costs)))
        kept[index] = candidate
    columns = [column for column in _fitted_columns(found.search.model, kept) if np.ptp(column.log_odds) > 0]
    if not columns:
        raise NotAssessed(NO_COLUMN)

    on_card = {column.candidate.name for column in columns}
    reason = T("it adds too little beside the other columns")
    if len(columns) == settings.max_columns:
        reason = T("the card already has {count} stronger columns", count=len(columns))
    dropped |= {candidate.name: reason for candidate in strong if candidate.name not in on_card}
    columns.sort(key=lambda column: column.candidate.position)
    return GuidedSelection(kept=columns, dropped=dropped, searched_rows=len(block.y))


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
    if not binned.column.is_number:
        codes = sorted(range(FIRST_CATEGORY_CODE, binned.width), key=costs.__getitem__)
    return [list(alike) for _, alike in groupby(codes, key=costs.__getitem__)]


def _fitted_columns(model: AdditiveModel, kept: dict[int, Candidate]) -> list[GuidedColumn]:
    """Fit the log odds of every bin. `kept` is keyed by the column of the grid."""
    grid = model.beam.grid
    terms = [term for index, candidate in kept.items() for term in _terms(grid, index, candidate)]
    start = None
    while True:
        fit = model.fit([_rule(grid, term, kept[term.column].grouping) for term in terms], start)
        agreement = fit.coefficients[1:] * [term.sign for term in terms]
        if agreement.min(initial=0) >= 0:
            break
        reversed_term = int(agreement.argmin())
        start = fit.coefficients_without(reversed_term)
        del terms[reversed_term]

    columns = []
    for index, candidate in kept.items():
        log_odds = np.zeros(len(candidate.grouping.groups))
        for term, coefficient in zip(terms, fit.coefficients[1:], strict=True):
            if term.column == index:
                log_odds[term.groups] += coefficient
        columns.append(_cautious(grid, index, candidate, log_odds))
    return columns


def _terms(grid: Grid, index: int, candidate: Candidate) -> list[_Term]:
    """A step at each cut, away from the range with the middle loan, and a term for each other group."""
    groups = candidate.grouping.groups
    ranges = len(candidate.grouping.main_codes) if candidate.binned.column.is_number else 0
    terms = [_Term(column=index, groups=[group]) for group in range(ranges, len(groups))]
    if ranges:
        rows_up_to = np.cumsum([group.rows for group in groups[:ranges]])
        middle = int(rows_up_to.searchsorted(rows_up_to[-1] / 2))
        monotone = grid.columns[index].monotone
        terms += [_Term(column=index, groups=range(low + 1), sign=-monotone) for low in range(middle)]
        terms += [_Term(column=index, groups=range(high, ranges), sign=monotone) for high in range(middle + 1, ranges)]
    return terms


def _rule(grid: Grid, term: _Term, grouping: Grouping) -> GridRule:
    taken = np.zeros(grid.layout.widths.max(), bool)
    for group in term.groups:
        taken[grid.columns[term.column].grid_code[list(grouping.groups[group].codes)]] = True
    # The rare values share a code, which only the bins that are too rare to judge may have.
    taken[RARE_CODE] &= all(grouping.unseen[group] for group in term.groups)
    return (GridCondition(term.column, taken.tobytes()),)


def _cautious(grid: Grid, index: int, candidate: Candidate, log_odds: Array) -> GuidedColumn:
    """The card's rules: no reward without proof, and the highest risk for what is too rare to judge."""
    grouping = candidate.grouping
    column = grid.columns[index]
    is_rare = np.array([(column.grid_code[list(group.codes)] == RARE_CODE).all() for group in grouping.groups])
    is_unseen = is_rare | grouping.unseen
    weights = np.array([group.good + group.bad for group in grouping.groups])
    log_odds = log_odds - np.average(log_odds, weights=weights)

    is_thin = ~is_unseen & (np.array(grouping.thin) | (~np.array(grouping.proven) & (log_odds < 0)))
    log_odds[is_thin] = 0
    if column.monotone and candidate.binned.column.is_number:
        # A thin range by hand may have left its place in the order.
        rising = log_odds[: len(grouping.main_codes)][:: column.monotone]
        rising[:] = np.maximum.accumulate(rising)
    log_odds[is_unseen] = log_odds[~is_unseen].max() if not is_unseen.all() else 0
    grouping = replace(grouping, unseen=is_unseen.tolist(), thin=is_thin.tolist())
    return GuidedColumn(candidate=replace(candidate, grouping=grouping), log_odds=log_odds)
