"""The incumbent period by period: the mix of its bands, its ranking and its default rate."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.text import NotAssessed, T, Words, sentences
from riskrules.evaluate.backtest import AUC_DROP
from riskrules.evaluate.cube import month_name
from riskrules.evaluate.findings import ALERTS, Alert, Check, Finding
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation
from riskrules.evaluate.measures import measure_is, measure_value
from riskrules.evaluate.performance import Metrics
from riskrules.evaluate.performance_checks import has_auc_dropped
from riskrules.evaluate.scopes import Scope
from riskrules.evaluate.shifts import Mix, Shift, mix_words

BAND_DRIFT = Check(
    "psi_bands", T("Drift of the bands"), T("Find out whether the applicants or the incumbent changed at that time.")
)
RANKING_DRIFT = replace(AUC_DROP, advice=T("Find out what changed, and compare it with a model of recent loans."))

# The first period alone may be tiny. So the reference is the earliest periods that hold this share of the dated rows.
_REFERENCE_SHARE = 0.2
_SHOWN_METRICS = ("n", "bad", "rate", "rate_low", "rate_high", "mean_pd", "auc", "auc_low", "auc_high")


@dataclass(frozen=True, kw_only=True)
class Drift:
    frame: pl.DataFrame  # a row per period
    reference: Words
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class _Period:
    scope: Scope
    mix: Mix
    shift: Shift
    metrics: Metrics


def drift_by_period(evaluation: IncumbentEvaluation, limits: Thresholds) -> Drift:
    """The mix is that of all rows, even those too young for an outcome. The unrated ones are a band of their own."""
    volumes = evaluation.volumes
    names, period = volumes.periods()
    months = [volumes.key("month")[period == position] for position in range(len(names))]
    spans = {name: range(own.min(), own.max() + 1) for name, own in zip(names, months, strict=True)}
    rows = dict(zip(names, volumes.grouped(period, size=len(names)).n.tolist(), strict=True))
    # The table may go back further than the incumbent does.
    rated_months = evaluation.cube.key("month")
    first_month = int(rated_months[rated_months >= 0].min(initial=volumes.key("month").max() + 1))
    dated = [name for name in names if spans[name].start >= 0 and spans[name].stop > first_month]
    if len(dated) < 2:
        raise NotAssessed(T("it takes data.date, and loans of two months"))

    rows_up_to = np.cumsum([rows[name] for name in dated])
    first_later = min(int(np.searchsorted(rows_up_to, _REFERENCE_SHARE * rows_up_to[-1])) + 1, len(dated) - 1)
    later = dated[first_later:]
    last_month = spans[dated[first_later - 1]][-1]
    reference = replace(Scope.up_to(last_month), months=range(first_month, last_month + 1))
    all_later = Scope(
        words=T("the cohorts from {month}", month=month_name(spans[later[0]].start)),
        months=range(spans[later[0]].start, spans[later[-1]].stop),
    )
    # Each later period could raise a false alarm, so they share the level of the test.
    limits = limits.model_copy(update={"significance": limits.significance / (len(later) + 1)})
    with_outcome = evaluation.scope.of(evaluation.cube)
    bands = len(evaluation.model.segments) + 1
    then = reference.of(volumes).by("segment", size=bands).effective_rows

    def measured(scope: Scope) -> _Period:
        mix = Mix(then=then, now=scope.of(volumes).by("segment", size=bands).effective_rows)
        shift = Shift.of(mix, evaluation.model, limits)
        return _Period(scope=scope, mix=mix, shift=shift, metrics=evaluation.metrics_of(scope.of(with_outcome)))

    periods = {name: measured(Scope(words=name, months=span)) for name, span in spans.items()}
    records = [
        {"period": name, "rows": rows[name], **asdict(own.shift), **own.metrics}
        | ({} if name in later else {"status": None})
        for name, own in periods.items()
    ]
    metric_keys = [key for key in _SHOWN_METRICS if key in evaluation.metrics]
    tested = [measured(all_later), *(periods[name] for name in reversed(later))]
    return Drift(
        frame=frame_of_records(records, keys=["period", "rows", "psi", "critical", "status", *metric_keys]),
        reference=reference.words,
        findings=[_mix_finding(evaluation, tested, reference), _auc_finding(tested, measured(reference), limits)],
    )


def _mix_finding(evaluation: IncumbentEvaluation, tested: list[_Period], reference: Scope) -> Finding:
    names: list[Words] = [*map(str, evaluation.model.segments.names), T("Unrated")]
    alerts = []
    for period in tested:
        if period.shift.status not in ALERTS:
            continue
        message = mix_words(period.mix, period.shift, names=names, place=period.scope.words)
        alerts.append(Alert(message=sentences(message, _against(reference)), status=period.shift.status))
    evidence = sentences(
        T("The PSI is {psi:.3f} in {place}.", psi=tested[0].shift.psi, place=tested[0].scope.words),
        T("No period has a PSI that is both large and beyond chance."),
        _against(reference),
    )
    return BAND_DRIFT.worst_of(alerts, otherwise=evidence)


def _against(reference: Scope) -> Words:
    return T("The reference is {place}.", place=reference.words)


def _auc_finding(tested: list[_Period], reference: _Period, limits: Thresholds) -> Finding:
    before = reference.metrics
    if math.isnan(before["auc_variance"] + tested[0].metrics["auc_variance"]):
        return RANKING_DRIFT.skipped(T("it takes good and bad loans in both the earliest and the later periods"))

    def words(period: _Period) -> Words:
        return T(
            "{figure} in {place}, against {before} in {reference}.",
            figure=measure_is("auc", period.metrics["auc"]),
            place=period.scope.words,
            before=measure_value("auc", before["auc"]),
            reference=reference.scope.words,
        )

    alerts = [
        Alert(message=words(own), status="act" if before["auc"] - own.metrics["auc"] > limits.overfit_gap else "review")
        for own in tested
        # With a handful of defaults, DeLong's variance can be far too small.
        if own.metrics["bad"] >= limits.thin_defaults and has_auc_dropped(before, own.metrics, limits)
    ]
    return RANKING_DRIFT.worst_of(alerts, otherwise=words(tested[0]))
