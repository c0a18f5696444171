"""Approve, refer or decline: chosen on the model's PDs and the training volumes alone."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import Decision, DecisionsSettings, Override, ProfitSettings
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.reasons import Wordings, with_tree_reasons
from riskrules.learn.required import has_blank, required_inputs, with_required_columns
from riskrules.learn.score_bands import BinnedScores
from riskrules.learn.training import NOTHING, Training
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.overrides import node_address
from riskrules.model.decisions import DECISIONS, Cutoffs
from riskrules.model.points import PointsModel
from riskrules.model.tree import Leaf, TreeModel

Points = TypeVar("Points", bound=PointsModel)
# Gives a value for each row of a block.
RowValues = Callable[[BinnedRows], Array]
# A rate that misses its target by less is rounding noise.
_TOLERANCE = 1e-12
_SHAPES_A_RULE = 0.1  # the share of incomplete rows among its training rows
_CLEAR_ERRORS = 2  # standard errors
_PRIOR_ROWS = 10  # at the rule's PD, so that a few complete rows cannot overturn it


@dataclass(frozen=True, kw_only=True)
class PdLimits:
    refer_above: float  # never higher than decline_above
    decline_above: float  # inf where nobody is declined

    def decision(self, pd: float) -> Decision:
        if pd > self.decline_above:
            return "decline"
        if pd > self.refer_above:
            return "refer"
        return "approve"


@dataclass(frozen=True, kw_only=True)
class _Volumes:
    """The training weight, apart by whether a row has all required inputs."""

    complete: Array  # by rule or score
    incomplete: Array
    complete_defaults: Array
    open: Array  # the complete rows that no earlier step of a strategy stops; a target can only count on these
    open_defaults: Array
    effective_rows: float  # of all training rows

    @property
    def total(self) -> float:
        return float(self.complete.sum() + self.incomplete.sum())

    def deciding_pds(self, pds: Sequence[float]) -> Array:
        """A rule decides only complete applications. Where others shaped its PD, the rate of those counts instead."""
        is_shaped = self.incomplete > _SHAPES_A_RULE * (self.complete + self.incomplete)
        own_rates = (self.complete_defaults + _PRIOR_ROWS * np.array(pds)) / (self.complete + _PRIOR_ROWS)
        return np.where(is_shaped, own_rates, pds)

    def shares(self, decisions: Sequence[Decision]) -> dict[str, float]:
        """Of each decision, given that of each rule or score."""
        volumes = {name: self.complete[np.equal(decisions, name)].sum() for name in DECISIONS}
        volumes["refer"] += self.incomplete.sum()
        return {name: round(float(volume / self.total), 9) for name, volume in volumes.items()}


def _count_volumes(
    training: Training, required: Collection[str], *, group_of: RowValues, groups: int, is_stopped: RowValues | None
) -> _Volumes:
    """`group_of` gives each row's rule or score, as a position."""
    positions = [training.bins.position[name] for name in required]

    def count(block: BinnedRows) -> Array:
        kind = np.where(has_blank(block, positions), 2, block.y.astype(np.int64))
        if is_stopped:
            kind += 3 * is_stopped(block)
        return np.bincount(kind * groups + group_of(block), block.weight, minlength=6 * groups)

    passed, stopped = training.blocks.reduce(count, add).reshape(2, 3, groups)
    good, bad, incomplete = passed + stopped
    return _Volumes(
        complete=good + bad,
        incomplete=incomplete,
        complete_defaults=bad,
        open=passed[:2].sum(axis=0),
        open_defaults=passed[1],
        effective_rows=training.rows * training.effective_share,
    )


def pd_limits(pds: Array, volumes: _Volumes, settings: DecisionsSettings) -> PdLimits:
    """The limits that the settings ask for, given each rule's or score's PD and its training volume."""
    if not volumes.complete.any():
        raise SettingError("features.columns", "every training row lacks a required input. Require fewer.")
    is_filled = volumes.open > 0
    if not is_filled.any():
        raise SettingError("strategy", "its rules stop every training row, so none is left for the model. Loosen them.")
    # Equal PDs must get equal decisions, so they are pooled. The lowest comes first.
    levels, level_of = np.unique(pds[is_filled], return_inverse=True)
    level_volumes = np.bincount(level_of, weights=volumes.open[is_filled]) / volumes.total
    refer_above = math.inf if settings.refer_above is None else settings.refer_above
    if settings.target_approval_rate is not None:
        decline_above = _limit_for_approval_rate(levels, level_volumes, settings.target_approval_rate, refer_above)
    elif settings.target_bad_rate is not None:
        defaults = np.bincount(level_of, weights=volumes.open_defaults[is_filled]) / volumes.total
        # The PDs were fitted on all rows, and the earlier steps of a strategy may leave those that they understate.
        is_refuted = (volumes.open != volumes.complete).any() & _clearly_exceeds(
            defaults, level_volumes, target=settings.target_bad_rate, rows=volumes.effective_rows
        )
        decline_above = _limit_for_bad_rate(levels, level_volumes, settings.target_bad_rate, is_refuted=is_refuted)
    elif settings.profit:
        decline_above = _break_even_pd(settings.profit, lowest_pd=levels[0])
    elif settings.decline_above is not None:
        decline_above = settings.decline_above
    else:
        decline_above = math.inf
    return PdLimits(refer_above=min(refer_above, decline_above), decline_above=decline_above)


def _limit_for_approval_rate(pds: Array, volumes: Array, target: float, refer_above: float) -> float:
    """The lowest PD up to which at least the target share lies, or all complete rows if they are too few."""
    approval_rates = np.cumsum(volumes)
    first_enough = np.argmax(approval_rates >= min(target, approval_rates[-1]) - _TOLERANCE)
    limit = float(pds[first_enough])
    if refer_above < limit:
        raise SettingError(
            "decisions.target_approval_rate",
            f"cannot be reached: it needs PDs up to {limit:.2%} approved, but refer_above is lower. Change one.",
        )
    return limit


def _clearly_exceeds(defaults: Array, volumes: Array, *, target: float, rows: float) -> Array:
    """For each PD, whether the rows up to it default more than the target, beyond chance. The arrays are shares."""
    approved = np.cumsum(volumes)
    standard_error = np.sqrt(target * (1 - target) / (approved * rows))
    return np.asarray(np.cumsum(defaults) / approved > target + _CLEAR_ERRORS * standard_error)


def _limit_for_bad_rate(pds: Array, volumes: Array, target: float, *, is_refuted: Array) -> float:
    """The highest PD up to which the mean PD stays within the target."""
    mean_pds = np.cumsum(pds * volumes) / np.cumsum(volumes)
    is_within = mean_pds <= target + _TOLERANCE
    if not is_within.any():
        raise SettingError(
            "decisions.target_bad_rate",
            f"{target:.2%} cannot be reached: the lowest PD is {pds[0]:.2%}. Raise the target.",
        )
    within = pds[is_within & ~is_refuted]
    if not len(within):
        raise SettingError(
            "decisions.target_bad_rate",
            f"{target:.2%} cannot be reached: at any cut-off, more of the training rows that pass the strategy's "
            "rules default. Raise the target, or change the rules.",
        )
    return float(within[-1])


def _break_even_pd(profit: ProfitSettings, lowest_pd: float) -> float:
    break_even = profit.margin / (profit.margin + profit.loss_given_default)
    if lowest_pd > break_even:
        raise SettingError(
            "decisions.profit",
            f"no profit can be reached: loans break even at a PD of {break_even:.2%}, and the lowest PD is "
            f"{lowest_pd:.2%}. Check the margin and the loss given default.",
        )
    return break_even


def decided_tree(
    model: TreeModel, fitted: FittedTree, config: Config, histograms: Array, *, is_stopped: RowValues | None = None
) -> TreeModel:
    """The tree with a decision in each leaf: by its PD, unless an override sets it. Unchanged without `decisions`.

    `histograms` is [column, code, channel] of the plain statistics, over all training rows. `is_stopped` marks the
    rows that earlier steps of a strategy decline or refer, so that a target holds for the whole of it.
    """
    if not config.decisions:
        return model
    training = fitted.training
    wordings = Wordings.of(training, config, histograms)
    model = with_required_columns(model, wordings)
    required = required_inputs(model, wordings, histograms)
    rule_of_node = np.zeros(len(model.tree.nodes), np.int64)
    rule_of_node[[rule.trail[-1] for rule in model.leaves]] = range(len(model.leaves))
    binned_tree = fitted.binned_tree
    layout = training.bins.layout

    def rule_of(block: BinnedRows) -> Array:
        return rule_of_node.take(binned_tree.leaves_of(block.codes, NOTHING.rows(block), layout))

    volumes = _count_volumes(training, required, group_of=rule_of, groups=len(model.leaves), is_stopped=is_stopped)
    pds = volumes.deciding_pds(model.segments.predictions)
    limits = pd_limits(pds, volumes, config.decisions)
    by_hand = {
        rule.id: override.decision
        for index, override in enumerate(config.overrides)
        if override.decision
        for rule in _overridden_rules(model, index, override)
    }
    decisions = [by_hand.get(rule.id) or limits.decision(pd) for rule, pd in zip(model.leaves, pds, strict=True)]

    nodes = list(model.tree.nodes)
    for rule, decision in zip(model.leaves, decisions, strict=True):
        nodes[rule.trail[-1]] = replace(rule.node, decision=decision)
    decided = replace(
        model,
        tree=replace(model.tree, nodes=tuple(nodes)),
        required=required,
        metadata=replace(model.metadata, decision_shares=volumes.shares(decisions)),
    )
    return with_tree_reasons(decided, wordings, set_by_hand=by_hand)


def _overridden_rules(model: TreeModel, index: int, override: Override) -> list[Leaf]:
    """The rule that the config's override number `index` names, or all rules at or below its node."""
    if override.rule:
        wanted = override.rule.strip().lower()
        rules = [rule for rule in model.leaves if wanted in (str(rule.id), rule.key)]
    else:
        node = node_address(index, override)
        rules = [rule for rule in model.leaves if _is_at_or_below(model.tree.address(rule.trail), node)]
    if not rules:
        raise SettingError(
            f"overrides.{index}",
            f"the tree has no rule or node {override.rule or override.node}. Its rules are 1 to {len(model.leaves)}.",
        )
    return rules


def _is_at_or_below(address: str, node: str) -> bool:
    return node in ("root", address) or address.startswith(f"{node}.")


def with_cutoffs(
    model: Points,
    points: BinnedScores,
    training: Training,
    config: Config,
    histograms: Array,
    *,
    with_reasons: Callable[[Points, Wordings], Points],
    is_stopped: RowValues | None = None,
) -> Points:
    """The model with the cut-off scores at which its PD passes the limits. Unchanged without `decisions`."""
    if not config.decisions:
        return model
    wordings = Wordings.of(training, config, histograms)
    model = with_required_columns(model, wordings)
    required = required_inputs(model, wordings, histograms)
    scores = points.scores
    volumes = _count_volumes(
        training, required, group_of=points.above_lowest, groups=len(scores), is_stopped=is_stopped
    )
    # The PD of every possible score, from the lowest. It falls as the score rises.
    pds = model.scaling.pd(scores)
    limits = pd_limits(pds, volumes, config.decisions)
    cutoffs = Cutoffs(
        decline_below=int(scores[0]) + int(np.count_nonzero(pds > limits.decline_above)),
        refer_below=int(scores[0]) + int(np.count_nonzero(pds > limits.refer_above)),
    )
    metadata = replace(model.metadata, decision_shares=volumes.shares([limits.decision(pd) for pd in pds]))
    return with_reasons(replace(model, cutoffs=cutoffs, required=required, metadata=metadata), wordings)
