"""The steps that give `reason_1` to `reason_4`: by a loan's rule, or by the points that it missed."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.decisions import REASONS
from riskrules.model.formulas import AllOf, Binary, Choice, Constant, Formula, Name, OneOf, Sum
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column
from riskrules.model.steps import Outputs, Step, total_of

_SCORE = Name("score")
_ZERO = Constant(0)
_ONE = Constant(1)
_NO_REASON = -1


@dataclass(frozen=True, kw_only=True)
class _GiveReasons(Step):
    """Words the reasons that a subclass picks. Where two come out in the same words, the later one is dropped."""

    columns: Mapping[str, Column]

    @property
    @abstractmethod
    def reasons(self) -> Sequence[Reason]:
        """All that can be given."""

    @property
    @abstractmethod
    def can_repeat(self) -> bool:
        """Whether one loan can get two reasons in the same words."""

    @abstractmethod
    def _picked(self, earlier: Outputs) -> Array:
        """[row, rank]: a position in `reasons`, or _NO_REASON."""

    @abstractmethod
    def _picking(self, names: Sequence[str]) -> dict[str, Formula]:
        """The same as formulas, which end in the wording at each rank, under these names."""

    @property
    def output_types(self) -> dict[str, type]:
        return dict.fromkeys(REASONS, str)

    @cached_property
    def tables(self) -> tuple[RuleTable, ...]:
        return tuple(reason.table(name, self.columns) for reason, name in self._wording_names.items())

    @cached_property
    def _wording_names(self) -> dict[Reason, str]:
        """The working value that holds the wording of each reason that has several."""
        varying = dict.fromkeys(reason for reason in self.reasons if not reason.is_fixed)
        return {reason: f"wording_{number}" for number, reason in enumerate(varying, 1)}

    def _wording(self, reason: Reason) -> Formula:
        return Constant(reason.texts[0]) if reason.is_fixed else Name(self._wording_names[reason])

    def compute(self, earlier: Outputs) -> Outputs:
        picked = self._picked(earlier)
        # All wordings in a row: one for a fixed reason, one per loan for any other, and last a blank.
        parts = [
            pl.Series(reason.texts) if reason.is_fixed else earlier[self._wording_names[reason]]
            for reason in self.reasons
        ]
        parts.append(pl.Series([None], dtype=pl.String))
        wordings = pl.concat(parts)
        starts = np.cumsum([0, *map(len, parts[:-1])], dtype=np.uint32)
        varies = np.array([len(part) > 1 for part in parts], np.uint32)
        row = np.arange(len(picked), dtype=np.uint32)

        def worded(position: Array) -> pl.Series:
            if (position == _NO_REASON).all():
                return wordings.clear(len(picked))
            return wordings.gather(pl.Series(starts.take(position) + varies.take(position) * row))

        ranked = [worded(position) for position in np.ascontiguousarray(picked.T)]
        return dict(zip(REASONS, _distinct_series(ranked) if self.can_repeat else ranked, strict=True))

    def formulas(self) -> dict[str, Formula]:
        if not self.can_repeat:
            return self._picking(REASONS)
        ranked = [f"ranked_{name}" for name in REASONS]
        formulas = self._picking(ranked)
        for rank, name in enumerate(REASONS):
            formulas[name] = _first_unsaid(ranked[rank:], said=REASONS[:rank])
        return formulas


def _first_unsaid(candidates: Sequence[str], said: Sequence[str]) -> Formula:
    if not candidates:
        return Constant(None)
    first = Name(candidates[0])
    otherwise = _first_unsaid(candidates[1:], said)
    return Choice([(Binary(first, "=", Name(name)), otherwise) for name in said], otherwise=first)


def _distinct_series(ranked: Sequence[pl.Series]) -> list[pl.Series]:
    frame = pl.DataFrame(dict(zip(REASONS, ranked, strict=True)))
    distinct = pl.concat_list(REASONS).list.unique(maintain_order=True)
    by_rank = [distinct.list.get(rank, null_on_oob=True).alias(name) for rank, name in enumerate(REASONS)]
    return frame.select(by_rank).get_columns()


def _share_a_text(reasons: Iterable[Reason]) -> bool:
    texts = [text for reason in reasons for text in reason.texts]
    return len(set(texts)) < len(texts)


@dataclass(frozen=True, kw_only=True)
class ReasonsByRule(_GiveReasons):
    """Each rule has its reasons, the weightiest first."""

    id_output: str
    by_rule: Sequence[Sequence[Reason]]

    @cached_property
    def reasons(self) -> Sequence[Reason]:
        return list(dict.fromkeys(reason for own in self.by_rule for reason in own))

    @cached_property
    def can_repeat(self) -> bool:
        return any(map(_share_a_text, self.by_rule))

    @cached_property
    def _positions(self) -> Array:
        """[rule, rank]"""
        position_of = {reason: position for position, reason in enumerate(self.reasons)}
        positions = np.full((len(self.by_rule), len(REASONS)), _NO_REASON, np.int32)
        for rule, own in enumerate(self.by_rule):
            positions[rule, : len(own)] = [position_of[reason] for reason in own]
        return positions

    def _picked(self, earlier: Outputs) -> Array:
        return self._positions.take(earlier[self.id_output].to_numpy() - 1, axis=0)

    def _picking(self, names: Sequence[str]) -> dict[str, Formula]:
        formulas: dict[str, Formula] = {}
        for name, by_rule in zip(names, self._positions.T, strict=True):
            cases = []
            for position in np.unique(by_rule[by_rule != _NO_REASON]).tolist():
                rule_ids = (np.flatnonzero(by_rule == position) + 1).tolist()
                cases.append((OneOf(Name(self.id_output), rule_ids), self._wording(self.reasons[position])))
            formulas[name] = Choice(cases)
        return formulas


@dataclass(frozen=True, kw_only=True)
class Shortfall:
    """A reason that weighs as much as the sum of `points` stays under `best`."""

    reason: Reason
    points: tuple[str, ...]
    best: int


@dataclass(frozen=True, kw_only=True)
class RankReasons(_GiveReasons):
    """For a score under `adverse_below`, the reasons with the largest shortfalls. A tie goes to the earlier one."""

    shortfalls: tuple[Shortfall, ...]
    adverse_below: int
    general: Reason | None = None  # for such a score without any shortfall

    @cached_property
    def reasons(self) -> Sequence[Reason]:
        return [*(shortfall.reason for shortfall in self.shortfalls), *([self.general] if self.general else [])]

    @cached_property
    def can_repeat(self) -> bool:
        return _share_a_text(shortfall.reason for shortfall in self.shortfalls)

    def _picked(self, earlier: Outputs) -> Array:
        score = earlier["score"].to_numpy()
        adverse = np.flatnonzero(score < self.adverse_below)
        missed = np.zeros((len(adverse), max(len(self.shortfalls), len(REASONS))), np.int32)  # [row, reason]
        for position, shortfall in enumerate(self.shortfalls):
            missed[:, position] = shortfall.best - total_of(earlier, shortfall.points).take(adverse)

        ranked = np.argsort(-missed, axis=1, kind="stable")[:, : len(REASONS)]
        ranked[np.take_along_axis(missed, ranked, axis=1) <= 0] = _NO_REASON
        if self.general:
            ranked[ranked[:, 0] == _NO_REASON, 0] = len(self.shortfalls)
        picked = np.full((len(score), len(REASONS)), _NO_REASON, np.int32)
        picked[adverse] = ranked
        return picked

    def _picking(self, names: Sequence[str]) -> dict[str, Formula]:
        formulas: dict[str, Formula] = {}
        for number, shortfall in enumerate(self.shortfalls, 1):
            earned = Sum([Name(name) for name in shortfall.points])
            formulas[f"shortfall_{number}"] = Binary(Constant(shortfall.best), "-", earned)
        for number in range(1, len(self.shortfalls) + 1):
            formulas[f"rank_{number}"] = self._rank(number)
        for rank, name in enumerate(names, 1):
            cases: list[tuple[Formula, Formula]] = [
                (Binary(Name(f"rank_{number}"), "=", Constant(rank)), self._wording(shortfall.reason))
                for number, shortfall in enumerate(self.shortfalls, 1)
            ]
            if rank == 1 and self.general:
                cases.append((self._is_adverse, self._wording(self.general)))
            formulas[name] = Choice(cases)
        return formulas

    @property
    def _is_adverse(self) -> Formula:
        return Binary(_SCORE, "<", Constant(self.adverse_below))

    def _rank(self, number: int) -> Formula:
        """One more than the count of reasons that come before this one; 0 if it is no reason at all."""
        own = Name(f"shortfall_{number}")
        counted: list[Formula] = [_ONE]
        for other in range(1, len(self.shortfalls) + 1):
            if other != number:
                is_before = Binary(Name(f"shortfall_{other}"), ">=" if other < number else ">", own)
                counted.append(Choice([(is_before, _ONE)], otherwise=_ZERO))
        is_reason = AllOf([self._is_adverse, Binary(own, ">", _ZERO)])
        return Choice([(is_reason, Sum(counted))], otherwise=_ZERO)
