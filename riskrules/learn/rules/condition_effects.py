"""What each condition of a knock-out contributes. One may be there only to cut a risky group down to the budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.rules.binned_rules import BinnedCondition, BinnedRule
from riskrules.learn.training import Training

_RAISES_RISK = 1.645  # standard errors
# A condition only trims if it spares so many rows, and those default nearly as often as the ones that it takes.
_ENOUGH_ROWS = 50
_NEARLY = 0.85


@dataclass(frozen=True, kw_only=True)
class ConditionEffect:
    """The training rows that a rule hits, against those that only this condition spares."""

    condition: BinnedCondition
    rate: float
    spared_rate: float
    spared_rows: int
    z_score: float

    @property
    def raises_risk(self) -> bool:
        return self.z_score >= _RAISES_RISK

    @property
    def only_trims(self) -> bool:
        return not self.raises_risk and self.spared_rows >= _ENOUGH_ROWS and self.spared_rate >= _NEARLY * self.rate


def condition_effects(rules: Sequence[BinnedRule], training: Training) -> list[list[ConditionEffect]]:
    """For each rule, among the rows that the policy approves; the condition with the clearest effect first."""
    if not rules:
        return []
    by_rule = training.blocks.reduce(partial(_sums, rules=rules), add)
    effects = []
    for rule, (hits, *spared) in zip(rules, by_rule, strict=True):
        own = [_effect(condition, hits, rest) for condition, rest in zip(rule.conditions, spared, strict=True)]
        # The ranks break a tie, so that the order of the table's columns does not.
        effects.append(sorted(own, key=lambda one: (-one.z_score, training.bins.ranks[one.condition.position])))
    return effects


def _sums(block: BinnedRows, *, rules: Sequence[BinnedRule]) -> tuple[Array, ...]:
    """For each rule, [its hits and then what each condition spares, (rows, weight, squared weight, defaults)]."""
    weight = block.weights
    by_row = np.array([np.ones(len(weight)), weight, weight**2, weight * block.y])
    is_approved = True if block.policy_decision is None else block.policy_decision == 0
    sums = []
    for rule in rules:
        fails = ~np.array([condition.holds(block) for condition in rule.conditions])
        failures = fails.sum(axis=0)
        masks = [failures == 0, *(fails & (failures == 1))]
        sums.append(np.array([by_row[:, mask & is_approved].sum(axis=1) for mask in masks]))
    return tuple(sums)


def _effect(condition: BinnedCondition, hits: Array, spared: Array) -> ConditionEffect:
    rows, weight, squares, defaults = np.transpose([hits, spared])
    rates = defaults / np.maximum(weight, 1e-300)
    z_score = 0.0
    pooled_rate = defaults.sum() / max(weight.sum(), 1e-300)
    if weight.all() and 0 < pooled_rate < 1:
        z_score = (rates[0] - rates[1]) / math.sqrt(pooled_rate * (1 - pooled_rate) * np.sum(squares / weight**2))
    # Rounded, since the order of adding moves the last digits.
    return ConditionEffect(
        condition=condition,
        rate=round(float(rates[0]), 9),
        spared_rate=round(float(rates[1]), 9),
        spared_rows=int(rows[1]),
        z_score=round(float(z_score), 6),
    )
