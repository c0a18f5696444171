"""How the parts of a strategy make one decision: the worst stands, and the first part that gave it is named."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.model.decisions import DECISIONS, REASONS, Decision
from riskrules.model.formulas import Binary, Choice, Constant, Formula, Lookup, Name, OneOf, Sum
from riskrules.model.rule_table import RuleTable
from riskrules.model.steps import DecisionStep, Outputs, Step

# A working value: the rule that gives the worst decision, numbered from 1 through all tables. Where no rule hits, it
# is one more than the last rule's number.
DECIDING_RULE = "deciding_rule"
# The prefixes of the working values that hold a decision and its reasons, by the rules and by the model.
BY_RULES = "rules_"
BY_MODEL = "model_"
_MODEL_DECIDES = "model_decides"


@dataclass(frozen=True, kw_only=True)
class RuleGroup:
    """Rules of which the first that hits counts."""

    output: str  # gives that rule's number in the group, from 1; any other number where none hits
    names: Sequence[str]
    decisions: Sequence[Decision]

    def numbers_of(self, decision: Decision) -> list[int]:
        return [number for number, own in enumerate(self.decisions, 1) if own == decision]


@dataclass(frozen=True, kw_only=True)
class FindDecidingRule(DecisionStep):
    """Of the rules that count in each group, the first with the worst decision. `decided_by` is its name."""

    groups: Sequence[RuleGroup]
    own_tables: tuple[RuleTable, ...] = ()  # for the groups that are not among the model's tables

    @property
    def output_types(self) -> dict[str, type]:
        return {f"{self.prefix}decided_by": str}

    @property
    def tables(self) -> tuple[RuleTable, ...]:
        return self.own_tables

    @property
    def names(self) -> list[str]:
        return [name for group in self.groups for name in group.names]

    def _tests(self) -> list[tuple[RuleGroup, list[int], int]]:
        """In the order of precedence: a group, the numbers of some of its rules, and the count of rules before it."""
        tests = []
        for decision in reversed(DECISIONS):
            rules_before = 0
            for group in self.groups:
                if numbers := group.numbers_of(decision):
                    tests.append((group, numbers, rules_before))
                rules_before += len(group.names)
        return tests

    def compute(self, earlier: Outputs) -> Outputs:
        rows = len(next(iter(earlier.values())))
        deciding = np.full(rows, len(self.names) + 1)
        for group, numbers, rules_before in reversed(self._tests()):
            number = earlier[group.output].to_numpy()
            deciding = np.where(np.isin(number, numbers), number + rules_before, deciding)
        names = pl.Series([*self.names, None], dtype=pl.String)
        return {DECIDING_RULE: pl.Series(deciding), f"{self.prefix}decided_by": names.gather(deciding - 1)}

    def formulas(self) -> dict[str, Formula]:
        cases: list[tuple[Formula, Formula]] = []
        for group, numbers, rules_before in self._tests():
            number = Name(group.output)
            cases.append((OneOf(number, numbers), Sum([number, Constant(rules_before)]) if rules_before else number))
        name = Lookup(Name(DECIDING_RULE), dict(enumerate(self.names, 1))) if self.names else Choice([])
        return {DECIDING_RULE: Choice(cases, otherwise=Constant(len(self.names) + 1)), f"{self.prefix}decided_by": name}

    def notes(self) -> dict[str, str]:
        none = len(self.names) + 1
        return {DECIDING_RULE: f"The first rule with the worst decision, counted through all steps; {none} is none."}


@dataclass(frozen=True, kw_only=True)
class TakeTheWorse(Step):
    """The model comes last, so it decides only where it is stricter than the rules, or where no rule hits."""

    model_name: str
    by_rule: Sequence[Decision]  # of each rule

    @property
    def output_types(self) -> dict[str, type]:
        return dict.fromkeys(["decision", "decided_by", *REASONS], str)

    def model_decides(self, earlier: Outputs) -> pl.Series:
        # Where no rule hits, even an approval is the model's.
        of_rule = np.array([*map(DECISIONS.index, self.by_rule), -1]).take(earlier[DECIDING_RULE].to_numpy() - 1)
        of_model = earlier[f"{BY_MODEL}decision"].cast(pl.Enum(DECISIONS)).to_physical().to_numpy()
        return pl.Series(of_model > of_rule)

    def compute(self, earlier: Outputs) -> Outputs:
        model_decides = self.model_decides(earlier)
        model_names = pl.Series([self.model_name]).new_from_index(0, len(model_decides))
        by_model = earlier | {f"{BY_MODEL}decided_by": model_names}
        return {
            name: by_model[BY_MODEL + name].zip_with(model_decides, earlier[BY_RULES + name])
            for name in self.output_types
        }

    def formulas(self) -> dict[str, Formula]:
        no_rule_hits = Binary(Name(DECIDING_RULE), "=", Constant(len(self.by_rule) + 1))
        rules_gave_it = Binary(Name("decision"), "=", Name(f"{BY_RULES}decision"))
        formulas: dict[str, Formula] = {
            "decision": self._decision(),
            _MODEL_DECIDES: Choice([(no_rule_hits, Constant(1)), (rules_gave_it, Constant(0))], otherwise=Constant(1)),
        }
        model_decides = Binary(Name(_MODEL_DECIDES), "=", Constant(1))
        for name in ("decided_by", *REASONS):
            of_model = Constant(self.model_name) if name == "decided_by" else Name(BY_MODEL + name)
            formulas[name] = Choice([(model_decides, of_model)], otherwise=Name(BY_RULES + name))
        return formulas

    def _decision(self) -> Formula:
        of_rules = Name(f"{BY_RULES}decision")
        of_model = Name(f"{BY_MODEL}decision")
        decline = Constant("decline")
        cases: list[tuple[Formula, Formula]] = [
            (Binary(of_rules, "=", Constant("approve")), of_model),
            (Binary(of_model, "=", decline), decline),
        ]
        return Choice(cases, otherwise=of_rules)

    def notes(self) -> dict[str, str]:
        return {"decision": "The worse of the rules' decision and the model's."}
