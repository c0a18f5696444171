"""The groups in which a model's loans are reported and monitored: its rules, or bands of its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from riskrules.core.text import T, Words, visible
from riskrules.core.types import Array


@dataclass(frozen=True, kw_only=True)
class Segments:
    """Ranges of one output; make them by `rules` or `bands`. A segment holds the values up to its edge."""

    key: Literal["rule_id", "score_band", "segment"]  # of the column that names the segments in a result table
    names: Sequence[int] | Sequence[str]
    phrases: Sequence[Words] = ()  # how a sentence names each of a strategy's segments
    output: str
    edges: Sequence[int]
    training_rows: Sequence[int]
    training_weights: Sequence[float] = ()  # on any scale, where the model has kept them
    # Where all loans of a segment get the same: the PD, the amount or the position of the class.
    predictions: Sequence[float] = ()
    class_shares: Sequence[Sequence[float]] = ()  # [segment][class]; good and bad count as two classes
    # The first so many segments hold the loans that a strategy's rules stop, before any cut-off.
    stopping_rules: int = 0

    @staticmethod
    def rules(id_output: str, *, training_rows: Sequence[int]) -> "Segments":
        """A segment for each rule of the table that has this `id_output`."""
        ids = list(range(1, len(training_rows) + 1))
        return Segments(key="rule_id", names=ids, output=id_output, edges=ids[:-1], training_rows=training_rows)

    @staticmethod
    def bands(output: str, *, edges: Sequence[int], training_rows: Sequence[int]) -> "Segments":
        names = ["–"]
        if edges:
            middle = [f"{low + 1} – {high}" for low, high in pairwise(edges)]
            names = [f"≤ {edges[0]}", *middle, f"≥ {edges[-1] + 1}"]
        return Segments(key="score_band", names=names, output=output, edges=edges, training_rows=training_rows)

    def __len__(self) -> int:
        return len(self.names)

    def words(self, position: int) -> Words:
        """How a sentence names a segment."""
        if self.phrases:
            return self.phrases[position]
        name = self.names[position]
        if self.key == "rule_id":
            return T("rule {rule}", rule=name)
        return T("score {band}", band=name) if self.key == "score_band" else visible(str(name))

    def names_where(self, is_meant: Array) -> list[int | str]:
        return [self.names[position] for position in np.flatnonzero(is_meant).tolist()]

    def index(self, output: Array) -> Array:
        """The position of the segment that holds each value."""
        return np.searchsorted(self.edges, output)
