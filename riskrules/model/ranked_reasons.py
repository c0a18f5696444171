"""The step that gives `reason_1` to `reason_4` by the points that a loan missed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.decisions import REASONS
from riskrules.model.formulas import Binary, Choice, Constant, Formula, Largest, Lookup, Name, Remainder, Sum
from riskrules.model.reason_steps import GiveReasons, share_a_text
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import RuleTable
from riskrules.model.steps import Outputs, total_of

_SCORE = Name("score")
_ZERO = Constant(0)


@dataclass(frozen=True, kw_only=True)
class Shortfall:
    """A reason that weighs as much as the sum of `points` stays under `best`."""

    reason: Reason
    points: tuple[str, ...]
    best: int

    def missed(self, earlier: Outputs, rows: Array) -> Array:
        return np.asarray(self.best - total_of(earlier, self.points).take(rows))


@dataclass(frozen=True, kw_only=True)
class RankReasons(GiveReasons):
    """For a score under `adverse_below`, the reasons with the largest shortfalls. A tie goes to the earlier one.

    Each reason gets one whole number, its key: the shortfall, and in the last digits the code of its wording. So
    the four largest keys are the four reasons. Earlier reasons have higher codes, and a key of 0 is no reason.
    """

    shortfalls: tuple[Shortfall, ...]
    adverse_below: int
    general: Reason | None = None  # for such a score without any shortfall
    point_tables: tuple[RuleTable, ...] = ()  # they give the points, where the model's own tables do not

    @cached_property
    def can_repeat(self) -> bool:
        return share_a_text(shortfall.reason for shortfall in self.shortfalls)

    @cached_property
    def _reasons(self) -> list[Reason]:
        return [*(shortfall.reason for shortfall in self.shortfalls), *([self.general] if self.general else [])]

    @cached_property
    def _codes(self) -> list[dict[str, int]]:
        """For each reason, the code of each of its wordings."""
        falling = count(sum(len(reason.texts) for reason in self._reasons), step=-1)
        return [{text: next(falling) for text in reason.texts} for reason in self._reasons]

    @cached_property
    def _wordings(self) -> dict[int, str]:
        return self._wordings_at(rank=1)

    @property
    def key_per_point(self) -> int:
        """What one missed point adds to a key: the first power of ten above all codes."""
        return int(10 ** len(str(len(self._wordings))))

    @property
    def tables(self) -> tuple[RuleTable, ...]:
        return (*self.point_tables, *self._wording_tables)

    @cached_property
    def _wording_tables(self) -> tuple[RuleTable, ...]:
        return tuple(
            reason.table(_code_name(position), self.columns, codes=self._codes[position])
            for position, reason in enumerate(self._reasons)
            if not reason.is_fixed
        )

    def _code(self, position: int) -> Constant | Name:
        reason = self._reasons[position]
        return Constant(self._codes[position][reason.texts[0]]) if reason.is_fixed else Name(_code_name(position))

    def keys(self, earlier: Outputs, rows: Array) -> Array:
        """[row, reason], for these rows. The general reason has none."""
        keys = np.zeros((len(self.shortfalls), len(rows)), np.int64)
        for position, shortfall in enumerate(self.shortfalls):
            missed = shortfall.missed(earlier, rows)
            keys[position] = (missed * self.key_per_point + self._code_values(position, earlier, rows)) * (missed > 0)
        return keys.T

    def _code_values(self, position: int, earlier: Outputs, rows: Array) -> Array:
        code = self._code(position)
        return earlier[code.name].to_numpy().take(rows) if isinstance(code, Name) else np.asarray(code.value)

    def ranked(self, earlier: Outputs) -> list[pl.Series]:
        score = earlier["score"].to_numpy()
        adverse = np.flatnonzero(score < self.adverse_below)
        largest = np.sort(self.keys(earlier, adverse), axis=1)[:, ::-1][:, : len(REASONS)]
        codes = np.zeros((len(REASONS), len(score)), np.uint32)  # [rank, row]
        codes[: largest.shape[1], adverse] = largest.T % self.key_per_point
        if self.general:
            unexplained = adverse[codes[0, adverse] == 0]
            codes[0, unexplained] = self._code_values(len(self.shortfalls), earlier, unexplained)
        by_code = pl.Series([None, *reversed(self._wordings.values())], dtype=pl.String)
        return [by_code[pl.Series(own)] for own in codes]

    def _ranking(self, names: Sequence[str]) -> dict[str, Formula]:
        keys = {f"reason_key_{position + 1}": self._key(position) for position in range(len(self.shortfalls))}
        formulas: dict[str, Formula] = dict(keys)
        parts = [Name(name) for name in keys]
        is_adverse = Binary(_SCORE, "<", Constant(self.adverse_below))
        general = self._code(len(self.shortfalls)) if self.general else None

        before: Name | None = None  # the key at the rank before
        for rank, name in enumerate(names, 1):
            if rank > max(len(parts), bool(general)):
                formulas[name] = Choice([])
                continue
            top = Name(f"top_key_{rank}")
            if before:
                is_reached = Binary(before, ">", Constant(self.key_per_point))
                largest = Largest(parts, below=before)
            else:
                # The general reason's code is a key under all others.
                is_reached = is_adverse
                largest = Largest([*parts, general] if general else parts)
            formulas[top.name] = Choice([(is_reached, largest)], otherwise=_ZERO)
            formulas[name] = Lookup(Remainder(top, self.key_per_point), self._wordings_at(rank))
            before = top
        return formulas

    def notes(self) -> dict[str, str]:
        key = f"the points missed * {self.key_per_point} + the code of its wording"
        notes = {"reason_key_1": f"A reason's key is {key}. The largest four count."}
        if self.point_tables:
            notes[self.point_tables[0].key] = "The points that each reason stands for."
        if self._wording_tables:
            notes[self._wording_tables[0].key] = "The code of each reason's wording."
        return notes

    def _wordings_at(self, rank: int) -> dict[int, str]:
        """The general reason can only be the first."""
        own_codes = self._codes if rank == 1 else self._codes[: len(self.shortfalls)]
        return {code: text for codes in own_codes for text, code in codes.items()}

    def _key(self, position: int) -> Formula:
        shortfall = self.shortfalls[position]
        best = Constant(shortfall.best)
        earned = Sum([Name(name) for name in shortfall.points])
        missed = Binary(Binary(best, "-", earned), "*", Constant(self.key_per_point))
        return Choice([(Binary(earned, "<", best), Sum([missed, self._code(position)]))], otherwise=_ZERO)


def _code_name(position: int) -> str:
    return f"wording_{position + 1}"
