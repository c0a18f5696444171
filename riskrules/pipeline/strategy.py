"""From binned loans to a strategy."""

from collections.abc import Callable

from riskrules.config.schema import KnockoutsSettings
from riskrules.evaluate.evaluation import evaluate
from riskrules.evaluate.fit_result import BinnedLoans, FittedStrategy
from riskrules.evaluate.references import with_training_counts
from riskrules.learn.pd_limits import RowValues
from riskrules.learn.rules.binned_rules import FoundKnockouts
from riskrules.learn.rules.condition_effects import condition_effects
from riskrules.learn.rules.hand_knockouts import binned_knockouts
from riskrules.learn.rules.knockout_search import find_knockouts
from riskrules.learn.strategy import build_strategy, rows_for_knockouts
from riskrules.learn.training import Training
from riskrules.model.strategy import Scorer
from riskrules.pipeline.fitting import with_distributions

# Gives a fitted model its decisions, for the rows that the earlier steps of a strategy do not stop.
Decider = Callable[[RowValues | None], Scorer]

_OTHER_BUDGETS = (0.5, 1.5, 2.0)  # as multiples of max_decline


def fit_strategy(binned: BinnedLoans, decider: Decider | None, *, is_audited: bool = False) -> FittedStrategy:
    """`is_audited` also mines knock-outs within other budgets, which only a report needs."""
    config = binned.config
    settings = config.knockouts or KnockoutsSettings()
    by_budget: dict[float, FoundKnockouts] = {}
    effects = []
    if "knockouts" in config.strategy_steps:
        training = rows_for_knockouts(binned.training, config)
        by_budget = _knockouts_by_budget(training, settings, is_audited=is_audited)
        effects = condition_effects(by_budget[settings.max_decline].rules, training)

    strategy = build_strategy(
        binned.training,
        config,
        histograms=binned.histograms,
        metadata=binned.metadata,
        policy_tests=binned.loans.policy_tests,
        knockout_effects=effects,
        decided_scorer=decider,
    )
    counted = with_training_counts(strategy, evaluate(strategy, binned.loans))
    return FittedStrategy(
        strategy=with_distributions(counted, binned), settings=settings, by_budget=by_budget, effects=effects
    )


def _knockouts_by_budget(
    training: Training, settings: KnockoutsSettings, *, is_audited: bool
) -> dict[float, FoundKnockouts]:
    if settings.rules is not None:
        listed = zip(settings.rules, binned_knockouts(settings.rules, training.bins), strict=True)
        rules = tuple(binned for rule, binned in listed if rule.enabled)
        return {settings.max_decline: FoundKnockouts(rules=rules, runners_up=(), searched_rows=0)}
    others = [round(settings.max_decline * factor, 9) for factor in _OTHER_BUDGETS if is_audited]
    others = [budget for budget in others if budget < 1]
    found = find_knockouts(training, settings, other_budgets=others)
    return dict(zip([settings.max_decline, *others], found, strict=True))
