"""The steps that give `reason_1` to `reason_4`: what they share, and the one that goes by a loan's rule."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.decisions import REASONS
from riskrules.model.formulas import Binary, Choice, Constant, Formula, Name, OneOf
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column
from riskrules.model.steps import DecisionStep, Outputs

_NO_REASON = -1


@dataclass(frozen=True, kw_only=True)
class GiveReasons(DecisionStep):
    """Gives the wordings that a subclass ranks. Where two come out in the same words, the later one is dropped."""

    columns: Mapping[str, Column]

    @property
    @abstractmethod
    def can_repeat(self) -> bool:
        """Whether one loan can get two reasons in the same words."""

    @abstractmethod
    def ranked(self, earlier: Outputs) -> list[pl.Series]:
        """The wording at each rank."""

    @abstractmethod
    def _ranking(self, names: Sequence[str]) -> dict[str, Formula]:
        """The same as formulas, which end in the wording at each rank, under these names."""

    @property
    def output_types(self) -> dict[str, type]:
        return {self.prefix + name: str for name in REASONS}

    def compute(self, earlier: Outputs) -> Outputs:
        ranked = self.ranked(earlier)
        return dict(zip(self.output_types, _distinct_series(ranked) if self.can_repeat else ranked, strict=True))

    def formulas(self) -> dict[str, Formula]:
        names = list(self.output_types)
        if not self.can_repeat:
            return self._ranking(names)
        ranked = [f"ranked_{name}" for name in names]
        formulas = self._ranking(ranked)
        for rank, name in enumerate(names):
            formulas[name] = _first_unsaid(ranked[rank:], said=names[:rank])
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


def share_a_text(reasons: Iterable[Reason]) -> bool:
    texts = [text for reason in reasons for text in reason.texts]
    return len(set(texts)) < len(texts)


@dataclass(frozen=True, kw_only=True)
class ReasonsByRule(GiveReasons):
    """Each rule has its reasons, the weightiest first."""

    id_output: str
    by_rule: Sequence[Sequence[Reason]]

    @cached_property
    def reasons(self) -> Sequence[Reason]:
        return list(dict.fromkeys(reason for own in self.by_rule for reason in own))

    @cached_property
    def can_repeat(self) -> bool:
        return any(map(share_a_text, self.by_rule))

    @cached_property
    def tables(self) -> tuple[RuleTable, ...]:
        return tuple(reason.table(name, self.columns) for reason, name in self._wording_names.items())

    @cached_property
    def _wording_names(self) -> dict[Reason, str]:
        """The working value that holds the wording of each reason that has several."""
        varying = [reason for reason in self.reasons if not reason.is_fixed]
        return {reason: f"{self.prefix}wording_{number}" for number, reason in enumerate(varying, 1)}

    def _wording(self, reason: Reason) -> Formula:
        return Constant(reason.texts[0]) if reason.is_fixed else Name(self._wording_names[reason])

    @cached_property
    def _positions(self) -> Array:
        """[rule, rank]: a position in `reasons`, or _NO_REASON."""
        position_of = {reason: position for position, reason in enumerate(self.reasons)}
        positions = np.full((len(self.by_rule), len(REASONS)), _NO_REASON, np.int32)
        for rule, own in enumerate(self.by_rule):
            positions[rule, : len(own)] = [position_of[reason] for reason in own]
        return positions

    def ranked(self, earlier: Outputs) -> list[pl.Series]:
        picked = self._positions.take(earlier[self.id_output].to_numpy() - 1, axis=0)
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
                return parts[-1].new_from_index(0, len(picked))
            return wordings[pl.Series(starts.take(position) + varies.take(position) * row)]

        return [worded(position) for position in np.ascontiguousarray(picked.T)]

    def _ranking(self, names: Sequence[str]) -> dict[str, Formula]:
        formulas: dict[str, Formula] = {}
        for name, by_rule in zip(names, self._positions.T, strict=True):
            cases = []
            for position in np.unique(by_rule[by_rule != _NO_REASON]).tolist():
                rule_ids = (np.flatnonzero(by_rule == position) + 1).tolist()
                cases.append((OneOf(Name(self.id_output), rule_ids), self._wording(self.reasons[position])))
            formulas[name] = Choice(cases)
        return formulas
