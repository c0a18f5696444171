"""A tree as a model: one rule table, with a rule for each leaf."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import ClassVar

import numpy as np

from riskrules.core.text import T, Words, joined, plain_number
from riskrules.core.types import Array, Scalar
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.decisions import REASONS
from riskrules.model.nodes import Node, Trail, Tree
from riskrules.model.rating import grade_positions
from riskrules.model.reason_steps import ReasonsByRule
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import LeafTable, Rule, RuleTable, rule_key
from riskrules.model.scaling import Scaling
from riskrules.model.schema import Values, class_values
from riskrules.model.segments import Segments
from riskrules.model.steps import DecideByRule, Step
from riskrules.model.wording import rule_words


@dataclass(frozen=True, kw_only=True)
class Leaf:
    """A rule, with its place in the tree."""

    id: int
    key: str
    trail: Trail
    conditions: tuple[Condition, ...]
    node: Node


@dataclass(frozen=True)
class TreeModel(BaseModel):
    type_name: ClassVar[str] = "tree"

    tree: Tree
    algorithm: str = "cart"
    scaling: Scaling = Scaling()  # noqa: RUF009
    reasons: tuple[Reason, ...] = ()

    def __post_init__(self) -> None:
        self.tree.check(self.column)
        if self.target.kind == "default" and not all(0 < node.value < 1 for node in self.tree.nodes):
            raise ValueError("a PD is not between 0 and 1")

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        """The highest PD or amount first, or in the order of the classes."""
        nodes = self.tree.nodes
        trails = [trail for trail in self.tree.walk() if not nodes[trail[-1]].children]
        trails.sort(key=lambda trail: nodes[trail[-1]].value, reverse=self.target.kind != "class")
        leaves = []
        for number, trail in enumerate(trails, 1):
            conditions = self.tree.path_conditions(trail)
            key = rule_key(conditions, self.column)
            leaves.append(Leaf(id=number, key=key, trail=trail, conditions=conditions, node=nodes[trail[-1]]))
        return tuple(leaves)

    @cached_property
    def table(self) -> RuleTable:
        rules = tuple(
            Rule(title=self._title(leaf), conditions=leaf.conditions, values=self._values(leaf)) for leaf in self.leaves
        )
        outputs = [name for name in rules[0].values if name not in ("decision", *REASONS)]
        rule_of_node = np.zeros(len(self.tree.nodes), np.uint32)
        rule_of_node[[leaf.trail[-1] for leaf in self.leaves]] = range(len(rules))
        return LeafTable(
            name="Rules",
            hit_policy="unique",
            columns=self.column,
            output_types={name: _common_type([rule.values[name] for rule in rules]) for name in outputs},
            rules=rules,
            id_output="rule_id",
            tree=self.tree,
            rule_of_node=rule_of_node,
        )

    @property
    def tables(self) -> tuple[RuleTable, ...]:
        return (self.table,)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        decisions = tuple(leaf.node.decision for leaf in self.leaves if leaf.node.decision)
        if not decisions:
            return ()
        reasons = [self._reasons(leaf) for leaf in self.leaves]
        return self.unless_incomplete(
            DecideByRule(id_output="rule_id", by_rule=decisions),
            ReasonsByRule(id_output="rule_id", by_rule=reasons, columns=self.column),
        )

    @cached_property
    def output_types(self) -> dict[str, type]:
        """The rule's own come first."""
        return dict(self.table.output_types) | super().output_types

    @cached_property
    def segments(self) -> Segments:
        nodes = [leaf.node for leaf in self.leaves]
        class_shares = []
        if self.target.kind != "amount":
            class_shares = [node.shares or (1 - node.value, node.value) for node in nodes]
        segments = Segments.rules("rule_id", training_rows=[node.rows for node in nodes])
        return replace(
            segments,
            training_weights=[node.weight for node in nodes] if self.spec.weight else (),
            predictions=[node.value for node in nodes],
            class_shares=class_shares,
        )

    def rule_records(self) -> list[dict[str, Scalar | Words]]:
        return [
            {"rule_id": leaf.id, **record, "train_n": leaf.node.rows}
            for leaf, record in zip(self.leaves, super().rule_records(), strict=True)
        ]

    @property
    def adverse_words(self) -> dict[str, Words]:
        """Where each decision but an approval applies."""
        words: dict[str, Words] = {}
        for decision in ("decline", "refer"):
            if ids := [str(leaf.id) for leaf in self.leaves if leaf.node.decision == decision]:
                words[decision] = T("rule {rule}", rule=joined(ids))
        return words

    def prediction(self, node: Node) -> Scalar:
        """A node's PD, amount or class."""
        return class_values(self.target)[int(node.value)] if self.target.kind == "class" else node.value

    def node_words(self, trail: Trail) -> Words:
        """The condition that a node adds to those above it."""
        conditions = (self.tree.merged_condition(trail),) if len(trail) > 1 else ()
        return rule_words(conditions, self.column)

    def unseen(self, values: Values, rows: int) -> dict[str, Array]:
        if not self._rules_below_unseen:
            return {}
        rule_index = self.table.rule_index(values, rows)
        found: dict[str, Array] = {}
        for condition, is_below in self._rules_below_unseen.items():
            name = condition.column
            suspects = np.flatnonzero(condition.mask(self.column[name], values[name]))
            is_unseen = found.setdefault(name, np.zeros(rows, bool))
            is_unseen[suspects] |= is_below.take(rule_index.take(suspects))
        return found

    @cached_property
    def _rules_below_unseen(self) -> dict[Condition, Array]:
        """For the values that some nodes saw too little of: a mask of the rules below those nodes."""
        found = {node.unseen: np.zeros(len(self.leaves), bool) for node in self.tree.nodes if node.unseen}
        for position, leaf in enumerate(self.leaves):
            for index in leaf.trail:
                if condition := self.tree.nodes[index].unseen:
                    found[condition][position] = True
        return found

    def _title(self, leaf: Leaf) -> str:
        """A class is the user's text, so it is left out. A % sign would upset drivers that fill in parameters."""
        node = leaf.node
        facts: list[str] = [node.decision] if node.decision else []
        if self.target.kind != "class":
            facts.append(f"{'PD' if self.target.kind == 'default' else 'prediction'} {plain_number(node.value)}")
        return ", ".join([f"Rule {leaf.id} ({leaf.key})", *facts])

    def _values(self, leaf: Leaf) -> dict[str, Scalar]:
        node = leaf.node
        if self.target.kind != "default":
            return {"rule_id": leaf.id, "prediction": self.prediction(node)}
        values: dict[str, Scalar] = {"rule_id": leaf.id, "pd": node.value, "score": self.scaling.score(node.value)}
        if self.grades:
            values["grade"] = self.grades[grade_positions(self.grades, np.array(node.value))].name
        if node.decision:
            values["decision"] = node.decision
            reasons = [reason.within(leaf.conditions) for reason in self._reasons(leaf)]
            values.update(zip_longest(REASONS, [reason.wording(self.metadata.language) for reason in reasons]))
        return values

    def _reasons(self, leaf: Leaf) -> list[Reason]:
        """Where the leaf's conditions leave one wording, it is fixed, and the exports need no test for it."""
        reasons = []
        for position in leaf.node.reasons:
            possible = self.reasons[position].within(leaf.conditions)
            reasons.append(Reason.fixed(possible.texts[0]) if possible.is_fixed else self.reasons[position])
        return reasons


def _common_type(values: list[Scalar]) -> type:
    types = set(map(type, values))
    return float if float in types else types.pop()
