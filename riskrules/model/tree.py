"""The one tree type, for every algorithm, and the rules at its leaves."""

import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from riskrules.core.text import T, Words, spelling_key
from riskrules.core.types import Array
from riskrules.model.base import REASONS, BaseModel, Decision, Scaling
from riskrules.model.condition import Condition, check_partition, merged, rule_words
from riskrules.model.schema import Column, Values

# Below this many leaves, testing all rows at each node beats sorting the rows into branches.
_FEW_LEAVES = 24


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


@dataclass(frozen=True)
class Tree:
    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        links = [(parent, child) for parent, node in enumerate(self.nodes) for child in node.children]
        if sorted(child for _, child in links) != list(range(1, len(self.nodes))) or not self.nodes:
            raise ValueError("the nodes do not form a tree")
        if any(child <= parent or self.nodes[child].condition is None for parent, child in links):
            raise ValueError("a node comes before its parent, or lacks a condition")

    def condition(self, index: int) -> Condition:
        condition = self.nodes[index].condition
        assert condition is not None
        return condition

    def check(self, columns: Mapping[str, Column]) -> None:
        for node in self.nodes:
            if branches := tuple(map(self.condition, node.children)):
                if branches[0].column not in columns:
                    raise ValueError(f"a node uses the unknown column {branches[0].column}")
                check_partition(branches, columns[branches[0].column])

    def walk(self) -> Iterator[tuple[int, ...]]:
        """Each node's trail of indices from the root, depth first."""
        stack: list[tuple[int, ...]] = [(0,)]
        while stack:
            trail = stack.pop()
            yield trail
            stack.extend((*trail, child) for child in reversed(self.nodes[trail[-1]].children))

    def address(self, trail: tuple[int, ...]) -> str:
        """A node's name in reports and overrides: the branches taken, as in 1.2."""
        steps = (self.nodes[parent].children.index(child) + 1 for parent, child in itertools.pairwise(trail))
        return ".".join(map(str, steps)) or "root"

    def node_name(self, trail: tuple[int, ...]) -> Words:
        return self.address(trail) if len(trail) > 1 else T("root")

    def merged_condition(self, trail: tuple[int, ...]) -> Condition:
        """The last node's condition, less what its ancestors have already ruled out."""
        name = self.condition(trail[-1]).column
        return next(c for c in merged(map(self.condition, trail[1:])) if c.column == name)

    @cached_property
    def leaf_counts(self) -> list[int]:
        counts = [1] * len(self.nodes)
        for index in reversed(range(len(self.nodes))):
            counts[index] = sum(counts[child] for child in self.nodes[index].children) or 1
        return counts

    def route(self, columns: Mapping[str, Column], values: Values, rows: int) -> Array:
        """The leaf of each row."""
        leaves = np.zeros(rows, np.int32)
        stack: list[tuple[int, Any]] = [(0, slice(None))]
        while stack:
            index, here = stack.pop()
            if self.leaf_counts[index] <= _FEW_LEAVES:
                leaves[here] = self._route_by_masks(index, columns, values, here)
                continue
            for child in self.nodes[index].children:
                name = self.condition(child).column
                taken = np.flatnonzero(self.condition(child).mask(columns[name], values[name][here]))
                if len(taken):
                    stack.append((child, taken if isinstance(here, slice) else here[taken]))
        return leaves

    def _route_by_masks(self, top: int, columns: Mapping[str, Column], values: Values, here: Any) -> Array | int:
        found: list[int] = []
        local: dict[str, Array] = {}

        def descend(index: int) -> Any:
            children = self.nodes[index].children
            if not children:
                found.append(index)
                return np.uint8(len(found) - 1)
            name = self.condition(children[0]).column
            if name not in local:
                local[name] = values[name][here]
            answer = last = descend(children[-1])
            for child in children[:-1]:
                taken = self.condition(child).mask(columns[name], local[name]).view(np.uint8)
                answer = answer ^ (taken * (descend(child) ^ last))  # a select without branches
            return answer

        position = descend(top)
        return np.array(found, np.int32).take(position)


@dataclass(frozen=True)
class Rule:
    id: int
    key: str
    trail: tuple[int, ...]
    conditions: tuple[Condition, ...]
    node: Node


@dataclass(frozen=True)
class TreeModel(BaseModel):
    tree: Tree
    algorithm: str = "cart"
    scaling: Scaling = Scaling()  # noqa: RUF009
    type: Literal["tree"] = "tree"

    def __post_init__(self) -> None:
        self.tree.check(self.column)
        if self.target.kind == "default" and not all(0 < node.value < 1 for node in self.tree.nodes):
            raise ValueError("a PD is not between 0 and 1")

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """One per leaf: the highest PD or amount first, or in the order of the classes."""
        nodes, sign = self.tree.nodes, 1 if self.target.kind == "class" else -1
        trails = sorted(
            (t for t in self.tree.walk() if not nodes[t[-1]].children), key=lambda t: sign * nodes[t[-1]].value
        )
        paths = [merged(map(self.tree.condition, trail[1:])) for trail in trails]
        return tuple(
            Rule(number, self._key(conditions), trail, conditions, nodes[trail[-1]])
            for number, (trail, conditions) in enumerate(zip(trails, paths, strict=True), 1)
        )

    def _key(self, conditions: tuple[Condition, ...]) -> str:
        parts = []
        for c in sorted(conditions, key=lambda c: spelling_key(c.column)):
            column = self.column[c.column]
            labels = sorted(spelling_key(column.categories[i].label) for i in c.named(column))
            codes = (c.codes_added(column), c.codes_removed(column))
            parts.append((spelling_key(c.column), c.missing, c.rest, c.low, c.high, labels, codes))
        # The letter stops a spreadsheet from reading a key such as 12e45678 as a number.
        return "r" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:9]

    @property
    def has_decisions(self) -> bool:
        return self.rules[0].node.decision is not None

    def node_words(self, trail: tuple[int, ...]) -> Words:
        return rule_words((self.tree.merged_condition(trail),) if len(trail) > 1 else (), self.column)

    def reasons(self, rule: Rule) -> list[str]:
        """The columns on the path that raised the PD most, in business wording."""
        if rule.node.decision == "approve":
            return []
        rises: Counter[str] = Counter()
        for parent, child in zip(rule.trail, rule.trail[1:], strict=False):
            column = self.column[self.tree.condition(child).column]
            rise = round((self.tree.nodes[child].value - self.tree.nodes[parent].value) * 1e6)
            for name in [term.column for term in column.terms] or [column.name]:
                rises[self.column[name].reason or self.column[name].label or name] += rise
        ranked = rises.most_common()
        # A rule declined by hand may have only lowered the PD; it still owes the applicant a reason.
        return [reason for reason, rise in ranked if rise > 0][: len(REASONS)] or [reason for reason, _ in ranked[:1]]

    @cached_property
    def results(self) -> dict[str, list[Any]]:
        """Each output's value for each rule."""
        target, values = self.target, [rule.node.value for rule in self.rules]
        results: dict[str, list[Any]] = {"rule_id": [rule.id for rule in self.rules]}
        if target.kind == "amount":
            return results | {"prediction": values}
        if target.kind == "class":
            typed = Column(target.column, "category", target.storage).typed
            return results | {"prediction": [typed(target.classes[int(value)]) for value in values]}
        results |= {"pd": values, "score": [self.scaling.score(pd) for pd in values]}
        if self.has_decisions:
            results["decision"] = [rule.node.decision for rule in self.rules]
            reasons = [self.reasons(rule) for rule in self.rules]
            results |= {name: [r[k] if k < len(r) else None for r in reasons] for k, name in enumerate(REASONS)}
        return results

    def rule_index(self, values: Values, rows: int) -> Array:
        """Each row's position in `rules`."""
        position = np.zeros(len(self.tree.nodes), np.uint32)
        position[[rule.trail[-1] for rule in self.rules]] = range(len(self.rules))
        return position.take(self.tree.route(self.column, values, rows))

    def outputs(self, values: Values, rows: int) -> dict[str, pl.Series]:
        index = pl.Series(self.rule_index(values, rows))
        return {
            name: pl.Series(name, results, pl.String if name in REASONS else None, strict=False).gather(index)
            for name, results in self.results.items()
        }

    def unseen(self, values: Values, rows: int) -> dict[str, Array]:
        index = self.rule_index(values, rows)
        found: dict[str, Array] = {}
        for position, node in enumerate(self.tree.nodes):
            if node.unseen:
                name = node.unseen.column
                below = np.array([position in rule.trail for rule in self.rules]).take(index)
                found[name] = found.get(name, False) | (below & node.unseen.mask(self.column[name], values[name]))
        return found
