"""The swap set: the policy in force against a model. Held-out loans count by their outcomes; loans without an outcome
can only be estimated, by their PDs."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from riskrules.config.schema import PolicyRule
from riskrules.core.metrics import ratio
from riskrules.core.samples import ROW_STATUSES
from riskrules.core.types import Array
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.policy_hits import PolicyHits

CELLS = ("both_approve", "swap_in", "swap_out", "both_decline")

_WITHOUT_OUTCOME = [ROW_STATUSES.index(name) for name in ("no_outcome", "indeterminate", "immature")]

# For each cell of a cube, the share of its loans that the model approves.
Approval = Callable[[Cube], Array]


def swap_sets(evaluation: Evaluation, rules: Sequence[PolicyRule]) -> dict[str, pl.DataFrame]:
    """At the policy's own approval rate and, if the model has decisions, by those."""
    observed = PolicyHits(evaluation.cube.only(evaluation.holdout), rules)
    unobserved = PolicyHits(evaluation.cube.only(_WITHOUT_OUTCOME), rules)
    approvals = {"equal_approval": _matching_approval(evaluation, observed, unobserved)}
    if evaluation.model.has_decisions:
        approvals["decisions"] = evaluation.is_approved
    return {name: _swap_set(name, approval, observed, unobserved) for name, approval in approvals.items()}


def _matching_approval(evaluation: Evaluation, observed: PolicyHits, unobserved: PolicyHits) -> Approval:
    """Approves the safest loans until as many pass as under the policy. The PD at the margin passes in part."""
    # Loans without an outcome are often the declined ones, so a like share of them belongs in the approval rate.
    holdout_share = observed.cube.cells.n.sum() / evaluation.by_sample().n.sum()
    seen = observed.cube.cells
    unseen = unobserved.cube.cells
    unseen_weight = unseen.weight
    if not unseen_weight.any():  # their weights were left blank, so each counts as an average loan
        unseen_weight = unseen.rows * seen.weight.sum() / seen.rows.sum()
    volumes = np.concatenate([seen.weight, unseen_weight * holdout_share])
    wanted = volumes[np.concatenate([observed.approved, unobserved.approved])].sum()

    pds = np.concatenate([observed.cube.key("pd"), unobserved.cube.key("pd")])
    levels, level_of_cell = np.unique(pds, return_inverse=True)
    at_level = np.bincount(level_of_cell, weights=volumes)
    safer = np.cumsum(at_level) - at_level
    approved_share = np.nan_to_num(ratio(wanted - safer, at_level)).clip(0, 1)
    # Rounding must not leave a sliver of a loan in a cell that is empty.
    approved_share[np.isclose(approved_share, 0, rtol=0, atol=1e-9)] = 0
    approved_share[np.isclose(approved_share, 1, rtol=0, atol=1e-9)] = 1
    return lambda cube: approved_share[np.searchsorted(levels, cube.key("pd"))]


def _members(policy: PolicyHits, approval: Approval) -> Array:
    """[one of CELLS, cell of the cube]: the share of the loans that belongs there."""
    by_model = approval(policy.cube).astype(float)
    by_policy = policy.approved
    return np.array(
        [by_policy * by_model, ~by_policy * by_model, by_policy * (1 - by_model), ~by_policy * (1 - by_model)]
    )


def _swap_set(name: str, approval: Approval, observed: PolicyHits, unobserved: PolicyHits) -> pl.DataFrame:
    seen = observed.cube.where(_members(observed, approval))
    members = _members(unobserved, approval)
    unseen = unobserved.cube.where(members)
    pd_sums = members @ (unobserved.cube.cells.rows * unobserved.cube.key("pd"))
    return keyed_frame(
        {
            "comparison": [name] * len(CELLS),
            "cell": CELLS,
            "share": seen.weight / seen.weight.sum(),
            **seen.rates(),
            "without_outcome": unseen.n,
            "estimated_rate": ratio(pd_sums, unseen.rows),
            "basis": np.select([seen.n > 0, unseen.n > 0], ["observed", "estimate"], default="empty"),
        }
    )
