"""A small tree that explains the incumbent from the other inputs, and how faithfully it does so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.config.schema import FeaturesSettings, PruneSettings, TargetSettings, TreeSettings
from riskrules.core.blocks import LocalBlocks
from riskrules.core.hashing import is_under, mix
from riskrules.core.metrics import ratio
from riskrules.core.samples import TEST, TRAIN, Batch
from riskrules.core.text import NotAssessed, T
from riskrules.core.types import Array
from riskrules.data.sample.features import Features
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.challengers import r_squared
from riskrules.evaluate.findings import TOO_FEW_ROWS, Check, Finding
from riskrules.evaluate.frames import keyed_frame
from riskrules.learn import leaks
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.training import Training, prepare_training
from riskrules.learn.tree.fitting import fit_tree
from riskrules.learn.tree.histograms import root_histograms
from riskrules.learn.tree.to_model import tree_model
from riskrules.model.incumbent import Incumbent
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling
from riskrules.model.schema import Column, encode
from riskrules.model.spec import Target
from riskrules.model.tree import TreeModel

EXPLANATION = Check("explanation", T("Explaining tree"))

_MOST_LEAVES = 8
_MOST_DEPTH = 4
_FEWEST_IN_A_LEAF = 30
_LEAST_LEAF_SHARE = 0.01
_HELD_OUT_SHARE = 0.3
_FEWEST_ROWS = 30  # on each side of the split
_FAITHFUL_R2 = 0.5


@dataclass(frozen=True, kw_only=True)
class Explanation:
    rules: pl.DataFrame  # the riskiest first
    fidelity: dict[str, float]  # on the rows that the tree did not see
    leaks: list[str]  # the columns that it was not offered, since they give the outcome away
    columns: list[str]  # those that it uses

    @property
    def finding(self) -> Finding:
        """A poor explanation is no fault of the incumbent, and so never an alert."""
        r2 = self.fidelity["r2"]
        message = T(
            "A tree of {rules} rules explains {r2:z.0%} of its variance, on {rows:,} rows that the tree did not see.",
            rules=len(self.rules),
            r2=r2,
            rows=self.fidelity["n"],
        )
        if r2 >= _FAITHFUL_R2:
            return EXPLANATION.found("pass", message, columns=self.columns)
        doubt = T("{evidence} That is too little to say how the incumbent works.", evidence=message)
        return EXPLANATION.found("not_assessed", doubt, columns=self.columns)


def lawful_inputs(incumbent: Incumbent, loans: Loans, features: Features) -> list[Column]:
    """Even where the config allows them: no protected column, nor the incumbent or what is derived from it."""
    name = incumbent.source.name

    def restates_it(column: Column) -> bool:
        derivations = loans.derivations
        origins = {own.name for own in derivations.needed_for([name]).operands} | {name}
        needed = derivations.needed_for([column.name])
        return bool(origins & {column.name, *needed.by_name, *(own.name for own in needed.operands)})

    return [column for column in features.columns if column.name not in features.protected and not restates_it(column)]


def explain(incumbent: Incumbent, loans: Loans, *, rows: Batch, inputs: Sequence[Column]) -> Explanation:
    """`rows` are loans with an outcome, which serves only to find the inputs that leak it."""
    if not inputs:
        raise NotAssessed(T("no other column can be an input"))
    rows = rows.take(np.flatnonzero(~np.isnan(incumbent.values(rows.frame))))
    # The draw is the customer's, if there is one, so no customer is on both sides.
    is_held_out = is_under(mix(rows.roles.draw, 5), _HELD_OUT_SHARE)
    if min(is_held_out.sum(), (~is_held_out).sum()) < _FEWEST_ROWS:
        raise NotAssessed(TOO_FEW_ROWS)
    roles = replace(rows.roles, row_status=np.where(is_held_out, TEST, TRAIN).astype(np.uint8))

    config = _plain_config(loans.config, training_rows=int((~is_held_out).sum()))
    leaking = _leaks(_training(Batch(rows.frame, roles), inputs, loans.target, config), config)
    inputs = [column for column in inputs if column.name not in leaking]
    if not inputs:
        raise NotAssessed(T("every other input gives the outcome away"))

    rated = Batch(rows.frame, replace(roles, y=incumbent.values(rows.frame)))
    tree = _fit(rated, inputs, loans, config)
    held_out = rated.only(TEST)
    if len(tree.leaves) == 1 or np.ptp(held_out.roles.y) == 0:
        raise NotAssessed(T("no other input tells its values apart"))
    rule_index = tree.table.rule_index(encode(tree.columns, held_out.frame), len(held_out.roles.y))
    predicted = np.take(tree.segments.predictions, rule_index)
    return Explanation(
        rules=_rules(incumbent, tree, held_out, rule_index),
        fidelity=_fidelity(incumbent, held_out, predicted),
        leaks=leaking,
        columns=[column.name for column in tree.features],
    )


def _plain_config(config: Config, *, training_rows: int) -> Config:
    """The settings that shape a new model must not shape the picture of the old one."""
    min_leaf = max(_FEWEST_IN_A_LEAF, math.ceil(_LEAST_LEAF_SHARE * training_rows))
    changes = {
        "tree": TreeSettings(max_leaves=_MOST_LEAVES, max_depth=_MOST_DEPTH, min_samples_leaf=min_leaf),
        "prune": PruneSettings(),
        "features": FeaturesSettings(),
        "overrides": (),
    }
    return config.model_copy(update=changes)


def _training(rows: Batch, inputs: Sequence[Column], target: Target, config: Config) -> Training:
    return prepare_training(LocalBlocks.of(rows), inputs, target, config)


def _leaks(training: Training, config: Config) -> list[str]:
    if training.y_range[0] == training.y_range[1]:
        return []
    outcome = plain_statistics(training)
    histograms = root_histograms(training, outcome)
    telling = leaks.telling_columns(training, histograms, outcome, config)
    return list(telling | leaks.pure_columns(training, histograms, outcome))


def _fit(rated: Batch, inputs: Sequence[Column], loans: Loans, config: Config) -> TreeModel:
    target = Target(column="incumbent", kind="amount", storage="float")
    config = config.model_copy(update={"target": TargetSettings(column=target.column, kind="amount")})
    training = _training(rated, inputs, target, config)
    if training.customers < _FEWEST_ROWS:
        raise NotAssessed(TOO_FEW_ROWS)
    metadata = Metadata(spec=replace(loans.spec, target=target), derivations=loans.derivations)
    return tree_model(fit_tree(training, config), metadata, config.tree.algorithm, Scaling())


def _rules(incumbent: Incumbent, tree: TreeModel, held_out: Batch, rule_index: Array) -> pl.DataFrame:
    def by_rule(values: Array | None) -> Array:
        return np.bincount(rule_index, weights=values, minlength=len(tree.leaves))

    weights = held_out.roles.weights
    predictions = np.array(tree.segments.predictions)
    records = tree.rule_records()[:: incumbent.sign]
    figures = {
        "band": np.take(incumbent.segments.names, incumbent.bands(predictions)),
        "train_n": np.array(tree.segments.training_rows),
        "prediction": predictions,
        "test_n": by_rule(None),
        "test_mean": ratio(by_rule(weights * held_out.roles.y), by_rule(weights)),
    }
    return keyed_frame(
        {
            "rule_id": range(1, len(records) + 1),
            "rule": [record["rule"] for record in records],
            **{key: values[:: incumbent.sign] for key, values in figures.items()},
        }
    )


def _fidelity(incumbent: Incumbent, held_out: Batch, predicted: Array) -> dict[str, float]:
    actual = held_out.roles.y
    weights = held_out.roles.weights
    ranks = [pl.Series(values).rank().to_numpy() for values in (predicted, actual)]
    covariance = np.cov(ranks, aweights=weights)
    bands_apart = np.abs(incumbent.bands(predicted) - incumbent.bands(actual))
    return {
        "n": len(actual),
        "r2": r_squared(predicted, actual, weights),
        "rank_correlation": float(ratio(covariance[0, 1], math.sqrt(covariance[0, 0] * covariance[1, 1]))),
        "same_band": float(np.average(bands_apart == 0, weights=weights)),
        "within_one_band": float(np.average(bands_apart <= 1, weights=weights)),
    }
