"""The tree itself: its nodes, the sizes that pruning weighed, and the splits that came second."""

from itertools import pairwise

import numpy as np
import polars as pl

from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.rates import outcomes_by_union
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.runners_up import split_options
from riskrules.model.nodes import Trail
from riskrules.model.tree import TreeModel
from riskrules.model.wording import condition_words


def node_outcomes(tree: TreeModel, evaluation: Evaluation) -> pl.DataFrame:
    """A row per node, depth first."""
    trails = list(tree.tree.walk())
    row_of_node = {trail[-1]: row for row, trail in enumerate(trails)}
    members = np.zeros((len(trails), len(tree.leaves)))  # [node, rule at or below it]
    for position, leaf in enumerate(tree.leaves):
        members[[row_of_node[node] for node in leaf.trail], position] = 1

    prediction_key = "pd" if tree.target.kind == "default" else "prediction"
    rule_ids = {leaf.trail: leaf.id for leaf in tree.leaves}
    records = [
        {
            "node": tree.tree.address(trail),
            "depth": len(trail) - 1,
            "condition": tree.node_words(trail),
            "rule_id": rule_ids.get(trail),
            prediction_key: tree.prediction(tree.tree.nodes[trail[-1]]),
        }
        for trail in trails
    ]
    return frame_of_records(records).hstack(outcomes_by_union(evaluation, members))


def sibling_rules(tree: TreeModel) -> list[tuple[int, int]]:
    """The positions of rules that one split made, in pairs of neighbours by risk."""
    families: dict[Trail, list[int]] = {}
    for position, leaf in enumerate(tree.leaves):
        families.setdefault(leaf.trail[:-1], []).append(position)
    return [pair for family in families.values() for pair in pairwise(family)]


def pruning_path(fitted: FittedTree) -> pl.DataFrame:
    """The best tree of each size."""
    records = [
        {
            "alpha": size.alpha,
            "leaves": size.leaves,
            "impurity": size.impurity,
            "train": size.train,
            "cv": size.cv,
            "cv_error": size.error,
            "chosen": size is fitted.chosen,
        }
        for size in fitted.sizes
    ]
    return frame_of_records(records)


def runners_up(fit: FitResult) -> pl.DataFrame:
    """At each node, the chosen split and then the best on other columns."""
    tree = fit.tree.tree
    records = []
    for trail in tree.walk():
        if not tree.nodes[trail[-1]].children:
            continue
        for rank, option in enumerate(split_options(fit.fitted_tree, trail[-1])):
            record = {
                "node": tree.address(trail),
                "chosen": rank == 0,
                "column": option.column.name,
                "first_branch": condition_words(option.first_branch, option.column),
                "relative_gain": option.relative_gain,
            }
            records.append(record)
    frame = frame_of_records(records, keys=["node", "chosen", "column", "first_branch", "relative_gain"])
    return frame.cast({"chosen": pl.Boolean})
