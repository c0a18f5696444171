"""The back-test of a master scale: what the loans of each grade did, against what the grade promises."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import binomial_p, holm, ratio
from riskrules.core.text import T, listed, sentences, visible
from riskrules.core.types import Array
from riskrules.evaluate.calibration import MATERIAL_FACTOR, shift_allowance
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NONE_HELD_OUT, Alert, Check, Finding, level_of
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.scopes import Scope
from riskrules.model.rating import grade_positions

GRADES = Check("grades", T("Grades"), T("Recalibrate the PDs before these grades are used for pricing or provisions."))


@dataclass(frozen=True, kw_only=True)
class GradeTest:
    """The arrays are by grade."""

    evaluation: Evaluation
    scope: Scope
    counts: Counts
    expected_rates: Array  # the mean PDs, less any shift that these loans are not meant to show

    @staticmethod
    def of(evaluation: Evaluation, scope: Scope) -> "GradeTest":
        grades = evaluation.model.grades
        cube = scope.of(evaluation.cube)
        # No PD is used where a strategy's rule decides, and the model may not know that rule's columns.
        cube = cube.filter(cube.key("segment") >= evaluation.model.segments.stopping_rules)
        grade = grade_positions(grades, cube.key("pd"))

        def by_grade(cells: Cube) -> Counts:
            return cells.grouped(grade, size=len(grades))

        expected_rates = by_grade(evaluation.unshifted(cube)).mean_pd
        return GradeTest(evaluation=evaluation, scope=scope, counts=by_grade(cube), expected_rates=expected_rates)

    @property
    def highest_pds(self) -> Array:
        return np.array([grade.highest_pd for grade in self.evaluation.model.grades])

    @property
    def frame(self) -> pl.DataFrame:
        """A row for each grade, even one without loans."""
        counts = self.counts
        return keyed_frame(
            {
                "grade": [grade.name for grade in self.evaluation.model.grades],
                "highest_pd": self.highest_pds,
                "share": ratio(counts.weight, counts.weight.sum()),
                "mean_pd": counts.mean_pd,
                **({"fitted_pd": self.expected_rates} if self.evaluation.shift else {}),
                **counts.rates(),
                **counts.tests_against(self.expected_rates),
            }
        )

    def alert(self, limits: Thresholds) -> Alert | None:
        """On the grades that default clearly more than even their highest PD allows."""
        counts = self.counts
        allowed = self.evaluation.shift.undone(self.highest_pds)
        p = np.where(counts.n > 0, binomial_p(counts.effective_bad, counts.effective_n, allowed), np.nan)
        is_broken = (holm(p) < level_of(limits)) & (counts.rate >= MATERIAL_FACTOR * allowed)
        if not is_broken.any():
            return None
        shown = [
            T(
                "{grade} ({rate:.2%} against at most {limit:.2%})",
                grade=visible(self.evaluation.model.grades[position].name),
                rate=counts.rate[position],
                limit=allowed[position],
            )
            for position in np.flatnonzero(is_broken).tolist()
        ]
        message = T(
            "Grades that clearly default more than their highest PD in {place}: {grades}.",
            place=self.scope.words,
            grades=listed(shown, limit=6),
        )
        return Alert(message=sentences(message, shift_allowance(self.evaluation)), status="act")


def grades_finding(tests: list[GradeTest], limits: Thresholds) -> Finding:
    """From the tests on loans that played no part in the fit."""
    if not tests:
        return GRADES.skipped(NONE_HELD_OUT)
    can_fail = any(test.counts.n[:-1].any() for test in tests)
    if not can_fail:
        return GRADES.skipped(T("every loan has the last grade, which allows any default rate"))
    evidence = sentences(T("No grade clearly defaults more than its highest PD."), shift_allowance(tests[0].evaluation))
    return GRADES.worst_of((test.alert(limits) for test in tests), otherwise=evidence)
