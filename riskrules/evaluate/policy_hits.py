"""Which loans each rule of the policy in force hits."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import polars as pl

from riskrules.config.schema import PolicyRule
from riskrules.core.blocks import add
from riskrules.core.samples import OOT, TEST, TRAIN, Batch
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.sql_conditions import SqlCondition, evaluate_all
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube, months_of

# A rule's state for one loan, besides 0 for a miss.
_HIT = 1
_UNKNOWN = 2  # a blank left the condition neither true nor false


def policy_columns(policy: Sequence[SqlCondition]) -> list[str]:
    return [name for rule in policy for name in rule.columns.values()]


def policy_keys(policy: Sequence[SqlCondition], frame: pl.DataFrame) -> dict[str, Array]:
    """The keys of a cube that say each rule's state."""
    states = [result.cast(pl.UInt8).fill_null(_UNKNOWN) for result in evaluate_all(policy, frame)]
    return {f"policy_{position}": state.to_numpy() for position, state in enumerate(states)}


def count_policy(loans: Loans) -> Cube:
    """The loans by month and by the state of each policy rule, where there is no model to evaluate."""
    batches = loans.batches(policy_columns(loans.policy))
    return batches.reduce(partial(_count_batch, policy=loans.policy), add)


def _count_batch(batch: Batch, policy: Sequence[SqlCondition]) -> Cube:
    return Cube.of({"month": months_of(batch.roles), **policy_keys(policy, batch.frame)}, batch.roles)


class PolicyHits:
    """Masks over the cells of a cube that has the policy's keys."""

    def __init__(self, cube: Cube, rules: Sequence[PolicyRule]) -> None:
        self.cube = cube.with_average_weights()
        self.rules = rules
        states = np.array([cube.key(f"policy_{position}") for position in range(len(rules))])

        # [rule]
        self.is_adverse = np.array([rule.action != "approve" for rule in rules])
        # [rule, cell]
        self.hits = states == _HIT
        self.unknown = states == _UNKNOWN
        self.first_hits = self.hits & (np.cumsum(self.hits, axis=0) == 1)
        # [cell]
        self.everyone = np.ones(len(cube), bool)
        self.approved = ~self.first_hits[self.is_adverse].any(axis=0)

    @property
    def slipping(self) -> Array:
        """[rule, cell]: approved, although this adverse rule could not judge them."""
        return self.unknown & self.approved & self.is_adverse[:, np.newaxis]

    def rows(self, masks: Iterable[Array]) -> Array:
        """The number of loans in each mask, with or without an outcome."""
        return self.cube.where(masks).n

    def weights(self, masks: Iterable[Array]) -> Array:
        """Their weight."""
        return self.cube.where(masks).weight

    def outcomes(self, masks: Iterable[Array]) -> Counts:
        """Of the loans in each mask that have an outcome."""
        has_outcome = np.isin(self.cube.key("row_status"), [TRAIN, TEST, OOT])
        return self.cube.where(mask & has_outcome for mask in masks)
