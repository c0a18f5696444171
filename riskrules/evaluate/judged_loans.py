"""The loans on which a paper judges a model or a policy, and what they show when they are lined up by risk.

Where loans tie at a margin, as all of one rule do, each counts in part, as if they were drawn by lot.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from riskrules.core.metrics import ratio
from riskrules.core.samples import OOT, SAMPLES, TEST
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import keyed_frame, prefixed
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation
from riskrules.evaluate.policy_hits import PolicyHits
from riskrules.model.decisions import DECISIONS, Decision

_FIFTHS = 5
_GAINS_STEPS = 20
# The loans out of time are the harder test, but they must hold so many of each outcome to carry a headline.
_ENOUGH_LOANS = 30


def judging_sample(evaluation: Evaluation) -> int:
    """The loans out of time if they are enough; else the test rows; else whatever there is."""
    if not {TEST, OOT} <= set(evaluation.samples):
        return evaluation.holdout
    later = evaluation.cube.only(OOT).cells.total
    fewest = later.n
    if evaluation.target_kind == "default":
        fewest = np.minimum(later.bad, later.n - later.bad)
    return OOT if fewest.item() >= _ENOUGH_LOANS else TEST


@dataclass(frozen=True, kw_only=True)
class JudgedLoans:
    """Loans that have an outcome. The arrays are by cell of the cube."""

    cube: Cube
    target_kind: str
    decisions: Array | None = None  # positions in DECISIONS
    risks: Array | None = None  # the PD, the predicted amount or the incumbent's risk

    @staticmethod
    def of_model(evaluation: Evaluation, samples: int | list[int]) -> "JudgedLoans":
        cube = evaluation.cube.only(samples)
        risks = None
        if evaluation.has_pd:
            risks = cube.key("pd")
            cube = evaluation.unshifted(cube)
        elif evaluation.target_kind == "amount":
            risks = np.array(evaluation.model.segments.predictions).take(cube.key("segment"))
            cube = cube.with_expected(risks)
        decisions = cube.frame["decision"].to_physical().to_numpy() if evaluation.model.has_decisions else None
        return JudgedLoans(cube=cube, target_kind=evaluation.target_kind, decisions=decisions, risks=risks)

    @staticmethod
    def of_incumbent(evaluation: IncumbentEvaluation, samples: int | list[int]) -> "JudgedLoans":
        """The rated loans."""
        cube = evaluation.cube.only(samples)
        decisions = None
        if evaluation.model.has_decisions:
            decisions = np.where(evaluation.is_approved(cube), DECISIONS.index("approve"), DECISIONS.index("decline"))
        return JudgedLoans(cube=cube, target_kind="default", decisions=decisions, risks=cube.key("risk"))

    @staticmethod
    def of_policy(policy: PolicyHits) -> "JudgedLoans":
        actions = np.array([DECISIONS.index(rule.action) for rule in policy.rules])
        is_hit = policy.hits.any(axis=0)
        decisions = np.where(is_hit, actions.take(policy.hits.argmax(axis=0)), DECISIONS.index("approve"))
        everyone = JudgedLoans(cube=policy.cube, target_kind="default", decisions=decisions)
        return everyone.filter(policy.cube.key("row_status") < len(SAMPLES))

    def filter(self, is_taken: Array) -> "JudgedLoans":
        return JudgedLoans(
            cube=self.cube.filter(is_taken),
            target_kind=self.target_kind,
            decisions=None if self.decisions is None else self.decisions[is_taken],
            risks=None if self.risks is None else self.risks[is_taken],
        )

    @cached_property
    def total(self) -> Counts:
        return self.cube.cells.total

    def gets(self, decision: Decision) -> Array:
        """A mask of the cells."""
        return np.asarray(self.decisions == DECISIONS.index(decision))

    def given(self, *decisions: Decision) -> Counts:
        """The loans with any of these decisions, as one group."""
        return self.cube.where([np.any([self.gets(decision) for decision in decisions], axis=0)])

    @cached_property
    def risk_levels(self) -> tuple[Array, Array]:
        """Each distinct risk, the lowest first, and the position of each cell's."""
        risks = np.zeros(len(self.cube)) if self.risks is None else self.risks
        return np.unique(risks, return_inverse=True)

    @cached_property
    def by_risk(self) -> Counts:
        levels, level = self.risk_levels
        return self.cube.grouped(level, size=len(levels))

    @cached_property
    def fifths(self) -> Counts:
        """The safest fifth first."""
        return _first_shares(self.by_risk, np.linspace(0, 1, _FIFTHS + 1)).mapped(np.diff)

    def approving(self, approval_rates: Array) -> Counts:
        """At each rate, the loans that would pass: the approved ones, the safest first, and then the others."""
        if self.decisions is None:
            return _first_shares(self.by_risk, approval_rates)
        levels, level = self.risk_levels
        place = np.where(self.gets("approve"), level, level + len(levels))
        return _first_shares(self.cube.grouped(place, size=2 * len(levels)), approval_rates)

    def fifths_frame(self) -> pl.DataFrame:
        """The riskiest fifth first."""
        fifths = self.fifths.mapped(np.flip)
        columns = {"fifth": np.arange(1, _FIFTHS + 1), **fifths.outcomes(self.target_kind)}
        if fifths.expected_bad is not None:
            columns["predicted"] = fifths.mean_pd
        return keyed_frame(columns)

    def gains_frame(self) -> pl.DataFrame:
        """The share of the defaults that lies in the riskiest so many loans."""
        shares = np.linspace(0, 1, _GAINS_STEPS + 1)
        riskiest = _first_shares(self.by_risk.mapped(np.flip), shares)
        bad_shares = ratio(riskiest.weighted_outcome, self.total.weighted_outcome)
        return keyed_frame({"share": shares, "by_chance": shares, "bad_share": bad_shares})

    def periods_frame(self) -> pl.DataFrame:
        """The outcomes of all loans and, with decisions, of the approved ones."""
        names, period = self.cube.periods()
        everyone = self.cube.grouped(period, size=len(names))
        columns = everyone.outcomes(self.target_kind)
        if self.decisions is not None:
            is_approved = self.gets("approve")
            approved = self.cube.filter(is_approved).grouped(period[is_approved], size=len(names))
            columns["approval_rate"] = ratio(approved.weight, everyone.weight)
            columns |= prefixed("approved", approved.rates())
        return keyed_frame({"period": names, **columns})


def _first_shares(in_order: Counts, shares: Array) -> Counts:
    """A group for each share: that much of the loans' weight, taken from the first groups."""
    filled = in_order[np.flatnonzero(in_order.weight > 0)]
    weights = np.cumsum(np.append(0, filled.weight))
    return filled.mapped(lambda sums: np.interp(shares * weights[-1], weights, np.cumsum(np.append(0, sums))))
