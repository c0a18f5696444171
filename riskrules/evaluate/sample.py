"""The sample's story: what was read, what was left out and why, and what counts as a default."""

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.samples import EXCLUSIONS, OOT, ROW_STATUSES, SAMPLES, TEST, TRAIN, Batch
from riskrules.core.text import T, Words, joined, visible
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.screens import SCREENED_ROWS
from riskrules.data.sources.raw import excel_errors_note
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import (
    SAMPLE_WORDS,
    Chart,
    Check,
    Col,
    Finding,
    Section,
    Table,
    facts,
    from_rows,
    listed,
    sentences,
)
from riskrules.learn.binning.column_statistics import SAMPLE_ROWS
from riskrules.learn.tree.guided import TEACHER_ROWS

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

_EXCLUSION_WORDS = {
    "filtered": T("Left out by data.where"),
    "no_date": T("Without a date"),
    "immature": T("In a cohort too young for the outcome window"),
    "no_outcome": T("Without an outcome"),
    "indeterminate": T("With an indeterminate outcome"),
    "no_weight": T("With a weight of 0"),
    "no_sample": T("Without a value in split.column"),
}
_NAMES_TO_A_ROW = 25


def reading_notes(loans: Loans) -> list[Words]:
    """What the reader found, for the user to confirm."""
    raw, fields = loans.table.raw, loans.table.fields.values()
    notes: list[Words] = [*raw.all_notes, *excel_errors_note(loans.table.excel_errors)]
    if any(field.decimal == "," for field in fields if field.type == "float"):
        notes.append(T("The decimal mark is a comma."))
    if percents := [visible(field.name) for field in fields if field.unit == "%"]:
        notes.append(T("Percentages are read as fractions (83.70% is 0.837): {columns}.", columns=listed(percents)))
    return notes


def row_summary(loans: Loans) -> dict[str, object]:
    rows = dict(zip(ROW_STATUSES, loans.counts.sum(axis=1).tolist(), strict=True))
    return {
        "rows": {"read": sum(rows.values()), **{name: rows[name] for name in SAMPLES}},
        "exclusions": {name: rows[name] for name in EXCLUSIONS if rows[name]},
        "reading": [str(note) for note in reading_notes(loans)],
    }


def waterfall(loans: Loans, title: Words, last: Words) -> Table:
    left = int(loans.counts.sum())
    rows: list[tuple[Words, int | None, int]] = [(T("Rows read"), None, left)]
    steps = {ROW_STATUSES.index(name): words for name, words in _EXCLUSION_WORDS.items()}
    for row_status, words in (steps | {OOT: T("Held out: out of time"), TEST: T("Held out: test")}).items():
        if count := loans.rows(row_status):
            left -= count
            rows.append((words, -count, left))
    note = T("Every row read is used, or counted under one named exclusion.")
    return from_rows(
        title, [T("Step"), (T("Rows"), "count"), (T("Rows left"), "count")], [*rows, (last, None, left)], note
    )


def definition(loans: Loans) -> Table:
    target, settings, data = loans.target, loans.config.target, loans.config.data
    window = T("{months} months, observed as of {day}", months=settings.window_months, day=str(settings.as_of))
    pairs = [
        (T("Outcome column"), target.column),
        (T("Definition"), settings.definition),
        (T("Bad values"), joined(target.bad) if target.bad else None),
        (T("Good values"), joined(target.good) if target.good else None),
        (T("Classes"), joined(target.classes) if target.classes else None),
        (T("Indeterminate values"), joined(target.indeterminate) if target.indeterminate else None),
        (T("Outcome window"), window if settings.window_months else None),
        (T("Values read as blanks"), joined(map(visible, data.missing)) if data.missing else None),
        (T("Rows kept where"), data.where),
        (T("Weights"), data.weight and T("Rates are weighted by {column}; counts are rows.", column=data.weight)),
        (T("How the file was read"), sentences(*notes) if (notes := reading_notes(loans)) else None),
    ]
    note = T("All rates are among booked loans. They say nothing certain about applicants who were declined.")
    return facts(T("The outcome and the data"), pairs, note)


def _by_period(study: Study) -> Table:
    cube = study.cube.only(row_status=study.samples)
    names, period = cube.periods()
    columns = [Col(T("Period"), names), *cube.grouped(period, len(names)).outcome_columns(study.kind)]
    rate, low, high = columns[-3:]
    chart = Chart(
        "line", T("{measure} by period", measure=rate.heading), columns[0], [rate], rate.heading, [(low, high)]
    )
    return Table(T("By period, all samples"), columns, None, [chart])


def _customer_overlap(loans: Loans) -> Finding:
    split = loans.config.split
    if not loans.config.data.customer:
        return CUSTOMERS.skipped(T("data.customer is not set"))
    if not (split.column or split.out_of_time_from):
        return CUSTOMERS.found("pass", T("Each customer's rows are on one side of the split and of every fold."))
    if loans.table.raw.is_scattered:
        return CUSTOMERS.skipped(T("Spark mode does not list customers"))

    def sides(batch: Batch) -> tuple[list[Array], ...]:
        assert batch.roles.customer is not None
        return tuple(
            [batch.roles.customer[np.isin(batch.roles.row_status, row_statuses)]]
            for row_statuses in ([TRAIN], [TEST, OOT])
        )

    trained, held = map(np.concatenate, loans.batches().reduce(sides, add))
    shared = held[np.isin(held, trained)]
    message = T(
        "{customers:,} training customers also have held-out loans, {share:.1%} of those loans.",
        customers=len(np.unique(shared)),
        share=len(shared) / max(len(held), 1),
    )
    return CUSTOMERS.unless(not len(shared), message)


def _column_tables(study: Study, blank: dict[str, float]) -> list[Table]:
    users = (study.model.column, study.card.card.column if study.card else {})
    offered = [
        (
            c.title,
            T("number") if c.is_number else T("category"),
            blank[c.name],
            *(T("yes") if c.name in used else None for used in users),
        )
        for c in study.features.columns
    ]
    by_reason: dict[str, tuple[Words, list[str]]] = {}
    for name, reason in study.features.left_out.items():
        by_reason.setdefault(str(reason), (reason, []))[1].append(visible(name))
    left_out = [
        (why, joined(names[k : k + _NAMES_TO_A_ROW]))
        for why, names in by_reason.values()
        for k in range(0, len(names), _NAMES_TO_A_ROW)
    ]
    return [
        from_rows(
            T("Columns offered to the models"),
            [
                T("Column"),
                T("Type"),
                (T("Missing rate in training"), "percent"),
                T("In the tree"),
                T("In the scorecard"),
            ],
            offered,
        ),
        from_rows(
            T("Columns screened or left out"),
            [T("Reason"), T("Columns")],
            left_out,
            T("The screens look at training rows only."),
        ),
    ]


def _sampling_note(study: Study) -> Words | None:
    tree = study.config.tree
    steps = [(T("the screens"), SCREENED_ROWS)]
    steps += [(T("the candidate cuts"), SAMPLE_ROWS)] if tree.max_bins else []
    steps += [(T("the teachers"), TEACHER_ROWS)] if tree.algorithm == "guided" else []
    sampled = [T("{step} ({rows:,})", step=step, rows=rows) for step, rows in steps if rows < study.training.rows]
    note = T(
        "Splits, counts and rates use every row. These use a sample of training rows: {steps}.", steps=joined(sampled)
    )
    return note if sampled else None


def data_section(study: Study) -> Section:
    loans, features, limit = study.loans, study.features, study.limits.missing_rate
    blank = {
        item.column.name: study.histograms[j, 0, 0] / study.training.rows
        for j, item in enumerate(study.training.bins.binned)
    }
    totals = study.cube.by("row_status", 0)[study.samples].outcome_columns(study.kind)
    samples = Col(T("Sample"), (SAMPLE_WORDS[row_status] for row_status in study.samples))
    tables = [
        waterfall(loans, T("From rows read to rows fitted"), T("Rows fitted")),
        definition(loans),
        Table(T("Samples"), [samples, *totals], _sampling_note(study)),
        *([_by_period(study)] if loans.config.data.date and study.kind != "class" else []),
        *_column_tables(study, blank),
    ]
    gappy = [c.name for c in study.model.inputs if blank[c.name] >= limit]
    shown = listed(f"{study.title_of(name)} ({blank[name]:.0%})" for name in gappy)
    findings = [
        MISSING.unless(
            not gappy,
            T("Inputs of the rules that are {limit:.0%} blank or more: {columns}.", limit=limit, columns=shown),
            gappy,
        ),
        _customer_overlap(loans),
    ]
    if allowed := [column.name for column in features.columns if column.name in features.protected]:
        message = T(
            "features.allow_protected lets the models use these protected columns: {columns}.",
            columns=joined(map(study.title_of, allowed)),
        )
        findings.append(ALLOWED.found("review", message, allowed))
    summary = row_summary(loans) | {
        "features": [column.name for column in features.columns],
        "left_out": {name: str(reason) for name, reason in features.left_out.items()},
        "protected": list(features.protected),
    }
    return Section("data", T("Data"), tables, findings, summary)
