"""Do the defaults match the PDs, on the whole and segment by segment? For held-out loans and for later ones."""

import math
from dataclasses import dataclass, replace

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import holm, normal_tail, pooled_p
from riskrules.core.samples import TRAIN
from riskrules.core.text import T, Words, listed, sentences
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NONE_HELD_OUT, Alert, Check, Finding, level_of
from riskrules.evaluate.scopes import Scope

CALIBRATION = Check(
    "calibration", T("Calibration"), T("Recalibrate the PDs before using them for pricing or provisions.")
)

# The factors by which a default rate must miss its PD to matter.
_MATERIAL_OVERALL = 1.1
MATERIAL_FACTOR = 1.25
# The shares of all expected defaults that wrong segments must misplace: in a run, and in monitoring.
_MATERIAL_MISS = 0.015
_MATERIAL_EXCESS = 0.05
_SEGMENTS_NAMED = 4


def misses_by(rate: Array | float, pd: Array | float, factor: float) -> Array:
    return np.asarray((rate >= factor * pd) | (factor * rate <= pd))


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The arrays are by segment. Every test allows for the PDs' own error, from the `fitted_on` rows behind each."""

    evaluation: Evaluation
    scope: Scope
    counts: Counts
    pds: Array
    fitted_on: Array

    @staticmethod
    def of(evaluation: Evaluation, scope: Scope, *, fitted_on: Array) -> "Calibration":
        segments = evaluation.model.segments
        cube = evaluation.unshifted(scope.of(evaluation.cube))
        # No PD is used where a strategy's rule decides, and the model may not know that rule's columns.
        counts = cube.filter(cube.key("segment") >= segments.stopping_rules).by("segment", size=len(segments))
        pds = evaluation.shift.undone(np.array(segments.predictions)) if segments.predictions else counts.mean_pd
        if evaluation.model.shift and not evaluation.shift:
            # A shift keeps the error of the log odds, and so changes the number of rows that a PD is worth.
            fitted = evaluation.model.shift.undone(pds)
            fitted_on = fitted_on * np.nan_to_num(fitted * (1 - fitted) / (pds * (1 - pds)), nan=1)
        return Calibration(evaluation=evaluation, scope=scope, counts=counts, pds=pds, fitted_on=fitted_on)

    @property
    def actual(self) -> float:
        return self.counts.total.rate.item()

    @property
    def expected(self) -> float:
        return self.counts.total.mean_pd.item()

    @property
    def words(self) -> Words:
        return T(
            "{actual:.2%} defaulted in {place}, against {expected:.2%} expected.",
            actual=self.actual,
            expected=self.expected,
            place=self.scope.words,
        )

    @property
    def overall_p(self) -> float:
        """Two-sided."""
        is_filled = self.counts.weight > 0
        counts = self.counts[np.flatnonzero(is_filled)]
        pds = self.pds[is_filled]
        share = counts.weight / counts.weight.sum()
        inverse_size = 1 / counts.effective_n + 1 / np.maximum(self.fitted_on[is_filled], 1)
        error = math.sqrt(np.sum(share**2 * pds * (1 - pds) * inverse_size))
        # Half a default is taken off, or one default among a few safe loans would look significant.
        gap = max(abs(self.actual - self.expected) - 0.5 / counts.total.effective_n.item(), 0)
        return 2 * normal_tail(gap / error)

    @property
    def segment_p(self) -> Array:
        """Two-sided, and not yet corrected for their number."""
        return self.counts.rate_p(bad=self.fitted_on * np.nan_to_num(self.pds), n=self.fitted_on)

    def is_off(self, limits: Thresholds) -> bool:
        """On the whole. Fewer defaults than expected do less harm than more."""
        if not self.counts.weight.any():
            return False
        factor = _MATERIAL_OVERALL if self.actual > self.expected else MATERIAL_FACTOR
        return self.overall_p < level_of(limits) and bool(misses_by(self.actual, self.expected, factor))

    def wrong_segments(self, limits: Thresholds) -> Array:
        """A mask of those that miss their PD, either way."""
        p = self.segment_p
        is_clear = holm(p) < level_of(limits)
        if pooled_p(p) < level_of(limits):
            # Together the misses are beyond chance, although none may be alone.
            is_clear |= p < limits.significance
        return self._if_material(is_clear, _MATERIAL_MISS)

    def worse_segments(self, limits: Thresholds) -> Array:
        """A mask of those that have clearly become worse than their PD.

        The fit chose extreme rules and bins, and enough later loans would show that luck although nothing has changed.
        So each PD's rows count only half here.
        """
        p = replace(self, fitted_on=self.fitted_on / 2).segment_p
        return self._if_material((holm(p) < level_of(limits)) & (self.counts.rate > self.pds), _MATERIAL_EXCESS)

    def _if_material(self, is_clear: Array, share: float) -> Array:
        """Those that miss by much, if together they misplace this share of all expected defaults."""
        is_wrong = is_clear & misses_by(self.counts.rate, self.pds, MATERIAL_FACTOR)
        return is_wrong & (self._missed_defaults[is_wrong].sum() >= share * self.expected * self.counts.weight.sum())

    @property
    def _missed_defaults(self) -> Array:
        return np.abs(self.counts.rate - self.pds) * self.counts.weight

    def alert(self, *, is_off: bool, is_wrong: Array) -> Alert | None:
        """Words what was found on the whole and by segment."""
        if not is_off and not is_wrong.any():
            return None
        rates = self.counts.rate
        wrong = sorted(np.flatnonzero(is_wrong).tolist(), key=lambda position: -self._missed_defaults[position])
        shown = [
            T(
                "{segment} ({rate:.1%} against a PD of {pd:.1%})",
                segment=self.evaluation.segment_words(position),
                rate=rates[position],
                pd=self.pds[position],
            )
            for position in wrong
        ]
        by_segment = T(
            "Default rates in {place} miss their PDs: {segments}.",
            place=self.scope.words,
            segments=listed(shown, limit=_SEGMENTS_NAMED),
        )
        parts = [self.words, by_segment if wrong else None] if is_off else [by_segment, self.words]
        is_grave = is_off and self.actual >= MATERIAL_FACTOR * self.expected
        return Alert(
            message=sentences(*parts, shift_allowance(self.evaluation)), status="act" if is_grave else "review"
        )


def shift_allowance(evaluation: Evaluation) -> Words | None:
    """What a reader must know where a calibrated model's PDs stand beside default rates."""
    rate = evaluation.model.shift.default_rate
    if evaluation.shift:
        return T("The loans are judged against the PDs as fitted, before their shift to {rate:.2%}.", rate=rate)
    return T("The PDs were shifted to a long-run default rate of {rate:.2%}.", rate=rate) if rate else None


def calibration_finding(evaluation: Evaluation, limits: Thresholds) -> Finding:
    if not evaluation.held_out:
        return CALIBRATION.skipped(NONE_HELD_OUT)
    fitted_on = evaluation.by_segment(TRAIN).effective_n
    tests = [Calibration.of(evaluation, Scope.sample(sample), fitted_on=fitted_on) for sample in evaluation.held_out]
    evidence = sentences(
        *(test.words for test in tests), T("No rule or band clearly misses its PD."), shift_allowance(evaluation)
    )
    alerts = [test.alert(is_off=test.is_off(limits), is_wrong=test.wrong_segments(limits)) for test in reversed(tests)]
    return CALIBRATION.worst_of(alerts, otherwise=evidence)
