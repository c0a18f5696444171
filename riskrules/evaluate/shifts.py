"""How far the mix of some loans has moved from the training rows: by segment, and input by input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import psi, psi_critical
from riskrules.core.text import T, Technical, Words, joined, listed
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Status, level_of
from riskrules.evaluate.scopes import Scope
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.metadata import Distribution
from riskrules.model.wording import rule_words

_NOTABLE_PSI = 0.02
_CAUSES_NAMED = 3
_MOVES_TOLD = 2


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
    by_psi = T("The inputs that moved most, by PSI: {columns}.", columns=shown)
    return Technical(exact=by_psi, plain=moves_words(scope, evaluation, names)), names


def mix_words(mix: Mix, shift: Shift, *, names: Sequence[Words], place: Words) -> Words:
    """A sentence on a mix that has moved. `names` are those of its segments."""
    position = int(np.abs(mix.shares_now - mix.shares_then).argmax())
    move = T(
        "{segment} went from {before:.1%} of the loans to {after:.1%}",
        segment=names[position],
        before=mix.shares_then[position],
        after=mix.shares_now[position],
    )
    return Technical(
        exact=T("The mix moved by a PSI of {psi:.2f} in {place}: {move}.", psi=shift.psi, place=place, move=move),
        plain=T("The mix moved in {place}: {move}.", place=place, move=move),
    )


@dataclass(frozen=True, kw_only=True)
class Move:
    """Some values of one input, and their share of the loans."""

    words: Words
    share_then: float
    share_now: float


def largest_move(scope: Scope, evaluation: Evaluation, name: str) -> Move:
    """Of one bin of an input, or of all its values above a cut. `evaluation` must have `by_input_bin`."""
    model = evaluation.model
    distribution = next(own for own in model.metadata.distributions if own.column == name)
    bins = distribution.bins
    mix = Mix.of_input(evaluation, distribution, scope.of(evaluation.by_input_bin[name]))
    changes = mix.shares_now - mix.shares_then

    ranges = [position for position, condition in enumerate(bins) if condition.is_bounded]
    groups = [ranges[start:] for start in range(1, len(ranges))] + [[position] for position in range(len(bins))]
    # Of two that mirror each other, the first is told, whatever the rounding.
    members = max(groups, key=lambda group: round(abs(changes[group].sum()), 12))
    condition = Condition(
        name,
        listed=tuple(sorted(code for position in members for code in bins[position].listed)),
        missing=any(bins[position].missing for position in members),
        rest=bins[members[0]].rest,
        low=bins[members[0]].low,
        high=bins[members[-1]].high,
    )
    return Move(
        words=rule_words((condition,), model.column),
        share_then=float(mix.shares_then[members].sum()),
        share_now=float(mix.shares_now[members].sum()),
    )


def moves_words(scope: Scope, evaluation: Evaluation, names: Sequence[str]) -> Words:
    """A sentence on how the first of these inputs moved."""
    moves = [largest_move(scope, evaluation, name) for name in names[:_MOVES_TOLD]]
    told = [
        T("{values} from {before:.1%} to {after:.1%}", values=own.words, before=own.share_then, after=own.share_now)
        for own in moves
    ]
    return T("Shares of loans that moved: {moves}.", moves=joined(told, T("; ")))
