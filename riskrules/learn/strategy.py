"""Putting a strategy together: the policy as given, the knock-outs as found, and a model that decides on the rest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.config.schema import PolicyRule
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import used_columns
from riskrules.learn.pd_limits import RowValues
from riskrules.learn.reasons import Wordings
from riskrules.learn.required import has_blank, positions_with_blanks, required_inputs, with_required_columns
from riskrules.learn.rule_reasons import condition_reasons
from riskrules.learn.rules.binned_rules import BinnedRule, any_holds
from riskrules.learn.rules.condition_effects import ConditionEffect
from riskrules.learn.training import Training
from riskrules.model.condition import Condition
from riskrules.model.decisions import DECISIONS
from riskrules.model.metadata import Metadata
from riskrules.model.reasons import Reason
from riskrules.model.schema import Column
from riskrules.model.strategy import RuleList, Scorer, Strategy, StrategyRule

_TRUE = 0  # the position of that category in a policy test


def policy_decisions(frame: pl.DataFrame, *, tests: Sequence[Column], rules: Sequence[PolicyRule]) -> Array:
    """Each row's decision by the policy, as a position in DECISIONS. `frame` holds the tests."""
    return first_decisions([frame[test.name].fill_null(False).to_numpy() for test in tests], rules, rows=len(frame))


def first_decisions(hits: Sequence[Array], rules: Sequence[PolicyRule], *, rows: int) -> Array:
    """Likewise, from the mask of the rows that each rule hits."""
    decisions = np.zeros(rows, np.uint8)
    for is_hit, rule in reversed(list(zip(hits, rules, strict=True))):
        decisions[is_hit] = DECISIONS.index(rule.action)
    return decisions


def rows_for_knockouts(training: Training, config: Config) -> Training:
    """Knock-outs that come before the policy see every row."""
    if config.strategy_steps[:2] != ("knockouts", "policy"):
        return training
    return replace(training, blocks=training.blocks.map(lambda block: replace(block, policy_decision=None)))


def build_strategy(
    training: Training,
    config: Config,
    *,
    histograms: Array,
    metadata: Metadata,
    policy_tests: Sequence[Column],
    knockout_effects: Sequence[Sequence[ConditionEffect]],
    decided_scorer: Callable[[RowValues], Scorer] | None,
) -> Strategy:
    """`decided_scorer` gives the model with its decisions, given which rows the rules stop."""
    wordings = Wordings.of(training, config, histograms)
    knockouts = list(map(_rule_of, knockout_effects))
    rule_lists = {
        "policy": _policy_rules(policy_tests, config.active_policy) if policy_tests else None,
        "knockouts": _knockout_rules(knockout_effects, wordings),
    }
    strategy = _reading(knockouts, wordings, histograms=histograms, metadata=metadata)
    strategy = replace(
        strategy,
        columns=(*policy_tests, *strategy.columns),
        rule_lists=tuple(filter(None, map(rule_lists.get, config.strategy_steps))),
    )
    if not decided_scorer:
        return strategy

    required = positions_with_blanks(training.bins, strategy.required)
    scorer = decided_scorer(partial(_is_stopped, knockouts=knockouts, required=required))
    # The strategy holds the references, and how rows are read.
    bare = Metadata(spec=metadata.spec, language=metadata.language)
    return replace(
        strategy,
        columns=tuple((strategy.column | scorer.column).values()),
        required=strategy.required | scorer.required,
        shift=scorer.shift,
        grades=scorer.grades,
        scorer=replace(scorer, metadata=bare),
    )


def required_by_rules(
    knockouts: Sequence[BinnedRule], training: Training, config: Config, *, histograms: Array, metadata: Metadata
) -> list[str]:
    """The inputs whose blanks a strategy with these knock-outs refers, whatever its model."""
    wordings = Wordings.of(training, config, histograms)
    return list(_reading(knockouts, wordings, histograms=histograms, metadata=metadata).required)


def _reading(knockouts: Sequence[BinnedRule], wordings: Wordings, *, histograms: Array, metadata: Metadata) -> Strategy:
    """A strategy without rules yet, which reads the inputs that the knock-outs need or the config requires."""
    positions = [condition.position for rule in knockouts for condition in rule.conditions]
    strategy = Strategy(metadata=metadata, columns=used_columns(wordings.bins, positions), rule_lists=())
    strategy = with_required_columns(strategy, wordings)
    return replace(strategy, required=required_inputs(strategy, wordings, histograms))


def _is_stopped(block: BinnedRows, *, knockouts: Sequence[BinnedRule], required: Sequence[int]) -> Array:
    is_stopped = has_blank(block, required) | any_holds(knockouts, block)
    if block.policy_decision is not None:
        is_stopped |= block.policy_decision > 0
    return is_stopped


def _policy_rules(tests: Sequence[Column], rules: Sequence[PolicyRule]) -> RuleList:
    listed = tuple(
        StrategyRule(
            name=rule.name,
            conditions=(Condition(test.name, listed=(_TRUE,)),),
            decision=rule.action,
            reasons=() if rule.action == "approve" else (Reason.fixed(rule.reason or rule.name),),
            written=rule.when.strip(),
        )
        for test, rule in zip(tests, rules, strict=True)
    )
    return RuleList(step="policy", rules=listed)


def _rule_of(effects: Iterable[ConditionEffect]) -> BinnedRule:
    return BinnedRule(tuple(effect.condition for effect in effects))


def _knockout_rules(by_rule: Sequence[Sequence[ConditionEffect]], wordings: Wordings) -> RuleList:
    """Each condition that raises the risk gives a reason of its own."""
    listed = []
    for number, effects in enumerate(by_rule, 1):
        conditions = _rule_of(effects).model_conditions(wordings.bins)
        causes = [own for own, effect in zip(conditions, effects, strict=True) if effect.raises_risk] or conditions[:1]
        listed.append(
            StrategyRule(
                name=f"knockout_{number}",
                conditions=conditions,
                decision="decline",
                reasons=tuple(dict.fromkeys(condition_reasons(causes, wordings))),
            )
        )
    return RuleList(step="knockouts", rules=tuple(listed))
