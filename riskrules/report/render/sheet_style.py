"""How the cells of the workbook look."""

from dataclasses import dataclass
from typing import Literal

from riskrules.report.render.colours import GREY, NAVY


@dataclass(frozen=True, kw_only=True)
class Font:
    name: str = "Calibri"
    size: float = 10
    is_bold: bool = False
    colour: str | None = None


@dataclass(frozen=True, kw_only=True)
class Border:
    colour: str
    weight: Literal["thin", "medium", "thick"] = "thin"
    sides: tuple[str, ...] = ("bottom",)


@dataclass(frozen=True, kw_only=True, eq=False)
class CellStyle:
    """Make each once and share it: a workbook gets a format for each of these objects."""

    font: Font
    horizontal: str | None = None  # left, center or right
    vertical: str | None = None  # top, center or bottom
    wraps: bool = False
    indent: int = 0
    border: Border | None = None
    fill: str | None = None  # a colour
    number_format: str | None = None


DEFAULT_FONT = Font(size=11)  # a spreadsheet's own
FONT = Font()
BOLD = Font(is_bold=True)
TITLE = Font(size=15, is_bold=True, colour=NAVY)
SUBTITLE = Font(size=12, is_bold=True, colour=NAVY)
HEADING = Font(is_bold=True, colour=NAVY)
NOTE = Font(colour=GREY)
CODE = Font(name="Courier New")

ALL_SIDES = ("left", "right", "top", "bottom")
HEADING_BORDER = Border(colour=NAVY)
ROW_BORDER = Border(colour="D9DEE4")
