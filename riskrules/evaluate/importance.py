"""Which columns matter to the tree: by permutation on held-out rows, and by the impurity that their splits remove."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.hashing import shuffled_order
from riskrules.core.metrics import better_sign
from riskrules.core.samples import Batch
from riskrules.core.text import T
from riskrules.core.types import Array
from riskrules.data.sample.loans import sampled
from riskrules.evaluate.correlation import closest_partners, correlated_pairs
from riskrules.evaluate.findings import Check, Finding, about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.row_samples import SAMPLE_ROWS, metric_sums, metric_value
from riskrules.learn.tree.fold_importance import permutation_losses_on_folds
from riskrules.model.schema import Values, encode, with_sums
from riskrules.model.tree import TreeModel

IMPORTANCE = Check("importance", T("Permutation importance"))
REPEATS = 10
_ROWS_TOGETHER = 100_000

# For each input of the tree, the loss in the metric at each repeat.
Losses = dict[str, list[float]]


@dataclass(frozen=True, kw_only=True)
class Importance:
    frame: pl.DataFrame  # a row per feature; those that the tree uses come first, the most important at the top
    measured_on: Literal["holdout", "folds"] | None
    correlated: list[str]  # the pairs that hide each other
    findings: list[Finding]


def column_importance(fit: FitResult) -> Importance:
    shares = impurity_shares(fit.tree)
    partners = closest_partners(fit)
    findings = []
    losses: Losses = {name: [np.nan] for name in shares}
    measured_on: Literal["holdout", "folds"] | None = None
    if shares and fit.has_held_out_rows:
        losses = _losses_on_holdout(fit)
        measured_on = "holdout"
    elif shares and fit.fitted_tree.folds:
        names = [column.name for column in fit.tree.features]
        losses = permutation_losses_on_folds(
            fit.fitted_tree, names=names, metric=fit.config.metric, repeats=REPEATS, max_rows=SAMPLE_ROWS
        )
        measured_on = "folds"
    elif shares:
        findings.append(IMPORTANCE.skipped(T("there are neither held-out rows nor folds")))

    def rank(name: str) -> tuple[bool, float, float]:
        return name not in shares, -np.nan_to_num(np.mean(losses.get(name, [0]))), -shares.get(name, 0)

    records = [
        {
            "column": name,
            "permutation": float(np.mean(losses.get(name, [0]))),
            "spread": float(np.std(losses.get(name, [0]))),
            "impurity": shares.get(name, 0.0),
            "most_correlated": partners[name].column if name in partners else None,
            "correlation": partners[name].correlation if name in partners else None,
        }
        for name in sorted((column.name for column in fit.features.columns), key=rank)
    ]
    return Importance(
        frame=frame_of_records(records),
        measured_on=measured_on,
        correlated=correlated_pairs(fit, partners),
        findings=about(fit.tree, findings),
    )


def impurity_shares(tree: TreeModel) -> dict[str, float]:
    """Each input's share of the impurity that the splits remove, the largest first. A sum's terms share alike."""
    gains: Counter[str] = Counter()
    for node in tree.tree.nodes:
        if node.children:
            names = tree.column[tree.tree.condition(node.children[0]).column].input_names
            gains.update(dict.fromkeys(names, node.gain / len(names)))
    total = gains.total() or 1
    return {name: gain / total for name, gain in gains.most_common()}


def _losses_on_holdout(fit: FitResult) -> Losses:
    tree = fit.tree
    metric = fit.config.metric
    rows = fit.holdout_rows
    donors = {column.name: rows.values[column.name] for column in tree.features}
    share = SAMPLE_ROWS / fit.loans.rows(rows.sample)
    count = partial(_permuted_sums, tree=tree, metric=metric, donors=donors, sample=rows.sample, share=share)
    intact, permuted = fit.loans.batches(list(donors)).reduce(count, add)

    baseline = metric_value(tree, metric, intact)
    return {
        name: [better_sign(metric) * (baseline - metric_value(tree, metric, sums)) for sums in by_repeat]
        for name, by_repeat in permuted.items()
    }


def _permuted_sums(
    whole: Batch, *, tree: TreeModel, metric: str, donors: Values, sample: int, share: float
) -> tuple[Array, dict[str, Array]]:
    """The `metric_sums` of a batch's sampled rows: as they are, and per input and repeat.

    The input's values then come from other rows of the whole sample, the `donors`.
    """
    batch = sampled(whole, sample, share)
    values = encode(tree.columns, batch.frame)
    rows = len(batch.roles.y)
    donor_count = len(next(iter(donors.values())))
    batch_salt = int(batch.roles.draw[:1].sum())

    def sums_of(rule_index: Array) -> Array:
        return metric_sums(tree, metric, rule_index=rule_index, roles=batch.roles)

    # A large tree takes about as long to route few rows as many, so several repeats go down it together.
    together = min(max(_ROWS_TOGETHER // max(rows, 1), 1), REPEATS)
    copies = {name: np.tile(own, together) for name, own in values.items()}
    orders = [shuffled_order(donor_count, batch_salt + repeat * donor_count)[:rows] for repeat in range(REPEATS)]

    def by_repeat(name: str) -> Array:
        sums = []
        for first in range(0, REPEATS, together):
            own_orders = orders[first : first + together]
            size = len(own_orders) * rows
            changed = {other: own[:size] for other, own in copies.items()}
            changed[name] = donors[name].take(np.concatenate(own_orders))
            rule_index = tree.table.rule_index(with_sums(changed, tree.column), size)
            sums += [sums_of(own) for own in np.split(rule_index, len(own_orders))]
        return np.array(sums)

    permuted = dict(zip(donors, parallel.each(by_repeat, donors), strict=True))
    return sums_of(tree.table.rule_index(values, rows)), permuted
