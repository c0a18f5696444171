"""The log odds of a guided card's bins, fitted together to the labels that the search used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.rules.additive import AdditiveModel
from riskrules.learn.rules.grid import RARE_CODE, Grid, GridCondition, GridRule
from riskrules.learn.scorecard.merging import Grouping
from riskrules.learn.scorecard.selection import Candidate


@dataclass(frozen=True, kw_only=True)
class GuidedColumn:
    candidate: Candidate  # with the bins that the search gave it
    log_odds: Array  # [group]: of default, beyond those of the average loan

    @property
    def runs_against_woe(self) -> bool:
        """Whether, on the whole, the bins that default more would get more points."""
        grouping = self.candidate.grouping
        weights = np.array([group.good + group.bad for group in grouping.groups])
        deviations = self.log_odds - np.average(self.log_odds, weights=weights)
        return bool(np.sum(weights * deviations * grouping.woe) > 0)


@dataclass(frozen=True, kw_only=True)
class _Term:
    """A coefficient that some of a column's groups share."""

    column: int  # of the grid
    groups: Sequence[int]
    sign: int = 0  # that a monotone setting demands


def fitted_columns(model: AdditiveModel, chosen: dict[int, Candidate]) -> list[GuidedColumn]:
    """Fit the log odds of every bin. `chosen` is keyed by the column of the grid."""
    grid = model.beam.grid
    terms = [term for index, candidate in chosen.items() for term in _terms(grid, index, candidate)]
    start = None
    while True:
        fit = model.fit([_rule(grid, term, chosen[term.column].grouping) for term in terms], start)
        agreement = fit.coefficients[1:] * [term.sign for term in terms]
        if agreement.min(initial=0) >= 0:
            break
        reversed_term = int(agreement.argmin())
        start = fit.coefficients_without(reversed_term)
        del terms[reversed_term]

    columns = []
    for index, candidate in chosen.items():
        log_odds = np.zeros(len(candidate.grouping.groups))
        for term, coefficient in zip(terms, fit.coefficients[1:], strict=True):
            if term.column == index:
                log_odds[term.groups] += coefficient
        columns.append(_cautious(grid, index, candidate, log_odds))
    return columns


def _terms(grid: Grid, index: int, candidate: Candidate) -> list[_Term]:
    """A step at each cut, away from the range with the middle loan, and a term for each other group."""
    groups = candidate.grouping.groups
    ranges = len(candidate.grouping.main_codes) if candidate.binned.has_ranges else 0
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
    if column.monotone and candidate.binned.has_ranges:
        # A thin range by hand may have left its place in the order.
        rising = log_odds[: len(grouping.main_codes)][:: column.monotone]
        rising[:] = np.maximum.accumulate(rising)
    log_odds[is_unseen] = log_odds[~is_unseen].max() if not is_unseen.all() else 0
    grouping = replace(grouping, unseen=is_unseen.tolist(), thin=is_thin.tolist())
    return GuidedColumn(candidate=replace(candidate, grouping=grouping), log_odds=log_odds)
