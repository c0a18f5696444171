"""The loans as they were read: what was left out, and checks on the columns and the split."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from riskrules.core.blocks import add
from riskrules.core.samples import EXCLUSIONS, OOT, ROW_STATUSES, TEST, TRAIN, Batch
from riskrules.core.text import T, Words, joined, listed, visible
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.sources.raw import excel_errors_note
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.model.base import BaseModel

MISSING = Check(
    "missing_rates",
    T("Missing values"),
    T("Confirm why these are blank, and that they will be as blank in production."),
)
CUSTOMERS = Check(
    "customer_overlap",
    T("Customers on both sides"),
    T("Expect held-out results to flatter a little, or drop the repeat loans with data.where."),
)
ALLOWED = Check("protected_inputs", T("Protected inputs"), T("Record the legal ground for using them."))


def reading_notes(loans: Loans) -> list[Words]:
    """What the reader found, for the user to confirm."""
    fields = loans.table.fields.values()
    notes: list[Words] = [*loans.table.raw.all_notes, *excel_errors_note(loans.table.excel_errors)]
    if any(field.decimal == "," for field in fields if field.type == "float"):
        notes.append(T("The decimal mark is a comma."))
    percentages = [visible(field.name) for field in fields if field.unit == "%"]
    if percentages:
        notes.append(T("Percentages are read as fractions (83.70% is 0.837): {columns}.", columns=listed(percentages)))
    return notes


def row_waterfall(loans: Loans) -> pl.DataFrame:
    """From the step `read`, by each exclusion and held-out sample that took rows, to the step `left`."""
    rows_left = int(loans.counts.sum())
    records: list[dict[str, object]] = [{"step": "read", "rows_left": rows_left}]
    for step in (*EXCLUSIONS, "oot", "test"):
        rows = loans.rows(ROW_STATUSES.index(step))
        if rows:
            rows_left -= rows
            records.append({"step": step, "rows": -rows, "rows_left": rows_left})
    records.append({"step": "left", "rows_left": rows_left})
    return frame_of_records(records, keys=["step", "rows", "rows_left"])


def offered_columns(fit: FitResult, models: Mapping[str, BaseModel]) -> pl.DataFrame:
    """Each feature, and whether each of these models uses it: `in_tree` for the model named tree."""
    missing_rates = _missing_rates(fit)
    records = [
        {
            "column": column.name,
            "type": column.kind,
            "missing_rate": missing_rates[column.name],
            **{f"in_{name}": column.name in model.column for name, model in models.items()},
        }
        for column in fit.features.columns
    ]
    return frame_of_records(records)


def _missing_rates(fit: FitResult) -> dict[str, float]:
    # Code 0 holds the blanks, and channel 0 counts rows.
    blanks = fit.histograms[:, 0, 0]
    return {name: blanks[position] / fit.training.rows for name, position in fit.training.bins.position.items()}


def data_findings(fit: FitResult) -> list[Finding]:
    findings = [_missing_values(fit), _customer_overlap(fit.loans)]
    allowed = [column.name for column in fit.features.columns if column.name in fit.features.protected]
    if allowed:
        message = T(
            "features.allow_protected lets the models use these protected columns: {columns}.",
            columns=joined(fit.titles[name] for name in allowed),
        )
        findings.append(ALLOWED.found("review", message, columns=allowed))
    return findings


def _missing_values(fit: FitResult) -> Finding:
    limit = fit.limits.missing_rate
    rates = _missing_rates(fit)
    often_blank = [column.name for column in fit.tree.inputs if rates[column.name] >= limit]
    shown = listed(f"{fit.titles[name]} ({rates[name]:.0%})" for name in often_blank)
    message = T("Inputs of the rules that are {limit:.0%} blank or more: {columns}.", limit=limit, columns=shown)
    return MISSING.alert_if(often_blank, message, columns=often_blank)


def _customer_overlap(loans: Loans) -> Finding:
    split = loans.config.split
    if not loans.config.data.customer:
        return CUSTOMERS.skipped(T("data.customer is not set"))
    if not (split.column or split.out_of_time_from):
        return CUSTOMERS.found("pass", T("Each customer's rows are on one side of the split and of every fold."))
    if loans.table.raw.is_scattered:
        return CUSTOMERS.skipped(T("Spark mode does not list customers"))

    trained_parts, held_out_parts = loans.batches().reduce(_customers_by_side, add)
    held_out = np.concatenate(held_out_parts)
    shared = held_out[np.isin(held_out, np.concatenate(trained_parts))]
    message = T(
        "{customers:,} training customers also have held-out loans, {share:.1%} of those loans.",
        customers=len(np.unique(shared)),
        share=len(shared) / max(len(held_out), 1),
    )
    return CUSTOMERS.alert_if(len(shared), message)


def _customers_by_side(batch: Batch) -> tuple[list[Array], list[Array]]:
    """The customer of each training loan, and of each held-out loan. In lists, so that batches chain."""
    customer = batch.roles.customer
    assert customer is not None
    status = batch.roles.row_status
    return [customer[status == TRAIN]], [customer[np.isin(status, [TEST, OOT])]]
