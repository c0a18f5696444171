"""The colours of the workbook and the drawings, as hex digits without a #. report.css repeats the page's own.

Dark blue is what is being judged, and the paler colours are what it is set against. Red is an act or a decline, and
amber a review or a referral.
"""

from collections.abc import Sequence

import numpy as np

WHITE = "FFFFFF"
NAVY = "1F3A5F"
DARK_BLUE = "1F4E79"
PALE_BLUE = "EEF2F7"
GREY = "59636E"
GRID_LINE = "E5E5E5"

# Behind the text of a cell that has this tone.
TONE_COLOURS = {
    "act": "F6CFCB",
    "decline": "F6CFCB",
    "review": "FCE8B8",
    "refer": "FCE8B8",
    "pass": "D8EBD3",
    "not_assessed": "E6E6E6",
}
MARK_COLOURS = {"chosen": "111111", "act": "C0392B", "decline": "C0392B", "review": "E69F00", "refer": "E69F00"}

_OTHER_SERIES = ("9DB4CE", "3A9E97", "B07AA1", "8C7B55")
# Red, green and blue: from blue through cream to red, which colour-blind readers can tell apart too.
_RISK_STOPS = ((171, 203, 232), (232, 240, 247), (255, 240, 205), (252, 187, 140), (238, 128, 114))


def series_colours(count: int, *, main: int) -> Sequence[str]:
    """A colour for each of a chart's series, up to five."""
    colours = list(_OTHER_SERIES[: count - 1])
    colours.insert(main, DARK_BLUE)
    return colours


def risk_colour(share: float) -> str:
    """The colour of a risk between 0, the lowest, and 1, the highest."""
    places = np.linspace(0, 1, len(_RISK_STOPS))
    return "".join(f"{round(np.interp(share, places, channel)):02x}" for channel in zip(*_RISK_STOPS, strict=True))


def risk_colours(values: Sequence[float], *, of_rules: Sequence[float]) -> list[str]:
    """By their rank among the rules' values, so that one extreme rule does not leave all others alike."""
    levels = np.unique(of_rules)
    return [risk_colour(share) for share in np.interp(values, levels, np.linspace(0, 1, len(levels)))]
