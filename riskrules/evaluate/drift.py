"""After launch: how far new applicants have moved from the training rows."""

from dataclasses import asdict, replace
from functools import partial

import polars as pl

from riskrules.core.samples import TEST
from riskrules.core.text import T, Technical, Words, joined, listed, sentences
from riskrules.evaluate.decision_checks import DecisionShares, share_alert
from riskrules.evaluate.decisions import decision_rates
from riskrules.evaluate.findings import ALERTS, NO_DECISIONS, Alert, Check, Finding, about
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.rates import segment_names
from riskrules.evaluate.scopes import ALL_ROWS, Scope
from riskrules.evaluate.shifts import Mix, Shift, input_shifts_in, mix_words, moved_inputs, moves_words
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
APPROVAL = Check(
    "approval_rate",
    T("Approval rate"),
    T("Check the feed of the inputs that moved. If the applicants changed, refit on recent loans."),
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


def _segment_mix(data: MonitoringData, scope: Scope = ALL_ROWS) -> Mix:
    return Mix.of_segments(data.volumes, scope.of(data.volumes.cube))


def _input_mix(data: MonitoringData, distribution: Distribution) -> Mix:
    return Mix.of_input(data.volumes, distribution, data.volumes.by_input_bin[distribution.column])


def segment_shift(data: MonitoringData, scope: Scope = ALL_ROWS) -> Shift:
    return Shift.of(_segment_mix(data, scope), data.model, data.limits)


def segment_shares(data: MonitoringData) -> pl.DataFrame:
    mix = _segment_mix(data)
    rows = data.evaluation.cube.by("segment", size=len(data.model.segments)).n
    return keyed_frame(
        {**segment_names(data.evaluation), "rows": rows, "train_share": mix.shares_then, "share": mix.shares_now}
    )


def input_shifts(data: MonitoringData) -> pl.DataFrame:
    """The figures are of all rows. So is the status, unless the latest month's is an alert, as in the finding."""
    shifts = input_shifts_in(ALL_ROWS, data.volumes, data.limits)
    for scope in data.latest:
        for name, latest in input_shifts_in(scope, data.volumes, data.limits).items():
            if latest.status in ALERTS and shifts[name].status != "act":
                shifts[name] = replace(shifts[name], status=latest.status)
    records = []
    for distribution in data.model.metadata.distributions:
        name = distribution.column
        oddities = {key: data.oddities.counts[name, kind] / data.rows for key, kind in ODDITY_RATES.items()}
        train_blank_rate = distribution.rows[_BLANK_BIN] / sum(distribution.rows)
        records.append({"column": name, **asdict(shifts[name]), "train_blank_rate": train_blank_rate, **oddities})
    return frame_of_records(records, keys=["column", "psi", "critical", "status", "train_blank_rate", *ODDITY_RATES])


def input_bin_shares(data: MonitoringData) -> pl.DataFrame:
    """The bins that hold loans, in training or now."""
    records = []
    for distribution in data.model.metadata.distributions:
        column = data.model.column[distribution.column]
        mix = _input_mix(data, distribution)
        for condition, before, now in zip(distribution.bins, mix.shares_then, mix.shares_now, strict=True):
            if before or now:
                words = bin_words(condition, column)
                records.append({"column": column.name, "bin": words, "train_share": before, "share": now})
    return frame_of_records(records, keys=["column", "bin", "train_share", "share"])


def drift_findings(data: MonitoringData) -> list[Finding]:
    """Each check judges the latest month and all rows."""
    of_model = about(data.model, [_segments_finding(data), _approval_finding(data)])
    findings = [data.settled(finding) for finding in (_inputs_finding(data), *of_model)]

    counts = data.oddities.counts
    respelled = [column for column in data.model.inputs if counts[column.name, "respelled"]]
    if respelled:
        shown = listed(f"{column.title} ({counts[column.name, 'respelled']:,})" for column in respelled)
        message = T("Rows read as a known category although spelt otherwise: {columns}.", columns=shown)
        findings.append(SPELLINGS.found("review", message, columns=[column.name for column in respelled]))
    return findings


def _places(data: MonitoringData) -> Words:
    return joined((scope.words for scope in data.scopes), T(" or "))


def _segments_finding(data: MonitoringData) -> Finding:
    alerts = []
    evidence = []
    for scope in data.scopes:
        shift = segment_shift(data, scope)
        evidence.append(T("The PSI is {psi:.3f} in {place}.", psi=shift.psi, place=scope.words))
        if shift.status in ALERTS:
            names = [data.evaluation.segment_words(position) for position in range(len(data.model.segments))]
            what = mix_words(_segment_mix(data, scope), shift, names=names, place=scope.words)
            cause, columns = moved_inputs(scope, data.volumes, data.limits)
            alerts.append(Alert(message=sentences(what, cause), status=shift.status, columns=columns))
    return SEGMENT_DRIFT.worst_of(alerts, otherwise=sentences(*evidence))


def _inputs_finding(data: MonitoringData) -> Finding:
    if not data.model.metadata.distributions:
        return INPUT_DRIFT.skipped(T("the model has no fitted input"))
    steady = T("No input has a PSI that is both large and beyond chance in {places}.", places=_places(data))
    return INPUT_DRIFT.worst_of((_inputs_alert(data, scope) for scope in data.scopes), otherwise=steady)


def _inputs_alert(data: MonitoringData, scope: Scope) -> Alert | None:
    shifts = input_shifts_in(scope, data.volumes, data.limits)
    moved = sorted((name for name in shifts if shifts[name].status in ALERTS), key=lambda name: -shifts[name].psi)
    if not moved:
        return None
    shown = listed(f"{data.model.column[name].title} ({shifts[name].psi:.2f})" for name in moved)
    message = Technical(
        exact=T("These inputs moved in {place}, by PSI: {columns}.", place=scope.words, columns=shown),
        plain=sentences(
            T(
                "These inputs moved in {place}: {columns}.",
                place=scope.words,
                columns=listed(data.model.column[name].title for name in moved),
            ),
            moves_words(scope, data.volumes, moved),
        ),
    )
    return Alert(message=message, status=shifts[moved[0]].status, columns=moved)


def _approval_finding(data: MonitoringData) -> Finding:
    model = data.model
    if not model.has_decisions:
        return APPROVAL.skipped(NO_DECISIONS)
    cube = data.volumes.cube
    scopes = data.scopes
    earlier = Scope.up_to(min((scope.months.start for scope in data.latest if scope.months), default=0) - 1)
    if data.reference_shares:
        reference = DecisionShares(shares=data.reference_shares, n=data.training_rows.sum())
    elif data.latest and len(earlier.of(cube)):
        # A card of format 1 has kept no shares, so the earlier months stand in.
        scopes = data.latest
        reference = DecisionShares.of(earlier.of(cube))
    else:
        return APPROVAL.skipped(T("the model has kept no approval rate, and the data hold no earlier months"))

    causes = partial(moved_inputs, evaluation=data.volumes, limits=data.limits)
    alerts = [share_alert(data.volumes, own, reference=reference, limits=data.limits, causes=causes) for own in scopes]
    rates = [
        T("{share:.1%} in {place}", share=DecisionShares.of(scope.of(cube)).shares["approve"], place=scope.words)
        for scope in scopes
    ]
    evidence = T(
        "Approved are {rates}, against {before:.1%} before.", rates=listed(rates), before=reference.shares["approve"]
    )
    finding = APPROVAL.worst_of(alerts, otherwise=evidence)
    if finding.is_alert and not DecisionShares.of(cube).shares["decline"]:
        hint = T("No row is declined. If these are booked loans only, give all applications instead.")
        return replace(finding, message=sentences(finding.message, hint))
    return finding


def has_dates(data: MonitoringData) -> bool:
    return bool((data.evaluation.cube.key("month") >= 0).any())


def drift_by_period(data: MonitoringData) -> pl.DataFrame:
    """With the shares of the decisions, and with the default rates if any loan has an outcome."""
    cube = data.volumes.cube
    names, period = cube.periods()
    shifts = [
        Shift.of(Mix.of_segments(data.volumes, own), data.model, data.limits) for own in cube.by_period().values()
    ]
    frame = keyed_frame({"period": names, "rows": cube.grouped(period, size=len(names)).n})
    frame = frame.hstack(frame_of_records([asdict(shift) for shift in shifts]))
    figures = decision_rates(cube, period, size=len(names)) if data.model.has_decisions else {}
    if TEST in data.evaluation.samples:
        has_outcome = cube.key("row_status") == TEST
        counts = cube.filter(has_outcome).grouped(period[has_outcome], size=len(names))
        figures |= counts.rates()
        if data.evaluation.has_pd:
            figures["mean_pd"] = counts.mean_pd
    return frame.hstack(keyed_frame(figures)) if figures else frame


def input_drift_by_period(data: MonitoringData) -> pl.DataFrame:
    records = []
    for distribution in data.model.metadata.distributions:
        column = data.model.column[distribution.column]
        for name, cube in data.volumes.by_input_bin[column.name].by_period().items():
            rows = cube.by("bin", size=len(distribution.bins)).rows
            record = {
                "column": column.name,
                "period": name,
                **asdict(Shift.of(Mix.of_input(data.volumes, distribution, cube), data.model, data.limits)),
                "blank_rate": rows[_BLANK_BIN] / rows.sum(),
                "new_category_rate": None if column.is_number else rows[_OTHER_CATEGORY_BIN] / rows.sum(),
            }
            records.append(record)
    keys = ["column", "period", "psi", "critical", "status", "blank_rate", "new_category_rate"]
    return frame_of_records(records, keys)
