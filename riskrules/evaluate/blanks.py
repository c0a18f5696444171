"""What blanks do to a model's decisions: those that the loans have, and those that an outage would bring."""

import numpy as np
import polars as pl

from riskrules.core.metrics import fisher_p
from riskrules.core.text import T, listed
from riskrules.evaluate.calibration import MATERIAL_FACTOR, misses_by
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Check, Finding, level_of
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.row_samples import RowSample
from riskrules.learn.binning.bins import BLANK_CODE
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.tree.criteria import ROWS
from riskrules.model.base import BaseModel
from riskrules.model.schema import BLANK, Column, titles_of

MISSING = Check(
    "missing_rates",
    T("Missing values"),
    T("Confirm why these are blank, and that they will be as blank in production."),
)
OUTAGE = Check(
    "outage",
    T("Outage of an input"),
    T(
        "Set required: true under features.columns, on the input or on the column derived from it; in a policy, add "
        "a rule for the blank. Or make sure that a failed feed cannot arrive as a blank."
    ),
)

OUTAGE_ROWS = 10_000
_COMPARED_ROWS = 2_000
_MOST_VALUES_TRIED = 40
_MATERIAL_RISE = 0.01  # in the approval rate
_NEARLY_ALL = 0.99


class _Blanks:
    """The training rows that are blank in one feature, against the others."""

    def __init__(self, fit: FitResult, name: str) -> None:
        stats = fit.histograms[fit.training.bins.position[name]]
        both = np.array([stats[BLANK_CODE], stats.sum(axis=0) - stats[BLANK_CODE]])
        self.rows = both[:, ROWS]
        self.share = blank_rate(fit, name)
        self.rate, self.other_rate = plain_statistics(fit.training).rate(both)
        self.effective_rows = self.rows * fit.metadata.effective_share

    @property
    def p(self) -> float:
        """That both have one default rate."""
        blank, other = self.effective_rows
        return fisher_p(self.rate * blank, blank, self.other_rate * other, other)


def blank_rate(fit: FitResult, name: str) -> float:
    """Among the training rows."""
    return float(fit.histograms[fit.training.bins.position[name], BLANK_CODE, ROWS] / fit.training.rows)


def missing_finding(fit: FitResult, model: BaseModel) -> Finding:
    """Inputs that are often blank, and whose blanks say something: the model then depends on why they are."""
    limit = fit.limits.missing_rate
    telling = {}
    for column in model.features:
        if column.name not in fit.training.bins.position:
            continue  # the policy has a check of its own for blanks
        blanks = _Blanks(fit, column.name)
        if blanks.share < limit:
            continue
        if model.target.kind != "default" or (
            misses_by(blanks.rate, blanks.other_rate, MATERIAL_FACTOR) and blanks.p < level_of(fit.limits)
        ):
            telling[column.name] = f"{column.title} ({blanks.share:.0%})"
    message = T(
        "Inputs that are {limit:.0%} blank or more, and whose blanks the model relies on: {columns}.",
        limit=limit,
        columns=listed(telling.values()),
    )
    return MISSING.alert_if(telling, message, columns=telling)


def outages(fit: FitResult, evaluation: Evaluation) -> pl.DataFrame:
    """A row per input: the approval rate of the training rows as they are, and with that input blank in all."""
    model = evaluation.model
    rows = fit.training_rows.thinned(OUTAGE_ROWS)
    is_approved, _ = evaluation.approves(rows.values, len(rows))
    records = []
    for column in model.sources:
        is_required = column.name in model.required
        is_feature = column.name in model.column
        cells = fit.training_rows.batch.frame[column.name]
        without = 0.0 if is_required else _approval_rate_without(evaluation, rows, column)
        record = {
            "column": column.name,
            "required": is_required,
            "missing_rate": blank_rate(fit, column.name) if is_feature else cells.null_count() / len(cells),
            "approval_rate": rows.mean(is_approved),
            "outage_approval_rate": without,
            "blanks_score_best": is_feature and not is_required and _do_blanks_score_best(fit, evaluation, column),
        }
        records.append(record)
    keys = ["column", "required", "missing_rate", "approval_rate", "outage_approval_rate", "blanks_score_best"]
    return frame_of_records(records, keys)


def _approval_rate_without(evaluation: Evaluation, rows: RowSample, column: Column) -> float:
    blanks = rows.batch.frame[column.name].clear(len(rows))
    is_approved, _ = evaluation.approves(rows.with_cells(evaluation.model, column, blanks).values, len(rows))
    return rows.mean(is_approved)


def _do_blanks_score_best(fit: FitResult, evaluation: Evaluation, column: Column) -> bool:
    """A blank that merely shares a tree's safer branch has not been rewarded, so it must also have been safer."""
    blanks = _Blanks(fit, column.name)
    if not (blanks.rate < blanks.other_rate and blanks.p < fit.limits.significance):
        return False
    rows = fit.training_rows.thinned(_COMPARED_ROWS)
    values = rows.values[column.name]
    filled = np.sort(values[~np.isnan(values) if column.is_number else values != BLANK])
    tried = np.unique(filled[np.linspace(0, len(filled) - 1, min(len(filled), _MOST_VALUES_TRIED)).astype(int)])

    def mean_risk(value: float) -> float:
        same = np.full(len(rows), value, values.dtype)
        return rows.mean(evaluation.risks({**rows.values, column.name: same}, len(rows)))

    with_blank = mean_risk(np.nan if column.is_number else BLANK)
    return all(with_blank <= mean_risk(value) for value in tried)


def outage_finding(model: BaseModel, frame: pl.DataFrame) -> Finding:
    """`frame` is that of `outages`."""
    rewarded = []
    for row in frame.to_dicts():
        rise = row["outage_approval_rate"] - row["approval_rate"]
        approves_all = model.has_decisions and row["outage_approval_rate"] >= _NEARLY_ALL
        if rise >= _MATERIAL_RISE and (row["blanks_score_best"] or approves_all):
            rewarded.append(row)
    if not rewarded:
        return OUTAGE.found(
            "pass", T("No input scores best when it is blank, and no outage of one would approve everyone.")
        )
    titles = titles_of(model.sources)
    rewarded.sort(key=lambda row: -row["outage_approval_rate"])
    shown = [
        T("{name} (to {rate:.1%})", name=titles[row["column"]], rate=row["outage_approval_rate"]) for row in rewarded
    ]
    message = T(
        "A blank does so well that an outage would raise approvals from {rate:.1%}: {columns}.",
        rate=rewarded[0]["approval_rate"],
        columns=listed(shown),
    )
    return OUTAGE.found("review", message, columns=[row["column"] for row in rewarded])
