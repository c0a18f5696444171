"""Monitoring and comparing stored models, from their files and new data alone."""

import datetime
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from riskrules.audit import changes
from riskrules.audit.backtest import outcomes_section
from riskrules.audit.drift import Watch, drift_section, monitor_counts, periods_section
from riskrules.audit.tables import Table, sentences, summary_section
from riskrules.book import FATES, TEST, Roles, add
from riskrules.config.fields import read_day
from riskrules.data.sample.outcomes import outcomes
from riskrules.data.sample.roles import amounts_of, last_mature_month, months_of
from riskrules.data.types.dates import READINGS, choose_reading, read_dates
from riskrules.data.types.evidence import Evidence, examine_dates
from riskrules.data.types.fields import as_text
from riskrules.data.types.new_rows import Oddities, numbers_in
from riskrules.data.types.numbers import marker_keys
from riskrules.errors import InputError
from riskrules.export.syntax import Exportable
from riskrules.model.store import model_hash
from riskrules.pipeline.outputs import Folder
from riskrules.pipeline.results import Result, add_summary, file_hashes, now, report_files
from riskrules.pipeline.scoring import NewData
from riskrules.report.cells import Document
from riskrules.text import T


def _date_format(model: Exportable, data: NewData, name: str) -> str:
    """The training file's way of writing dates, if it fits this file; else the one way that does."""
    reading = data.reading
    markers = marker_keys((*model.about.missing, *reading.missing))
    found = data.raw.frames([name]).reduce(lambda frame: examine_dates(as_text(frame[name]), markers), Evidence.__add__)
    # The first reading is also what is stored when the training dates settled nothing.
    stored = model.about.date_format if model.about.date_format != READINGS[0] else None
    date_format, problem = choose_reading(name, found.dates, reading.date_format or stored)
    if problem and stored and not reading.date_format:
        date_format, problem = choose_reading(name, found.dates, None)
    if date_format is None:
        raise InputError(f"{data.raw.name}: {problem}")
    return date_format


def _roles(model: Exportable, data: NewData, as_of: datetime.date | None) -> Iterator[tuple[pl.DataFrame, Roles]]:
    reading = data.reading
    about, target, missing = model.about, model.about.target, (*model.about.missing, *reading.missing)
    date, weight = data.find(about.date), data.find(about.weight)
    outcome = data.find(target.column) if target.kind == "default" else None
    if as_of and not (date and target.window_months):
        raise InputError("--as-of needs the date column in the data, and a model fitted with target.window_months.")
    date_format = _date_format(model, data, date) if date and not data.raw.schema[date].is_temporal() else None
    for frame in data.frames(date, weight, outcome):
        rows, everyone = len(frame), np.ones(len(frame), bool)
        y = outcomes(frame[outcome], target, marker_keys(missing), everyone)[0] if outcome else np.full(rows, np.nan)
        month = np.full(rows, -1, np.int32)
        if date:
            month = months_of(read_dates(as_text(frame[date]), date_format) if date_format else frame[date])
        if as_of and target.window_months:
            y = np.where((month < 0) | (month > last_mature_month(as_of, target.window_months)), np.nan, y)
        weights = (
            amounts_of(numbers_in(frame[weight], reading.decimal or ".", missing), "data.weight", ~np.isnan(y), False)
            if weight
            else None
        )
        fate = np.where(np.isnan(y) | (weights is not None and weights == 0), FATES.index("no_outcome"), TEST).astype(
            np.uint8
        )
        yield frame, Roles(y, fate, np.zeros(rows, np.uint64), weights, month=month)


def monitor(model: Exportable, data: NewData, folder: Folder, day: str | None, language: str | None) -> Result:
    try:
        as_of = read_day(day) if day else None
    except ValueError as error:
        raise InputError(f"--as-of {day}: {error}.") from None
    if language not in (None, "en", "zh"):
        raise InputError(f"--language takes en or zh, not '{language}'.")
    cubes: dict[Any, Any] = {}
    total = Oddities()
    for frame, roles in _roles(model, data, as_of):
        values, oddities = data.readers[0].read(frame)
        cubes, total = add(cubes, monitor_counts(model, values, roles)), total + oddities
    if not total.rows:
        raise InputError(f"{data.raw.name} has no rows to monitor.")
    watch, language = Watch(model, cubes, total), language or model.about.language
    sections = [drift_section(watch), outcomes_section(watch), periods_section(watch)]
    with_outcome = int(cubes["grades"].only(fate=TEST).cells.n.sum())
    unripe = T("No as-of date was given, so young cohorts count too. They flatter the default rates.")
    pairs = [
        (T("Model"), f"{model.about.name} (SHA-256 {model_hash(model)[:16]}…)"),
        (
            T("Data"),
            T(
                "{file}: {rows:,} rows, {known:,} with an outcome.",
                file=data.raw.files[0].name,
                rows=total.rows,
                known=with_outcome,
            ),
        ),
        (T("How the file was read"), sentences(*data.raw.notes) if data.raw.notes else None),
        (
            T("Outcome window"),
            unripe
            if with_outcome and not as_of
            else as_of
            and T("{months} months, observed as of {day}", months=model.about.target.window_months, day=str(as_of)),
        ),
        (T("Run at"), created := now()),
    ]
    document = Document(
        T("{name}: monitoring", name=model.about.name), language, [summary_section(pairs, sections), *sections]
    )
    files, head = (
        report_files(document),
        {"command": "monitor", "name": model.about.name, "created": created, "model": model_hash(model)},
    )
    summary = add_summary(files, head, sections, language, inputs=file_hashes(data.raw.files))
    folder.write(files, data.raw.files)
    return Result(folder.path, summary, document)


def diff(old: Exportable, new: Exportable, data: NewData | None) -> list[Table]:
    tables, moves = changes.changed_rules(old, new), changes.Moves()
    if data is None:
        return tables
    for frame in data.frames():
        places = [
            s
            for model, reader in zip((old, new), data.readers, strict=True)
            for s in changes.placed(model, reader.read(frame, False)[0], len(frame))
        ]
        counted = pl.DataFrame({str(k): series for k, series in enumerate(places)}).group_by(pl.all()).len()
        moves.update(Counter({row[:-1]: row[-1] for row in counted.rows()}))
    return tables + changes.migration(moves)
