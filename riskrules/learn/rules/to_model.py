"""From the flags that the search found to an immutable model."""

from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import used_columns
from riskrules.learn.rules.binned_rules import FoundFlags
from riskrules.learn.score_bands import with_bands
from riskrules.learn.training import Training
from riskrules.model.flags import Flag, Flags
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling


@dataclass(frozen=True, kw_only=True)
class FittedFlags:
    flags: Flags
    found: FoundFlags


@dataclass(frozen=True)
class FlagScores:
    """The flags, for scoring binned rows."""

    found: FoundFlags

    @property
    def scores(self) -> Array:
        return np.arange(self.found.base - sum(self.found.costs), self.found.base + 1)

    def above_lowest(self, block: BinnedRows) -> Array:
        above = np.zeros(len(block.y), np.int64)
        for rule, cost in zip(self.found.rules, self.found.costs, strict=True):
            above += cost * ~rule.holds(block)
        return above


def flags_model(found: FoundFlags, training: Training, metadata: Metadata, scaling: Scaling) -> Flags:
    """Without its cut-offs."""
    flags = tuple(
        Flag(conditions=rule.model_conditions(training.bins), cost=int(cost))
        for rule, cost in zip(found.rules, found.costs, strict=True)
    )
    positions = [condition.position for rule in found.rules for condition in rule.conditions]
    model = Flags(
        metadata=metadata,
        columns=used_columns(training.bins, positions),
        base=int(found.base),
        flags=flags,
        scaling=scaling,
    )
    return with_bands(model, FlagScores(found), training)
