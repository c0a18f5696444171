"""What the analyst's overrides cost, and what else they change."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from riskrules.config.schema import Override
from riskrules.core.errors import InputError
from riskrules.core.metrics import better_sign, ratio
from riskrules.core.text import Words
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.row_samples import RowSample
from riskrules.learn.tree.overrides import node_address
from riskrules.model.condition import Condition
from riskrules.model.schema import with_sums
from riskrules.model.tree import TreeModel
from riskrules.model.wording import rule_words

# The tree without overrides, and then with one more each time. None where it needs an override that is listed later.
# A hand tree comes last.
Trees = Sequence[TreeModel | None]


def trees_by_override(fit: FitResult) -> Trees:
    def refit(count: int) -> TreeModel | None:
        try:
            return fit.refit(fit.training, fit.config.model_copy(update={"overrides": fit.config.overrides[:count]}))
        except InputError:
            return None

    count = len(fit.config.overrides)
    if not fit.config.hand_tree:
        return [*map(refit, range(count)), fit.tree]
    return [*map(refit, range(count)), fit.decided_tree(fit.searched_tree, fit.config), fit.tree]


def override_costs(fit: FitResult, trees: Trees, rows: RowSample) -> pl.DataFrame:
    """A row for each of the trees. `cost` is the loss against the row above."""
    steps = [_measures(tree, rows, fit.config.metric) if tree else {"metric": np.nan} for tree in trees]
    gains = better_sign(fit.config.metric) * np.diff([step["metric"] for step in steps])
    for step, gain in zip(steps[1:], gains, strict=True):
        step["cost"] = 0.0 - gain  # unlike -gain, never a negative zero
    keys = ["leaves", "metric", "cost"]
    if fit.tree.has_decisions:
        keys += ["approval_rate", "approved_bad_rate"]
    return frame_of_records(steps, keys)


def _measures(tree: TreeModel, rows: RowSample, metric: str) -> dict[str, float]:
    measures = {"leaves": len(tree.leaves), "metric": rows.metric(tree, metric)}
    if not tree.has_decisions:
        return measures
    decisions = tree.outputs(with_sums(rows.values, tree.column), len(rows), wanted=["decision"])["decision"]
    approved_weights = rows.roles.weights * (decisions == "approve").to_numpy()
    return measures | {
        "approval_rate": approved_weights.sum() / rows.roles.weights.sum(),
        "approved_bad_rate": float(ratio(approved_weights @ rows.roles.y, approved_weights.sum())),
    }


def side_effects(overrides: Sequence[Override], trees: Trees) -> pl.DataFrame:
    """The splits that each override removes or adds without naming them. `step` counts the overrides from 1."""
    records = []
    for index, (override, (before, after)) in enumerate(zip(overrides, pairwise(trees), strict=False)):
        if before is None or after is None or override.decision:
            continue
        own = node_address(index, override)
        for change, tree, other in (("removed", before, after), ("added", after, before)):
            for node, split in _splits_lacking(tree, other):
                is_below = own == "root" or node.startswith(f"{own}.")
                is_asked_for = (node == own and not override.ban) or (is_below and override.merge)
                if not is_asked_for:
                    records.append({"step": index + 1, "change": change, "node": node, "split": split})
    return frame_of_records(records, keys=["step", "change", "node", "split"])


def _splits(tree: TreeModel) -> list[tuple[str, Condition]]:
    """Each node that is split, with the condition of its first branch."""
    nodes = tree.tree.nodes
    trails = [trail for trail in tree.tree.walk() if nodes[trail[-1]].children]
    return [(tree.tree.address(trail), tree.tree.condition(nodes[trail[-1]].children[0])) for trail in trails]


def _splits_lacking(tree: TreeModel, other: TreeModel) -> Iterator[tuple[str, Words]]:
    """The splits of `tree` that `other` has neither at the same node nor, having moved, at another."""
    own = _splits(tree)
    others = _splits(other)
    moved = Counter(condition for node, condition in others if (node, condition) not in own)
    for node, condition in own:
        if (node, condition) in others:
            continue
        moved[condition] -= 1
        if moved[condition] < 0:
            yield node, rule_words((condition,), tree.column)
