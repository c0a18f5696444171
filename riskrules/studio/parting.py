"""How a column's values are parted into a node's branches or a card's bins: the one editor that both views share."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.hand_settings import MAX_FORCED_CUTS, HandNode
from riskrules.config.model_settings import HandBins
from riskrules.core.errors import SettingError
from riskrules.core.text import T, plain_number, visible
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE, FIRST_SPECIAL_CODE, ColumnBins
from riskrules.learn.hand_cuts import category_code, cut_name, number_in
from riskrules.learn.tree.hand_splits import NOT_NAMED, named_branches
from riskrules.model.condition import Condition
from riskrules.studio.forms import Form

OTHERS = -1  # stands beside the codes, for all values that a node does not name


@dataclass(frozen=True, kw_only=True)
class Parting:
    """Parts count from 0. The ranges between the cuts come first; a part beyond them holds only blanks or codes."""

    binned: ColumnBins
    cuts: list[str]  # rising
    places: dict[int, int]  # the part of each blank, special code or category that has one, by its code

    @property
    def range_count(self) -> int:
        return len(self.cuts) + 1 if self.binned.has_ranges else 0

    @property
    def part_count(self) -> int:
        return max([self.range_count, *(part + 1 for part in self.places.values())])

    @property
    def offered_parts(self) -> int:
        """A form offers these and a new one. Categories always have two to choose from."""
        return self.part_count if self.binned.has_ranges else max(self.part_count, 2)

    @staticmethod
    def of_node(node: HandNode, binned: ColumnBins) -> "Parting":
        named = named_branches(node, binned, key="hand_tree")[: binned.listed].tolist()
        branches = {code: branch for code, branch in enumerate(named) if branch != NOT_NAMED}
        if node.others:
            branches[OTHERS] = node.others - 1
        # The one branch of all numbers or levels, if there is such, comes first.
        first = (node.values or 1) - 1
        places = {code: 0 if own == first else own + (own < first) for code, own in branches.items()}
        return Parting(binned=binned, cuts=_in_order(node.at, binned), places=places)

    @staticmethod
    def of_bins(conditions: Sequence[Condition], binned: ColumnBins) -> "Parting":
        """`conditions` are those of a card's column, whose ranges or groups of categories come first."""
        taken = [binned.codes_in(condition) for condition in conditions]
        first_value = binned.listed if binned.has_ranges else FIRST_CATEGORY_CODE
        main = [np.flatnonzero(mask).tolist() for mask in taken if mask[first_value:].any()]
        return Parting(
            binned=binned,
            cuts=[cut_name(binned, codes[-1]) for codes in main[:-1]] if binned.has_ranges else [],
            places={code: part for part, codes in enumerate(main) for code in codes if code < binned.listed},
        )

    def edited(self, form: Form) -> "Parting":
        """As the form has it, which showed this parting."""
        binned = self.binned
        typed = form.fields.get("cut", [])
        if form.text("remove"):
            removed = form.position("remove", len(typed))
            typed = typed[:removed] + typed[removed + 1 :]
        typed = [word for word in typed if word.strip() and binned.has_ranges]
        cuts = _in_order(typed, binned)
        if len(cuts) < len(typed):
            raise SettingError("cut", T("two cuts are the same. Change one, or remove it."))
        if len(cuts) > MAX_FORCED_CUTS:
            raise SettingError("cut", T("a column takes up to {count} cuts at once.", count=MAX_FORCED_CUTS))
        chosen = {
            code: form.position(f"place-{code}", self.offered_parts + 1)
            for code in self.placeable_codes
            if form.text(f"place-{code}")
        }
        # A part that has lost all its values is gone, and those after it move up.
        unranged = sorted({part for part in chosen.values() if part >= self.range_count})
        ranges = len(cuts) + 1 if binned.has_ranges else 0
        places = {
            code: ranges + unranged.index(part) if part in unranged else self._range_among(cuts, part)
            for code, part in chosen.items()
        }
        return Parting(binned=binned, cuts=cuts, places=places)

    @property
    def placeable_codes(self) -> list[int]:
        """The blank comes after the values. The others can be moved once a split has given them a branch."""
        first = FIRST_SPECIAL_CODE if self.binned.column.is_number else FIRST_CATEGORY_CODE
        return [*range(first, self.binned.listed), BLANK_CODE, *([OTHERS] if OTHERS in self.places else [])]

    def _range_among(self, cuts: Sequence[str], part: int) -> int:
        """Which of the ranges between other cuts takes over from this one."""
        if len(cuts) == len(self.cuts):
            return part
        if part == len(self.cuts):
            return len(cuts)
        if part == 0:
            return 0
        return bisect_left([_rank(cut, self.binned) for cut in cuts], _rank(self.cuts[part], self.binned))

    def as_node(self, address: str) -> HandNode:
        branch_of = {code: part + 1 for code, part in self.places.items()}
        return HandNode(
            node=address,
            split=self.binned.column.name,
            at=tuple(self.cuts),
            values=1 if self.range_count == 1 else None,
            groups=self._groups() or (() if self.binned.has_ranges else ((),)),
            blanks=branch_of.get(BLANK_CODE),
            others=branch_of.get(OTHERS),
            codes={name: branch_of[code] for code, name in self._special_names().items()},
        )

    def as_bins(self) -> HandBins:
        groups = self._groups()

        def value_in(code: int) -> str | None:
            """Names the bin that the code joins; None if it has one of its own."""
            part = self.places.get(code)
            if part is None or part >= (self.range_count or len(groups)):
                return None
            if groups:
                return next(iter(groups[part]), None)
            if not self.binned.column.is_number:
                return [*self.cuts, self.binned.column.categories[-1].label][part]
            return "first" if part == 0 else [*self.cuts, "last"][part]

        return HandBins(
            cuts=tuple(self.cuts) if self.binned.has_ranges else None,
            groups=None if self.binned.has_ranges else tuple(filter(None, groups)),
            blanks=value_in(BLANK_CODE),
            codes={name: value for code, name in self._special_names().items() if (value := value_in(code))},
        )

    def _groups(self) -> tuple[tuple[str, ...], ...]:
        """The categories in each part; none for a column with ranges."""
        if self.binned.has_ranges:
            return ()
        labels = dict(enumerate((own.label for own in self.binned.column.categories), FIRST_CATEGORY_CODE))
        return tuple(
            tuple(label for code, label in labels.items() if self.places.get(code) == part)
            for part in range(self.part_count)
        )

    def _special_names(self) -> dict[int, str]:
        """Of the special codes that have a place, by their bin code."""
        column = self.binned.column
        codes = enumerate(column.special, FIRST_SPECIAL_CODE)
        return {code: column.code_name(special) for code, special in codes if code in self.places}


def _rank(cut: str, binned: ColumnBins) -> float:
    """The number itself, or the code of a level."""
    if not binned.column.is_number:
        return category_code(binned, cut, key="cut")
    number = number_in(cut)
    if number is None:
        problem = T("'{text}' is no number. Type one cut in each box, such as 1500 or 0.35.", text=visible(cut[:60]))
        raise SettingError("cut", problem)
    return number


def _in_order(cuts: Sequence[str], binned: ColumnBins) -> list[str]:
    """Rising, without repeats, and each in its one spelling."""
    ranks = sorted({_rank(cut, binned) for cut in cuts})
    return [plain_number(rank) if binned.column.is_number else cut_name(binned, int(rank)) for rank in ranks]
