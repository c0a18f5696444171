"""New loans, counted for a stored model. Those whose outcome counts are the test sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.text import T, sentences
from riskrules.core.types import Array
from riskrules.data.types.new_rows import Oddities
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Finding
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.references import table_counts
from riskrules.evaluate.scopes import ALL_ROWS, UNDATED_ROWS, Scope, latest_months
from riskrules.evaluate.shifts import input_shifts_in
from riskrules.model.base import BaseModel

_LEAST_HEADLINE_SHARE = 0.25  # of a full month's applications


@dataclass(frozen=True, kw_only=True)
class MonitoringData:
    evaluation: Evaluation  # with `by_input_bin`
    oddities: Oddities
    groups: Sequence[Groups] = ()  # of the protected columns and ages that the table has
    window_months: int | None = None
    is_mature: bool = False  # every outcome that counts is known to have had its whole window

    @property
    def model(self) -> BaseModel:
        return self.evaluation.model

    @property
    def rows(self) -> int:
        return self.oddities.rows

    @property
    def training_rows(self) -> Array:
        """By segment; under weights, their effective number."""
        return np.array(self.model.segments.training_rows) * self.model.metadata.effective_share

    @cached_property
    def volumes(self) -> Evaluation:
        """The evaluation, for comparing shares of applications, some of which may have no weight.

        Where the model's table held rejected applicants too, a new one may be like all of it or like its booked loans.
        It is set against the one that it resembles more.
        """
        evaluation = self.evaluation
        against_booked = replace(
            evaluation,
            cube=evaluation.cube.with_average_weights(),
            by_group={name: cube.with_average_weights() for name, cube in evaluation.by_group.items()},
            by_input_bin={name: cube.with_average_weights() for name, cube in evaluation.by_input_bin.items()},
        )

        def distance(option: Evaluation) -> float:
            return sum(shift.psi for shift in input_shifts_in(ALL_ROWS, option, self.limits).values())

        if not self.model.metadata.applicants:
            return against_booked
        return min(against_booked, replace(against_booked, applicants=self.model.metadata.applicants), key=distance)

    @cached_property
    def latest(self) -> list[Scope]:
        return latest_months(self.evaluation.cube)

    @cached_property
    def headline_period(self) -> Scope:
        """The latest month, unless it has only begun or holds a few mistyped dates. Without months, it is all rows."""
        weights = [scope.of(self.volumes.cube).cells.weight.sum() for scope in self.latest]
        for scope, weight in zip(self.latest, weights, strict=True):
            if weight > _LEAST_HEADLINE_SHARE * max(weights):
                return scope
        return ALL_ROWS

    @property
    def reference_shares(self) -> dict[str, float]:
        """Of each decision, when the model was built. A card of format 1 has kept none."""
        applicants = self.volumes.applicants
        return applicants.by_decision if applicants else self.model.metadata.decision_shares

    @property
    def undated_rows(self) -> int:
        """Beside others that have a date."""
        rows = int(UNDATED_ROWS.of(self.evaluation.cube).cells.n.sum())
        return rows if rows < self.rows else 0

    @property
    def scopes(self) -> list[Scope]:
        """The latest month, where the loans have several, and last all rows. A broken feed may have lost its dates."""
        return [*self.latest, *([UNDATED_ROWS] if self.undated_rows else []), ALL_ROWS]

    @cached_property
    def limits(self) -> Thresholds:
        return Thresholds.model_validate(self.model.metadata.thresholds)

    @cached_property
    def is_own_table(self) -> bool:
        """Whether these are the very loans that the model was built from."""
        return table_counts(self.evaluation) == self.model.metadata.table_counts

    def settled(self, finding: Finding) -> Finding:
        """Not assessed, if it alerts on the model's own table or passes on a handful of rows.

        That table may differ from the training rows, as by later or rejected loans; but that is no change.
        """
        if finding.is_alert and self.is_own_table:
            reason = T("Not assessed: these are the loans that the model was built from, which its own report judges.")
        elif finding.status == "pass" and self.rows < self.limits.min_group:
            reason = T("Not assessed: there are too few rows.")
        else:
            return finding
        return replace(finding, status="not_assessed", message=sentences(reason, finding.message), advice="")
