"""Knock-outs: a few short rules of which any one declines, within a budget."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from riskrules.config.schema import KnockoutsSettings
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.binned_rules import BinnedRule, FoundKnockouts, any_holds
from riskrules.learn.rules.guided_search import is_whole_truth, proven_rules
from riskrules.learn.rules.knockout_sets import Applicants, KnockoutSets, RuleSet
from riskrules.learn.rules.lesson import lesson_of
from riskrules.learn.rules.sample import outcomes_of, sorted_sample
from riskrules.learn.rules.steadiness import Periods
from riskrules.learn.rules.stepwise import Limits
from riskrules.learn.rules.tree_seeds import riskiest_paths
from riskrules.learn.target_statistics import step_for
from riskrules.learn.training import Training
from riskrules.model.decisions import DECISIONS
from riskrules.model.scaling import logistic

_APPROVE = DECISIONS.index("approve")
_DECLINE = DECISIONS.index("decline")

_BEAM_WIDTH = 5
_ENOUGH_ROWS = 20  # for a rule, or 1% of a small table, down to RARE_ROWS
_MIN_BUDGET_SHARE = 0.02  # and the least that a rule is worth naming for
_PROVEN_RULES = 16
_TEACHER_SHARE = 0.8
_TEACHER_SHARE_IN_RULES = 0.5
_RUNNERS_UP = 5
_NEAR_COPY = 0.5  # the rows with both rules ÷ the rows with either
_REFITS = 3  # within a smaller budget, where the sample's rules pass it on all rows


def find_knockouts(
    training: Training, settings: KnockoutsSettings, *, other_budgets: Sequence[float] = ()
) -> list[FoundKnockouts]:
    """The rules for `settings.max_decline`, and then, by a quicker search, those for each other budget.

    Raises SettingError if no rule fits the first budget. There are no rules where none is riskier than chance.
    """
    sample = sorted_sample(training)
    block = sample.take(np.flatnonzero(_policy_decisions(sample) != _DECLINE))
    is_approved = _policy_decisions(block) == _APPROVE
    if len(np.unique(block.y[is_approved])) < 2:
        return [FoundKnockouts(rules=(), runners_up=(), searched_rows=len(sample.y))] * (1 + len(other_budgets))
    search = _Search(training, settings, sample=sample, block=block)
    return [search.main(), *(search.other(share) for share in other_budgets)]


class _Search:
    """What the searches for all budgets share. `block` holds the rows of `sample` that the policy does not decline."""

    def __init__(
        self, training: Training, settings: KnockoutsSettings, *, sample: BinnedRows, block: BinnedRows
    ) -> None:
        self.training = training
        self.settings = settings
        self.searched_rows = len(sample.y)
        self.sample_weight = float(sample.weights.sum())
        is_approved = _policy_decisions(block) == _APPROVE
        outcomes = outcomes_of(block, is_counted=is_approved)
        self.lesson = lesson_of(training, block, outcomes, with_synthetic=False)
        self.beam = Beam(self.lesson.grid, max_conditions=settings.max_conditions, width=_BEAM_WIDTH)
        approved = int(is_approved.sum())
        self.fewest_rows = min(_ENOUGH_ROWS, max(approved // 100, min(RARE_ROWS, approved // 4), 1))
        self.applicants = Applicants(
            outcomes=outcomes,
            risk=self._risk(),
            volume=block.weights,
            periods=Periods(block.month, outcomes),
        )
        self.seeds = riskiest_paths(
            self.lesson.grid,
            self.applicants.risk,
            outcomes.weight,
            max_conditions=settings.max_conditions,
            min_rows=self.fewest_rows,
        )

    def main(self) -> FoundKnockouts:
        share = self.settings.max_decline
        sets = self._sets(share)
        rules = self._within_budget(sets, sets.search(self.seeds), share)
        if not rules and not sets.any_rule_fits():
            raise SettingError(
                "knockouts.max_decline",
                f"no rule fits a budget of {100 * share:.4g}% of the training rows. A knock-out needs at least "
                f"{sets.min_rows:,} of the {self.searched_rows:,} rows searched as evidence, and every rule with as "
                "many declines more than that. Raise the budget, allow more conditions, or add rows.",
            )
        return self._found(sets.best_first(rules), self._runners_up(sets, rules))

    def other(self, share: float) -> FoundKnockouts:
        sets = self._sets(share)
        rules = self._within_budget(sets, sets.search(self.seeds, is_hasty=True), share)
        return self._found(sets.best_first(rules), runners_up=())

    def _sets(self, share: float) -> KnockoutSets:
        return KnockoutSets(
            self.beam,
            self.applicants,
            max_rules=self.settings.max_rules,
            min_rows=max(self.fewest_rows, int(_MIN_BUDGET_SHARE * share * self.searched_rows)),
            budget=round(share * self.sample_weight, 9),
            cut_margin=self.lesson.cut_margin,
        )

    def _found(self, rules: RuleSet, runners_up: RuleSet) -> FoundKnockouts:
        return FoundKnockouts(
            rules=self._binned(rules), runners_up=self._binned(runners_up), searched_rows=self.searched_rows
        )

    def _binned(self, rules: RuleSet) -> tuple[BinnedRule, ...]:
        return tuple(map(self.lesson.grid.binned_rule, rules))

    def _within_budget(self, sets: KnockoutSets, rules: RuleSet, share: float) -> RuleSet:
        """The rules, changed until they keep the budget on every training row."""
        refits = 0
        while rules:
            declined = _declined_share(self.training, self._binned(rules))
            if declined <= share:
                break
            refits += 1
            if refits > _REFITS:
                rules = sets.best_first(rules)[:-1]
            else:
                # A little further each time, since the next rules will differ from the sample again.
                sets.budget = sets.spent(rules) * share / declined * (1 - 0.002 * refits)
                rules = sets.fitted(rules, sets.lowest_price)
        return rules

    def _risk(self) -> Array:
        """[row]: a blend of the teacher's probability and that of the proven rules, which has sharper edges.

        If those rules are the whole truth, the loans outside them are all alike, so that none is declined for noise.
        """
        limits = Limits(
            max_rules=max(_PROVEN_RULES, self.settings.max_rules),
            max_conditions=self.settings.max_conditions,
            min_rows=self.fewest_rows,
        )
        proven = proven_rules(self.lesson, limits)
        proven_risk = logistic(proven.fit.log_odds)
        teacher_share = np.full(len(proven_risk), _TEACHER_SHARE)
        if is_whole_truth(proven, self.lesson):
            teacher_share[:] = 0
            for rule in proven.fit.rules:
                teacher_share[self.beam.rows(rule)] = _TEACHER_SHARE_IN_RULES
        return proven_risk + teacher_share * (self.lesson.labels.risk - proven_risk)

    def _runners_up(self, sets: KnockoutSets, rules: RuleSet) -> RuleSet:
        runners_up: RuleSet = ()
        for rule in sets.alternatives(rules) if rules else ():
            if self.beam.largest_overlap(rule, rules + runners_up, among=len(sets.table)) < _NEAR_COPY:
                runners_up += (rule,)
                if len(runners_up) == _RUNNERS_UP:
                    break
        return runners_up


def _policy_decisions(block: BinnedRows) -> Array:
    return np.full(len(block.y), _APPROVE) if block.policy_decision is None else block.policy_decision


def _declined_share(training: Training, rules: Sequence[BinnedRule]) -> float:
    """The share of the weight of all training rows that the rules decline, and the policy does not."""
    unit = step_for(training.rows * (training.max_weight or 1))
    declined, total = training.blocks.reduce(partial(_declined_weight, rules=rules, unit=unit), add)
    # Weights differ in their last digits with their scale, so with weights a tie counts as too much.
    return declined / total * (1 + 1e-12 if training.max_weight else 1)


def _declined_weight(block: BinnedRows, *, rules: Sequence[BinnedRule], unit: float) -> tuple[int, int]:
    """The weight that the rules decline and that of all rows, as integers, which add up alike in any order."""
    weight = np.rint(block.weights / unit).astype(np.int64)
    is_hit = any_holds(rules, block)
    return int(weight[is_hit & (_policy_decisions(block) != _DECLINE)].sum()), int(weight.sum())
