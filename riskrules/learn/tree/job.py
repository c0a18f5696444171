"""What every tree algorithm is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from riskrules.config import Config
from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import HeldOut, Training
from riskrules.learn.tree.binned_tree import BinnedTree
from riskrules.learn.tree.candidates import Splitter
from riskrules.learn.tree.grower import Grower, GrowerSettings
from riskrules.learn.tree.histograms import Source, source_for
from riskrules.learn.tree.overrides import NodeOverrides


@dataclass(frozen=True, kw_only=True)
class GrownTree:
    binned_tree: BinnedTree  # whose stats count real outcomes
    training: Training  # whose bins its columns and codes refer to
    held: HeldOut  # the rows that it did not see


@dataclass(frozen=True, kw_only=True)
class Job:
    """Grow one tree for each entry of `held`, on the other rows. The first becomes the model; the rest are folds."""

    training: Training
    config: Config
    outcome: TargetStatistics
    settings: GrowerSettings
    held: Sequence[HeldOut]
    shares: Sequence[float]  # for each tree, what the minimum sizes of its nodes are scaled by
    root: Array | None = None  # the `root_histograms` of the training rows under `plain_statistics`, if at hand

    @property
    def cut_margin(self) -> float:
        """In the splitter's chi-square, which takes every row for the same evidence whatever its weight."""
        training = self.training
        if not training.cut_margin:
            return 0.0
        evidence = training.evidence_per_row if training.target.kind == "default" else training.effective_share
        return training.cut_margin / evidence

    def grower(self, splitter: Splitter) -> Grower:
        bins = self.training.bins
        return Grower(
            layout=bins.layout,
            splitter=splitter,
            settings=self.settings,
            channel_count=self.outcome.channel_count,
            overrides=NodeOverrides(self.config.overrides, bins) if self.config.overrides else None,
        )

    def grow(self, splitter: Splitter, source: Source | None = None) -> list[GrownTree]:
        """Grow all trees together; from the training rows as they are, unless a source is given."""
        source = source or source_for(self.training, self.outcome, self.held)
        binned_trees = self.grower(splitter).grow(source, self.outcome, shares=self.shares)
        return [
            GrownTree(binned_tree=binned_tree, training=self.training, held=held)
            for binned_tree, held in zip(binned_trees, self.held, strict=True)
        ]

    def per_tree(self) -> list["Job"]:
        """A job for each tree, for algorithms that cannot grow them together."""
        return [replace(self, held=[held], shares=[share]) for held, share in zip(self.held, self.shares, strict=True)]

    def without_min_gain(self) -> "Job":
        """For splitters that give tree.min_gain a meaning of their own."""
        return replace(self, settings=replace(self.settings, min_gain=0))
