"""What a model decides on the training rows: the figures that are always in view, and the curve of its cut-off."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskrules.core.metrics import Ranking, ratio
from riskrules.core.types import Array
from riskrules.learn.pd_limits import Volumes, count_volumes
from riskrules.learn.required import has_blank, positions_with_blanks
from riskrules.learn.training import Training
from riskrules.model.decisions import DECISIONS
from riskrules.model.flags import Flags
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel

_APPROVE, _REFER, _DECLINE = range(len(DECISIONS))


@dataclass(frozen=True, kw_only=True)
class Figures:
    """They follow the weights. What cannot be measured is NaN."""

    approval_rate: float
    default_rate: float  # of the approved loans
    gini: float  # of the model alone


@dataclass(frozen=True, kw_only=True)
class Curve:
    """A point for each place of the cut-off, from the one that approves fewest."""

    risks: Array  # the highest that is approved: a tree's PD, or else a score with its sign turned
    approval_rates: Array
    default_rates: Array
    approved: int  # the point up to which the model approves now; -1 if it approves nobody
    not_declined: int  # and the one up to which it approves or refers


@dataclass(frozen=True, kw_only=True)
class DecidedRows:
    """By a strategy's rules alone: all rows are one group, which is approved. A model has groups of its own."""

    training: Training
    group: Array  # [row]
    is_stopped: Array | None  # [row]: by a strategy's rules

    @cached_property
    def decisions(self) -> Array:
        """[group]: a position in DECISIONS."""
        return np.array([_APPROVE])

    @property
    def _required(self) -> Collection[str]:
        return ()

    @cached_property
    def passes_model(self) -> Array:
        """[row]: whether the model would approve it, were there no rules."""
        required = positions_with_blanks(self.training.bins, self._required)
        return (self.decisions == _APPROVE).take(self.group) & ~has_blank(self.training.block, required)

    @cached_property
    def _volumes(self) -> Volumes:
        is_stopped = self.is_stopped
        return count_volumes(
            self.training,
            self._required,
            group_of=lambda _: self.group,
            groups=len(self.decisions),
            is_stopped=None if is_stopped is None else lambda _: is_stopped,
        )

    @cached_property
    def figures(self) -> Figures:
        volumes = self._volumes
        is_approved = self.decisions == _APPROVE
        approved = volumes.open[is_approved].sum()
        return Figures(
            approval_rate=float(approved / volumes.total),
            default_rate=float(ratio(volumes.open_defaults[is_approved].sum(), approved)),
            gini=self._gini(),
        )

    def _gini(self) -> float:
        return math.nan

    def curve(self) -> Curve | None:
        """None where a cut-off has nothing to choose."""
        return None

    def _gini_of(self, pds: Array) -> float:
        volumes = self._volumes
        good = volumes.complete + volumes.incomplete - volumes.defaults
        return 2 * Ranking.of(pds, good, volumes.defaults).auc - 1

    def _curve_along(self, group_risks: Array, *, fixed_groups: Sequence[int] = ()) -> Curve | None:
        volumes = self._volumes
        is_free = volumes.open > 0
        is_free[list(fixed_groups)] = False
        if not is_free.any():
            return None
        risks, point = np.unique(group_risks[is_free], return_inverse=True)
        always = ~is_free & (self.decisions == _APPROVE)

        def approved(amounts: Array) -> Array:
            return amounts[always].sum() + np.bincount(point, amounts[is_free]).cumsum()

        return Curve(
            risks=risks,
            approval_rates=approved(volumes.open) / volumes.total,
            default_rates=approved(volumes.open_defaults) / approved(volumes.open),
            approved=int(point[self.decisions[is_free] == _APPROVE].max(initial=-1)),
            not_declined=int(point[self.decisions[is_free] != _DECLINE].max(initial=-1)),
        )


@dataclass(frozen=True, kw_only=True)
class DecidedByTree(DecidedRows):
    """A group is a rule."""

    model: TreeModel
    set_by_hand: Sequence[int]  # the ids of the rules whose decision no cut-off changes

    @cached_property
    def decisions(self) -> Array:
        return np.array([DECISIONS.index(leaf.node.decision or "approve") for leaf in self.model.leaves])

    @property
    def _required(self) -> Collection[str]:
        return self.model.required

    def _gini(self) -> float:
        return self._gini_of(np.array(self.model.segments.predictions))

    def curve(self) -> Curve | None:
        pds = self._volumes.deciding_pds(np.array(self.model.segments.predictions), self.model.shift)
        return self._curve_along(pds, fixed_groups=[rule_id - 1 for rule_id in self.set_by_hand])


@dataclass(frozen=True, kw_only=True)
class DecidedByScore(DecidedRows):
    """A group is a score."""

    model: Scorecard | Flags

    @cached_property
    def decisions(self) -> Array:
        cutoffs = self.model.cutoffs
        limits = [cutoffs.refer_below, cutoffs.decline_below] if cutoffs else []
        return np.less.outer(self.model.scores, limits).sum(axis=1)

    @property
    def _required(self) -> Collection[str]:
        return self.model.required

    def _gini(self) -> float:
        return self._gini_of(self.model.scaling.pd(self.model.scores))

    def curve(self) -> Curve | None:
        return self._curve_along(-self.model.scores)
