"""CART, and the setting that every tree algorithm grows in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.config import Config
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import HeldOut, Training
from riskrules.learn.tree.grower import Grower, Limits, Splitter
from riskrules.learn.tree.histograms import source_for
from riskrules.learn.tree.overrides import Overrides
from riskrules.learn.tree.selection import Grown
from riskrules.learn.tree.splitter import Cart


@dataclass(frozen=True)
class Job:
    """Grow one tree for each entry of `held`, without its rows."""

    training: Training
    config: Config
    outcome: TargetStatistics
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
    binned_trees = job.grower(splitter).grow(source_for(job.training, job.outcome, job.held), job.outcome, job.shares)
    return [Grown(binned_tree, job.training, part) for binned_tree, part in zip(binned_trees, job.held, strict=True)]


def columns_per_node(setting: str | float | None, total: int) -> int | None:
    if setting is None:
        return None
    if isinstance(setting, str):
        return max(1, int(math.sqrt(total) if setting == "sqrt" else math.log2(total)))
    return max(1, int(setting * total if setting < 1 else setting))
