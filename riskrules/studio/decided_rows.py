"""What a model decides on the training rows: the figures that are always in view, and the curve of its cut-off."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskrules.core.metrics import Ranking, ratio
from riskrules.core.types import Array
from riskrules.learn.pd_limits import Volumes, count_volumes
from riskrules.learn.required import has_blank, positions_with_blanks
from riskrules.learn.training import Training
from riskrules.model.decisions import DECISIONS
from riskrules.model.strategy import Scorer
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
    """A group is a rule of a tree, or a score."""

    training: Training
    model: Scorer | None  # None for a strategy of rules alone
    group: Array  # [row]
    is_stopped: Array | None  # [row]: by a strategy's rules
    set_by_hand: Sequence[int] = ()  # the ids of the rules whose decision no cut-off changes

    @cached_property
    def decisions(self) -> Array:
        """[group]: a position in DECISIONS."""
        model = self.model
        if model is None:
            return np.array([_APPROVE])
        if isinstance(model, TreeModel):
            return np.array([DECISIONS.index(leaf.node.decision or "approve") for leaf in model.leaves])
        limits = [model.cutoffs.refer_below, model.cutoffs.decline_below] if model.cutoffs else []
        return np.less.outer(model.scores, limits).sum(axis=1)

    @cached_property
    def passes_model(self) -> Array:
        """[row]: whether the model would approve it, were there no rules."""
        required = positions_with_blanks(self.training.bins, self.model.required if self.model else ())
        return (self.decisions == _APPROVE).take(self.group) & ~has_blank(self.training.block, required)

    @cached_property
    def _volumes(self) -> Volumes:
        is_stopped = self.is_stopped
        return count_volumes(
            self.training,
            self.model.required if self.model else (),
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
        model = self.model
        if model is None:
            return math.nan
        pds = model.segments.predictions if isinstance(model, TreeModel) else model.scaling.pd(model.scores)
        volumes = self._volumes
        good = volumes.complete + volumes.incomplete - volumes.defaults
        return 2 * Ranking.of(pds, good, volumes.defaults).auc - 1

    def curve(self) -> Curve | None:
        """None where a cut-off has nothing to choose."""
        model = self.model
        if model is None:
            return None
        volumes = self._volumes
        is_free = volumes.open > 0
        is_free[[rule_id - 1 for rule_id in self.set_by_hand]] = False
        if not is_free.any():
            return None
        if isinstance(model, TreeModel):
            by_group = volumes.deciding_pds(np.array(model.segments.predictions), model.shift)
        else:
            by_group = -model.scores
        risks, point = np.unique(by_group[is_free], return_inverse=True)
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
