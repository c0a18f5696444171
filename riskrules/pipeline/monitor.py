"""Monitoring and comparing stored models, from their files and new data alone."""

from collections import Counter
from typing import Any

import polars as pl

from riskrules.core.blocks import add
from riskrules.core.dates import read_day
from riskrules.core.errors import InputError
from riskrules.core.samples import TEST
from riskrules.core.text import T, Words, visible
from riskrules.data.sample.new_loans import NewLoans
from riskrules.evaluate import changes
from riskrules.evaluate.backtest import outcomes_section
from riskrules.evaluate.drift import Watch, drift_section, monitor_counts, periods_section
from riskrules.evaluate.tables import Table, listed, sentences, summary_section
from riskrules.export.syntax import Exportable
from riskrules.model.store import model_hash
from riskrules.pipeline.new_data import NewData
from riskrules.pipeline.outputs import Folder
from riskrules.pipeline.results import Result, add_summary, file_hashes, now, report_files
from riskrules.report.render.cells import Document


def monitor(model: Exportable, data: NewData, folder: Folder, day: str | None, language: str | None) -> Result:
    try:
        as_of = read_day(day) if day else None
    except ValueError as error:
        raise InputError(f"--as-of {day}: {error}.") from None
    if language not in (None, "en", "zh"):
        raise InputError(f"--language takes en or zh, not '{language}'.")
    language = language or model.metadata.language
    loans = NewLoans(data.raw, model.spec, data.settings, as_of)
    watch = _counted(model, data, loans)
    sections = [drift_section(watch), outcomes_section(watch), periods_section(watch)]
    created = now()
    notes = _reading_notes(data, loans)
    facts = [*_facts(watch, data, loans, notes), (T("Run at"), created)]
    title = T("{name}: monitoring", name=model.metadata.name)
    document = Document(title, language, [summary_section(facts, sections), *sections])
    files = report_files(document)
    head = {
        "command": "monitor",
        "name": model.metadata.name,
        "created": created,
        "model": model_hash(model),
        "exclusions": {"filtered": loans.filtered_rows} if loans.filtered_rows else {},
        "reading": [str(note) for note in notes],
    }
    summary = add_summary(files, head, sections, language, inputs=file_hashes(data.raw.files))
    folder.write(files, data.raw.files)
    return Result(folder.path, summary, document)


def _counted(model: Exportable, data: NewData, loans: NewLoans) -> Watch:
    reader = data.reader(model)
    cubes: dict[Any, Any] = {}
    for frame in data.frames(loans.columns):
        kept, roles = loans.read(frame)
        cubes = add(cubes, monitor_counts(model, reader.read(kept, counts=True), roles))
    oddities = reader.finish()
    if loans.where and loans.filtered_rows and not oddities.rows:
        raise InputError(
            f"The model's data.where, {loans.where.sql!r}, keeps none of the {loans.filtered_rows:,} rows of "
            f"{data.raw.name}. To monitor them all, add --set data.where=null."
        )
    if not oddities.rows:
        raise InputError(f"{data.raw.name} has no rows to monitor.")
    return Watch(model, cubes, oddities)


def _reading_notes(data: NewData, loans: NewLoans) -> list[Words]:
    notes: list[Words] = [*data.raw.all_notes]
    if loans.where:
        notes.append(
            T("data.where left out {rows:,} rows: {where}.", rows=loans.filtered_rows, where=visible(loans.where.sql))
        )
    if loans.absent_filter_columns:
        absent = listed(map(visible, loans.absent_filter_columns))
        notes.append(T("data.where was not applied, since the file lacks {columns}.", columns=absent))
    if loans.absent_weight and loans.outcome:
        notes.append(T("Rates are not weighted, since the file lacks {column}.", column=visible(loans.absent_weight)))
    return notes


def _facts(watch: Watch, data: NewData, loans: NewLoans, notes: list[Words]) -> list[tuple[Any, Words | None]]:
    model = watch.model
    with_outcome = int(watch.cubes["grades"].only(row_status=TEST).cells.n.sum())
    source = data.raw.files[0].name if data.raw.files else data.raw.name
    size = T(
        "{file}: {rows:,} rows, {known:,} with an outcome.", file=source, rows=watch.oddities.rows, known=with_outcome
    )
    window = None
    if loans.spec.as_of:
        window = T(
            "{months} months, observed as of {day}", months=model.target.window_months, day=str(loans.spec.as_of)
        )
    elif with_outcome:
        window = T("No as-of date was given, so young cohorts count too. They flatter the default rates.")
    return [
        (T("Model"), f"{model.metadata.name} (SHA-256 {model_hash(model)[:16]}…)"),
        (T("Data"), size),
        (T("How the file was read"), sentences(*notes) if notes else None),
        (T("Outcome window"), window),
    ]


def diff(old: Exportable, new: Exportable, data: NewData | None) -> list[Table]:
    tables = changes.changed_rules(old, new)
    if data is None:
        return tables
    readers = [data.reader(old), data.reader(new)]
    moves = changes.Moves()
    for frame in data.frames():
        places = [
            series
            for model, reader in zip((old, new), readers, strict=True)
            for series in changes.placed(model, reader.read(frame), len(frame))
        ]
        counted = pl.DataFrame({str(k): series for k, series in enumerate(places)}).group_by(pl.all()).len()
        moves.update(Counter({row[:-1]: row[-1] for row in counted.rows()}))
    for reader in readers:
        reader.finish()
    return tables + changes.migration(moves)
