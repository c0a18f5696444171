"""What the analyst's overrides cost."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from riskrules.config.schema import Override
from riskrules.core.errors import InputError
from riskrules.core.metrics import better_sign, ratio
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.row_samples import RowSample


def override_costs(fit: FitResult, rows: RowSample) -> pl.DataFrame:
    """The tree without overrides, and then with one more in each row. `cost` is the loss against the row above."""
    overrides = fit.config.overrides
    steps = [_measures(fit, rows, overrides[:count]) for count in range(len(overrides) + 1)]
    gains = better_sign(fit.config.metric) * np.diff([step["metric"] for step in steps])
    for step, gain in zip(steps[1:], gains, strict=True):
        step["cost"] = 0.0 - gain  # unlike -gain, never a negative zero

    keys = ["leaves", "metric", "cost"]
    if fit.tree.has_decisions:
        keys += ["approval_rate", "approved_bad_rate"]
    return frame_of_records(steps, keys)


def _measures(fit: FitResult, rows: RowSample, overrides: Sequence[Override]) -> dict[str, float]:
    config = fit.config.model_copy(update={"overrides": tuple(overrides)})
    try:
        tree = fit.refit(fit.training, config)
    except InputError:  # it needs an override that is listed later
        return {"metric": np.nan}
    is_approved = np.array([leaf.node.decision == "approve" for leaf in tree.leaves]).take(rows.rule_index(tree))
    approved_weights = rows.roles.weights * is_approved
    return {
        "leaves": len(tree.leaves),
        "metric": rows.metric(tree, config.metric),
        "approval_rate": approved_weights.sum() / rows.roles.weights.sum(),
        "approved_bad_rate": float(ratio(approved_weights @ rows.roles.y, approved_weights.sum())),
    }
