"""How far the mix of some loans has moved from the training rows: by segment, and input by input."""

from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import psi, psi_critical
from riskrules.core.text import T, Words, listed
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Status, level_of
from riskrules.evaluate.scopes import Scope
from riskrules.model.base import BaseModel
from riskrules.model.metadata import Distribution

_NOTABLE_PSI = 0.02
_CAUSES_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class Mix:
    """The loans by segment or bin, then and now. Under weights these are effective numbers of loans."""

    then: Array
    now: Array

    @staticmethod
    def of_segments(evaluation: Evaluation, cube: Cube) -> "Mix":
        model = evaluation.model
        segments = model.segments
        weights = evaluation.applicants.by_segment if evaluation.applicants else segments.training_weights
        now = cube.by("segment", size=len(segments))
        return Mix._of(model, now, rows=np.array(segments.training_rows), weights=np.array(weights))

    @staticmethod
    def of_input(evaluation: Evaluation, distribution: Distribution, cube: Cube) -> "Mix":
        weights = evaluation.applicants.by_input[distribution.column] if evaluation.applicants else distribution.shares
        now = cube.by("bin", size=len(distribution.bins))
        return Mix._of(evaluation.model, now, rows=np.array(distribution.rows), weights=np.array(weights))

    @staticmethod
    def _of(model: BaseModel, now: Counts, *, rows: Array, weights: Array) -> "Mix":
        """A model that has kept no weights can only compare rows with rows."""
        if not len(weights):
            return Mix(then=rows, now=now.rows)
        return Mix(then=weights / weights.sum() * rows.sum() * model.metadata.effective_share, now=now.effective_rows)

    @property
    def shares_then(self) -> Array:
        return self.then / self.then.sum()

    @property
    def shares_now(self) -> Array:
        return self.now / (self.now.sum() or 1)


@dataclass(frozen=True, kw_only=True)
class Shift:
    psi: float
    critical: float  # chance alone stays under it
    status: Status

    @staticmethod
    def of(mix: Mix, model: BaseModel, limits: Thresholds) -> "Shift":
        if not mix.now.any():
            return Shift(psi=np.nan, critical=np.nan, status="not_assessed")
        # The level of the test is shared out over the segments and all inputs.
        level = level_of(limits) / (len(model.metadata.distributions) + 1)
        filled_bins = int(np.count_nonzero(mix.then + mix.now))
        critical = psi_critical(filled_bins, mix.then.sum(), mix.now.sum(), 1 - level)
        value = psi(mix.then, mix.now)
        status: Status = "pass"
        if value > critical and value >= limits.psi_review:
            status = "act" if value >= limits.psi_act else "review"
        return Shift(psi=value, critical=critical, status=status)


def input_shifts_in(scope: Scope, evaluation: Evaluation, limits: Thresholds) -> dict[str, Shift]:
    """`evaluation` must have `by_input_bin`."""
    model = evaluation.model
    return {
        own.column: Shift.of(
            Mix.of_input(evaluation, own, scope.of(evaluation.by_input_bin[own.column])), model, limits
        )
        for own in model.metadata.distributions
    }


def moved_inputs(scope: Scope, evaluation: Evaluation, limits: Thresholds) -> tuple[Words | None, list[str]]:
    """A sentence on the inputs that moved most, as the likely cause of an alert, and their names."""
    shifts = input_shifts_in(scope, evaluation, limits)
    moved = [name for name, shift in shifts.items() if shift.psi > max(shift.critical, _NOTABLE_PSI)]
    names = sorted(moved, key=lambda name: -shifts[name].psi)[:_CAUSES_NAMED]
    if not names:
        return None, []
    shown = listed(f"{evaluation.model.column[name].title} ({shifts[name].psi:.2f})" for name in names)
    return T("The inputs that moved most, by PSI: {columns}.", columns=shown), names
