"""Groups of bin codes, and the two ways of merging neighbours: by likeness, and into a trend.

Groups are compared by deviance. What merging two adds to it is the chi-square of a test that their rates differ.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from riskrules.core.types import Array

# The chi-square that a turn in the trend must gain.
_TURN_PENALTY = 9.0


@dataclass(frozen=True, kw_only=True)
class Group:
    """Bin codes that share a row on the card. `good` and `bad` are weights, scaled to count as evidence."""

    codes: tuple[int, ...]
    rows: float
    good: float
    bad: float

    @staticmethod
    def of(counts: Array, codes: Sequence[int]) -> "Group":
        """`counts` is [code, (rows, good, bad)]."""
        rows, good, bad = counts[list(codes)].sum(axis=0).tolist()
        return Group(codes=tuple(codes), rows=rows, good=good, bad=bad)

    def __add__(self, other: "Group") -> "Group":
        return Group(
            codes=self.codes + other.codes,
            rows=self.rows + other.rows,
            good=self.good + other.good,
            bad=self.bad + other.bad,
        )

    @property
    def rate(self) -> float:
        weight = self.good + self.bad
        return self.bad / weight if weight else 0.0

    @property
    def deviance(self) -> float:
        """-2 times the log likelihood of the group's outcomes at its own rate."""
        weight = self.good + self.bad
        return -2 * sum(count * math.log(count / weight) for count in (self.good, self.bad) if count > 0)


def merge_alike(
    groups: Sequence[Group],
    *,
    is_small: Callable[[Group], bool] = lambda group: False,
    min_chi_square: float = 0,
    max_groups: float = math.inf,
) -> list[Group]:
    """Merge the most alike neighbours until all groups are large enough, distinct enough and few enough.

    While a group is too small, the smallest goes first, to the neighbour that is more like it.
    """
    merged = list(groups)
    # Pair i is merged[i] and merged[i + 1].
    chi_squares = [chi_square_between(merged[pair], merged[pair + 1]) for pair in range(len(merged) - 1)]

    def pairs_around(position: int) -> list[int]:
        return [pair for pair in (position - 1, position) if 0 <= pair < len(chi_squares)]

    while chi_squares:
        small = [position for position, group in enumerate(merged) if is_small(group)]
        if small:
            smallest = min(small, key=lambda position: merged[position].rows)
            pair = min(pairs_around(smallest), key=lambda pair: chi_squares[pair])
        else:
            pair = chi_squares.index(min(chi_squares))
            # Rounding can take a chi-square under 0, which must not count where no minimum is set.
            too_alike = min_chi_square > 0 and chi_squares[pair] < min_chi_square
            if not too_alike and len(merged) <= max_groups:
                break
        merged[pair : pair + 2] = [merged[pair] + merged[pair + 1]]
        del chi_squares[pair]
        for changed in pairs_around(pair):
            chi_squares[changed] = chi_square_between(merged[changed], merged[changed + 1])
    return merged


def chi_square_between(first: Group, second: Group) -> float:
    return (first + second).deviance - first.deviance - second.deviance


class _Merging(NamedTuple):
    groups: list[Group]
    deviance: float


def merge_to_trend(groups: Sequence[Group], direction: int) -> list[Group]:
    """The likeliest merging whose rates strictly rise (`direction` 1) or fall (-1).

    With 0 they may do either, or turn once where the data clearly show a peak or a valley.
    """
    if direction:
        return _monotone_prefixes(groups, direction)[-1].groups
    options = []
    for sign in (1, -1):
        heads = _monotone_prefixes(groups, sign)
        # The same trend, seen from the other end, runs the other way.
        tails = _monotone_prefixes(groups[::-1], sign)
        options.append(heads[-1])
        for turn in range(1, len(groups)):
            head = heads[turn]
            tail = tails[len(groups) - turn]
            options.append(_Merging(head.groups + tail.groups[::-1], head.deviance + tail.deviance + _TURN_PENALTY))
    return min(options, key=lambda option: option.deviance).groups


def _monotone_prefixes(groups: Sequence[Group], sign: int) -> list[_Merging]:
    """At position k, the best monotone merging of the first k groups, found by pooling adjacent violators."""
    pooled: list[Group] = []
    running_deviance = [0.0]  # at position k, that of the first k pooled groups
    prefixes = [_Merging([], 0.0)]
    for group in groups:
        while pooled and (group.rate - pooled[-1].rate) * sign <= 0:
            group = pooled.pop() + group
            running_deviance.pop()
        pooled.append(group)
        running_deviance.append(running_deviance[-1] + group.deviance)
        prefixes.append(_Merging(list(pooled), running_deviance[-1]))
    return prefixes
