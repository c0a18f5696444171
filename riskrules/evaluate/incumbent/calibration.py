"""Do the defaults match the incumbent's PDs, or stay within the highest PDs of its grades?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import Thresholds
from riskrules.core.metrics import binomial_p, hosmer_lemeshow, jeffreys_p
from riskrules.core.text import T, Words, listed, sentences
from riskrules.core.types import Array
from riskrules.evaluate.calibration import CALIBRATION, Calibration
from riskrules.evaluate.findings import Finding
from riskrules.evaluate.grades import GradeTest, grades_finding
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation
from riskrules.evaluate.scopes import Scope, latest_months
from riskrules.model.spellings import code_key

_LEAST_PD = 1e-9  # a PD of 0 or 1 has no variance to test against
_PD_CALIBRATION = replace(
    CALIBRATION,
    advice=T("Recalibrate the PDs before relying on them. If the column is no PD, set incumbent.kind: score."),
)


@dataclass(frozen=True, kw_only=True)
class _FrozenCalibration(Calibration):
    """The incumbent's PDs are taken as they stand, with no error of their own."""

    @staticmethod
    def in_scope(evaluation: IncumbentEvaluation, scope: Scope) -> "_FrozenCalibration":
        counts = scope.of(evaluation.cube).by("segment", size=len(evaluation.model.segments))
        pds = counts.mean_pd.clip(_LEAST_PD, 1 - _LEAST_PD)
        fitted_on = np.full(len(pds), np.inf)
        return _FrozenCalibration(evaluation=evaluation, scope=scope, counts=counts, pds=pds, fitted_on=fitted_on)

    @property
    def segment_p(self) -> Array:
        n = self.counts.effective_n
        bad = self.counts.effective_bad
        smaller_tail = np.minimum(binomial_p(bad, n, self.pds), binomial_p(n - bad, n, 1 - self.pds))
        return np.where(n > 0, np.minimum(2 * smaller_tail, 1), np.nan)


def has_true_rates(config: Config) -> bool:
    """False where the table holds only a sample of the good loans, so that its rates say nothing of a PD's level."""
    return not (config.calibration and config.calibration.sampled)


def calibration_figures(evaluation: IncumbentEvaluation) -> dict[str, float]:
    """For a PD, over all rated loans."""
    test = _FrozenCalibration.in_scope(evaluation, evaluation.scope)
    total = test.counts.total
    statistic, p = hosmer_lemeshow(test.counts.effective_bad, test.counts.effective_n, test.pds)
    return {
        "n": total.n.item(),
        "bad": total.bad.item(),
        "expected_bad": test.expected * total.weight.item(),
        "rate": test.actual,
        "mean_pd": test.expected,
        "jeffreys_p": jeffreys_p(total.effective_bad, total.effective_n, test.expected).item(),
        "binomial_p": binomial_p(total.effective_bad, total.effective_n, test.expected).item(),
        "hosmer_lemeshow": statistic,
        "hosmer_lemeshow_p": p,
    }


def calibration_finding(evaluation: IncumbentEvaluation, config: Config) -> Finding:
    incumbent = evaluation.model
    limits = config.report.thresholds
    if incumbent.kind == "score":
        return CALIBRATION.skipped(T("the incumbent is a score and gives no PD; a PD is written as 0.035 or 3.5%"))
    if incumbent.kind == "grade" and not incumbent.grade_of_band:
        return CALIBRATION.skipped(_without_master_scale(incumbent.segments.names, config))
    if not has_true_rates(config):
        return CALIBRATION.skipped(T("the table holds only a sample of the good loans"))
    if incumbent.kind == "grade":
        return _within_the_master_scale(evaluation, limits)

    whole = _FrozenCalibration.in_scope(evaluation, evaluation.scope)
    alerts = [whole.alert(is_off=whole.is_off(limits), is_wrong=whole.wrong_segments(limits))]
    for scope in latest_months(evaluation.cube, evaluation.samples):
        # A young cohort may not show all its defaults yet, so only an excess counts.
        latest = _FrozenCalibration.in_scope(evaluation, scope)
        is_off = latest.is_off(limits) and latest.actual > latest.expected
        alerts.append(latest.alert(is_off=is_off, is_wrong=np.zeros(len(latest.pds), bool)))
    return _PD_CALIBRATION.worst_of(alerts, otherwise=sentences(whole.words, T("No band clearly misses its PD.")))


def _without_master_scale(bands: Sequence[object], config: Config) -> Words:
    named = set(map(code_key, config.grades))
    unnamed = [str(band) for band in bands if code_key(str(band)) not in named]
    if len(unnamed) == len(bands):
        return T("the incumbent gives no PD, and no master scale in grades names all its grades")
    return T(
        "the incumbent gives no PD, and the master scale in grades lacks {grades}", grades=listed(unnamed, limit=6)
    )


def _within_the_master_scale(evaluation: IncumbentEvaluation, limits: Thresholds) -> Finding:
    grades = evaluation.model.grades
    cube = evaluation.scope.of(evaluation.cube)
    grade = np.take(evaluation.model.grade_of_band, cube.key("segment"))
    test = GradeTest(
        evaluation=evaluation,
        scope=evaluation.scope,
        counts=cube.grouped(grade, size=len(grades)),
        expected_rates=np.array([own.highest_pd for own in grades]),
    )
    return replace(grades_finding([test], limits), check=CALIBRATION.name, title=CALIBRATION.title)
