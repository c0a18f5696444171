"""Approve, refer or decline: chosen on the published PDs and the training volumes alone."""

import math
from dataclasses import replace

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import DecisionsSettings
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.learn.tree.overrides import node_address
from riskrules.model.decisions import DECISIONS, Cutoffs
from riskrules.model.nodes import Tree
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel


def pd_limits(pds: Array, volumes: Array, settings: DecisionsSettings) -> tuple[float, float]:
    """The PDs above which to refer and to decline. Equal PDs get equal decisions."""
    levels, group = np.unique(pds, return_inverse=True)
    volume = np.bincount(group, volumes)
    decline = math.inf if settings.decline_above is None else settings.decline_above
    if settings.target_approval_rate is not None:
        decline = levels[(np.cumsum(volume) / volume.sum() >= settings.target_approval_rate - 1e-12).argmax()]
        if settings.refer_above is not None and settings.refer_above < decline:
            raise SettingError(
                "decisions.target_approval_rate",
                f"cannot be reached: it needs PDs up to {decline:.2%} approved, but refer_above is lower. Change one.",
            )
    if settings.target_bad_rate is not None:
        within = levels[np.cumsum(levels * volume) / np.cumsum(volume) <= settings.target_bad_rate + 1e-12]
        if not len(within):
            raise SettingError(
                "decisions.target_bad_rate",
                f"{settings.target_bad_rate:.2%} cannot be reached: "
                f"the lowest PD is {levels[0]:.2%}. Raise the target.",
            )
        decline = within[-1]
    if settings.profit:
        decline = settings.profit.margin / (settings.profit.margin + settings.profit.loss_given_default)
        if levels[0] > decline:
            raise SettingError(
                "decisions.profit",
                f"no profit can be reached: loans break even at a PD of {decline:.2%}, and the lowest PD is "
                f"{levels[0]:.2%}. Check the margin and the loss given default.",
            )
    return min(decline, math.inf if settings.refer_above is None else settings.refer_above), float(decline)


def decided_tree(model: TreeModel, config: Config) -> TreeModel:
    if not config.decisions:
        return model
    nodes, leaves = list(model.tree.nodes), [rule.node for rule in model.leaves]
    refer, decline = pd_limits(
        np.array([n.value for n in leaves]), np.array([n.weight for n in leaves]), config.decisions
    )
    for rule in model.leaves:
        decision = DECISIONS[int(rule.node.value > refer) + int(rule.node.value > decline)]
        nodes[rule.trail[-1]] = replace(rule.node, decision=decision)
    for index, override in enumerate(config.overrides):
        if not override.decision:
            continue
        if override.rule:
            named = [rule for rule in model.leaves if override.rule.strip().lower() in (str(rule.id), rule.key)]
        else:
            address = node_address(index, override)
            named = [
                r
                for r in model.leaves
                if address == "root" or f"{model.tree.address(r.trail)}.".startswith(f"{address}.")
            ]
        if not named:
            raise SettingError(
                f"overrides.{index}",
                f"the tree has no rule or node {override.rule or override.node}. Its rules are 1 to {len(leaves)}.",
            )
        for rule in named:
            nodes[rule.trail[-1]] = replace(rule.node, decision=override.decision)
    return replace(model, tree=Tree(tuple(nodes)))


def decided_card(fitted: FittedCard, settings: DecisionsSettings) -> Scorecard:
    card = fitted.card
    lowest = sum(min(b.points for b in item.bins) for item in card.characteristics)
    possible = np.arange(lowest, sum(item.best for item in card.characteristics) + 1)
    pds = card.scaling.pd(possible)
    refer, decline = pd_limits(pds[fitted.scores - lowest], fitted.volumes, settings)
    return replace(card, cutoffs=Cutoffs(lowest + int((pds > decline).sum()), lowest + int((pds > refer).sum())))
