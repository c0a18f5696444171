"""A tree as nodes with conditions, and the way down it. Every algorithm and every ensemble ends in these."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from riskrules.core.types import Array
from riskrules.model.condition import Condition, check_partition, merged
from riskrules.model.decisions import Decision
from riskrules.model.schema import Column, Values

# The indices of the nodes from the root down to one node.
Trail = tuple[int, ...]

# Up to this many leaves, testing all rows at each node beats sorting the rows into branches.
_FEW_LEAVES = 12


@dataclass(frozen=True)
class Node:
    """Nodes are stored parents first; the root is node 0 and has no condition."""

    value: float  # the PD, the amount, or the index of the class
    rows: int = 0
    weight: float = 0.0
    condition: Condition | None = None
    children: tuple[int, ...] = ()
    shares: tuple[float, ...] = ()  # of each class
    gain: float = 0.0  # the split's fall in impurity
    unseen: Condition | None = None  # values too rare here to have learnt their branch
    decision: Decision | None = None
    reasons: tuple[int, ...] = ()  # for that decision, by their positions in the model's list; the weightiest first


@dataclass(frozen=True)
class Tree:
    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        links = [(parent, child) for parent, node in enumerate(self.nodes) for child in node.children]
        children = sorted(child for _, child in links)
        if not self.nodes or children != list(range(1, len(self.nodes))):
            raise ValueError("the nodes do not form a tree")
        if any(child <= parent or self.nodes[child].condition is None for parent, child in links):
            raise ValueError("a node comes before its parent, or lacks a condition")

    def condition(self, index: int) -> Condition:
        """Of any node but the root."""
        condition = self.nodes[index].condition
        assert condition is not None
        return condition

    def check(self, columns: Mapping[str, Column]) -> None:
        """Raise unless the branches of each node divide the values of one of these columns."""
        for node in self.nodes:
            if not node.children:
                continue
            branches = tuple(self.condition(child) for child in node.children)
            name = branches[0].column
            if name not in columns:
                raise ValueError(f"a node uses the unknown column {name}")
            check_partition(branches, columns[name])

    def walk(self) -> Iterator[Trail]:
        """Each node's trail, depth first."""
        stack: list[Trail] = [(0,)]
        while stack:
            trail = stack.pop()
            yield trail
            stack.extend((*trail, child) for child in reversed(self.nodes[trail[-1]].children))

    def address(self, trail: Trail) -> str:
        """A node's name in reports and overrides: the branches taken, as in 1.2."""
        branches = [self.nodes[parent].children.index(child) + 1 for parent, child in pairwise(trail)]
        return ".".join(map(str, branches)) or "root"

    def path_conditions(self, trail: Trail) -> tuple[Condition, ...]:
        """What a loan meets on its way to the node, as one condition per column."""
        return merged(self.condition(index) for index in trail[1:])

    def merged_condition(self, trail: Trail) -> Condition:
        """The last node's condition, less what its ancestors have already ruled out."""
        name = self.condition(trail[-1]).column
        (condition,) = merged(own for own in map(self.condition, trail[1:]) if own.column == name)
        return condition

    @cached_property
    def leaf_counts(self) -> list[int]:
        """The number of leaves at or below each node."""
        counts = [1] * len(self.nodes)
        for index in reversed(range(len(self.nodes))):
            if self.nodes[index].children:
                counts[index] = sum(counts[child] for child in self.nodes[index].children)
        return counts

    def route(self, columns: Mapping[str, Column], values: Values, rows: int) -> Array:
        """The index of each row's leaf."""
        leaves = np.zeros(rows, np.int32)
        # A slice stands for all rows, and spares copying them.
        waiting: list[tuple[int, slice | Array]] = [(0, slice(None))]
        while waiting:
            index, here = waiting.pop()
            if self.leaf_counts[index] <= _FEW_LEAVES:
                leaves[here] = self._route_by_masks(index, columns=columns, values=values, here=here)
                continue
            for child in self.nodes[index].children:
                condition = self.condition(child)
                taken = np.flatnonzero(condition.mask(columns[condition.column], values[condition.column][here]))
                if len(taken):
                    waiting.append((child, taken if isinstance(here, slice) else here[taken]))
        return leaves

    def _route_by_masks(
        self, top: int, *, columns: Mapping[str, Column], values: Values, here: slice | Array
    ) -> Array | np.int32:
        """The leaves below `top` of the rows `here`, found by testing all of those rows at every node."""
        leaves: list[int] = []
        values_here = cache(lambda name: values[name][here])
        position = self._leaf_positions(top, columns=columns, values_of=values_here, leaves=leaves)
        return np.array(leaves, np.int32).take(position)

    def _leaf_positions(
        self, index: int, *, columns: Mapping[str, Column], values_of: Callable[[str], Array], leaves: list[int]
    ) -> Array | np.uint8:
        """Each row's position in `leaves`, were it to reach this node. The leaves below it are added there."""
        children = self.nodes[index].children
        if not children:
            leaves.append(index)
            return np.uint8(len(leaves) - 1)
        name = self.condition(children[0]).column
        in_last_branch = self._leaf_positions(children[-1], columns=columns, values_of=values_of, leaves=leaves)
        position = in_last_branch
        for child in children[:-1]:
            is_taken = self.condition(child).mask(columns[name], values_of(name)).view(np.uint8)
            in_branch = self._leaf_positions(child, columns=columns, values_of=values_of, leaves=leaves)
            # np.where(is_taken, in_branch, position), in bit operations, which are several times faster.
            position = position ^ (is_taken * (in_branch ^ in_last_branch))
        return position
