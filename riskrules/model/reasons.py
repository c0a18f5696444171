"""The wording of a reason, which follows the applicant's own value so that it is true of them."""

from collections.abc import Mapping
from dataclasses import dataclass

from riskrules.core.text import T, joined, say
from riskrules.model.condition import Condition
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.schema import Column


@dataclass(frozen=True)
class Variant:
    text: str
    condition: Condition | None = None  # the values of which the text is true; None for all
    also: tuple[Condition, ...] = ()  # on other columns, where the text speaks of several

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return (self.condition, *self.also) if self.condition else ()


@dataclass(frozen=True)
class Reason:
    """Every loan that is given the reason meets the condition of exactly one variant."""

    variants: tuple[Variant, ...]

    @staticmethod
    def fixed(text: str) -> "Reason":
        return Reason((Variant(text),))

    @property
    def texts(self) -> list[str]:
        """Each distinct wording."""
        return list(dict.fromkeys(variant.text for variant in self.variants))

    @property
    def is_fixed(self) -> bool:
        return len(self.texts) == 1

    def wording(self, language: str) -> str:
        """One text that is true of all who get the reason."""
        return say(joined(self.texts, T(" or ")), language)

    def within(self, conditions: tuple[Condition, ...]) -> "Reason":
        """Without the variants that no loan under these conditions can meet."""
        by_column = {condition.column: condition for condition in conditions}

        def is_possible(variant: Variant) -> bool:
            return not any((own & by_column.get(own.column, own)).is_empty for own in variant.conditions)

        return Reason(tuple(filter(is_possible, self.variants)) or self.variants)

    def table(self, output: str, columns: Mapping[str, Column], codes: Mapping[str, int] | None = None) -> RuleTable:
        """A table whose one output is the wording, or else its code. The last variant needs no test."""

        def rule(variant: Variant, conditions: tuple[Condition, ...]) -> Rule:
            value = codes[variant.text] if codes else variant.text
            return Rule(title="A wording", conditions=conditions, values={output: value})

        *tested, last = self.variants
        rules = [rule(variant, variant.conditions) for variant in tested if variant.condition]
        return RuleTable(
            name=output,
            hit_policy="first",
            columns=columns,
            output_types={output: int if codes else str},
            rules=(*rules, rule(last, ())),
        )
