"""The colours of the workbook and the drawings, as hex digits without a #. report.css repeats the page's own."""

from collections.abc import Sequence

WHITE = "FFFFFF"
NAVY = "1F3A5F"
LIGHT_BLUE = "8FA8C4"
DARK_BLUE = "1F4E79"
ORANGE = "D9822B"
GRID_LINE = "E5E5E5"

# The first cell of a row that has this tone.
TONE_COLOURS = {"act": "F6CFCB", "review": "FCE8B8", "pass": "D8EBD3", "not_assessed": "E6E6E6"}

# Red, green and blue: from blue through cream to red, which colour-blind readers can tell apart too.
_RISK_STOPS = ((198, 219, 239), (255, 245, 214), (252, 187, 140), (236, 112, 99))


def series_colours(count: int) -> Sequence[str]:
    """A colour for each of a chart's series, up to three. Of several samples, the held-out one is the darkest."""
    return (DARK_BLUE,) if count == 1 else (LIGHT_BLUE, DARK_BLUE, ORANGE)[:count]


def risk_colour(share: float) -> str:
    """The colour of a risk between 0, the lowest, and 1, the highest."""
    steps = len(_RISK_STOPS) - 1
    step = min(int(share * steps), steps - 1)
    fraction = share * steps - step
    ends = zip(_RISK_STOPS[step], _RISK_STOPS[step + 1], strict=True)
    return "".join(f"{round(start + (stop - start) * fraction):02x}" for start, stop in ends)
