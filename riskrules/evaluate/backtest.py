"""After launch: actual against expected defaults, and the drop in AUC.

A cohort that is too young shows too few defaults. So where it is not known that every cohort has had its window, more
defaults than expected are still an alert, but nothing is a pass.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.core.metrics import holm, hosmer_lemeshow
from riskrules.core.samples import ROW_STATUSES, TEST
from riskrules.core.text import NotAssessed, T, Technical, sentences
from riskrules.evaluate.calibration import MATERIAL_FACTOR, Calibration
from riskrules.evaluate.decision_checks import DecisionShares
from riskrules.evaluate.findings import Alert, Check, Finding
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.grades import GRADES, GradeTest, grades_finding
from riskrules.evaluate.measures import measure_is, measure_value
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.performance import ranking_in, sample_metrics
from riskrules.evaluate.performance_checks import has_auc_dropped
from riskrules.evaluate.rates import segment_names
from riskrules.evaluate.scopes import Scope, latest_months
from riskrules.evaluate.shifts import moved_inputs

LEVEL = Check(
    "actual_vs_expected", T("Actual against expected"), T("Recalibrate or refit, and review the cut-offs meanwhile.")
)
AUC_DROP = Check(
    "auc_drop", Technical(exact=T("Drop in AUC"), plain=T("Drop in ranking power")), T("Refit on recent loans.")
)

_MAY_BE_IMMATURE = T(
    "Not assessed: young cohorts may not show all their defaults yet. Give --window-months and --as-of."
)
# In a cohort whose share of known outcomes is lower than usual by so much, the good ones are likely still to come.
_UNSETTLED_GAP = 0.1
_FEW_STOPPED = 0.75  # of their usual share


@dataclass(frozen=True, kw_only=True)
class Backtest:
    segments: pl.DataFrame
    metrics: pl.DataFrame  # one row
    hosmer_lemeshow: float  # the statistic; its p value is among the metrics
    grades: pl.DataFrame | None  # where the model has any
    findings: list[Finding]


def backtest(data: MonitoringData) -> Backtest:
    evaluation = data.evaluation
    if (
        TEST not in evaluation.samples
        and evaluation.target_kind == "default"
        and len(evaluation.cube.only(ROW_STATUSES.index("immature")))
    ):
        raise NotAssessed(T("no cohort has had its whole outcome window"))
    if TEST not in evaluation.samples:
        raise NotAssessed(T("the data hold no good-or-bad outcomes"))
    if not evaluation.has_pd:
        raise NotAssessed(T("the model gives no PD"))
    counts = evaluation.by_segment(TEST)
    test = Calibration.of(evaluation, Scope.sample(TEST), fitted_on=data.training_rows)
    pds = test.pds
    two_sided = test.segment_p
    segments = {
        **segment_names(evaluation),
        "pd": pds,
        **counts.rates(),
        **test.counts.tests_against(pds),
        "holm_p": holm(np.where(counts.rate > pds, two_sided / 2, 1 - two_sided / 2)),
    }

    metrics = sample_metrics(evaluation, TEST)
    statistic, p = hosmer_lemeshow(test.counts.effective_bad, test.counts.effective_n, pds)
    record = {**metrics, "first_test_auc": data.model.metadata.test_auc, "hosmer_lemeshow_p": p}
    scopes = _cohorts(data)
    findings = [_level(data, scopes), _auc_drop(data, scopes)]
    grades = None
    if data.model.grades:
        grades = GradeTest.of(evaluation, Scope.sample(TEST)).frame
        findings.append(_grades(data, scopes))
    return Backtest(
        segments=keyed_frame(segments),
        metrics=frame_of_records([record]),
        hosmer_lemeshow=statistic,
        grades=grades,
        findings=[data.settled(_unless_immature(finding, data)) for finding in findings],
    )


def _cohorts(data: MonitoringData) -> list[Scope]:
    """All loans with an outcome and their latest month; then, if some may be immature, the older ones."""
    cube = data.evaluation.cube
    everything = Scope(words=T("all cohorts"), row_statuses=[TEST])
    dated = cube.filter(cube.key("month") >= 0)
    months, position = np.unique(dated.key("month"), return_inverse=True)
    known = np.bincount(position, weights=dated.cells.rows * (dated.key("row_status") == TEST))
    if data.is_mature or np.count_nonzero(known) < 2:
        return [everything, *latest_months(cube, [TEST])]

    known_share = known / np.bincount(position, weights=dated.cells.rows)
    with_outcomes = months[known > 0]
    older_half = with_outcomes[(len(with_outcomes) - 1) // 2]
    usual_share = np.median(known_share[(months <= older_half) & (known > 0)])
    last_settled = int(months[known_share >= usual_share * (1 - _UNSETTLED_GAP)][-1])
    if last_settled < with_outcomes[-1]:
        everything = Scope.up_to(last_settled, [TEST])
    # Outcomes were observed no earlier than the last application.
    older = int(months[-1] - 1 - data.window_months if data.window_months else older_half)
    scopes = [everything, *latest_months(everything.of(cube), [TEST])]
    return [*scopes, Scope.up_to(older, [TEST])] if with_outcomes[0] <= older < last_settled else scopes


def _unless_immature(finding: Finding, data: MonitoringData) -> Finding:
    if data.is_mature or finding.status != "pass":
        return finding
    return replace(finding, status="not_assessed", message=sentences(_MAY_BE_IMMATURE, finding.message))


def _may_await_good_outcomes(data: MonitoringData, test: Calibration) -> bool:
    """A default is known at once, and a good outcome only at the end. Could that alone explain the defaults?"""
    evaluation = data.volumes
    cube = replace(test.scope, row_statuses=None).of(evaluation.cube)
    is_open = cube.key("row_status") != TEST
    if _lacks_stopped_outcomes(data):
        is_open &= evaluation.is_approved(cube)  # the others were never booked
    known = test.counts.total
    open_loans = cube.where([is_open])
    assert known.expected_bad is not None and open_loans.expected_bad is not None
    # Chance is given three standard errors.
    allowance = MATERIAL_FACTOR + 3 / np.sqrt(np.maximum(known.effective_bad, 1))
    is_explained = known.weighted_outcome <= allowance * (known.expected_bad + open_loans.expected_bad)
    return bool(is_explained.item() and open_loans.weight.item() > _UNSETTLED_GAP * known.weight.item())


def _level(data: MonitoringData, scopes: Sequence[Scope]) -> Finding:
    tests = [Calibration.of(data.evaluation, scope, fitted_on=data.training_rows) for scope in scopes]
    alerts = [
        test.alert(
            is_off=test.is_off(data.limits) and (data.is_mature or test.actual > test.expected),
            is_wrong=test.worse_segments(data.limits),
        )
        for test in tests
        if _can_be_judged(data, test)
    ]
    return LEVEL.worst_of(alerts, otherwise=sentences(*(test.words for test in tests)))


def _grades(data: MonitoringData, scopes: Sequence[Scope]) -> Finding:
    tests = [
        GradeTest.of(data.evaluation, scope)
        for scope in scopes
        if _can_be_judged(data, Calibration.of(data.evaluation, scope, fitted_on=data.training_rows))
    ]
    if not tests:
        return GRADES.skipped(T("the good outcomes may still be to come"))
    return grades_finding(tests, data.limits)


def _can_be_judged(data: MonitoringData, test: Calibration) -> bool:
    return data.is_mature or not _may_await_good_outcomes(data, test)


def _lacks_stopped_outcomes(data: MonitoringData) -> bool:
    """Whether the loans with an outcome hold clearly fewer that the model stops than training or this table does."""
    if not data.model.has_decisions:
        return False
    cube = data.volumes.cube
    in_training = 1 - data.model.metadata.decision_shares.get("approve", 1)
    usual = max(in_training, DecisionShares.of(cube).stopped)
    return DecisionShares.of(cube.only(TEST)).stopped < _FEW_STOPPED * usual


def _auc_drop(data: MonitoringData, scopes: Sequence[Scope]) -> Finding:
    metadata = data.model.metadata
    cube = data.evaluation.cube
    auc = metadata.test_auc
    variance = metadata.test_auc_variance
    basis = None
    if _lacks_stopped_outcomes(data):
        # Without the riskiest loans, any model ranks worse.
        cube = cube.filter(data.evaluation.is_approved(cube))
        auc = metadata.approved_auc
        variance = metadata.approved_auc_variance
        basis = T("Many loans that the model stops have no outcome, so both are among the loans that it approves.")
    by_scope = [ranking_in(scope.of(cube)) for scope in scopes]
    if auc is None or variance is None or math.isnan(by_scope[0]["auc_variance"]):
        return AUC_DROP.skipped(T("a ranking of like loans is needed both at the first test and now"))

    first = {"auc": auc, "auc_variance": variance}
    alerts = []
    evidence = []
    for scope, now in zip(scopes, by_scope, strict=True):
        message = T(
            "{figure} in {place}, against {before} at the first test.",
            figure=measure_is("auc", now["auc"]),
            place=scope.words,
            before=measure_value("auc", first["auc"]),
        )
        if not math.isnan(now["auc"]):
            evidence.append(message)
        if has_auc_dropped(first, now, data.limits):
            cause, columns = moved_inputs(replace(scope, row_statuses=None), data.volumes, data.limits)
            is_grave = first["auc"] - now["auc"] > data.limits.overfit_gap
            alerts.append(
                Alert(message=sentences(message, basis, cause), status="act" if is_grave else "review", columns=columns)
            )
    return AUC_DROP.worst_of(alerts, otherwise=sentences(*evidence, basis))
