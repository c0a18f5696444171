"""How the outputs of rule tables combine: into a score, a PD and a decision.

A step says the same thing twice: on arrays, for speed, and as formulas, for the exports. Each run's SQL check
confirms that the two agree.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from riskrules.core.text import T, Words, joined, plain_number
from riskrules.core.types import Array
from riskrules.model.decisions import DECISION_WORDS, DECISIONS, Cutoffs, Decision
from riskrules.model.formulas import AsFloat, Binary, Choice, Constant, Exp, Formula, Name, OneOf, Sum
from riskrules.model.rule_table import RuleTable
from riskrules.model.scaling import Scaling

# A series per output, with a value for each row.
Outputs = dict[str, pl.Series]

_SCORE = Name("score")
_ONE = Constant(1)


def total_of(outputs: Outputs, names: tuple[str, ...]) -> Array:
    return np.asarray(sum(outputs[name].to_numpy() for name in names))


class Step(ABC):
    @property
    @abstractmethod
    def output_types(self) -> dict[str, type]:
        """The outputs that the step adds."""

    @property
    def tables(self) -> tuple[RuleTable, ...]:
        """Tables of its own, by which it reads the inputs. What they give are working values."""
        return ()

    @abstractmethod
    def compute(self, earlier: Outputs) -> Outputs:
        """Those outputs, from the outputs of the tables and of the steps before."""

    @abstractmethod
    def formulas(self) -> dict[str, Formula]:
        """The same, each after the names that it uses. Names that are no outputs are working values."""

    def notes(self) -> dict[str, str]:
        """What a reader of an export must know of some working values, by their names. It holds no user's text."""
        return {}

    def settings(self) -> dict[Words, Words]:
        """What moves loans although no rule shows it, for comparing two models."""
        return {}

    def prefixed(self, prefix: str) -> Self:
        """The step inside a larger model, where a decision and its reasons are working values with this prefix."""
        return self


@dataclass(frozen=True, kw_only=True)
class DecisionStep(Step):
    """A step that gives the decision, or explains it."""

    prefix: str = ""  # of its outputs

    def prefixed(self, prefix: str) -> Self:
        return replace(self, prefix=prefix)


@dataclass(frozen=True, kw_only=True)
class AddPoints(Step):
    """`score`: the sum of these outputs, on top of any base."""

    points: tuple[str, ...]
    base: int = 0

    @property
    def output_types(self) -> dict[str, type]:
        return {"score": int}

    def compute(self, earlier: Outputs) -> Outputs:
        return {"score": pl.Series(self.base + total_of(earlier, self.points))}

    def formulas(self) -> dict[str, Formula]:
        base = [Constant(self.base)] if self.base else []
        return {"score": Sum([*base, *(Name(name) for name in self.points)])}

    def settings(self) -> dict[Words, Words]:
        return {T("base score"): str(self.base)} if self.base else {}


@dataclass(frozen=True, kw_only=True)
class ScoreToPd(Step):
    scaling: Scaling

    @property
    def output_types(self) -> dict[str, type]:
        return {"pd": float}

    def compute(self, earlier: Outputs) -> Outputs:
        return {"pd": pl.Series(self.scaling.pd(earlier["score"].to_numpy()))}

    def formulas(self) -> dict[str, Formula]:
        above_offset = Binary(AsFloat(_SCORE), "-", Constant(self.scaling.offset))
        odds = Exp(Binary(above_offset, "/", Constant(self.scaling.factor)))
        return {"pd": Binary(_ONE, "/", Binary(_ONE, "+", odds))}

    def settings(self) -> dict[Words, Words]:
        scaling = self.scaling
        words = T(
            "{base} points at odds of {odds} to 1, and {pdo} points to double the odds",
            base=plain_number(scaling.base + scaling.remainder),
            odds=plain_number(scaling.odds),
            pdo=plain_number(scaling.pdo),
        )
        return {T("scaling"): words}


@dataclass(frozen=True, kw_only=True)
class GradeByScore(Step):
    """Whole scores compare alike in every engine, which a PD from exp() would not."""

    names: tuple[str, ...]  # the riskiest first
    limits: tuple[int, ...]  # the score under which each but the last applies; they rise

    @property
    def output_types(self) -> dict[str, type]:
        return {"grade": str}

    def compute(self, earlier: Outputs) -> Outputs:
        position = np.searchsorted(self.limits, earlier["score"].to_numpy(), side="right")
        return {"grade": pl.Series(self.names).gather(position)}

    def formulas(self) -> dict[str, Formula]:
        cases = [
            (Binary(_SCORE, "<", Constant(limit)), Constant(name))
            for name, limit in zip(self.names, self.limits, strict=False)
        ]
        safest = Constant(self.names[-1])
        return {"grade": Choice(cases, otherwise=safest) if cases else safest}

    def settings(self) -> dict[Words, Words]:
        bounded = [_under(name, limit) for name, limit in zip(self.names, self.limits, strict=False)]
        return {T("grades"): joined([*bounded, self.names[-1]])}


def _under(name: Words, limit: int) -> Words:
    return T("{name} under {limit}", name=name, limit=limit)


@dataclass(frozen=True, kw_only=True)
class DecideByScore(DecisionStep):
    cutoffs: Cutoffs

    @property
    def output_types(self) -> dict[str, type]:
        return {f"{self.prefix}decision": str}

    def compute(self, earlier: Outputs) -> Outputs:
        score = earlier["score"].to_numpy()
        # Each cut-off that a score misses moves it one decision on.
        position = np.zeros(len(score), np.uint32)
        position += score < self.cutoffs.refer_below
        position += score < self.cutoffs.decline_below
        return {f"{self.prefix}decision": pl.Series(DECISIONS)[pl.Series(position)]}

    def formulas(self) -> dict[str, Formula]:
        limits = self.cutoffs.limits
        cases = [(Binary(_SCORE, "<", Constant(limit)), Constant(decision)) for decision, limit in limits.items()]
        return {f"{self.prefix}decision": Choice(cases, otherwise=Constant("approve"))}

    def settings(self) -> dict[Words, Words]:
        limits = self.cutoffs.limits
        return {T("cut-offs"): joined(_under(DECISION_WORDS[name], limit) for name, limit in limits.items())}


@dataclass(frozen=True, kw_only=True)
class DecideByRule(DecisionStep):
    id_output: str
    by_rule: tuple[Decision, ...]

    @property
    def output_types(self) -> dict[str, type]:
        return {f"{self.prefix}decision": str}

    def compute(self, earlier: Outputs) -> Outputs:
        return {f"{self.prefix}decision": pl.Series(self.by_rule).gather(earlier[self.id_output] - 1)}

    def formulas(self) -> dict[str, Formula]:
        cases = []
        for decision in reversed(DECISIONS):
            rule_ids = [number for number, own in enumerate(self.by_rule, 1) if own == decision]
            if rule_ids:
                cases.append((OneOf(Name(self.id_output), rule_ids), Constant(decision)))
        return {f"{self.prefix}decision": Choice(cases)}
