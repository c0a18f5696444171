"""From binned loans to a strategy."""

from collections.abc import Callable

from riskrules.config.schema import KnockoutsSettings
from riskrules.evaluate.evaluation import evaluate
from riskrules.evaluate.fit_result import BinnedLoans, FittedStrategy
from riskrules.evaluate.references import with_training_counts
from riskrules.learn.pd_limits import RowValues
from riskrules.learn.rules.binned_rules import FoundKnockouts
from riskrules.learn.rules.condition_effects import condition_effects
from riskrules.learn.rules.knockout_search import find_knockouts
from riskrules.learn.strategy import build_strategy, rows_for_knockouts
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
        others = [round(settings.max_decline * factor, 9) for factor in _OTHER_BUDGETS if is_audited]
        others = [budget for budget in others if budget < 1]
        training = rows_for_knockouts(binned.training, config)
        found = find_knockouts(training, settings, other_budgets=others)
        effects = condition_effects(found[0].rules, training)
        by_budget = dict(zip([settings.max_decline, *others], found, strict=True))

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
