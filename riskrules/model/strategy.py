"""A strategy: policy rules and knock-outs in order, then a model's cut-off. The worst decision stands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from riskrules.core.text import T, Technical, Words, say, visible
from riskrules.core.types import Array, Scalar
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.decisions import REASONS, Decision
from riskrules.model.flags import Flags
from riskrules.model.incomplete import missing_input_table
from riskrules.model.reason_steps import ReasonsByRule
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import Hits, Rule, RuleTable
from riskrules.model.schema import Values
from riskrules.model.scorecard import Scorecard
from riskrules.model.segments import Segments
from riskrules.model.steps import DecideByRule, Outputs, Step
from riskrules.model.strategy_steps import (
    BY_MODEL,
    BY_RULES,
    DECIDING_RULE,
    FindDecidingRule,
    RuleGroup,
    TakeTheWorse,
)
from riskrules.model.tree import TreeModel

RuleStep = Literal["policy", "knockouts"]
Scorer = TreeModel | Scorecard | Flags

# What `decided_by` says where a required input is blank, unless the model requires it too.
REQUIRED_INPUTS = "required_inputs"

_SEGMENT = "segment"
_LACKING_INPUT = "lacking_input"
# By step: the name of its table, that of one rule, and the working value that numbers its rules.
_TABLE_NAMES = {"policy": "Policy", "knockouts": "Knock-outs"}
_RULE_NAMES = {"policy": "Policy rule", "knockouts": "Knock-out"}
_ID_OUTPUTS = {"policy": "policy_id", "knockouts": "knockout_id"}


@dataclass(frozen=True, kw_only=True)
class StrategyRule:
    name: str
    conditions: tuple[Condition, ...]
    decision: Decision
    reasons: tuple[Reason, ...] = ()
    written: str | None = None  # a policy rule's condition, as the config has it


@dataclass(frozen=True, kw_only=True)
class RuleList:
    """One step of a strategy. The first rule that hits ends the step."""

    step: RuleStep
    rules: tuple[StrategyRule, ...]


@dataclass(frozen=True)
class Strategy(BaseModel):
    """`required` holds the model's required inputs too. `shift` and `grades` are the model's."""

    type_name: ClassVar[str] = "strategy"
    view_suffix: ClassVar[str] = "decided"

    rule_lists: tuple[RuleList, ...]
    scorer: Scorer | None = None  # the last step. Without decisions it only adds `pd` and `score`
    segment_rows: tuple[int, ...] = ()  # of the training rows
    segment_shares: tuple[float, ...] = ()  # of their weight, where they had weights

    def __post_init__(self) -> None:
        for rule in self.rules:
            self.check_columns(rule.conditions)

    @cached_property
    def rules(self) -> list[StrategyRule]:
        return [rule for own in self.rule_lists for rule in own.rules]

    @cached_property
    def rule_tables(self) -> tuple[RuleTable, ...]:
        """One for each of `rule_lists`."""
        return tuple(self._table(own) for own in self.rule_lists)

    @cached_property
    def tables(self) -> tuple[RuleTable, ...]:
        return (*self.rule_tables, *(self.scorer.tables if self.scorer else ()))

    @property
    def has_cutoff(self) -> bool:
        return bool(self.scorer and self.scorer.has_decisions)

    @cached_property
    def referrals(self) -> list[StrategyRule]:
        """For a blank in a required input that the model does not refer by itself."""
        return [
            StrategyRule(
                name=REQUIRED_INPUTS,
                conditions=(Condition(name, missing=True),),
                decision="refer",
                reasons=(Reason.fixed(text),),
            )
            for name, text in self.required.items()
            if not (self.scorer and name in self.scorer.required)
        ]

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        rules = [*self.rules, *self.referrals]
        decisions = tuple(rule.decision for rule in rules)
        reasons = [rule.reasons for rule in rules]
        by_rules = (
            self._deciding_rule_step(),
            DecideByRule(id_output=DECIDING_RULE, by_rule=(*decisions, "approve")),
            ReasonsByRule(id_output=DECIDING_RULE, by_rule=[*reasons, ()], columns=self.column),
        )
        if not self.scorer:
            return by_rules
        if not self.has_cutoff:
            return (*self.scorer.steps, *by_rules)
        return (
            *(step.prefixed(BY_MODEL) for step in self.scorer.steps),
            *(step.prefixed(BY_RULES) for step in by_rules),
            TakeTheWorse(model_name=self.scorer.type_name, by_rule=decisions),
        )

    @cached_property
    def output_types(self) -> dict[str, type]:
        types: dict[str, type] = dict.fromkeys(["decision", "decided_by", *REASONS], str)
        if self.scorer:
            types |= {"pd": float, "score": int}
        if self.grades:
            types["grade"] = str
        return types

    @cached_property
    def stopping_names(self) -> list[str]:
        """Of the rules that decline or refer, each once."""
        return list(dict.fromkeys(rule.name for rule in [*self.rules, *self.referrals] if rule.decision != "approve"))

    @cached_property
    def rule_titles(self) -> dict[str, Words]:
        """By name. A policy rule has the user's own, and a knock-out only a number."""
        titles: dict[str, Words] = {}
        for own in self.rule_lists:
            for number, rule in enumerate(own.rules, 1):
                is_numbered = own.step == "knockouts"
                titles[rule.name] = T("Knock-out {number}", number=number) if is_numbered else visible(rule.name)
        return titles

    def rule_in_sentence(self, name: str) -> Words:
        """A validator gets the name that `decided_by` holds, and a committee the title."""
        return Technical(exact=visible(name), plain=self.rule_titles.get(name, visible(name)))

    @cached_property
    def segments(self) -> Segments:
        """The loans that each rule stops; then those that pass the rules, by the model's segments."""
        passing: list[Words] = [T("passes the rules")]
        passing_phrases: list[Words] = [T("the group that passes the rules")]
        if self.scorer:
            passing = [self.scorer.segments.words(position) for position in range(len(self.scorer.segments))]
            passing_phrases = passing
        names = [*self.stopping_names, *(say(words, self.metadata.language) for words in passing)]
        return Segments(
            key="segment",
            names=names,
            phrases=[*map(self.rule_in_sentence, self.stopping_names), *passing_phrases],
            output=_SEGMENT,
            edges=range(len(names) - 1),
            training_rows=self.segment_rows,
            training_weights=self.segment_shares,
            stopping_rules=len(self.stopping_names),
        )

    def workings(self, hits: Sequence[Hits], values: Values, *, rows: int, wanted: Collection[str]) -> Outputs:
        """No export needs a loan's segment, so no step gives it."""
        if _SEGMENT not in wanted:
            return super().workings(hits, values, rows=rows, wanted=wanted)
        needed = [DECIDING_RULE, *(name for name in wanted if name != _SEGMENT)]
        outputs = super().workings(hits, values, rows=rows, wanted=needed)
        return outputs | {_SEGMENT: pl.Series(self._segment_positions(outputs))}

    def _segment_positions(self, outputs: Outputs) -> Array:
        position_of = {name: position for position, name in enumerate(self.stopping_names)}
        by_rule = [position_of.get(rule.name, -1) for rule in [*self.rules, *self.referrals]]
        of_rule = np.array([*by_rule, -1]).take(outputs[DECIDING_RULE].to_numpy() - 1)
        of_scorer: Array | int = 0
        if self.scorer:
            of_scorer = self.scorer.segments.index(outputs[self.scorer.segments.output].to_numpy())
        return np.where(of_rule >= 0, of_rule, len(position_of) + of_scorer)

    def rule_records(self) -> list[dict[str, Scalar | Words]]:
        """The rules of each step in order, the model's last."""
        records: list[dict[str, Scalar | Words]] = []
        for own, table in zip(self.rule_lists, self.rule_tables, strict=True):
            for rule, row in zip(own.rules, table.rules[:-1], strict=True):
                record: dict[str, Scalar | Words] = {
                    "step": own.step,
                    "name": rule.name,
                    "rule_key": row.key(self.column),
                    "rule": row.words(self.column),
                }
                records.append(record | self._outcome_of(rule))
        if self.scorer:
            name = self.scorer.type_name
            records += [{"step": name, "name": name, **record} for record in self.scorer.rule_records()]
        return records

    def unseen(self, values: Values, rows: int) -> dict[str, Array]:
        return self.scorer.unseen(values, rows) if self.scorer else {}

    def _table(self, own: RuleList) -> RuleTable:
        output = _ID_OUTPUTS[own.step]
        rows = [
            Rule(
                title=f"{_RULE_NAMES[own.step]} {number}: {rule.decision}",
                conditions=rule.conditions,
                values={output: number, "decided_by": rule.name, **self._outcome_of(rule)},
                written=rule.written,
            )
            for number, rule in enumerate(own.rules, 1)
        ]
        last = Rule(title=f"No {_RULE_NAMES[own.step].lower()} hits", conditions=(), values={output: len(rows) + 1})
        return RuleTable(
            name=_TABLE_NAMES[own.step],
            hit_policy="first",
            columns=self.column,
            output_types={output: int},
            rules=(*rows, last),
            id_output=output,
        )

    def _outcome_of(self, rule: StrategyRule) -> dict[str, Scalar]:
        """What the later steps make of the rule."""
        wordings = [reason.wording(self.metadata.language) for reason in rule.reasons]
        return {"decision": rule.decision, **dict(zip(REASONS, wordings, strict=False))}

    def _deciding_rule_step(self) -> FindDecidingRule:
        groups = [_group(_ID_OUTPUTS[own.step], own.rules) for own in self.rule_lists]
        if not self.referrals:
            return FindDecidingRule(groups=groups)
        required = [rule.conditions[0].column for rule in self.referrals]
        return FindDecidingRule(
            groups=[*groups, _group(_LACKING_INPUT, self.referrals)],
            own_tables=(missing_input_table(required, self.column, output=_LACKING_INPUT),),
        )


def _group(output: str, rules: Sequence[StrategyRule]) -> RuleGroup:
    return RuleGroup(output=output, names=[rule.name for rule in rules], decisions=[rule.decision for rule in rules])
