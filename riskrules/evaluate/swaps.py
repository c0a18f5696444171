"""The swap set: the policy in force against a model, on one base of applicants.

Held-out loans count by their outcomes. Loans without an outcome, often the rejected ones, count by the share that
would have been held out, and can only be estimated by their PDs.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from riskrules.config.schema import PolicyRule
from riskrules.core.metrics import ratio
from riskrules.core.samples import WITHOUT_OUTCOME
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.policy_hits import PolicyHits

CELLS = ("both_approve", "swap_in", "swap_out", "both_decline")
_BOTH, _SWAP_IN, _SWAP_OUT, _ = range(len(CELLS))


def swap_sets(evaluation: Evaluation, rules: Sequence[PolicyRule]) -> dict[str, pl.DataFrame]:
    """At the policy's own approval rate and, if the model has decisions, by those."""
    cube = evaluation.cube.only([*evaluation.samples, *WITHOUT_OUTCOME]).with_average_weights()
    # Estimates are added to observed defaults, so they must be at the level of those.
    cube = evaluation.unshifted(cube)
    policy = PolicyHits(cube, rules)
    in_base = share_in_base(cube, evaluation)
    approvals = {}
    # A strategy's rules decide whatever the PD, so no cut-off can match another approval rate.
    if evaluation.has_pd and not evaluation.model.segments.stopping_rules:
        approvals["equal_approval"] = _matching_approval(evaluation, policy, in_base)
    if evaluation.model.has_decisions:
        approvals["decisions"] = evaluation.is_approved(cube).astype(float)
    return {
        name: swap_set(name, cube, today=policy.approved, by_model=by_model, in_base=in_base)
        for name, by_model in approvals.items()
    }


def share_in_base(cube: Cube, evaluation: Evaluation) -> Array:
    """By cell: 1 for held-out loans and, for those without an outcome, the share held out in their month."""
    status = cube.key("row_status")
    is_held_out = status == evaluation.holdout
    has_outcome = np.isin(status, evaluation.samples)
    months, month = np.unique(cube.key("month"), return_inverse=True)
    rows = cube.cells.rows
    shares = ratio(np.bincount(month, rows * is_held_out), np.bincount(month, rows * has_outcome))
    overall = rows[is_held_out].sum() / rows[has_outcome].sum()
    shares = np.where(np.isnan(shares) | (months < 0), overall, shares)
    return np.where(has_outcome, is_held_out, shares[month])


def _matching_approval(evaluation: Evaluation, policy: PolicyHits, in_base: Array) -> Array:
    """By cell, the share that passes if the safest do until they match the policy; at the margin, a part."""
    cube = policy.cube
    volumes = cube.cells.weight * in_base
    is_complete = evaluation.is_complete(cube)
    room = volumes[policy.approved].sum()
    return safest_first(cube.key("pd"), volumes=volumes * is_complete, room=room) * is_complete


def safest_first(risk: Array, *, volumes: Array, room: float) -> Array:
    """By cell, the share that passes if the lowest risks do until their volumes fill the room. Ties pass alike."""
    _, level = np.unique(risk, return_inverse=True)
    at_level = np.bincount(level, weights=volumes)
    safer = np.cumsum(at_level) - at_level
    approved_share = np.where(at_level > 0, ratio(room - safer, at_level), safer < room).clip(0, 1)
    # Rounding must not leave a sliver of a loan in a cell that is empty.
    return approved_share.round(9)[level]


def swap_set(name: str, cube: Cube, *, today: Array, by_model: Array, in_base: Array) -> pl.DataFrame:
    """`today` and `by_model` hold the share of each cell that is approved."""
    # [one of CELLS, cell of the cube]: the share of the loans that belongs there.
    members = in_base * np.array(
        [today * by_model, (1 - today) * by_model, today * (1 - by_model), (1 - today) * (1 - by_model)]
    )
    lacks_outcome = np.isin(cube.key("row_status"), WITHOUT_OUTCOME)
    seen = cube.where(members * ~lacks_outcome)
    unseen = cube.where(members * lacks_outcome)
    volumes = seen.weight + unseen.weight
    break_even = np.full(len(CELLS), np.nan)
    break_even[_SWAP_IN] = _break_even_rate(seen, unseen)
    return keyed_frame(
        {
            "comparison": [name] * len(CELLS),
            "cell": CELLS,
            "share": volumes / volumes.sum(),
            **seen.rates(),
            "without_outcome": unseen.n,
            "estimated_rate": unseen.mean_pd,
            "break_even_rate": break_even,
            "basis": np.select([seen.n > 0, unseen.n > 0], ["observed", "estimate"], default="empty"),
        }
    )


def _break_even_rate(seen: Counts, unseen: Counts) -> float:
    """The default rate of the swap-ins without an outcome at which the new book defaults as often as the policy's."""
    if unseen.expected_bad is None:
        return np.nan
    volumes = seen.weight + unseen.weight
    defaults = seen.weighted_outcome + unseen.expected_bad
    policy_rate = ratio(defaults[[_BOTH, _SWAP_OUT]].sum(), volumes[[_BOTH, _SWAP_OUT]].sum())
    room = policy_rate * volumes[[_BOTH, _SWAP_IN]].sum() - defaults[_BOTH] - seen.weighted_outcome[_SWAP_IN]
    return float(np.clip(ratio(room, unseen.weight[_SWAP_IN]), 0, 1))
