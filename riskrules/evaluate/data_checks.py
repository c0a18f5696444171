"""The loans as they were read: what was left out, and checks on the columns and the split."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from riskrules.core.blocks import add
from riskrules.core.samples import EXCLUSIONS, OOT, ROW_STATUSES, TEST, TRAIN, Batch
from riskrules.core.text import T, Words, joined, listed, sentences, visible
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.near_misses import formula_misses, near_misses
from riskrules.data.sources.raw import excel_errors_note
from riskrules.evaluate.blanks import blank_rate
from riskrules.evaluate.findings import Alert, Check, Finding
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.model.base import BaseModel
from riskrules.model.schema import OTHER
from riskrules.model.wording import order_words

CUSTOMERS = Check(
    "customer_overlap",
    T("Customers on both sides"),
    T("Name the customer in data.customer, split by customer, or drop the repeats with data.where."),
)
FILTER = Check(
    "filter",
    T("Row filter"),
    T("Say in data.where what a blank means, as in: x > 0 OR x IS NULL; and mend the spelling."),
)
FORMULAS = Check("formula_texts", T("Texts in formulas"), T("List each spelling with IN, or mend it."))
ORDER = Check("level_order", T("Order of levels"), T("List all levels under order, so that each has its place."))
ALLOWED = Check("protected_inputs", T("Protected inputs"), T("Record the legal ground for using them."))

_MATERIAL_OVERLAP = 0.05  # of the held-out loans
_MATERIAL_NULLS = 0.01  # of the rows that data.where keeps


def reading_notes(loans: Loans) -> list[Words]:
    """What the reader found, for the user to confirm."""
    fields = loans.table.fields.values()
    notes: list[Words] = [*loans.table.raw.all_notes, *excel_errors_note(loans.table.excel_errors)]
    if any(field.decimal == "," for field in fields if field.type == "float"):
        notes.append(T("The decimal mark is a comma."))
    percentages = [visible(field.name) for field in fields if field.unit == "%"]
    if percentages:
        notes.append(T("Percentages are read as fractions (83.70% is 0.837): {columns}.", columns=listed(percentages)))
    notes += [note for note in (loans.filter_nulls.words, loans.repeats.words if loans.repeats else None) if note]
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
    records = [
        {
            "column": column.name,
            "type": column.kind,
            "missing_rate": blank_rate(fit, column.name),
            **{f"in_{name}": column.name in model.column for name, model in models.items()},
        }
        for column in fit.features.columns
    ]
    return frame_of_records(records)


def data_findings(fit: FitResult) -> list[Finding]:
    findings = [_customer_overlap(fit.loans), *filter_findings(fit.loans), *formula_findings(fit.loans)]
    findings += _order_findings(fit)
    used = [column.name for column in fit.features.columns]
    used += [name for test in fit.loans.derivations.policy_tests for name in test.expression.columns]
    allowed = [name for name in dict.fromkeys(used) if name in fit.features.protected]
    if allowed:
        message = T(
            "features.allow_protected lets the models use these protected columns: {columns}.",
            columns=joined(fit.titles.get(name, visible(name)) for name in allowed),
        )
        findings.append(ALLOWED.found("review", message, columns=allowed))
    return findings


def _order_findings(fit: FitResult) -> list[Finding]:
    """The orders that were used. A natural one holds only the levels of the training rows, and may lack others."""
    columns = [column for column in fit.features.columns if column.is_ordered]
    if not columns:
        return []

    def unknown_rows(batch: Batch) -> Array:
        is_kept = batch.roles.row_status != ROW_STATUSES.index("filtered")
        return np.array([np.sum((own.encode(batch.frame[own.name]) == OTHER) & is_kept) for own in columns])

    counts = fit.loans.batches([column.name for column in columns]).reduce(unknown_rows, add)
    lacking = {column: rows for column, rows in zip(columns, counts.tolist(), strict=True) if rows}
    gaps = T(
        "Rows whose level no training row has, so that it is an unknown level and meets no comparison: {columns}.",
        columns=listed(f"{column.title} ({rows:,})" for column, rows in lacking.items()),
    )
    orders = [T("The order of {name} is {levels}.", name=own.title, levels=order_words(own)) for own in columns]
    message = sentences(gaps if lacking else None, *orders)
    return [ORDER.alert_if(bool(lacking), message, columns=[column.name for column in lacking])]


def filter_findings(loans: Loans) -> list[Finding]:
    """Does data.where do something else than it seems to? Nothing without a filter."""
    where = loans.reader.where
    if not where:
        return []
    (misses,) = near_misses(loans.table, [where])
    nulls = loans.filter_nulls
    rows_kept = loans.counts.sum() - loans.rows(ROW_STATUSES.index("filtered"))
    is_wrong = misses or nulls.rows >= _MATERIAL_NULLS * rows_kept
    parts = [*(miss.words for miss in misses), nulls.words or T("data.where drops no row for a blank.")]
    return [FILTER.alert_if(is_wrong, sentences(*parts), columns=[*(miss.column for miss in misses), *nulls.columns])]


def formula_findings(loans: Loans) -> list[Finding]:
    """A formula compares text exactly, and so passes over a spelling that it does not list."""
    misses = formula_misses(loans.table)
    if misses is None:
        return []
    message = sentences(*(miss.words for miss in misses)) if misses else T("No formula narrowly misses a spelling.")
    return [FORMULAS.alert_if(bool(misses), message, columns=list(dict.fromkeys(miss.column for miss in misses)))]


def derived_columns(loans: Loans) -> pl.DataFrame:
    """Those of `derive`, in the config's order."""
    derived = [loans.derivations.by_name[name] for name in loans.config.derive]
    records = [{"column": own.name, "formula": own.text, "type": own.expression.type} for own in derived]
    return frame_of_records(records, keys=["column", "formula", "type"])


def _customer_overlap(loans: Loans) -> Finding:
    split = loans.config.split
    repeats = loans.repeats
    if not loans.config.data.customer and not repeats:
        return CUSTOMERS.skipped(T("data.customer is not set, and no rows or ids repeat beyond chance"))

    overlap = _overlap(loans) if split.column or split.out_of_time_from else None
    alerts = [overlap]
    if repeats and not repeats.is_named_as_customer:
        doubt = T("Counts and intervals take each row for a loan of its own, and so claim too much.")
        alerts.append(
            Alert(message=sentences(repeats.words, doubt), columns=repeats.columns[:1] if repeats.is_id else ())
        )
    if not any(alerts) and (split.column or split.out_of_time_from) and loans.table.raw.is_scattered:
        return CUSTOMERS.skipped(T("Spark mode does not list customers"))
    apart = T("Under {limit:.0%} of the held-out loans belong to a training customer.", limit=_MATERIAL_OVERLAP)
    if not (split.column or split.out_of_time_from):
        apart = T("Each customer's rows are on one side of the split and of every fold.")
    return CUSTOMERS.worst_of(alerts, otherwise=apart)


def _overlap(loans: Loans) -> Alert | None:
    """A split by date or by a column does not ask whose loan it is."""
    if loans.table.raw.is_scattered:
        return None
    trained_parts, held_out_parts = loans.batches().reduce(_customers_by_side, add)
    held_out = np.concatenate(held_out_parts)
    shared = held_out[np.isin(held_out, np.concatenate(trained_parts))]
    share = len(shared) / max(len(held_out), 1)
    message = T(
        "{share:.1%} of the held-out loans belong to {customers:,} training customers, so held-out results flatter.",
        customers=len(np.unique(shared)),
        share=share,
    )
    return Alert(message=message) if share >= _MATERIAL_OVERLAP else None


def _customers_by_side(batch: Batch) -> tuple[list[Array], list[Array]]:
    """The customer of each training loan, and of each held-out loan. In lists, so that batches chain."""
    customer = batch.roles.customer
    assert customer is not None
    status = batch.roles.row_status
    return [customer[status == TRAIN]], [customer[np.isin(status, [TEST, OOT])]]
