"""The tree itself: its nodes, the sizes that pruning weighed, and the splits that came second."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from riskrules.core.metrics import ratio
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.rates import outcomes_by_union
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.runners_up import SplitOption, branch_stats, split_options
from riskrules.model.nodes import Trail
from riskrules.model.tree import TreeModel
from riskrules.model.wording import condition_words


def node_outcomes(tree: TreeModel, evaluation: Evaluation) -> pl.DataFrame:
    """A row per node, depth first."""
    trails = list(tree.tree.walk())
    rules_below: dict[int, list[int]] = {trail[-1]: [] for trail in trails}
    for position, leaf in enumerate(tree.leaves):
        for node in leaf.trail:
            rules_below[node].append(position)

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
    return frame_of_records(records).hstack(outcomes_by_union(evaluation, list(rules_below.values())))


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
    """A row for each branch of each node's chosen split, and then of the best on other columns; on training rows."""
    tree = fit.tree.tree
    addresses = {trail[-1]: tree.address(trail) for trail in tree.walk() if tree.nodes[trail[-1]].children}
    options = {node: split_options(fit.fitted_tree, node) for node in addresses}
    records = [
        {
            "node": address,
            "chosen": rank == 0,
            "column": option.column.name,
            "relative_gain": option.relative_gain,
            "branch": branch,
            "condition": condition_words(condition, option.column),
        }
        for node, address in addresses.items()
        for rank, option in enumerate(options[node])
        for branch, condition in enumerate(option.branches, 1)
    ]
    frame = frame_of_records(records, keys=["node", "chosen", "column", "relative_gain", "branch", "condition"])
    figures = keyed_frame(_branch_outcomes(fit.fitted_tree, options))
    return pl.DataFrame([*frame.cast({"chosen": pl.Boolean}), *figures])


def _branch_outcomes(fitted: FittedTree, options: Mapping[int, Sequence[SplitOption]]) -> dict[str, Array]:
    training = fitted.training
    outcome = plain_statistics(training)
    stats = branch_stats(fitted, options, outcome, weight_power=1)
    if training.target.kind == "class":
        weights = outcome.class_weights(stats).T
        shares = {
            f"share_{name}": ratio(own, outcome.weight(stats))
            for name, own in zip(training.target.classes, weights, strict=True)
        }
        return {"n": np.rint(outcome.rows(stats)).astype(np.int64), **shares}

    def outcome_sums(stats: Array) -> Array:
        return (outcome.rate(stats) + outcome.centre) * outcome.weight(stats)

    unweighted = squared = stats
    if training.max_weight:
        unweighted = branch_stats(fitted, options, outcome, weight_power=0)
        squared = branch_stats(fitted, options, outcome, weight_power=2)
    square_sums = outcome_sums(stats)
    if outcome.uses_means:
        square_sums = outcome.impurity(stats) + square_sums * (outcome.rate(stats) + outcome.centre)
    counts = Counts(
        rows=outcome.rows(stats),
        outcome=outcome_sums(unweighted),
        weight=outcome.weight(stats),
        weighted_outcome=outcome_sums(stats),
        weighted_outcome_square=square_sums,
        square_weight=outcome.weight(squared),
        square_weighted_outcome=outcome_sums(squared),
    )
    return counts.outcomes(training.target.kind)
