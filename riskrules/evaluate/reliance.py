"""Which inputs a strategy's decisions rest on."""

import polars as pl

from riskrules.core.hashing import shuffled_order
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records

RELIANCE_ROWS = 10_000


def decisions_changed(fit: FitResult, evaluation: Evaluation) -> pl.DataFrame:
    """Per input, the share of loans that pass or stop the other way when it is shuffled; the largest first."""
    model = evaluation.model
    rows = fit.training_rows.thinned(RELIANCE_ROWS)
    order = shuffled_order(len(rows), 0)
    is_approved, _ = evaluation.approves(rows.values, len(rows))
    records = []
    for column in model.sources:
        shuffled = rows.with_cells(model, column, rows.batch.frame[column.name].gather(order))
        is_approved_then, _ = evaluation.approves(shuffled.values, len(rows))
        records.append({"column": column.name, "changed_share": rows.mean(is_approved != is_approved_then)})
    frame = frame_of_records(records, keys=["column", "changed_share"])
    return frame.sort("changed_share", descending=True, maintain_order=True)
