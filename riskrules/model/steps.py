"""How the outputs of rule tables combine: into a score, a PD, a decision and its reasons.

A step says the same thing twice: on arrays, for speed, and as formulas, for the exports. Each run's SQL check
confirms that the two agree.
"""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.decisions import DECISIONS, REASONS, Cutoffs
from riskrules.model.formulas import AllOf, AsFloat, Binary, Choice, Constant, Exp, Formula, Name, Sum
from riskrules.model.scaling import Scaling

# A series per output, with a value for each row.
Outputs = dict[str, pl.Series]

_SCORE = Name("score")
_ZERO = Constant(0)
_ONE = Constant(1)


def _total(outputs: Outputs, names: tuple[str, ...]) -> Array:
    return np.asarray(sum(outputs[name].to_numpy() for name in names))


class Step(ABC):
    @property
    @abstractmethod
    def output_types(self) -> dict[str, type]:
        """The outputs that the step adds."""

    @abstractmethod
    def compute(self, earlier: Outputs) -> Outputs:
        """Those outputs, from the outputs of the tables and of the steps before."""

    @abstractmethod
    def formulas(self) -> dict[str, Formula]:
        """The same, each after the names that it uses. Names that are no outputs are working values."""

    def settings(self) -> dict[str, str]:
        """What moves loans although no rule shows it, for comparing two models."""
        return {}


@dataclass(frozen=True, kw_only=True)
class AddPoints(Step):
    """`score`: the sum of these outputs."""

    points: tuple[str, ...]

    @property
    def output_types(self) -> dict[str, type]:
        return {"score": int}

    def compute(self, earlier: Outputs) -> Outputs:
        return {"score": pl.Series(_total(earlier, self.points))}

    def formulas(self) -> dict[str, Formula]:
        return {"score": Sum([Name(name) for name in self.points])}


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

    def settings(self) -> dict[str, str]:
        return {"scaling": str(asdict(self.scaling))}


@dataclass(frozen=True, kw_only=True)
class DecideByScore(Step):
    cutoffs: Cutoffs

    @property
    def output_types(self) -> dict[str, type]:
        return {"decision": str}

    def compute(self, earlier: Outputs) -> Outputs:
        score = earlier["score"].to_numpy()
        # Each cut-off that a score misses moves it one decision on.
        position = np.zeros(len(score), np.uint32)
        position += score < self.cutoffs.refer_below
        position += score < self.cutoffs.decline_below
        return {"decision": pl.Series(DECISIONS).gather(position)}

    def formulas(self) -> dict[str, Formula]:
        limits = self.cutoffs.limits
        cases = [(Binary(_SCORE, "<", Constant(limit)), Constant(decision)) for decision, limit in limits.items()]
        return {"decision": Choice(cases, otherwise=Constant("approve"))}

    def settings(self) -> dict[str, str]:
        return {"cut-offs": str(self.cutoffs.limits)}


@dataclass(frozen=True, kw_only=True)
class Reason:
    """One wording. Its shortfall is how far the sum of `points` stays under `best`."""

    wording: str
    points: tuple[str, ...]
    best: int


@dataclass(frozen=True, kw_only=True)
class RankReasons(Step):
    """For a score under `adverse_below`, the reasons with the largest shortfalls. A tie goes to the earlier one."""

    reasons: tuple[Reason, ...]
    adverse_below: int

    @property
    def output_types(self) -> dict[str, type]:
        return dict.fromkeys(REASONS, str)

    def compute(self, earlier: Outputs) -> Outputs:
        is_adverse = earlier["score"].to_numpy() < self.adverse_below
        width = max(len(self.reasons), len(REASONS))
        shortfalls = np.zeros((len(is_adverse), width), np.int32)  # [row, reason]
        for position, reason in enumerate(self.reasons):
            shortfalls[:, position] = np.where(is_adverse, reason.best - _total(earlier, reason.points), 0)

        ranked = np.argsort(-shortfalls, axis=1, kind="stable")[:, : len(REASONS)]
        wordings = pl.Series([*(reason.wording for reason in self.reasons), None])
        no_reason = len(self.reasons)
        ranked[np.take_along_axis(shortfalls, ranked, axis=1) <= 0] = no_reason
        return {name: wordings.gather(ranked[:, rank]) for rank, name in enumerate(REASONS)}

    def formulas(self) -> dict[str, Formula]:
        formulas: dict[str, Formula] = {}
        for number, reason in enumerate(self.reasons, 1):
            earned = Sum([Name(name) for name in reason.points])
            formulas[f"shortfall_{number}"] = Binary(Constant(reason.best), "-", earned)
        for number in range(1, len(self.reasons) + 1):
            formulas[f"rank_{number}"] = self._rank(number)
        for rank, name in enumerate(REASONS, 1):
            cases = [
                (Binary(Name(f"rank_{number}"), "=", Constant(rank)), Constant(reason.wording))
                for number, reason in enumerate(self.reasons, 1)
            ]
            formulas[name] = Choice(cases)
        return formulas

    def _rank(self, number: int) -> Formula:
        """One more than the count of reasons that come before this one; 0 if it is no reason at all."""
        own = Name(f"shortfall_{number}")
        counted: list[Formula] = [_ONE]
        for other in range(1, len(self.reasons) + 1):
            if other != number:
                is_before = Binary(Name(f"shortfall_{other}"), ">=" if other < number else ">", own)
                counted.append(Choice([(is_before, _ONE)], otherwise=_ZERO))
        is_reason = AllOf([Binary(_SCORE, "<", Constant(self.adverse_below)), Binary(own, ">", _ZERO)])
        return Choice([(is_reason, Sum(counted))], otherwise=_ZERO)
