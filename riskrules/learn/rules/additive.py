"""A logistic regression on rules: a base log odds, to which each rule that holds adds its coefficient.

Eight rules share a byte of each row's pattern. The sums that a regression needs are then histograms of those bytes,
which are quick to count and, being integers, exact.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import hot
from riskrules.learn.ensemble.losses import fill_gradients
from riskrules.learn.rules.beam import Beam, histograms_of
from riskrules.learn.rules.grid import GridRule
from riskrules.learn.rules.scan import CHANNELS
from riskrules.learn.target_statistics import step_for
from riskrules.learn.tree.criteria import ROWS, WEIGHT, WEIGHTED_SUM

RIDGE = 1.0
_BITS = (np.arange(256)[:, np.newaxis] >> np.arange(8)) & 1  # [byte, bit]
_MAX_STEPS = 30
_LONGEST_STEP = 1.5  # in log odds: where defaults are rare, a whole Newton step overshoots
_CONVERGED_GAIN = 0.05


@dataclass(frozen=True, kw_only=True)
class Labels:
    """What the rules are fitted to. The real rows come first, and any others are synthetic."""

    risk: Array  # [row]: outcomes, a teacher's probabilities, or a blend
    weight: Array  # [row]
    real_rows: int


@dataclass(frozen=True, kw_only=True)
class AdditiveFit:
    """Term 0 is the base, and term k the rule k - 1."""

    rules: tuple[GridRule, ...]
    coefficients: Array  # [term]
    information: Array  # [term, term]
    deviance: float  # with the ridge's penalty
    log_odds: Array  # [row]
    patterns: Array  # [row, byte]: bit k says whether term k holds
    table: Array  # [row, channel]: real rows, hessians and gradients

    def coefficients_without(self, index: int) -> Array:
        """About those of a fit without this rule."""
        term = index + 1
        covariance = np.linalg.inv(self.information)[term]
        return np.delete(self.coefficients - covariance * self.coefficients[term] / covariance[term], term)

    def strongest_first(self) -> list[int]:
        """The positions of the rules, such that each adds most to those before it."""
        information = self.information
        pull = np.einsum("ij,j->i", information, self.coefficients)
        order = [0]
        while len(order) < len(pull):
            # Project the last term out of the others.
            last = order[-1]
            overlap = information[last] / information[last, last]
            pull = pull - overlap * pull[last]
            information = information - np.outer(overlap, information[last])
            waiting = [term for term in range(len(pull)) if term not in order]
            gains = pull[waiting] / np.sqrt(information[waiting, waiting])
            order.append(waiting[gains.round(6).argmax()])
        return [term - 1 for term in order[1:]]


class AdditiveModel:
    """Fits sets of rules to the labels, on the rows of the beam's grid."""

    def __init__(self, beam: Beam, labels: Labels) -> None:
        self.beam = beam
        self.labels = labels
        self.unit = step_for(float(labels.weight.sum()))  # of hessians and gradients
        self.units = np.array([1.0, self.unit, self.unit, 0.0])

    def fit(self, rules: Sequence[GridRule], start: Array | None = None) -> AdditiveFit:
        """By Newton's method, from the coefficients `start`."""
        row_sets = [self.beam.all_rows, *map(self.beam.rows, rules)]
        patterns = _patterns(row_sets)
        ridge = np.array([1e-9] + [RIDGE] * len(rules))
        coefficients = self._first_guess(len(rules)) if start is None else start
        step = np.zeros(len(coefficients))
        for _ in range(_MAX_STEPS):
            # Rounded, since linear algebra libraries differ in their last digits.
            coefficients = (coefficients + step / max(1, np.abs(step).max() / _LONGEST_STEP)).round(7)
            log_odds = _log_odds(patterns, coefficients)
            odds = np.exp(log_odds)
            table = self._gradients(odds / (1 + odds))
            hessians, gradients = self._sums(patterns, table, row_sets, terms=len(row_sets))
            information = hessians + np.diag(ridge)
            gradient = gradients - ridge * coefficients
            step = np.linalg.solve(information, gradient)
            if np.sum(gradient * step) < _CONVERGED_GAIN:
                break
        loss = np.sum(self.labels.weight * (np.log(1 + odds) - self.labels.risk * log_odds))
        return AdditiveFit(
            rules=tuple(rules),
            coefficients=coefficients,
            information=information,
            deviance=float(2 * loss + np.sum(ridge * coefficients**2)),
            log_odds=log_odds,
            patterns=patterns,
            table=table,
        )

    def gains(self, fit: AdditiveFit, candidates: Sequence[GridRule]) -> tuple[Array, Array]:
        """About how far each candidate would lower the deviance, and the coefficients that it would lead to.

        They are [candidate] and [candidate, term], the candidate's own term last. One that would lower the risk
        gains nothing.
        """
        row_sets = [self.beam.rows(rule) for rule in candidates]
        overlaps, gradients = self._sums(fit.patterns, fit.table, row_sets, terms=len(fit.coefficients))
        explained = np.einsum("ct,tu->cu", overlaps, np.linalg.inv(fit.information))
        own_information = overlaps[:, 0] + RIDGE - np.sum(explained * overlaps, axis=1)
        newton_step = np.maximum(gradients, 0) / own_information
        # As for counts of rare events. The plain chi-square would flatter small groups with many defaults.
        own = np.log1p(newton_step)
        gains = 2 * own_information * ((1 + newton_step) * own - newton_step)
        return gains.round(6), np.column_stack([fit.coefficients - explained * own[:, np.newaxis], own])

    def _first_guess(self, rules: int) -> Array:
        rate = np.average(self.labels.risk, weights=self.labels.weight)
        return np.array([math.log(rate / (1 - rate))] + [0.0] * rules)

    def _gradients(self, predicted: Array) -> Array:
        table = np.zeros((len(predicted), CHANNELS), np.int64)
        fill_gradients(predicted, self.labels.risk - predicted, self.labels.weight, True, self.units, table)
        table[self.labels.real_rows :, ROWS] = 0
        return table

    def _sums(self, patterns: Array, table: Array, row_sets: Sequence[Array], *, terms: int) -> tuple[Array, Array]:
        """The hessians that each set of rows shares with each term, [set, term], and its gradient, [set]."""
        byte_count = patterns.shape[1]
        histograms = histograms_of(
            patterns, table, row_sets, columns=np.arange(byte_count), widths=np.full(byte_count, len(_BITS))
        )
        hessians = (histograms[..., WEIGHT] @ _BITS).reshape(len(row_sets), -1)[:, :terms]
        return hessians * self.unit, histograms[:, 0, :, WEIGHTED_SUM].sum(axis=1) * self.unit


def _patterns(row_sets: Sequence[Array]) -> Array:
    """[row, byte]. The first set holds all rows."""
    patterns = np.zeros((len(row_sets[0]), math.ceil(len(row_sets) / 8)), np.uint8)
    for term, rows in enumerate(row_sets):
        _set_bit(patterns, rows, term)
    return patterns


@hot
def _set_bit(patterns: Array, rows: Array, term: int) -> None:
    for row in rows:
        patterns[np.uint32(row), term >> 3] |= 1 << (term & 7)


def _log_odds(patterns: Array, coefficients: Array) -> Array:
    padded = np.zeros(8 * patterns.shape[1])
    padded[: len(coefficients)] = coefficients
    by_byte = np.einsum("jb,vb->jv", padded.reshape(-1, 8), _BITS)  # [byte of the pattern, its value]
    log_odds = np.zeros(len(patterns))
    for byte, values in enumerate(by_byte):
        log_odds += values.take(patterns[:, byte])
    return log_odds
