"""An application that lacks a required input is referred, whatever its rule or score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl

from riskrules.core.text import Words
from riskrules.model.condition import Condition
from riskrules.model.formulas import Binary, Choice, Constant, Formula, Name
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.schema import Column
from riskrules.model.steps import Outputs, Step

# A working value: the number of the first required input that is blank, or 0.
MISSING_INPUT = "missing_input"


def missing_input_table(required: Iterable[str], columns: Mapping[str, Column], *, output: str) -> RuleTable:
    """Its one output is the number of the first of these inputs that is blank, or 0."""
    rules = [
        Rule(title=f"Required input {number}", conditions=(Condition(name, missing=True),), values={output: number})
        for number, name in enumerate(required, 1)
    ]
    rules.append(Rule(title="Complete", conditions=(), values={output: 0}))
    return RuleTable(
        name="Required inputs", hit_policy="first", columns=columns, output_types={output: int}, rules=tuple(rules)
    )


@dataclass(frozen=True, kw_only=True)
class UnlessIncomplete(Step):
    """A step that gives the decision or the reasons. An incomplete application gets `refer`, and that one reason."""

    step: Step
    required: Mapping[str, str]  # each required input, with the reason for a blank in it
    columns: Mapping[str, Column]

    @property
    def output_types(self) -> dict[str, type]:
        return self.step.output_types

    @cached_property
    def tables(self) -> tuple[RuleTable, ...]:
        return (missing_input_table(self.required, self.columns, output=MISSING_INPUT), *self.step.tables)

    def prefixed(self, prefix: str) -> Self:
        return replace(self, step=self.step.prefixed(prefix))

    def _values(self, output: str) -> list[str | None]:
        """What the output is for a blank in each required input."""
        if output.endswith("reason_1"):
            return list(self.required.values())
        return ["refer" if output.endswith("decision") else None] * len(self.required)

    def compute(self, earlier: Outputs) -> Outputs:
        outputs = self.step.compute(earlier)
        missing_input = earlier[MISSING_INPUT]
        is_complete = missing_input == 0
        if is_complete.all():
            return outputs
        return {
            name: series.zip_with(is_complete, pl.Series([None, *self._values(name)], dtype=pl.String)[missing_input])
            for name, series in outputs.items()
        }

    def formulas(self) -> dict[str, Formula]:
        formulas = self.step.formulas()
        for name in self.output_types:
            usual = formulas[name]
            if usual == Choice([]) and not any(self._values(name)):
                continue  # it is blank either way
            if not isinstance(usual, Choice):
                usual = Choice([], otherwise=usual)
            formulas[name] = Choice([*self._cases(name), *usual.cases], otherwise=usual.otherwise)
        return formulas

    def _cases(self, output: str) -> list[tuple[Formula, Formula]]:
        values = self._values(output)
        if len(set(values)) == 1:
            return [(Binary(Name(MISSING_INPUT), ">", Constant(0)), Constant(values[0]))]
        return [
            (Binary(Name(MISSING_INPUT), "=", Constant(number)), Constant(value))
            for number, value in enumerate(values, 1)
        ]

    def notes(self) -> dict[str, str]:
        return self.step.notes() | {MISSING_INPUT: "The number of the first required input that is blank, or 0."}

    def settings(self) -> dict[Words, Words]:
        return self.step.settings()


def for_complete_rows(step: Step) -> Step:
    """The step as it acts on an application that lacks no required input."""
    return step.step if isinstance(step, UnlessIncomplete) else step
