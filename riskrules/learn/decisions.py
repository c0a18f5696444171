"""Approve, refer or decline: chosen on the model's PDs and the training volumes alone."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from riskrules.config import Config
from riskrules.config.hand_settings import addresses_down_to
from riskrules.config.schema import Decision, Override
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.pd_limits import RowValues, count_volumes, pd_limits
from riskrules.learn.reasons import Wordings, with_tree_reasons
from riskrules.learn.required import required_inputs, with_required_columns
from riskrules.learn.score_bands import BinnedScores
from riskrules.learn.training import NOTHING, Training
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.overrides import node_address
from riskrules.model.decisions import Cutoffs
from riskrules.model.points import PointsModel
from riskrules.model.tree import Leaf, TreeModel

Points = TypeVar("Points", bound=PointsModel)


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
    rule_of_node = rule_positions(model)
    binned_tree = fitted.binned_tree
    layout = training.bins.layout

    def rule_of(block: BinnedRows) -> Array:
        return rule_of_node.take(binned_tree.leaves_of(block.codes, NOTHING.rows(block), layout))

    volumes = count_volumes(training, required, group_of=rule_of, groups=len(model.leaves), is_stopped=is_stopped)
    pds = np.array(model.segments.predictions)
    # A cut-off that names a score must hold for the score that the rule prints.
    if not config.decisions.names_a_score:
        pds = volumes.deciding_pds(pds, model.shift)
    scores = np.array(model.table.values_of("score"))
    limits = pd_limits(pds, scores=scores, volumes=volumes, settings=config.decisions, shift=model.shift)
    by_hand = decisions_by_hand(model, fitted, config)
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


def rule_positions(model: TreeModel) -> Array:
    """[node]: the position of a leaf in `model.leaves`."""
    positions = np.zeros(len(model.tree.nodes), np.int64)
    positions[[rule.trail[-1] for rule in model.leaves]] = range(len(model.leaves))
    return positions


def decisions_by_hand(model: TreeModel, fitted: FittedTree, config: Config) -> dict[int, Decision]:
    """By the id of each rule whose decision an override or the hand tree sets."""
    by_hand = {
        rule.id: override.decision
        for index, override in enumerate(config.overrides)
        if override.decision
        for rule in overridden_rules(model, index, override)
    }
    of_nodes = {node.node: node.decision for node in fitted.hand_nodes if node.decision}
    for rule in model.leaves if of_nodes else ():
        for address in addresses_down_to(model.tree.address(rule.trail)):
            if address in of_nodes:
                by_hand[rule.id] = of_nodes[address]
    return by_hand


def overridden_rules(model: TreeModel, index: int, override: Override) -> list[Leaf]:
    """The rule that the config's override number `index` names, or all rules at or below its node."""
    if override.rule:
        wanted = override.rule.strip().lower()
        rules = [rule for rule in model.leaves if wanted in (str(rule.id), rule.key)]
    else:
        node = node_address(index, override)
        rules = [rule for rule in model.leaves if node in addresses_down_to(model.tree.address(rule.trail))]
    if not rules:
        raise SettingError(
            f"overrides.{index}",
            f"the tree has no rule or node {override.rule or override.node}. Its rules are 1 to {len(model.leaves)}.",
        )
    return rules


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
    volumes = count_volumes(training, required, group_of=points.above_lowest, groups=len(scores), is_stopped=is_stopped)
    # The PD of every possible score, from the lowest. It falls as the score rises.
    pds = model.scaling.pd(scores)
    settings = config.decisions
    limits = pd_limits(pds, scores=scores, volumes=volumes, settings=settings, shift=model.shift)

    def cutoff(given_score: float | None, highest_pd: float) -> int:
        if given_score is not None:
            return math.ceil(given_score)
        return int(scores[0]) + int(np.count_nonzero(pds > highest_pd))

    decline_below = cutoff(settings.decline_below_score, limits.decline_above)
    refer_below = cutoff(settings.refer_below_score, limits.refer_above)
    cutoffs = Cutoffs(decline_below=decline_below, refer_below=max(refer_below, decline_below))
    metadata = replace(model.metadata, decision_shares=volumes.shares([limits.decision(pd) for pd in pds]))
    return with_reasons(replace(model, cutoffs=cutoffs, required=required, metadata=metadata), wordings)
