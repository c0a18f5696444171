"""One scan that counts what each part of a strategy hits, and what the knock-outs that were not taken would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from riskrules.core.blocks import add
from riskrules.core.samples import Batch, Roles
from riskrules.core.types import Array
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.fit_result import FitResult, FittedStrategy
from riskrules.learn.binning.bins import used_columns
from riskrules.model.condition import Condition, all_hold
from riskrules.model.decisions import Decision
from riskrules.model.schema import Column, Values, encode
from riskrules.model.strategy import REQUIRED_INPUTS, Strategy
from riskrules.model.strategy_steps import BY_MODEL

Conditions = tuple[Condition, ...]  # of one rule

_ADVERSE: tuple[Decision, ...] = ("decline", "refer")


@dataclass(frozen=True, kw_only=True)
class Part:
    """A row of the waterfall: a rule, the referral of incomplete applications, or one decision of the model."""

    step: str
    name: str
    decision: Decision


def parts_of(strategy: Strategy) -> list[Part]:
    parts = [
        Part(step=own.step, name=rule.name, decision=rule.decision) for own in strategy.rule_lists for rule in own.rules
    ]
    if strategy.referrals:
        parts.append(Part(step=REQUIRED_INPUTS, name=REQUIRED_INPUTS, decision="refer"))
    if strategy.scorer and strategy.has_cutoff:
        name = strategy.scorer.type_name
        parts += [Part(step=name, name=name, decision=decision) for decision in _ADVERSE]
    return parts


@dataclass(frozen=True, kw_only=True)
class StrategyCounts:
    """Each cube is by month and `rule`, which is a position among the things that it counts."""

    # Of each part:
    hits: Cube
    unique_hits: Cube  # the loans that no other part declines or refers
    decided: Cube  # those whose `decided_by` names it
    # The loans that the steps before the knock-outs approve, and among those the hits of each:
    passed: Cube
    knockouts: Cube
    runners_up: Cube
    runners_up_new: Cube  # beyond all knock-outs
    # The loans that the knock-outs of each budget decline, on top of the steps before.
    budgets: Cube


def count_strategy(fit: FitResult, fitted: FittedStrategy) -> StrategyCounts:
    strategy = fitted.strategy
    bins = fit.training.bins
    runners_up = fitted.knockouts.runners_up if fitted.knockouts else ()
    by_budget = [fitted.by_budget[budget].rules for budget in sorted(fitted.by_budget)]
    positions = [own.position for rules in (runners_up, *by_budget) for rule in rules for own in rule.conditions]
    columns = strategy.column | {column.name: column for column in used_columns(bins, positions)}
    count = partial(
        _count_batch,
        strategy=strategy,
        columns=columns,
        runners_up=[rule.model_conditions(bins) for rule in runners_up],
        by_budget=[[rule.model_conditions(bins) for rule in rules] for rules in by_budget],
    )
    batches = fit.loans.batches([name for name, column in columns.items() if not column.terms])
    return StrategyCounts(**batches.reduce(count, add))


def _count_batch(
    batch: Batch,
    *,
    strategy: Strategy,
    columns: Mapping[str, Column],
    runners_up: Sequence[Conditions],
    by_budget: Sequence[Sequence[Conditions]],
) -> dict[str, Cube]:
    rows = len(batch.roles.y)
    values = encode(columns.values(), batch.frame)
    masks = _PartMasks(strategy, values, rows)
    is_passed = ~masks.before_knockouts(_ADVERSE)
    is_open = ~masks.before_knockouts(["decline"])
    knockouts = masks.hits[[part.step == "knockouts" for part in masks.parts]]

    def hits_of(rules: Sequence[Conditions]) -> Array:
        return _stacked([all_hold(conditions, columns, values, rows) for conditions in rules], rows)

    of_runners_up = hits_of(runners_up) & is_passed
    counted = {
        "hits": masks.hits,
        "unique_hits": masks.unique_hits(),
        "decided": masks.decided(),
        "passed": is_passed[np.newaxis],
        "knockouts": knockouts & is_passed,
        "runners_up": of_runners_up,
        "runners_up_new": of_runners_up & ~knockouts.any(axis=0),
        "budgets": _stacked([hits_of(rules).any(axis=0) for rules in by_budget], rows) & is_open,
    }
    return {name: _cube_of(own, batch.roles) for name, own in counted.items()}


def _stacked(masks: Sequence[ArrayLike], rows: int) -> Array:
    return np.array(masks, bool).reshape(len(masks), rows)


def _cube_of(masks: Array, roles: Roles) -> Cube:
    rule, row = np.nonzero(masks)
    return Cube.of_hits(rule=rule, row=row, roles=roles)


class _PartMasks:
    """Masks are [part, row]."""

    def __init__(self, strategy: Strategy, values: Values, rows: int) -> None:
        self.strategy = strategy
        self.parts = parts_of(strategy)
        wanted = ["decision", "decided_by", *([f"{BY_MODEL}decision"] if strategy.has_cutoff else [])]
        self.outputs = strategy.outputs(values, rows, wanted)

        hits = [mask for table in strategy.rule_tables for mask in list(table.masks(values, rows))[:-1]]
        if strategy.referrals:
            blanks = [condition for rule in strategy.referrals for condition in rule.conditions]
            hits.append(np.any([own.mask(strategy.column[own.column], values[own.column]) for own in blanks], axis=0))
        if strategy.has_cutoff:
            hits += [(self.outputs[f"{BY_MODEL}decision"] == decision).to_numpy() for decision in _ADVERSE]
        self.hits = _stacked(hits, rows)
        self.is_policy = np.array([part.step == "policy" for part in self.parts], bool)

    def _giving(self, decisions: Sequence[str]) -> Array:
        return np.array([part.decision in decisions for part in self.parts], bool)

    def before_knockouts(self, decisions: Sequence[str]) -> Array:
        """[row]: whether a policy that precedes the knock-outs gives one of these decisions."""
        policy = self.hits & self.is_policy[:, np.newaxis]
        is_first = policy & (policy.cumsum(axis=0) == 1)
        precedes = [own.step for own in self.strategy.rule_lists][:1] == ["policy"]
        return np.asarray(is_first[self._giving(decisions) & precedes].any(axis=0))

    def decided(self) -> Array:
        names = self.outputs["decided_by"]
        decision = self.outputs["decision"]
        masks = [(names.eq_missing(part.name) & (decision == part.decision)).to_numpy() for part in self.parts]
        return _stacked(masks, len(names))

    def unique_hits(self) -> Array:
        """A policy rule that approves shields its loans from the policy's later rules."""
        approving = self.hits & self._giving(["approve"])[:, np.newaxis]
        is_shielded = (approving.cumsum(axis=0) > 0) & self.is_policy[:, np.newaxis]
        stops = self.hits & ~is_shielded
        return stops & (stops.sum(axis=0) == 1)
