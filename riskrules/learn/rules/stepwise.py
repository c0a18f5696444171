"""A set of rules that add up: add the best rule while one helps, and then replace each, given the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from riskrules.core.tallies import counted
from riskrules.core.types import Array
from riskrules.learn.rules.additive import RIDGE, AdditiveFit, AdditiveModel, Labels
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.evidence import weight_inflation
from riskrules.learn.rules.grid import GridRule
from riskrules.learn.rules.scan import Goal

_CANDIDATES = 24  # whose gain is worked out beside the rules so far
_TRIES = 2  # of those, how many are fitted before the search gives up


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Which sets of rules may be chosen."""

    max_rules: int
    max_conditions: int
    min_rows: int  # real rows that a rule holds, and that it does not
    # Whether a rule may join these others.
    admits: Callable[[Beam, GridRule, Sequence[GridRule]], bool] = lambda beam, rule, others: True


@dataclass(frozen=True, kw_only=True)
class Hurdle:
    """The fall in deviance that a rule must bring: `per_rule`, and `charge_rate` times the charge of its form."""

    per_rule: float
    charge_rate: float
    # Whether a rule whose rows have large weights must bring more. Real outcomes need that; a teacher's do not.
    doubts_heavy_rows: bool = False


class Stepwise:
    """Lowers the deviance plus the hurdles of the rules. Every rule keeps a positive coefficient."""

    def __init__(self, beam: Beam, labels: Labels, *, limits: Limits, hurdle: Hurdle, cut_margin: float) -> None:
        self.beam = beam
        self.model = AdditiveModel(beam, labels)
        self.limits = limits
        self.hurdle = hurdle
        self.cut_margin = cut_margin
        self._hurdles: dict[GridRule, float] = {}

    def grown(self, fit: AdditiveFit) -> AdditiveFit:
        """With more rules, as long as one clears its hurdle."""
        room = self.limits.max_rules - len(fit.rules)
        for _ in counted(range(room), unit="rules, at most", total=room):
            longer = self._with_best_rule(fit, to_beat=self._objective(fit))
            if longer is None:
                break
            fit = longer
        return fit

    def revised(self, fit: AdditiveFit) -> AdditiveFit:
        """After each rule was once kept, dropped or replaced, given the rest."""
        before = fit.rules
        for rule in before:
            if rule in fit.rules:
                fit = self._replaced(fit, fit.rules.index(rule))
        return fit if fit.rules == before else self.grown(fit)

    def fit(self, rules: Sequence[GridRule] = (), start: Array | None = None) -> AdditiveFit:
        """The fit of these rules, less those that would lower the risk beside the others."""
        fit = self.model.fit(rules, start)
        while fit.rules and fit.coefficients[1:].min() <= 0:
            fit = self.without(fit, int(fit.coefficients[1:].argmin()))
        return fit

    def without(self, fit: AdditiveFit, index: int) -> AdditiveFit:
        return self.model.fit(fit.rules[:index] + fit.rules[index + 1 :], fit.coefficients_without(index))

    def _replaced(self, fit: AdditiveFit, index: int) -> AdditiveFit:
        """The best of keeping this rule, dropping it, and taking another in its place."""
        rest = self.without(fit, index)
        best = fit
        if self._objective(rest) < self._objective(fit):
            best = min(fit, self.fit(rest.rules, rest.coefficients), key=self._objective)
        return self._with_best_rule(rest, to_beat=self._objective(best), dropped=fit.rules[index]) or best

    def _with_best_rule(self, fit: AdditiveFit, *, to_beat: float, dropped: GridRule = ()) -> AdditiveFit | None:
        """The fit with one more rule, or None if none is found that takes the objective under `to_beat`."""
        unit = self.model.unit
        goal = Goal(
            is_linear=False,
            takes_rare=True,
            min_rows=float(self.limits.min_rows),
            max_rows=float(self.model.labels.real_rows - self.limits.min_rows),
            total_weight=float(fit.information[0, 0] / unit),
            ridge=RIDGE / unit,
            margin=self.cut_margin / unit,
        )
        proposed = self.beam.propose(fit.table, goal, charge_rate=self.hurdle.charge_rate / unit, near=dropped)
        new_rules = (rule for rule in proposed if rule != dropped and rule not in fit.rules)
        candidates = list(islice(new_rules, _CANDIDATES))
        if dropped:
            candidates.insert(0, dropped)
        if not candidates:
            return None
        gains, coefficients = self.model.gains(fit, candidates)
        merits = gains - [self._hurdle_of(rule) for rule in candidates]

        tries = 0
        for index in np.argsort(-merits, kind="stable"):
            rule = candidates[index]
            # The gains are rough, so a rule that comes near its hurdle is still fitted.
            if rule == dropped or tries == _TRIES or 2 * gains[index] <= self._hurdle_of(rule):
                break
            if self.limits.admits(self.beam, rule, fit.rules):
                tries += 1
                longer = self.fit((*fit.rules, rule), coefficients[index])
                if self._objective(longer) < to_beat:
                    return longer
        return None

    def _objective(self, fit: AdditiveFit) -> float:
        return round(fit.deviance + sum(map(self._hurdle_of, fit.rules)), 3)

    def _hurdle_of(self, rule: GridRule) -> float:
        if rule not in self._hurdles:
            hurdle = self.hurdle.per_rule + self.hurdle.charge_rate * self.beam.grid.charge(rule)
            if self.hurdle.doubts_heavy_rows:
                labels = self.model.labels
                rows = self.beam.rows(rule)
                hurdle *= weight_inflation(labels.risk.take(rows), labels.weight.take(rows))
            self._hurdles[rule] = hurdle
        return self._hurdles[rule]
