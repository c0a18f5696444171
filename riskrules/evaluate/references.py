"""What a model file keeps of its first evaluation, so that later loans can be set against it."""

import math
from dataclasses import replace

import numpy as np

from riskrules.core.samples import OOT, ROW_STATUSES, TEST, TRAIN, WITHOUT_OUTCOME
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.decision_checks import DecisionShares
from riskrules.evaluate.evaluation import Evaluation, evaluate
from riskrules.evaluate.performance import ranking_in
from riskrules.evaluate.scopes import Scope
from riskrules.model.base import BaseModel
from riskrules.model.decisions import DECISIONS
from riskrules.model.metadata import Applicants, TableCounts
from riskrules.model.strategy import Strategy

_MANY_WITHOUT_OUTCOME = 0.05


def with_references(evaluation: Evaluation, loans: Loans) -> BaseModel:
    """The model, with the counts of the table that it was built from and its AUC on held-out loans."""
    model = evaluation.model
    metadata = replace(model.metadata, table_counts=table_counts(evaluation))
    if loans.rows(*WITHOUT_OUTCOME) >= _MANY_WITHOUT_OUTCOME * loans.rows(TRAIN, TEST):
        metadata = replace(metadata, applicants=_applicants(evaluate(model, loans, by_input_bin=True)))
    if evaluation.held_out and evaluation.has_pd:
        cube = evaluation.cube.only(evaluation.holdout)
        auc, variance = _stored_auc(cube)
        metadata = replace(metadata, test_auc=auc, test_auc_variance=variance)
        if model.has_decisions:
            auc, variance = _stored_auc(cube.filter(evaluation.is_approved(cube)))
            metadata = replace(metadata, approved_auc=auc, approved_auc_variance=variance)
    return replace(model, metadata=metadata)


def with_training_counts(strategy: Strategy, evaluation: Evaluation) -> Strategy:
    """What other models know from their fit: how the training rows fall into segments and decisions."""
    counts = evaluation.by_segment(TRAIN)
    segment_shares = (counts.weight / counts.weight.sum()).round(9).tolist()
    shares = DecisionShares.of(evaluation.cube.only(TRAIN)).shares
    return replace(
        strategy,
        segment_rows=tuple(counts.n.tolist()),
        segment_shares=tuple(segment_shares) if strategy.spec.weight else (),
        metadata=replace(strategy.metadata, decision_shares={name: round(own, 9) for name, own in shares.items()}),
    )


def _stored_auc(cube: Cube) -> tuple[float | None, float | None]:
    """With its variance. Both are rounded, since the order of adding moves the last digits."""
    metrics = ranking_in(cube)
    if math.isnan(metrics["auc"] + metrics["auc_variance"]):
        return None, None
    return round(metrics["auc"], 9), float(f"{metrics['auc_variance']:.6g}")


def _applicants(evaluation: Evaluation) -> Applicants:
    model = evaluation.model
    last_month = int(evaluation.cube.only(TRAIN).key("month").max())
    period = Scope(words="", row_statuses=[TRAIN, TEST, *WITHOUT_OUTCOME], months=range(-1, last_month + 1))

    def shares(cube: Cube, key: str, size: int) -> tuple[float, ...]:
        weights = period.of(cube).with_average_weights().by(key, size).weight
        return tuple((weights / weights.sum()).round(9).tolist())

    by_decision: dict[str, float] = {}
    if model.has_decisions:
        numbered = evaluation.cube.with_key("decision", evaluation.cube.frame["decision"].to_physical().to_numpy())
        by_decision = dict(zip(DECISIONS, shares(numbered, "decision", len(DECISIONS)), strict=True))
    return Applicants(
        by_input={
            own.column: shares(evaluation.by_input_bin[own.column], "bin", len(own.bins))
            for own in model.metadata.distributions
        },
        by_segment=shares(evaluation.cube, "segment", len(model.segments)),
        by_decision=by_decision,
    )


def table_counts(evaluation: Evaluation) -> TableCounts:
    counts = evaluation.cube.unfiltered().by("segment", size=len(evaluation.model.segments))
    rows = tuple(counts.n.tolist())
    if evaluation.target_kind != "default":
        return TableCounts(rows=rows, defaults=())
    weighted_rate = None
    if evaluation.model.spec.weight:
        with_outcome = evaluation.cube.only([TRAIN, TEST, OOT, ROW_STATUSES.index("no_sample")]).cells.total
        # Rounded, since the order of adding moves the last digits.
        weighted_rate = float(f"{np.nan_to_num(with_outcome.rate).item():.3g}")
    return TableCounts(rows=rows, defaults=tuple(counts.bad.tolist()), weighted_rate=weighted_rate)
