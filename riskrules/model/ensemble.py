"""A forest or a boosted ensemble: a challenger that can be saved and scored, but not read or signed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from riskrules.model.base import BaseModel
from riskrules.model.nodes import Tree
from riskrules.model.rating import grade_positions
from riskrules.model.rule_table import Hits, RuleTable
from riskrules.model.scaling import HIGHEST_PD, LOWEST_PD, logistic
from riskrules.model.schema import Values
from riskrules.model.segments import Segments
from riskrules.model.steps import Outputs


@dataclass(frozen=True)
class Ensemble(BaseModel):
    """The leaf values of all trees add up, from `start`, to a mean or to log odds."""

    type_name: ClassVar[str] = "ensemble"

    trees: tuple[Tree, ...]
    start: float
    log_odds: bool

    def __post_init__(self) -> None:
        for tree in self.trees:
            tree.check(self.column)

    @property
    def tables(self) -> tuple[RuleTable, ...]:
        return ()

    @property
    def segments(self) -> Segments:
        return Segments.bands(self._output, edges=(), training_rows=(0,))

    @cached_property
    def output_types(self) -> dict[str, type]:
        return {self._output: float, "grade": str} if self.grades else {self._output: float}

    @property
    def _output(self) -> str:
        return "prediction" if self.target.kind == "amount" else "pd"

    def combine(self, hits: Sequence[Hits], values: Values, *, rows: int, wanted: Collection[str]) -> Outputs:
        total = np.full(rows, self.start)
        for tree in self.trees:
            node_values = np.array([node.value for node in tree.nodes])
            total += node_values.take(tree.route(self.column, values, rows))
        if self.log_odds:
            total = logistic(total)
        if self.target.kind == "amount":
            return {"prediction": pl.Series(total)}
        pds = self.shift.applied(np.clip(total, LOWEST_PD, HIGHEST_PD))
        outputs = {"pd": pl.Series(pds)}
        if self.grades:
            names = pl.Series([grade.name for grade in self.grades])
            outputs["grade"] = names.gather(grade_positions(self.grades, pds))
        return outputs
