"""What a scorecard and flags share: whole points add up to a score, which gives the PD and the decision."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from riskrules.core.text import Words
from riskrules.core.types import Array
from riskrules.model.base import BaseModel
from riskrules.model.decisions import Cutoffs
from riskrules.model.ranked_reasons import RankReasons
from riskrules.model.rating import grade_positions
from riskrules.model.reasons import Reason
from riskrules.model.scaling import Scaling
from riskrules.model.segments import Segments
from riskrules.model.steps import AddPoints, DecideByScore, GradeByScore, ScoreToPd, Step


@dataclass(frozen=True)
class PointsModel(BaseModel):
    scaling: Scaling = field(kw_only=True)
    band_edges: tuple[int, ...] = field(default=(), kw_only=True)  # a band holds the scores up to its edge
    band_rows: tuple[int, ...] = field(default=(), kw_only=True)
    cutoffs: Cutoffs | None = field(default=None, kw_only=True)
    # For an adverse decision for which no points give a reason.
    general_reason: Reason | None = field(default=None, kw_only=True)
    # Of the training weight, where the loans had weights.
    band_shares: tuple[float, ...] = field(default=(), kw_only=True)

    @abstractmethod
    def _score_step(self) -> AddPoints: ...

    @abstractmethod
    def _reasons_step(self, adverse_below: int) -> RankReasons: ...

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        steps: list[Step] = [self._score_step(), ScoreToPd(scaling=self.scaling)]
        if self.grades:
            steps.append(self.grade_step)
        if self.cutoffs:
            to_reasons = self._reasons_step(adverse_below=self.cutoffs.refer_below)
            steps += self.unless_incomplete(DecideByScore(cutoffs=self.cutoffs), to_reasons)
        return tuple(steps)

    @cached_property
    def scores(self) -> Array:
        """Every score from the lowest possible to the highest."""
        lowest = highest = self._score_step().base
        for table in self.tables:
            points = cast(list[int], table.values_of(table.key))
            if table.hit_policy == "sum":
                lowest += sum(points)  # flags only cost
            else:
                lowest += min(points)
                highest += max(points)
        return np.arange(lowest, highest + 1)

    @cached_property
    def grade_step(self) -> GradeByScore:
        """It names only the grades that a score can get."""
        by_score = grade_positions(self.grades, self.scaling.pd(self.scores))
        positions, first = np.unique(by_score, return_index=True)
        names = [self.grades[position].name for position in reversed(positions)]
        lowest_scores = np.flip(self.scores[first]).tolist()
        return GradeByScore(names=tuple(names), limits=tuple(lowest_scores[1:]))

    @property
    def reachable_limits(self) -> dict[str, int]:
        """Those of the cut-offs under which any score can lie."""
        limits = self.cutoffs.limits if self.cutoffs else {}
        return {decision: limit for decision, limit in limits.items() if limit > self.scores[0]}

    @property
    def adverse_words(self) -> dict[str, Words]:
        """Where each decision but an approval applies."""
        return {decision: f"score < {limit}" for decision, limit in self.reachable_limits.items()}

    @cached_property
    def segments(self) -> Segments:
        bands = Segments.bands("score", edges=self.band_edges, training_rows=self.band_rows)
        return replace(bands, training_weights=self.band_shares)
