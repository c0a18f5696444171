"""The search for one more rule, which flags, knock-outs and the guided card share.

It lengthens the most promising rules by one condition at a time, and then cuts the conditions of the best again, each
given the others. It only proposes: its caller knows the rules so far, and chooses.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.rules import scan
from riskrules.learn.rules.grid import Grid, GridCondition, GridRule
from riskrules.learn.rules.scan import CHANNELS, NO_CONDITION, Goal
from riskrules.learn.target_statistics import RowChannels
from riskrules.learn.tree.kernels import fill_histograms

_CACHED_ROWS = 10_000_000


def histograms_of(codes: Array, table: Array, row_sets: Sequence[Array], *, columns: Array, widths: Array) -> Array:
    """[set, j, code, channel]: the sums of `table`, [row, channel], by the codes of columns[j] in each set of rows."""
    sizes = np.array([len(rows) for rows in row_sets])
    stops = np.cumsum(sizes)
    histograms = np.zeros((len(row_sets), len(columns), widths.max(), CHANNELS), np.int64)
    fill_histograms(
        codes,
        RowChannels(lines=np.arange(len(table), dtype=np.int32), table=table),
        np.concatenate(row_sets),
        np.column_stack([stops - sizes, stops]),
        np.tile(columns, (len(row_sets), 1)),
        widths,
        histograms,
        np.arange(len(row_sets)),
        0,
        len(columns),
    )
    return histograms


class Beam:
    """Proposes rules on the rows of a grid. `width` rules of each length are lengthened, and as many cut again."""

    def __init__(self, grid: Grid, *, max_conditions: int, width: int) -> None:
        self.grid = grid
        self.max_conditions = max_conditions
        self.width = width
        self.layout = grid.layout
        self.all_rows = np.arange(grid.codes.shape[1], dtype=np.int32)
        self.all_columns = np.arange(len(grid.columns))
        self._known_rows: dict[GridRule, Array] = {}
        self._cached_rows = 0
        # Scratch for the kernels.
        self._kept = np.empty_like(self.all_rows)
        self._order = np.empty(self.layout.widths.max(), np.int64)
        self._risks = np.empty(self.layout.widths.max())
        self._channels = RowChannels(lines=self.all_rows, table=np.empty((0, CHANNELS), np.int64))

    def rows(self, rule: GridRule) -> Array:
        """The rows that meet the rule, in rising order."""
        if not rule:
            return self.all_rows
        if rule not in self._known_rows:
            last = rule[-1]
            count = scan.keep_rows(self.rows(rule[:-1]), self.grid.codes[last.column], last.mask, self._kept)
            self._cached_rows += count
            if self._cached_rows > _CACHED_ROWS:
                self._known_rows.clear()
                self._cached_rows = count
            self._known_rows[rule] = self._kept[:count].copy()
        return self._known_rows[rule]

    def largest_overlap(self, rule: GridRule, others: Iterable[GridRule], *, among: int) -> float:
        """With any of the others: the rows that meet both ÷ those that meet either, `among` the first so many rows."""
        is_own = np.zeros(len(self.all_rows), bool)
        is_own[self.rows(rule)] = True
        own = int(np.count_nonzero(is_own[:among]))
        largest = 0.0
        for other in others:
            rows = self.rows(other)
            rows = rows[: rows.searchsorted(np.int32(among))]
            # Rules of very different sizes cannot overlap more.
            if min(own, len(rows)) > largest * max(own, len(rows)):
                both = int(np.count_nonzero(is_own.take(rows)))
                largest = max(largest, both / (own + len(rows) - both))
        return largest

    def propose(
        self,
        table: Array,
        goal: Goal,
        *,
        charge_rate: float,
        steering: Goal | None = None,
        near: GridRule = (),
        seeds: Iterable[GridRule] = (),
    ) -> dict[GridRule, float]:
        """Good rules, the best first, with their scores less `charge_rate` times their charges.

        `table` is [row, channel]. `steering` says which rules are worth lengthening, if `goal` does not. Rules that
        differ from `near` in one condition are tried too, and so are the `seeds`, with every condition cut anew.
        """
        self._channels = RowChannels(lines=self.all_rows, table=table)
        found: dict[GridRule, float] = {}

        def best_of(scores: dict[GridRule, float], rate: float) -> list[GridRule]:
            return sorted(scores, key=lambda rule: rate * self.grid.charge(rule) - scores[rule])

        parents: list[GridRule] = [()]
        for length in range(self.max_conditions):
            is_last = length == self.max_conditions - 1
            parents += [rule for rule in (near, *_shortened(near)) if len(rule) == length]
            children: dict[GridRule, float] = {}
            promising: dict[GridRule, float] = {}
            for parent in dict.fromkeys(parents):
                histograms = self._histograms(parent, self.all_columns)
                children |= self._lengthened(parent, histograms, self.all_columns, goal)
                if steering and not is_last:
                    promising |= self._lengthened(parent, histograms, self.all_columns, steering)
            found |= children
            ranked = best_of(promising, 0) if steering else best_of(children, charge_rate)
            parents = _on_distinct_columns(ranked)[: self.width]

        longer = [rule for rule in best_of(found, charge_rate) if len(rule) > 1]
        for rule in (*_on_distinct_columns(longer)[: self.width], *seeds):
            found |= self._cut_again(rule, goal)
        return {rule: found[rule] - charge_rate * self.grid.charge(rule) for rule in best_of(found, charge_rate)}

    def _cut_again(self, rule: GridRule, goal: Goal) -> dict[GridRule, float]:
        """The rule and its score after each condition in turn was chosen anew; nothing if one of them cannot be."""
        recut: dict[GridRule, float] = {}
        for index in range(len(rule)):
            others = rule[:index] + rule[index + 1 :]
            column = np.array([rule[index].column])
            recut = self._lengthened(others, self._histograms(others, column), column, goal)
            if not recut:
                break
            (rule,) = recut
        return recut

    def _histograms(self, rule: GridRule, columns: Array) -> Array:
        """[j, code, channel] of the rows that meet the rule."""
        rows = self.rows(rule)
        widths = self.layout.widths
        pool = np.empty((1, len(columns), len(self._order), CHANNELS), np.int64)
        span = np.array([[0, len(rows)]])
        slot = np.zeros(1, np.int64)
        fill_histograms(
            self.grid.by_row, self._channels, rows, span, columns[np.newaxis], widths, pool, slot, 0, len(columns)
        )
        return pool[0]

    def _lengthened(self, parent: GridRule, histograms: Array, columns: Array, goal: Goal) -> dict[GridRule, float]:
        """The parent with the best condition on each of the columns that it does not use yet, and their scores."""
        widths, listed, roundness, monotone = self.layout
        taken = np.zeros(histograms.shape[:2], bool)
        scores = np.empty(len(columns))
        scan.best_conditions(
            histograms, columns, widths, listed, monotone, roundness, goal, self._order, self._risks, taken, scores
        )
        used = [condition.column for condition in parent]
        return {
            tuple(sorted((*parent, GridCondition(column, mask.tobytes())))): score
            for column, mask, score in zip(columns.tolist(), taken, scores.tolist(), strict=True)
            if score > NO_CONDITION and column not in used
        }


def _shortened(rule: GridRule) -> list[GridRule]:
    return [rule[:index] + rule[index + 1 :] for index in range(len(rule))]


def _on_distinct_columns(rules: Sequence[GridRule]) -> list[GridRule]:
    """The first of the rules on each set of columns."""
    first: dict[tuple[int, ...], GridRule] = {}
    for rule in rules:
        first.setdefault(tuple([condition.column for condition in rule]), rule)
    return list(first.values())
