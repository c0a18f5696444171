"""A set of rules of which any one declines, chosen to catch the most defaults within a budget.

Each declined loan has a price, in defaults. At a given price, a rule is worth the defaults that it adds to the others,
less the price of the loans that it adds. Bisection finds the price at which the best rules just fit the budget. The
rules are then replaced one at a time, at falling prices, by the best that fit what the others leave.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.evidence import chi_square_above
from riskrules.learn.rules.grid import GridRule
from riskrules.learn.rules.sample import Outcomes
from riskrules.learn.rules.scan import CHANNELS, SPENT, Goal
from riskrules.learn.rules.steadiness import Periods
from riskrules.learn.target_statistics import step_for
from riskrules.learn.tree.criteria import ROWS, WEIGHT, WEIGHTED_SUM

RuleSet = tuple[GridRule, ...]

_MIN_LIFT = 1.25  # a loan is worth declining only if it is so many times as risky as those that pass
_CLEARLY_RISKIER = 2.7  # the chi-square of a rule's own rows against those that pass: 5%, one-sided
_CHARGE_RATE = 0.0002  # per unit of a rule's charge, as a share of the price of the whole budget
_BISECTIONS = 4
_FALLING_PRICES = (1.0, 0.8, 0.0, 0.0)
_CANDIDATES = 12  # that are checked against the real outcomes before a place stays empty


@dataclass(frozen=True, kw_only=True)
class Applicants:
    """The rows of the sample that the policy does not decline. The referred ones have no weight in `outcomes`."""

    outcomes: Outcomes
    risk: Array  # [row]: the teacher's probability, blended with the outcome
    volume: Array  # [row]: the weight that declining the row takes from the budget
    periods: Periods


class _Worth(NamedTuple):
    """What a rule adds to others, in the steps of the table."""

    caught: float  # expected defaults, less those that may not last
    spent: float


class KnockoutSets:
    """Searches within `budget`, a weight. Each rule must hold `min_rows` approved rows that no other one does."""

    def __init__(
        self, beam: Beam, applicants: Applicants, *, max_rules: int, min_rows: int, budget: float, cut_margin: float
    ) -> None:
        self.beam = beam
        self.applicants = applicants
        self.max_rules = max_rules
        self.min_rows = min_rows
        volume = applicants.volume
        is_approved = applicants.outcomes.weight > 0
        unit = step_for(float(volume.sum()))
        self.budget = budget / unit
        self.table = np.zeros((len(volume), CHANNELS), np.int64)  # [row, channel]
        self.table[:, ROWS] = is_approved
        self.table[:, WEIGHT] = self.table[:, SPENT] = np.ceil(volume / unit)
        self.table[:, WEIGHTED_SUM] = np.rint(volume * applicants.risk * is_approved / unit)
        self.cut_margin = cut_margin
        # The steps of WEIGHT that are as much evidence as one loan.
        self.one_loan = float(volume[is_approved].sum() / applicants.outcomes.weight.sum() / unit)

        # If rules could take the very riskiest loans, the last one's risk would be the price.
        approved = np.flatnonzero(is_approved)
        riskiest_first = approved[np.argsort(-applicants.risk[approved], kind="stable")]
        last = min(int(np.cumsum(volume[riskiest_first]).searchsorted(budget)), len(approved) - 1)
        passing = riskiest_first[min(last, len(approved) // 2) :]
        self.passing_rate = float(np.average(applicants.risk[passing], weights=volume[passing]))
        self.lowest_price = self.passing_rate * min(_MIN_LIFT, 1 / math.sqrt(self.passing_rate))
        self.ideal_price = max(float(applicants.risk[riskiest_first[last]]), self.lowest_price)
        self.charge_rate = _CHARGE_RATE * self.ideal_price * min(self.budget, self.table[:, SPENT].sum())

    def search(self, seeds: Sequence[GridRule], *, is_hasty: bool = False) -> RuleSet:
        """The best set found. `seeds` are tried beside the rules of the beam."""
        low = max(self.ideal_price / 2, self.lowest_price)
        high = self.ideal_price * 1.5
        nearest: dict[bool, tuple[RuleSet, float]] = {}  # the last set and its price on each side of the budget
        rules: RuleSet = ()
        for _ in range(_BISECTIONS // 2 if is_hasty else _BISECTIONS):
            price = math.sqrt(low * high)
            rules = self._improved(rules, price, is_capped=False, seeds=seeds)
            fits = self.spent(rules) <= self.budget
            nearest[fits] = (rules, price)
            low, high = (low, price) if fits else (price, high)
        # The budget may also be best spent on one or two large rules.
        starts = [(rules, price)] if is_hasty else [*nearest.values(), ((), self.lowest_price)]
        return max((self.fitted(start, price, seeds=seeds) for start, price in starts), key=self._merit)

    def fitted(self, rules: RuleSet, price: float, *, seeds: Sequence[GridRule] = ()) -> RuleSet:
        """The rules, changed until they fit the budget and use it."""
        prices = [max(price * share, self.lowest_price) for share in _FALLING_PRICES]
        settled_at = None
        for own_price in prices:
            if own_price != settled_at:
                before = rules
                rules = self._improved(rules, own_price, is_capped=True, seeds=() if rules else seeds)
                settled_at = own_price if rules == before else None
        return self.pruned(rules)

    def pruned(self, rules: RuleSet) -> RuleSet:
        """Without the rules that later ones left with too little of their own, the weakest first."""
        for rule in reversed(self.best_first(rules)):
            others = without(rules, rule)
            if self._worth(rule, self.is_open(others)) is None:
                return self.pruned(others)
        return rules

    def best_first(self, rules: RuleSet) -> RuleSet:
        """Each rule catches most, for what it declines, beyond those before it."""
        ordered: RuleSet = ()
        while rules:
            is_open = self.is_open(ordered)
            sums = [self.table[self.own_rows(rule, is_open)].sum(axis=0) for rule in rules]
            best = rules[int(np.argmax([own[WEIGHTED_SUM] / max(own[SPENT], 1) for own in sums]))]
            ordered += (best,)
            rules = without(rules, best)
        return ordered

    def alternatives(self, rules: RuleSet) -> Iterator[GridRule]:
        """Rules that would each fit the budget and be clearly risky: beside these rules, and then in their place."""
        for others in (rules, ()):
            is_open = self.is_open(others)
            for rule, value in self._proposed(is_open, self.lowest_price, room=self.budget).items():
                if value > 0 and self._worth(rule, is_open):
                    yield rule

    def any_rule_fits(self) -> bool:
        """Whether some rule with enough rows fits the budget, however safe its loans are."""
        table = self.table.copy()
        table[:, WEIGHTED_SUM] = 0
        smallest = self._goal(price=1.0, room=math.inf)
        proposed = self.beam.propose(table, smallest, charge_rate=0)
        return any(-value <= self.budget for value in proposed.values())

    def is_open(self, rules: RuleSet) -> Array:
        """[row]: none of the rules declines it."""
        is_open = np.ones(len(self.table), bool)
        for rule in rules:
            is_open[self.beam.rows(rule)] = False
        return is_open

    def own_rows(self, rule: GridRule, is_open: Array) -> Array:
        rows = self.beam.rows(rule)
        return rows[is_open.take(rows)]

    def spent(self, rules: RuleSet) -> float:
        return float(self.table[:, SPENT][~self.is_open(rules)].sum())

    def _improved(self, rules: RuleSet, price: float, *, is_capped: bool, seeds: Sequence[GridRule]) -> RuleSet:
        """Replace each rule once, and then fill the empty places. With `is_capped` the result fits the budget."""
        for rule in rules:
            others = without(rules, rule)
            rules = others + self._best_rule(others, price, is_capped=is_capped, dropped=rule)
        while len(rules) < self.max_rules:
            added = self._best_rule(rules, price, is_capped=is_capped, seeds=seeds)
            if not added:
                break
            rules += added
        return rules

    def _best_rule(
        self, others: RuleSet, price: float, *, is_capped: bool, dropped: GridRule = (), seeds: Sequence[GridRule] = ()
    ) -> RuleSet:
        """The rule that is worth most beside the others, or nothing if none is worth its price."""
        room = self.budget - self.spent(others) if is_capped else self.budget
        if room <= 0:
            return ()
        is_open = self.is_open(others)

        def value_of(rule: GridRule) -> float:
            worth = self._worth(rule, is_open)
            if worth is None or worth.spent > room:
                return -math.inf
            return worth.caught - price * worth.spent - self.charge_rate * self.beam.grid.charge(rule)

        best: RuleSet = ()
        best_value = 0.0
        if dropped and (value := value_of(dropped)) > 0:
            best = (dropped,)
            best_value = value
        proposed = self._proposed(is_open, price, room=room, near=dropped, seeds=seeds)
        for rule, highest_value in list(proposed.items())[: _CANDIDATES * self.applicants.periods.count]:
            if highest_value <= best_value:
                break
            if (value := value_of(rule)) > best_value:
                best = (rule,)
                best_value = value
        return best

    def _proposed(
        self, is_open: Array, price: float, *, room: float, near: GridRule = (), seeds: Sequence[GridRule] = ()
    ) -> dict[GridRule, float]:
        table = self.table.copy()
        table[np.flatnonzero(~is_open)] = 0
        goal = self._goal(price=price, room=room)
        # A good pair is often made of two conditions that are each too wide to be worth their price.
        open_weight = max(float(table[:, WEIGHT].sum()), 1.0)
        open_rate = float(table[:, WEIGHTED_SUM].sum()) / open_weight
        steering = self._goal(price=open_rate, room=math.inf)._replace(is_linear=False, total_weight=open_weight)
        return self.beam.propose(table, goal, charge_rate=self.charge_rate, steering=steering, near=near, seeds=seeds)

    def _goal(self, *, price: float, room: float) -> Goal:
        return Goal(
            is_linear=True,
            takes_rare=False,
            min_rows=float(self.min_rows),
            price=price,
            max_spent=room,
            min_value_rows=float(min(RARE_ROWS, self.min_rows)),
            margin=self.cut_margin * self.one_loan * price * (1 - price),
            min_rate=self.lowest_price,  # no safe loan is declined for the sake of a round number
        )

    def _worth(self, rule: GridRule, is_open: Array) -> _Worth | None:
        """Of the open rows that the rule holds. None if they are too few, or not clearly riskier than the others."""
        rows = self.own_rows(rule, is_open)
        sums = self.table.take(rows, axis=0).sum(axis=0).astype(float)
        if sums[ROWS] < self.min_rows or chi_square_above(self.applicants.outcomes, rows, is_open) < _CLEARLY_RISKIER:
            return None
        excess = max(sums[WEIGHTED_SUM] - self.passing_rate * sums[WEIGHT], 0)
        # Judged on all its rows: it is the rule that must last, whatever the others take.
        doubt = self.applicants.periods.doubt(self.beam.rows(rule))
        return _Worth(caught=sums[WEIGHTED_SUM] - doubt * excess, spent=sums[SPENT])

    def _merit(self, rules: RuleSet) -> float:
        """What the set is worth at the lowest price."""
        merit = 0.0
        for index, rule in enumerate(rules):
            rows = self.own_rows(rule, self.is_open(rules[:index]))
            sums = self.table[rows].sum(axis=0)
            doubt = self.applicants.periods.doubt(self.beam.rows(rule))
            merit += (1 - doubt) * (sums[WEIGHTED_SUM] - self.lowest_price * sums[WEIGHT])
            merit -= self.charge_rate * self.beam.grid.charge(rule)
        return merit


def without(rules: RuleSet, rule: GridRule) -> RuleSet:
    return tuple(other for other in rules if other != rule)
