"""The coarser codes that a search for rules works in, and the way back to the tree's bins.

A column's grid codes are: 0 for all values that are too rare to judge, then its other unordered values, then its
ranges. A range of the grid joins neighbouring ranges of the tree's bins, and ends at a round edge.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Bins, ColumnBins, Layout
from riskrules.learn.binning.cuts import BANNED
from riskrules.learn.rare import is_rare
from riskrules.learn.rules.binned_rules import BinnedCondition, BinnedRule
from riskrules.learn.training import leaf_minimum

RARE_CODE = 0
_CODES = 256
_RANGES = 64
# Neighbouring cuts take nearly the same rows, so a column offers noise at most about this many distinct tries.
_DISTINCT_CUTS = 12

# A column's bins as an analyst set them: lists of the tree's codes, which are ranges in order or groups of categories.
FixedGroups = Sequence[Sequence[int]]


class GridCondition(NamedTuple):
    column: int  # of the grid
    taken: bytes  # [grid code]: a mask, kept as bytes so that rules can be compared and hashed

    @property
    def mask(self) -> Array:
        return np.frombuffer(self.taken, bool)


GridRule = tuple[GridCondition, ...]  # sorted by column, with at most one condition on each


@dataclass(frozen=True, kw_only=True)
class GridColumn:
    position: int  # in `Training.bins`
    grid_code: Array  # [code of the tree's bins]
    listed: int  # how many grid codes have no order
    roundness: Array  # [cut between two ranges]
    monotone: int
    charge: float  # the chi-square that the best condition on noise gains, beyond what a given one does

    @property
    def width(self) -> int:
        return max(int(self.grid_code.max()) + 1, self.listed)


@dataclass(frozen=True, kw_only=True)
class Grid:
    columns: tuple[GridColumn, ...]
    codes: Array  # [column, row], uint8

    @staticmethod
    def of(
        bins: Bins,
        codes: Array,
        *,
        is_counted: Array,
        rows_per_customer: float,
        fixed: Mapping[int, FixedGroups] | None = None,
        min_tail_share: float = 0.0,
    ) -> "Grid":
        """The grid of `codes`, [row, column], by the rows in the mask `is_counted`. `fixed` is keyed by position.

        No other cut leaves less than `min_tail_share` of the rows on one side.
        """
        # In the order of their ranks, so that moving a column changes no draw and no tie.
        positions = np.argsort(bins.ranks).tolist()
        columns = []
        grid_codes = np.empty((len(positions), len(codes)), np.uint8)
        for index, position in enumerate(positions):
            own_codes = codes[:, position].astype(np.intp)
            rows = np.bincount(own_codes[is_counted], minlength=bins.binned[position].width)
            column = _grid_column(
                bins,
                position,
                rows / rows_per_customer,
                fixed=(fixed or {}).get(position),
                min_tail_share=min_tail_share,
            )
            columns.append(column)
            grid_codes[index] = column.grid_code.take(own_codes)
        return Grid(columns=tuple(columns), codes=grid_codes)

    @cached_property
    def layout(self) -> Layout:
        widths = np.array([column.width for column in self.columns])
        roundness = np.full((len(widths), widths.max()), BANNED, np.int16)
        for index, column in enumerate(self.columns):
            roundness[index, column.listed : column.listed + len(column.roundness)] = column.roundness
        return Layout(
            widths=widths,
            listed=np.array([column.listed for column in self.columns]),
            roundness=roundness,
            monotone=np.array([column.monotone for column in self.columns]),
        )

    @cached_property
    def by_row(self) -> Array:
        """The codes as [row, column]."""
        return np.ascontiguousarray(self.codes.T)

    def with_columns(self, chosen: Sequence[int]) -> "Grid":
        return Grid(columns=tuple(self.columns[index] for index in chosen), codes=self.codes[list(chosen)])

    def with_codes(self, codes: Array) -> "Grid":
        """Other rows, [column, row], in the same grid."""
        return Grid(columns=self.columns, codes=np.ascontiguousarray(codes))

    def charge(self, rule: GridRule) -> float:
        """The chi-square that a search gains on noise by choosing a rule of this form."""
        charge = 0.0
        for condition in rule:
            charge += self.columns[condition.column].charge
        return charge

    def binned_rule(self, rule: GridRule) -> BinnedRule:
        conditions = []
        for condition in rule:
            column = self.columns[condition.column]
            conditions.append(BinnedCondition(position=column.position, taken=condition.mask[column.grid_code]))
        return BinnedRule(tuple(sorted(conditions, key=lambda condition: condition.position)))


def _grid_column(
    bins: Bins, position: int, rows: Array, *, fixed: FixedGroups | None, min_tail_share: float
) -> GridColumn:
    """`rows` is [code of the tree's bins], counted in customers."""
    binned = bins.binned[position]
    edges: list[int] = []
    if binned.has_ranges and fixed:
        edges = [codes[-1] - binned.listed for codes in fixed[:-1]]
    elif binned.has_ranges:
        edges = _round_edges(binned, rows[binned.listed :], min_tail_rows=min_tail_share * rows.sum())
    groups = fixed if fixed and not binned.has_ranges else ()
    unordered = _judged_values(binned, rows, groups=groups, room=max(_CODES - len(edges) - 2, 0))

    grid_code = np.full(binned.width, RARE_CODE, np.uint8)
    for code, members in enumerate(unordered, RARE_CODE + 1):
        grid_code[list(members)] = code
    listed = 1 + len(unordered)
    grid_code[binned.listed :] = listed + np.searchsorted(edges, np.arange(binned.width - binned.listed))

    # Each unordered value is in or out, and so doubles the choices.
    log_choices = len(unordered) * math.log(2) + math.log(np.clip(2 * len(edges), 1, _DISTINCT_CUTS))
    return GridColumn(
        position=position,
        grid_code=grid_code,
        listed=listed,
        roundness=binned.roundness[edges],
        monotone=bins.monotone.get(binned.column.name, 0),
        charge=2 * (log_choices + math.log(len(bins.binned))),
    )


def _round_edges(binned: ColumnBins, rows: Array, *, min_tail_rows: float) -> list[int]:
    """Positions of round edges between the ranges, which hold `rows`. They are closer in the tails, where rules cut."""
    rows_up_to = np.cumsum(rows)
    if not rows_up_to[-1]:
        return []
    shares = rows_up_to / rows_up_to[-1]
    # An edge with no rows on one side is never chosen.
    shares[rows_up_to < min_tail_rows] = 0
    shares[rows_up_to[-1] - rows_up_to < min_tail_rows] = 1
    stretched = np.rint(1e9 * np.arcsin(np.sqrt(shares)))
    return binned.coarse_edges(np.diff(stretched, prepend=0), _RANGES)


def _judged_values(binned: ColumnBins, rows: Array, *, groups: FixedGroups, room: int) -> list[Sequence[int]]:
    """The tree's codes in each unordered value that is not rare; the `room` most frequent, if there are more."""
    grouped = {code for codes in groups for code in codes}
    values = [*groups, *([code] for code in range(binned.listed) if code not in grouped)]
    value_rows = np.array([rows[list(codes)].sum() for codes in values])
    is_other = np.array([codes[0] == OTHER_CODE and not binned.column.is_number for codes in values])
    judged = np.flatnonzero(~is_rare(value_rows, leaf_minimum(None, round(rows.sum())), is_other, 1) & (value_rows > 0))
    most_frequent = judged[np.argsort(-value_rows[judged], kind="stable")[:room]]
    return [values[index] for index in np.sort(most_frequent)]
