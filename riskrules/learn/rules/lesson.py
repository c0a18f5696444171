"""A sample in grid codes, with the labels that a teacher gave it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from riskrules.core.names import sounds_like_age
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Bins
from riskrules.learn.rules.additive import Labels
from riskrules.learn.rules.evidence import PROOF_MARGIN, chi_square_above
from riskrules.learn.rules.grid import FixedGroups, Grid
from riskrules.learn.rules.sample import Outcomes
from riskrules.learn.rules.teacher import KEPT_COLUMNS, synthetic_rows, teach
from riskrules.learn.training import Training

_SYNTHETIC_ROWS = 8000
_SYNTHETIC_PER_REAL = 5
_ENOUGH_ROWS = 20_000  # to need no synthetic ones
_HALF_TRUST = 4000  # with about so many defaults, the outcomes count as much as the teacher's probabilities


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """A sample, with what a teacher made of it."""

    grid: Grid  # of the real rows and then the synthetic ones, in the columns that the teacher found useful
    outcomes: Outcomes
    labels: Labels
    held_out: Array  # [real row]: the teacher's log odds
    trust: float  # the share of the outcomes in the labels
    cut_margin: float  # as in `Training`

    @property
    def real_grid(self) -> Grid:
        return self.grid.with_codes(self.grid.codes[:, : self.labels.real_rows])


def lesson_of(
    training: Training,
    block: BinnedRows,
    outcomes: Outcomes,
    *,
    with_synthetic: bool = True,
    is_hasty: bool = False,
    offered: Collection[int] | None = None,
    fixed: Mapping[int, FixedGroups] | None = None,
    min_tail_share: float = 0.0,
) -> Lesson:
    """`block` is a sorted sample of `training` with both outcomes.

    Rules may use the columns at the positions `offered`: by default all, but an age only with proof.
    `Grid.of` explains the last two.
    """
    rows = len(block.y)
    grid = Grid.of(
        training.bins,
        block.codes,
        is_counted=outcomes.weight > 0,
        rows_per_customer=outcomes.rows_per_customer,
        fixed=fixed,
        min_tail_share=min_tail_share,
    )
    count = (
        min(_SYNTHETIC_ROWS, _SYNTHETIC_PER_REAL * rows)
        if with_synthetic and not is_hasty and rows < _ENOUGH_ROWS
        else 0
    )
    codes, copied = synthetic_rows(grid.codes, outcomes.y, count=count, seed=training.seed)
    if offered is None:
        offered = _without_unproven_ages(training.bins, grid, outcomes)
    grid = grid.with_codes(np.hstack([grid.codes, codes]))
    teaching = teach(grid, outcomes, seed=training.seed, is_hasty=is_hasty)

    # Synthetic rows are no evidence, so all rows together weigh what the real ones did.
    weight = np.concatenate([outcomes.weight, outcomes.weight[copied]])
    real_share = outcomes.weight.sum() / weight.sum()
    information = outcomes.weight.sum() * outcomes.rate * (1 - outcomes.rate)
    trust = information / (information + _HALF_TRUST)
    risk = teaching.risk
    risk[:rows] += min(trust / real_share, 1) * (outcomes.y - risk[:rows])
    return Lesson(
        grid=grid.with_columns(_useful_columns(grid, teaching.gains, offered=offered, needed=fixed or ())),
        outcomes=outcomes,
        labels=Labels(risk=risk, weight=weight * real_share, real_rows=rows),
        held_out=teaching.held_out,
        trust=trust,
        cut_margin=training.cut_margin,
    )


def _without_unproven_ages(bins: Bins, grid: Grid, outcomes: Outcomes) -> list[int]:
    """The positions of the columns. A rule on age that noise has shaped is unlawful where it costs the elderly."""
    everyone = np.ones(len(outcomes.y), bool)
    offered = []
    for column, codes in zip(grid.columns, grid.codes, strict=True):
        sides = (side for code in range(column.width) for side in (codes <= code, codes > code, codes == code))
        chi_squares = (chi_square_above(outcomes, np.flatnonzero(side), everyone) for side in sides)
        is_age = sounds_like_age(bins.binned[column.position].column.name)
        if not is_age or any(chi_square > PROOF_MARGIN + column.charge for chi_square in chi_squares):
            offered.append(column.position)
    # A search needs a column, and on noise alone it finds nothing.
    return offered or [column.position for column in grid.columns]


def _useful_columns(grid: Grid, gains: Array, *, offered: Collection[int], needed: Collection[int]) -> list[int]:
    """The offered columns of the grid; of a wide table, only the needed ones and those that the teacher gained by."""
    positions = [column.position for column in grid.columns]
    best_first = np.argsort(-gains, kind="stable").tolist()
    useful = [index for index in best_first if positions[index] in offered][:KEPT_COLUMNS]
    return [index for index, position in enumerate(positions) if index in useful or position in needed]
