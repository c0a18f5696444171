"""CART, and the setting that every tree algorithm grows in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.config import Config
from riskrules.learn.grower import Grower, Limits, Splitter
from riskrules.learn.outcome import Outcome
from riskrules.learn.overrides import Overrides
from riskrules.learn.selection import Grown
from riskrules.learn.sources import source_for
from riskrules.learn.splitter import Cart
from riskrules.learn.training import HeldOut, Training


@dataclass(frozen=True)
class Job:
    """Grow one tree for each entry of `held`, without its rows."""

    training: Training
    config: Config
    outcome: Outcome
    limits: Limits
    held: Sequence[HeldOut]

    def grower(self, splitter: Splitter | None = None, training: Training | None = None) -> Grower:
        bins = (training or self.training).bins
        hand = Overrides(self.config.overrides, bins) if self.config.overrides else None
        splitter = splitter or Cart(self.config.tree.category_penalty)
        return Grower(bins.layout, splitter, self.limits, len(self.outcome.units), hand)

    @property
    def shares(self) -> list[float]:
        """What the size limits are scaled by. The first tree is the one that gets published, so it keeps them."""
        return [1.0, *(part.kept_share for part in self.held[1:])]


def grow_cart(job: Job, splitter: Splitter | None = None) -> list[Grown]:
    saplings = job.grower(splitter).grow(source_for(job.training, job.outcome, job.held), job.outcome, job.shares)
    return [Grown(sapling, job.training, part) for sapling, part in zip(saplings, job.held, strict=True)]


def columns_per_node(setting: str | float | None, total: int) -> int | None:
    if setting is None:
        return None
    if isinstance(setting, str):
        return max(1, int(math.sqrt(total) if setting == "sqrt" else math.log2(total)))
    return max(1, int(setting * total if setting < 1 else setting))
