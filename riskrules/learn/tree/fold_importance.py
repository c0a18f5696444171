"""Permutation importance on the folds' held-out rows, for a fit that has no test sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from riskrules.core.hashing import shuffled_order
from riskrules.core.metrics import better_sign
from riskrules.core.types import Array
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.overrides import columns_using
from riskrules.learn.tree.selection import PrunableTree


def permutation_losses_on_folds(
    fitted: FittedTree, *, names: Sequence[str], metric: str, repeats: int, max_rows: int
) -> dict[str, list[float]]:
    """For each named column and each repeat: how much worse the metric gets when that column is shuffled.

    Each loss is a mean over the folds that can be scored, or NaN if there is none. The folds are those of a sample
    of about `max_rows` training rows.
    """
    losses = np.empty((len(fitted.folds), len(names), repeats))
    for k, fold in enumerate(fitted.folds):
        losses[k] = _fold_losses(fold, fitted.alpha, names=names, metric=metric, repeats=repeats, max_rows=max_rows)
    means = np.ma.masked_invalid(losses).mean(axis=0).filled(np.nan)
    return dict(zip(names, means.tolist(), strict=True))


def _fold_losses(
    fold: PrunableTree, alpha: float, *, names: Sequence[str], metric: str, repeats: int, max_rows: int
) -> Array:
    """[name, repeat], for the fold's tree pruned at `alpha`."""
    training = fold.grown.training.sample(max_rows)
    block = training.block.take(fold.grown.held.rows(training.block, held=True))
    rows = np.arange(len(block.y), dtype=np.int32)

    def score(codes: Array) -> float:
        changed = replace(block, codes=codes)
        stats = fold.grown.binned_tree.count(changed, rows=rows, layout=training.bins.layout, outcome=fold.outcome)
        return fold.at(alpha, scored_on=stats).score(metric)

    orders = [shuffled_order(len(rows), training.seed + repeat) for repeat in range(repeats)]
    scores = np.empty((len(names), repeats))
    for i, name in enumerate(names):
        columns = columns_using(training.bins, [name])
        for repeat, order in enumerate(orders):
            codes = block.codes.copy()
            codes[:, columns] = block.codes[:, columns][order]
            scores[i, repeat] = score(codes)
    return better_sign(metric) * (score(block.codes) - scores)
