"""Reading a fitted scikit-learn tree. Only its attributes are read, so scikit-learn is never imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskrules.core.errors import InputError
from riskrules.core.types import Array
from riskrules.learn.tree.imported_cuts import branches
from riskrules.model.condition import Condition
from riskrules.model.nodes import Node, Tree
from riskrules.model.scaling import published_pd
from riskrules.model.schema import BLANK, Column, Values

IMPORTED = "scikit-learn"  # the algorithm that the model names
MAX_LEAVES = 5000
MAX_DEPTH = 200

_TREE_CLASSES = ("DecisionTreeClassifier", "DecisionTreeRegressor")  # ExtraTree's are their subclasses
# What to import in place of another estimator, by an attribute that only its kind has.
_ADVICE = {
    "steps": "Import its last step, pipeline[-1], with X as the earlier steps transform it.",
    "best_estimator_": "Import its best_estimator_.",
    "estimators_": "An ensemble has no one set of rules, though each of its trees can be imported.",
}


@dataclass(frozen=True, kw_only=True)
class SklearnTree:
    """The arrays are [node], with parents before their children."""

    names: list[str] | None  # of the features, if it was fitted on a frame
    width: int
    classes: list[Any] | None  # None for a regressor
    has_class_weights: bool
    feature: Array
    threshold: Array
    blanks_go_left: Array
    children: Array  # [node, 2]: -1 at a leaf
    value: Array  # [node, class]: shares; for a regressor [node, 1]: the prediction
    cost: Array  # weight times impurity, as a share of the root's weight

    @staticmethod
    def of(estimator: Any) -> "SklearnTree":
        _check_estimator(estimator)
        tree = estimator.tree_
        names = getattr(estimator, "feature_names_in_", None)
        return SklearnTree(
            names=None if names is None else [str(name) for name in names],
            width=estimator.n_features_in_,
            classes=estimator.classes_.tolist() if hasattr(estimator, "classes_") else None,
            has_class_weights=getattr(estimator, "class_weight", None) is not None,
            feature=tree.feature,
            threshold=tree.threshold,
            blanks_go_left=tree.missing_go_to_left.astype(bool),
            children=np.column_stack([tree.children_left, tree.children_right]),
            value=tree.value[:, 0],
            cost=tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0],
        )

    @property
    def splits(self) -> list[int]:
        return np.flatnonzero(self.children[:, 0] >= 0).tolist()

    @property
    def used_features(self) -> list[int]:
        return np.unique(self.feature[self.splits]).tolist()

    def nodes(self, kind: str, *, is_bad: Sequence[bool]) -> list[Node]:
        """With what each predicts. `is_bad` is [class], for a good-or-bad outcome."""
        if kind == "amount":
            return [Node(value=amount) for amount in self.value[:, 0].tolist()]
        if kind == "default":
            return [Node(value=published_pd(pd)) for pd in self.value[:, list(is_bad)].sum(axis=1)]
        return [Node(value=float(shares.argmax()), shares=tuple(shares.round(9).tolist())) for shares in self.value]

    def shaped(self, nodes: Sequence[Node], columns: Mapping[int, Column], *, whole_cuts: bool) -> Tree:
        """Give the nodes their children and conditions. `columns` are by the feature's position."""
        shaped = list(nodes)
        for node in self.splits:
            column = columns[int(self.feature[node])]
            children = self.children[node].tolist()
            gain = float(f"{self.cost[node] - self.cost[children].sum():.9g}")
            shaped[node] = replace(shaped[node], children=tuple(children), gain=gain)
            conditions = branches(
                column,
                float(self.threshold[node]),
                blanks_go_left=bool(self.blanks_go_left[node]),
                is_whole=whole_cuts and column.storage == "integer",
            )
            for child, condition in zip(children, conditions, strict=True):
                shaped[child] = replace(shaped[child], condition=condition)
        tree = Tree(tuple(shaped))
        _check_reachable(tree)
        return tree


def _check_estimator(estimator: Any) -> None:
    kind = type(estimator).__name__
    if not any(
        own.__name__ in _TREE_CLASSES and own.__module__.startswith("sklearn.") for own in type(estimator).__mro__
    ):
        advice = next((words for attribute, words in _ADVICE.items() if hasattr(estimator, attribute)), "")
        expected = "Expected a fitted DecisionTreeClassifier or DecisionTreeRegressor of scikit-learn"
        raise InputError(f"{expected}, but got {kind}. {advice}".strip())
    if not hasattr(estimator, "tree_"):
        raise InputError(f"This {kind} is not fitted. Call its fit first.")
    if estimator.n_outputs_ > 1:
        raise InputError(
            f"This {kind} is multi-output: it predicts {estimator.n_outputs_} outputs, and a model has one. "
            "Fit a tree for each."
        )
    tree = estimator.tree_
    if tree.n_leaves > MAX_LEAVES or tree.max_depth > MAX_DEPTH:
        raise InputError(
            f"This {kind} has {tree.n_leaves:,} leaves and a depth of {tree.max_depth:,}; the limits are "
            f"{MAX_LEAVES:,} and {MAX_DEPTH}. Fit it with max_leaf_nodes, max_depth or ccp_alpha."
        )


def _check_reachable(tree: Tree) -> None:
    """A rule that no value meets shows that a column's type is narrower than it was in training."""
    for trail in tree.walk():
        if len(trail) > 1 and (condition := tree.merged_condition(trail)).is_empty:
            raise InputError(
                f"The tree tells values of column '{condition.column}' apart that its type in X cannot hold. "
                "Give that column as float64."
            )


def node_sums(tree: Tree, leaves: Array, weights: Array | None = None) -> Array:
    """[node]: the rows at or below it, or the sum of their `weights`. `leaves` is [row]."""
    sums = np.bincount(leaves, weights, minlength=len(tree.nodes))
    for index in reversed(range(len(tree.nodes))):
        if children := list(tree.nodes[index].children):
            sums[index] = sums[children].sum()
    return sums


def with_counts(tree: Tree, columns: Mapping[str, Column], values: Values, *, leaves: Array, weights: Array) -> Tree:
    """With the rows at each node. A split that none of them reaches with a blank routes blanks by default."""
    rows = node_sums(tree, leaves)
    weight = node_sums(tree, leaves, weights)
    blanks = {}
    for name, column in columns.items():
        is_blank = np.isnan(values[name]) if column.is_number else values[name] == BLANK
        blanks[name] = node_sums(tree, leaves[is_blank])
    nodes = []
    for index, node in enumerate(tree.nodes):
        unseen = None
        if node.children:
            name = tree.condition(node.children[0]).column
            unseen = None if blanks[name][index] else Condition(name, missing=True)
        nodes.append(replace(node, rows=int(rows[index]), weight=float(f"{weight[index]:.12g}"), unseen=unseen))
    return Tree(tuple(nodes))


def with_observed_pds(tree: Tree, *, leaves: Array, y: Array, weights: Array) -> Tree:
    """Each node's default rate, with one more loan at its parent's PD, so that a pure or empty leaf has a PD too."""
    total = node_sums(tree, leaves, weights / weights.mean())
    bad = node_sums(tree, leaves, y * weights / weights.mean())
    pds = np.full(len(tree.nodes), bad[0] / total[0])
    for index, node in enumerate(tree.nodes):
        children = list(node.children)
        pds[children] = (bad[children] + pds[index]) / (total[children] + 1)
    return Tree(tuple(replace(node, value=published_pd(pd)) for node, pd in zip(tree.nodes, pds, strict=True)))
