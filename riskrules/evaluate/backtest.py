"""After launch: actual against expected defaults, and the drop in AUC."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.metrics import binomial_p, holm, hosmer_lemeshow, jeffreys_p, normal_tail
from riskrules.core.samples import TEST
from riskrules.core.text import NotAssessed, T, listed
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.performance import Metrics, sample_metrics
from riskrules.evaluate.performance_checks import LevelTest
from riskrules.evaluate.rates import segment_names

LEVEL = Check(
    "actual_vs_expected", T("Actual against expected"), T("Recalibrate or refit, and review the cut-offs meanwhile.")
)
AUC_DROP = Check("auc_drop", T("Drop in AUC"), T("Refit on recent loans."))

# Three tests share the outcomes, so each gets a third of the level.
_TESTS = 3
# Of the actual rate to the expected one.
_MATERIAL_RATIO = 1.1
_GRAVE_RATIO = 1.25


@dataclass(frozen=True, kw_only=True)
class Backtest:
    segments: pl.DataFrame
    metrics: pl.DataFrame  # one row
    hosmer_lemeshow: float  # the statistic; its p value is among the metrics
    findings: list[Finding]


def backtest(data: MonitoringData) -> Backtest:
    evaluation = data.evaluation
    if TEST not in evaluation.samples:
        raise NotAssessed(T("the data hold no good-or-bad outcomes"))
    if not evaluation.has_pd:
        raise NotAssessed(T("the model gives no PD"))
    counts = evaluation.by_segment(TEST)
    pds = evaluation.segment_pds(TEST)
    n = counts.effective_n
    bad = counts.effective_bad
    holm_p = _too_low_p(counts, pds=pds, fitted_on=data.training_rows)
    segments = {
        **segment_names(evaluation),
        "pd": pds,
        **counts.rates(),
        "jeffreys_p": np.where(n > 0, jeffreys_p(bad, n, pds), np.nan),
        "binomial_p": np.where(n > 0, binomial_p(bad, n, pds), np.nan),
        "holm_p": holm_p,
    }

    metrics = sample_metrics(evaluation, TEST)
    statistic, p = hosmer_lemeshow(bad, n, pds)
    record = {**metrics, "first_test_auc": data.model.metadata.test_auc, "hosmer_lemeshow_p": p}
    findings = [_level(data, counts, pds=pds, holm_p=holm_p), _auc_drop(data, metrics)]
    return Backtest(
        segments=keyed_frame(segments),
        metrics=frame_of_records([record]),
        hosmer_lemeshow=statistic,
        findings=[data.unless_own_table(finding) for finding in findings],
    )


def _too_low_p(counts: Counts, *, pds: Array, fitted_on: Array) -> Array:
    """Small where a PD is too low. Unlike the Jeffreys and binomial tests, it allows for the PD's own error."""
    two_sided = counts.rate_p(bad=fitted_on * np.nan_to_num(pds), n=fitted_on)
    return holm(np.where(counts.rate > pds, two_sided / 2, 1 - two_sided / 2))


def _level(data: MonitoringData, counts: Counts, *, pds: Array, holm_p: Array) -> Finding:
    level = data.limits.significance / _TESTS
    test = LevelTest.of(counts, pds=pds, fitted_on=data.training_rows)
    factor = max(test.actual / test.expected, test.expected / max(test.actual, 1e-12))
    is_off = test.p < level and factor >= _MATERIAL_RATIO
    is_grave = is_off and test.actual >= _GRAVE_RATIO * test.expected

    is_worse = (holm_p < level) & (counts.rate >= _MATERIAL_RATIO * pds)
    worse = data.model.segments.names_where(is_worse)
    message = T(
        "{actual:.2%} defaulted against {expected:.2%} expected. Clearly worse than their PD: {grades}.",
        actual=test.actual,
        expected=test.expected,
        grades=listed(worse),
    )
    return LEVEL.alert_if(is_off or worse, message, status="act" if is_grave else "review")


def _auc_drop(data: MonitoringData, now: Metrics) -> Finding:
    first_auc = data.model.metadata.test_auc
    first_variance = data.model.metadata.test_auc_variance
    if first_auc is None or first_variance is None or not now["auc_variance"] + first_variance > 0:
        return AUC_DROP.skipped(T("an AUC is needed both at the first test and now"))
    drop = first_auc - now["auc"]
    p = normal_tail(drop / math.sqrt(now["auc_variance"] + first_variance))
    message = T(
        "AUC {before:.3f} became {after:.3f} (p {p:.3f}, allowing for the error of both).",
        before=first_auc,
        after=now["auc"],
        p=p,
    )
    is_grave = drop > data.limits.overfit_gap
    return AUC_DROP.alert_if(p < data.limits.significance / _TESTS, message, status="act" if is_grave else "review")
