"""Rules in bin codes, as the searches give them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Bins, ColumnBins
from riskrules.learn.binning.recut import recut_codes
from riskrules.model.condition import Condition


@dataclass(frozen=True, kw_only=True, eq=False)
class BinnedCondition:
    position: int  # of the column in `Training.bins`
    taken: Array  # [code]: a mask. A number column's ranges in it are adjacent
    recut: ColumnBins | None = None  # the bins of `taken`, where a bound by hand is none of the shared edges

    def holds(self, block: BinnedRows) -> Array:
        return self.taken.take(recut_codes(block, self.recut) if self.recut else block.codes[:, self.position])


@dataclass(frozen=True, eq=False)
class BinnedRule:
    conditions: tuple[BinnedCondition, ...]  # all must hold; at least one, and at most one per column

    def holds(self, block: BinnedRows) -> Array:
        """A mask of the rows that meet the rule."""
        holds = np.ones(len(block.y), bool)
        for condition in self.conditions:
            holds &= condition.holds(block)
        return holds

    def model_conditions(self, bins: Bins) -> tuple[Condition, ...]:
        return tuple((own.recut or bins.binned[own.position]).condition(own.taken) for own in self.conditions)


def any_holds(rules: Iterable[BinnedRule], block: BinnedRows) -> Array:
    """A mask of the rows that meet at least one of the rules."""
    holds = np.zeros(len(block.y), bool)
    for rule in rules:
        holds |= rule.holds(block)
    return holds


@dataclass(frozen=True, kw_only=True)
class FoundFlags:
    rules: tuple[BinnedRule, ...]  # each adds most to those before it; none on noise
    costs: tuple[int, ...]  # the points of each, at least 1
    base: int  # the score of a loan without a flag
    searched_rows: int


@dataclass(frozen=True, kw_only=True)
class FoundKnockouts:
    rules: tuple[BinnedRule, ...]  # each catches most, for what it declines, beyond those before it
    runners_up: tuple[BinnedRule, ...]  # good rules that were not taken, and are no near copies of those that were
    searched_rows: int
