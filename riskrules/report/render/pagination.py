"""Where a sheet's printed pages end. Heights are in points."""

import math
from collections.abc import Sequence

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


def page_ends(
    heights: Sequence[float], costs: Sequence[float], *, page_height: float, repeated_height: float = 0
) -> list[int]:
    """The number of rows up to the end of each page but the last, such that pages are few and none is near empty.

    `costs` are those of ending a page after each row. `repeated_height` is taken up on every page but the first.
    """
    count = len(heights)
    least_cost = [0.0] + [math.inf] * count  # of the pages up to so many rows
    page_start = [0] * (count + 1)
    for end in range(1, count + 1):
        used = 0.0
        for start in reversed(range(end)):
            used += heights[start]
            room = page_height - (repeated_height if start else 0)
            # A row that is taller than a page gets one of its own.
            if used > room and start < end - 1:
                break
            emptiness = max(1 - used / room / _FULL_ENOUGH, 0)
            cost = least_cost[start] + 1 + _EMPTY_PAGE * emptiness**2 + (costs[end - 1] if end < count else 0)
            # Of equally good ways, that with the fuller early pages.
            if cost < least_cost[end] - 1e-9:
                least_cost[end] = cost
                page_start[end] = start
    ends = []
    end = page_start[count]
    while end:
        ends.append(end)
        end = page_start[end]
    return ends[::-1]
