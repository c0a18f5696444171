"""Everything that the audit may look at, and the one scan of the table that counts it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import Thresholds
from riskrules.core.blocks import add
from riskrules.core.metrics import class_score
from riskrules.core.samples import OOT, TEST, TRAIN, Batch
from riskrules.core.text import NotAssessed, T
from riskrules.core.types import Array
from riskrules.data.sample.expressions import Expression
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.screens import Features
from riskrules.evaluate.counts import Counts, Cube
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.learn.training import Training
from riskrules.learn.tree.fitting import FittedTree
from riskrules.model.schema import Values, encode, with_sums
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel

# Side stages that need rows, not counts, take at most about this many of a sample.
SAMPLE_ROWS = 100_000
NONE_HELD_OUT = T("no rows were held out")


@dataclass(frozen=True)
class Rows:
    """A bounded sample, with every feature encoded."""

    batch: Batch
    values: Values
    row_status: int
    is_whole: bool

    def __len__(self) -> int:
        return len(self.batch.roles.y)

    def rules(self, model: TreeModel) -> Array:
        return model.rule_index(with_sums(self.values, model.column), len(self))

    def score(self, model: TreeModel, metric: str) -> float:
        roles = self.batch.roles
        return leaf_score(model, metric, leaf_sums(model, self.rules(model), roles.y, roles.weights, metric))


def leaf_sums(model: TreeModel, rules: Array, y: Array, weight: Array, metric: str) -> Array:
    """What `leaf_score` needs, in a form that adds up over batches."""
    if model.target.kind == "amount":
        errors = np.abs(y - np.array(model.results["prediction"]).take(rules))
        return np.array([np.sum(weight * errors ** (1 + (metric == "squared_error"))), weight.sum()])
    classes = len(model.target.classes) or 2
    return np.bincount(rules * classes + y.astype(np.int64), weight, len(model.rules) * classes).reshape(-1, classes)


def leaf_score(model: TreeModel, metric: str, sums: Array) -> float:
    if model.target.kind == "amount":
        return float(sums[0] / sums[1]) if sums[1] else np.nan
    shares = [rule.node.shares or (1 - rule.node.value, rule.node.value) for rule in model.rules]
    return class_score(metric, np.array(shares), sums)


def common_keys(batch: Batch, policy: list[Expression]) -> dict[str, Array]:
    """The month and, per policy rule: 1 where it hits, 0 where it does not, 2 where a blank leaves it unknown."""
    month = np.full(len(batch.roles.y), -1, np.int32) if batch.roles.month is None else batch.roles.month
    hits = {f"hit{k}": rule.evaluate(batch.frame).cast(int).fill_null(2).to_numpy() for k, rule in enumerate(policy)}
    return {"month": month, **hits}


@dataclass(frozen=True)
class Tally:
    """One batch's counts. It holds only models, so that it can travel to an executor."""

    model: TreeModel
    card: Scorecard | None
    policy: list[Expression]

    def __call__(self, batch: Batch) -> dict[Any, Any]:
        model, frame, roles, rows = self.model, batch.frame, batch.roles, len(batch.roles.y)
        rule = model.rule_index(encode(model.columns, frame), rows)
        keys, extra = common_keys(batch, self.policy) | {"rule": rule}, {}
        if model.target.kind == "class":
            keys["class"] = np.nan_to_num(roles.y).astype(np.int32)
        if model.target.kind == "amount":
            errors = np.nan_to_num(roles.y - np.array(model.results["prediction"]).take(rule))
            extra = {"absolute_error": np.abs(errors), "squared_error": errors**2}
        found: dict[Any, Any] = {"rules": Cube.of(keys, roles, **extra)}
        if self.card:
            indices = self.card.bin_indices(encode(self.card.columns, frame))
            pairs = list(zip(self.card.characteristics, indices, strict=True))
            score = sum(np.array([b.points for b in item.bins]).take(index) for item, index in pairs)
            found["scores"] = Cube.of({"score": score}, roles)
            found |= {("bins", item.column): Cube.of({"bin": index}, roles) for item, index in pairs}
        return found


@dataclass
class Study:
    loans: Loans
    features: Features
    training: Training
    histograms: Array  # of all training rows: [column, code, lane]
    fitted: FittedTree
    model: TreeModel
    refit: Callable[..., TreeModel]  # from training rows and a config; a third argument can spare the folds
    leaks: dict[str, float]
    strength: float  # cross-validated AUC or R², where the leak screen measured it
    card: FittedCard | None = None
    counted: dict[Any, Any] = field(default_factory=dict)

    def scan(self) -> None:
        card = self.card.card if self.card else None
        names = [column.name for column in (*self.model.inputs, *(card.inputs if card else ()))]
        names += [name for rule in self.loans.policy for name in rule.columns.values()]
        tally = Tally(self.model, card, self.loans.policy)
        self.counted = self.loans.batches(names).reduce(tally, add)

    @property
    def config(self) -> Config:
        return self.loans.config

    @property
    def limits(self) -> Thresholds:
        return self.config.report.thresholds

    @property
    def kind(self) -> str:
        return self.model.target.kind

    @property
    def cube(self) -> Cube:
        return self.counted["rules"]

    @cached_property
    def samples(self) -> list[int]:
        return [row_status for row_status in (TRAIN, TEST, OOT) if self.loans.rows(row_status)]

    @property
    def is_validated(self) -> bool:
        return len(self.samples) > 1

    @property
    def judge(self) -> int:
        """The sample that judges the rules: the test rows, else those out of time, else the training rows."""
        return self.samples[:2][-1]

    @cached_property
    def by_rule(self) -> dict[int, Counts]:
        return {
            row_status: self.cube.only(row_status=row_status).by("rule", len(self.model.rules))
            for row_status in (TRAIN, TEST, OOT)
        }

    @cached_property
    def pds(self) -> Array:
        return np.array([rule.node.value for rule in self.model.rules])

    @cached_property
    def approved(self) -> Array:
        """The approved rules; without decisions, those on the safe side of the training KS point."""
        if self.model.has_decisions:
            return np.array([rule.node.decision == "approve" for rule in self.model.rules])
        ranking = self.by_rule[TRAIN].ranking(self.pds)
        return self.pds <= ranking.risk[ranking.gaps.argmax()]

    def _rows(self, row_status: int) -> Rows:
        columns = [item.column for item in self.training.bins.binned]
        batch = self.loans.sample(
            [*(column.name for column in columns), *self.features.protected], row_status, SAMPLE_ROWS
        )
        return Rows(batch, encode(columns, batch.frame), row_status, len(batch.roles.y) == self.loans.rows(row_status))

    @cached_property
    def train_rows(self) -> Rows:
        return self._rows(TRAIN)

    @cached_property
    def test_rows(self) -> Rows:
        if not self.is_validated:
            raise NotAssessed(NONE_HELD_OUT)
        return self._rows(self.judge)

    def title_of(self, name: str) -> str:
        return self.training.bins.binned[self.training.bins.position[name]].column.title
