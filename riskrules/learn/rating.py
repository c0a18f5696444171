"""Giving a fitted model the config's calibration and grades. That comes before its decisions, which follow its PDs."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from riskrules.config import Config
from riskrules.config.schema import CalibrationSettings
from riskrules.core.types import Array
from riskrules.learn.rules.calibration import class_weights_by, shift_to_rate
from riskrules.learn.rules.to_model import FittedFlags, FlagScores
from riskrules.learn.score_bands import BinnedScores, Model
from riskrules.learn.scorecard.fitting import FittedCard, share_points
from riskrules.learn.training import NOTHING, Training
from riskrules.learn.tree.fitting import FittedTree
from riskrules.model.rating import Grade, PdShift
from riskrules.model.scaling import published_pd
from riskrules.model.tree import TreeModel


def grades_of(config: Config) -> tuple[Grade, ...]:
    return tuple(Grade(name=name, highest_pd=highest_pd) for name, highest_pd in config.grades.items())


def find_shift(log_odds: Array, class_weights: Array, settings: CalibrationSettings) -> PdShift:
    """For groups of training rows with these fitted log odds of default, and the weights [group, (good, bad)]."""
    rate = settings.default_rate
    if settings.sampled and class_weights.sum(axis=0).all():
        # Risky rows are too common in such a table, so its plain mean PD must lie above the rate of all loans.
        class_weights = class_weights * [1 - rate, rate] / class_weights.sum(axis=0)
    shift = shift_to_rate(log_odds, class_weights.sum(axis=1), rate)
    return PdShift(log_odds=round(shift, 9), default_rate=rate)


def rated_tree(model: TreeModel, fitted: FittedTree, config: Config) -> TreeModel:
    model = replace(model, grades=grades_of(config))
    if not config.calibration:
        return model
    binned_tree = fitted.binned_tree
    layout = fitted.training.bins.layout
    leaves, weights = class_weights_by(
        fitted.training, lambda block: binned_tree.leaves_of(block.codes, NOTHING.rows(block), layout)
    )
    pds = np.array([node.value for node in model.tree.nodes])
    shift = find_shift(logit(pds[leaves]), weights, config.calibration)
    nodes = [
        replace(node, value=published_pd(pd)) for node, pd in zip(model.tree.nodes, shift.applied(pds), strict=True)
    ]
    return replace(model, tree=replace(model.tree, nodes=tuple(nodes)), shift=shift)


def rated_flags(fitted: FittedFlags, training: Training, config: Config) -> FittedFlags:
    """The base score takes the added points."""
    flags, added = _rated_points(fitted.flags, FlagScores(fitted.found), training, config)
    base = flags.base + added
    return FittedFlags(flags=replace(flags, base=base), found=replace(fitted.found, base=base))


def rated_card(fitted: FittedCard, training: Training, config: Config) -> FittedCard:
    """The columns share the added points."""
    card, added = _rated_points(fitted.card, fitted.points, training, config)
    added_to = share_points(added, positions=fitted.points.by_code, bins=training.bins)
    characteristics = []
    for item in card.characteristics:
        own = added_to[training.bins.position[item.column]]
        bins = tuple(replace(card_bin, points=card_bin.points + own) for card_bin in item.bins)
        characteristics.append(replace(item, bins=bins))
    by_code = {position: points + added_to[position] for position, points in fitted.points.by_code.items()}
    return replace(
        fitted,
        card=replace(card, characteristics=tuple(characteristics)),
        points=replace(fitted.points, by_code=by_code),
    )


def _rated_points(model: Model, points: BinnedScores, training: Training, config: Config) -> tuple[Model, int]:
    """Also returns the points that the caller must add to every score. Being the same for all, they keep the order."""
    model = replace(model, grades=grades_of(config))
    if not config.calibration:
        return model, 0
    scaling = model.scaling
    positions, weights = class_weights_by(training, points.above_lowest)
    shift = find_shift((scaling.offset - points.scores[positions]) / scaling.factor, weights, config.calibration)
    exact = -scaling.factor * shift.log_odds
    added = round(exact)
    shifted = replace(
        model,
        shift=shift,
        scaling=replace(scaling, remainder=round(added - exact, 7)),
        band_edges=tuple(edge + added for edge in model.band_edges),
    )
    return shifted, added
