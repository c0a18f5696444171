"""What a model file keeps of its first evaluation, so that later loans can be set against it."""

import math
from dataclasses import replace

import numpy as np

from riskrules.core.samples import OOT, ROW_STATUSES, TEST, TRAIN
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.performance import sample_metrics
from riskrules.model.base import BaseModel
from riskrules.model.metadata import TableCounts


def with_references(evaluation: Evaluation) -> BaseModel:
    """The model, with the counts of the table that it was built from and its AUC on held-out loans."""
    metadata = replace(evaluation.model.metadata, table_counts=table_counts(evaluation))
    if evaluation.held_out and evaluation.has_pd:
        metrics = sample_metrics(evaluation, evaluation.holdout)
        if not math.isnan(metrics["auc"] + metrics["auc_variance"]):
            variance = float(f"{metrics['auc_variance']:.6g}")
            metadata = replace(metadata, test_auc=round(metrics["auc"], 9), test_auc_variance=variance)
    return replace(evaluation.model, metadata=metadata)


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
