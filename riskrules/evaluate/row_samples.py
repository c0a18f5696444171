"""Bounded samples of rows, for the few analyses that refit or shuffle and so cannot work on counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.core.metrics import Ranking, class_score
from riskrules.core.samples import Batch, Roles
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.model.base import BaseModel
from riskrules.model.schema import Column, Values, encode, with_sums
from riskrules.model.tree import TreeModel

SAMPLE_ROWS = 100_000


@dataclass(frozen=True, kw_only=True)
class RowSample:
    """At most about SAMPLE_ROWS rows of one sample, with every feature encoded."""

    batch: Batch
    values: Values
    sample: int
    is_whole: bool

    @staticmethod
    def draw(loans: Loans, sample: int, *, features: Sequence[Column], others: Sequence[str]) -> "RowSample":
        batch = loans.sample([*(column.name for column in features), *others], sample, SAMPLE_ROWS)
        is_whole = len(batch.roles.y) == loans.rows(sample)
        return RowSample(batch=batch, values=encode(features, batch.frame), sample=sample, is_whole=is_whole)

    def __len__(self) -> int:
        return len(self.roles.y)

    @property
    def roles(self) -> Roles:
        return self.batch.roles

    def thinned(self, limit: int) -> "RowSample":
        """At most so many of the rows, evenly spread."""
        if len(self) <= limit:
            return self
        rows = np.linspace(0, len(self) - 1, limit).astype(np.int64)
        values = {name: column.take(rows) for name, column in self.values.items()}
        return RowSample(batch=self.batch.take(rows), values=values, sample=self.sample, is_whole=False)

    def with_cells(self, model: BaseModel, column: Column, cells: pl.Series) -> "RowSample":
        """The same loans with other cells in one column, and with what the model derives from those."""
        derivations = model.derivations.following(column)
        frame = derivations.added_to(self.batch.frame.with_columns(cells.alias(column.name)))
        changed = [own for own in model.features if own.name == column.name or own.name in derivations.by_name]
        return replace(self, values={**self.values, **encode(changed, frame)})

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.roles.weights))

    def pds(self, model: BaseModel) -> Array:
        return model.outputs(with_sums(self.values, model.column), len(self), wanted=["pd"])["pd"].to_numpy()

    def auc(self, model: BaseModel) -> float:
        weights = self.roles.weights
        return Ranking.of(self.pds(model), good=weights * (1 - self.roles.y), bad=weights * self.roles.y).auc

    def cutoff_for(self, model: BaseModel, approval_rate: float) -> float:
        """The PD up to which the share of these rows comes nearest to this rate."""
        levels, level_of_row = np.unique(self.pds(model), return_inverse=True)
        weights = np.bincount(level_of_row, weights=self.roles.weights)
        return float(levels[np.abs(np.cumsum(weights) / weights.sum() - approval_rate).round(12).argmin()])

    def rule_index(self, tree: TreeModel) -> Array:
        return tree.table.rule_index(with_sums(self.values, tree.column), len(self))

    def metric(self, tree: TreeModel, metric: str) -> float:
        sums = metric_sums(tree, metric, rule_index=self.rule_index(tree), roles=self.roles)
        return metric_value(tree, metric, sums)


def metric_sums(tree: TreeModel, metric: str, *, rule_index: Array, roles: Roles) -> Array:
    """What `metric_value` needs, in a form that adds up over batches.

    For an amount, the total error and the total weight; else the weight by [rule, actual class].
    """
    if tree.target.kind == "amount":
        errors = np.abs(roles.y - np.array(tree.segments.predictions).take(rule_index))
        if metric == "squared_error":
            errors = errors**2
        return np.array([np.sum(roles.weights * errors), roles.weights.sum()])
    rules, classes = np.shape(tree.segments.class_shares)
    cells = rule_index * classes + roles.y.astype(np.int64)
    return np.bincount(cells, weights=roles.weights, minlength=rules * classes).reshape(rules, classes)


def metric_value(tree: TreeModel, metric: str, sums: Array) -> float:
    if tree.target.kind == "amount":
        error, weight = sums
        return float(error / weight) if weight else np.nan
    shares = np.array(tree.segments.class_shares)
    if tree.shift:
        # These loans default as the fitted PDs say.
        pds = tree.shift.undone(shares[:, 1])
        shares = np.column_stack([1 - pds, pds])
    return class_score(metric, shares, sums)
