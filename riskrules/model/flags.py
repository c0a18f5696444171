"""Flags: a base score, and short rules of which each that holds costs whole points."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from riskrules.core.text import Words
from riskrules.core.types import Scalar
from riskrules.model.condition import Condition
from riskrules.model.points import PointsModel
from riskrules.model.ranked_reasons import RankReasons, Shortfall
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.steps import AddPoints

# A working value: the points of all flags that hold, which are negative.
_FLAG_POINTS = "flag_points"


@dataclass(frozen=True, kw_only=True)
class Flag:
    conditions: tuple[Condition, ...]
    cost: int
    reason: Reason | None = None  # where the model gives decisions


@dataclass(frozen=True)
class Flags(PointsModel):
    type_name: ClassVar[str] = "flags"
    view_suffix: ClassVar[str] = "flags"

    base: int  # the score of a loan without a flag
    flags: tuple[Flag, ...]

    def __post_init__(self) -> None:
        for flag in self.flags:
            if flag.cost < 1 or not flag.conditions:
                raise ValueError("a flag costs nothing, or has no condition")
            self.check_columns(flag.conditions)

    @cached_property
    def table(self) -> RuleTable:
        rules = tuple(
            _rule(number, flag, values={_FLAG_POINTS: -flag.cost, "flags": 1})
            for number, flag in enumerate(self.flags, 1)
        )
        return RuleTable(
            name="Flags",
            hit_policy="sum",
            columns=self.column,
            output_types={_FLAG_POINTS: int, "flags": int},
            rules=rules,
        )

    @property
    def tables(self) -> tuple[RuleTable, ...]:
        return (self.table,)

    @cached_property
    def output_types(self) -> dict[str, type]:
        types: dict[str, type] = {"score": int, "pd": float, "flags": int}
        for step in self.steps:
            types |= step.output_types
        return types

    def rule_records(self) -> list[dict[str, Scalar | Words]]:
        return [
            {
                "flag": number,
                "rule_key": rule.key(self.column),
                "rule": rule.words(self.column),
                "points": -flag.cost,
                **({"reason": " / ".join(flag.reason.texts)} if flag.reason else {}),
            }
            for number, (flag, rule) in enumerate(zip(self.flags, self.table.rules, strict=True), 1)
        ]

    def _score_step(self) -> AddPoints:
        return AddPoints(points=(_FLAG_POINTS,), base=self.base)

    def _reasons_step(self, adverse_below: int) -> RankReasons:
        """Flags that share a reason count together."""
        numbers_by_reason: dict[Reason, list[int]] = {}
        for number, flag in enumerate(self.flags, 1):
            if flag.reason:
                numbers_by_reason.setdefault(flag.reason, []).append(number)
        tables = tuple(self._points_table(numbers) for numbers in numbers_by_reason.values())
        shortfalls = tuple(
            Shortfall(reason=reason, points=(table.key,), best=0)
            for reason, table in zip(numbers_by_reason, tables, strict=True)
        )
        return RankReasons(
            shortfalls=shortfalls,
            point_tables=tables,
            adverse_below=adverse_below,
            general=self.general_reason,
            columns=self.column,
        )

    def _points_table(self, numbers: list[int]) -> RuleTable:
        """The points of these flags alone, under the number of the first."""
        output = f"flag_{numbers[0]}_points"
        flags = {number: self.flags[number - 1] for number in numbers}
        rules = tuple(_rule(number, flag, values={output: -flag.cost}) for number, flag in flags.items())
        return RuleTable(name=output, hit_policy="sum", columns=self.column, output_types={output: int}, rules=rules)


def _rule(number: int, flag: Flag, *, values: dict[str, Scalar]) -> Rule:
    return Rule(title=f"Flag {number}: costs {flag.cost} points", conditions=flag.conditions, values=values)
