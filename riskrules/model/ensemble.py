"""A forest or a boosted ensemble: a challenger that can be saved and scored, but not read or signed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.base import BaseModel
from riskrules.model.schema import Values
from riskrules.model.tree import Tree


@dataclass(frozen=True)
class Ensemble(BaseModel):
    """The leaf values of all trees add up, from `start`, to a mean or to log odds."""

    trees: tuple[Tree, ...]
    start: float
    log_odds: bool
    type: Literal["ensemble"] = "ensemble"

    def __post_init__(self) -> None:
        for tree in self.trees:
            tree.check(self.column)

    def outputs(self, values: Values, rows: int) -> dict[str, pl.Series]:
        total = np.full(rows, self.start)
        for tree in self.trees:
            total += np.array([node.value for node in tree.nodes]).take(tree.route(self.column, values, rows))
        if self.target.kind == "amount":
            return {"prediction": pl.Series(total)}
        return {"pd": pl.Series(np.clip(logistic(total) if self.log_odds else total, 1e-6, 1 - 1e-6))}


def logistic(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(log_odds, -500, 500)))
