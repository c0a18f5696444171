"""The analyst's overrides of the tree's shape: forced splits, banned columns and merged branches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.hand_settings import NODE_ADDRESS
from riskrules.config.schema import Override
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import Bins
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.training import HeldOut, Training
from riskrules.learn.tree import kernels
from riskrules.learn.tree.binned_tree import SEVERAL_CUTS, BinnedTree, address_key
from riskrules.learn.tree.candidates import NO_SPLIT, Candidates, Nodes, Splitter
from riskrules.learn.tree.forced_splits import ForcedSplit
from riskrules.learn.tree.level import Level

_ANY_LIMIT = (
    "its loans all have one outcome or one value, or the split would break tree.min_samples_leaf, "
    "tree.min_samples_split, tree.max_depth, a ban or a monotone column. "
    "Change the split or the limit."
)


def node_address(index: int, override: Override) -> str:
    """The override's node, such as root or 1.2. `index` is its position in the config, for the error."""
    address = (override.node or "").strip().lower()
    if not NODE_ADDRESS.fullmatch(address):
        raise SettingError(
            f"overrides.{index}.node", f"'{override.node}' is no node. Write root, or branches as in 1.2."
        )
    return address


def columns_using(bins: Bins, names: Sequence[str]) -> list[int]:
    """The positions of the named columns, and of the oblique sums that hold one of them."""
    return [
        j
        for j, binned in enumerate(bins.binned)
        if binned.column.name in names or any(term.column in names for term in binned.column.terms)
    ]


@dataclass(frozen=True, kw_only=True)
class _NodeOverride:
    index: int  # in the config
    settings: Override
    key: int  # of its node

    @property
    def depth(self) -> int:
        address = node_address(self.index, self.settings)
        return 0 if address == "root" else len(address.split("."))

    def cannot_split(self, cause: str) -> SettingError:
        return SettingError(
            f"overrides.{self.index}.split",
            f"node {self.settings.node} cannot be split on '{self.settings.split}' like this: {cause}",
        )

    def no_such_node(self) -> SettingError:
        return SettingError(
            f"overrides.{self.index}.node",
            f"the tree has no node {self.settings.node}. The Tree sheet names the nodes.",
        )


class NodeOverrides:
    """The overrides that name a node. They apply to the folds too, so that those test the analyst's tree."""

    def __init__(self, overrides: Sequence[Override], bins: Bins) -> None:
        self.bins = bins
        self.overrides = [
            _NodeOverride(index=index, settings=settings, key=address_key(node_address(index, settings)))
            for index, settings in enumerate(overrides)
            if settings.node
        ]
        self.forced_splits: dict[int, ForcedSplit] = {}  # by the key of their node
        for override in self.overrides:
            settings = override.settings
            if not settings.split:
                continue
            key = f"overrides.{override.index}"
            if override.key in self.forced_splits:
                raise SettingError(
                    key, f"node {settings.node} is split twice. List all cuts in one, as in at: [30, 45]."
                )
            column = bins.position[settings.split]
            self.forced_splits[override.key] = ForcedSplit.of(
                settings, key=key, column=column, binned=bins.binned[column]
            )

    @property
    def forces_splits(self) -> bool:
        return bool(self.forced_splits)

    @property
    def route_width(self) -> int:
        widths = [forced.binned.width for forced in self.forced_splits.values() if len(forced.cuts) > 1]
        return max([int(self.bins.layout.listed.max()), *widths])

    def apply(
        self, candidates: Candidates, *, nodes: Nodes, level: Level, outcome: TargetStatistics, splitter: Splitter
    ) -> None:
        """Rule out the banned columns, and make each forced split win if it is allowed."""
        for override in self.overrides:
            if override.settings.ban:
                is_here = level.nodes.key == override.key
                level.banned[np.ix_(is_here, columns_using(self.bins, override.settings.ban))] = True
        is_banned = np.take_along_axis(level.banned[nodes.positions], nodes.columns, axis=1)
        candidates.merit[is_banned] = NO_SPLIT

        for key, forced in self.forced_splits.items():
            is_here = level.nodes.key[nodes.positions] == key
            for node, j in np.argwhere(is_here[:, np.newaxis] & (nodes.columns == forced.column) & ~is_banned):
                division = forced.best(nodes.only(node, j), layout=self.bins.layout, outcome=outcome, splitter=splitter)
                if division is None:
                    continue
                position = nodes.positions[node]
                candidates.merit[node, j] = np.inf
                candidates.gain[node, j] = division.gain(outcome)
                candidates.cut[node, j] = division.cut
                if division.cut == SEVERAL_CUTS:
                    level.nodes.routes[position, : forced.binned.width] = division.branches
                else:
                    candidates.routes[node, j, : forced.binned.listed] = division.branches[: forced.binned.listed]
                level.nodes.forced[position] = True
                level.places_blanks[position] = forced.blanks is not None

    def check_grown(
        self, binned_tree: BinnedTree, *, training: Training, held: HeldOut, outcome: TargetStatistics, min_leaf: int
    ) -> None:
        """Raise unless the unpruned tree, which did not see the rows `held`, has every named node and forced split."""
        # From the root down, since a split that fails takes the nodes below it along.
        for override in sorted(self.overrides, key=lambda override: override.depth):
            is_here = binned_tree.key == override.key
            if not is_here.any():
                raise override.no_such_node()
            if not override.settings.split or binned_tree.forced[is_here].all():
                continue
            forced = self.forced_splits[override.key]
            obstacle = None
            if forced.is_spelt_out:
                node = int(is_here.argmax())
                histogram = _histogram(binned_tree, node, forced.column, training=training, held=held, outcome=outcome)
                direction = self.bins.layout.monotone[forced.column]
                obstacle = forced.obstacle(histogram, outcome=outcome, min_leaf=min_leaf, direction=direction)
            raise override.cannot_split(obstacle or _ANY_LIMIT)

    def check_recounted(self, binned_tree: BinnedTree, *, before: BinnedTree) -> None:
        """Raise if counting the held-out rows into the tree has cost it a forced split."""
        lost = np.setdiff1d(before.key[before.forced & before.is_split], binned_tree.key[binned_tree.is_split])
        for override in self.overrides:
            if override.settings.split and override.key in lost.tolist():
                raise override.cannot_split(
                    "on all training rows, it or a split above it breaks a monotone column or tree.min_samples_leaf. "
                    "Change the split or the limit."
                )

    def merged(self, binned_tree: BinnedTree) -> BinnedTree:
        """The pruned tree, with a leaf in place of each node that is to be merged."""
        stays_split = binned_tree.is_split
        for override in self.overrides:
            if not override.settings.merge:
                continue
            is_here = binned_tree.key == override.key
            if not is_here.any():
                raise override.no_such_node()
            if binned_tree.is_leaf[is_here].all():
                raise SettingError(
                    f"overrides.{override.index}.merge",
                    f"node {override.settings.node} is a leaf; name the node above it.",
                )
            stays_split[is_here] = False
        return binned_tree.pruned(stays_split)


def _histogram(
    binned_tree: BinnedTree, node: int, column: int, *, training: Training, held: HeldOut, outcome: TargetStatistics
) -> Array:
    """[code, channel]: of one column, over the rows that reached the node."""
    # `count` may be sent to other processes, so it must not refer to the training rows.
    layout = training.bins.layout
    # Nodes are stored level by level, so this keeps the node's number.
    shallow = binned_tree.pruned(binned_tree.depth < binned_tree.depth[node])

    def count(block: BinnedRows) -> Array:
        rows = held.rows(block)
        rows = rows[shallow.leaves_of(block.codes, rows, layout) == node]
        histogram = np.zeros((layout.widths[column], outcome.channel_count), np.int64)
        codes = block.codes[rows, column].astype(np.int32)
        kernels.sum_by_leaf(codes, rows=rows, channels=outcome.channels(block), out=histogram)
        return histogram

    return training.blocks.reduce(count, add)
