"""Monitoring a stored model, from its file and new data alone."""

import datetime
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import polars as pl

from riskrules.config.loading import reading_settings
from riskrules.core.blocks import add
from riskrules.core.dates import read_day
from riskrules.core.errors import InputError
from riskrules.core.samples import ROW_STATUSES, TEST
from riskrules.core.text import T, Words, joined, listed, plain_number, sentences, visible
from riskrules.core.types import Frame
from riskrules.data.sample.new_loans import NewLoans, OutcomeWindow
from riskrules.evaluate.evaluation import Evaluation, count_loans
from riskrules.evaluate.latest import latest_figures
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.new_groups import ComparedColumns
from riskrules.model.base import BaseModel
from riskrules.model.store import model_hash
from riskrules.pipeline.new_data import NewData
from riskrules.pipeline.outputs import Destination
from riskrules.pipeline.reporting import write_report
from riskrules.pipeline.results import Result, is_polars
from riskrules.pipeline.summary import file_hashes, now, shown_hashes
from riskrules.report.console import highlights
from riskrules.report.paper.model_blocks import model_section
from riskrules.report.paper.monitor_paper import monitor_paper
from riskrules.report.sections.fairness import new_fairness_section
from riskrules.report.sections.findings import findings_section
from riskrules.report.sections.monitoring import drift_section, latest_section, outcomes_section, periods_section
from riskrules.report.sections.record import hashes_table
from riskrules.report.tables import Document, Fact, Section

_LONGEST_WINDOW = 1200  # months


def monitor(
    model: BaseModel,
    source: Path | Frame,
    *,
    destination: Destination | None,
    as_of: str | None,
    window_months: int | None,
    language: str | None,
    reading: Sequence[str],
) -> Result:
    """`reading` holds settings for this table, as `key=value`."""
    model.require_rules()
    name = model.metadata.name
    folder = destination.folder("monitor", name) if destination else None
    if language not in (None, "en", "zh"):
        raise InputError(f"--language takes en or zh, not '{language}'.")
    if window_months is not None and not (isinstance(window_months, int) and 0 <= window_months <= _LONGEST_WINDOW):
        raise InputError(f"--window-months takes a whole number from 0 to {_LONGEST_WINDOW}, not {window_months!r}.")
    window = OutcomeWindow(months=window_months, as_of=_day(as_of))
    table = NewData.open(source, [model], reading_settings(reading, more_keys=["where", "date"]))
    loans = NewLoans(table.raw, model.spec, table.settings, window, model.metadata.derivations)
    data = _count(model, table, loans)

    created = now()
    notes = _reading_notes(table, loans, data)
    figures = latest_figures(data)
    input_hashes = file_hashes(table.raw.files)
    hashes = hashes_table(shown_hashes(input_hashes) | {f"{name} ({model.type_name})": model_hash(model)})
    sections = [
        latest_section(data, figures),
        drift_section(data),
        outcomes_section(data),
        periods_section(data),
        new_fairness_section(data),
        model_section(model),
        Section(key="record", title=T("Record"), tables=[hashes]),
    ]
    facts = _facts(data, loans, notes=notes, created=created)
    first = findings_section(facts, sections)
    document = Document(
        T("{name}: monitoring", name=name),
        language or model.metadata.language,
        [first, *sections],
        is_weighted=bool(loans.spec.weight),
    )
    head = {
        "command": "monitor",
        "name": name,
        "created": created,
        "model": model_hash(model),
        "exclusions": {"filtered": loans.filtered_rows} if loans.filtered_rows else {},
        "reading": [str(note) for note in notes],
    }
    paper = monitor_paper(data, figures, document, facts=facts)
    if TEST in data.evaluation.samples and not data.is_mature:
        notes.append(T("The outcomes cannot pass until you give --window-months and --as-of."))
    path = folder.path if folder else None
    return Result(
        folder=path,
        summary=write_report(document, folder, head=head, paper=paper, input_hashes=input_hashes),
        document=document,
        highlights=highlights(paper, notes=notes, folder=path),
        gives_polars=is_polars(source),
    )


def _day(text: str | None) -> datetime.date | None:
    try:
        return read_day(text) if text else None
    except ValueError as error:
        raise InputError(f"--as-of {text}: {error}.") from None


def _count(model: BaseModel, table: NewData, loans: NewLoans) -> MonitoringData:
    reader = table.reader(model)
    compared = ComparedColumns(table.raw, model.spec, missing=loans.missing, days=lambda: loans.days)
    all_groups = compared.groups if model.has_decisions else []

    def count(frame: pl.DataFrame) -> Evaluation:
        kept, roles = loans.read(frame)
        values = reader.read(kept, counts=True)
        indices = {groups.column: groups.index(compared.typed(kept, groups.column)) for groups in all_groups}
        return count_loans(model, values=values, roles=roles, group_indices=indices, by_input_bin=True)

    evaluation = reduce(add, map(count, table.frames([*loans.columns, *(groups.column for groups in all_groups)])))
    oddities = reader.finish()
    if loans.where and loans.filtered_rows and not oddities.rows:
        raise InputError(
            f"The model's data.where, {loans.where.sql!r}, keeps none of the {loans.filtered_rows:,} rows of "
            f"{table.raw.name}. To monitor them all, add --set data.where=null."
        )
    if not oddities.rows:
        raise InputError(f"{table.raw.name} has no rows to monitor.")
    return MonitoringData(
        evaluation=evaluation,
        oddities=oddities,
        groups=all_groups,
        window_months=loans.window.months,
        is_mature=loans.window.is_known,
    )


def _reading_notes(table: NewData, loans: NewLoans, data: MonitoringData) -> list[Words]:
    notes: list[Words] = [*table.raw.all_notes]
    if loans.where:
        where = visible(loans.where.sql)
        notes.append(T("data.where left out {rows:,} rows: {where}.", rows=loans.filtered_rows, where=where))
    if loans.filter_nulls.words:
        notes.append(loans.filter_nulls.words)
    if loans.found_date:
        notes.append(T("{column} is taken for the application date.", column=visible(loans.found_date)))
    if data.undated_rows:
        notes.append(T("{rows:,} rows have no date.", rows=data.undated_rows))
    if data.undated_rows and loans.spec.as_of:
        notes.append(T("Their outcomes are left out, since they may be immature."))
    if data.volumes.applicants:
        notes.append(T("Drift is measured from all applicants of the training period, rejected ones included."))
    if loans.absent_filter_columns:
        absent = listed(map(visible, loans.absent_filter_columns))
        notes.append(T("data.where was not applied, since the file lacks {columns}.", columns=absent))
    if loans.absent_outcome_columns:
        absent = listed(map(visible, loans.absent_outcome_columns))
        notes.append(T("No outcome was read, since the file lacks {columns}.", columns=absent))
    if loans.absent_weight and loans.outcome:
        notes.append(T("Rates are not weighted, since the file lacks {column}.", column=visible(loans.absent_weight)))
    return notes


def _facts(data: MonitoringData, loans: NewLoans, *, notes: list[Words], created: str) -> list[Fact]:
    model = data.model
    with_outcome = int(data.evaluation.by_segment(TEST).n.sum())
    source = loans.raw.files[0].name if loans.raw.files else loans.raw.name
    size = T("{file}: {rows:,} rows, {known:,} with an outcome.", file=source, rows=data.rows, known=with_outcome)
    window = None
    if loans.spec.as_of:
        young = data.evaluation.cube.only(ROW_STATUSES.index("immature")).cells.n.sum()
        window = sentences(
            T("{months} months, observed as of {day}.", months=loans.window.months, day=str(loans.spec.as_of)),
            T("The outcomes of {rows:,} younger loans are left out.", rows=young),
        )
    elif with_outcome and data.is_mature:
        window = T("Every outcome is taken as final.")
    elif with_outcome:
        window = T("It is not known which cohorts have had their window, so outcomes can alert but cannot pass.")
    thresholds = [f"{key} {plain_number(value)}" for key, value in model.metadata.thresholds.items()]
    return [
        Fact("model", T("Model"), f"{model.metadata.name} (SHA-256 {model_hash(model)[:16]}…)"),
        Fact("data", T("Data"), size),
        Fact("reading", T("How the file was read"), sentences(*notes) if notes else None),
        Fact("window", T("Outcome window"), window),
        Fact("thresholds", T("Thresholds that differ from the defaults"), joined(thresholds) if thresholds else None),
        Fact("created", T("Run at"), created),
    ]
