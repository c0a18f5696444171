"""A sample in grid codes, with the labels that a teacher gave it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.rules.additive import Labels
from riskrules.learn.rules.grid import FixedGroups, Grid
from riskrules.learn.rules.sample import Outcomes
from riskrules.learn.rules.teacher import synthetic_rows, teach
from riskrules.learn.training import Training

_SYNTHETIC_ROWS = 8000
_SYNTHETIC_PER_REAL = 5
_ENOUGH_ROWS = 20_000  # to need no synthetic ones
_HALF_TRUST = 2000  # with about so many defaults, the outcomes count as much as the teacher's probabilities


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """A sample, with what a teacher made of it."""

    grid: Grid  # of the real rows and then the synthetic ones, in the columns that the teacher found useful
    outcomes: Outcomes
    labels: Labels
    held_out: Array  # [real row]: the teacher's log odds

    @property
    def real_grid(self) -> Grid:
        return self.grid.with_codes(self.grid.codes[:, : self.labels.real_rows])


def lesson_of(
    training: Training,
    block: BinnedRows,
    outcomes: Outcomes,
    *,
    with_synthetic: bool,
    is_hasty: bool = False,
    fixed: Mapping[int, FixedGroups] | None = None,
) -> Lesson:
    """`block` is a sorted sample of `training` with both outcomes. `fixed` holds bins by hand, by position."""
    rows = len(block.y)
    grid = Grid.of(
        training.bins,
        block.codes,
        is_counted=outcomes.weight > 0,
        rows_per_customer=outcomes.rows_per_customer,
        fixed=fixed,
    )
    count = min(_SYNTHETIC_ROWS, _SYNTHETIC_PER_REAL * rows) if with_synthetic and rows < _ENOUGH_ROWS else 0
    codes, copied = synthetic_rows(grid.codes, outcomes.y, count=count, seed=training.seed)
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
        grid=grid.with_columns(teaching.useful_columns),
        outcomes=outcomes,
        labels=Labels(risk=risk, weight=weight * real_share, real_rows=rows),
        held_out=teaching.held_out,
    )
