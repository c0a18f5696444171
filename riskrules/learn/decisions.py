"""Approve, refer or decline: chosen on the model's PDs and the training volumes alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import Decision, DecisionsSettings, Override, ProfitSettings
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.learn.tree.overrides import node_address
from riskrules.model.decisions import Cutoffs
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import Leaf, TreeModel

# A rate that misses its target by less is rounding noise.
_TOLERANCE = 1e-12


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


def pd_limits(pds: Array, volumes: Array, settings: DecisionsSettings) -> PdLimits:
    """The limits that the settings ask for, given each rule's or score's PD and its training volume."""
    # Equal PDs must get equal decisions, so they are pooled. The lowest comes first.
    levels, level_of = np.unique(pds, return_inverse=True)
    level_volumes = np.bincount(level_of, weights=volumes)
    refer_above = math.inf if settings.refer_above is None else settings.refer_above
    if settings.target_approval_rate is not None:
        decline_above = _limit_for_approval_rate(levels, level_volumes, settings.target_approval_rate, refer_above)
    elif settings.target_bad_rate is not None:
        decline_above = _limit_for_bad_rate(levels, level_volumes, settings.target_bad_rate)
    elif settings.profit:
        decline_above = _break_even_pd(settings.profit, lowest_pd=levels[0])
    elif settings.decline_above is not None:
        decline_above = settings.decline_above
    else:
        decline_above = math.inf
    return PdLimits(refer_above=min(refer_above, decline_above), decline_above=decline_above)


def _limit_for_approval_rate(pds: Array, volumes: Array, target: float, refer_above: float) -> float:
    """The lowest PD up to which at least the target share of the volume lies."""
    approval_rates = np.cumsum(volumes) / volumes.sum()
    first_enough = np.argmax(approval_rates >= target - _TOLERANCE)
    limit = float(pds[first_enough])
    if refer_above < limit:
        raise SettingError(
            "decisions.target_approval_rate",
            f"cannot be reached: it needs PDs up to {limit:.2%} approved, but refer_above is lower. Change one.",
        )
    return limit


def _limit_for_bad_rate(pds: Array, volumes: Array, target: float) -> float:
    """The highest PD up to which the mean PD stays within the target."""
    mean_pds = np.cumsum(pds * volumes) / np.cumsum(volumes)
    within = pds[mean_pds <= target + _TOLERANCE]
    if not len(within):
        raise SettingError(
            "decisions.target_bad_rate",
            f"{target:.2%} cannot be reached: the lowest PD is {pds[0]:.2%}. Raise the target.",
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


def decided_tree(model: TreeModel, config: Config) -> TreeModel:
    """The tree with a decision in each leaf: by its PD, unless an override sets it. Unchanged without `decisions`."""
    if not config.decisions:
        return model
    pds = np.array([rule.node.value for rule in model.leaves])
    volumes = np.array([rule.node.weight for rule in model.leaves])
    limits = pd_limits(pds, volumes, config.decisions)
    decision_of = {rule.id: limits.decision(rule.node.value) for rule in model.leaves}
    for index, override in enumerate(config.overrides):
        if override.decision:
            for rule in _overridden_rules(model, index, override):
                decision_of[rule.id] = override.decision

    nodes = list(model.tree.nodes)
    for rule in model.leaves:
        leaf = rule.trail[-1]
        nodes[leaf] = replace(rule.node, decision=decision_of[rule.id])
    return replace(model, tree=replace(model.tree, nodes=tuple(nodes)))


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


def decided_card(fitted: FittedCard, settings: DecisionsSettings) -> Scorecard:
    """The card with the cut-off scores at which its PD passes the limits."""
    card = fitted.card
    lowest = sum(min(row.points for row in item.bins) for item in card.characteristics)
    highest = sum(item.best for item in card.characteristics)
    # The PD of every possible score, from the lowest. It falls as the score rises.
    pds = card.scaling.pd(np.arange(lowest, highest + 1))
    limits = pd_limits(pds[fitted.scores - lowest], fitted.volumes, settings)
    cutoffs = Cutoffs(
        decline_below=lowest + int(np.count_nonzero(pds > limits.decline_above)),
        refer_below=lowest + int(np.count_nonzero(pds > limits.refer_above)),
    )
    return replace(card, cutoffs=cutoffs)
