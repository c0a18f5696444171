"""A split that an override forces: the branch of every code, and whether the tree's limits allow it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskrules.config.schema import Override
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE, ColumnBins, Layout
from riskrules.learn.hand_cuts import category_code, cut_codes, cut_name, training_range
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import SEVERAL_CUTS, branch_by_code, monotone_direction
from riskrules.learn.tree.candidates import NO_SPLIT, Nodes, Splitter
from riskrules.learn.tree.criteria import ROWS
from riskrules.learn.tree.splitter import CartSplitter


class Division(NamedTuple):
    """One way to send a node's rows down its branches."""

    cut: int  # as in `BinnedTree`
    branches: Array  # [code]
    stats: Array  # [branch, channel]

    def gain(self, outcome: TargetStatistics) -> float:
        return max(outcome.pooled_impurity(self.stats) - outcome.impurity(self.stats).sum(), 0)


@dataclass(frozen=True, kw_only=True)
class ForcedSplit:
    """With neither cuts nor categories, the splitter chooses them."""

    column: int
    binned: ColumnBins
    cuts: list[int]  # the last code of each range but the highest
    categories: list[int]  # the codes that take the first branch
    blanks: str | None  # first or last

    @staticmethod
    def of(settings: Override, *, key: str, column: int, binned: ColumnBins) -> "ForcedSplit":
        """`key` is the override's, for errors."""
        if binned.has_ranges and settings.categories:
            kind = "a number" if binned.column.is_number else "an ordered"
            raise SettingError(key, f"'{settings.split}' is {kind} column; use at.")
        if not binned.has_ranges and settings.at:
            raise SettingError(key, f"'{settings.split}' is a category column; use categories, or give it an order.")
        return ForcedSplit(
            column=column,
            binned=binned,
            cuts=cut_codes(binned, settings.at, key=f"{key}.at"),
            categories=[category_code(binned, word, key=f"{key}.categories") for word in settings.categories],
            blanks=settings.blanks,
        )

    @property
    def is_spelt_out(self) -> bool:
        return bool(self.cuts or self.categories)

    @property
    def branch_count(self) -> int:
        return max(len(self.cuts) + 1, 2)

    def best(self, node: Nodes, *, layout: Layout, outcome: TargetStatistics, splitter: Splitter) -> Division | None:
        """None if the limits allow none. `node` holds one node, with the histogram of this column alone."""
        histogram = node.histogram(0, 0, layout)
        if self.cuts and not self._range_rows(histogram).all():
            return None
        if self.is_spelt_out:
            (is_rare,) = node.rare_codes(np.array([0]), np.array([0]), layout=layout, one_row=outcome.one_row)
            options = [self._spelt_out(histogram, rare_codes=np.flatnonzero(is_rare), outcome=outcome)]
        else:
            options = self._searched(node, layout=layout, outcome=outcome, splitter=splitter)
        allowed = [option for option in options if self._is_allowed(option, node, layout=layout, outcome=outcome)]
        return max(allowed, key=lambda option: option.gain(outcome), default=None)

    def _is_allowed(self, division: Division, node: Nodes, *, layout: Layout, outcome: TargetStatistics) -> bool:
        rates = outcome.rate(division.stats)
        direction = monotone_direction(layout, np.array(self.column), np.array(division.cut))
        return bool(
            division.stats[:, ROWS].min() >= node.min_leaf[0]
            and rates.min() >= node.min_rate[0]
            and rates.max() <= node.max_rate[0]
            and (np.diff(rates) * direction >= 0).all()
        )

    def _range_rows(self, histogram: Array) -> Array:
        """[branch]: the rows between the cuts, without blanks and codes."""
        ranges = np.split(histogram[: self.binned.width, ROWS], [self.binned.listed, *np.add(self.cuts, 1)])[1:]
        return np.array([rows.sum() for rows in ranges])

    def _spelt_out(self, histogram: Array, *, rare_codes: Array, outcome: TargetStatistics) -> Division:
        codes = np.arange(self.binned.width)
        if self.cuts:
            branches = np.searchsorted(self.cuts, codes)
            is_open = codes < self.binned.listed
        else:
            branches = np.where(np.isin(codes, self.categories), 0, 1)
            is_open = codes < FIRST_CATEGORY_CODE
        is_rare = np.isin(codes, rare_codes) & ~np.isin(codes, self.categories)

        # Blanks and special codes join the branch whose rate is nearest to theirs.
        branch_rates = outcome.rate(self._branch_stats(histogram[~is_open], branches[~is_open]))
        open_rates = outcome.rate(histogram[is_open])
        branches[is_open] = np.abs(open_rates[:, np.newaxis] - branch_rates).argmin(axis=1)
        if self.blanks:
            branches[BLANK_CODE] = self._blank_branch
            is_rare[BLANK_CODE] = False

        branches[is_rare] = outcome.default_branch(self._branch_stats(histogram[~is_rare], branches[~is_rare]))
        cut = SEVERAL_CUTS if len(self.cuts) > 1 else max(self.cuts, default=0)
        return Division(cut=cut, branches=branches, stats=self._branch_stats(histogram, branches))

    def _searched(
        self, node: Nodes, *, layout: Layout, outcome: TargetStatistics, splitter: Splitter
    ) -> list[Division]:
        """The splitter's best division and, where blanks have a side, the one that only sets them apart."""
        binned = self.binned
        histogram = node.histogram(0, 0, layout)
        searched = self._without_free_blanks(node, layout) if self.blanks else node
        found = splitter.search(searched, layout, outcome)
        if found.merit[0, 0] == NO_SPLIT:
            # The analyst wants this column even where it does not earn the penalty for its categories.
            found = CartSplitter(category_penalty=0).search(searched, layout, outcome)
        options = []
        if found.merit[0, 0] > NO_SPLIT:
            cut = int(found.cut[0, 0])
            branches = branch_by_code(cut, found.routes[0, 0], listed=binned.listed, width=binned.width)
            if self.blanks:
                first_rate, last_rate = outcome.rate(self._branch_stats(histogram[1:], branches[1:]))
                if not binned.has_ranges and first_rate > last_rate:
                    branches = 1 - branches  # so that the first side is always the safer one
                branches[BLANK_CODE] = self._blank_branch
            options.append(Division(cut=cut, branches=branches, stats=self._branch_stats(histogram, branches)))
        if self.blanks:
            options.append(self._blanks_apart(node, layout=layout, outcome=outcome))
        return options

    def _blanks_apart(self, node: Nodes, *, layout: Layout, outcome: TargetStatistics) -> Division:
        histogram = node.histogram(0, 0, layout)
        branches = np.full(self.binned.width, 1 - self._blank_branch)
        branches[BLANK_CODE] = self._blank_branch
        (is_rare,) = node.rare_codes(np.array([0]), np.array([0]), layout=layout, one_row=outcome.one_row)
        is_rare[BLANK_CODE] = False
        branches[np.flatnonzero(is_rare)] = outcome.default_branch(self._branch_stats(histogram, branches))
        cut = self.binned.listed - 1 if self.blanks == "first" else self.binned.width - 1
        return Division(cut=cut, branches=branches, stats=self._branch_stats(histogram, branches))

    def _without_free_blanks(self, node: Nodes, layout: Layout) -> Nodes:
        """For the search: blanks count as the lowest or the highest values. Among categories they have no say."""
        node = node._replace(pool=node.pool.copy())
        histogram = node.histogram(0, 0, layout)
        filled = self.binned.listed + np.flatnonzero(histogram[self.binned.listed :, ROWS])
        if len(filled):
            histogram[filled[0 if self.blanks == "first" else -1]] += histogram[BLANK_CODE]
        histogram[BLANK_CODE] = 0
        return node._replace(stats=histogram.sum(axis=0, keepdims=True))

    @property
    def _blank_branch(self) -> int:
        return 0 if self.blanks == "first" else self.branch_count - 1

    def _branch_stats(self, histogram: Array, branches: Array) -> Array:
        """[branch, channel]."""
        return np.array([histogram[branches == branch].sum(axis=0) for branch in range(self.branch_count)])

    def obstacle(self, histogram: Array, *, outcome: TargetStatistics, min_leaf: int, direction: int) -> str | None:
        """Why a node with this histogram cannot have the cuts or categories, as far as it alone can tell."""
        if self.cuts and not self._range_rows(histogram).all():
            empty = int(self._range_rows(histogram).argmin())
            names = [cut_name(self.binned, code) for code in self.cuts]
            bounds = [f"above {names[empty - 1]}"] if empty > 0 else []
            bounds += [f"up to {name}" for name in names[empty : empty + 1]]
            return (
                f"none of its training rows lies {' and '.join(bounds)}. Over all nodes, "
                f"{training_range(self.binned.column)}. Check the unit, or remove the cut."
            )
        stats = self._spelt_out(histogram, rare_codes=np.empty(0, int), outcome=outcome).stats
        rows = outcome.rows(stats)
        if rows.min() < min_leaf:
            sizes = "; ".join(f"{count:,.0f}" for count in rows)
            return (
                f"its branches would have these training rows: {sizes}. tree.min_samples_leaf asks for {min_leaf:,}. "
                "Change the split or the limit."
            )
        rates = outcome.rate(stats) + outcome.centre
        if (np.diff(rates) * direction < 0).any():
            return (
                f"the column is monotone {'increasing' if direction > 0 else 'decreasing'}, but with their blanks and "
                f"codes the branches would have the mean outcomes {'; '.join(f'{rate:.3g}' for rate in rates)}. "
                "Change the split, or remove monotone."
            )
        return None
