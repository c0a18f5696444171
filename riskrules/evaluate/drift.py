"""After launch: how far new applicants have moved from the training rows."""

from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from riskrules.core.metrics import psi, psi_critical
from riskrules.core.samples import TEST
from riskrules.core.text import T, listed
from riskrules.core.types import Array
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.findings import Check, Finding, Status
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.rates import segment_names
from riskrules.model.metadata import Distribution
from riskrules.model.wording import bin_words

SEGMENT_DRIFT = Check(
    "psi_rules", T("Drift of the rules"), T("Find the inputs that moved, and confirm that the cut-offs still serve.")
)
INPUT_DRIFT = Check(
    "psi_inputs",
    T("Drift of the inputs"),
    T("Check each feed against the input contract before blaming the applicants."),
)
SPELLINGS = Check(
    "spellings", T("Unlisted spellings"), T("Mend the feed: the SQL treats an unlisted spelling as a new category.")
)

# The key of each share, and the reader's name for what it counts.
ODDITY_RATES = {
    "blank_rate": "blank",
    "new_category_rate": "new category",
    "out_of_range_rate": "out of range",
    "routed_by_default_rate": "routed by default",
}

# The first two bins of a training distribution.
_BLANK_BIN = 0
_OTHER_CATEGORY_BIN = 1


@dataclass(frozen=True, kw_only=True)
class Shift:
    psi: float
    critical: float  # chance alone stays under it
    status: Status


def _shift(data: MonitoringData, *, expected: Array, actual: Array) -> Shift:
    limits = data.limits
    # The level of the test is shared out over the segments and all inputs.
    level = limits.significance / (len(data.model.metadata.distributions) + 1)
    filled_bins = int(np.count_nonzero(expected + actual))
    critical = psi_critical(filled_bins, expected.sum(), actual.sum(), 1 - level)
    value = psi(expected, actual)
    status: Status = "pass"
    if value > critical and value >= limits.psi_review:
        status = "act" if value >= limits.psi_act else "review"
    return Shift(psi=value, critical=critical, status=status)


def _rows_by_segment(data: MonitoringData) -> Array:
    return data.evaluation.cube.by("segment", size=len(data.model.segments)).n


def _rows_by_bin(data: MonitoringData, distribution: Distribution) -> Array:
    return data.evaluation.by_input_bin[distribution.column].by("bin", size=len(distribution.bins)).n


def segment_shift(data: MonitoringData) -> Shift:
    return _shift(data, expected=data.training_rows, actual=_rows_by_segment(data))


def segment_shares(data: MonitoringData) -> pl.DataFrame:
    rows = _rows_by_segment(data)
    return keyed_frame(
        {
            **segment_names(data.evaluation),
            "rows": rows,
            "train_share": data.training_rows / data.training_rows.sum(),
            "share": rows / data.rows,
        }
    )


def input_shifts(data: MonitoringData) -> pl.DataFrame:
    records = []
    for distribution in data.model.metadata.distributions:
        name = distribution.column
        expected = np.array(distribution.rows)
        shift = _shift(data, expected=expected, actual=_rows_by_bin(data, distribution))
        oddities = {key: data.oddities.counts[name, kind] / data.rows for key, kind in ODDITY_RATES.items()}
        train_blank_rate = expected[_BLANK_BIN] / expected.sum()
        records.append({"column": name, **asdict(shift), "train_blank_rate": train_blank_rate, **oddities})
    return frame_of_records(records, keys=["column", "psi", "critical", "status", "train_blank_rate", *ODDITY_RATES])


def input_bin_shares(data: MonitoringData) -> pl.DataFrame:
    """The bins that hold loans, in training or now."""
    records = []
    for distribution in data.model.metadata.distributions:
        column = data.model.column[distribution.column]
        bins = zip(distribution.bins, distribution.rows, _rows_by_bin(data, distribution), strict=True)
        for condition, before, now in bins:
            if before or now:
                record = {
                    "column": column.name,
                    "bin": bin_words(condition, column),
                    "train_share": before / sum(distribution.rows),
                    "share": now / data.rows,
                }
                records.append(record)
    return frame_of_records(records, keys=["column", "bin", "train_share", "share"])


def drift_findings(data: MonitoringData, inputs: pl.DataFrame) -> list[Finding]:
    """`inputs` is the frame of `input_shifts`."""
    columns = data.model.column
    overall = segment_shift(data)
    of_segments = SEGMENT_DRIFT.found(overall.status, T("The PSI is {psi:.3f}.", psi=overall.psi))

    moved = [row for row in inputs.to_dicts() if row["status"] != "pass"]
    shown = listed(f"{columns[row['column']].title} ({row['psi']:.2f})" for row in moved)
    of_inputs = INPUT_DRIFT.alert_if(
        moved,
        T("Inputs with a PSI that is both large and beyond chance: {columns}.", columns=shown),
        columns=[row["column"] for row in moved],
        status="act" if any(row["status"] == "act" for row in moved) else "review",
    )
    findings = [data.unless_own_table(of_segments), data.unless_own_table(of_inputs)]

    counts = data.oddities.counts
    respelled = [name for name in inputs["column"] if counts[name, "respelled"]]
    if respelled:
        shown = listed(f"{columns[name].title} ({counts[name, 'respelled']:,})" for name in respelled)
        message = T("Rows read as a known category although spelt otherwise: {columns}.", columns=shown)
        findings.append(SPELLINGS.found("review", message, columns=respelled))
    return findings


def has_dates(data: MonitoringData) -> bool:
    return bool((data.evaluation.cube.key("month") >= 0).any())


def _rows_by_period(cube: Cube, key: str, size: int) -> tuple[list[str], Array]:
    """The names of the periods, and the rows by [period, key]."""
    names, period = cube.periods()
    return names, cube.crossed(period, cube.key(key), shape=(len(names), size)).n


def drift_by_period(data: MonitoringData) -> pl.DataFrame:
    """With the default rates, if any loan has an outcome."""
    cube = data.evaluation.cube
    names, rows = _rows_by_period(cube, "segment", size=len(data.model.segments))
    shifts = [_shift(data, expected=data.training_rows, actual=actual) for actual in rows]
    frame = keyed_frame({"period": names, "rows": rows.sum(axis=1)})
    frame = frame.hstack(frame_of_records([asdict(shift) for shift in shifts]))
    if TEST not in data.evaluation.samples:
        return frame
    _, period = cube.periods()
    has_outcome = cube.key("row_status") == TEST
    counts = cube.filter(has_outcome).grouped(period[has_outcome], size=len(names))
    figures = counts.rates()
    if data.evaluation.has_pd:
        figures["mean_pd"] = counts.mean_pd
    return frame.hstack(keyed_frame(figures))


def input_drift_by_period(data: MonitoringData) -> pl.DataFrame:
    records = []
    for distribution in data.model.metadata.distributions:
        column = data.model.column[distribution.column]
        names, rows = _rows_by_period(data.evaluation.by_input_bin[column.name], "bin", size=len(distribution.bins))
        for name, actual in zip(names, rows, strict=True):
            shift = _shift(data, expected=np.array(distribution.rows), actual=actual)
            record = {
                "column": column.name,
                "period": name,
                "psi": shift.psi,
                "critical": shift.critical,
                "blank_rate": actual[_BLANK_BIN] / actual.sum(),
                "new_category_rate": None if column.is_number else actual[_OTHER_CATEGORY_BIN] / actual.sum(),
            }
            records.append(record)
    return frame_of_records(records, keys=["column", "period", "psi", "critical", "blank_rate", "new_category_rate"])
