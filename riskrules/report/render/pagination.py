"""Where a sheet's printed pages end. Heights are in points."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

# What A4 leaves inside the margins, in points, with a little to spare.
LANDSCAPE_WIDTH = 780
LANDSCAPE_HEIGHT = 516
PORTRAIT_WIDTH = 520
PORTRAIT_HEIGHT = 756

# A sheet may be scaled down by this much to print, so its smallest font leaves 8 points.
SMALLEST_SCALE = 0.81

# What it costs to end a page after a row. A further page costs 1, and a page that is left empty 3.
FREE = 0.0
INSIDE_TABLE = 1.0
AWKWARD = 3.0  # after a table's first row, or between a table and its chart
NEVER = 1000.0  # unless nothing else fits

_EMPTY_PAGE = 3.0
_FULL_ENOUGH = 0.55
_SAME_COST = 1e-9


def page_ends(
    heights: Sequence[float], costs: Sequence[float], *, page_height: float, repeated_height: float = 0
) -> list[int]:
    """The number of rows up to the end of each page but the last, such that pages are few and none is near empty.

    `costs` are those of ending a page after each row. `repeated_height` is taken up on every page but the first.
    """
    count = len(heights)
    least_cost = [0.0] + [math.inf] * count  # of the pages up to so many rows
    page_start = [0] * (count + 1)
    tops = list(accumulate(heights, initial=0.0))
    room = page_height - repeated_height
    for end in range(1, count + 1):
        # A row that is taller than a page gets one of its own.
        earliest = min(bisect_left(tops, tops[end] - room), end - 1)
        starts = _starts_worth_trying(
            least_cost, range(earliest, end), short_from=bisect_right(tops, tops[end] - _FULL_ENOUGH * room)
        )
        if earliest == 1 and tops[end] <= page_height:
            starts = [*starts, 0]  # the first page has more room
        ending_cost = 1 + (costs[end - 1] if end < count else 0)
        for start in starts:
            emptiness = max(1 - (tops[end] - tops[start]) / (room if start else page_height) / _FULL_ENOUGH, 0)
            cost = least_cost[start] + ending_cost + _EMPTY_PAGE * emptiness**2
            # Of equally good ways, that with the fuller early pages.
            if cost < least_cost[end] - _SAME_COST:
                least_cost[end] = cost
                page_start[end] = start
    ends = []
    end = page_start[count]
    while end:
        ends.append(end)
        end = page_start[end]
    return ends[::-1]


def _starts_worth_trying(least_cost: Sequence[float], starts: range, *, short_from: int) -> Sequence[int]:
    """The latest first. A page that starts before `short_from` is full enough, so only the cost before it counts."""
    if not 0 < starts.start < short_from < starts.stop:
        return starts[::-1]
    of_full_pages = least_cost[starts.start : short_from]
    lowest = min(of_full_pages)
    best = next(start for start in reversed(range(starts.start, short_from)) if least_cost[start] < lowest + _SAME_COST)
    if min(least_cost[short_from : starts.stop]) >= lowest:
        return [best]
    return [*reversed(range(short_from, starts.stop)), best]
